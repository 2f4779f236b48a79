"""Dates and times of day as people write them."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pyneuro._base.types import Array, Floats
from pyneuro.tables.cells import STRAY_ADVICE, Cells, Column, MissingCodes, cell_error, holds_text
from pyneuro.tables.numbers import MISSING

_CLOCK = r"\d{1,2}(?::\d\d(?::\d\d(?:[.,]\d+)?)?|\.\d\d\.\d\d)(?: ?[ap]m)?"
_TIME = rf"(?:,?[ T_]+{_CLOCK} ?(?:z|utc|[-+]\d\d(?::?\d\d)?)?)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY, _YEAR = r"\d{1,2}(?:st|nd|rd|th|\.)?", r"\d\d(?:\d\d)?"
_DATES = (
    r"[12]\d{3}[-/.]\d\d?[-/.]\d\d?",
    r"[12]\d{3}[-/](?:0\d|1[012])",
    rf"\d\d?[-/]\d\d?[-/]{_YEAR}",
    r"\d\d?\. ?\d\d?\. ?\d{4}",
    r"\d\d\.\d\d\.\d\d",  # with fewer digits it is a version
    rf"(?:[a-z]{{3,9}},? )?(?:{_DAY}[- /]?{_MONTH},?[- /]?{_YEAR}|{_MONTH} {_DAY},? {_YEAR})",
    rf"{_MONTH}[- ]\d{{4}}",
)
DATE = re.compile(f"(?:{'|'.join(_DATES)}){_TIME}", re.IGNORECASE | re.ASCII)
CLOCK = re.compile(_CLOCK, re.IGNORECASE | re.ASCII)
_YEAR_LAST = r"^(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)\b"
_SAMPLE = 50


@dataclass(frozen=True)
class Dates:
    values: Array  # datetime64[us], in UTC where the text gave a zone
    dayfirst: bool | None = None  # None unless the year came last
    assumed: bool = False  # whether they read either way, and `usual` decided

    def seconds(self) -> Floats:
        return np.asarray((self.values - np.datetime64(0, "us")) / np.timedelta64(1, "s"))


def _parse(texts: "pd.Series[Any]") -> Array:
    texts = texts.str.replace(r"([ T_])(\d\d?)\.(\d\d)\.(\d\d)$", r" \2:\3:\4", regex=True)
    found = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce")
    values = found.dt.tz_localize(None).to_numpy("datetime64[us]", copy=True)
    # Only month names and "pm" get the slow parser, which would swap a month of 13 with the day.
    worded = np.isnat(values) & texts.str.contains("[a-zA-Z,]").to_numpy(bool)
    if worded.any():
        found = pd.to_datetime(texts[worded], format="mixed", utc=True, errors="coerce")
        values[worded] = found.dt.tz_localize(None).to_numpy("datetime64[us]")
    return values


def _year_first(texts: "pd.Series[Any]", dayfirst: bool) -> "pd.Series[Any]":
    texts = texts.str.replace(_YEAR_LAST, r"\3-\2-\1" if dayfirst else r"\3-\1-\2", regex=True)
    for digits, century in ((r"[0-5]\d|6[0-8]", "20"), (r"\d\d", "19")):  # as in POSIX
        texts = texts.str.replace(rf"^({digits})(-\d\d?-)", rf"{century}\1\2", regex=True)
    return texts


def _are_clocks(texts: list[str]) -> bool:
    """18.00.00 is a time of day, unless every value could be a date."""
    sample = texts[:1000]
    if sum(bool(CLOCK.fullmatch(text)) for text in sample) <= len(sample) / 2:
        return False
    dotted = [text.split(".") for text in sample if DATE.fullmatch(text)]
    no_dates = sum(day == "00" or not "01" <= month <= "12" for day, month, _ in dotted)
    return not dotted or no_dates > len(dotted) / 10


def _day_comes_first(cells: Cells, texts: "pd.Series[Any]") -> tuple[bool | None, int | None]:
    """What the dates themselves prove. If nothing, also the first text that reads either way."""
    starts = texts[texts.str.contains(r"^\d\d?[-/.] ?\d\d?[-/.]")].str.slice(0, 7).drop_duplicates()
    parts: Any = starts.str.extract(r"^(\d+)\D+(\d+)").astype(int)
    first, second = (parts[0] > 12) & (parts[1] <= 12), (parts[1] > 12) & (parts[0] <= 12)
    if first.any() and second.any():
        common, rare = sorted([first, second], key=sum, reverse=True)
        other = cells.texts[int(common.idxmax())]
        raise cells.error(
            int(rare.idxmax()), f"with day and month in the opposite order to {other!r}."
        )
    if first.any() or second.any():
        return bool(first.any()), None
    differ = parts[0] != parts[1]
    return None, int(differ.idxmax()) if differ.any() else None


def _from_text(cells: Cells, dayfirst: bool | None, usual: bool | None, lenient: bool) -> Any:
    """Dates. If `lenient`, None for a column in which too many cells are none."""
    texts, pattern, assumed = pd.Series(cells.texts, dtype="string"), DATE, False
    if _are_clocks(cells.texts):
        texts, pattern, dayfirst = "1970-01-01 " + texts, CLOCK, None
    fits = np.array([bool(pattern.fullmatch(text)) for text in cells.texts], bool)
    counts = cells.counts()
    tolerated = max(2, counts.sum() / 10) if lenient else np.inf
    if counts[~fits].sum() > tolerated:
        return None
    if any(re.match(_YEAR_LAST, text) for text in cells.texts) and pattern is DATE:
        readings = {order: _parse(_year_first(texts, order)) for order in (True, False)}
        if counts[np.isnat(readings[True]) & np.isnat(readings[False])].sum() > tolerated:
            return None
        if dayfirst is None:
            dayfirst, doubtful = _day_comes_first(cells, texts)
            if doubtful is not None:
                if usual is None:
                    fault = "which reads with the day or the month first. Pass --day-first or "
                    raise cells.error(doubtful, fault + "--month-first (in Python, dayfirst).")
                dayfirst, assumed = usual, True
        values = readings[bool(dayfirst)]
    else:
        values, dayfirst = _parse(texts), None
    if (unread := ~fits | np.isnat(values)).any():
        if counts[unread].sum() > tolerated:
            return None
        order = {None: "", True: " with the day first", False: " with the month first"}[dayfirst]
        raise cells.error(int(unread.argmax()), f"which is not a date{order}. {STRAY_ADVICE}")
    return Dates(cells.spread(values, np.datetime64("NaT", "us")), dayfirst, assumed)


def look_like_dates(texts: list[str], *, or_clocks: bool = True) -> bool:
    sample = texts[:_SAMPLE]
    fits = sum(bool(DATE.fullmatch(text) or CLOCK.fullmatch(text)) for text in sample)
    return fits > 0 and fits >= len(sample) / 2 and (or_clocks or not _are_clocks(texts))


def try_dates(cells: Cells, dayfirst: bool | None) -> Dates | None:
    """A column's dates, if it holds them. Raises if a few cells are none, or all read two ways."""
    found: Dates | None = _from_text(cells, dayfirst, None, True)
    return found


