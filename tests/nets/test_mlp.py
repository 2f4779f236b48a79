import warnings

import numpy as np
import pytest
from scipy import sparse, special
from sklearn import datasets, linear_model, neural_network, preprocessing
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, train_test_split

from pyneuro import MLPClassifier, MLPRegressor
from tests import twin
from tests.support import output, table_for

SOLVERS = ["adam", "sgd", "rprop", "scg", "lbfgs", "lm", "bayes"]
UNITS = np.array([1, 100, 0.01, 1, 1])


def quick(kind, solver="lbfgs", **settings):
    rate = {"learning_rate_init": 0.02, "batch_size": 32} if solver in ("adam", "sgd") else {}
    defaults = {"hidden_layer_sizes": 8, "activation": "tanh", "random_state": 0}
    return kind(solver=solver, **defaults | rate | settings)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_every_solver_learns_a_curved_boundary(solver, dtype):
    X, y = datasets.make_circles(400, noise=0.05, factor=0.5, random_state=0)
    model = quick(MLPClassifier, solver, dtype=dtype).fit(X[:300], y[:300])
    assert model.score(X[300:], y[300:]) >= 0.98
    assert len(model.loss_curve_) == model.n_iter_


@pytest.mark.parametrize("solver", ["rprop", "scg", "lbfgs", "lm"])
def test_without_hidden_layers_it_is_ridge_and_logistic_regression(solver):
    settings = {
        "hidden_layer_sizes": (),
        "alpha": 3.0,
        "scale": None,
        "tol": 1e-8,
        "max_iter": 2000,
    }
    weight = np.linspace(0.5, 2, 300)
    for kind, peer in [
        (MLPRegressor, linear_model.Ridge(3.0)),
        (MLPClassifier, linear_model.LogisticRegression(C=1 / 3, tol=1e-10, max_iter=1000)),
    ]:
        X, y = table_for(peer)
        model = quick(kind, solver, **settings).fit(X, y, weight)
        np.testing.assert_allclose(output(model, X), output(peer.fit(X, y, weight), X), atol=1e-5)
        assert model.stop_reason_ in ("gradient", "no_progress", "damping")


def test_poisson_loss_is_poisson_regression():
    X, signal = table_for(MLPRegressor())
    y = np.random.default_rng(0).poisson(50 * np.exp(signal / 4))
    model = quick(MLPRegressor, hidden_layer_sizes=(), loss="poisson", alpha=0, tol=1e-9).fit(X, y)
    peer = linear_model.PoissonRegressor(alpha=0, solver="newton-cholesky", tol=1e-10).fit(X, y)
    np.testing.assert_allclose(model.predict(X), peer.predict(X), rtol=1e-5)
    np.testing.assert_allclose(model.intercepts_[0], peer.intercept_, rtol=1e-5)
    with pytest.raises(ValueError, match="needs y >= 0"):
        model.fit(X, signal)


def test_quantile_loss_covers_its_share():
    X, y = table_for(MLPRegressor(), 2000)
    y += np.random.default_rng(1).standard_normal(2000)
    model = quick(MLPRegressor, "adam", loss="quantile", quantile=0.9, learning_rate="cosine")
    assert np.mean(y < model.fit(X, y).predict(X)) == pytest.approx(0.9, abs=0.015)


@pytest.mark.parametrize("solver", ["adam", "lbfgs", "lm"])
def test_huber_loss_shrugs_off_wild_targets(solver):
    X, y = table_for(MLPRegressor())
    wild = np.where(np.arange(300) % 50 == 49, 1e9, y)
    model = quick(MLPRegressor, solver, loss="huber", hidden_layer_sizes=()).fit(X, wild)
    assert model.score(X, y) > 0.95


def test_several_labels_and_several_targets():
    X, y = table_for(MLPRegressor())
    labels, targets = (X[:, :3] > 0).astype(int), np.c_[y * 1e4, X[:, 3] * 1e-4]
    assert quick(MLPClassifier).fit(X, labels).score(X, labels) > 0.97
    assert quick(MLPRegressor).fit(X, targets).score(X, targets) > 0.99
    with pytest.raises(ValueError, match="MultiOutputClassifier"):
        quick(MLPClassifier).fit(X, labels * [1, 2, 3])


