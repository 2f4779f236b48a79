"""All the pictures of a map in one file."""

import warnings
from pathlib import Path

import numpy as np

from pyneuro._base.extras import import_extra
from pyneuro._base.files import PathLike, atomic_file
from pyneuro._base.types import Data
from pyneuro.maps import SelfOrganizingMap
from pyneuro.plots import maps

SUFFIXES = (".png", ".svg", ".pdf")
_MOST_PLANES = 13


def write_map(som: SelfOrganizingMap, path: PathLike, X: Data = None, y: Data = None) -> None:
    """Write the U-matrix, the hits, any labels y of the rows X, and the component planes.

    The suffix chooses PNG, SVG or PDF. Of more than 13 columns, it shows those that vary most over
    the map.
    """
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise ValueError(f"Cannot write {path}: a picture's name ends in {', '.join(SUFFIXES)}.")
    grid = som.grid_
    variation = np.sqrt(som.hits_ @ som._weights_**2)
    shown = np.sort(np.argsort(-variation, kind="stable")[:_MOST_PLANES]).tolist()
    figure = import_extra("matplotlib.figure", "plot").Figure()
    style = {"svg.fonttype": "none", "svg.hashsalt": "", "text.usetex": False}
    with import_extra("matplotlib", "plot").rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently|constrained_layout")
        first, second, *rest = maps.panels(figure, grid, 2 + (y is not None) + len(shown))
        maps.u_matrix(som, ax=first)
        maps.hits(som, ax=second)
        if y is not None:
            maps.unit_labels(som, X, y, ax=rest.pop(0))
        maps.component_planes(som, shown, ax=rest)
        undated = {".svg": {"Date": None}, ".pdf": {"CreationDate": None}}.get(suffix)
        with atomic_file(path) as file:
            figure.savefig(file, format=suffix[1:], dpi=100, metadata=undated)
