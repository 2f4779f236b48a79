import numpy as np
import pytest

from pyneuro.linalg import solve


@pytest.mark.parametrize(
    ("n", "sides", "target"),
    [
        pytest.param(*case, id="n={},{}sides".format(*case))
        for case in [
            (8, 1, 2),
            (21, 1, 2),
            (64, 1, 2),
            (250, 1, None),
            (1000, 1, 0.9),
            (500, 500, None),
        ]
    ],
)
def test_solve(race, n, sides, target):
    rng = np.random.default_rng(0)
    A, B = rng.standard_normal((n, n)), rng.standard_normal(n if sides == 1 else (n, sides))
    race(lambda: solve(A, B), {"numpy.linalg.solve": (lambda: np.linalg.solve(A, B), target)})
    np.testing.assert_allclose(solve(A, B), np.linalg.solve(A, B), atol=1e-8)