@pytest.mark.parametrize("solver", ["adam", "lbfgs", "lm"])
@pytest.mark.parametrize("scale", [None, "standard"])
def test_sparse_input_gives_the_dense_result(solver, scale):
    X, y = table_for(MLPClassifier(), columns=40)
    X[abs(X) < 1] = 0
    model = quick(MLPClassifier, solver, dtype="float64", max_iter=10, scale=scale)
    expected = clone(model).fit(X, y).predict_proba(X)
    model.fit(sparse.csc_matrix(X), y)
    for same in (X, sparse.coo_array(X)):
        np.testing.assert_allclose(model.predict_proba(same), expected, atol=1e-9)


def test_sparse_input_is_not_scaled_and_unseen_terms_are_ignored():
    X, y = table_for(MLPClassifier())
    model = quick(MLPClassifier).fit(sparse.csr_array(X * [1, 1, 1, 1, 0]), y)
    assert model.scaling_ is None
    assert not model.coefs_[0][4].any()
    X[9, 2] = np.nan
    with pytest.raises(ValueError, match="NaN at row 9, column 2"):
        model.fit(sparse.csr_array(X), y)


@pytest.mark.parametrize("kind", [MLPClassifier, MLPRegressor])
@pytest.mark.parametrize("scale", ["standard", "minmax", None])
def test_coefs_are_in_the_users_units_and_read_only(kind, scale):
    X, y = table_for(kind())
    X = X * UNITS + 30
    model = quick(kind, scale=scale, max_iter=20).fit(X, y)
    (w0, w1), (b0, b1) = model.coefs_, model.intercepts_
    sums = np.tanh(X @ w0 + b0) @ w1 + b1
    expected = special.softmax(sums, 1) if kind is MLPClassifier else sums[:, 0]
    np.testing.assert_allclose(output(model, X), expected, atol=1e-9)
    with pytest.raises(ValueError, match="read-only"):
        model.coefs_[0][0, 0] = 1


@pytest.mark.parametrize("activation", twin.ACTIVATIONS)
@pytest.mark.parametrize(
    ("kind", "loss", "shape_y"),
    [
        (MLPRegressor, "squared_error", lambda y: 50 * y),
        (MLPRegressor, "poisson", lambda y: np.c_[abs(y), y**2]),
        (MLPClassifier, "log_loss", lambda y: y),
        (MLPClassifier, "log_loss", lambda y: y > 0),
        (MLPClassifier, "log_loss", lambda y: np.c_[y > 0, y > 1]),
        (MLPClassifier, "squared_error", lambda y: y),
    ],
)
def test_input_gradients_match_finite_differences(activation, kind, loss, shape_y):
    X, y = table_for(kind(), 70)
    X = X * UNITS
    model = quick(kind, hidden_layer_sizes=(6, 4), activation=activation, loss=loss, max_iter=4)
    model.fit(X, shape_y(y))
    differences = [
        (output(model, X + h) - output(model, X - h)) / 2e-6 for h in np.diag(UNITS) * 1e-6
    ]
    np.testing.assert_allclose(
        model.input_gradients(X) * UNITS, np.stack(differences, -1), atol=1e-6
    )


@pytest.mark.parametrize(
    "scaler",
    [
        preprocessing.StandardScaler(),
        preprocessing.StandardScaler(with_mean=False),
        preprocessing.StandardScaler(with_std=False),
        preprocessing.MinMaxScaler((2, 5)),
        preprocessing.MaxAbsScaler(),
        preprocessing.RobustScaler(),
    ],
    ids=repr,
)
def test_a_fitted_scaler_is_used_and_survives_cloning(scaler):
    X, y = table_for(MLPClassifier())
    scaler.fit(3 * X + 1)
    model = clone(quick(MLPClassifier, scale=scaler, max_iter=2)).fit(X, y)
    np.testing.assert_allclose(model.scaling_.transform(X), scaler.transform(X), atol=1e-12)


