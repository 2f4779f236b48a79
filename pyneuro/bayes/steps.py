"""The steps that give each class's log probability, up to a constant for each row."""

from dataclasses import dataclass

from pyneuro import _core
from pyneuro._base.steps import BlockStep
from pyneuro._base.types import Floats, Indices

IMPOSSIBLE = -1e150  # a finite stand-in for log(0), so that no step needs infinities


@dataclass(frozen=True)
class Quadratic(BlockStep):
    """Output c is `bias[c] - sum((whiten[c] @ (x - means[c])) ** 2) / 2`.

    Each `whiten[c]` is lower triangular.
    """

    means: Floats
    whiten: Floats
    bias: Floats

    def native(self, n_inputs: int) -> _core.BlockStep:
        return _core.bayes.quadratic(n_inputs, self.bias, self.means, self.whiten)


@dataclass(frozen=True)
class Independent(BlockStep):
    """Output c is `bias[c]` plus a term for each listed column.

    For `x[normal[j]]` it is the log density of a normal with `means[c, j]` and `spreads[c, j]`, or
    0 if x is NaN. For `x[categorical[j]]` it is `tables[j][v, c]` where `values[j][v] == x`, or 0
    if there is no such v.
    """

    normal: Indices
    means: Floats
    spreads: Floats
    categorical: Indices
    values: list[Floats]
    tables: list[Floats]
    bias: Floats

    def native(self, n_inputs: int) -> _core.BlockStep:
        return _core.bayes.independent(n_inputs, **vars(self))


@dataclass(frozen=True)
class Presence(BlockStep):
    """`(x > threshold) @ weights + bias`. Sparse rows stay sparse."""

    threshold: float
    weights: Floats
    bias: Floats

    def native(self, n_inputs: int) -> _core.BlockStep:
        return _core.bayes.presence(n_inputs, self.bias, self.weights, self.threshold)
