import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import pyneuro
from pyneuro.spiking import LIF, Machine, Network, ScriptedSource, cuba
from tests.spiking.networks import assert_same, mixed

STEPS = [(1, 0), (1, 1), (0, 1), (-1, 0), (-1, -1), (0, -1)]


def follow(mapping, key, chip, dead=()):
    """A naive router: the cores that a packet reaches, and the links that it takes."""
    (width, height), cores, links = mapping.machine.shape, [], []
    packets = [(*chip, None)]
    while packets:
        x, y, heading = packets.pop()
        matches = [route for k, mask, route in mapping.tables[x, y].tolist() if key & mask == k]
        route = matches[0] if matches else 0 if heading is None else 1 << heading
        cores += [(x, y, core) for core in range(18) if route >> 6 + core & 1]
        for link, (east, north) in enumerate(STEPS):
            if route >> link & 1:
                there = (x + east) % width, (y + north) % height
                assert (x, y, link) not in dead
                assert (*there, (link + 3) % 6) not in dead
                links.append((x, y, link))
                packets.append((*there, link))
        assert len(links) < width * height
    return cores, links


def torus_distance(a, b, width, height):
    x, y = (b[0] - a[0]) % width, (b[1] - a[1]) % height
    return min(max(x, y), width - x + y, x + height - y, max(width - x, height - y))


@settings(max_examples=120)
@given(st.integers(0, 2**32))
def test_every_key_reaches_exactly_its_cores_once(seed):
    rng = np.random.default_rng(seed)
    width, height, per_chip, per_core = rng.integers(1, [8, 8, 5, 4]).tolist()
    dead = [tuple(rng.integers([width, height, 6]).tolist()) for _ in range(rng.integers(5))]
    dead = dead if min(width, height) > 2 else []  # four dead links cannot cut such a torus
    n = int(rng.integers(width * height * per_chip * per_core)) + 1
    network = Network(rng=seed)
    cells = network.add(LIF(drive=1000, refractory=9), n)  # each fires once
    chance = min(rng.choice([0.5, 2, 30]) / n, 1)
    joined = network.connect(cells, cells, probability=chance, weight=0, allow_self=True).weights()
    sizes = {"cores_per_chip": per_chip, "neurons_per_core": per_core, "board": (2, 3)}
    machine = Machine(width, height, dead_links=dead, **sizes)
    plain, short = (machine.map(network, minimize=m) for m in (False, True))
    assert (short.entries <= plain.entries).all()
    assert (plain.entries == short.unminimized).all()
    places, keys = [tuple(place) for place in short.places().tolist()], short.keys().tolist()
    assert len(set(keys)) == n
    targets = [{places[to] for to in row} for row in np.split(joined.indices, joined.indptr[1:-1])]
    counts = np.zeros((width, height, 6), int)
    for neuron, place in enumerate(places):
        first = neuron // per_core * per_core
        wanted = sorted(set().union(*targets[first : first + per_core]))
        for mapping in (plain, short):
            cores, links = follow(mapping, keys[neuron], place[:2], dead)
            assert sorted(cores) == wanted
        for link in links:
            counts[link] += 1
    traffic = short.run(1).traffic
    assert (traffic.links == counts).all()
    assert traffic.dropped == 0
    if not dead:
        distances = [
            torus_distance(place, core, width, height)
            for place, cores in zip(places, targets, strict=True)
            for core in cores
        ]
        assert traffic.unicast_hops == sum(distances)
        assert traffic.longest_path == max(distances, default=0)


@pytest.mark.parametrize("threads", [1, 2, 3])
def test_routed_and_direct_runs_give_identical_spikes(threads):
    pyneuro.set_num_threads(1)
    direct = mixed().run(40, voltages=[2500, 45_000])
    pyneuro.set_num_threads(threads)
    network = mixed()
    mapping = Machine(neurons_per_core=53, dead_links=[(0, 0, "E"), (3, 2, 1)]).map(network)
    assert mapping.machine.boards.max() > 0
    pieces = [one.run(t, voltages=[2500, 45_000]) for one, t in [(network, 20), (mapping, 20)]]
    assert_same(direct, *pieces)
    assert pieces[1].traffic.between_boards.sum() > 0


