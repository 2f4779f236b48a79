"""Each public call beside its scikit-learn counterpart, on inputs that nothing was tuned to.

    python -m benches.survey [WORD ...]

It prints the narrowest leads first, and then the growth of time and memory at ten times the rows.
Words pick the jobs whose names hold them.
"""

import ctypes
import functools
import re
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import cluster, discriminant_analysis, feature_selection, linear_model, naive_bayes
from sklearn import neural_network as nn
from sklearn.base import clone, is_regressor

import pyneuro as pn
from benches import data

FEW = {"max_iter": 3, "random_state": 0}
PAIRS = {
    "MLPClassifier": (pn.MLPClassifier(47, **FEW), nn.MLPClassifier(47, **FEW)),
    "MLPRegressor, L-BFGS": (
        pn.MLPRegressor((19, 5), solver="lbfgs", **FEW),
        nn.MLPRegressor(hidden_layer_sizes=(19, 5), solver="lbfgs", **FEW),
    ),
    "DeltaRuleClassifier": (pn.DeltaRuleClassifier(**FEW), linear_model.SGDClassifier(**FEW)),
    "NaiveBayes": (pn.NaiveBayes(), naive_bayes.GaussianNB()),
    "GaussianBayes": (
        pn.GaussianBayes(),
        discriminant_analysis.QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=0.1),
    ),
    "GaussianBayes, tied": (
        pn.GaussianBayes(covariance="tied"),
        discriminant_analysis.LinearDiscriminantAnalysis("lsqr"),
    ),
    "SwarmClustering": (
        pn.SwarmClustering(7, random_state=0),
        cluster.KMeans(7, n_init=10, random_state=0),
    ),
    "TermSelector": (
        pn.TermSelector(k=1),
        feature_selection.SelectKBest(feature_selection.chi2, k=1),
    ),
}
# rows, columns, form
INPUTS = [
    (61, 3, "float64"),
    (30_011, 1, "float64"),
    (20_003, 23, "float32"),
    (20_003, 23, "Fortran"),
    (20_003, 23, "frame"),
    (20_003, 23, "integers"),
    (601, 1201, "float64"),
]
CALLS = ("predict", "predict_proba", "predict_log_proba", "decision_function", "transform")


def seconds(job):
    """The best of a few calls, once the last contestant's threads have stopped spinning."""
    time.sleep(0.12)
    times = []
    while len(times) < 2 or (sum(times) < 0.06 and len(times) < 30):
        started = time.perf_counter()
        job()
        times.append(time.perf_counter() - started)
        if times[-1] > 0.5:
            break
    return min(times)


def table(model, rows, columns, form):
    make = data.regression if is_regressor(model) else data.classification
    X, y = make(rows, columns, 1 if is_regressor(model) else 3, np.float64)
    if isinstance(model, pn.TermSelector):
        X = np.floor(abs(X))
        return sparse.csr_array(X) if form == "float64" else as_form(X, y, form)[0], y
    return as_form(X, y, form)


def as_form(X, y, form):
    if form == "frame":
        labels = y if y.dtype.kind == "f" else np.array(["low", "middle", "high"])[y]
        return pd.DataFrame(X).add_prefix("x"), pd.Series(labels)
    forms = {
        "float32": np.float32,
        "Fortran": np.asfortranarray,
        "integers": lambda X: np.int32(9 * X),
    }
    return forms.get(form, np.asarray)(X), y


def jobs_of(model, X, y, path):
    ours = type(model).__module__.startswith("pyneuro")
    jobs = {"fit": lambda: model.fit(X, y)}
    for name in filter(lambda name: hasattr(model, name), CALLS):
        jobs[name] = lambda name=name: getattr(model, name)(X)
        jobs[f"{name}, one row"] = lambda name=name, row=X[:1]: getattr(model, name)(row)
    if hasattr(model, "score"):
        jobs["score"] = lambda: model.score(X, y)
    jobs["save"] = lambda: (pn.save if ours else joblib.dump)(model, path)
    jobs["load"] = lambda: (pn.load if ours else joblib.load)(path)
    if hasattr(model, "partial_fit"):
        jobs["partial_fit"] = lambda: model.partial_fit(X, y)
    return jobs


def start_up():
    def run(code):
        return seconds(lambda: subprocess.run([sys.executable, "-c", code], check=True))

    theirs = run("from sklearn.neural_network import MLPClassifier")
    yield "import MLPClassifier", run("from pyneuro import MLPClassifier"), theirs


def races(words, folder):
    for name, pair in PAIRS.items():
        for shape in INPUTS:
            X, y = table(pair[0], *shape)
            ours, theirs = (jobs_of(clone(m), X, y, folder / str(id(m))) for m in pair)
            for call in (call for call in ours if call in theirs):
                title = f"{name}.{call}, {shape[0]} x {shape[1]} {shape[2]}"
                if all(word in title for word in words):
                    yield title, seconds(ours[call]), seconds(theirs[call])
                elif call in ("fit", "save") and any(word in name for word in words):
                    ours[call](), theirs[call]()
    if not words:
        yield from start_up()


def megabytes(job):
    """The peak of resident memory during the job, above that before it. For glibc."""

    def status(name):
        return int(re.search(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000

    ctypes.CDLL(None).malloc_trim(0)  # or the job would reuse pages that are already counted
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = status("VmRSS")
    job()
    return status("VmHWM") - before


def growth():
    others = [pn.ELMClassifier(), pn.SelfOrganizingMap((9, 11), max_iter=3)]
    for model in [ours for ours, _ in PAIRS.values()] + others:
        tables = [table(model, rows, 13, "float32") for rows in (200_000, 2_000_000)]
        small, large = (functools.partial(model.fit, *xy) for xy in tables)
        memory = megabytes(large)
        print(
            f"{type(model).__name__}: {seconds(large) / seconds(small):.1f} times the time for 10 "
            f"times the rows, and {memory:.0f} MB beside their {tables[1][0].nbytes / 1e6:.0f}"
        )


def main():
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        found = sorted(races(sys.argv[1:], Path(folder)), key=lambda row: row[2] / row[1])
    for title, ours, theirs in found:
        print(f"{theirs / ours:7.2f}x {1000 * ours:9.3f} ms  {title}")
    if not sys.argv[1:]:
        growth()


if __name__ == "__main__":
    main()
