"""Clustering by a particle swarm, in the input space or under a kernel."""

import warnings
from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import Interval, StrOptions

from pyneuro import _core
from pyneuro._base.checks import check_inputs, check_sample_weight, refuse_values
from pyneuro._base.model import Model
from pyneuro._base.parameters import (
    AUTO,
    COUNT,
    NOT_NEGATIVE,
    POSITIVE,
    SCALE,
    native_count,
    resolve,
)
from pyneuro._base.progress import progress_bar
from pyneuro._base.randomness import RandomState, draw_seed
from pyneuro._base.scaling import ColumnSummary, Scaling, given_scaling, native_scaling
from pyneuro._base.steps import BlockStep, Dense, Scale, Step, compile_steps
from pyneuro._base.types import Array, Data, Floats, Indices
from pyneuro.swarm._options import MOST_VALUES
from pyneuro.swarm.kernel import HIGHEST_DEGREE, MixedKernel

MOST_LANDMARKS = 5000
_MOST_FEATURES = 20_000_000  # that are held at once: rows times landmarks
_LARGEST_INPUT = 1e100  # after scaling
_KERNEL_OPTIONS = ("mix", "degree", "gamma", "n_landmarks")


@dataclass(frozen=True)
class _CenterDistances(BlockStep):
    """`sqrt(sum((x - c) ** 2))` for each centre c, or only the least of those."""

    centers: Floats  # (n, inputs)
    nearest: bool

    def native(self, n_inputs: int) -> _core.BlockStep:
        return _core.swarm.center_distances(self.centers, self.nearest)


def center_rows(model: Any, X: Array, weight: Floats | None) -> Floats:
    """Set `model.scaling_`, which here always centres. Returns each scaled column's variance."""
    summary = ColumnSummary.of(X, weight)
    if not np.isfinite(summary.mean).all():
        refuse_values(model, X)
    factor: Any = 1.0
    if isinstance(model.scale, str):
        factor = summary.scaling(model.scale).factor
    elif model.scale is not None:
        factor = given_scaling(model, model.scale).factor
    model.scaling_ = Scaling(summary.mean, factor * summary.varies)
    with np.errstate(over="ignore", invalid="ignore"):
        if not abs(model.scaling_.transform([summary.low, summary.high])).max() < _LARGEST_INPUT:
            refuse_values(model, X)
    return np.asarray((summary.spread * model.scaling_.factor) ** 2)


