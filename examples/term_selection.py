"""How many terms does a text classifier need, and which score picks them best?

Usage: python examples/term_selection.py TRAIN TEST [PICTURE]

Each line of TRAIN and TEST is a label, a tab and a text, as in Reuters R8. They may be gzipped.
The picture needs Matplotlib: pip install ".[plot]".
"""

import csv
import sys

import pandas as pd
from matplotlib.figure import Figure
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.pipeline import make_pipeline

from pyneuro import ELMClassifier, MLPClassifier, NaiveBayes, TermSelector

SCORES = {
    "ig": "information gain",
    "chi2": "chi-square",
    "df": "document frequency",
    "mi": "mutual information",
}
SHARES = [0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0]


def read(path: str) -> pd.DataFrame:
    options = {"quoting": csv.QUOTE_NONE, "dtype": str, "na_filter": False}
    return pd.read_csv(path, sep="\t", names=["label", "text"], **options)


def main(train_path: str, test_path: str, picture: str = "term_selection.png") -> None:
    train, test = read(train_path), read(test_path)
    words = CountVectorizer()
    X, X_test = words.fit_transform(train["text"]), words.transform(test["text"])

    def accuracy(*steps: object) -> float:
        return 100 * make_pipeline(*steps).fit(X, train["label"]).score(X_test, test["label"])

    sizes = [max(round(share * X.shape[1]), 1) for share in SHARES]
    curves = pd.DataFrame(
        {
            name: [accuracy(TermSelector(method, k=size), NaiveBayes()) for size in sizes]
            for method, name in SCORES.items()
        },
        index=pd.Index(sizes, name="terms"),
    )
    print(f"Naive Bayes, % right of {len(test)} test documents\n{curves.round(1)}\n")
    figure = Figure(layout="constrained")
    curves.plot(ax=figure.subplots(), logx=True, marker="o", ylabel="test accuracy (%)", grid=True)
    figure.savefig(picture)

    # The networks take the sparse matrix as it is.
    mlp = MLPClassifier(64, learning_rate_init=0.01, early_stopping=True)
    for network in (mlp, ELMClassifier(1000)):
        network.set_params(random_state=0)
        few, every = (accuracy(TermSelector(k=k), TfidfTransformer(), network) for k in (0.02, 1.0))
        print(f"{type(network).__name__}: {few:.1f}% with 2% of the terms, {every:.1f}% with all")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*sys.argv[1:])
