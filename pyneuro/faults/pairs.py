"""Each interface's polls, paired with the ones before them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pyneuro._base.types import Array, Floats, Indices
from pyneuro.faults.polls import identifier_of


@dataclass(frozen=True)
class Change:
    """Of a counter over each interval."""

    amount: Array  # uint64, modulo the counter's range; 0 where it is not known
    known: Array
    narrow: Array  # whether it has 32 bits
    fell: Array

    def or_else(self, other: "Change") -> "Change":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Change(*(np.where(self.known, mine, theirs) for mine, theirs in pairs))

    def floats(self) -> Floats:
        return np.where(self.known, self.amount, np.nan)


class Pairs:
    """Row numbers of tidy polls. An interface that has one poll only is paired with itself."""

    def __init__(self, polls: pd.DataFrame) -> None:
        self.polls = polls
        self.device = next((name for name in ("device", "sysName") if name in polls), None)
        identifier = identifier_of(polls)
        keys = [self.device, identifier] if self.device else [identifier]
        interface = polls.groupby(keys, sort=False, dropna=False).ngroup().to_numpy()
        self.clock = _seconds(polls["time"].to_numpy()) if "time" in polls else None
        order = np.lexsort([interface] if self.clock is None else [self.clock, interface])
        follows = np.r_[False, interface[order[1:]] == interface[order[:-1]]]
        at = np.flatnonzero(follows | ~np.r_[follows[1:], False])
        self.after: Indices = order[at]
        self.before: Indices = order[at - follows[at]]

    def __len__(self) -> int:
        return len(self.after)

    def numbers(self, name: str) -> tuple[Floats, Floats]:
        """A small object's values before and after, with NaN where it is absent."""
        if name not in self.polls:
            return np.full(len(self), np.nan), np.full(len(self), np.nan)
        values = self.polls[name].to_numpy(np.float64, na_value=np.nan)
        return values[self.before], values[self.after]

    def differs(self, name: str) -> Array:
        """Whether both polls have the object, and with different values."""
        if name not in self.polls:
            return np.zeros(len(self), bool)
        codes = self.polls[name].array.factorize()[0]
        before, after = codes[self.before], codes[self.after]
        differs: Array = (before != after) & (before >= 0) & (after >= 0)
        return differs

    def change(self, name: str) -> Change:
        if name not in self.polls:
            no = np.zeros(len(self), bool)
            return Change(np.zeros(len(self), np.uint64), no, no, no)
        values, there = (
            self.polls[name].to_numpy(np.uint64, na_value=0),
            self.polls[name].notna().to_numpy(),
        )
        before, after, known = (
            values[self.before],
            values[self.after],
            there[self.before] & there[self.after],
        )
        # Some collectors keep 64-bit counts under the 32-bit names.
        narrow = known & (np.maximum(before, after) < 2**32) & ("HC" not in name)
        amount = np.where(narrow, (after - before) & np.uint64(2**32 - 1), after - before)
        return Change(amount * known, known, narrow, known & (after < before))


def _seconds(times: Array) -> Floats:
    if times.dtype.kind == "M":
        return np.asarray((times - times.min()) / np.timedelta64(1, "s"))
    return times.astype(np.float64)
