"""A search under constraints: the swarm ranks points by their violation, and SLSQP polishes."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.optimize import OptimizeResult

from pyneuro._base.types import Floats
from pyneuro.swarm._constraints import Constraints
from pyneuro.swarm._objective import OfRows
from pyneuro.swarm._options import usual_budget
from pyneuro.swarm._polish import Polish, polished_variables
from pyneuro.swarm._space import Space
from pyneuro.swarm._swarm import Swarm, conclude

_HANDICAP = 1e-6

# Takes the best point so far, whether it is feasible, and the points tried. Gives a reason to stop.
Judge: TypeAlias = Callable[[OptimizeResult, bool, int], str | None]


def kept_for_polish(space: Space, budget: int) -> int:
    """The evaluations that the swarm must leave."""
    n = len(polished_variables(space))
    return (
        min(budget // 3, max(100 * (2 * n + 2), budget // 20)) if n and budget > 6 * (n + 2) else 0
    )


@dataclass(frozen=True)
class _Candidate:
    rank: tuple[bool, float, float]  # no finite cost, violation, merit
    x: Floats
    cost: float
    excess: Floats


class _Spent(Exception):
    """A polish has used its share of the budget."""


class _Stopped(Exception):
    """The argument is the reason."""


class ConstrainedSearch:
    def __init__(
        self, swarm: Swarm, space: Space, of_rows: OfRows, constraints: Constraints, judge: Judge
    ) -> None:
        self._swarm, self._space, self._of_rows = swarm, space, of_rows
        self._constraints, self._judge = constraints, judge
        self._best: _Candidate
        self._history: list[tuple[float, int]] = []
        self._calls = self._tried = 0  # they differ by the points that keep_feasible rules out

    def run(self, budget: int) -> OptimizeResult:
        """Search, and polish now and then: the run may be stopped long before its budget."""
        reason, polished = "max_evals", np.empty(0)
        reserve, due = (
            kept_for_polish(self._space, budget),
            min(budget, usual_budget(self._space)) // 8,
        )
        try:
            while not self._swarm.done:
                self._swarm.tell(*self._evaluate(self._swarm.ask())[:2])
                if not (reserve and (self._swarm.done or self._swarm.nfev > due)):
                    continue
                start, due = self._swarm._standing(), 4 * self._swarm.nfev
                if np.isfinite(start.fun) and not np.array_equal(start.x, polished):
                    left = reserve - (self._tried - self._swarm.nfev)
                    self._polish(start.x, left if self._swarm.done else left * 2 // 3)
                    polished = start.x
        except _Stopped as stop:
            reason = stop.args[0]
        result = self._standing()
        result.history, result.history_nfev = map(np.array, zip(*self._history, strict=True))
        return conclude(result, reason, self._feasible())

    def _polish(self, start: Floats, allowance: int) -> None:
        until = self._tried + allowance

        def evaluate(rows: Floats) -> Floats:
            if self._tried + len(rows) > until:
                raise _Spent
            size = self._swarm._arguments["particles"]
            batches = (self._evaluate(rows[i : i + size]) for i in range(0, len(rows), size))
            return np.vstack([np.c_[costs, values] for costs, _, values in batches])

        with suppress(_Spent):
            Polish(evaluate, self._space, start).run(self._constraints)

    def _evaluate(self, rows: Floats) -> tuple[Floats, Floats, Floats]:
        """The costs, the violations, and the values of the constraints."""
        values = self._constraints.values(rows)
        excess = self._constraints.excess(values)
        allowed, violations = (
            self._constraints.allowed(excess),
            self._constraints.violations(excess),
        )
        costs = np.full(len(rows), np.nan)
        if called := np.count_nonzero(allowed):
            costs[allowed] = self._of_rows(rows[allowed])
        self._calls, self._tried = self._calls + int(called), self._tried + len(rows)

        lost = ~np.isfinite(costs)
        # A point that meets the inequalities exactly is worth a little more cost.
        misses = excess[:, ~self._constraints.equal].any(1)
        merits = np.where(lost, 0, costs) * (1 + _HANDICAP * misses * np.where(costs < 0, -1, 1))
        i = np.lexsort((merits, violations, lost))[0]
        rank = (bool(lost[i]), float(violations[i]), float(merits[i]))
        if not self._history or rank < self._best.rank:
            self._best = _Candidate(rank, rows[i].copy(), float(costs[i]), excess[i])
        self._history.append((self._best.cost, self._calls))
        if reason := self._judge(self._standing(), self._feasible(), self._tried):
            raise _Stopped(reason)
        return costs, violations, values

    def _feasible(self) -> bool:
        return self._best.rank[1] == 0

    def _standing(self) -> OptimizeResult:
        best = self._best
        return OptimizeResult(
            x=best.x.copy(),
            fun=best.cost,
            maxcv=float(best.excess.max(initial=0)),
            nfev=self._calls,
            nit=len(self._history),
            **self._swarm._tuned(),
        )
