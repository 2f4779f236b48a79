"""Turns a user's X and y into the scaled data sets that a network trains on.

Each function takes the model being fitted, and records on it what it learns: classes and scalings.
With `resume` it checks against that record instead.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier

from pyneuro import _core
from pyneuro._base import targets
from pyneuro._base.checks import (
    check_inputs,
    check_sample_weight,
    native_table,
    refuse_values,
    require_finite,
)
from pyneuro._base.randomness import hold_out
from pyneuro._base.scaling import (
    ColumnSummary,
    Scaling,
    from_scaler,
    native_scaling,
    robust_scaling,
)
from pyneuro._base.types import Array, Data, Floats, Indices, Matrix

MIN_ROWS_TO_SCALE = 10  # in the first batch of partial_fit, whose scaling is final
_LARGEST_INPUT = 1e18  # after scaling; its square must fit a float32


@dataclass(frozen=True)
class Problem:
    X: Matrix
    y: Array  # int32 class numbers, or a float table
    n_outputs: int
    weight: Floats | None
    rows: Indices | None  # those that take part; None means all

    @property
    def labels(self) -> Array | None:
        return self.y if self.y.ndim == 1 else None

    @property
    def row_numbers(self) -> Indices:
        return np.arange(len(self.y)) if self.rows is None else self.rows

    @property
    def n_rows(self) -> int:
        return len(self.y if self.rows is None else self.rows)

    def weight_or_zero(self) -> Floats | None:
        """A weight for every row of X, which is 0 for those that take no part."""
        if self.rows is None:
            return self.weight
        weight = np.zeros(len(self.y))
        weight[self.rows] = 1 if self.weight is None else self.weight[self.rows]
        return weight

    def split(self, share: float, seed: int) -> tuple[Self, Self]:
        kept, held = hold_out(self.row_numbers, self.labels, share, seed)
        return replace(self, rows=kept), replace(self, rows=held)

    def by_rows(self) -> Self:
        """With each row's values together in memory, as shuffled access needs."""
        if sparse.issparse(self.X) or self.X.strides[1] == self.X.itemsize:
            return self
        return replace(self, X=_core.copy_by_rows(self.X))

    def native(self, model: Any) -> _core.Dataset:
        return _core.Dataset(
            native_table(self.X),
            native_scaling(model.scaling_),
            self.y,
            native_scaling(getattr(model, "target_scaling_", None)),
            self.n_outputs,
            self.weight,
            self.rows,
        )


def read_problem(
    model: Any, X: Data, y: Data, sample_weight: Data, *, resume: bool, classes: Data = None
) -> Problem:
    """Check the training data. `classes` is `partial_fit`'s list of all that will occur."""
    X = check_inputs(model, X, reset=not resume)
    weight = check_sample_weight(sample_weight, X.shape[0])
    if not resume and (names := targets.target_names(y)):
        model.target_names_in_ = np.array(names, dtype=object)
    if is_classifier(model):
        encoded = _read_classes(model, targets.as_targets(y, X.shape[0]), resume, classes)
    else:
        encoded = targets.check_numbers(y, X.shape[0])
        if not resume:
            model._float32_targets_ = bool(encoded.dtype == np.float32)
    return _weighted(model, X, encoded, weight)


def read_validation(model: Any, X: Data, y: Data, training: Problem) -> Problem:
    """Check the user's own validation rows."""
    if X is None or y is None:
        raise ValueError("X_val and y_val must be given together.")
    X = check_inputs(model, X, reset=False)
    require_finite(X, "X_val", getattr(model, "feature_names_in_", None))
    if training.labels is None:
        encoded = targets.check_numbers(y, X.shape[0], "y_val")
    else:
        labels = targets.as_targets(y, X.shape[0], "y_val")
        encoded = targets.encode_known_labels(labels, model.classes_, "y_val")
    validation = _weighted(model, X, encoded, None)
    if validation.n_outputs != training.n_outputs:
        raise ValueError(f"y_val has {validation.n_outputs} columns; y has {training.n_outputs}.")
    return validation


def _read_classes(model: Any, y: Array, resume: bool, classes: Data) -> Array:
    multilabel = model.__sklearn_tags__().classifier_tags.multi_label and targets.is_multilabel(y)
    if resume and multilabel != model._multilabel_:
        raise ValueError("y cannot change between one column of classes and a table of labels.")
    model._multilabel_ = multilabel
    if multilabel:
        if not resume:
            model.classes_ = np.arange(y.shape[1])
        return y.astype(np.float32)
    if classes is not None:
        listed = targets.encode_labels(np.asarray(classes), "classes")[0]
        if resume and not np.array_equal(listed, model.classes_):
            raise ValueError(f"classes={listed} differs from the first call's, {model.classes_}.")
        model.classes_ = listed
    if resume or classes is not None:
        codes = targets.encode_known_labels(y, model.classes_)
    else:
        model.classes_, codes = targets.encode_labels(y)
    if len(model.classes_) < 2:
        raise ValueError(
            f"y holds only one class, {model.classes_.tolist()[0]!r}. A classifier needs two."
        )
    return codes


