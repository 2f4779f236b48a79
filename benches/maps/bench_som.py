"""Self-organizing maps beside MiniSom, XPySom, a Numba loop and a NumPy baseline."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import pairwise_distances_argmin, pairwise_distances_argmin_min

from pyneuro import SelfOrganizingMap

plain = pytest.importorskip("benches.peers.som")
minisom = pytest.importorskip("minisom")
xpysom = pytest.importorskip("xpysom")


def table(rows, columns, dtype="f4", clustered=False):
    """Standardised, as the peers need. pyneuro standardises it again."""
    X = np.random.default_rng(0).standard_normal((rows, columns))
    if clustered:
        X = make_blobs(rows, columns, centers=10, random_state=0)[0]
    return ((X - X.mean(0)) / X.std(0)).astype(dtype)


def error(X, weights):
    rows = np.asarray(X)[:: len(X) // 5000 + 1]
    return pairwise_distances_argmin_min(rows, weights.reshape(-1, X.shape[1]))[1].mean()


def start_and_schedule(model, X):
    start = SelfOrganizingMap(model.shape, "rect", max_iter=0).fit(X)
    return start.weights_, model._schedule(start.grid_, len(X))


ONLINE = {
    "20x20, 10k x 16": ((20, 20), 5, (10_000, 16), 2.5, 60),
    "20x20, 10k x 16, float64": ((20, 20), 5, (10_000, 16, "f8"), 2.5, 60),
    "13x17, 5001 x 7, clusters": ((13, 17), 4, (5001, 7, "f4", True), None, None),
    "20x20, 10k x 2": ((20, 20), 2, (10_000, 2), None, None),
    "20x20, 1000 x 300": ((20, 20), 2, (1000, 300), None, None),
    "50x50, 2000 x 16": ((50, 50), 2, (2000, 16), None, None),
}


@pytest.mark.parametrize("job", ONLINE)
def test_online(race, job):
    shape, epochs, data, over_numba, over_minisom = ONLINE[job]
    X = table(*data)
    model = SelfOrganizingMap(shape, "rect", "online", epochs, dtype=X.dtype, random_state=0)
    start, schedule = start_and_schedule(model, X)
    times = (np.arange(100) + 0.5) / 100

    def numba_loop():
        return plain.online(X, start, shape, epochs, schedule.radius(times), schedule.rate(times))

    def usual():
        peer = minisom.MiniSom(*shape, X.shape[1], random_seed=0)
        peer.train(X, epochs * len(X), random_order=True)
        return peer.get_weights()

    assert error(X, model.fit(X).weights_) == pytest.approx(error(X, numba_loop()), rel=0.02)
    peers = {"Numba loop": (numba_loop, over_numba), "MiniSom": (usual, over_minisom)}
    race(lambda: model.fit(X), peers, rounds=3)


BATCH = {
    "30x30, 100k x 32": ((30, 30), 10, (100_000, 32), 2, 15),
    "30x30, 100k x 32, clusters": ((30, 30), 10, (100_000, 32, "f4", True), 2, 15),
    "30x30, 50k x 32, float64 DataFrame": ((30, 30), 5, (50_000, 32, "f8"), 2, None),
    "13x17, 20,001 x 7, clusters": ((13, 17), 10, (20_001, 7, "f4", True), None, None),
    "30x30, 50k x 2": ((30, 30), 5, (50_000, 2), None, None),
    "20x20, 10k x 300": ((20, 20), 10, (10_000, 300), None, None),
    "80x80, 10k x 16": ((80, 80), 5, (10_000, 16), None, None),
    "8x8, 300 x 5": ((8, 8), 20, (300, 5), None, None),
}


@pytest.mark.parametrize("job", BATCH)
def test_batch(race, job):
    shape, epochs, data, over_baseline, over_xpysom = BATCH[job]
    X = table(*data)
    given = pd.DataFrame(X) if "DataFrame" in job else X
    model = SelfOrganizingMap(shape, "rect", "batch", epochs)
    start, schedule = start_and_schedule(model, X)

    def baseline():
        return plain.batch(X, start, shape, schedule.radius(np.linspace(0, 1, epochs)))

    def usual():
        xpysom.XPySom(*shape, X.shape[1], random_seed=0, n_parallel=1000, xp=np).train(X, epochs)

    assert error(X, model.fit(given).weights_) == pytest.approx(error(X, baseline()), rel=0.02)
    peers = {"NumPy baseline": (baseline, over_baseline), "XPySom": (usual, over_xpysom)}
    race(lambda: model.fit(given), peers, rounds=3)


@pytest.mark.parametrize("rows", [1, 100_000])
def test_best_units(race, rows):
    model, X = (
        SelfOrganizingMap((20, 20), scale=None).fit(table(5000, 16)),
        table(100_000, 16, "f8"),
    )
    X, weights, peer = X[:rows], model.weights_, minisom.MiniSom(20, 20, 16)
    peer.get_weights()[:] = weights.reshape(20, 20, 16)
    np.testing.assert_array_equal(model.predict(X), pairwise_distances_argmin(X, weights))
    peers = {"pairwise_distances_argmin": (lambda: pairwise_distances_argmin(X, weights), None)}
    if rows == 1:
        peers["MiniSom"] = (lambda: peer.winner(X[0]), None)
    race(lambda: model.predict(X), peers)
