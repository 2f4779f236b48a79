"""Plain NumPy twins of the native objectives, and what several test files share."""

import numpy as np
import pytest

METHODS = ["auto", "standard", "hybrid", "composite", "ga"]
every_method = pytest.mark.parametrize("method", METHODS)

TWINS = {
    "sphere": lambda x: (x**2).sum(-1),
    "rosenbrock": lambda x: (
        100 * (x[..., 1:] - x[..., :-1] ** 2) ** 2 + (1 - x[..., :-1]) ** 2
    ).sum(-1),
    "rastrigin": lambda x: (x**2 + 10 - 10 * np.cos(2 * np.pi * x)).sum(-1),
    "griewank": lambda x: (
        (x**2).sum(-1) / 4000 - np.cos(x / np.sqrt(np.arange(1, x.shape[-1] + 1))).prod(-1) + 1
    ),
    "ackley": lambda x: (
        20
        + np.e
        - 20 * np.exp(-0.2 * np.sqrt((x**2).mean(-1)))
        - np.exp(np.cos(2 * np.pi * x).mean(-1))
    ),
}


def bowl(x):
    return ((x - 1) ** 2).sum(-1)


class Recorded:
    """A vectorised objective that keeps every batch of points, and their costs."""

    def __init__(self, function):
        self.function, self.batches, self.answers = function, [], []

    def __call__(self, rows):
        self.batches.append(rows)
        self.answers.append(self.function(rows))
        return self.answers[-1]

    @property
    def points(self):
        return np.vstack(self.batches)

    @property
    def costs(self):
        return np.concatenate(self.answers)


def assert_same_run(one, other):
    np.testing.assert_array_equal(one.x, other.x)
    np.testing.assert_array_equal(one.history, other.history)
    assert one.nfev == other.nfev
