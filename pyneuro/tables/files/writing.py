"""Writes a table in the format that its file's name asks for."""

import gzip
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

from pyneuro._base.files import PathLike, atomic_file
from pyneuro.tables.cells import holds_text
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
    risky = isinstance(cell, str) and cell.lstrip(" \n").startswith(
        ("=", "+", "-", "@", "\t", "\r")
    )
    return f"'{cell}" if risky and not is_number(cell) else cell


def write_csv(
    frames: Iterable[pd.DataFrame], file: BinaryIO | gzip.GzipFile, delimiter: str = ","
) -> None:
    """In UTF-8."""
    for block, frame in enumerate(frames):
        safe = frame.copy(deep=False)
        for position, (_, column) in enumerate(frame.items()):
            if holds_text(column) and any(_as_text(c) is not c for c in column.unique().tolist()):
                safe.isetitem(position, column.astype(object).map(_as_text).array)
        header: Any = block == 0 and [_as_text(name) for name in frame.columns]
        text = safe.to_csv(sep=delimiter, index=False, header=header, lineterminator="\n")
        file.write(text.encode())
