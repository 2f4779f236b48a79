"""A model's scores beside those of always giving the same answer."""

from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.base import is_classifier

from pyneuro._base.types import Array, Data

Scores = dict[str, dict[str, float | None]]  # {"model" or "baseline": {measure: value}}

_TITLES = {"accuracy": "accuracy", "log_loss": "log loss", "rmse": "RMSE", "mae": "MAE", "r2": "R2"}


def score(model: Any, X: Data, y: Array, y_known: Array) -> Scores:
    """The baseline answers with the class shares, or the mean, of `y_known`."""
    if not is_classifier(model):
        mean = np.broadcast_to(y_known.mean(0), y.shape)
        return {"model": _errors(y, model.predict(X)), "baseline": _errors(y, mean)}
    codes = np.searchsorted(model.classes_, y)
    counts = np.bincount(np.searchsorted(model.classes_, y_known), minlength=len(model.classes_))
    scores: Scores = {
        "model": {"accuracy": float(np.mean(model.predict(X) == y))},
        "baseline": {"accuracy": float(np.mean(codes == counts.argmax()))},
    }
    if hasattr(model, "predict_proba"):
        given = model.predict_proba(X)[np.arange(len(y)), codes]
        for who, p in (("model", given), ("baseline", counts[codes] / counts.sum())):
            scores[who]["log_loss"] = abs(float(np.log(np.maximum(p, 1e-15)).mean()))
    return scores


def _errors(y: Array, predicted: Array) -> dict[str, float | None]:
    return {
        "rmse": float(metrics.root_mean_squared_error(y, predicted)),
        "mae": float(metrics.mean_absolute_error(y, predicted)),
        "r2": float(metrics.r2_score(y, predicted)) if np.ptp(y, axis=0).all() else None,
    }


def as_table(scores: Scores, title: str) -> str:
    baseline = "commonest class" if "accuracy" in scores["model"] else "mean"
    rows = [(title, "model", f"baseline ({baseline})")]
    for measure in scores["model"]:
        values = (scores[who][measure] for who in ("model", "baseline"))
        model, trivial = ("-" if value is None else f"{value:.4g}" for value in values)
        rows.append((_TITLES[measure], model, trivial))
    width = max(len(row[0]) for row in rows)
    return "\n".join(f"{name:<{width}}  {ours:>10}  {theirs}" for name, ours, theirs in rows)
