"""Which inputs bear on the targets by themselves. A network among many idle ones learns noise."""

import numpy as np
from scipy import special

from pyneuro._base.runtime import one_blas_thread
from pyneuro._base.types import Array, Floats

_BINS = 8
_FALSE_DISCOVERIES = 0.15  # the share of those kept that may be noise


def telling_inputs(X: Array, targets: Floats) -> Array:
    """A mask of the columns, by Benjamini and Hochberg's rule. It holds at least the best one."""
    chances = _chances(X, targets)
    ordered = np.sort(chances)
    passes = ordered <= _FALSE_DISCOVERIES * np.arange(1, len(ordered) + 1) / len(ordered)
    return np.asarray(chances <= ordered[passes].max(initial=ordered[0]))


def _chances(X: Array, targets: Floats) -> Floats:
    """For each column, the p-value of the targets' means in its quantile bins.

    Each target has two tests: that the means differ, and, with more power, that they trend.
    """
    n, known = len(X), ~np.isnan(targets)
    centred = np.where(known, targets - np.nansum(targets, 0) / known.sum(0).clip(1), 0)
    standard = centred / (centred.std(0) + 1e-300)
    columns = np.column_stack([standard, np.ones(n)]).astype(np.float32)
    ordered = np.sort(X, axis=0)
    edges = ordered[np.arange(1, _BINS) * n // _BINS]
    edges = np.where(edges < ordered[-1], edges, np.nextafter(edges, -np.inf))  # the top is a bin
    with one_blas_thread():
        above = [(edge < X).astype(np.float32).T @ columns for edge in edges]
    everything = np.broadcast_to(columns.sum(0), above[0].shape)
    in_bins = -np.diff([everything, *above, np.zeros_like(everything)], axis=0).astype(np.float64)
    sums, counts = in_bins[..., :-1], in_bins[..., -1:]  # (bins, inputs, targets or 1)
    freedom = ((counts > 0).sum(0) - 1).clip(1)
    differ = special.chdtrc(freedom, (sums**2 / counts.clip(1)).sum(0))
    ranks = counts.cumsum(0) - counts / 2 - n / 2
    trend = special.chdtrc(1, (ranks * sums).sum(0) ** 2 / (counts * ranks**2).sum(0).clip(1))
    return np.asarray(np.minimum(differ, trend).min(1) * 2 * targets.shape[1])
