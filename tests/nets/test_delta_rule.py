import itertools

import numpy as np
import pytest
from scipy.special import expit
from sklearn import datasets
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pyneuro import DeltaRuleClassifier

ALL_INPUTS = np.array(list(itertools.product([0, 1], repeat=10)))


@pytest.mark.parametrize("shuffle", [False, True])
def test_percs_majority_task(shuffle):
    epochs = []
    for seed in range(10):
        X = np.random.default_rng(seed).integers(0, 2, (200, 10))
        model = DeltaRuleClassifier(0.75, 2.5, scale=None, shuffle=shuffle, random_state=seed)
        model.fit(X, X.sum(1) > 5)
        assert model.stop_reason_ == "goal"
        assert model.score(ALL_INPUTS, ALL_INPUTS.sum(1) > 5) == 1
        epochs.append(model.n_iter_)
    assert 200 <= np.median(epochs) <= 300


def test_it_follows_the_rule_row_by_row_with_several_outputs():
    X = np.random.default_rng(0).integers(0, 2, (90, 6))
    T = np.c_[X.sum(1) > 3, X[:, 0] & X[:, 1], X[:, 5]]
    model = DeltaRuleClassifier(
        0.75, 0, max_iter=3, scale=None, shuffle=False, dtype="float64"
    ).fit(X, T)
    weights, errors = np.zeros((7, 3)), np.zeros(3)
    for epoch in range(3):
        for x, t in zip(np.c_[X, np.ones(90)], T, strict=True):
            error = t - expit(x @ weights)
            weights += 0.75 * np.outer(x, error)
            errors[epoch] += error @ error / 2
    np.testing.assert_allclose(np.c_[model.coef_, model.intercept_], weights.T, atol=1e-10)
    np.testing.assert_allclose(model.loss_curve_, errors / 90)
    np.testing.assert_allclose(model.predict_proba(X), expit(model.decision_function(X)))


@pytest.mark.parametrize("activation", ["logistic", "tanh", "identity", "step"])
@pytest.mark.parametrize("load", [datasets.load_breast_cancer, datasets.load_digits])
def test_defaults_come_near_logistic_regression(activation, load):
    X, y = load(return_X_y=True)
    model = DeltaRuleClassifier(activation=activation, random_state=0).fit(X[::2], y[::2])
    peer = make_pipeline(StandardScaler(), LogisticRegression()).fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) > peer.score(X[1::2], y[1::2]) - 0.045
    assert hasattr(model, "predict_proba") == (activation in ("logistic", "tanh"))


def test_too_high_a_rate_diverges_with_linear_units():
    with pytest.raises(ValueError, match="diverged"):
        DeltaRuleClassifier(5.0, activation="identity").fit(*datasets.load_wine(return_X_y=True))


@pytest.mark.parametrize(("activation", "middle"), [("identity", 0.5), ("tanh", 0), ("step", 0)])
def test_the_decision_function_follows_each_fit(activation, middle):
    X = np.random.default_rng(0).standard_normal((100, 3))
    model = DeltaRuleClassifier(activation=activation, random_state=0)
    for y in (X[:, 0] > 0, X[:, 1] > 0):
        sums = model.fit(X, y).decision_function(X)
        np.testing.assert_allclose(sums, X @ model.coef_[0] + model.intercept_ - middle, atol=1e-5)
        np.testing.assert_array_equal(sums > 0, model.predict(X))
