"""The training rows as a map remembers them: a mean, a weight and a spread for each unit."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from pyneuro._base.types import Floats, Indices
from pyneuro.maps._rows import unscaled_rows
from pyneuro.maps.nearest import nearest_units
from pyneuro.maps.sums import UnitSums

MOST_CELLS = 1000  # that are compared pair by pair


@dataclass(frozen=True)
class Cells:
    """The units that won any rows."""

    units: Indices
    means: Floats
    hits: Floats
    variances: Floats  # the mean squared distance of a cell's rows from their mean

    @classmethod
    def of(cls, sums: UnitSums, weights: Floats) -> Self:
        """From the sums that were gathered with these weights."""
        means = np.divide(sums.values, sums.present, out=weights.copy(), where=sums.present > 0)
        units = np.flatnonzero(sums.hits)
        shift = ((means - weights)[units] ** 2).sum(1)
        variances = sums.squared_distances[units] / sums.hits[units] - shift
        return cls(units, means[units], sums.hits[units], variances.clip(0))

    def coarsened(self) -> Self:
        """With near cells pooled by a few rounds of k-means, if there are too many."""
        if len(self.hits) <= MOST_CELLS:
            return self
        rows, groups = unscaled_rows(self.means, self.hits), np.empty(len(self.hits), np.int64)
        centres = self.means[np.linspace(0, len(self.hits) - 1, MOST_CELLS).astype(int)]
        for _ in range(4):
            sums = rows.accumulate(centres, groups)
            sums.squared_distances[:] += np.bincount(
                groups, self.hits * self.variances, len(centres)
            )
            pooled = self.of(sums, centres)
            centres = pooled.means
        return pooled

    def nearest_to(self, points: Floats) -> Indices:
        return nearest_units(self.means, points)

    def isolation(self, points: Floats, share: float) -> Floats:
        """The mean squared distance from each point to that share of the rows which is nearest."""
        needed, found = share * self.hits.sum(), []
        for block in np.array_split(points, len(points) // MOST_CELLS + 1):
            squares = cdist(block, self.means, "sqeuclidean") + self.variances
            order = squares.argsort(1)
            taken = np.diff(np.minimum(self.hits[order].cumsum(1), needed), prepend=0)
            found.append((taken * np.take_along_axis(squares, order, 1)).sum(1) / needed)
        return np.concatenate(found)
