"""The prediction step of every model that is made of prototypes."""

from dataclasses import dataclass

import numpy as np

from pyneuro import _core
from pyneuro._base.steps import BlockStep
from pyneuro._base.types import Floats, Indices


@dataclass(frozen=True)
class NearestUnit(BlockStep):
    """`values[argmin over u of sum((x - prototypes[u]) ** 2)]`. The first of equal units wins.

    With `takes_missing`, the sum leaves out each x that is NaN, and a row of nothing else counts as
    all zeros.
    """

    prototypes: Floats  # (units, inputs)
    values: Floats  # (units, outputs)
    takes_missing: bool = False

    def native(self, n_inputs: int) -> _core.BlockStep:
        if not np.isfinite(self.values).all():
            raise ValueError("a unit has values that are not finite")
        codebook = _core.maps.Codebook(np.ascontiguousarray(self.prototypes, np.float64))
        return codebook.step(np.ascontiguousarray(self.values, np.float64), self.takes_missing)


def nearest_units(prototypes: Floats, points: Floats) -> Indices:
    """The number of the prototype that is nearest to each of some finite points."""
    found = _core.maps.Codebook(np.ascontiguousarray(prototypes)).match(points, None, False)
    assert found is not None
    return found[0]