def from_digits(values: Floats) -> Array:
    """Dates from numbers such as 20240131. Any other number gives NaT."""
    plausible = (values >= 1900_01_01) & (values <= 2100_12_31) & (values == np.rint(values))
    digits = np.where(plausible, values, 0).astype(np.int64)
    month, day = digits // 100 % 100, digits % 100
    months = ((digits // 10_000 - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months + (day - 1).astype("timedelta64[D]")
    valid = plausible & (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)
    return np.where(valid, days, np.datetime64("NaT", "D")).astype("datetime64[us]")


def as_dates(
    column: Column, missing: MissingCodes, dayfirst: bool | None, usual: bool | None = None
) -> Dates:
    """A column that must hold dates. `usual` is the order for dates that read either way."""
    if column.dtype.kind == "M":
        stamps = pd.DatetimeIndex(column)
        return Dates((stamps.tz_convert(None) if stamps.tz else stamps).to_numpy("datetime64[us]"))
    if holds_text(column):
        cells = Cells.of(column, missing).without(MISSING)
        if not all(map(str.isdigit, cells.texts)):
            found: Dates = _from_text(cells, dayfirst, usual, False)
            return found
        values = cells.spread([float(text) for text in cells.texts])
    else:
        values = missing.blank_out(column.to_numpy(np.float64, na_value=np.nan))
    dates = from_digits(values)
    if (unread := np.isnat(dates) & ~np.isnan(values)).any():
        at = unread.argmax()
        fault = f"holds the number {values[at]:.15g}, which is not a date. Format it as a date."
        raise cell_error(column, at, fault)
    return Dates(dates)
