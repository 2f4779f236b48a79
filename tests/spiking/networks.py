import numpy as np
from numpy.testing import assert_array_equal

from pyneuro.spiking import LIF, Izhikevich, Network, PoissonSource


def mixed(n=20_000):
    """Every kind of synapse and delay, and large enough to be cut among five threads."""
    network = Network(rng=1)
    sources = network.add(PoissonSource(40), n // 9 + 1)
    cells, jumpers = network.add(LIF(drive=9), n), network.add(LIF("delta", drive=5), n)
    spikers = network.add(Izhikevich(drive=4), n // 3 + 5)
    network.connect(sources, cells, probability=180 / n, weight=(-1, 3), delay=(0, 4))
    network.connect(cells, jumpers, in_degree=20, weight=0.7, delay=1.3)
    network.connect(jumpers[7:-9], cells[11:], probability=10 / n, weight=-1.1)
    network.connect(jumpers, spikers, probability=10 / n, weight=(0, 4), delay=0.2)
    network.connect(spikers, jumpers, in_degree=5, weight=-0.3, delay=(1, 2))
    network.poisson_input(jumpers[5:], 900, 0.2)
    return network


def assert_same(whole, *pieces):
    for name in ("times", "neurons", "voltages"):
        assert_array_equal(np.concatenate([getattr(p, name) for p in pieces]), getattr(whole, name))
