"""The rows that a map learns from: checked, scaled as they are read, and perhaps with gaps."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pyneuro import _core
from pyneuro._base.checks import check_inputs, check_sample_weight, refuse_values
from pyneuro._base.scaling import (
    ColumnSummary,
    Scaling,
    given_scaling,
    native_scaling,
    require_rows_to_scale,
)
from pyneuro._base.types import Array, Data, Floats, Indices
from pyneuro.maps.sums import UnitSums

LARGEST_INPUT = 1e100  # after scaling


@dataclass(frozen=True)
class Rows:
    X: Array
    weight: Floats | None
    frame: Scaling  # into the map's own units
    missing: bool  # whether X holds NaN
    reach: float = 1.0  # the largest size of a scaled value

    @property
    def count(self) -> int:
        """How many rows have a weight above 0."""
        return len(self.X) if self.weight is None else int(np.count_nonzero(self.weight))

    @property
    def total_weight(self) -> float:
        return float(len(self.X) if self.weight is None else self.weight.sum())

    def at(self, shares: Floats) -> Indices:
        """The rows that lie at these shares of the total weight, each from 0 up to 1."""
        if self.weight is None:
            return (shares * len(self.X)).astype(np.int64)
        ends = np.cumsum(self.weight)
        return np.searchsorted(ends / ends[-1], np.minimum(shares, 1 - 1e-16), "right")

    def scaled(self, rows: Indices | slice) -> Floats:
        """With each missing value at its column's mean."""
        values = self.frame.transform(self.X[rows])
        return np.nan_to_num(values, copy=False) if self.missing else values

    def all_scaled_by_weight(self) -> Floats:
        """Each row that counts, times the root of its share of the weight. For small tables."""
        if self.weight is None:
            return np.asarray(self.scaled(slice(None)) / self.count**0.5)
        kept = np.flatnonzero(self.weight)
        return np.asarray(self.scaled(kept) * np.sqrt(self.weight[kept, None] / self.total_weight))

    def accumulate(self, weights: Floats, units: Indices | None = None) -> UnitSums:
        """The sums of the rows that each unit wins. `units` receives each row's winner."""
        table = _core.maps.Codebook(weights).accumulate(
            self.X, native_scaling(self.frame), self.weight, self.missing, units
        )
        if table is None:
            raise ValueError("X holds a value that is too large to compute with.")
        return UnitSums(table, weights.shape[1])


def unscaled_rows(X: Floats, weight: Floats | None) -> Rows:
    """Rows that are in the map's units already."""
    frame = Scaling(np.zeros(X.shape[1]), np.ones(X.shape[1]))
    return Rows(X, weight, frame, bool(np.isnan(X).any()), np.nanmax(abs(X)))


def read_rows(model: Any, X: Data, sample_weight: Data, *, partial: bool, resume: bool) -> Rows:
    """Check X, and set the model's scalings."""
    X = check_inputs(model, X, reset=not resume)
    weight = check_sample_weight(sample_weight, len(X))
    if weight is not None and not 1 / LARGEST_INPUT < weight.max() < LARGEST_INPUT:
        raise ValueError(f"The largest sample weight, {weight.max():g}, is too far from 1 to sum.")
    statistics, present, missing = summarise_present(model, X, weight)
    if resume:
        statistics[:3, present == 0] = model._frame_.center[present == 0]
    else:
        require_a_value_in_each_column(model, present)
    reach = set_frame(model, ColumnSummary(*statistics), resume)
    if not reach < LARGEST_INPUT:
        refuse_values(model, X)
    if 0 < reach < 1 / LARGEST_INPUT and not resume:
        raise ValueError(f"X varies by only {reach:g}, too little to square. Use scale='auto'.")
    rows = Rows(X, weight, model._frame_, missing, reach)
    if partial and not resume and isinstance(model.scale, str):
        require_rows_to_scale(rows.count)
    return rows


def summarise_present(model: Any, X: Array, weight: Floats | None) -> tuple[Floats, Floats, bool]:
    """The fields of a ColumnSummary of the values present, their weight, and whether any is NaN.

    A column without a value has zeros.
    """
    statistics = _core.summarise(X, weight)
    totals = np.full(X.shape[1], len(X) if weight is None else weight.sum(), np.float64)
    gapped = np.flatnonzero(~np.isfinite(statistics[2]))
    for j in gapped:
        column = np.ascontiguousarray(X[:, j])
        if np.isinf(column).any():
            refuse_values(model, X)
        present = ~np.isnan(column) if weight is None else ~np.isnan(column) & (weight > 0)
        kept = None if weight is None else weight[present]
        totals[j] = np.count_nonzero(present) if kept is None else kept.sum()
        statistics[:, [j]] = _core.summarise(column[present][:, None], kept) if totals[j] else 0
    return statistics, totals, bool(gapped.size)


def require_a_value_in_each_column(model: Any, present: Floats) -> None:
    if not present.all():
        j = present.argmin()
        name = repr(model.feature_names_in_[j]) if hasattr(model, "feature_names_in_") else j
        raise ValueError(f"Column {name} of X holds nothing but NaN. Drop it.")


def set_frame(model: Any, summary: ColumnSummary, resume: bool) -> float:
    """Set `scaling_` and `_frame_`, and give the largest size of a scaled value.

    Distances do not depend on the origin, so the frame is centred on the mean at any scale. With
    `resume` both stay as they are, but for columns that vary for the first time.
    """
    if not resume:
        if isinstance(model.scale, str):
            model.scaling_ = summary.scaling(model.scale)
        else:
            model.scaling_ = None if model.scale is None else given_scaling(model, model.scale)
        model._frame_ = Scaling(summary.mean, summary.varies)
    else:
        model._frame_ = summary.waken(model._frame_)
        if isinstance(model.scale, str):
            model.scaling_ = Scaling(model.scaling_.center, model._frame_.factor)
    factor = 1.0 if model.scaling_ is None else model.scaling_.factor
    model._frame_ = Scaling(model._frame_.center, factor * (model._frame_.factor != 0))
    with np.errstate(over="ignore", invalid="ignore"):
        return float(abs(model._frame_.transform([summary.low, summary.high])).max())
