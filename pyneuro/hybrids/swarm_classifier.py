"""Swarm clustering followed by a neural classifier."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import Interval, StrOptions

from pyneuro._base.parameters import AUTO, COUNT, SCALE
from pyneuro._base.predictions import Classifier
from pyneuro._base.progress import progress_bar
from pyneuro._base.randomness import RandomState, hold_out
from pyneuro._base.scaling import Scaling
from pyneuro._base.steps import Join, Scale, Step, compile_steps
from pyneuro._base.types import Array, Data, Floats, Indices
from pyneuro.nets import _problem
from pyneuro.nets.mlp import MLPClassifier
from pyneuro.swarm import Swarm
from pyneuro.swarm.clustering import SwarmClustering, center_rows

_SEARCH_ROWS = 2000  # on which the candidates are trained and judged
_HELD_OUT = 0.3
# The search is over mix, degree, log10 of gamma in units of the usual one, and log10 of alpha.
_BOUNDS = [(0, 1), (1, 3), (-0.5, 1.5), (-2, 1)]
_START = [0.5, 2, 0.3, -0.5]
_LEAST_ALPHA = 1e-5


@dataclass(frozen=True)
class _Rows:
    Z: Floats  # scaled
    y: Array  # class numbers, or a table of labels
    weight: Floats | None

    def take(self, rows: Indices) -> "_Rows":
        return _Rows(self.Z[rows], self.y[rows], None if self.weight is None else self.weight[rows])

    def split(self, share: float, seed: int) -> "tuple[_Rows, _Rows]":
        kept, held = hold_out(
            np.arange(len(self.y)), self.y if self.y.ndim == 1 else None, share, seed
        )
        return self.take(kept), self.take(held)

    def mean(self, values: Array) -> float:
        return float(np.average(values.reshape(len(values), -1).mean(1), weights=self.weight))

    def error(self, network: MLPClassifier) -> float:
        return self.mean(network.predict(self.Z) != self.y)

    def log_loss(self, network: MLPClassifier) -> float:
        p = network.predict_proba(self.Z)
        right = p[np.arange(len(p)), self.y] if self.y.ndim == 1 else np.where(self.y, p, 1 - p)
        return self.mean(-np.log(right + 1e-3))  # one confident miss must not decide

    def beside(self, clustering: SwarmClustering) -> "_Rows":
        """With each cluster's score as a further column."""
        Z = compile_steps(self.Z.shape[1], [_widening(clustering)]).run(self.Z, False, False)
        if Z is None:
            raise ValueError("X holds values that are too large for the polynomial kernel.")
        return _Rows(Z, self.y, self.weight)


def _widening(clustering: SwarmClustering) -> Step:
    return Join([[], clustering._steps()])


