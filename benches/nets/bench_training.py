import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import linear_model, neural_network

from benches import data
from benches.peers import fann, jax_mlp
from pyneuro import DeltaRuleClassifier, MLPClassifier, MLPRegressor


def sizes_of(shape):
    return [int(size) for size in shape.split("-")]


@pytest.mark.parametrize(
    ("shape", "rows", "epochs", "batch", "targets"),
    [
        pytest.param(*case, id="{},{}rows,{}epochs,batch{}".format(*case))
        for case in [
            ("8-10-1", 500, 200, 32, (3, 100)),
            ("12-36-12", 10_000, 20, 32, (3, 50)),
            ("64-128-64-10", 50_000, 5, 200, (2, 8)),
            ("784-256-10", 20_000, 3, 200, (1.2, 3)),
            ("13-100-3", 3_000, 50, 200, (None, None)),
            ("37-51-23-7", 7_001, 10, 50, (None, None)),
        ]
    ],
)
def test_adam(race, shape, rows, epochs, batch, targets):
    sizes = sizes_of(shape)
    X, y = data.classification(rows, sizes[0], sizes[-1])
    settings = {
        "batch_size": batch,
        "max_iter": epochs,
        "n_iter_no_change": epochs,
        "random_state": 0,
    }
    ours = MLPClassifier(sizes[1:-1], **settings)
    theirs = neural_network.MLPClassifier(sizes[1:-1], **settings)
    jax_fit, jax_accuracy = jax_mlp.trainer(X, y, sizes, batch, epochs)
    race(
        lambda: ours.fit(X, y),
        {"JAX": (jax_fit, targets[0]), "scikit-learn": (lambda: theirs.fit(X, y), targets[1])},
    )
    assert ours.n_iter_ == theirs.n_iter_ == epochs
    assert ours.score(X, y) > max(theirs.score(X, y), jax_accuracy(jax_fit())) - 0.02


@pytest.mark.parametrize("kind", ["float64 frame", "sparse", "lbfgs"])
def test_other_fits(race, kind):
    X, y = data.classification(10_000, 30, 5, np.float64)
    settings = {"max_iter": 10, "random_state": 0}
    if kind == "sparse":
        X = sparse.random_array((5_000, 20_000), density=0.003, format="csr", rng=0)
        y, settings["max_iter"] = y[:5_000], 3
    elif kind == "lbfgs":
        settings |= {"solver": "lbfgs", "max_iter": 40}
    else:
        X = pd.DataFrame(X).add_prefix("x")
    ours = MLPClassifier(dtype="float64", **settings)
    theirs = neural_network.MLPClassifier(**settings)
    race(lambda: ours.fit(X, y), {"scikit-learn": (lambda: theirs.fit(X, y), None)}, rounds=3)
    assert ours.score(X, y) > theirs.score(X, y) - 0.03


@pytest.mark.parametrize(("shape", "target"), [("12-36-12", 5), ("21-50-3", None)])
def test_online(race, shape, target):
    sizes, epochs, rate = sizes_of(shape), 20, 0.01
    X, y = data.regression(10_000, sizes[0], sizes[-1])
    ours = MLPRegressor(
        sizes[1:-1],
        "logistic",
        solver="sgd",
        batch_size=1,
        momentum=0,
        alpha=0,
        learning_rate_init=rate,
        max_iter=epochs,
        n_iter_no_change=epochs,
        random_state=0,
    )
    fann_fit, fann_predict = fann.trainer(X, y, sizes[1:-1], fann.LINEAR, rate, epochs)
    race(lambda: ours.fit(X, y), {"FANN": (fann_fit, target)})
    assert ours.n_iter_ == epochs
    fann_error = np.mean((fann_predict(fann_fit(), 2000) - y[:2000]) ** 2)
    assert np.mean((ours.predict(X[:2000]) - y[:2000]) ** 2) < 1.25 * fann_error


@pytest.mark.parametrize(("shape", "targets"), [("50-10", (5, 12)), ("23-4", (None, None))])
def test_delta_rule(race, shape, targets):
    (inputs, classes), epochs, rate = sizes_of(shape), 5, 0.01
    X, y = data.classification(100_000, inputs, classes)
    ours = DeltaRuleClassifier(rate, max_iter=epochs, random_state=0)
    theirs = linear_model.SGDClassifier(
        "log_loss",
        penalty=None,
        learning_rate="constant",
        eta0=rate,
        max_iter=epochs,
        tol=None,
        n_jobs=2,
    )
    fann_fit, fann_predict = fann.trainer(X, np.eye(classes)[y], [], fann.SIGMOID, rate, epochs)
    race(
        lambda: ours.fit(X, y),
        {"FANN": (fann_fit, targets[0]), "SGDClassifier": (lambda: theirs.fit(X, y), targets[1])},
    )
    assert ours.n_iter_ == epochs
    fann_accuracy = np.mean(fann_predict(fann_fit(), 5000).argmax(1) == y[:5000])
    assert ours.score(X, y) > max(theirs.score(X, y), fann_accuracy) - 0.03
