"""The Hopfield and Hamming networks."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from scipy.special import erfc
from sklearn.exceptions import ConvergenceWarning

import pyneuro
from pyneuro import HammingNetwork, Hopfield
from tests.base.test_model_file import rewrite

both_storages = pytest.mark.parametrize("storage", ["hebbian", "pseudo_inverse"])
both_models = pytest.mark.parametrize("kind", [Hopfield, HammingNetwork])


def bits(rows, columns, seed=0):
    return np.random.default_rng(seed).choice([-1, 1], (rows, columns))


def damaged(patterns, share):
    return np.where(np.random.default_rng(1).random(patterns.shape) < share, -patterns, patterns)


@both_storages
@pytest.mark.parametrize("count", [1, 4, 9, 60])
def test_weights_and_each_sweep_match_the_formulas(isa, storage, count):
    X = bits(count, 37)
    model = Hopfield(storage).fit(X)
    W = X.T @ X / 37 if storage == "hebbian" else np.linalg.pinv(X) @ X
    np.fill_diagonal(W, 0)
    np.testing.assert_allclose(model.weights_, W, atol=1e-12)

    probes = bits(21, 37, seed=2)
    state = probes.copy()
    for sweep in range(1, 30):
        for i in range(37):
            field = state @ W[i]
            state[:, i] = np.where(abs(field) < 1e-9, state[:, i], np.sign(field))
        np.testing.assert_array_equal(model.recall(probes, sweep), state)
    np.testing.assert_array_equal(model.recall(probes), state)
    np.testing.assert_array_equal(model.recall(probes[3]), state[3])
    energy = -np.einsum("ni,ij,nj->n", state, W, state) / 2
    np.testing.assert_allclose(model.energy(state), energy, atol=1e-10)


@both_storages
def test_the_energy_never_rises(storage):
    model, probes = Hopfield(storage).fit(bits(30, 120)), bits(50, 120, seed=3)
    changes = np.diff([model.energy(model.recall(probes, n)) for n in range(12)], axis=0)
    assert changes.max() <= 0
    assert changes[0].max() < 0


@pytest.mark.parametrize(("count", "expected"), [(105, 0.0010), (138, 0.0036), (185, 0.0100)])
def test_the_share_of_unstable_bits(count, expected):
    assert erfc(np.sqrt(1000 / (2 * count))) / 2 == pytest.approx(expected, abs=1e-4)
    X = bits(count, 1000)
    model = Hopfield().fit(X)
    unstable = X * (X @ model.weights_) < -1e-9
    assert unstable.mean() == pytest.approx(expected, rel=0.2)
    np.testing.assert_array_equal(model.stable_, ~unstable.any(1))


def test_hebbian_recall_collapses_near_its_capacity():
    def overlap(count, storage="hebbian"):
        X = bits(count, 1000)
        return np.mean(Hopfield(storage).fit(X).predict(X[:40]) * X[:40])

    assert overlap(120) > 0.97
    assert overlap(190) < 0.5
    assert overlap(400, "pseudo_inverse") == 1


def test_similar_patterns_need_the_pseudo_inverse():
    X = damaged(np.repeat(bits(1, 200), 8, axis=0), 0.15)
    with pytest.warns(ConvergenceWarning, match="8 of the 8 patterns"):
        Hopfield().fit(X)
    model = Hopfield("pseudo_inverse").fit(np.vstack([X, X[:2]]))  # repeats do no harm
    np.testing.assert_array_equal(model.predict(damaged(X[::-1], 0.05)), X[::-1])


@pytest.mark.parametrize("levels", [(-1, 1), (0, 1), (0, 255), (False, True), (1e9, 1e9 + 1)])
def test_patterns_come_back_in_their_own_levels(levels):
    X = bits(5, 100)
    stored, probes = (np.array(levels)[(rows + 1) // 2] for rows in (X, damaged(X, 0.15)))
    half_known = np.where(np.arange(100) < 50, stored, np.mean(levels))
    for rows in (probes, half_known):
        np.testing.assert_array_equal(Hopfield().fit(stored).predict(rows), stored)
        assert HammingNetwork().fit(stored).predict(rows).tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("value", [1, 0, -1])
def test_a_pattern_of_one_level_is_stored(value):
    probe = [[value, value, value, value, 1 if value < 1 else -1]]
    np.testing.assert_array_equal(Hopfield().fit([[value] * 5]).predict(probe), value)


def test_a_large_image_needs_no_square_matrix():
    X = bits(3, 100_000)
    model = Hopfield().fit(X)
    np.testing.assert_array_equal(model.predict(damaged(X, 0.3)), X)
    with pytest.raises(ValueError, match="100,000 x 100,000"):
        model.weights_  # noqa: B018


@pytest.mark.parametrize(("count", "width"), [(1, 5), (40, 6), (300, 64)])
def test_the_survivor_of_maxnet_is_the_first_nearest_pattern(isa, count, width):
    X, probes = bits(count, width), np.vstack([bits(200, width, seed=1), -bits(1, width)])
    model, distances = HammingNetwork().fit(X), np.rint(width * cdist(probes, X, "hamming"))
    np.testing.assert_array_equal(model.matches(probes), width - distances)
    np.testing.assert_array_equal(model.predict(probes), distances.argmin(1))
    np.testing.assert_array_equal(model.maxnet(probes) > 0, np.eye(count)[distances.argmin(1)])


def test_several_patterns_may_share_a_label():
    X = bits(4, 50)
    model = HammingNetwork().fit(X, ["b", "a", "b", "c"])
    assert model.predict(damaged(X, 0.1)).tolist() == ["b", "a", "b", "c"]


@both_models
def test_a_missing_bit_is_named(kind):
    X = pd.DataFrame(1.0 * bits(3, 4), columns=list("abcd"))
    model = kind().fit(X)
    X.loc[2, "c"] = np.nan
    for call in (kind().fit, model.predict):
        with pytest.raises(ValueError, match="NaN at row 2, column 'c'"):
            call(X)


@pytest.mark.parametrize(
    ("kind", "name"),
    [(Hopfield, "_factors_"), (HammingNetwork, "classes_"), (HammingNetwork, "patterns_")],
)
def test_a_file_comes_back_whole_or_is_refused(kind, name, tmp_path):
    X, path, key = bits(4, 50), tmp_path / "model", f"model.{name}"
    model = kind().fit(X)
    pyneuro.save(model, path)
    np.testing.assert_array_equal(pyneuro.load(path).predict(damaged(X, 0.1)), model.predict(X))
    rewrite(path, lambda _, arrays: arrays.update({key: arrays[key][1:]}))
    with pytest.raises(ValueError, match="not a valid pyneuro model"):
        pyneuro.load(path)
