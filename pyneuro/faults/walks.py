"""Reads the output of Net-SNMP's snmpwalk and snmpbulkwalk."""

import gzip
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from pyneuro._base.files import PathLike
from pyneuro.faults import mib

_LINE = re.compile(r"\s*([\w.:\[\]-]+)(?:\s*=|\s)\s*(.*)")
_TYPE = re.compile(
    r"(?:Wrong Type \(.*?\): )?(?:(INTEGER|Counter32|Counter64|Gauge32|Unsigned32|UInteger32"
    r"|Timeticks|STRING|Hex-STRING):\s*)?",
    re.IGNORECASE,
)
_ABSENT = ("no such ", "no more variables", "null")


def read_walk(path: PathLike, *, encoding: str | None = None) -> pd.DataFrame:
    """Read saved `snmpwalk` output, with numeric or symbolic names, gzipped too.

    Returns a row for each interface, and a column for each object that the diagnosis uses and the
    file has. Numbers are exact, as UInt64. Walks that were appended to one file give further rows.
    """
    polls: list[dict[tuple[str, int], Any]] = [{}]
    for number, name, instance, text in _entries(path, encoding):
        if (name, instance) in polls[-1]:
            polls.append({})
        try:
            polls[-1][name, instance] = _value(name, text)
        except ValueError as error:
            raise ValueError(f"{path}, line {number}: {error}") from None
    rows = [row for poll in polls for row in _rows(poll)]
    if not rows:
        raise ValueError(
            f"{path} has no interface objects. Save the output of `snmpwalk HOST 1.3.6.1.2.1`, "
            "with its names, and if it is not UTF-8, name its encoding, as in --encoding utf-16."
        )
    found = {name for row in rows for name in row}
    return pd.DataFrame(
        {
            name: pd.array(
                [row.get(name) for row in rows], "string" if name in mib.TEXTS else "UInt64"
            )
            for name in mib.OBJECTS
            if name in found
        }
    )


def is_walk(path: PathLike, encoding: str | None) -> bool:
    """Whether the file has a line of snmpwalk's about an object that is read."""
    return next(_entries(path, encoding), None) is not None


def _entries(path: PathLike, encoding: str | None) -> Iterator[tuple[int, str, int, str]]:
    """The line, object, instance and printed value of each object that is read."""
    opener: Any = gzip.open if Path(path).suffix.lower() == ".gz" else open
    try:
        # Agents send descriptions as bytes in any encoding, and no number depends on them.
        with opener(path, "rt", encoding=encoding or "utf-8-sig", errors="replace") as file:
            for number, line in enumerate(file, 1):
                if found := _LINE.match(line):
                    name, instance = mib.resolve_instance(found[1])
                    if name and instance.isdecimal() and len(instance) <= 10:
                        yield number, name, int(instance), found[2].rstrip()
    except (EOFError, LookupError, UnicodeError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"Cannot read {path}: {error}") from None


def _value(name: str, printed: str) -> int | str | None:
    typed: Any = _TYPE.match(printed)
    kind, text = (typed[1] or "").lower(), printed[typed.end() :]
    if not kind and text.lower().startswith(_ABSENT):
        return None
    if name in mib.TEXTS:
        if kind == "hex-string":
            return bytes.fromhex(text).decode(errors="replace").rstrip("\0")
        return text.removeprefix('"').removesuffix('"').replace('\\"', '"')
    if (value := mib.parse_number(name, text)) is None:
        raise ValueError(f"{name} is {printed[:60]!r}, which is not one of its values.")
    return value


def _rows(poll: dict[tuple[str, int], Any]) -> list[dict[str, Any]]:
    device = {name: poll[name, 0] for name in mib.OF_DEVICE if (name, 0) in poll}
    rows: dict[int, dict[str, Any]] = {}
    for (name, index), value in poll.items():
        if name in mib.OF_INTERFACE and value is not None:
            rows.setdefault(index, dict(device))[name] = value
    return [row | {"ifIndex": index} for index, row in sorted(rows.items())]
