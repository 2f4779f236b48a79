"""Fit a regressor to trials of a process, and search it for the best settings.

The trials are simulated, so the answer can be checked against the true process.
"""

import numpy as np
from scipy.optimize import LinearConstraint

from pyneuro import MLPRegressor
from pyneuro.swarm import minimize

NAMES = ["temperature (K)", "time (min)", "catalyst doses"]
BOUNDS = np.array([(320, 420), (10, 120), (1, 6)])  # the model knows nothing beyond its trials


def true_yield(settings: np.ndarray) -> np.ndarray:
    """In percent. Heat speeds the reaction, and also the decay of its product."""
    temperature, minutes, doses = settings.T
    forming = 0.02 * np.sqrt(doses) * np.exp((temperature - 370) / 30)
    decaying = 0.004 * np.exp((temperature - 370) / 18)
    return 100 * (1 - np.exp(-forming * minutes)) * np.exp(-decaying * minutes)


rng = np.random.default_rng(0)
trials = rng.uniform(*BOUNDS.T, (300, 3))
trials[:, 2] = trials[:, 2].round()
measured = true_yield(trials) + rng.normal(0, 1, len(trials))
model = MLPRegressor(10, "tanh", solver="bayes", max_iter=1000, random_state=0)
model.fit(trials, measured)

# A minute costs 1 and a dose 15, and a batch may cost 100.
search = {"integrality": [0, 0, 1], "constraints": LinearConstraint([0, 1, 15], ub=100), "rng": 0}
best = minimize(lambda rows: -model.predict(rows), BOUNDS, vectorized=True, **search)
ideal = minimize(lambda rows: -true_yield(rows), BOUNDS, vectorized=True, **search)

for name, value in zip(NAMES, best.x, strict=True):
    print(f"{name:16} {value:6.1f}")
print(f"Predicted yield  {-best.fun:6.1f}%")
print(f"True yield there {true_yield(best.x):6.1f}%")
print(f"Best possible    {-ideal.fun:6.1f}%")
