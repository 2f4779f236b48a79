"""Small tables, and one quick instance of every estimator."""

import subprocess
import sys
import textwrap
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.utils import get_tags


def listed(name):
    """That list from each family's tests/*/models.py.

    ESTIMATORS: {name: a quick classifier or regressor}, for the awkward inputs.
    EXACT, INEXACT: for scikit-learn's checks, by whether a weight equals repeated rows.
    SAVED: {name: a tiny model}, for the files in tests/fixtures.
    SAVED_TABLES: {name: (DataFrame, y)}, for those of them that need a table of their own.
    """
    families = sorted(path.parent.name for path in Path(__file__).parent.glob("*/models.py"))
    return [getattr(import_module(f"tests.{family}.models"), name, {}) for family in families]


ESTIMATORS = {name: model for family in listed("ESTIMATORS") for name, model in family.items()}


def seeded(model):
    return model.set_params(random_state=0) if hasattr(model, "random_state") else model


def refuses_nan(model):
    return not get_tags(model).input_tags.allow_nan


def every(keep=lambda model: True):
    """Parametrises a test's `make`, which gives a fresh, seeded estimator."""

    def maker(model):
        return lambda **changes: seeded(clone(model)).set_params(**changes)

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
    if not hasattr(model, "predict"):
        return model.transform(X)
    return model.predict_proba(X) if hasattr(model, "predict_proba") else model.predict(X)


def run_python(code, **options):
    """The standard output of a program, run in a new process."""
    command = [sys.executable, "-c", textwrap.dedent(code)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout
