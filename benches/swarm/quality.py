"""How good the swarm's answers are, beside published figures and its peers.

    python -m benches.swarm.quality [--instances 3] [--dims 10] [--no-peers] [PART ...]

The parts are classic, bbob and clustering. Everything runs on one thread, and times are CPU times.
"""

import argparse
import contextlib
import time
import warnings

import ioh
import numpy as np
import threadpoolctl
from scipy import optimize
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, make_blobs

from pyneuro import swarm

METHODS = ["auto", "standard", "hybrid", "composite", "ga"]
# Rosenbrock and Griewank in the source paper on the composite swarm, which states no budget.
PUBLISHED = {"standard": "3.214, 0.085", "composite": "0.159, 0.035", "ga": "10.45, 0.108"}
PRECISIONS = np.logspace(2, -8, 51)
# No setting of "auto" was chosen on these BBOB instances.
FIRST_INSTANCE = 11


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def header(title, *names):
    print(f"\n{title}\n")
    row(*names)
    row(*["---"] * len(names))


def classic(options):
    def median(function, half_width, method, shifted):
        costs = []
        for seed in range(30):
            shift = shifted * np.random.default_rng(seed).uniform(-0.8, 0.8, 10) * half_width
            cost = (lambda X, shift=shift: function(X - shift)) if shifted else function
            bounds = [(-half_width, half_width)] * 10
            costs.append(
                swarm.minimize(
                    cost, bounds, method=method, max_evals=60_000, vectorized=True, rng=seed
                ).fun
            )
        return f"{np.median(costs):.3g}"

    header(
        "10-D Rosenbrock in +-30 and Griewank in +-600: 60,000 evaluations, median of 30 runs",
        *(
            "Method",
            "Rosenbrock",
            "Griewank",
            "Source paper",
            "Rosenbrock, shifted",
            "Griewank, shifted",
        ),
    )
    functions = [(swarm.rosenbrock, 30), (swarm.griewank, 600)]
    for method in METHODS:
        plain, shifted = ([median(*f, method, shift) for f in functions] for shift in (False, True))
        row(method, *plain, PUBLISHED.get(method, ""), *shifted)


class Over(Exception):
    """The budget is spent, or the last precision is reached."""


class Counted:
    """A BBOB problem on rows of points. It counts for every optimiser, and keeps the best."""

    def __init__(self, function, instance, dims):
        self.problem = ioh.get_problem(function, instance, dims)
        self.dims, self.left, self.error = dims, 2000 * dims, np.inf

    def __call__(self, rows):
        errors = np.array(self.problem(rows[: self.left].tolist())) - self.problem.optimum.y
        self.left, self.error = self.left - len(errors), min(self.error, errors.min())
        if self.left == 0 or self.error <= PRECISIONS[-1]:
            raise Over
        return errors


def ours(method):
    def run(cost, seed):
        bounds = [(-5, 5)] * cost.dims
        swarm.minimize(cost, bounds, method=method, max_evals=cost.left, vectorized=True, rng=seed)

    return run


def pygmo_pso(cost, seed):
    import pygmo

    class Problem:
        def get_bounds(self):
            return [-5] * cost.dims, [5] * cost.dims

        def fitness(self, x):
            return cost(x[None])

    pso = pygmo.algorithm(pygmo.pso(cost.left, seed=seed))
    pso.evolve(pygmo.population(Problem(), 30, seed=seed))


def differential_evolution(cost, seed):
    """With its final polish, for which a tenth of the budget is left."""
    optimize.differential_evolution(
        lambda X: cost(X.T),
        [(-5, 5)] * cost.dims,
        maxiter=int(0.9 * cost.left / (15 * cost.dims)),
        tol=0,
        vectorized=True,
        updating="deferred",
        rng=seed,
    )


