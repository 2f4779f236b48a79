"""Numbers as people write them: with a decimal point or comma, and with grouped thousands."""

import re
from collections.abc import Iterable

MISSING = ("", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null")
SPACERS = " '\u00a0\u202f\u2019"  # what may stand between thousands, besides a point or comma
MINUS = "\u2212"


def _pattern(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{grouping}{SPACERS}][0-9]{{3}})+"
    digits = rf"(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+"
    return re.compile(rf"[-+{MINUS}]?(?:(?:{digits})(?:[eE][-+{MINUS}]?[0-9]+)?|[iI]nf)")


NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in NUMBER.values())


def plain_digits(decimal: str) -> dict[int, str | int | None]:
    """The `str.translate` table that turns a number into Python's spelling."""
    grouping = "," if decimal == "." else "."
    return dict(str.maketrans(decimal + MINUS, ".-", grouping + SPACERS))


def decimal_mark(cells: Iterable[str], delimiter: str | None) -> str:
    """The mark that the cells use. Raises if all that have one read both ways, like 1,234."""
    votes, doubtful = {".": 0, ",": 0}, ""
    for cell in cells:
        if "." in cell or "," in cell:
            marks = [mark for mark, pattern in NUMBER.items() if pattern.fullmatch(cell)]
            if len(marks) == 1:
                votes[marks[0]] += 1
            elif marks and "," not in doubtful:
                doubtful = cell
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    # Files with semicolons come from places where a point may group thousands.
    if doubtful and delimiter != "," and ("," in doubtful or delimiter == ";"):
        raise ValueError(
            f"{doubtful!r} may have decimals or grouped thousands. Name the decimal mark: "
            "--decimal '.' or --decimal ','."
        )
    return "."
