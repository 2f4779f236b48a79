"""The schedule of a map's training, and the two rules that follow it."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pyneuro import _core
from pyneuro._base.progress import Report
from pyneuro._base.types import Floats, Indices
from pyneuro.maps._rows import Rows

_STAGES = 100  # of the online rule, in each of which the radius and the rate hold
_ROWS_PER_CALL = 1 << 17  # of short epochs, which are passed to the core together


@dataclass(frozen=True)
class Schedule:
    """The radius and the rate as the time t runs from 0 to 1."""

    epochs: int
    first_radius: float
    last_radius: float
    first_rate: float
    haste: float  # how much sooner than geometrically the radius falls

    def radius(self, t: Floats) -> Floats:
        fallen = t ** (1 / self.haste)
        return np.asarray(self.first_radius ** (1 - fallen) * self.last_radius**fallen)

    def rate(self, t: Floats) -> Floats:
        return np.asarray(self.first_rate * np.sqrt(1 - t))

    def shortened(self, share: float) -> Self:
        """For a map that is in order, and has only this share left to learn."""
        return replace(
            self,
            epochs=min(max(math.ceil(share * self.epochs), 1), self.epochs),
            first_radius=self.first_radius**share * self.last_radius ** (1 - share),
            first_rate=self.first_rate * share**0.5,
        )


def train_batch(
    lattice: _core.maps.Lattice,
    weights: Floats,
    rows: Rows,
    schedule: Schedule,
    report: Report | None,
) -> Floats:
    times = np.linspace(1, 0, schedule.epochs)[::-1]  # a lone epoch is the last
    for epoch, radius in enumerate(schedule.radius(times)):
        sums = rows.accumulate(weights)
        weights = lattice.batch_step(weights, sums.table, radius)
        if report:
            report(epoch + 1, sums.squared_distances.sum() / sums.hits.sum())
    return weights


def online_order(rows: Rows, epochs: int, rng: np.random.Generator) -> Indices:
    """Each epoch shuffles the rows. A row comes as often as its weight is times the mean weight."""
    if rows.weight is None:
        order = np.tile(np.arange(rows.count), (epochs, 1))
    else:
        order = rows.at((np.arange(rows.count) + rng.random((epochs, 1))) / rows.count)
    return rng.permuted(order, axis=1, out=order).ravel()


def train_online(
    lattice: _core.maps.Lattice,
    weights: Floats,
    rows: Rows,
    schedule: Schedule,
    dtype: Any,
    rng: np.random.Generator,
    report: Report | None,
) -> Floats:
    X = rows.X
    if X.strides[1] != X.itemsize and X.nbytes > 1 << 20:  # shuffled rows are read whole
        X = _core.copy_by_rows(X)
    # A power of two changes no digit, and keeps unscaled distances within float32's range.
    unit = 2.0 ** math.frexp(max(rows.reach, abs(weights).max()))[1]
    weights, scaling = weights / unit, (rows.frame.center, rows.frame.factor / unit)

    steps = schedule.epochs * rows.count
    calls = min(math.ceil(steps / _ROWS_PER_CALL), schedule.epochs)
    for call in range(calls):
        first, end = (schedule.epochs * k // calls for k in (call, call + 1))
        stages = math.ceil(min(_STAGES, steps) / calls)
        times = (first + (end - first) * (np.arange(stages) + 0.5) / stages) / schedule.epochs
        weights = lattice.online_steps(
            weights,
            X,
            scaling,
            online_order(rows, end - first, rng),
            schedule.radius(times),
            schedule.rate(times),
            np.dtype(dtype) == np.float32,
        )
        if report:
            report(end)
    return np.asarray(weights * unit)
