"""The box to be searched: its bounds, integer variables and starting points."""

from collections.abc import Iterator, ValuesView
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import Bounds

from pyneuro._base.types import Array, Data, Floats

LARGEST_BOUND = 1e300
LARGEST_INTEGER = 2**52 - 1  # beyond it, float64 has no halves to round


@dataclass(frozen=True)
class Space:
    low: Floats
    high: Floats
    integer: Array
    starts: Floats  # a row for each

    @property
    def n_free(self) -> int:
        return int(np.count_nonzero(self.low < self.high))


def read_space(bounds: Any, x0: Data, integrality: Data) -> Space:
    starts = None if x0 is None else np.atleast_2d(_numbers(x0, "x0"))
    low, high = _read_bounds(bounds, None if starts is None else starts.shape[-1])
    integer = np.zeros(len(low), bool)
    if integrality is not None:
        integer = _read_integrality(integrality, len(low))
    starts = np.empty((0, len(low))) if starts is None else _checked_starts(starts, low, high)
    if integer.any():
        given = low, high
        low, high = np.where(integer, np.ceil(low), low), np.where(integer, np.floor(high), high)
        _refuse(low > high, *given, "hold no integer")
        too_large = integer & (np.maximum(-low, high) > LARGEST_INTEGER)
        _refuse(too_large, *given, "are too large for an integer. The limit is 2**52 - 1")
    return Space(low, high, integer, starts)


def _numbers(values: Data, what: str) -> Floats:
    try:
        return np.array(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{what} must be a regular array of numbers: {error}") from None


def _read_bounds(bounds: Any, dims: int | None) -> tuple[Floats, Floats]:
    if isinstance(bounds, Bounds):
        pairs = _numbers(np.broadcast_arrays(bounds.lb, bounds.ub), "bounds").T
        if len(pairs) == 1 and dims:  # one number for all variables
            pairs = np.repeat(pairs, dims, axis=0)
    else:
        pairs = _numbers(
            list(bounds) if isinstance(bounds, Iterator | ValuesView) else bounds, "bounds"
        )
    if pairs.ndim != 2 or pairs.shape[1] != 2 or not len(pairs):
        raise ValueError(
            f"bounds must hold a (low, high) pair for each variable, but its shape is "
            f"{pairs.shape}. For all lows and then all highs, pass SciPy's Bounds(low, high)."
        )
    low, high = pairs.T
    if not (abs(pairs) <= LARGEST_BOUND).all():
        _refuse(~np.isfinite(pairs).all(1), low, high, "are not finite. A swarm needs a box")
        _refuse(abs(pairs).max(1) > LARGEST_BOUND, low, high, f"exceed {LARGEST_BOUND:g}")
    _refuse(low > high, low, high, "are reversed: the lower one must come first")
    return low, high


def _refuse(faulty: Any, low: Floats, high: Floats, fault: str) -> None:
    if faulty.any():
        j = faulty.argmax()
        raise ValueError(f"The bounds of variable {j}, ({low[j]}, {high[j]}), {fault}.")


def _read_integrality(integrality: Data, dims: int) -> Array:
    flags = _numbers(integrality, "integrality")
    if flags.shape not in ((), (dims,)) or not ((flags == 0) | (flags == 1)).all():
        raise ValueError(
            f"integrality must be True or False for each of the {dims} variables. Got "
            f"{integrality!r}."
        )
    return np.broadcast_to(flags == 1, dims)


def _checked_starts(starts: Floats, low: Floats, high: Floats) -> Floats:
    if starts.ndim != 2 or starts.shape[1] != len(low):
        raise ValueError(
            f"x0 must be a point of {len(low)} variables, or rows of such points. Its rows have "
            f"shape {starts.shape[1:]}."
        )
    outside = ~((low <= starts) & (starts <= high))
    if outside.any():
        row, j = np.argwhere(outside)[0]
        raise ValueError(
            f"x0 lies outside the bounds: variable {j} is {starts[row, j]}, and must be from "
            f"{low[j]} to {high[j]}."
        )
    return starts
