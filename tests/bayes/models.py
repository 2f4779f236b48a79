"""The Bayes models that the shared tests run on. `tests.support.listed` explains the lists."""

import numpy as np
import pandas as pd

from pyneuro import GaussianBayes, NaiveBayes

ESTIMATORS = {
    "full bayes": GaussianBayes(),
    "tied bayes": GaussianBayes("tied"),
    "naive bayes": NaiveBayes(),
}
EXACT = [
    GaussianBayes(),
    GaussianBayes("tied", shrinkage=0.1),
    NaiveBayes(),
    NaiveBayes([0]),
    NaiveBayes(likelihood="multinomial"),
    NaiveBayes(likelihood="bernoulli"),
]
SAVED = {
    "gaussian_bayes_full": GaussianBayes(costs=[[0, 1, 1], [9, 0, 1], [1, 1, 0]]),
    "gaussian_bayes_tied": GaussianBayes("tied", priors=[0.2, 0.3, 0.5]),
    "naive_bayes_mixed": NaiveBayes(["code"]),
    "naive_bayes_multinomial": NaiveBayes(likelihood="multinomial"),
    "naive_bayes_bernoulli": NaiveBayes(likelihood="bernoulli", binarize=1),
}

_rng = np.random.default_rng(0)
_y = np.arange(30) % 3
COUNTS = pd.DataFrame(_rng.poisson(1 + np.eye(3, 4)[_y]), columns=list("abcd")), _y
_mixed = {
    "size": _y + _rng.standard_normal(30),
    "code": _rng.integers(2, size=30) + _y,
    "colour": np.array(["red", "grün", "blue", "grey"])[_rng.integers(2, size=30) + _y],
}
SAVED_TABLES = {
    "naive_bayes_mixed": (pd.DataFrame(_mixed), _y),
    "naive_bayes_multinomial": COUNTS,
    "naive_bayes_bernoulli": COUNTS,
}
