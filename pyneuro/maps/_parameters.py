"""The parameters of a map, and the grid and schedule that they ask for."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval, StrOptions

from pyneuro._base.model import Model
from pyneuro._base.parameters import AUTO, COUNT, DTYPE, POSITIVE, SCALE, resolve
from pyneuro._base.randomness import RandomState
from pyneuro.maps._cells import MOST_CELLS
from pyneuro.maps._start import Plane, default_size
from pyneuro.maps._training import Schedule
from pyneuro.maps.grid import Grid

MAX_UNITS = 1_000_000
MAX_WEIGHTS = 100_000_000
SHAPE = [AUTO, COUNT, "array-like"]


@dataclass(repr=False, eq=False)
class MapParameters(Model):
    shape: Sequence[int] | int | str = "auto"
    topology: str = "hex"
    algorithm: str = "batch"
    max_iter: int | str = "auto"
    n_clusters: int | str | None = None
    _: KW_ONLY
    toroidal: bool = False
    neighborhood: str = "gaussian"
    radius: float | str = "auto"
    final_radius: float | str = "auto"
    learning_rate: float | str = "auto"
    init: str = "pca"
    scale: Any = "auto"
    dtype: Any = "auto"
    random_state: RandomState = None
    verbose: bool | int = False

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "shape": SHAPE,
        "topology": [StrOptions({"hex", "rect"})],
        "algorithm": [StrOptions({"batch", "online"})],
        "max_iter": [Interval(Integral, 0, None, closed="left"), AUTO],
        "n_clusters": [Interval(Integral, 1, MOST_CELLS // 2, closed="both"), AUTO, None],
        "toroidal": ["boolean"],
        "neighborhood": [StrOptions({"gaussian", "bubble"})],
        "radius": [POSITIVE, AUTO],
        "final_radius": [POSITIVE, AUTO],
        "learning_rate": [Interval(Real, 0, 1, closed="right"), AUTO],
        "init": [StrOptions({"pca", "random"})],
        "scale": SCALE,
        "dtype": DTYPE,
        "random_state": ["random_state"],
        "verbose": ["verbose"],
    }

    @property
    def _clusters_asked(self) -> int:
        """0 if no number is given."""
        return int(resolve(self.n_clusters, None) or 0)

    def _choose_grid(self, plane: Plane, n_rows: int) -> Grid:
        hexagonal, toroidal = self.topology == "hex", bool(self.toroidal)
        if isinstance(self.shape, str | Integral):
            size = resolve(self.shape, max(default_size(n_rows), 4 * self._clusters_asked))
            grid = plane.default_grid(min(size, 2**62), hexagonal, toroidal)
        else:
            sides = list(self.shape) if np.iterable(self.shape) else []
            if len(sides) != 2 or not all(isinstance(n, Integral) and n > 0 for n in sides):
                raise ValueError(
                    "shape must be (rows, columns), a number of units, or 'auto'. Got "
                    f"{self.shape!r}."
                )
            grid = Grid(int(sides[0]), int(sides[1]), hexagonal, toroidal)
        if grid.n_units > MAX_UNITS or grid.n_units * self.n_features_in_ > MAX_WEIGHTS:
            raise ValueError(
                f"A map of {grid.n_units:,} units on {self.n_features_in_:,} columns is too large. "
                f"The limits are {MAX_UNITS:,} units and {MAX_WEIGHTS:,} weights."
            )
        if hexagonal and toroidal and grid.rows % 2:
            raise ValueError(
                f"A hexagonal torus needs an even number of rows, and shape has {grid.rows}."
            )
        return grid

    def _schedule(self, grid: Grid, n_rows: int) -> Schedule:
        online, bubble = self.algorithm == "online", self.neighborhood == "bubble"
        for name in ("learning_rate", "dtype"):
            if not online and resolve(value := getattr(self, name), None) is not None:
                raise ValueError(
                    f"{name}={value!r} is for algorithm='online'. The batch rule takes means, in "
                    "float64."
                )
        # A map that starts on the principal plane is in order already, so it needs less smoothing.
        ordered = self.init == "pca" and not grid.toroidal
        width = max(grid.rows, grid.cols) / (2 if not ordered else 4 if online else 6)
        first, last = max(width, 1) * (1 + bubble), 0.6 if bubble else 0.3 if online else 0.2
        last = resolve(self.final_radius, min(last, resolve(self.radius, first)))
        first = resolve(self.radius, max(first, last))
        if last > first:
            raise ValueError(f"final_radius={last} exceeds radius={first}.")
        usual = min(max(math.ceil(300 * grid.n_units / n_rows), 2), 200) if online else 20
        epochs, rate = int(resolve(self.max_iter, usual)), resolve(self.learning_rate, 0.35)
        haste = 3 if ordered and online and not bubble else 1
        return Schedule(epochs, float(first), float(last), rate, haste)
