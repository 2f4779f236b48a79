import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_selection import chi2

from pyneuro.text import score_terms


def documents(rows, terms, classes):
    """0.1% filled."""
    rng = np.random.default_rng(0)
    X = sparse.random_array((rows, terms), density=0.001, format="csr", rng=rng)
    X.data = np.ceil(3 * X.data)
    return X, rng.integers(classes, size=rows)


def baseline_chi2(X, y):
    """The largest chi-square over the classes, from one sparse product."""
    n, sizes = len(y), np.bincount(y)[:, None]
    present = type(X)((X.data != 0, X.indices, X.indptr), X.shape)
    member = sparse.csr_array((np.ones(n, np.int32), (y, np.arange(n))))
    a = (member @ present).toarray().astype(float)
    found = a.sum(0)
    best = ((a * n - sizes * found) ** 2 / (sizes * (n - sizes))).max(0)
    return best * n / np.maximum(found * (n - found), 1)


@pytest.mark.parametrize(
    ("shape", "form", "method"),
    [
        ("100000x50000x20", "csr", "chi2"),
        ("100000x50000x20", "csr", "ig"),
        ("100000x50000x20", "csc", "chi2"),
        ("100000x50000x20", "unsorted int64", "chi2"),
        ("7001x30011x3", "csr", "chi2"),
        ("50000x100000x150", "csr", "chi2"),
    ],
)
def test_term_scores(race, shape, form, method):
    X, y = documents(*map(int, shape.split("x")))
    if form == "unsorted int64":  # as CountVectorizer leaves it
        order = np.random.default_rng(1).permutation(X.shape[1]).astype(np.int32)
        X = sparse.csr_array((X.data.astype(np.int64), order[X.indices], X.indptr), X.shape)
    X = X.tocsc() if form == "csc" else X
    own = X.copy()  # scikit-learn sorts the indices in place
    targets = (5, 8) if shape == "100000x50000x20" else (None, None)
    peers = {
        "SciPy baseline": (lambda: baseline_chi2(X, y), targets[0]),
        "scikit-learn chi2": (lambda: chi2(own, y), targets[1]),
    }
    race(lambda: score_terms(X, y, method), peers, 3)
    np.testing.assert_allclose(score_terms(X, y, "chi2"), baseline_chi2(X, y), atol=1e-9)
