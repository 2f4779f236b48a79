"""The plot of a pruning run."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from pyneuro.plots._axes import axes_or_new, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from pyneuro.pruning import PruningResult

_SIZES = ("latency", "operations", "parameters", "channels")


def pruning_history(
    result: "PruningResult | Mapping[str, PruningResult]",
    *,
    against: str = "latency",
    ax: "Axes | None" = None,
) -> "Axes":
    """Each round's accuracy against its latency, operations, parameters or channels.

    Several results, by name, are drawn together. A star marks the round that was chosen.
    """
    if against not in _SIZES:
        raise ValueError(f"against must be one of {', '.join(_SIZES)}. Got {against!r}.")
    ax = axes_or_new(ax)
    for name, run in (result if isinstance(result, Mapping) else {"rounds": result}).items():
        sizes = [100 * record[against] / run.history[0][against] for record in run.history]
        scores = [100 * record["accuracy"] for record in run.history]
        [line] = ax.plot(sizes, scores, marker="o", label=literal(name))
        colour = line.get_color()
        ax.plot(sizes[run.best_round], scores[run.best_round], "*", color=colour, markersize=18)
        ax.axhline(scores[0] - 100 * run.max_accuracy_drop, color=colour, linestyle=":")
    ax.set(xscale="log", xlabel=f"{against}, % of the unpruned", ylabel="validation accuracy, %")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter(lambda x, _: f"{x:g}" if f"{x:e}"[0] in "2357" else "")
    ax.xaxis.set_inverted(True)
    ax.legend()
    return ax
