"""A table of mixed columns as the inputs of a map, in which each column counts alike."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from pyneuro._base.scaling import ColumnSummary, Scaling
from pyneuro._base.types import Floats
from pyneuro.tables.fields import KINDS, Field, Reading
from pyneuro.tables.names import listing
from pyneuro.tables.schema import require_room

MAX_STATES = 30


@dataclass(frozen=True)
class MapInputs:
    """Numbers keep their units, and states become columns of 0 and 1. Blanks are NaN."""

    frame: pd.DataFrame
    scaling: Scaling  # gives each of the table's columns a total variance of 1
    used: list[Any]
    identifiers: list[Any]

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        ignore: Collection[Any],
        types: Mapping[Any, str],
        reading: Reading,
    ) -> Self:
        """Identifiers are left out, and so are dates unless `types` names them."""
        if unknown := [kind for kind in types.values() if kind not in KINDS]:
            raise ValueError(f"A column's type is one of {listing(KINDS)}. Got {unknown[0]!r}.")
        learnt, identifiers, idle = [], [], []
        for name in (name for name in table.columns if name not in ignore):
            kind = types.get(name)
            field, values = Field.learn(table[name], kind, reading, MAX_STATES, target=False)
            if field.kind == "identifier" or (field.kind == "date" and kind is None):
                identifiers.append(name)
            elif np.fmin.reduce(values) < np.fmax.reduce(values):
                learnt.append((field, values))
            else:
                idle.append(name)
        for names, fate in (
            (identifiers, "Left out as identifiers or dates"),
            (idle, "Left out as constant"),
            ([field.name for field, _ in learnt if field.kind == "discrete"], "Taken as states"),
        ):
            if names:
                reading.notes.append(f"{fate}: {listing(names)}.")
        if not learnt:
            raise ValueError(" ".join(["No column is left to map.", *reading.notes]))
        require_room(len(table), sum(max(len(field.states), 1) for field, _ in learnt))

        columns: dict[str, Floats] = {}
        centers, factors = [], []
        for field, values in learnt:
            names, block = _inputs(field, values)
            summary = ColumnSummary.of(block[~np.isnan(values)], None)
            spread = np.hypot.reduce(summary.spread, initial=0)
            for name, column, center in zip(names, block.T, summary.mean, strict=True):
                while name in columns:
                    name += "'"
                columns[name] = column
                centers.append(center)
                factors.append(1 / max(spread, 1e-300))
        scaling = Scaling(np.array(centers), np.array(factors))
        return cls(pd.DataFrame(columns), scaling, [field.name for field, _ in learnt], identifiers)


def _inputs(field: Field, values: Floats) -> tuple[list[str], Floats]:
    if field.kind != "discrete":
        return [str(field.name)], values[:, None]
    places = np.arange(len(field.states) == 2, len(field.states))  # one of two says it all
    block = np.where(np.isnan(values)[:, None], np.nan, values[:, None] == places)
    return [f"{field.name} = {field.states[place]}" for place in places], block
