"""Reads and writes Parquet."""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import pandas as pd

from pyneuro._base.extras import import_extra
from pyneuro.tables.files.grid import Grid

SUFFIXES = (".parquet", ".pq")


def read_parquet(path: Path, block_cells: int | None) -> Iterator[Grid]:
    """Blocks of about that many cells, or the whole file as one."""
    with path.open("rb") as file:
        table, row = import_extra("pyarrow.parquet", "formats").ParquetFile(file), 1
        width = max(table.metadata.num_columns, 1)
        blocks = table.iter_batches(block_cells // width + 1) if block_cells else [table.read()]
        for block in blocks:
            frame = block.to_pandas(date_as_object=False)
            frame = frame.reset_index(drop=frame.index.names == [None])
            names = [str(name) for name in frame.columns]
            frame.columns = pd.RangeIndex(len(names))
            frame.index = pd.RangeIndex(row, row := row + len(frame))
            yield Grid(frame, names, "row", typed=True)


def write_parquet(frames: Iterable[pd.DataFrame], file: BinaryIO) -> None:
    arrow, parquet = import_extra("pyarrow", "formats"), import_extra("pyarrow.parquet", "formats")
    with contextlib.ExitStack() as stack:
        writer = None
        for frame in frames:
            table = arrow.Table.from_pandas(frame, preserve_index=False)
            writer = writer or stack.enter_context(parquet.ParquetWriter(file, table.schema))
            writer.write_table(table.cast(writer.schema))
