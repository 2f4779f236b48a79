import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import BayesianRidge

from pyneuro import MLPClassifier, MLPRegressor, _core
from tests import twin
from tests.support import table_for

# The Hessian of one row's loss with respect to the last layer's sums.
HESSIANS = {
    "squared_error": lambda z, t: np.eye(len(z)),
    "softmax": lambda z, t: np.diag(softmax(z)) - np.outer(softmax(z), softmax(z)),
    "logistic": lambda z, t: np.diag(expit(z) * expit(-z)),
    "squared_logistic": lambda z, t: np.diag((expit(z) * expit(-z)) ** 2),
    "poisson": lambda z, t: np.diag(np.exp(z)),
    "huber": lambda z, t: np.diag(np.minimum(1, twin.PARAMETER / abs(z - t))),
}


def dense_gauss_newton(sizes, activation, loss, weights, X, T, share):
    def sums(w):
        return twin.forward(sizes, activation, w, X)[1][-1]

    steps = 1e-6 * np.eye(len(weights))
    J = np.stack([(sums(weights + h) - sums(weights - h)) / 2e-6 for h in steps], -1)
    H = np.array(
        [s * HESSIANS[loss](z, t) for z, t, s in zip(sums(weights), T, share, strict=True)]
    )
    return J.reshape(-1, len(weights)).T @ (H @ J).reshape(-1, len(weights))


def check_curvature(sizes, activation, loss, rows, dtype, tolerance):
    rng = np.random.default_rng(0)
    X, T = rng.standard_normal((rows, sizes[0])), twin.targets_for(loss, rng, rows, sizes[-1])
    row_weight, network = rng.uniform(0.5, 2, rows), _core.Network(sizes, activation)
    weights = network.initial_weights("glorot", 0, 0)
    G = dense_gauss_newton(sizes, activation, loss, weights, X, T, row_weight / row_weight.sum())
    data = _core.Dataset(X, None, T, None, sizes[-1], row_weight, None)
    options = _core.TrainOptions(loss=loss, loss_parameter=twin.PARAMETER)
    # Any wrong entry of the matrix would show in the solution for a random vector.
    vector, damping = rng.standard_normal(network.size), 0.1
    solution, effective = network.damped_solve(
        weights.astype(dtype), data, options, damping, vector
    )
    np.testing.assert_allclose(G @ solution + damping * solution, vector, atol=tolerance)
    values = np.linalg.eigvalsh(G)
    assert effective == pytest.approx(np.sum(values / (values + damping)), abs=100 * tolerance)


@pytest.mark.parametrize("loss", HESSIANS)
@pytest.mark.parametrize(
    "sizes", [[4, 3], [3, 9, 1], [9, 2, 4], [3, 8, 5, 3], [2, 3, 4, 3, 2]], ids=str
)
@pytest.mark.parametrize("rows", [3, 301], ids=["over rows", "over weights"])
def test_gauss_newton_matrix_matches_finite_differences(isa, loss, sizes, rows):
    check_curvature(sizes, "tanh", loss, rows, np.float64, 1e-7)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-6), (np.float32, 2e-3)])
@pytest.mark.parametrize("loss", ["squared_error", "softmax"])
@pytest.mark.parametrize(("activation", "rows"), [("silu", 75), ("relu", 1100)])
def test_larger_matrices_in_both_precisions(isa, dtype, tolerance, loss, activation, rows):
    check_curvature([11, 23, 3], activation, loss, rows, dtype, tolerance)


def test_one_step_is_the_damped_normal_equation():
    X, y = table_for(MLPRegressor())
    settings = {
        "solver": "lm",
        "scale": None,
        "alpha": 0,
        "max_iter": 1,
        "mu": 50,
        "random_state": 0,
    }
    model = MLPRegressor(3, "tanh", **settings).fit(X, y)
    sizes, ones = [5, 3, 1], np.ones(300)
    start = _core.Network(sizes, "tanh").initial_weights("glorot", 0, 0)
    G = dense_gauss_newton(sizes, "tanh", "squared_error", start, X, y[:, None], ones)
    gradient = twin.summed_loss(sizes, "tanh", "squared_error", start, X, y[:, None], ones)[1]
    expected = start - np.linalg.solve(G + 50 * np.eye(len(start)), gradient)
    np.testing.assert_allclose(model.coefs_[0], twin.unpack(sizes, expected)[0][0], atol=1e-7)


