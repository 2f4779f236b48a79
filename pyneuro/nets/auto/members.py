"""Trains members, one to a thread."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from pyneuro import _core
from pyneuro._base.checks import native_table
from pyneuro._base.scaling import Scaling
from pyneuro._base.steps import Activate, Features, Scale, Step, compile_steps
from pyneuro._base.types import Array, Floats, Indices
from pyneuro.nets._network import split_layers
from pyneuro.nets._problem import Problem
from pyneuro.nets._training import MOMENTS
from pyneuro.nets.auto.features import make_features
from pyneuro.nets.auto.recipes import Recipe


@dataclass(frozen=True)
class Member:
    """One trained network, from scaled inputs to its last layer's sums."""

    features: Features | None
    sizes: list[int]
    activation: str
    weights: Array

    def steps(self) -> list[Step]:
        steps: list[Step] = [] if self.features is None else [self.features]
        for layer in split_layers(self.sizes, self.weights):
            steps += [layer, Activate(self.activation)]
        return steps[:-1]

    def as_state(self) -> dict[str, Any]:
        """Plain values, for a model file."""
        return vars(self) | {"features": self.features and vars(self.features)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        features = None if state["features"] is None else Features(**state["features"])
        return cls(features, state["sizes"], state["activation"], state["weights"])


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    problem: Problem
    loss: str
    target_scaling: Scaling | None = None
    held_out: Indices | None = None  # rows to predict
    inputs: Array | None = None  # a mask of those that it sees, if not all


@dataclass(frozen=True)
class Outcome:
    member: Member | None  # None if training diverged
    predictions: Floats  # of the held-out rows
    out_of_time: bool
    losses: list[float]  # after each iteration


class Workshop:
    """What the jobs of one fit share: scaling, features, seeds, the clock and the progress bar."""

    def __init__(
        self,
        scaling: Scaling | None,
        sample: Floats | None,
        live: Array,
        seed: int,
        deadline: float,
        advance: Callable[[], None],
    ) -> None:
        self._scaling, self._live, self._deadline, self._advance = scaling, live, deadline, advance
        self._ordered = None if sample is None else np.sort(sample, axis=0)
        self._seeds = np.random.default_rng(seed)
        self._features: dict[tuple[float, int, float, bytes], Features] = {}

    def run(self, jobs: list[Job], time_share: float) -> list[Outcome]:
        """Do the jobs within that share of the time that is left."""
        features = [self._features_for(job) for job in jobs]
        seeds = self._seeds.integers(2**63, size=len(jobs)).tolist()
        end = time.monotonic() + time_share * (self._deadline - time.monotonic())
        outcomes: dict[int, Outcome] = {}

        def do(i: int) -> None:
            turns_left = math.ceil((len(jobs) - i) / _core.num_threads())
            seconds = max((end - time.monotonic()) / turns_left, 1e-4)
            outcomes[i] = self._train(jobs[i], features[i], seeds[i], seconds)
            self._advance()

        _core.run_tasks(len(jobs), do)
        return [outcomes[i] for i in range(len(jobs))]

    def predict(self, steps: list[Step], problem: Problem, rows: Indices) -> Floats:
        if self._scaling is not None:
            steps = [Scale(self._scaling.center, self._scaling.factor), *steps]
        X = problem.X[rows] if sparse.issparse(problem.X) else problem.X.take(rows, axis=0)
        found = compile_steps(X.shape[1], steps).run(native_table(X), False, False)
        return np.full((len(rows), problem.n_outputs), np.nan) if found is None else found

    def _features_for(self, job: Job) -> Features | None:
        if self._ordered is None:
            return None
        seen = self._live if job.inputs is None else self._live & job.inputs
        settings = job.recipe.clip, job.recipe.n_steps, job.recipe.step_gain
        if (key := (*settings, seen.tobytes())) not in self._features:
            self._features[key] = make_features(self._ordered, seen, *settings)
        return self._features[key]

    def _train(self, job: Job, features: Features | None, seed: int, seconds: float) -> Outcome:
        recipe, problem = job.recipe, job.problem
        inputs = problem.X.shape[1] if features is None else len(features.source)
        sizes = [inputs, *recipe.hidden, problem.n_outputs]
        network = _core.Network(sizes, recipe.activation)
        weights = network.initial_weights("glorot", 0, seed).astype(np.float32)
        if features is None:
            split_layers(sizes, weights)[0].weights[~self._live] = 0
        if problem.weight is not None:  # only their ratios count
            problem = replace(
                problem, weight=problem.weight / problem.weight[problem.row_numbers].mean()
            )
        history = network.train(
            weights,
            np.zeros((MOMENTS.get(recipe.solver, 0), network.size), np.float32),
            np.zeros(2, np.int64),
            problem.native(self._scaling, job.target_scaling, features=features),
            None,
            _core.TrainOptions(
                loss=job.loss, seed=seed, seconds=seconds, **recipe.options(problem.n_rows)
            ),
            None,
        )
        if history.reason == "diverged":
            return Outcome(None, np.empty(0), False, [])
        member = Member(features, sizes, recipe.activation, weights)
        predictions = np.empty(0)
        if job.held_out is not None:
            predictions = self.predict(member.steps(), problem, job.held_out)
        return Outcome(member, predictions, history.reason == "time_limit", history.loss)
