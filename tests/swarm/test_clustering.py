import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs, make_circles
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

import pyneuro
from pyneuro import SwarmClustering
from pyneuro._base.steps import compile_steps
from pyneuro.swarm.kernel import MixedKernel

both_spaces = pytest.mark.parametrize("kernel", [None, "mixed"])


def clustering(n_clusters=4, **options):
    return SwarmClustering(n_clusters, **{"random_state": 0} | options)


def blobs(rows=300, columns=3, centers=4):
    return make_blobs(rows, columns, centers=centers, cluster_std=0.5, random_state=2)


def test_it_is_lower_and_steadier_than_one_start_of_k_means():
    X, _ = make_blobs(800, 2, centers=40, center_box=(-40, 40), random_state=0)
    ours, theirs = np.array(
        [
            [
                model.fit(X).inertia_
                for model in (
                    clustering(40, scale=None, random_state=seed),
                    KMeans(40, n_init=1, random_state=seed),
                )
            ]
            for seed in range(30)
        ]
    ).T
    assert ours.mean() < 0.97 * theirs.mean()
    assert ours.std() < theirs.std() / 3
    assert np.median(ours) < theirs.min()


@pytest.mark.parametrize(
    ("rows", "columns", "k"), [(301, 1, 1), (77, 5, 7), (9001, 3, 5), (150, 70, 3)]
)
def test_its_attributes_agree_with_their_definitions(isa, rows, columns, k):
    X, _ = blobs(rows, columns, k)
    weight = np.random.default_rng(0).integers(4, size=rows)
    model = clustering(k, scale=None).fit(X, sample_weight=weight)
    distances = cdist(X, model.cluster_centers_)
    np.testing.assert_allclose(model.transform(X), distances, atol=1e-12)
    np.testing.assert_array_equal(model.labels_, distances.argmin(1))
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    assert model.inertia_ == pytest.approx(weight @ distances.min(1) ** 2)
    assert model.score(X, sample_weight=weight) == pytest.approx(-model.inertia_)
    means = [np.average(X, 0, weight * (model.labels_ == c)) for c in range(k)]
    np.testing.assert_allclose(model.cluster_centers_, means, atol=1e-3)
    assert model.loss_curve_[-1] == pytest.approx(model.inertia_, rel=0.05)


def test_a_tiny_far_cluster_is_not_lost_to_sampling():
    X, _ = blobs(60_000, 2, 3)
    X[:2] += 3000
    model = clustering(scale=None).fit(X)
    assert sorted(np.bincount(model.labels_))[0] == 2


@pytest.mark.parametrize(("mix", "degree"), [(0, 1), (0.3, 3), (1, 2)])
def test_the_kernel_and_its_features(isa, mix, degree):
    X, _ = blobs(41)
    kernel = MixedKernel(X, mix, 0.01, degree, 0.2)
    gram = mix * (0.01 * X @ X.T + 0.5) ** degree + (1 - mix) * np.exp(-0.2 * cdist(X, X) ** 2)
    np.testing.assert_allclose(compile_steps(3, [kernel]).run(X, False, False), gram, atol=1e-12)
    features = gram @ kernel.projection()
    np.testing.assert_allclose(features @ features.T, gram, atol=1e-7)


def test_with_every_row_a_landmark_the_sum_is_that_of_kernel_k_means():
    X, _ = blobs(60)
    model = clustering(kernel="mixed", mix=0.4, gamma=0.7).fit(X)
    Z = (X - X.mean(0)) / X.std(0)
    gram = 0.4 * ((Z @ Z.T / 3 + 1) / 2) ** 2 + 0.6 * np.exp(-0.7 * cdist(Z, Z) ** 2)
    members = [model.labels_ == c for c in range(4)]
    within = sum(gram[np.ix_(m, m)].sum() / m.sum() for m in members)
    assert model.inertia_ == pytest.approx(np.trace(gram) - within)
    assert model.inertia_ == pytest.approx((model.transform(X).min(1) ** 2).sum())
    np.testing.assert_allclose(model.cluster_centers_, [X[m].mean(0) for m in members])