def _weighted(model: Any, X: Matrix, y: Array, weight: Floats | None) -> Problem:
    if (class_weight := getattr(model, "class_weight", None)) is not None:
        if y.ndim > 1:
            raise ValueError("class_weight is not for multi-label data. Use sample_weight.")
        factor = targets.class_weights(class_weight, model.classes_, y, weight)[y]
        weight = check_sample_weight(factor if weight is None else weight * factor, len(y))
    rows = None if weight is None or weight.all() else np.flatnonzero(weight)
    if y.ndim > 1:
        return Problem(X, y, y.shape[1], weight, rows)
    return Problem(X, y, 1 if len(model.classes_) == 2 else len(model.classes_), weight, rows)


def scale_inputs(model: Any, problem: Problem, *, resume: bool) -> Array:
    """Set `model.scaling_`, and check that X is finite. Returns which columns are not all 0."""
    X, weight, scale = problem.X, problem.weight_or_zero(), model.scale
    unscaled = model.scaling_ is None if resume else scale in (None, "auto")
    if sparse.issparse(X) and unscaled:
        if not (abs(X.data) < _LARGEST_INPUT).all():
            refuse_values(model, X)
        model.scaling_ = None
        stored = X.data != 0
        if weight is not None:
            stored &= np.repeat(weight > 0, np.diff(X.indptr))
        return np.bincount(X.indices[stored], minlength=X.shape[1]) > 0

    summary = ColumnSummary.of(X, weight)
    if not np.isfinite(summary.mean).all():
        refuse_values(model, X)
    if resume:
        if model.scaling_ is not None and not model.scaling_.factor.all():
            model.scaling_ = summary.waken(model.scaling_)
    elif isinstance(scale, str):
        model.scaling_ = summary.scaling(scale)
    else:
        model.scaling_ = None if scale is None else _given_scaling(model, scale)
    extremes = np.array([summary.low, summary.high])
    size = abs(extremes if model.scaling_ is None else model.scaling_.transform(extremes)).max(0)
    if size.max() >= _LARGEST_INPUT:
        refuse_values(model, X)
    return np.asarray(size > 0)


def _given_scaling(model: Any, scaler: Any) -> Scaling:
    scaling = from_scaler(scaler)
    if len(scaling.center) != model.n_features_in_:
        raise ValueError(
            f"scale was fitted on {len(scaling.center)} columns; X has {model.n_features_in_}."
        )
    theirs, ours = (getattr(fitted, "feature_names_in_", None) for fitted in (scaler, model))
    if theirs is not None and ours is not None and not np.array_equal(theirs, ours):
        raise ValueError("scale was fitted on other columns than X has, or in another order.")
    return scaling


def scale_targets(model: Any, problem: Problem, loss: str, *, resume: bool) -> None:
    """Set a regressor's `target_scaling_`, in the way that suits its loss."""
    y, weight = problem.y, problem.weight_or_zero()
    if loss == "poisson" and (y < 0).any():
        raise ValueError(f"loss='poisson' needs y >= 0, but row {(y < 0).any(1).argmax()} is not.")
    if resume:
        if model.target_scaling_ is not None and not model.target_scaling_.factor.all():
            model.target_scaling_ = ColumnSummary.of(y, weight).waken(model.target_scaling_)
        return
    model.target_scaling_ = None
    if model.scale is None:
        return
    summary = ColumnSummary.of(y, weight)
    scaling = summary.scaling("minmax" if model.scale == "minmax" else "standard")
    if loss == "poisson":  # a shift would leave the positive numbers
        scaling = Scaling(np.zeros(y.shape[1]), 1 / np.where(summary.mean > 0, summary.mean, 1))
    elif loss in ("huber", "quantile"):  # outliers must not set the unit
        scaling = robust_scaling(y, weight, scaling)
    model.target_scaling_ = scaling


def require_rows_to_scale(model: Any, problem: Problem) -> None:
    from_data = isinstance(model.scale, str) and not (
        model.scale == "auto" and sparse.issparse(problem.X)
    )
    scales_targets = model.scale is not None and not is_classifier(model)
    if (from_data or scales_targets) and problem.n_rows < MIN_ROWS_TO_SCALE:
        raise ValueError(
            f"The first call of partial_fit fixes the scaling, and {problem.n_rows} rows are too "
            f"few for that. Give it at least {MIN_ROWS_TO_SCALE}, or scale the data yourself and "
            "pass scale=None."
        )
