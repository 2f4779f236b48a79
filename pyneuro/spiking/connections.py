"""Synapses and background input, from the user's terms to the core's."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pyneuro._base.arguments import require_whole
from pyneuro._base.memory import require_room
from pyneuro._base.types import Array
from pyneuro._core import spiking as native
from pyneuro.spiking.neurons import Group, numbers

_MOST_IN_A_STEP = 10_000  # background spikes into one neuron, on average


@dataclass(frozen=True, eq=False)
class Projection:
    """The synapses that one `connect` made. Its length is their number."""

    source: Group
    target: Group
    _native: native.Projection
    _dt: float

    def __len__(self) -> int:
        return self._native.size()

    def __repr__(self) -> str:
        return f"Projection({len(self):,} synapses from {self.source} to {self.target})"

    def weights(self) -> Any:
        """A SciPy CSR array of shape (sources, targets)."""
        return self._matrix(lambda weights, _: weights)

    def delays(self) -> Any:
        """The delays in ms, with the entries of `weights()`."""
        return self._matrix(lambda _, steps: steps * self._dt)

    def _matrix(self, values: Any) -> Any:
        from scipy import sparse

        starts, targets, weights, steps = self._native.arrays()
        entries = values(weights, steps), targets - self.target.start, starts
        return sparse.csr_array(entries, (len(self.source), len(self.target)))


def span(group: Group) -> tuple[int, int]:
    return group.start, len(group)


def by_rule(
    source: Group,
    target: Group,
    probability: float | None,
    in_degree: int | None,
    allow_self: bool,
    weight: Any,
    delay: Any,
    dt: float,
    seeds: list[int],
) -> native.Projection:
    if weight is None:
        raise ValueError("connect needs a weight.")
    weights, delays = _bounds("weight", weight), _steps(_bounds("delay", delay), dt).tolist()
    size = 4 + 4 * (weights[0] != weights[1]) + 2 * (delays[0] != delays[1])
    ranges = span(source), span(target)
    if probability is not None:
        if not 0 <= probability <= 1:
            raise ValueError(f"probability must be from 0 to 1. Got {probability!r}.")
        require_room(size * probability * len(source) * len(target), "These synapses")
        made = native.Projection.by_chance(*ranges, probability, allow_self, seeds[0])
    else:
        overlaps = source.start < target.stop and target.start < source.stop
        degree = require_whole("in_degree", in_degree, 0, len(source) - (overlaps > allow_self))
        require_room(size * degree * len(target), "These synapses")
        made = native.Projection.by_degree(*ranges, degree, allow_self, seeds[0])
    made.draw_weights(weights[0], weights[1], seeds[1])
    made.draw_delays(delays[0], delays[1], seeds[2])
    return made


def by_matrix(
    source: Group, target: Group, matrix: Any, delay: Any, dt: float, seed: int
) -> native.Projection:
    from scipy import sparse

    def checked(name: str, given: Any) -> Any:
        if np.shape(given) != (shape := (len(source), len(target))):
            raise ValueError(
                f"{name} needs a row for each source and a column for each target: {shape}. "
                f"Got {np.shape(given)}."
            )
        return sparse.csr_array(given, dtype=np.float64, copy=True)

    rows = checked("matrix", matrix)
    rows.sum_duplicates(), rows.eliminate_zeros()
    steps = None
    if sparse.issparse(delay) or np.ndim(delay) == 2:
        cells = rows.tocoo(copy=False).coords
        given = checked("delay", delay)[cells] if rows.nnz else []
        steps = _steps(numbers("delay", given), dt)
    made = native.Projection.from_matrix(
        span(source),
        span(target),
        rows.indptr.astype(np.int64),
        rows.indices.astype(np.uint32),
        numbers("matrix", rows.data).astype(np.float32),
        steps,
    )
    if steps is None:
        low, high = _steps(_bounds("delay", delay), dt).tolist()
        made.draw_delays(low, high, seed)
    return made


def background(target: Group, rate: float, weight: float, dt: float) -> native.Background:
    """The Poisson distribution as bounds on a 31-bit word."""
    rates, weights = numbers("rate", rate), numbers("weight", weight)
    if rates.size != 1 or weights.size != 1:
        raise ValueError("poisson_input takes one rate and one weight. Call it for each group.")
    if not 0 <= (mean := rates.item() * dt / 1000) <= _MOST_IN_A_STEP:
        raise ValueError(f"rate must be from 0 to {_MOST_IN_A_STEP * 1000 / dt:g} Hz. Got {rate}.")
    counts = np.arange(1, mean + 8 * mean**0.5 + 16)
    # log P(k) = log P(k - 1) + log(mean / k)
    logs = np.cumsum([-mean, *np.log(max(mean, 1e-300) / counts)])
    bounds = np.rint(np.cumsum(np.exp(logs)) * 2**31) - 1
    kept = bounds[(bounds >= 0) & (bounds < 2**31 - 1)].astype(np.int32)
    return native.Background(span(target), kept, int((bounds < 0).sum()), weights.item())


def _bounds(name: str, value: Any) -> Array:
    values = numbers(name, value)
    if values.shape not in ((1,), (2,)) or (values.size == 2 and not isinstance(value, tuple)):
        raise ValueError(
            f"{name} must be a number, or a tuple (low, high) to draw from. "
            "For a value of each synapse, use a matrix."
        )
    return np.array([values.min(), values.max()])


def _steps(delays: Array, dt: float) -> Array:
    steps = np.floor(delays / dt + 0.5)
    if np.any(delays < 0) or np.any(steps > native.MAX_DELAY):
        raise ValueError(f"delay must be from 0 to {native.MAX_DELAY * dt:g} ms.")
    return steps.astype(np.uint16)
