import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import Bounds, OptimizeResult

from pyneuro.swarm import ackley, griewank, minimize, rastrigin, rosenbrock, sphere
from tests.support import run_python
from tests.swarm.problems import METHODS, Recorded, assert_same_run, bowl, every_method

BOX = [(-5, 5)] * 3


@every_method
@given(
    ends=st.lists(
        st.tuples(st.floats(-1e6, 1e6), st.sampled_from([0, 1e-9, 1, 7.5, 1e12]), st.booleans()),
        min_size=1,
        max_size=6,
    ),
    budget=st.integers(1, 3000),
    particles=st.integers(2, 40),
    hole=st.sampled_from([0, np.nan, np.inf, -np.inf, 1.7e308]),
)
def test_any_run_stays_in_the_box_and_reports_the_truth(method, ends, budget, particles, hole):
    low, width, whole = map(np.array, zip(*ends, strict=True))
    high, whole = low + width, whole & (width >= 1)

    def cost(rows):
        shares = (rows - low) / (width + 1e-30)
        return np.where(np.sin(9 * shares.sum(1)) > 0.5, hole, rastrigin(4 * shares - 1))

    fun = Recorded(cost)
    options = {"n_particles": particles, "max_evals": budget, "integrality": whole, "rng": 0}
    result = minimize(fun, Bounds(low, high), method=method, vectorized=True, **options)
    points, finite = fun.points, np.isfinite(fun.costs)
    assert ((low <= points) & (points <= high)).all()
    assert not (points[:, whole] % 1).any()
    assert max(map(len, fun.batches)) <= particles
    assert result.nfev == len(points) == result.history_nfev[-1] <= budget
    assert result.nit == len(result.history)
    assert result.nit == len(fun.batches) or particles == len(low)  # a square batch is split
    np.testing.assert_array_equal(result.fun, cost(result.x[None])[0])
    assert result.success == finite.any()
    assert not result.success or result.fun == fun.costs[finite].min()


@every_method
@pytest.mark.parametrize("outside", [np.nan, np.inf, -np.inf])
def test_a_cost_that_is_finite_only_in_a_small_disc(method, outside):
    def cost(rows):
        return np.where(bowl(rows) < 0.25, bowl(rows), outside)

    for seed in range(5):
        result = minimize(cost, [(-5, 5)] * 2, method=method, vectorized=True, rng=seed)
        assert result.success
        assert result.fun < 1e-6


@every_method
def test_nothing_finite_is_no_success(method):
    result = minimize(lambda x: np.nan, BOX, method=method, max_evals=500)
    assert (result.success, result.status, result.nfev) == (False, 1, 500)
    assert "No point had a finite cost" in result.message


@every_method
def test_an_optimum_in_a_corner_is_reached(method):
    corner = np.array([-5, 5] * 5)
    for cost in (lambda x: -x @ corner, lambda x: ((x - 2 * corner) ** 2).sum(1)):
        result = minimize(cost, [(-5, 5)] * 10, method=method, vectorized=True, rng=0)
        np.testing.assert_allclose(result.x, corner, atol=1e-9)


@every_method
def test_a_bound_just_above_zero_keeps_zero_out(method):
    tiny = np.nextafter(0, 1)
    fun = Recorded(lambda rows: rows[:, 0] - rows[:, 1])
    minimize(fun, [(tiny, 1), (-1, -tiny)], method=method, vectorized=True, rng=0)
    assert fun.points.all()


@every_method
def test_fixed_and_integer_variables(method):
    bounds = [(-5, 5), (2.5, 2.5), (1.2, 9.7), (-7, 7)]
    result = minimize(bowl, bounds, method=method, integrality=[0, 0, 1, 1], vectorized=True, rng=0)
    np.testing.assert_allclose(result.x, [1, 2.5, 2, 1], atol=1e-4)
    assert result.x[1:].tolist() == [2.5, 2, 1]
    assert minimize(bowl, [(2, 2), (3, 3)], method=method).nfev == 1


