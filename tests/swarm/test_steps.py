"""The kernels, and the rules of each method, as seen through ask and tell."""

import numpy as np
import pytest
from scipy import stats

import pyneuro
from pyneuro import _core, swarm
from pyneuro.swarm import Swarm, minimize
from tests.swarm.problems import TWINS, assert_same_run, bowl, every_method


@pytest.mark.parametrize("name", TWINS)
@pytest.mark.parametrize(
    ("rows", "dims"), [(1, 1), (3, 2), (17, 7), (700, 13), (5, 1000), (900, 150)]
)
def test_native_functions_match_their_formulas(isa, name, rows, dims):
    X = np.random.default_rng(0).uniform(-30, 30, (rows, dims))
    function = getattr(swarm, name)
    np.testing.assert_allclose(function(X), TWINS[name](X), rtol=1e-12, atol=1e-13)
    assert function(X[-1]) == function(np.asfortranarray(X))[-1]
    assert function(np.full(dims, name == "rosenbrock")) == 0


def test_native_functions_on_odd_input(isa):
    assert swarm.rastrigin([1e-10]) == pytest.approx(1e-20 * (1 + 20 * np.pi**2))
    assert swarm.ackley([1e17, 2.0**52 + 1]) == 20
    assert all(np.isnan(getattr(swarm, name)([1, np.nan])) for name in TWINS)
    assert swarm.sphere(np.empty((0, 3))).shape == (0,)
    with pytest.raises(ValueError, match="takes a point or rows"):
        swarm.sphere(3.0)


def flight(steps, costs, dims=40, **options):
    """The positions of 50 particles in a box of +-1, told costs(step, positions)."""
    usual = {} if options.get("method") == "ga" else {"method": "standard", "max_velocity": 1}
    options = usual | {"n_particles": 50, "rng": 0} | options
    search, seen = Swarm([(-1, 1)] * dims, **options), []
    for step in range(steps):
        seen.append(search.ask())
        search.tell(costs(step, seen[-1]))
    return np.array(seen)


def first_is_best(step, rows):
    return np.arange(len(rows)) + 1000.0 * step  # and no particle ever gains


def assert_uniform(shares):
    assert shares.min() >= -1e-9
    assert shares.max() <= 1 + 1e-9
    assert stats.kstest(shares.ravel(), "uniform").pvalue > 1e-3


def test_the_first_points_are_a_latin_hypercube():
    cells = np.floor((flight(1, first_is_best)[0] + 1) * 25)
    np.testing.assert_array_equal(np.sort(cells, axis=0).T, np.tile(np.arange(50), (40, 1)))


def test_the_social_pull_is_drawn_anew_for_each_coordinate_and_step(isa):
    x = flight(3, first_is_best, inertia=0, c1=0, c2=1)
    r = np.diff(x, axis=0)[:, 1:] / (x[0, 0] - x[:2, 1:])
    assert_uniform(r)
    for a, b in [(r[0], r[1]), (r[:, 1:], r[:, :-1]), (r[..., 1:], r[..., :-1])]:
        assert abs(np.corrcoef(a.ravel(), b.ravel())[0, 1]) < 0.07


def test_the_cognitive_pull_and_the_inertia(isa):
    x = flight(3, first_is_best, inertia=0.4, c1=0.7, c2=0)
    v = np.diff(x, axis=0)
    assert_uniform((v[1] - 0.4 * v[0]) / (0.7 * (x[0] - x[1])))


def test_a_particle_remembers_only_a_gain(isa):
    x = flight(3, lambda step, rows: step * (np.arange(50) % 3 - 0.5), inertia=0.4, c1=0.7, c2=0)
    v = np.diff(x, axis=0)
    np.testing.assert_array_equal((abs(v[1] - 0.4 * v[0]) < 1e-15).all(1), np.arange(50) % 3 == 0)


