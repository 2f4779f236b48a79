"""Trains the networks of a table model, with whichever engine was chosen."""

import warnings
import zlib
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import ConvergenceWarning

from pyneuro._base.model import Model
from pyneuro._base.steps import Dense, Step
from pyneuro._base.types import Array, Floats, Indices
from pyneuro.nets.auto import AutoMLPClassifier, AutoMLPRegressor, intervals
from pyneuro.nets.auto.joint import JointCommittee, JointProblem, runs
from pyneuro.tables.encoding import Expand
from pyneuro.tables.fields import Field
from pyneuro.tables.microsoft import MicrosoftNetwork
from pyneuro.tables.names import as_list, fold
from pyneuro.tables.splits import Fold, GivenFolds, Splitter


@dataclass(frozen=True)
class Part:
    """One fitted network of a table model."""

    targets: list[int]  # positions among the fields
    widths: list[int]  # for each target, 1 or its number of states
    expand: Expand
    model: Any
    # For a model without intervals of its own: each numeric target's held-out errors, in order.
    errors: dict[int, Floats] = field(default_factory=dict)

    def as_state(self) -> dict[str, Any]:
        return vars(self) | {"expand": vars(self.expand)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        fields: dict[str, Any] = state | {"expand": Expand(**state["expand"])}
        return cls(**fields)

    def steps(self) -> list[Step]:
        steps = [self.expand, *self.model._steps()]
        classes = getattr(self.model, "classes_", None)
        if classes is not None and len(classes) < self.widths[0]:  # the others get no probability
            steps.append(Dense(np.eye(self.widths[0])[classes], np.zeros(self.widths[0])))
        return steps

    def half_widths(self, inputs: Floats, target: int, coverage: float) -> Any:
        """Of the intervals round a numeric target."""
        if target in self.errors:
            return intervals.score_at(self.errors[target], coverage)
        which, halves = self.targets.index(target), []
        for block in np.array_split(inputs, len(inputs) * len(self.expand.kind) // 2**23 + 1):
            X = self.expand.apply(block)
            if isinstance(self.model, JointCommittee):
                half = self.model.half_widths(X, which, coverage)
            else:
                bounds = self.model.predict_interval(X, coverage).reshape(len(X), -1, 2)[:, which]
                half = (bounds[:, 1] - bounds[:, 0]) / 2
            halves.append(np.broadcast_to(half, len(X)))
        return np.concatenate(halves)


@dataclass(frozen=True)
class Task:
    """What one network is to learn."""

    X: Array
    y: Floats  # a column for each target, with NaN for a blank
    widths: list[int]
    splitter: Splitter
    fold: Fold | None  # if inputs were chosen on some of the rows: those, and the others
    codes: list[int]  # the columns of X that hold positions of states, for an engine that takes so

    @property
    def classes(self) -> Indices | None:
        one_of_states = len(self.widths) == 1 and self.widths[0] > 1
        return self.y[:, 0].astype(np.int64) if one_of_states else None

    @property
    def plain_y(self) -> Array:
        """As an ordinary estimator takes it."""
        return self.y if self.classes is None else self.classes

    def hold_out(self, share: float) -> Fold:
        return self.fold or self.splitter.hold_out(share, self.classes)

    def cv(self) -> GivenFolds | None:
        if self.fold is None and self.splitter.is_random:
            return None
        return GivenFolds([self.fold] if self.fold else self.splitter.folds())

    def of(self, rows: Indices) -> Self:
        splitter = self.splitter.of(rows)
        return replace(self, X=self.X[rows], y=self.y[rows], splitter=splitter, fold=None)


class Engine:
    """How a TableNetwork's parameters say that networks are to be trained."""

    def __init__(self, owner: Any, seed: int) -> None:
        self._owner, self._seed = owner, seed
        self._name = owner.engine if isinstance(owner.engine, str) else None
        self._given = [] if self._name else as_list(owner.engine)
        for model in self._given:
            if not (isinstance(model, Model) and (is_classifier(model) or is_regressor(model))):
                raise ValueError(
                    "engine must be 'auto', 'microsoft', one of pyneuro's classifiers or "
                    f"regressors, or a list with one of each. Got {model!r}."
                )
            for name in ("class_weight", "priors", "costs", "categorical"):
                if not isinstance(getattr(model, name, None), str | None):
                    raise ValueError(
                        f"An engine sees neither labels nor columns, so it cannot take {name}."
                    )

    def share_out(self, targets: list[int], fields: list[Field], values: Floats) -> list[list[int]]:
        """The targets that can share a network. Most estimators have one kind of output only."""
        groups: dict[Any, list[int]] = {}
        for i in targets:
            alone = fields[i].kind == "discrete"
            key = None if self._name else i if alone else np.isnan(values[:, i]).tobytes()
            groups.setdefault(key, []).append(i)
        return list(groups.values())

    def estimator_for(self, target: Field) -> Any:
        """The user's estimator for that kind of target, if the engine is not one of the presets."""
        suits = is_classifier if target.kind == "discrete" else is_regressor
        found = [model for model in self._given if suits(model)]
        if self._given and len(found) != 1:
            raise ValueError(
                f"The target {target.name!r} is {target.kind}, so the engine needs one "
                f"{suits.__name__.removeprefix('is_')}. It has "
                f"{', '.join(type(model).__name__ for model in self._given)}."
            )
        return found[0] if found else None

    def train(
        self, task: Task, estimator: Any, seconds: float | None
    ) -> tuple[Model, dict[int, Floats]]:
        """The model, and unless it has intervals, the held-out errors of each numeric column."""
        if self._name == "microsoft":
            return self._train_microsoft(task)
        if self._name == "auto":
            options = {"time_limit": seconds, "random_state": self._seed}
            options["verbose"] = self._owner.verbose
            if task.classes is None and (max(task.widths) > 1 or np.isnan(task.y).any()):
                joint = JointCommittee(cv=task.cv(), **options)  # type: ignore[arg-type]
                joint.fit_joint(JointProblem.of(task.X, task.y, task.widths))
                return joint.set_params(cv=None), {}
            kind: Any = AutoMLPRegressor if task.classes is None else AutoMLPClassifier
            estimator = kind(**options)
        model = self._fit(estimator, task)
        if task.classes is not None or hasattr(model, "predict_interval"):
            return model, {}
        kept, held = task.hold_out(0.25)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # the real fit has said so
            return model, _errors(self._fit(estimator, task.of(kept)), task, held)

    def _fit(self, estimator: Any, task: Task) -> Any:
        """Whatever the estimator would hold out at random follows the table's time and groups."""
        model, options = clone(estimator), {}
        given = model.get_params(deep=False)
        if given.get("random_state", 0) is None:
            model.set_params(random_state=self._seed)
        if self._owner.verbose and "verbose" in given:
            model.set_params(verbose=True)
        if task.codes:
            model.set_params(categorical=task.codes)
        if "cv" in given and (cv := task.cv()) is not None:
            model.set_params(cv=cv).fit(task.X, task.plain_y)
            return model.set_params(cv=given["cv"])
        if given.get("early_stopping") and (task.fold or not task.splitter.is_random):
            kept, held = task.hold_out(given["validation_fraction"])
            if task.classes is not None:
                held = held[np.isin(task.classes[held], task.classes[kept])]
            task, options = task.of(kept), {"X_val": task.X[held], "y_val": task.plain_y[held]}
        return model.fit(task.X, task.plain_y, **options)

    def _train_microsoft(self, task: Task) -> tuple[Model, dict[int, Floats]]:
        owner = self._owner
        task = replace(task, splitter=replace(task.splitter, seed=holdout_seed(owner)))
        kept, held = task.hold_out(owner.holdout_percentage / 100)
        if owner.sample_size and len(kept) > owner.sample_size:
            rng = np.random.default_rng(task.splitter.seed)
            kept = np.sort(rng.choice(kept, owner.sample_size, replace=False))
        model = MicrosoftNetwork(owner.hidden_node_ratio, self._seed, owner.verbose)
        model.fit_joint(JointProblem.of(task.X, task.y, task.widths), (kept, held))
        return model, _errors(model, task, held)


def takes_states(estimator: Any) -> bool:
    """Whether it has its own way with states and blanks, as NaiveBayes does."""
    return hasattr(estimator, "categorical") and estimator.__sklearn_tags__().input_tags.allow_nan


def holdout_seed(owner: Any) -> int:
    """0 stands for a seed made from the targets' names, as a model has no name of its own."""
    return int(owner.holdout_seed or zlib.crc32(fold(as_list(owner.targets)).encode()))


def _errors(model: Model, task: Task, held: Indices) -> dict[int, Floats]:
    outputs = model._apply(model._predictor.run, task.X[held], False, False)
    found = {}
    for column, run in enumerate(runs(task.widths)):
        if task.widths[column] == 1:
            errors = abs(outputs[:, run.start] - task.y[held, column])
            errors = errors[~np.isnan(errors)]
            found[column] = intervals.condensed(errors) if len(errors) else errors
    return found
