"""Earlier rows as inputs."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pyneuro._base.types import Array, Floats, Indices

Slot = tuple[int, int]  # a field's position, and how many rows back


@dataclass(frozen=True)
class Series:
    """The order of a table's rows: one series for each group."""

    order: Indices  # the rows, by group and then by time
    place: Indices  # each row's position in `order`
    behind: Indices  # for each row, the number of earlier ones in its series

    @classmethod
    def of(cls, ranks: Array, groups: Indices | None) -> Self:
        groups = np.zeros(len(ranks), np.int64) if groups is None else groups
        order = np.lexsort([ranks, groups])
        place = np.argsort(order)
        return cls(order, place, place - np.searchsorted(groups[order], groups))

    def earlier(self, lag: int, rows: Any = slice(None)) -> Indices:
        """The row that many places before each one, or -1."""
        return np.where(
            self.behind[rows] >= lag, self.order[np.maximum(self.place[rows] - lag, 0)], -1
        )

    def last(self, count: int) -> Indices:
        """The last rows of each series, in order."""
        starts = self.place - self.behind
        length = np.bincount(starts)[starts]
        return self.order.compress((self.behind >= length - count)[self.order])


def fill_slots(
    values: Floats, slots: Iterable[Slot], series: Series | None, rows: Any = slice(None)
) -> Floats:
    """(rows, slots) from (all rows, fields). What lies before a series' start is NaN."""
    fields, lags = np.array(list(slots), np.int64).reshape(-1, 2).T
    if series is None:
        return np.asarray(values[rows][:, fields])
    out = np.empty((len(series.place[rows]), len(fields)))
    for lag in np.unique(lags).tolist():
        earlier = series.earlier(lag, rows)
        block = values[earlier[:, None], fields[lags == lag]]
        out[:, lags == lag] = np.where(earlier[:, None] >= 0, block, np.nan)
    return out


def _rounds(series: Series, blank: Array, lags: list[int]) -> Iterator[Indices]:
    """The blank rows, in batches that depend only on earlier batches."""
    rows = series.order[blank[series.order]]
    depth = dict.fromkeys(rows.tolist(), 0)
    sources = np.array([series.earlier(lag, rows) for lag in lags]).T.tolist()
    for row, earlier in zip(depth, sources, strict=True):
        depth[row] = 1 + max(depth.get(source, 0) for source in earlier)
    depths = np.fromiter(depth.values(), np.int64, len(rows))
    by_depth = np.argsort(depths, kind="stable")
    yield from np.split(rows[by_depth], np.flatnonzero(np.diff(depths[by_depth])) + 1)


def forecast_slots(
    values: Floats,
    slots: list[Slot],
    series: Series,
    targets: list[int],
    predict: Callable[[Floats], Floats],
) -> tuple[Floats, Array]:
    """The slots, where an earlier target that is blank is replaced by its own prediction.

    Also returns which rows rest on such a prediction.
    """
    lags = sorted({lag for field, lag in slots if lag and field in targets})
    blank = np.asarray(np.isnan(values[:, targets]).any(axis=1))
    if not lags or not blank.any():
        return fill_slots(values, slots, series), np.zeros(len(values), bool)
    filled = values.copy()
    for rows in _rounds(series, blank, lags):
        own = filled[rows[:, None], targets]
        guess = predict(fill_slots(filled, slots, series, rows))
        filled[rows[:, None], targets] = np.where(np.isnan(own), guess, own)
    inputs = fill_slots(filled, slots, series)
    present = [i for i, (_, lag) in enumerate(slots) if lag == 0]
    inputs[:, present] = values[:, [slots[i][0] for i in present]]
    rests = [np.append(blank, False)[series.earlier(lag)] for lag in lags]
    return inputs, np.any(rests, axis=0)
