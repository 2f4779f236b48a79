import copy
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from pyneuro.swarm import Swarm, minimize, rastrigin, sphere
from tests.swarm.problems import METHODS, assert_same_run, every_method

BOX = [(-5, 4)] * 3


def step(swarm, constrained=False):
    points = swarm.ask()
    swarm.tell(rastrigin(points), abs(points.sum(1) - 1) - 0.01 if constrained else None)
    return points


@every_method
def test_it_takes_the_same_steps_as_minimize(method):
    swarm = Swarm(BOX, method=method, max_evals=2001, rng=3)
    while not swarm.done:
        step(swarm)
    assert_same_run(swarm.result, minimize(rastrigin, BOX, method=method, max_evals=2001, rng=3))
    with pytest.raises(RuntimeError, match="over, after 2001"):
        swarm.ask()


@pytest.mark.parametrize("constrained", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        *({"method": method} for method in METHODS),
        {"integrality": [0, 1, 0], "n_particles": 7},
        {"method": "standard", "topology": "random", "inertia": (0.9, 0.4)},
        {"method": "hybrid", "topology": "ring", "inertia": "adaptive"},
    ],
    ids=str,
)
def test_it_resumes_exactly_from_every_step(options, constrained):
    straight = Swarm(BOX, max_evals=6000, rng=0, **options)
    resumed = copy.deepcopy(straight)
    while not straight.done:
        np.testing.assert_array_equal(step(resumed, constrained), step(straight, constrained))
        resumed = pickle.loads(pickle.dumps(resumed))
    np.testing.assert_equal(dict(resumed.result), dict(straight.result))


@pytest.fixture
def saved(tmp_path):
    swarm = Swarm(BOX, rng=0)
    for _ in range(9):
        step(swarm)
    swarm.save(tmp_path / "swarm")
    return tmp_path / "swarm"


def test_a_file_saved_between_ask_and_tell(saved):
    swarm = Swarm.load(saved)
    points = swarm.ask()
    swarm.save(saved)
    twin = Swarm.load(saved)
    for each in (swarm, twin):
        each.tell(sphere(points))
    np.testing.assert_array_equal(twin.ask(), swarm.ask())


@every_method
def test_files_of_format_1_resume(method):
    """Each was saved after 40 calls of `step`, on four particles with max_evals=2000 and rng=0."""
    swarm = Swarm.load(Path(__file__).with_name("format1") / f"{method}.safetensors")
    before = swarm.result
    assert (before.nit, before.fun) == (40, pytest.approx(rastrigin(before.x)))
    while not swarm.done:
        step(swarm)
    assert swarm.nfev == 2000
    assert swarm.result.fun <= before.fun


def test_damaged_and_foreign_files_are_refused(saved):
    whole = saved.read_bytes()
    flipped = whole[:-99] + bytes([whole[-99] ^ 1]) + whole[-98:]
    for content in (whole[:-1], b"", flipped, safetensors.numpy.save({"x": np.zeros(1)})):
        saved.write_bytes(content)
        with pytest.raises(ValueError, match="not a saved Swarm, or is damaged"):
            Swarm.load(saved)
    header = {"pyneuro.swarm": json.dumps({"format_version": 99})}
    saved.write_bytes(safetensors.numpy.save({"state": np.zeros(1)}, header))
    with pytest.raises(ValueError, match="format version 99"):
        Swarm.load(saved)


@every_method
def test_a_spoilt_state_is_refused_or_harmless(method):
    rng, swarm, refused = np.random.default_rng(0), Swarm(BOX, method=method, rng=0), 0
    for _ in range(300):
        step(swarm)
        saved = swarm.__getstate__()
        state = saved["state"]
        state[rng.integers(len(state), size=3)] = rng.choice([np.nan, -1, 0, 1, 5, 1e18, np.inf])
        twin = object.__new__(Swarm)
        try:
            twin.__setstate__(saved)
        except ValueError:
            refused += 1
            continue
        assert all(step(twin).shape[1] == 3 for _ in range(4))
    assert refused


@every_method
def test_without_a_budget_it_goes_on(method):
    swarm = Swarm([(-5, 5)], method=method, rng=0)
    while swarm.nfev < 9000:
        step(swarm)
    assert not swarm.done
    assert swarm.result.fun < 1e-6


def test_calls_out_of_turn_change_nothing():
    swarm = Swarm(BOX, rng=0)
    with pytest.raises(RuntimeError, match="no result before"):
        swarm.result  # noqa: B018
    with pytest.raises(RuntimeError, match="Call ask first"):
        swarm.tell(np.zeros(30))
    points = swarm.ask()
    swarm.ask()[:] = 0
    with pytest.raises(ValueError, match=r"costs has shape \(29,\)"):
        swarm.tell(np.zeros(29))
    np.testing.assert_array_equal(step(swarm), points)
    with pytest.raises(RuntimeError, match="Call ask first"):
        swarm.tell(np.zeros(30))