@dataclass(repr=False, eq=False)
class SwarmClustering(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Model):
    """The clusters of least sum of squares, as k-means seeks them, found by a particle swarm.

    Each particle is a whole set of centres. The swarm escapes the local minima in which k-means
    leaves two centres in one cluster, and one between two others.

    Parameters
    ----------
    n_clusters : int, default=8
    kernel : {None, "mixed"}, default=None
        "mixed" clusters in the feature space of `mix * ((x @ z / s + 1) / 2) ** degree +
        (1 - mix) * exp(-gamma * |x - z|^2)`, where s is the mean squared length of a scaled row.
    mix : float, default=0.5
        The share of the global, polynomial kernel. 0 leaves only the local one.
    degree : int, default=2
    gamma : float or "auto", default="auto"
        In scaled units. "auto" is 1 / s.
    n_landmarks : int, default=100
        The rows through which the kernel is approximated. Time grows with their square.
    n_particles : int, default=6
    max_iter : int, default=200
        Most steps of the swarm.
    tol : float, default=1e-4
        The least gain that counts, as a share of the sum of squares.
    n_iter_no_change : int, default=5
        Stop after this many steps without such a gain.
    scale : {"auto", "standard", "minmax"}, None or a fitted scaler, default="auto"
        "auto" standardises the columns. None measures distance in the raw units, as KMeans does.
    random_state : int, RandomState or None, default=None
    verbose : bool, default=False

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        In the units of the raw data. Under a kernel they are only the means of the clusters' rows.
    labels_ : ndarray of shape (n_samples,)
    inertia_ : float
        The weighted sum of squared distances to the centres: in scaled units, or in the kernel's
        feature space.
    loss_curve_ : list of float
        The swarm's lowest sum after each step. On many rows it is estimated from a sample.
    n_iter_ : int
    stop_reason_ : {"plateau", "max_iter"}
    gamma_ : float
        With a kernel.
    scaling_ : Scaling
    """

    n_clusters: int = 8
    _: KW_ONLY
    kernel: str | None = None
    mix: float = 0.5
    degree: int = 2
    gamma: float | str = "auto"
    n_landmarks: int = 100
    n_particles: int = 6
    max_iter: int = 200
    tol: float = 1e-4
    n_iter_no_change: int = 5
    scale: Any = "auto"
    random_state: RandomState = None
    verbose: bool | int = False

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_clusters": [COUNT],
        "kernel": [StrOptions({"mixed"}), None],
        "mix": [Interval(Real, 0, 1, closed="both")],
        "degree": [Interval(Integral, 1, HIGHEST_DEGREE, closed="both")],
        "gamma": [POSITIVE, AUTO],
        "n_landmarks": [Interval(Integral, 1, MOST_LANDMARKS, closed="both")],
        "n_particles": [Interval(Integral, 2, None, closed="left")],
        "max_iter": [COUNT],
        "tol": [NOT_NEGATIVE],
        "n_iter_no_change": [COUNT],
        "scale": SCALE,
        "random_state": ["random_state"],
        "verbose": ["verbose"],
    }

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Find the clusters of dense X (n_samples, n_features), in its raw units."""
        with self._fitting() as draft:
            draft._fit(X, sample_weight)
        if (found := np.count_nonzero(np.bincount(self.labels_))) < self.n_clusters:
            message = (
                f"X has too few distinct rows: {found} of {self.n_clusters} clusters are used."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        if self.stop_reason_ == "max_iter":
            message = f"SwarmClustering reached max_iter={self.max_iter} before the swarm settled."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def _fit(self, X: Data, sample_weight: Data) -> None:
        for name in _KERNEL_OPTIONS:
            if self.kernel is None and getattr(self, name) != getattr(SwarmClustering, name):
                raise ValueError(f"{name}={getattr(self, name)!r} needs kernel='mixed'.")
        X = check_inputs(self, X, reset=True)
        weight = check_sample_weight(sample_weight, len(X))
        n_rows = len(X) if weight is None else np.count_nonzero(weight)
        if n_rows < self.n_clusters:
            raise ValueError(f"n_samples={n_rows} is fewer than n_clusters={self.n_clusters}.")
        self.scaling_: Scaling
        squared_length = center_rows(self, X, weight).sum()
        seed = draw_seed(self.random_state)
        self._landmarks_: Floats | None = None
        if self.kernel is None:
            self._search(X, self.scaling_, weight, seed)
            self.labels_ = self._checked(self._predictor.classify(X), X)
            self.cluster_centers_ = self.scaling_.inverse_transform(self._centers_)
        else:
            self._fit_under_kernel(X, weight, squared_length or 1.0, seed)

    def _fit_under_kernel(self, X: Array, weight: Floats | None, length: float, seed: int) -> None:
        rng = np.random.default_rng(seed)
        rows = np.arange(len(X)) if weight is None else np.flatnonzero(weight)
        chances = None if weight is None else weight[rows] / weight.sum() + 1e-300
        picked = rng.choice(rows, min(self.n_landmarks, len(rows)), replace=False, p=chances)
        self._landmarks_ = self.scaling_.transform(X[picked])
        self.gamma_ = float(resolve(self.gamma, 1 / length))
        self._polynomial_ = (float(self.mix), float(0.5 / length), int(self.degree))
        self._projection_ = self._kernel(self._landmarks_).projection()

        most = max(_MOST_FEATURES // len(picked), 10 * self.n_clusters)
        sampled = len(rows) > most
        rows = np.sort(rng.choice(rows, most, replace=False)) if sampled else rows
        mapping = compile_steps(X.shape[1], self._feature_steps())
        features = self._checked(mapping.run(X[rows] if len(rows) < len(X) else X, False, False), X)
        self._search(features, None, None if weight is None else weight[rows], seed)
        self.labels_ = self._checked(self._predictor.classify(X), X)
        if sampled:
            self.inertia_ = self._sum_of_squares(X, weight)
        shares = np.ones(len(X)) if weight is None else weight
        members = sparse.csr_array(
            (shares, (self.labels_, np.arange(len(X)))), (self.n_clusters, len(X))
        )
        totals = members.sum(1)[:, None]
        means = (members @ X) / np.where(totals > 0, totals, 1)
        self.cluster_centers_ = np.where(totals > 0, means, self.scaling_.center)

    def _search(self, X: Array, scaling: Scaling | None, weight: Floats | None, seed: int) -> None:
        if (size := self.n_particles * self.n_clusters * X.shape[1]) > MOST_VALUES / 16:
            raise ValueError(
                f"{self.n_particles:,} particles of {self.n_clusters:,} centres in {X.shape[1]:,} "
                f"columns make {size:,} values. The limit is {MOST_VALUES // 16:,}."
            )
        with progress_bar("SwarmClustering", self.max_iter, shown=bool(self.verbose)) as report:
            self._centers_, self.inertia_, self.loss_curve_, settled = _core.swarm.cluster(
                X,
                native_scaling(scaling),
                weight,
                self.n_clusters,
                self.n_particles,
                native_count(self.max_iter),
                native_count(self.n_iter_no_change),
                self.tol,
                seed,
                report,
            )
            self.n_iter_ = len(self.loss_curve_)
            if report:
                report(self.n_iter_, self.inertia_, self.n_iter_)
        self.stop_reason_ = "plateau" if settled else "max_iter"

    def _kernel(self, landmarks: Floats) -> MixedKernel:
        return MixedKernel(landmarks, *self._polynomial_, self.gamma_)

    def _feature_steps(self) -> list[Step]:
        """To the space in which the centres lie."""
        scale = Scale(self.scaling_.center, self.scaling_.factor)
        if self._landmarks_ is None:
            return [scale]
        projection = Dense(self._projection_, np.zeros(self._projection_.shape[1]))
        return [scale, self._kernel(self._landmarks_), projection]

    def _steps(self) -> list[Step]:
        """To a score for each centre c, `x @ c - |c|^2 / 2`, which is highest for the nearest."""
        steps, weights = self._feature_steps(), self._centers_.T
        if self._landmarks_ is not None:  # the two layers become one
            steps, weights = steps[:-1], np.einsum("mf,fk->mk", self._projection_, weights)
        return [*steps, Dense(weights, -(self._centers_**2).sum(1) / 2)]

    def _distances(self, *, nearest: bool = False) -> _core.Predictor:
        self._require_fitted()
        steps = [*self._feature_steps(), _CenterDistances(self._centers_, nearest)]
        return compile_steps(self.n_features_in_, steps)

    def _checked(self, result: Array | None, X: Array) -> Array:
        if result is None:
            refuse_values(self, X)
        return result

    def _sum_of_squares(self, X: Array, weight: Floats | None) -> float:
        squares = self._checked(self._distances(nearest=True).run(X, False, True), X) ** 2
        return float((squares if weight is None else squares * weight).sum())

    def predict(self, X: Data) -> Indices:
        """The number of each row's nearest centre."""
        return self._apply(self._predictor.classify, X)

    def transform(self, X: Data) -> Floats:
        """Each row's distance to each centre, in the units of `inertia_`, but not squared."""
        return self._apply(self._distances().run, X, True, False)

    def score(self, X: Data, y: Data = None, sample_weight: Data = None) -> float:
        """Minus the sum of squares of these rows."""
        self._require_fitted()
        X = check_inputs(self, X, reset=False)
        return -self._sum_of_squares(X, check_sample_weight(sample_weight, len(X)))

    @property
    def _n_features_out(self) -> int:
        return len(self._centers_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