def test_minmax_is_matlabs_mapminmax():
    model = quick(MLPRegressor, scale="minmax").fit([[1], [2], [4]], [0, 1, 2])
    np.testing.assert_allclose(
        model.scaling_.transform([[5], [2], [3]]).ravel(), [5 / 3, -1 / 3, 1 / 3]
    )


def test_nguyen_widrow_spreads_the_units():
    X, y = table_for(MLPRegressor())
    settings = {"init": "nguyen_widrow", "scale": None, "max_iter": 1, "learning_rate_init": 1e-12}
    model = quick(MLPRegressor, "sgd", **settings).fit(X, y)
    length = 2 * 0.7 * 8 ** (1 / 5)
    np.testing.assert_allclose(np.linalg.norm(model.coefs_[0], axis=0), length, rtol=1e-5)
    spread = length * np.linspace(-1, 1, 8) * np.sign(model.coefs_[0][0])
    np.testing.assert_allclose(model.intercepts_[0], spread, rtol=1e-5)


@pytest.mark.parametrize(
    ("init", "variance"), [("glorot", 2 / 500), ("he", 2 / 100), ("lecun", 1 / 100)]
)
def test_initial_weights_have_the_usual_variance(init, variance):
    model = MLPRegressor(
        400,
        solver="sgd",
        init=init,
        scale=None,
        max_iter=1,
        learning_rate_init=1e-12,
        random_state=0,
    )
    assert model.fit(*table_for(model, 20, 100)).coefs_[0].var() == pytest.approx(
        variance, rel=0.02
    )


@pytest.mark.parametrize("solver", SOLVERS)
def test_class_weights_are_sample_weights(solver):
    X, y = table_for(MLPClassifier())
    labels = np.where(y == 0, "rare", "usual")
    weighted = quick(MLPClassifier, solver, max_iter=5, class_weight={"rare": 20}).fit(X, labels)
    by_row = quick(MLPClassifier, solver, max_iter=5).fit(X, labels, np.where(y == 0, 20, 1))
    plain = quick(MLPClassifier, solver, max_iter=5).fit(X, labels)
    np.testing.assert_array_equal(weighted.predict_proba(X), by_row.predict_proba(X))
    assert weighted.predict_proba(X)[:, 0].mean() > plain.predict_proba(X)[:, 0].mean()


def test_balanced_classes_weigh_the_same():
    model = quick(MLPClassifier, class_weight="balanced").fit(np.ones((100, 1)), np.arange(100) < 7)
    np.testing.assert_allclose(model.predict_proba([[1]]), 0.5, atol=1e-3)
    with pytest.raises(ValueError, match="class_weight names"):
        model.set_params(class_weight={"yes": 2}).fit(np.eye(2), [0, 1])


@pytest.mark.parametrize("solver", SOLVERS)
def test_early_stopping_restores_the_best_weights(solver):
    rng = np.random.default_rng(0)
    (X, y), (X_val, y_val) = table_for(MLPClassifier(), 80), table_for(MLPClassifier(), seed=1)
    names = np.array(["a", "b", "c"])
    noisy = names[np.where(rng.random(80) < 0.3, rng.integers(3, size=80), y)]
    model = quick(MLPClassifier, solver, max_iter=2000).fit(
        X, noisy, X_val=X_val, y_val=names[y_val]
    )
    loss = -np.log(model.predict_proba(X_val)[np.arange(300), y_val]).mean()
    assert model.stop_reason_ == "validation"
    assert loss == pytest.approx(min(model.validation_loss_curve_), rel=1e-5)
    assert loss < model.validation_loss_curve_[-1]
    assert model.best_validation_score_ == pytest.approx(model.score(X_val, names[y_val]))
    assert quick(MLPClassifier, solver, early_stopping=True).fit(X, noisy).validation_scores_


def test_validation_rows_too_large_to_score_are_named():
    X, y = table_for(MLPRegressor())
    with pytest.raises(ValueError, match="X_val holds"):
        MLPRegressor().fit(X, y, X_val=X * 1e30, y_val=y)


