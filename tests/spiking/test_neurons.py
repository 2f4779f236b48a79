import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from pyneuro.spiking import LIF, Izhikevich, Network, PoissonSource, ScriptedSource, brunel, cuba
from tests.spiking import small_network as small


@pytest.mark.parametrize("synapse", ["current", "conductance", "delta"])
@pytest.mark.parametrize("dt", [0.1, 0.01])
def test_a_driven_neuron_follows_the_closed_form(isa, synapse, dt):
    network = Network(dt)
    network.add(LIF(synapse, tau=15, rest=-65, threshold=-50, reset=-70, refractory=3, drive=22))
    activity = network.run(200, voltages=[0])
    rise = 15 * np.log(27 / 7)
    before = activity.step_times < rise
    expected = -43 - 27 * np.exp(-activity.step_times[before] / 15)
    assert_allclose(activity.voltages[before, 0], expected, atol=2e-3)
    assert activity.times[0] == pytest.approx(np.floor(rise / dt) * dt)
    assert_allclose(np.diff(activity.times), 3 + activity.times[0])
    assert len(activity.times) == 8
    held = (activity.step_times > rise) & (activity.step_times < rise + 2.9)
    assert_array_equal(activity.voltages[held], -70)


@pytest.mark.parametrize(("weight", "tau"), [(3, 5), (-3, 10), (3, 20)])
def test_a_current_synapse_gives_the_closed_form_potential(weight, tau):
    network = Network()
    source = network.add(ScriptedSource([1.0]))
    cell = network.add(LIF(tau=20, tau_e=tau if weight > 0 else 1, tau_i=tau if weight < 0 else 1))
    network.connect(source, cell, probability=1, weight=weight, delay=2.5)
    activity = network.run(60, voltages=cell)
    t = (activity.step_times - 3.6).clip(0)  # the spike's step, the delay, and that step's end
    shape = t / 20 * np.exp(-t / 20)
    if tau != 20:
        shape = tau / (20 - tau) * (np.exp(-t / 20) - np.exp(-t / tau))
    assert_allclose(activity.voltages[:, 0], -60 + weight * shape, atol=1e-4)


def test_a_small_network_gives_brian2s_spike_times(isa):
    network, groups = Network(), {}
    for kind, drive in small.DRIVES.items():
        model = (
            Izhikevich(drive=drive)
            if kind == "izhikevich"
            else LIF(kind, tau=small.TAUS, drive=drive)
        )
        groups[kind] = network.add(model, small.N)
    groups["script"] = network.add(ScriptedSource(*small.SCRIPT), small.N)
    for (source, target), (weights, delays) in small.SYNAPSES.items():
        network.connect(groups[source], groups[target], matrix=weights, delay=delays)
    activity = network.run(small.DURATION)
    steps = np.rint(activity.times * 10)
    expected = json.loads((Path(__file__).parent / "brian2_spikes.json").read_text())
    found = {
        k: [steps[activity.neurons == n].tolist() for n in np.array(groups[k])] for k in expected
    }
    assert found == expected
    assert min(sum(map(len, trains)) for trains in expected.values()) > 20


def test_standard_networks_fire_at_their_known_rates():
    assert cuba(4000, 0).run(1000).rate() == pytest.approx(5.6, rel=0.1)
    network = brunel(rng=0)
    network.run(100)
    assert network.run(200).rate() == pytest.approx(38, rel=0.1)


def test_the_conductance_benchmark_fires_at_its_known_rate():
    rng = np.random.default_rng(0)
    network = Network(rng=0)
    cells = network.add(
        LIF("conductance", refractory=5, drive=20, v=rng.uniform(-60, -50, 4000)), 4000
    )
    network.connect(cells[:3200], cells, probability=0.02, weight=0.6)
    network.connect(cells[3200:], cells, probability=0.02, weight=-6.7)
    assert network.run(1000).rate() == pytest.approx(20.5, rel=0.15)


