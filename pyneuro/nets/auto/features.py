"""The inputs that members see, worked out from a sample of the rows."""

import numpy as np

from pyneuro._base.scaling import Scaling
from pyneuro._base.steps import Features
from pyneuro._base.types import Array, Floats

_TAIL = 0.005  # the share of rows at each end that cannot stretch a column's scale
_LARGEST_SWITCH = 1.5  # the distance between the two values of an input that has no others


def outlier_proof(scaling: Scaling, sample: Floats) -> Scaling:
    """Standardise by the sample with its tails clipped, so that a wild value flattens no column."""
    ordered = np.sort(sample, axis=0)
    cut = max(int(_TAIL * len(sample)), int(len(sample) >= 20))
    # In units of the clipped range, no square can overflow.
    low, half = ordered[cut], ordered[-1 - cut] / 2 - ordered[cut] / 2
    varies = (half > 1e-15 * abs(low) + 1e-300) & (scaling.factor != 0)
    half = np.where(varies, half, 1)
    unit = (np.clip(ordered, low, ordered[-1 - cut]) - low) / half
    return Scaling(
        np.where(varies, low + half * unit.mean(0), scaling.center),
        np.where(varies, 1 / half / np.where(varies, unit.std(0), 1), scaling.factor),
    )


def _are_graded(sample: Floats) -> Array:
    return np.asarray(((sample > sample.min(0)) & (sample < sample.max(0))).any(0))


def count_graded(sample: Floats) -> int:
    """The number of columns with more than two values, which are the ones that get steps."""
    return int(_are_graded(sample).sum())


def _knots(ordered: Floats, n_steps: int) -> Floats:
    """Quantiles, in which a common value, such as the 0 of most rows, takes only one step."""
    values, counts = np.unique(ordered.round(4), return_counts=True)  # finer would exceed float32
    for _ in range(3):
        counts = np.minimum(counts, -(-counts.sum() // n_steps))
    ranks = np.linspace(1, counts.sum(), n_steps + 1)
    return np.unique(values[np.searchsorted(counts.cumsum(), ranks)])


def make_features(ordered: Floats, live: Array, clip: float, n_steps: int, gain: float) -> Features:
    """Each live input, softly clipped, and then soft steps between its quantiles.

    `ordered` holds the scaled sample, with each column sorted. Steps at quantiles are steep where
    rows are dense, so a network can follow sharp changes and skewed columns. Two-valued inputs need
    none. All features have mean 0.
    """
    columns = np.flatnonzero(live) if live.any() else np.zeros(1, np.int64)
    source, slope, offset = [columns], [np.full(len(columns), 1 / clip)], [np.zeros(len(columns))]
    for column in columns if n_steps else ():
        edges = _knots(ordered[:, column], n_steps)
        if len(edges) > 2:
            source.append(np.full(len(edges) - 1, column))
            slope.append(2 / np.diff(edges))
            offset.append(-slope[-1] * (edges[1:] + edges[:-1]) / 2)
    sources, slopes, offsets = map(np.concatenate, (source, slope, offset))

    values = np.tanh(ordered[:: len(ordered) // 1000 + 1, sources] * slopes + offsets)
    gains = np.full(len(sources), gain)
    gains[: len(columns)] = 1 / np.maximum(values[:, : len(columns)].std(0), 0.3 / clip)
    # Standardised, a rare state would be a huge input, and its few rows would be learnt by heart.
    spans = np.ptp(np.tanh(ordered[[0, -1]][:, columns] / clip), axis=0)
    most = np.where(_are_graded(ordered)[columns], np.inf, _LARGEST_SWITCH / (spans + 1e-12))
    gains[: len(columns)] = np.minimum(gains[: len(columns)], most)
    return Features(sources.astype(np.int64), slopes, offsets, gains, -gains * values.mean(0))