def test_validation_score_of_a_regressor_is_r2():
    X, y = table_for(MLPRegressor())
    y = np.c_[y, 100 * X[:, 3] + 5]
    model = quick(MLPRegressor, max_iter=5).fit(X[:200], y[:200], X_val=X[200:], y_val=y[200:])
    assert model.best_validation_score_ == pytest.approx(model.score(X[200:], y[200:]))


@pytest.mark.parametrize(
    "load",
    [datasets.load_iris, datasets.load_wine, datasets.load_breast_cancer, datasets.load_digits],
)
def test_early_stopping_on_100_rows_costs_no_accuracy(load):
    X, y = load(return_X_y=True)
    gaps = []
    for seed in range(10):
        X_fit, X_new, y_fit, y_new = train_test_split(X, y, train_size=100, random_state=seed)
        plain, early = (
            MLPClassifier(early_stopping=stop, random_state=seed).fit(X_fit, y_fit)
            for stop in (False, True)
        )
        gaps.append(plain.score(X_new, y_new) - early.score(X_new, y_new))
    assert np.mean(gaps) < 0.025


@pytest.mark.parametrize("solver", SOLVERS)
def test_every_run_says_why_it_stopped(solver):
    X, y = table_for(MLPRegressor())
    model = quick(MLPRegressor, solver, goal=0.02).fit(X, y)
    assert model.stop_reason_ == "goal"
    assert model.loss_curve_[-1] <= 0.02 < min(model.loss_curve_[:-1])
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        assert model.set_params(goal=None, max_iter=2).fit(X, y).stop_reason_ == "max_iter"
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model.set_params(max_iter=10_000, tol=1e-3).fit(X, y)
    assert model.stop_reason_ == ("plateau" if solver in ("adam", "sgd") else "gradient")


def test_the_adaptive_schedule_goes_on_at_lower_rates():
    X, y = table_for(MLPRegressor())
    constant, adaptive = (
        quick(MLPRegressor, "adam", learning_rate=name, max_iter=5000).fit(X, y)
        for name in ("constant", "adaptive")
    )
    assert adaptive.loss_curve_[: constant.n_iter_] == constant.loss_curve_
    assert adaptive.loss_ < constant.loss_
    assert adaptive.stop_reason_ == "plateau"


@pytest.mark.parametrize(
    "settings",
    [
        {"solver": "sgd", "learning_rate_init": 50},
        {"solver": "sgd", "learning_rate_init": 50, "batch_size": 1},
        {"solver": "sgd", "learning_rate_init": 1e4, "batch_size": "full", "max_iter": 1},
        {"solver": "adam", "learning_rate_init": 1e6, "early_stopping": True},
    ],
    ids=str,
)
def test_divergence_is_an_error_that_leaves_no_model(settings):
    model = MLPRegressor(random_state=0, **settings)
    with pytest.raises(ValueError, match=r"Training diverged.*learning rate below"):
        model.fit(*table_for(model))
    assert not hasattr(model, "coefs_")


def test_a_failed_continuation_keeps_the_model():
    model = MLPRegressor(solver="sgd", warm_start=True, max_iter=3, random_state=0)
    X, y = table_for(model)
    before = model.fit(X, y).predict(X)
    with pytest.raises(ValueError, match="diverged"):
        model.set_params(learning_rate_init=1e9).fit(X, y)
    with pytest.raises(ValueError, match="cannot continue"):
        model.set_params(hidden_layer_sizes=3).fit(X, y)
    with pytest.raises(ValueError, match="scale=None"):
        model.set_params(hidden_layer_sizes=100, scale=None).fit(X, y)
    np.testing.assert_array_equal(model.predict(X), before)
    assert len(model.loss_curve_) == 3


@pytest.mark.parametrize("solver", ["adam", "sgd"])
def test_warm_start_and_partial_fit_continue_one_run(solver):
    X, y = table_for(MLPClassifier())
    whole, warm, partial = (
        quick(MLPClassifier, solver, shuffle=False, max_iter=n) for n in (6, 3, 9)
    )
    warm.set_params(warm_start=True).fit(X, y).fit(X, y)
    for _ in range(6):
        partial.partial_fit(X, y, classes=[0, 1, 2])
    for model in (warm, partial):
        np.testing.assert_allclose(
            model.predict_proba(X), whole.fit(X, y).predict_proba(X), atol=1e-5
        )
        assert (len(model.loss_curve_), model.t_) == (6, 1800)


