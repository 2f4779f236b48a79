"""Shrunken covariances and their inverse Cholesky factors.

All is done in units of each column's pooled deviation, so the user's units cannot matter.
"""

from typing import Any

import numpy as np

from pyneuro import _core
from pyneuro._base.steps import Dense, compile_steps
from pyneuro._base.types import Array, Floats
from pyneuro.bayes.statistics import Statistics

_SINGULAR = 1e-12  # the share of a column's variance that the columns before it leave unexplained
_RIDGE = 1e-9
_NO_VARIANCE = 1e-6


def solve_covariances(
    statistics: Statistics, factor: Floats, varies_within: Array, shrinkage: float | None
) -> tuple[Floats, Floats]:
    """inv(L) for each covariance L L' of `x * factor`, and the shrinkages. None is automatic."""
    count, rows, live = statistics.class_count, statistics.class_rows, factor > 0
    products = statistics.moments.products * np.outer(factor, factor)
    tied = len(products) == 1
    pooled = products.sum(0, keepdims=True) / count.sum()
    own = pooled if tied else products
    if not tied:
        own /= np.maximum(count, 5e-324)[:, None, None]
    if shrinkage is not None:
        own *= 1 - shrinkage
        _diagonals(own)[:] += np.where(live, shrinkage, 1)
        return _whiten(own), np.full(len(own), float(shrinkage))

    n_varying = int(np.count_nonzero(varies_within))
    degrees = rows.sum() - np.count_nonzero(count) + 1
    share = _oracle_share(n_varying, (pooled**2).sum((1, 2)), n_varying, degrees)
    unseen = None if tied else _null_projector(pooled)
    pooled *= 1 - share
    # A column that only tells classes apart is given as much variance as one stray row would add.
    _diagonals(pooled)[:] = np.where(live & ~varies_within, 1 / rows.sum(), 1)
    whiten = _whiten(pooled)
    if tied:
        return whiten, share

    relative = _product(own.reshape(-1, len(factor)), _product(whiten[0].T, whiten[0]))
    relative = relative.reshape(own.shape)  # S inv(pooled)
    squares = np.einsum("cij,cji->c", relative, relative)
    rank = len(factor) - (0 if unseen is None else unseen.trace())
    if unseen is not None:
        # Where no class varies, as along the difference of two equal columns, all get the pooled
        # variance. Their own shares of it would favour the larger classes, once for each direction.
        level = np.sqrt(np.where(varies_within, share, _diagonals(pooled)[0]))
        own += unseen * np.outer(level, level)
    share = _oracle_share(_diagonals(relative).sum(1), squares, rank, rows)
    own *= (1 - share)[:, None, None]
    own += np.multiply(share[:, None, None], pooled, out=relative)
    return _whiten(own), share


def _null_projector(pooled: Floats) -> Floats | None:
    """`(e inv(S + e I))^2` for a small e: the projection on the directions without variance, if any."""
    ridged = pooled.copy()
    _diagonals(ridged)[:] += _NO_VARIANCE
    [root] = _core.bayes.whiteners(ridged) * _NO_VARIANCE**0.5
    if root.diagonal().max() < 0.1:
        return None
    once = _product(root.T, root)
    projector: Floats = _product(once, once)
    return projector


def _oracle_share(trace: Any, squares: Floats, order: float, rows: Any) -> Floats:
    """How far to draw S toward the identity, given tr(S) and tr(S^2).

    It is the expected squared error of S, (tr(S^2) + tr(S)^2) / rows, over its squared distance
    from the identity, as in oracle approximating shrinkage. It needs no moments beyond the second,
    so batches can merge. A class of equal rows has no error to go by, and gets one row's worth.
    """
    error = np.where(trace > 1e-20, squares + trace**2, order) / np.maximum(rows, 1)
    distance = squares - 2 * trace + order
    share: Floats = (error + 1e-300) / (np.maximum(distance, error) + 1e-300)
    return share


def _diagonals(matrices: Floats) -> Floats:
    view: Floats = np.einsum("cii->ci", matrices)
    return view


def _product(a: Floats, b: Floats) -> Any:
    """`a @ b`, with bits that do not depend on the BLAS or its threads."""
    return compile_steps(len(b), [Dense(b, np.zeros(b.shape[1]))]).run(a, False, False)


def _whiten(matrices: Floats) -> Floats:
    """A matrix that is singular to working precision gets a tiny ridge first."""
    whiten, variances = _core.bayes.whiteners(matrices), _diagonals(matrices)
    inflation = _diagonals(whiten) ** 2 * variances
    singular = ~((inflation > 0) & (inflation < 1 / _SINGULAR)).all(1)
    if singular.any():
        variances[singular] += _RIDGE * np.maximum(variances[singular], 1)
        whiten[singular] = _core.bayes.whiteners(matrices[singular])
    return whiten