def test_the_kernel_parts_a_ring_from_its_core(monkeypatch):
    X, y = make_circles(2000, factor=0.2, noise=0.05, random_state=0)
    assert adjusted_rand_score(y, clustering(2).fit_predict(X)) < 0.3
    monkeypatch.setattr("pyneuro.swarm.clustering._MOST_FEATURES", 50_000)  # as on many rows
    model = clustering(2, kernel="mixed", mix=0.1, gamma=1).fit(X)
    assert adjusted_rand_score(y, model.labels_) == 1
    assert model.inertia_ == pytest.approx((model.transform(X).min(1) ** 2).sum())


@both_spaces
def test_units_layout_and_dead_columns_do_not_matter(kernel):
    X, y = blobs()
    for changed in (
        X + 1e9,
        X * [1e-200, 1e200, 1],
        (X + 2000).astype(np.float32),
        np.asfortranarray(X),
        np.c_[X, np.full(300, 0.1)],
    ):
        assert adjusted_rand_score(y, clustering(kernel=kernel).fit_predict(changed)) == 1
    model = clustering(kernel=kernel, scale=None).fit(np.c_[X + 1e9, np.zeros(300)])
    assert adjusted_rand_score(y, model.predict(np.c_[X + 1e9, np.full(300, 1e5)])) == 1


@both_spaces
def test_threads_and_rows_of_no_weight_change_no_bit(kernel):
    X, _ = blobs(10_000, 6, 9)
    weight, results = 1.0 * (np.arange(10_000) % 9 > 0), []
    for threads in (1, 2, 5):
        pyneuro.set_num_threads(threads)
        X[weight == 0] = 100.0 * threads
        options = {"kernel": kernel, "n_landmarks": 12} if kernel else {}
        model = clustering(7, n_particles=3, n_iter_no_change=1, **options)
        results.append(model.fit(X, sample_weight=weight).cluster_centers_)
    np.testing.assert_array_equal(results[1:], results[:-1])


@both_spaces
def test_few_distinct_rows(kernel):
    for X in (np.ones((9, 2)), np.eye(2).repeat(5, axis=0)):
        with pytest.warns(ConvergenceWarning, match="too few distinct rows"):
            model = clustering(kernel=kernel).fit(X)
        assert model.inertia_ < 1e-20
        assert np.isfinite(model.cluster_centers_).all()
    assert len(set(clustering(kernel=kernel).fit_predict(np.eye(4)))) == 4


@both_spaces
def test_bad_input_is_named_and_changes_nothing(kernel):
    X, _ = blobs()
    model = clustering(kernel=kernel).fit(X)
    for value, message in [(np.nan, "NaN at row 7, column 1"), (1e300, "row 7, column 1")]:
        bad = X.copy()
        bad[7, 1] = value
        for call in (model.predict, model.transform, model.score):
            with pytest.raises(ValueError, match=message):
                call(bad)
    with pytest.raises(ValueError, match="infinity at row 0, column 'a'"):
        model.fit(pd.DataFrame({"a": [np.inf, 1, 2, 3, 4]}))
    with pytest.raises(ValueError, match="n_samples=3 is fewer than n_clusters=4"):
        model.fit(X[:3])
    np.testing.assert_array_equal(model.predict(X), model.labels_)


def test_options_are_honoured_or_refused(capsys):
    X, _ = blobs()
    with pytest.raises(ValueError, match="gamma=2 needs kernel='mixed'"):
        clustering(gamma=2).fit(X)
    with pytest.raises(ValueError, match="The limit is"):
        clustering(n_particles=10**8).fit(X)
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        assert clustering(max_iter=2, verbose=True).fit(X).stop_reason_ == "max_iter"
    assert "SwarmClustering" in capsys.readouterr().err


@both_spaces
def test_it_saves_and_loads(kernel, tmp_path):
    frame = pd.DataFrame(blobs()[0], columns=list("abc"))
    model = clustering(kernel=kernel).fit(frame)
    pyneuro.save(model, tmp_path / "model")
    twin = pyneuro.load(tmp_path / "model")
    np.testing.assert_array_equal(twin.transform(frame), model.transform(frame))
    np.testing.assert_array_equal(twin.predict(frame), model.labels_)