def test_partial_fit_freezes_the_scaling_but_drops_no_column():
    X, y = table_for(MLPRegressor())
    X = X * 1e6
    model = quick(MLPRegressor, "adam")
    first = model.partial_fit(X * [0, 1, 1, 1, 1], y).scaling_
    for _ in range(40):
        model.partial_fit(X, y)
    np.testing.assert_array_equal(model.scaling_.factor[1:], first.factor[1:])
    assert model.score(X, y) > 0.97


def test_partial_fit_refuses_what_it_cannot_honour():
    X, y = table_for(MLPClassifier())
    for settings, rows, classes, message in [
        ({}, 300, None, "classes must be passed"),
        ({}, 300, [0, 1], r"does not know: \[2\]"),
        ({}, 3, [0, 1, 2], "3 rows are too few"),
        ({"early_stopping": True}, 300, [0, 1, 2], "early_stopping"),
        ({"learning_rate": "cosine"}, 300, [0, 1, 2], "cosine"),
    ]:
        with pytest.raises(ValueError, match=message):
            MLPClassifier(**settings).partial_fit(X[:rows], y[:rows], classes=classes)
    assert MLPClassifier(scale=None).partial_fit(X[:1], y[:1], classes=[0, 1, 2]).n_iter_ == 1
    assert not hasattr(MLPClassifier(solver="lbfgs"), "partial_fit")


def test_no_option_is_silently_ignored():
    X, y = table_for(MLPRegressor())
    with pytest.warns(UserWarning, match="momentum=0.5 has no effect with solver='adam'"):
        MLPRegressor(momentum=0.5, max_iter=1).fit(X, y)
    for settings, message in [
        ({"solver": "lbfgs", "dropout": 0.1}, "dropout=0.1 has no effect"),
        ({"hidden_layer_sizes": (), "dropout": 0.1}, "dropout acts on hidden units"),
        ({"quantile": 0.9}, "needs loss='quantile'"),
        ({"hidden_layer_sizes": (10, 0)}, "must be > 0"),
        ({"hidden_layer_sizes": (10**6, 10**6 // 2)}, "The limit is"),
        ({"alpha": -1}, "'alpha' parameter"),
        ({"scale": preprocessing.StandardScaler()}, "is not fitted"),
    ]:
        with pytest.raises(ValueError, match=message):
            MLPRegressor(**settings).fit(X, y)


@pytest.mark.parametrize("kind", [MLPClassifier, MLPRegressor])
def test_scikit_learns_parameters_and_attributes_are_all_here(kind):
    peer = getattr(neural_network, kind.__name__)()
    assert peer.get_params().items() <= kind(tol=1e-4, n_iter_no_change=10).get_params().items()
    X, y = table_for(peer)
    peer.set_params(max_iter=3, early_stopping=True).fit(X, y)
    model = kind(**peer.get_params()).fit(X, y)
    assert [name for name in dir(peer) if name[0] != "_" and not hasattr(model, name)] == []
    assert [w.shape for w in model.coefs_] == [w.shape for w in peer.coefs_]
    assert (model.n_layers_, model.out_activation_) == (peer.n_layers_, peer.out_activation_)


def test_a_grid_search_reaches_scikit_learns_accuracy_without_a_scaler():
    X_fit, X_new, y_fit, y_new = train_test_split(
        *datasets.load_wine(return_X_y=True), random_state=0
    )
    search = GridSearchCV(MLPClassifier(random_state=0), {"alpha": [1e-4, 1]}, cv=3).fit(
        X_fit, y_fit
    )
    scale = preprocessing.StandardScaler().fit(X_fit).transform
    peer = neural_network.MLPClassifier(random_state=0).fit(scale(X_fit), y_fit)
    assert search.score(X_new, y_new) >= peer.score(scale(X_new), y_new) - 0.03
