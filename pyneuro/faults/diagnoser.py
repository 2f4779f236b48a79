"""Names each interval's fault from its signs."""

import functools
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils._param_validation import HasMethods

from pyneuro._base.model import Model
from pyneuro._base.randomness import RandomState
from pyneuro._base.types import Array, Data, Floats
from pyneuro.faults.intervals import RATES, SIGNS, derive_signs
from pyneuro.faults.simulator import simulate
from pyneuro.hybrids.som_lm import SOMLMClassifier
from pyneuro.tables.names import Names, fold

NOT_DIAGNOSED, DISABLED = "not diagnosed", "disabled"
_USED = [*SIGNS, "in_packets", "out_packets", "seconds"]
_CALM = dict.fromkeys(SIGNS, 0.0) | {"utilisation": 0.1}
_TELLING = 1.0  # the log odds that a sign must add to count as evidence


class _State(Model):
    classes_: Array
    class_count_: Array
    simulated_: bool
    classifier_: Any


@dataclass(repr=False, eq=False)
class FaultDiagnoser(_State):
    """Learns from labelled polls which signs mean which fault. `pyneuro.save` can store it.

    Parameters
    ----------
    classifier : classifier or None, default=None
        It needs `predict_proba`. None is a `SOMLMClassifier`.
    random_state : int, RandomState or None, default=None
        For that default.

    Attributes
    ----------
    classes_ : ndarray of str
        The labels, in lower case.
    class_count_ : ndarray
        The intervals of each class that it learnt from.
    simulated_ : bool
        Whether this is `simulated_diagnoser()`, which has seen no real network.
    classifier_ : classifier
    """

    classifier: Any = None
    _: KW_ONLY
    random_state: RandomState = None

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "classifier": [HasMethods(["fit", "predict_proba"]), None],
        "random_state": ["random_state"],
    }

    def fit(self, polls: pd.DataFrame, y: Data = "fault", *, interval: float | None = None) -> Self:
        """Train on polls. `y` is a column's name, or a label for each row.

        A poll's label is for the interval that it ends. Intervals without a label, and those that
        `diagnose` would not judge, are left out.
        """
        with self._fitting() as draft:
            signs, labels = _labelled(polls, y, interval)
            classifier = self.classifier
            if classifier is None:
                classifier = SOMLMClassifier(random_state=self.random_state)
            draft.classifier_ = clone(classifier).fit(_features(signs), labels)
            draft.classes_, draft.class_count_ = np.unique(labels, return_counts=True)
            draft.simulated_ = False
            draft.n_features_in_ = draft.classifier_.n_features_in_
        return self

    def diagnose(self, polls: pd.DataFrame, *, interval: float | None = None) -> pd.DataFrame:
        """The rows and columns of `derive_signs`, with the diagnosis.

        `diagnosis` is a class, "disabled" or "not diagnosed". `probability` is that of the class,
        `evidence` names the signs that raised it most, and `P(class)` is there for every class.
        """
        self._require_fitted()
        signs = derive_signs(polls, interval)
        judged = _can_judge(signs)
        probabilities = np.full((len(signs), len(self.classes_)), np.nan)
        diagnosis = np.where(signs["disabled"], DISABLED, NOT_DIAGNOSED).astype(object)
        evidence = np.full(len(signs), "", object)
        if judged.any():
            probabilities[judged] = found = self.classifier_.predict_proba(_features(signs[judged]))
            diagnosis[judged] = self.classes_[found.argmax(1)]
            evidence[judged] = self._evidence(signs[judged], found.argmax(1))
        columns: dict[str, Any] = {
            "diagnosis": pd.array(diagnosis, "string"),
            "probability": probabilities.max(1),
            "evidence": pd.array(evidence, "string"),
        }
        by_class = {f"P({name})": p for name, p in zip(self.classes_, probabilities.T, strict=True)}
        first = list(signs).index("poll") + 1
        parts = [signs.iloc[:, :first], pd.DataFrame(columns), signs.iloc[:, first:]]
        return pd.concat([*parts, pd.DataFrame(by_class)], axis=1)

    def score(
        self, polls: pd.DataFrame, y: Data = "fault", *, interval: float | None = None
    ) -> float:
        """The accuracy on the intervals that `fit` would learn from."""
        self._require_fitted()
        signs, labels = _labelled(polls, y, interval)
        best = self.classifier_.predict_proba(_features(signs)).argmax(1)
        return float(np.mean(self.classes_[best] == labels))

    def _evidence(self, signs: pd.DataFrame, classes: Array) -> list[str]:
        """The signs that add most to the odds of each row's class.

        A sign's effect is the mean of two: beside the others, and with the others calm. The first
        alone would miss two signs of which either suffices.
        """
        actual = {name: signs[name].to_numpy() for name in _USED}
        calm = actual | {sign: np.minimum(actual[sign], _CALM[sign]) for sign in SIGNS}

        def log_odds(values: dict[str, Array]) -> Any:
            p = self.classifier_.predict_proba(_features(values))[np.arange(len(signs)), classes]
            return np.log(p + 1e-15) - np.log(1 - p + 1e-15)

        ends = [log_odds(calm | {s: actual[s]}) - log_odds(actual | {s: calm[s]}) for s in SIGNS]
        effects = (np.transpose(ends) + (log_odds(actual) - log_odds(calm))[:, None]) / 2
        values, texts = signs[SIGNS].to_numpy(), [""] * len(signs)
        telling = effects >= np.maximum(_TELLING, effects.max(1, keepdims=True) / 4)
        telling[self.classes_[classes] == "healthy"] = False
        for i in np.flatnonzero(telling.any(1)):
            order = np.argsort(-effects[i], kind="stable")
            texts[i] = ", ".join(_describe(SIGNS[j], values[i, j]) for j in order if telling[i, j])
        return texts

    def _check_state(self) -> None:
        self.classifier_._check_state()
        blank = dict.fromkeys(_USED, np.ones(1))
        if self.classifier_.predict_proba(_features(blank)).shape != (1, len(self.classes_)):
            raise ValueError("its classes do not match its classifier")