def ipop_cma(cost, seed):
    import cma

    rng, population = np.random.default_rng(seed), 4 + int(3 * np.log(cost.dims))
    while True:
        settings = {
            "bounds": [-5, 5],
            "popsize": population,
            "seed": seed + population,
            "verbose": -9,
        }
        strategy = cma.CMAEvolutionStrategy(rng.uniform(-4, 4, cost.dims), 2, settings)
        while not strategy.stop():
            points = strategy.ask()
            strategy.tell(points, cost(np.array(points)).tolist())
        population *= 2


def bbob(options):
    def share(optimiser, dims):
        reached = []
        for function in range(1, 25):
            for instance in range(FIRST_INSTANCE, FIRST_INSTANCE + options.instances):
                cost = Counted(function, instance, dims)
                with contextlib.suppress(Over):
                    optimiser(cost, 100 * function + instance)
                reached.append(np.mean(cost.error <= PRECISIONS))
        return f"{np.mean(reached):.2f}"

    header(
        f"BBOB: 24 functions, {options.instances} instances, 2000 evaluations for each variable. "
        "The share of 51 precisions from 1e2 to 1e-8 that is reached",
        "Optimiser",
        *(f"{dims}-D" for dims in options.dims),
    )
    optimisers = {f'pyneuro "{method}"': ours(method) for method in METHODS}
    if not options.no_peers:
        optimisers |= {
            "pygmo PSO": pygmo_pso,
            "SciPy differential evolution": differential_evolution,
            "IPOP-CMA-ES": ipop_cma,
        }
    for name, optimiser in optimisers.items():
        row(name, *(share(optimiser, dims) for dims in options.dims))


def timed(job, *arguments):
    start = time.process_time()
    return job(*arguments), time.process_time() - start


def clustering(options):
    sizes = np.random.default_rng(7).integers(20, 2000, 30)
    tables = {
        "60 blobs, 3000 x 2": (
            make_blobs(3000, 2, centers=60, center_box=(-50, 50), random_state=7)[0],
            60,
        ),
        "100 blobs, 5000 x 8": (
            make_blobs(5000, 8, centers=100, cluster_std=2, random_state=7)[0],
            100,
        ),
        f"30 uneven blobs, {sizes.sum()} x 4": (make_blobs(sizes, 4, random_state=7)[0], 30),
        "digits, 1797 x 64, 30 clusters": (load_digits().data, 30),
    }
    header(
        "Sum of squares over 30 seeds, in percent above the lowest found: mean ± deviation",
        *(
            "Data",
            "SwarmClustering",
            "One k-means++ start",
            "Restarts in equal time",
            "Restarts",
            "Seconds",
        ),
    )
    for name, (X, k) in tables.items():
        sums, starts, seconds = [], [], []
        for seed in range(30):
            model, allowed = timed(swarm.SwarmClustering(k, scale=None, random_state=seed).fit, X)
            peer, tried, spent = (
                KMeans(k, n_init=1, random_state=np.random.RandomState(seed)),
                [],
                0,
            )
            while spent < allowed:  # the last start may run over
                spent += timed(peer.fit, X)[1]
                tried.append(peer.inertia_)
            sums.append([model.inertia_, tried[0], min(tried)])
            starts.append(len(tried))
            seconds.append(allowed)
        excess = 100 * (np.array(sums).T / np.min(sums) - 1)
        cells = (f"{column.mean():.2f} ± {column.std():.2f}" for column in excess)
        row(name, *cells, f"{np.mean(starts):.0f}", f"{np.mean(seconds):.2f}")


PARTS = {"classic": classic, "bbob": bbob, "clustering": clustering}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", default=list(PARTS))
    parser.add_argument("--instances", type=int, default=3)
    parser.add_argument("--dims", type=int, nargs="+", default=[10])
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"{unknown} is not one of {list(PARTS)}")
    warnings.filterwarnings("ignore", module="cma")
    with threadpoolctl.threadpool_limits(1):
        for part in options.parts:
            PARTS[part](options)


if __name__ == "__main__":
    main()
