import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import pyneuro
from pyneuro import plots
from pyneuro._core import spiking as native
from pyneuro.spiking import LIF, Machine, Network, PoissonSource, ScriptedSource, cuba
from tests.spiking.networks import assert_same, mixed

WATCHED = [45_000, 2500, 30_000, 2500]


def test_threads_and_pauses_change_no_bit():
    pyneuro.set_num_threads(1)
    network = mixed()
    whole = network.run(60, voltages=WATCHED)
    assert min(whole.rate(group) for group in network.populations) > 1
    pyneuro.set_num_threads(3)
    network, pieces = mixed(), []
    for threads, duration in (3, 20.1), (2, 0), (1, 0.1), (2, 19.8), (4, 20):
        pyneuro.set_num_threads(threads)
        pieces.append(network.run(duration, voltages=WATCHED))
    assert_same(whole, *pieces)
    assert network.time == pytest.approx(60)


def test_an_interrupted_network_stands_between_two_steps():
    def interrupt(*_):
        raise KeyboardInterrupt

    network = mixed()
    network.run(0)
    with pytest.raises(KeyboardInterrupt):
        network._simulation.run(10**7, np.empty(0, np.uint32), None, interrupt)
    unbroken = mixed()
    unbroken.run(network.time)
    assert_same(unbroken.run(5, voltages=WATCHED), network.run(5, voltages=WATCHED))


@given(st.integers(0, 2**32), st.integers(1, 40), st.integers(1, 300))
def test_delivery_equals_a_sum_over_spikes_and_synapses(seed, n_sources, n_cells):
    rng, network = np.random.default_rng(seed), Network(1, seed)
    times, senders = rng.integers(20, size=30), rng.integers(n_sources, size=30)
    sources = network.add(ScriptedSource(times, senders), n_sources)
    cells = network.add(LIF("delta", tau=1e9, rest=0, threshold=500), n_cells)
    matrix = sparse.random_array((n_sources, n_cells), density=0.3, random_state=seed % 99)
    made = [
        network.connect(sources, cells, probability=0.3, weight=(-1, 1), delay=(0, 5)),
        network.connect(sources, cells, in_degree=n_sources // 2, weight=-0.5, delay=3),
        network.connect(sources, cells, matrix=matrix, delay=matrix * 7),
    ]
    assert_allclose(made[2].weights().toarray(), matrix.toarray(), 1e-6)
    assert_array_equal(made[2].delays().toarray(), np.rint(matrix.toarray() * 7))
    jumps = np.zeros((30, n_cells))
    for projection in made:
        weights, delays = projection.weights().toarray(), projection.delays().toarray().astype(int)
        for time, sender in zip(times, senders, strict=True):
            jumps[time + 1 + delays[sender], np.arange(n_cells)] += weights[sender]
    assert_allclose(network.run(30, voltages=cells).voltages, jumps.cumsum(0), atol=2e-3)


@pytest.mark.parametrize("probability", [0.002, 0.3])
def test_connections_by_probability(isa, probability):
    network = Network(rng=0)
    cells = network.add(LIF(), 2000)
    joined = network.connect(cells[500:], cells[:1800], probability=probability, weight=1).weights()
    assert joined.has_canonical_format
    assert not joined.diagonal(500).any()
    assert abs(joined.nnz - probability * 1500 * 1800) < 4 * joined.nnz**0.5 + 1300 * probability
    for axis, choices in enumerate(joined.shape):
        binomial = choices * probability * (1 - probability)
        assert joined.sum(axis).var() == pytest.approx(binomial, rel=0.15)


def test_the_ends_of_probability():
    network = Network(rng=0)
    cells = network.add(LIF(), 301)
    counts = [len(network.connect(cells, cells, probability=p, weight=1)) for p in (0, 1e-320, 1)]
    assert counts == [0, 0, 301 * 300]
    assert len(network.connect(cells, cells, probability=1, weight=1, allow_self=True)) == 301**2


@pytest.mark.parametrize("degree", [0, 50, 399])
def test_connections_by_in_degree(degree):
    network = Network(rng=0)
    cells = network.add(LIF(), 2000)
    made = network.connect(cells[:400], cells, in_degree=degree, weight=1, delay=(0.5, 0.7))
    joined = made.weights()
    assert joined.has_canonical_format
    assert_array_equal(joined.sum(0), degree)
    assert not joined.diagonal().any()
    if degree == 50:
        assert joined.sum(1).var() == pytest.approx(2000 / 8 * 7 / 8, rel=0.25)
        assert_allclose(np.unique(made.delays().data), [0.5, 0.6, 0.7])


def test_a_seed_fixes_a_network():
    first, again, other = (cuba(500, seed).run(100).neurons.tolist() for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weight": 1}, "exactly one of"),
        ({"probability": 0.1}, "needs a weight"),
        ({"probability": 2, "weight": 1}, "probability must be"),
        ({"in_degree": 3, "weight": 1}, "from 0 to 2"),
        ({"in_degree": 1, "weight": [1, 2]}, "use a matrix"),
        ({"in_degree": 1, "weight": 1, "delay": -1}, "delay must be"),
        ({"matrix": np.ones((3, 2))}, "a row for each source"),
        ({"matrix": np.full((3, 3), np.inf)}, "matrix must be finite"),
        ({"matrix": np.eye(3), "weight": 1}, "drop weight"),
    ],
)
def test_bad_connections_are_named(options, message):
    network = Network()
    cells = network.add(LIF(), 3)
    with pytest.raises(ValueError, match=message):
        network.connect(cells, cells, **options)
    assert not network.projections


def test_misuse_is_named():
    network = Network()
    source, cells = network.add(PoissonSource(1)), network.add(LIF(), 3_000_000)
    for call, message in [
        (lambda: network.connect(cells, cells, probability=0.5, weight=1), "GB, which exceeds"),
        (lambda: network.poisson_input(source, 1, 1), "cannot be a target"),
        (lambda: network.poisson_input(Network().add(LIF()), 1, 1), "not a group of this"),
        (lambda: network.run(0.25), "steps of 0.1 ms"),
        (lambda: network.run(1, voltages=source), "without a voltage"),
        (lambda: network.run(1, voltages=[-1]), "numbered from 0"),
        (lambda: (network.run(0), network.add(LIF())), "has run"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_the_core_checks_a_matrix():
    for starts, columns in ([0, 1], [5]), ([0, 2], [0]), ([0, 2], [1, 0]):
        arrays = np.array(starts), np.array(columns, np.uint32), np.ones(len(columns), np.float32)
        with pytest.raises(ValueError, match="matrix"):
            native.Projection.from_matrix((0, 1), (0, 2), *arrays, None)


def test_plots():
    activity = Machine(neurons_per_core=4).map(cuba(400, 0)).run(102)
    dots, rate, links = Figure().subplots(3)
    shown = plots.raster(activity, range(50), ax=dots).lines[0].get_ydata()
    assert_array_equal(shown, activity.neurons[activity.neurons < 50])
    heights, edges, _ = plots.firing_rate(activity, ax=rate).patches[0].get_data()
    assert heights @ np.diff(edges) / 102 == pytest.approx(activity.rate())
    assert (
        plots.link_traffic(activity, ax=links).collections[0].get_array().sum()
        == activity.traffic.hops
    )
