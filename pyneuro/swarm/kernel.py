"""The mixed kernel, and Nystrom's approximation of its feature space."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from pyneuro import _core
from pyneuro._base.runtime import one_blas_thread
from pyneuro._base.steps import BlockStep, compile_steps
from pyneuro._base.types import Floats

HIGHEST_DEGREE = 10


@dataclass(frozen=True)
class MixedKernel(BlockStep):
    """For each landmark z: `mix * (slope * x @ z + 0.5) ** degree + (1 - mix) * local`.

    Here `local = exp(-gamma * sum((x - z) ** 2))`.
    """

    landmarks: Floats  # (outputs, inputs)
    mix: float
    slope: float
    degree: int
    gamma: float

    def native(self, n_inputs: int) -> _core.BlockStep:
        landmarks = np.ascontiguousarray(self.landmarks)
        return _core.swarm.mixed_kernel(landmarks, self.mix, self.slope, self.degree, self.gamma)

    def projection(self) -> Floats:
        """The matrix that turns its outputs into features whose products approximate the kernel."""
        gram = compile_steps(self.landmarks.shape[1], [self]).run(self.landmarks, False, False)
        if gram is None:
            raise ValueError("The kernel overflows on these rows. Use a lower degree.")
        with one_blas_thread():
            values, vectors = linalg.eigh(gram, driver="evd", check_finite=False)
        real = values > 1e-10 * values[-1]  # the other directions hold only rounding
        return np.ascontiguousarray(vectors[:, real] / np.sqrt(values[real]))
