"""A naive float64 network in NumPy, written from the formulas, that the kernels must agree with."""

from itertools import pairwise

import numpy as np
from scipy.special import expit, log_expit, log_softmax, softmax, xlogy

ACTIVATIONS = {
    "identity": (lambda z: z, np.ones_like),
    "logistic": (expit, lambda z: expit(z) * expit(-z)),
    "tanh": (np.tanh, lambda z: 1 - np.tanh(z) ** 2),
    "relu": (lambda z: np.maximum(z, 0), lambda z: 1.0 * (z > 0)),
    "silu": (lambda z: z * expit(z), lambda z: expit(z) * (1 + z * expit(-z))),
}
PARAMETER = 0.3  # Huber's delta, and the quantile


def _huber(e):
    return np.where(abs(e) < PARAMETER, e**2 / 2, PARAMETER * (abs(e) - PARAMETER / 2))


def _delta_rule(error):
    return lambda z, t: error(z, t) ** 2 / 2, error


# The loss of each output, and its derivative.
LOSSES = {
    "softmax": (lambda z, t: -t * log_softmax(z, 1), lambda z, t: softmax(z, 1) - t),
    "logistic": (
        lambda z, t: -t * log_expit(z) - (1 - t) * log_expit(-z),
        lambda z, t: expit(z) - t,
    ),
    "squared_error": _delta_rule(lambda z, t: z - t),
    "squared_logistic": (
        lambda z, t: (expit(z) - t) ** 2 / 2,
        lambda z, t: (expit(z) - t) * expit(z) * expit(-z),
    ),
    "huber": (lambda z, t: _huber(z - t), lambda z, t: np.clip(z - t, -PARAMETER, PARAMETER)),
    "quantile": (
        lambda z, t: np.maximum(PARAMETER * (t - z), (1 - PARAMETER) * (z - t)),
        lambda z, t: (z > t) - PARAMETER,
    ),
    "poisson": (lambda z, t: xlogy(t, t) - t * z + np.exp(z) - t, lambda z, t: np.exp(z) - t),
}
DELTA_RULES = {
    "delta_logistic": _delta_rule(lambda z, t: expit(z) - t),
    "delta_tanh": _delta_rule(lambda z, t: np.tanh(z) - (2 * t - 1)),
    "delta_step": _delta_rule(lambda z, t: (z > 0) - t),
}


def unpack(sizes, weights):
    shapes = [*pairwise(sizes), *[(size,) for size in sizes[1:]]]
    pieces = np.split(weights, np.cumsum([np.prod(shape) for shape in shapes])[:-1])
    arrays = [piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)]
    return arrays[: len(sizes) - 1], arrays[len(sizes) - 1 :]


def is_matrix_entry(sizes):
    entries = sum(a * b for a, b in pairwise(sizes))
    return np.arange(entries + sum(sizes[1:])) < entries


def forward(sizes, activation, weights, X):
    """Each layer's inputs, and its sums."""
    inputs, sums = [X], []
    for matrix, bias in zip(*unpack(sizes, weights), strict=True):
        sums.append(inputs[-1] @ matrix + bias)
        inputs.append(ACTIVATIONS[activation][0](sums[-1]))
    return inputs[:-1], sums


def summed_loss(sizes, activation, loss, weights, X, T, row_weight):
    """The weighted sum of the rows' losses, and its gradient."""
    value, derivative = (LOSSES | DELTA_RULES)[loss]
    inputs, sums = forward(sizes, activation, weights, X)
    matrices = unpack(sizes, weights)[0]
    deltas = [row_weight[:, None] * derivative(sums[-1], T)]
    for matrix, z in zip(matrices[:0:-1], sums[-2::-1], strict=True):
        deltas.insert(0, deltas[0] @ matrix.T * ACTIVATIONS[activation][1](z))
    pieces = [(x.T @ d).ravel() for x, d in zip(inputs, deltas, strict=True)]
    return row_weight @ value(sums[-1], T).sum(1), np.concatenate(
        pieces + [d.sum(0) for d in deltas]
    )


def targets_for(loss, rng, rows, outputs):
    if loss == "softmax":
        return np.eye(outputs)[rng.integers(outputs, size=rows)]
    if "logistic" in loss or loss in DELTA_RULES:
        return rng.integers(2, size=(rows, outputs)).astype(float)
    if loss == "poisson":
        return rng.poisson(1.5, (rows, outputs)).astype(float)
    return rng.standard_normal((rows, outputs))
