"""The parameters that MLPClassifier and MLPRegressor share, and what they ask of the core."""

import warnings
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval, Options, StrOptions

from pyneuro._base.parameters import (
    AUTO,
    COUNT,
    DTYPE,
    NOT_NEGATIVE,
    POSITIVE,
    SCALE,
    SHARE,
    native_count,
    resolve,
)
from pyneuro._base.randomness import RandomState
from pyneuro.nets._problem import Problem
from pyneuro.nets._training import GAUSS_NEWTON, Plan, TrainedNetwork

MINIBATCH = ("sgd", "adam")
FULL_BATCH = ("rprop", "scg", "lbfgs", *GAUSS_NEWTON)

_DAMPING = ("mu", "mu_dec", "mu_inc", "mu_max")
_SWARM = ("n_particles", "swarm_iter", "refine")
# Parameters that only some solvers use. Setting one for another solver is never silently ignored.
_USED_BY = {
    **dict.fromkeys(("batch_size", "learning_rate", "learning_rate_init"), MINIBATCH),
    **dict.fromkeys(("shuffle", "dropout", "weight_decay"), MINIBATCH),
    **dict.fromkeys(("momentum", "nesterovs_momentum"), ("sgd",)),
    **dict.fromkeys(("beta_1", "beta_2", "epsilon"), ("adam",)),
    **dict.fromkeys(_DAMPING, GAUSS_NEWTON),
    **dict.fromkeys(_SWARM, ("pso",)),
    "max_fun": FULL_BATCH,
    "alpha": (*MINIBATCH, "rprop", "scg", "lbfgs", "lm"),
}
# These are refused. scikit-learn's own only warn, since its scripts and grids pass them freely.
_REFUSED_IF_UNUSED = ("dropout", "weight_decay", *_DAMPING, *_SWARM)

PARAMETERS_DOC = """hidden_layer_sizes : int or sequence of int, default=(100,)
        Units in each hidden layer. `()` gives a linear model.
    activation : {"relu", "tanh", "logistic", "silu", "identity"}, default="relu"
    solver : {"adam", "sgd", "rprop", "scg", "lbfgs", "lm", "bayes", "pso"}, default="adam"
        "sgd" is plain backpropagation with momentum. From "rprop" on, each step uses all rows.
        "lm" is Levenberg-Marquardt, and "bayes" is that with `alpha` estimated from the data.
        "pso" searches the weights with a particle swarm, and hands the best to `refine`.
    alpha : float, default=1e-4
        L2 penalty on the weights: `alpha / 2 * |w|^2` is added to each batch's summed loss.
    batch_size : int, "auto" or "full", default="auto"
        "auto" is 200, and 1 is online learning.
    learning_rate : {"constant", "invscaling", "adaptive", "cosine", "one_cycle"}
        The schedule, by default "constant". The last two span `max_iter` epochs.
    learning_rate_init : float, default=1e-3
        The first rate, or the peak of "one_cycle".
    power_t : float, default=0.5
        "invscaling" divides the rate by `(rows seen + 1) ** power_t`.
    max_iter : int, default=200
        Most epochs, or steps of a full-batch solver.
    shuffle : bool, default=True
    random_state : int, RandomState or None, default=None
    tol : float or "auto", default="auto"
        The least gain that counts: in the training loss, or as a share of the validation loss.
        Full-batch solvers stop once no entry of the gradient is larger. "auto" is 1e-4, and for
        "lm" and "bayes" 1e-7.
    n_iter_no_change : int or "auto", default="auto"
        Stop after more iterations than this without such a gain; full-batch solvers apply it only
        to the validation loss. "auto" is 10, and for "lm" and "bayes" 5. "adam" and "sgd" wait
        longer if fewer than 45 rows are held out.
    goal : float or None, default=None
        Stop once the training loss is this low.
    early_stopping : bool, default=False
        Hold rows out, stop when their loss stops falling, and restore the best weights.
    validation_fraction : float, default=0.1
    verbose : bool, default=False
        Show a progress bar on standard error.
    warm_start : bool, default=False
        Let `fit` continue from the last fit, with its scaling.
    momentum : float, default=0.9
    nesterovs_momentum : bool, default=True
    beta_1, beta_2, epsilon : float, default=0.9, 0.999, 1e-8
        Adam's constants.
    max_fun : int, default=15000
        Most evaluations of the loss by a full-batch solver.
    weight_decay : float, default=0
        Each step shrinks the weights by this times the learning rate, as in AdamW.
    dropout : float, default=0
        The share of hidden units that is silenced for each training row.
    mu, mu_dec, mu_inc, mu_max : float, default=1e-3 (5e-3 for "bayes"), 0.1, 10, 1e10
        Levenberg-Marquardt's first damping, its factors after a good and a bad step, and its limit.
    n_particles, swarm_iter : int, default=30, 50
        The size of "pso"'s swarm, and its steps. Each step passes over the rows once a particle.
    refine : {"lbfgs", "scg", "rprop", "lm", "bayes"}, default="lbfgs"
        The solver that follows "pso"'s swarm. `max_iter` and the other options are its own.
    init : {"glorot", "he", "lecun", "nguyen_widrow"}, default="glorot"
    scale : {"auto", "standard", "minmax"}, None or a fitted scaler, default="auto"
        "auto" standardises dense inputs and leaves sparse ones alone; "minmax" maps to [-1, 1].
        Regression targets are scaled too, unless this is None.
    dtype : {"auto", "float32", "float64"}, default="auto"
        The precision of the weights. "auto" is float32 for "adam" and "sgd", else float64."""

