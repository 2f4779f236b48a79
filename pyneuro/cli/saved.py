"""A saved model, applied to a user's file: a table model, or a plain estimator from Python."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor

import pyneuro
from pyneuro.cli.options import Columns, find_columns
from pyneuro.tables import TableWarning
from pyneuro.tables.cells import MissingCodes, as_numbers, cell_error
from pyneuro.tables.fields import Field, Reading, is_named_as_id
from pyneuro.tables.files.reading import Source
from pyneuro.tables.names import Names, are_unnamed, as_list
from pyneuro.tables.scores import Scores, constant_answer, score

_MOST_WARNINGS = 20


def open_model(path: Path, dayfirst: bool | None) -> "SavedModel":
    model = pyneuro.load(path)
    if isinstance(model, pyneuro.TableNetwork):
        # The order that was given for training is remembered for each column.
        return SavedTable(model.set_params(dayfirst=dayfirst))
    if not (is_classifier(model) or is_regressor(model)):
        raise ValueError(f"{path} holds a {type(model).__name__}, which predicts no column.")
    return SavedEstimator(model)


@contextmanager
def _reported(said: set[str]) -> Iterator[None]:
    """Print each warning about the table once, however many blocks have it."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", TableWarning)
        yield
    for message in (str(warning.message) for warning in caught):
        if message not in said and len(said) < _MOST_WARNINGS:
            print("pyneuro: warning:", message, file=sys.stderr)
            said.add(message)


class SavedModel:
    missing: list[Any]
    columns: list[Any]  # of the training table, if they had names
    targets: list[Any]
    identifiers: list[Any]
    streams = True

    def predictions(
        self, source: Source, keep: Columns, coverage: float | None
    ) -> Iterator[pd.DataFrame]:
        said: set[str] = set()
        for frame in source.blocks() if self.streams else [source.read()]:
            chosen = find_columns(Names(frame.columns, str(source.path)), keep)
            matched = self._matched(frame, source, [])
            names = Names(matched.columns)
            wanted = {names.get(name) for name in self.identifiers}
            unknown = set(names.all) - {names.get(name) for name in self.columns}
            wanted |= set(filter(is_named_as_id, unknown))
            kept = [a for a, b in zip(frame, matched, strict=True) if a in chosen or b in wanted]
            with _reported(said):
                answers = self._answers(matched, coverage)
            copied = frame[kept].convert_dtypes()  # 17 stays 17 beside a blank
            copied.columns = pd.Index([f"{n} (given)" if n in answers else n for n in kept])
            yield pd.concat([copied, answers], axis=1)

    def scores(self, source: Source, target: Columns) -> dict[Any, Scores]:
        frame = source.read()
        given = find_columns(Names(frame.columns, str(source.path)), target)
        if not (given or self.targets):
            raise ValueError("The model does not name its target. Pass --target.")
        self.targets = self.targets or given
        if given and len(given) != len(self.targets):
            raise ValueError(
                f"The model has {len(self.targets)} targets; --target names {len(given)}."
            )
        with _reported(set()):
            return self._scores(self._matched(frame, source, given))

    def _matched(self, frame: pd.DataFrame, source: Source, truth: list[Any]) -> pd.DataFrame:
        """The frame under the model's names. `truth` names its columns that hold the targets."""
        new_names = dict(zip(truth, self.targets, strict=False))
        inputs = [name for name in self.columns if name not in self.targets]
        others = [name for name in frame.columns if name not in truth]
        if are_unnamed(self.columns):  # columns go by their order, with or without the targets
            if len(others) == len(inputs):
                new_names |= dict(zip(others, inputs, strict=True))
            elif not truth and len(others) == len(self.columns):
                new_names = dict(zip(others, self.columns, strict=True))
            else:
                raise ValueError(
                    f"The model takes {len(inputs)} unnamed inputs, but {source.path} has "
                    f"{len(others)} columns to offer."
                )
        elif truth:
            frame = frame.drop(columns=[name for name in others if name in self.targets])
        return frame.rename(columns=new_names)

    def _answers(self, frame: pd.DataFrame, coverage: float | None) -> pd.DataFrame:
        raise NotImplementedError

    def _scores(self, frame: pd.DataFrame) -> dict[Any, Scores]:
        raise NotImplementedError


