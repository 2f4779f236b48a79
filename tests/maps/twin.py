"""A naive self-organizing map in NumPy."""

import numpy as np


def grid_offsets(shape, topology, toroidal):
    """|dx| and |dy| between every two units."""
    row, col = np.divmod(np.arange(shape[0] * shape[1]), shape[1])
    height = np.sqrt(3) / 2 if topology == "hex" else 1
    x, y = col + (topology == "hex") * (row % 2) / 2, row * height
    dx, dy = abs(x[:, None] - x), abs(y[:, None] - y)
    if toroidal:
        return np.minimum(dx, shape[1] - dx), np.minimum(dy, shape[0] * height - dy)
    return dx, dy


def pull(offsets, neighborhood, radius):
    dx, dy = offsets
    if neighborhood == "bubble":
        return 1.0 * (np.hypot(dx, dy) <= radius + 1e-9)
    return np.exp(-(dx**2 + dy**2) / (2 * radius**2)) * (np.maximum(dx, dy) <= 4 * radius + 1e-9)


def squared_distances(X, weights):
    return np.nansum((X[:, None] - weights) ** 2, axis=2)


def batch_epoch(X, weights, h, sample_weight):
    share = h[squared_distances(X, weights).argmin(1)].T * sample_weight
    total = share @ ~np.isnan(X)
    return np.where(total > 0, share @ np.nan_to_num(X) / np.where(total > 0, total, 1), weights)


def online_step(x, weights, h, rate):
    winner = squared_distances(x[None], weights).argmin()
    return weights + rate * h[winner][:, None] * np.nan_to_num(x - weights)
