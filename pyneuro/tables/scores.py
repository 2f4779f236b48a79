"""A model's scores beside those of a trivial baseline."""

from typing import Any

import numpy as np

from pyneuro._base.types import Array, Floats

Measures = dict[str, float | None]
# "rows", the "model"'s and the "baseline"'s Measures, and what the baseline is: "baseline_is".
Scores = dict[str, Any]

TITLES = {"accuracy": "accuracy", "log_loss": "log loss", "rmse": "RMSE", "mae": "MAE", "r2": "R2"}


def loss(truth: Array, outputs: Floats) -> float:
    """The log loss of (rows, states) probabilities, or the RMSE of (rows, 1) numbers."""
    if outputs.shape[1] == 1:
        errors = outputs[:, 0] - truth
        size = abs(errors).max() or 1  # so that no square overflows
        return float(size * np.sqrt(np.mean((errors / size) ** 2)))
    given = outputs[np.arange(len(truth)), truth.astype(np.int64)]
    return abs(float(np.log(np.maximum(given, 1e-15)).mean()))


def _measures(truth: Array, outputs: Floats) -> Measures:
    if outputs.shape[1] > 1:
        accuracy = float(np.mean(outputs.argmax(1) == truth))
        return {"accuracy": accuracy, "log_loss": loss(truth, outputs)}
    rmse, spread = loss(truth, outputs), loss(truth, np.full((1, 1), truth.mean()))
    r2 = 1 - (rmse / spread) ** 2 if np.ptp(truth) else None
    return {"rmse": rmse, "mae": float(abs(outputs[:, 0] - truth).mean()), "r2": r2}


def constant_answer(truth: Array, width: int) -> Floats:
    """The share of each state, or the mean."""
    if width == 1:
        return np.array([truth.mean()])
    return np.asarray(np.bincount(truth.astype(np.int64), minlength=width) / len(truth))


def score(truth: Array, outputs: Floats, constant: Floats, earlier: Floats | None = None) -> Scores:
    """The baseline always answers `constant`, or if that does better, an `earlier` value."""
    name = "commonest class" if len(constant) > 1 else "mean"
    baselines = {name: np.broadcast_to(constant, outputs.shape)}
    if earlier is not None:
        baselines["earlier value"] = np.where(np.isnan(earlier), constant, earlier)[:, None]
    name = min(baselines, key=lambda kind: loss(truth, baselines[kind]))
    return {
        "rows": len(truth),
        "model": _measures(truth, outputs),
        "baseline": _measures(truth, baselines[name]),
        "baseline_is": name,
    }


def as_rows(scores: Scores) -> list[list[str]]:
    """A row of text for each measure: its name, the model's value and the baseline's."""
    return [
        [TITLES[measure], *(_figure(scores[who][measure]) for who in ("model", "baseline"))]
        for measure in scores["model"]
    ]


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:,.0f}" if 1e4 <= value < 1e9 else f"{value:.4g}"
