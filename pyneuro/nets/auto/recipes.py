"""The kinds of network that compete for seats, chosen from the shape of the data alone."""

from bisect import bisect
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

_MAX_STEP_FEATURES = 400
_MAX_LINEAR_WEIGHTS = 300
_LM_WORK = 1.2e8  # rows * weights^2 of one step


def _batch_size(n_rows: int) -> int:
    return 32 << bisect([500, 2000, 30_000], n_rows)


@dataclass(frozen=True)
class Recipe:
    name: str
    hidden: tuple[int, ...]
    activation: str = "silu"
    solver: str = "adam"
    clip: float = 3.0  # inputs level off at about this many standard deviations
    n_steps: int = 0  # soft steps for each input
    step_gain: float = 1.0
    effort: float = 1.0  # a factor on the number of epochs
    rate: float = 0.02
    weight_decay: float = 0.05
    dropout: float = 0.0
    batch_size: int | None = None  # None follows the rows of each run
    smoothing: float = 0.0  # the share of each label that is spread over the classes
    screened: bool = False  # whether it sees only the inputs that bear on its training rows

    def options(self, n_rows: int) -> dict[str, Any]:
        """For the core. Runs have a fixed length, so that they need no validation rows."""
        if self.solver == "bayes":
            return {
                "solver": "bayes",
                "max_iter": round(80 * self.effort),
                "tol": 1e-7,
                "mu": 5e-3,
            }
        # Passes thin out as rows grow: 90 at 400 rows, 41 at 20,000, and 5 at a million.
        epochs = min(60 * (3000 / n_rows) ** 0.2, 41 * (20_000 / n_rows) ** 0.55, 100)
        return {
            "solver": "adam",
            "schedule": "one_cycle",
            "max_iter": max(round(self.effort * epochs), 2),
            "batch_size": self.batch_size or _batch_size(n_rows),
            "rate": self.rate,
            "beta_2": 0.99,
            "weight_decay": self.weight_decay * min(1, 20_000 / n_rows) ** 0.5,
            "dropout": self.dropout,
        }


CLASSIFICATION = [
    Recipe("plain", (128, 128), rate=0.03, dropout=0.1, smoothing=0.05),
    Recipe("steps", (128, 128), "relu", n_steps=10, step_gain=0.5, dropout=0.1, smoothing=0.05),
    Recipe("smooth", (64, 64), effort=0.3, rate=0.01, weight_decay=0.5, dropout=0.2),
    Recipe(
        "smooth steps",
        (64, 64),
        n_steps=16,
        step_gain=0.4,
        effort=0.3,
        rate=0.005,
        weight_decay=0.5,
        dropout=0.2,
    ),
]
REGRESSION = [
    Recipe("plain", (64, 64, 64), clip=6, effort=1.5, rate=0.015),
    Recipe("steps", (64, 64, 64), n_steps=40, step_gain=0.25, effort=1.3, weight_decay=0.02),
    Recipe("smooth", (64, 64), effort=0.3, rate=0.01, weight_decay=0.5),
]
BAYESIAN = Recipe("bayesian", (14, 9), solver="bayes", clip=10)
LINEAR = Recipe("linear", (), solver="bayes", clip=1000, effort=0.1)
SPARSE = [
    Recipe("sparse", (64,), "relu", effort=0.1, rate=0.01, dropout=0.2),
    Recipe("linear", (), effort=0.3, rate=0.1, weight_decay=0.001),
]


def recipes_for(
    n_rows: int,
    n_inputs: int,
    n_graded: int,
    n_outputs: int,
    *,
    classifies: bool,
    wide_sparse: bool,
) -> list[Recipe]:
    """`n_graded` of the inputs have more than two values."""
    # The folds use the final batch size. With a smaller one they would take more steps, and vouch
    # for a recipe that then underfits.
    batch_size = _batch_size(n_rows)
    if wide_sparse:
        return [replace(recipe, batch_size=batch_size) for recipe in SPARSE]
    chosen: list[Recipe] = []
    for recipe in CLASSIFICATION if classifies else REGRESSION:
        n_steps = min(recipe.n_steps, _MAX_STEP_FEATURES // max(n_graded, 1))
        if (n_steps >= 3 and n_graded) or not recipe.n_steps:
            # Adam moves every weight by about the rate, so many inputs move a unit's sum too far.
            rate = recipe.rate * min(1, 200 / n_inputs)
            chosen.append(replace(recipe, n_steps=n_steps, rate=rate, batch_size=batch_size))
    if classifies:
        return chosen
    # Bayesian regularisation is the best on precise data. It gets as many weights as the rows can
    # support and the work allows, if those are enough.
    weights = min(np.sqrt(_LM_WORK / n_rows), max(n_rows * n_outputs, 100))
    first, second = BAYESIAN.hidden
    units = min(int(weights / (n_inputs + 1 + n_outputs + second)), first)
    if units >= (10 if n_rows > 2000 else 4):
        chosen.append(replace(BAYESIAN, hidden=(units, second)))
    if n_inputs * n_outputs <= _MAX_LINEAR_WEIGHTS:
        chosen.append(LINEAR)
    return chosen
