"""Fuzzy ART."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

import pyneuro
from pyneuro import FuzzyART


def textbook_pass(X, weights, vigilance, alpha, rate):
    labels = []
    for coded in np.c_[X, 1 - X]:
        common = [np.minimum(coded, w) for w in weights]
        choices = [-both.sum() / (alpha + w.sum()) for both, w in zip(common, weights, strict=True)]
        for j in np.argsort(choices, kind="stable"):
            if common[j].sum() / X.shape[1] >= vigilance:
                weights[j] = rate * common[j] + (1 - rate) * weights[j]
                break
        else:
            j = len(weights)
            weights.append(coded)
        labels.append(j)
    return labels


@pytest.mark.parametrize("rate", [1, 0.5])
@pytest.mark.parametrize(("width", "vigilance"), [(1, 0.9), (3, 0.8), (20, 0.6), (40, 0.75)])
@pytest.mark.parametrize("binary", [False, True])
def test_each_pass_matches_the_textbook_and_no_weight_grows(isa, rate, width, vigilance, binary):
    X = np.random.default_rng(0).random((70, width))
    X = 1.0 * (X < 0.15) if binary else X
    model, weights = FuzzyART(vigilance, alpha=0.1, learning_rate=rate, scale=None), []
    for _ in range(2):
        before = np.reshape(weights, (-1, 2 * width))
        labels = textbook_pass(X, weights, vigilance, 0.1, rate)
        assert model.partial_fit(X).labels_.tolist() == labels
        np.testing.assert_allclose(model.weights_, weights, atol=1e-14)
        assert (model.weights_[: len(before)] <= before + 1e-14).all()


@pytest.mark.parametrize("vigilance", [0, 0.5, 0.9])
def test_each_category_is_a_small_box_round_its_rows(vigilance):
    X = np.random.default_rng(0).standard_normal((500, 3)) * [1, 1e-3, 50] + [0, 0, 1e6]
    model = FuzzyART(vigilance).fit(X)
    assert model.stop_reason_ == "stable"
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    assert np.unique(model.labels_).tolist() == list(range(model.n_categories_))
    low, high = model.boxes_.transpose(1, 0, 2)
    assert ((high - low) / np.ptp(X, axis=0)).sum(1).max() <= 3 * (1 - vigilance) + 1e-9
    np.testing.assert_allclose(np.clip(X, low[model.labels_], high[model.labels_]), X, rtol=1e-12)


@pytest.mark.parametrize("levels", [2, 3])
def test_full_vigilance_gives_a_category_for_each_distinct_pattern(levels):
    X = np.random.default_rng(0).integers(levels, size=(300, 4)) / 7
    distinct = np.unique(X, axis=0, return_inverse=True)[1]
    assert adjusted_rand_score(distinct, FuzzyART(1).fit_predict(X)) == 1


def test_a_new_kind_of_row_is_flagged_and_then_learnt_beside_the_old(tmp_path):
    X, y = make_blobs(400, centers=30 * np.eye(4), random_state=0)
    X[y < 3, 3] = 0
    pyneuro.save(FuzzyART().partial_fit(X[y < 3]), tmp_path / "model")
    model = pyneuro.load(tmp_path / "model")
    old = model.predict(X[y < 3])
    assert model.predict([[30, 30, 30, 0]]) == -1
    assert adjusted_rand_score(y, model.partial_fit(X[y == 3]).predict(X)) == 1
    np.testing.assert_array_equal(model.predict(X[y < 3]), old)


def test_slow_learning_says_why_it_stopped():
    X = np.random.default_rng(0).random((50, 2))
    assert FuzzyART(learning_rate=0.3).fit(X).stop_reason_ == "stable"
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        FuzzyART(learning_rate=0.3, max_iter=2).fit(X)


def test_bad_input_is_named():
    X = np.random.default_rng(0).random((50, 2))
    with pytest.raises(ValueError, match="3 rows are too few"):
        FuzzyART().partial_fit(X[:3])
    model = FuzzyART().fit(X)
    X[7, 1] = 1.5
    with pytest.raises(ValueError, match=r"row 7, column 1 is 1\.5"):
        FuzzyART(scale=None).fit(X)
    X[7, 1] = np.nan
    for call in (FuzzyART().fit, model.predict):
        with pytest.raises(ValueError, match="NaN at row 7, column 1"):
            call(X)
    with pytest.raises(ValueError, match="another scale"):
        model.set_params(scale=None).partial_fit(X[:5])
