"""Adam on a ReLU classifier as one compiled JAX program."""

from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np


def _logits(layers, x):
    for weights, bias in layers[:-1]:
        x = jax.nn.relu(x @ weights + bias)
    return x @ layers[-1][0] + layers[-1][1]


def _loss(layers, x, y):
    z = _logits(layers, x)
    if z.shape[1] == 1:
        return jnp.mean(jax.nn.softplus(z[:, 0]) - y * z[:, 0])
    return -jnp.mean(jnp.sum(jax.nn.one_hot(y, z.shape[1]) * jax.nn.log_softmax(z), axis=1))


def trainer(X, y, sizes, batch, epochs):
    """A function that trains, and returns the accuracy's function. Compiling is not timed.

    The rows of an epoch's last, short batch are dropped, which only favours JAX.
    """
    rng = np.random.default_rng(0)
    start = []
    for shape in pairwise(sizes):
        bound = np.sqrt(6 / sum(shape))
        start.append([rng.uniform(-bound, bound, s).astype(X.dtype) for s in (shape, shape[1])])
    steps = len(X) // batch

    @jax.jit
    def train(layers, X, y, order):
        def step(state, rows):
            layers, mean, square, t = state
            loss, g = jax.value_and_grad(_loss)(layers, X[rows], y[rows])
            mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, g)
            square = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, square, g)
            rate = 1e-3 * jnp.sqrt(1 - 0.999**t) / (1 - 0.9**t)
            layers = jax.tree.map(
                lambda w, m, v: w - rate * m / (jnp.sqrt(v) + 1e-8), layers, mean, square
            )
            return (layers, mean, square, t + 1), loss

        zeros = jax.tree.map(jnp.zeros_like, layers)
        (layers, *_), losses = jax.lax.scan(step, (layers, zeros, zeros, jnp.float32(1)), order)
        return layers, losses

    on_device = jnp.asarray(X), jnp.asarray(y)

    def run():
        # NumPy shuffles faster than JAX, which sorts random keys.
        order = rng.permuted(np.tile(np.arange(len(X)), (epochs, 1)), axis=1)[:, : steps * batch]
        layers, _ = jax.block_until_ready(train(start, *on_device, order.reshape(-1, batch)))
        return layers

    def accuracy(layers):
        z = np.asarray(_logits(layers, X))
        return np.mean((z[:, 0] > 0 if z.shape[1] == 1 else z.argmax(1)) == y)

    return run, accuracy
