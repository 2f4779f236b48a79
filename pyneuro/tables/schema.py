"""The part that each column plays, and a table read accordingly."""

import contextlib
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd

from pyneuro._base.types import Floats, Indices
from pyneuro.tables import fields as kinds
from pyneuro.tables.cells import cell_error
from pyneuro.tables.encoding import DAY
from pyneuro.tables.fields import KINDS, Field, Reading, distinct_states
from pyneuro.tables.lags import Series, Slot
from pyneuro.tables.names import Names, as_list, fold, listing
from pyneuro.tables.splits import Splitter, direction

MIN_ROWS = 8
MAX_LAG = 10_000
MAX_CELLS = 1_000_000_000  # rows times inputs


@dataclass(frozen=True)
class Table:
    """A frame as numbers."""

    values: Floats  # (rows, fields)
    times: Floats | None
    groups: Indices | None
    group_keys: list[str]  # for each number in `groups`, when there are lags

    def series(self) -> Series:
        ranks = np.arange(len(self.values))
        if self.times is not None:  # rows of one time are in the file's order, or its reverse
            backwards = direction(self.times, self.groups) < 0
            ranks = np.argsort(np.lexsort([-ranks if backwards else ranks, self.times]))
        return Series.of(ranks, self.groups)

    def of(self, rows: Any) -> Self:
        times, groups = (None if v is None else v[rows] for v in (self.times, self.groups))
        return type(self)(self.values[rows], times, groups, self.group_keys)


@dataclass(frozen=True)
class Schema:
    fields: list[Field]  # one for each column of the training table
    targets: list[int]
    slots: list[Slot]  # the inputs
    time: list[int]  # a date, and perhaps the time of day that goes with it
    group: int | None
    lags: list[int]

    def as_state(self) -> dict[str, Any]:
        slots = np.array(self.slots, np.int64).reshape(-1, 2)
        return vars(self) | {"fields": [vars(field) for field in self.fields], "slots": slots}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        parts: dict[str, Any] = {
            "fields": [Field(**field) for field in state["fields"]],
            "slots": state["slots"].tolist(),
        }
        return cls(**state | parts)

    def slot_name(self, slot: Slot) -> Any:
        name, lag = self.fields[slot[0]].name, slot[1]
        return f"{name} (lag {lag})" if lag else name

    def splitter(self, table: Table, seed: int) -> Splitter:
        if not self.lags:
            return Splitter(len(table.values), table.times, table.groups, seed)
        # Each group is a series, and the forecast is for the same ones at later times.
        times = table.series().behind.astype(np.float64) if table.times is None else table.times
        return Splitter(len(times), times, None, seed)

    def read(self, frame: pd.DataFrame, reading: Reading, truth: bool = False) -> Table:
        """What prediction needs of a new frame. With `truth`, the targets that it has too."""
        frame, names = open_frame(frame)
        wanted = {field for field, _ in self.slots} | set(self.targets if truth else ())
        values = np.full((len(self.fields), len(frame)), np.nan).T
        for i in sorted(wanted | set(self.time if self.lags else ())):
            field, is_target = self.fields[i], i in self.targets
            if (name := (names.get if is_target else names.find)(field.name)) is not None:
                values[:, i] = field.values(frame[name], reading, strict=truth and is_target)
        if not self.lags:
            return Table(values, None, None, [])
        return self.with_order(frame, names, values, reading)

    def with_order(
        self, frame: pd.DataFrame, names: Names, values: Floats, reading: Reading
    ) -> Table:
        groups, keys, times = None, [], None
        if self.group is not None:
            column = frame[names.find(self.fields[self.group].name)]
            groups, states, _ = distinct_states(column, replace(reading, notes=[]))
            blank = groups < 0  # rows without a group are alone, or one series
            groups[blank] = len(states) + (0 if self.lags else np.arange(blank.sum()))
            keys = [*map(fold, states), ""] if self.lags else []
        if self.time:
            times = values[:, self.time[0]]
            if (blank := np.isnan(times)).any():
                if not direction(times, groups):
                    column = frame[names.find(self.fields[self.time[0]].name)]
                    raise cell_error(column, blank.argmax(), "is the time, and has no value.")
                times = np.asarray(pd.Series(times).ffill().bfill())
            times = times + np.nansum(values[:, self.time[1:]], axis=1)
        return Table(values, times, groups, keys)


