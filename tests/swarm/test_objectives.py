"""Plain, vectorised and compiled objectives, and workers."""

import ctypes
import os
import shutil
import subprocess
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy import LowLevelCallable
from scipy.optimize import LinearConstraint

import pyneuro
from pyneuro.swarm import minimize, rosenbrock
from tests.support import run_python
from tests.swarm.problems import assert_same_run, bowl, every_method

run = partial(minimize, bounds=[(-5, 5)] * 3, max_evals=600, rng=0)
DOUBLES = ctypes.POINTER(ctypes.c_double)


def in_c(function, *parameters, **options):
    return LowLevelCallable(ctypes.CFUNCTYPE(ctypes.c_double, *parameters)(function), **options)


def pointer_bowl(n, x):
    cost = bowl(np.array(x[:n]))
    x[0] = np.nan
    return cost


@every_method
def test_every_kind_of_objective_gives_the_same_run(method):
    expected = run(rosenbrock, method=method)
    with ThreadPoolExecutor(3) as pool:

        def futures(function, items):  # as Dask's map gives
            return [pool.submit(function, item) for item in items]

        for options in ({}, {"workers": map}, {"workers": pool.map}, {"workers": futures}):
            for vectorized in (False, True):
                result = run(
                    lambda x: rosenbrock(x), method=method, vectorized=vectorized, **options
                )
                assert_same_run(result, expected)


@pytest.mark.parametrize("vectorized", [False, True])
@pytest.mark.parametrize(
    "more", [{}, {"workers": map}, {"constraints": LinearConstraint([1, 1, 1], 4)}]
)
def test_an_objective_that_edits_its_argument_does_no_harm(vectorized, more):
    def spoil(x):
        cost = bowl(x)
        x[...] = np.nan
        return cost

    assert_same_run(run(spoil, vectorized=vectorized, **more), run(bowl, **more))


@pytest.mark.parametrize("options", [{}, {"vectorized": True}, {"workers": map}])
def test_an_exception_arrives_as_raised(options):
    error = KeyError("mine")

    def fail(x):
        raise error

    with pytest.raises(KeyError) as caught:
        run(fail, **options)
    assert caught.value is error


@pytest.mark.parametrize(
    ("cost", "vectorized", "error", "message"),
    [
        (lambda x: x.sum(), True, ValueError, r"shape \(\), but must be \(30,\)"),
        (lambda x: x.sum(0), True, ValueError, r"shape \(3,\), but must be \(30,\)"),
        (lambda x: x[:10], True, ValueError, r"shape \(10, 3\)"),
        (lambda x: x, False, ValueError, r"shape \(3,\), but must be one number"),
        (lambda x: None, False, TypeError, "real numbers. Got None"),
        (lambda x: "1.5", False, TypeError, "real numbers"),
        (lambda x: x[0] + 1j, False, TypeError, "real numbers"),
        (3, False, TypeError, "fun must be a function"),
    ],
)
def test_a_wrong_answer_is_named(cost, vectorized, error, message):
    with pytest.raises(error, match=message):
        run(cost, vectorized=vectorized)


def test_points_taken_as_columns_are_noticed_in_a_square_swarm():
    square = partial(run, bounds=[(-5, 5)] * 30, method="standard")
    with pytest.raises(ValueError, match=r"shape \(30,\), but must be \(29,\)"):
        square(lambda x: (x**2).sum(0), vectorized=True)
    assert_same_run(square(bowl, vectorized=True), square(bowl))


def test_answers_of_other_types_and_arguments():
    def steps(x, size=9):
        return np.floor(size * bowl(x))

    expected = run(steps)
    for convert in (int, np.float32, Fraction, np.atleast_1d, lambda cost: [[cost]]):
        assert_same_run(run(lambda x, convert=convert: convert(steps(x))), expected)
    for convert in (
        list,
        lambda c: c[:, None],
        lambda c: c.repeat(2)[::2],
        lambda c: c.astype(">f8"),
    ):
        assert_same_run(
            run(lambda x, convert=convert: convert(steps(x)), vectorized=True), expected
        )
    assert_same_run(run(lambda x, size: steps(x, size), args=(9,)), expected)
    assert run(lambda x: np.ma.masked_less(bowl(x), 1), vectorized=True).fun >= 1


def test_worker_processes():
    here = os.getpid()
    assert_same_run(
        run(lambda x: ((x - 1) ** 2).sum() + (os.getpid() == here), workers=2), run(bowl)
    )
    with pytest.raises(ZeroDivisionError):
        run(lambda x: 1 / 0, workers=2, vectorized=True)


def test_compiled_objectives():
    def shifted(n, x, data):
        return pointer_bowl(n, x) + ctypes.cast(data, DOUBLES)[0]

    expected, offset = run(bowl), ctypes.c_double(7)
    for size in (ctypes.c_int, ctypes.c_ssize_t):
        assert_same_run(run(in_c(pointer_bowl, size, DOUBLES)), expected)
    data = ctypes.cast(ctypes.pointer(offset), ctypes.c_void_p)
    with_data = in_c(shifted, ctypes.c_int, DOUBLES, ctypes.c_void_p, user_data=data)
    assert_same_run(run(with_data), run(lambda x: bowl(x) + 7))
    limit = LinearConstraint([1, 1, 1], 6)
    assert run(with_data, constraints=limit).fun == pytest.approx(10)
    for options, message in [({"workers": map}, "must be a count"), ({"args": 1}, "user_data")]:
        with pytest.raises(ValueError, match=message):
            run(with_data, **options)
    with pytest.raises(ValueError, match=r"Got 'double \(double\)'"):
        run(in_c(abs, ctypes.c_double))


@pytest.mark.parametrize("workers", [1, 2])
def test_a_compiled_objective_runs_on_threads_only_if_asked(workers):
    def cost(n, x):
        threads.add(threading.get_ident())
        threading.Event().wait(1e-4)
        return pointer_bowl(n, x)

    threads = set()
    pyneuro.set_num_threads(4)
    assert_same_run(run(in_c(cost, ctypes.c_int, DOUBLES), workers=workers), run(bowl))
    assert len(threads) == workers


CYTHON = """
from pyneuro.swarm cimport compiled

cdef extern from "Python.h":
    int PyGILState_Check() nogil

cdef double center = 2

cdef double cost(int n, const double* x, void* data) noexcept nogil:
    cdef double total = PyGILState_Check()
    for i in range(n):
        total += (x[i] - (<double*>data)[0]) ** 2
    return total

objective = compiled(cost, &center)
"""


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("cc"), reason="needs cc on Linux")
def test_a_cython_objective_runs_without_the_gil(tmp_path):
    pytest.importorskip("Cython")
    (tmp_path / "mine.pyx").write_text(CYTHON)
    packages = Path(pyneuro.swarm.__file__).parents[2]
    for command in (
        [sys.executable, "-m", "cython", "-3", "-I", packages, "mine.pyx"],
        ["cc", "-shared", "-fPIC", "-I", sysconfig.get_path("include"), "mine.c", "-o", "mine.so"],
    ):
        subprocess.run(command, cwd=tmp_path, check=True)
    code = """
        from mine import objective
        from pyneuro.swarm import minimize
        result = minimize(objective, [(-5, 5)] * 2, rng=0)
        print(result.fun < 1e-20, *result.x.round(6))
    """
    assert run_python(code, cwd=tmp_path).split() == ["True", "2.0", "2.0"]
