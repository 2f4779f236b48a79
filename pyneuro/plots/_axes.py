"""What all plots share."""

from typing import TYPE_CHECKING, Any

from pyneuro._base.extras import import_extra

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LONGEST_LABEL = 44


def axes_or_new(ax: "Axes | None", size: tuple[float, float] = (6, 4)) -> "Axes":
    """The caller's axes, or those of a new pyplot figure of that size in inches."""
    if ax is None:
        ax = import_extra("matplotlib.pyplot", "plot").subplots(figsize=size, layout="constrained")[
            1
        ]
    return ax


def literal(text: Any) -> str:
    """A user's name or label, shortened, and safe from being typeset as a formula."""
    plain = " ".join(str(text).split())
    if len(plain) > _LONGEST_LABEL:
        plain = plain[: _LONGEST_LABEL - 1] + "\u2026"
    return plain.replace("$", r"\$")
