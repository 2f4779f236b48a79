"""Finds the table in a grid of cells: below any title, and above any totals."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pyneuro.tables.dates import DATE
from pyneuro.tables.numbers import is_missing, is_number

MAX_COLUMNS = 100_000
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|totale|totaal|average|mean):?", re.I)


@dataclass(frozen=True)
class Heading:
    names: list[str] | None
    rows: int  # of those given, how many stand above the data


def _is_value(cell: str) -> bool:
    return is_number(cell) or bool(DATE.fullmatch(cell))


def _words_above_values(cells: list[str], body: list[list[str]]) -> list[int]:
    """The columns where this row has a word, and the rows below have numbers or dates."""
    found = []
    for column, cell in enumerate(cells):
        if not is_missing(cell) and not _is_value(cell):
            below = [row[column] for row in body[:20] if column < len(row)]
            values = [_is_value(other) for other in below if not is_missing(other)]
            if sum(values) > 0.8 * len(values):
                found.append(column)
    return found


def _is_header(cells: list[str], body: list[list[str]]) -> bool:
    filled = [cell for cell in cells if not is_missing(cell)]
    if not any(map(_is_value, filled)):
        return True
    if len(filled) > 2 and filled == [str(i) for i in range(len(filled))]:
        return True  # pandas' names for unnamed columns
    return bool(_words_above_values(cells, body))


def _holds_units(cells: list[str], body: list[list[str]]) -> bool:
    """A second heading has words above numbers, and nothing that the rows below it have."""
    filled = [(i, cell) for i, cell in enumerate(cells) if not is_missing(cell)]
    if any(_is_value(cell) for _, cell in filled):
        return False
    if any(row[i : i + 1] == [cell] for i, cell in filled for row in body):
        return False
    above = _words_above_values(cells, body)
    return len({cells[i] for i in above}) >= 2 or 0 < len(above) == len(filled) < len(cells) - 1


def find_heading(rows: list[list[str]], header: bool | None, *, even: bool = False) -> Heading:
    """From the first rows that are not empty. With `even`, a title has another number of cells."""
    if not rows:
        raise ValueError("the file is empty.")
    # A title is a line of words that fills at most half of the columns, or is cut differently.
    usual_width = Counter(map(len, rows[::-1])).most_common(1)[0][0]
    most_filled = max(sum(map(bool, cells)) for cells in rows if len(cells) == usual_width)
    top = 0
    for cells in rows[:-1]:
        filled = [cell for cell in cells if cell]
        fits = len(filled) > most_filled / 2 and (not even or len(cells) == usual_width)
        fits = fits or (not cells[0] and len(filled) == most_filled - 1)
        if (fits and not cells[0].startswith("# ")) or is_number(filled[0]):
            break
        top += 1

    names, body = rows[top], rows[top + 1 :]
    if not (_is_header(names, body) if header is None else header):
        return Heading(None, top)
    if len(body) > 1 and _holds_units(body[0], body[1:]):
        # The fuller row has the names. The other has units, or the names of groups of columns.
        return Heading(max(names, body[0], key=lambda row: len(set(row) - {""})), top + 2)
    return Heading(names, top + 1)


def without_totals(frame: pd.DataFrame) -> pd.DataFrame:
    """Drop a last row that is called "Total", adds up the columns, or is a note below numbers."""
    if len(frame) < 3:
        return frame
    last: Any = frame.iloc[-1].dropna()
    words = [(name, cell.strip()) for name, cell in last.items() if isinstance(cell, str)]
    words = [(name, word) for name, word in words if word and not is_number(word)]
    if len(words) == 1 and _TOTAL.fullmatch(words[0][1]):
        if (frame[words[0][0]] == last[words[0][0]]).sum() == 1:
            return without_totals(frame.iloc[:-1])
    elif len(words) == len(last) == 1 and frame.shape[1] > 2:
        if all(_is_value(str(cell)) for cell in frame[words[0][0]].iloc[-22:-1].dropna()):
            return without_totals(frame.iloc[:-1])
    elif not words and len(frame) > 5:
        values = frame[last.index].select_dtypes("number")
        if (
            values.shape[1] >= 2
            and (values.iloc[-1, :3].abs() > values.iloc[:-1, :3].abs().max()).all()
        ):
            sums = values.iloc[:-1, :3].sum()
            if np.allclose(sums, values.iloc[-1, :3], rtol=1e-6, atol=0):
                return frame.iloc[:-1]
    return frame


class Naming:
    """Names a table's columns, and drops those that are not part of it. The first rows decide."""

    def __init__(self, header: list[str] | None) -> None:
        self._header = header
        self._kept: list[int] = []
        self._names: list[str] = []

    def apply(self, frame: pd.DataFrame) -> pd.DataFrame:
        """`frame` has numbered columns, and no empty row."""
        header, width = self._header, frame.shape[1]
        unnamed = [i for i in range(width) if not header or i >= len(header) or not header[i]]
        filled = frame[unnamed].notna()
        if not self._kept:
            self._choose(frame, set(filled.columns[~filled.any().to_numpy()]))
        limit = len(header) if header else self._kept[-1] + 1
        if (beyond := filled[[i for i in unnamed if i >= limit]].any(axis=1)).any():
            raise ValueError(f"line {beyond.idxmax()} has more cells than the table's {limit}.")
        return frame[self._kept].set_axis(self._names, axis=1)

    def _choose(self, frame: pd.DataFrame, empty: set[object]) -> None:
        names = [*(self._header or []), *[""] * frame.shape[1]]
        kept = [i for i in range(frame.shape[1]) if i not in empty]
        if not self._header:  # an empty column between others keeps its number
            kept = list(range(kept[0], kept[-1] + 1))
        elif not names[kept[0]] and _numbers_the_rows(frame[kept[0]]):
            kept.pop(0)
        self._kept = kept
        self._names = [" ".join(names[i].split()) or f"column_{n}" for n, i in enumerate(kept, 1)]
        if repeated := [name for name, count in Counter(self._names).items() if count > 1]:
            raise ValueError(f"several columns are called {repeated[0]!r}.")


def _numbers_the_rows(column: "pd.Series[float]") -> bool:
    return column.dtype.kind in "if" and column.is_unique and bool((column % 1 == 0).all())
