"""The script that an analyst would write with pandas and scikit-learn.

python table_script.py train DATA MODEL    (the last column is the target)
python table_script.py predict DATA MODEL OUT
"""

import sys
import warnings

import joblib
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def pipeline() -> Pipeline:
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    states = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (states, make_column_selector(dtype_exclude="number")),
    )
    return make_pipeline(columns, MLPClassifier(random_state=0))


def main(command: str, data: str, model: str, out: str = "") -> None:
    frame = pd.read_csv(data, header=None, skipinitialspace=True, na_values="?").add_prefix("c")
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
    if command == "train":
        X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0, stratify=y)
        fitted = pipeline().fit(X_train, y_train)
        joblib.dump(fitted, model)
        print(fitted.score(X_test, y_test))
    else:
        fitted = joblib.load(model)
        table = pd.DataFrame(fitted.predict_proba(X), columns=fitted.classes_)
        table.insert(0, "label", table.idxmax(axis=1))
        table.to_csv(out, index=False)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(*sys.argv[1:])
