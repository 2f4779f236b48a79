from typing import Any, TypeAlias

from numpy.typing import NDArray

_Array: TypeAlias = NDArray[Any]
_Rule: TypeAlias = dict[str, float]  # binary, low, high

def add_rows(
    starts: _Array,
    columns: _Array,
    stored: _Array,
    rows: _Array,
    labels: _Array,
    weight: _Array | None,
    rule: _Rule,
    totals: _Array,
    first_totals: _Array,
    tallies: _Array,
) -> bool: ...
def add_columns(
    starts: _Array,
    rows: _Array,
    stored: _Array,
    first: int,
    last: int,
    labels: _Array,
    weight: _Array | None,
    rule: _Rule,
    totals: _Array,
    zeros: _Array,
) -> bool: ...
def add_dense(
    X: _Array, labels: _Array, weight: _Array | None, rule: _Rule, totals: _Array
) -> bool: ...
def score(
    counts: _Array,
    sizes: _Array,
    frequency: _Array,
    method: str,
    average: bool,
    first: int,
    last: int,
    out: _Array,
) -> None: ...
