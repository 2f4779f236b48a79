"""Removing channels, with proof that nothing else changed.

torch-pruning does not follow a shuffle, a slice or a fixed `view`, and misplaces the channels of a
flattened concatenation, often without an error. So the cut network is run beside the whole one, in
which the readers of the cut channels see zeros. Every reader must get the same input in both.
"""

import copy
from contextlib import ExitStack
from typing import Any, TypeAlias

import torch
from torch import Tensor, nn

from pyneuro.pruning.groups import IS_OUTPUT, Graph, before_readers

Cuts: TypeAlias = dict[str, list[int]]  # channels, by the name of a group or a layer

_TOLERANCE = 2e-3  # of a tensor's largest value; a GPU may convolve with 10 bits of mantissa


class MiscutError(Exception):
    """Says why a cut cannot be made."""


def cut(graph: Graph, example: Tensor, cuts: Cuts) -> nn.Module:
    """A copy of the graph's model without those channels."""
    try:
        silenced: Cuts = {}
        for name, channels in cuts.items():
            for reader, places, _ in graph.readers(name, channels):
                silenced.setdefault(reader, []).extend(places)
        smaller = Graph(copy.deepcopy(graph.model), example)
        for name, channels in cuts.items():
            smaller.remove(name, channels)
        seen = _trace(smaller.model, example, {})
        expected = _trace(graph.model, example, silenced)
    except (MemoryError, torch.OutOfMemoryError):
        raise
    except Exception as error:  # the user's own `forward` may raise anything
        reason = str(error).partition("\n")[0]
        raise MiscutError(f"the network fails with fewer of its channels ({reason})") from error
    if seen[-1][1].shape != expected[-1][1].shape:
        raise MiscutError(IS_OUTPUT)
    for (name, got), (_, wanted) in zip(seen, expected, strict=False):
        if (
            got.shape != wanted.shape
            or not (got - wanted).abs().max() <= _TOLERANCE * wanted.abs().max()
        ):
            raise MiscutError(f"cutting its channels would change the others that reach {name}")
    return smaller.model


def miscut_groups(graph: Graph, example: Tensor, cuts: Cuts, error: MiscutError) -> dict[str, str]:
    """Which groups of a cut that failed with `error` are to blame, and why. Found by halving."""
    if len(cuts) == 1:
        return dict.fromkeys(cuts, str(error))
    items = list(cuts.items())
    blamed: dict[str, str] = {}
    for half in (dict(items[: len(items) // 2]), dict(items[len(items) // 2 :])):
        try:
            cut(graph, example, half)
        except MiscutError as part_error:
            blamed |= miscut_groups(graph, example, half, part_error)
    return blamed or {items[-1][0]: f"together with other layers, {error}"}


def _trace(model: nn.Module, example: Tensor, silenced: Cuts) -> list[tuple[str, Tensor]]:
    """What each reader gets, without its silenced places, and then the model's output."""
    seen = []

    def record(name: str, x: Tensor, axis: int) -> Tensor:
        gone = torch.zeros(x.shape[axis], dtype=torch.bool, device=x.device)
        gone[silenced.get(name, [])] = True
        seen.append((repr(name), x.index_select(axis, (~gone).nonzero()[:, 0])))
        return x.index_fill(axis, gone.nonzero()[:, 0], 0)

    with ExitStack() as hooks, torch.no_grad(), before_readers(model, record):
        for layer in model.modules():
            if isinstance(layer, nn.GroupNorm | nn.LayerNorm | nn.LocalResponseNorm):
                hooks.enter_context(layer.register_forward_hook(_without_statistics))
        output = model(example)
    return [*seen, ("the output", output)]


def _without_statistics(layer: Any, inputs: tuple[Tensor, ...], _: Tensor) -> Tensor:
    """A mean over channels rightly changes with a cut, so only the scale and shift are compared."""
    if isinstance(layer, nn.LocalResponseNorm):
        return inputs[0]
    x = inputs[0].tanh()  # keeps a deep network's values bounded, as the normalisation did
    shape = (-1, *[1] * (x.ndim - 2)) if isinstance(layer, nn.GroupNorm) else layer.normalized_shape
    x = x if layer.weight is None else x * layer.weight.view(shape)
    return x if layer.bias is None else x + layer.bias.view(shape)
