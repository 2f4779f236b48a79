"""The minibatch solvers follow a naive loop step for step."""

import numpy as np
import pytest

from pyneuro import _core
from tests import twin

ROWS, EPOCHS, RATE = 150, 2, 0.01


def train(sizes, activation, start, X, T, row_weight=None, **options):
    weights = start.copy()
    moments = np.zeros((2 if options["solver"] == "adam" else 1, len(start)), start.dtype)
    settings = {"rate": RATE, "max_iter": EPOCHS, "shuffle": False} | options
    history = _core.Network(sizes, activation).train(
        weights,
        moments,
        np.zeros(2, np.int64),
        _core.Dataset(X, None, T, None, sizes[-1], row_weight, None),
        None,
        _core.TrainOptions(loss_parameter=twin.PARAMETER, **settings),
        None,
    )
    return weights, history.loss


def naive_training(sizes, activation, w, X, T, row_weight, *, solver, loss, batch_size, **o):
    penalised, first, second, step, losses = twin.is_matrix_entry(sizes), 0, 0, 0, []
    alpha, momentum = o.get("alpha", 0) / row_weight.mean(), o.get("momentum", 0)
    row_weight = row_weight / row_weight.mean()
    for _ in range(EPOCHS):
        losses.append(0)
        for at in range(0, ROWS, batch_size):
            rows, step = slice(at, at + batch_size), step + 1
            value, g = twin.summed_loss(
                sizes, activation, loss, w, X[rows], T[rows], row_weight[rows]
            )
            losses[-1] += value / ROWS
            g = (g + alpha * penalised * w) / len(X[rows])
            if solver == "adam":
                first, second = 0.9 * first + 0.1 * g, 0.999 * second + 0.001 * g**2
                rate = RATE * np.sqrt(1 - 0.999**step) / (1 - 0.9**step)
                move = -rate * first / (np.sqrt(second) + 1e-8)
            else:
                first = momentum * first - RATE * g
                move = momentum * first - RATE * g if o.get("nesterov") else first
            w = w * (1 - RATE * o.get("weight_decay", 0) * penalised) + move
        losses[-1] += alpha / 2 * (w[penalised] ** 2).sum() * -(-ROWS // batch_size) / ROWS
    return w, losses


def check(sizes, activation, dtype, options):
    rng = np.random.default_rng(0)
    X, T = (
        rng.standard_normal((ROWS, sizes[0])),
        twin.targets_for(options["loss"], rng, ROWS, sizes[-1]),
    )
    row_weight = rng.uniform(1, 3, ROWS)
    start = _core.Network(sizes, activation).initial_weights("glorot", 0, 0)
    weights, losses = train(sizes, activation, start.astype(dtype), X, T, row_weight, **options)
    expected = naive_training(sizes, activation, start, X, T, row_weight, **options)
    tolerance = 2e-4 if dtype == np.float32 else 1e-9
    np.testing.assert_allclose(weights, expected[0], atol=tolerance)
    np.testing.assert_allclose(losses, expected[1], rtol=tolerance)


RULES = [
    {"solver": "sgd", "momentum": 0},
    {"solver": "sgd", "momentum": 0, "alpha": 0.05},
    {"solver": "sgd", "momentum": 0.5, "nesterov": False, "alpha": 0.05},
    {"solver": "sgd", "momentum": 0.5, "nesterov": True},
    {"solver": "sgd", "momentum": 0.5, "nesterov": True, "weight_decay": 0.1},
    {"solver": "adam", "alpha": 0.05, "weight_decay": 0.1},
]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("batch_size", [1, 32, ROWS])
@pytest.mark.parametrize("rule", RULES, ids=str)
def test_update_rules(isa, rule, batch_size, dtype):
    check([5, 19, 7, 3], "tanh", dtype, rule | {"loss": "softmax", "batch_size": batch_size})


@pytest.mark.parametrize("loss", [*twin.LOSSES, *twin.DELTA_RULES])
@pytest.mark.parametrize(
    ("sizes", "activation"),
    [
        ([1, 2], "identity"),
        ([9, 21], "identity"),
        ([4, 139, 2], "logistic"),
        ([3, 2, 1, 5], "silu"),
    ],
)
def test_online_rule(isa, sizes, activation, loss):
    check(sizes, activation, np.float64, RULES[0] | {"loss": loss, "batch_size": 1})


def test_gradients_of_several_threads_are_added(isa):
    check([60, 150, 4], "tanh", np.float64, RULES[-1] | {"loss": "softmax", "batch_size": ROWS})


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_dropout_silences_its_share_independently_and_scales_the_rest(isa, dtype):
    # Every hidden unit is 1 and feeds the output with weight 0, so each row's error is -1. One step
    # of rate 1 then sets a unit's outgoing weight to its mean value over the rows.
    units, rows, share = 500, 400, 0.3
    start = np.concatenate([np.zeros(2 * units), np.ones(units), [0]]).astype(dtype)
    options = {"solver": "sgd", "momentum": 0, "rate": 1, "max_iter": 1, "batch_size": rows}
    ones = np.ones((rows, 1))
    weights, _ = train([1, units, 1], "relu", start, ones, ones, dropout=share, **options)
    kept = weights[units : 2 * units] * (1 - share)
    np.testing.assert_allclose(kept * rows, np.round(kept * rows), atol=0.01)
    assert kept.mean() == pytest.approx(1 - share, abs=0.005)
    assert kept.var() == pytest.approx(share * (1 - share) / rows, rel=0.2)  # binomial


@pytest.mark.parametrize(
    ("schedule", "rates"),
    [
        ("constant", np.ones(8)),
        ("invscaling", 1 / np.sqrt(1 + 4 * np.arange(8))),
        ("cosine", np.cos(np.pi / 2 * (np.arange(8) + 0.5) / 8) ** 2),
        ("one_cycle", [0.1806, 0.8594, *np.cos(np.pi / 2 * (np.arange(6) + 0.5) / 6) ** 2]),
    ],
)
def test_schedules(schedule, rates):
    # Far below its target, the pinball loss falls by rate * quantile^2 at each step.
    X, T = np.zeros((4, 1)), np.full((4, 1), 100.0)
    options = {"solver": "sgd", "momentum": 0, "loss": "quantile", "batch_size": 4, "max_iter": 8}
    _, losses = train([1, 1], "identity", np.zeros(2), X, T, schedule=schedule, **options)
    np.testing.assert_allclose(-np.diff(losses) / twin.PARAMETER**2 / RATE, rates[:-1], atol=1e-4)
