"""The textbook objectives, on vector kernels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pyneuro import _core
from pyneuro._base.types import Data


@dataclass(frozen=True, repr=False)
class NativeFunction:
    """An objective that `minimize` runs without Python. Its minimum is 0."""

    name: str

    def __call__(self, x: Data) -> Any:
        """The cost of one point, or an array with the cost of each row."""
        points = np.require(x, np.float64, ("A", "E"))
        if points.ndim not in (1, 2) or points.shape[-1] == 0:
            raise ValueError(f"{self.name} takes a point or rows of points, not {points.shape}.")
        dims = points.shape[-1]
        costs = _core.swarm.test_cost(self.name, dims).of_rows(points.reshape(-1, dims))
        return costs if points.ndim == 2 else float(costs[0])

    def __repr__(self) -> str:
        return f"pyneuro.swarm.{self.name}"


# sum x^2
sphere = NativeFunction("sphere")
# sum 100 (x[i+1] - x[i]^2)^2 + (1 - x[i])^2
rosenbrock = NativeFunction("rosenbrock")
# sum x^2 + 10 (1 - cos 2 pi x)
rastrigin = NativeFunction("rastrigin")
# sum x^2 / 4000 - prod cos(x[i] / sqrt(i)) + 1, with i from 1
griewank = NativeFunction("griewank")
# 20 (1 - exp(-0.2 sqrt(mean x^2))) + e - exp(mean cos 2 pi x)
ackley = NativeFunction("ackley")
