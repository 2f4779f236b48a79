"""Indicators relative to their mean."""

import warnings
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_array

from pyneuro._base.checks import check_inputs, check_sample_weight, refuse_values
from pyneuro._base.model import Model
from pyneuro._base.scaling import ColumnSummary, Scaling
from pyneuro._base.steps import Scale, Step
from pyneuro._base.types import Array, Data, Floats


@dataclass(repr=False, eq=False)
class IndicatorScaler(OneToOneFeatureMixin, TransformerMixin, Model):
    """Turns each indicator into the share by which it is better than its mean.

    A benefit, of which more is better, becomes `(x - mean) / |mean|`. A cost becomes the negative
    of that. So 0.2 always means 20% better than the mean.

    The formula has no value where the mean is 0. Such a column is divided by its standard
    deviation instead, with a warning, and one of nothing but zeros stays 0.

    Parameters
    ----------
    cost : column name or number, a list of them, or a boolean mask, default=()
        The indicators of which less is better. The others are benefits.

    Attributes
    ----------
    mean_ : ndarray of shape (n_features,)
    is_cost_ : ndarray of bool, of shape (n_features,)
    scaling_ : Scaling
        The same map, which a network takes as its `scale`.
    """

    cost: Any = ()

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "cost": ["array-like", str, Integral, None],
    }

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Learn the mean of each column of dense X (n_samples, n_features)."""
        with self._fitting() as draft:
            X = check_inputs(draft, X, reset=True)
            summary = ColumnSummary.of(X, check_sample_weight(sample_weight, len(X)))
            if not np.isfinite(summary.mean).all():
                refuse_values(draft, X)
            draft.mean_, draft.is_cost_ = summary.mean, draft._cost_mask()
            # Rounding leaves the mean of a centred column near 0, and not at it.
            centred = abs(summary.mean) <= 64 * np.finfo(X.dtype).eps * summary.spread
            unit = np.where(centred, summary.spread, abs(summary.mean))
            sign = np.where(draft.is_cost_, -1.0, 1.0)
            factor = np.divide(sign, unit, out=np.zeros(len(unit)), where=unit > 1e-300)
            draft.scaling_ = Scaling(summary.mean, factor)
            if centred.any():
                names = getattr(draft, "feature_names_in_", np.arange(len(unit)))[centred].tolist()
                warnings.warn(
                    f"Columns {names[:10]} have a mean of 0, so no share of it exists. They are "
                    "divided by their standard deviation instead.",
                    UserWarning,
                    stacklevel=2,
                )
        return self

    def _cost_mask(self) -> Array:
        width = self.n_features_in_
        given: Any = () if self.cost is None else self.cost
        if hasattr(given, "iloc") and given.dtype == bool:  # a Series names its flags
            given = given.index[given]
        columns = [given] if isinstance(given, str | Integral) else list(given)
        if columns and all(isinstance(column, bool | np.bool_) for column in columns):
            if len(columns) != width:
                raise ValueError(f"cost has {len(columns)} flags, but X has {width} columns.")
            return np.array(columns)
        names = list(getattr(self, "feature_names_in_", ()))
        mask = np.zeros(width, bool)
        for column in columns:
            if isinstance(column, str) and column in names:
                at = names.index(column)
            elif isinstance(column, Integral) and -width <= int(column) < width:
                at = int(column)
            else:
                known = f"the columns {names[:20]}" if names else f"{width} columns without names"
                raise ValueError(f"cost names {column!r}, but X has {known}.")
            if mask[at]:
                raise ValueError(f"cost names column {column!r} twice. For a mask, use booleans.")
            mask[at] = True
        return mask

    def _steps(self) -> list[Step]:
        return [Scale(self.scaling_.center, self.scaling_.factor)]

    def transform(self, X: Data) -> Floats:
        """The indicators, of shape (n_samples, n_features). They are float32 if X is."""
        return self._apply(self._predictor.run, X, True, False)

    def inverse_transform(self, X: Data) -> Floats:
        """Map indicators back to the raw units."""
        self._require_fitted()
        X = check_array(X)
        if X.shape[1] != self.n_features_in_:
            raise ValueError(f"X has {X.shape[1]} columns, but the fit had {self.n_features_in_}.")
        scaling: Scaling = self.scaling_
        return scaling.inverse_transform(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
