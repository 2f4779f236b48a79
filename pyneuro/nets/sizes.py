"""The search for the size of a hidden layer."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.model_selection import KFold, StratifiedKFold, check_cv, cross_validate
from sklearn.utils.multiclass import type_of_target

from pyneuro._base.randomness import RandomState, draw_seed
from pyneuro._base.types import Data

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class SizeComparison:
    """What `compare_sizes` found.

    Attributes
    ----------
    table : DataFrame
        A row for each `size`, with the means over the folds of `error` (the share of wrong classes,
        or the RMSE), `epochs` and `seconds`, and the standard deviation `error_sd`.
    best_size : int or tuple of int
        The size with the lowest error. In a tie, the one with the fewest units.
    best_estimator : estimator
        The estimator with that size, not yet fitted.
    """

    table: "pd.DataFrame"
    best_size: Any
    best_estimator: Any

    def __str__(self) -> str:
        return f"{self.table.to_string(index=False)}\nbest: {self.best_size}"


def compare_sizes(
    estimator: Any,
    X: Data,
    y: Data,
    sizes: Iterable[int | Sequence[int]],
    *,
    cv: Any = 5,
    groups: Data = None,
    random_state: RandomState = 0,
) -> SizeComparison:
    """Cross-validate a network with each size of hidden layer, on the same folds.

    Parameters
    ----------
    estimator : an MLP or an ELM, or a Pipeline that holds one
    sizes : iterable of int, or of tuples for several layers
    cv : int or a scikit-learn splitter, default=5
        A number gives shuffled folds, stratified for a classifier.
    groups : array of shape (n_samples,), optional
        For a splitter such as GroupKFold.
    random_state : int, RandomState or None, default=0
        Seeds those folds.
    """
    import pandas as pd

    names = [
        n for n in estimator.get_params() if n.split("__")[-1] in ("hidden_layer_sizes", "n_hidden")
    ]
    if len(names) != 1:
        raise ValueError(
            f"{type(estimator).__name__} must have one hidden_layer_sizes or n_hidden to vary."
        )
    sizes = list(sizes)
    if not sizes:
        raise ValueError("sizes is empty.")
    classifies = is_classifier(estimator)
    if isinstance(cv, int):
        if groups is not None:
            raise ValueError("groups needs a splitter that uses them, such as cv=GroupKFold(5).")
        stratified = classifies and type_of_target(y) in ("binary", "multiclass")
        cv = (StratifiedKFold if stratified else KFold)(
            cv, shuffle=True, random_state=draw_seed(random_state)
        )
    folds = list(check_cv(cv).split(X, y, groups))

    scoring = {
        "score": "accuracy" if classifies else "neg_root_mean_squared_error",
        "epochs": lambda fitted, *_: getattr(_network_in(fitted, names[0]), "n_iter_", 1),
    }
    candidates = [clone(estimator).set_params(**{names[0]: size}) for size in sizes]
    rows = []
    for size, candidate in zip(sizes, candidates, strict=True):
        found = cross_validate(candidate, X, y, cv=folds, scoring=scoring, error_score="raise")
        errors = classifies - found["test_score"]
        rows.append(
            (
                size,
                errors.mean(),
                errors.std(),
                found["test_epochs"].mean(),
                found["fit_time"].mean(),
            )
        )
    best = min(
        range(len(sizes)),
        key=lambda i: (round(rows[i][1] / (rows[0][1] or 1), 12), np.sum(sizes[i])),
    )
    table = pd.DataFrame(rows, columns=["size", "error", "error_sd", "epochs", "seconds"])
    return SizeComparison(table, sizes[best], candidates[best])


def _network_in(estimator: Any, parameter: str) -> Any:
    owner = parameter.rpartition("__")[0]
    return estimator.get_params()[owner] if owner else estimator
