"""Says how a table was understood."""

from typing import Any

import numpy as np

from pyneuro._base.types import Floats
from pyneuro.tables.explain import shown
from pyneuro.tables.fields import Field
from pyneuro.tables.names import listing
from pyneuro.tables.schema import Schema, Table


def _contents(field: Field, known: Floats) -> str:
    if field.states:
        counts = np.bincount(known.astype(np.int64), minlength=len(field.states))
        commonest = [str(field.states[i]) for i in np.argsort(-counts, kind="stable")[:5]]
        more = f", ... ({len(counts):,} states)" if len(counts) > 5 else ""
        return ", ".join(commonest) + more
    return f"{shown(field, known.min())} to {shown(field, known.max())}" if len(known) else ""


def describe_columns(offered: Schema, used: Schema, table: Table) -> list[dict[str, Any]]:
    """A record for each column. `used` is `offered` with only the inputs that a network took."""
    candidates = {field for field, _ in offered.slots}
    now, past = (
        {field for field, lag in used.slots if bool(lag) == back} for back in (False, True)
    )
    records = []
    for i, field in enumerate(used.fields):
        values = table.values[:, i]
        known, is_read = values[~np.isnan(values)], field.kind not in ("identifier", "ignored")
        parts = {
            "target": i in used.targets,
            "input": i in now,
            "lags": i in past,
            "time": i in used.time,
            "group": i == used.group,
        }
        role = ", ".join(part for part, plays in parts.items() if plays)
        if not role and i in candidates:
            role = (
                "empty" if not len(known) else "constant" if not np.ptp(known) else "not relevant"
            )
        records.append(
            {
                "column": field.name,
                "type": "" if field.kind == "ignored" else field.kind,
                "role": role or ("ignored" if field.kind == "ignored" else "left out"),
                "missing": len(values) - len(known) if is_read else None,
                "values": _contents(field, known),
            }
        )
    return records


def notes_on_columns(columns: list[dict[str, Any]]) -> list[str]:
    identifiers = [c["column"] for c in columns if c["type"] == "identifier"]
    blank = [c["column"] for c in columns if c["role"] in ("empty", "constant")]
    notes = []
    if identifiers:
        plural = len(identifiers) > 1
        notes.append(
            f"Left out as {'identifiers' if plural else 'an identifier'}: {listing(identifiers)}."
        )
    if blank:
        notes.append(f"Left out as constant or empty: {listing(blank)}.")
    return notes


def describe_split(schema: Schema) -> str:
    """How rows are held out, to follow "Rows are held out"."""
    ways = []
    if schema.time:
        ways.append(f"forward in time, by {schema.fields[schema.time[0]].name!r}")
    elif schema.lags:
        ways.append("forward in the order of the rows")
    if schema.group is not None and not schema.lags:
        ways.append(f"in whole groups of {schema.fields[schema.group].name!r}")
    return ", and ".join(ways) or "at random"
