"""A network's file, and the network that ships with pyneuro."""

from importlib import resources

from pyneuro._base.files import PathLike
from pyneuro._torch.devices import Device, choose_device
from pyneuro._torch.files import adopt, layer_sizes, read_tensors, require_finite, write_tensors
from pyneuro.modulation.networks import Recognizer
from pyneuro.modulation.networks.recognizer import MIN_LENGTH
from pyneuro.modulation.training import build

_KIND = "modulation model"


def save(model: Recognizer, path: PathLike) -> None:
    """Write a network, pruned or not, to a safetensors file."""
    if not isinstance(model, Recognizer):
        raise TypeError(f"save(model, path) takes a Recognizer, not a {type(model).__name__}.")
    write_tensors(
        path,
        _KIND,
        model.state_dict(),
        network=model.kind,
        width=model.width,
        classes=model.classes,
        length=model.length,
        history=model.history,
        sizes=layer_sizes(model),
    )


def load(path: PathLike | None = None, *, device: Device = None) -> Recognizer:
    """Read what `save` wrote, or without a path the shipped network. No code from a file is run."""
    if path is None:
        with resources.as_file(resources.files(__package__) / "default.safetensors") as shipped:
            return load(shipped, device=device)
    with read_tensors(path, _KIND) as (tensors, header):
        model = build(header["network"], map(str, header["classes"]), width=header["width"])
        model.length, model.history = int(header["length"]), header["history"]
        adopt(model, tensors, header["sizes"])
        require_finite(tensors)
        if model.scores([[1j] * min(model.length, MIN_LENGTH)]).shape != (1, len(model.classes)):
            raise ValueError("its outputs do not match its classes")
    return model.to(choose_device(device)).eval()