def test_falling_and_adaptive_inertia(isa):
    small = {"c1": 0, "c2": 0, "max_velocity": 1e-7, "dims": 1}
    v = np.diff(flight(10, first_is_best, inertia=(0.9, 0.4), max_evals=500, **small), axis=0)
    np.testing.assert_allclose((v[1:] / v[:-1])[:, 0, 0], 0.9 - 0.05 * np.arange(2, 10), 1e-5)
    assert abs(v).max() == pytest.approx(2e-7)
    for count in (50, 203):  # ranked by counting, and by sorting; ties go by number
        costs = np.random.default_rng(0).integers(20, size=count)
        x = flight(3, lambda *_, c=costs: c, inertia="adaptive", n_particles=count, **small)
        v, ranks = np.diff(x, axis=0), stats.rankdata(costs, "ordinal") - 1
        np.testing.assert_allclose((v[1] / v[0])[:, 0], 0.4 + 0.5 * ranks / (count - 1), 1e-5)


@pytest.mark.parametrize("topology", ["ring", "random"])
def test_particles_follow_a_better_neighbour(isa, topology):
    start, moved = flight(2, first_is_best, inertia=0, c1=0, c2=1, topology=topology)
    low, high = np.minimum(start[:, None], start), np.maximum(start[:, None], start)
    guides = ((low <= moved[:, None]) & (moved[:, None] <= high)).all(2).argmax(1)
    guides = np.where((moved == start).all(1), np.arange(50), guides)
    if topology == "ring":
        np.testing.assert_array_equal(guides, [0, *range(48), 0])
    else:
        assert (guides <= np.arange(50)).all()
        assert 1 < np.count_nonzero(guides == 0) <= 4
        assert len(set(guides)) > 10


def test_selection_copies_the_better_half_and_breeding_keeps_each_pairs_mean():
    still = {"method": "hybrid", "inertia": 0, "c1": 0, "c2": 0}
    start, selected = flight(2, first_is_best, crossover=0, **still)
    np.testing.assert_array_equal(selected, np.tile(start[:25], (2, 1)))
    start, bred = flight(
        2, first_is_best, selection=0, crossover=1, n_particles=2, dims=999, **still
    )
    np.testing.assert_allclose(bred.sum(0), start.sum(0), atol=1e-15)
    assert_uniform((bred[0] - start[0]) / (start[1] - start[0]))


def test_genetic_children_come_from_better_parents_and_mutate_at_the_rate():
    parents, children = flight(
        2, first_is_best, method="ga", n_particles=400, crossover=0, mutation=0.25
    )
    same = (children[:, None] == parents).mean(2)
    assert same.max(1).mean() == pytest.approx(0.75, abs=0.02)
    assert same.argmax(1).mean() == pytest.approx(400 / 3, rel=0.15)  # the better of two


def test_the_evolution_strategy_samples_a_normal_distribution(isa):
    # With integers only there is no polish, and with so few evaluations no scan.
    search = Swarm([(-1e9, 1e9)] * 500, integrality=True, x0=np.zeros(500), max_evals=999, rng=0)
    search.tell(np.arange(len(search.ask())))
    offsets = search.ask()
    assert stats.kstest(stats.zscore(offsets.ravel()), "norm").pvalue > 1e-3


@every_method
def test_threads_change_no_bit(method):
    def run(threads):
        pyneuro.set_num_threads(threads)
        bounds = [(-600, 500)] * 70
        return minimize(
            swarm.griewank, bounds, method=method, n_particles=333, max_evals=9000, rng=1
        )

    assert_same_run(run(1), run(2))
    assert_same_run(run(1), run(7))


@every_method
def test_every_level_of_kernels_converges(isa, method):
    result = minimize(bowl, [(-5, 9)] * 5, method=method, vectorized=True, rng=0)
    assert result.fun < 1e-6


def test_the_core_refuses_what_python_would_never_pass():
    arguments = Swarm([(0, 1)] * 2)._arguments
    for change in ({"high": [1]}, {"particles": 1}, {"starts": [[0]]}, {"selection": 2.0}):
        with pytest.raises(ValueError, match=r"bounds|too small|wrong size|selection"):
            _core.swarm.Search(**arguments | change)
