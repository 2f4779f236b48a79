"""Counter-propagation: a Kohonen layer picks one unit, whose outgoing weights are the answer."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np

from pyneuro._base.checks import require_finite
from pyneuro._base.model import Model
from pyneuro._base.parameters import NOT_NEGATIVE, resolve
from pyneuro._base.predictions import Classifier, Regressor
from pyneuro._base.randomness import RandomState
from pyneuro._base.scaling import ColumnSummary, Scaling
from pyneuro._base.steps import Scale, Step
from pyneuro._base.types import Data, Floats
from pyneuro.maps._rows import read_rows
from pyneuro.maps.nearest import NearestUnit, nearest_units
from pyneuro.maps.som import SelfOrganizingMap
from pyneuro.nets._problem import Problem, read_problem

_MOST_DEFAULT_UNITS = 2500
_FINAL_RADIUS = 0.4
_DOUBT = 1e-3  # the share of a probability that is spread over all classes, so that none is 0

_DOC = """

    This is the full form: a map learns the inputs and the targets together. A row is then matched
    by its inputs alone, and each unit's outgoing weights are the mean target of the rows it wins.

    Parameters
    ----------
    shape : (rows, columns), int or "auto", default="auto"
        Of the map. "auto" is 12 times the root of the number of rows, up to 2500 units.
    target_weight : float, default=0.75
        The targets' spread on the map, against that of the inputs. 0 gives the forward-only form.
    algorithm : {"batch", "online"}, default="batch"
    max_iter : int or "auto", default="auto"
        The map's rule and epochs.
    scale : {"auto", "standard", "minmax"}, None or a fitted scaler, default="auto"
    random_state : int, RandomState or None, default=None
        For the online rule's order.

    Attributes
    ----------
    weights_ : ndarray of shape (n_units, n_features)
        The Kohonen layer's prototypes, in the units of the raw data.
    outgoing_weights_ : ndarray of shape (n_units, n_outputs)
        Each unit's class probabilities, or targets.
    n_iter_ : int
    scaling_ : Scaling or None
    """


class _Layers(Model):
    _frame_: Scaling  # into the units of the prototypes
    _prototypes_: Floats
    outgoing_weights_: Floats
    n_iter_: int

    @property
    def weights_(self) -> Floats:
        self._require_fitted()
        return self._frame_.inverse_transform(self._prototypes_)

    def _steps(self) -> list[Step]:
        scale = Scale(self._frame_.center, self._frame_.factor)
        return [scale, NearestUnit(self._prototypes_, self.outgoing_weights_)]


@dataclass(repr=False, eq=False)
class _CounterPropagation(_Layers):
    shape: Sequence[int] | int | str = "auto"
    _: KW_ONLY
    target_weight: float = 0.75
    algorithm: str = "batch"
    max_iter: int | str = "auto"
    scale: Any = "auto"
    random_state: RandomState = None

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        name: SelfOrganizingMap._parameter_constraints[name]
        for name in ("shape", "algorithm", "max_iter", "scale", "random_state")
    } | {"target_weight": [NOT_NEGATIVE]}

    def _targets(self, problem: Problem) -> tuple[Floats, Scaling]:
        """The table that the outgoing weights learn, and the scaling that leads to it."""
        raise NotImplementedError

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Train on X (n_samples, n_features), in its raw units."""
        with self._fitting() as draft:
            problem = read_problem(draft, X, y, sample_weight)
            require_finite(problem.X, "X", getattr(draft, "feature_names_in_", None))
            rows = read_rows(draft, X, sample_weight, partial=False, resume=False)
            inputs, (targets, scaling) = rows.scaled(slice(None)), draft._targets(problem)
            draft._prototypes_ = draft._learn_map(inputs, targets, problem)

            # A unit that wins nothing by its inputs has no target to give, and is dropped.
            winners = nearest_units(draft._prototypes_, inputs)
            weight = np.ones(len(inputs)) if problem.weight is None else problem.weight
            hits = np.bincount(winners, weight)
            used = np.flatnonzero(hits)
            sums = np.column_stack([np.bincount(winners, weight * t)[used] for t in targets.T])
            draft._prototypes_ = draft._prototypes_[used]
            draft.outgoing_weights_ = scaling.inverse_transform(sums / hits[used, None])
        return self

    def _learn_map(self, inputs: Floats, targets: Floats, problem: Problem) -> Floats:
        spreads = [
            np.linalg.norm(ColumnSummary.of(table, problem.weight).spread)
            for table in (inputs, targets)
        ]
        gain = self.target_weight * spreads[0] / (spreads[1] or 1)
        size = min(round(12 * problem.n_rows**0.5), problem.n_rows, _MOST_DEFAULT_UNITS)
        kohonen = SelfOrganizingMap(
            resolve(self.shape, size),
            algorithm=self.algorithm,
            max_iter=self.max_iter,
            final_radius=_FINAL_RADIUS,
            scale=None,
            random_state=self._seed_,
        ).fit(np.hstack([inputs, gain * targets]), sample_weight=problem.weight)
        self.n_iter_ = kohonen.n_iter_
        return np.ascontiguousarray(kohonen.weights_[:, : inputs.shape[1]])


class CounterPropagationClassifier(Classifier, _CounterPropagation):
    __doc__ = "A classifier that gives the class shares of the nearest prototype's rows." + _DOC

    def _targets(self, problem: Problem) -> tuple[Floats, Scaling]:
        count = len(self.classes_)
        table = problem.y if problem.labels is None else problem.labels[:, None] == np.arange(count)
        floor = np.full(count, _DOUBT / (2 if problem.labels is None else count))
        return table.astype(np.float64), Scaling(floor, np.full(count, 1 / (1 - _DOUBT)))


class CounterPropagationRegressor(Regressor, _CounterPropagation):
    __doc__ = "A regressor that gives the mean target of the nearest prototype's rows." + _DOC

    def _targets(self, problem: Problem) -> tuple[Floats, Scaling]:
        scaling = ColumnSummary.of(problem.y, problem.weight).scaling("standard")
        return scaling.transform(problem.y), scaling
