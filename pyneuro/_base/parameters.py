"""Constraints on parameters that several estimators have."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils._param_validation import Interval, Options, StrOptions

from pyneuro._base.scaling import Scaling

AUTO = StrOptions({"auto"})
COUNT = Interval(Integral, 1, None, closed="left")
POSITIVE = Interval(Real, 0, None, closed="neither")
NOT_NEGATIVE = Interval(Real, 0, None, closed="left")
SHARE = Interval(Real, 0, 1, closed="left")
SCALE = [StrOptions({"auto", "standard", "minmax"}), None, Scaling, BaseEstimator]
DTYPE = [
    StrOptions({"auto", "float32", "float64"}),
    Options(type, {np.float32, np.float64}),
    Options(np.dtype, {np.dtype("f4"), np.dtype("f8")}),
]


def resolve(value: Any, automatic: Any) -> Any:
    """The parameter, or what "auto" stands for."""
    return automatic if isinstance(value, str) and value == "auto" else value


def native_count(count: float) -> int:
    """A limit for the core, where infinity stands for none."""
    return int(min(count, 2**62))
