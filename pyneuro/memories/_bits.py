"""Patterns of two levels, such as -1 and 1, or 0 and 255."""

import numpy as np

from pyneuro._base.checks import check_inputs, require_finite
from pyneuro._base.model import Model
from pyneuro._base.steps import Activate, Scale, Step, compile_steps
from pyneuro._base.types import Array, Data, Floats


class BitMemory(Model):
    """A value above the middle of the two levels is +1, and one below it -1. The middle is 0."""

    levels_: Floats
    patterns_: Array

    def _store(self, X: Data) -> None:
        values = check_inputs(self, X, reset=True)
        require_finite(values, "X", getattr(self, "feature_names_in_", None))
        low, high = float(values.min()), float(values.max())
        if low == high:
            low, high = (-abs(low), abs(low)) if low else (0, 1)
        self.levels_ = np.array([low, high], np.float64)
        self.patterns_ = np.where(values > self._middle, np.int8(1), np.int8(-1))

    @property
    def _middle(self) -> np.float64:
        return np.float64(self.levels_[0] / 2 + self.levels_[1] / 2)

    def _bit_steps(self) -> list[Step]:
        each = np.ones(self.n_features_in_)
        steep = 2.0**60 / max(self.levels_[1] - self._middle, 1e-280)  # so that tanh is the sign
        return [Scale(self._middle * each, steep * each), Activate("tanh")]

    def _from_bits(self, X: Data, *steps: Step) -> Floats:
        predictor = compile_steps(self.n_features_in_, [*self._bit_steps(), *steps])
        return self._apply(predictor.run, X, False, False)
