"""Small tables, and one quick instance of every estimator."""

import subprocess
import sys
import textwrap

import numpy as np
import pytest
from sklearn.base import clone, is_classifier

from pyneuro import (
    AutoMLPClassifier,
    AutoMLPRegressor,
    DeltaRuleClassifier,
    ELMClassifier,
    ELMRegressor,
    MLPClassifier,
    MLPRegressor,
)

_ADAM = {"max_iter": 60, "learning_rate_init": 0.01, "batch_size": 32}
ESTIMATORS = {
    "adam classifier": MLPClassifier(12, **_ADAM),
    "adam regressor": MLPRegressor(12, **_ADAM),
    "lbfgs classifier": MLPClassifier(6, "tanh", solver="lbfgs", alpha=0.1, max_iter=60),
    "scg regressor": MLPRegressor(6, "tanh", solver="scg", max_iter=100),
    "lm classifier": MLPClassifier(4, "tanh", solver="lm", alpha=0.1, max_iter=20),
    "bayes regressor": MLPRegressor(4, "tanh", solver="bayes", max_iter=30),
    "elm classifier": ELMClassifier(80),
    "elm regressor": ELMRegressor(80),
    "auto classifier": AutoMLPClassifier(cv=2),
    "auto regressor": AutoMLPRegressor(cv=2),
    "delta rule": DeltaRuleClassifier(),
}


def every(keep=lambda model: True):
    """Parametrises a test's `make`, which gives a fresh, seeded estimator."""

    def maker(model):
        return lambda **changes: clone(model).set_params(**{"random_state": 0} | changes)

    chosen = [pytest.param(maker(m), id=name) for name, m in ESTIMATORS.items() if keep(m)]
    return pytest.mark.parametrize("make", chosen)


def table_for(model, rows=300, columns=5, seed=0):
    """Three classes or one target, from the first three columns. The others are noise."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, columns))
    if is_classifier(model):
        return X, X[:, :3].argmax(1)
    return X, 2 * X[:, 0] - X[:, 1] + np.sin(X[:, 2]) + 0.05 * rng.standard_normal(rows)


def output(model, X):
    return model.predict_proba(X) if hasattr(model, "predict_proba") else model.predict(X)


def run_python(code, **options):
    """The standard output of a program, run in a new process."""
    command = [sys.executable, "-c", textwrap.dedent(code)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout
