"""Saving a pruned network without pickle, and exporting it."""

import copy
import io
import warnings
from typing import TypeVar

import torch
from torch import Tensor, nn

from pyneuro._base.extras import import_extra
from pyneuro._base.files import PathLike, write_atomically
from pyneuro._torch.files import adopt, layer_sizes, read_tensors, write_tensors

_KIND = "pruned network"
Network = TypeVar("Network", bound=nn.Module)


def save(model: nn.Module, path: PathLike) -> None:
    """Write the weights and the layers' widths to a safetensors file."""
    if not isinstance(model, nn.Module):
        raise TypeError(f"save(model, path) takes a torch.nn.Module, not a {type(model).__name__}.")
    write_tensors(path, _KIND, model.state_dict(), sizes=layer_sizes(model))


def load(path: PathLike, like: Network) -> Network:
    """A copy of `like` with the file's widths and weights, in evaluation mode.

    The file holds no code, so `like` supplies it: an instance of the class that was pruned.
    """
    if not isinstance(like, nn.Module):
        raise TypeError("load(path, like) takes an instance of the network that was pruned.")
    model = copy.deepcopy(like)
    with read_tensors(path, _KIND) as (tensors, header):
        adopt(model, tensors, header["sizes"])
    return model.eval()


def export_onnx(model: nn.Module, example: Tensor, path: PathLike) -> None:
    """Write an ONNX graph from `input` to `scores`, for any batch size. Needs the extra `onnx`."""
    write_atomically(path, onnx_bytes(model, example))


def onnx_bytes(model: nn.Module, example: Tensor) -> bytes:
    import_extra("onnx", "onnx")
    content = io.BytesIO()
    with warnings.catch_warnings():
        # torch's newer exporter needs another package, and this one writes a plainer graph.
        warnings.simplefilter("ignore", DeprecationWarning)
        try:
            torch.onnx.export(
                copy.deepcopy(model).cpu().eval(),
                (example.cpu(),),
                content,  # type: ignore[arg-type]
                input_names=["input"],
                output_names=["scores"],
                dynamic_axes={"input": {0: "batch"}, "scores": {0: "batch"}},
                dynamo=False,
            )
        except RuntimeError as error:
            reason = str(error).partition("\n")[0]
            raise ValueError(f"This network cannot be written as ONNX: {reason}") from error
    return content.getvalue()
