import math
from functools import partial

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint

from pyneuro.swarm import Swarm, minimize, sphere
from tests.swarm.problems import Recorded, every_method

run = partial(minimize, bounds=[(-5, 5)] * 2, max_evals=1500, rng=0)
LINE = LinearConstraint([1, 1], 2, 2)


@every_method
def test_the_nearest_point_of_a_line(method):
    fun = Recorded(sphere)
    result = run(fun, constraints=LINE, method=method, vectorized=True)
    np.testing.assert_allclose(result.x, 1, atol=1e-4)
    assert result.success
    assert result.maxcv == pytest.approx(abs(result.x.sum() - 2), abs=1e-15)
    assert result.maxcv <= 2e-8
    assert result.fun == sphere(result.x) == result.history[-1]
    assert result.nfev == len(fun.points) == result.history_nfev[-1] <= 1500
    assert abs(fun.points).max() <= 5


@pytest.mark.parametrize(
    "constraints",
    [
        NonlinearConstraint(np.sum, 2, 2),
        NonlinearConstraint(lambda x: 1e-12 * x.sum(), 2e-12, 2e-12),
        NonlinearConstraint(lambda x: 1e12 * x.sum(), 2e12, 2e12),
        NonlinearConstraint(lambda x: [x.sum(), x[0]], [2, -np.inf], np.inf),
        NonlinearConstraint(lambda x: math.sqrt(x.sum() - 1) if x.sum() > 1 else np.nan, 1, np.inf),
        LinearConstraint(sparse.csr_array([[1, 1]]), 2),
        [LinearConstraint([1, 1], lb=2), LinearConstraint([1, 1], ub=2)],
        [LINE, LINE],
        [LINE, LinearConstraint([1, 0])],
        Bounds([1, 1], 3),
        {"type": "eq", "fun": lambda x, total: x.sum() - total, "args": (2,)},
        ({"type": "ineq", "fun": lambda x: x.sum() - 2},),
    ],
)
def test_every_form_and_unit_of_constraint(constraints):
    result = run(sphere, constraints=constraints)
    assert result.success
    np.testing.assert_allclose(result.x, 1, atol=2e-4)


@every_method
def test_a_thin_crescent_is_found_and_its_inequalities_hold_exactly(method):
    def circles(x):
        return [((x - 5) ** 2).sum(), ((x - [6, 5]) ** 2).sum()]

    result = minimize(
        lambda x: ((x - [10, 20]) ** 3).sum(),
        [(13, 100), (0, 100)],
        constraints=NonlinearConstraint(circles, [100, 0], [np.inf, 82.81]),
        method=method,
        rng=0,
    )
    assert result.fun == pytest.approx(-6961.81388, abs=1e-4)  # problem g06
    assert result.maxcv == 0


def test_integers_and_constraints_together():
    mixed = run(sphere, constraints=LinearConstraint([1, 1], 2.6), integrality=[1, 0])
    np.testing.assert_allclose(mixed.x, [1, 1.6])
    worth, weight = np.random.default_rng(0).integers(1, 50, (2, 14))
    choices = (np.arange(2**14)[:, None] >> np.arange(14)) & 1
    packed = minimize(
        lambda x: -x @ worth,
        [(0, 1)] * 14,
        integrality=True,
        vectorized=True,
        max_evals=6000,
        rng=0,
        constraints=LinearConstraint(weight, ub=150),
    )
    assert packed.fun == -(choices @ worth)[choices @ weight <= 150].max()


@every_method
def test_keep_feasible_shields_the_objective(method):
    def cost(x):
        calls.append(x)
        return math.sqrt(0.01 - ((x - 3) ** 2).sum()) * 0 + x.sum()

    calls = []
    disc = NonlinearConstraint(lambda x: ((x - 3) ** 2).sum(), 0, 0.01, keep_feasible=True)
    result = run(cost, constraints=disc, method=method)
    assert result.fun == pytest.approx(6 - 0.1 * math.sqrt(2), abs=1e-3)
    assert result.nfev == len(calls) < 1500


def test_a_constraint_without_limits_changes_nothing():
    assert run(sphere, constraints=LinearConstraint([1, 1])).fun < 1e-12


def test_constraints_that_cannot_be_met():
    result = run(sphere, constraints=LinearConstraint([1, 1], 11))
    assert not result.success
    assert "No point met the constraints" in result.message
    assert result.maxcv == pytest.approx(1)


@pytest.mark.parametrize("budget", [1, 7, 31, 60, 200])
def test_a_small_budget_is_kept(budget):
    fun = Recorded(sphere)
    assert (
        run(fun, constraints=LINE, vectorized=True, max_evals=budget).nfev
        == len(fun.points)
        <= budget
    )


def test_stopping_under_constraints(capsys):
    assert run(sphere, constraints=LINE, callback=lambda result: result.nit == 2).nit == 2
    result = run(sphere, constraints=LINE, goal=3, verbose=True)
    assert (result.stop_reason, result.success) == ("goal", True)
    assert "/1500" in capsys.readouterr().err
    result = run(sphere, constraints=LINE, time_limit=0.05, max_evals=1e12)
    assert result.stop_reason == "time_limit"
    assert (
        run(sphere, constraints=LINE, goal=2 + 1e-7, max_evals=1e12).nfev < 1000
    )  # polished early


@pytest.mark.parametrize(
    ("constraints", "error", "message"),
    [
        (np.sum, TypeError, "must be SciPy's LinearConstraint"),
        ({"type": "less", "fun": np.sum}, TypeError, "'eq' or 'ineq'"),
        (LinearConstraint([1, 1, 1]), ValueError, "3 columns for 2 variables"),
        (NonlinearConstraint(np.sum, [0, 0], 1), ValueError, "gives 1 values"),
        (NonlinearConstraint(np.sum, 1, 0), ValueError, "lower limit is above"),
        (NonlinearConstraint(lambda x: x[0] > 0, 0, 1), TypeError, "must give real numbers"),
        (NonlinearConstraint(np.sum, 1, 1, keep_feasible=True), ValueError, "equality"),
    ],
)
def test_bad_constraints_are_named(constraints, error, message):
    with pytest.raises(error, match=message):
        run(sphere, constraints=constraints)


@every_method
def test_told_violations_steer_a_swarm_with_no_polish(method):
    swarm = Swarm([(-5, 5)] * 2, method=method, max_evals=20_000, rng=0)
    while not swarm.done:
        points = swarm.ask()
        swarm.tell(sphere(points), abs(points.sum(1) - 2) - 1e-4)
    assert swarm.result.success
    np.testing.assert_allclose(swarm.result.x, 1, atol=0.1 if method == "ga" else 0.02)
