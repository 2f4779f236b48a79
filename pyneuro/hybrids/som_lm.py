"""A self-organizing map whose response joins the inputs of a Levenberg-Marquardt network."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils._param_validation import StrOptions

from pyneuro._base.checks import check_inputs, require_finite
from pyneuro._base.parameters import NOT_NEGATIVE
from pyneuro._base.predictions import Classifier
from pyneuro._base.randomness import RandomState
from pyneuro._base.steps import Join, Step, compile_steps
from pyneuro._base.types import Data, Floats
from pyneuro.maps import SelfOrganizingMap
from pyneuro.nets.mlp import MLPClassifier

_FOR_MAP = ("shape", "scale")
_FOR_NETWORK = (
    "hidden_layer_sizes",
    "alpha",
    "max_iter",
    "tol",
    "early_stopping",
    "class_weight",
    "random_state",
)


class _Parts(Classifier):
    map_: SelfOrganizingMap
    network_: MLPClassifier
    _responses_: Floats  # a row for each unit


@dataclass(repr=False, eq=False)
class SOMLMClassifier(_Parts):
    """A tanh network that sees `[x, response_weight * h(x)]`, where h codes a map's best unit.

    The map learns first, without the labels. Levenberg-Marquardt then trains the network.

    Parameters
    ----------
    shape : (rows, columns), int or "auto", default=(4, 4)
        Of the hexagonal map.
    hidden_layer_sizes : int or sequence of int, default=(10,)
    response : {"position", "one_hot"}, default="position"
        The best unit's place on the grid, centred and scaled, or one input for each unit.
    response_weight : float, default=1
        0 leaves the network with the inputs alone.
    alpha : float, default=0.5
        L2 penalty on the network's weights.
    max_iter : int, default=200
    tol : float, default=1e-3
        Training stops once no entry of the gradient is larger.
    early_stopping : bool, default=False
        Hold a tenth of the rows out of the network's training, and stop when their loss rises.
    class_weight : dict, "balanced" or None, default=None
        For the network.
    scale : {"auto", "standard", "minmax"}, None or a fitted scaler, default="auto"
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    map_ : SelfOrganizingMap
    network_ : MLPClassifier
        It takes the scaled inputs and the response.
    classes_ : ndarray of shape (n_classes,)
    loss_curve_, n_iter_, stop_reason_
        The network's.
    """

    shape: Sequence[int] | int | str = (4, 4)
    hidden_layer_sizes: int | Sequence[int] = (10,)
    _: KW_ONLY
    response: str = "position"
    response_weight: float = 1.0
    alpha: float = 0.5
    max_iter: int = 200
    tol: float = 1e-3
    early_stopping: bool = False
    class_weight: Mapping[Any, float] | str | None = None
    scale: Any = "auto"
    random_state: RandomState = None

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **{name: SelfOrganizingMap._parameter_constraints[name] for name in _FOR_MAP},
        **{name: MLPClassifier._parameter_constraints[name] for name in _FOR_NETWORK},
        "response": [StrOptions({"position", "one_hot"})],
        "response_weight": [NOT_NEGATIVE],
    }

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Train on X (n_samples, n_features), in its raw units."""
        with self._fitting() as draft:
            values = check_inputs(draft, X, reset=True)
            require_finite(values, "X", getattr(draft, "feature_names_in_", None))
            draft.map_ = SelfOrganizingMap(self.shape, scale=self.scale)
            draft.map_.fit(X, sample_weight=sample_weight)
            draft._responses_ = self.response_weight * draft._code_units()
            joined = compile_steps(values.shape[1], draft._input_steps()).run(values, False, False)
            options = {name: getattr(self, name) for name in _FOR_NETWORK}
            network = MLPClassifier(activation="tanh", solver="lm", scale=None, **options)
            draft.network_ = network.fit(joined, y, sample_weight)
            for name in ("classes_", "_multilabel_", "loss_curve_", "n_iter_", "stop_reason_"):
                setattr(draft, name, getattr(network, name))
        return self

    def _code_units(self) -> Floats:
        grid = self.map_.grid_
        if self.response == "one_hot":
            if grid.n_units > 10_000:
                raise ValueError(f"response='one_hot' takes 10,000 units, not {grid.n_units:,}.")
            return np.eye(grid.n_units)
        positions = grid.positions()
        return np.asarray((positions - positions.mean(0)) / (positions.std(0).max() or 1))

    def _input_steps(self) -> list[Step]:
        scale, response = self.map_._lookup(self._responses_, takes_missing=False)
        return [scale, Join([[], [response]])]

    def _steps(self) -> list[Step]:
        return self._input_steps() + self.network_._steps()

    def _check_state(self) -> None:
        self.map_._check_state()
        self.network_._check_state()
        super()._check_state()
