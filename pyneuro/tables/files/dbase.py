"""Reads and writes dBASE tables."""

import decimal
import io
import itertools
import re
import struct
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from pyneuro._base.extras import import_extra
from pyneuro.tables.files.grid import Grid
from pyneuro.tables.files.workbook import column_of, python_rows

_MAX_FIELDS, _MAX_TEXT, _MAX_NAME, _MAX_DIGITS = 255, 254, 10, 20


def _distinct(names: Iterable[str], most: int = 255) -> list[str]:
    """dBASE cuts names to ten characters, so two may meet. The later ones get a number."""
    taken: dict[str, str] = {}
    for name in names:
        endings = itertools.chain([""], (f"_{n}" for n in itertools.count(2)))
        choices = (name.encode()[: most - len(e)].decode(errors="ignore") + e for e in endings)
        free = next(choice for choice in choices if choice.lower() not in taken)
        taken[free.lower()] = free
    return list(taken.values())


def read_dbase(path: Path, encoding: str | None) -> Grid:
    """Without `encoding`, the file's own code page is used, or UTF-8 if it names none."""
    dbfread = import_extra("dbfread", "formats")
    with path.open("rb") as file:
        names_a_code_page = file.read(30)[29:] != b"\0"
    try:
        table = dbfread.DBF(
            str(path),
            encoding or (None if names_a_code_page else "utf-8"),
            ignorecase=False,
            recfactory=lambda items: [
                float(value) if isinstance(value, decimal.Decimal) else value for _, value in items
            ],
        )
        size = table.header.headerlen + table.header.numrecords * table.header.recordlen
        if path.stat().st_size < size:
            raise ValueError("it is cut short, or is not a dBASE file.")
        columns = [column_of(cells) for cells in zip(*table, strict=True)]
    except struct.error:
        raise ValueError("it is cut short, or is not a dBASE file.") from None
    frame = pd.DataFrame(dict(enumerate(columns)))
    frame.index += 1
    return Grid(frame, _distinct(table.field_names), "record")


def _field(column: "pd.Series[Any]") -> tuple["pd.Series[Any]", str, int, int]:
    """The values to write, and the type, width and decimals that lose nothing of them."""
    known = column.dropna()
    if column.dtype.kind == "b":
        return column, "L", 1, 0
    if column.dtype.kind == "M" and (known == known.dt.normalize()).all():
        return column.dt.date, "D", 8, 0
    if column.dtype.kind in "iuf" and np.isfinite(
        largest := float(known.abs().max() if len(known) else 0)
    ):
        width = len(f"-{largest + 1:.0f}")
        if column.dtype.kind != "f" and width <= _MAX_DIGITS:
            return column, "N", width, 0
        if width < _MAX_DIGITS - 1 and not 0 < largest < 1e-6:
            return column, "N", _MAX_DIGITS, min(_MAX_DIGITS - 1 - width, 15)
    text = column.astype(object).map(str).where(column.notna(), "")
    width = max((len(cell.encode()) for cell in text), default=1)
    if width > _MAX_TEXT:
        raise ValueError(f"dBASE holds {_MAX_TEXT} bytes a cell; {column.name!r} needs {width}.")
    return text, "C", max(width, 1), 0


def write_dbase(frames: Iterable[pd.DataFrame], file: BinaryIO) -> None:
    frame = pd.concat(frames, ignore_index=True)  # the header needs every column's width
    if frame.shape[1] > _MAX_FIELDS:
        raise ValueError(f"dBASE holds {_MAX_FIELDS} columns, and there are {frame.shape[1]:,}.")
    plain = [re.sub(r"\W+", "_", str(name)).strip("_") or "column" for name in frame.columns]
    fields = [_field(column) for _, column in frame.items()]
    content = io.BytesIO()
    with import_extra("shapefile", "formats").Writer(dbf=content) as writer:
        for name, (_, *form) in zip(_distinct(plain, _MAX_NAME), fields, strict=True):
            writer.field(name, *form)
        for cells in python_rows(pd.concat([values for values, *_ in fields], axis=1)):
            writer.record(*cells)
    file.write(content.getvalue())
