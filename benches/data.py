"""Synthetic tables. Inputs are already standard, so that peers need no scaling step."""

import numpy as np


def _teacher(rows, inputs, outputs, dtype):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, inputs))
    hidden = np.tanh(X @ rng.standard_normal((inputs, 8)) / np.sqrt(inputs))
    return X.astype(dtype), hidden @ rng.standard_normal((8, outputs)), rng


def regression(rows, inputs, outputs, dtype=np.float32):
    X, y, rng = _teacher(rows, inputs, outputs, dtype)
    y = y / y.std(0) + 0.1 * rng.standard_normal(y.shape)
    return X, (y[:, 0] if outputs == 1 else y).astype(dtype)


def classification(rows, inputs, outputs, dtype=np.float32):
    """One output means two classes."""
    X, scores, _ = _teacher(rows, inputs, outputs, dtype)
    return X, (scores[:, 0] > 0).astype(int) if outputs == 1 else (scores / scores.std(0)).argmax(1)
