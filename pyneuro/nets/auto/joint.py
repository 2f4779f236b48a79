"""One committee for several targets: classes and numbers together, each with blanks of its own."""

from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np

from pyneuro._base.randomness import draw_seed
from pyneuro._base.scaling import ColumnSummary, Scaling
from pyneuro._base.steps import Dense, Join, Softmax, Step, Unscale
from pyneuro._base.types import Array, Floats, Indices
from pyneuro.nets._problem import Problem
from pyneuro.nets.auto.committee import Committee, Trial, smoothing
from pyneuro.nets.auto.features import count_graded
from pyneuro.nets.auto.members import Workshop
from pyneuro.nets.auto.recipes import Recipe, recipes_for
from pyneuro.nets.auto.stacking import Head


def runs(widths: list[int]) -> list[slice]:
    """The outputs of each target: one for a number, or one for each state."""
    return [slice(*ends) for ends in pairwise(accumulate(widths, initial=0))]


@dataclass(frozen=True)
class JointProblem(Problem):
    """Its y has standardised numbers and one-hot states. A blank target is NaN throughout."""

    widths: list[int]
    units: Scaling  # of each output

    @classmethod
    def of(cls, X: Array, targets: Floats, widths: list[int]) -> Self:
        """`targets` has a column for each: numbers, or the positions of states."""
        y = np.empty((len(X), sum(widths)), np.float32)
        center, factor = np.zeros(y.shape[1]), np.ones(y.shape[1])
        for values, run in zip(targets.T, runs(widths), strict=True):
            blank = np.isnan(values)
            if run.stop - run.start > 1:
                y[:, run] = values[:, None] == np.arange(run.stop - run.start)
            else:
                unit = ColumnSummary.of(values[~blank, None], None).scaling("standard")
                y[:, run], center[run], factor[run] = (
                    unit.transform(values[:, None]),
                    unit.center,
                    unit.factor,
                )
            y[blank, run] = np.nan
        return cls(X, y, y.shape[1], None, None, widths, Scaling(center, factor))

    def native(self, *arguments: Any, **options: Any) -> Any:
        with_heads: Any = (self.y, self.widths)
        return Problem.native(replace(self, y=with_heads), *arguments, **options)

    def targets(self, model: Any, rows: Indices) -> Floats:
        return self.y[rows].astype(np.float64)


def output_steps(widths: list[int], units: Scaling) -> list[Step]:
    """From the last layer's sums to each target's probabilities, or its value."""
    unscale = Unscale(units.spread, units.center)
    if max(widths) == 1:
        return [unscale]
    if len(widths) == 1:
        return [Softmax()]
    picks = np.eye(sum(widths))
    members: list[list[Step]] = [
        [Dense(picks[:, run], np.zeros(width)), *[Softmax()] * (width > 1)]
        for width, run in zip(widths, runs(widths), strict=True)
    ]
    return [Join(members), unscale]


class JointCommittee(Committee):
    """AutoMLP whose networks each predict all the targets. TableNetwork's to use."""

    def fit_joint(self, problem: JointProblem) -> Self:
        with self._fitting() as draft:
            draft.n_features_in_, draft._seed_ = problem.X.shape[1], draw_seed(self.random_state)
            draft._widths_, draft._units_ = problem.widths, problem.units
            draft._run(problem, None)
        return self

    def _loss(self, problem: Problem) -> str:
        return "squared_error"  # the heads overrule it

    def _heads(self, problem: Problem) -> list[Head]:
        losses = ["squared_error" if width == 1 else "softmax" for width in self._widths_]
        return list(map(Head, losses, runs(self._widths_)))

    def _recipes(self, problem: Problem, n_inputs: int, sample: Floats | None) -> list[Recipe]:
        """Those of each kind of target, but for Levenberg-Marquardt, which knows one loss only."""
        assert sample is not None
        shape = problem.n_rows, n_inputs, count_graded(sample), problem.n_outputs
        found: dict[str, Recipe] = {}
        for classifies in sorted({width > 1 for width in self._widths_}):
            for recipe in recipes_for(*shape, classifies=classifies, wide_sparse=False):
                if recipe.solver == "adam":
                    name = f"wide {recipe.name}" if recipe.name in found else recipe.name
                    found[name] = replace(recipe, name=name)
        found.pop("wide smooth", None)  # nearly the same as the other
        return list(found.values())

    def _scale_targets(self, problem: Problem) -> Floats:
        return np.clip(np.nanmean(problem.y, 0, np.float64), 1e-9, 1 - 1e-9) * self._are_states()

    def _are_states(self) -> Floats:
        return np.repeat(np.greater(self._widths_, 1), self._widths_).astype(np.float64)

    def _target_scaling(self, recipe: Recipe, prior: Floats) -> Scaling | None:
        return smoothing(recipe.smoothing * self._are_states(), prior)

    def _finish(
        self, workshop: Workshop, problem: Problem, trial: Trial, random_folds: bool
    ) -> None:
        self._intervals_ = {
            run.start: self._fit_intervals(workshop, problem, trial, random_folds, run)
            for width, run in zip(self._widths_, runs(self._widths_), strict=True)
            if width == 1
        }

    def _steps(self) -> list[Step]:
        shift = Unscale(np.ones(len(self._offset_)), self._offset_)
        outputs = output_steps(self._widths_, self._units_)
        return [*self._scale_steps(), self._sum_step(), shift, *outputs]

    def half_widths(self, X: Array, target: int, coverage: float) -> Floats:
        """Of the intervals round one numeric target."""
        output = runs(self._widths_)[target].start
        half = self._half_widths(self._intervals_[output], X, coverage)
        return np.asarray(half[..., 0] * self._units_.spread[output])
