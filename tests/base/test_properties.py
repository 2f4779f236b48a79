"""What must hold for every model, on tables of any shape, precision and layout."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.metrics import accuracy_score, r2_score

import pyneuro
from tests.export.runners import through_library, through_onnx
from tests.support import every, output, table_for

few = settings(max_examples=5)
seeds = st.integers(0, 2**32)


def quick(model):
    return not isinstance(model, pyneuro.AutoMLPClassifier | pyneuro.AutoMLPRegressor)


def any_table(model, seed, most_rows=400):
    rng = np.random.default_rng(seed)
    X, y = table_for(model, rng.integers(40, most_rows), rng.integers(3, 20), seed)
    return X.astype(rng.choice(["f4", "f8"]), order=rng.choice(["C", "F"])), y, rng


@every(quick)
@few
@given(seeds)
def test_units_change_nothing(make, seed):
    """Powers of two scale without rounding, so even a chaotic fit must give the same answer."""
    X, y, rng = any_table(make(), seed)
    other = X * 2.0 ** rng.integers(-30, 30, X.shape[1]).astype(X.dtype)
    unit = 1 if is_classifier(make()) else 2.0 ** rng.integers(-30, 30)
    expected = output(make().fit(X, y), X)
    assert_allclose(output(make().fit(other, y * unit), other) / unit, expected, atol=2e-5)


@every(quick)
@few
@given(seeds, st.integers(2, 5))
def test_threads_change_no_bit(make, seed, threads):
    X, y, _ = any_table(make(), seed, 3000)
    results = []
    for count in (1, threads):
        pyneuro.set_num_threads(count)
        results.append(output(make().fit(X, y), X))
    assert_array_equal(*results)


@pytest.mark.parametrize(
    "model",
    [
        pyneuro.NaiveBayes(),
        pyneuro.GaussianBayes(),
        pyneuro.GaussianBayes("tied"),
        pyneuro.ELMClassifier(20, alpha=0.1, scale=None, random_state=0),
        pyneuro.ELMRegressor(20, alpha=0.1, scale=None, random_state=0),
    ],
    ids=repr,
)
@given(seeds)
def test_batches_merge_to_one_fit(model, seed):
    X, y, rng = any_table(model, seed)
    X, weight = X.astype(float), rng.uniform(0.5, 2, len(X))
    cuts = np.unique(rng.integers(20, len(X), rng.integers(1, 6)))
    merged, classes = clone(model), {"classes": [0, 1, 2]} if is_classifier(model) else {}
    for rows in np.split(rng.permutation(len(X)), cuts):
        merged.partial_fit(X[rows], y[rows], sample_weight=weight[rows], **classes)
    whole = clone(model).fit(X, y, sample_weight=weight)
    assert_allclose(output(merged, X), output(whole, X), atol=1e-7)


@every(quick)
@few
@given(seeds)
def test_files_and_exports_predict_the_same(make, tmp_path, seed):
    X, y, _ = any_table(make(), seed)
    model, X = make().fit(X, y), X.astype(float)
    expected = output(model, X)
    pyneuro.save(model, tmp_path / "model")
    assert_array_equal(output(pyneuro.load(tmp_path / "model"), X), expected)
    for through in (through_library, through_onnx):
        assert_allclose(through(model, tmp_path)(X).reshape(expected.shape), expected, atol=1e-4)


@every(quick)
@few
@given(seeds)
def test_score_is_scikit_learns(make, seed):
    X, y, rng = any_table(make(), seed)
    weight = rng.random(len(X)) if seed % 2 else None
    if is_classifier(make()):
        y, measure = np.array(["a", "b", "c"], object if seed % 3 else str)[y], accuracy_score
    else:
        y, measure = np.column_stack([y, X[:, 0] + 1e4]) if seed % 3 else y, r2_score
    model = make().fit(X, y)
    for truth in (y, y[::-1], np.r_[["new"], y[1:]] if y.dtype.kind != "f" else 0 * y):
        expected = measure(truth, model.predict(X), sample_weight=weight)
        assert model.score(X, truth, weight) == pytest.approx(expected, abs=1e-4)
