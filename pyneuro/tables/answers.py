"""What a fitted table model says of new rows."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pyneuro._base.model import Model
from pyneuro._base.steps import Join, Step
from pyneuro._base.types import Array, Floats
from pyneuro.nets.auto.joint import runs
from pyneuro.tables import explain, scores
from pyneuro.tables.cells import MissingCodes, TableWarning
from pyneuro.tables.encoding import blanking
from pyneuro.tables.engines import Part
from pyneuro.tables.fields import Field, Reading
from pyneuro.tables.history import with_history
from pyneuro.tables.lags import fill_slots, forecast_slots
from pyneuro.tables.names import Names, listing
from pyneuro.tables.schema import Schema


@dataclass(frozen=True)
class Rows:
    """New rows, ready for the networks."""

    schema: Schema
    index: "pd.Index[Any]"
    values: Floats  # (rows, fields)
    inputs: Floats  # (rows, slots)
    far_ahead: Array | None  # with lags, the rows that rest on earlier predictions


class TableAnswers(Model):
    missing: Any
    dayfirst: bool | None
    targets_: list[Any]
    _schema_: dict[str, Any]
    _parts_: list[dict[str, Any]]
    _history_: dict[str, Any] | None
    _constants_: dict[int, Floats]  # each target's shares of states, or its mean

    @property
    def networks_(self) -> list[Any]:
        return [part["model"] for part in self._parts_]

    def predict(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A column for each target, with its likeliest state or its expected value."""
        rows = self._read(frame)
        outputs = self._outputs(rows.inputs)
        columns = {
            rows.schema.fields[i].name: _best(rows, i, outputs[i]) for i in rows.schema.targets
        }
        return pd.DataFrame(columns, rows.index)

    def predict_proba(self, frame: pd.DataFrame, target: Any = None) -> pd.DataFrame:
        """A column for each state of a discrete target. The only such one need not be named."""
        rows = self._read(frame)
        i = _choose(rows.schema, target, "discrete")
        return pd.DataFrame(self._outputs(rows.inputs)[i], rows.index, rows.schema.fields[i].states)

    def predict_interval(
        self, frame: pd.DataFrame, target: Any = None, *, coverage: float = 0.9
    ) -> pd.DataFrame:
        """Columns "low" and "high", between which that share of a continuous target's values falls.

        With lags, a row whose earlier target is itself a prediction gets none.
        """
        rows = self._read(frame)
        i = _choose(rows.schema, target, "continuous")
        bounds = self._bounds(rows, i, self._outputs(rows.inputs)[i], coverage)
        return pd.DataFrame(bounds, rows.index, ["low", "high"])

    def predict_in_full(self, frame: pd.DataFrame, *, coverage: float | None = 0.9) -> pd.DataFrame:
        """Each target's prediction, followed by its probabilities or, unless None, its interval."""
        rows = self._read(frame)
        outputs, names, columns = self._outputs(rows.inputs), [], []
        for i in rows.schema.targets:
            field = rows.schema.fields[i]
            names += [field.name, *_headings(rows.schema, field)]
            columns += [_best(rows, i, outputs[i]), *outputs[i].T[: len(field.states)]]
            if not field.states and coverage is not None:
                names += [f"{field.name} low", f"{field.name} high"]
                columns += list(self._bounds(rows, i, outputs[i], coverage).T)
        return pd.DataFrame(dict(enumerate(columns)), rows.index).set_axis(names, axis=1)

    def fill(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A copy of the frame in which the targets' blanks hold their predictions."""
        predicted, filled = self.predict(frame), frame.copy()
        schema, names = Schema.from_state(self._schema_), Names(frame.columns)
        for field in (schema.fields[i] for i in schema.targets):
            guess = predicted[field.name]
            if (name := names.get(field.name)) is None:
                filled[field.name] = guess.array
            elif (blank := field.blanks(frame[name], self._reading())).any():
                cells = np.where(blank, guess.to_numpy(object), frame[name].to_numpy(object))
                filled[name] = pd.Series(cells).infer_objects().array
        return filled

    def evaluate(self, frame: pd.DataFrame) -> dict[Any, scores.Scores]:
        """For each target in the frame: its "rows", and the "model"'s scores beside a "baseline"'s.

        The baseline gives the training table's shares of states, or its mean. With lags it
        repeats the nearest earlier value, if that does better.
        """
        rows = self._read(frame, truth=True)
        outputs, found = self._outputs(rows.inputs), {}
        for i in rows.schema.targets:
            field, known = rows.schema.fields[i], ~np.isnan(rows.values[:, i])
            past = [s for s, (source, lag) in enumerate(rows.schema.slots) if source == i and lag]
            earlier = rows.inputs[known, past[0]] if past and not field.states else None
            if known.any():
                found[field.name] = scores.score(
                    rows.values[known, i], outputs[i][known], self._constants_[i], earlier
                )
        if not found:
            raise ValueError(f"The table has no true value of {listing(self.targets_)} to score.")
        return found

    def actual_and_predicted(self, frame: pd.DataFrame, target: Any = None) -> pd.DataFrame:
        """Those two columns, in the model's spelling, for the rows that have the target."""
        rows = self._read(frame, truth=True)
        i = _choose(rows.schema, target, None)
        field, known = rows.schema.fields[i], ~np.isnan(rows.values[:, i])
        actual = rows.values[known, i]
        columns = {
            "actual": field.labels(actual.astype(np.int64)) if field.states else actual,
            "predicted": _best(rows, i, self._outputs(rows.inputs)[i][known]),
        }
        return pd.DataFrame(columns, rows.index[known])

    def score(self, frame: pd.DataFrame, y: None = None) -> float:
        """The mean over the targets of accuracy or R2, as scikit-learn's tools expect."""
        measures = [found["model"] for found in self.evaluate(frame).values()]
        return float(
            np.mean([m["accuracy"] if "accuracy" in m else m["r2"] or 0 for m in measures])
        )

    def importance(self, frame: pd.DataFrame, target: Any = None) -> "pd.Series[float]":
        """For each input column, the rise in log loss or RMSE when it is shuffled. Largest first.

        Use rows that the model was not trained on. Columns that repeat each other share the credit.
        """
        return explain.importance(self._evidence(frame, target, None, truth=True)[0])

    def favours(
        self,
        frame: pd.DataFrame,
        target: Any = None,
        *,
        state: Any = None,
        against: Any = None,
        given: Mapping[Any, Any] | None = None,
    ) -> pd.DataFrame:
        """Which values favour which outcome: a row for each state or quartile of each input.

        `effect` is the mean change in the log odds of `state` (by default the rarest) `against`
        another (by default all others), or in a continuous target, when the frame's rows are given
        that value. `strength` is its size, from 0 to 100. `given` fixes some inputs first.
        """
        evidence, i = self._evidence(
            frame, target, None if state is None and against is None else "discrete"
        )
        first = _rarest(self._constants_[i]) if state is None else evidence.state(state)
        second = None if against is None else evidence.state(against)
        if second is None and len(evidence.target.states) == 2:
            second = 1 - first
        schema, fixed, reading = evidence.schema, {}, self._reading()
        inputs = Names(map(schema.slot_name, schema.slots), "The model")
        for name, value in (given or {}).items():
            slot = inputs.all.index(inputs.find(name))
            field = schema.fields[schema.slots[slot][0]]
            fixed[slot] = field.values(pd.Series([value], name=name), reading, strict=True)[0]
        return explain.favours(evidence, (first, second), fixed)

    def lift(self, frame: pd.DataFrame, target: Any = None, *, state: Any = None) -> pd.DataFrame:
        """How many of the rows that have `state` (by default the rarest) are among the likeliest.

        A row for each hundredth of the table has `share_of_rows`, `share_reached`, the `ideal`
        share, `lift` (reached over rows) and the `probability` at the cut.
        """
        evidence, i = self._evidence(frame, target, "discrete", truth=True)
        place = _rarest(self._constants_[i]) if state is None else evidence.state(state)
        label = evidence.target.states[place]
        if not (hit := evidence.truth == place).any():
            raise ValueError(
                f"No row has {label!r} in {evidence.target.name!r}, so it has no lift."
            )
        table = explain.lift(evidence.predict(evidence.inputs)[:, place], hit)
        return table.rename_axis(columns=f"{evidence.target.name} = {label}")

    def _steps(self) -> list[Step]:
        members = [Part.from_state(state).steps() for state in self._parts_]
        return members[0] if len(members) == 1 else [Join(members)]

    def _signature(self) -> dict[str, Any]:
        """For export, where the caller gives a number for each slot."""
        schema = Schema.from_state(self._schema_)
        inputs = [schema.fields[field] for field, _ in schema.slots]
        targets = [schema.fields[i] for part in self._parts_ for i in part["targets"]]
        are_numbers = [field.kind == "continuous" for field in inputs]
        codes = [blanking(code, are_numbers) for code in self._reading().missing.values]
        return {
            "steps": [*codes, *self._steps()],
            "inputs": [str(schema.slot_name(slot)) for slot in schema.slots],
            "outputs": [
                name for field in targets for name in _headings(schema, field) or [str(field.name)]
            ],
            "classes": list(map(str, targets[0].states)) if len(targets) == 1 else [],
            "states": {i: list(map(str, f.states)) for i, f in enumerate(inputs) if f.states},
            "dates": [i for i, field in enumerate(inputs) if field.kind == "date"],
            "takes_missing": True,
        }

    def _check_state(self) -> None:
        schema, parts = Schema.from_state(self._schema_), map(Part.from_state, self._parts_)
        widths = {i: w for part in parts for i, w in zip(part.targets, part.widths, strict=True)}
        if (
            widths != {i: max(len(schema.fields[i].states), 1) for i in schema.targets}
            or sum(widths.values()) != self._predictor.outputs
            or len([schema.fields[field] for field, _ in schema.slots]) != self.n_features_in_
        ):
            raise ValueError("its columns do not match its networks")

    def _reading(self) -> Reading:
        return Reading(MissingCodes.of(self.missing), self.dayfirst)

    def _read(self, frame: pd.DataFrame, *, truth: bool = False) -> Rows:
        self._require_fitted()
        schema, reading = Schema.from_state(self._schema_), self._reading()
        table, far_ahead = schema.read(frame, reading, truth), None
        if self._history_ is None:
            inputs = fill_slots(table.values, schema.slots, None)
        else:

            def guess(inputs: Floats) -> Floats:
                outputs = [self._outputs(inputs)[i] for i in schema.targets]
                return np.array([o.argmax(1) if o.shape[1] > 1 else o[:, 0] for o in outputs]).T

            joined, skip = with_history(self._history_, table, reading)
            inputs, far_ahead = forecast_slots(
                joined.values, schema.slots, joined.series(), schema.targets, guess
            )
            inputs, far_ahead = inputs[skip:], far_ahead[skip:]
        for note in reading.notes:
            warnings.warn(note, TableWarning, stacklevel=3)
        return Rows(schema, frame.index, table.values, inputs, far_ahead)

    def _outputs(self, inputs: Floats) -> dict[int, Floats]:
        """For each target, (rows, states) probabilities or (rows, 1) values."""
        outputs = self._predictor.run(inputs, False, False)
        if outputs is None:
            schema = Schema.from_state(self._schema_)
            row, slot = np.unravel_index(np.nanargmax(abs(inputs)), inputs.shape)
            raise ValueError(
                f"Column {schema.slot_name(schema.slots[slot])!r} holds {inputs[row, slot]:g}, "
                "which is too large for this model to compute with."
            )
        targets = [i for part in self._parts_ for i in part["targets"]]
        widths = [width for part in self._parts_ for width in part["widths"]]
        return {i: outputs[:, run] for i, run in zip(targets, runs(widths), strict=True)}

    def _part(self, target: int) -> Part:
        return next(Part.from_state(p) for p in self._parts_ if target in p["targets"])

    def _bounds(self, rows: Rows, target: int, centre: Floats, coverage: float) -> Floats:
        half = np.reshape(self._part(target).half_widths(rows.inputs, target, coverage), (-1, 1))
        bounds: Floats = centre + half * [-1, 1]
        if rows.far_ahead is not None:
            bounds[rows.far_ahead] = np.nan
        return bounds

    def _evidence(
        self, frame: pd.DataFrame, target: Any, kind: str | None, *, truth: bool = False
    ) -> tuple[explain.Evidence, int]:
        rows = self._read(frame, truth=truth)
        i = _choose(rows.schema, target, kind)
        field, known = rows.schema.fields[i], ~np.isnan(rows.values[:, i]) | (not truth)
        if not known.any():
            raise ValueError(f"The table has no true value of {field.name!r}.")
        slots = np.unique(self._part(i).expand.source).tolist()
        return explain.Evidence(
            rows.schema,
            field,
            [slot for slot in slots if rows.schema.slots[slot] != [i, 0]],
            rows.inputs[known],
            rows.values[known, i],
            lambda inputs: self._outputs(inputs)[i],
        ), i


def _headings(schema: Schema, target: Field) -> list[str]:
    """Of its states' probabilities."""
    of = f"{target.name}=" if len(schema.targets) > 1 else ""
    return [f"P({of}{state})" for state in target.states]


def _rarest(shares: Floats) -> int:
    """In a tie, the last: "yes" sorts after "no", and 1 after 0."""
    return len(shares) - 1 - int(np.argmin(np.where(shares > 0, shares, 2)[::-1]))


def _best(rows: Rows, target: int, outputs: Floats) -> Any:
    field = rows.schema.fields[target]
    return field.labels(outputs.argmax(1)) if field.states else outputs[:, 0]


def _choose(schema: Schema, target: Any, kind: str | None) -> int:
    """The position of the named target, or of the only one of that kind."""
    by_name = {schema.fields[i].name: i for i in schema.targets}
    fitting = {name: i for name, i in by_name.items() if kind in (None, schema.fields[i].kind)}
    name = Names(by_name).get(target) if target is not None else None
    if target is None and len(fitting) == 1:
        return next(iter(fitting.values()))
    if name in fitting:
        return fitting[name]
    described = " ".join(filter(None, [kind, "target"]))
    if not fitting:
        raise ValueError(f"This needs a {described}, and the model has none.")
    raise ValueError(f"Name a {described} of the model: {listing(fitting)}. Got {target!r}.")
