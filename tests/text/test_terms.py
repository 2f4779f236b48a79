import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.stats import chi2_contingency
from sklearn.feature_selection import mutual_info_classif
from sklearn.pipeline import make_pipeline

import pyneuro
from pyneuro import ELMClassifier, MLPClassifier, TermSelector
from pyneuro.text import score_terms
from tests.bayes.data import counts, scattered

METHODS = ["ig", "chi2", "mi", "df"]


def one_term(a, b, c, d):
    """With the term: a of class 1 and b of class 0. Without it: c and d."""
    sizes = [a, b, c, d]
    return sparse.csr_array(np.repeat([1, 1, 0, 0], sizes)[:, None]), np.repeat([1, 0, 1, 0], sizes)


@pytest.mark.parametrize(
    ("table", "chi2", "ig", "mi"),
    [
        ((30, 10, 20, 40), 16.6667, 0.124511, 0.405465),
        ((49, 27652, 141, 774106), 284.286, 0.00011054, 2.010371),
    ],
)
def test_check_values(table, chi2, ig, mi):
    found = [score_terms(*one_term(*table), method)[0] for method in METHODS]
    assert_allclose(found, [ig, chi2, mi, table[0] + table[1]], rtol=4e-5)


def test_a_common_word_can_beat_an_exclusive_one():
    X = np.c_[np.arange(20) < 15, np.arange(20) < 3]
    assert_allclose(score_terms(X, np.arange(20) >= 10, "chi2"), [6.67, 3.53], atol=0.005)


