"""Weighs the recipes by their predictions for rows that they did not see."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from pyneuro._base.types import Floats

# Takes the last layer's sums (rows, outputs). Gives the mean loss, and its derivative by the sums.
Criterion = Callable[[Floats], tuple[float, Floats]]

_SMALLEST_SHARE = 0.08  # a recipe with less is not worth a seat
_PULL_TO_EVEN = 5.0


@dataclass(frozen=True)
class Head:
    """A run of outputs that has one loss. Recipes are weighed for each head apart."""

    loss: str
    outputs: slice


def criterion(loss: str, targets: Floats, weight: Floats, prior: Floats) -> Criterion:
    """For classes, the sums count from the log odds of `prior`, the classes' shares."""
    share = (weight / weight.sum())[:, None]
    if loss != "squared_error":
        # As in Platt's scaling: n rows without a mistake do not justify certainty.
        targets = targets + (prior - targets) / (len(targets) + 1)

    def evaluate(z: Floats) -> tuple[float, Floats]:
        if loss == "squared_error":
            return float(np.sum(share * (z - targets) ** 2)), 2 * share * (z - targets)
        z = z + log_odds(loss, prior)
        if loss == "logistic":
            losses, p = np.logaddexp(0, z) - targets * z, special.expit(z)
        else:
            log_p = special.log_softmax(z, axis=1)
            losses, p = -targets * log_p, np.exp(log_p)
        return float(np.sum(share * losses)), share * (p - targets)

    return evaluate


def log_odds(loss: str, prior: Floats) -> Floats:
    """The sums that give the classes' shares, or 0 for numbers."""
    if loss == "squared_error":
        return np.zeros(len(prior))
    return np.asarray(np.log(prior) if loss == "softmax" else special.logit(prior))


def offsets(heads: list[Head], prior: Floats) -> Floats:
    """The log odds of every head."""
    return np.concatenate([log_odds(head.loss, prior[head.outputs]) for head in heads])


def weigh(
    sums: Floats, heads: list[Head], targets: Floats, weight: Floats, prior: Floats
) -> tuple[Floats, Floats, Floats]:
    """Weights (recipes, outputs), the recipes' shares, and their losses followed by the blend's.

    A head's targets are NaN in the rows that do not have them.
    """
    weights = np.full((len(sums), sums.shape[2]), 1 / len(sums))
    shares, losses = np.zeros(len(sums)), np.zeros(len(sums) + 1)
    for head in heads:
        known, found = ~np.isnan(targets[:, head.outputs.start]), np.full(len(sums), 1 / len(sums))
        if known.any():
            own = np.ascontiguousarray(sums[:, known, head.outputs])
            evaluate = criterion(
                head.loss, targets[known, head.outputs], weight[known], prior[head.outputs]
            )
            best, found = stack(own, evaluate, convex=head.loss == "squared_error")
            weights[:, head.outputs] = best[:, None]
            losses += [evaluate(z)[0] for z in (*own, np.einsum("r,rnk->nk", best, own))]
        shares += found / len(heads)
    return weights, shares, losses


def stack(sums: Floats, evaluate: Criterion, *, convex: bool) -> tuple[Floats, Floats]:
    """Weights for the recipes' sums (recipes, rows, outputs), and each one's share of the result.

    Convex weights add up to 1. For classes they need not: their total is then the temperature that
    calibrates the probabilities.
    """
    sizes = np.ones(len(sums)) if convex else sums.std(axis=(1, 2)) + 1e-12
    flat = sums.reshape(len(sums), -1) / sizes[:, None]
    kept = np.arange(len(sums))
    while True:
        found = _best_weights(flat[kept], evaluate, sums.shape[1:], convex)
        shares = found / found.sum()
        if shares.min() >= _SMALLEST_SHARE:
            weights, all_shares = np.zeros((2, len(sums)))
            weights[kept], all_shares[kept] = found / sizes[kept], shares
            return weights, all_shares
        kept = np.delete(kept, shares.argmin())


def _best_weights(
    flat: Floats, evaluate: Criterion, shape: tuple[int, ...], convex: bool
) -> Floats:
    # A few rows cannot tell good recipes apart, so uneven shares cost more the fewer there are.
    pull = _PULL_TO_EVEN / shape[0]

    def objective(raw: Floats) -> tuple[float, Floats]:
        total = raw.sum()
        shares = raw / total
        # einsum, since BLAS would make the bits depend on its threads
        loss, slope = evaluate(np.einsum("r,rn->n", shares if convex else raw, flat).reshape(shape))
        by_weight = np.einsum("rn,n->r", flat, slope.ravel()) / (loss + 1e-300)
        by_share = 2 * pull * shares + (by_weight if convex else 0)
        gradient = (by_share - by_share @ shares) / total + (0 if convex else by_weight)
        return np.log(loss + 1e-300) + pull * shares @ shares, gradient

    start, bounds = np.full(len(flat), 1 / len(flat)), [(1e-6, 100)] * len(flat)
    found = optimize.minimize(
        objective, start, jac=True, bounds=bounds, method="L-BFGS-B", tol=1e-6
    ).x
    return np.asarray(found / found.sum() if convex else found)
