"""Recognising radio modulations. The networks and the file formats need the extra `torch`."""

from typing import TYPE_CHECKING

from pyneuro._base.extras import lazy_torch_names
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

__getattr__ = lazy_torch_names(
    __name__,
    NETWORKS="networks",
    Burst="classification",
    FrameLoader="batches",
    Recognizer="networks",
    build="training",
    classify="classification",
    load="saving",
    save="saving",
    train="training",
)


def __dir__() -> list[str]:
    return list(__all__)
