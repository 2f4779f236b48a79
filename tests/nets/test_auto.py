import numpy as np
import pytest
from scipy import sparse, special
from sklearn.linear_model import LinearRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import TimeSeriesSplit

from pyneuro import AutoMLPClassifier, AutoMLPRegressor
from pyneuro._base.steps import Dense, Features, Scale, Sum, compile_steps
from pyneuro.nets._problem import Problem
from pyneuro.nets.auto import screening
from pyneuro.nets.auto.folds import make_folds
from tests.support import table_for


def test_features_and_sums_match_their_formulas(isa):
    rng = np.random.default_rng(0)
    X, source = rng.standard_normal((150, 3)), np.array([2, 0, 0, 1, 2])
    slope, offset, gain, shift = rng.standard_normal((4, 5))
    first, second = rng.standard_normal((5, 2)), rng.standard_normal((3, 2)).astype(np.float32)
    members = [
        [Features(source, slope, offset, gain, shift), Dense(first, np.ones(2))],
        [Dense(second, np.zeros(2, np.float32))],
    ]
    steps = [Scale(np.ones(3), np.full(3, 2.0)), Sum(members, [0.25, 3.0])]
    x = (X - 1) * 2
    expected = (
        0.25 * ((gain * np.tanh(slope * x[:, source] + offset) + shift) @ first + 1)
        + 3 * x @ second
    )
    np.testing.assert_allclose(compile_steps(3, steps).run(X, False, False), expected, atol=2e-5)


@pytest.mark.parametrize("bias", [0, -4.5], ids=["balanced", "rare"])
def test_probabilities_are_calibrated(bias):
    gaps = []  # the training rows' own luck moves a band by 0.015, so several tables are averaged
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((24_000, 4))
        truth = special.expit(1.5 * X[:, 0] - X[:, 1] * X[:, 2] + bias)
        y = rng.random(len(X)) < truth
        model = AutoMLPClassifier(random_state=0).fit(X[:4000], y[:4000])
        p, y, truth = model.predict_proba(X[4000:])[:, 1], y[4000:], truth[4000:]
        assert log_loss(y, p) < 1.08 * log_loss(y, truth)
        gaps.append([(p - truth)[band].mean() for band in np.array_split(np.argsort(p), 5)])
    np.testing.assert_allclose(np.mean(gaps, 0), 0, atol=0.03)


def test_pure_noise_gives_the_class_shares():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((600, 10)), rng.choice(3, 600, p=[0.7, 0.2, 0.1])
    p = AutoMLPClassifier(random_state=0).fit(X[:300], y[:300]).predict_proba(X[300:])
    assert log_loss(y[300:], p) < 1.03 * log_loss(y[300:], np.tile([0.7, 0.2, 0.1], (300, 1)))


@pytest.mark.parametrize("seed", [0, 4])
def test_intervals_cover_their_share_and_follow_the_noise(seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (7000, 2))
    noise = np.where(X[:, 1] > 0, 0.5, 0.05)
    y = 1000 + 50 * (np.sin(3 * X[:, 0]) + noise * rng.standard_normal(7000))
    model = AutoMLPRegressor(random_state=0).fit(X[:2000], y[:2000])
    for coverage in (0.5, 0.9):
        low, high = model.predict_interval(X[2000:], coverage).T
        assert np.mean((low <= y[2000:]) & (y[2000:] <= high)) == pytest.approx(coverage, abs=0.03)
    width, noisy = high - low, X[2000:, 1] > 0
    assert width[noisy].mean() > 4 * width[~noisy].mean()


def test_thirty_rows_and_two_targets():
    (X, y), (X_new, y_new) = (
        table_for(AutoMLPRegressor(), 30),
        table_for(AutoMLPRegressor(), seed=1),
    )
    model = AutoMLPRegressor(random_state=0).fit(X, np.c_[y, -100 * y])
    assert (
        model.score(X_new, np.c_[y_new, -100 * y_new])
        > LinearRegression().fit(X, y).score(X_new, y_new) - 0.05
    )
    bounds = model.predict_interval(X_new)
    assert bounds.shape == (300, 2, 2)
    np.testing.assert_allclose(bounds.mean(-1), model.predict(X_new), atol=1e-9)
    with pytest.raises(ValueError, match=r"30 held-out rows cannot back a coverage of 0\.99"):
        model.predict_interval(X_new, 0.99)
    with pytest.raises(ValueError, match="between 0 and 1"):
        model.predict_interval(X_new, 90)


