"""The documents of each class that hold each term, and the scores that follow from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyneuro import _terms
from pyneuro._base.counts import add_by_label, in_shares
from pyneuro._base.types import Array, Floats


@dataclass(frozen=True)
class DocumentCounts:
    classes: Array
    holding: Floats  # (n_classes, n_terms): the documents that hold the term
    sizes: Floats  # (n_classes,): all documents

    def __post_init__(self) -> None:
        if self.holding.ndim != 2 or not len(self.classes) == len(self.sizes) == len(self.holding):
            raise ValueError("the counts of terms and of documents are for different classes")

    def merge(self, other: "DocumentCounts") -> "DocumentCounts":
        if (self.classes.dtype.kind in "UO") != (other.classes.dtype.kind in "UO"):
            raise ValueError("The labels are text in one batch, and numbers in another.")
        classes, [holding, sizes] = add_by_label(
            self.classes, [self.holding, self.sizes], other.classes, [other.holding, other.sizes]
        )
        return DocumentCounts(classes, holding, sizes)

    @cached_property
    def frequency(self) -> Array:
        total: Array = self.holding.sum(0)
        return total

    def scores(self, method: str, aggregate: str) -> Floats:
        frequency = self.frequency
        if method == "df":
            return frequency.copy()
        out = np.zeros(len(frequency))

        def score(first: int, last: int) -> None:
            average = aggregate == "avg"
            _terms.score(self.holding, self.sizes, frequency, method, average, first, last, out)

        in_shares(len(out), self.holding.size, score)
        return out
