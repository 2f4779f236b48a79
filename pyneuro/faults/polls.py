"""A table of polls: a row for each interface at each time, and a column for each object."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pyneuro._base.files import PathLike
from pyneuro._base.types import Array
from pyneuro.faults import mib, walks
from pyneuro.tables import dates, numbers
from pyneuro.tables.cells import Cells, Column, MissingCodes, as_numbers, cell_error, holds_text
from pyneuro.tables.files import parquet, workbook
from pyneuro.tables.files.reading import Source
from pyneuro.tables.names import fold, listing

_BINARY = (".dbf", *workbook.SUFFIXES, *parquet.SUFFIXES)
_BLANKS = MissingCodes.of((), numbers.MISSING)
_OTHER_NAMES = {
    **dict.fromkeys(["time", "timestamp", "datetime"], "time"),
    **dict.fromkeys(["device", "host", "hostname", "agent", "agenthost"], "device"),
    **dict.fromkeys(["interface", "port"], "interface"),
    "date": "date",
}
_NAMES = {name.lower(): name for name in mib.OBJECTS} | _OTHER_NAMES
_TEXTS = (*mib.TEXTS, "device", "interface")
_IDENTIFIERS = ("ifIndex", "ifName", "interface", "ifDescr")  # the first that is there is used


def read_polls(
    *paths: PathLike, dayfirst: bool | None = None, encoding: str | None = None, **options: Any
) -> pd.DataFrame:
    """Read `snmpwalk` outputs or tables of polls, oldest first, into one table.

    A table needs a column that names the interface, and columns named after the objects, such as
    ifInOctets. It may have `time`, `device` and any others. `options` are `read_table`'s `sheet`,
    `missing`, `header` and `decimal`. Counters stay exact, as UInt64.
    """
    if not paths:
        raise ValueError("Name at least one file of polls.")
    frames = []
    for path in paths:
        if Path(path).suffix.lower() not in _BINARY and walks.is_walk(path, encoding):
            frames.append(walks.read_walk(path, encoding=encoding))
        else:
            table = Source(path, encoding=encoding, **options).read()
            frames.append(tidy_polls(table, dayfirst, str(path)))
    for name in ("sysName", "device"):  # one that only some files give would part their polls
        if not all(name in frame for frame in frames):
            frames = [frame.drop(columns=name, errors="ignore") for frame in frames]
    return pd.concat(frames, ignore_index=True)


def tidy_polls(polls: Any, dayfirst: bool | None = None, what: str = "The table") -> pd.DataFrame:
    """With the objects under their own names, as UInt64 or text, and `time` as dates or seconds."""
    if not isinstance(polls, pd.DataFrame):
        raise TypeError(f"Polls are a DataFrame, as from read_polls, not a {type(polls).__name__}.")
    columns: dict[Any, Column] = {}
    for written, column in polls.items():
        name = _known_name(str(written)) or written
        if name in columns:
            raise ValueError(
                f"{what} has two columns for {name}: {columns[name].name!r} and {written!r}."
            )
        columns[name] = column
    if not any(name in columns for name in _IDENTIFIERS) or not any(
        name in mib.OF_INTERFACE and name not in _IDENTIFIERS for name in columns
    ):
        raise ValueError(
            f"{what} is neither snmpwalk's output nor a table of polls, which needs ifIndex or "
            f"ifName, and objects such as ifInOctets. Its columns are {listing(polls.columns, 6)}."
        )
    tidy: dict[Any, Any] = {}
    for name, column in columns.items():
        if name in _TEXTS:
            tidy[name] = column.astype("string").str.strip().str.normalize("NFC").array
        else:
            tidy[name] = _whole_numbers(name, column) if name in mib.OBJECTS else column.array
    if "time" in columns or "date" in columns:
        tidy["time"] = _times(columns.get("date"), columns.get("time"), dayfirst)
        tidy.pop("date", None)
    frame = pd.DataFrame(tidy, index=polls.index, copy=False)
    for name in (identifier_of(frame), "time"):
        if name in frame and (blank := frame[name].isna().to_numpy()).any():
            raise cell_error(frame[name], blank.argmax(), "is blank.")
    return frame


def identifier_of(polls: pd.DataFrame) -> str:
    """The column that tells a device's interfaces apart."""
    return next(name for name in _IDENTIFIERS if name in polls)


def _known_name(written: str) -> str | None:
    return mib.resolve_object(written) or _NAMES.get(re.sub("[ _.-]", "", fold(written)))


def _whole_numbers(name: str, column: Column) -> Any:
    if column.dtype.kind in "iu" and not (column < 0).any():
        return column.astype("UInt64").array
    if name in mib.TICKS and column.dtype.kind == "m":
        column = (column.dt.total_seconds() * 100).round()
    if not holds_text(column):
        return _from_floats(column, as_numbers(column, _BLANKS))
    cells = Cells.of(column, _BLANKS)
    exact = [mib.parse_number(name, text) for text in cells.texts]
    if None not in exact:
        return pd.array(exact, "UInt64").take(cells.codes, allow_fill=True)
    if name in mib.STATES or not all(map(numbers.is_number, cells.texts)):
        stray = [
            i
            for i, text in enumerate(cells.texts)
            if exact[i] is None and not numbers.is_number(text)
        ]
        raise cells.error(stray[0] if stray else exact.index(None), f"which is no value of {name}.")
    return _from_floats(column, cells.as_numbers())


def _from_floats(column: Column, values: Array) -> Any:
    blank = np.isnan(values)
    for wrong, fault in (
        ((values < 0) | (values != np.rint(values)), "which is not a whole number of 0 or more."),
        (
            values >= 2**53,
            "as a float, which has lost its last digits. Keep it as integer or text.",
        ),
    ):
        if (wrong := wrong & ~blank).any():
            raise cell_error(
                column, wrong.argmax(), f"holds {values[wrong.argmax()]:.17g}, {fault}"
            )
    return pd.arrays.IntegerArray(np.where(blank, 0, values).astype(np.uint64), blank)


def _times(date: Any, time: Any, dayfirst: bool | None) -> Array:
    """Dates, or seconds. A day and a time of day may have a column each."""
    column = date if time is None else time
    are_numbers = column.dtype.kind in "fium" or (
        holds_text(column) and all(map(numbers.is_number, Cells.of(column, _BLANKS).texts))
    )
    if are_numbers and date is None:
        return _seconds(column)
    moments = dates.as_dates(column, _BLANKS, dayfirst).values
    if date is None or time is None:
        return moments
    days = dates.as_dates(date, _BLANKS, dayfirst).values.astype("datetime64[D]")
    combined: Array = days + (moments - moments.astype("datetime64[D]"))
    return combined


def _seconds(column: Column) -> Array:
    """Unix time may also be in milliseconds or finer, which its size gives away."""
    values = as_numbers(column, _BLANKS)
    size = np.nanmax(values, initial=0)
    for unit in (1e3, 1e6, 1e9):
        if 1e9 <= size / unit < 1e10:
            return values / unit
    # A spreadsheet counts days from 1900, and 202601311200 is a date too.
    if size >= 1e10 or (
        36_000 < size < 73_000 and np.nanmin(np.diff(np.unique(values)), initial=1) < 1
    ):
        fault = f"holds {size:.17g}, which is not in seconds. Format it as a date and time."
        raise cell_error(column, np.nanargmax(values), fault)
    return values
