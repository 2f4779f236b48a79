"""Tensors and a JSON header in a safetensors file. Reading one runs no code."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

import pyneuro
from pyneuro._base.files import PathLike, write_atomically

FORMAT_VERSION = 1
_KEY = "pyneuro_torch"
# The attributes in which torch's layers repeat the shapes of their weights.
_SIZES = (
    "embedding_dim",
    "groups",
    "in_channels",
    "in_features",
    "normalized_shape",
    "num_channels",
    "num_features",
    "num_parameters",
    "out_channels",
    "out_features",
)


def write_tensors(path: PathLike, kind: str, tensors: Mapping[str, Tensor], **header: Any) -> None:
    """Write the file whole or not at all. `kind` says what it holds, as errors will name it."""
    header |= {"kind": kind, "format_version": FORMAT_VERSION, "written_by": pyneuro.__version__}
    # Copies, since safetensors takes neither strided tensors nor two that share memory.
    plain = {
        name: tensor.detach().cpu().clone(memory_format=torch.contiguous_format)
        for name, tensor in tensors.items()
    }
    text = json.dumps(header, default=np.generic.item)
    write_atomically(path, safetensors.torch.save(plain, {_KEY: text}))


@contextmanager
def read_tensors(path: PathLike, *kinds: str) -> Iterator[tuple[dict[str, Tensor], dict[str, Any]]]:
    """Yield the tensors and the header. What goes wrong in using them is blamed on the file."""
    Path(path).open("rb").close()  # the usual errors for a missing or unreadable file
    try:
        with safetensors.safe_open(path, framework="pt") as file:
            header = json.loads((file.metadata() or {})[_KEY])
            kind, is_newer = header["kind"], header["format_version"] > FORMAT_VERSION
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError):
        raise ValueError(f"{path} is not a {kinds[0]} of pyneuro's, or is cut short.") from None
    if is_newer:
        raise ValueError(
            f"{path} has format version {header['format_version']}, and this pyneuro reads up to "
            f"{FORMAT_VERSION}. Upgrade pyneuro to open it."
        )
    if kind not in kinds:
        raise ValueError(f"{path} holds a {kind}, not a {kinds[0]}.")
    try:
        yield tensors, header
    except (AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} cannot be used as a {kind} here: {reason}") from error


def require_finite(tensors: Mapping[str, Tensor]) -> None:
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise ValueError("some weights are not finite")


def layer_sizes(model: nn.Module) -> dict[str, dict[str, Any]]:
    """The widths of every layer, which pruning may have changed from those of its class."""
    found = {
        name: {key: size for key in _SIZES if isinstance(size := vars(layer).get(key), int | tuple)}
        for name, layer in model.named_modules()
    }
    return {name: sizes for name, sizes in found.items() if sizes}


def adopt(model: nn.Module, tensors: dict[str, Tensor], sizes: dict[str, dict[str, Any]]) -> None:
    """Give a model the saved weights, and the widths that go with them."""
    own = model.state_dict(keep_vars=True)
    if odd := sorted(own.keys() ^ tensors.keys()):
        raise ValueError(f"only the {'model' if odd[0] in own else 'file'} has {odd[0]!r}")
    for name, tensor in own.items():
        saved = tensors[name]
        if saved.ndim != tensor.ndim or saved.shape[2:] != tensor.shape[2:]:
            raise ValueError(f"{name!r} has shape {tuple(saved.shape)}, not {tuple(tensor.shape)}")
        tensor.data, tensor.grad = saved.to(tensor.device, tensor.dtype), None
    for name, layer in layer_sizes(model).items():
        for key in layer:
            size = sizes[name][key]
            setattr(model.get_submodule(name), key, tuple(size) if isinstance(size, list) else size)
