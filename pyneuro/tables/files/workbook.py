"""Reads and writes spreadsheets."""

import datetime
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from pyneuro._base.extras import import_extra
from pyneuro.tables.cells import whole_if_possible
from pyneuro.tables.files.grid import Grid
from pyneuro.tables.files.layout import find_heading
from pyneuro.tables.names import Names, listing

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MAX_CELLS = 100_000_000
_MAX_ROWS, _MAX_COLUMNS, _MAX_TEXT = 1_048_576, 16_384, 32_767  # Excel's


def _as_text(cell: Any, decimal: str = ".") -> str:
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else repr(cell).replace(".", decimal)
    return "" if cell is None else str(cell).strip()


def column_of(cells: Iterable[Any], decimal: str | None = None) -> Any:
    """Python values, with None or "" for a blank, as numbers, dates, or else text."""
    values = [None if cell == "" else cell for cell in cells]
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {int, float} and not any(type(v) is int and abs(v) >= 2**53 for v in values):
        return whole_if_possible(np.array(values, np.float64))
    if kinds <= {datetime.date, datetime.datetime}:
        return np.array(values, "datetime64[us]")
    if kinds == {datetime.timedelta}:
        return np.array(values, "timedelta64[us]")
    return np.array([_as_text(value, decimal or ".") for value in values], object)


def _choose_sheet(book: Any, wanted: str | int | None, merges: bool) -> Any:
    def load(name: str) -> Any:
        return book.get_sheet_by_name(name, load_merged_cells=merges)

    names = Names(book.sheet_names)
    if wanted is not None:
        try:
            return load(names.find(str(wanted), by_number=True))
        except ValueError:
            raise ValueError(f"it has no sheet {wanted!r}, but {listing(names.all)}.") from None
    calamine = import_extra("python_calamine", "formats")
    shown = [
        load(sheet.name)
        for sheet in book.sheets_metadata
        if sheet.visible == calamine.SheetVisibleEnum.Visible
        and sheet.typ == calamine.SheetTypeEnum.WorkSheet
    ]
    # A sheet of one column or row is a cover or a note, if there is a table beside it.
    tables = [sheet for sheet in shown if min(sheet.height, sheet.width) > 1]
    tables = tables or [sheet for sheet in shown if sheet.height]
    if len(tables) > 1:
        names_found = listing([sheet.name for sheet in tables])
        raise ValueError(f"it has several sheets. Choose one with --sheet: {names_found}.")
    if not tables:
        raise ValueError("the file is empty.")
    return tables[0]


def read_workbook(
    path: Path, sheet: str | int | None, header: bool | None, decimal: str | None
) -> Grid:
    calamine = import_extra("python_calamine", "formats")
    merges = path.suffix.lower() != ".ods"  # of which the reader knows none
    try:
        with path.open("rb") as file:
            chosen = _choose_sheet(calamine.CalamineWorkbook.from_filelike(file), sheet, merges)
    except calamine.CalamineError as error:
        raise ValueError(f"it is not a workbook that can be opened ({error}).") from None
    if chosen.height * chosen.width > MAX_CELLS:
        size = f"{chosen.height:,} x {chosen.width:,}"
        raise ValueError(f"the sheet spans {size} cells. The limit is {MAX_CELLS:,}.")
    rows = chosen.to_python()
    top = [(i, [_as_text(cell) for cell in row]) for i, row in enumerate(rows[:200])]
    top = [(i, cells) for i, cells in top if any(cells)]
    heading = find_heading([cells for _, cells in top], header)
    first = top[heading.rows - 1][0] + 1 if heading.rows else 0
    for (upper, left), (lower, right) in chosen.merged_cell_ranges if merges else ():
        # A label that is merged down a column stands for each of those rows.
        row, column = upper - chosen.start[0], left - chosen.start[1]
        if left == right and first <= row < len(rows) and 0 <= column < chosen.width:
            for below in rows[row + 1 : row + 1 + lower - upper]:
                below[column] = rows[row][column]
    columns = [column_of(cells, decimal) for cells in zip(*rows[first:], strict=True)]
    frame = pd.DataFrame(dict(enumerate(columns)))
    frame.index += chosen.start[0] + first + 1
    return Grid(frame, heading.names, "row", decimal)


def write_workbook(frames: Iterable[pd.DataFrame], file: BinaryIO) -> None:
    options = {"constant_memory": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
    options |= {"remove_timezone": True, "nan_inf_to_errors": True}
    with import_extra("xlsxwriter", "formats").Workbook(file, options) as book:
        sheet, row = book.add_worksheet(), 0

        def write_text(_: Any, row: int, column: int, text: str, *style: Any) -> int:
            if len(text) > _MAX_TEXT:
                raise ValueError(f"A cell of a workbook holds at most {_MAX_TEXT:,} characters.")
            return int(sheet.write_string(row, column, text))  # never a formula or a link

        sheet.add_write_handler(str, write_text)
        for frame in frames:
            if row + len(frame) >= _MAX_ROWS or frame.shape[1] > _MAX_COLUMNS:
                raise ValueError(
                    f"A workbook holds {_MAX_ROWS - 1:,} rows of {_MAX_COLUMNS:,} columns. Write "
                    "CSV or Parquet instead."
                )
            if row == 0:
                sheet.write_row(0, 0, [str(name) for name in frame.columns])
                sheet.set_column(0, frame.shape[1] - 1, 19)  # narrower, a date shows as ####
            for cells in python_rows(frame):
                sheet.write_row(row := row + 1, 0, cells)


def python_rows(frame: pd.DataFrame) -> list[list[Any]]:
    """With None for a blank."""
    rows: list[list[Any]] = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    return rows
