"""The folds on which recipes are judged."""

from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, check_cv

from pyneuro._base.randomness import shuffled_by_class
from pyneuro._base.types import Data, Indices
from pyneuro.nets._problem import Problem

Fold = tuple[Indices, Indices]  # the rows to train on, and those held out

_FOLDS = 4
# Rows over all folds. A regressor needs more, since its intervals rest on their tail.
_ENOUGH_FOR_CLASSES, _ENOUGH_FOR_NUMBERS = 1000, 1500
_MOST_TRAINING, _MOST_HELD_OUT = 50_000, 20_000  # rows of one fold


def _uses_groups(cv: Any) -> bool:
    if not hasattr(cv, "get_metadata_routing"):  # the user's own splitter, or a list of folds
        return hasattr(cv, "split")
    return "groups" in cv.get_metadata_routing().split.requests


def make_folds(
    problem: Problem, cv: Any, groups: Data, seed: int, *, classifies: bool
) -> list[Fold]:
    """As many folds as it takes to hold out enough rows. Of a splitter's, the last ones."""
    rows, rng = problem.row_numbers, np.random.default_rng(seed)
    if len(rows) < 2:
        raise ValueError("AutoMLP holds rows out, and so needs more than 1 sample.")
    if cv is not None and not isinstance(cv, int | np.integer):
        if groups is not None and not _uses_groups(cv):
            raise ValueError(f"cv={cv!r} would ignore groups. Use a splitter such as GroupKFold.")
        splits = check_cv(cv).split(problem.X, problem.y, groups)
    elif groups is not None:
        count = cv or min(_FOLDS, max(len(set(groups)), 2))
        splits = GroupKFold(count).split(problem.X, None, groups)
    else:
        count = min(int(cv or _FOLDS), len(rows))
        order = shuffled_by_class(rows, problem.strata(count), seed)
        splits = ((np.delete(order, np.s_[k::count]), order[k::count]) for k in range(count))

    takes_part = np.zeros(len(problem.y), bool)
    takes_part[rows] = True

    def thinned(chosen: Any, most: int) -> Indices:
        chosen = np.arange(len(takes_part))[chosen]
        chosen = chosen[takes_part[chosen]]
        return np.sort(chosen if len(chosen) <= most else rng.choice(chosen, most, replace=False))

    enough = _ENOUGH_FOR_CLASSES if classifies else _ENOUGH_FOR_NUMBERS
    folds: list[Fold] = []
    for training, held_out in splits:
        fold = thinned(training, _MOST_TRAINING), thinned(held_out, _MOST_HELD_OUT)
        if len(fold[0]) and len(fold[1]):
            folds.append(fold)
        while sum(len(held) for _, held in folds[1:]) >= enough:
            del folds[0]
    if not folds:
        raise ValueError(f"cv={cv!r} gives no fold with rows on both sides.")
    return folds