@pytest.mark.parametrize(
    ("bounds", "options", "message"),
    [
        ([(0, 1), (5, -5)], {}, r"variable 1, \(5.0, -5.0\), are reversed"),
        ([(0, np.inf)], {}, "variable 0.*not finite"),
        ([(0, 1), (None, 1)], {}, "variable 1.*not finite"),
        (Bounds(), {}, "not finite"),
        ([(-1e308, 1e308)], {}, "exceed 1e"),
        (([0, 0, 0], [1, 1, 1]), {}, r"shape is \(2, 3\).*Bounds\(low, high\)"),
        ((0, 1), {}, "pair for each variable"),
        ([], {}, "pair for each variable"),
        ([(0, 1), (0,)], {}, "bounds must be a regular array"),
        ([(0.2, 0.8)], {"integrality": True}, "hold no integer"),
        ([(0, 1e17)], {"integrality": True}, "too large for an integer"),
        (BOX, {"integrality": [0, 2]}, "True or False for each of the 3"),
        (BOX, {"x0": [0, 0]}, "point of 3 variables"),
        (BOX, {"x0": [0, 6, 0]}, "variable 1 is 6.0"),
        (BOX, {"x0": [0, np.nan, 0]}, "variable 1 is nan"),
        (BOX, {"x0": np.zeros((31, 3))}, "31 rows"),
        (BOX, {"method": "pso"}, "method must be one of"),
        (BOX, {"n_particles": 1}, "n_particles must be"),
        (BOX, {"n_particles": 10**9}, "too many"),
        (BOX, {"max_evals": 0}, "max_evals must be"),
        (BOX, {"max_evals": np.inf}, "max_evals must be"),
        (BOX, {"inertia": 0.5}, "no effect with method='auto'. It is for 'standard', 'hybrid'"),
        (BOX, {"method": "composite", "c1": 2}, "no effect"),
        (BOX, {"method": "standard", "inertia": "falling"}, "inertia must be"),
        (BOX, {"method": "standard", "c2": np.nan}, "c2 must be"),
        (BOX, {"method": "standard", "topology": "star"}, "topology must be"),
        (BOX, {"constraint_tol": 0.1}, "no effect without constraints"),
        (BOX, {"workers": 0}, "workers must be"),
        (BOX, {"rng": -1}, "rng must be"),
    ],
)
def test_bad_arguments_are_named(bounds, options, message):
    with pytest.raises(ValueError, match=message):
        minimize(bowl, bounds, **options)


def test_bounds_in_every_usual_form():
    low, high = [-5, 0, -1], [5, 2, 3]
    named = dict(zip("abc", zip(low, high, strict=True), strict=True))
    expected = minimize(sphere, Bounds(low, high), max_evals=99, rng=0)
    for bounds in (
        zip(low, high, strict=True),
        named.values(),
        pd.DataFrame(named).T,
        np.c_[low, high],
    ):
        assert_same_run(minimize(sphere, bounds, max_evals=99, rng=0), expected)


def test_an_unknown_option_is_named():
    with pytest.raises(TypeError, match="'maxiter' is not an option"):
        minimize(bowl, BOX, maxiter=5)


@every_method
def test_starting_points_are_tried_first(method):
    fun, starts = Recorded(bowl), [[1, 1, 1], [5, -5, 0]]
    result = minimize(fun, Bounds(-5, 5), x0=starts, method=method, vectorized=True, max_evals=1e2)
    np.testing.assert_array_equal(fun.points[:2], starts)
    assert result.fun == 0


@every_method
def test_a_seed_repeats_a_run(method):
    def run(rng):
        return minimize(rastrigin, BOX, method=method, max_evals=300, rng=rng)

    assert isinstance(run(0), OptimizeResult)
    assert_same_run(run(5), run(np.int8(5)))
    assert_same_run(run(np.random.default_rng(5)), run(np.random.default_rng(5)))
    assert len({run(rng).history[0] for rng in (5, 6, None, None)}) == 4


def test_each_way_to_stop():
    def stop_third(result):
        seen.append(result)
        return result.nit == 3

    def stop_by_raising(result):
        raise StopIteration

    seen = []
    result = minimize(sphere, BOX, callback=stop_third)
    assert (result.stop_reason, result.nfev, result.success) == ("callback", 90, True)
    assert [step.fun for step in seen] == [sphere(step.x) for step in seen] == list(result.history)
    assert minimize(bowl, BOX, callback=stop_by_raising).nit == 1
    result = minimize(sphere, BOX, goal=1e-3)
    assert result.stop_reason == "goal"
    assert result.history[-1] <= 1e-3 < result.history[-2]
    assert minimize(sphere, BOX, time_limit=0.01, max_evals=10**15).stop_reason == "time_limit"
    assert minimize(sphere, BOX).stop_reason == "max_evals"
    with pytest.raises(ZeroDivisionError):
        minimize(sphere, BOX, callback=lambda result: 1 / 0)


def test_the_progress_bar_is_on_standard_error(capsys):
    minimize(sphere, BOX)
    assert capsys.readouterr() == ("", "")
    minimize(sphere, BOX, verbose=True)
    out, err = capsys.readouterr()
    assert not out
    assert "6000/6000" in err


def median_cost(function, half_width, method, shift):
    bounds = [(-half_width - shift, half_width - shift)] * 10
    runs = [minimize(function, bounds, method=method, max_evals=60_000, rng=s) for s in range(30)]
    return np.median([run.fun for run in runs])


@pytest.mark.parametrize(
    ("method", "limits"), [("composite", (0.159, 0.035)), ("auto", (1e-8, 0.017))]
)
@pytest.mark.parametrize("off_centre", [0, 0.6])
def test_the_classic_table(method, limits, off_centre):
    assert median_cost(rosenbrock, 30, method, 30 * off_centre) < limits[0]
    assert median_cost(griewank, 600, method, 600 * off_centre) < limits[1]


