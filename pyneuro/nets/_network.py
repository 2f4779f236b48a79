"""A fitted feed-forward network: its layers in the user's units, and how it predicts."""

from itertools import pairwise
from weakref import WeakKeyDictionary

import numpy as np

from pyneuro import _core
from pyneuro._base.model import Model
from pyneuro._base.predictions import Classifier, Regressor
from pyneuro._base.scaling import Scaling, native_scaling
from pyneuro._base.steps import (
    Activate,
    Dense,
    Scale,
    Softmax,
    Step,
    Unscale,
    against_zero,
    compile_steps,
)
from pyneuro._base.types import Array, Data, Floats

MAX_WEIGHTS = 500_000_000
# For each fit's predictor, one that ends at the last layer's sums. It is compiled when first used,
# and kept here because predicting must not change a model.
_SUMS: WeakKeyDictionary[_core.Predictor, _core.Predictor] = WeakKeyDictionary()


def split_layers(sizes: list[int], weights: Array) -> list[Dense]:
    """Views of the flat weight vector, which holds every matrix and then every bias."""
    shapes = list(pairwise(sizes))
    matrix_at, bias_at = 0, sum(inputs * outputs for inputs, outputs in shapes)
    layers = []
    for inputs, outputs in shapes:
        matrix = weights[matrix_at : matrix_at + inputs * outputs].reshape(inputs, outputs)
        layers.append(Dense(matrix, weights[bias_at : bias_at + outputs]))
        matrix_at, bias_at = matrix_at + matrix.size, bias_at + outputs
    if weights.shape != (bias_at,):
        raise ValueError(f"{weights.size} weights do not make a network of sizes {sizes}")
    return layers


class Network(Model):
    """The state that the estimators built on one network share."""

    scaling_: Scaling | None
    out_activation_: str
    _sizes_: list[int]  # from the inputs to the outputs
    _activation_: str
    _seed_: int
    _weights_: Array  # flat, and in scaled units

    def _take_shape(
        self, hidden: list[int], outputs: int, activation: str, out_activation: str, resume: bool
    ) -> _core.Network:
        """Record the shape of the network that is about to be fitted."""
        sizes = [self.n_features_in_, *map(int, hidden), outputs]
        network = _core.Network(sizes, activation)
        if network.size > MAX_WEIGHTS:
            raise ValueError(
                f"A network of sizes {sizes} has {network.size:,} weights. The limit is "
                f"{MAX_WEIGHTS:,}."
            )
        shape = (sizes, activation, out_activation)
        if resume and shape != (known := (self._sizes_, self._activation_, self.out_activation_)):
            raise ValueError(
                "Training cannot continue with other layer sizes, activation or kind of output: "
                f"the model has {known}, and is now asked for {shape}."
            )
        self._sizes_, self._activation_, self.out_activation_ = shape
        return network

    @property
    def coefs_(self) -> list[Floats]:
        """Each layer's (inputs, outputs) weights, for raw inputs and targets. Read-only."""
        return [layer.weights for layer in self._layers_in_user_units()]

    @property
    def intercepts_(self) -> list[Floats]:
        """Each layer's biases, for raw inputs and targets. Read-only."""
        return [layer.bias for layer in self._layers_in_user_units()]

    @property
    def n_layers_(self) -> int:
        """The number of layers, counting the inputs as one."""
        return len(self._sizes_)

    @property
    def n_outputs_(self) -> int:
        """The number of output units: one for two classes."""
        return self._sizes_[-1]

    def _layers_in_user_units(self) -> list[Dense]:
        self._require_fitted()
        layers = split_layers(self._sizes_, self._weights_.astype(np.float64))
        if self.scaling_ is not None:
            matrix = layers[0].weights * self.scaling_.factor[:, None]
            layers[0] = Dense(matrix, layers[0].bias - self.scaling_.center @ matrix)
        layers[-1] = self._last_layer_in_user_units(layers[-1])
        for layer in layers:
            layer.weights.flags.writeable = layer.bias.flags.writeable = False
        return layers

    def _last_layer_in_user_units(self, layer: Dense) -> Dense:
        return layer

    def _steps(self) -> list[Step]:
        steps, last = self._hidden_steps()
        return steps + self._output_steps(last)

    def _hidden_steps(self) -> tuple[list[Step], Dense]:
        """The steps up to the last layer, and that layer."""
        *hidden, last = split_layers(self._sizes_, self._weights_)
        steps: list[Step] = []
        if self.scaling_ is not None:
            steps.append(Scale(self.scaling_.center, self.scaling_.factor))
        for layer in hidden:
            steps += [layer, Activate(self._activation_)]
        return steps, last

    def _output_steps(self, last: Dense) -> list[Step]:
        raise NotImplementedError

    def _sums(self, X: Data) -> Array:
        """(n_samples, n_outputs): the last layer's sums, before any output activation."""
        if (sums := _SUMS.get(self._predictor)) is None:
            steps, last = self._hidden_steps()
            sums = compile_steps(self.n_features_in_, [*steps, self._centred(last)])
            _SUMS[self._predictor] = sums
        return self._apply(sums.run, X, True, False)

    def _centred(self, last: Dense) -> Dense:
        """The last layer, shifted so that a classifier's unit is undecided at a sum of 0."""
        return last

    def _sum_gradients(self, X: Data) -> Floats:
        """(n_samples, n_outputs, n_features): the last layer's sums, derived by raw inputs."""
        self._require_fitted()
        network = _core.Network(self._sizes_, self._activation_)
        weights, scaling = self._weights_.astype(np.float64), native_scaling(self.scaling_)
        gradients = self._apply(network.input_gradients, X, weights, scaling)
        if self.scaling_ is not None:
            gradients *= self.scaling_.factor
        return gradients


class NetworkClassifier(Classifier, Network):
    """Predictions from a network with an output for each class or label, or one for two classes."""

    def _output_steps(self, last: Dense) -> list[Step]:
        if self._multilabel_:
            return [last, Activate("logistic")]
        if self.n_outputs_ == 1:
            return [against_zero(last), Softmax()]
        if self.out_activation_ == "softmax":
            return [last, Softmax()]
        return [last, Activate("log_logistic"), Softmax()]  # the sigmoids, divided by their sum


class NetworkRegressor(Regressor, Network):
    """Predictions from a network with an output for each target."""

    target_scaling_: Scaling | None

    def _output_steps(self, last: Dense) -> list[Step]:
        steps: list[Step] = [last, Activate(self.out_activation_)]
        if self.target_scaling_ is not None:
            steps.append(Unscale(self.target_scaling_.spread, self.target_scaling_.center))
        return steps

    def _last_layer_in_user_units(self, layer: Dense) -> Dense:
        if self.target_scaling_ is None:
            return layer
        spread = self.target_scaling_.spread
        if self.out_activation_ == "exp":
            return Dense(layer.weights, layer.bias + np.log(spread))
        return Dense(layer.weights * spread, layer.bias * spread + self.target_scaling_.center)
