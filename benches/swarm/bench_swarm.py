"""The particle swarm beside pygmo's and pyswarms', with the same particles, steps and constants."""

import contextlib

import numba
import numpy as np
import pygmo
import pytest
from scipy import LowLevelCallable, optimize

from pyneuro import swarm

W, C = 0.7298, 1.49618


def numpy_rosenbrock(X):
    return (100 * (X[..., 1:] - X[..., :-1] ** 2) ** 2 + (1 - X[..., :-1]) ** 2).sum(-1)


def ours(function, bounds, particles, steps, method="standard", **options):
    return lambda seed=0: (
        swarm.minimize(
            function,
            bounds,
            method=method,
            n_particles=particles,
            max_evals=particles * steps,
            rng=seed,
            **options,
        ).fun
    )


def pygmo_pso(problem, particles, steps, *, batch=False, ring=False):
    """Its variant 1 is the same rule: an inertia weight, and r drawn for each coordinate."""

    def run(seed=0):
        kind = pygmo.pso_gen if batch else pygmo.pso
        pso = kind(steps - 1, W, C, C, variant=1, neighb_type=1 + ring, neighb_param=2, seed=seed)
        if batch:
            pso.set_bfe(pygmo.bfe(pygmo.member_bfe()))
        population = pygmo.population(problem, particles, seed=seed)
        return pygmo.algorithm(pso).evolve(population).champion_f[0]

    return run


class PythonProblem:
    def __init__(self, bounds):
        self.bounds = np.transpose(bounds)

    def get_bounds(self):
        return self.bounds

    def fitness(self, x):
        return [numpy_rosenbrock(x)]

    def batch_fitness(self, x):
        return numpy_rosenbrock(x.reshape(-1, self.bounds.shape[1]))


def assert_as_good(mine, peer, seeds):
    """Single runs differ widely, so this only rules out a swarm that skips its work."""
    assert min(map(mine, range(seeds))) < 3 * np.median(list(map(peer, range(seeds)))) + 1e-3


@pytest.mark.parametrize(
    ("name", "particles", "dims", "steps", "topology", "target"),
    [
        pytest.param(*case, id="{},{}x{},{}steps,{}".format(*case))
        for case in [
            ("rosenbrock", 30, 10, 2000, "global", 4),
            ("griewank", 1000, 100, 200, "global", 8),
            ("rosenbrock", 37, 13, 1500, "global", None),
            ("rosenbrock", 30, 10, 2000, "ring", None),
            ("rastrigin", 20, 3, 3000, "global", None),
            ("ackley", 250, 47, 200, "global", None),
        ]
    ],
)
def test_pso_native(race, name, particles, dims, steps, topology, target):
    problem = pygmo.problem(getattr(pygmo, name)(dims))
    function, bounds = getattr(swarm, name), np.transpose(problem.get_bounds())
    mine = ours(function, bounds, particles, steps, topology=topology)
    peer = pygmo_pso(problem, particles, steps, ring=topology == "ring")
    race(mine, {"pygmo": (peer, target)}, rounds=3 if particles > 100 else 5)
    assert function(bounds[:, 1] / 3) == pytest.approx(problem.fitness(bounds[:, 1] / 3)[0])
    assert_as_good(mine, peer, 3 if particles > 100 else 5)


@pytest.mark.parametrize("method", ["auto", "hybrid", "composite", "ga"])
def test_other_methods(race, method):
    problem = pygmo.problem(pygmo.rosenbrock(10))
    mine = ours(swarm.rosenbrock, np.transpose(problem.get_bounds()), 30, 2000, method)
    race(mine, {"pygmo's plain swarm": (pygmo_pso(problem, 30, 2000), None)})
    assert mine() < 10


@pytest.mark.parametrize(
    ("particles", "dims", "steps", "targets"),
    [
        pytest.param(30, 10, 2000, (1.5, 4), id="30x10,2000steps"),
        pytest.param(100, 25, 500, (None, None), id="100x25,500steps"),
    ],
)
def test_pso_numpy(race, tmp_path, particles, dims, steps, targets):
    bounds = [(-30, 30)] * dims
    mine = ours(numpy_rosenbrock, bounds, particles, steps, vectorized=True)
    peer = pygmo_pso(PythonProblem(bounds), particles, steps, batch=True)
    with contextlib.chdir(
        tmp_path
    ):  # pyswarms writes a log where it is imported, and where it runs
        from pyswarms.single import GlobalBestPSO

        def pyswarms():
            pso = GlobalBestPSO(
                particles, dims, {"w": W, "c1": C, "c2": C}, tuple(np.transpose(bounds)), "nearest"
            )
            return pso.optimize(numpy_rosenbrock, steps, verbose=False)[0]

        race(mine, {"pygmo": (peer, targets[0]), "pyswarms": (pyswarms, targets[1])})
    assert_as_good(mine, peer, 5)


def test_pso_numba(race):
    @numba.cfunc("float64(intc, CPointer(float64))")
    def compiled(n, x):
        total = 0.0
        for i in range(n - 1):
            total += 100 * (x[i + 1] - x[i] ** 2) ** 2 + (1 - x[i]) ** 2
        return total

    problem = pygmo.problem(pygmo.rosenbrock(10))
    mine = ours(LowLevelCallable(compiled.ctypes), np.transpose(problem.get_bounds()), 30, 2000)
    peer = pygmo_pso(problem, 30, 2000)
    race(mine, {"pygmo, native": (peer, None)})
    assert_as_good(mine, peer, 5)


def test_auto_plain_function(race):
    """Both defaults, on about 15,000 calls."""
    bounds = [(-30, 30)] * 10

    def scipy():
        return optimize.differential_evolution(
            numpy_rosenbrock, bounds, maxiter=99, polish=False, rng=0
        ).fun

    mine = ours(numpy_rosenbrock, bounds, 30, 500, "auto")
    race(mine, {"SciPy's differential evolution": (scipy, None)}, rounds=3)
    assert mine() < scipy()
