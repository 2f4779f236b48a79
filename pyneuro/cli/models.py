"""What each `--model` stands for."""

import re
from typing import Any

import numpy as np

import pyneuro
from pyneuro.tables.names import listing


def _key(name: str) -> str:
    return re.sub("[-_+ ]", "", name.lower())


def _presets(n_rows: int) -> dict[str, tuple[str, dict[str, Any]]]:
    """A family of estimators, and settings that suit a table better than its defaults."""
    small = {"hidden_layer_sizes": 10, "activation": "tanh"}
    mlp = {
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
    return {
        "mlp": ("mlp", mlp),
        "lm": (
            "mlp",
            small | {"solver": "lm", "early_stopping": True, "validation_fraction": 0.15},
        ),
        "bayes": ("mlp", small | {"solver": "bayes"}),
        "elm": ("elm", {"n_hidden": 500}),
        "delta": ("deltarule", {}),
    }


def _estimators() -> dict[str, list[str]]:
    """The library's classifiers and regressors, by their own names and their family's."""
    found: dict[str, list[str]] = {}
    for name in pyneuro.__all__:
        if name.endswith(("Classifier", "Regressor", "Bayes")):
            family = name.removesuffix("Classifier").removesuffix("Regressor")
            for key in {_key(name), _key(family)}:
                found.setdefault(key, []).append(name)
    return found


def parameters_for(choice: str, n_rows: int) -> dict[str, Any]:
    """For TableNetwork."""
    key = _key(choice)
    if key in ("auto", "microsoft"):
        return {"engine": key}
    if key == "logistic":
        return {"engine": "microsoft", "hidden_node_ratio": 0}
    presets, estimators = _presets(n_rows), _estimators()
    family, settings = presets.get(key, (key, {}))
    if family not in estimators:
        names = sorted({name for names in estimators.values() for name in names})
        known = ["auto", "microsoft", "logistic", *presets, *names]
        raise ValueError(f"--model {choice} is none of {listing(known, len(known))}.")
    return {"engine": [getattr(pyneuro, name)(**settings) for name in estimators[family]]}
