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
from pyneuro._base.steps import Scale, Step, Sum, Unscale, compile_steps
from pyneuro._base.types import Array, Data, Floats, Indices
from pyneuro.nets import _problem, _scaling
from pyneuro.nets._problem import Problem
from pyneuro.nets.auto import intervals, stacking
from pyneuro.nets.auto.features import count_graded, outlier_proof
from pyneuro.nets.auto.folds import Fold, make_folds
from pyneuro.nets.auto.members import Job, Member, Workshop
from pyneuro.nets.auto.recipes import Recipe, recipes_for
from pyneuro.nets.auto.screening import telling_inputs

_SAMPLE_CELLS = 2_000_000  # from which scaling and features are worked out
_NARROW = 200  # columns; a sparse table with no more is treated as dense
_SCREENED_FROM, _SCREENED_SHARE = 10, 0.5  # inputs; and the most of them that may be telling
# The committee learns from more rows than a fold did, and averages more networks. So of the error
# that is not noise, it makes this share less.
_COMMITTEE_GAIN = 0.12


def smoothing(share: float | Floats, prior: Floats) -> Scaling:
    """Label smoothing, (1 - s) t + s prior, which leaves a rare class as rare as it is."""
    return Scaling(-share * prior / (1 - share), (1 - share) * np.ones(len(prior)))


def _seats(n_rows: int) -> int:
    """Networks trained on many rows differ less, so fewer are worth averaging."""
    return 6 if n_rows < 4000 else 4


