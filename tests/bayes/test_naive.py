import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import softmax
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB, MultinomialNB

import pyneuro
from pyneuro import NaiveBayes
from tests.bayes.data import counts, normal_classes, scattered


def assert_agrees(ours, theirs, X, y, weight=None):
    ours.fit(X, y, weight), theirs.fit(X, y, weight)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-10)
    assert_allclose(ours.predict_log_proba(X), theirs.predict_log_proba(X), atol=1e-9)
    assert_array_equal(ours.predict(X), theirs.predict(X))


@pytest.fixture(params=[False, True], ids=["plain", "weighted"])
def weight(request):
    return np.random.default_rng(1).gamma(1, size=1501) if request.param else None


@pytest.mark.parametrize(("columns", "classes"), [(1, 2), (7, 3), (33, 11)])
def test_it_is_gaussian_nb(isa, weight, columns, classes):
    ours, theirs = NaiveBayes(), GaussianNB(var_smoothing=0)
    X, y = normal_classes(1501, columns, classes)
    assert_agrees(ours, theirs, X, y, weight)
    assert_allclose([ours.theta_, ours.var_], [theirs.theta_, theirs.var_], atol=1e-13)
    assert_allclose(ours.predict_joint_log_proba(X), theirs.predict_joint_log_proba(X))


@pytest.mark.parametrize(("columns", "classes"), [(1, 2), (30, 11)])
@pytest.mark.parametrize("dtype", ["i8", "u1", "f4"])
def test_it_is_categorical_nb(isa, weight, columns, classes, dtype):
    X, y = counts(1501, columns, classes)
    ours, theirs = NaiveBayes("all", alpha=0.3), CategoricalNB(alpha=0.3)
    assert_agrees(ours, theirs, X.clip(0, 2).astype(dtype), y, weight)
    assert_allclose(ours.category_count_[0], theirs.category_count_[0])


@pytest.mark.parametrize(
    "store", [np.asarray, np.asfortranarray, sparse.csr_array, sparse.csc_matrix]
)
@pytest.mark.parametrize("classes", [2, 13])
def test_it_is_multinomial_and_bernoulli_nb(isa, weight, store, classes):
    X, y = counts(1501, 70, classes)
    ours, theirs = NaiveBayes(likelihood="multinomial", alpha=0.3), MultinomialNB(alpha=0.3)
    assert_agrees(ours, theirs, store(X), y, weight)
    assert_allclose(ours.feature_count_, theirs.feature_count_)
    for level in (0, 1):
        ours, theirs = (
            NaiveBayes(likelihood="bernoulli", binarize=level),
            BernoulliNB(binarize=level),
        )
        assert_agrees(ours, theirs, store(X), y, weight)


@pytest.mark.parametrize("options", [{}, {"likelihood": "bernoulli", "binarize": 1}], ids=str)
def test_stored_zeros_and_repeated_entries_change_nothing(options):
    X, y = counts()
    clean, messy = sparse.csr_array(X), scattered(X)
    stored = messy.data.copy()
    model = NaiveBayes(**options).fit(messy, y)
    assert model.likelihood_ == options.get("likelihood", "multinomial")
    expected = NaiveBayes(**options).fit(clean, y).predict_proba(clean)
    for same in (messy, messy.astype(float), X):
        assert_allclose(model.predict_proba(same), expected, atol=1e-12)
    assert_array_equal(messy.data, stored)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array, sparse.csc_array])
def test_bad_counts_are_named(store):
    X, y = counts()
    X = X.astype(float)
    models = [NaiveBayes(likelihood=kind).fit(X, y) for kind in ("multinomial", "bernoulli")]
    X[7, 3] = -2
    with pytest.raises(ValueError, match="-2 at row 7, column 3"):
        models[0].fit(store(X), y)
    X[7, 3] = np.nan
    for model in models:
        with pytest.raises(ValueError, match="NaN at row 7, column 3"):
            model.predict(store(X))
        with pytest.raises(ValueError, match="NaN at row 7, column 3"):
            model.fit(store(X), y)


