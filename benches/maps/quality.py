"""The maps' errors beside MiniSom's and XPySom's, their clusters, and SOM + LM beside its parts.

    python -m benches.maps.quality [errors] [clusters] [hybrid]

It reads the public data sets in $PYNEURO_DATA. Every model gets standardised inputs.
"""

import os
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.stats import gmean
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from pyneuro import MLPClassifier, SelfOrganizingMap, SOMLMClassifier

SIDE, EPOCHS, MOST_ROWS = 12, 10, 2000


def tables(folder):
    for path in sorted((Path(os.environ["PYNEURO_DATA"]) / folder).glob("*.csv")):
        table = pd.read_csv(path)
        yield path.stem, table.drop(columns="target").to_numpy(float), table["target"].to_numpy()


def split(X, y, seed):
    """75/25, with at most MOST_ROWS rows to train on."""
    size = min(len(X) * 3 // 4, MOST_ROWS)
    X, X_test, y, y_test = train_test_split(X, y, train_size=size, random_state=seed, stratify=y)
    scaler = StandardScaler().fit(X)
    return scaler.transform(X), scaler.transform(X_test), y, y_test


def ours(algorithm, **options):
    def train(X):
        model = SelfOrganizingMap(
            (SIDE, SIDE), "rect", algorithm, EPOCHS, random_state=0, **options
        )
        return model.fit(X).weights_

    return train


def minisom(rule, **options):
    from minisom import MiniSom

    def train(X):
        peer = MiniSom(SIDE, SIDE, X.shape[1], random_seed=0, **options)
        if rule == "online":
            peer.train(X, EPOCHS * len(X), random_order=True)
        else:
            peer.train_batch_offline(X, EPOCHS)
        return peer.get_weights()

    return train


def xpysom(X):
    from xpysom import XPySom

    peer = XPySom(SIDE, SIDE, X.shape[1], random_seed=0, xp=np)
    peer.train(X, EPOCHS)
    return peer.get_weights()


def both_errors(weights, X):
    distances = cdist(X, weights.reshape(SIDE * SIDE, -1))
    best, second = np.moveaxis(np.divmod(distances.argsort(1)[:, :2], SIDE), 2, 0)
    return distances.min(1).mean(), np.mean(abs(best - second).max(0) > 1)


def errors():
    usual, online, batch = minisom("online"), ours("online"), ours("batch")
    pairs = {
        "online / MiniSom": (online, usual),
        "batch / MiniSom": (batch, usual),
        "batch / MiniSom's batch rule": (batch, minisom("batch")),
        "batch / XPySom": (batch, xpysom),
        "batch to radius 0.6 / XPySom": (ours("batch", final_radius=0.6), xpysom),
        "online to radius 1 / MiniSom, sigma 3": (
            ours("online", final_radius=1),
            minisom("online", sigma=3),
        ),
    }
    found = {train: [] for pair in pairs.values() for train in pair}
    for _, X, y in tables("classification"):
        X, X_test, *_ = split(X, y, 0)
        for train, results in found.items():
            weights = train(X)
            results.append([both_errors(weights, X), both_errors(weights, X_test)])
    print(
        "| pair | rows | quantisation ratio | topographic | the peer's | sets with both no higher |"
    )
    for name, pair in pairs.items():
        for part, rows in enumerate(["training", "held out"]):
            mine, theirs = (np.array(found[train])[:, part] for train in pair)
            ratio, wins = gmean(mine[:, 0] / theirs[:, 0]), (mine <= theirs).all(1).sum()
            topographic = f"{mine[:, 1].mean():.3f} | {theirs[:, 1].mean():.3f}"
            print(f"| {name} | {rows} | {ratio:.3f} | {topographic} | {wins} of {len(mine)} |")


def clusters():
    print("| set | batch | the worst of ten 80% samples | the worst of ten online | 'auto' finds |")
    for name, X, y in tables("clusters"):

        def score(rows, X=X, y=y, **options):
            model = SelfOrganizingMap(n_clusters=len(set(y)), **options)
            return adjusted_rand_score(y[rows], model.fit_predict(X[rows]))

        every = np.arange(len(X))
        samples = [
            np.random.default_rng(s).permutation(every)[: len(X) * 4 // 5] for s in range(10)
        ]
        online = min(score(every, algorithm="online", random_state=s) for s in range(10))
        count = SelfOrganizingMap(n_clusters="auto").fit_predict(X).max() + 1
        scores = f"{score(every):.3f} | {min(map(score, samples)):.3f} | {online:.3f}"
        print(f"| {name} | {scores} | {count} of {len(set(y))} |")


def hybrid():
    shared = {"hidden_layer_sizes": 10, "activation": "tanh"}
    models = {
        "SOM + LM": SOMLMClassifier(),
        "LM": MLPClassifier(**shared, solver="lm", alpha=0.5, tol=1e-3),
        # A batch's penalty is added to its own loss, so this is about as strong as the others'.
        "backpropagation": MLPClassifier(
            **shared,
            solver="sgd",
            batch_size=32,
            learning_rate_init=0.02,
            alpha=0.02,
            max_iter=2000,
        ),
    }
    records = []
    for name, X, y in tables("classification"):
        for seed in range(5):
            X_train, X_test, y_train, y_test = split(X, y, seed)
            for kind, model in models.items():
                start = time.process_time()
                model.set_params(random_state=seed).fit(X_train, y_train)
                seconds, error = time.process_time() - start, 1 - model.score(X_test, y_test)
                records.append((name, kind, error, model.n_iter_, seconds))
    table = pd.DataFrame(records, columns=["set", "model", "error", "epochs", "seconds"])
    means = table.groupby(["set", "model"]).mean().unstack()
    means.loc["geometric mean"] = means.apply(gmean)
    print(means.round(4).to_string())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or ["errors", "clusters", "hybrid"]:
        {"errors": errors, "clusters": clusters, "hybrid": hybrid}[part]()
