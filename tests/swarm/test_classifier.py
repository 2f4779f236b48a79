import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from pyneuro import SwarmClassifier


def quick(**options):
    usual = {"n_candidates": 12, "n_landmarks": 40, "max_iter": 100, "random_state": 0}
    return SwarmClassifier(**usual | options)


def rings(rows, seed, noise=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, 2))
    return X, (np.hypot(*X.T) > 1.2) ^ (rng.random(rows) < noise)


def test_the_clusters_let_even_a_linear_layer_part_rings():
    model = quick(hidden_layer_sizes=()).fit(*rings(2500, 0))
    assert model.score(*rings(1000, 1)) > 0.96
    assert model.max_training_error_ > 0.3  # that of a linear classifier without them
    assert model.network_.n_features_in_ == 2 + 16
    assert (model.clustering_.mix, model.clustering_.gamma) == (model.mix_, model.gamma_)


def test_the_bound_on_the_training_error_is_kept():
    X, y = rings(120, 0, noise=0.2)
    free, bound = (quick(max_training_error=limit, max_iter=400).fit(X, y) for limit in (1, 0.02))
    assert bound.training_error_ <= 0.02 < 0.1 < free.training_error_
    assert bound.training_error_ == pytest.approx(1 - bound.score(X, y))
    assert free.score(*rings(1000, 1)) > bound.score(*rings(1000, 1))


def test_a_bound_that_cannot_be_kept_is_reported():
    X, y = rings(50, 0)
    with pytest.warns(ConvergenceWarning, match="training error is 0.5, above"):
        quick(max_training_error=0.1, n_candidates=2).fit(np.r_[X, X], np.r_[y, ~y])


def test_class_weights_and_several_labels():
    X, y = rings(200, 0, noise=0.2)
    assert (
        quick(class_weight={True: 50}, n_candidates=2).fit(X, y).predict(X).mean() > y.mean() + 0.1
    )
    labels = np.c_[X[:, 0] > 0, np.hypot(*X.T) > 1]
    assert quick(n_candidates=2).fit(X, labels).score(X, labels) > 0.9
