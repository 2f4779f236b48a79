"""The plain steps in which every model describes its prediction."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from pyneuro import _core
from pyneuro._base.types import Array, Floats, Indices


@dataclass(frozen=True)
class Scale:
    """`(x - center) * factor`. Never folded into a layer: float32 would lose a large offset."""

    center: Floats
    factor: Floats


@dataclass(frozen=True)
class Dense:
    """`x @ weights + bias`, in the precision of the weights."""

    weights: Array
    bias: Array


@dataclass(frozen=True)
class Activate:
    """identity, logistic, tanh, relu, silu, exp or log_logistic, on each value."""

    function: str


@dataclass(frozen=True)
class Softmax:
    """`exp(x) / sum(exp(x))` along each row."""


@dataclass(frozen=True)
class Unscale:
    """`x * factor + offset`."""

    factor: Floats
    offset: Floats


@dataclass(frozen=True)
class Features:
    """Output j is `gain[j] * tanh(slope[j] * x[source[j]] + offset[j]) + shift[j]`."""

    source: Indices
    slope: Floats
    offset: Floats
    gain: Floats
    shift: Floats

    def native(self, n_inputs: int) -> _core.Features:
        constants = np.array([self.slope, self.offset, self.gain, self.shift])
        return _core.Features(self.source, constants, n_inputs)


@dataclass(frozen=True)
class Sum:
    """The weighted sum of what each member's steps make of x."""

    members: "list[list[Step]]"
    weights: list[float]


@dataclass(frozen=True)
class Join:
    """What each member's steps make of x, side by side. An empty member passes x on."""

    members: "list[list[Step]]"


class BlockStep:
    """The base of the steps that one family of models brings with it."""

    def native(self, n_inputs: int) -> _core.BlockStep:
        raise NotImplementedError


Step: TypeAlias = Scale | Features | Dense | Activate | Sum | Join | BlockStep | Softmax | Unscale


def compile_steps(n_inputs: int, steps: Iterable[Step]) -> _core.Predictor:
    """The native predictor for a list of steps. It checks that their sizes agree."""
    predictor = _core.Predictor(n_inputs)
    for step in steps:
        match step:
            case Scale(center, factor):
                predictor.add_scale(center, factor)
            case Dense(weights, bias):
                if not (np.isfinite(weights).all() and np.isfinite(bias).all()):
                    raise ValueError("a layer has weights that are not finite")
                predictor.add_dense(np.ascontiguousarray(weights), np.ascontiguousarray(bias))
            case Activate(function):
                predictor.add_activation(function)
            case Features():
                predictor.add_features(step.native(predictor.outputs))
            case Sum(members, weights):
                predictor.add_sum([compile_steps(predictor.outputs, m) for m in members], weights)
            case Join(members):
                predictor.add_join([compile_steps(predictor.outputs, m) for m in members])
            case BlockStep():
                predictor.add_block_step(step.native(predictor.outputs))
            case Softmax():
                predictor.add_softmax()
            case Unscale(factor, offset):
                predictor.add_unscale(factor, offset)
    return predictor


def against_zero(layer: Dense) -> Dense:
    """Turn one logit z into the pair (0, z), whose softmax is both classes' probabilities."""
    return Dense(
        np.hstack([np.zeros_like(layer.weights), layer.weights]),
        np.hstack([np.zeros_like(layer.bias), layer.bias]),
    )