def relay(**options):
    """A source on chip (0, 0), whose one target is three chips to the east."""
    network = Network()
    source, cells = network.add(ScriptedSource([1, 5])), network.add(LIF("delta"), 7)
    network.connect(source, cells[2], probability=1, weight=20)
    return Machine(8, 1, board=(2, 1), cores_per_chip=1, neurons_per_core=1, **options).map(network)


def test_a_straight_path_needs_entries_only_at_its_ends():
    mapping = relay()
    assert mapping.entries.ravel().tolist() == [1, 0, 0, 1, 0, 0, 0, 0]
    assert mapping.tables[3, 0].tolist() == [[0, 0xFFFFF800, 1 << 6]]
    activity = mapping.run(10)
    assert activity.neurons.tolist() == [0, 3, 0, 3]
    traffic = activity.traffic
    assert (traffic.packets, traffic.hops, traffic.longest_path, traffic.saving) == (2, 6, 3, 0)
    assert sparse.dok_array(traffic.between_boards).items() == {(0, 1): 2}.items()


def test_a_routed_run_obeys_the_tables_and_the_links():
    mapping = relay()
    mapping.tables[2, 0] = np.array([[0, 0, 0], [0, 0, 1]])  # the first match swallows all
    assert mapping.run(10).neurons.tolist() == [0, 0]
    activity = relay().run(10, failed_links=[(2, 0, "w")])
    assert (activity.neurons.tolist(), activity.traffic.dropped) == ([0, 0], 2)
    mapping = relay()
    mapping.tables[3, 0][0, 2] |= 1  # on round the ring
    with pytest.raises(ValueError, match=r"to chip \(0, 0\) twice"):
        mapping.run(10)


def test_trees_go_round_dead_links():
    activity = relay(dead_links=[(1, 0, "E"), (1, 0, "NE")]).run(10)
    assert (activity.neurons.tolist(), activity.traffic.longest_path) == ([0, 3, 0, 3], 5)


def test_minimising_makes_a_network_fit():
    network, machine = cuba(4000, 0), Machine(neurons_per_core=32, table_size=16)
    with pytest.raises(
        ValueError, match=r"router of chip \(0, 0\) needs 125 entries, and holds 16"
    ):
        machine.map(network, minimize=False)
    mapping = machine.map(network)
    assert "Without merging it would have 125" in str(mapping)
    assert mapping.run(50).traffic.saving > 0.9


def test_what_cannot_fit_is_named():
    network, ring = cuba(4000, 0), [(0, 1, link) for link in range(6)]
    for machine, message in [
        (Machine(1, 1, cores_per_chip=2), "Neuron 512 finds no core"),
        (Machine(synapses_per_core=9), r"on core 0 of chip \(0, 0\) have 2\d+ synapses"),
        (Machine(neurons_per_core=32, dead_links=ring), r"cut core \d+ of chip \(0, 1\) off"),
    ]:
        with pytest.raises(ValueError, match=message):
            machine.map(network)
    mapping = Machine().map(network)
    network.add(LIF())
    with pytest.raises(ValueError, match="has changed"):
        mapping.run(1)


@pytest.mark.parametrize(
    "options",
    [
        {"width": 4},
        {"width": 100, "height": 100},
        {"cores_per_chip": 19},
        {"board": 48},
        {"width": 2, "height": 2, "dead_links": [(2, 0, 0)]},
        {"width": 2, "height": 2, "dead_links": [(0, 0, "NW")]},
    ],
)
def test_a_bad_machine_is_refused(options):
    with pytest.raises(ValueError, match=r"must be|at most|dead link"):
        Machine(**options)
