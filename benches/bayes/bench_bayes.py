import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB, MultinomialNB

from benches.text.bench_terms import documents
from pyneuro import GaussianBayes, NaiveBayes

# pyneuro's model, scikit-learn's, and the targets for fitting and for probabilities
KINDS = {
    "naive": (NaiveBayes, GaussianNB, (20, 15)),
    "full": (GaussianBayes, QuadraticDiscriminantAnalysis, (8, 12)),
    "tied": (lambda: GaussianBayes("tied"), lambda: LinearDiscriminantAnalysis("lsqr"), None),
    "categorical": (lambda: NaiveBayes("all"), CategoricalNB, (20, 12)),
    "multinomial": (NaiveBayes, MultinomialNB, None),
    "bernoulli": (lambda: NaiveBayes(likelihood="bernoulli"), BernoulliNB, None),
}
TARGETED = ["naive", "full", "categorical"]
LARGE, SMALL = "1000000x20x5", "768x8x2"
CASES = [
    *((kind, shape, "array") for kind in [*TARGETED, "tied"] for shape in (LARGE, SMALL)),
    *((kind, LARGE, "frame") for kind in TARGETED),
    *((kind, LARGE, "float32") for kind in TARGETED[:2]),
    *((kind, shape, "array") for kind in TARGETED for shape in ("50001x33x40", "20000x200x10")),
    ("multinomial", "100000x50000x20", "sparse"),
    ("bernoulli", "100000x50000x20", "sparse"),
]


def table(kind, shape, form):
    """A "frame" has text labels too."""
    rows, columns, classes = map(int, shape.split("x"))
    if form == "sparse":
        return documents(rows, columns, classes)
    rng = np.random.default_rng(0)
    y = rng.integers(classes, size=rows)
    X = rng.standard_normal((rows, columns)) + 0.3 * rng.standard_normal((classes, columns))[y]
    if kind == "categorical":
        X = (3 * X).astype(int) % 8
    if form == "frame":
        names = np.array([f"class {c}" for c in range(classes)], dtype=object)
        return pd.DataFrame(X).add_prefix("x"), names[y]
    return X.astype(np.float32) if form == "float32" else X, y


@pytest.mark.parametrize("job", ["fit", "probabilities"])
@pytest.mark.parametrize(("kind", "shape", "form"), CASES, ids=[",".join(case) for case in CASES])
def test_bayes(race, kind, shape, form, job):
    X, y = table(kind, shape, form)
    make_ours, make_theirs, targets = KINDS[kind]
    ours, theirs = make_ours().fit(X, y), make_theirs().fit(X, y)
    target = targets and {LARGE: targets[job != "fit"], SMALL: 3}.get(shape)
    if job == "fit":
        race(lambda: ours.fit(X, y), {"scikit-learn": (lambda: theirs.fit(X, y), target)}, 3)
    else:
        peer = lambda: theirs.predict_proba(X), target
        race(lambda: ours.predict_proba(X), {"scikit-learn": peer}, 3)
    if isinstance(ours, GaussianBayes):
        ours.set_params(shrinkage=0).fit(X, y)
    tolerance = 1e-2 if form == "float32" else 1e-7  # scikit-learn then sums in float32
    np.testing.assert_allclose(
        ours.predict_proba(X[:5000]), theirs.predict_proba(X[:5000]), atol=tolerance
    )


def test_naive_fit_beside_mlpack(race):
    mlpack = pytest.importorskip("mlpack")
    X, y = table("naive", LARGE, "array")
    race(lambda: NaiveBayes().fit(X, y), {"mlpack": (lambda: mlpack.nbc(training=X, labels=y), 2)})
    theirs = mlpack.nbc(training=X, labels=y, test=X[:5000])["predictions"]
    assert np.mean(NaiveBayes().fit(X, y).predict(X[:5000]) == theirs) > 0.999


@pytest.mark.parametrize("kind", TARGETED)
def test_bayes_one_row(race, kind):
    X, y = table(kind, SMALL, "array")
    ours, theirs, row = KINDS[kind][0]().fit(X, y), KINDS[kind][1]().fit(X, y), X[:1]
    race(lambda: ours.predict(row), {"scikit-learn": (lambda: theirs.predict(row), None)})
    assert ours.predict(row) == theirs.predict(row)
