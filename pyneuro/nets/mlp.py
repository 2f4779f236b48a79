"""Multi-layer perceptrons."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.metaestimators import available_if

from pyneuro._base.parameters import POSITIVE
from pyneuro._base.types import Data, Floats
from pyneuro.nets._mlp_parameters import ATTRIBUTES_DOC, PARAMETERS_DOC, MLPParameters
from pyneuro.nets._network import NetworkClassifier, NetworkRegressor
from pyneuro.nets._problem import Problem


class _MLP(MLPParameters):
    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__doc__:
            cls.__doc__ = cls.__doc__.replace("<parameters>", PARAMETERS_DOC)
            cls.__doc__ = cls.__doc__.replace("<attributes>", ATTRIBUTES_DOC)

    def fit(
        self,
        X: Data,
        y: Data,
        sample_weight: Data = None,
        *,
        X_val: Data = None,
        y_val: Data = None,
    ) -> Self:
        """Train on X (n_samples, n_features), dense or sparse, in its raw units.

        `X_val` and `y_val` turn early stopping on, with those rows as the validation set. If the
        fit fails or is interrupted, the model stays as it was.
        """
        return self._fit(X, y, sample_weight, resume=self.warm_start, X_val=X_val, y_val=y_val)


@dataclass(repr=False, eq=False, kw_only=True)
class MLPClassifier(NetworkClassifier, _MLP):
    """A feed-forward network for two classes, many classes, or several labels at once.

    Parameters
    ----------
    <parameters>
    loss : {"log_loss", "squared_error"}, default="log_loss"
        Cross-entropy, or the classical squared error of sigmoid outputs.
    class_weight : dict, "balanced" or None, default=None

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    <attributes>
    """

    loss: str = "log_loss"
    class_weight: Mapping[Any, float] | str | None = None

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **MLPParameters._parameter_constraints,
        "loss": [StrOptions({"log_loss", "squared_error"})],
        "class_weight": [dict, StrOptions({"balanced"}), None],
    }

    def _loss(self, problem: Problem) -> tuple[str, float, str]:
        if self.loss == "squared_error":
            return "squared_logistic", 0, "logistic"
        kind = "logistic" if self._multilabel_ or problem.n_outputs == 1 else "softmax"
        return kind, 0, kind

    @available_if(MLPParameters._supports_partial_fit)  # type: ignore[untyped-decorator]
    def partial_fit(
        self, X: Data, y: Data, sample_weight: Data = None, classes: Data = None
    ) -> Self:
        """Make one pass over a batch. The first call needs all `classes`, and fixes the scaling."""
        self._check_partial_fit()
        return self._fit(X, y, sample_weight, partial=True, classes=classes)

    def input_gradients(self, X: Data) -> Floats:
        """The derivative of each probability by each raw input.

        Returns an array of shape (n_samples, n_classes, n_features).
        """
        slopes, p = self._sum_gradients(X), self.predict_proba(X)[:, :, None]
        if self._multilabel_:
            slopes *= p * (1 - p)
            return slopes
        if self.n_outputs_ == 1:
            slopes = np.hstack([np.zeros_like(slopes), slopes])
        elif self.out_activation_ == "logistic":  # the slope of log sigmoid(z) is 1 - sigmoid(z)
            slopes *= (1 - np.tanh(self._sums(X) / 2))[:, :, None] / 2
        slopes -= p.transpose(0, 2, 1) @ slopes
        slopes *= p
        return slopes


@dataclass(repr=False, eq=False, kw_only=True)
class MLPRegressor(NetworkRegressor, _MLP):
    """A feed-forward network for one or several numeric targets.

    Parameters
    ----------
    <parameters>
    loss : {"squared_error", "huber", "quantile", "poisson"}, default="squared_error"
    huber_delta : float, default=1
        Errors beyond this count linearly. Its unit is the target's interquartile range / 1.349.
    quantile : float, default=0.5
        The level that `loss="quantile"` predicts.

    Attributes
    ----------
    <attributes>
    target_scaling_ : Scaling or None
    """

    loss: str = "squared_error"
    huber_delta: float = 1.0
    quantile: float = 0.5

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **MLPParameters._parameter_constraints,
        "loss": [StrOptions({"squared_error", "huber", "quantile", "poisson"})],
        "huber_delta": [POSITIVE],
        "quantile": [Interval(Real, 0, 1, closed="neither")],
    }

    def _loss(self, problem: Problem) -> tuple[str, float, str]:
        for name, loss in (("huber_delta", "huber"), ("quantile", "quantile")):
            if self.loss != loss and getattr(self, name) != getattr(MLPRegressor, name):
                raise ValueError(f"{name}={getattr(self, name)} needs loss={loss!r}.")
        parameter = self.quantile if self.loss == "quantile" else self.huber_delta
        return self.loss, parameter, "exp" if self.loss == "poisson" else "identity"

    @available_if(MLPParameters._supports_partial_fit)  # type: ignore[untyped-decorator]
    def partial_fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Make one pass over a batch. The first call fixes the scaling."""
        self._check_partial_fit()
        return self._fit(X, y, sample_weight, partial=True)

    def input_gradients(self, X: Data) -> Floats:
        """The derivative of each prediction by each raw input.

        Returns an array of shape (n_samples, n_features) for one target, and
        (n_samples, n_targets, n_features) for several.
        """
        slopes = self._sum_gradients(X)
        if self.out_activation_ == "exp":
            slopes *= self.predict(X).reshape(len(slopes), -1, 1)
        elif self.target_scaling_ is not None:
            slopes *= self.target_scaling_.spread[:, None]
        return slopes[:, 0] if self.n_outputs_ == 1 else slopes
