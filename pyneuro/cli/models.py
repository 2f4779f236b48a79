"""The estimator that each `--model` stands for."""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

import pyneuro


@dataclass(frozen=True)
class ModelChoice:
    kind: str
    seed: int
    time_limit: float | None

    def __post_init__(self) -> None:
        if self.time_limit is not None and not (self.kind == "auto" and self.time_limit > 0):
            raise ValueError("--time-limit must be above 0, and is only for --model auto.")

    def build(self, classifies: bool, n_rows: int) -> Any:
        if self.kind == "delta" and not classifies:
            raise ValueError("--model delta only classifies, and the target is a number.")
        family, settings = self._settings(n_rows)
        if family != "ELM":
            settings["verbose"] = sys.stderr.isatty()
        estimator = getattr(pyneuro, family + ("Classifier" if classifies else "Regressor"))
        return estimator(random_state=self.seed, **settings)

    def _settings(self, n_rows: int) -> tuple[str, dict[str, Any]]:
        small = {"hidden_layer_sizes": 10, "activation": "tanh", "solver": self.kind}
        match self.kind:
            case "auto":  # the command fits twice
                return "AutoMLP", {"time_limit": self.time_limit and self.time_limit / 2}
            case "lm":
                return "MLP", small | {"early_stopping": True, "validation_fraction": 0.15}
            case "bayes":
                return "MLP", small
            case "elm":
                return "ELM", {"n_hidden": 500}
            case "delta":
                return "DeltaRule", {}
        return "MLP", {
            "hidden_layer_sizes": (128, 128),
            "activation": "silu",
            "batch_size": int(np.clip(n_rows // 16, 16, 256)),
            "learning_rate": "one_cycle",
            "learning_rate_init": 0.01,
            "weight_decay": 0.1,
            "max_iter": int(np.clip(2_000_000 // n_rows, 10, 100)),
            "early_stopping": True,
            "n_iter_no_change": 100,
        }
