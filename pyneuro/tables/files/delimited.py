"""Reads delimited text, in blocks of lines."""

import csv
import gzip
import io
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from pyneuro.tables.files.grid import Grid
from pyneuro.tables.files.layout import MAX_COLUMNS, find_heading
from pyneuro.tables.numbers import CODE, decimal_mark

# In order of preference: a comma may also be a decimal mark, and blanks may only pad the cells.
_DELIMITERS = ("\t", ";", "|", ",", None)
_SAMPLE_CHARACTERS = 100_000
_SAMPLE_LINES = 20  # at least
_LONGEST_CELL = 1000  # lines by which a block grows to close a quote
_USUAL_MISSING = ("", "?", "NA", "N/A", "NaN", "nan", "NULL")  # which the parser can take at once
_ZERO_PADDED = re.compile(r'0(?<![^\s,;|"]0)[0-9]+(?![^\s,;|"])')


def _rows(lines: list[str], delimiter: str | None) -> list[tuple[int, list[str]]]:
    """The number of lines above each row that is not empty, and its cells."""
    if delimiter is None:
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader(lines, delimiter=delimiter or " ", skipinitialspace=True)
    rows, start = [], 0
    for cells in reader:
        cells = [cell.strip() for cell in cells]
        if any(cells):
            rows.append((start, cells))
        start = reader.line_num
    return rows


def _choose_delimiter(lines: list[str]) -> str | None:
    """The one that cuts the most lines into the same number of cells, if that is several."""

    def agreement(delimiter: str | None) -> float:
        widths = Counter(len(cells) for _, cells in _rows(lines, delimiter))
        count = max((count for width, count in widths.items() if width > 1), default=0)
        # Blanks must do clearly better, since a title or a padded cell has some too.
        return (count if count >= widths.total() / 2 else 0) * (1 if delimiter else 0.75)

    best = max(_DELIMITERS, key=agreement)
    return best if agreement(best) else ","


def read_delimited(
    path: Path, header: bool | None, decimal: str | None, encoding: str, block_size: int | None
) -> Iterator[Grid]:
    """Blocks of about `block_size` characters, or the whole file as one."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding=encoding) as file:
        lines = file.readlines(_SAMPLE_CHARACTERS)
        lines += [file.readline() for _ in range(_SAMPLE_LINES - len(lines))]
        if "\0" in lines[0]:
            raise UnicodeError
        if re.fullmatch(r"sep=.\s*", lines[0]):  # Excel's hint
            delimiter, lines[0] = lines[0][4], "\n"
        else:
            delimiter = _choose_delimiter(lines[:100])
        rows = _rows(lines, delimiter)
        width = max((len(cells) for _, cells in rows), default=0)
        if width > MAX_COLUMNS:
            raise ValueError(f"it has {width:,} columns. The limit is {MAX_COLUMNS:,}.")
        heading = find_heading([cells for _, cells in rows], header, even=delimiter is None)
        body = rows[heading.rows :]
        if not body:
            return
        width = max(len(heading.names or []), *(len(cells) for _, cells in body))
        decimal = decimal or decimal_mark((c for _, cells in body for c in cells), delimiter)
        parser = _Parser(delimiter, decimal, width, body[0][0] + 1)
        for text in _blocks("".join(lines[body[0][0] :]), file, block_size):
            yield Grid(parser.parse(text), heading.names, "line", decimal, delimiter)


def _blocks(head: str, file: io.TextIOBase, size: int | None) -> Iterator[str]:
    while text := head + file.read(size) + file.readline():
        head, parts, open_quote = "", [text], text.count('"') % 2
        while open_quote and len(parts) < _LONGEST_CELL:
            parts.append(file.readline())
            open_quote ^= parts[-1].count('"') % 2
        yield "".join(parts)


class _Parser:
    def __init__(self, delimiter: str | None, decimal: str | None, width: int, line: int) -> None:
        self._delimiter, self._width, self._line = delimiter, width, line
        self._decimal = decimal if decimal not in (None, delimiter) else "."
        self._codes: set[int] = set()  # columns that stay text

    def parse(self, text: str) -> pd.DataFrame:
        # pandas would take the first row's extra cells for an index.
        for _, cells in _rows([text[: text.find("\n") + 1 or None]], self._delimiter):
            if len(cells) > self._width:
                raise self._too_many_cells(1)
        data = text.encode()
        frame = self._read(data, self._codes)
        # The parser drops leading zeros, and rounds long codes in a column that has a blank.
        suspects = [i for i, dtype in enumerate(frame.dtypes) if dtype.kind in "iuf"]
        if not _ZERO_PADDED.search(text):
            sizes = frame[suspects].abs().max()
            suspects = list(sizes.index[sizes >= 1e15])
        if suspects := [i for i in suspects if not (frame[i].head(1000) % 1 > 0).any()]:
            written = self._read(data, set(suspects))
            for i in suspects:
                if any(CODE.fullmatch(cell.strip()) for cell in written[i].dropna().unique()):
                    frame[i] = written[i]
                    self._codes.add(i)
        frame.index = pd.RangeIndex(self._line, self._line + len(frame))
        self._line += len(frame)
        return frame

    def _read(self, data: bytes, as_text: set[int]) -> pd.DataFrame:
        try:
            return pd.read_csv(
                io.BytesIO(data),
                sep=self._delimiter or r"\s+",
                decimal=self._decimal,
                header=None,
                names=range(self._width),
                skip_blank_lines=False,
                skipinitialspace=True,
                dtype=dict.fromkeys(as_text, str),
                keep_default_na=False,
                na_values=_USUAL_MISSING,
                low_memory=False,
            )
        except pd.errors.ParserError as error:
            if found := re.search(r"fields in line (\d+)", str(error)):
                raise self._too_many_cells(int(found[1])) from None
            if found := re.search(r"inside string starting at row (\d+)", str(error)):
                line = self._line + int(found[1])
                raise ValueError(f"line {line} opens a quote that is never closed.") from None
            raise

    def _too_many_cells(self, line: int) -> ValueError:
        line += self._line - 1
        return ValueError(f"line {line} has more cells than the table's {self._width}.")
