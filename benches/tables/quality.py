"""TableNetwork's accuracy beside boosted trees, on the tables in $PYNEURO_DATA.

python -m benches.tables.quality
"""

import warnings

import numpy as np
import pandas as pd
from sklearn import ensemble, metrics
from sklearn.model_selection import train_test_split

import pyneuro
from benches.quality import data_folder

# The file, its options, the target, columns that neither model gets, and the number of splits.
TABLES = [
    ("adult-train.csv.gz", {}, "column_15", [], 3),
    ("titanic.csv", {}, "survived", ["alive"], 10),
    ("vTargetMail_joined.csv.gz", {}, "BikeBuyer", ["CustomerKey"], 3),
    ("DMAddins_SampleData.xlsx", {"sheet": "Source Data"}, "BikeBuyer", ["ID"], 3),
    ("penguins.csv", {}, "species", [], 10),
    ("mpg.csv", {}, "mpg", ["name"], 10),
]


def losses(frame, target, seed):
    """The log loss, or for a target of floats the RMSE, on a random quarter."""
    y, classifies = frame[target], frame[target].dtype.kind != "f"
    train, test = train_test_split(
        frame.index, random_state=seed, stratify=y if classifies else None
    )
    found = {}
    for engine in ("auto", "microsoft"):
        model = pyneuro.TableNetwork(target, engine=engine, random_state=seed).fit(frame.loc[train])
        scores = model.evaluate(frame.loc[test])[target]["model"]
        found[engine] = scores["log_loss" if classifies else "rmse"]
    X = frame.drop(columns=target)
    X = X.astype({name: "category" for name in X if X[name].dtype.kind == "O"})
    if classifies:
        trees = ensemble.HistGradientBoostingClassifier(random_state=seed).fit(
            X.loc[train], y[train]
        )
        return found | {"trees": metrics.log_loss(y[test], trees.predict_proba(X.loc[test]))}
    trees = ensemble.HistGradientBoostingRegressor(random_state=seed).fit(X.loc[train], y[train])
    return found | {"trees": metrics.root_mean_squared_error(y[test], trees.predict(X.loc[test]))}


def main():
    warnings.simplefilter("ignore", pyneuro.tables.TableWarning)
    folder, rows = data_folder() / "tables", {}
    for name, options, target, dropped, splits in TABLES:
        frame = pyneuro.read_table(folder / name, **options).drop(columns=dropped)
        rows[name] = pd.DataFrame([losses(frame, target, seed) for seed in range(splits)]).mean()
    table = pd.DataFrame(rows).T
    print(table.assign(ratio=table["auto"] / table["trees"]).round(4))

    air = pyneuro.read_table(folder / "AirQualityUCI.csv", missing=-200)
    print("\nAir quality, NO2(GT): RMSE on held-out rows")
    for name, options in {"random": {"time": None}, "by time": {}, "2 lags": {"lags": 2}}.items():
        held = pyneuro.TableNetwork("NO2(GT)", random_state=0, **options).holdout(air)
        scores = held.scores["NO2(GT)"]
        bounds, truth = held.model.predict_interval(held.rows), held.rows["NO2(GT)"]
        known = truth.notna() & bounds["low"].notna()
        covered = np.mean(truth.between(bounds["low"], bounds["high"])[known])
        print(
            f"{name}: {scores['model']['rmse']:.1f}; {scores['baseline_is']}: "
            f"{scores['baseline']['rmse']:.1f}; 90% intervals cover {covered:.0%}"
        )


if __name__ == "__main__":
    main()
