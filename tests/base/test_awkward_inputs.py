"""Ordinary situations that every estimator must meet."""

import copy

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier, is_regressor
from sklearn.exceptions import NotFittedError

import pyneuro
from tests.support import every, output, refuses_nan, table_for


@every()
@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda X: X + 2000, id="+2000"),
        pytest.param(lambda X: X + 1e9, id="+1e9"),
        pytest.param(lambda X: X * 1e-3, id="*1e-3"),
        pytest.param(lambda X: X * [1, 1, 1, 1, 1e6], id="noise*1e6"),
        pytest.param(lambda X: X * [1e-200, 1e200, 1, 1, 1], id="extreme"),
        pytest.param(lambda X: (X + 2000).astype(np.float32), id="float32+2000"),
    ],
)
def test_units_of_the_inputs_do_not_matter(make, change):
    (X, y), (X_new, y_new) = table_for(make()), table_for(make(), seed=1)
    clean = make().fit(X, y).score(X_new, y_new)
    assert clean > 0.85
    assert make().fit(change(X), y).score(change(X_new), y_new) == pytest.approx(clean, abs=0.02)


@every(is_regressor)
@pytest.mark.parametrize(("unit", "offset"), [(1e-4, 0), (1, 1e5), (1, 1e9), (1e30, 0)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_units_of_the_target_do_not_matter(make, unit, offset, dtype):
    X, y = table_for(make())
    X = X.astype(dtype)
    clean = make().fit(X, y).score(X, y)
    assert make().fit(X, y * unit + offset).score(X, y * unit + offset) == pytest.approx(
        clean, abs=0.005
    )


@every()
@pytest.mark.parametrize("kind", ["constant", "repeated", "wide", "all constant"])
def test_degenerate_columns_fit(make, kind):
    X, y = table_for(make(), *((20, 50) if kind == "wide" else ()))
    if kind == "all constant":
        X = np.full_like(X, 0.1)
    elif kind != "wide":
        X[:, 4] = 7.3 if kind == "constant" else X[:, 0]
    model = make().fit(X, y)
    assert np.isfinite(output(model, X)).all()
    assert kind in ("wide", "all constant") or model.score(X, y) > 0.85


@every(is_classifier)
def test_a_class_of_one_row_fits(make):
    X, y = table_for(make())
    y[17] = 9
    probabilities = make().fit(X, y).predict_proba(X)
    assert probabilities.shape == (300, 4)
    np.testing.assert_allclose(probabilities.sum(1), 1, rtol=1e-12)


@every(is_regressor)
def test_a_constant_target_is_predicted(make):
    X, _ = table_for(make())
    np.testing.assert_allclose(make().fit(X, np.full(300, 4.2)).predict(X), 4.2, rtol=1e-12)


@every()
@pytest.mark.parametrize(
    "always", [0.0, 0.1, np.where(np.arange(300) % 2, 0.1 + 0.2, 0.3)], ids=["0", "0.1", "rounding"]
)
def test_a_column_that_never_varied_is_ignored(make, always):
    X, y = table_for(make())
    X[:, 4] = always
    model = make().fit(X, y)
    before = output(model, X)
    X[:, 4] = 1e5
    np.testing.assert_array_equal(output(model, X), before)


@every(lambda model: hasattr(model, "scale"))
def test_a_column_of_zeros_is_ignored_without_scaling_too(make):
    X, y = table_for(make())
    X[:, 4] = 0
    model = make(scale=None).fit(X, y)
    np.testing.assert_array_equal(output(model, X + np.array([0, 0, 0, 0, 1e5])), output(model, X))


@every(is_classifier)
def test_one_class_is_refused(make):
    with pytest.raises(ValueError, match="only one class, 'a'"):
        make().fit(np.eye(30), ["a"] * 30)


@every()
def test_no_rows_are_refused(make):
    with pytest.raises(ValueError, match="0 sample"):
        make().fit(np.empty((0, 3)), [])
    with pytest.raises(ValueError, match="0 sample"):
        make().fit(*table_for(make())).predict(np.empty((0, 5)))


@every(refuses_nan)
@pytest.mark.parametrize(("bad", "name"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_a_value_that_is_not_finite_is_named(make, bad, name):
    X, y = table_for(make())
    model = make().fit(X, y)
    X[123, 3] = bad
    for call in (lambda: make().fit(X, y), lambda: model.predict(X), lambda: output(model, X)):
        with pytest.raises(ValueError, match=f"X contains {name} at row 123, column 3"):
            call()
    with pytest.raises(ValueError, match="row 123, column 'd'"):
        make().fit(pd.DataFrame(X, columns=list("abcde")), y)
    with pytest.raises(ValueError, match=f"y contains {name} at row 5"):
        make().fit(np.ones((300, 2)), np.where(np.arange(300) == 5, bad, y))


@every(refuses_nan)
def test_masked_and_missing_cells_are_named(make):
    X, y = table_for(make())
    model = make().fit(X, y)
    with pytest.raises(ValueError, match="NaN at row 2, column 1"):
        model.predict(np.ma.masked_equal(X, X[2, 1]))
    frame = pd.DataFrame(X, columns=list("abcde")).astype({"b": "Float64"})
    frame.loc[7, "b"] = pd.NA
    with pytest.raises(ValueError, match="NaN at row 7, column 'b'"):
        make().fit(frame, y)


@every(is_classifier)
@pytest.mark.parametrize("missing", [None, np.nan, pd.NA])
def test_a_missing_label_is_named(make, missing):
    X, y = table_for(make())
    labels = np.array(list("abc"), dtype=object)[y]
    labels[8] = missing
    with pytest.raises(ValueError, match="no label at row 8"):
        make().fit(X, labels)


@every()
def test_a_value_too_large_to_compute_with_is_named(make):
    X, y = table_for(make())
    model = make().fit(X, y)
    X[4, 2] = 1e300
    with pytest.raises(ValueError, match=r"1e\+300 at row 4, column 2"):
        model.predict(X)


@every(refuses_nan)
@pytest.mark.parametrize(
    "cells", [["x"] * 300, pd.date_range("2020", periods=300)], ids=["text", "dates"]
)
def test_a_column_of_other_things_is_named(make, cells):
    X, y = table_for(make())
    with pytest.raises(ValueError, match="Column 'extra'"):
        make().fit(pd.DataFrame(X, columns=list("abcde")).assign(extra=cells), y)


@every(is_regressor)
def test_five_rows_and_two_targets_keep_their_shape(make, tmp_path):
    X, y = table_for(make(), rows=5)
    pyneuro.save(make().fit(X, np.c_[y, -y]), tmp_path / "model")
    assert pyneuro.load(tmp_path / "model").predict(X).shape == (5, 2)


@every()
def test_columns_in_another_order_are_refused(make):
    X, y = table_for(make())
    frame = pd.DataFrame(X, columns=list("abcde"))
    model = make().fit(frame, y)
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[list("bacde")])
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        model.predict(X)


@every()
def test_the_layout_of_the_input_changes_no_bit(make, tmp_path):
    X, y = table_for(make())
    X = np.round(X * 100)
    expected = output(make().fit(X, y), X)
    np.save(tmp_path / "X.npy", X)
    unaligned = np.zeros(X.shape, [("pad", "u1"), ("x", "f8")])["x"]
    unaligned[:] = X
    for same in (
        np.asfortranarray(X),
        np.repeat(X, 2, axis=1)[:, ::2],
        np.load(tmp_path / "X.npy", mmap_mode="r"),
        X.astype(">f8"),
        X.astype(int),
        X.tolist(),
        unaligned,
        pd.DataFrame(X),
    ):
        np.testing.assert_array_equal(output(make().fit(same, y), same), expected)


@every()
def test_rows_of_weight_zero_have_no_effect(make):
    X, y = table_for(make())
    spoilt, weight = X.copy(), 1.0 * (np.arange(300) % 3 > 0)
    spoilt[weight == 0] = 1e4
    np.testing.assert_array_equal(
        output(make().fit(spoilt, y, weight), X), output(make().fit(X, y, weight), X)
    )
    with pytest.raises(ValueError, match=r"row 0 has -1\.0"):
        make().fit(X, y, weight - 1)


@every()
def test_a_refit_leaves_nothing_stale(make):
    X, y = table_for(make())
    model = make().fit(pd.DataFrame(X[:, :4], columns=list("abcd")), pd.Series(y % 2, name="y"))
    model.fit(X, y)
    fresh = make().fit(X, y)
    assert vars(model).keys() == vars(fresh).keys()
    np.testing.assert_array_equal(output(model, X), output(fresh, X))


@every()
def test_a_failed_fit_changes_nothing(make):
    X, y = table_for(make())
    bad = np.full((300, 2), np.inf)
    model = make()
    with pytest.raises(ValueError, match="infinity"):
        model.fit(bad, y)
    with pytest.raises(NotFittedError):
        model.predict(X)
    before = copy.deepcopy(model.fit(X, y))
    with pytest.raises(ValueError, match="infinity"):
        model.fit(bad, y)
    assert model.n_features_in_ == 5
    np.testing.assert_array_equal(output(model, X), output(before, X))
