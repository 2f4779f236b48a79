from collections.abc import Callable, Sequence
from typing import TypeAlias

from . import _Array, _Native

_Range: TypeAlias = tuple[int, int]  # first, count

MAX_NEURONS: int
MAX_DELAY: int

class Projection(metaclass=_Native):
    def __init__(self, *args: object, **kwargs: object) -> None: ...
    @staticmethod
    def by_chance(
        sources: _Range, targets: _Range, probability: float, allow_self: bool, seed: int, /
    ) -> Projection: ...
    @staticmethod
    def by_degree(
        sources: _Range, targets: _Range, degree: int, allow_self: bool, seed: int, /
    ) -> Projection: ...
    @staticmethod
    def from_matrix(
        sources: _Range,
        targets: _Range,
        starts: _Array,
        columns: _Array,
        weights: _Array,
        delays: _Array | None,
        /,
    ) -> Projection: ...
    def draw_weights(self, low: float, high: float, seed: int, /) -> None: ...
    def draw_delays(self, low: int, high: int, seed: int, /) -> None: ...
    def size(self) -> int: ...
    # The rows' starts, and each synapse's target, weight and delay.
    def arrays(self) -> tuple[_Array, _Array, _Array, _Array]: ...

class Population(metaclass=_Native):
    def __init__(
        self,
        model: str,
        neurons: _Range,
        coefficients: _Array,
        reset: _Array,
        recovery_jump: _Array,
        refractory: _Array,
        script_steps: _Array,
        script_neurons: _Array,
        /,
    ) -> None: ...

class Background(metaclass=_Native):
    def __init__(self, neurons: _Range, bounds: _Array, least: int, weight: float, /) -> None: ...

class Layout(metaclass=_Native):
    def __init__(
        self,
        shape: tuple[int, int],
        cores_per_chip: int,
        neurons_per_core: int,
        neurons: int,
        filled: _Array,
        dead: _Array,
        /,
    ) -> None: ...
    def core_keys(self) -> _Array: ...
    # Each chip's flat table, its entries before minimising, and each neuron's unicast hops.
    def map(
        self,
        projections: Sequence[Projection],
        table_size: int,
        synapses_per_core: int,
        minimize: bool,
        /,
    ) -> tuple[list[_Array], _Array, _Array]: ...

class Fabric(metaclass=_Native):
    def __init__(self, layout: Layout, tables: Sequence[_Array], /) -> None: ...
    # Each link's packets; the packets sent and dropped; the longest path.
    def traffic(self) -> tuple[_Array, int, int, int]: ...

class Simulation(metaclass=_Native):
    def __init__(
        self,
        populations: Sequence[Population],
        projections: Sequence[Projection],
        backgrounds: Sequence[Background],
        v: _Array,
        recovery: _Array,
        seed: int,
        /,
    ) -> None: ...
    def steps_done(self) -> int: ...
    def set_coefficients(self, population: int, coefficients: _Array, /) -> None: ...
    # Each step's number of spikes, their neurons, and the watched neurons' heights.
    def run(
        self,
        steps: int,
        watched: _Array,
        fabric: Fabric | None,
        progress: Callable[..., None] | None,
        /,
    ) -> tuple[_Array, _Array, _Array]: ...
