from collections.abc import Sequence

from . import BlockStep, _Array, _Native, _Table

class Labels(metaclass=_Native):
    def __init__(self, codes: _Array, weight: _Array | None, classes: int) -> None: ...
    @property
    def totals(self) -> _Array: ...

def add_moments(
    x: _Table, labels: Labels, factor: _Array, columns: _Array, products: _Array, largest: _Array
) -> None: ...
def merge_moments(
    columns: _Array, products: _Array, other_columns: _Array, other_products: _Array
) -> None: ...
def category_counts(x: _Table, labels: Labels) -> list[tuple[_Array, _Array]]: ...
def solve_covariances(
    products: _Array,
    weight: _Array,
    rows: _Array,
    factor: _Array,
    varies_within: _Array,
    shrinkage: float | None,
) -> tuple[_Array, _Array]: ...
def quadratic(inputs: int, bias: _Array, means: _Array, whiten: _Array) -> BlockStep: ...
def independent(
    inputs: int,
    bias: _Array,
    normal: _Array,
    means: _Array,
    spreads: _Array,
    categorical: _Array,
    values: Sequence[_Array],
    tables: Sequence[_Array],
) -> BlockStep: ...
def presence(inputs: int, bias: _Array, weights: _Array, threshold: float) -> BlockStep: ...
