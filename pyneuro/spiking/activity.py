"""What a run recorded."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pyneuro._base.types import Array, Floats, Indices
from pyneuro.spiking.neurons import neuron_numbers


@dataclass(frozen=True, eq=False)
class Traffic:
    """The packets of a routed run.

    `links[x, y, link]` counts those that left a chip by that link, and `between_boards[a, b]` those
    that went from one board to another. `unicast_hops` is what the same spikes would have cost
    with a packet for each core that holds a target. `dropped` met a dead link.
    """

    packets: int
    links: Indices
    between_boards: Indices
    boards: Indices  # of each chip
    longest_path: int
    unicast_hops: int
    dropped: int

    @property
    def hops(self) -> int:
        return int(self.links.sum())

    @property
    def saving(self) -> float:
        """The share of unicast's hops that multicast spared. Below 0, it cost more."""
        return 1 - self.hops / self.unicast_hops if self.unicast_hops else 0.0

    def __repr__(self) -> str:
        return (
            f"{self.packets:,} packets made {self.hops:,} hops, on paths of up to "
            f"{self.longest_path}. {self.dropped:,} were dropped.\n"
            f"The busiest link carried {self.links.max():,}, and {self.between_boards.sum():,} "
            f"hops were between boards.\n"
            f"Unicast would make {self.unicast_hops:,} hops: multicast saves {self.saving:.1%}."
        )


@dataclass(frozen=True, eq=False)
class Activity:
    """The spikes from `start` to `stop`: neuron `neurons[k]` fired at `times[k]`, in order of time.

    `voltages` has a row for each of `step_times`, and a column for each of the neurons `watched`.
    A routed run also has its `traffic`.
    """

    times: Floats
    neurons: Array
    voltages: Array
    watched: Indices
    start: float
    stop: float
    dt: float
    n_neurons: int
    traffic: Traffic | None = None

    @property
    def step_times(self) -> Floats:
        steps = round(self.start / self.dt) + np.arange(len(self.voltages))
        return np.asarray(steps * self.dt)

    def rates(self) -> Floats:
        """Each neuron's rate in Hz."""
        counts = np.bincount(self.neurons, minlength=self.n_neurons)
        return np.asarray(counts * (1000 / ((self.stop - self.start) or np.inf)))

    def rate(self, neurons: Any = slice(None)) -> float:
        """The mean rate in Hz of all neurons, or of a group or list of them."""
        return float(self.rates()[neuron_numbers(neurons, self.n_neurons)].mean())

    def __repr__(self) -> str:
        return (
            f"Activity({len(self.times):,} spikes of {self.n_neurons:,} neurons from "
            f"{self.start:g} to {self.stop:g} ms, {self.rate():.3g} Hz)"
        )
