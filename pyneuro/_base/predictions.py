"""The prediction methods of models whose steps end in class probabilities, or in targets."""

from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from pyneuro._base import targets
from pyneuro._base.checks import check_sample_weight
from pyneuro._base.model import Model
from pyneuro._base.types import Array, Data


class Classifier(ClassifierMixin, Model):
    classes_: Array
    _multilabel_: bool

    def predict(self, X: Data) -> Array:
        """The likeliest class of each row, or for multi-label data, a table of 0 and 1."""
        predictor = self._predictor
        if self._multilabel_:
            return (self._apply(predictor.run, X, True, False) > 0.5).astype(np.int64)
        return self.classes_[self._apply(predictor.classify, X)]

    def predict_proba(self, X: Data) -> Array:
        """Probabilities, of shape (n_samples, n_classes). They are float32 if X is."""
        return self._apply(self._predictor.run, X, True, False)

    @available_if(lambda self: hasattr(self, "predict_proba"))  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Data) -> Array:
        """The logarithm of `predict_proba`."""
        probabilities = self.predict_proba(X)
        return np.log(probabilities, out=probabilities)

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The share of rows whose class `predict` gets right."""
        said = self.predict(X)
        # scikit-learn sorts all labels to check them. It still judges any y that is unusual.
        with suppress(ValueError):
            if (truth := targets.as_targets(y, len(said))).ndim == said.ndim == 1:
                codes = [targets.encode_known_labels(v, self.classes_) for v in (truth, said)]
                weight = check_sample_weight(sample_weight, len(said))
                return float(np.average(codes[0] == codes[1], weights=weight))
        return float(super().score(X, y, sample_weight))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class Regressor(RegressorMixin, Model):
    _float32_targets_: bool

    def predict(self, X: Data) -> Array:
        """Targets, of shape (n_samples,) or (n_samples, n_targets).

        They are float32 only if X is, and the training targets were.
        """
        return self._apply(self._predictor.run, X, self._float32_targets_, True)

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """R2: the share of y's variance that `predict` explains, as a mean over the targets."""
        said = self.predict(X)
        truth = targets.check_numbers(y, len(said)).T.astype(np.float64)
        weight, guess = check_sample_weight(sample_weight, len(said)), said.reshape(len(said), -1).T
        if truth.shape == guess.shape:
            centred = truth - np.average(truth, 1, weight)[:, None]
            missed, total = (np.average(d * d, 1, weight) for d in (truth - guess, centred))
            if total.all():
                return float(np.mean(1 - missed / total))
        return float(super().score(X, y, sample_weight))  # its edge cases

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
