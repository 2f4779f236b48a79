from collections.abc import Callable, Sequence
from typing import Any

from . import BlockStep, _Array, _Native, _Scaling

MOST_VALUES: int

class Cost(metaclass=_Native):
    def __init__(self, *args: Any, **kwargs: Any) -> None: ...
    def of_rows(self, x: _Array) -> _Array: ...

_Tidy = Callable[[Any, int], _Array]

def test_cost(name: str, dims: int) -> Cost: ...
def compiled_cost(capsule: object, wide: bool, takes_data: bool, threads: int) -> Cost: ...
def plain_cost(function: Callable[[_Array], Any], tidy: _Tidy) -> Cost: ...
def vectorised_cost(function: Callable[[_Array], Any], tidy: _Tidy) -> Cost: ...

class Search(metaclass=_Native):
    def __init__(
        self,
        low: Sequence[float],
        high: Sequence[float],
        integer: Sequence[bool],
        starts: Sequence[Sequence[float]],
        method: str,
        particles: int,
        planned: int,
        limited: bool,
        seed: int,
        inertia: tuple[float, float],
        adaptive: bool,
        c1: float,
        c2: float,
        topology: str,
        max_velocity: float,
        selection: float,
        crossover: float,
        mutation: float,
    ) -> None: ...
    @property
    def done(self) -> bool: ...
    @property
    def asked(self) -> int: ...
    @property
    def evaluations(self) -> int: ...
    @property
    def steps(self) -> int: ...
    @property
    def coefficients(self) -> list[float] | None: ...
    def ask(self) -> _Array: ...
    def tell(self, cost: _Array, violation: _Array | None) -> None: ...
    def run(
        self,
        cost: Cost,
        goal: float,
        seconds: float,
        callback: Callable[[], bool] | None,
        progress: Callable[[int, float], None] | None,
    ) -> str: ...
    def best(self) -> tuple[_Array, float, float]: ...
    def history(self) -> tuple[_Array, _Array]: ...
    def state(self) -> _Array: ...
    def restore(self, state: _Array) -> None: ...

def cluster(
    x: _Array,
    scaling: _Scaling,
    weight: _Array | None,
    clusters: int,
    particles: int,
    max_iter: int,
    patience: int,
    tol: float,
    seed: int,
    progress: Callable[[int, float], None] | None,
) -> tuple[_Array, float, list[float], bool]: ...
def mixed_kernel(
    landmarks: _Array, mix: float, slope: float, degree: int, gamma: float
) -> BlockStep: ...
def center_distances(centers: _Array, nearest: bool) -> BlockStep: ...
