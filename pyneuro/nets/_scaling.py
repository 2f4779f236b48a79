"""Fits a network's scalings to its training rows, and records them on the model.

With `resume` they stay as they are, but for columns that vary for the first time.
"""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier

from pyneuro._base.checks import refuse_values
from pyneuro._base.scaling import Scaling, given_scaling, robust_scaling
from pyneuro._base.types import Array
from pyneuro.nets._problem import Problem

_LARGEST_INPUT = 1e18  # after scaling; its square must fit a float32


def scale_problem(
    model: Any, problem: Problem, target_scale: Any, loss: str, *, resume: bool = False
) -> Array:
    """Set the model's scalings. Returns which scaled inputs are not all 0."""
    kind = model.scale if isinstance(model.scale, str | None) else "given"
    if resume and kind != model._scale_kind_:
        raise ValueError(
            f"Training cannot continue with scale={model.scale!r}: the first fit fixed it."
        )
    model._scale_kind_ = kind
    live = scale_inputs(model, problem, model.scale, resume=resume)
    if not is_classifier(model):
        scale_targets(model, problem, target_scale, loss, resume=resume)
    return live


def scale_inputs(model: Any, problem: Problem, scale: Any, *, resume: bool = False) -> Array:
    """Set `model.scaling_`, and check that X is finite. Returns which columns are not all 0."""
    X, weight = problem.X, problem.weight_or_zero()
    unscaled = model.scaling_ is None if resume else scale in (None, "auto")
    if sparse.issparse(X) and unscaled:
        if not (abs(X.data) < _LARGEST_INPUT).all():
            refuse_values(model, X)
        model.scaling_ = None
        stored = X.data != 0
        if weight is not None:
            stored &= np.repeat(weight > 0, np.diff(X.indptr))
        return np.bincount(X.indices[stored], minlength=X.shape[1]) > 0

    summary = problem.input_summary()
    if not np.isfinite(summary.mean).all():
        refuse_values(model, X)
    if resume:
        if model.scaling_ is not None and not model.scaling_.factor.all():
            model.scaling_ = summary.waken(model.scaling_)
    elif isinstance(scale, str):
        model.scaling_ = summary.scaling(scale)
    else:
        model.scaling_ = None if scale is None else given_scaling(model, scale)
    extremes = np.array([summary.low, summary.high])
    size = abs(extremes if model.scaling_ is None else model.scaling_.transform(extremes)).max(0)
    if size.max() >= _LARGEST_INPUT:
        refuse_values(model, X)
    return np.asarray(size > 0)


def scale_targets(
    model: Any, problem: Problem, scale: Any, loss: str, *, resume: bool = False
) -> None:
    """Set a regressor's `target_scaling_`, in the way that suits its loss."""
    y, weight = problem.y, problem.weight_or_zero()
    if loss == "poisson" and (y < 0).any():
        raise ValueError(f"loss='poisson' needs y >= 0, but row {(y < 0).any(1).argmax()} is not.")
    if resume:
        if model.target_scaling_ is not None and not model.target_scaling_.factor.all():
            model.target_scaling_ = problem.target_summary().waken(model.target_scaling_)
        return
    model.target_scaling_ = None
    if scale is None:
        return
    summary = problem.target_summary()
    scaling = summary.scaling("minmax" if scale == "minmax" else "standard")
    if loss == "poisson":  # a shift would leave the positive numbers
        scaling = Scaling(np.zeros(y.shape[1]), 1 / np.where(summary.mean > 0, summary.mean, 1))
    elif loss in ("huber", "quantile"):  # outliers must not set the unit
        scaling = robust_scaling(y, weight, scaling)
    model.target_scaling_ = scaling