ATTRIBUTES_DOC = """coefs_, intercepts_ : list of ndarray
        Read-only weights and biases, in the units of the raw data.
    loss_curve_ : list of float
        The training loss after each iteration, in scaled units.
    swarm_loss_curve_ : list of float
        With solver "pso": the lowest training loss after each step of the swarm.
    validation_loss_curve_, validation_scores_ : list of float, or None
    n_iter_ : int
    stop_reason_ : str
        "goal", "plateau", "validation", "gradient", "no_progress", "damping", "max_iter" or
        "max_fun".
    effective_parameters_, alpha_ : float
        With solver "bayes": how many weights the data determine, and the penalty that it chose.
    scaling_ : Scaling or None"""


@dataclass(repr=False, eq=False)
class MLPParameters(TrainedNetwork):
    hidden_layer_sizes: int | Sequence[int] = (100,)
    activation: str = "relu"
    _: KW_ONLY
    solver: str = "adam"
    alpha: float = 1e-4
    batch_size: int | str = "auto"
    learning_rate: str = "constant"
    learning_rate_init: float = 1e-3
    power_t: float = 0.5
    max_iter: int = 200
    shuffle: bool = True
    random_state: RandomState = None
    tol: float | str = "auto"
    n_iter_no_change: float | str = "auto"
    goal: float | None = None
    early_stopping: bool = False
    validation_fraction: float = 0.1
    verbose: bool | int = False
    warm_start: bool = False
    momentum: float = 0.9
    nesterovs_momentum: bool = True
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-8
    max_fun: int = 15000
    weight_decay: float = 0.0
    dropout: float = 0.0
    mu: float | str = "auto"
    mu_dec: float = 0.1
    mu_inc: float = 10.0
    mu_max: float = 1e10
    n_particles: int = 30
    swarm_iter: int = 50
    refine: str = "lbfgs"
    init: str = "glorot"
    scale: Any = "auto"
    dtype: Any = "auto"

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "hidden_layer_sizes": ["array-like", COUNT],
        "activation": [StrOptions({"identity", "logistic", "tanh", "relu", "silu"})],
        "solver": [StrOptions({*MINIBATCH, *FULL_BATCH, "pso"})],
        "alpha": [NOT_NEGATIVE],
        "batch_size": [StrOptions({"auto", "full"}), COUNT],
        "learning_rate": [
            StrOptions({"constant", "invscaling", "adaptive", "cosine", "one_cycle"})
        ],
        "learning_rate_init": [POSITIVE],
        "power_t": [NOT_NEGATIVE],
        "max_iter": [COUNT],
        "shuffle": ["boolean"],
        "random_state": ["random_state"],
        "tol": [NOT_NEGATIVE, AUTO],
        "n_iter_no_change": [COUNT, Options(Real, {np.inf}), AUTO],
        "goal": [NOT_NEGATIVE, None],
        "early_stopping": ["boolean"],
        "validation_fraction": [SHARE],
        "verbose": ["verbose"],
        "warm_start": ["boolean"],
        "momentum": [Interval(Real, 0, 1, closed="both")],
        "nesterovs_momentum": ["boolean"],
        "beta_1": [SHARE],
        "beta_2": [SHARE],
        "epsilon": [POSITIVE],
        "max_fun": [COUNT],
        "weight_decay": [NOT_NEGATIVE],
        "dropout": [SHARE],
        "mu": [POSITIVE, AUTO],
        "mu_dec": [Interval(Real, 0, 1, closed="right")],
        "mu_inc": [Interval(Real, 1, None, closed="neither")],
        "mu_max": [POSITIVE],
        "n_particles": [Interval(Integral, 2, None, closed="left")],
        "swarm_iter": [COUNT],
        "refine": [StrOptions(set(FULL_BATCH))],
        "init": [StrOptions({"glorot", "he", "lecun", "nguyen_widrow"})],
        "scale": SCALE,
        "dtype": DTYPE,
    }

    def _loss(self, problem: Problem) -> tuple[str, float, str]:
        """The core's name for the loss, its parameter, and the output activation."""
        raise NotImplementedError

    def _gradient_solver(self) -> str:
        return self.refine if self.solver == "pso" else self.solver

    def _plan(self, problem: Problem) -> Plan:
        hidden, solver = hidden_sizes(self.hidden_layer_sizes), self._gradient_solver()
        self._check_combinations(hidden)
        loss, loss_parameter, out_activation = self._loss(problem)
        options: dict[str, Any] = {
            "solver": solver,
            "loss": loss,
            "loss_parameter": loss_parameter,
            "alpha": 0 if solver == "bayes" else self.alpha,
            "max_iter": native_count(self.max_iter),
            "tol": resolve(self.tol, 1e-7 if solver in GAUSS_NEWTON else 1e-4),
            "patience": native_count(resolve(self.n_iter_no_change, self._usual_patience(problem))),
            "goal": -1 if self.goal is None else self.goal,
        }
        if solver in MINIBATCH:
            size = {"auto": 200, "full": problem.n_rows}.get(str(self.batch_size), self.batch_size)
            options |= {
                "batch_size": min(int(size), problem.n_rows),
                "shuffle": self.shuffle,
                "schedule": self.learning_rate,
                "rate": self.learning_rate_init,
                "power_t": self.power_t,
                "momentum": self.momentum,
                "nesterov": self.nesterovs_momentum,
                "beta_1": self.beta_1,
                "beta_2": self.beta_2,
                "epsilon": self.epsilon,
                "weight_decay": self.weight_decay,
                "dropout": self.dropout,
            }
        else:
            options["max_fun"] = native_count(self.max_fun)
        if solver in GAUSS_NEWTON:
            options |= {name: getattr(self, name) for name in _DAMPING}
            options["mu"] = resolve(self.mu, 1e-3 if solver == "lm" else 5e-3)
            if options["mu"] > self.mu_max:
                raise ValueError(f"mu={options['mu']} exceeds mu_max={self.mu_max}.")
            if loss == "quantile":
                raise ValueError(f"loss='quantile' has no curvature for solver={solver!r}.")
        if self.solver == "pso":
            options |= {"n_particles": self.n_particles, "swarm_iter": min(self.swarm_iter, 10**9)}
        automatic = np.float32 if solver in MINIBATCH else np.float64
        return Plan(
            hidden=hidden,
            activation=self.activation,
            out_activation=out_activation,
            dtype=resolve(self.dtype, automatic),
            init=self.init,
            init_range=0,
            validation_fraction=self.validation_fraction if self.early_stopping else 0,
            options=options,
        )

    def _usual_patience(self, problem: Problem) -> float:
        if self._gradient_solver() in GAUSS_NEWTON:
            return 5  # MATLAB stops at the sixth failure
        if not (self.early_stopping and self.solver in MINIBATCH):
            return 10
        # The loss of a handful of rows wanders for many epochs before it falls again.
        held_out = max(self.validation_fraction * problem.n_rows, 10)
        return 10 * max(45 / held_out, 1) ** 2

    def _check_combinations(self, hidden: list[int]) -> None:
        for name, solvers in _USED_BY.items():
            value = getattr(self, name)
            used = self.solver in solvers or self._gradient_solver() in solvers
            if not used and value != getattr(MLPParameters, name):
                chosen = (
                    f"solver={self.solver!r}" + (self.solver == "pso") * f", refine={self.refine!r}"
                )
                message = (
                    f"{name}={value!r} has no effect with {chosen}. It is for "
                    f"{', '.join(map(repr, solvers))}."
                )
                if name in _REFUSED_IF_UNUSED:
                    raise ValueError(message)
                warnings.warn(message, UserWarning, stacklevel=5)
        for name, needs, used in (
            ("validation_fraction", "early_stopping=True", self.early_stopping),
            ("power_t", "learning_rate='invscaling'", self.learning_rate == "invscaling"),
        ):
            if not used and getattr(self, name) != getattr(MLPParameters, name):
                warnings.warn(f"{name} has no effect without {needs}.", UserWarning, stacklevel=5)
        if self.dropout and not hidden:
            raise ValueError("dropout acts on hidden units, and hidden_layer_sizes is empty.")
        if self.early_stopping and self.validation_fraction == 0:
            raise ValueError("early_stopping=True needs a validation_fraction above 0.")

    def _supports_partial_fit(self) -> bool:
        if self.solver not in MINIBATCH:
            raise AttributeError(f"partial_fit needs solver 'adam' or 'sgd', not {self.solver!r}.")
        return True

    def _check_partial_fit(self) -> None:
        """Refuse the options that need all the data, or the whole run, at once."""
        for name, refused in (
            ("early_stopping", (True,)),
            ("learning_rate", ("adaptive", "cosine", "one_cycle")),
            ("class_weight", ("balanced",)),
        ):
            if (value := getattr(self, name, None)) in refused:
                raise ValueError(f"partial_fit does not support {name}={value!r}.")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def hidden_sizes(given: Any) -> list[int]:
    sizes = list(given) if np.iterable(given) else [given]
    if not all(isinstance(size, Integral) and 0 < int(size) < 2**31 for size in sizes):
        raise ValueError(f"hidden_layer_sizes must be > 0, and whole numbers. Got {given!r}.")
    return [int(size) for size in sizes]