def open_frame(frame: Any) -> tuple[pd.DataFrame, Names]:
    """The frame, with an index of dates as a column too, and its names."""
    if not isinstance(frame, pd.DataFrame):
        raise TypeError(
            f"TableNetwork takes a pandas DataFrame, not a {type(frame).__name__}. "
            "pyneuro.read_table reads one from a file."
        )
    if not frame.columns.is_unique:
        raise ValueError(
            f"Several columns are called {frame.columns[frame.columns.duplicated()][0]!r}."
        )
    if not len(frame):
        raise ValueError("The table has no rows.")
    if isinstance(frame.index, pd.DatetimeIndex) and (frame.index.name or "index") not in frame:
        frame = frame.copy(deep=False)
        frame[frame.index.name or "index"] = frame.index
    return frame, Names(frame.columns.tolist())


def require_room(rows: int, inputs: int) -> None:
    if rows * inputs > MAX_CELLS:
        raise ValueError(
            f"{rows:,} rows of {inputs:,} inputs are {rows * inputs:,} cells, and the limit is "
            f"{MAX_CELLS:,}. Use fewer rows or lags, or lower max_states or max_inputs."
        )


@dataclass(frozen=True)
class Roles:
    """The columns that the user named, as positions."""

    targets: list[int]
    inputs: list[int]
    chosen: bool  # whether the user listed the inputs
    past_only: list[int]
    types: dict[int, str]
    time: int | str | None  # or "auto"
    group: int | str | None

    @classmethod
    def of(cls, model: Any, names: Names) -> Self:
        place = {name: i for i, name in enumerate(names.all)}

        def find(given: Any) -> list[int]:
            return list(dict.fromkeys(place[names.find(name)] for name in as_list(given)))

        def find_one(given: Any) -> int | str | None:
            return given if given in (None, "auto") else find([given])[0]

        targets, ignored = find(model.targets), set(find(model.ignore))
        if not 0 < len(targets) <= model.max_targets:
            raise ValueError(
                f"There are {len(targets):,} targets. There must be from 1 to max_targets, which "
                f"is {model.max_targets:,}."
            )
        chosen, both = model.inputs is not None, set(find(model.also_inputs))
        if stray := sorted(both - set(targets)):
            raise ValueError(f"{names.all[stray[0]]!r} is to be also an input, but is no target.")
        inputs = set(find(model.inputs)) if chosen else set(place.values()) - set(targets)
        inputs = (inputs | both) - ignored
        types = {find([name])[0]: kind for name, kind in (model.types or {}).items()}
        if unknown := [kind for kind in types.values() if kind not in KINDS]:
            raise ValueError(f"A column's type is one of {listing(KINDS)}. Got {unknown[0]!r}.")
        time, group = find_one(model.time), find_one(model.group)
        for role, others in (("ignored", ignored), ("the time", {time}), ("the group", {group})):
            if clash := [i for i in targets if i in others]:
                raise ValueError(f"{names.all[clash[0]]!r} cannot be both a target and {role}.")
        return cls(targets, sorted(inputs), chosen, find(model.past_only), types, time, group)


def _read_lags(given: Any) -> list[int]:
    if isinstance(given, Integral) and int(given) <= MAX_LAG:
        return list(range(1, int(given) + 1))
    if not all(isinstance(lag, Integral) and 0 < int(lag) <= MAX_LAG for lag in as_list(given)):
        raise ValueError(f"lags must be whole numbers from 1 to {MAX_LAG:,}. Got {given!r}.")
    return sorted({int(lag) for lag in as_list(given)})


def learn_schema(model: Any, frame: pd.DataFrame, reading: Reading) -> tuple[Schema, Table]:
    """From a TableNetwork's parameters and its training table."""
    frame, names = open_frame(frame)
    roles, lags = Roles.of(model, names), _read_lags(model.lags)
    if len(frame) < MIN_ROWS:
        raise ValueError(f"The table has {len(frame)} rows. Training needs at least {MIN_ROWS}.")
    if roles.past_only and not lags:
        raise ValueError("past_only names columns that are used only through lags. Set lags too.")
    if lags and lags[-1] > len(frame) / 2:
        raise ValueError(f"A lag of {lags[-1]:,} needs more than the table's {len(frame):,} rows.")
    fields, values = _learn_fields(model, frame, roles, reading)
    group = roles.group if roles.group != "auto" else _find_group(frame, fields, reading)
    assert not isinstance(group, str)
    schema = Schema(fields, roles.targets, [], [], group, lags)
    groups = schema.with_order(frame, names, values, reading).groups
    schema = replace(schema, time=_find_time(roles, fields, values, groups))

    inputs = [i for i in roles.inputs if fields[i].kind != "identifier"]
    if group is not None and not lags and not roles.chosen:  # new rows will have other groups
        inputs = [i for i in inputs if i != group]
    # A date's own past says nothing new.
    lagged = [i for i in inputs if fields[i].kind != "date" and i not in (group, *schema.time)]
    slots = [(i, 0) for i in inputs if i not in roles.past_only]
    lagged = sorted({*lagged, *roles.targets})
    require_room(len(frame), len(slots) + len(lagged) * len(lags))
    slots += [(i, lag) for i in lagged for lag in lags]
    return replace(schema, slots=slots), schema.with_order(frame, names, values, reading)


