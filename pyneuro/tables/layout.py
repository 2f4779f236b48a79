"""Works out a text table's layout from its first lines."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from pyneuro.tables.numbers import MISSING, decimal_mark, is_number

# In order of preference: a comma may also be a decimal mark, and blanks may only pad the cells.
_DELIMITERS = ("\t", ";", "|", ",", None)
_ZERO_PADDED = re.compile("0[0-9]+")


@dataclass(frozen=True)
class Layout:
    delimiter: str | None  # None for runs of blanks
    decimal: str
    first_line: int  # the number of lines above the data
    width: int
    header: list[str] | None
    codes: list[int]  # columns with leading zeros, which are kept as text


def _rows(lines: list[str], delimiter: str | None) -> list[tuple[int, int, list[str]]]:
    """The first line, the line after the last, and the cells of each row that is not empty."""
    if delimiter is None:
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader(lines, delimiter=delimiter or " ", skipinitialspace=True)
    rows, start = [], 0
    for cells in reader:
        cells = [cell.strip() for cell in cells]
        if any(cells):
            rows.append((start, reader.line_num, cells))
        start = reader.line_num
    return rows


def _choose_delimiter(lines: list[str]) -> str | None:
    """The one that cuts the most lines into the same number of cells, if that is several."""

    def agreement(delimiter: str | None) -> float:
        widths = Counter(len(cells) for *_, cells in _rows(lines, delimiter))
        count = max((count for width, count in widths.items() if width > 1), default=0)
        # Blanks must do clearly better, since a title or a padded cell has some too.
        return (count if count >= widths.total() / 2 else 0) * (1 if delimiter else 0.75)

    best = max(_DELIMITERS, key=agreement)
    return best if agreement(best) else ","


def _is_header(cells: list[str], body: list[list[str]]) -> bool:
    filled = [cell for cell in cells if cell not in MISSING]
    if not any(map(is_number, filled)):
        return True
    if len(filled) > 2 and filled == [str(i) for i in range(len(filled))]:
        return True  # pandas' names for unnamed columns
    for column, cell in enumerate(cells):  # a word that stands above numbers
        below = [row[column] for row in body if column < len(row) and row[column] not in MISSING]
        if cell not in MISSING and not is_number(cell) and below and all(map(is_number, below)):
            return True
    return False


def find_layout(lines: list[str], header: bool | None, decimal: str | None) -> Layout:
    """`header` and `decimal` are the user's choices, or None."""
    if lines and re.fullmatch(r"sep=.\s*", lines[0]):  # Excel's hint
        delimiter: str | None = lines[0][4]
        lines = ["", *lines[1:]]
    else:
        delimiter = _choose_delimiter(lines[:100])
    rows = _rows(lines, delimiter)
    if not rows:
        raise ValueError("the file is empty.")

    # A title is a line of words that fills at most half of the columns, or is cut differently.
    usual_width = Counter(len(cells) for *_, cells in rows[::-1]).most_common(1)[0][0]
    most_filled = max(sum(map(bool, cells)) for *_, cells in rows if len(cells) == usual_width)
    for _, _, cells in rows[:-1]:
        filled = [cell for cell in cells if cell]
        fits = len(filled) > most_filled / 2 and (delimiter or len(cells) == usual_width)
        fits = fits or (not cells[0] and len(filled) == most_filled - 1)
        if (fits and not cells[0].startswith("# ")) or is_number(filled[0]):
            break
        rows = rows[1:]

    (start, end, top), body = rows[0], [cells for *_, cells in rows[1:]]
    if header is None:
        header = _is_header(top, body)
    if not header:
        body.insert(0, top)
    return Layout(
        delimiter=delimiter,
        decimal=decimal or decimal_mark((cell for cells in body for cell in cells), delimiter),
        first_line=end if header else start,
        width=max(map(len, [top, *body])),
        header=top if header else None,
        codes=sorted(
            {i for row in body for i, cell in enumerate(row) if _ZERO_PADDED.fullmatch(cell)}
        ),
    )
