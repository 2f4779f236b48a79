"""The base of every estimator."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self

from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils._param_validation import validate_parameter_constraints

from pyneuro import _core
from pyneuro._base.checks import check_inputs, native_table, refuse_values
from pyneuro._base.steps import Step, compile_steps
from pyneuro._base.types import Array, Data

_CACHE = "_predictor"
_NO_DEFAULT = object()


def is_fitted_state(name: str) -> bool:
    """Fitted attributes end in an underscore, private ones too. A model file holds them all."""
    return name.endswith("_") and not name.startswith("__")


class Model(BaseEstimator):
    """An estimator whose fit is all or nothing, and whose prediction is a list of steps."""

    n_features_in_: int

    def _steps(self) -> list[Step]:
        """The steps from raw inputs to class probabilities, or to targets."""
        raise NotImplementedError

    def __sklearn_is_fitted__(self) -> bool:
        return "n_features_in_" in self.__dict__

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    @classmethod
    @functools.cache
    def _get_param_names(cls) -> Any:
        return super()._get_param_names()

    def _validate_params(self) -> None:
        """Check only what differs from the defaults. Checking all would slow a small fit."""
        given = {
            name: value
            for name in self._get_param_names()
            if (value := getattr(self, name)) is not getattr(type(self), name, _NO_DEFAULT)
        }
        validate_parameter_constraints(self._parameter_constraints, given, type(self).__name__)

    @contextmanager
    def _fitting(self, *, resume: bool = False) -> Iterator[Self]:
        """Yield a stand-in to be fitted, whose state this model takes only if all goes well.

        The stand-in starts unfitted, unless it is to `resume`. Then it shares this model's arrays,
        so it must replace them and not write into them.
        """
        self._validate_params()
        draft = object.__new__(type(self))
        draft.__dict__.update(
            (name, value)
            for name, value in self.__dict__.items()
            if name != _CACHE and (resume or not is_fitted_state(name))
        )
        yield draft
        with suppress(NotImplementedError):  # a transformer may have no steps
            draft._predictor  # noqa: B018  # compiled now, so that predicting changes nothing
        self.__dict__ = draft.__dict__

    @functools.cached_property
    def _predictor(self) -> _core.Predictor:
        self._require_fitted()
        return compile_steps(self.n_features_in_, self._steps())

    def _check_state(self) -> None:
        """Raise if the parts of a loaded model do not fit together."""
        width = len(getattr(self, "feature_names_in_", range(self.n_features_in_)))
        outputs = self._predictor.outputs
        if (
            width != self.n_features_in_
            or len(getattr(self, "classes_", range(outputs))) != outputs
        ):
            raise ValueError("its column or class names do not match its weights")

    def _apply(self, native: Callable[..., Array | None], X: Data, *options: Any) -> Array:
        """Call `native(X, *options)`, which gives None for input that it cannot take as it is."""
        if "feature_names_in_" not in self.__dict__:
            result = native(X, *options)
            if result is not None:
                return result
        X = check_inputs(self, X, reset=False)
        result = native(native_table(X), *options)
        if result is None:
            refuse_values(self, X)
        return result

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != _CACHE}

    def __sklearn_clone__(self) -> Self:
        twin: Self = super().__sklearn_clone__()
        if isinstance(getattr(self, "scale", None), BaseEstimator):
            twin.scale = self.scale  # a clone of it would not be fitted
        return twin
