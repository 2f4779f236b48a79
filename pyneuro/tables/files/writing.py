"""Writes a table in the format that its file's name asks for."""

import gzip
from collections.abc import Iterable
from datetime import timedelta
from numbers import Real
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from pyneuro._base.files import PathLike, atomic_file
from pyneuro._core import encoding
from pyneuro.tables.cells import Column
from pyneuro.tables.files import dbase, parquet, workbook
from pyneuro.tables.numbers import is_number


def write_table(frames: pd.DataFrame | Iterable[pd.DataFrame], path: PathLike) -> None:
    """Write one frame, or blocks of rows as they come. A failure leaves an earlier file whole.

    The suffix chooses: .xlsx, .parquet, .dbf, .tsv, .gz, or else CSV. The index is not written.
    """
    frames = [frames] if isinstance(frames, pd.DataFrame) else frames
    suffix = Path(path).suffix.lower()
    if suffix in workbook.SUFFIXES[1:]:
        raise ValueError(f"Cannot write {path}: a workbook is written as .xlsx.")
    with atomic_file(path) as file:
        if suffix == ".xlsx":
            workbook.write_workbook(frames, file)
        elif suffix in parquet.SUFFIXES:
            parquet.write_parquet(frames, file)
        elif suffix == ".dbf":
            dbase.write_dbase(frames, file)
        elif suffix == ".gz":
            with gzip.GzipFile("", "wb", 6, file, 0) as packed:
                write_csv(frames, packed)
        else:
            write_csv(frames, file, "\t" if suffix == ".tsv" else ",")


def write_csv(
    frames: Iterable[pd.DataFrame], file: BinaryIO | gzip.GzipFile, delimiter: str = ","
) -> None:
    """In UTF-8. Each distinct text is quoted once, where the csv module would scan every cell."""
    for block, frame in enumerate(frames):
        rows = zip(*(_cells(column, delimiter) for _, column in frame.items()), strict=True)
        lines = [] if block else [delimiter.join(_cell(name, delimiter) for name in frame.columns)]
        lines += map(delimiter.join, rows)
        if frame.shape[1] == 1:  # readers skip an empty line
            lines = [line or '""' for line in lines]
        file.write("\n".join([*lines, ""]).encode())


def _cells(column: Column, delimiter: str) -> list[str]:
    if column.dtype.kind == "f":
        values = column.to_numpy(np.float64, na_value=np.nan)
        return encoding.spell_numbers(np.ascontiguousarray(values))
    if column.dtype.kind in "iub" and not column.hasnans:
        return list(map(str, column.tolist()))
    codes, found = column.array.factorize()
    distinct = pd.Series(found).astype(str) if column.dtype.kind == "M" else found
    texts = [_cell(value, delimiter) for value in distinct.tolist()]
    cells: list[str] = np.array([*texts, ""], object)[codes].tolist()
    return cells


def _cell(value: Any, delimiter: str) -> str:
    """An apostrophe keeps a spreadsheet from running a name or a label as a formula."""
    text = str(value).replace("\r\n", "\n").replace("\r", "\n")
    risky = text.lstrip(" \n").startswith(("=", "+", "-", "@", "\t"))
    if risky and not isinstance(value, Real | timedelta) and not is_number(text):
        text = f"'{text}"
    if delimiter in text or '"' in text or "\n" in text:
        return '"' + text.replace('"', '""') + '"'
    return text
