"""The columns' statistics over all blocks, from which the scaling follows."""

from dataclasses import dataclass

import numpy as np

from pyneuro._base.scaling import ColumnSummary
from pyneuro._base.types import Floats
from pyneuro._core import distributed


@dataclass(frozen=True)
class WeightedSummary:
    columns: ColumnSummary
    weight: Floats  # of the values that each column has

    def __add__(self, other: "WeightedSummary") -> "WeightedSummary":
        tables = [np.array([s.weight, *vars(s.columns).values()]) for s in (self, other)]
        weight, *rest = distributed.merge_summaries(*tables)
        return WeightedSummary(ColumnSummary(*rest), weight)
