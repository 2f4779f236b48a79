"""AutoMLP's accuracy beside its peers, on the public data sets in $PYNEURO_DATA.

    python -m benches.quality [--splits 3] [--realmlp-splits 1] [PART ...]

Every fit runs on one thread, in parallel processes, and is timed by its CPU time. All models have
their default settings. The peers get standardised inputs and targets.
"""

import argparse
import logging
import multiprocessing
import os
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import ensemble, linear_model, metrics, neural_network
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

import pyneuro

# No choice of recipe was made on these.
SET_APART = {"pendigits", "segment", "vehicle", "energy", "yacht"}
GAL_RMSE = {"concrete": 4.82, "energy": 0.54, "yacht": 0.67, "power_plant": 4.01, "kin8nm": 0.08}
BASE = "scikit-learn MLP"


def data_folder():
    if not os.environ.get("PYNEURO_DATA"):
        raise SystemExit("Set PYNEURO_DATA to the folder of public data sets.")
    return Path(os.environ["PYNEURO_DATA"])


def load(task, name):
    table = pd.read_csv(data_folder() / task / f"{name}.csv")
    return table.drop(columns="target").to_numpy(float), table["target"].to_numpy()


def new_model(who, classifies, seed):
    kind = "Classifier" if classifies else "Regressor"
    if who == "RealMLP":
        import pytabkit

        logging.disable(logging.WARNING)
        return getattr(pytabkit, f"RealMLP_TD_{kind}")(device="cpu", n_threads=1, random_state=seed)
    if who == "LM 8-10-1":
        return pyneuro.MLPClassifier(
            10, "tanh", solver="lm", early_stopping=True, random_state=seed
        )
    module, name = {
        "AutoMLP": (pyneuro, f"AutoMLP{kind}"),
        BASE: (neural_network, f"MLP{kind}"),
        "boosted trees": (ensemble, f"HistGradientBoosting{kind}"),
        "logistic regression": (linear_model, "LogisticRegression"),
    }[who]
    return getattr(module, name)(random_state=seed)


def interval_score(y, low, high):
    """Of a 90% interval: its width, plus 20 times any miss."""
    return np.mean(high - low + 20 * np.maximum(np.maximum(low - y, y - high), 0))


def measure(job):
    warnings.simplefilter("ignore")
    who, name, seed, classifies, (X, X_new, y, y_new) = job
    unit, centre = 1, 0
    if who not in ("AutoMLP", "LM 8-10-1"):
        scale = StandardScaler().fit(X).transform
        X, X_new = scale(X), scale(X_new)
        unit, centre = (1, 0) if classifies else (y.std(), y.mean())
    model = new_model(who, classifies, seed)
    start = time.process_time()
    model.fit(X, y if classifies else (y - centre) / unit)
    row = {"model": who, "set": name, "split": seed, "seconds": time.process_time() - start}
    if classifies:
        p = model.predict_proba(X_new).astype(float)
        loss = metrics.log_loss(y_new, p / p.sum(1, keepdims=True), labels=np.unique(y))
        return row | {"error": np.mean(model.predict(X_new) != y_new), "log loss": loss}
    predicted = model.predict(X_new) * unit + centre
    row["error"] = metrics.root_mean_squared_error(y_new, predicted)
    if who == "AutoMLP":
        low, high = model.predict_interval(X_new).T
        # The rival is split conformal: each half of the test rows calibrates the other's width.
        misses, half = abs(y_new - predicted), np.arange(len(y_new)) % 2
        ranked = [np.sort(misses[half != k]) for k in (0, 1)]
        widths = np.array([r[min(int(np.ceil(0.9 * (len(r) + 1))), len(r)) - 1] for r in ranked])[
            half
        ]
        row["coverage"] = np.mean((low <= y_new) & (y_new <= high))
        row["interval score"] = interval_score(y_new, low, high)
        row["constant width"] = interval_score(y_new, predicted - widths, predicted + widths)
    return row


def show(title, table):
    print(f"\n{title}\n{table.to_string(float_format='{:.4g}'.format)}", flush=True)


