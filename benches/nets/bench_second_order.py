import numpy as np
import pytest

from benches import data
from benches.peers import dense_numpy
from pyneuro import ELMRegressor, MLPRegressor, _core
from tests import twin


def torch_lm(X, T, hidden, iterations):
    import torch
    import torch_levenberg_marquardt as tlm

    torch.set_num_threads(2)
    X, T = torch.from_numpy(X), torch.from_numpy(T)

    def run():
        torch.manual_seed(0)
        layers = (
            torch.nn.Linear(X.shape[1], hidden),
            torch.nn.Tanh(),
            torch.nn.Linear(hidden, T.shape[1]),
        )
        module = tlm.training.LevenbergMarquardtModule(
            model=torch.nn.Sequential(*layers).double(),
            loss_fn=tlm.loss.MSELoss(),
            solve_method="cholesky",
        )
        for _ in range(iterations):
            module.training_step(X, T)

    return run


@pytest.mark.parametrize(
    ("shape", "rows", "iterations", "targets"),
    [
        pytest.param(*case, id="{},{}rows,{}iterations".format(*case))
        for case in [
            ("12-36-12", 2000, 5, (12, 30)),
            ("20-30-1", 20_000, 5, (2, 6)),
            ("8-10-1", 500, 50, (2.5, 12)),
            ("7-19-3", 3001, 10, (None, None)),
        ]
    ],
)
def test_levenberg_marquardt(race, shape, rows, iterations, targets):
    inputs, hidden, outputs = map(int, shape.split("-"))
    X, y = data.regression(rows, inputs, outputs, np.float64)
    X, y = ((values - values.mean(0)) / values.std(0) for values in (X, y))
    T, sizes = y.reshape(rows, -1), [inputs, hidden, outputs]
    start = twin.unpack(sizes, _core.Network(sizes, "tanh").initial_weights("glorot", 0, 0))
    ours = MLPRegressor(
        hidden, "tanh", solver="lm", alpha=0, tol=0, max_iter=iterations, random_state=0
    )
    race(
        lambda: ours.fit(X, y),
        {
            "NumPy baseline": (
                lambda: dense_numpy.levenberg_marquardt(X, T, start, iterations),
                targets[0],
            ),
            "torch-levenberg-marquardt": (torch_lm(X, T, hidden, iterations), targets[1]),
        },
        rounds=3,
    )
    assert ours.n_iter_ == iterations
    assert np.mean((ours.predict(X) - y) ** 2) == pytest.approx(
        dense_numpy.levenberg_marquardt(X, T, start, iterations), rel=1e-3
    )


@pytest.mark.parametrize(
    ("rows", "inputs", "hidden", "targets"),
    [
        pytest.param(*case, id="{}rows,{}inputs,{}hidden".format(*case))
        for case in [(100_000, 50, 500, (1.6, 7)), (20_001, 13, 150, (None, None))]
    ],
)
def test_elm(race, rows, inputs, hidden, targets):
    import hpelm

    X, y = data.regression(rows, inputs, 1, np.float64)
    ours = ELMRegressor(hidden, 0.1, random_state=0).fit(X, y)
    weights, bias = np.array(ours.coefs_[0]), np.array(ours.intercepts_[0])

    def with_hpelm():
        model = hpelm.ELM(inputs, 1, norm=0.1)
        model.add_neurons(hidden, "tanh", weights, bias)
        model.train(X, y, "r")

    race(
        lambda: ours.fit(X, y),
        {
            "NumPy baseline": (lambda: dense_numpy.elm(X, y, weights, bias, 0.1), targets[0]),
            "hpelm": (with_hpelm, targets[1]),
        },
        rounds=3,
    )
    expected = dense_numpy.elm(X, y, weights, bias, 0.1)
    np.testing.assert_allclose(ours.coefs_[1][:, 0], expected[:-1], atol=1e-6)
