"""The last training rows, which a forecast's first rows take their lags from."""

from typing import Any

import numpy as np

from pyneuro.tables.fields import Reading
from pyneuro.tables.schema import Schema, Table


def remember(schema: Schema, table: Table) -> dict[str, Any]:
    """The end of each series, in the lagged columns alone."""
    series = table.series()
    tail = table.of(series.last(schema.lags[-1]))
    values = np.full_like(tail.values, np.nan)
    lagged = sorted({field for field, lag in schema.slots if lag})
    values[:, lagged] = tail.values[:, lagged]
    gap = np.inf
    if table.times is not None and (follows := series.earlier(1) >= 0).any():
        steps = (table.times - table.times[series.earlier(1)])[follows]
        gap = 1.5 * float(np.quantile(steps, 0.99, method="higher"))
    keys = [""] * len(values) if tail.groups is None else [tail.group_keys[g] for g in tail.groups]
    return {"values": values, "times": tail.times, "groups": keys, "gap": gap}


def with_history(history: dict[str, Any], table: Table, reading: Reading) -> tuple[Table, int]:
    """The table after those remembered rows that lead up to it, and the number of them."""
    number = {key: i for i, key in enumerate(table.group_keys or [""])}
    theirs = np.array([number.get(key, -1) for key in history["groups"]], np.int64)
    ours = np.zeros(len(table.values), np.int64) if table.groups is None else table.groups
    leads = np.isin(theirs, ours)
    if table.times is None:
        times = np.arange(leads.sum() + len(ours), dtype=np.float64)
    else:
        start, end = np.full(len(number) + 1, np.inf), np.full(len(number) + 1, -np.inf)
        np.minimum.at(start, ours, table.times)
        leads &= history["times"] < start[theirs]
        np.maximum.at(end, theirs[leads], history["times"][leads])
        if (stale := leads & (start[theirs] - end[theirs] > history["gap"])).any():
            reading.notes.append(
                "These rows do not follow on from the training table, so the first of them have "
                "no earlier rows as inputs. Put those rows above them."
            )
        leads &= ~stale
        # Ranks keep rows of one time in their order, whichever way the new table runs.
        series = table.series()
        times = np.concatenate([np.arange(-leads.sum(), 0), series.place]).astype(np.float64)
    values = np.vstack([history["values"][leads], table.values])
    joined = Table(values, times, np.concatenate([theirs[leads], ours]), table.group_keys)
    return joined, int(leads.sum())
