"""Clusters that follow the U-matrix."""

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from pyneuro import SelfOrganizingMap

# The clouds of EngyTime overlap so much that no method reaches 0.9, and GolfBall has no clusters.
FCPS = ["atom", "chainlink", "hepta", "lsun", "target", "tetra", "twodiamonds", "wingnut"]


def agreement(X, y, **options):
    model = SelfOrganizingMap(n_clusters=len(set(y)), random_state=0, **options)
    labels = model.fit_predict(X)
    np.testing.assert_array_equal(model.predict(X), labels)
    np.testing.assert_array_equal(model.unit_labels_[model.best_units(X)], labels)
    assert (np.diff(np.bincount(labels)) <= 0).all()
    return adjusted_rand_score(y, labels)


@pytest.mark.parametrize("name", FCPS)
@pytest.mark.parametrize("algorithm", ["batch", "online"])
def test_fcps(public_data, name, algorithm):
    table = pd.read_csv(public_data / "clusters" / f"{name}.csv")
    assert agreement(table.drop(columns="target"), table.target, algorithm=algorithm) > 0.9


def shells(seed):
    rng = np.random.default_rng(seed)
    y = np.arange(2400) % 4 > 0
    X = rng.standard_normal((2400, 3))
    X *= (1 + y[:, None]) / np.linalg.norm(X, axis=1, keepdims=True)
    return X + 0.07 * rng.standard_normal(X.shape), y


def with_strays(seed):
    X, y = datasets.make_blobs(1500, centers=[[0, 0], [6, 0], [0, 6]], random_state=seed)
    X[:10] = np.random.default_rng(seed).uniform(-15, 20, (10, 2))
    return X, y


TABLES = {
    "rings": lambda seed: datasets.make_circles(1000, noise=0.05, factor=0.5, random_state=seed),
    "moons": lambda seed: datasets.make_moons(500, noise=0.07, random_state=seed),
    "shells": shells,
    "strays": with_strays,
    "unequal": lambda seed: datasets.make_blobs(
        [2000, 100, 20], 3, centers=9 * np.eye(3), random_state=seed
    ),
    "wide": lambda seed: datasets.make_blobs(
        600, 100, centers=12, cluster_std=5, random_state=seed
    ),
}


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("seed", [10, 11, 12])
def test_shapes_come_apart(name, seed):
    assert agreement(*TABLES[name](seed)) > 0.95


@pytest.mark.parametrize(
    "options", [{"shape": (45, 45)}, {"toroidal": True}, {"final_radius": 0.7}], ids=str
)
def test_other_maps_split_rings_too(options):
    X, y = datasets.make_circles(5000, noise=0.05, factor=0.4, random_state=0)
    assert agreement(X, y, **options) > 0.99


def test_rows_with_gaps_are_clustered():
    X, y = datasets.make_blobs(900, 8, centers=5, random_state=1)
    X[np.random.default_rng(0).random(X.shape) < 0.2] = np.nan
    assert agreement(X, y) > 0.97


def test_the_nearest_islands_are_joined_when_fewer_clusters_are_asked_for():
    X, y = datasets.make_blobs(600, centers=[[0, 0], [15, 0], [90, 90], [90, 105]], random_state=0)
    assert agreement(X, y // 2) == 1


def test_too_few_distinct_rows_are_reported():
    with pytest.warns(ConvergenceWarning, match="only 2 clusters of the 3"):
        labels = SelfOrganizingMap(n_clusters=3).fit_predict(np.eye(2).repeat([4, 6], 0))
    assert labels.tolist() == [1] * 4 + [0] * 6


@pytest.mark.parametrize("name", TABLES)
def test_the_number_of_clusters_is_found(name):
    X, y = TABLES[name](20)
    assert adjusted_rand_score(y, SelfOrganizingMap(n_clusters="auto").fit_predict(X)) > 0.95


@pytest.mark.parametrize("shape", [(1, 2), (2, 2), (100, 2), (1000, 1), (1000, 2), (500, 10)])
def test_a_shapeless_cloud_is_one_cluster(shape):
    rng = np.random.default_rng(20)
    for X in (rng.standard_normal(shape), rng.random(shape)):
        assert not SelfOrganizingMap(n_clusters="auto").fit_predict(X).any()
