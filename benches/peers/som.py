"""The fastest plain versions of the two SOM rules, on a rectangular grid with a Gaussian pull."""

import numba
import numpy as np
from scipy import sparse


def batch(X, weights, shape, radii, chunk=512):
    """Products in chunks that stay in the cache, sums by a sparse product, separable smoothing."""
    X = np.hstack([X, np.ones((len(X), 1), X.dtype)])
    weights, units = weights.astype(X.dtype), np.empty(len(X), np.int64)
    scores, starts = np.empty((chunk, len(weights)), X.dtype), np.arange(len(X) + 1)
    for radius in radii:
        scorer = np.vstack([-weights.T, (weights**2).sum(1) / 2])
        for at in range(0, len(X), chunk):
            rows = X[at : at + chunk]
            np.matmul(rows, scorer, out=scores[: len(rows)]).argmin(1, out=units[at : at + chunk])
        wins = sparse.csc_array((X[:, -1], units, starts), (len(weights), len(X)))
        down, across = (
            np.exp(-(np.subtract.outer(np.arange(n), np.arange(n)) ** 2) / (2 * radius**2))
            for n in shape
        )
        sums = across @ (wins @ X).reshape(*shape, -1)
        sums = (down @ sums.reshape(shape[0], -1)).reshape(len(weights), -1)
        np.divide(sums[:, :-1], sums[:, -1:], out=weights, where=sums[:, -1:] > 1e-30)
    return weights


@numba.njit(fastmath=True)
def _online(X, weights, rows, cols, order, radii, rates):
    """weights: (columns, units), so that the inner loops are vectors along the units."""
    width, units = weights.shape
    distances, pull = np.empty(units, X.dtype), np.empty(units, X.dtype)
    bell, stage = np.empty(2 * max(rows, cols), X.dtype), -1
    middle = max(rows, cols)
    for step, row in enumerate(order):
        if step * len(radii) // len(order) != stage:
            stage = step * len(radii) // len(order)
            for k in range(len(bell)):
                apart = abs(k - middle) / radii[stage]
                bell[k] = np.exp(-(apart**2) / 2) if apart <= 4 else 0
        distances[:] = 0
        for j in range(width):
            x, w = X[row, j], weights[j]
            for u in range(units):
                distances[u] += (x - w[u]) * (x - w[u])
        best, least = 0, distances[0]
        for u in range(units):
            if distances[u] < least:
                best, least = u, distances[u]
        across = bell[middle - best % cols :]
        for r in range(rows):
            down, line = rates[stage] * bell[middle + r - best // cols], pull[r * cols :]
            for c in range(cols):
                line[c] = down * across[c]
        for j in range(width):
            x, w = X[row, j], weights[j]
            for u in range(units):
                w[u] += pull[u] * (x - w[u])


def online(X, weights, shape, epochs, radii, rates):
    rng = np.random.default_rng(0)
    order = np.concatenate([rng.permutation(len(X)) for _ in range(epochs)])
    weights = np.array(weights.T, X.dtype, order="C")
    _online(X, weights, *shape, order, radii, rates.astype(X.dtype))
    return weights.T
