"""SelfOrganizingMap, as users meet it."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from sklearn.preprocessing import RobustScaler

import pyneuro
from pyneuro import SelfOrganizingMap
from pyneuro.maps.grid import Grid
from tests.base.test_model_file import rewrite
from tests.maps import twin
from tests.support import run_python

both_rules = pytest.mark.parametrize("algorithm", ["batch", "online"])


def som(*arguments, **options):
    return SelfOrganizingMap(*arguments, **{"random_state": 0} | options)


def blobs(rows=300, seed=0):
    centres = 8 * np.eye(4, 5)
    return make_blobs(rows, centers=centres, shuffle=False, random_state=seed)


def test_hexagons_lie_as_in_matlab():
    x, y = Grid(3, 2, True, False).positions().T
    np.testing.assert_array_equal(x, [0, 1, 0.5, 1.5, 0, 1])
    np.testing.assert_allclose(y, [0, 0, 0.866, 0.866, 1.732, 1.732], atol=1e-4)


def test_an_inner_hexagon_has_six_neighbours_at_distance_one():
    grid = som((3, 7)).fit(blobs()[0]).grid_
    distances = cdist(grid.positions(), grid.positions())
    for unit in range(8, 13):
        np.testing.assert_allclose(np.sort(distances[unit])[1:8], [1] * 6 + [np.sqrt(3)])
        assert np.count_nonzero(grid.edges() == unit) == 6


@pytest.mark.parametrize("shape", [(4, 5), (2, 2), (6, 1), (2, 9)])
@pytest.mark.parametrize("topology", ["hex", "rect"])
@pytest.mark.parametrize("toroidal", [False, True])
def test_the_u_matrix_and_the_errors_follow_their_definitions(shape, topology, toroidal):
    X, weight = blobs()[0], np.arange(300) % 3
    model = som(shape, topology, toroidal=toroidal).fit(X, sample_weight=weight)
    Z, W = model.scaling_.transform(X), model.scaling_.transform(model.weights_)
    on_grid = np.hypot(*twin.grid_offsets(shape, topology, toroidal))
    touching = np.isclose(on_grid, 1)
    np.testing.assert_allclose(model.u_matrix_, (cdist(W, W) * touching).sum(1) / touching.sum(1))

    best, second = cdist(Z, W).argsort(1)[:, :2].T
    for units in (model.best_units(X), model.predict(X), model.labels_):
        np.testing.assert_array_equal(units, best, strict=True)
    np.testing.assert_array_equal(model.grid_positions(X), model.grid_.positions()[best])
    np.testing.assert_array_equal(model.hits_, np.bincount(best, weight, len(W)))
    assert model.topographic_error(X) == pytest.approx(np.mean(on_grid[best, second] > 1.42))
    assert model.quantization_error(X) == pytest.approx(cdist(Z, W).min(1).mean())
    assert model.score(X, None, weight) == pytest.approx(-np.average(cdist(Z, W).min(1), 0, weight))


@pytest.mark.parametrize(("width", "rows"), [(3, 2000), (40, 5000)])
@pytest.mark.parametrize("shape", [(5, 9), (9, 5)])
def test_the_pca_start_is_centred_and_spans_the_first_two_axes(width, rows, shape):
    spreads = np.r_[10, 3, np.full(width - 2, 0.1)]
    X = 100 + spreads * np.random.default_rng(0).standard_normal((rows, width))
    start = som(shape, "rect", max_iter=0, scale=None).fit(X).weights_
    np.testing.assert_allclose(start.mean(0), X.mean(0))
    np.testing.assert_allclose(start.std(0)[:2], [10, 3], rtol=0.06)
    assert start.std(0)[2:].max() < 0.02
    along_the_long_side = np.ptp(start.reshape(*shape, -1), axis=int(np.argmax(shape)))
    assert along_the_long_side[:, 0].min() > 25


def test_the_default_size_follows_the_rows_and_their_shape():
    X = np.random.default_rng(0).standard_normal((1600, 2)) * [3, 1]
    assert som(topology="rect", max_iter=0, scale=None).fit(X).shape_ == (8, 25)
    assert som(50, "rect", max_iter=0).fit(X).shape_ == (7, 8)
    assert som(toroidal=True, max_iter=0).fit(X[:1300]).shape_[0] % 2 == 0
    assert len(som(max_iter=0).fit(np.tile(X, (50, 1))).weights_) < 1000


@both_rules
@pytest.mark.parametrize("init", ["pca", "random"])
@pytest.mark.parametrize("neighborhood", ["gaussian", "bubble"])
def test_a_square_is_covered_in_order(algorithm, init, neighborhood):
    X = np.random.default_rng(0).random((2000, 2)) * [1.2, 1]
    model = som((10, 12), "rect", algorithm, init=init, neighborhood=neighborhood, scale=None).fit(
        X
    )
    assert model.topographic_error(X) < 0.05
    assert model.quantization_error(X) < 0.04  # 0.038 for squares of side 0.1


@both_rules
def test_rows_sorted_by_cluster_do_as_well_as_shuffled(algorithm):
    X, _ = blobs(2000)
    ordered, shuffled = (
        som((8, 8), algorithm=algorithm).fit(rows).quantization_error(X)
        for rows in (X, np.random.default_rng(0).permutation(X))
    )
    assert ordered == pytest.approx(shuffled, rel=0.02)


@both_rules
@pytest.mark.parametrize(
    ("unit", "offset"), [(1, 1e9), (1e-3, 0), ([1, 1, 1e-200, 1e200, 1e6], 0), (1, 2000)]
)
def test_units_do_not_matter(algorithm, unit, offset):
    X, y = blobs()
    clean = som(algorithm=algorithm, n_clusters=4).fit(X)
    model = som(algorithm=algorithm, n_clusters=4).fit(X * unit + offset)
    assert adjusted_rand_score(y, model.labels_) == 1
    error = model.quantization_error(X * unit + offset)
    assert error == pytest.approx(clean.quantization_error(X), rel=0.02)


@both_rules
@pytest.mark.parametrize(("unit", "offset"), [(2.0**-100, 0), (2.0**100, 0), (1, 1e9)])
def test_unscaled_data_may_have_any_size(algorithm, unit, offset):
    X, _ = blobs()
    clean, model = (
        som(algorithm=algorithm, scale=None).fit(rows).quantization_error(rows)
        for rows in (X, X * unit + offset)
    )
    assert model == pytest.approx(unit * clean, rel=0.02)


def test_a_given_scaler_sets_the_distances():
    X, _ = blobs()
    scaler = RobustScaler().fit(X)
    np.testing.assert_allclose(
        scaler.transform(som(scale=scaler).fit(X).weights_),
        som(scale=None).fit(scaler.transform(X)).weights_,
        atol=1e-9,
    )


@both_rules
@pytest.mark.parametrize("scale", ["auto", None])
def test_a_column_that_never_varied_is_ignored(algorithm, scale):
    X, _ = blobs()
    X[:, 4] = 7.3
    model = som(algorithm=algorithm, scale=scale).fit(X)
    np.testing.assert_array_equal(model.weights_[:, 4], 7.3)
    moved = X + np.array([0, 0, 0, 0, 1e5])
    np.testing.assert_array_equal(model.anomaly_score(moved), model.anomaly_score(X))


@both_rules
@pytest.mark.parametrize("init", ["pca", "random"])
@pytest.mark.parametrize("shape", [(1, 1), (1, 3), (2, 1), (20, 50), (40, 1)], ids=str)
def test_small_and_degenerate_tables_fit(algorithm, init, shape):
    for X in (np.random.default_rng(0).random(shape), np.full(shape, 0.1)):
        model = som(algorithm=algorithm, init=init, n_clusters=1).fit(X)
        assert np.isfinite([*model.weights_.ravel(), *model.anomaly_score(X)]).all()
        assert not model.predict(X).any()


def test_a_map_of_one_unit_is_the_mean():
    X, _ = blobs()
    model = som((1, 1)).fit(X)
    np.testing.assert_allclose(model.weights_[0], X.mean(0))
    assert (model.topographic_error(X), model.u_matrix_.tolist()) == (0, [0])


@both_rules
def test_one_blank_cell_is_masked(algorithm):
    X, _ = blobs()
    clean = som(algorithm=algorithm).fit(X).quantization_error(X)
    X[17, 2] = np.nan
    model = som(algorithm=algorithm).fit(X)
    assert np.isfinite(model.weights_).all()
    assert model.quantization_error(X) == pytest.approx(clean, rel=0.03)
    np.testing.assert_allclose(model.scaling_.center, np.nanmean(X, 0))
    np.testing.assert_allclose(model.scaling_.spread, np.nanstd(X, 0))


@both_rules
def test_missing_values_are_imputed_along_a_curve(algorithm):
    rng = np.random.default_rng(0)
    t = rng.random((1000, 1))
    X = np.hstack([t, 1e3 * t**2, np.exp(t), np.sqrt(t) + 1e6])
    gaps = np.eye(5, 4, dtype=bool)[rng.integers(5, size=1000)]
    frame = pd.DataFrame(np.where(gaps, np.nan, X), np.arange(1000) + 5, list("abcd"))
    filled = som(algorithm=algorithm).fit(frame).impute(frame)
    assert filled.index.equals(frame.index)
    assert filled.columns.equals(frame.columns)
    assert frame.isna().to_numpy().sum() == gaps.sum()
    np.testing.assert_array_equal(filled.to_numpy()[~gaps], X[~gaps])
    assert np.sqrt((((filled.to_numpy() - X) / X.std(0))[gaps] ** 2).mean()) < 0.05


@both_rules
def test_a_row_without_any_value_teaches_nothing(algorithm):
    X, _ = blobs()
    padded = np.vstack([X, np.full((100, 5), np.nan)])
    model = som((5, 5), algorithm=algorithm).fit(padded)
    clean = som((5, 5), algorithm=algorithm).fit(X)
    assert model.quantization_error(padded) == model.quantization_error(X)
    assert model.quantization_error(X) < 1.03 * clean.quantization_error(X)
    assert model.hits_.sum() == 300
    assert np.isnan(model.anomaly_score(padded)[300:]).all()
    assert model.predict(padded)[-1] == model.labels_[-1] == model.predict([X.mean(0)])[0]
    with pytest.raises(ValueError, match="No row of X has any value"):
        model.quantization_error(padded[300:])


def test_values_that_cannot_be_used_are_named():
    X = pd.DataFrame(blobs()[0], columns=list("abcde"))
    X.loc[0, "a"] = np.nan
    model = som().fit(X)
    with pytest.raises(ValueError, match="Column 'c' of X holds nothing but NaN"):
        som().fit(X.assign(c=np.nan))
    X.loc[9, "d"] = -np.inf
    for call in (som().fit, model.partial_fit, model.predict, model.best_units, model.impute):
        with pytest.raises(ValueError, match="infinity at row 9, column 'd'"):
            call(X)
    X.loc[9, "d"] = 1e300
    for call in (som(scale=None).fit, model.partial_fit, model.predict, model.anomaly_score):
        with pytest.raises(ValueError, match=r"1e\+300 at row 9, column 'd'"):
            call(X)
    with pytest.raises(ValueError, match="too little to square"):
        som(scale=None).fit(1e-200 * blobs()[0])
    with pytest.raises(TypeError, match="dense data is required"):
        som().fit(sparse.eye_array(5, format="csr"))
    for name in ("weights_", "u_matrix_", "hits_"):
        with pytest.raises(NotFittedError):
            getattr(som(), name)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shape": (3, 4, 5)}, r"shape must be \(rows, columns\)"),
        ({"shape": (3, 0)}, "shape must be"),
        ({"shape": (2.5, 4)}, "shape must be"),
        ({"shape": (10**5, 10**5)}, "too large"),
        ({"shape": 10**30}, "too large"),
        ({"shape": (3, 4), "toroidal": True}, "even number of rows"),
        ({"shape": (2, 2), "n_clusters": 5}, "exceeds the map's 4 units"),
        ({"learning_rate": 0.1}, "is for algorithm='online'"),
        ({"dtype": "float32"}, "is for algorithm='online'"),
        ({"radius": 1, "final_radius": 2}, "exceeds radius"),
    ],
)
def test_options_that_cannot_be_honoured_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        som(**options).fit(blobs()[0])


def test_a_weight_equals_repeated_rows():
    X, weight = blobs()[0], np.arange(300) % 4
    repeated = som((4, 5)).fit(X.repeat(weight, 0))
    X[weight == 0] = 1e4
    for unit in (1, 1e-90, 1e90):
        model = som((4, 5)).fit(X, sample_weight=weight * unit)
        np.testing.assert_allclose(model.weights_, repeated.weights_, atol=1e-9)
    with pytest.raises(ValueError, match="too far from 1"):
        som().fit(X, sample_weight=weight * 1e-300)


def test_the_online_rule_follows_weights():
    X, y = blobs()
    model = som((1, 1), algorithm="online", learning_rate=0.01, max_iter=50)
    weight = np.array([0, 1, 1, 30])[y]
    model.fit(X, sample_weight=weight)
    np.testing.assert_allclose(model.weights_[0], np.average(X, 0, weight), atol=0.2)


@both_rules
@pytest.mark.parametrize("order", ["shuffled", "sorted"])
def test_batches_do_nearly_as_well_as_one_fit(algorithm, order):
    X, y = blobs(2000)
    rows = np.arange(2000) if order == "sorted" else np.random.default_rng(0).permutation(2000)
    model = som((8, 8), algorithm=algorithm, n_clusters=4, scale=None)
    whole = copy.deepcopy(model).fit(X)
    for batch in np.split(X[rows], [300, 301, 600, 1000, 1300, 1600]):
        assert len(model.partial_fit(batch).labels_) == len(batch)
    assert model.hits_.sum() == 2000
    assert model.quantization_error(X) < 1.12 * whole.quantization_error(X)
    assert adjusted_rand_score(y, model.predict(X)) > 0.99


@both_rules
def test_single_rows_make_an_ordered_map(algorithm):
    X = np.random.default_rng(0).random((400, 2))
    model = som((6, 6), algorithm=algorithm, scale=None)
    whole = copy.deepcopy(model).fit(X)
    for row in X:
        model.partial_fit([row])
    assert model.topographic_error(X) < whole.topographic_error(X) + 0.1
    assert model.quantization_error(X) < 1.2 * whole.quantization_error(X)


def test_partial_fit_keeps_its_scaling_and_its_grid():
    X = np.random.default_rng(0).permutation(blobs()[0])
    with pytest.raises(ValueError, match="5 rows are too few"):
        som().partial_fit(X[:5])
    X[:100, 4], X[100:200, 0] = 0, np.nan
    model = som((4, 4)).partial_fit(X[:100])
    factor = model.scaling_.factor
    model.anomaly_score(X)
    model.partial_fit(X[100:200]).partial_fit(X[200:])
    np.testing.assert_array_equal(model.scaling_.factor[:4], factor[:4])
    assert model.weights_[:, 4].std() > 0.1  # the column that was constant at first
    np.testing.assert_array_equal(model.best_units(X), model.predict(X))
    for change in ({"shape": (4, 5)}, {"topology": "rect"}, {"scale": None}):
        with pytest.raises(ValueError, match="cannot continue with another"):
            copy.deepcopy(model).set_params(**change).partial_fit(X)


def test_anomalies_score_highest_between_clusters_and_in_the_training_rows():
    X, _ = blobs(2000)
    between, far = np.array([[4.0, 4, 0, 0, 0], [0, 4, 4, 0, 0]]), 12 * np.eye(5)[:3] - 5
    model = som(scale=None).fit(np.vstack([X, far]))
    new = blobs(2000, seed=1)[0]
    scores = model.anomaly_score(np.vstack([new, between, far]))
    assert roc_auc_score(np.arange(2005) >= 2000, scores) > 0.999


@both_rules
def test_the_layout_and_the_threads_change_no_bit(algorithm, tmp_path):
    X = np.round(100 * np.random.default_rng(0).standard_normal((6000, 30)))
    model = som((24, 25) if algorithm == "batch" else (36, 36), "hex", algorithm, 1, 3)
    np.save(tmp_path / "X.npy", X)
    expected = copy.deepcopy(model.fit(X))
    for threads, same in [
        (1, np.asfortranarray(X)),
        (2, X.repeat(2, axis=1)[:, ::2]),
        (3, np.load(tmp_path / "X.npy", mmap_mode="r")),
        (5, pd.DataFrame(X.astype(int))),
    ]:
        pyneuro.set_num_threads(threads)
        np.testing.assert_array_equal(model.fit(same).weights_, expected.weights_)
        np.testing.assert_array_equal(model.predict(same), expected.labels_)


@both_rules
def test_a_saved_map_comes_back_whole_and_trains_on(algorithm, tmp_path):
    X = pd.DataFrame(blobs()[0], columns=list("abcde"))
    model = som([4, 6], algorithm=algorithm, n_clusters=4, toroidal=True).fit(X)
    scores = model.anomaly_score(X)
    pyneuro.save(model, tmp_path / "map")
    twins = pyneuro.load(tmp_path / "map"), pickle.loads(pickle.dumps(model))
    model.partial_fit(X + 1)
    for restored in twins:
        np.testing.assert_array_equal(restored.anomaly_score(X), scores)
        np.testing.assert_array_equal(restored.partial_fit(X + 1).weights_, model.weights_)


@pytest.mark.parametrize("name", ["_weights_", "_sums_", "unit_labels_"])
def test_a_damaged_map_is_refused(name, tmp_path):
    pyneuro.save(som().fit(blobs()[0]), tmp_path / "map")
    key = f"model.{name}"
    rewrite(tmp_path / "map", lambda _, arrays: arrays.update({key: arrays[key][1:]}))
    with pytest.raises(ValueError, match="not a valid pyneuro model"):
        pyneuro.load(tmp_path / "map")


@both_rules
def test_verbose_shows_a_bar(algorithm, capsys):
    som(algorithm=algorithm, max_iter=7, verbose=True).fit(blobs()[0])
    out, err = capsys.readouterr()
    assert (out, "7/7" in err) == ("", True)


def test_a_fit_holds_no_table_of_rows_by_units_and_ctrl_c_ends_it():
    pytest.importorskip("resource")
    code = """
        import resource, signal, sys, threading, time, numpy as np
        from pyneuro import SelfOrganizingMap, set_num_threads
        def megabytes():
            unit = 1e6 if sys.platform == "darwin" else 1e3
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit
        def interrupt():
            global sent
            sent = time.process_time()
            signal.raise_signal(signal.SIGINT)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        set_num_threads(2)
        X = np.random.default_rng(0).random((200_000, 4))
        before = megabytes()
        for algorithm in ("batch", "online"):
            SelfOrganizingMap((40, 40), "hex", algorithm, 1).fit(X).topographic_error(X)
            print(megabytes() - before < 80)  # rows by units would be 320 in single bytes
            model = SelfOrganizingMap((300, 300), "hex", algorithm, 1000)
            threading.Timer(0.3, interrupt).start()
            try:
                model.fit(X)
            except KeyboardInterrupt:
                print((time.process_time() - sent) / 2 < 0.2, hasattr(model, "n_features_in_"))
    """
    assert run_python(code).splitlines() == ["True", "True False"] * 2
