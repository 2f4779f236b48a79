"""Holding rows out without a leak: at random, by group, forward in time, or both."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pyneuro._base.randomness import hold_out
from pyneuro._base.types import Floats, Indices

Fold = tuple[Indices, Indices]  # the rows to train on, and those held out

_FOLDS = 4


def direction(times: Floats, groups: Indices | None = None) -> int:
    """1 if the rows are sorted by these times, -1 if the latest come first, and else 0.

    A few steps may go the other way, as when one series follows another.
    """
    known = ~np.isnan(times)
    steps = np.diff(times[known])
    if groups is not None and (within := np.diff(groups[known]) == 0).mean() >= 0.5:
        steps = steps[within]
    up, down = int(np.sum(steps > 0)), int(np.sum(steps < 0))
    if up + down < 4 or known.mean() < 0.5:
        return 0
    # Shuffled rows go up and down alike, give or take the square root of their number.
    clear = min(up, down) == 0 or abs(up - down) > max(0.45 * (up + down), 3 * np.sqrt(up + down))
    return int(np.sign(up - down)) if clear else 0


@dataclass(frozen=True)
class Splitter:
    """For some rows, each one's time and group, if they have any."""

    n_rows: int
    times: Floats | None
    groups: Indices | None
    seed: int

    @property
    def is_random(self) -> bool:
        return self.times is None and self.groups is None

    def of(self, rows: Indices) -> Self:
        times = None if self.times is None else self.times[rows]
        groups = None if self.groups is None else self.groups[rows]
        return type(self)(len(rows), times, groups, self.seed)

    def hold_out(self, share: float, strata: Indices | None = None) -> Fold:
        """About that share of the rows. A random split is stratified."""
        if self.is_random:
            return hold_out(np.arange(self.n_rows), strata, share, self.seed)
        return self._checked([self._fold(1 - share, 1)])[0]

    def folds(self) -> list[Fold]:
        """By group, each quarter in turn. In time, each of the last four tenths."""
        edges = np.linspace(0 if self.times is None else 0.6, 1, _FOLDS + 1)
        return self._checked([self._fold(edges[k], edges[k + 1]) for k in range(_FOLDS)])

    def _fold(self, start: float, end: float) -> Fold:
        """Hold out the rows that lie between those shares of the order."""
        kept, held = np.ones((2, self.n_rows), bool)
        if self.groups is not None:
            # Groups in random order, or by their mean time, so that the late ones are held out.
            _, groups, sizes = np.unique(self.groups, return_inverse=True, return_counts=True)
            keys: list[Any] = [np.random.default_rng(self.seed).permutation(len(sizes))]
            keys += [] if self.times is None else [np.bincount(groups, self.times) / sizes]
            place = np.argsort(np.lexsort(keys))[groups]
            _, held = _between(place, start, end)
            kept = ~held
        if self.times is not None:
            before, during = _between(self.times, start, end)
            kept, held = kept & before, held & during
        return np.flatnonzero(kept), np.flatnonzero(held)

    def _checked(self, folds: list[Fold]) -> list[Fold]:
        if usable := [(kept, held) for kept, held in folds if len(kept) and len(held)]:
            return usable
        given = [("times", self.times), ("groups", self.groups)]
        counts = [f"{len(np.unique(v)):,} {name}" for name, v in given if v is not None]
        raise ValueError(
            f"With {' and '.join(counts)}, no rows can be held out apart from the others. Pass "
            "--no-time or --no-group (in Python, time=None or group=None) if that does not matter."
        )


def _between(keys: Any, start: float, end: float) -> tuple[Any, Any]:
    """The rows before one share of the order, and those up to another. Ties stay together."""
    _, place, counts = np.unique(keys, return_inverse=True, return_counts=True)
    middle = (np.cumsum(counts) - counts / 2) / len(keys)
    if end == 1 and len(counts) > 1:  # the last is always held out, and the first never
        middle[0], middle[-1] = 0, max(middle[-1], start)
    return (middle < start)[place], ((middle >= start) & (middle < end))[place]


@dataclass(frozen=True)
class GivenFolds:
    """Ready folds, as a scikit-learn splitter."""

    folds: list[Fold]

    def split(self, *_: Any, **__: Any) -> Iterator[Fold]:
        return iter(self.folds)

    def get_n_splits(self, *_: Any, **__: Any) -> int:
        return len(self.folds)
