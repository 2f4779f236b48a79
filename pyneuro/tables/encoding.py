"""The inputs that a network gets for each column."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from pyneuro import _core
from pyneuro._base.steps import BlockStep, compile_steps
from pyneuro._base.types import Array, Floats, Indices
from pyneuro._core import encoding
from pyneuro.tables.cells import STRAY_ADVICE
from pyneuro.tables.fields import Field

LINE, RAMP, PEAK, WAVE, SLOT, CODE = range(6)
DAY = 86_400
_WEEK, _YEAR = 7 * DAY, 365.2425 * DAY
_BLOCK_CELLS = 1 << 21
_SAMPLE = 10_000
_MOST_LEVELS, _MOST_AMOUNTS = 20, 200

Unit = tuple[int, float, float, float, float]  # kind, a, b, c, blank
_FLAG: Unit = (LINE, 0, 0, 0, 1)


@dataclass(frozen=True)
class Expand(BlockStep):
    """Output j is `blank[j]` where `x[source[j]]` is NaN. Otherwise, by `kind[j]`:

    LINE    (x - a) * b
    RAMP    the same, held between 0 and 1
    PEAK    1 at a, falling to 0 with the slope b to its left and c to its right
    WAVE    sin(2 pi (x / a + b))
    SLOT    1 where the fraction of x / a is from b up to c, else 0
    CODE    NaN where x is a, else x
    """

    kind: Indices
    source: Indices
    constants: Floats  # its rows are a, b, c and blank

    def native(self, n_inputs: int) -> _core.BlockStep:
        return encoding.expand(self.kind, self.source, self.constants, n_inputs)

    @classmethod
    def of(cls, units: dict[int, list[Unit]]) -> Self:
        """From the units of each source. Without any it gives a 0, and a constant is learnt."""
        rows = [(source, *unit) for source, own in units.items() for unit in own]
        table = np.array(rows or [(0, LINE, 0, 0, 0, 0)], np.float64).T
        return cls(table[1].astype(np.int64), table[0].astype(np.int64), table[2:].copy())

    def apply(self, values: Floats, dtype: type = np.float64) -> Array:
        predictor = compile_steps(values.shape[1], [self])
        out: Array = np.empty((len(values), len(self.kind)), dtype)
        step = max(_BLOCK_CELLS // len(self.kind), 64)
        for at in range(0, len(values), step):
            with np.errstate(over="ignore"):  # the network names what is too large
                out[at : at + step] = predictor.run(values[at : at + step], False, False)
        return out


def units_for(field: Field, values: Floats) -> list[Unit]:
    """From a column's training values. A blank gets the typical value, and a flag if any were."""
    known = values[~np.isnan(values)]
    if not len(known):
        return []
    flag = [_FLAG] if len(known) < len(values) else []
    if known.min() == known.max():
        return flag
    if field.kind == "discrete":
        shares = np.bincount(known.astype(np.int64)) / len(known)
        # Where training had no blank to learn from, one stands for the average state.
        blanks = shares * (not flag)
        return [
            (PEAK, state, 1, 1, blanks[state]) for state in np.flatnonzero(shares).tolist()
        ] + flag
    if field.kind == "date":
        return _date_units(known) + flag
    # Centred here in float64, so that float32 can hold the result whatever the units.
    sample = known[:: len(known) // _SAMPLE + 1]
    low, middle, high = np.quantile(sample, [0.05, 0.5, 0.95], method="nearest")
    size = (high / 2 - low / 2) or (known.max() / 2 - known.min() / 2)
    if size <= 4e-16 * abs(middle):  # the rounding in a constant
        return flag
    if abs(extreme := known[abs(known / 2 - middle / 2).argmax()]) / 1e15 > size + abs(middle):
        raise ValueError(
            f"Column {field.name!r} holds {extreme:g}, which is too far from its other values to "
            f"compute with. {STRAY_ADVICE}"
        )
    return [(LINE, middle, 1 / size, 0, 0), *flag]


def blanking(code: float, among: list[bool]) -> Expand:
    """The step that passes all values on, but for a code that means a blank in some of them."""
    passed, blanked = (LINE, 0, 1, 0, math.nan), (CODE, code, 0, 0, math.nan)
    return Expand.of({i: [blanked if applies else passed] for i, applies in enumerate(among)})


def as_they_are(field: Field, units: list[Unit]) -> list[Unit]:
    """The same, for a model that takes a state's position, and NaN for a blank."""
    if field.states:
        return [(LINE, 0, 1, 0, math.nan)]
    return [(*unit[:4], math.nan) for unit in units if unit != _FLAG]


def level_units(values: Floats) -> list[Unit]:
    """An input for each common value of a column that has few, or that is mostly one value.

    Such numbers are often codes or fixed fees, and neighbours can mean quite different things.
    A new value between two of them gets a part of each.
    """
    known = values[~np.isnan(values)]
    if len(np.unique(known[:2000])) > _MOST_AMOUNTS:
        return []
    levels, counts = np.unique(known, return_counts=True)
    if not 2 < len(levels) <= (_MOST_AMOUNTS if counts.max() > len(known) / 2 else _MOST_LEVELS):
        return []
    slopes = np.pad(1 / np.diff(levels), 1)
    return [(PEAK, levels[i], slopes[i], slopes[i + 1], 0) for i in np.flatnonzero(counts >= 10)]


def _date_units(seconds: Floats) -> list[Unit]:
    """The trend, which stays level after the last date, and each cycle that the rows go round."""
    first, span = seconds.min(), np.ptp(seconds)
    units: list[Unit] = []

    def waves(period: float, harmonics: int) -> None:
        for k in range(1, harmonics + 1):
            units.extend([(WAVE, period / k, 0, 0, 0), (WAVE, period / k, 0.25, 0, 0)])

    time_of_day_only = first >= 0 and seconds.max() < DAY
    if not time_of_day_only:
        units.append((RAMP, first, 1 / span, 0, 0.5))
    if time_of_day_only or (span >= 2 * DAY and np.ptp(seconds % DAY) > 0):
        waves(DAY, 4)
    days = np.unique(seconds // DAY)
    if span >= 2 * _WEEK and np.diff(days).min() < 7:  # not for weekly or monthly rows
        margin = 0.5 / _WEEK  # half a second, so that midnight cannot round into the day before
        for day in np.unique(days % 7).tolist():
            units.append((SLOT, _WEEK, day / 7 - margin, (day + 1) / 7 - margin, 1 / 7))
    if span >= 1.5 * _YEAR and len(days) > 2 * math.ceil(span / _YEAR):
        waves(_YEAR, 2)
    return units
