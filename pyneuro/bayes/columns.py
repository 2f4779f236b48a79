"""Reads a table of numbers, text and categories, without copying what is already numeric."""

from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from pyneuro import _core
from pyneuro._base.checks import check_columns, check_inputs, is_frame, unmasked
from pyneuro._base.types import Array, Data, Floats

_FEW_CELLS = 50_000  # a frame this small is sooner copied whole than taken apart


class Column(NamedTuple):
    cells: Array
    # If there are labels, the cells are their positions, or -1. They are all floats, or all text.
    labels: Array | None = None

    @property
    def is_text(self) -> bool:
        return self.labels is not None and self.labels.dtype == object


class Columns:
    """X, whose width and column names are recorded on `model` or checked against it."""

    def __init__(self, model: Any, X: Data, *, reset: bool) -> None:
        if sparse.issparse(X):
            raise TypeError(
                "Gaussian and categorical columns cannot be sparse. Use X.toarray(), or fit with "
                "likelihood='multinomial' or 'bernoulli'."
            )
        self.matrix: Array | None = None  # set if X is a float array
        self._columns: list[Column] = []
        if not is_frame(X):
            given, X = X, np.asarray(unmasked(X))
            if X.dtype.kind == "U" and not isinstance(given, np.ndarray):
                X = np.array(given, dtype=object)  # keeps the numbers among the text
        if X.ndim != 2 or not X.size or _is_numeric(X):
            X = check_inputs(model, X, reset=reset, as_stored=True)
            if X.dtype.kind == "f":
                self.matrix = X
            else:
                self._columns = [_read_column(cells, None) for cells in X.T]
        else:
            check_columns(model, X, reset=reset)
            named = X.items() if is_frame(X) else enumerate(X.T)
            self._columns = [_read_column(cells, name) for name, cells in named]
        self.n_rows: int = len(X)

    def __getitem__(self, j: int) -> Column:
        return self._columns[j] if self.matrix is None else Column(self.matrix[:, j])

    def labelled(self) -> list[int]:
        """The columns whose type says that they hold categories."""
        return [j for j, column in enumerate(self._columns) if column.labels is not None]

    def native(self, chosen: Sequence[int], codes: dict[int, Floats]) -> Any:
        """These columns as a table of numbers. `codes` has the numbers for columns of text."""
        if self.matrix is not None and (not chosen or chosen[-1] - chosen[0] == len(chosen) - 1):
            return self.matrix[:, chosen[0] : chosen[-1] + 1] if chosen else None
        columns = [self[j] for j in chosen]
        values = [codes.get(j, column.labels) for j, column in zip(chosen, columns, strict=True)]
        return _core.ColumnTable([column.cells for column in columns], values) if chosen else None

    def numbers(self) -> Array:
        """A float copy, in which categories are 0, for an error to point into."""
        if self.matrix is not None:
            return self.matrix
        return np.column_stack([c.cells * float(c.labels is None) for c in self._columns])


def _is_numeric(X: Data) -> bool:
    if not is_frame(X):
        return X.dtype.kind not in "OUST"
    types = set(X.dtypes.tolist())
    plain = all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in types)
    return plain and X.size < max(_FEW_CELLS, 5000 * X.shape[1])


def _read_column(cells: Data, name: Any) -> Column:
    """From a Series or a one-dimensional array."""
    dtype = cells.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "fiub":
        cells = np.asarray(cells)
        if dtype.kind == "b":
            return Column(cells.view(np.uint8), np.array([0.0, 1.0]))
        native = dtype.isnative and dtype.char not in "eg"
        return Column(cells if native else cells.astype(np.float64))
    if dtype.kind in "mMc":
        what = "complex numbers" if dtype.kind == "c" else "dates or times"
        raise ValueError(f"Column {name!r} of X holds {what}. Convert it to numbers or to text.")
    import pandas as pd

    if isinstance(dtype, pd.CategoricalDtype):
        labels = dtype.categories.tolist()
        if not all(isinstance(label, Real) and abs(float(label)) < 2**53 for label in labels):
            labels = [str(label) for label in labels]  # intervals, dates, or of several kinds
        return Column(cells.array.codes, _as_labels(labels, name))
    numeric = ("integer", "floating", "mixed-integer-float", "decimal", "empty")
    if dtype.kind in "fiu" or pd.api.types.infer_dtype(cells) in numeric:
        return Column(pd.Series(cells, copy=False).to_numpy(np.float64, na_value=np.nan))
    try:
        codes, distinct = pd.factorize(cells)
    except TypeError:  # something that cannot be hashed
        _as_labels(cells, name)
        raise
    return Column(codes, _as_labels(distinct.tolist(), name))


def _as_labels(labels: Iterable[Any], name: Any) -> Array:
    text, numbers = [], []
    for label in labels:
        if isinstance(label, str):
            text.append(str(label))
        elif isinstance(label, bytes):  # as HDF5 files give
            text.append(label.decode(errors="backslashreplace"))
        elif isinstance(label, Real | np.bool_):
            numbers.append(float(label))
        else:
            raise TypeError(
                f"Column {name!r} of X holds a {type(label).__name__}, but each argument must be a "
                "string or a number."
            )
    if text and numbers:
        raise ValueError(
            f"Column {name!r} of X holds both numbers and text, such as {numbers[0]:g} and "
            f"{text[0]!r}. Make the text NaN, or make it all text."
        )
    return np.array(text, dtype=object) if text else np.array(numbers, dtype=np.float64)
