"""Where a map's units lie, and which of them touch."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pyneuro import _core
from pyneuro._base.types import Array, Floats, Indices


@dataclass(frozen=True)
class Grid:
    """Units are numbered row by row. Odd rows of a hexagonal grid lie half a step to the right."""

    rows: int
    cols: int
    hexagonal: bool
    toroidal: bool

    @property
    def n_units(self) -> int:
        return self.rows * self.cols

    @property
    def row_height(self) -> float:
        return 3**0.5 / 2 if self.hexagonal else 1.0

    def positions(self, units: Indices | None = None) -> Floats:
        """The (x, y) of these units, or of all, along a last axis."""
        row, col = np.divmod(np.arange(self.n_units) if units is None else units, self.cols)
        return np.stack([col + 0.5 * (row & self.hexagonal), row * self.row_height], axis=-1)

    def distances(self, first: Indices, second: Indices) -> Floats:
        """Between units, the short way round on a torus. The two arrays broadcast."""
        apart = abs(self.positions(first) - self.positions(second))
        if self.toroidal:
            apart = np.minimum(apart, np.array([self.cols, self.rows * self.row_height]) - apart)
        return np.asarray(np.hypot(apart[..., 0], apart[..., 1]))

    def edges(self) -> Indices:
        """(n_edges, 2): each pair of units at distance 1, once, with the lower unit first."""
        unit = np.arange(self.n_units)
        row, col = np.divmod(unit, self.cols)
        moves: list[tuple[int, Any]] = [(0, 1), (1, 0)]
        if self.hexagonal:
            moves.append((1, 2 * (row & 1) - 1))
        keys: list[Array] = []
        for down, right in moves:
            r, c = row + down, col + right
            other = r % self.rows * self.cols + c % self.cols
            inside = self.toroidal | (r < self.rows) & (c >= 0) & (c < self.cols)
            key = np.minimum(unit, other) * self.n_units + np.maximum(unit, other)
            keys.append(key[inside & (other != unit)])
        return np.column_stack(np.divmod(np.unique(np.concatenate(keys)), self.n_units))

    def native(self, neighborhood: str) -> _core.maps.Lattice:
        return _core.maps.Lattice(
            self.rows, self.cols, self.hexagonal, self.toroidal, neighborhood == "bubble"
        )
