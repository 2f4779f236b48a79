"""Plots of how a model was trained."""

from typing import TYPE_CHECKING, Any

import numpy as np

from pyneuro.nets.sizes import SizeComparison
from pyneuro.plots._axes import axes_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def curves_of(model: Any) -> dict[str, list[float]]:
    """Every loss curve that a model kept, by name."""
    if hasattr(model, "networks_"):
        several = len(model.networks_) > 1
        return {
            f"network {n}: {name}" if several else name: curve
            for n, network in enumerate(model.networks_, 1)
            for name, curve in curves_of(network).items()
        }
    found = {
        "training": getattr(model, "loss_curve_", None),
        "validation": getattr(model, "validation_loss_curve_", None),
        **getattr(model, "loss_curves_", {}),
    }
    return {name: curve for name, curve in found.items() if curve is not None and len(curve)}


def learning_curves(model: Any, *, ax: "Axes | None" = None) -> "Axes":
    """The loss after each iteration: in training and validation, or of each AutoMLP recipe."""
    curves = curves_of(model)
    if not curves:
        raise ValueError(f"This {type(model).__name__} has no loss curve: it took no steps.")
    ax = axes_or_new(ax)
    for name, curve in curves.items():
        ax.plot(np.arange(1, len(curve) + 1), curve, label=name, marker="o" * (len(curve) < 3))
    losses = np.concatenate(list(curves.values()))
    ax.set(xlabel="iteration", ylabel="loss")
    ax.set_yscale("log" if 0 < 20 * losses.min() < losses.max() else "linear")
    ax.locator_params("x", integer=True)
    ax.legend()
    return ax


def hidden_sizes(comparison: SizeComparison, *, ax: "Axes | None" = None) -> "Axes":
    """The error of each size in `compare_sizes`, with its spread over the folds and its epochs."""
    ax, table = axes_or_new(ax), comparison.table
    places = np.arange(len(table))
    ax.errorbar(places, table["error"], table["error_sd"], marker="o", capsize=3)
    best = table["size"].tolist().index(comparison.best_size)
    ax.plot(best, table["error"][best], "*", markersize=16, zorder=3, label="best")
    sizes = ["-".join(map(str, np.atleast_1d(size))) for size in table["size"]]
    ax.set_xticks(places, [f"{s}\n({e:.0f})" for s, e in zip(sizes, table["epochs"], strict=True)])
    ax.set(xlabel="hidden units (epochs)", ylabel="cross-validated error")
    ax.legend()
    return ax
