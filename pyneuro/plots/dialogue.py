"""The bar chart that compares reply models."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from pyneuro.plots._axes import axes_or_new, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from pyneuro.dialogue import Comparison

_USUAL = ("average", "greedy", "extrema", "bleu", "distinct_1", "distinct_2")


def reply_scores(
    comparison: "Comparison", scores: Sequence[str] | None = None, *, ax: "Axes | None" = None
) -> "Axes":
    """A group of bars for each score, with one bar for each model and baseline.

    By default the scores are those that lie between 0 and 1. BLEU is divided by 100 to join them.
    """
    names = list(comparison.scores)
    present = comparison.scores[names[0]]
    keys = [key for key in _USUAL if key in present] if scores is None else list(scores)
    if unknown := [key for key in keys if key not in present]:
        raise ValueError(f"There is no score {unknown[0]!r}. Choose from {', '.join(present)}.")
    ax, step = axes_or_new(ax, (9, 4.5)), 0.85 / len(names)
    groups = []
    for at, name in enumerate(names):
        found = comparison.scores[name]
        heights = [found.get(key, np.nan) / (100 if key == "bleu" else 1) for key in keys]
        colour = f"C{at}" if "perplexity" in found else ("0.55", "0.8")[at % 2]
        places = np.arange(len(keys)) + (at - (len(names) - 1) / 2) * step
        groups.append(bars := ax.bar(places, heights, step, color=colour))
        marks = ["\u2264" * (name in comparison.bounded and "perplexity" in key) for key in keys]
        texts = [f"{mark}{height:.3g}" for mark, height in zip(marks, heights, strict=True)]
        ax.bar_label(bars, texts, size=6, rotation=90, padding=2)
    titles = ["BLEU / 100" if key == "bleu" else key.replace("_", "-") for key in keys]
    ax.set_xticks(range(len(keys)), titles)
    ax.margins(y=0.15)
    ax.legend(groups, map(literal, names), fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
    return ax
