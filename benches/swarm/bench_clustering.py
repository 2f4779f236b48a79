"""SwarmClustering beside ten starts of k-means, which is the usual way to a low sum of squares."""

import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

from pyneuro import SwarmClustering


@pytest.mark.parametrize(
    ("rows", "columns", "clusters"),
    [
        pytest.param(*case, id="{}x{},{}clusters".format(*case))
        for case in [(300, 4, 5), (5000, 10, 50), (20_000, 50, 20), (50_000, 7, 30)]
    ],
)
def test_clustering(race, rows, columns, clusters):
    X, _ = make_blobs(rows, columns, centers=clusters, cluster_std=2, random_state=0)
    ours = SwarmClustering(clusters, scale=None, random_state=0)
    peer = KMeans(clusters, n_init=10, random_state=0)
    race(lambda: ours.fit(X), {"KMeans(n_init=10)": (lambda: peer.fit(X), None)}, rounds=3)
    assert ours.inertia_ <= 1.001 * peer.inertia_
