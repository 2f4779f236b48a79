"""The AutoMLP estimators."""

import numpy as np

from pyneuro._base.predictions import Classifier, Regressor
from pyneuro._base.scaling import Scaling
from pyneuro._base.steps import Activate, Dense, Softmax, Step, Unscale, against_zero
from pyneuro._base.types import Data, Floats
from pyneuro.nets import _scaling
from pyneuro.nets._problem import Problem
from pyneuro.nets.auto.committee import Committee, Trial, smoothing
from pyneuro.nets.auto.members import Workshop
from pyneuro.nets.auto.recipes import Recipe

_DOC = """

    Several kinds of network, chosen by the shape of the data, are tried on validation folds and
    weighed by their errors there. The committee is then trained on all rows. `summary()` says what
    was chosen.

    Parameters
    ----------
    cv : int, a scikit-learn splitter or None, default=None
        The folds. None is four shuffled ones. Pass `TimeSeriesSplit()` for rows in time order. Only
        as many folds are run as it takes to hold out 1,000 rows, or 1,500 for a regressor.
    time_limit : float or None, default=None
        Seconds for the whole fit. If it binds, results depend on the clock.
    random_state : int, RandomState or None, default=None
    verbose : bool, default=False

    Attributes
    ----------
    choices_ : list of dict
        For each kind of network: its settings, validation loss, share and number of members.
    validation_loss_ : float
        Out of fold: the log loss, or the squared error in units of the target's variance.
    loss_curves_ : dict
        For each kind that won a seat, one member's training loss after each iteration.
    stop_reason_ : {"finished", "time_limit"}
    scaling_ : Scaling or None
    """


class AutoMLPClassifier(Classifier, Committee):
    __doc__ = "A committee of networks with calibrated probabilities, that needs no tuning." + _DOC

    def _loss(self, problem: Problem) -> str:
        return "logistic" if self._multilabel_ or problem.n_outputs == 1 else "softmax"

    def _scale_targets(self, problem: Problem) -> Floats:
        weight = problem.weight_or_zero()
        if problem.labels is None:
            shares = np.average(problem.y, 0, weight)
        else:
            totals = np.bincount(problem.labels, weight, len(self.classes_))
            shares = (totals / totals.sum())[-problem.n_outputs :]
        return np.clip(shares.astype(np.float64), 1e-9, 1 - 1e-9)

    def _target_scaling(self, recipe: Recipe, prior: Floats) -> Scaling | None:
        return smoothing(recipe.smoothing, prior)

    def _steps(self) -> list[Step]:
        steps: list[Step] = [*self._scale_steps(), self._sum_step()]
        if len(self._offset_) == 1:
            return [*steps, against_zero(Dense(np.ones((1, 1)), self._offset_)), Softmax()]
        steps.append(Unscale(np.ones(len(self._offset_)), self._offset_))
        return [*steps, Activate("logistic") if self._multilabel_ else Softmax()]


class AutoMLPRegressor(Regressor, Committee):
    __doc__ = "A committee of networks with prediction intervals, that needs no tuning." + _DOC

    target_scaling_: Scaling

    def _loss(self, problem: Problem) -> str:
        return "squared_error"

    def _scale_targets(self, problem: Problem) -> Floats:
        _scaling.scale_targets(self, problem, "standard", "squared_error")
        return np.zeros(problem.n_outputs)

    def _target_scaling(self, recipe: Recipe, prior: Floats) -> Scaling | None:
        return self.target_scaling_

    def _finish(
        self, workshop: Workshop, problem: Problem, trial: Trial, random_folds: bool
    ) -> None:
        self._intervals_ = self._fit_intervals(workshop, problem, trial, random_folds, slice(None))

    def _steps(self) -> list[Step]:
        unscale = Unscale(self.target_scaling_.spread, self.target_scaling_.center)
        return [*self._scale_steps(), self._sum_step(), unscale]

    def predict_interval(self, X: Data, coverage: float = 0.9) -> Floats:
        """Lower and upper bounds, between which that share of new targets falls.

        The intervals are wider where the folds' errors were larger. The coverage holds on average
        over rows like the training rows. Returns an array of shape (n_samples, 2) for one target,
        and (n_samples, n_targets, 2) for several.
        """
        centre = self._apply(self._predictor.run, X, False, False)
        half = self._half_widths(self._intervals_, X, coverage) * self.target_scaling_.spread
        bounds = np.stack([centre - half, centre + half], axis=-1)
        return bounds[:, 0] if centre.shape[1] == 1 else bounds
