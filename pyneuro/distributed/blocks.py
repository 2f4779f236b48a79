"""A Dask collection as a list of blocks of rows, and passes over them."""

import copy
import functools
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from pyneuro._base import targets
from pyneuro._base.checks import check_sample_weight
from pyneuro._base.counts import add_by_label
from pyneuro._base.extras import import_extra
from pyneuro._base.model import is_fitted_state
from pyneuro._base.types import Array

_FAN_IN = 8


class Block(NamedTuple):
    X: Any
    y: Any
    weight: Any
    number: int


@dataclass(frozen=True)
class Blocks:
    """Tasks keep no state on a worker, so any of them can be run again if one is lost."""

    parts: list[tuple[Any, Any, Any]]  # for each block, X, y and the weights: delayed, or names
    named: list[Any]  # the columns of X that are no inputs

    @classmethod
    def of(cls, X: Any, y: Any, weight: Any) -> Self:
        if not import_extra("dask", "dask").is_dask_collection(X) or getattr(X, "ndim", 0) != 2:
            raise TypeError(
                f"X must be a Dask DataFrame or a 2-D Dask array, not a {type(X).__name__}. For "
                "data in memory, call the estimator's own fit."
            )
        inputs = _delayed_rows(X)
        others: list[list[Any]] = []
        named: list[Any] = []
        for what, given in (("y", y), ("sample_weight", weight)):
            if isinstance(given, str | list) and hasattr(X, "columns"):
                named += [given] if isinstance(given, str) else given
                if absent := [name for name in named if name not in X.columns]:
                    raise ValueError(f"{what} names {absent[0]!r}, which is not a column of X.")
                others.append([_Named(given)] * len(inputs))
            else:
                others.append([None] * len(inputs) if given is None else _aligned(given, X, what))
        return cls(list(zip(inputs, *others, strict=True)), named)

    def reduce(
        self,
        accumulate: Callable[..., Any],
        merge: Callable[[Any, Any], Any] = operator.add,
        *shared: Any,
    ) -> Any:
        """Merge `accumulate(block, *shared)` over the blocks that have rows, in their order."""
        delayed = import_extra("dask", "dask").delayed
        job = delayed(_Job(accumulate, shared, self.named), traverse=False)  # sent once to a worker
        level = [delayed(_run)(job, *part, number) for number, part in enumerate(self.parts)]
        while len(level) > 1:
            groups = [level[at : at + _FAN_IN] for at in range(0, len(level), _FAN_IN)]
            level = [delayed(_merged)(merge, *group) for group in groups]
        if (total := level[0].compute()) is None:
            raise ValueError("X has no rows, or none with a weight above 0.")
        return total

    def classes(self) -> tuple[Array, Array] | tuple[None, None]:
        """The sorted labels and their total weights. None for a table of several labels."""
        labels, totals = self.reduce(_count_classes, _merge_classes)
        return labels, totals


@dataclass(frozen=True)
class _Named:
    columns: Any


class _Job:
    """Not a dataclass, which Dask would look inside."""

    def __init__(self, accumulate: Callable[..., Any], shared: Any, named: list[Any]) -> None:
        self.accumulate, self.shared, self.named = accumulate, shared, named


def _delayed_rows(collection: Any) -> list[Any]:
    if hasattr(collection, "chunks") and max(collection.numblocks[1:], default=1) > 1:
        collection = collection.rechunk({1: -1})
    return list(np.ravel(np.asarray(collection.to_delayed(), object)))


def _aligned(given: Any, X: Any, what: str) -> list[Any]:
    sizes = X.chunks[0] if hasattr(X, "chunks") else (np.nan,) * X.npartitions
    if not np.isnan(sizes).any() and not hasattr(given, "dask"):
        given = import_extra("dask.array", "dask").from_array(np.asarray(given))
    if hasattr(given, "chunks") and not np.isnan([*sizes, *given.chunks[0]]).any():
        if len(given) != len(X):
            raise ValueError(f"X has {len(X):,} rows, and {what} has {len(given):,}.")
        given = given.rechunk({0: sizes})
    if not hasattr(given, "dask") or len(blocks := _delayed_rows(given)) != len(sizes):
        raise ValueError(f"{what} must be a Dask collection that is cut into the same rows as X.")
    return blocks


def _run(job: _Job, X: Any, y: Any, weight: Any, number: int) -> Any:
    y, weight = (X[part.columns] if isinstance(part, _Named) else part for part in (y, weight))
    if not X.shape[0] or (weight is not None and not np.any(np.asarray(weight) != 0)):
        return None
    block = Block(X.drop(columns=job.named) if job.named else X, y, weight, number)
    try:
        return job.accumulate(block, *job.shared)
    except ValueError as error:
        raise ValueError(f"In block {number} of the rows: {error}") from None


def _merged(merge: Callable[[Any, Any], Any], *parts: Any) -> Any:
    present = [part for part in parts if part is not None]
    return functools.reduce(merge, present) if present else None


def _count_classes(block: Block) -> tuple[Any, Any]:
    y = targets.as_targets(block.y, block.X.shape[0])
    if targets.is_multilabel(y):
        return None, None
    labels, codes = targets.encode_labels(y)
    return labels, np.bincount(codes, check_sample_weight(block.weight, len(codes)))


def _merge_classes(first: tuple[Any, Any], second: tuple[Any, Any]) -> tuple[Any, Any]:
    if first[0] is None:
        return first
    labels, [totals] = add_by_label(first[0], [first[1]], second[0], [second[1]])
    return labels, totals


def on_a_copy(model: Any, read: Callable[[Any], Any]) -> tuple[dict[str, Any], Any]:
    """What `read` records on a copy of the model, such as the columns' names, and its result."""
    twin = copy.copy(model)
    result = read(twin)
    return {name: value for name, value in vars(twin).items() if is_fitted_state(name)}, result


def same_columns(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    """The first of two blocks' records, once they are seen to agree."""
    for name in ("n_features_in_", "feature_names_in_", "is_categorical_", "likelihood_"):
        if not np.array_equal(first.get(name), second.get(name)):  # type: ignore[arg-type]
            raise ValueError(
                "The blocks of X differ in their columns or in the columns' types. Give them the "
                "same types, as with astype."
            )
    return first
