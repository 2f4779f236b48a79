"""Scores as text, and as JSON."""

from typing import Any

from pyneuro.tables.scores import Scores, as_rows


def scores_text(scores: dict[Any, Scores], what: str) -> str:
    tables = []
    for target, found in scores.items():
        title = f"{target}, " * (len(scores) > 1) + f"{found['rows']:,} {what}"
        rows = [[title, "model", f"baseline ({found['baseline_is']})"], *as_rows(found)]
        width = max(len(row[0]) for row in rows)
        tables.append("\n".join(f"{a:<{width}}  {b:>10}  {c}" for a, b, c in rows))
    return "\n\n".join(tables)


def scores_record(scores: dict[Any, Scores]) -> dict[str, Any]:
    """All targets' scores under "targets". The first one's stand at the top too."""
    target, first = next(iter(scores.items()))
    return {
        "target": target,
        "task": "classification" if "accuracy" in first["model"] else "regression",
        "scores": {who: first[who] for who in ("model", "baseline")},
        "targets": scores,
    }
