"""A reply model's file, with its vocabulary inside."""

from dataclasses import asdict

import torch

from pyneuro._base.files import PathLike
from pyneuro._torch.devices import Device, choose_device
from pyneuro._torch.files import read_tensors, require_finite, write_tensors
from pyneuro.dialogue.models import ReplyModel, Settings, architecture
from pyneuro.dialogue.vocabulary import Vocabulary

_KIND = "dialogue model"


def save(model: ReplyModel, path: PathLike) -> None:
    """Write a model and its vocabulary to one safetensors file."""
    if not isinstance(model, ReplyModel):
        raise TypeError(f"save(model, path) takes a ReplyModel, not a {type(model).__name__}.")
    write_tensors(
        path,
        _KIND,
        model.state_dict() | {"fingerprints": model.fingerprints},
        architecture=model.kind,
        settings=asdict(model.settings),
        merges=model.vocabulary.merges,
        history=model.history,
    )


def load(path: PathLike, *, device: Device = None) -> ReplyModel:
    """Read what `save` wrote. No code from the file is run."""
    with read_tensors(path, _KIND) as (tensors, header):
        vocabulary, settings = Vocabulary(header["merges"]), Settings(**header["settings"])
        with torch.device("meta"):  # so a damaged header cannot ask for any amount of memory
            model = architecture(header["architecture"])(vocabulary, settings)
        model.fingerprints = tensors.pop("fingerprints").long().flatten()
        model.history = list(header["history"])
        require_finite(tensors)
        model.load_state_dict({name: x.float() for name, x in tensors.items()}, assign=True)
    return model.to(choose_device(device)).eval()
