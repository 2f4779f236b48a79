"""The course of an AutoMLP fit: try the recipes on folds, weigh them, then train on all rows."""

import time
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.utils._param_validation import Interval

from pyneuro import _core
from pyneuro._base.model import Model
from pyneuro._base.progress import progress_bar
from pyneuro._base.randomness import RandomState
from pyneuro._base.scaling import Scaling
from pyneuro._base.steps import Scale, Step, Sum
from pyneuro._base.types import Data, Floats, Indices
from pyneuro.nets import _problem, _scaling
from pyneuro.nets._problem import Problem
from pyneuro.nets.auto import stacking
from pyneuro.nets.auto.features import count_graded, outlier_proof
from pyneuro.nets.auto.folds import Fold, make_folds
from pyneuro.nets.auto.members import Job, Member, Workshop
from pyneuro.nets.auto.recipes import Recipe, recipes_for

_SAMPLE_CELLS = 2_000_000  # from which scaling and features are worked out
_NARROW = 200  # columns; a sparse table with no more is treated as dense


def _seats(n_rows: int) -> int:
    """Networks trained on many rows differ less, so fewer are worth averaging."""
    return 6 if n_rows < 4000 else 4


@dataclass(frozen=True)
class Trial:
    """What the folds showed."""

    recipes: list[Recipe]
    losses: list[float]  # of each recipe alone
    weights: Floats
    shares: Floats
    rows: Indices  # those held out
    sums: Floats  # the weighted recipes' outputs for them
    out_of_time: bool


