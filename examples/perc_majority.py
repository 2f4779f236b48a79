"""The PERC perceptron learns whether most of ten bits are set, from 200 random examples.

Then each setting is varied in turn. Every figure is the median of 15 runs.
"""

import itertools
import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from pyneuro import DeltaRuleClassifier

PERC = {"samples": 200, "activation": "logistic", "learning_rate": 0.75, "init_scale": 2.5}
VARIATIONS = {
    "samples": [25, 50, 100, 200, 800],
    "activation": ["logistic", "tanh", "step"],
    "learning_rate": [0.05, 0.25, 0.75, 2.0],
    "init_scale": [0.0, 0.5, 2.5, 10.0],
}
ALL_INPUTS = np.array(list(itertools.product([0, 1], repeat=10)))


def majority(bits):
    return bits.sum(axis=1) > 5


def run(seed, samples, **settings):
    """The epochs that training took, and on how many of the 1024 inputs the result is right."""
    X = np.random.default_rng(seed).integers(0, 2, (samples, 10))
    model = DeltaRuleClassifier(**settings, goal=0.005, scale=None, random_state=seed)
    model.fit(X, majority(X))
    return model.n_iter_, np.sum(model.predict(ALL_INPUTS) == majority(ALL_INPUTS))


def show(title, settings):
    epochs, right = np.median([run(seed, **settings) for seed in range(15)], axis=0)
    print(f"{title:<24}{epochs:>7.0f}{right:>15.0f}")


warnings.simplefilter("ignore", ConvergenceWarning)  # the slow settings stop at 1000 epochs
print(f"{'':<24}{'epochs':>7}{'right of 1024':>15}")
show("PERC's settings", PERC)
for name, values in VARIATIONS.items():
    print()
    for value in values:
        show(f"{name} = {value}", PERC | {name: value})
