import numpy as np
import pytest
import scipy.linalg

import pyneuro
from pyneuro import _core
from pyneuro.linalg import solve

SIZES = [1, 2, 7, 8, 9, 31, 64, 97, 160, 161, 333]


def backward_error(A, X, B):
    A, X = A.astype(np.longdouble), X.astype(np.longdouble)
    return float(abs(B - A @ X).max() / (abs(A).sum(1).max() * abs(X).max() + abs(B).max()))


def with_condition(rng, n, condition):
    left, right = (np.linalg.qr(rng.standard_normal((n, n)))[0] for _ in range(2))
    return left * np.geomspace(1, 1 / condition, n) @ right


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("condition", [None, 1e7, 1e13])
def test_backward_error_matches_lapack(isa, n, condition):
    rng = np.random.default_rng(n)
    A = rng.standard_normal((n, n)) if condition is None else with_condition(rng, n, condition)
    for shape in [(n,), (n, 3), (n, 55)]:
        B = rng.standard_normal(shape)
        X = solve(A, B)
        assert X.shape == shape
        assert backward_error(A, X, B) < 4 * max(backward_error(A, np.linalg.solve(A, B), B), 5e-17)


def test_inputs_of_any_layout_are_left_as_they_are():
    A, B = np.array([[0, 2, 1], [1, 0, 0], [3, 1, 4]]), np.array([7, 1, 17])
    for same in (A, A.tolist(), np.asfortranarray(A, np.float32), A[::-1].astype(float)[::-1]):
        np.testing.assert_allclose(solve(same, np.repeat(1.0 * B, 2)[::2]), [1, 2, 3], rtol=1e-15)
        np.testing.assert_array_equal(same, A)
    assert solve(A, np.empty((3, 0))).shape == (3, 0)


def test_the_same_bits_on_any_number_of_threads():
    rng = np.random.default_rng(0)
    A, B = rng.standard_normal((400, 400)), rng.standard_normal((400, 100))
    pyneuro.set_num_threads(1)
    alone = solve(A, B)
    pyneuro.set_num_threads(3)
    np.testing.assert_array_equal(solve(A, B), alone)


def singular_matrices():
    rng = np.random.default_rng(0)
    yield from (np.zeros((3, 3)), np.ones((2, 2)), np.arange(1.0, 10).reshape(3, 3))
    yield scipy.linalg.hilbert(20)
    for n in (5, 50, 300):
        yield rng.standard_normal((n, n - 1)) @ rng.standard_normal((n - 1, n))
        yield rng.standard_normal((n, n))[[0, *range(n - 1)]]


@pytest.mark.parametrize("A", list(singular_matrices()), ids=len)
def test_a_singular_system_is_an_error(isa, A):
    with pytest.raises(np.linalg.LinAlgError, match="singular"):
        solve(A, np.ones(len(A)))


def test_units_do_not_make_a_system_singular():
    A, units = np.array([[2.0, 1], [1, 3]]), np.array([1e-100, 1e100])
    np.testing.assert_allclose(solve(A * units, [3, 4]) * units, [1, 1])
    np.testing.assert_allclose(solve(A * units[:, None], units * [3, 4]), [1, 1])


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_bad_arguments_are_named(isa, bad):
    for at in range(81):
        A = np.eye(9)
        A.flat[at] = bad
        with pytest.raises(ValueError, match=f"A contains .* at row {at // 9}, column {at % 9}"):
            solve(A, np.ones(9))
    with pytest.raises(ValueError, match="B contains"):
        solve(np.eye(2), [1, bad])
    with pytest.raises(ValueError, match=r"Got \(2, 3\)"):
        solve(np.ones((2, 3)), np.ones(2))
    with pytest.raises(TypeError, match="real numbers"):
        solve(np.eye(2) * 1j, np.ones(2))


@pytest.mark.parametrize("n", [*SIZES, 48, 49])
def test_cholesky_matches_numpy(isa, n):
    rng = np.random.default_rng(n)
    root, sides = rng.standard_normal((n, n + 2)), rng.standard_normal((2, n))
    A = root @ root.T
    inverse = np.linalg.inv(A + 0.5 * np.eye(n))
    expected = sides @ inverse
    assert _core.solve_positive(np.triu(A), 0.5, sides) > 0
    np.testing.assert_allclose(sides, expected, atol=1e-11)
    A[-1, -1] = -1
    assert _core.solve_positive(A, 0.5, sides) == 0