@dataclass(frozen=True)
class Trial:
    """What the folds showed."""

    recipes: list[Recipe]
    losses: list[float]  # of each recipe alone
    weights: Floats  # (recipes, outputs)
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
        with self._fitting() as draft:
            draft._run(_problem.read_problem(draft, X, y, sample_weight).by_rows(), groups, start)
        return self

    def _run(self, problem: Problem, groups: Data, start: float | None = None) -> None:
        deadline = (start or time.monotonic()) + (self.time_limit or np.inf)
        with progress_bar(type(self).__name__, shown=bool(self.verbose)) as report:
            self._fit(problem, groups, deadline, report)

    def _loss(self, problem: Problem) -> str:
        raise NotImplementedError

    def _heads(self, problem: Problem) -> list[stacking.Head]:
        return [stacking.Head(self._loss(problem), slice(0, problem.n_outputs))]

    def _recipes(self, problem: Problem, n_inputs: int, sample: Floats | None) -> list[Recipe]:
        return recipes_for(
            problem.n_rows,
            n_inputs,
            0 if sample is None else count_graded(sample),
            problem.n_outputs,
            classifies=self._loss(problem) != "squared_error",
            wide_sparse=sample is None,
        )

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
        folds = make_folds(
            problem, self.cv, groups, self._seed_, classifies=loss != "squared_error"
        )
        recipes = self._recipes(problem, max(int(live.sum()), 1), sample)
        telling = None
        if sample is not None and live.sum() >= _SCREENED_FROM:
            telling = live & self._telling(problem, problem.row_numbers)
            if 0 < telling.sum() <= _SCREENED_SHARE * live.sum():
                narrow = self._recipes(problem, int(telling.sum()), sample[:, telling])
                recipes += [replace(r, name=f"screened {r.name}", screened=True) for r in narrow]
        total, done = len(recipes) * len(folds) + _seats(problem.n_rows), iter(range(1, 2**62))

        def advance() -> None:
            if report:
                report(min(next(done), total), total=total)

        workshop = Workshop(self.scaling_, sample, live, self._seed_, deadline, advance)
        trial = self._try_recipes(workshop, problem, recipes, folds, prior)
        self._seat_members(workshop, problem, trial, prior, telling)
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
        _, sample = self._sample(problem, problem.row_numbers)
        self.scaling_: Any = outlier_proof(self.scaling_, sample)
        return live, self.scaling_.transform(sample)

    def _sample(self, problem: Problem, rows: Indices) -> tuple[Indices, Floats]:
        X = problem.X
        most = int(np.clip(_SAMPLE_CELLS // X.shape[1], 1000, 20_000))
        if len(rows) > most:
            rows = np.random.default_rng(self._seed_).choice(rows, most, replace=False)
        return rows, (X[rows].toarray() if sparse.issparse(X) else X[rows]).astype(np.float64)

    def _telling(self, problem: Problem, rows: Indices) -> Array:
        rows, sample = self._sample(problem, rows)
        return telling_inputs(sample, problem.targets(self, rows))

    def _job(self, recipe: Recipe, problem: Problem, prior: Floats, telling: Array | None) -> Job:
        scaling, inputs = self._target_scaling(recipe, prior), telling if recipe.screened else None
        return Job(recipe, problem, self._loss(problem), scaling, inputs=inputs)

    def _try_recipes(
        self,
        workshop: Workshop,
        problem: Problem,
        recipes: list[Recipe],
        folds: list[Fold],
        prior: Floats,
    ) -> Trial:
        # Each fold screens its own rows, or inputs that fit the others by chance would flatter it.
        masks = [self._telling(problem, k) if recipes[-1].screened else None for k, _ in folds]
        jobs = [
            replace(self._job(recipe, replace(problem, rows=kept), prior, mask), held_out=held)
            for recipe in recipes
            for (kept, held), mask in zip(folds, masks, strict=True)
        ]
        outcomes = workshop.run(jobs, 0.35)
        sums, heads = {}, self._heads(problem)
        for i, recipe in enumerate(recipes):
            own = outcomes[i * len(folds) : (i + 1) * len(folds)]
            if all(o.member and np.isfinite(o.predictions).all() for o in own):
                sums[recipe] = np.vstack([o.predictions for o in own]) - stacking.offsets(
                    heads, prior
                )
        if not sums:
            raise ValueError("Training diverged for every kind of network. Look for wild values.")

        rows = np.concatenate([held for _, held in folds])
        weight = np.ones(len(rows)) if problem.weight is None else problem.weight[rows]
        table = np.array(list(sums.values()))
        weights, shares, losses = stacking.weigh(
            table, heads, problem.targets(self, rows), weight, prior
        )
        combined = np.einsum("rk,rnk->nk", weights, table)
        self.validation_loss_ = float(losses[-1])
        return Trial(
            list(sums),
            losses[:-1].tolist(),
            weights,
            shares,
            rows,
            combined,
            any(o.out_of_time for o in outcomes),
        )

    def _seat_members(
        self,
        workshop: Workshop,
        problem: Problem,
        trial: Trial,
        prior: Floats,
        telling: Array | None,
    ) -> None:
        """Train the committee on all rows, with seats in proportion to the recipes' shares."""
        seats = (trial.shares > 0).astype(int)
        wanted = _seats(problem.n_rows)
        if trial.out_of_time:  # a few finished networks beat many unfinished ones
            wanted = min(wanted, _core.num_threads())
        while seats.sum() < wanted:
            seats[np.argmax(trial.shares**2 / np.maximum(seats * (seats + 1), 1))] += 1
        seated = np.repeat(np.arange(len(seats)), seats)
        jobs = [self._job(trial.recipes[i], problem, prior, telling) for i in seated]
        outcomes = workshop.run(jobs, 0.9)
        members = [(i, o.member) for i, o in zip(seated, outcomes, strict=True) if o.member]
        if not members:
            raise ValueError("Training diverged for every member. Look for wild values.")

        seats = np.bincount([i for i, _ in members], minlength=len(seats))
        total = trial.weights.sum(0)
        weights = (trial.weights + 1e-300) * total / (trial.weights + 1e-300)[seats > 0].sum(0)
        self._members_ = [member.as_state() for _, member in members]
        self._member_weights_ = [
            w if np.ptp(w := weights[i] / seats[i]) else float(w[0]) for i, _ in members
        ]
        self._offset_ = stacking.offsets(self._heads(problem), prior) * (1 - total)
        self.loss_curves_ = {
            trial.recipes[i].name: o.losses
            for i, o in zip(seated, outcomes, strict=True)
            if o.member
        }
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

    def _fit_intervals(
        self, workshop: Workshop, problem: Problem, trial: Trial, random_folds: bool, outputs: slice
    ) -> dict[str, Any]:
        """For outputs that are numbers, and are known in the same rows."""
        targets = problem.targets(self, trial.rows)[:, outputs]
        known = ~np.isnan(targets[:, 0])
        rows, targets = trial.rows[known], targets[known]
        if not len(rows):
            return {"members": [], "offset": np.ones(1), "scores": np.empty((0, 1))}
        errors, shrink = abs(trial.sums[known, outputs] - targets), None
        if random_folds:  # across groups or time, more of the same rows need not help
            seen = workshop.predict([self._sum_step()], problem, rows)[:, outputs] - targets
            noise_share = min(float(np.sum(seen**2) / (np.sum(errors**2) + 1e-300)), 1)
            shrink = 1 - _COMMITTEE_GAIN * (1 - noise_share)
        return intervals.fit_intervals(workshop, problem, rows, errors, shrink)

    def _half_widths(self, fitted: dict[str, Any], X: Data, coverage: float) -> Floats:
        """Of those intervals, in scaled units."""
        score, spread = intervals.score_at(fitted["scores"], coverage), fitted["offset"]
        if fitted["members"]:
            steps = self._scale_steps() + intervals.spread_steps(fitted)
            spread = self._apply(compile_steps(self.n_features_in_, steps).run, X, False, False)
        return np.asarray(spread * score)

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
        form = "{:<{width}}{:<8}{:<15}{:>5}{:>11}{:>7}{:>9}"
        width = max(len(row[0]) for row in rows) + 2
        lines = [form.format(*row, width=width).rstrip() for row in rows]
        if self.stop_reason_ == "time_limit":
            lines.append("The time limit shortened training.")
        return "\n".join(lines)

    def _scale_steps(self) -> list[Step]:
        return [] if self.scaling_ is None else [Scale(self.scaling_.center, self.scaling_.factor)]

    def _member_steps(self) -> list[list[Step]]:
        return [Member.from_state(state).steps() for state in self._members_]

    def _sum_step(self) -> Sum:
        members, weights = self._member_steps(), self._member_weights_
        for steps, weight in zip(members, weights, strict=True):
            if isinstance(weight, np.ndarray):  # one for each output
                steps.append(Unscale(weight, np.zeros(len(weight))))
        return Sum(members, [1.0 if isinstance(w, np.ndarray) else w for w in weights])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
