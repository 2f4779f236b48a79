"""Plots of a modulation network's training and scores."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from pyneuro.plots._axes import axes_or_new, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from pyneuro.modulation import Evaluation


def epoch_curves(history: Sequence[Mapping[str, float]], *, ax: "Axes | None" = None) -> "Axes":
    """The losses in a torch model's `history`, and on a second scale its validation accuracy."""
    if not history:
        raise ValueError("This history is empty: the network has not been trained.")
    ax, epochs = axes_or_new(ax), [record["epoch"] for record in history]
    for key in (key for key in history[0] if key.endswith("loss")):
        label = "training loss" if key == "loss" else key.replace("_", " ")
        ax.plot(epochs, [record[key] for record in history], marker=".", label=label)
    lines = list(ax.get_lines())
    if "validation_accuracy" in history[0]:
        right = ax.twinx()
        scores = [100 * record["validation_accuracy"] for record in history]
        lines += right.plot(epochs, scores, "C2.--", label="validation accuracy")
        right.set_ylabel("accuracy, %")
    ax.set(xlabel="epoch", ylabel="loss")
    ax.locator_params("x", integer=True)
    ax.legend(handles=lines, loc="center right")
    return ax


def accuracy_against_snr(evaluation: "Evaluation", *, ax: "Axes | None" = None) -> "Axes":
    """The accuracy at each SNR of a modulation `Evaluation`."""
    if not evaluation.by_snr:
        raise ValueError("These frames have no SNR.")
    ax, levels = axes_or_new(ax), evaluation.by_snr
    ax.plot([at["snr_db"] for at in levels], [100 * at["accuracy"] for at in levels], marker="o")
    ax.set(xlabel="SNR, dB", ylabel="accuracy, %", ylim=(0, 102))
    ax.grid(alpha=0.3)
    return ax


def modulation_confusion(evaluation: "Evaluation", *, ax: "Axes | None" = None) -> "Axes":
    """What each modulation was named, in percent. Classes without frames have no row."""
    ax, counts = axes_or_new(ax, (7, 6)), evaluation.confusion
    names, rows = [literal(name) for name in evaluation.classes], np.flatnonzero(counts.any(1))
    shares = 100 * counts[rows] / counts[rows].sum(1, keepdims=True)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=100)
    for row, column in np.argwhere(shares >= 0.5):
        share = shares[row, column]
        colour = "white" if share > 50 else "black"
        ax.text(column, row, f"{share:.0f}", ha="center", va="center", size=7, color=colour)
    ax.set_xticks(range(len(names)), names, rotation=90)
    ax.set_yticks(range(len(rows)), [names[row] for row in rows])
    ax.set(xlabel="named", ylabel="sent")
    return ax
