"""Global minimisation in one call."""

import math
import time
from collections.abc import Callable
from typing import Any

from scipy.optimize import OptimizeResult

from pyneuro._base.progress import Report, progress_bar
from pyneuro._base.types import Data
from pyneuro.swarm._constrained import ConstrainedSearch, Judge, kept_for_polish
from pyneuro.swarm._constraints import Constraints
from pyneuro.swarm._objective import open_objective
from pyneuro.swarm._options import count, number, search_arguments, usual_budget
from pyneuro.swarm._space import read_space
from pyneuro.swarm._swarm import Swarm, conclude

_CONSTRAINT_TOL = 1e-8


def minimize(
    fun: Any,
    bounds: Any,
    *,
    method: str = "auto",
    n_particles: int = 30,
    max_evals: int | None = None,
    vectorized: bool = False,
    args: Any = (),
    x0: Data = None,
    integrality: Data = None,
    constraints: Any = (),
    constraint_tol: float = _CONSTRAINT_TOL,
    goal: float | None = None,
    time_limit: float | None = None,
    workers: Any = 1,
    callback: Callable[[OptimizeResult], Any] | None = None,
    verbose: bool = False,
    rng: Any = None,
    **options: Any,
) -> OptimizeResult:
    """Find the lowest value of a function within a box. It needs no gradient.

    Parameters
    ----------
    fun : callable or scipy.LowLevelCallable
        `fun(x, *args)` gives the cost of a point. A cost that is not finite ranks worst. A compiled
        one is `double (int n, double *x)` or `double (int n, double *x, void *data)`.
    bounds : sequence of (low, high), or scipy.optimize.Bounds
        Finite. Equal bounds hold a variable fixed. `fun` never sees a point outside them.
    method : {"auto", "standard", "hybrid", "composite", "ga"}, default="auto"
        "auto" starts with a swarm, and spends most of its budget on local polish and on an
        evolution strategy with restarts. "standard" is the plain particle swarm. "hybrid" adds
        selection and breeding. "composite" tunes `inertia`, `c1` and `c2` by a genetic algorithm
        as it runs. "ga" is a simple genetic algorithm.
    n_particles : int, default=30
        The size of the swarm, and the most points that are evaluated at once.
    max_evals : int or None, default=None
        The budget. None is 2000 for each free variable, and at least 4000.
    vectorized : bool, default=False
        Whether `fun` takes an array of shape (n_points, n_dims), and gives n_points costs.
    args : tuple, default=()
    x0 : array of shape (n_dims,) or (n_points, n_dims), optional
        Points to try first.
    integrality : array of bool, optional
        Which variables take only whole values.
    constraints : LinearConstraint, NonlinearConstraint, Bounds, SciPy's dict, or a list of these
        Their functions take one point, and run in this process. `fun` is also called where they do
        not hold, unless they say `keep_feasible=True`. Every method is then polished by SLSQP.
    constraint_tol : float, default=1e-8
        How far a constraint may be missed, as a share of its limit if that exceeds 1, and of its
        spread over the box if that is smaller.
    goal : float, optional
        Stop once a feasible point costs no more than this.
    time_limit : float, optional
        Stop after the step that passes this many seconds.
    workers : int or map, default=1
        A number of processes, or of threads for a compiled `fun`; -1 is one for each CPU. Or any
        `map(function, items)`, such as a pool's or a Dask client's. It changes no result.
    callback : callable, optional
        Called after each step with the result so far. It stops the search by returning True or
        raising StopIteration.
    verbose : bool, default=False
        Show a progress bar on standard error.
    rng : int, numpy.random.Generator or None, default=None
    **options
        The method's own. One that it does not use is an error.

        inertia : float, (first, last) or "adaptive", default=0.7298
            A pair changes linearly over the budget. "adaptive" gives the best particle of each
            step 0.4, and the worst 0.9.
        c1, c2 : float, default=1.49618
            The pulls to a particle's own best point, and to the best of its neighbours.
        topology : {"global", "ring", "random"}, default="global"
        max_velocity : float, default=0.5
            The longest step, as a share of each variable's range.
        selection : float, default=0.5
            "hybrid": the share of the worst particles that take the places of the best.
        crossover : float, default=0.2
            "hybrid" and "ga": the chance of breeding.
        mutation : float or None, default=None
            "ga": the chance for each gene. None is one over their number.

    Returns
    -------
    scipy.optimize.OptimizeResult
        `x` is the best point and `fun` its cost. `nfev` counts every evaluation, and `nit` the
        steps. `history` and `history_nfev` hold `fun` and `nfev` after each step. `stop_reason` is
        "max_evals", "goal", "time_limit" or "callback". `success` is False only if no feasible
        point had a finite cost. Constraints add `maxcv`, the most by which `x` misses one.
        "composite" adds `inertia`, `c1` and `c2`.
    """
    space = read_space(bounds, x0, integrality)
    budget = usual_budget(space) if max_evals is None else count("max_evals", max_evals, 1)
    goal = -math.inf if goal is None else number("goal", goal, -math.inf, math.inf)
    seconds = math.inf if time_limit is None else number("time_limit", time_limit, 0, math.inf)
    limits = Constraints(
        constraints, len(space.low), number("constraint_tol", constraint_tol, 0, 1)
    )
    if not limits and constraint_tol != _CONSTRAINT_TOL:
        raise ValueError("constraint_tol has no effect without constraints.")
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be a function. Got {callback!r}.")
    for_swarm = budget - (kept_for_polish(space, budget) if limits else 0)
    arguments = search_arguments(space, method, n_particles, for_swarm, rng, options)
    swarm = object.__new__(Swarm)._start(arguments)
    with (
        open_objective(
            fun, args, vectorized, workers, len(space.low), arguments["particles"]
        ) as objective,
        progress_bar("minimize", budget, shown=verbose) as report,
    ):
        if limits:
            judge = _judge(callback, goal, seconds, report)
            return ConstrainedSearch(swarm, space, objective.of_rows, limits, judge).run(budget)
        ask_user = None if callback is None else lambda: _wants_to_stop(callback, swarm._standing())
        reason = swarm._search.run(objective.native, goal, seconds, ask_user, report)
        result = conclude(swarm.result, reason, feasible=True)
        if report:
            report(result.nfev, result.fun)
        return result


def _wants_to_stop(callback: Callable[[OptimizeResult], Any], result: OptimizeResult) -> bool:
    try:
        return bool(callback(result))
    except StopIteration:
        return True


def _judge(
    callback: Callable[[OptimizeResult], Any] | None,
    goal: float,
    seconds: float,
    report: Report | None,
) -> Judge:
    deadline = time.monotonic() + seconds

    def judge(result: OptimizeResult, feasible: bool, tried: int) -> str | None:
        reached = feasible and math.isfinite(result.fun) and result.fun <= goal
        if report:
            report(tried, result.fun)
        if callback is not None and _wants_to_stop(callback, result):
            return "callback"
        return "goal" if reached else "time_limit" if time.monotonic() >= deadline else None

    return judge
