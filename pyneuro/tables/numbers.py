"""Numbers as people write them: with either decimal mark, grouped, as money or as percentages."""

import re
from collections.abc import Iterable

# In lower case. They match in any.
MISSING = frozenset(
    ["", "?", "na", "n/a", "nan", "null", "<na>"]
    + [f"#{error}" for error in ("n/a", "div/0!", "value!", "ref!", "name?", "num!", "null!")]
)
SPACERS = " '\u00a0\u202f\u2019"  # what may stand between thousands, besides a point or comma
MINUS = "\u2212"
CURRENCIES = "$\u20ac\u00a3\u00a5\u20b9"
# Leading zeros, or more digits than a float holds, make a code and not a number.
CODE = re.compile("0[0-9]+|[0-9]{16,}")


def _pattern(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{grouping}{SPACERS}][0-9]{{3}})+"
    digits = rf"(?:(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    sign = f"[-+{MINUS}]"
    amount = (
        rf"(?:[{CURRENCIES}]\s?{sign}?{digits}|{digits}(?:\s?[%{CURRENCIES}]|[eE]{sign}?[0-9]+)?)"
    )
    return re.compile(rf"{sign}?(?:{amount}|(?i:inf|infinity))|\({amount}\)|{amount}-")


NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_TO_PLAIN = {
    decimal: str.maketrans(decimal + MINUS, ".-", grouping + SPACERS + CURRENCIES)
    for decimal, grouping in (".,", ",.")
}


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in NUMBER.values())


def to_number(cell: str, decimal: str) -> float:
    """The value of a cell that matches `NUMBER[decimal]`."""
    plain = cell.translate(_TO_PLAIN[decimal])
    sign = -1 if plain.endswith((")", "-")) else 1  # as accountants write it
    return sign * float(plain.lstrip("(").rstrip(")-").replace("%", "e-2"))


def decimal_mark(cells: Iterable[str], delimiter: str | None) -> str | None:
    """The mark that the cells use, if any. Raises if they all read both ways, like 1,234."""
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
    return "." if doubtful else None
