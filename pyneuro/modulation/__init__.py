"""Recognising radio modulations. The networks and the file formats need the extra `torch`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pyneuro.modulation.alphabets import MODULATIONS
from pyneuro.modulation.channels import CHANNELS, Channel
from pyneuro.modulation.evaluation import Evaluation, evaluate
from pyneuro.modulation.frames import Frames, read_frames, write_frames
from pyneuro.modulation.generator import generate, generate_frames
from pyneuro.modulation.recordings import Recording, read_recording

if TYPE_CHECKING:
    from pyneuro.modulation.batches import FrameLoader
    from pyneuro.modulation.classification import Burst, classify
    from pyneuro.modulation.networks import NETWORKS, Recognizer
    from pyneuro.modulation.saving import load, save
    from pyneuro.modulation.training import build, train

__all__ = [
    "CHANNELS",
    "MODULATIONS",
    "NETWORKS",
    "Burst",
    "Channel",
    "Evaluation",
    "FrameLoader",
    "Frames",
    "Recognizer",
    "Recording",
    "build",
    "classify",
    "evaluate",
    "generate",
    "generate_frames",
    "load",
    "read_frames",
    "read_recording",
    "save",
    "train",
    "write_frames",
]

# These import torch, which takes seconds and which the generator does without.
_ON_TORCH = {
    "NETWORKS": "networks",
    "Burst": "classification",
    "FrameLoader": "batches",
    "Recognizer": "networks",
    "build": "training",
    "classify": "classification",
    "load": "saving",
    "save": "saving",
    "train": "training",
}


def __getattr__(name: str) -> Any:
    if name not in _ON_TORCH:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    import_module("pyneuro._torch")  # names the extra if torch is missing
    return getattr(import_module(f"{__name__}.{_ON_TORCH[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
