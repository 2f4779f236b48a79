"""Batches for training: from stored frames, or made afresh."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pyneuro._base.types import Array
from pyneuro.modulation.alphabets import MODULATIONS, NOT_MODULATED
from pyneuro.modulation.channels import Channel
from pyneuro.modulation.frames import Frames
from pyneuro.modulation.generator import generate_frames
from pyneuro.modulation.networks.recognizer import as_tensor
from pyneuro.modulation.waveforms import phasor

Batch = tuple[Tensor, Tensor]

# What the shipped model learns from. Signals like real ones vary most, so they need most frames.
MIXTURE = {"standard": 0.28, "recorded": 0.56, "noisy": 0.1, "echoes": 0.06}
_POOL_SAMPLES = 2**21  # made at a time: the generator is slow on a few frames of each class


def mixed_frames(
    classes: tuple[str, ...], count: int, channel: Channel | str, length: int, rng: Any
) -> Frames:
    """At least `count` frames, in random order. The channel "mixed" stands for MIXTURE."""
    rng = np.random.default_rng(rng)
    shares: Any = MIXTURE if str(channel).lower() == "mixed" else {channel: 1}
    parts = [
        generate_frames(
            classes, math.ceil(count * share / len(classes)), length=length, channel=one, rng=rng
        )
        for one, share in shares.items()
    ]
    iq, labels = np.concatenate([p.iq for p in parts]), np.concatenate([p.labels for p in parts])
    order = rng.permutation(len(iq))
    return Frames(iq[order], labels[order], classes)


class FreshBatches(Sequence[Batch]):
    """Frames that are seen once. They depend only on `keys`, so a resumed run sees the same."""

    def __init__(
        self,
        classes: tuple[str, ...],
        channel: Channel | str,
        length: int,
        n_frames: int,
        batch_size: int,
        keys: tuple[int, ...],
    ) -> None:
        self.classes, self.channel, self.length, self.keys = classes, channel, length, keys
        self.batch_size, self.n_batches = batch_size, math.ceil(n_frames / batch_size)
        self._per_pool = min(max(_POOL_SAMPLES // (length * batch_size), 1), self.n_batches)
        self._pools: dict[int, Frames] = {}

    def __len__(self) -> int:
        return self.n_batches

    def __getitem__(self, index: Any) -> Any:
        number, place = divmod(range(self.n_batches)[index], self._per_pool)
        if number not in self._pools:
            count, seed = self._per_pool * self.batch_size, (*self.keys, number)
            self._pools = {
                number: mixed_frames(self.classes, count, self.channel, self.length, seed)
            }
        pool, rows = (
            self._pools[number],
            slice(place * self.batch_size, (place + 1) * self.batch_size),
        )
        return as_tensor(pool.iq[rows]), torch.from_numpy(pool.labels[rows])


class FrameLoader:
    """Batches of stored frames for a network with those classes.

    With `augment`, each pass takes them in a new order and at a new carrier phase, drawn from
    torch's generator. Frames of our own modulations are also mirrored in time and in frequency.
    """

    def __init__(
        self,
        frames: Frames,
        classes: tuple[str, ...],
        batch_size: int = 64,
        *,
        augment: bool = False,
    ) -> None:
        self.iq, self.labels = frames.iq, frames.labels_among(classes)
        self.batch_size, self.augment = min(batch_size, len(frames)), augment
        # Another class may be defined by its direction: an upper sideband, or a rising chirp.
        self.is_symmetric = np.isin(classes, MODULATIONS + NOT_MODULATED)[self.labels]

    def __len__(self) -> int:
        # A short last batch would upset batch normalisation in training.
        return (math.floor if self.augment else math.ceil)(len(self.iq) / self.batch_size)

    def __iter__(self) -> Iterator[Batch]:
        rng = np.random.default_rng(int(torch.randint(2**62, ())) if self.augment else 0)
        order = rng.permutation(len(self.iq)) if self.augment else np.arange(len(self.iq))
        for start in range(0, len(self) * self.batch_size, self.batch_size):
            rows = order[start : start + self.batch_size]
            iq = self._varied(rows, rng) if self.augment else self.iq[rows]
            yield as_tensor(iq), torch.from_numpy(self.labels[rows])

    def _varied(self, rows: Array, rng: np.random.Generator) -> Array:
        iq = self.iq[rows] * phasor(rng.random((len(rows), 1)))
        mirrored, reversed_ = (rng.random((2, len(rows))) < 0.5) & self.is_symmetric[rows]
        reversed_ &= iq[:, -1] != 0  # padding stays at the end
        iq[mirrored] = iq[mirrored].conj()
        iq[reversed_] = iq[reversed_, ::-1]
        return np.asarray(iq)
