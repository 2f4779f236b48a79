"""The local polish under constraints: SciPy's SLSQP, on finite differences."""

import warnings
from collections.abc import Callable

import numpy as np
from scipy import linalg, optimize

from pyneuro._base.types import Array, Floats, Indices
from pyneuro.swarm._constraints import Constraints
from pyneuro.swarm._space import Space

MOST_POLISHED = 500  # variables; SLSQP's time grows with their cube
_STEP = 1e-6  # of central differences, as a share of the range
_HUGE = 1e100  # stands for a value that is not finite, from which SLSQP then steps back


def polished_variables(space: Space) -> Indices:
    variables = np.flatnonzero(~space.integer & (space.low < space.high))
    return variables[:0] if len(variables) > MOST_POLISHED else variables


def _independent(normals: Floats, equal: Array) -> Indices:
    """The equalities that do not follow from others, since SLSQP fails on those that do."""
    rows = np.flatnonzero(equal)
    if not len(rows):
        return rows
    triangle, order = linalg.qr(normals[rows].T, mode="r", pivoting=True)
    return np.sort(rows[order[: np.count_nonzero(abs(triangle.diagonal()) > 1e-7)]])


class Polish:
    """Follows the constraints from a point. It sees shifts from there, in shares of the ranges.

    `evaluate` gives a row for each point: its cost, and then the values of the constraints. It
    keeps the best point itself, and may raise to end the polish.
    """

    def __init__(self, evaluate: Callable[[Floats], Floats], space: Space, start: Floats) -> None:
        self._evaluate, self._start = evaluate, start
        self._variables = polished_variables(space)
        self._low, self._high = space.low[self._variables], space.high[self._variables]
        self._width = self._high - self._low
        self._last_values = self._last_slopes = (b"", start)

    def run(self, limits: Constraints) -> None:
        # SLSQP ends on its limits, give or take rounding, so it aims just inside the true ones. If
        # two inequalities leave no room for that, it aims just outside.
        margin = np.minimum(limits.tolerance / 100, limits.high / 2 - limits.low / 2)
        if not self._solve(limits, margin) and margin.any():
            self._solve(limits, -margin)

    def _solve(self, limits: Constraints, margin: Floats) -> bool:
        origin, none = self._start[self._variables], np.zeros(len(self._variables))
        # Each function is measured by how fast it changes, so that its unit does not matter.
        offset, steepest = self._values(none)[0], np.linalg.norm(self._slopes(none), axis=1)
        unit = np.where(steepest > 0, steepest, np.r_[1, limits.unit])
        normals = self._slopes(none)[1:] / unit[1:, None]
        binding = ~limits.equal & (np.isfinite(limits.low) | np.isfinite(limits.high))
        used = 1 + np.r_[_independent(normals, limits.equal), np.flatnonzero(binding)]
        bound = optimize.NonlinearConstraint(
            lambda shift: self._values(shift)[used] / unit[used],
            (limits.low + margin)[used - 1] / unit[used],
            (limits.high - margin)[used - 1] / unit[used],
            lambda shift: self._slopes(shift)[used] / unit[used, None],
        )
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Equality and inequality|At least one constraint")
            warnings.filterwarnings("ignore", "Values in x were outside bounds")
            result = optimize.minimize(
                lambda shift: (self._values(shift)[0] - offset) / unit[0],
                none,
                method="SLSQP",
                jac=lambda shift: self._slopes(shift)[0] / unit[0],
                bounds=optimize.Bounds(*(np.array([self._low, self._high]) - origin) / self._width),
                constraints=[bound] if len(used) else [],
                options={"maxiter": 100 + 10 * len(none), "ftol": 1e-15},
            )
        return bool(result.success)

    def _points(self, shifts: Floats) -> Floats:
        rows = np.tile(self._start, (len(shifts), 1))
        moved = rows[:, self._variables] + np.nan_to_num(shifts) * self._width
        rows[:, self._variables] = np.clip(moved, self._low, self._high)
        return rows

    def _values(self, shift: Floats) -> Floats:
        if self._last_values[0] != shift.tobytes():
            values = self._evaluate(self._points(shift[None]))[0]
            self._last_values = shift.tobytes(), np.where(abs(values) < _HUGE, values, _HUGE)
        return self._last_values[1]

    def _slopes(self, shift: Floats) -> Floats:
        if self._last_slopes[0] != shift.tobytes():
            n, here = len(shift), self._values(shift)
            rows = self._points(shift + _STEP * np.vstack([np.eye(n), -np.eye(n)]))
            values = self._evaluate(rows).reshape(2, n, -1)
            at = rows[np.arange(2 * n), np.tile(self._variables, 2)].reshape(2, n, 1)
            # A side that cannot be evaluated is replaced by the point itself.
            known = abs(values) < _HUGE
            values = np.where(known, values, here)
            at = np.where(known, at, self._points(shift[None])[0, self._variables, None])
            span = (at[0] - at[1]) / self._width[:, None]
            slopes = (values[0] - values[1]) / np.where(span > 0, span, np.inf)
            self._last_slopes = shift.tobytes(), np.ascontiguousarray(slopes.T)
        return self._last_slopes[1]
