import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax
from scipy.stats import multivariate_normal
from sklearn.datasets import load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis

from pyneuro import GaussianBayes
from tests.bayes.data import normal_classes

both = pytest.mark.parametrize("covariance", ["full", "tied"])


@pytest.mark.parametrize(("columns", "classes"), [(1, 2), (3, 2), (7, 3), (20, 5), (67, 3)])
def test_it_is_qda_and_lda_without_shrinkage(isa, columns, classes):
    X, y = normal_classes(3001, columns, classes)
    ours, qda = GaussianBayes(shrinkage=0).fit(X, y), QuadraticDiscriminantAnalysis().fit(X, y)
    assert_allclose(ours.predict_proba(X), qda.predict_proba(X), atol=1e-10)
    assert_allclose(ours.decision_function(X), qda.decision_function(X), atol=1e-9)
    assert_array_equal(ours.predict(X), qda.predict(X))
    ours, lda = GaussianBayes("tied", 0).fit(X, y), LinearDiscriminantAnalysis("lsqr").fit(X, y)
    assert_allclose(ours.predict_proba(X), lda.predict_proba(X), atol=1e-10)
    assert_allclose(ours.covariance_, lda.covariance_, atol=1e-12)
    assert_allclose(ours.means_, lda.means_, atol=1e-12)


def test_given_priors_are_qdas():
    X, y = normal_classes()
    expected = QuadraticDiscriminantAnalysis(priors=[0.1, 0.6, 0.3]).fit(X, y).predict_proba(X)
    for priors in ([0.1, 0.6, 0.3], {2: 0.3, 0: 0.1, 1: 0.6}):
        ours = GaussianBayes(shrinkage=0, priors=priors).fit(X, y)
        assert_allclose(ours.predict_proba(X), expected, atol=1e-10)


@given(
    rows=st.integers(150, 2500),
    columns=st.integers(1, 19),
    classes=st.integers(2, 4),
    dtype=st.sampled_from(["f4", "f8"]),
    order=st.sampled_from("CF"),
)
def test_weighted_moments_are_numpys(isa, rows, columns, classes, dtype, order):
    X, y = normal_classes(rows, columns, classes, rows)
    X, weight = X.astype(dtype, order), np.random.default_rng(0).gamma(2, size=rows)
    weight[::7] = 0
    model = GaussianBayes(shrinkage=0).fit(X, y, weight)
    for c in range(classes):
        own, weights = X[y == c].astype(float), weight[y == c]
        assert_allclose(model.means_[c], np.average(own, 0, weights), atol=1e-12)
        assert_allclose(model.covariance_[c], np.cov(own.T, aweights=weights, ddof=0), atol=1e-10)


@both
@pytest.mark.parametrize("shrinkage", ["auto", 0.3])
def test_log_probabilities_are_those_of_its_normals_far_out_too(covariance, shrinkage):
    X, y = normal_classes(60)
    model = GaussianBayes(covariance, shrinkage).fit(X, y)
    X = X * 200
    matrices = np.broadcast_to(model.covariance_, (3, 5, 5))
    joint = [
        multivariate_normal(*pair).logpdf(X) for pair in zip(model.means_, matrices, strict=True)
    ]
    expected = log_softmax(np.transpose(joint) + np.log(model.class_prior_), axis=1)
    assert expected.min() < -800
    assert_allclose(model.predict_log_proba(X), expected, rtol=1e-8, atol=1e-8)


def test_a_given_shrinkage_mixes_in_the_pooled_diagonal():
    X, y = normal_classes()
    own, pooled = (GaussianBayes(kind, 0).fit(X, y).covariance_ for kind in ("full", "tied"))
    expected = 0.75 * own + 0.25 * np.diag(np.diag(pooled))
    assert_allclose(GaussianBayes(shrinkage=0.25).fit(X, y).covariance_, expected, atol=1e-12)


@both
def test_automatic_shrinkage_is_free_of_units_and_fades_with_rows(covariance):
    X, y = normal_classes(60)
    few, moved = GaussianBayes(covariance).fit(X, y), X * [1e-8, 1, 3, 1e7, -2] + [0, 50, 0, 0, 1]
    assert_allclose(
        GaussianBayes(covariance).fit(moved, y).predict_proba(moved),
        few.predict_proba(X),
        atol=1e-9,
    )
    many = GaussianBayes(covariance).fit(*normal_classes(60_000))
    assert many.shrinkage_.max() < 0.01 < 0.2 < few.shrinkage_.min()


def test_automatic_shrinkage_helps_on_few_rows_of_many_columns():
    X, y = load_wine(return_X_y=True)
    scores = [GaussianBayes(shrinkage=s).fit(X[::5], y[::5]).score(X, y) for s in ("auto", 0)]
    assert scores[0] > 0.93 > 0.8 > scores[1]


def test_repeated_columns_favour_no_class():
    X, y = normal_classes(2000)
    y[:1500] = 0
    repeated = np.tile(X, 6)
    once, often = (GaussianBayes().fit(x, y).predict_proba(x) for x in (X, repeated))
    assert_allclose(often, once, atol=0.03)


def test_a_tight_class_keeps_its_own_spread():
    rng = np.random.default_rng(0)
    y = np.arange(200) % 2
    X = rng.standard_normal((200, 3)) * np.where(y, 1, 1e-3)[:, None]
    assert_allclose(np.diag(GaussianBayes().fit(X, y).covariance_[0]), 1e-6, rtol=0.5)


@both
@pytest.mark.parametrize("shrinkage", ["auto", 0])
def test_singular_covariances_fit(covariance, shrinkage):
    X, y = normal_classes()
    plain = GaussianBayes(covariance, shrinkage).fit(X, y).predict(X)
    repeated = np.c_[X, X[:, 0], X[:, 1] - X[:, 2]]
    model = GaussianBayes(covariance, shrinkage)
    assert np.mean(model.fit(repeated, y).predict(repeated) == plain) > 0.93
    assert model.fit(np.c_[X, y], y).score(np.c_[X, y], y) == 1
    assert model.fit(X[-3:], [0, 1, 2]).predict(X[-3:]).tolist() == [0, 1, 2]


@both
def test_a_far_class_does_not_blur_the_near_ones(covariance):
    X, y = normal_classes()
    near, far = (X + shift * (y == 2)[:, None] for shift in (100, 1e9))
    expected = GaussianBayes(covariance).fit(near, y).predict_proba(near)
    assert_allclose(GaussianBayes(covariance).fit(far, y).predict_proba(far), expected, atol=1e-5)


def test_too_many_columns_are_refused_at_once():
    with pytest.raises(ValueError, match=r"30,000 x 30,000 matrix.*NaiveBayes"):
        GaussianBayes().fit(np.ones((4, 30_000)), [0, 1, 0, 1])


def test_partial_fit_keeps_its_kind_of_covariance():
    model = GaussianBayes().fit(*normal_classes())
    with pytest.raises(ValueError, match="another kind of covariance"):
        model.set_params(covariance="tied").partial_fit(*normal_classes())
