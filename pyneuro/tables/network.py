"""The table model: its parameters, its fit, and the questions that it answers."""

import time as clock
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils._param_validation import Interval, StrOptions

from pyneuro._base.model import Model
from pyneuro._base.parameters import AUTO, COUNT, NOT_NEGATIVE
from pyneuro._base.randomness import RandomState, draw_seed
from pyneuro.tables import description, history, scores
from pyneuro.tables.answers import TableAnswers
from pyneuro.tables.cells import TableWarning
from pyneuro.tables.fields import Reading
from pyneuro.tables.names import listing
from pyneuro.tables.schema import MIN_ROWS, Schema, Table, learn_schema
from pyneuro.tables.splits import Fold
from pyneuro.tables.training import Trainer

_NAME = [str, Integral]
_NAMES = [*_NAME, "array-like"]
_OPTIONAL_COUNT = Interval(Integral, 0, None, closed="left")
_MICROSOFT_ONLY = ("hidden_node_ratio", "holdout_percentage", "holdout_seed", "sample_size")


@dataclass(frozen=True)
class Holdout:
    """What `TableNetwork.holdout` found.

    Attributes
    ----------
    model : TableNetwork
        Trained without the held-out rows.
    rows : DataFrame
        Those rows, for `importance`, `lift` and the plots.
    scores : dict
        What `model.evaluate(rows)` gives.
    """

    model: "TableNetwork"
    rows: pd.DataFrame
    scores: dict[Any, scores.Scores]


