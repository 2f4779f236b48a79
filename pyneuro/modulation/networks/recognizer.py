"""What every network has: its classes, its width, and prediction on NumPy frames."""

import math
from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from pyneuro._base.types import Array
from pyneuro._torch.devices import evaluating
from pyneuro.modulation.frames import as_complex

MIN_LENGTH = 64
_BATCH_SAMPLES = 2**16


def as_tensor(iq: Array) -> Tensor:
    """Complex frames as a network takes them. The peak is scaled to 1, so no power overflows."""
    if iq.shape[1] < MIN_LENGTH:
        raise ValueError(f"A frame needs at least {MIN_LENGTH} samples. Got {iq.shape[1]}.")
    pairs = torch.from_numpy(np.stack([iq.real, iq.imag], axis=1))
    return pairs / pairs.abs().amax((1, 2), keepdim=True).clamp_min(1e-37)


class Recognizer(nn.Module):
    """A network that names the modulation of a frame. `width` scales its layers' widths."""

    kind: ClassVar[str]
    learning_rate: ClassVar[float]

    def __init__(self, classes: Iterable[str], width: float = 1.0) -> None:
        super().__init__()
        self.classes, self.width = tuple(classes), width
        self.length = 1024  # of the frames that it was trained on
        self.history: list[dict[str, float]] = []
        if not 0 < width <= 8:
            raise ValueError(f"width must be above 0 and at most 8. Got {width!r}.")
        if len(self.classes) < 2:
            raise ValueError("A network needs at least two classes to tell apart.")

    def scaled(self, channels: int) -> int:
        """A layer's usual width, times `width`, as a multiple of 4."""
        return 4 * math.ceil(channels * self.width / 4)

    def scores(self, iq: Any) -> Tensor:
        """The logits of any number of frames, on the CPU."""
        frames, weight = as_complex(iq), next(self.parameters())
        step = max(_BATCH_SAMPLES // frames.shape[1], 1)
        with evaluating(self):
            parts = (frames[start : start + step] for start in range(0, len(frames), step))
            return torch.cat([self(as_tensor(part).to(weight)).cpu() for part in parts])

    def predict_proba(self, iq: Any) -> Array:
        """The probability of each of `classes`, for each frame."""
        return self.scores(iq).softmax(1).numpy()

    def predict(self, iq: Any) -> Array:
        """The name of each frame's modulation."""
        return np.asarray(np.array(self.classes)[self.scores(iq).argmax(1).numpy()])
