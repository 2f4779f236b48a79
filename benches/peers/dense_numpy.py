"""The best plain NumPy and SciPy versions of Levenberg-Marquardt and of the ELM."""

import numpy as np
from scipy import linalg
from scipy.linalg import blas


def levenberg_marquardt(X, T, start, iterations):
    """One tanh layer, by a dense Jacobian, syrk and Cholesky. Returns the mean squared error."""
    (n, d), k = X.shape, T.shape[1]
    (first_matrix, last_matrix), (first_bias, last_bias) = start
    hidden, first = len(first_bias), (d + 1) * len(first_bias)
    w = np.r_[first_matrix.ravel(), first_bias, np.c_[last_matrix.T, last_bias].ravel()]
    X1, H1 = np.c_[X, np.ones(n)], np.ones((n, hidden + 1))
    J = np.zeros((k, n, len(w)))

    def errors(w):
        H1[:, :-1] = np.tanh(X1 @ w[:first].reshape(d + 1, hidden))
        return (w[first:].reshape(k, hidden + 1) @ H1.T - T.T).ravel()

    e, mu = errors(w), 1e-3
    for _ in range(iterations):
        slopes, V = 1 - H1[:, :-1] ** 2, w[first:].reshape(k, hidden + 1)
        for output in range(k):
            block = J[output, :, :first].reshape(n, d + 1, hidden)
            np.multiply(X1[:, :, None], (slopes * V[output, :-1])[:, None, :], out=block)
            J[output, :, first + output * (hidden + 1) :][:, : hidden + 1] = H1
        flat = J.reshape(k * n, -1)
        gram, gradient = blas.dsyrk(1.0, flat.T), blas.dgemv(1.0, flat.T, e)
        while True:
            damped = gram.copy(order="F")
            damped[np.diag_indices_from(damped)] += mu
            factor = linalg.cho_factor(damped, overwrite_a=True, check_finite=False)
            trial = w - linalg.cho_solve(factor, gradient, check_finite=False)
            trial_e = errors(trial)
            if np.square(trial_e).sum() < np.square(e).sum():
                break
            mu *= 10
        w, e, mu = trial, trial_e, mu / 10
    return np.mean(e**2)


def elm(X, y, weights, bias, alpha, block=2048):
    """Ridge output weights and their intercept, from blocks of rows."""
    hidden = len(bias)
    sums, Z = np.zeros((hidden + 2,) * 2, order="F"), np.ones((block, hidden + 2))
    padded = np.asfortranarray(np.c_[weights, np.zeros((len(weights), 2))].T)
    for first in range(0, len(X), block):
        rows = X[first : first + block]
        z = blas.dgemm(1.0, padded, rows.T, c=Z[: len(rows)].T, overwrite_c=True).T
        z[:, :hidden] += bias
        np.tanh(z, out=z)
        z[:, hidden], z[:, hidden + 1] = 1, y[first : first + block]
        sums = blas.dsyrk(1.0, z.T, 1.0, sums, overwrite_c=True)
    gram = sums[:-1, :-1] + np.diag(np.r_[np.full(hidden, alpha), 0])
    return linalg.cho_solve(linalg.cho_factor(gram, check_finite=False), sums[:-1, -1])
