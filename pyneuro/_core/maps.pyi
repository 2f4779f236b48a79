from . import BlockStep, _Array, _Native, _Scaling

class Codebook(metaclass=_Native):
    def __init__(self, weights: _Array) -> None: ...
    # Each row's unit, its distance, and if asked for, the runner-up.
    def match(
        self, x: object, scaling: _Scaling, runner_up: bool
    ) -> tuple[_Array, _Array, _Array] | None: ...
    def accumulate(
        self,
        x: object,
        scaling: _Scaling,
        weight: _Array | None,
        missing: bool,
        units: _Array | None,
    ) -> _Array | None: ...
    def step(self, values: _Array, takes_missing: bool) -> BlockStep: ...

class Lattice(metaclass=_Native):
    def __init__(
        self, rows: int, cols: int, hexagonal: bool, toroidal: bool, bubble: bool
    ) -> None: ...
    def batch_step(self, weights: _Array, sums: _Array, radius: float) -> _Array: ...
    def online_steps(
        self,
        weights: _Array,
        x: _Array,
        scaling: _Scaling,
        order: _Array,
        radii: _Array,
        rates: _Array,
        single: bool,
    ) -> _Array: ...