def with_ratios(table):
    """Adds geometric means of the ratio to scikit-learn's MLP."""
    logs, apart = np.log(table.div(table[BASE], axis=0)), table.index.isin(SET_APART)
    means = {"ratio, all": logs, "ratio, tuned on": logs[~apart], "ratio, set apart": logs[apart]}
    return pd.concat([table, pd.DataFrame({k: np.exp(v.mean()) for k, v in means.items()}).T])


def main_sets(task, run, options):
    classifies, jobs = task == "classification", []
    for path in sorted((data_folder() / task).glob("*.csv")):
        X, y = load(task, path.stem)
        for seed in range(options.splits):
            split = train_test_split(X, y, random_state=seed, stratify=y if classifies else None)
            models = ["AutoMLP", BASE, "boosted trees"] + ["RealMLP"] * (
                seed < options.realmlp_splits
            )
            jobs += [(who, path.stem, seed, classifies, split) for who in models]
    found = run(jobs)

    def table(rows, measure):
        return rows.pivot_table(measure, "set", "model")

    usual = found[found["model"] != "RealMLP"]
    show(f"{task}: error, mean of {options.splits} splits", with_ratios(table(usual, "error")))
    if options.realmlp_splits:
        shared = found[found["split"] < options.realmlp_splits]
        show(
            f"The same, on the {options.realmlp_splits} with RealMLP",
            with_ratios(table(shared, "error")),
        )
    if classifies:
        show("Log loss", with_ratios(table(usual, "log loss")))
    else:
        ours = found[found["model"] == "AutoMLP"].groupby("set")
        show("90% intervals", ours[["coverage", "interval score", "constant width"]].mean())
    show("Seconds to fit all sets once", table(found, "seconds").sum())


def gal(run):
    jobs = []
    for name in GAL_RMSE:
        X, y = load("regression", name)
        lines = (data_folder() / "regression" / "splits" / f"{name}.txt").read_text().splitlines()
        for seed, line in enumerate(lines):
            new = np.isin(np.arange(len(y)), np.array(line.split(), int))
            jobs.append(("AutoMLP", name, seed, False, (X[~new], X[new], y[~new], y[new])))
    table = run(jobs).groupby("set")[["error", "coverage"]].mean()
    show("RMSE on Gal's 20 splits", table.assign(**{"his dropout network": pd.Series(GAL_RMSE)}))


def proben1(run):
    """The fit also gets the validation part, which Prechelt used only for stopping."""
    folder, jobs = data_folder() / "proben1", []
    for path in sorted(folder.glob("*.dt")):
        head = {
            k: int(v) for k, v in (line.split("=") for line in path.read_text().splitlines()[:7])
        }
        rows, inputs = np.loadtxt(path, skiprows=7), head["bool_in"] + head["real_in"]
        X, y, cut = rows[:, :inputs], rows[:, inputs:].argmax(1), -head["test_examples"]
        jobs += [
            ("AutoMLP", path.stem, seed, True, (X[:cut], X[cut:], y[:cut], y[cut:]))
            for seed in range(2)
        ]
    table = 100 * run(jobs).pivot_table("error", "set", "model")
    published = pd.read_csv(folder / "prechelt_results.csv").set_index(["table", "problem"])
    for number in (8, 10):
        table[f"his table {number}"] = published.loc[number, "test_class_err_pct_mean"].astype(
            float
        )
    table.loc["mean"] = table.mean()
    show("PROBEN1: test error in percent", table)


def pima(run):
    X, y = load("classification", "pima")
    jobs = [
        (who, "pima", seed, True, train_test_split(X, y, train_size=500, random_state=seed))
        for who in ("AutoMLP", "LM 8-10-1", "logistic regression")
        for seed in range(30)
    ]
    show(
        "Pima: accuracy on 30 splits of 500 and 268", 1 - run(jobs).groupby("model")["error"].mean()
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="classification, regression, gal, proben1 or pima")
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--realmlp-splits", type=int, default=1, help="0 leaves RealMLP out")
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with multiprocessing.get_context("spawn").Pool() as pool:

        def run(jobs):
            return pd.DataFrame(pool.map(measure, jobs, chunksize=1))

        for part in options.parts or ["classification", "regression", "gal", "proben1", "pima"]:
            if part in ("classification", "regression"):
                main_sets(part, run, options)
            else:
                {"gal": gal, "proben1": proben1, "pima": pima}[part](run)
