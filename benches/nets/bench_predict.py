import numpy as np
import pytest
from sklearn import neural_network

from benches import data
from benches.conftest import THREADS
from benches.peers import onnx_mlp
from pyneuro import MLPClassifier, MLPRegressor


def contestants(shape, task, threads):
    """pyneuro's, scikit-learn's and ONNX Runtime's prediction, all with the same weights."""
    inputs, *hidden, outputs = (int(size) for size in shape.split("-"))
    X, y = getattr(data, task)(2000, inputs, outputs)
    kind = MLPRegressor if task == "regression" else MLPClassifier
    ours = kind(hidden, max_iter=3, random_state=0).fit(X, y)
    theirs = getattr(neural_network, kind.__name__)(hidden_layer_sizes=hidden, max_iter=1).fit(X, y)
    theirs.coefs_ = [w.astype(np.float32) for w in ours.coefs_]
    theirs.intercepts_ = [b.astype(np.float32) for b in ours.intercepts_]
    method = "predict" if task == "regression" else "predict_proba"
    return getattr(ours, method), getattr(theirs, method), *onnx_mlp.session(ours, threads), inputs


@pytest.mark.parametrize(
    ("shape", "task", "targets"),
    [
        pytest.param(*case, id=f"{case[0]},{case[1]}")
        for case in [
            ("12-36-12", "regression", (2, 30)),
            ("12-36-12", "classification", (2, 30)),
            ("64-128-64-10", "classification", (None, None)),
        ]
    ],
)
def test_one_row(race, shape, task, targets):
    ours, theirs, session, names, inputs = contestants(shape, task, threads=1)
    x = np.random.default_rng(1).standard_normal((1, inputs), np.float32)
    feed = {"x": x}
    race(
        lambda: ours(x),
        {
            "ONNX Runtime": (lambda: session.run(names, feed), targets[0]),
            "scikit-learn": (lambda: theirs(x), targets[1]),
        },
    )
    np.testing.assert_allclose(ours(x), session.run(names, feed)[0], atol=1e-5)


@pytest.mark.parametrize(
    ("shape", "task", "rows", "targets"),
    [
        pytest.param(*case, id="{},{},{}rows".format(*case))
        for case in [
            ("12-36-12", "regression", 1_000_000, (1.5, 5)),
            ("12-36-12", "classification", 1_000_000, (1.5, 5)),
            ("64-128-64-10", "classification", 100_000, (None, None)),
        ]
    ],
)
def test_many_rows(race, shape, task, rows, targets):
    ours, theirs, session, names, inputs = contestants(shape, task, THREADS)
    X = np.random.default_rng(1).standard_normal((rows, inputs), np.float32)

    def in_chunks():
        out = np.empty((rows, int(shape.split("-")[-1])), np.float32)
        for first in range(0, rows, 4096):
            out[first : first + 4096] = session.run(names, {"x": X[first : first + 4096]})[0]
        return out

    race(
        lambda: ours(X),
        {"ONNX Runtime": (in_chunks, targets[0]), "scikit-learn": (lambda: theirs(X), targets[1])},
    )
    np.testing.assert_allclose(ours(X), in_chunks(), atol=1e-4)