@pytest.mark.parametrize("synapse", ["current", "conductance", "delta"])
def test_each_neuron_has_its_own_parameters_wherever_it_lies(isa, synapse):
    rng = np.random.default_rng(0)
    own = {
        "tau": rng.uniform(5, 30, 333),
        "drive": rng.uniform(15, 30, 333),
        "threshold": rng.uniform(-52, -48, 333),
        "reset": rng.uniform(-70, -55, 333),
        "refractory": rng.uniform(0, 9, 333),
    }
    together = Network()
    together.add(LIF(drive=50), 3)  # so that the vectors are not aligned
    cells = together.add(LIF(synapse, **own), 333)
    voltages = together.run(80, voltages=cells).voltages
    for at in (0, 12, 13, 150, 332):
        alone = Network()
        alone.add(LIF(synapse, **{name: values[at] for name, values in own.items()}))
        activity = alone.run(80, voltages=0)
        assert_array_equal(activity.voltages[:, 0], voltages[:, at])
        assert len(activity.times)


def test_poisson_sources(isa):
    network = Network(rng=0)
    network.add(PoissonSource(np.repeat([0, 20, 500, 10_000], 100)), 400)
    activity = network.run(1000)
    rates = activity.rates().reshape(4, 100)
    assert_allclose(rates.mean(1), [0, 20, 500, 10_000], rtol=0.07)
    assert rates[2].var() == pytest.approx(500 * 0.95, rel=0.35)
    busy = (activity.neurons >= 200) & (activity.neurons < 300)
    in_a_step = np.bincount(np.rint(activity.times[busy] * 10).astype(int))
    assert in_a_step.var() == pytest.approx(100 * 0.05 * 0.95, rel=0.06)  # they are independent


@pytest.mark.parametrize("mean", [0.01, 2, 900])
def test_poisson_input_has_poisson_counts(isa, mean):
    network = Network(rng=0)
    cells = network.add(LIF("delta", tau=1e9, rest=0, threshold=1), 1001)
    network.poisson_input(cells, mean * 10_000, -1)
    counts = np.rint(-np.diff(network.run(20, voltages=cells).voltages, axis=0)).astype(int)
    shares = np.cumsum(np.bincount(counts.ravel())) / counts.size
    assert_allclose(shares, stats.poisson.cdf(np.arange(len(shares)), mean), atol=0.004)
    for a, b in (counts[1:], counts[:-1]), (counts[:, 1:], counts[:, :-1]):
        assert abs(np.corrcoef(a.ravel(), b.ravel())[0, 1]) < 0.01


def test_a_script_is_played_in_order():
    network = Network()
    network.add(ScriptedSource([0.7, 0.3, 0.3, 0.3, 9], [0, 1, 1, 0, 0]), 2)
    network.add(ScriptedSource([0.5]), 2)
    activity = network.run(1)
    assert_allclose(activity.times, [0.3, 0.3, 0.3, 0.5, 0.5, 0.7])
    assert activity.neurons.tolist() == [0, 1, 1, 2, 3, 0]
    assert network.run(9).times.tolist() == [9]


def test_drive_and_rate_change_between_runs():
    network = Network(rng=0)
    cells, sources = network.add(LIF(), 6), network.add(PoissonSource(0), 2)
    assert not len(network.run(50).times)
    network.set(cells[2:4], drive=[30, 40])
    network.set(sources, rate=1000)
    assert np.flatnonzero(network.run(50).rates()).tolist() == [2, 3, 6, 7]
    with pytest.raises(ValueError, match="Only drive of a LIF"):
        network.set(cells, tau=3)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LIF("alpha"), "synapse must be"),
        (LIF(tau=0), "tau is in ms"),
        (LIF(tau=[1, 2]), "tau needs 1 or 3 values"),
        (LIF(drive=np.nan), "drive must be finite"),
        (LIF(rest=-49), "must be below threshold"),
        (LIF("delta", tau_e=3), "tau_e has no meaning"),
        (LIF(refractory=-1), "refractory must be"),
        (Izhikevich(c=40), "below the peak"),
        (PoissonSource(20_000), "rate must be from 0 to 10000"),
        (ScriptedSource([1], [3]), "from 0 to 2"),
        (ScriptedSource([1, 2], [0]), "same length"),
    ],
)
def test_bad_parameters_are_named(model, message):
    network = Network()
    with pytest.raises(ValueError, match=message):
        network.add(model, 3)
    assert network.n_neurons == 0
