"""Gaussian elimination."""

from typing import Any

import numpy as np

from pyneuro import _base, _core  # noqa: F401  # _base makes the pool known to threadpoolctl
from pyneuro._base.types import Array, Data

__all__ = ["solve"]

_SUSPECT_PIVOT = 1e-8  # as a share of the largest


def solve(A: Data, B: Data) -> Array:
    """Solve `A @ X = B` by blocked Gaussian elimination with partial pivoting, in float64.

    Parameters
    ----------
    A : array of shape (n, n)
    B : array of shape (n,) or (n, k)

    Returns
    -------
    X : float64 array with the shape of B

    Raises
    ------
    numpy.linalg.LinAlgError
        If A is singular to working precision, so that no digit of X could be trusted. The scale of
        its rows and columns does not count.
    """
    result = _core.eliminate(A, B)
    if result is None:
        A, B = _checked(A, B)
        result = _core.eliminate(A, B) or (np.empty(B.shape), 1.0)
    X, pivot_share = result
    if not pivot_share > _SUSPECT_PIVOT:
        _examine(A, B, pivot_share)
    return X


def _checked(A: Data, B: Data) -> tuple[Array, Array]:
    from pyneuro._base.checks import unmasked

    A, B = np.asarray(unmasked(A)), np.asarray(unmasked(B))
    if not (A.dtype.kind in "fiub" and B.dtype.kind in "fiub"):
        raise TypeError(
            f"A and B must be dense arrays of real numbers, not {A.dtype} and {B.dtype}."
        )
    if A.ndim != 2 or A.shape[0] != A.shape[1] or B.ndim not in (1, 2) or len(B) != len(A):
        raise ValueError(f"A must be (n, n), and B (n,) or (n, k). Got {A.shape} and {B.shape}.")
    return np.array(A, np.float64), np.array(B, np.float64)


def _examine(A: Array, B: Array, pivot_share: float) -> None:
    """Raise unless the small pivots come only from units, or from a condition that can be borne."""
    from pyneuro._base.checks import require_finite

    require_finite(A, "A")
    require_finite(B.reshape(len(B), -1), "B")
    if pivot_share == 0:
        raise np.linalg.LinAlgError("A is singular: elimination met a pivot of zero.")
    if (reciprocal := _reciprocal_condition(A)) < np.finfo(np.float64).eps / 2:
        raise np.linalg.LinAlgError(
            f"A is singular to working precision: its reciprocal condition is {reciprocal:.1e}."
        )
    if np.isnan(pivot_share):
        raise np.linalg.LinAlgError("The solution is too large for float64.")


def _reciprocal_condition(A: Array) -> float:
    """LAPACK's estimate in the 1-norm, once rows and columns are brought to the same size."""
    from scipy.linalg import lapack

    balanced: Any = A.astype(np.float64)
    for axis in (1, 0):
        balanced /= np.maximum(abs(balanced).max(axis, keepdims=True), 1e-300)
    factors, _, _ = lapack.dgetrf(balanced)
    return float(lapack.dgecon(factors, np.linalg.norm(balanced, 1))[0])
