"""Accuracy against SNR, and the confusion matrix."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pyneuro._base.types import Array
from pyneuro.modulation.frames import Frames

if TYPE_CHECKING:
    from pyneuro.modulation.networks import Recognizer

_MOST_LEVELS = 40


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`confusion[i, j]` counts frames of `classes[i]` that were named `classes[j]`.

    `by_snr` has a record of `snr_db`, `frames` and `accuracy` for each level.
    """

    accuracy: float
    classes: tuple[str, ...]
    confusion: Array
    by_snr: list[dict[str, float]]

    def __str__(self) -> str:
        lines = [f"Accuracy {self.accuracy:.2%} on {self.confusion.sum():,} frames.", ""]
        if self.by_snr:
            row = "{snr_db:7g}  {frames:7,}  {accuracy:8.1%}"
            lines += ["SNR, dB   frames  accuracy", *map(row.format_map, self.by_snr), ""]
        table = [["sent \\ named", *self.classes]] + [
            [name, *(str(count or ".") for count in counts)]
            for name, counts in zip(self.classes, self.confusion, strict=True)
            if counts.any()
        ]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        return "\n".join(lines + [" ".join(map(str.rjust, cells, widths)) for cells in table])


def evaluate(model: "Recognizer", frames: Frames) -> Evaluation:
    """Score a network. Classes are matched by name. SNRs that vary freely are rounded to 2 dB."""
    truth = frames.labels_among(model.classes)
    named = model.predict_proba(frames.iq).argmax(1)
    n_classes, right = len(model.classes), named == truth
    confusion = np.bincount(truth * n_classes + named, minlength=n_classes**2).reshape(
        n_classes, -1
    )
    by_snr = []
    if (levels := frames.snr_db) is not None:
        if len(np.unique(levels)) > min(_MOST_LEVELS, max(len(levels) // 2, 1)):
            levels = 2 * np.round(levels / 2) + 0
        for level in np.unique(levels[~np.isnan(levels)]):
            hits = right[levels == level]
            by_snr.append(
                {"snr_db": float(level), "frames": len(hits), "accuracy": float(hits.mean())}
            )
    return Evaluation(float(right.mean()), model.classes, confusion, by_snr)
