"""Reads a table of any format into a DataFrame."""

import csv
import gzip
import itertools
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pyneuro._base.files import PathLike
from pyneuro.tables import dates, numbers
from pyneuro.tables.cells import Cells, MissingCodes, holds_text, whole_if_possible
from pyneuro.tables.files import dbase, delimited, parquet, workbook
from pyneuro.tables.files.grid import Grid
from pyneuro.tables.files.layout import Naming, without_totals
from pyneuro.tables.names import Names, as_list

BLOCK_SIZE = 8_000_000  # characters, or ten for each cell


def read_table(
    path: PathLike,
    *,
    sheet: str | int | None = None,
    missing: Any = (),
    text: str | Sequence[str] = (),
    header: bool | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a table as its owner saved it: delimited text, gzipped too, xlsx, Parquet or dBASE.

    The delimiter, a title, the header, the decimal mark and the dates are worked out. Empty rows,
    a row of units or totals, and blanks round cells are dropped. Without a header, the columns are
    called "column_1" and so on. A date that reads either way, or a stray word in a column of
    numbers or dates, raises a ValueError that names the cell.

    Parameters
    ----------
    sheet : str, int or None
        A workbook's sheet: its name, or its number from 1. Needed if several hold a table.
    missing : a value, or a list of them
        Codes that stand for a blank, such as -200, besides "?", "NA" and the like.
    text : str or list of str
        Columns that mix numbers or dates with words on purpose.
    header : bool or None
        Whether the first row holds names, if that is not to be worked out.
    decimal : {".", ","} or None
        The decimal mark, likewise. It is needed only when every number reads both ways.
    dayfirst : bool or None
        Whether 03/04/2005 is in April. It is needed only when every date reads both ways.
    encoding : str or None
        By default UTF-8, or the code page that a dBASE file names.
    """
    source = Source(
        path, sheet=sheet, missing=missing, header=header, decimal=decimal, encoding=encoding
    )
    frame = source.read()
    names = Names(frame.columns, str(path))
    as_given = {names.find(name) for name in as_list(text)}
    for name, column in list(frame.items()):
        if name not in as_given and holds_text(column) and column.dtype != "category":
            cells = Cells.of(column, MissingCodes.of(()))
            if dates.look_like_dates(cells.texts, or_clocks=False):
                if found := dates.try_dates(cells, dayfirst):
                    frame[name] = found.values
            elif cells.meant_as_numbers():
                frame[name] = cells.as_numbers(decimal)
    return frame.reset_index(drop=True)


@dataclass(frozen=True)
class Source:
    """A file, and what the user says of it.

    Its frames are indexed by line, so that an error can point into the file. Dates that are written
    as text stay so, and no cell is refused yet: a column that is not used may hold anything.
    """

    path: PathLike
    _: KW_ONLY
    sheet: str | int | None = None
    missing: Any = ()
    header: bool | None = None
    decimal: str | None = None
    encoding: str | None = None

    def read(self) -> pd.DataFrame:
        [frame] = self._frames(None)
        return frame

    def blocks(self) -> Iterator[pd.DataFrame]:
        """The rows a few megabytes at a time. Workbooks and dBASE files come whole."""
        return self._frames(BLOCK_SIZE)

    def _frames(self, block_size: int | None) -> Iterator[pd.DataFrame]:
        if self.decimal not in (None, *numbers.NUMBER):
            raise ValueError(f"The decimal mark must be '.' or ','. Got {self.decimal!r}.")
        try:
            naming = None
            for grid, following in itertools.pairwise(
                itertools.chain(self._grids(Path(self.path), block_size), [None])
            ):
                assert grid is not None
                frame = self._tidy(grid, last=following is None)
                if len(frame):
                    naming = naming or Naming(grid.header)
                    yield naming.apply(frame).rename_axis(f"{self.path}, {grid.unit}")
            if naming is None:
                raise ValueError("it has no rows of data.")
        except UnicodeError:
            raise ValueError(
                f"{self.path} is not text in the encoding {self.encoding or 'utf-8'}. Save it as "
                "CSV UTF-8, or name its encoding, as in --encoding cp1252 or --encoding utf-16."
            ) from None
        except (
            ValueError,
            LookupError,
            EOFError,
            csv.Error,
            zlib.error,
            gzip.BadGzipFile,
        ) as error:
            raise ValueError(f"Cannot read {self.path}: {str(error).strip()}") from None

    def _grids(self, path: Path, block_size: int | None) -> Iterable[Grid]:
        suffix = path.suffix.lower()
        if suffix in workbook.SUFFIXES:
            return [workbook.read_workbook(path, self.sheet, self.header, self.decimal)]
        if self.sheet is not None:
            raise ValueError("only a workbook has sheets.")
        if suffix in (".dbf", *parquet.SUFFIXES) and self.header is False:
            raise ValueError("this format always names its columns.")
        if suffix in parquet.SUFFIXES:
            return parquet.read_parquet(path, block_size and block_size // 10)
        if suffix == ".dbf":
            return [dbase.read_dbase(path, self.encoding)]
        encoding = self.encoding or "utf-8-sig"
        return delimited.read_delimited(path, self.header, self.decimal, encoding, block_size)

    def _tidy(self, grid: Grid, *, last: bool) -> pd.DataFrame:
        if grid.typed:
            return self._blank_out_codes(grid.frame)
        missing = MissingCodes.of(self.missing, numbers.MISSING)

        def with_types(frame: pd.DataFrame) -> pd.DataFrame:
            frame = frame.copy(deep=False)
            for i in [i for i, dtype in enumerate(frame.dtypes) if dtype.kind == "O"]:
                frame[i] = Cells.of(frame[i], missing).typed(grid.decimal, grid.delimiter)
            return frame

        frame = with_types(grid.frame)
        filled = frame.notna().to_numpy().any(axis=1)
        frame = frame if filled.all() else frame.iloc[np.flatnonzero(filled)]
        frame = without_totals(frame) if last else frame
        if 0 < len(frame) < len(grid.frame):  # the rows that went had changed the columns' types
            frame = with_types(frame)
            for i in [i for i, dtype in enumerate(frame.dtypes) if dtype.kind == "f"]:
                frame[i] = whole_if_possible(frame[i].to_numpy())
        return self._blank_out_codes(frame)

    def _blank_out_codes(self, frame: pd.DataFrame) -> pd.DataFrame:
        missing = MissingCodes.of(self.missing, ())
        for i, column in list(frame.items()) if missing.words else ():
            if holds_text(column):
                coded = Cells.of(column, missing).codes < 0
            else:
                coded = column.isin(missing.values).to_numpy() & np.bool(column.dtype.kind in "iuf")
            if coded.any():
                frame[i] = column.mask(coded)
        return frame
