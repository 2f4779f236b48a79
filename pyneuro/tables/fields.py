"""What kind of thing each column holds, and its cells as one number each."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from pyneuro._base.types import Floats, Indices
from pyneuro.tables import dates, numbers
from pyneuro.tables.cells import Cells, Column, MissingCodes, as_numbers, holds_text
from pyneuro.tables.names import fold, listing

KINDS = ("continuous", "discrete", "date", "identifier")
MAX_CLASSES = 1000

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|#")
_ID_WORDS = {"id", "key", "uuid", "guid", "identifier", "idx"}
# As in "order number". They need unique values too, since "page number" is a quantity.
_WEAK_ID_WORDS = {"no", "nr", "num", "number", "code", "index", "#", "serial"}
_SUBJECTS = {"subject", "patient", "participant", "customer", "client", "user", "person"}
_SUBJECTS |= {"student", "household", "account", "employee", "animal"}
_RUN_TOGETHER = re.compile(f"(?:{'|'.join(_SUBJECTS)}|order|row|record|sample|case|pass\\w+)id")
_MEASURES = {"t", "x", "n", "time", "year", "month", "week", "day", "hour", "minute", "second"}
_MEASURES |= {"date", "datetime", "timestamp", "age", "step", "cycle", "period", "epoch"}


def _words(name: Any) -> list[str]:
    words = [word.lower() for word in _WORDS.findall(str(name))] or [""]
    return [words[0][:-2], "id"] if _RUN_TOGETHER.fullmatch("".join(words[:2])) else words


def is_named_as_id(name: Any) -> bool:
    words = _words(name)
    return words[-1] in _ID_WORDS or words[0] == "id"


def names_a_subject(name: Any) -> bool:
    """ "patient" and "Patient ID" do; "patient age" does not."""
    words = set(_words(name)) - _ID_WORDS - _WEAK_ID_WORDS - {"name"}
    return len(words) == 1 and words <= _SUBJECTS


def _is_named_as_time(name: Any) -> bool:
    words = _words(name)
    return words == ["time"] or words[-1] in ("date", "datetime", "timestamp")


def may_be_time(column: Column) -> bool:
    """A quick look, before a column that is not wanted is read at all."""
    texts = [str(cell).strip() for cell in column.head(50).dropna()]
    return _is_named_as_time(column.name) or dates.look_like_dates(texts)


def is_time(field: "Field") -> bool:
    """Dates, or numbers that are named as a time, such as a spreadsheet's serial days."""
    return field.kind == "date" or (field.kind == "continuous" and _is_named_as_time(field.name))


