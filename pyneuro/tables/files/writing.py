"""Writes a table in the format that its file's name asks for."""

import csv
import gzip
import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from pyneuro._base.files import PathLike, atomic_file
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


def _as_text(cell: Any) -> Any:
    """Keeps a spreadsheet from running a name or a label as a formula."""
    if isinstance(cell, str) and "\r" in cell:  # which the csv module would leave unquoted
        cell = cell.replace("\r\n", "\n").replace("\r", "\n")
    risky = isinstance(cell, str) and cell.lstrip(" \n").startswith(("=", "+", "-", "@", "\t"))
    return f"'{cell}" if risky and not is_number(cell) else cell


def write_csv(
    frames: Iterable[pd.DataFrame], file: BinaryIO | gzip.GzipFile, delimiter: str = ","
) -> None:
    """In UTF-8."""
    for block, frame in enumerate(frames):
        text = io.StringIO()
        writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
        if block == 0:
            writer.writerow(map(_as_text, frame.columns))
        writer.writerows(zip(*(_cells(column) for _, column in frame.items()), strict=True))
        file.write(text.getvalue().encode())


def _cells(column: Column) -> list[Any]:
    """Python values, which the csv module writes several times as fast as pandas does."""
    if column.dtype.kind in "fiub" and not column.hasnans:
        return column.tolist()
    codes, found = column.array.factorize()
    texts = pd.Series(found).astype(str) if column.dtype.kind == "M" else found
    cells: list[Any] = np.array([*map(_as_text, texts.tolist()), ""], object)[codes].tolist()
    return cells
