"""Turns a user's X and y into the data sets that a network trains on.

Each function takes the model being fitted, and records on it what it learns of columns and classes.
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
    require_finite,
)
from pyneuro._base.randomness import draw_seed, hold_out
from pyneuro._base.scaling import ColumnSummary, Scaling, native_scaling, require_rows_to_scale
from pyneuro._base.steps import Features
from pyneuro._base.types import Array, Data, Floats, Indices, Matrix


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

    def input_summary(self) -> ColumnSummary:
        return ColumnSummary.of(self.X, self.weight_or_zero())

    def target_summary(self) -> ColumnSummary:
        return ColumnSummary.of(self.y, self.weight_or_zero())

    def strata(self, size: int) -> Array:
        """What a split should balance: the classes, or bands of the first target of `size` rows.

        A few held-out rows that miss the tail of a skewed target would stop training far too soon.
        """
        if self.labels is not None:
            return self.labels
        bands, rows = np.zeros(len(self.y), np.int16), self.row_numbers
        count = min(max(len(rows) // size, 1), 100)
        bands[rows[np.argsort(self.y[rows, 0], kind="stable")]] = (
            np.arange(len(rows)) * count // len(rows)
        )
        return bands

    def split(self, share: float, seed: int) -> tuple[Self, Self]:
        strata = self.strata(max(round(1 / share), 2))
        kept, held = hold_out(self.row_numbers, strata, share, seed)
        return replace(self, rows=kept), replace(self, rows=held)

    def by_rows(self) -> Self:
        """With each row's values together in memory, as shuffled access needs."""
        if sparse.issparse(self.X) or self.X.strides[1] == self.X.itemsize:
            return self
        return replace(self, X=_core.copy_by_rows(self.X))

    def targets(self, model: Any, rows: Indices) -> Floats:
        """What the output units aim at."""
        if self.labels is not None:
            outputs = np.arange(len(model.classes_))[-self.n_outputs :]
            return np.asarray(self.labels[rows, None] == outputs, np.float64)
        scaling: Scaling | None = getattr(model, "target_scaling_", None)
        return (
            self.y[rows].astype(np.float64) if scaling is None else scaling.transform(self.y[rows])
        )

    def native(
        self,
        scaling: Scaling | None,
        target_scaling: Scaling | None,
        *,
        features: Features | None = None,
    ) -> _core.Dataset:
        return _core.Dataset(
            native_table(self.X),
            native_scaling(scaling),
            self.y,
            native_scaling(target_scaling),
            self.n_outputs,
            self.weight,
            self.rows,
            None if features is None else features.native(self.X.shape[1]),
        )

    def native_for(self, model: Any, *, in_blocks: bool = False) -> _core.Dataset:
        """With `in_blocks`, sparse rows are made dense as they are read, as scaled ones are."""
        scaling = model.scaling_
        if in_blocks and scaling is None and sparse.issparse(self.X):
            scaling = Scaling(np.zeros(self.X.shape[1]), np.ones(self.X.shape[1]))
        return self.native(scaling, getattr(model, "target_scaling_", None))


def read_problem(
    model: Any,
    X: Data,
    y: Data,
    sample_weight: Data,
    *,
    resume: bool = False,
    partial: bool = False,
    classes: Data = None,
) -> Problem:
    """Check the training data. `classes` is `partial_fit`'s list of all that will occur."""
    if partial and not resume and classes is None and is_classifier(model):
        raise ValueError("classes must be passed on the first call to partial_fit.")
    if not resume:
        model._seed_ = draw_seed(model.random_state)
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
    problem = _weighted(model, X, encoded, weight)
    if partial and not resume:
        _check_first_batch(model, problem)
    return problem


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
    multilabel = targets.is_multilabel(y)
    if resume and multilabel != model._multilabel_:
        raise ValueError("y cannot change between one column of classes and a table of labels.")
    model._multilabel_ = multilabel
    if multilabel:
        if not resume:
            model.classes_ = np.arange(y.shape[1])
        return y.astype(np.float32)
    return targets.read_classes(model, y, resume, classes)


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


def _check_first_batch(model: Any, problem: Problem) -> None:
    from_data = isinstance(model.scale, str) and not (
        model.scale == "auto" and sparse.issparse(problem.X)
    )
    scales_targets = model.scale is not None and not is_classifier(model)
    if from_data or scales_targets:
        require_rows_to_scale(problem.n_rows)
