"""Whether float32 is enough for a list of steps."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pyneuro._base.steps import Dense, Join, Scale, Step, Sum, Unscale
from pyneuro._base.types import Array
from pyneuro.bayes.steps import IMPOSSIBLE, Independent
from pyneuro.export.signature import Signature
from pyneuro.tables.encoding import LINE, Expand

_MOST_SPREADS = 20_000  # from 0; a float32 then still resolves a thousandth of one
_LARGEST = 1e30


def checked_dtype(dtype: Any, signature: Signature) -> np.dtype[Any]:
    """float64 or float32. The latter is refused where it would give other answers."""
    if dtype not in ("float64", "float32", np.float64, np.float32):
        raise ValueError(f"dtype must be 'float64' or 'float32'. Got {dtype!r}.")
    if np.dtype(dtype) == np.float32:
        names = [signature.inputs[i] for i in signature.dates]
        names += list(_too_fine(signature.steps, signature.inputs))
        if names:
            raise ValueError(
                f"float32 cannot hold {names[0]} finely enough for this model. Export in float64, "
                "or subtract the column's offset before training."
            )
    return np.dtype(np.float32 if np.dtype(dtype) == np.float32 else np.float64)


def _too_fine(steps: list[Step], inputs: list[str] | None) -> Iterator[str]:
    """`inputs` names the values, as long as they are still the user's own."""
    for step in steps:
        columns: Any = []
        match step:
            case Scale(center, factor) if inputs:
                columns = np.flatnonzero(abs(center * factor) > _MOST_SPREADS)
            case Expand(kind, source, (a, b, _, _)) if inputs:
                columns = source[(kind == LINE) & (abs(a * b) > _MOST_SPREADS)]
                if np.isnan(step.constants[3]).all() and len(source) == len(inputs):
                    yield from (inputs[i] for i in columns)
                    continue  # each value is passed on in its place
            case Independent() if inputs:
                far = (abs(step.means) > _MOST_SPREADS * step.spreads.max(0, initial=0)).any(0)
                large = [abs(values).max(initial=0) > 2**24 for values in step.values]
                columns = [*step.normal[far], *step.categorical[np.array(large, bool)]]
            case Unscale(factor, offset):
                if ((abs(offset) > _MOST_SPREADS * abs(factor)) & (factor != 0)).any():
                    yield "a target"
            case Dense(weights, _) if abs(weights).max() > _MOST_SPREADS:
                yield "the sums of a layer with very large weights"
            case Join(members) | Sum(members, _):
                for member in members:
                    yield from _too_fine(member, inputs)
        yield from (inputs[i] for i in columns if inputs)
        inputs = None


def narrowed(values: Any, dtype: np.dtype[Any]) -> Array:
    """Constants in that precision."""
    values = np.asarray(values)
    if dtype == np.float32:
        values = np.where(values <= np.float64(IMPOSSIBLE), -_LARGEST, values)
        size = abs(values[np.isfinite(values)])
        if size.max(initial=0) > _LARGEST:
            raise ValueError(f"float32 cannot compute with {size.max():g}. Export in float64.")
    return np.asarray(values, dtype)
