"""Conformal prediction intervals, whose width follows the errors that the folds made."""

from dataclasses import replace
from typing import Any

import numpy as np

from pyneuro._base.steps import Activate, Step, Sum, Unscale
from pyneuro._base.types import Floats, Indices
from pyneuro.nets._problem import Problem
from pyneuro.nets.auto.members import Job, Member, Workshop
from pyneuro.nets.auto.recipes import Recipe

FOLDS = 4
_RECIPE = Recipe("spread", (32, 32), n_steps=0, effort=0.5, rate=0.01, weight_decay=0.2)
_MOST_SCORES = 2000
_ROWS_OF_STRETCH, _MOST_STRETCHES = 250, 6


def fit_intervals(
    workshop: Workshop, problem: Problem, rows: Indices, errors: Floats, shrink: float | None
) -> dict[str, Any]:
    """From the absolute out-of-fold errors of `rows`, a model of their size and its calibration.

    Small networks predict the size. Each row is then scored by its error over the size that a
    network predicted without it, so the scores are as large as new rows' will be.

    `shrink` is None if the folds are periods or groups. New rows then come from yet another, so
    the scores are those of the worst stretch of `rows`.
    """
    stretches = 1 if shrink else np.clip(len(rows) // _ROWS_OF_STRETCH, 1, _MOST_STRETCHES)
    rows, first = np.unique(rows, return_index=True)  # a splitter may hold a row out twice
    typical = errors.mean(0) + 1e-300
    errors = errors[first] / typical
    weight = None if problem.weight is None else problem.weight[rows]
    # One wild row must not be all that the networks learn.
    small = Problem(problem.X[rows], np.minimum(errors, 10), errors.shape[1], weight, None)
    fold = np.arange(len(rows)) % FOLDS
    jobs = [
        Job(
            _RECIPE,
            replace(small, rows=np.flatnonzero(fold != k)),
            "poisson",
            None,
            np.flatnonzero(fold == k),
        )
        for k in range(FOLDS if len(rows) >= 5 * FOLDS else 0)
    ]
    sizes, members = np.ones_like(errors), []
    for job, outcome in zip(jobs, workshop.run(jobs, 0.5), strict=True):
        if outcome.member is not None:
            sizes[job.held_out] = np.exp(np.clip(outcome.predictions, -20, 20))
            members.append(outcome.member.as_state())

    # Blend with a constant width, by the likelihood of the errors under a Laplace distribution.
    blends = np.linspace(0, 0.95, 20)[:, None, None]
    blended = blends * sizes + 1 - blends
    trust = blends[np.average(np.log(blended) + errors / blended, 1, weight).argmin(0), 0, 0]
    scores = (shrink or 1) * errors / (trust * sizes + 1 - trust)
    worst = [
        condensed(scores[part], None if weight is None else weight[part], len(scores))
        for part in np.array_split(np.argsort(first), stretches)
    ]
    return {
        "members": members,
        "factor": typical * trust,
        "offset": typical * (1 - trust),
        "scores": np.max(worst, 0),
    }


def spread_steps(intervals: dict[str, Any]) -> list[Step]:
    """From scaled inputs to the expected size of the error. There must be members."""
    members = [Member.from_state(state).steps() for state in intervals["members"]]
    return [
        Sum(members, [1 / len(members)] * len(members)),
        Activate("exp"),
        Unscale(intervals["factor"], intervals["offset"]),
    ]


def condensed(scores: Floats, weight: Floats | None = None, count: int = 0) -> Floats:
    """Evenly spaced quantiles of each column: `count`, or one for each row, up to a limit."""
    count = min(count or len(scores), _MOST_SCORES)
    levels = (np.arange(count) + 0.5) / count
    return np.asarray(np.quantile(scores, levels, axis=0, weights=weight, method="inverted_cdf"))


def score_at(scores: Floats, coverage: float) -> Floats:
    """The conformal quantile: a new row's score is at most this with probability `coverage`."""
    if not 0 < coverage < 1:
        raise ValueError(f"coverage must be between 0 and 1. Got {coverage}.")
    rank = int(np.ceil(coverage * (len(scores) + 1) - 1e-9))
    if rank > len(scores):
        raise ValueError(
            f"{len(scores):,} held-out rows cannot back a coverage of {coverage}. The most is "
            f"{np.floor(1e4 * len(scores) / (len(scores) + 1)) / 1e4}."
        )
    return np.asarray(scores[max(rank, 1) - 1])
