"""The course of a fit, for every estimator that trains one network step by step."""

import functools
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from pyneuro import _core
from pyneuro._base.checks import refuse_values
from pyneuro._base.memory import require_room_for_matrix
from pyneuro._base.progress import progress_bar
from pyneuro._base.randomness import RandomState
from pyneuro._base.types import Array, Data
from pyneuro.nets import _problem, _scaling
from pyneuro.nets._network import Network, split_layers
from pyneuro.nets._problem import Problem

GAUSS_NEWTON = ("lm", "bayes")
MOMENTS = {"sgd": 1, "adam": 2}  # vectors of state that a solver carries between calls


@dataclass(frozen=True)
class Plan:
    """What an estimator's parameters ask for."""

    hidden: list[int]
    activation: str
    out_activation: str
    dtype: Any
    init: str
    init_range: float
    validation_fraction: float  # 0 for no early stopping
    options: dict[str, Any]  # for _core.TrainOptions


class TrainedNetwork(Network):
    """Subclasses give the parameters, and turn them into a Plan."""

    max_iter: int
    random_state: RandomState
    verbose: bool | int
    scale: Any

    loss_curve_: list[float]
    validation_loss_curve_: list[float] | None
    validation_scores_: list[float] | None
    _moments_: Array
    _counts_: Array  # updates made, and rows seen

    def _plan(self, problem: Problem) -> Plan:
        raise NotImplementedError

    def _fit(
        self,
        X: Data,
        y: Data,
        sample_weight: Data,
        *,
        resume: bool = False,
        partial: bool = False,
        classes: Data = None,
        X_val: Data = None,
        y_val: Data = None,
        quiet: bool = False,
    ) -> Self:
        resume = (resume or partial) and self.__sklearn_is_fitted__()
        with self._fitting(resume=resume) as draft:
            problem = _problem.read_problem(
                draft, X, y, sample_weight, resume=resume, partial=partial, classes=classes
            )
            plan = draft._plan(problem)
            validation = None
            if X_val is not None or y_val is not None:
                validation = _problem.read_validation(draft, X_val, y_val, problem)
            if plan.options.get("shuffle") and plan.options["batch_size"] < problem.n_rows:
                problem = problem.by_rows()
            if validation is None and plan.validation_fraction:
                problem, validation = problem.split(plan.validation_fraction, draft._seed_)
            if partial:
                plan.options["max_iter"] = 1
            draft._prepare(problem, plan, resume)
            draft._train(problem, validation, plan)
        if not (partial or quiet):
            self._warn_if_unfinished(plan)
        return self

    def _warn_if_unfinished(self, plan: Plan) -> None:
        planned = plan.options.get("schedule") in ("cosine", "one_cycle")
        if self.stop_reason_ in ("max_iter", "max_fun") and not planned:
            limit = f"{self.stop_reason_}={getattr(self, self.stop_reason_)}"
            message = f"{type(self).__name__} reached {limit} while the loss was still falling."
            warnings.warn(message, ConvergenceWarning, stacklevel=4)

    def _prepare(self, problem: Problem, plan: Plan, resume: bool) -> None:
        """Set the scaling, and the weights and solver state that training starts from."""
        network = self._take_shape(
            plan.hidden, problem.n_outputs, plan.activation, plan.out_activation, resume
        )
        if plan.options["solver"] in GAUSS_NEWTON:
            require_room_for_matrix(
                min(network.size, problem.n_rows * problem.n_outputs),
                2.5,
                f"Levenberg-Marquardt on {network.size:,} weights and {problem.n_rows:,} rows",
                "Use a smaller network, or solver='lbfgs' or 'adam', which need no such matrix.",
            )
        if resume:  # the swarm only chooses where to start
            plan.options.pop("swarm_iter", None)
        elif (
            particles := plan.options.get("n_particles", 0)
        ) * network.size > _core.swarm.MOST_VALUES:
            raise ValueError(
                f"{particles:,} particles of {network.size:,} weights are too many. The limit is "
                f"{_core.swarm.MOST_VALUES:,} values in all. Use fewer, or solver='lbfgs'."
            )
        live = _scaling.scale_problem(
            self, problem, self.scale, plan.options["loss"], resume=resume
        )

        moments_shape = (MOMENTS.get(plan.options["solver"], 0), network.size)
        if resume:
            self._weights_ = self._weights_.astype(plan.dtype)
        else:
            weights = network.initial_weights(plan.init, plan.init_range, self._seed_)
            # An input that is always 0 gets no gradient, so it would keep its random weights.
            split_layers(self._sizes_, weights)[0].weights[~live] = 0
            self._weights_ = weights.astype(plan.dtype, copy=False)
            self.loss_curve_ = []
            self.validation_loss_curve_ = self.validation_scores_ = None
        if resume and self._moments_.shape == moments_shape:
            self._moments_, self._counts_ = self._moments_.astype(plan.dtype), self._counts_.copy()
        else:
            self._moments_, self._counts_ = (
                np.zeros(moments_shape, plan.dtype),
                np.zeros(2, np.int64),
            )

    def _train(self, problem: Problem, validation: Problem | None, plan: Plan) -> None:
        solve = functools.partial(
            _core.Network(self._sizes_, self._activation_).train,
            self._weights_,
            self._moments_,
            self._counts_,
            problem.native_for(self, in_blocks=plan.options["solver"] in GAUSS_NEWTON),
            None if validation is None else validation.native_for(self),
        )
        self._run(solve, plan, validation)

    def _run(
        self, solve: Callable[..., _core.History], plan: Plan, validation: Problem | None
    ) -> None:
        """Call `solve(options, report)`, and record how it went."""
        with progress_bar(
            type(self).__name__, plan.options["max_iter"], shown=bool(self.verbose)
        ) as report:
            history = solve(_core.TrainOptions(seed=self._seed_, **plan.options), report)
            losses = history.loss
            if history.reason == "diverged":
                raise ValueError(self._divergence_message(plan, len(losses)))
            if validation is not None and history.best_iteration < 0:
                refuse_values(self, validation.X, "X_val")
            if report:
                report(len(losses), losses[-1])

        self.n_iter_, self.stop_reason_ = len(losses), history.reason
        self.loss_ = losses[
            history.best_iteration
        ]  # the last, unless earlier weights were restored
        if plan.options["solver"] == "bayes":
            self.effective_parameters_, self.alpha_ = history.effective_parameters, history.penalty
        else:  # a warm start may have changed the solver
            for stale in ("effective_parameters_", "alpha_"):
                if hasattr(self, stale):
                    delattr(self, stale)
        if swarm_losses := history.swarm_loss:
            self.swarm_loss_curve_ = swarm_losses
        self.best_validation_score_ = None
        if validation is not None:
            scores = history.validation_score
            self.validation_scores_ = (self.validation_scores_ or []) + scores
            self.validation_loss_curve_ = (
                self.validation_loss_curve_ or []
            ) + history.validation_loss
            self.best_validation_score_ = scores[history.best_iteration]
        self.loss_curve_ += losses  # in place, as a copy would make many partial fits quadratic

    def _divergence_message(self, plan: Plan, done: int) -> str:
        advice = []
        if "rate" in plan.options:
            advice.append(f"a learning rate below {plan.options['rate']:g}")
        if self.scale is None:
            advice.append("scale='auto'")
        return f"Training diverged after {done} iterations: the loss grew without bound." + (
            f" Try {', or '.join(advice)}." if advice else ""
        )

    @property
    def best_loss_(self) -> float | None:
        """The lowest training loss, or as in scikit-learn, None with early stopping."""
        return None if self.validation_scores_ else min(self.loss_curve_)

    @property
    def t_(self) -> int:
        """The number of rows that a minibatch solver has seen."""
        return int(self._counts_[1])