def test_it_picks_steps_for_a_staircase_and_says_so():
    X = np.random.default_rng(0).uniform(0, 1, (2000, 2))
    y = np.floor(12 * X[:, 0]) % 2 + X[:, 1]
    model = AutoMLPRegressor(random_state=0).fit(X[:1500], y[:1500])
    assert max(model.choices_, key=lambda choice: choice["share"])["steps_per_input"] > 0
    assert model.score(X[1500:], y[1500:]) > 0.9
    assert all(choice["recipe"] in model.summary() for choice in model.choices_)


def test_one_wild_input_does_not_flatten_its_column():
    (X, y), (X_new, y_new) = table_for(AutoMLPRegressor()), table_for(AutoMLPRegressor(), seed=1)
    X[0, 0] = 1e12
    assert AutoMLPRegressor(random_state=0).fit(X, y).score(X_new, y_new) > 0.9


def test_wide_sparse_input_and_several_labels():
    X = sparse.random_array((1500, 300), density=0.03, format="csr", rng=0)
    Y = np.c_[X[:, :20].sum(1) > 0.2, X[:, 20:40].sum(1) > 0.2].astype(int)
    model = AutoMLPClassifier(random_state=0).fit(X[:1200], Y[:1200])
    assert model.scaling_ is None
    assert np.mean(model.predict(X[1200:]) == Y[1200:]) > 0.85


def test_groups_keep_the_validation_honest():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), 10)
    X, y = rng.standard_normal((40, 6))[groups], rng.standard_normal(40)[groups]  # nothing to learn
    assert AutoMLPRegressor(random_state=0).fit(X, y).validation_loss_ < 0.1
    assert AutoMLPRegressor(random_state=0).fit(X, y, groups=groups).validation_loss_ > 0.8


def test_a_splitter_decides_the_folds():
    problem = Problem(np.zeros((9000, 1)), np.zeros((9000, 1)), 1, None, np.arange(0, 9000, 2))
    folds = make_folds(problem, TimeSeriesSplit(), None, 0, classifies=False)
    assert [(kept[-1], held[0], len(held)) for kept, held in folds] == [
        (5998, 6000, 750),
        (7498, 7500, 750),
    ]
    with pytest.raises(ValueError, match="groups"):
        make_folds(problem, TimeSeriesSplit(), np.zeros(9000), 0, classifies=False)


def test_a_time_limit_cuts_training_short_and_says_so():
    X, y = table_for(AutoMLPClassifier(), 300_000)
    model = AutoMLPClassifier(time_limit=0.5, random_state=0).fit(X, y)
    assert model.stop_reason_ == "time_limit"
    assert "time limit" in model.summary()
    assert np.isfinite(model.predict_proba(X[:100])).all()


def test_a_few_columns_are_found_among_many_of_noise():
    X = np.random.default_rng(0).standard_normal((1400, 300))
    y = X[:, 7] - X[:, 100] + 2 * np.cos(2 * X[:, 250])
    model = AutoMLPRegressor(cv=2, random_state=0).fit(X[:400], y[:400])
    assert model.score(X[400:], y[400:]) > 0.9
    assert sum(c["share"] for c in model.choices_ if "screened" in c["recipe"]) > 0.9


def test_screening_does_not_flatter_the_folds():
    rng = np.random.default_rng(0)
    model = AutoMLPClassifier(random_state=0).fit(rng.random((80, 500)), np.arange(80) % 2)
    assert "screened plain" in model.summary()
    assert model.validation_loss_ > 0.64  # of at best log 2, and less what the blend fits by chance


def test_screening_has_the_right_level_and_sees_rare_values():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((500, 2000)), rng.standard_normal((500, 1))
    assert 0.01 < np.mean(screening._chances(X, y) < 0.05) < 0.06
    X[:, 3], X[:, 4], X[:, 5] = y[:, 0] > 1.8, y[:, 0] > -1.8, 1
    y[::9] = np.nan
    assert np.flatnonzero(screening.telling_inputs(X[:, :20], y)).tolist() == [3, 4]


def test_intervals_in_time_allow_for_the_worst_recent_period():
    rng = np.random.default_rng(0)
    X, is_stormy = rng.standard_normal((3000, 2)), np.arange(3000) // 300 % 5 == 4
    y = X[:, 0] + np.where(is_stormy, 1, 0.2) * rng.standard_normal(3000)
    model = AutoMLPRegressor(cv=TimeSeriesSplit(5, test_size=300), random_state=0)
    low, high = model.fit(X[:2700], y[:2700]).predict_interval(X[2700:]).T
    assert 0.8 < np.mean((low < y[2700:]) & (y[2700:] < high)) < 0.95
