"""The course of a table model's fit: choose each network's inputs, encode them, and train."""

import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pyneuro._base.parameters import resolve
from pyneuro._base.types import Floats, Indices
from pyneuro.tables import relevance
from pyneuro.tables.encoding import Expand, Unit, as_they_are, level_units, units_for
from pyneuro.tables.engines import Engine, Part, Task, takes_states
from pyneuro.tables.fields import Field
from pyneuro.tables.lags import fill_slots
from pyneuro.tables.names import fold, listing
from pyneuro.tables.schema import MIN_ROWS, Schema, Table, require_room
from pyneuro.tables.splits import Fold, Splitter

MAX_WIDTH = 20_000  # inputs of one network, counting each state


@dataclass(frozen=True)
class Plan:
    """One network, before it is trained."""

    targets: list[int]
    rows: Indices  # those that have one of its targets
    units: dict[int, list[Unit]]  # by slot
    splitter: Splitter
    fold: Fold | None


class Trainer:
    def __init__(self, owner: Any, schema: Schema, table: Table, seed: int) -> None:
        self._owner, self._schema, self._seed = owner, schema, seed
        self._fields, self._values = schema.fields, table.values
        self._inputs = fill_slots(
            table.values, schema.slots, table.series() if schema.lags else None
        )
        self._splitter = schema.splitter(table, seed)
        self._engine = Engine(owner, seed)
        self.notes: list[str] = []
        self.warnings: list[str] = []

    def run(self, deadline: float | None) -> tuple[Schema, list[Part]]:
        """The networks, and the schema with only the inputs that they use."""
        schema = self._schema
        also_inputs = [i for i in schema.targets if (i, 0) in schema.slots]
        shared = [i for i in schema.targets if i not in also_inputs]
        sets = self._engine.share_out(shared, self._fields, self._values)
        plans = [self._plan(targets) for targets in sets + [[i] for i in also_inputs]]
        used = sorted({slot for plan in plans for slot in plan.units})
        if not used:
            left = [f.name for i, f in enumerate(self._fields) if i not in schema.targets]
            raise ValueError(
                "No column is left as an input"
                + (f": {listing(left)} are constant, identifiers or ignored." if left else ".")
                + (" --type NAME=continuous or NAME=discrete makes one an input." if left else "")
            )
        self._suspect_missing_codes(used)
        inputs, place = self._inputs[:, used], {slot: i for i, slot in enumerate(used)}
        parts = []
        for left_to_do, plan in zip(range(len(plans), 0, -1), plans, strict=True):
            seconds = deadline and max(deadline - time.monotonic(), 1e-3) / left_to_do
            expand = Expand.of({place[slot]: units for slot, units in plan.units.items()})
            parts.append(self._train(plan, expand, inputs, seconds))
        return replace(schema, slots=[schema.slots[slot] for slot in used]), parts

    def _field_of(self, slot: int) -> Field:
        return self._fields[self._schema.slots[slot][0]]

    def _plan(self, targets: list[int]) -> Plan:
        for i in targets:
            self._check_target(self._fields[i], self._values[:, i])
        rows = np.flatnonzero(~np.isnan(self._values[:, targets]).all(axis=1))
        themselves = {(i, 0) for i in targets}
        # By name, so that the order of the columns changes nothing.
        by_name = sorted(
            enumerate(self._schema.slots), key=lambda s: fold(self._schema.slot_name(s[1]))
        )
        units = {
            slot: found
            for slot, source in by_name
            if source not in themselves
            and (found := units_for(self._field_of(slot), self._inputs[rows, slot]))
        }
        splitter, apart = self._splitter.of(rows), None
        microsoft = self._owner.engine == "microsoft"
        most = resolve(
            self._owner.max_inputs, 255 if microsoft else np.clip(len(rows) // 4, 100, 1000)
        )
        if most and len(units) > most:
            # Rows that took part in the choice would flatter it, so the engine validates on others.
            apart = splitter.hold_out(self._owner.holdout_percentage / 100 if microsoft else 0.25)
            kept = self._most_relevant(list(units), targets, rows[apart[0]], most)
            self.notes.append(
                f"Of {len(units):,} inputs, only the {most:,} most relevant to "
                f"{listing([self._fields[i].name for i in targets])} are used."
            )
            units = {slot: units[slot] for slot in kept}
        if takes_states(self._engine.estimator_for(self._fields[targets[0]])):
            units = {slot: as_they_are(self._field_of(slot), own) for slot, own in units.items()}
        if self._owner.engine == "auto" and any(self._fields[i].states for i in targets):
            self._add_levels(units, rows)
        if (width := sum(map(len, units.values()))) > MAX_WIDTH:
            raise ValueError(
                f"The columns and their states make {width:,} inputs, and the limit is "
                f"{MAX_WIDTH:,}. Lower max_states or max_inputs."
            )
        require_room(len(rows), width)
        self._look_for_giveaways(list(units), targets, rows)
        return Plan(targets, rows, units, splitter, apart)

    def _add_levels(self, units: dict[int, list[Unit]], rows: Indices) -> None:
        """Only with rows enough to learn them, and not for tables of many counts or pixels."""
        levels = {
            slot: level_units(self._inputs[rows, slot])
            for slot in units
            if self._field_of(slot).kind == "continuous" and len(rows) >= 2000
        }
        if sum(map(bool, levels.values())) <= 10:
            for slot, extra in levels.items():
                units[slot] += extra

    def _check_target(self, field: Field, values: Floats) -> None:
        self._engine.estimator_for(field)
        known = values[~np.isnan(values)]
        if len(known) < MIN_ROWS * 0.75:  # a quarter may have been held out
            raise ValueError(
                f"The target {field.name!r} has a value in {len(known)} training rows. Training "
                f"needs at least {MIN_ROWS}."
            )
        if field.kind == "discrete" and known.min() == known.max():
            raise ValueError(
                f"The target {field.name!r} has only one class in the training rows, "
                f"{field.states[int(known[0])]!r}. A classifier needs two."
            )
        if len(known) < len(values):
            self.notes.append(
                f"{field.name!r} is blank in {len(values) - len(known):,} of {len(values):,} rows, "
                "which teach nothing about it."
            )

    def _sample(self, slots: list[int], target: int, rows: Indices) -> tuple[Floats, Floats]:
        rows = rows[~np.isnan(self._values[rows, target])]
        rows = relevance.sample_of(rows, max(len(slots), 1), np.random.default_rng(self._seed))
        return self._inputs.T[np.array(slots, np.int64)[:, None], rows].T, self._values[
            rows, target
        ]

    def _most_relevant(
        self, slots: list[int], targets: list[int], rows: Indices, most: int
    ) -> list[int]:
        """Each target's best inputs in turn, so that one easy target does not take every place."""
        discrete, ranks = [self._field_of(slot).kind == "discrete" for slot in slots], []
        for i in targets:
            X, y = self._sample(slots, i, rows)
            if len(y):
                scores = relevance.relevance(X, discrete, y, self._fields[i].kind == "discrete")
                ranks.append(np.argsort(np.argsort(-scores, kind="stable")))
        return [slots[j] for j in np.sort(np.argsort(np.min(ranks, axis=0), kind="stable")[:most])]

    def _look_for_giveaways(self, slots: list[int], targets: list[int], rows: Indices) -> None:
        # A smooth series follows its own past, and the time. That is no leak.
        slots = [s for s in slots if self._schema.slots[s][1] == 0]
        slots = [s for s in slots if self._schema.slots[s][0] not in self._schema.time]
        for i in targets:
            target, (X, y) = self._fields[i], self._sample(slots, i, rows)
            names = [
                field.name
                for field, x in zip(map(self._field_of, slots), X.T, strict=True)
                if relevance.gives_away(x, field.kind == "discrete", y, target.kind == "discrete")
            ]
            if names:
                self.warnings.append(
                    f"{listing(names)} alone {'gives' if len(names) == 1 else 'each give'} away "
                    f"{target.name!r}. If that is not known when you predict, leave it out with "
                    "--ignore."
                )

    def _suspect_missing_codes(self, used: list[int]) -> None:
        found: dict[float, list[Any]] = {}
        for i in sorted({self._schema.slots[slot][0] for slot in used} | {*self._schema.targets}):
            if self._fields[i].kind == "continuous":
                code = relevance.suspected_missing_code(self._values[:, i])
                if code is not None:
                    found.setdefault(code, []).append(self._fields[i].name)
        self.warnings += [
            f"{code:.0f} recurs in {listing(names, 3)}, far from the other values. If it means "
            f"a missing value, pass --missing {code:.0f}."
            for code, names in found.items()
        ]

    def _train(self, plan: Plan, expand: Expand, inputs: Floats, seconds: float | None) -> Part:
        targets = [self._fields[i] for i in plan.targets]
        widths = [max(len(field.states), 1) for field in targets]
        estimator, codes = self._engine.estimator_for(targets[0]), []
        if takes_states(estimator):
            slots = [slot for slot, own in plan.units.items() for _ in own]
            codes = [j for j, slot in enumerate(slots) if self._field_of(slot).states]
        X = expand.apply(inputs if len(plan.rows) == len(inputs) else inputs[plan.rows], np.float32)
        task = Task(
            X,
            self._values[plan.rows[:, None], plan.targets],
            widths,
            plan.splitter,
            plan.fold,
            codes,
        )
        model, errors = self._engine.train(task, estimator, seconds)
        return Part(
            plan.targets, widths, expand, model, {plan.targets[j]: e for j, e in errors.items()}
        )