@given(rows=st.integers(40, 900), classes=st.integers(2, 6))
def test_scores_match_scipy_scikit_learn_and_the_formula(rows, classes):
    X, y = counts(rows + rows // 2, 8, classes, rows)
    X, y = X[:rows], y[:rows]
    X[0], X[1] = 0, 1
    present, member = X > 0, y[:, None] == np.unique(y)
    chi2 = np.array(
        [
            [
                chi2_contingency(np.bincount(2 * t + c, minlength=4).reshape(2, 2), False)[0]
                for t in present.T
            ]
            for c in member.T
        ]
    )
    with np.errstate(divide="ignore"):
        mi = np.log(1.0 * member.T @ present * rows / np.outer(member.sum(0), present.sum(0)))
    X = sparse.csr_array(X)
    for method, by_class in (("chi2", chi2), ("mi", mi)):
        assert_allclose(score_terms(X, y, method, "max"), by_class.max(0), atol=1e-12)
        assert_allclose(score_terms(X, y, method, "avg"), member.mean(0) @ by_class, atol=1e-12)
    nats = mutual_info_classif(present, y, discrete_features=True)
    assert_allclose(score_terms(X, y, "ig"), nats / np.log(2), atol=1e-12)
    assert_array_equal(score_terms(X, y, "df"), present.sum(0))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("aggregate", ["max", "avg"])
def test_a_word_in_no_document_scores_zero(method, aggregate):
    X, y = counts()
    X[:, 3], X[:, 4] = 0, 1
    scores = score_terms(scattered(X), y, method, aggregate)
    assert scores[3:5].tolist() == [0, len(y) * (method == "df")]


@pytest.mark.parametrize("dtype", "? i1 u1 i2 u2 i4 u4 i8 u8 f4 f8 g".split())  # noqa: SIM905
@pytest.mark.parametrize("index", ["i4", "i8"])
def test_every_way_to_store_a_matrix_gives_the_same_scores(dtype, index):
    X, y = counts()
    expected = score_terms(X, y)
    by_columns = scattered(X.T).T
    for stored in (sparse.csr_matrix(X), sparse.csc_array(X), scattered(X), by_columns):
        stored.data = stored.data.astype(dtype)
        stored.indices, stored.indptr = stored.indices.astype(index), stored.indptr.astype(index)
        before = stored.indices.copy()
        assert_array_equal(score_terms(stored, y), expected)
        assert_array_equal(stored.indices, before)
    for other in (X.astype(dtype), sparse.coo_array(X), pd.DataFrame(X), X.tolist(), -X):
        assert_array_equal(score_terms(other, y), expected)


def test_entries_that_cancel_are_absent():
    X = sparse.csr_array(([2, -2, 1], [0, 0, 0], [0, 2, 3]), (2, 1))
    assert score_terms(X, [0, 1], "df").tolist() == [1]


@pytest.mark.parametrize("store", [sparse.csr_array, sparse.csc_array, np.asarray])
def test_a_matrix_cut_among_threads_is_counted_whole(store):
    X, y = counts(9000, 300, 7)
    expected = [(X[y == c] > 0).sum(0) for c in range(7)]
    assert_array_equal(TermSelector().fit(store(X), y).document_count_, expected)


def test_counts_pass_sixteen_bits():
    X, y = one_term(70_000, 3, 0, 2)
    assert TermSelector().fit(X, y).document_count_.tolist() == [[3], [70_000]]


def test_a_huge_sparse_matrix_is_never_made_dense():
    X = sparse.eye_array(1_000_000, format="csr")
    assert score_terms(X, np.arange(1_000_000) % 2, "df").sum() == 1_000_000
    with pytest.raises(ValueError, match=r"1,000 classes and 1,000,000 columns need 8\.0 GB"):
        score_terms(X, np.arange(1_000_000) % 1000)


@pytest.mark.parametrize("store", [sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize(
    ("array", "at", "value"),
    [("indices", 0, -1), ("indices", 5, 10**6), ("indices", -1, 10**6), ("indptr", 3, 10**7)],
)
def test_a_damaged_matrix_is_refused(store, array, at, value):
    X, y = counts()
    X = store(X)
    getattr(X, array)[at] = value
    with pytest.raises(ValueError, match="damaged"):
        score_terms(X, y)


def kept(X, y, *arguments, **options):
    return TermSelector(*arguments, **options).fit(X, y).get_support(indices=True).tolist()


def test_terms_are_kept_by_count_share_or_threshold():
    X, y = np.arange(6)[:, None] < [2, 5, 0, 3, 3, 1, 3, 1, 1, 1], [0, 1] * 3
    assert kept(X, y, "df") == [1]
    assert kept(X, y, "df", k=3) == kept(X, y, "df", k=0.3) == [1, 3, 4]
    assert kept(X, y, "df", threshold=2) == [0, 1, 3, 4, 6]
    assert kept(X, y, "df", k=4, threshold=4) == [1]
    assert kept(X, y, "df", k=99) == kept(X, y, "df", k=1.0) == list(range(10))
    assert 2 not in kept(X, y, "mi", "avg", k=9)


def test_batches_make_one_fit_and_a_file_keeps_it(tmp_path):
    X, y = counts()
    X, y = pd.DataFrame(X).add_prefix("word"), np.array(list("abcd"))[y]
    whole, model = TermSelector("chi2", "avg", 5).fit(X, y), TermSelector("chi2", "avg", 5)
    for rows in np.array_split(np.argsort(y), 7):
        pyneuro.save(model.partial_fit(X.iloc[rows], y[rows]), tmp_path / "model")
        model = pyneuro.load(tmp_path / "model")
    assert_array_equal(model.scores_, whole.scores_)
    best = X.columns[np.sort(np.argsort(-whole.scores_)[:5])]
    assert model.get_feature_names_out().tolist() == best.tolist()
    assert_array_equal(model.transform(X), X[best])


@pytest.mark.parametrize("network", [MLPClassifier(16), ELMClassifier(60)], ids=repr)
def test_networks_take_the_sparse_result(network):
    X, y = counts(600, 200)
    X = sparse.csr_matrix(X)
    model = make_pipeline(TermSelector(k=30), network.set_params(random_state=0))
    assert model.fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.9
    assert sparse.issparse(model[0].transform(X))
