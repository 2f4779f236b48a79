from collections.abc import Callable

from . import Dataset, History, Network, TrainOptions, _Array

def merge_summaries(first: _Array, second: _Array) -> _Array: ...
def curvature(
    network: Network, weights: _Array, data: Dataset, options: TrainOptions
) -> _Array: ...
def train(
    network: Network,
    weights: _Array,
    rows: int,
    weight: float,
    sums: Callable[[_Array, bool], _Array],
    options: TrainOptions,
    progress: Callable[[int, float], None] | None,
) -> History: ...