@dataclass(repr=False, eq=False)
class Committee(Model):
    _: KW_ONLY
    cv: Any = None
    time_limit: float | None = None
    random_state: RandomState = None
    verbose: bool | int = False

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "cv": ["cv_object"],
        "time_limit": [Interval(Real, 0, None, closed="right"), None],
        "random_state": ["random_state"],
        "verbose": ["verbose"],
    }

    def fit(self, X: Data, y: Data, sample_weight: Data = None, *, groups: Data = None) -> Self:
        """Train on X (n_samples, n_features), dense or sparse, in its raw units.

        Rows with the same value in `groups` are never split between training and validation.
        """
        start = time.monotonic()
        with (
            self._fitting() as draft,
            progress_bar(type(self).__name__, shown=bool(self.verbose)) as report,
        ):
            problem = _problem.read_problem(draft, X, y, sample_weight).by_rows()
            draft._fit(problem, groups, start + (self.time_limit or np.inf), report)
        return self

    def _loss(self, problem: Problem) -> str:
        raise NotImplementedError

    def _scale_targets(self, problem: Problem) -> Floats:
        """Record how targets are scaled. Returns the share of rows on which each output is 1."""
        raise NotImplementedError

    def _target_scaling(self, recipe: Recipe, prior: Floats) -> Scaling | None:
        raise NotImplementedError

    def _finish(
        self, workshop: Workshop, problem: Problem, trial: Trial, random_folds: bool
    ) -> None:
        """Whatever else is learnt from the held-out rows."""

    def _fit(
        self, problem: Problem, groups: Data, deadline: float, report: Callable[..., None] | None
    ) -> None:
        live, sample = self._scale_inputs(problem)
        loss, prior = self._loss(problem), self._scale_targets(problem)
        classifies = loss != "squared_error"
        folds = make_folds(problem, self.cv, groups, self._seed_, classifies=classifies)
        recipes = recipes_for(
            problem.n_rows,
            max(int(live.sum()), 1),
            0 if sample is None else count_graded(sample),
            problem.n_outputs,
            classifies=classifies,
            wide_sparse=sample is None,
        )
        total, done = len(recipes) * len(folds) + _seats(problem.n_rows), iter(range(1, 2**62))

        def advance() -> None:
            if report:
                report(min(next(done), total), total=total)

        workshop = Workshop(self.scaling_, sample, live, self._seed_, deadline, advance)
        trial = self._try_recipes(workshop, problem, recipes, folds, prior)
        self._seat_members(workshop, problem, trial, prior)
        self._finish(workshop, problem, trial, groups is None and isinstance(self.cv, int | None))
        if report:
            report(total, total=total)

    def _scale_inputs(self, problem: Problem) -> tuple[Any, Floats | None]:
        """Set `scaling_`. Returns which inputs vary, and a scaled sample unless X stays sparse."""
        X = problem.X
        wide_sparse = sparse.issparse(X) and X.shape[1] > _NARROW
        live = _scaling.scale_inputs(self, problem, None if wide_sparse else "standard")
        if wide_sparse:
            return live, None
        rows = problem.row_numbers
        most = int(np.clip(_SAMPLE_CELLS // X.shape[1], 1000, 20_000))
        if len(rows) > most:
            rows = np.random.default_rng(self._seed_).choice(rows, most, replace=False)
        sample = (X[rows].toarray() if sparse.issparse(X) else X[rows]).astype(np.float64)
        self.scaling_: Any = outlier_proof(self.scaling_, sample)
        return live, self.scaling_.transform(sample)

    def _try_recipes(
        self,
        workshop: Workshop,
        problem: Problem,
        recipes: list[Recipe],
        folds: list[Fold],
        prior: Floats,
    ) -> Trial:
        loss = self._loss(problem)
        jobs = [
            Job(
                recipe, replace(problem, rows=kept), loss, self._target_scaling(recipe, prior), held
            )
            for recipe in recipes
            for kept, held in folds
        ]
        outcomes = workshop.run(jobs, 0.35)
        sums = {}
        for i, recipe in enumerate(recipes):
            own = outcomes[i * len(folds) : (i + 1) * len(folds)]
            if all(o.member and np.isfinite(o.predictions).all() for o in own):
                sums[recipe] = np.vstack([o.predictions for o in own]) - stacking.log_odds(
                    loss, prior
                )
        if not sums:
            raise ValueError("Training diverged for every kind of network. Look for wild values.")

        rows = np.concatenate([held for _, held in folds])
        weight = np.ones(len(rows)) if problem.weight is None else problem.weight[rows]
        evaluate = stacking.criterion(loss, problem.targets(self, rows), weight, prior)
        table = np.array(list(sums.values()))
        weights, shares = stacking.stack(table, evaluate, convex=loss == "squared_error")
        combined = np.einsum("r,rnk->nk", weights, table)
        self.validation_loss_ = evaluate(combined)[0]
        losses = [evaluate(z)[0] for z in table]
        return Trial(
            list(sums),
            losses,
            weights,
            shares,
            rows,
            combined,
            any(o.out_of_time for o in outcomes),
        )

    def _seat_members(
        self, workshop: Workshop, problem: Problem, trial: Trial, prior: Floats
    ) -> None:
        """Train the committee on all rows, with seats in proportion to the recipes' shares."""
        seats = (trial.shares > 0).astype(int)
        wanted = _seats(problem.n_rows)
        if trial.out_of_time:  # a few finished networks beat many unfinished ones
            wanted = min(wanted, _core.num_threads())
        while seats.sum() < wanted:
            seats[np.argmax(trial.shares**2 / np.maximum(seats * (seats + 1), 1))] += 1
        loss, seated = self._loss(problem), np.repeat(np.arange(len(seats)), seats)
        jobs = [
            Job(trial.recipes[i], problem, loss, self._target_scaling(trial.recipes[i], prior))
            for i in seated
        ]
        outcomes = workshop.run(jobs, 0.9)
        members = [(i, o.member) for i, o in zip(seated, outcomes, strict=True) if o.member]
        if not members:
            raise ValueError("Training diverged for every member. Look for wild values.")

        seats = np.bincount([i for i, _ in members], minlength=len(seats))
        weights = trial.weights * trial.weights.sum() / trial.weights[seats > 0].sum()
        self._members_ = [member.as_state() for _, member in members]
        self._member_weights_ = [float(weights[i] / seats[i]) for i, _ in members]
        self._offset_ = stacking.log_odds(loss, prior) * (1 - trial.weights.sum())
        late = trial.out_of_time or any(o.out_of_time for o in outcomes)
        self.stop_reason_ = "time_limit" if late else "finished"
        self.choices_: list[dict[str, Any]] = [
            {
                "recipe": recipe.name,
                "solver": recipe.solver,
                "hidden_layer_sizes": recipe.hidden,
                "activation": recipe.activation,
                "steps_per_input": recipe.n_steps,
                "validation_loss": trial.losses[i],
                "share": float(trial.shares[i]),
                "members": int(seats[i]),
            }
            for i, recipe in enumerate(trial.recipes)
        ]

    def summary(self) -> str:
        """A table of the kinds of network that were tried, and of the seats that each won."""
        self._require_fitted()
        rows = [("recipe", "solver", "hidden units", "steps", "loss", "share", "members")]
        for c in self.choices_:
            layers = "-".join(map(str, c["hidden_layer_sizes"]))
            units = f"{layers} {c['activation']}" if layers else "none"
            figures = f"{c['validation_loss']:.4g}", f"{c['share']:.0%}", c["members"]
            rows.append((c["recipe"], c["solver"], units, c["steps_per_input"], *figures))
        rows.append(("together", "", "", "", f"{self.validation_loss_:.4g}", "", ""))
        lines = ["{:<14}{:<8}{:<15}{:>5}{:>11}{:>7}{:>9}".format(*row).rstrip() for row in rows]
        if self.stop_reason_ == "time_limit":
            lines.append("The time limit shortened training.")
        return "\n".join(lines)

    def _scale_steps(self) -> list[Step]:
        return [] if self.scaling_ is None else [Scale(self.scaling_.center, self.scaling_.factor)]

    def _member_steps(self) -> list[list[Step]]:
        return [Member.from_state(state).steps() for state in self._members_]

    def _sum_step(self) -> Sum:
        return Sum(self._member_steps(), self._member_weights_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
