"""The batch rule of the self-organizing map."""

import copy
import functools
import operator
from dataclasses import dataclass
from typing import Any

import numpy as np

from pyneuro._base.checks import check_inputs, check_sample_weight
from pyneuro._base.scaling import ColumnSummary
from pyneuro._base.types import Array, Floats
from pyneuro.distributed.blocks import Block, Blocks, on_a_copy, same_columns
from pyneuro.distributed.summaries import WeightedSummary
from pyneuro.maps import _rows
from pyneuro.maps._rows import Rows
from pyneuro.maps.sums import UnitSums


@dataclass(frozen=True)
class _Survey:
    state: dict[str, Any]
    summary: WeightedSummary
    missing: bool
    count: int
    weights: dict[int, float]  # of each block that has rows

    def __add__(self, other: "_Survey") -> "_Survey":
        return _Survey(
            same_columns(self.state, other.state),
            self.summary + other.summary,
            self.missing or other.missing,
            self.count + other.count,
            self.weights | other.weights,
        )


def _survey_block(block: Block, model: Any) -> _Survey:
    def read(twin: Any) -> tuple[Any, ...]:
        X = check_inputs(twin, block.X, reset=True)
        weight = check_sample_weight(block.weight, len(X))
        return X, weight, *_rows.summarise_present(twin, X, weight)

    state, (X, weight, statistics, present, missing) = on_a_copy(model, read)
    count, total = (len(X), len(X)) if weight is None else (np.count_nonzero(weight), weight.sum())
    summary = WeightedSummary(ColumnSummary(*statistics), present)
    return _Survey(state, summary, missing, int(count), {block.number: float(total)})


def _on_rows(block: Block, model: Any, missing: bool, job: Any) -> Any:
    X = check_inputs(model, block.X, reset=False)
    return job(
        Rows(X, check_sample_weight(block.weight, len(X)), model._frame_, missing), block.number
    )


def _accumulate(weights: Floats, rows: Rows, _: int) -> UnitSums:
    return rows.accumulate(weights)


def _pick(shares: dict[int, Floats], rows: Rows, number: int) -> list[Floats]:
    return [rows.scaled(rows.at(shares[number]))]


def _all_by_weight(total: float, rows: Rows, _: int) -> list[Floats]:
    return [rows.all_scaled_by_weight() * np.sqrt(rows.total_weight / total)]


@dataclass(frozen=True, kw_only=True)
class _RemoteRows(Rows):
    """All the rows, as a map's training asks for them. X is empty."""

    survey: _Survey
    blocks: Blocks
    model: Any  # that knows the columns and the frame

    @property
    def count(self) -> int:
        return self.survey.count

    @property
    def total_weight(self) -> float:
        return sum(self.survey.weights.values())

    def at(self, shares: Floats) -> Array:
        return shares  # which only `scaled` reads

    def scaled(self, rows: Any) -> Floats:
        sizes = np.array(list(self.survey.weights.values()))
        ends, places = np.cumsum(sizes), rows * self.total_weight
        owner = np.minimum(np.searchsorted(ends, places, "right"), len(ends) - 1)
        within = np.clip((places - (ends - sizes)[owner]) / sizes[owner], 0, 1 - 1e-15)
        shares = {number: within[owner == i] for i, number in enumerate(self.survey.weights)}
        found = np.vstack(self._sum(_pick, shares))
        return found.take(np.argsort(np.argsort(owner, kind="stable")), axis=0)

    def all_scaled_by_weight(self) -> Floats:
        return np.vstack(self._sum(_all_by_weight, self.total_weight))

    def accumulate(self, weights: Floats, units: Any = None) -> UnitSums:
        sums: UnitSums = self._sum(_accumulate, weights)
        return sums

    def _sum(self, job: Any, argument: Any) -> Any:
        shared = self.model, self.missing, functools.partial(job, argument)
        return self.blocks.reduce(_on_rows, operator.add, *shared)


def fit_map(draft: Any, blocks: Blocks) -> None:
    if draft.algorithm != "batch":
        raise ValueError(
            "The online rule takes one row after another. On Dask, use algorithm='batch'."
        )
    draft._fix_layout(False)
    survey: _Survey = blocks.reduce(_survey_block, operator.add, draft)
    vars(draft).update(survey.state)
    _rows.require_a_value_in_each_column(draft, survey.summary.weight)
    reach = _rows.set_frame(draft, survey.summary.columns, False)
    if not reach < _rows.LARGEST_INPUT:
        raise ValueError("X holds a value that is too large to compute with.")
    layout = np.empty((0, draft.n_features_in_)), None, draft._frame_, survey.missing, reach
    draft._begin(_RemoteRows(*layout, survey=survey, blocks=blocks, model=copy.copy(draft)))
    draft._cluster()