def _learn_fields(
    model: Any, frame: pd.DataFrame, roles: Roles, reading: Reading
) -> tuple[list[Field], Floats]:
    fields, values = [], np.full(frame.shape[::-1], np.nan).T
    used = {*roles.inputs, *roles.targets, roles.time}
    for i, (name, column) in enumerate(frame.items()):
        if i in used and column.dtype == object and not pd.api.types.is_hashable(column.iloc[0]):
            raise ValueError(
                f"Column {name!r} holds lists or the like. Leave it out with --ignore."
            )
        if not isinstance(name, str | int):
            raise ValueError(f"A column's name must be text or a whole number. Got {name!r}.")
        if i not in used:
            fields.append(Field(name, "ignored"))
            if roles.time == "auto" and kinds.may_be_time(column):  # it still orders the rows
                with contextlib.suppress(ValueError):
                    fields[i], values[:, i] = Field.learn(
                        column, None, replace(reading, notes=[]), 1, target=False
                    )
                if not (kinds.is_time(fields[i]) and direction(values[:, i])):
                    fields[i] = Field(name, "ignored")
            continue
        target, kind = i in roles.targets, roles.types.get(i)
        if i == roles.group and kind is None:
            kind = "discrete" if model.lags or roles.chosen else "identifier"
        field, values[:, i] = Field.learn(column, kind, reading, model.max_states, target=target)
        alone = roles.inputs == [i] and not model.lags and not kinds.is_named_as_id(name)
        if (
            kind is None
            and field.kind == "identifier"
            and (i == roles.time or roles.chosen or alone)
        ):
            # It is wanted, so it counts for what it holds.
            kind = "continuous" if column.dtype.kind in "iuf" else "discrete"
            field, values[:, i] = Field.learn(column, kind, reading, model.max_states, target=False)
        if target and field.kind not in ("continuous", "discrete"):
            raise ValueError(
                f"The target {name!r} is of the type {field.kind}. A target must hold numbers or "
                f"classes; to take it as classes, pass --type '{name}=discrete'."
            )
        fields.append(field)
    return fields, values


def _find_group(frame: pd.DataFrame, fields: list[Field], reading: Reading) -> int | None:
    """An identifier that is named as one and recurs: several rows belong to one subject."""
    best, fewest = None, 0.98 * len(frame)
    for i, field in enumerate(fields):
        named = kinds.is_named_as_id(field.name) or kinds.names_a_subject(field.name)
        if field.kind in ("identifier", "ignored") and named:
            codes, states, _ = distinct_states(frame.iloc[:, i], replace(reading, notes=[]))
            count = len(states) + int(np.sum(codes < 0))
            if 10 <= count < fewest:
                best, fewest = i, count
    return best


def _find_time(
    roles: Roles, fields: list[Field], values: Floats, groups: Indices | None
) -> list[int]:
    dated = [i for i, field in enumerate(fields) if field.kind == "date"]
    clocks = [i for i in dated if not ((values[:, i] < 0) | (values[:, i] >= DAY)).any()]
    time = roles.time
    if isinstance(time, str):
        candidates = [i for i, field in enumerate(fields) if kinds.is_time(field)]
        candidates = sorted(
            set(candidates) - set(roles.targets), key=lambda i: (i in clocks, i not in dated, i)
        )
        time = next((i for i in candidates if direction(values[:, i], groups)), None)
    if time is None:
        return []
    if fields[time].kind not in ("date", "continuous"):
        raise ValueError(f"The time column {fields[time].name!r} must hold dates or numbers.")
    whole_days = time in dated and not (values[:, time] % DAY > 0).any()
    return [time, *clocks] if whole_days and len(clocks) == 1 and time not in clocks else [time]
