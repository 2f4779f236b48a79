"""Matching the names of columns, and labels, as people type them."""

import re
import unicodedata
from collections.abc import Collection, Hashable, Iterable
from typing import Any

_UNNAMED = re.compile("column_[0-9]+")
_INVISIBLE = dict.fromkeys([0, 0x200B, 0xFEFF])


def fold(text: Any) -> str:
    """The same for texts that differ only in letter case, spacing or how accents are stored."""
    plain = unicodedata.normalize("NFKC", str(text)).translate(_INVISIBLE)
    return " ".join(plain.casefold().split())


def listing(names: Collection[Any], most: int = 12) -> str:
    return ", ".join(map(repr, list(names)[:most])) + (", ..." if len(names) > most else "")


def as_list(given: Any) -> list[Any]:
    """A parameter that takes one value or several."""
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return list(given) if several else [] if given is None else [given]


def are_unnamed(names: Iterable[Any]) -> bool:
    """Whether they are the names that a file without a header gets."""
    return all(_UNNAMED.fullmatch(str(name)) for name in names)


class Names:
    """A table's column names."""

    def __init__(self, names: Iterable[Hashable], table: str = "The table") -> None:
        self.all: list[Any] = list(names)
        self._table, self._exact = table, set(self.all)
        self._folded: dict[str, list[Any]] | None = None

    def get(self, wanted: Hashable) -> Any:
        """The column of that name, or None."""
        if wanted in self._exact:
            return wanted
        if self._folded is None:
            self._folded = {}
            for name in self.all:
                self._folded.setdefault(fold(name), []).append(name)
        matches = self._folded.get(fold(wanted), [None])
        if len(matches) > 1:
            raise ValueError(f"{wanted!r} could be any of {listing(matches)}.")
        return matches[0]

    def find(self, wanted: Hashable, *, by_number: bool = False) -> Any:
        """The column of that name, or else of that number, counted from 1."""
        if (found := self.get(wanted)) is not None:
            return found
        if by_number and str(wanted).isdecimal() and 1 <= int(str(wanted)) <= len(self.all):
            return self.all[int(str(wanted)) - 1]
        hint = f"Its columns are {listing(self.all)}."
        if are_unnamed(self.all):
            hint = f"It has {len(self.all)} columns and no header; if it has one, pass --header."
        raise ValueError(f"{self._table} has no column {wanted!r}. {hint}")