@dataclass(frozen=True)
class Reading:
    """How cells are to be read, and what there is to say of them."""

    missing: MissingCodes
    dayfirst: bool | None
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Field:
    name: Any
    kind: str
    states: list[Any] = field(default_factory=list)  # of a discrete column
    dayfirst: bool | None = None  # of dates that were written with the year last
    rare: list[Any] = field(default_factory=list)  # states beyond the limit
    unit: str = ""  # that followed each number of a continuous column

    def values(self, column: Column, reading: Reading, *, strict: bool = False) -> Floats:
        """Numbers, seconds since 1970, or positions in `states`. NaN for a blank.

        An unknown state counts as a blank and is noted, unless `strict`.
        """
        if self.kind == "continuous":
            return as_numbers(column, reading.missing, self.unit)
        if self.kind == "date":
            found = dates.as_dates(column, reading.missing, reading.dayfirst, self.dayfirst)
            if found.assumed:
                first = "day" if found.dayfirst else "month"
                reading.notes.append(
                    f"The dates in {self.name!r} read either way. They are taken with the {first} "
                    "first, as in training."
                )
            return found.seconds()
        codes, labels = _labels(column, reading.missing)
        places, unknown = self.places(labels)
        if unknown and strict:
            raise ValueError(
                f"Column {self.name!r} has labels that the model does not know: "
                f"{listing(unknown)}. It knows {listing(self.states)}."
            )
        if unknown:
            reading.notes.append(
                f"{self.name!r} has values that training did not have, which count as missing: "
                f"{listing(unknown, 5)}."
            )
        return np.array([*places, math.nan])[codes]

    def blanks(self, column: Column, reading: Reading) -> Any:
        """Which cells are. An unknown state is not."""
        if self.kind == "discrete":
            return _labels(column, reading.missing)[0] < 0
        return np.isnan(self.values(column, reading))

    def places(self, labels: list[Any]) -> tuple[list[float], list[Any]]:
        known: dict[Any, float] = dict.fromkeys(self.rare, math.nan)
        known.update(zip(self.states, range(len(self.states)), strict=True))
        if not all(label in known for label in labels):
            loose = {fold(state): place for state, place in known.items()}
            for label in set(labels) - set(known):
                key = fold(label)
                if key in loose:
                    known[label] = loose[key]
                elif numbers.NUMBER["."].fullmatch(key) and numbers.to_number(key, ".") in known:
                    known[label] = known[numbers.to_number(key, ".")]
        unknown = [label for label in labels if label not in known]
        return [known.get(label, math.nan) for label in labels], unknown

    def labels(self, codes: Indices) -> Any:
        """The states at those positions, in their own type."""
        alike = len(set(map(type, self.states))) == 1 and not isinstance(self.states[0], str)
        return np.array(self.states, None if alike else object)[codes]

    @classmethod
    def learn(
        cls, column: Column, kind: str | None, reading: Reading, max_states: int, *, target: bool
    ) -> tuple[Self, Floats]:
        """A column's description and its values. Without `kind`, that is worked out."""
        name, found = column.name, None
        if kind in (None, "continuous") and holds_text(column) and column.dtype != "category":
            cells = Cells.of(column, reading.missing).without(numbers.MISSING)
            if unit := cells.common_unit():
                return cls(name, "continuous", unit=unit), as_numbers(column, reading.missing, unit)
        if kind is None:
            kind, found = _infer(column, reading, max_states, target)
        if kind == "identifier":
            return cls(name, kind), np.full(len(column), np.nan)
        if kind == "date":
            found = found or dates.as_dates(column, reading.missing, reading.dayfirst)
            return cls(name, kind, dayfirst=found.dayfirst), found.seconds()
        if kind == "continuous":
            return cls(name, kind), as_numbers(column, reading.missing)

        codes, states, counts = distinct_states(column, reading)
        if target and len(states) > min(MAX_CLASSES, max(counts.sum() // 2, 2)):
            raise ValueError(
                f"Column {name!r} has {len(states):,} different values in {counts.sum():,} rows, "
                f"such as {states[0]!r}. That is too many for classes; the limit is "
                f"{MAX_CLASSES:,}, with two rows for each."
            )
        by_count = np.argsort(-counts, kind="stable")
        kept, rare = np.split(by_count, [len(states) if target else max_states])
        if len(rare):
            reading.notes.append(
                f"{name!r} has {len(states):,} states. All but the {len(kept):,} commonest count "
                "as missing."
            )
        places = np.full(len(states) + 1, np.nan)
        places[np.sort(kept)] = np.arange(len(kept))
        return cls(
            name, kind, [states[i] for i in np.sort(kept)], rare=[states[i] for i in rare[:10_000]]
        ), places[codes]


def _plain(label: Any) -> Any:
    """A label as a value that JSON holds. 3.0 is 3."""
    if isinstance(label, str):
        return label.strip()
    if isinstance(label, bool | np.bool_):
        return bool(label)
    if isinstance(label, Real):
        return int(label) if float(label).is_integer() else float(label)  # type: ignore[call-overload]
    return str(label)


def _labels(column: Column, missing: MissingCodes) -> tuple[Indices, list[Any]]:
    """Each row's place in the list of distinct labels, or -1 for a blank."""
    codes, found = column.array.factorize()
    labels = [_plain(label) for label in found.tolist()]
    blank = [
        label.casefold() in missing.words if isinstance(label, str) else label in missing.values
        for label in labels
    ]
    if any(blank):
        codes = np.append(np.where(blank, -1, np.cumsum(np.logical_not(blank)) - 1), -1)[codes]
        labels = [label for label, gone in zip(labels, blank, strict=True) if not gone]
    return codes, labels


def distinct_states(column: Column, reading: Reading) -> tuple[Indices, list[Any], Indices]:
    """Each row's state or -1, the sorted states, and their counts.

    Spellings that differ only in case or spacing are one state, except in a pandas Categorical.
    """
    codes, labels = _labels(column, reading.missing)
    counts = np.bincount(codes + 1, minlength=len(labels) + 1)[1:]
    exact = isinstance(column.dtype, pd.CategoricalDtype)
    all_numbers = not any(isinstance(label, str) for label in labels)
    spellings = defaultdict(list)
    for i, label in enumerate(labels):
        spellings[label if all_numbers else str(label) if exact else fold(label)].append(i)
    places, states, merged = np.full(len(labels) + 1, -1), [], []
    for place, key in enumerate(sorted(spellings)):
        places[spellings[key]] = place
        usual = min(spellings[key], key=lambda i: (-counts[i], str(labels[i])))
        states.append(labels[usual])
        merged += [(labels[i], labels[usual]) for i in spellings[key] if labels[i] != labels[usual]]
    if merged:
        other, usual = merged[0]
        more = f", and likewise {len(merged) - 1:,} more spellings" if len(merged) > 1 else ""
        reading.notes.append(f"In {column.name!r}, {other!r} is taken as {usual!r}{more}.")
    return places[codes], states, np.bincount(places[:-1], counts, len(states)).astype(np.int64)


def _infer(
    column: Column, reading: Reading, max_states: int, target: bool
) -> tuple[str, dates.Dates | None]:
    if column.dtype.kind == "M":
        return "date", None
    if column.dtype.kind == "b" or isinstance(column.dtype, pd.CategoricalDtype):
        return "discrete", None
    if holds_text(column):
        cells = Cells.of(column, reading.missing).without(numbers.MISSING)
        as_id = (
            None
            if target
            else _id_kind(column.name, len(cells.texts), cells.counts().sum(), max_states)
        )
        if as_id:
            return as_id, None
        if dates.look_like_dates(cells.texts) and (
            found := dates.try_dates(cells, reading.dayfirst)
        ):
            return "date", found
        if not cells.meant_as_numbers():
            nearly_unique = len(cells.texts) > max(7, cells.counts().sum() / 2)
            return ("identifier" if nearly_unique and not target else "discrete"), None

    values = as_numbers(column, reading.missing)
    values = values[~np.isnan(values)]
    if not len(values) or (values != np.rint(values)).any():
        return "continuous", None
    distinct = len(pd.unique(values))
    span = values.max() - values.min() + 1
    if target:  # a few whole numbers are classes, and so are up to 50 consecutive codes
        few = distinct**2 <= len(values) and distinct <= (50 if span == distinct else 10)
        return ("discrete" if distinct == 2 or few else "continuous"), None
    if values.min() > 1e7 and not np.isnat(dates.from_digits(values)).any():
        return "date", None
    if as_id := _id_kind(column.name, distinct, len(values), max_states):
        return as_id, None
    words = _words(column.name)
    counts_rows = span <= 1.1 * distinct and distinct >= 20 and not _MEASURES & set(words)
    if distinct == len(values) >= 8 and (counts_rows or words[-1] in _WEAK_ID_WORDS):
        return "identifier", None
    return "continuous", None


def _id_kind(name: Any, distinct: int, rows: int, max_states: int) -> str | None:
    """What its name makes of a column. A few shops with many rows each are states."""
    if names_a_subject(name) and distinct >= 10:
        return "identifier"
    if is_named_as_id(name):
        return "discrete" if distinct <= min(max_states, rows / 5) else "identifier"
    return None
