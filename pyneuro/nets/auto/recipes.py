"""The kinds of network that compete for seats, chosen from the shape of the data alone."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

_MAX_STEP_FEATURES = 400
_LM_WORK = 2.5e8  # rows * weights^2 of one step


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
    smoothing: float = 0.0  # the share of each label that is spread over the classes

    def options(self, n_rows: int) -> dict[str, Any]:
        """For the core. Runs have a fixed length, so that they need no validation rows."""
        if self.solver == "bayes":
            return {"solver": "bayes", "max_iter": 70, "tol": 1e-7, "mu": 5e-3}
        # Passes thin out as rows grow: 90 at 400 rows, 41 at 20,000, and 5 at a million.
        epochs = min(60 * (3000 / n_rows) ** 0.2, 41 * (20_000 / n_rows) ** 0.55, 100)
        return {
            "solver": "adam",
            "schedule": "one_cycle",
            "max_iter": max(round(self.effort * epochs), 2),
            "batch_size": int(np.clip(2 ** round(np.log2(n_rows) / 2), 16, 256)),
            "rate": self.rate,
            "beta_2": 0.99,
            "weight_decay": self.weight_decay * min(1, 20_000 / n_rows) ** 0.5,
            "dropout": self.dropout,
        }


CLASSIFICATION = [
    Recipe("steps", (128, 128), n_steps=5, smoothing=0.05),
    Recipe("plain", (128, 128), rate=0.03, dropout=0.1, smoothing=0.05),
    Recipe(
        "fine steps", (128, 128), "relu", n_steps=14, step_gain=0.5, dropout=0.1, smoothing=0.05
    ),
    Recipe("smooth", (64, 64), effort=0.3, rate=0.01, weight_decay=0.5, dropout=0.2),
]
REGRESSION = [
    Recipe("fine steps", (64, 64, 64), n_steps=40, step_gain=0.25, weight_decay=0.02, effort=1.5),
    Recipe("plain", (64, 64, 64), clip=6, effort=2, rate=0.01),
    Recipe("smooth", (64, 64), effort=0.3, rate=0.01, weight_decay=0.5),
]
BAYESIAN = [Recipe("bayesian", (14, 9), "tanh", "bayes", clip=6)]
SPARSE = [
    Recipe("sparse", (64,), "relu", effort=0.1, rate=0.01, dropout=0.2),
    Recipe("linear", (), effort=0.3, rate=0.1, weight_decay=0.001),
]


def recipes_for(
    n_rows: int, n_inputs: int, n_outputs: int, *, classifies: bool, wide_sparse: bool
) -> list[Recipe]:
    if wide_sparse:
        return SPARSE
    chosen: list[Recipe] = []
    for recipe in CLASSIFICATION if classifies else REGRESSION:
        n_steps = min(recipe.n_steps, _MAX_STEP_FEATURES // n_inputs)
        if recipe.n_steps and (n_steps < 3 or any(other.n_steps == n_steps for other in chosen)):
            continue
        chosen.append(replace(recipe, n_steps=n_steps))
    for recipe in () if classifies else BAYESIAN:
        # As many units as the rows can support and the work allows, if those are enough.
        weights = min(np.sqrt(_LM_WORK / n_rows), max(n_rows * n_outputs, 100))
        units = int(weights / (n_inputs + 1 + n_outputs + sum(recipe.hidden[1:])))
        if units >= (10 if n_rows > 2000 else 4):
            chosen.append(
                replace(recipe, hidden=(min(units, recipe.hidden[0]), *recipe.hidden[1:]))
            )
    return chosen
