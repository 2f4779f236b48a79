"""The reasons for a target's predictions, found by asking the model about changed rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pyneuro._base.types import Array, Floats
from pyneuro.tables import scores
from pyneuro.tables.fields import Field
from pyneuro.tables.schema import Schema

_MOST_STATES = 20  # of one input, in the table of favours


@dataclass(frozen=True)
class Evidence:
    """Rows, and a model's view of one target."""

    schema: Schema
    target: Field
    slots: list[int]  # those that this target's network reads
    inputs: Floats  # (rows, all slots)
    truth: Floats
    predict: Callable[[Floats], Floats]  # (rows, states) or (rows, 1)

    def state(self, label: Any) -> int:
        """The position of one of the target's states, in any spelling."""
        [place], unknown = self.target.places([label])
        if unknown:
            raise ValueError(f"{self.target.name!r} has no state {label!r}: {self.target.states}.")
        return int(place)


def importance(evidence: Evidence) -> "pd.Series[float]":
    """How much the loss grows when a column, with its lags, is shuffled among the rows."""
    rng = np.random.default_rng(0)
    columns: dict[int, list[int]] = {}
    for slot in evidence.slots:
        columns.setdefault(evidence.schema.slots[slot][0], []).append(slot)
    # A small table is gone through several times, and a large one is sampled.
    count = int(np.clip(200_000 // max(len(columns), 1), 300, 5000))
    order = rng.permutation(len(evidence.truth))
    rows = np.resize(order, count - count % len(order) if len(order) < count else count)
    inputs, truth, other = evidence.inputs[rows], evidence.truth[rows], rng.permutation(rows)
    before, found = scores.loss(truth, evidence.predict(inputs)), {}
    for field, slots in columns.items():
        inputs[:, slots] = evidence.inputs[other[:, None], slots]
        found[evidence.schema.fields[field].name] = (
            scores.loss(truth, evidence.predict(inputs)) - before
        )
        inputs[:, slots] = evidence.inputs[rows[:, None], slots]
    measure = "log loss" if evidence.target.states else "RMSE"
    gains = pd.Series(found, name=f"rise in {measure}", dtype=float).rename_axis("column")
    return gains.sort_values(ascending=False, kind="stable")


def shown(field: Field, value: float) -> str:
    if field.kind != "date":
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"
    stamp = str(np.datetime64(int(value), "s"))
    return stamp[11:16] if stamp.startswith("1970-01-01") else stamp[:10]


def _settings(field: Field, values: Floats, rng: Any, count: int) -> Iterator[tuple[Any, Any]]:
    """A name and `count` values for each state or quartile of an input, and for its blanks.

    What hardly occurs is skipped: the model's view of it is mostly chance.
    """
    enough = min(10, len(values) // 40)
    known = values[~np.isnan(values)]
    distinct, counts = np.unique(known, return_counts=True)
    if field.kind == "discrete":
        for i in np.argsort(-counts, kind="stable")[:_MOST_STATES]:
            if counts[i] > enough:
                yield field.states[int(distinct[i])], distinct[i]
    elif len(known):
        quartiles = np.quantile(known, [0.25, 0.5, 0.75], method="lower")
        bins = np.searchsorted(distinct if len(distinct) <= 6 else quartiles, known)
        for members in (known[bins == which] for which in np.unique(bins)):
            low, high = shown(field, members.min()), shown(field, members.max())
            if len(members) > enough:
                yield (low if low == high else f"{low} to {high}"), rng.choice(members, count)
    if len(values) - len(known) > enough:
        yield "(missing)", np.nan


def favours(
    evidence: Evidence, pair: tuple[int, int | None], fixed: dict[int, float]
) -> pd.DataFrame:
    """For each value of each input, how the outcome moves when every row is given that value.

    `pair` holds two states, or one and None for all the others. `fixed` sets slots beforehand.
    """
    (first, second), states = pair, evidence.target.states

    def leaning(inputs: Floats) -> float:
        outputs = evidence.predict(inputs)
        if not states:
            return float(outputs.mean())
        against = np.delete(outputs, first, 1).sum(1) if second is None else outputs[:, second]
        return float(np.mean(np.log(outputs[:, first] + 1e-12) - np.log(against + 1e-12)))

    sides = ["higher", "lower"]
    if states:
        sides = [states[first], f"not {states[first]}" if second is None else states[second]]
    rng, count = (
        np.random.default_rng(0),
        int(np.clip(20_000 // max(len(evidence.slots), 1), 30, 400)),
    )
    inputs = evidence.inputs[rng.permutation(len(evidence.inputs))[:count]]
    inputs[:, list(fixed)] = list(fixed.values())
    usual, rows = leaning(inputs), []
    for slot in (slot for slot in evidence.slots if slot not in fixed):
        source, before = evidence.schema.slots[slot], inputs[:, slot].copy()
        field = evidence.schema.fields[source[0]]
        for name, values in _settings(field, evidence.inputs[:, slot], rng, len(inputs)):
            inputs[:, slot] = values
            effect = leaning(inputs) - usual
            rows.append((evidence.schema.slot_name(source), name, sides[effect < 0], effect))
        inputs[:, slot] = before
    table = pd.DataFrame(rows, columns=["column", "value", "favours", "effect"])
    table["strength"] = table["effect"].abs() / (table["effect"].abs().max() or 1) * 100
    return table.sort_values("strength", ascending=False, kind="stable", ignore_index=True)


def lift(probability: Floats, hit: Array) -> pd.DataFrame:
    """At each hundredth of the rows, taken from the likeliest: how many of the hits they hold."""
    _, tie, sizes = np.unique(-probability, return_inverse=True, return_counts=True)
    taken = np.unique(np.ceil(np.arange(1, 101) * len(hit) / 100)).astype(np.int64)
    # Rows of equal probability share their hits, so that the order of the file cannot matter.
    found = np.interp(taken, np.cumsum([0, *sizes]), np.cumsum([0, *np.bincount(tie, hit)]))
    share = taken / len(hit)
    return pd.DataFrame(
        {
            "share_of_rows": share,
            "share_reached": found / hit.sum(),
            "ideal": np.minimum(taken / hit.sum(), 1),
            "lift": found / hit.sum() / share,
            "probability": -np.sort(-probability)[taken - 1],
        }
    )
