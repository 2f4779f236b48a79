"""A fit on Dask is the fit on one machine."""

import os
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone

import pyneuro
from pyneuro import MLPClassifier, MLPRegressor
from pyneuro.distributed import fit
from tests.support import output, seeded, table_for

MODELS = {
    "gaussian bayes": pyneuro.GaussianBayes(),
    "naive bayes": pyneuro.NaiveBayes(),
    "elm classifier": pyneuro.ELMClassifier(30),
    "elm regressor": pyneuro.ELMRegressor(30),
    "map": pyneuro.SelfOrganizingMap((4, 5), max_iter=5, n_clusters=3),
    "random map": pyneuro.SelfOrganizingMap((3, 3), max_iter=2, init="random"),
    "lm": MLPRegressor((4, 3), "tanh", solver="lm", alpha=0.1, max_iter=5),
    "bayes": MLPClassifier(4, "tanh", solver="bayes", max_iter=4, class_weight="balanced"),
    "lbfgs": MLPClassifier(6, solver="lbfgs", alpha=1, max_iter=6, scale="minmax"),
    "scg": MLPRegressor(4, "tanh", solver="scg", max_iter=5),
    "rprop": MLPRegressor(4, solver="rprop", max_iter=6),
}


def fresh(name):
    return seeded(clone(MODELS[name]))


def assert_same(first, second, X):
    if hasattr(first, "weights_"):
        np.testing.assert_allclose(first.weights_, second.weights_, rtol=1e-9)
    np.testing.assert_allclose(output(first, X), output(second, X), atol=1e-6)


@pytest.fixture(scope="module")
def cluster():
    options = {"threads_per_worker": 1, "memory_limit": "450MB", "dashboard_address": None}
    with LocalCluster(n_workers=2, host="127.0.0.1", silence_logs=50, **options) as started:
        yield started


@pytest.fixture
def client(cluster):
    with Client(cluster) as connected:
        connected.wait_for_workers(2)
        yield connected


@pytest.mark.parametrize("name", MODELS)
def test_on_two_processes(client, name, tmp_path):
    X, y = table_for(fresh(name), 3000)
    order = np.argsort(y)  # so that a block holds only some of the classes
    X, y = X[order] + 1e6, y[order]
    model = fit(fresh(name), da.from_array(X, (1100, 2)), da.from_array(y, 700))
    pyneuro.save(model, tmp_path / "m")
    assert_same(pyneuro.load(tmp_path / "m"), fresh(name).fit(X, y), X)


@pytest.mark.parametrize("name", MODELS)
@settings(max_examples=3)
@given(cuts=st.lists(st.integers(0, 300), min_size=1, max_size=10))
def test_any_blocks_and_weights_on_the_local_scheduler(name, cuts):
    X, y = table_for(fresh(name))
    weight = np.random.default_rng(0).integers(4, size=300) * (np.arange(300) > 40)
    sizes = tuple(np.diff([0, *sorted(cuts), 300]).tolist())
    with dask.config.set(scheduler="synchronous"):
        model = fit(fresh(name), da.from_array(X, (sizes, 5)), y, weight)
    assert_same(model, fresh(name).fit(X, y, weight), X)


def test_frames_with_text_and_blanks():
    X, y = table_for(MODELS["naive bayes"])
    frame = pd.DataFrame(X, columns=list("abcde")).mask(
        np.random.default_rng(0).random(X.shape) < 0.1
    )
    frame.loc[:99, "e"] = np.nan
    assert_same(fit(fresh("map"), dd.from_pandas(frame, 3)), fresh("map").fit(frame), frame)
    frame["kind"], labels = np.where(frame.index < 250, "old", "new"), np.array(list("xyz"))[y]
    model = fit(fresh("naive bayes"), dd.from_pandas(frame.assign(y=labels), 3), "y")
    assert_same(model, fresh("naive bayes").fit(frame, labels), frame)
    assert model.classes_.tolist() == list("xyz")


def test_sparse_counts(client):
    X = sparse.random(400, 60, 0.1, "csr", random_state=0).ceil()
    y, blocks = np.arange(400) // 150, da.from_array(X, (100, 60), asarray=False)
    selector = fit(pyneuro.TermSelector(k=9), blocks, y)
    np.testing.assert_array_equal(selector.scores_, pyneuro.TermSelector().fit(X, y).scores_)
    assert_same(fit(pyneuro.NaiveBayes(), blocks, y), pyneuro.NaiveBayes().fit(X, y), X)


def die_on_the_fourth_reading(block, record, block_id=None):
    if block_id == (1, 0):
        with Path(record).open("a") as file:
            print(os.getpid(), file=file)
        if len(Path(record).read_text().split()) == 4:
            os._exit(1)
    return block


def test_a_worker_that_dies_midway_changes_nothing(client, tmp_path):
    X, y = table_for(fresh("lm"))
    blocks, record = da.from_array(X, (100, 5)), tmp_path / "readers"
    dying = blocks.map_blocks(die_on_the_fourth_reading, str(record), meta=X[:0])
    survived = fit(fresh("lm"), dying, y)
    readers = record.read_text().split()
    assert readers[3] not in readers[4:]
    assert len(readers) > 8
    np.testing.assert_array_equal(survived.predict(X), fit(fresh("lm"), blocks, y).predict(X))


def test_ten_times_the_workers_memory(client):
    """9 GB that repeat one block, so the statistics are that block's."""
    rows, columns = 20_000, 100

    def block():
        X = np.tile(np.random.default_rng(0).normal(size=(500, columns)), (rows // 500, 1))
        return X + np.arange(rows)[:, None] % 2

    limit = sum(worker["memory_limit"] for worker in client.scheduler_info()["workers"].values())
    count = -(-10 * limit // (8 * rows * columns))
    X = da.map_blocks(block, chunks=((rows,) * count, (columns,)), meta=np.empty((0, 0)))
    model = fit(pyneuro.NaiveBayes(), X, da.arange(len(X), chunks=rows) % 2)
    assert model.class_count_.sum() == len(X)
    np.testing.assert_allclose(model.var_[0], block()[::2].var(0))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (MLPRegressor(), "needs the rows in one place"),
        (MLPRegressor(solver="lm", early_stopping=True), "early_stopping"),
        (MLPRegressor(solver="lm", loss="huber"), "scale=None"),
        (pyneuro.SelfOrganizingMap(algorithm="online"), "algorithm='batch'"),
        (pyneuro.AutoMLPRegressor(), "cannot be fitted on Dask"),
        (pyneuro.ELMRegressor(), "block 2 of the rows: X contains NaN at row 7, column 1"),
    ],
)
def test_what_cannot_be_done_is_named(model, message):
    X, y = table_for(model)
    X[207, 1] = np.nan
    with pytest.raises((ValueError, TypeError), match=message):
        fit(model, da.from_array(X, (100, 5)), y)
    assert not model.__sklearn_is_fitted__()