@pytest.mark.parametrize("seed", range(5))
def test_nist_rat42(public_data, seed):
    y, x = np.loadtxt(public_data / "nist" / "Rat42.dat", skiprows=60).T
    model = MLPRegressor(1, "logistic", solver="lm", alpha=0, random_state=seed).fit(x[:, None], y)
    assert np.sum((model.predict(x[:, None]) - y) ** 2) == pytest.approx(7.163561, abs=1e-6)


def test_pima(public_data):
    table, scores = pd.read_csv(public_data / "classification" / "pima.csv").to_numpy(), []
    for seed in range(150):
        fit, new = np.split(np.random.default_rng(seed).permutation(table), [500])
        model = MLPClassifier(10, "tanh", solver="lm", early_stopping=True, random_state=seed)
        scores.append(model.fit(fit[:, :-1], fit[:, -1]).score(new[:, :-1], new[:, -1]))
    assert np.mean(scores) >= 0.74


@pytest.mark.parametrize("rows", [12, 300])
def test_it_fits_a_teacher_network_exactly(rows):
    X = np.random.default_rng(0).standard_normal((rows, 2))
    y = np.tanh(X @ [[1, -0.5], [0.3, 0.8]] + 0.2) @ [2, -1]
    model = MLPRegressor(4, "tanh", solver="lm", alpha=0, tol=1e-12, max_iter=2000, random_state=0)
    np.testing.assert_allclose(model.fit(X, y).predict(X), y, atol=1e-6)
    assert (np.diff(model.loss_curve_) <= 0).all()


def test_when_no_step_helps_the_damping_rises_and_it_says_so():
    X, y = table_for(MLPRegressor())
    X[:, 4] = X[:, 0]  # J'J is singular
    model = MLPRegressor((), solver="lm", alpha=0, tol=0, random_state=0).fit(X, y)
    assert model.stop_reason_ == "damping"
    assert model.n_iter_ < 30
    design = np.c_[X, np.ones(300)]
    np.testing.assert_allclose(model.predict(X), design @ np.linalg.lstsq(design, y)[0], atol=1e-7)


@pytest.mark.parametrize("rows", [25, 300])
def test_bayesian_regularisation_of_a_linear_model_is_bayesian_ridge(rows):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, 30)) * np.geomspace(1, 0.02, 30)
    y = X @ rng.standard_normal(30) + rng.standard_normal(rows)
    model = MLPRegressor(
        (), solver="bayes", scale=None, tol=1e-12, max_iter=500, random_state=0
    ).fit(X, y)
    design, flat = (
        np.c_[X, np.ones(rows)],
        dict.fromkeys(["alpha_1", "alpha_2", "lambda_1", "lambda_2"], 0),
    )
    peer = BayesianRidge(fit_intercept=False, tol=1e-12, **flat).fit(design, y)
    values, penalty = np.linalg.eigvalsh(design.T @ design), peer.lambda_ / peer.alpha_
    assert model.alpha_ == pytest.approx(penalty, rel=1e-4)
    assert model.effective_parameters_ == pytest.approx(
        np.sum(values / (values + penalty)), rel=1e-4
    )


def test_bayesian_regularisation_keeps_a_large_network_from_overfitting():
    rng = np.random.default_rng(0)
    x, grid = rng.uniform(-3, 3, (60, 1)), np.linspace(-2.8, 2.8, 200)[:, None]
    y = np.sin(x[:, 0]) + 0.2 * rng.standard_normal(60)
    bayes = MLPRegressor(30, "tanh", solver="bayes", random_state=0).fit(x, y)
    plain = MLPRegressor(30, "tanh", solver="lm", alpha=0, max_iter=1000, random_state=0).fit(x, y)
    errors = [np.std(model.predict(grid) - np.sin(grid[:, 0])) for model in (bayes, plain)]
    assert errors[0] < min(0.1, errors[1] / 2)
    assert 3 < bayes.effective_parameters_ < 12


def test_a_problem_too_large_for_memory_is_refused():
    X = np.broadcast_to(np.arange(200_000.0)[:, None], (200_000, 198))
    with pytest.raises(ValueError, match=r"200,001 weights.*GB.*solver='lbfgs'"):
        MLPRegressor(1000, solver="lm").fit(X, X[:, 0])


def test_options_that_it_cannot_honour_are_refused():
    X, y = table_for(MLPRegressor())
    with pytest.raises(ValueError, match="no curvature"):
        MLPRegressor(solver="lm", loss="quantile").fit(X, y)
    with pytest.raises(ValueError, match="mu=1 has no effect"):
        MLPRegressor(mu=1).fit(X, y)
    with pytest.warns(UserWarning, match="alpha=1 has no effect"):
        MLPRegressor(2, solver="bayes", alpha=1).fit(X, y)
