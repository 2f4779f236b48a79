"""The network of the Microsoft preset. docs/sql-server.md sets it beside the original."""

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from pyneuro import _core
from pyneuro._base.model import Model
from pyneuro._base.progress import progress_bar
from pyneuro._base.scaling import Scaling
from pyneuro._base.steps import Scale, Step
from pyneuro.nets import _scaling
from pyneuro.nets.auto.joint import JointProblem, output_steps
from pyneuro.nets.auto.members import Member
from pyneuro.tables.splits import Fold

_MOST_STEPS, _PATIENCE = 1000, 30
_MAX_WEIGHTS = 20_000_000


@dataclass(repr=False, eq=False)
class MicrosoftNetwork(Model):
    """One tanh layer, trained by conjugate gradient until the holdout stops improving."""

    hidden_node_ratio: float = 4.0
    random_state: int = 0
    verbose: bool | int = False

    _parameter_constraints: ClassVar[dict[str, Any]] = {}

    def fit_joint(self, problem: JointProblem, fold: Fold) -> Self:
        with self._fitting() as draft:
            draft._fit(*(replace(problem, rows=rows) for rows in fold))
        return self

    def _fit(self, training: JointProblem, holdout: JointProblem) -> None:
        inputs, outputs = training.X.shape[1], training.n_outputs
        units = max(round(self.hidden_node_ratio * math.sqrt(inputs * outputs)), 1)
        self.hidden_layer_sizes_ = (units,) if self.hidden_node_ratio else ()
        if units * (inputs + outputs) > _MAX_WEIGHTS:
            raise ValueError(
                f"hidden_node_ratio={self.hidden_node_ratio} gives {units:,} hidden units. The "
                f"limit is {_MAX_WEIGHTS:,} weights."
            )
        self.n_features_in_, self.n_training_rows_ = inputs, training.n_rows
        self._widths_, self._units_ = training.widths, training.units
        self.scaling_: Scaling
        _scaling.scale_inputs(self, training, "standard")

        sizes = [inputs, *self.hidden_layer_sizes_, outputs]
        network = _core.Network(sizes, "tanh")
        # Small, so that little of the random start is left when training stops early.
        weights = 0.3 * network.initial_weights("glorot", 0, self.random_state)
        options = {"solver": "scg", "loss": "squared_error", "tol": 1e-6}  # the heads set the loss
        with progress_bar(type(self).__name__, shown=bool(self.verbose)) as report:
            history = network.train(
                weights,
                np.zeros((0, network.size)),
                np.zeros(2, np.int64),
                training.native(self.scaling_, None),
                holdout.native(self.scaling_, None),
                _core.TrainOptions(max_iter=_MOST_STEPS, patience=_PATIENCE, **options),
                report,
            )
        self._member_ = Member(None, sizes, "tanh", weights).as_state()
        self.loss_curve_, self.validation_loss_curve_ = history.loss, history.validation_loss
        self.n_iter_, self.stop_reason_ = len(history.loss), history.reason

    def summary(self) -> str:
        units = sum(self.hidden_layer_sizes_)
        return (
            f"{self.n_features_in_:,} inputs, {units:,} hidden units and {sum(self._widths_):,} "
            f"outputs, trained on {self.n_training_rows_:,} rows for {self.n_iter_:,} steps."
        )

    def _steps(self) -> list[Step]:
        return [
            Scale(self.scaling_.center, self.scaling_.factor),
            *Member.from_state(self._member_).steps(),
            *output_steps(self._widths_, self._units_),
        ]
