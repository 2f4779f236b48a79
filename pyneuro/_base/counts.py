"""The total of each column in each class, in one pass over a matrix as it is stored."""

from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

import numpy as np
from scipy import sparse

from pyneuro import _core, _terms
from pyneuro._base.checks import describe_cell, require_finite
from pyneuro._base.types import Array, Floats, Matrix

MAX_TOTALS = 2**29  # classes times columns: 4.3 GB
_T = TypeVar("_T")


def in_shares(count: int, work: int, task: Callable[[int, int], _T]) -> list[_T]:
    """The results of task(first, last) over `count` items, cut by the amount of work alone."""
    shares = max(min(work >> 17, count, 16), 1)
    if shares == 1:
        return [task(0, count)]
    results: dict[int, _T] = {}

    def run(i: int) -> None:
        results[i] = task(count * i // shares, count * (i + 1) // shares)

    _core.run_tasks(shares, run)
    return [results[i] for i in range(shares)]


def add_by_label(
    labels: Array, tables: list[Floats], other_labels: Array, other_tables: list[Floats]
) -> tuple[Array, list[Floats]]:
    """All the labels, sorted, and the sums of pairs of tables that have a row for each label."""
    merged, position = np.unique(np.concatenate([labels, other_labels]), return_inverse=True)
    sums = [np.zeros((len(merged), *table.shape[1:])) for table in tables]
    for total, table, other in zip(sums, tables, other_tables, strict=True):
        total[position[: len(labels)]] = table
        total[position[len(labels) :]] += other
    return merged, sums


def class_totals(
    model: Any, X: Matrix, codes: Array, weight: Floats | None, absent: tuple[float, float] | None
) -> Floats:
    """Weighted sums of the rows of each of the model's classes: (n_classes, n_columns).

    Values must not be negative. With `absent`, one in that closed range counts 0, and any other 1.
    """
    shape = len(model.classes_), X.shape[1]
    if shape[0] * shape[1] > MAX_TOTALS:
        raise ValueError(
            f"{shape[0]:,} classes and {shape[1]:,} columns need "
            f"{8e-9 * shape[0] * shape[1]:,.1f} GB of counts. The limit is {8e-9 * MAX_TOTALS:.1f} "
            "GB. Use fewer columns, as with a vectoriser's min_df or n_features."
        )
    low, high = absent or (0, 0)
    rule = {"binary": absent is not None, "low": low, "high": high}
    add = {"csr": _add_rows, "csc": _add_columns, None: _add_dense}[getattr(X, "format", None)]
    totals = np.zeros(shape)
    if not add(X, codes, weight, rule, totals):
        _refuse_counts(X, getattr(model, "feature_names_in_", None))
    return totals


def _numbers(values: Array) -> Array:
    return values.view(np.uint8) if values.dtype == bool else values


def _compressed(X: Matrix, lines: int) -> tuple[Array, Array, Array]:
    if len(X.indptr) != lines + 1:
        raise ValueError("the sparse matrix is damaged: its pointers do not match its shape")
    index = np.int32 if X.indptr.dtype == X.indices.dtype == np.int32 else np.int64
    return (
        np.ascontiguousarray(X.indptr, index),
        np.ascontiguousarray(X.indices, index),
        _numbers(np.ascontiguousarray(X.data)),
    )


def _add_rows(X: Matrix, codes: Array, weight: Floats | None, rule: Any, totals: Floats) -> bool:
    arrays = _compressed(X, X.shape[0])
    # The narrowest type sorts fastest.
    order = np.argsort(codes.astype(np.min_scalar_type(len(totals))), kind="stable")

    def add(first: int, last: int) -> tuple[bool, int, Floats]:
        own, tallies = np.zeros(X.shape[1]), np.zeros(X.shape[1], np.uint32)
        fine = _terms.add_rows(
            *arrays, order[first:last], codes, weight, rule, totals, own, tallies
        )
        return fine, codes[order[first]], own

    # Each share costs a row of totals, so very sparse matrices get few.
    results = in_shares(len(order), min(X.nnz, (X.nnz << 13) // X.shape[1] + (1 << 18)), add)
    for _, label, own in results:
        totals[label] += own
    return all(fine for fine, _, _ in results)


def _add_columns(X: Matrix, codes: Array, weight: Floats | None, rule: Any, totals: Floats) -> bool:
    arrays = _compressed(X, X.shape[1])

    def add(first: int, last: int) -> bool:
        zeros = np.zeros(len(totals) + 8)  # the spare ones keep threads off one cache line
        return _terms.add_columns(*arrays, first, last, codes, weight, rule, totals, zeros)

    return all(in_shares(X.shape[1], X.nnz + totals.size, add))


def _add_dense(X: Matrix, codes: Array, weight: Floats | None, rule: Any, totals: Floats) -> bool:
    def add(first: int, last: int) -> tuple[bool, Floats]:
        rows, own = slice(first, last), np.zeros(totals.shape)
        weights = None if weight is None else weight[rows]
        return _terms.add_dense(_numbers(X[rows]), codes[rows], weights, rule, own), own

    results = in_shares(len(X), min(X.size, (len(X) << 12) // len(totals)), add)
    for _, own in results:
        totals += own
    return all(fine for fine, _ in results)


def _refuse_counts(X: Matrix, names: Array | None) -> NoReturn:
    X = sparse.csr_array(X, dtype=np.float64, copy=True)
    require_finite(X, "X", names)
    rows, columns, values = X.tocoo().row, X.indices, X.data
    if values[at := int(values.argmin())] >= 0:
        raise ValueError("X has repeated entries whose sum is too large to compute with.")
    raise ValueError(
        f"Negative values in data: X holds {values[at]:g} at "
        f"{describe_cell(rows[at], columns[at], names)}, but counts must be 0 or more."
    )
