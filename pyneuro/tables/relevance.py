"""What each input, taken alone, says of a target."""

import numpy as np

from pyneuro._base.types import Array, Floats, Indices

_MOST_CELLS = 20_000_000


def sample_of(rows: Indices, n_columns: int, rng: np.random.Generator) -> Indices:
    """Enough of the rows to judge that many columns by, in random order."""
    return rng.permutation(rows)[: np.clip(_MOST_CELLS // n_columns, 2000, 20_000)]


def _bins(values: Array, discrete: bool) -> Indices:
    """States, or quantile bins. 0 is for blanks."""
    blank = np.isnan(values)
    if not discrete and not blank.all():
        known, count = np.sort(values[~blank]), int(np.clip(len(values) ** (1 / 3) / 1.5, 2, 10))
        edges = known[np.arange(1, count) * len(known) // count]
        # A value on an edge has a bin of its own, so that the few 1s among many 0s are told apart.
        values = np.searchsorted(edges, values, "left") + np.searchsorted(edges, values, "right")
    return np.where(blank, 0, values + 1).astype(np.int64)


def relevance(inputs: Floats, discrete: list[bool], target: Floats, classes: bool) -> Floats:
    """Each column's mutual information with the target in nats, less what chance would give."""
    y, scores = _bins(target, classes), np.zeros(inputs.shape[1])
    width = y.max() + 1
    for j, has_states in enumerate(discrete):
        x = _bins(inputs[:, j], has_states)
        joint = np.bincount(x * width + y, minlength=(x.max() + 1) * width).reshape(-1, width)
        rows, columns = joint.sum(1), joint.sum(0)
        seen, expected = joint > 0, np.outer(rows, columns) / len(y)
        chance = (seen.sum() - np.count_nonzero(rows) - np.count_nonzero(columns) + 1) / 2
        information = np.sum(joint[seen] * np.log(joint[seen] / expected[seen]))
        scores[j] = (information - max(chance, 0)) / len(y)
    return scores


def gives_away(values: Floats, discrete: bool, target: Floats, classes: bool) -> bool:
    """Whether rows with the same or the next value nearly always agree in the target.

    The rows must be in random order. A blank is a value too: "date of death" gives away "died".
    """
    order = np.argsort(values, kind="stable")
    x, y = np.nan_to_num(values[order], nan=np.inf), target[order]
    pairs = x[1:] == x[:-1] if discrete else np.ones(len(x) - 1, bool)
    if pairs.sum() < max(len(x) / 2, 12):
        return False
    if classes:
        counts = np.bincount(y.astype(np.int64))
        # A threshold makes one step between each two classes.
        steps = 0 if discrete else np.count_nonzero(counts) - 1
        by_chance = pairs.sum() * (1 - np.sum((counts / len(y)) ** 2))
        changes = np.sum((y[1:] != y[:-1])[pairs])
        return bool(by_chance >= 6 + 2 * steps and changes - steps <= 0.01 * by_chance)
    ranks = np.searchsorted(np.sort(y), y).astype(np.float64)  # so that no outlier decides
    allowed = 0.001 * 2 * ranks.var() + (0 if discrete else 1)
    return bool(ranks.var() > 0 and np.mean(np.diff(ranks)[pairs] ** 2) <= allowed)


def suspected_missing_code(values: Floats) -> float | None:
    """A round value such as -200 or 9999 that recurs, far outside all the others."""
    known = values[~np.isnan(values)]
    for extreme in (known.min(), known.max()) if len(known) else ():
        digits = f"{abs(extreme):.0f}"
        nines = len(digits) >= 2 and set(digits) == {"9"}
        if extreme % 1 or not (nines or (extreme < 0 and extreme % 100 == 0)):
            continue
        others = known[known != extreme]
        if len(known) - len(others) >= 3 and len(others) >= 10 and np.ptp(others) > 0:
            gap = abs(others - extreme).min()
            if gap > 3 * np.ptp(others) or (extreme < 0 <= others.min()):
                return float(extreme)
    return None
