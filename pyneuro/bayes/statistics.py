"""What the Bayes classifiers keep of their rows. The statistics of two sets of rows merge."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from pyneuro import _core
from pyneuro._base.counts import add_by_label
from pyneuro._base.types import Array, Floats


def _factors(largest: Floats) -> Floats:
    """A power of two for each column: 1, unless its squares could leave the range of floats."""
    exponent = np.frexp(largest)[1]
    if not (extreme := abs(exponent) > 300).any():
        return np.ones(len(largest))
    factors: Floats = np.ldexp(1.0, -np.maximum(exponent, -1000) * extreme)
    return factors


class Pooled(NamedTuple):
    """Of each column over all classes, in the units of the moments."""

    mean: Floats
    variance: Floats  # within the classes; if none, between them; if none, 0
    varies_within: Array
    noise: Floats  # the variance that rounding alone could cause


@dataclass(frozen=True)
class Moments:
    """The moments of `x * factor` in each class, over the values that are not NaN."""

    columns: Floats  # (3, n_classes, n): weights, means, and sums of squares about the means
    products: Floats  # (0, 1 or n_classes, n, n): sums of (x - mean) (x - mean)'
    largest: Floats  # (n,): of abs(x)
    factor: Floats  # (n,)

    @classmethod
    def of(
        cls, table: Any, width: int, labels: _core.bayes.Labels, n_matrices: int = 0
    ) -> "Moments":
        def scaled_by(factor: Floats) -> Moments:
            columns = np.zeros((3, len(labels.totals), width))
            sums = cls(columns, np.zeros((n_matrices, width, width)), np.zeros(width), factor)
            if width:
                _core.bayes.add_moments(table, labels, **vars(sums))
            return sums

        sums = scaled_by(np.ones(width))
        factor = _factors(sums.largest)
        return scaled_by(factor) if (factor != 1).any() else sums

    def merge(self, other: "Moments") -> "Moments":
        largest = np.maximum(self.largest, other.largest)
        merged, added = self._for_sizes(largest), other._for_sizes(largest)
        _core.bayes.merge_moments(merged.columns, merged.products, added.columns, added.products)
        return merged

    def _for_sizes(self, largest: Floats) -> "Moments":
        factor = _factors(largest)
        change, (weight, mean, squares) = factor / self.factor * (self.largest > 0), self.columns
        columns = np.array([weight, mean * change, squares * change * change])
        return Moments(columns, self.products * change * change[:, None], largest, factor)

    def pooled(self) -> Pooled:
        weight, mean, squares = self.columns
        total, size = weight.sum(0) + 5e-324, self.largest * self.factor
        share = weight / total
        edge = np.copysign(size, mean.sum(0))  # summed about this, a constant's mean is exact
        center = edge + (share * (mean - edge)).sum(0)
        within, between = squares.sum(0) / total, (share * (mean - center) ** 2).sum(0)
        noise = np.maximum(4e-16 * size, 1e-300 * self.factor) ** 2
        varies = within > noise
        return Pooled(center, np.where(varies, within, between * (between > noise)), varies, noise)


@dataclass(frozen=True)
class Categories:
    """For each column, its sorted values (numbers, or text), and their counts in each class."""

    values: list[Array]
    counts: list[Floats]  # each (n_values, n_classes)

    def merge(self, other: "Categories") -> "Categories":
        merged = Categories([], [])
        for j, values in enumerate(self.values):
            values, [counts] = add_by_label(
                values, [self.counts[j]], other.values[j], [other.counts[j]]
            )
            merged.values.append(values)
            merged.counts.append(counts)
        return merged


@dataclass(frozen=True)
class Statistics:
    """The weight of each class, and whichever sums the model's likelihoods need."""

    class_count: Floats
    n_rows: int  # of positive weight
    moments: Moments
    categories: Categories
    totals: Floats  # (n_classes, n): of counts

    @property
    def class_rows(self) -> Floats:
        """Weights count as repeats, unless they are so small that they can only be relative."""
        total = self.class_count.sum()
        rows: Floats = self.class_count / total * max(total, self.n_rows)
        return rows

    def merge(self, other: "Statistics") -> "Statistics":
        return Statistics(
            self.class_count + other.class_count,
            self.n_rows + other.n_rows,
            self.moments.merge(other.moments),
            self.categories.merge(other.categories),
            self.totals + other.totals,
        )

    def as_state(self) -> dict[str, Any]:
        """Plain values that a model file can hold."""
        return vars(self) | {"moments": vars(self.moments), "categories": vars(self.categories)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        moments, categories = Moments(**state["moments"]), Categories(**state["categories"])
        return cls(state["class_count"], state["n_rows"], moments, categories, state["totals"])
