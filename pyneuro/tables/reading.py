"""Reads delimited text into a DataFrame."""

import csv
import gzip
import io
import zlib
from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd

from pyneuro._base.files import PathLike
from pyneuro.tables.layout import Layout, find_layout
from pyneuro.tables.numbers import MISSING, NUMBER, plain_digits

MAX_COLUMNS = 100_000
_SAMPLE_CHARACTERS = 100_000
_SAMPLE_LINES = 20  # at least


def read_table(
    path: PathLike,
    *,
    header: bool | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
) -> pd.DataFrame:
    """Read a text table as its owner saved it, also gzipped.

    The delimiter, a title above the table, the header and the decimal mark are found from the first
    lines. Empty rows, blanks round cells and an unnamed first column of row numbers are dropped.
    Without a header, the columns are called "column_1" and so on.

    Parameters
    ----------
    header : bool or None
        Whether the first row holds names, if that is not to be worked out.
    decimal : {".", ","} or None
        The decimal mark, likewise. It is needed only when every number reads both ways.
    encoding : str
    """
    return read_lines(path, header, decimal, encoding).reset_index(drop=True)


def read_lines(
    path: PathLike, header: bool | None, decimal: str | None, encoding: str
) -> pd.DataFrame:
    """The table, indexed by line number so that an error can point into the file."""
    if decimal not in (None, *NUMBER):
        raise ValueError(f"The decimal mark must be '.' or ','. Got {decimal!r}.")
    opener: Any = gzip.open if Path(path).suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding) as file:
            lines = file.readlines(_SAMPLE_CHARACTERS)
            lines += [file.readline() for _ in range(_SAMPLE_LINES - len(lines))]
            if "\0" in lines[0]:
                raise UnicodeError
            layout = find_layout(lines, header, decimal)
            if layout.width > MAX_COLUMNS:
                raise ValueError(f"it has {layout.width:,} columns. The limit is {MAX_COLUMNS:,}.")
            # Empty lines stand in for the title and header, so that the parser's line numbers hold.
            head = "\n" * layout.first_line + "".join(lines[layout.first_line :])
            frame = _parse(_Rejoined(head, file), layout)
        return _tidy(frame, layout)
    except UnicodeError:
        raise ValueError(
            f"{path} is not text in the encoding {encoding.removesuffix('-sig')}. Save it as CSV "
            "UTF-8, or name its encoding, as in --encoding cp1252 or --encoding utf-16."
        ) from None
    except (ValueError, LookupError, EOFError, csv.Error, zlib.error, gzip.BadGzipFile) as error:
        reason = str(error).strip().removeprefix("Error tokenizing data. C error: ")
        raise ValueError(f"Cannot read {path}: {reason}") from None


class _Rejoined(io.TextIOBase):
    """The lines already read, and then the rest. A pipe cannot be read twice."""

    def __init__(self, head: str, rest: io.TextIOBase) -> None:
        self._head, self._rest = io.StringIO(head), rest

    def read(self, size: int | None = -1) -> str:
        return self._head.read(size) or self._rest.read(size)


def _parse(file: Any, layout: Layout) -> pd.DataFrame:
    frame = pd.read_csv(
        file,
        sep=layout.delimiter or r"\s+",
        decimal="." if layout.decimal == layout.delimiter else layout.decimal,
        header=None,
        names=range(layout.width),
        skiprows=layout.first_line,
        skip_blank_lines=False,
        skipinitialspace=True,
        dtype=dict.fromkeys(layout.codes, str),
        keep_default_na=False,
        na_values=MISSING,
        low_memory=False,
    )
    frame.index = pd.RangeIndex(layout.first_line + 1, layout.first_line + 1 + len(frame))
    return frame


def _from_text(column: "pd.Series[Any]", decimal: str, is_code: bool) -> "pd.Series[Any]":
    """Trim the cells, and convert numbers in the spellings that pandas does not know."""
    text = column.astype("string").str.strip()
    text = text.mask(text.isin(MISSING))
    distinct = text.dropna().unique()
    if not is_code and all(map(NUMBER[decimal].fullmatch, distinct)):
        digits = text.str.translate(plain_digits(decimal))
        return pd.to_numeric(digits.astype(object).where(text.notna(), None))
    return text.astype(object).where(text.notna(), float("nan")).infer_objects()


def _tidy(frame: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    for position in [i for i, dtype in enumerate(frame.dtypes) if dtype.kind == "O"]:
        frame[position] = _from_text(frame[position], layout.decimal, position in layout.codes)
    blank = frame.isna()
    frame = frame[~blank.all(axis=1)]
    if frame.empty:
        raise ValueError("it has no rows of data.")

    names = [*(layout.header or []), *[""] * layout.width][: layout.width]
    filled = (~blank.all()).tolist()
    if layout.header and any(filled[len(layout.header) :]):
        line = (~blank.iloc[:, len(layout.header) :]).any(axis=1).idxmax()
        raise ValueError(f"line {line} has more cells than the header's {len(layout.header)}.")
    kept = [i for i in range(layout.width) if names[i] or filled[i]]
    if not layout.header:  # an empty column between others keeps its number
        kept = list(range(kept[0], kept[-1] + 1))
    elif not names[kept[0]] and _numbers_the_rows(frame[kept[0]]):
        kept.pop(0)
    frame = frame[kept]
    frame.columns = pd.Index([names[i] or f"column_{n}" for n, i in enumerate(kept, 1)])
    if repeated := [name for name, count in Counter(frame.columns).items() if count > 1]:
        raise ValueError(f"several columns are called {repeated[0]!r}.")
    return frame


def _numbers_the_rows(column: "pd.Series[Any]") -> bool:
    return column.dtype.kind in "if" and column.is_unique and bool((column % 1 == 0).all())
