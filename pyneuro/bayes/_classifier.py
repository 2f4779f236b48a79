"""What both Bayes classifiers do: fit in batches, weigh by priors, and decide by costs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pyneuro import _core
from pyneuro._base import targets
from pyneuro._base.checks import check_sample_weight
from pyneuro._base.predictions import Classifier
from pyneuro._base.steps import Dense, compile_steps
from pyneuro._base.types import Array, Data, Floats
from pyneuro.bayes.statistics import Statistics
from pyneuro.bayes.steps import IMPOSSIBLE

DECISION_CONSTRAINTS: dict[str, Any] = {
    "priors": ["array-like", dict, None],
    "costs": ["array-like", None],
}
DECISION_DOC = """
    priors : array of shape (n_classes,), dict or None, default=None
        The classes' probabilities, in the order of `classes_` or by label. They must sum to 1.
        None takes their shares of the training weight.
    costs : array of shape (n_classes, n_classes) or None, default=None
        `costs[i][j]` is the cost of deciding on class j when the truth is i. `predict` then
        minimises the expected cost, and the probabilities stay as they are.

    Attributes
    ----------
    classes_, class_count_, class_prior_ : ndarray of shape (n_classes,)"""


@dataclass(frozen=True)
class Rows:
    """The classes and weights of a batch."""

    codes: Array
    weight: Floats | None
    native: _core.bayes.Labels

    @property
    def count(self) -> int:
        return len(self.codes) if self.weight is None else int(np.count_nonzero(self.weight))


class BayesClassifier(Classifier):
    priors: Any
    costs: Any
    class_prior_: Floats
    _costs_: Any  # an array, or None
    _statistics_: dict[str, Any]

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Learn from X (n_samples, n_features), in its raw units, and the classes y."""
        with self._fitting() as draft:
            draft._solve(draft._accumulate(X, y, sample_weight, False, None))
        return self

    def partial_fit(
        self, X: Data, y: Data, classes: Data = None, sample_weight: Data = None
    ) -> Self:
        """Add a batch of any size, as if it had been in one fit. The first needs all `classes`."""
        resume = self.__sklearn_is_fitted__()
        if classes is None and not resume:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        with self._fitting(resume=resume) as draft:
            found = draft._accumulate(X, y, sample_weight, resume, classes)
            draft._solve(self._statistics().merge(found) if resume else found)
        return self

    def predict(self, X: Data) -> Array:
        """The likeliest class of each row or, with `costs`, that of the least expected cost."""
        predictor = self._predictor
        if self._costs_ is None:
            return self.classes_[self._apply(predictor.classify, X)]
        return self.classes_[self._savings(self._costs_).classify(self.predict_proba(X))]

    def predict_proba(self, X: Data) -> Array:
        """Probabilities, of shape (n_samples, n_classes), in float64."""
        return self._apply(self._predictor.run, X, False, False)

    def predict_log_proba(self, X: Data) -> Array:
        """The logarithms of the probabilities, exact also where those would underflow."""
        return self._logits(X, normalise=True)

    @property
    def class_count_(self) -> Floats:
        self._require_fitted()
        return self._statistics().class_count

    def _logits(self, X: Data, normalise: bool) -> Array:
        scores = self._apply(self._predictor.logits, X, normalise)
        scores[:, self.class_prior_ == 0] = -np.inf
        return scores

    @staticmethod
    def _savings(costs: Floats) -> _core.Predictor:
        return compile_steps(len(costs), [Dense(-costs, np.zeros(len(costs)))])

    def _accumulate(
        self, X: Data, y: Data, sample_weight: Data, resume: bool, classes: Data
    ) -> Statistics:
        """Check a batch and sum it up. Unless it is to `resume`, this records the columns."""
        raise NotImplementedError

    def _solve_likelihoods(self, statistics: Statistics) -> None:
        raise NotImplementedError

    def _statistics(self) -> Statistics:
        return Statistics.from_state(self._statistics_)

    def _read_rows(
        self, y: Data, n_rows: int, sample_weight: Data, resume: bool, classes: Data
    ) -> Rows:
        codes = targets.read_classes(self, targets.as_targets(y, n_rows), resume, classes)
        weight = check_sample_weight(sample_weight, n_rows)
        native = _core.bayes.Labels(codes, weight, len(self.classes_))
        if weight is not None and native.totals.max() > 1e100:
            raise ValueError("sample_weight sums to more than 1e100. Scale it down.")
        return Rows(codes, weight, native)

    def _solve(self, statistics: Statistics) -> None:
        self._statistics_ = statistics.as_state()
        count = statistics.class_count
        prior = count if self.priors is None else self._checked_priors() * (count > 0)
        if not prior.any():
            raise ValueError("Every class that has rows has a prior of 0.")
        self.class_prior_ = prior / prior.sum()
        self._costs_ = None if self.costs is None else self._checked_costs()
        self._solve_likelihoods(statistics)

    def _log_prior(self) -> Floats:
        prior = self.class_prior_
        return np.log(prior, out=np.full(len(prior), IMPOSSIBLE), where=prior > 0)

    def _checked_priors(self) -> Floats:
        given, labels = self.priors, self.classes_.tolist()
        if isinstance(given, Mapping) or hasattr(given, "keys"):
            if set(given.keys()) != set(labels):
                raise ValueError(f"priors names {list(given.keys())}. The classes are {labels}.")
            given = [given[label] for label in labels]
        priors = np.array(given, np.float64)
        if priors.shape != (len(labels),):
            raise ValueError(f"priors has shape {priors.shape}. There are {len(labels)} classes.")
        if not ((priors >= 0).all() and abs(priors.sum() - 1) < 1e-5):
            raise ValueError(f"priors must not be negative, and must sum to 1. Got {given}.")
        return priors

    def _checked_costs(self) -> Floats:
        given, labels = self.costs, self.classes_.tolist()
        if hasattr(given, "loc") and set(given.index) == set(given.columns) == set(labels):
            given = given.loc[labels, labels]
        costs = np.array(given, np.float64)
        if costs.shape != (len(labels),) * 2 or not (abs(costs) < 1e100).all():
            raise ValueError(
                f"costs must be a {len(labels)} x {len(labels)} table of finite numbers: a row for "
                f"each true class, and a column for each decision. Got shape {costs.shape}."
            )
        return costs

    def _check_state(self) -> None:
        super()._check_state()
        n = len(self.classes_)
        if self.class_count_.shape != (n,) or np.shape(self._costs_) not in ((), (n, n)):
            raise ValueError("its counts or costs do not match its classes")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = False
        return tags
