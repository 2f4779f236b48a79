"""What the Bayes classifiers keep of their rows. The statistics of two sets of rows merge."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from pyneuro import _core
from pyneuro._base.counts import add_by_label
from pyneuro._base.types import Array, Floats


def _exponents(largest: Floats) -> Array:
    """The power of two that a column is multiplied by, if its squares could leave the range."""
    exponent: Array = np.frexp(largest)[1]
    return np.where(abs(exponent) > 300, -np.maximum(exponent, -1000), 0)


class Pooled(NamedTuple):
    """Of each column over all classes, in the units of the moments."""

    mean: Floats
    variance: Floats  # within the classes; if none, between them; if none, 0
    varies_within: Array
    noise: Floats  # the variance that rounding alone could cause


@dataclass(frozen=True)
class Moments:
    """The moments of `x * 2**exponents` in each class, over the values that are not NaN."""

    columns: Floats  # (3, n_classes, n): weights, means, and sums of squares about the means
    products: Floats  # (0, 1 or n_classes, n, n): sums of (x - mean) (x - mean)'
    largest: Floats  # (n,): of abs(x)

    @classmethod
    def of(
        cls, table: Any, width: int, labels: _core.bayes.Labels, n_matrices: int = 0
    ) -> "Moments":
        def scaled_by(factor: Floats) -> Moments:
            columns = np.zeros((3, len(labels.totals), width))
            sums = cls(columns, np.zeros((n_matrices, width, width)), np.zeros(width))
            if width:
                _core.bayes.add_moments(table, labels, factor, **vars(sums))
            return sums

        sums = scaled_by(np.ones(width))
        return scaled_by(np.ldexp(1.0, sums.exponents)) if sums.exponents.any() else sums

    @property
    def exponents(self) -> Array:
        return _exponents(self.largest)

    def merge(self, other: "Moments") -> "Moments":
        largest = np.maximum(self.largest, other.largest)
        merged, added = self._for_sizes(largest), other._for_sizes(largest)
        _core.bayes.merge_moments(merged.columns, merged.products, added.columns, added.products)
        return merged

    def _for_sizes(self, largest: Floats) -> "Moments":
        change = _exponents(largest) - self.exponents
        return Moments(
            np.ldexp(self.columns, np.arange(3)[:, None, None] * change),
            np.ldexp(self.products, change[:, None] + change if len(self.products) else 0),
            largest,
        )

    def pooled(self) -> Pooled:
        weight, mean, squares = self.columns
        exponents, total = self.exponents, np.maximum(weight.sum(0), 5e-324)
        share = weight / total
        # Summed about this, a constant column's mean is exact.
        edge = np.copysign(np.ldexp(self.largest, exponents), mean.sum(0))
        center = edge + (share * (mean - edge)).sum(0)
        within, between = squares.sum(0) / total, (share * (mean - center) ** 2).sum(0)
        noise = np.ldexp(np.maximum(4e-16 * self.largest, 1e-300), exponents) ** 2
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
