"""The sets of channels that must be cut together, from torch-pruning's dependency graph."""

import math
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import torch
import torch_pruning
from torch import Tensor, nn
from torch.nn.utils import parametrize

from pyneuro._torch.classification import Criterion

Convolution = nn.modules.conv._ConvNd
IS_OUTPUT = "its channels are the network's output"


@dataclass(frozen=True)
class Group:
    """The outputs of the layer `name`, and of every layer that is added or tied to them.

    A grouped convolution or a group normalisation divides them into `parts`, and each part must
    lose the same places. A unit is one such place: `parts` channels.
    """

    name: str
    width: int
    parts: int
    is_dense: bool

    @property
    def n_units(self) -> int:
        return self.width // self.parts

    def channels_of(self, units: Iterable[int]) -> list[int]:
        return sorted(unit + part * self.n_units for unit in units for part in range(self.parts))


class Graph:
    """A traced model."""

    def __init__(self, model: nn.Module, example: Tensor) -> None:
        self.model = model
        self._names = {layer: name for name, layer in model.named_modules()}
        with torch.enable_grad(), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about its own guesses, which are all checked
            self._graph = torch_pruning.DependencyGraph().build_dependency(
                model, example, forward_fn=lambda model, inputs: model(inputs), verbose=False
            )

    def groups(self) -> list[Group]:
        """In the order of the model's layers."""
        found = {}
        for links in self._graph.get_all_groups():
            root, width = links[0].dep.target.module, len(links[0].idxs)
            layers = [link.dep.target.module for link in links]
            parts = math.lcm(*map(_parts, layers))
            name = self._names[root]
            found[name] = Group(
                name, width, 1 if width % parts else parts, isinstance(root, nn.Linear)
            )
        return [found[name] for name in self._names.values() if name in found]

    def readers(self, name: str, channels: list[int]) -> Iterator[tuple[str, list[int], list[int]]]:
        """Each layer that mixes those channels of a group, their places in its input, and which
        channel lies at each place."""
        for link in self._links(name, channels):
            layer = link.dep.target.module
            if is_reader(layer) and self._graph.is_in_channel_pruning_fn(link.dep.handler):
                yield self._names[layer], link.idxs, link.root_idxs

    def obstacle(self, group: Group) -> str | None:
        """Why the group cannot be cut, if the graph shows it. The check of a cut finds the rest."""
        channels = list(range(group.width))
        layers = [link.dep.target.module for link in self._links(group.name, channels)]
        if any(isinstance(layer, nn.RNNBase | nn.MultiheadAttention) for layer in layers):
            return "it is tied to a recurrent or attention layer"
        if any(parametrize.is_parametrized(m) for m in layers if isinstance(m, nn.Module)):
            return "it is tied to a layer whose weights are parametrised"
        return None if any(self.readers(group.name, channels)) else IS_OUTPUT

    def narrows(self, group: Group, name: str) -> bool:
        """Whether cutting the group takes outputs from that module, or from a layer inside it."""
        inside = set(self.model.get_submodule(name).modules())
        return any(
            link.dep.target.module in inside
            and self._graph.is_out_channel_pruning_fn(link.dep.handler)
            for link in self._links(group.name, list(range(group.width)))
        )

    def remove(self, name: str, channels: list[int]) -> None:
        with torch.no_grad():
            self._links(name, channels).prune()

    def _links(self, name: str, channels: list[int]) -> Any:
        root = self.model.get_submodule(name)
        handler = self._graph.get_pruner_of_module(root).prune_out_channels
        return self._graph.get_pruning_group(root, handler, channels)


def _is_depthwise(layer: Any) -> bool:
    return isinstance(layer, Convolution) and layer.groups == layer.out_channels > 1


def _parts(layer: Any) -> int:
    if isinstance(layer, nn.GroupNorm):
        return layer.num_groups
    return layer.groups if isinstance(layer, Convolution) and not _is_depthwise(layer) else 1


def is_reader(layer: Any) -> bool:
    return isinstance(layer, Convolution | nn.Linear) and not _is_depthwise(layer)


def channel_axis(layer: nn.Module) -> int:
    return -1 if isinstance(layer, nn.Linear) else 1


@contextmanager
def before_readers(model: nn.Module, change: Any) -> Iterator[None]:
    """Pass each reader's input through `change(name, input, channel axis)`."""

    def hook(name: str) -> Any:
        return lambda layer, inputs: (change(name, inputs[0], channel_axis(layer)), *inputs[1:])

    with ExitStack() as hooks:
        for name, layer in model.named_modules():
            if is_reader(layer):
                hooks.enter_context(layer.register_forward_pre_hook(hook(name)))
        yield


def importances(
    graph: Graph, groups: list[Group], batches: Iterable[Any], loss: Criterion
) -> dict[str, Tensor]:
    """Of each group's units, with a mean of 1: how far the loss of an example moves, to first
    order, when the layers that read the unit see zero instead."""
    gates: list[tuple[str, Tensor]] = []
    by_reader: dict[str, Tensor] = {}

    def gated(name: str, x: Tensor, axis: int) -> Tensor:
        shape = [n if at in (0, axis % x.ndim) else 1 for at, n in enumerate(x.shape)]
        gates.append((name, gate := x.new_ones(shape, requires_grad=True)))
        return x * gate

    with torch.enable_grad(), before_readers(graph.model, gated):
        for inputs, labels in batches:
            value = loss(graph.model(inputs), labels)
            slopes = torch.autograd.grad(value, [gate for _, gate in gates], materialize_grads=True)
            for (name, _), slope in zip(gates, slopes, strict=True):
                by_reader[name] = (
                    by_reader.get(name, 0) + slope.abs().sum(0).flatten().float().cpu()
                )
            gates.clear()
    found = {}
    for group in groups:
        total = [0.0] * group.width
        for name, places, channels in graph.readers(group.name, list(range(group.width))):
            moves = dict(enumerate(by_reader[name].tolist()))
            for place, channel in zip(places, channels, strict=False):
                if channel is not None:  # a wrong graph is caught when the cut is checked
                    total[channel] += moves.get(place, 0)
        units = torch.tensor(total).view(group.parts, -1).sum(0)
        found[group.name] = units / units.mean().clamp_min(1e-30)
    return found