@dataclass(repr=False, eq=False)
class SwarmClassifier(Classifier):
    """A network that sees each row beside its likeness to clusters that a swarm has found.

    The clusters lie in the feature space of a mixed kernel: see `SwarmClustering`. A second swarm
    chooses the kernel's mix, degree and width, and the network's penalty. It seeks the lowest loss
    on held-out rows among the candidates whose training error is within a bound.

    Parameters
    ----------
    n_clusters : int, default=16
        No more are used than half the rows.
    hidden_layer_sizes : int or sequence of int, default=(32,)
        Of the network, which has tanh units and is trained by L-BFGS.
    max_training_error : float or "auto", default="auto"
        The bound, as a share of the rows. "auto" is the error of a linear classifier. If the final
        model exceeds a given number, its penalty is lowered. If that fails too, the fit warns.
    n_landmarks : int, default=100
        The rows through which the kernel is approximated.
    n_particles : int, default=6
    n_candidates : int, default=24
        How many the swarm tries. Each is trained on at most 1400 rows.
    max_iter : int, default=300
        Most steps in training the final network. A candidate gets a quarter as many.
    class_weight : dict, "balanced" or None, default=None
    scale : {"auto", "standard", "minmax"}, None or a fitted scaler, default="auto"
    random_state : int, RandomState or None, default=None
    verbose : bool, default=False

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    mix_, degree_, gamma_, alpha_ : the kernel and the penalty that were chosen
    training_error_ : float
        Of the final model, on all rows.
    max_training_error_ : float
    clustering_ : SwarmClustering
    network_ : MLPClassifier
        Both take scaled rows. The network's are followed by a score for each cluster.
    n_iter_ : int
    stop_reason_ : str
        Those of the network.
    scaling_ : Scaling
    """

    n_clusters: int = 16
    hidden_layer_sizes: int | Sequence[int] = (32,)
    _: KW_ONLY
    max_training_error: float | str = "auto"
    n_landmarks: int = 100
    n_particles: int = 6
    n_candidates: int = 24
    max_iter: int = 300
    class_weight: Mapping[Any, float] | str | None = None
    scale: Any = "auto"
    random_state: RandomState = None
    verbose: bool | int = False

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_clusters": [COUNT],
        "hidden_layer_sizes": ["array-like", COUNT],
        "max_training_error": [Interval(Real, 0, 1, closed="both"), AUTO],
        "n_landmarks": SwarmClustering._parameter_constraints["n_landmarks"],
        "n_particles": [Interval(Integral, 2, None, closed="left")],
        "n_candidates": [COUNT],
        "max_iter": [COUNT],
        "class_weight": [dict, StrOptions({"balanced"}), None],
        "scale": SCALE,
        "random_state": ["random_state"],
        "verbose": ["verbose"],
    }

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Train on dense X (n_samples, n_features), in its raw units."""
        with self._fitting() as draft:
            draft._fit(_problem.read_problem(draft, X, y, sample_weight))
        if self.max_training_error != "auto" and self.training_error_ > self.max_training_error_:
            warnings.warn(
                f"The training error is {self.training_error_:.4g}, above max_training_error="
                f"{self.max_training_error}. Raise that, or hidden_layer_sizes or max_iter.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def _fit(self, problem: _problem.Problem) -> None:
        self.scaling_: Scaling
        self._seed_: int
        usual_gamma = 1 / (center_rows(self, problem.X, problem.weight).sum() or 1)
        rows = _Rows(problem.X, problem.y.astype(np.int32), problem.weight)
        rows = rows if problem.rows is None else rows.take(problem.rows)
        rows = _Rows(self.scaling_.transform(rows.Z), rows.y, rows.weight)
        if rows.y.ndim == 1 and len(present := np.unique(rows.y)) < 2:
            raise ValueError(
                f"Only one class, {self.classes_.tolist()[present[0]]!r}, has any weight."
            )
        with progress_bar(
            type(self).__name__, self.n_candidates + 1, shown=bool(self.verbose)
        ) as report:
            self._adopt(self._choose(rows, usual_gamma, report), usual_gamma)
            self.clustering_ = self._cluster(rows, final=True)
            widened = rows.beside(self.clustering_)
            while True:
                self.network_ = self._train(widened, self.hidden_layer_sizes, self.max_iter)
                self.training_error_ = widened.error(self.network_)
                within = self.training_error_ <= self.max_training_error_
                if within or self.max_training_error == "auto" or self.alpha_ < _LEAST_ALPHA:
                    break
                self.alpha_ /= 5
            if report:
                report(self.n_candidates + 1)
        self.n_iter_, self.stop_reason_ = self.network_.n_iter_, self.network_.stop_reason_

    def _adopt(self, point: Floats, usual_gamma: float) -> None:
        self.mix_, self.degree_ = float(point[0]), int(point[1])
        self.gamma_, self.alpha_ = float(usual_gamma * 10 ** point[2]), float(10 ** point[3])

    def _choose(self, rows: _Rows, usual_gamma: float, report: Any) -> Floats:
        if len(rows.y) > _SEARCH_ROWS:
            rows = rows.split(1 - _SEARCH_ROWS / len(rows.y), self._seed_)[0]
        lone_rows = len(rows.y) == (len(np.unique(rows.y)) if rows.y.ndim == 1 else 1)
        training, held_out = (rows, rows) if lone_rows else rows.split(_HELD_OUT, self._seed_)
        steps = self.max_iter // 4 + 1
        self._adopt(np.array(_START), usual_gamma)
        self.max_training_error_ = (
            training.error(self._train(training, (), steps))
            if isinstance(self.max_training_error, str)
            else float(self.max_training_error)
        )
        swarm = Swarm(
            _BOUNDS,
            method="standard",
            n_particles=self.n_particles,
            max_evals=self.n_candidates,
            x0=_START,
            integrality=[False, True, False, False],
            rng=self._seed_,
        )
        while not swarm.done:
            losses, errors = [], []
            for point in swarm.ask():
                self._adopt(point, usual_gamma)
                clustering = self._cluster(training, final=False)
                widened = training.beside(clustering)
                network = self._train(widened, self.hidden_layer_sizes, steps)
                errors.append(widened.error(network))
                losses.append(held_out.beside(clustering).log_loss(network))
                if report:
                    report(swarm.nfev + len(losses), min(losses))
            swarm.tell(losses, np.array(errors) - self.max_training_error_)
        return np.asarray(swarm.result.x)

    def _cluster(self, rows: _Rows, *, final: bool) -> SwarmClustering:
        clustering = SwarmClustering(
            min(self.n_clusters, max(len(rows.y) // 2, 1)),
            kernel="mixed",
            mix=self.mix_,
            degree=self.degree_,
            gamma=self.gamma_,
            n_landmarks=self.n_landmarks,
            scale=None,
            random_state=self._seed_,
            **({"n_particles": 4, "max_iter": 10} if final else {"n_particles": 2, "max_iter": 1}),
        )
        with clustering._fitting() as draft:  # without fit's warnings, which do not apply here
            draft._fit(rows.Z, rows.weight)
        del clustering.labels_  # they would make the model's file grow with the rows
        return clustering

    def _train(self, rows: _Rows, hidden: int | Sequence[int], steps: int) -> MLPClassifier:
        network = MLPClassifier(
            hidden,
            "tanh",
            solver="lbfgs",
            alpha=self.alpha_,
            max_iter=steps,
            random_state=self._seed_,
        )
        classes = np.arange(len(self.classes_))
        network._fit(rows.Z, rows.y, rows.weight, classes=classes, quiet=True)
        return network

    def _steps(self) -> list[Step]:
        scale = Scale(self.scaling_.center, self.scaling_.factor)
        return [scale, _widening(self.clustering_), *self.network_._steps()]