class SavedTable(SavedModel):
    def __init__(self, model: Any) -> None:
        self._model, self.missing, self.targets = model, as_list(model.missing), model.targets_
        self.columns = [column["column"] for column in model.columns_]
        self.identifiers = [
            c["column"]
            for c in model.columns_
            if c["type"] == "identifier"
            or {"time", "group"} & set(c["role"].split(", "))
            or is_named_as_id(c["column"])
            if c["column"] not in self.targets
        ]
        self.streams = not model.lags  # which need the rows in time order

    def _answers(self, frame: pd.DataFrame, coverage: float | None) -> pd.DataFrame:
        if coverage is not None and all(self._model.states_.values()):
            raise ValueError("--coverage is for numbers, and the model predicts classes.")
        answers: pd.DataFrame = self._model.predict_in_full(frame, coverage=coverage)
        return answers

    def _scores(self, frame: pd.DataFrame) -> dict[Any, Scores]:
        return dict(self._model.evaluate(frame))


class SavedEstimator(SavedModel):
    """Its inputs must be numbers."""

    def __init__(self, model: Any) -> None:
        self._model, self.missing, self.identifiers = model, [], []
        self._named = hasattr(model, "feature_names_in_")
        unnamed = [f"column_{n + 1}" for n in range(model.n_features_in_)]
        self._inputs = list(getattr(model, "feature_names_in_", unnamed))
        self.targets = list(getattr(model, "target_names_in_", []))
        self.columns = self._inputs
        if self._named and are_unnamed(self._inputs + self.targets):
            self.columns = sorted(self._inputs + self.targets, key=lambda name: int(name[7:]))

    def _X(self, frame: pd.DataFrame) -> Any:
        names = Names(frame.columns)
        columns = [frame[names.find(name)] for name in self._inputs]
        if self._model.__sklearn_tags__().input_tags.allow_nan:  # it may take text too
            X = pd.concat(columns, axis=1).set_axis(self._inputs, axis=1)
        else:
            X = pd.DataFrame(dict(zip(self._inputs, map(_complete, columns), strict=True)))
        return X if self._named else X.to_numpy()

    def _answers(self, frame: pd.DataFrame, coverage: float | None) -> pd.DataFrame:
        model, X = self._model, self._X(frame)
        tables = [pd.DataFrame(model.predict(X))]
        width = tables[0].shape[1]
        names = self.targets or [f"prediction{'' if width == 1 else i + 1}" for i in range(width)]
        if hasattr(model, "predict_proba"):
            tables.append(pd.DataFrame(model.predict_proba(X)))
            names = names + [f"P({label})" for label in (model.classes_ if width == 1 else names)]
        if coverage is not None:
            if not hasattr(model, "predict_interval"):
                raise ValueError(
                    f"--coverage needs intervals, and a {type(model).__name__} has none."
                )
            tables.append(pd.DataFrame(model.predict_interval(X, coverage).reshape(len(X), -1)))
            names = names + [f"{name} {end}" for name in names for end in ("low", "high")]
        return pd.concat(tables, axis=1).set_axis(names, axis=1).set_axis(frame.index)

    def _scores(self, frame: pd.DataFrame) -> dict[Any, Scores]:
        model, X, names = self._model, self._X(frame), Names(frame.columns)
        if getattr(model, "_multilabel_", False):
            raise ValueError("evaluate does not score multi-label models.")
        columns = [frame[names.find(name)] for name in self.targets]
        if is_classifier(model):
            field = Field(self.targets[0], "discrete", model.classes_.tolist())
            truths = [field.values(columns[0], Reading(MissingCodes.of(()), None), strict=True)]
            if hasattr(model, "predict_proba"):
                outputs = [model.predict_proba(X)]
            else:
                outputs = [(model.predict(X)[:, None] == model.classes_).astype(np.float64)]
        else:
            truths = [as_numbers(column, MissingCodes.of(())) for column in columns]
            outputs = list(model.predict(X).reshape(len(X), -1).T[:, :, None])
        if len(outputs) != len(columns):
            raise ValueError(
                f"The model has {len(outputs)} targets; --target names {len(columns)}."
            )
        found = {}
        for name, truth, output in zip(self.targets, truths, outputs, strict=True):
            if not (known := ~np.isnan(truth)).any():
                raise ValueError(f"The table has no true value of {name!r} to score.")
            constant = constant_answer(truth[known], output.shape[1])
            found[name] = score(truth[known], output[known], constant)
            if is_classifier(model) and not hasattr(model, "predict_proba"):
                del found[name]["model"]["log_loss"], found[name]["baseline"]["log_loss"]
        return found


def _complete(column: "pd.Series[Any]") -> Any:
    values = as_numbers(column, MissingCodes.of(()))
    if (blank := np.isnan(values)).any():
        raise cell_error(column, blank.argmax(), "has no value, and this model takes no blanks.")
    return values
