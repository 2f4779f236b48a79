"""Pictures of a self-organizing map. Units are hexagons or squares, with row 0 at the bottom."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pyneuro._base.extras import import_extra
from pyneuro._base.types import Array, Data, Floats
from pyneuro.maps import SelfOrganizingMap
from pyneuro.maps.grid import Grid
from pyneuro.plots._axes import axes_or_new, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.collections import PolyCollection

MOST_PLANES = 64
_MOST_LABELS = 20  # that get a colour of their own
_MOST_NUMBERED = 200  # units, on a map whose hits are written out
_PALE = "#eeeeee"


def _canvas(ax: "Axes | None", grid: Grid, title: str) -> "Axes":
    ax = axes_or_new(ax, (6, float(np.clip(5 * _aspect(grid) + 0.6, 2.5, 8))))
    right, top = grid.positions().max(0)
    ax.set(xlim=(-0.6, right + 0.6), ylim=(-0.65, top + 0.65), aspect="equal", title=title)
    ax.set_axis_off()
    return ax


def _aspect(grid: Grid) -> float:
    return grid.rows * grid.row_height / grid.cols


def _cells(ax: "Axes", grid: Grid, sizes: Any = 1.0, **style: Any) -> "PolyCollection":
    """At size 1 the cells tile the plane."""
    sides = 6 if grid.hexagonal else 4
    angles = (2 * np.arange(sides) + 1) * np.pi / sides
    corners = np.c_[np.cos(angles), np.sin(angles)] / (2 * np.cos(np.pi / sides))
    shapes = grid.positions()[:, None] + np.reshape(sizes, (-1, 1, 1)) * corners
    style = {"edgecolors": "face", "linewidths": 0.3} | style
    cells: PolyCollection = import_extra("matplotlib.collections", "plot").PolyCollection(
        shapes, **style
    )
    ax.add_collection(cells, autolim=False)
    return cells


def _shade(ax: "Axes", grid: Grid, values: Floats, colours: str) -> None:
    cells = _cells(ax, grid, array=values, cmap=colours)
    ticks = import_extra("matplotlib.ticker", "plot").MaxNLocator(5)
    ax.figure.colorbar(cells, cax=ax.inset_axes((1.02, 0, 0.035, 1)), ticks=ticks)


def _outline_clusters(ax: "Axes", som: SelfOrganizingMap, colour: str) -> None:
    if som.n_clusters is None:
        return
    edges = som.grid_.edges()
    first, second = som.grid_.positions(edges).transpose(1, 0, 2)
    parted = np.diff(som.unit_labels_[edges])[:, 0] != 0
    parted &= np.linalg.norm(second - first, axis=1) < 1.01  # not round the back of a torus
    middle = (first + second)[parted] / 2
    half = (second - first)[parted, ::-1] * [-0.5, 0.5] / (3**0.5 if som.grid_.hexagonal else 1)
    lines = import_extra("matplotlib.collections", "plot").LineCollection(
        np.stack([middle - half, middle + half], axis=1), colors=colour, capstyle="round"
    )
    ax.add_collection(lines, autolim=False)


def u_matrix(som: SelfOrganizingMap, *, ax: "Axes | None" = None) -> "Axes":
    """How far each unit is from its neighbours: dark ridges part the clusters.

    With `n_clusters`, each cluster is outlined, and numbered at its unit with the most hits.
    """
    ax = _canvas(ax, som.grid_, "distance to neighbours")
    _shade(ax, som.grid_, som.u_matrix_, "bone_r")
    _outline_clusters(ax, som, "tab:orange")
    if som.n_clusters is not None and 0 < som.unit_labels_.max() < 50:
        box = {"boxstyle": "circle,pad=0.2", "facecolor": "white", "edgecolor": "tab:orange"}
        for cluster in np.unique(som.unit_labels_):
            x, y = som.grid_.positions((som.hits_ * (som.unit_labels_ == cluster)).argmax())
            ax.text(x, y, str(cluster), ha="center", va="center", fontsize="small", bbox=box)
    return ax


def hits(som: SelfOrganizingMap, X: Data = None, *, ax: "Axes | None" = None) -> "Axes":
    """How many rows each unit wins, as areas: of X, or else of the training rows."""
    grid = som.grid_
    counts = som.hits_ if X is None else np.bincount(som.best_units(X), minlength=grid.n_units)
    ax = _canvas(ax, grid, f"rows (the most: {counts.max():,.6g})")
    _cells(ax, grid, facecolors=_PALE, edgecolors="white")
    _cells(ax, grid, np.sqrt(counts / counts.max()), facecolors="#7fb2dd", linewidths=0)
    _outline_clusters(ax, som, "black")
    if grid.n_units <= _MOST_NUMBERED and max(grid.rows, grid.cols) <= 20 and counts.max() < 1000:
        for (x, y), count in zip(grid.positions()[counts > 0], counts[counts > 0], strict=True):
            ax.text(x, y, f"{count:.3g}", ha="center", va="center", fontsize="x-small")
    return ax


def unit_labels(som: SelfOrganizingMap, X: Data, y: Data, *, ax: "Axes | None" = None) -> "Axes":
    """The commonest label of each unit's rows. Its area is that label's share of them."""
    import pandas as pd

    grid, units = som.grid_, som.best_units(X)
    if np.shape(y) != units.shape:
        raise ValueError(f"y has shape {np.shape(y)}, but needs a label for {len(units)} rows.")
    codes, found = pd.factorize(pd.Series(y), sort=True)
    if not len(found):
        raise ValueError("y holds no label.")
    units, codes, names = units[codes >= 0], codes[codes >= 0], list(map(literal, found))
    if len(names) > _MOST_LABELS:
        kept = np.sort(np.argsort(-np.bincount(codes), kind="stable")[: _MOST_LABELS - 1])
        codes = np.where(np.isin(codes, kept), np.searchsorted(kept, codes), len(kept))
        names = [*(names[i] for i in kept), "(others)"]
    counts = np.zeros((grid.n_units, len(names)))
    np.add.at(counts, (units, codes), 1)

    ax = _canvas(ax, grid, literal(getattr(y, "name", None) or "labels"))
    pairs = import_extra("matplotlib", "plot").colormaps["tab20"](np.arange(20))
    colours = np.vstack([pairs[::2], pairs[1::2]])  # the strong ones first
    _cells(ax, grid, facecolors=_PALE, edgecolors="white")
    purity = counts.max(1) / np.maximum(counts.sum(1), 1)
    _cells(ax, grid, np.sqrt(purity), facecolors=colours[counts.argmax(1)], linewidths=0)
    _outline_clusters(ax, som, "black")
    patch = import_extra("matplotlib.patches", "plot").Patch
    keys = [patch(color=colour) for colour in colours[: len(names)]]
    style: dict[str, Any] = {"frameon": False, "fontsize": "small", "ncols": 1 + (len(names) > 10)}
    ax.legend(keys, names, loc="center left", bbox_to_anchor=(1, 0.5), handlelength=1, **style)
    return ax


def _column_names(som: SelfOrganizingMap) -> list[Any]:
    som._require_fitted()
    return list(getattr(som, "feature_names_in_", range(som.n_features_in_)))


def component_plane(
    som: SelfOrganizingMap, column: str | int, *, ax: "Axes | None" = None
) -> "Axes":
    """One column's value at each unit, in its raw units. `column` is a name, or a number from 0."""
    names = _column_names(som)
    if column not in names and column not in range(len(names)):
        raise ValueError(f"The map has no column {column!r}. Its columns are {names[:12]}.")
    place = names.index(column) if column in names else int(column)
    title = names[place] if isinstance(names[place], str) else f"column {place}"
    ax = _canvas(ax, som.grid_, literal(title))
    _shade(ax, som.grid_, som.weights_[:, place], "viridis")
    _outline_clusters(ax, som, "white")
    return ax


