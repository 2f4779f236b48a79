"""The prediction methods of models whose steps end in class probabilities, or in targets."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
