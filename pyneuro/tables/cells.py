"""A column of text, worked on through its distinct values."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from pyneuro._base.types import Array, Floats, Indices
from pyneuro.tables import numbers
from pyneuro.tables.names import as_list, fold

Column: TypeAlias = "pd.Series[Any]"

_WITH_UNIT = re.compile(r"(.*?[0-9])\s+([^\s0-9]\S{0,9})")
_TRUTHS = {"true": True, "false": False}
STRAY_ADVICE = "If that means a missing value, name it with --missing."


class TableWarning(UserWarning):
    """Something in a table was handled, and its owner should know."""


def cell_error(column: Column, position: Any, fault: str) -> ValueError:
    """A file's index is called "FILE, line" and holds line numbers, so this points into it."""
    where = f"{column.index.name or 'row'} {column.index[position]}"
    return ValueError(f"{where}: column {column.name!r} {fault}")


@dataclass(frozen=True)
class MissingCodes:
    """Values that stand for a blank."""

    words: frozenset[str]
    values: tuple[float, ...]

    @classmethod
    def of(cls, given: Any, also: Iterable[str] = ("",)) -> Self:
        words = [fold(code) for code in as_list(given)]
        marks = {word: "." if numbers.NUMBER["."].fullmatch(word) else "," for word in words}
        values = [numbers.to_number(w, marks[w]) for w in words if numbers.is_number(w)]
        return cls(frozenset([*words, *also]), tuple(values))

    def blank_out(self, values: Floats) -> Floats:
        return np.where(np.isin(values, self.values), np.nan, values) if self.values else values


@dataclass(frozen=True)
class Cells:
    column: Column
    texts: list[str]  # distinct before trimming, and none that is missing
    codes: Indices  # each row's place in `texts`, or -1

    @classmethod
    def of(cls, column: Column, missing: MissingCodes) -> Self:
        codes, found = column.array.factorize()
        texts = [str(value).strip() for value in found.tolist()]
        return cls(column, texts, codes).without(missing.words)

    def without(self, words: frozenset[str]) -> Self:
        """With those texts, given in lower case, as missing."""
        kept = [i for i, text in enumerate(self.texts) if text.casefold() not in words]
        if len(kept) == len(self.texts):
            return self
        places = np.full(len(self.texts) + 1, -1)
        places[kept] = np.arange(len(kept))
        return type(self)(self.column, [self.texts[i] for i in kept], places[self.codes])

    def counts(self) -> Indices:
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    def spread(self, values: Sequence[Any] | Array, blank: Any = np.nan) -> Array:
        """A value for each row, from one for each text."""
        return np.append(values, blank)[self.codes]

    def error(self, text: int, fault: str) -> ValueError:
        first = np.argmax(self.codes == text)
        return cell_error(self.column, first, f"holds {self.texts[text]!r}, {fault}")

    def meant_as_numbers(self) -> bool:
        """Whether these are numbers, but perhaps for a few words that should not be there."""
        if not any(map(numbers.is_number, self.texts[:20])):
            return False
        fits = np.array([numbers.is_number(text) for text in self.texts])
        if any(map(numbers.CODE.fullmatch, self.texts)):
            return False
        counts = self.counts()
        strays, total = counts[~fits].sum(), counts.sum()
        if strays <= 0.1 * total and any("." in text or "," in text for text in self.texts[:50]):
            return True
        # "3+" beside 0, 1 and 2 is a state. "unknown" beside many different numbers is a stray.
        few = strays <= max(2, total / 100) or fits.sum() > 12
        return bool(few and (~fits).sum() <= 5 and strays < total / 2)

    def common_unit(self) -> str:
        """The unit that follows nearly all of many different numbers, as in "39.1 mm", or ""."""
        found = [_WITH_UNIT.fullmatch(text) for text in self.texts[:1000]]
        units = Counter(match[2] for match in found if match and numbers.is_number(match[1]))
        [(unit, count)] = units.most_common(1) or [("", 0)]
        return unit if count > max(7, 0.8 * len(found)) else ""

    def without_unit(self, unit: str) -> Self:
        """A cell in any other unit keeps it, and so is no number."""
        if not unit:
            return self
        bare = [text.removesuffix(unit).rstrip() for text in self.texts]
        pairs = zip(bare, self.texts, strict=True)
        return replace(self, texts=[new if numbers.is_number(new) else old for new, old in pairs])

    def as_numbers(self, decimal: str | None = None, delimiter: str | None = None) -> Floats:
        """Each row's number. Raises for the first cell that is none."""
        texts = self.texts
        try:
            mark = decimal or numbers.decimal_mark(texts, delimiter) or "."
        except ValueError as error:
            raise ValueError(f"Column {self.column.name!r}: {error}") from None
        currency, values = None, np.empty(len(texts))
        for i, text in enumerate(texts):
            if numbers.NUMBER[mark].fullmatch(text):
                values[i] = numbers.to_number(text, mark)
            elif text.lower() in _TRUTHS:
                values[i] = _TRUTHS[text.lower()]
            else:
                raise self.error(i, f"which is not a number. {STRAY_ADVICE}")
        for sign in numbers.CURRENCIES:
            if sign in "".join(texts):
                if currency:
                    first = next(i for i, text in enumerate(texts) if sign in text)
                    raise self.error(first, f"and also amounts in {currency}.")
                currency = sign
        return self.spread(values)

    def typed(self, decimal: str | None, delimiter: str | None) -> Any:
        """The trimmed cells: as numbers or truth values if they all are, and else as text."""
        texts = self.texts
        if texts and all(text.lower() in _TRUTHS for text in texts):
            truths = self.spread([_TRUTHS[text.lower()] for text in texts])
            return pd.array(truths, "boolean") if np.isnan(truths).any() else truths > 0
        if all(map(numbers.is_number, texts)) and not any(map(numbers.CODE.fullmatch, texts)):
            try:
                return whole_if_possible(self.as_numbers(decimal, delimiter))
            except ValueError:  # it is raised again if the column is used
                pass
        return pd.Series(texts).array.take(self.codes, allow_fill=True)


def whole_if_possible(values: Floats) -> Array:
    whole = (abs(values) < 2**53).all() and (values == np.rint(values)).all()
    return values.astype(np.int64) if whole else values


def holds_text(column: Column) -> bool:
    return column.dtype.kind in "OUS"


def as_numbers(column: Column, missing: MissingCodes, unit: str = "") -> Floats:
    """Floats, with NaN for blanks. Raises for a cell that is infinite or no number."""
    values: Any
    if holds_text(column):
        values = Cells.of(column, missing).without(numbers.MISSING).without_unit(unit).as_numbers()
    elif column.dtype.kind == "m":
        values = column.dt.total_seconds().to_numpy(np.float64, na_value=np.nan)
    elif column.dtype.kind not in "fiub":
        raise ValueError(f"Column {column.name!r} holds {column.dtype} values, not numbers.")
    elif isinstance(column.dtype, np.dtype):
        values = column.to_numpy(np.float64)
    else:
        values = column.to_numpy(np.float64, na_value=np.nan)
    if (infinite := np.isinf(values := missing.blank_out(values))).any():
        raise cell_error(column, infinite.argmax(), f"is infinite. {STRAY_ADVICE}")
    return np.asarray(values)