@dataclass(repr=False, eq=False)
class TableNetwork(TableAnswers):
    """Predicts columns of a DataFrame that has numbers, categories, dates and blanks.

    Columns are matched by name, in any order and letter case.

    Parameters
    ----------
    targets : a column's name, or a list of them
        Discrete and continuous ones may be mixed, and share one network.
    inputs : list of names or None, default=None
        None is every column but the targets and the identifiers.
    also_inputs : list of names, default=()
        Targets that are inputs too, as are those listed in `inputs`. Each gets a network of its
        own, without itself as an input.
    ignore : list of names, default=()
    types : dict or None, default=None
        "continuous", "discrete", "date" or "identifier", for columns whose type is not to be
        worked out.
    missing : a value or a list, default=()
        Codes that stand for a blank, such as -200. They hold for new rows too.
    dayfirst : bool or None, default=None
        For dates in text that read either way.
    time : a name, "auto" or None, default="auto"
        Rows are held out only from after those that train. "auto" takes a date column by which
        the table is sorted.
    group : a name, "auto" or None, default="auto"
        Rows with one value here are held out together. "auto" takes an identifier that is named
        as one, such as "patient_id", if it recurs. With `lags`, each group is a series.
    lags : int or list of int, default=0
        Also use as inputs the inputs and targets of up to that many rows earlier, or of just the
        listed numbers of rows earlier.
    past_only : list of names, default=()
        Inputs that are not yet known for the row to be predicted. Only their lags are used.
    max_states : int, default=100
        An input's rarer states count as missing.
    max_inputs : int, "auto" or None, default="auto"
        Beyond this many columns and lags, only the most relevant are used. "auto" is a quarter of
        the rows, but from 100 to 1,000; for the Microsoft preset, 255.
    max_targets : int, default=255
    engine : "auto", "microsoft", an estimator or a list, default="auto"
        AutoMLP, the Microsoft preset, or any of pyneuro's classifiers and regressors.
    hidden_node_ratio : float, default=4
        For the Microsoft preset, like the next three. 0 gives logistic or linear regression.
    holdout_percentage : float, default=30
    holdout_seed : int, default=0
    sample_size : int, default=10000
        The most rows to train on. 0 is all.
    time_limit : float or None, default=None
        Seconds for the whole fit, with the engine "auto".
    random_state : int, RandomState or None, default=None
    verbose : bool, default=False

    Attributes
    ----------
    columns_ : list of dict
        Each column's type, role, number of blanks and range. `describe()` gives it as a frame.
    notes_ : list of str
        What was left out or merged.
    warnings_ : list of str
        Inputs that give a target away, and values that look like codes for a blank.
    split_ : str
        How rows are held out.
    targets_ : list
    states_ : dict
        Each target's states, which for a continuous one are none.
    networks_ : list of estimators
    """

    targets: Any
    _: KW_ONLY
    inputs: Any = None
    also_inputs: Any = ()
    ignore: Any = ()
    types: Mapping[Any, str] | None = None
    missing: Any = ()
    dayfirst: bool | None = None
    time: Any = "auto"
    group: Any = "auto"
    lags: int | Sequence[int] = 0
    past_only: Any = ()
    max_states: int = 100
    max_inputs: int | str | None = "auto"
    max_targets: int = 255
    engine: Any = "auto"
    hidden_node_ratio: float = 4.0
    holdout_percentage: float = 30
    holdout_seed: int = 0
    sample_size: int = 10_000
    time_limit: float | None = None
    random_state: RandomState = None
    verbose: bool | int = False

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "targets": _NAMES,
        "inputs": [*_NAMES, None],
        "also_inputs": _NAMES,
        "ignore": _NAMES,
        "types": [dict, None],
        "missing": [str, Real, "array-like"],
        "dayfirst": ["boolean", None],
        "time": [*_NAME, None],
        "group": [*_NAME, None],
        "lags": [_OPTIONAL_COUNT, "array-like"],
        "past_only": _NAMES,
        "max_states": [COUNT],
        "max_inputs": [_OPTIONAL_COUNT, AUTO, None],
        "max_targets": [COUNT],
        "engine": [StrOptions({"auto", "microsoft"}), Model, list, tuple],
        "hidden_node_ratio": [NOT_NEGATIVE],
        "holdout_percentage": [Interval(Real, 0, 100, closed="neither")],
        "holdout_seed": [_OPTIONAL_COUNT],
        "sample_size": [_OPTIONAL_COUNT],
        "time_limit": [Interval(Real, 0, None, closed="right"), None],
        "random_state": ["random_state"],
        "verbose": ["verbose"],
    }

    def fit(self, frame: pd.DataFrame, y: None = None) -> Self:
        """Train on a DataFrame that has the targets among its columns."""
        if y is not None:
            raise ValueError("TableNetwork takes its targets from the frame's columns, not from y.")
        with self._fitting() as draft:
            draft._learn(*draft._begin(frame))
        for message in self.warnings_:
            warnings.warn(message, TableWarning, stacklevel=2)
        return self

    def holdout(self, frame: pd.DataFrame, share: float = 0.25) -> Holdout:
        """Train a copy on some of the rows, and score it on the others. This model is unchanged.

        The rows are held out as `time` and `group` say.
        """
        if not 0 < share < 1:
            raise ValueError(f"share must be between 0 and 1. Got {share}.")
        trial = clone(self)
        with trial._fitting() as draft:
            schema, table, reading, deadline = draft._begin(frame)
            kept, held = _split(schema, table, share, draft._seed_)
            draft._learn(schema, table.of(kept), reading, deadline)
        rows = frame.iloc[held]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", TableWarning)
            return Holdout(trial, rows, trial.evaluate(rows))

    def _begin(self, frame: pd.DataFrame) -> tuple[Schema, Table, Reading, float | None]:
        deadline = self.time_limit and clock.monotonic() + self.time_limit
        for name, engine in {
            "time_limit": "auto",
            **dict.fromkeys(_MICROSOFT_ONLY, "microsoft"),
        }.items():
            if self.engine != engine and getattr(self, name) != getattr(TableNetwork, name):
                raise ValueError(f"{name}={getattr(self, name)} is only for the engine {engine!r}.")
        self._seed_, reading = draw_seed(self.random_state), self._reading()
        return *learn_schema(self, frame, reading), reading, deadline

    def _learn(
        self, offered: Schema, table: Table, reading: Reading, deadline: float | None
    ) -> None:
        trainer = Trainer(self, offered, table, self._seed_)
        schema, parts = trainer.run(deadline)
        self.n_features_in_ = len(schema.slots)
        self._schema_, self._parts_ = schema.as_state(), [part.as_state() for part in parts]
        self._history_ = history.remember(schema, table) if schema.lags else None
        self._constants_ = {
            i: scores.constant_answer(values[~np.isnan(values)], width)
            for part in parts
            for i, width, values in zip(
                part.targets, part.widths, table.values[:, part.targets].T, strict=True
            )
        }
        self.targets_ = [schema.fields[i].name for i in schema.targets]
        self.n_rows_, self.split_ = len(table.values), description.describe_split(schema)
        self.columns_ = description.describe_columns(offered, schema, table)
        self.notes_ = description.notes_on_columns(self.columns_) + reading.notes + trainer.notes
        self.warnings_ = trainer.warnings

    @property
    def states_(self) -> dict[Any, list[Any]]:
        fields = [self._schema_["fields"][i] for i in self._schema_["targets"]]
        return {field["name"]: list(field["states"]) for field in fields}

    def summary(self) -> str:
        """What each network predicts, and how it is made."""
        self._require_fitted()
        lines = []
        for part in self._parts_:
            names = [self._schema_["fields"][i]["name"] for i in part["targets"]]
            lines.append(f"{type(part['model']).__name__} predicts {listing(names)}.")
            lines += [part["model"].summary()] if hasattr(part["model"], "summary") else []
        return "\n".join(lines)

    def describe(self) -> pd.DataFrame:
        """A row for each column of the training table, as it was understood."""
        self._require_fitted()
        return pd.DataFrame(self.columns_).astype({"missing": "Int64"}).set_index("column")


def _split(schema: Schema, table: Table, share: float, seed: int) -> Fold:
    """The share is of the rows that have a target."""
    rows = np.flatnonzero(~np.isnan(table.values[:, schema.targets]).all(axis=1))
    if len(rows) < MIN_ROWS:
        raise ValueError(f"{len(rows)} rows have a target. Training needs at least {MIN_ROWS}.")
    splitter, first = schema.splitter(table, seed), table.values[rows, schema.targets[0]]
    strata = np.nan_to_num(first, nan=-1) if schema.fields[schema.targets[0]].states else None
    kept, held = splitter.of(rows).hold_out(share, strata)
    if schema.lags and splitter.times is not None:  # every row keeps its place in its series
        late = splitter.times >= splitter.times[rows[held]].min()
        return np.flatnonzero(~late), np.flatnonzero(late)
    return rows[kept], rows[held]
