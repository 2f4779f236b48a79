"""The Hamming network: which stored pattern differs from a row in the fewest bits."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin

from pyneuro._base.steps import Dense, Step
from pyneuro._base.targets import as_targets, encode_labels
from pyneuro._base.types import Array, Data, Floats
from pyneuro.maps.nearest import NearestUnit
from pyneuro.memories._bits import BitMemory


class HammingNetwork(ClassifierMixin, BitMemory):
    """A classifier that names the nearest stored pattern. Of equally near ones, the first wins.

    Patterns have two levels, such as -1 and 1, or 0 and 1. Other values count as the nearer level.
    In a probe, the value half-way between the levels marks an unknown bit.

    Attributes
    ----------
    patterns_ : ndarray of shape (n_patterns, n_features)
        As -1 and 1.
    levels_ : ndarray of shape (2,)
        The values that stand for -1 and 1.
    classes_ : ndarray of shape (n_classes,)
    """

    classes_: Array
    _codes_: Array  # each pattern's place in classes_

    _parameter_constraints: ClassVar[dict[str, Any]] = {}

    def fit(self, X: Data, y: Data = None) -> Self:
        """Store the rows of X (n_patterns, n_features). Without y, each is named by its number."""
        with self._fitting() as draft:
            draft._store(X)
            count = len(draft.patterns_)
            labels = np.arange(count) if y is None else as_targets(y, count)
            draft.classes_, draft._codes_ = encode_labels(labels)
        return self

    def predict(self, X: Data) -> Array:
        """The class of the pattern that survives `maxnet`, found without running it."""
        codes = self._apply(self._predictor.run, X, False, True)
        return self.classes_[codes.astype(np.int64)]

    def matches(self, X: Data) -> Floats:
        """(n_samples, n_patterns): the first layer, which counts the bits that agree."""
        self._require_fitted()
        half = np.full(len(self.patterns_), self.n_features_in_ / 2)
        return self._from_bits(X, Dense(self.patterns_.T / 2, half))

    def maxnet(self, X: Data) -> Floats:
        """(n_samples, n_patterns): the second layer, once only one unit of each row is above 0.

        Each unit repeatedly loses the sum of the others, divided by the number still active.
        """
        activity = self.matches(X)
        # Ties would never resolve, so earlier patterns get a lead of less than half a bit.
        activity += np.linspace(0.25, 0.125, activity.shape[1])
        while ((active := np.count_nonzero(activity, axis=1, keepdims=True)) > 1).any():
            others = activity.sum(1, keepdims=True) - activity
            activity = np.maximum(activity - others / active, 0)
        return activity

    def _steps(self) -> list[Step]:
        # Between patterns of -1 and 1, the squared distance is four times the Hamming distance.
        return [*self._bit_steps(), NearestUnit(1.0 * self.patterns_, 1.0 * self._codes_[:, None])]

    def _check_state(self) -> None:
        width = len(getattr(self, "feature_names_in_", range(self.n_features_in_)))
        named = np.isin(self._codes_, np.arange(len(self.classes_))).all()
        if self._predictor.outputs != 1 or width != self.n_features_in_ or not named:
            raise ValueError("its column or class names do not match its patterns")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        tags.classifier_tags.poor_score = True  # on measurements, of which it keeps one bit each
        return tags
