"""The statistics of the batch rule. Those of several blocks of rows merge by `+`."""

from dataclasses import dataclass

import numpy as np

from pyneuro._base.types import Floats


@dataclass(frozen=True)
class UnitSums:
    """Sums over the rows that each unit won, in the layout that csrc/maps/batch.hpp gives."""

    table: Floats
    n_columns: int

    @property
    def values(self) -> Floats:
        """(n_units, n_columns): the sums of weight * x."""
        return self.table[:, : self.n_columns]

    @property
    def hits(self) -> Floats:
        """The weight of each unit's rows."""
        return self.table[:, self.n_columns]

    @property
    def squared_distances(self) -> Floats:
        return self.table[:, self.n_columns + 1]

    @property
    def missing(self) -> bool:
        return bool(self.table.shape[1] > self.n_columns + 2)

    @property
    def present(self) -> Floats:
        """(n_units, n_columns): the weight of the values that were not missing."""
        if self.missing:
            return self.table[:, self.n_columns + 2 :]
        return np.broadcast_to(self.hits[:, None], self.values.shape)

    def __add__(self, other: "UnitSums") -> "UnitSums":
        if self.missing == other.missing:
            return UnitSums(self.table + other.table, self.n_columns)
        first, second = (np.c_[s.table[:, : s.n_columns + 2], s.present] for s in (self, other))
        return UnitSums(first + second, self.n_columns)
