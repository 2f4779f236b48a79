"""SOM + LM and counter-propagation."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, make_moons
from sklearn.model_selection import train_test_split

from pyneuro import (
    CounterPropagationClassifier,
    CounterPropagationRegressor,
    MLPClassifier,
    SOMLMClassifier,
)
from tests.base import test_awkward_inputs as shared
from tests.maps.twin import squared_distances


@pytest.mark.parametrize("response", ["position", "one_hot"])
def test_the_network_sees_the_inputs_and_the_weighted_response(response):
    X, y = make_moons(200, noise=0.2, random_state=0)
    X = X * [1e3, 1] + 50
    model = SOMLMClassifier((3, 4), response=response, response_weight=0.7, random_state=1).fit(
        X, y
    )
    places = model.map_.grid_.positions()
    codes = np.eye(12) if response == "one_hot" else (places - places.mean(0)) / places[:, 0].std()
    joined = np.c_[(X - X.mean(0)) / X.std(0), 0.7 * codes[model.map_.best_units(X)]]
    network = MLPClassifier(
        10, "tanh", solver="lm", alpha=0.5, tol=1e-3, scale=None, random_state=1
    )
    network.fit(joined, y)
    np.testing.assert_allclose(model.predict_proba(X), network.predict_proba(joined), atol=1e-6)
    assert (model.n_iter_, model.stop_reason_) == (network.n_iter_, "gradient")


def test_the_response_lets_a_linear_network_part_the_moons():
    X, y = make_moons(400, noise=0.1, random_state=0)
    alone, joined = (
        SOMLMClassifier((5, 5), (), response="one_hot", response_weight=weight)
        .fit(X, y)
        .score(X, y)
        for weight in (0, 1)
    )
    assert alone < 0.9 < 0.98 < joined


def test_the_map_keeps_the_column_names():
    X, y = make_moons(100, random_state=0)
    frame = pd.DataFrame(X, columns=["a", "b"])
    assert SOMLMClassifier().fit(frame, y).map_.best_units(frame).shape == (100,)


@pytest.mark.parametrize("target_weight", [0, 0.75])
def test_outgoing_weights_are_the_mean_targets_of_their_cells(target_weight):
    rng = np.random.default_rng(0)
    X, weight = rng.random((500, 2)) * [1, 100], rng.random(500)
    y = np.c_[np.sin(4 * X[:, 0]), 1e4 + X[:, 1]]
    model = CounterPropagationRegressor((6, 6), target_weight=target_weight).fit(X, y, weight)
    cells = squared_distances(*map(model.scaling_.transform, (X, model.weights_))).argmin(1)
    means = [np.average(y[cells == u], 0, weight[cells == u]) for u in range(len(model.weights_))]
    np.testing.assert_allclose(model.outgoing_weights_, means)
    np.testing.assert_array_equal(model.predict(X), model.outgoing_weights_[cells])
    assert model.score(X, y) > 0.9


def test_probabilities_are_the_class_shares_of_a_cell():
    X = np.array([[0.0], [10]]).repeat(4, 0)
    model = CounterPropagationClassifier((1, 2), target_weight=0).fit(X, list("aaabbbcc"))
    expected = [[0.75, 0.25, 0], [0, 0.5, 0.5]]
    np.testing.assert_allclose(model.predict_proba([[1], [9]]), expected, atol=1e-3)


def test_counter_propagation_reads_digits():
    X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
    assert CounterPropagationClassifier().fit(X, y).score(X_test, y_test) > 0.94


def test_the_regressor_meets_the_awkward_inputs(tmp_path):
    # It is not among the shared ESTIMATORS, whose least score is beyond any table of 300 means.
    make = CounterPropagationRegressor
    shared.test_units_of_the_target_do_not_matter(make, 1e-4, 0, np.float32)
    shared.test_units_of_the_target_do_not_matter(make, 1, 1e9, np.float64)
    shared.test_a_constant_target_is_predicted(make)
    shared.test_a_value_that_is_not_finite_is_named(make, np.nan, "NaN")
    shared.test_five_rows_and_two_targets_keep_their_shape(make, tmp_path)
    shared.test_rows_of_weight_zero_have_no_effect(make)
    for kind in ("constant", "repeated", "wide", "all constant"):
        shared.test_degenerate_columns_fit(make, kind)
