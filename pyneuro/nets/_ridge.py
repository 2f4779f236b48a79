"""Ridge regression from the sums that `hidden_moments` gives."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from pyneuro import _core
from pyneuro._base.runtime import one_blas_thread
from pyneuro._base.types import Floats

_PENALTIES_TRIED = 120


@dataclass(frozen=True)
class RidgeFit:
    weights: Floats  # (n_hidden, n_outputs)
    bias: Floats
    alpha: float


def solve_ridge(
    moments: Floats,
    n_hidden: int,
    n_rows: float,
    alpha: float | None,
    *,
    rounding: float,
    pooled: bool,
) -> RidgeFit:
    """Minimise |H W + b - T|^2 + alpha |W|^2. With no alpha, choose it by cross-validation.

    `rounding` is the relative error of the sums. `pooled` outputs share one unit, as classes do;
    the others each count in units of their own spread.
    """
    hidden, targets = slice(n_hidden), slice(n_hidden + 1, None)
    mean = moments[n_hidden] / moments[n_hidden, n_hidden]
    centred = moments - np.outer(mean, moments[n_hidden])
    gram, cross = np.ascontiguousarray(centred[hidden, hidden]), centred[hidden, targets]
    with one_blas_thread():
        if alpha is None:
            variation = np.maximum(centred.diagonal()[targets], 1e-300)
            share = (
                np.full(len(variation), 1 / variation.sum())
                if pooled
                else 1 / variation / len(variation)
            )
            size = max(moments.diagonal()[hidden].sum(), 1e-100)
            weights, alpha = _cross_validated(gram, cross, share, n_rows, size, rounding)
        else:
            solution = cross.T.copy()
            if _core.solve_positive(gram, alpha, solution) < 100 * rounding:
                raise ValueError(
                    f"The output weights are not determined with alpha={alpha:g}: the hidden units "
                    "are so alike that the system is ill-conditioned. Raise alpha, or use 'auto'."
                )
            weights = solution.T
        return RidgeFit(weights, mean[targets] - mean[hidden] @ weights, float(alpha))


def _cross_validated(
    gram: Floats, cross: Floats, share: Floats, n_rows: float, size: float, rounding: float
) -> tuple[Floats, float]:
    """By generalised cross-validation: the training error over (1 - degrees of freedom / n)^2."""
    values, vectors = linalg.eigh(gram, driver="evd", check_finite=False)
    real = values > rounding * size  # the other directions hold only rounding
    values, vectors = values[real], vectors[:, real]
    along = vectors.T @ cross
    alphas = np.geomspace(100 * size, 100 * rounding * size, _PENALTIES_TRIED)
    inverse = 1 / (values + alphas[:, None])  # (penalty, direction)
    unexplained = 1 - (inverse * (2 - values * inverse)) @ (along**2 @ share)
    # Counting each degree of freedom 1.15 times guards against a false minimum near interpolation.
    left = np.maximum(1 - (1.15 * inverse @ values + 1) / n_rows, 1e-9)
    errors = (np.maximum(unexplained, 0) + rounding**0.6) / left**2
    best = np.argmax(errors <= 1.0001 * errors.min())  # in a tie, the larger penalty
    return vectors @ (inverse[best, :, None] * along), alphas[best]
