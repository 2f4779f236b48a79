"""Built-in scaling: a centre and a factor for each column."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pyneuro import _core
from pyneuro._base.checks import native_table
from pyneuro._base.types import Data, Floats, Matrix

_MIN_ROWS_TO_SCALE = 10


@dataclass(frozen=True, eq=False)
class Scaling:
    """The map `(x - center) * factor`, applied to each column in float64.

    A fitted model's `scaling_` can be passed as another model's `scale`.

    Attributes
    ----------
    center : ndarray of shape (n_features,)
    factor : ndarray of shape (n_features,)
        0 for a column that never varied, which the model therefore ignores.
    """

    center: Floats
    factor: Floats

    def __post_init__(self) -> None:
        for name in ("center", "factor"):
            object.__setattr__(self, name, np.array(getattr(self, name), dtype=np.float64))
        if self.center.ndim != 1 or self.center.shape != self.factor.shape:
            raise ValueError("A Scaling needs one center and one factor for each column.")
        if not (np.isfinite(self.center).all() and np.isfinite(self.factor).all()):
            raise ValueError("A Scaling's centers and factors must be finite.")

    @property
    def spread(self) -> Floats:
        """The size of one scaled unit in the user's units: `1 / factor`, or 0."""
        return _reciprocal(self.factor, self.factor != 0)

    def transform(self, X: Data) -> Floats:
        """Scale the rows of X."""
        return (np.asarray(X, dtype=np.float64) - self.center) * self.factor

    def inverse_transform(self, X: Data) -> Floats:
        """Map scaled rows back to the user's units."""
        return np.asarray(X, dtype=np.float64) * self.spread + self.center


def _reciprocal(values: Floats, where: Any) -> Floats:
    return np.divide(1.0, values, out=np.zeros(len(values)), where=where)


def native_scaling(scaling: Scaling | None) -> tuple[Floats, Floats] | None:
    return None if scaling is None else (scaling.center, scaling.factor)


@dataclass(frozen=True)
class ColumnSummary:
    """Statistics of each column over the rows of positive weight."""

    low: Floats
    high: Floats
    mean: Floats  # NaN if any row holds a value that is not finite
    spread: Floats

    @classmethod
    def of(cls, X: Matrix, weight: Floats | None) -> Self:
        return cls(*_core.summarise(native_table(X), weight))

    @property
    def varies(self) -> Any:
        # A difference in the last bits, as between 0.1 + 0.2 and 0.3, is no signal to blow up.
        size = np.maximum(abs(self.low), abs(self.high))
        return (self.high / 2 - self.low / 2 > 4e-16 * size) & (self.spread > 1e-300)

    def scaling(self, kind: str) -> Scaling:
        """ "standard" gives mean 0 and variance 1; "minmax" gives the range -1 to 1."""
        if kind == "minmax":
            half = self.high / 2 - self.low / 2
            return Scaling(self.low + half, _reciprocal(half, self.varies))
        return Scaling(self.mean, _reciprocal(self.spread, self.varies))

    def waken(self, scaling: Scaling) -> Scaling:
        """Give a factor to each column that leaves its constant value for the first time here."""
        distance = np.hypot(self.spread, self.mean - scaling.center)
        wakes = (scaling.factor == 0) & (distance > 1e-15 * abs(scaling.center) + 1e-300)
        return Scaling(scaling.center, scaling.factor + _reciprocal(distance, wakes))


def robust_scaling(values: Floats, weight: Floats | None, fallback: Scaling) -> Scaling:
    """By median and interquartile range, which equals the standard deviation on normal data."""
    low, median, high = np.quantile(
        values.astype(np.float64), [0.25, 0.5, 0.75], axis=0, weights=weight, method="inverted_cdf"
    )
    varies = (high > low) & (fallback.factor != 0)
    return Scaling(
        median, np.where(varies, 1.349 * _reciprocal(high - low, varies), fallback.factor)
    )


def from_scaler(scaler: Any) -> Scaling:
    """The Scaling of a fitted scikit-learn scaler."""
    if isinstance(scaler, Scaling):
        return scaler
    from sklearn import preprocessing

    if not isinstance(
        scaler,
        preprocessing.StandardScaler
        | preprocessing.MinMaxScaler
        | preprocessing.MaxAbsScaler
        | preprocessing.RobustScaler,
    ) or getattr(scaler, "clip", False):
        raise ValueError(
            "scale must be 'auto', 'standard', 'minmax', None, a Scaling, or a fitted "
            "StandardScaler, MinMaxScaler, MaxAbsScaler or RobustScaler that does not clip. "
            f"Got {scaler!r}. Put any other transformer in a Pipeline, with scale=None."
        )
    if not hasattr(scaler, "n_features_in_"):
        raise ValueError(f"scale={scaler!r} is not fitted. Fit it first, or pass 'standard'.")
    zeros = np.zeros(scaler.n_features_in_)
    if isinstance(scaler, preprocessing.MinMaxScaler):
        return Scaling(scaler.data_min_ - scaler.feature_range[0] / scaler.scale_, scaler.scale_)
    center = (
        scaler.mean_ if getattr(scaler, "with_mean", False) else getattr(scaler, "center_", None)
    )
    return Scaling(
        zeros if center is None else center,
        zeros + 1 if scaler.scale_ is None else 1 / scaler.scale_,
    )


def given_scaling(model: Any, scaler: Any) -> Scaling:
    """The user's fitted scaler, once it is seen to be for the model's columns."""
    scaling = from_scaler(scaler)
    if len(scaling.center) != model.n_features_in_:
        raise ValueError(
            f"scale was fitted on {len(scaling.center)} columns; X has {model.n_features_in_}."
        )
    theirs, ours = (getattr(fitted, "feature_names_in_", None) for fitted in (scaler, model))
    if theirs is not None and ours is not None and not np.array_equal(theirs, ours):
        raise ValueError("scale was fitted on other columns than X has, or in another order.")
    return scaling


def require_rows_to_scale(n_rows: int) -> None:
    if n_rows < _MIN_ROWS_TO_SCALE:
        raise ValueError(
            f"The first call of partial_fit fixes the scaling, and {n_rows} rows are too few for "
            f"that. Give it at least {_MIN_ROWS_TO_SCALE}, or scale the data yourself and pass "
            "scale=None."
        )