def component_planes(
    som: SelfOrganizingMap, columns: Sequence[str | int] | None = None, *, ax: Any = None
) -> Array:
    """A `component_plane` for each of `columns`, or of all. Takes and returns an array of axes."""
    columns = [columns] if isinstance(columns, str) else columns
    columns = _column_names(som) if columns is None else list(columns)
    if ax is None:
        if not 0 < len(columns) <= MOST_PLANES:
            raise ValueError(f"Choose from 1 to {MOST_PLANES} columns, not {len(columns):,}.")
        figure = import_extra("matplotlib.pyplot", "plot").figure()
        ax = panels(figure, som.grid_, len(columns))
    axes = np.ravel(ax)[: len(columns)]
    if len(axes) < len(columns):
        raise ValueError(f"There are {len(columns)} columns to draw, but only {len(axes)} axes.")
    for one, column in zip(axes, columns, strict=True):
        component_plane(som, column, ax=one)
    return axes


def panels(figure: Any, grid: Grid, count: int) -> Array:
    """Size an empty figure for so many pictures of a grid, and give their axes."""
    across = count if count < 4 else max(math.ceil(count**0.5 * min(_aspect(grid), 1) ** 0.25), 3)
    down, height = math.ceil(count / across), float(np.clip(3.6 * _aspect(grid), 0.8, 6))
    figure.set_size_inches(4.6 * across, (height + 0.5) * down)
    figure.set_layout_engine("compressed")
    return np.array([figure.add_subplot(down, across, i + 1) for i in range(count)])
