"""Seeds, and the random split that holds rows out."""

import numbers
from typing import TypeAlias

import numpy as np
from sklearn.utils import check_random_state

from pyneuro._base.types import Array, Indices

RandomState: TypeAlias = int | np.random.RandomState | None


def draw_seed(random_state: RandomState) -> int:
    """The seed of one fit. As in scikit-learn, None draws it from NumPy's global generator."""
    if isinstance(random_state, numbers.Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**32, dtype=np.int64))


def shuffled_by_class(rows: Indices, labels: Array | None, seed: int) -> Indices:
    """The rows in random order, grouped by class. Evenly spaced picks from it are stratified."""
    order = np.random.default_rng(seed).permutation(rows)
    return order if labels is None else order[np.argsort(labels[order], kind="stable")]


def hold_out(
    rows: Indices, labels: Array | None, share: float, seed: int
) -> tuple[Indices, Indices]:
    """Split rows into those kept and those held out. Every class keeps at least one row."""
    order = shuffled_by_class(rows, labels, seed)
    may_go = np.ones(len(order), bool)
    may_go[1:] = True if labels is None else labels[order[1:]] == labels[order[:-1]]
    may_go[0] = False
    candidates = np.flatnonzero(may_go)
    count = min(max(round(share * len(order)), 1), len(candidates))
    if count == 0:
        raise ValueError(f"There are too few rows to hold any out (n_samples={len(order)}).")
    held = np.zeros(len(order), bool)
    held[candidates[((np.arange(count) + 0.5) * len(candidates) / count).astype(np.int64)]] = True
    return np.sort(order[~held]), np.sort(order[held])
