"""A user's file, from which the commands take columns as numbers or as labels."""

import unicodedata
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pyneuro._base.types import Array, Floats
from pyneuro.tables.numbers import NUMBER
from pyneuro.tables.reading import read_lines

_TRUTH = {"true": 1, "false": 0}


def fold(text: Any) -> str:
    """Names and labels match whatever their letter case, spacing and way of storing accents."""
    return " ".join(unicodedata.normalize("NFC", str(text)).casefold().split())


def listing(names: Any) -> str:
    return ", ".join(map(repr, list(names)[:12])) + (", ..." if len(names) > 12 else "")


def _are_unnamed(names: Any) -> bool:
    return all(name.removeprefix("column_").isdigit() and name[0] == "c" for name in names)


class Sheet:
    def __init__(self, path: Path, header: bool | None, decimal: str | None, encoding: str) -> None:
        self.path = path
        self.frame = read_lines(path, header, decimal, encoding)
        self.names: list[str] = self.frame.columns.tolist()
        self._by_folded_name: dict[str, list[str]] = {}
        for name in self.names:
            self._by_folded_name.setdefault(fold(name), []).append(name)

    def find(self, wanted: str, *, by_number: bool = False) -> str:
        """The column of that name, or else of that number, counted from 1."""
        matches = self._by_folded_name.get(fold(wanted), [])
        if wanted in matches or len(matches) == 1:
            return wanted if wanted in matches else matches[0]
        if matches:
            raise ValueError(f"{wanted!r} could be any of {listing(matches)} in {self.path}.")
        if by_number and wanted.isdecimal() and 1 <= int(wanted) <= len(self.names):
            return self.names[int(wanted) - 1]
        found = f"Its columns are {listing(self.names)}."
        if _are_unnamed(self.names):
            found = f"It has {len(self.names)} columns and no header; if it has one, pass --header."
        raise ValueError(f"{self.path} has no column {wanted!r}. {found}")

    def inputs_for(self, model: Any, targets: list[str]) -> pd.DataFrame | Floats:
        """The model's input columns, by name, or in order if it learnt no names."""
        known = getattr(model, "feature_names_in_", None)
        names = [name for name in self.names if name not in targets]
        if known is not None and not (_are_unnamed(known) and len(names) == len(known)):
            names = [self.find(name) for name in known]
            if _are_unnamed(known) and len(self.names) != len(known) + 1:
                names = self.names  # numbers say nothing once the layout differs
        if len(names) != model.n_features_in_:
            raise ValueError(
                f"The model takes {model.n_features_in_} unnamed inputs, but {self.path} has "
                f"{len(names)} columns to offer."
            )
        values = self.numbers(names)
        return values if known is None else pd.DataFrame(values, columns=known, copy=False)

    def numbers(self, names: list[str]) -> Floats:
        """Those columns as finite floats."""
        table = self.frame[names]
        for name in table.columns[[dtype.kind == "O" for dtype in table.dtypes]]:
            table = table.assign(**{name: self._parse(name)})
        values = table.to_numpy(np.float64)
        if not (finite := np.isfinite(values)).all():
            row, column = divmod(int(finite.argmin()), len(names))
            fault = "has no value" if np.isnan(values[row, column]) else "is infinite"
            raise self._error(table.index[row], names[column], fault)
        return values

    def _parse(self, name: str) -> "pd.Series[Any]":
        text = self.frame[name]
        truths = text.str.casefold().map(_TRUTH)
        values = truths if truths.count() == text.count() else pd.to_numeric(text, errors="coerce")
        if len(unread := text[values.isna() & text.notna()]):
            # Point at the cell that spoils the column, in whichever way its numbers are written.
            strays = min(
                (
                    unread[~text.str.fullmatch(pattern.pattern, na=True)[unread.index]]
                    for pattern in NUMBER.values()
                ),
                key=len,
            )
            strays = strays if len(strays) else unread
            raise self._error(
                strays.index[0], name, f"holds {strays.iloc[0]!r}, which is not a number"
            )
        return values

    def labels(self, name: str, classes: Array | None = None) -> Array:
        """A column of classes, each in its commonest spelling, or as it stands in `classes`."""
        column = self.frame[name]
        if column.isna().any():
            raise self._error(column.isna().idxmax(), name, "has no value")
        if column.dtype.kind == "f" and (column % 1 == 0).all() and column.abs().max() < 2**53:
            column = column.astype(np.int64)
        if classes is None and column.dtype.kind in "iu":
            return column.to_numpy()
        codes, found = pd.factorize(column)
        if classes is None:
            counts = Counter(dict(zip(map(str, found), np.bincount(codes), strict=True)))
            spelling = {fold(label): label for label, _ in counts.most_common()[::-1]}
            return np.array([spelling[fold(label)] for label in found], dtype=object)[codes]
        spelt = [int(c) if isinstance(c, float) else c for c in classes.tolist()]
        position = {key(label): i for key in (fold, str) for i, label in enumerate(spelt)}
        positions = [position.get(str(label), position.get(fold(label))) for label in found]
        if unknown := [label for label, at in zip(found, positions, strict=True) if at is None]:
            raise ValueError(
                f"Column {name!r} of {self.path} has labels that the model does not know: "
                f"{listing(unknown)}. It knows {listing(spelt)}."
            )
        return classes.take(np.array(positions)[codes])

    def holds_classes(self, name: str) -> bool:
        """Text is classes. So are a few whole numbers, or up to 50 consecutive codes."""
        column = self.frame[name].dropna()
        if column.dtype.kind not in "fiu":
            # Numbers with a stray word among them are no classes. Reading them names the word.
            distinct = column.astype(str).unique()
            numbers = [c for c in distinct if any(p.fullmatch(c) for p in NUMBER.values())]
            return len(numbers) in (0, len(distinct)) or len(numbers) < 0.6 * len(distinct)
        count = column.nunique()
        if column.empty or (column % 1 != 0).any():
            return False
        consecutive = column.max() - column.min() == count - 1
        return count <= 2 or (count**2 <= len(column) and count <= (50 if consecutive else 10))

    def _error(self, line: Any, name: str, fault: str) -> ValueError:
        return ValueError(f"{self.path}, line {line}: column {name!r} {fault}.")
