"""The single-layer perceptron."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.metaestimators import available_if

from pyneuro._base.parameters import (
    AUTO,
    COUNT,
    DTYPE,
    NOT_NEGATIVE,
    POSITIVE,
    SCALE,
    native_count,
    resolve,
)
from pyneuro._base.randomness import RandomState
from pyneuro._base.scaling import ColumnSummary
from pyneuro._base.steps import Dense, Step
from pyneuro._base.types import Array, Data, Floats
from pyneuro.nets._network import NetworkClassifier
from pyneuro.nets._problem import Problem
from pyneuro.nets._training import Plan, TrainedNetwork

# For each activation: the core's loss, and its steepest slope.
_RULES = {
    "logistic": ("delta_logistic", 0.25),
    "tanh": ("delta_tanh", 1.0),
    "identity": ("squared_error", 1.0),
    "step": ("delta_step", 1.0),
}


@dataclass(repr=False, eq=False)
class DeltaRuleClassifier(NetworkClassifier, TrainedNetwork):
    """One layer of units, trained after each row by `w += rate * (target - output) * x`.

    It has a unit for each class or label, or one for two classes. The PERC program is
    `DeltaRuleClassifier(learning_rate=0.75, init_scale=2.5, scale=None)`.

    Parameters
    ----------
    learning_rate : float or "auto", default="auto"
        A number stays fixed. "auto" starts from a rate that is stable for the size of the inputs,
        and lowers it whenever the error stops falling.
    init_scale : float, default=0.01
        Weights start uniform within plus or minus this.
    activation : {"logistic", "tanh", "identity", "step"}, default="logistic"
        "identity" is Widrow and Hoff's rule, and "step" is Rosenblatt's. Targets are 0 and 1, or
        for "tanh", -1 and 1.
    goal : float, default=0.005
        Stop once an epoch's sum of `(target - output)^2 / 2` is this low.
    max_iter : int, default=1000
        Most epochs.
    tol : float, default=1e-3
        The least fall that counts, as a share of the error.
    n_iter_no_change : int or "auto", default="auto"
        The error has stopped falling after more epochs than this without such a fall. "auto" is 5
        with an automatic rate, and 50 with a fixed one.
    shuffle : bool, default=True
    scale : {"auto", "standard", "minmax"}, None or a fitted scaler, default="auto"
    dtype : {"auto", "float32", "float64"}, default="auto"
        The precision of the weights. "auto" is float32.
    random_state : int, RandomState or None, default=None
    verbose : bool, default=False

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    coef_ : ndarray of shape (n_units, n_features)
    intercept_ : ndarray of shape (n_units,)
        Read-only, and in the units of the raw inputs.
    loss_curve_ : list of float
        Each epoch's mean of `(target - output)^2 / 2`, summed over the units.
    n_iter_ : int
    stop_reason_ : {"goal", "plateau", "max_iter"}
    scaling_ : Scaling or None
    """

    learning_rate: float | str = "auto"
    init_scale: float = 0.01
    activation: str = "logistic"
    goal: float = 0.005
    max_iter: int = 1000
    _: KW_ONLY
    tol: float = 1e-3
    n_iter_no_change: int | str = "auto"
    shuffle: bool = True
    scale: Any = "auto"
    dtype: Any = "auto"
    random_state: RandomState = None
    verbose: bool | int = False

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "learning_rate": [POSITIVE, AUTO],
        "init_scale": [NOT_NEGATIVE],
        "activation": [StrOptions(set(_RULES))],
        "goal": [NOT_NEGATIVE],
        "max_iter": [COUNT],
        "tol": [NOT_NEGATIVE],
        "n_iter_no_change": [COUNT, AUTO],
        "shuffle": ["boolean"],
        "scale": SCALE,
        "dtype": DTYPE,
        "random_state": ["random_state"],
        "verbose": ["verbose"],
    }

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Train on dense X (n_samples, n_features), and classes or a table of 0 and 1."""
        return self._fit(X, y, sample_weight)

    def partial_fit(
        self, X: Data, y: Data, sample_weight: Data = None, classes: Data = None
    ) -> Self:
        """Make one pass over a batch. The first call needs all `classes`, and fixes the scaling."""
        return self._fit(X, y, sample_weight, partial=True, classes=classes)

    def _plan(self, problem: Problem) -> Plan:
        automatic = self.learning_rate == "auto"
        options = {
            "solver": "sgd",
            "loss": _RULES[self.activation][0],
            "batch_size": 1,
            "momentum": 0,
            "shuffle": self.shuffle,
            "schedule": "adaptive" if automatic else "constant",
            "rate": self.learning_rate,
            "max_iter": native_count(self.max_iter),
            "goal": self.goal / problem.n_rows,
            "tol": self.tol,
            "relative_tol": True,
            "patience": native_count(resolve(self.n_iter_no_change, 5 if automatic else 50)),
        }
        return Plan(
            hidden=[],
            activation="identity",
            out_activation=self.activation,
            dtype=resolve(self.dtype, np.float32),
            init="uniform",
            init_range=self.init_scale,
            validation_fraction=0,
            options=options,
        )

    def _train(self, problem: Problem, validation: Problem | None, plan: Plan) -> None:
        if self.learning_rate == "auto":
            rate = self._stable_rate(problem)
            plan.options.update(rate=rate, min_rate=rate / 100)
        super()._train(problem, validation, plan)

    def _stable_rate(self, problem: Problem) -> float:
        """A step overshoots its own row's target once rate * slope * (1 + |x|^2) exceeds 1."""
        mean_length, longest = float(self.n_features_in_), 0.0  # squared
        if self.scale not in ("auto", "standard") or self.activation == "identity":
            summary = ColumnSummary.of(problem.X, problem.weight_or_zero())
            points, spread = np.array([summary.mean, summary.low, summary.high]), summary.spread
            if self.scaling_ is not None:
                points, spread = self.scaling_.transform(points), spread * self.scaling_.factor
            mean_length, longest = points[0] @ points[0] + spread @ spread, (points**2).max(0).sum()
        rate = 0.25 / (_RULES[self.activation][1] * (1 + mean_length))
        if self.activation == "identity":  # its error is unbounded, so no row may amplify it
            rate = min(rate, 2 / (1 + longest))
        if problem.weight is not None:
            rate *= problem.weight[problem.row_numbers].mean() / problem.weight.max()
        return rate

    def _centred(self, last: Dense) -> Dense:
        return Dense(last.weights, last.bias - 0.5) if self.out_activation_ == "identity" else last

    def _output_steps(self, last: Dense) -> list[Step]:
        if self.out_activation_ == "tanh":  # (1 + tanh z) / 2 = sigmoid(2 z)
            last = Dense(2 * last.weights, 2 * last.bias)
        return super()._output_steps(self._centred(last))

    def decision_function(self, X: Data) -> Array:
        """Each unit's sum, positive where it votes for its class. One column is returned flat."""
        sums = self._sums(X)
        return sums[:, 0] if self.n_outputs_ == 1 else sums

    @available_if(lambda self: self.activation in ("logistic", "tanh"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Data) -> Array:
        """The units' outputs on a scale of 0 to 1, divided by their sum if they are classes."""
        return super().predict_proba(X)

    @property
    def coef_(self) -> Floats:
        return self.coefs_[0].T

    @property
    def intercept_(self) -> Floats:
        return self.intercepts_[0]
