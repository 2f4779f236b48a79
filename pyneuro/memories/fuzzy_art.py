"""Fuzzy ART: clustering that opens a new category for whatever is unlike the old ones."""

import warnings
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import Interval

from pyneuro import _core
from pyneuro._base.checks import check_inputs, describe_cell, refuse_values
from pyneuro._base.model import Model
from pyneuro._base.parameters import AUTO, COUNT, POSITIVE
from pyneuro._base.scaling import ColumnSummary, Scaling, native_scaling, require_rows_to_scale
from pyneuro._base.steps import BlockStep, Scale, Step
from pyneuro._base.types import Array, Data, Floats, Indices

_SETTLED = 1e-6  # the growth of a box below which slow learning is done


@dataclass(frozen=True)
class Resonate(BlockStep):
    """The first box with the highest `match / (alpha + M - sum(high - low))`, or -1.

    M is the number of inputs, and `match = M - sum(max(high, x) - min(low, x))`. Only boxes whose
    match is at least `vigilance * M` take part.
    """

    low: Floats  # (boxes, inputs)
    high: Floats
    vigilance: float
    alpha: float

    def native(self, n_inputs: int) -> _core.memories.Categories:
        return _core.memories.Categories(self.low, self.high, self.vigilance, self.alpha)


class _Boxes(Model):
    scaling_: Scaling | None
    _low_: Floats
    _high_: Floats
    _choice_: list[float]  # the vigilance and alpha of the last fit

    @property
    def n_categories_(self) -> int:
        self._require_fitted()
        return len(self._low_)

    @property
    def weights_(self) -> Floats:
        self._require_fitted()
        return np.hstack([self._low_, 1 - self._high_])

    @property
    def boxes_(self) -> Floats:
        self._require_fitted()
        boxes = np.stack([self._low_, self._high_], axis=1)
        return boxes if self.scaling_ is None else self.scaling_.inverse_transform(boxes)

    def predict(self, X: Data) -> Indices:
        """Each row's category, or -1 if it would open a new one. Nothing is learnt."""
        return self._apply(self._predictor.run, X, False, True).astype(np.int64)

    def _steps(self) -> list[Step]:
        choice = Resonate(self._low_, self._high_, *self._choice_)
        if self.scaling_ is None:
            return [choice]
        return [Scale(self.scaling_.center, self.scaling_.factor), choice]


@dataclass(repr=False, eq=False)
class FuzzyART(ClusterMixin, _Boxes):
    """Clusters bit patterns or measurements into boxes, as many as they need.

    Rows are taken in order. Each joins the best category that passes the vigilance test, or else
    opens one.

    Parameters
    ----------
    vigilance : float, default=0.75
        A box's mean side is at most `1 - vigilance`. 1 gives a category for each distinct row.
    alpha : float, default=1e-3
        The choice parameter. Larger values favour large boxes less.
    learning_rate : float, default=1
        The share of the way that a box grows towards a row.
    max_iter : int, default=200
        The most passes. Training stops once a pass changes nothing, which is soon at a rate of 1.
    scale : "auto" or None, default="auto"
        "auto" maps each column's range onto 0 to 1. With None, X must lie within those.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each training row's category in the last pass.
    n_categories_ : int
    boxes_ : ndarray of shape (n_categories, 2, n_features)
        Each category's lowest and highest corner, in the units of the raw data.
    weights_ : ndarray of shape (n_categories, 2 * n_features)
        The same, scaled and complement coded.
    n_iter_ : int
    stop_reason_ : str
        "stable" or "max_iter".
    scaling_ : Scaling or None
    """

    vigilance: float = 0.75
    _: KW_ONLY
    alpha: float = 1e-3
    learning_rate: float = 1.0
    max_iter: int = 200
    scale: str | None = "auto"

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "vigilance": [Interval(Real, 0, 1, closed="both")],
        "alpha": [POSITIVE],
        "learning_rate": [Interval(Real, 0, 1, closed="right")],
        "max_iter": [COUNT],
        "scale": [AUTO, None],
    }

    def fit(self, X: Data, y: Data = None) -> Self:
        """Learn X (n_samples, n_features). Categories that end without rows are dropped."""
        with self._fitting() as draft:
            draft._learn(draft._read(X, resume=False), self.max_iter)
            used, draft.labels_ = np.unique(draft.labels_, return_inverse=True)
            draft._low_, draft._high_ = draft._low_[used], draft._high_[used]
        if self.stop_reason_ == "max_iter":
            message = f"FuzzyART reached max_iter={self.max_iter} while categories still changed."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def partial_fit(self, X: Data, y: Data = None) -> Self:
        """Make one pass over a batch. Categories keep their numbers.

        The first call fixes the scaling. Later rows may lie outside its range.
        """
        resume = self.__sklearn_is_fitted__()
        with self._fitting(resume=resume) as draft:
            values = draft._read(X, resume=resume)
            if not resume and isinstance(self.scale, str):
                require_rows_to_scale(len(values))
            draft._learn(values, 1)
        return self

    def _read(self, X: Data, *, resume: bool) -> Array:
        values: Array = check_inputs(self, X, reset=not resume)
        summary = ColumnSummary.of(values, None)
        if not np.isfinite(summary.mean).all():
            refuse_values(self, values)
        if not resume:
            self._low_, self._high_ = np.empty((2, 0, values.shape[1]))
            self.scaling_ = Scaling(summary.low, 0 * summary.low) if self.scale else None
        elif (self.scale is None) != (self.scaling_ is None):
            raise ValueError(f"Training cannot continue with another scale: {self.scale!r}.")
        if self.scaling_ is not None:  # a column gets its factor when it first varies
            origin, factor = self.scaling_.center, self.scaling_.factor
            low, high = np.minimum(summary.low, origin), np.maximum(summary.high, origin)
            spanned = ColumnSummary(low, high, origin, high / 2 - low / 2).scaling("minmax")
            self.scaling_ = Scaling(origin, np.where(factor, factor, spanned.factor / 2))
        elif summary.low.min() < 0 or summary.high.max() > 1:
            row, column = np.argwhere((values < 0) | (values > 1))[0]
            cell = describe_cell(row, column, getattr(self, "feature_names_in_", None))
            raise ValueError(
                f"With scale=None, X must lie from 0 to 1, but {cell} is {values[row, column]:g}."
            )
        return values

    def _learn(self, values: Array, passes: int) -> None:
        self._choice_ = [float(self.vigilance), float(self.alpha)]
        categories = _core.memories.Categories(self._low_, self._high_, *self._choice_)
        self.n_iter_, self.stop_reason_ = 0, "max_iter"
        while self.n_iter_ < passes and self.stop_reason_ != "stable":
            scaling = native_scaling(self.scaling_)
            self.labels_, growth = categories.learn(values, scaling, self.learning_rate)
            self.n_iter_ += 1
            if growth <= _SETTLED * (self.learning_rate < 1):
                self.stop_reason_ = "stable"
        self._low_, self._high_ = categories.bounds()