@given(rows=st.integers(300, 3000), columns=st.integers(1, 19), share=st.floats(0.001, 0.6))
def test_missing_values_are_skipped(isa, rows, columns, share):
    X, y = normal_classes(rows, columns)
    X[np.random.default_rng(rows).random(X.shape) < share] = np.nan
    X += 1e6
    model = NaiveBayes().fit(X, y)
    mean, var = (np.array([f(X[y == c], 0) for c in range(3)]) for f in (np.nanmean, np.nanvar))
    assert_allclose(model.theta_, mean, rtol=1e-14)
    assert_allclose(model.var_, var, rtol=1e-8)
    terms = -((X[:, None] - mean) ** 2 / var + np.log(var)) / 2
    expected = softmax(np.nansum(terms, 2) + np.log(np.bincount(y)), 1)
    assert_allclose(model.predict_proba(X), expected, atol=1e-7)


def test_a_column_missing_in_a_whole_class_or_everywhere_fits():
    X, y = normal_classes()
    X[y == 1, 0] = X[:, 3] = X[:, 4] = np.nan
    model = NaiveBayes([4]).fit(X, y)
    assert model.theta_[1, 0] == pytest.approx(np.nanmean(X[:, 0]))
    assert_array_equal(
        model.predict_proba(X), NaiveBayes().fit(X[:, :3], y).predict_proba(X[:, :3])
    )
    assert_allclose(model.predict_proba(np.full((1, 5), np.nan))[0], model.class_prior_)


def test_the_variance_floor_is_for_each_column():
    y = np.arange(40) % 2
    X = np.c_[y * np.arange(40.0), 1e9 * np.sin(np.arange(40))]
    model = NaiveBayes(var_smoothing=0.01).fit(X, y)
    assert_allclose(model.var_[:, 0], X[y == 1, 0].var() * np.array([0.005, 1]))


def test_an_unseen_code_counts_as_missing():
    X, y = np.array([[0, 0], [0, 1], [1, 1], [1, 1], [1, 0]]), [0, 0, 1, 1, 1]
    model, alone = NaiveBayes("all").fit(X, y), NaiveBayes("all").fit(X[:, 1:], y)
    for unseen in (2, -1, 0.5, np.nan):
        assert_allclose(model.predict_proba([[unseen, 1]]), alone.predict_proba([[1]]))


def test_any_numbers_can_be_categories():
    rng = np.random.default_rng(0)
    codes, y = rng.permutation(np.arange(20_000) % 3000)[:, None], rng.integers(3, size=20_000)
    values = np.r_[0, rng.standard_normal(2999) * 1e6][codes]
    values[np.flatnonzero(codes == 0)[0]] = -0.0
    expected = CategoricalNB().fit(codes, y).predict_proba(codes)
    assert_allclose(NaiveBayes("all").fit(values, y).predict_proba(values), expected)


@pytest.fixture
def mixed():
    """A frame, its classes, and the probabilities that scikit-learn's two models make together."""
    (X, y), rng = normal_classes(columns=2), np.random.default_rng(0)
    codes = (y[:, None] * (rng.random((400, 4)) < 0.4) + rng.integers(2, size=(400, 4))) % [
        3,
        3,
        2,
        3,
    ]
    frame = pd.DataFrame(
        {
            "colour": np.array(["red", "grün", ""])[codes[:, 0]],
            "x": X[:, 0],
            "size": pd.Categorical.from_codes(codes[:, 1], ["S", "M", "L", "unused"]),
            "flag": codes[:, 2] == 1,
            "z": X[:, 1],
            "zip": np.array([90210, 7, 10115])[codes[:, 3]],
        }
    )
    joint = GaussianNB(var_smoothing=0).fit(X, y).predict_joint_log_proba(X)
    joint += CategoricalNB(fit_prior=False).fit(codes, y).predict_joint_log_proba(codes)
    return frame, y, softmax(joint, 1)


@pytest.mark.parametrize(
    "types",
    [
        {},
        object,
        {"colour": "category", "size": "string", "flag": "boolean", "x": "Float64", "zip": "Int32"},
        {"colour": object, "zip": "category", "flag": "category"},
    ],
    ids=str,
)
def test_a_frame_mixes_both_kinds_of_column(mixed, types, tmp_path):
    frame, y, expected = mixed
    model = NaiveBayes(["zip"]).fit(frame.astype(types), y)
    assert model.is_categorical_.tolist() == [True, False, True, True, False, True]
    assert model.categories_[1].tolist() == ["L", "M", "S"]
    pyneuro.save(model, tmp_path / "model")
    for twin in (model, pyneuro.load(tmp_path / "model")):
        assert_allclose(twin.predict_proba(frame), expected, atol=1e-12)
        assert_allclose(twin.predict_proba(frame.astype(types)[7:8]), expected[7:8], atol=1e-12)