def _describe(sign: str, value: float) -> str:
    name = sign.replace("_", " ")
    return name if sign in ("down", "status_changed") else f"{name} {percent(value)}"


def percent(share: float) -> str:
    return np.format_float_positional(100 * share, 2, fractional=False, trim="-") + "%"


def simulated_diagnoser() -> FaultDiagnoser:
    """The built-in diagnoser. It is trained on `simulate`'s polls, and has seen no real network."""
    model = FaultDiagnoser(random_state=0).fit(simulate(5000, random_state=0))
    model.simulated_ = True
    return model


_built_in = functools.cache(simulated_diagnoser)


def diagnose(polls: pd.DataFrame, *, interval: float | None = None) -> pd.DataFrame:
    """`FaultDiagnoser.diagnose` by the built-in diagnoser, which is trained on simulated polls."""
    result = _built_in().diagnose(polls, interval=interval)
    result.attrs["trained_on"] = "simulated polls"
    return result


def _can_judge(signs: pd.DataFrame) -> Array:
    """A link that is down needs no counters to show it."""
    judged = ~signs["disabled"] & ((signs["problem"] == "") | (signs["down"] == 1))
    return judged.to_numpy(bool)


def _labelled(polls: pd.DataFrame, y: Data, interval: float | None) -> tuple[pd.DataFrame, Array]:
    signs = derive_signs(polls, interval)
    if isinstance(y, str):
        y = polls[Names(polls.columns, "The table of polls").find(y)]
    if np.shape(y) != (len(polls),):
        raise ValueError(f"y has shape {np.shape(y)}, but there are {len(polls)} rows of polls.")
    codes, distinct = pd.factorize(pd.Series(y))
    names = [f"{label:g}" if isinstance(label, float) else fold(label) for label in distinct]
    labels = np.array([*names, ""])[codes[signs["poll"]]]
    usable = _can_judge(signs) & (labels != "")
    if not usable.any():
        problems = signs["problem"][signs["problem"] != ""]
        hint = f" The commonest problem: {problems.mode()[0]}." if len(problems) else ""
        raise ValueError(f"No interval both ends in a labelled poll and can be trusted.{hint}")
    return signs[usable], labels[usable]


def _features(signs: Any) -> Floats:
    """The classifier's inputs. Saved diagnosers depend on them. An absent sign counts as calm."""
    value = {name: np.asarray(signs[name]) for name in _USED}
    columns = [value["down"], value["status_changed"]]
    for sign, (_, way) in RATES.items():
        # Rates matter by their order of magnitude, and a few lost packets among few prove little.
        packets = value[f"{way}_packets"]
        beyond_chance = np.maximum(value[sign] * packets - 2, 0) / (packets + 1000)
        columns.append(np.log10(1 + beyond_chance / 1e-6))
    columns += [np.minimum(value["utilisation"], 1), np.isnan(value["utilisation"])]
    columns += [np.isnan(value["unknown_protocols"]), np.log10(1 + value["in_packets"]).clip(0, 9)]
    for sign in ("unknown_protocols", "in_discards"):  # a trickle of these a second is normal
        columns.append(
            np.log10(1 + 3 * value[sign] * value["in_packets"] / value["seconds"]).clip(0, 3)
        )
    features: Floats = np.nan_to_num(np.column_stack(columns))
    return features
