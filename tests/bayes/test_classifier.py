"""What both classifiers share: batches, weights, priors and costs."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import pyneuro
from pyneuro import GaussianBayes, NaiveBayes
from tests.base.test_model_file import rewrite
from tests.bayes.data import counts, normal_classes

MEASURING = [GaussianBayes(), GaussianBayes("tied"), NaiveBayes()]
COUNTING = [
    NaiveBayes("all"),
    NaiveBayes([1, 3]),
    NaiveBayes(likelihood="multinomial"),
    NaiveBayes(likelihood="bernoulli"),
]


@pytest.fixture(params=MEASURING + COUNTING, ids=repr)
def model(request):
    return clone(request.param)


@pytest.fixture
def table():
    return counts(120, 6, 3)


def test_rows_that_are_all_alike_give_the_priors(model):
    X = np.full((3, 4), 0.1 if getattr(model, "likelihood", "") != "bernoulli" else 0)
    if getattr(model, "likelihood", "") == "bernoulli":
        model.set_params(alpha=0)  # smoothing would favour the larger class
    assert_allclose(model.fit(X, [0, 1, 1]).predict_proba(X[:1]), [[1 / 3, 2 / 3]])


def test_batches_of_any_size_make_one_fit(model, table, tmp_path):
    X, y = table
    order = np.argsort(y, kind="stable")  # the early batches lack classes
    expected = clone(model).fit(X, y).predict_log_proba(X)
    for rows in np.split(order, [1, 2, 30, 100]):
        pyneuro.save(model.partial_fit(X[rows], y[rows], classes=[2, 0, 1]), tmp_path / "model")
        model = pyneuro.load(tmp_path / "model")
        assert set(model.predict(X)) <= set(y[order[: np.flatnonzero(order == rows[-1])[0] + 1]])
    assert_allclose(model.predict_log_proba(X), expected, atol=1e-9)


@pytest.mark.parametrize("model", MEASURING, ids=repr)
@pytest.mark.parametrize("large", [1e6, 1e200])
def test_a_later_batch_of_large_values_gives_the_variances_of_one_fit(model, large):
    X, y = normal_classes()
    X[300:, 1] *= large
    X[350, 2] = 1e6
    whole = clone(model).fit(X, y)
    model = clone(model).partial_fit(X[:300], y[:300], [0, 1, 2]).partial_fit(X[300:], y[300:])
    assert_allclose(model.predict_proba(X), whole.predict_proba(X), atol=1e-9)
    if large == 1e6:
        name = "var_" if hasattr(whole, "var_") else "covariance_"
        assert_allclose(getattr(model, name), getattr(whole, name), rtol=1e-8)


def test_a_failed_batch_changes_nothing(model, table):
    X, y = table
    with pytest.raises(ValueError, match="classes must be passed"):
        model.partial_fit(X, y)
    before = model.partial_fit(X, y, [0, 1, 2]).predict_proba(X)
    with pytest.raises(ValueError, match=r"does not know: \[3\]"):
        model.partial_fit(X, y + 1)
    with pytest.raises(ValueError, match="infinity at row 0, column 0"):
        model.partial_fit(X + np.inf, y)
    assert_array_equal(model.predict_proba(X), before)
    assert model.class_count_.sum() == len(y)


def test_weights_are_repeats(model, table):
    X, y = table
    weight = np.arange(len(y)) % 4
    repeated = clone(model).fit(X.repeat(weight, 0), y.repeat(weight))
    assert_allclose(model.fit(X, y, weight).predict_proba(X), repeated.predict_proba(X), atol=1e-12)


@pytest.mark.parametrize("model", MEASURING, ids=repr)
def test_weights_that_sum_to_one_are_relative(model):
    X, y = normal_classes()
    weighted = clone(model).fit(X, y, np.full(len(y), 1 / len(y)))
    assert_allclose(weighted.predict_proba(X), clone(model).fit(X, y).predict_proba(X), atol=1e-12)


def test_costs_give_the_decision_of_least_risk(model, table):
    X, y = table
    costs = np.array([[0, 1, 1], [20, 0, 5], [1, 2, 0]])
    plain = clone(model).fit(X, y)
    risk = plain.predict_proba(X) @ costs
    model.set_params(costs=costs).fit(X, y)
    assert_array_equal(model.predict(X), risk.argmin(1))
    assert (model.predict(X) != plain.predict(X)).any()
    if isinstance(model, GaussianBayes):
        assert_allclose(model.decision_function(X), -risk)
    assert_array_equal(model.predict_proba(X), plain.predict_proba(X))


def test_labelled_priors_and_costs_go_by_label(table):
    X, y = table
    names = np.array(["a", "b", "c"])
    costs = pd.DataFrame([[0, 1, 1], [20, 0, 5], [1, 2, 0]], names, names)
    priors = pd.Series([0.5, 0.2, 0.3], names)
    expected = GaussianBayes(priors=priors.tolist(), costs=costs.to_numpy()).fit(X, names[y])
    shuffled = GaussianBayes(priors=priors[::-1], costs=costs.iloc[::-1, [1, 2, 0]]).fit(
        X, names[y]
    )
    assert_array_equal(shuffled.decision_function(X), expected.decision_function(X))


def test_a_class_of_prior_zero_is_never_chosen(model, table):
    X, y = table
    model.set_params(priors=[0.5, 0, 0.5]).fit(X, y)
    assert set(model.predict(X)) == {0, 2}
    assert (model.predict_log_proba(X)[:, 1] == -np.inf).all()
    assert_allclose(model.predict_proba(X).sum(1), 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"priors": [0.5, 0.5]}, "There are 3 classes"),
        ({"priors": [0.5, 0.6, -0.1]}, "must not be negative"),
        ({"priors": [1, 2, 3]}, "must sum to 1"),
        ({"priors": {0: 0.5, 1: 0.5}}, r"The classes are \[0, 1, 2\]"),
        ({"costs": np.eye(2)}, "3 x 3 table"),
        ({"costs": np.full((3, 3), np.nan)}, "finite"),
    ],
)
def test_bad_priors_and_costs_are_named(table, options, message):
    with pytest.raises(ValueError, match=message):
        GaussianBayes(**options).fit(*table)


def test_bits_depend_on_neither_threads_nor_neighbouring_rows(isa, model):
    X, y = counts(40_000, 9, 3)
    results = []
    for threads in (1, 3):
        pyneuro.set_num_threads(threads)
        results.append(model.fit(X, y, 1 / (1 + np.arange(len(y)) % 7)).predict_proba(X))
    assert_array_equal(*results)
    assert_array_equal(model.predict_proba(X[5:6]), results[0][5:6])


def test_a_file_with_any_array_cut_short_is_refused_or_predicts_the_same(model, table, tmp_path):
    X, y = table
    path, expected, names = tmp_path / "model", model.fit(X, y).predict_proba(X), []
    pyneuro.save(model, path)
    rewrite(path, lambda _, arrays: names.extend(arrays))
    whole, refused = path.read_bytes(), 0
    for name in names:
        path.write_bytes(whole)
        rewrite(path, lambda _, arrays, n=name: arrays.update({n: arrays[n][..., :-1].copy()}))
        try:
            loaded = pyneuro.load(path)
        except ValueError:
            refused += 1
        else:
            assert_array_equal(loaded.predict_proba(X), expected, err_msg=name)
    assert refused >= 4
