"""Checks and encodings of y."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_array, column_or_1d

from pyneuro import _core
from pyneuro._base.checks import is_frame, require_finite, unmasked
from pyneuro._base.types import Array, Data, Floats


def target_names(y: Data) -> list[str] | None:
    """The names that a Series or DataFrame gives its columns."""
    names: list[Any] = y.columns.tolist() if is_frame(y) else [getattr(y, "name", None)]
    return names if all(isinstance(name, str) for name in names) else None


def as_targets(y: Data, n_rows: int, what: str = "y") -> Array:
    """y as a dense array with one row for each row of X."""
    if y is None:
        raise ValueError(f"This estimator requires {what} to be passed, but the target y is None.")
    values: Array
    if hasattr(y, "factorize") and y.dtype == "string":
        # pandas would make an object for each row. Shared ones are cheaper, and encode faster.
        codes, distinct = y.factorize(use_na_sentinel=False)
        values = np.asarray(distinct)[codes]
    else:
        values = y.toarray() if sparse.issparse(y) else np.asarray(unmasked(y))
    if values.ndim not in (1, 2) or len(values) != n_rows or not values.size:
        raise ValueError(
            f"X and {what} have inconsistent numbers of samples: X has {n_rows} rows, and {what} "
            f"has shape {values.shape}."
        )
    return values


def check_numbers(y: Data, n_rows: int, what: str = "y") -> Array:
    """Regression targets as a finite (n_rows, n_targets) float array."""
    values = as_targets(y, n_rows, what).reshape(n_rows, -1)
    if values.dtype.kind in "mM":
        raise ValueError(f"{what} holds dates or times. Convert them to numbers.")
    if values.dtype.kind not in "fiub":
        values = check_array(y, dtype=np.float64, ensure_2d=False, ensure_all_finite=False)
    dtype = np.float32 if values.dtype == np.float32 else np.float64
    values = np.require(values.reshape(n_rows, -1), dtype, "A")
    require_finite(values, what, target_names(y))
    return values


def is_multilabel(y: Array) -> bool:
    """Whether y has a column for each label. Refuses other tables of classes."""
    if y.ndim == 1 or y.shape[1] == 1:
        return False
    if y.dtype.kind == "f":
        require_finite(y, "y")
    if y.dtype.kind not in "fiub" or not ((y == 0) | (y == 1)).all():
        raise ValueError(
            f"Unknown label type: {type_of_target(y)}. A y of several columns may hold only 0 and "
            "1. For several targets with their own classes, use MultiOutputClassifier."
        )
    return True


def encode_labels(y: Array, what: str = "y") -> tuple[Array, Array]:
    """The sorted classes, and each row's int32 position among them."""
    if y.ndim != 1:
        y = column_or_1d(y, warn=True)
    classes = y

    def rank(rows: Array) -> Array:
        nonlocal classes
        classes, positions = _sort_labels(y[rows], what)
        return positions

    # Rows with the same bytes are found natively, and only one of each is sorted.
    with suppress(ValueError):  # raised again below, with the right row
        if y.dtype.kind in "fiubUO" and (codes := _core.number_items(y, rank)) is not None:
            return classes, codes
    return _sort_labels(y, what)


def _sort_labels(y: Array, what: str) -> tuple[Array, Array]:
    if y.dtype.kind == "O":
        return _encode_objects(y.tolist(), what)
    if y.dtype.kind == "f":
        require_finite(y[:, None], what)
    classes = np.unique(y)
    if y.dtype.kind not in "iuU":
        check_classification_targets(classes[:20])  # it warns of any longer list without repeats
        if y.dtype.kind == "f" and (classes % 1).any():
            check_classification_targets(classes)
    return classes, np.searchsorted(classes, y).astype(np.int32)


def _encode_objects(labels: list[Any], what: str) -> tuple[Array, Array]:
    distinct = set(labels)
    if not all(isinstance(label, str) for label in distinct):
        for row, label in enumerate(labels):
            if label is None or (
                (label == label) is not True and not isinstance(label, np.integer)
            ):
                raise ValueError(f"{what} has no label at row {row}: it holds {label}.")
        kinds = ", ".join(sorted({type(label).__name__ for label in distinct}))
        raise ValueError(
            f"Unknown label type: {what} is an array of objects ({kinds}). Labels must be all "
            "text, or of an integer type."
        )
    position = {label: i for i, label in enumerate(sorted(distinct))}
    codes = np.fromiter(map(position.__getitem__, labels), np.int32, len(labels))
    return np.array(list(position), dtype=object), codes


def encode_known_labels(y: Array, classes: Array, what: str = "y") -> Array:
    """Each row's position in `classes`."""
    found, codes = encode_labels(y, what)
    position = {label: i for i, label in enumerate(classes.tolist())}
    if unknown := [label for label in found.tolist() if label not in position]:
        raise ValueError(
            f"{what} has classes that the model does not know: {unknown[:10]}. Its classes are "
            f"{classes.tolist()[:10]}."
        )
    return np.array([position[label] for label in found.tolist()], np.int32)[codes]


def read_classes(model: Any, y: Array, resume: bool, classes: Data) -> Array:
    """Each row's position in `model.classes_`, which is set unless a fit is to `resume`.

    `classes` is `partial_fit`'s list of all that will occur, or None.
    """
    if classes is not None:
        listed = encode_labels(np.asarray(classes), "classes")[0]
        if resume and not np.array_equal(listed, model.classes_):
            raise ValueError(f"classes={listed} differs from the first call's, {model.classes_}.")
        model.classes_ = listed
    if resume or classes is not None:
        codes = encode_known_labels(y, model.classes_)
    else:
        model.classes_, codes = encode_labels(y)
    require_two_classes(model.classes_)
    return codes


def require_two_classes(classes: Array) -> None:
    if len(classes) < 2:
        raise ValueError(
            f"y holds only one class, {classes.tolist()[0]!r}. A classifier needs two."
        )


def class_weights(
    class_weight: str | Mapping[Any, float], classes: Array, codes: Array, weight: Floats | None
) -> Floats:
    """A factor for each class. "balanced" gives every class the same total weight."""
    if isinstance(class_weight, str):
        totals = np.bincount(codes, weight, len(classes))
        share = totals.sum() / np.count_nonzero(totals)
        return np.where(totals > 0, share / np.where(totals > 0, totals, 1), 0)
    labels = classes.tolist()
    if unknown := [label for label in class_weight if label not in labels]:
        raise ValueError(f"class_weight names {unknown}, but the classes are {labels[:10]}.")
    factors = np.array([class_weight.get(label, 1.0) for label in labels], dtype=np.float64)
    if not (np.isfinite(factors) & (factors >= 0)).all():
        raise ValueError(f"class_weight must be finite and not negative. Got {class_weight}.")
    return factors
