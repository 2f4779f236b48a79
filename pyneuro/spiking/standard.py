"""The field's benchmark networks."""

import numpy as np

from pyneuro._base.arguments import require_whole
from pyneuro._core.spiking import MAX_NEURONS
from pyneuro.spiking.network import Network
from pyneuro.spiking.neurons import LIF


def cuba(
    n_neurons: int = 4000, rng: int | np.random.Generator | None = None, *, synapses: float = 80
) -> Network:
    """Vogels and Abbott's network with current synapses, which fires at about 5.6 Hz.

    Four fifths of the neurons are excitatory. Each has `synapses` inputs on average, at any size.
    """
    n, rng = require_whole("n_neurons", n_neurons, 2, MAX_NEURONS), np.random.default_rng(rng)
    if not synapses >= 0:
        raise ValueError(f"synapses must be at least 0. Got {synapses!r}.")
    network = Network(0.1, rng)
    cells = network.add(LIF(rest=-49, reset=-60, refractory=5, v=rng.uniform(-60, -50, n)), n)
    for sources, weight in (cells[: n * 4 // 5], 1.62), (cells[n * 4 // 5 :], -9):
        network.connect(sources, cells, probability=min(synapses / (n - 1), 1), weight=weight)
    return network


def brunel(
    n_neurons: int = 12_500,
    rng: int | np.random.Generator | None = None,
    *,
    g: float = 5,
    eta: float = 2,
) -> Network:
    """Brunel's sparse network with delta synapses, which fires at about 38 Hz by default.

    `g` is the strength of inhibition over excitation, and `eta` the outside input over that which
    alone reaches the threshold. A neuron has 1000 excitatory and 250 inhibitory inputs. Below
    12,500 neurons it has a tenth of each kind, and the rates differ.
    """
    n = require_whole("n_neurons", n_neurons, 2, MAX_NEURONS)
    network, jump, n_excitatory = Network(0.1, rng), 0.1, n * 4 // 5
    cells = network.add(LIF("delta", rest=0, threshold=20, reset=10, v=0), n)
    for sources, most, weight in (cells[:n_excitatory], 1000, 1), (cells[n_excitatory:], 250, -g):
        degree = min(len(sources) // 10, most)
        network.connect(sources, cells, in_degree=degree, weight=weight * jump, delay=1.5)
    network.poisson_input(cells, eta * 10_000, jump)  # 10 kHz x 0.1 mV x 20 ms is the threshold
    return network
