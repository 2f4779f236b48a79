"""Plots of what a model predicts, and why."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.metrics import ConfusionMatrixDisplay, PredictionErrorDisplay

from pyneuro._base.types import Data
from pyneuro.plots._axes import axes_or_new, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_CLASSES = 20


def predicted_against_actual(
    actual: Data, predicted: Data, *, classes: bool | None = None, ax: "Axes | None" = None
) -> "Axes":
    """A scatter plot for numbers, and a confusion matrix for classes. Blanks are skipped.

    Unless `classes` says, the predictions are classes if they are not floats. Beyond the 20
    commonest, classes are shown as one.
    """
    ax = axes_or_new(ax, (5, 4.5))
    pairs = pd.DataFrame({"actual": np.ravel(actual), "predicted": np.ravel(predicted)}).dropna()
    if not (pairs["predicted"].dtype.kind != "f" if classes is None else classes):
        style = {"s": 12, "alpha": 0.5, "linewidths": 0}
        PredictionErrorDisplay.from_predictions(
            *pairs.to_numpy(float).T,
            kind="actual_vs_predicted",
            subsample=3000,
            random_state=0,
            scatter_kwargs=style,
            ax=ax,
        )
        ax.set(xlabel="predicted", ylabel="actual")
        return ax
    codes, labels = pd.factorize(np.concatenate(pairs.to_numpy(object).T), sort=True)
    shown = np.sort(np.argsort(-np.bincount(codes), kind="stable")[:_MOST_CLASSES])
    names = [literal(labels[i]) for i in shown] + ["(others)"] * (len(labels) > len(shown))
    places = np.where(np.isin(codes, shown), np.searchsorted(shown, codes), len(shown))
    ConfusionMatrixDisplay.from_predictions(
        *places.reshape(2, -1),
        labels=range(len(names)),
        display_labels=names,
        include_values=len(names) <= 12,
        xticks_rotation="vertical" if sum(map(len, names)) > 40 else "horizontal",
        values_format=",d",
        cmap="Blues",
        colorbar=len(names) > 12,
        ax=ax,
    )
    ax.set(xlabel="predicted", ylabel="actual")
    return ax


def _bars(ax: "Axes | None", labels: list[str], lengths: Any, colors: Any = None) -> "Axes":
    ax = axes_or_new(ax, (6.5, 1.2 + 0.26 * len(labels)))
    ax.barh(range(len(labels)), lengths, color=colors)
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.axvline(0, color="0.3", linewidth=0.8)
    return ax


def importance(gains: "pd.Series[float]", *, top: int = 15, ax: "Axes | None" = None) -> "Axes":
    """Bars for the first columns of `TableNetwork.importance`."""
    gains = gains.iloc[:top]
    ax = _bars(ax, [literal(name) for name in gains.index], gains)
    ax.set_xlabel(f"{gains.name} when shuffled")
    return ax


def favours(table: pd.DataFrame, *, top: int = 15, ax: "Axes | None" = None) -> "Axes":
    """The first rows of `TableNetwork.favours`, as bars towards the outcome that each favours."""
    rows, right = table.iloc[:top], table["effect"] >= 0
    labels = [literal(f"{c}: {v}") for c, v in zip(rows["column"], rows["value"], strict=True)]
    lengths = np.copysign(rows["strength"], rows["effect"])
    ax = _bars(ax, labels, lengths, np.where(right[:top], "C0", "C1"))
    for side, place, color in ((~right, "left", "C1"), (right, "right", "C0")):
        if side.any():
            title = f"favours {literal(table['favours'][side].iloc[0])}"
            ax.set_title(title, loc=place, color=color, fontsize="medium")  # type: ignore[arg-type]
    ax.set_xticks([-100, -50, 0, 50, 100], ["100", "50", "0", "50", "100"])
    ax.set(xlim=(-105, 105), xlabel="strength")
    return ax


def lift(table: pd.DataFrame, *, ax: "Axes | None" = None) -> "Axes":
    """The curve of `TableNetwork.lift`, between those of a random and an ideal model."""
    ax, rows = axes_or_new(ax, (5, 4.5)), [0, *100 * table["share_of_rows"]]
    ax.plot(rows, [0, *100 * table["share_reached"]], label="model", linewidth=2)
    ax.plot(rows, [0, *100 * table["ideal"]], "--", color="0.5", label="ideal")
    ax.plot([0, 100], [0, 100], ":", color="0.5", label="random")
    ax.set(xlabel="% of rows, the likeliest first", xlim=(0, 100), ylim=(0, 102))
    ax.set_ylabel(f"% of {literal(table.columns.name or 'the state')} reached")
    ax.legend(loc="lower right")
    return ax