def test_composite_reports_its_tuning():
    runs = [minimize(rosenbrock, [(-30, 30)] * 10, method="composite", rng=s) for s in range(9)]
    inertia, c1, c2 = np.array([[run.inertia, run.c1, run.c2] for run in runs]).T
    assert ((inertia >= 0.2) & (inertia <= 1)).all()
    assert np.median(c1) < 1.3 < 2 < np.median(c2)  # both start at 1.75, on average


@pytest.mark.parametrize("method", METHODS[1:])
def test_the_origin_has_no_pull(method):
    """Moving the function with its box moves every point alike, up to rounding."""
    runs = []
    for shift in (0, 1000):
        runs.append(Recorded(lambda rows, shift=shift: ackley(rows - shift)))
        minimize(runs[-1], np.add(BOX, shift), method=method, vectorized=True, max_evals=450, rng=0)
    np.testing.assert_allclose(runs[1].points - 1000, runs[0].points, atol=1e-7)


def rotated(function, dims, condition):
    rng = np.random.default_rng(dims)
    shift, turn = rng.uniform(-4, 4, dims), np.linalg.qr(rng.standard_normal((dims, dims)))[0]
    return lambda rows: 1000 + function((rows - shift) @ turn * np.geomspace(1, condition, dims))


@pytest.mark.parametrize(
    ("cost", "dims"),
    [
        pytest.param(rotated(sphere, 20, 1e3), 20, id="narrow valley"),
        pytest.param(rotated(lambda z: abs(z).max(1), 8, 30), 8, id="not smooth"),
        pytest.param(rotated(lambda z: sphere(np.round(z)), 6, 10), 6, id="steps"),
        pytest.param(rotated(ackley, 10, 5), 10, id="rugged bowl"),
        pytest.param(lambda x: 1000 + rastrigin(x - np.linspace(-4, 4, 40)), 40, id="separable"),
        pytest.param(lambda x: 1000 + sphere(x - np.linspace(-4, 4, 600)), 600, id="wide"),
    ],
)
def test_auto_solves_shifted_problems_of_each_kind(cost, dims):
    result = minimize(cost, [(-5, 5)] * dims, vectorized=True, goal=1000 + 1e-7, rng=0)
    assert result.stop_reason == "goal"


def test_auto_learns_each_variables_scale_when_it_can_afford_no_more():
    """No line through the best point leads down from a corner of this cost."""
    weights = np.geomspace(1, 30, 40)
    result = minimize(
        lambda x: (abs(x - 3) * weights).max(1),
        [(-99, 99)] * 40,
        vectorized=True,
        max_evals=6000,
        rng=0,
    )
    assert result.fun < 0.1 * result.history[0]


def test_the_units_of_variables_and_cost_do_not_matter():
    offset, unit = np.array([1e9, 0, 0, 0]), np.array([1, 1e-9, 1e9, 1])
    for size in (1e-30, 1e30):
        result = minimize(
            lambda x, size=size: size * rosenbrock((x - offset) / unit),
            Bounds(offset - 5 * unit, offset + 5 * unit),
            vectorized=True,
            rng=0,
        )
        assert result.fun < 1e-10 * size


def test_importing_the_optimiser_leaves_scikit_learn_out(tmp_path):
    code = """
        import os, sys
        from pyneuro.swarm import minimize, sphere
        minimize(sphere, [(-1, 1)])
        print({"sklearn", "pandas", "rich", "joblib"} & set(sys.modules), os.listdir())
    """
    assert run_python(code, cwd=tmp_path).strip() == "set() []"


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_ctrl_c_ends_every_kind_of_search():
    # The delay is counted in CPU time, which a busy machine cannot stretch.
    code = """
        import signal, threading, time, numpy as np
        from pyneuro import MLPRegressor, set_num_threads
        from pyneuro.swarm import SwarmClustering, minimize, rastrigin
        signal.signal(signal.SIGINT, signal.default_int_handler)
        set_num_threads(2)
        X = np.random.default_rng(0).standard_normal((100_000, 20))
        def interrupt():
            global sent
            sent = time.process_time()
            signal.raise_signal(signal.SIGINT)
        for job in [
            lambda: minimize(rastrigin, [(-5, 5)] * 3, method="standard", max_evals=1e15),
            lambda: minimize(rastrigin, [(-5, 5)] * 200, max_evals=1e15),
            lambda: minimize(np.ndarray.max, [(-5, 5)] * 3, max_evals=1e15),
            lambda: SwarmClustering(900).fit(X),
            lambda: MLPRegressor(solver="pso").fit(X, X[:, 0]),
        ]:
            threading.Timer(0.2, interrupt).start()
            try:
                job()
            except KeyboardInterrupt:
                print((time.process_time() - sent) / 2 < 0.2)
    """
    assert run_python(code).split() == ["True"] * 5


def test_the_example_finds_nearly_the_best_settings(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "optimise_inputs.py"))
    predicted, true, ideal = map(float, re.findall(r"([\d.]+)%", capsys.readouterr().out))
    assert ideal - 1 < true <= ideal
    assert predicted == pytest.approx(true, abs=2)
