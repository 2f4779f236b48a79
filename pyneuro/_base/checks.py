"""Checks of X and of sample weights.

Plain float arrays and numeric DataFrames skip scikit-learn's validation, which costs more than a
small fit. Finiteness is not checked here: kernels notice it as they read, and only then is the cell
looked for.
"""

import sys
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
from scipy import sparse
from sklearn.utils.validation import validate_data

from pyneuro import _core
from pyneuro._base.types import Array, Data, Floats, Matrix

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
_INTEGERS = tuple(np.dtype(code) for code in ("i8", "i4", "i2", "i1", "u8", "u4", "u2", "u1", "?"))


def is_frame(X: Data) -> bool:
    return "pandas" in sys.modules and isinstance(X, sys.modules["pandas"].DataFrame)


def unmasked(values: Data) -> Data:
    """Masked cells become NaN. `np.asarray` would expose what they hide."""
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        return np.ma.filled(values.astype(float if values.dtype.kind in "fiub" else object), np.nan)
    return values


def check_inputs(model: Any, X: Data, *, reset: bool, as_stored: bool = False) -> Matrix:
    """X as a matrix. Its width and column names are recorded on `model`, or checked against it.

    With `as_stored`, integers and booleans stay so, and so does a CSC matrix.
    """
    dtypes = _FLOATS + _INTEGERS if as_stored else _FLOATS
    values, names = X, None
    if is_frame(X):
        values, names = X.to_numpy(), X.columns.tolist()
        if values.dtype.kind not in "fiub":
            _refuse_other_than_numbers(X)
    plain = (
        type(values) is np.ndarray
        and values.ndim == 2
        and values.size > 0
        and values.dtype.kind in "fiub"
        and _adopt_columns(model, names, values.shape[1], reset)
    )
    if not plain:
        formats = ("csr", "csc") if as_stored else "csr"
        values = validate_data(
            model,
            unmasked(X),
            reset=reset,
            accept_sparse=model.__sklearn_tags__().input_tags.sparse and formats,
            dtype=_FLOATS + _INTEGERS if sparse.issparse(X) else dtypes,
            ensure_all_finite=False,
        )
        if sparse.issparse(values):
            if values.dtype in dtypes:
                return values
            # SciPy's astype would also sort the indices, which takes longer than a prediction.
            arrays = values.data.astype(np.float64), values.indices, values.indptr
            return type(values)(arrays, values.shape)
    return np.require(values, values.dtype if values.dtype in dtypes else np.float64, ("A", "E"))


def check_columns(model: Any, X: Data, *, reset: bool) -> None:
    """Record or check only the width and the column names of an array or a DataFrame."""
    if not _adopt_columns(model, X.columns.tolist() if is_frame(X) else None, X.shape[1], reset):
        validate_data(model, X, reset=reset, skip_check_array=True)


def _adopt_columns(model: Any, names: list[Any] | None, width: int, reset: bool) -> bool:
    """False if there is anything to warn of or refuse, which is left to scikit-learn."""
    if not reset:
        known = getattr(model, "feature_names_in_", None)
        return width == model.n_features_in_ and names == (known if known is None else list(known))
    if names is not None:
        if len(set(names)) < width or not all(type(name) is str for name in names):
            return False
        model.feature_names_in_ = np.array(names, dtype=object)
    model.n_features_in_ = width
    return True


def _refuse_other_than_numbers(frame: Any) -> None:
    for name, column in frame.items():
        if column.dtype.kind in "mM":
            raise ValueError(f"Column {name!r} of X holds dates or times. Convert it to numbers.")
        if column.dtype.kind == "O":
            try:
                column.dropna().astype(float)
            except (TypeError, ValueError) as error:
                raise ValueError(f"Column {name!r} of X is not numeric: {error}") from None


def native_table(X: Matrix) -> Array | _core.SparseTable:
    """What the core takes for a checked matrix."""
    if isinstance(X, np.ndarray):
        return X
    if X.shape[1] >= 2**31:
        raise ValueError(f"X has {X.shape[1]:,} columns. The limit is 2**31 - 1.")
    return _core.SparseTable(
        np.ascontiguousarray(X.data),
        np.ascontiguousarray(X.indices, np.int32),
        np.ascontiguousarray(X.indptr, np.int64),
        X.shape[1],
    )


def describe_cell(row: int, column: int, names: Sequence[Any] | Array | None) -> str:
    return f"row {row}, column {column if names is None else repr(names[column])}"


def require_finite(X: Matrix, what: str, names: Sequence[Any] | Array | None = None) -> None:
    """Raise an error that names the first NaN or infinity of a matrix."""
    is_sparse = sparse.issparse(X)
    finite = np.isfinite(X.data if is_sparse else X)
    if finite.all():
        return
    at = int(finite.argmin())
    if is_sparse:
        row, column = int(np.searchsorted(X.indptr, at, "right")) - 1, int(X.indices[at])
    else:
        row, column = divmod(at, X.shape[1])
    kind = "NaN" if np.isnan(X[row, column]) else "infinity"
    count = finite.size - np.count_nonzero(finite)
    raise ValueError(
        f"{what} contains {kind} at {describe_cell(row, column, names)}"
        + (f", and {count - 1:,} more values that are not finite" if count > 1 else "")
        + ". Drop or fill in such values first."
    )


def refuse_values(model: Any, X: Matrix, what: str = "X") -> NoReturn:
    """Say why a kernel could not compute with X."""
    names = getattr(model, "feature_names_in_", None)
    if model.__sklearn_tags__().input_tags.allow_nan and not sparse.issparse(X):
        X = np.where(np.isnan(X), 0, X)
    require_finite(X, what, names)
    scaling = getattr(model, "scaling_", None)
    with np.errstate(over="ignore", invalid="ignore"):
        size = abs(X if scaling is None or sparse.issparse(X) else scaling.transform(X))
    row, column = divmod(int(size.argmax()), X.shape[1])
    raise ValueError(
        f"{what} holds {X[row, column]:g} at {describe_cell(row, column, names)}, which is too "
        "large for this model to compute with."
    )


def check_sample_weight(sample_weight: Data, n_rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    weight = np.asarray(unmasked(sample_weight), dtype=np.float64)
    if weight.ndim and weight.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weight.shape}, but X has {n_rows} rows.")
    weight = np.require(np.broadcast_to(weight, n_rows), requirements=("C", "A"))
    valid = np.isfinite(weight) & (weight >= 0)
    if not valid.all():
        row = valid.argmin()
        raise ValueError(
            f"sample_weight must be finite and not negative, but row {row} has {weight[row]}."
        )
    if not weight.any():
        raise ValueError("Every sample weight is zero, so there is nothing to learn from.")
    return weight
