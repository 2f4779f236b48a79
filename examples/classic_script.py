"""The classic MATLAB script, for any numeric table whose last column holds two classes.

    python examples/classic_script.py [TABLE]

It was written for the Pima diabetes table: 500 rows to train and 268 to test, min-max scaling, a
network of 8-10-1 units, and a threshold of 0.5 on its linear output. Other tables are split in the
same proportion. Without a table, scikit-learn's breast cancer data stands in.
"""

import sys
import time
import warnings

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning

from pyneuro import ELMRegressor, MLPRegressor, read_table

SPLITS = 10

if len(sys.argv) > 1:
    table = read_table(sys.argv[1])
    X, labels = table.iloc[:, :-1], table.iloc[:, -1].to_numpy()
else:
    X, labels = load_breast_cancer(return_X_y=True, as_frame=True)
classes, y = np.unique(labels, return_inverse=True)
if len(classes) != 2:
    sys.exit(f"The last column must hold two classes, and it holds {len(classes)}.")

# newff(P, T, 10): tansig units, a linear output, and 20% of the rows for validation.
newff = {
    "hidden_layer_sizes": 10,
    "activation": "tanh",
    "init": "nguyen_widrow",
    "scale": "minmax",
    "max_iter": 1000,
    "early_stopping": True,
    "validation_fraction": 0.2,
}
models = {
    "backpropagation": MLPRegressor(
        **newff, solver="sgd", batch_size="full", learning_rate_init=0.05
    ),
    "Levenberg-Marquardt": MLPRegressor(**newff, solver="lm"),
    "Gauss elimination (ELM)": ELMRegressor(40, scale="minmax"),
}

warnings.simplefilter("ignore", ConvergenceWarning)  # backpropagation may use all its epochs
print(f"{f'Means of {SPLITS} splits':<26}{'test error':>10}{'epochs':>8}{'ms':>8}")
for name, model in models.items():
    runs = []
    for seed in range(SPLITS):
        train, test = np.split(
            np.random.default_rng(seed).permutation(len(y)), [len(y) * 500 // 768]
        )
        start = time.perf_counter()
        model.set_params(random_state=seed).fit(X.iloc[train], y[train])
        seconds = time.perf_counter() - start
        wrong = (model.predict(X.iloc[test]) > 0.5) != y[test]
        runs.append((wrong.mean(), getattr(model, "n_iter_", 1), 1000 * seconds))
    print("{:<26}{:>10.1%}{:>8.0f}{:>8.1f}".format(name, *np.mean(runs, axis=0)))