@pytest.mark.parametrize("named", [[5], [-1], np.arange(6) == 5])
def test_lists_and_arrays_of_objects_mix_them_too(mixed, named):
    frame, y, expected = mixed
    model = NaiveBayes(named).fit(frame.to_numpy().tolist(), y)
    assert_allclose(model.predict_proba(frame.to_numpy()), expected, atol=1e-12)


def test_batches_may_bring_new_text(mixed):
    frame, y, expected = mixed
    model = NaiveBayes(["zip", "colour"])
    for rows in np.array_split(np.argsort(frame["colour"].to_numpy()), 4):
        model.partial_fit(frame.iloc[rows], y[rows], [0, 1, 2])
    assert_allclose(model.predict_proba(frame), expected, atol=1e-12)


def test_missing_and_unseen_text_is_skipped(mixed):
    frame, y, _ = mixed
    rest = frame.drop(columns="colour")
    expected = NaiveBayes().fit(rest, y).predict_proba(rest)
    holes = frame.assign(colour=frame["colour"].where(frame["x"] > 0))
    model = NaiveBayes().fit(holes, y)
    assert model.category_count_[0].sum() == (frame["x"] > 0).sum()
    for nothing in ("mauve", None, np.nan, pd.NA):
        assert_allclose(model.predict_proba(frame.assign(colour=nothing)), expected)
    late = NaiveBayes(["colour"]).fit(frame.assign(colour=np.nan), y)
    assert_allclose(late.predict_proba(frame), expected)
    assert late.partial_fit(frame, y).categories_[0].tolist() == ["", "grün", "red"]


def test_bytes_are_text():
    model = NaiveBayes().fit(np.array([[b"a"], [b"b"]]), [0, 1])
    assert model.predict([["b"], ["a"]]).tolist() == [1, 0]


def test_bins_from_cut_are_categories_that_save(tmp_path):
    X, y = normal_classes()
    frame = pd.DataFrame({"bin": pd.cut(X[:, 0], 4)})
    pyneuro.save(NaiveBayes().fit(frame, y), tmp_path / "model")
    codes = frame["bin"].cat.codes.to_numpy()[:, None]
    expected = CategoricalNB().fit(codes, y).predict_proba(codes)
    assert_allclose(pyneuro.load(tmp_path / "model").predict_proba(frame), expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"x": [1.5] * 399 + ["n/a"]},
            "'x' of X holds both numbers and text, such as 1.5 and 'n/a'",
        ),
        ({"x": pd.Timestamp("2020")}, "'x' of X holds dates"),
        ({"z": [np.nan] * 399 + [np.inf]}, "infinity at row 399, column 'z'"),
        ({"zip": -np.inf}, "infinity at row 0, column 'zip'"),
        ({"x": "1.5"}, "'x' of X holds text, but the model learnt it as numbers"),
        ({"zip": "7"}, "'zip' of X holds text, but the model learnt it as numbers"),
        ({"colour": 1}, "'colour' of X holds numbers, but the model learnt it as text"),
    ],
)
def test_a_column_that_cannot_be_read_is_named(mixed, change, message):
    frame, y, _ = mixed
    model = NaiveBayes(["zip"]).fit(frame, y)
    with pytest.raises(ValueError, match=message):
        model.predict(frame.assign(**change))
    with pytest.raises(ValueError, match=message):
        model.partial_fit(frame.assign(**change), y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"categorical": ["nope"]}, "lists 'nope', which is not a column"),
        ({"categorical": [2]}, "lists 2, which is not a column"),
        ({"categorical": [True]}, "mask of 1 columns"),
        ({"categorical": "all"}, r"codes of 2\*\*53 or more"),
        ({"categorical": [0], "likelihood": "multinomial"}, "categorical is for"),
        ({"binarize": 0.5}, "binarize is for likelihood='bernoulli'"),
    ],
)
def test_options_that_cannot_apply_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        NaiveBayes(**options).fit([[0, 2**60], [1, 2**60 + 1]], [0, 1])
