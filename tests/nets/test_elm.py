import numpy as np
import pytest
from scipy import sparse
from sklearn import datasets
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.metrics import log_loss

from pyneuro import ELMClassifier, ELMRegressor
from tests.support import output, table_for


def hidden_values(model, X):
    return np.tanh(X @ model.coefs_[0] + model.intercepts_[0])


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-8), ("float32", 1e-2)])
@pytest.mark.parametrize(("rows", "units"), [(30, 70), (5000, 100), (700, 3)])
def test_output_weights_are_ridge_regression(isa, dtype, tolerance, rows, units):
    X, y = table_for(ELMRegressor(), rows)
    y, weight = np.c_[y, 5 * X[:, 3] + 7], np.linspace(0, 3, rows)
    model = ELMRegressor(units, 0.5, dtype=dtype, random_state=0).fit(X, y, weight)
    H = hidden_values(model, X)
    np.testing.assert_allclose(
        model.predict(X), Ridge(0.5).fit(H, y, weight).predict(H), atol=tolerance
    )


@pytest.mark.parametrize("kind", [ELMClassifier, ELMRegressor])
def test_as_many_units_as_rows_interpolate(kind):
    X, y = table_for(kind(), 200, 8)
    y = np.random.default_rng(0).permutation(y)
    np.testing.assert_allclose(kind(200, 0, random_state=0).fit(X, y).predict(X), y, atol=1e-7)


@pytest.mark.parametrize("kind", [ELMClassifier, ELMRegressor])
def test_partial_fit_continues_from_an_interpolation(kind):
    X, y = table_for(kind(), 100, 8)
    weight = np.r_[0, np.arange(99) % 3 + 1.0]
    model = kind(39, 0, random_state=0).fit(X[:40], y[:40], weight[:40])
    model.set_params(alpha=0.1).partial_fit(X[40:], y[40:], weight[40:])
    whole = kind(39, 0.1, scale=model.scaling_, random_state=0).fit(X, y, weight)
    np.testing.assert_allclose(output(model, X), output(whole, X), atol=1e-8)


def test_an_ill_conditioned_system_is_an_error_that_suggests_alpha():
    X, y = table_for(ELMRegressor(), 100)
    for inputs, units in [(X[[0, *range(99)]], 100), (X[:, :1], 100), (X[:, :1], 60), (X, 150)]:
        with pytest.raises(ValueError, match=r"ill-conditioned.* alpha"):
            ELMRegressor(units, 0, random_state=0).fit(inputs, y)


@pytest.mark.parametrize("noise", [0.01, 0.3, 3])
@pytest.mark.parametrize("rows", [100, 200, 2000])
def test_automatic_alpha_is_as_good_as_leave_one_out(noise, rows):
    (X, y), (X_new, y_new) = (
        table_for(ELMRegressor(), rows),
        table_for(ELMRegressor(), 3000, seed=1),
    )
    y = y + noise * np.random.default_rng(2).standard_normal(rows)
    model = ELMRegressor(random_state=0).fit(X, y)
    peer = RidgeCV(np.geomspace(1e-8, 1e4, 60)).fit(hidden_values(model, X), y)
    errors = model.predict(X_new) - y_new, peer.predict(hidden_values(model, X_new)) - y_new
    assert errors[0].std() < 1.15 * errors[1].std()


@pytest.mark.parametrize("kind", [ELMClassifier, ELMRegressor])
@pytest.mark.parametrize("alpha", ["auto", 0.1])
def test_partial_fit_equals_one_fit_under_the_same_scaling(kind, alpha):
    X, y = table_for(kind(), 900)
    X[:100, 4] = 0  # a column that is silent in the first batch
    whole = kind(50, alpha, random_state=0).fit(X, y)
    parts = kind(50, alpha, scale=whole.scaling_, random_state=0)
    extra = {"classes": [0, 1, 2]} if kind is ELMClassifier else {}
    for rows in (slice(100), slice(100, 101), slice(101, None)):
        parts.partial_fit(X[rows], y[rows], **extra)
    np.testing.assert_allclose(output(parts, X), output(whole, X), atol=1e-7)
    assert parts.alpha_ == pytest.approx(whole.alpha_)


def test_sparse_input_gives_the_dense_result():
    X, y = table_for(ELMRegressor())
    X[abs(X) < 0.5] = 0
    dense, thin = (
        ELMRegressor(30, scale=None, random_state=0).fit(x, y) for x in (X, sparse.csr_array(X))
    )
    np.testing.assert_allclose(thin.predict(X), dense.predict(X), atol=1e-8)
    counts = sparse.csr_array(X * 1000)
    assert ELMRegressor(random_state=0).fit(counts, y).score(counts, y) > 0.95


@pytest.mark.parametrize(
    ("load", "limit"), [(datasets.load_digits, 0.3), (datasets.load_breast_cancer, 0.16)]
)
def test_probabilities_are_usable(load, limit):
    X, y = load(return_X_y=True)
    model = ELMClassifier(random_state=0).fit(X[::2], y[::2])
    assert log_loss(y[1::2], model.predict_proba(X[1::2])) < limit


def test_the_hidden_layer_cannot_change_between_batches():
    X, y = table_for(ELMRegressor())
    for change in ({"init_scale": 2}, {"n_hidden": 9}, {"activation": "relu"}):
        with pytest.raises(ValueError, match="cannot continue"):
            ELMRegressor(10).partial_fit(X, y).set_params(**change).partial_fit(X, y)


def test_a_far_target_fits_without_scaling_too():
    X, y = table_for(ELMRegressor())
    assert ELMRegressor(scale=None, random_state=0).fit(X, y + 1e9).score(X, y + 1e9) > 0.99


def test_too_many_units_are_refused():
    with pytest.raises(ValueError, match="The limit is 20,000"):
        ELMRegressor(10**6).fit(np.eye(3), np.ones(3))
