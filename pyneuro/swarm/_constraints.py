"""SciPy's constraint objects, as one vector function with a lower and an upper limit."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint

from pyneuro._base.types import Array, Floats


@dataclass(frozen=True)
class _Part:
    values: Callable[[Floats], Floats]  # (points, variables) to (points, components)
    low: Any
    high: Any
    keep_feasible: Any


def _row_by_row(function: Callable[..., Any], args: Any = ()) -> Callable[[Floats], Floats]:
    def values(rows: Floats) -> Floats:
        answers = [function(row, *args) for row in rows.copy()]
        table = np.array(answers)
        if table.dtype.kind not in "fiu":  # True and False would not say which way to go
            raise TypeError(f"A constraint must give real numbers. Got {answers[0]!r:.80}.")
        return table.reshape(len(rows), -1).astype(np.float64)

    return values


def _read(constraint: Any, dims: int) -> _Part:
    match constraint:
        case LinearConstraint(A=A):
            if A.shape[1] != dims:
                raise ValueError(
                    f"A LinearConstraint has {A.shape[1]} columns for {dims} variables."
                )
            values = lambda rows: np.asarray(A @ rows.T).T  # noqa: E731
        case NonlinearConstraint():
            values = _row_by_row(constraint.fun)
        case Bounds():
            values = np.copy
        case {"type": "eq" | "ineq" as kind, "fun": function}:
            values = _row_by_row(function, constraint.get("args", ()))
            return _Part(values, 0, 0 if kind == "eq" else np.inf, False)
        case _:
            raise TypeError(
                "A constraint must be SciPy's LinearConstraint, NonlinearConstraint or Bounds, or "
                f"a dict with 'type' ('eq' or 'ineq') and 'fun'. Got {constraint!r:.80}."
            )
    return _Part(values, constraint.lb, constraint.ub, constraint.keep_feasible)


def _spread(values: Floats) -> float:
    finite = values[np.isfinite(values)]
    return float(np.median(abs(finite - np.median(finite)))) if len(finite) else 0.0


class Constraints:
    """`low <= values(x) <= high`. The first points that it sees set each component's unit."""

    low: Floats
    high: Floats
    unit: Floats  # how much the component varies over the box
    tolerance: Floats
    _strict: Array  # whether the objective may be called only where the component holds

    def __init__(self, given: Any, dims: int, tolerance: float) -> None:
        several = np.iterable(given) and not isinstance(given, Mapping | str)
        listed = [] if given is None else list(given) if several else [given]
        self._parts = [_read(constraint, dims) for constraint in listed]
        self._relative_tolerance, self._measured = tolerance, False

    def __bool__(self) -> bool:
        return bool(self._parts)

    def values(self, rows: Floats) -> Floats:
        tables = [part.values(rows) for part in self._parts]
        if not self._measured:
            self._measure(tables)
        return np.hstack(tables)

    def _measure(self, tables: list[Floats]) -> None:
        limits = []
        for part, table in zip(self._parts, tables, strict=True):
            given = (part.low, part.high, part.keep_feasible)
            if not {np.size(item) for item in given} <= {1, table.shape[1]}:
                raise ValueError(
                    f"A constraint gives {table.shape[1]} values, but its limits have shapes "
                    f"{np.shape(part.low)} and {np.shape(part.high)}."
                )
            limits.append([np.broadcast_to(np.ravel(item), table.shape[1]) for item in given])
        self.low, self.high, strict = np.hstack(limits).astype(np.float64)
        self._strict = strict != 0
        if not (self.low <= self.high).all():
            raise ValueError("A constraint's lower limit is above its upper one, or is NaN.")
        if (self._strict & self.equal).any():
            raise ValueError("keep_feasible cannot be kept to for an equality constraint.")

        spread = np.array([_spread(column) for column in np.hstack(tables).T])
        limit = np.ma.masked_invalid([self.low, self.high])
        size = np.maximum(abs(limit).max(0).filled(0), 1)
        self.unit = np.where(spread > 0, spread, size)
        # A constraint in tiny units is not met just because all its values are near 0.
        self.tolerance = self._relative_tolerance * np.minimum(self.unit, size)
        self._measured = True

    @property
    def equal(self) -> Array:
        return np.asarray(self.low == self.high)

    def excess(self, values: Floats) -> Floats:
        """How far each value lies outside its limits. NaN lies infinitely far."""
        with np.errstate(invalid="ignore", over="ignore"):
            beyond = np.fmax(np.fmax(self.low - values, values - self.high), 0)
        return np.where(np.isnan(values), np.inf, beyond)

    def violations(self, excess: Floats) -> Floats:
        """One number for each point, which is 0 if it is within the tolerance."""
        with np.errstate(over="ignore"):
            return np.asarray((np.maximum(excess - self.tolerance, 0) / self.unit).sum(-1))

    def allowed(self, excess: Floats) -> Array:
        """At which points the objective may be called."""
        return np.asarray(~excess[..., self._strict].any(-1))
