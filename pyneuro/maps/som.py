"""The self-organizing map."""

import functools
import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.exceptions import ConvergenceWarning

from pyneuro import _core
from pyneuro._base.checks import check_inputs, check_sample_weight, is_frame, refuse_values
from pyneuro._base.parameters import resolve
from pyneuro._base.progress import progress_bar
from pyneuro._base.randomness import draw_seed
from pyneuro._base.scaling import Scaling, native_scaling
from pyneuro._base.steps import Scale, Step
from pyneuro._base.types import Array, Data, Floats, Indices
from pyneuro.maps._cells import Cells
from pyneuro.maps._parameters import MapParameters
from pyneuro.maps._rows import Rows, read_rows, unscaled_rows
from pyneuro.maps._start import Plane, random_weights
from pyneuro.maps._training import Schedule, train_batch, train_online
from pyneuro.maps._valleys import cluster_cells
from pyneuro.maps.grid import Grid
from pyneuro.maps.nearest import NearestUnit
from pyneuro.maps.sums import UnitSums

_MOST_UNORDERED = 0.4
_CACHES = ("_codebook", "_isolation")


class SelfOrganizingMap(ClusterMixin, MapParameters):
    """A grid of prototypes in which neighbours are alike. NaN in X is a missing value.

    Units are numbered row by row. Distances and errors are in scaled units.

    Parameters
    ----------
    shape : (rows, columns), int or "auto", default="auto"
        A number asks for about so many units, with sides in the ratio of the data's first two
        principal axes. "auto" is 5 times the root of the number of rows, up to 900.
    topology : {"hex", "rect"}, default="hex"
    algorithm : {"batch", "online"}, default="batch"
        "batch" moves each unit to a mean once an epoch. "online" moves the units after each row.
    max_iter : int or "auto", default="auto"
        The number of epochs. "auto" is 20 for "batch", and for "online" about 300 rows for each
        unit. 0 gives the starting weights.
    n_clusters : int, "auto" or None, default=None
        Split the units into so many clusters along the ridges of the U-matrix. "auto" cuts only at
        clear ridges, and may leave one cluster.
    toroidal : bool, default=False
        Join the grid's opposite edges.
    neighborhood : {"gaussian", "bubble"}, default="gaussian"
        A winner pulls a unit at grid distance d by `exp(-d^2 / (2 radius^2))`, or fully if d is
        within the radius.
    radius, final_radius : float or "auto", default="auto"
        The first and the last radius. "auto" ends below 1, for a close fit. A `final_radius` of 1
        gives a smoother map, with less topographic and more quantisation error.
    learning_rate : float or "auto", default="auto"
        The online rule's first rate, which falls to 0. "auto" is 0.35.
    init : {"pca", "random"}, default="pca"
        Start on the plane of the first two principal axes, or at random rows.
    scale : {"auto", "standard", "minmax"}, None or a fitted scaler, default="auto"
        "auto" standardises the columns.
    dtype : {"auto", "float32", "float64"}, default="auto"
        The precision of the online rule. "auto" is float32. All else is in float64.
    random_state : int, RandomState or None, default=None
        For the random start and the online rule's order. The default fit uses neither.
    verbose : bool, default=False

    Attributes
    ----------
    weights_ : ndarray of shape (n_units, n_features)
        Read-only prototypes, in the units of the raw data.
    shape_ : (rows, columns)
    grid_ : Grid
        The units' `positions()`, the `distances(a, b)` between them, and their `edges()`.
    hits_ : ndarray of shape (n_units,)
        The weight of the training rows that each unit wins.
    u_matrix_ : ndarray of shape (n_units,)
        Each unit's mean distance from its neighbours' prototypes.
    unit_labels_ : ndarray of shape (n_units,)
        Each unit's cluster, or without `n_clusters`, its own number.
    labels_ : ndarray of shape (n_samples,)
        What `predict` gives for the training rows.
    n_iter_ : int
    scaling_ : Scaling or None
    """

    scaling_: Scaling | None
    _frame_: Scaling  # into the units of the weights
    _weights_: Floats
    _sums_: Floats
    _n_rows_: int
    _unordered_: float  # the shares of the batches since the whole schedule last ran

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Train on X (n_samples, n_features), in its raw units. y is not used."""
        return self._fit(X, sample_weight, partial=False)

    def partial_fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Add a batch. The first call is a whole fit, and fixes the grid and the scaling.

        Later ones train on the batch and on each unit's mean of the earlier rows. They run as much
        of the schedule as the batch's share of the squared error, and all of it whenever those
        shares add up to 0.4. So units may move far, above all for rows of a new kind.
        """
        return self._fit(X, sample_weight, partial=True)

    def _fit(self, X: Data, sample_weight: Data, *, partial: bool) -> Self:
        resume = partial and self.__sklearn_is_fitted__()
        with self._fitting(resume=resume) as draft:
            for name in _CACHES:
                draft.__dict__.pop(name, None)
            draft._fix_layout(resume)
            rows = read_rows(draft, X, sample_weight, partial=partial, resume=resume)
            units = draft._continue(rows) if resume else draft._begin(rows)
            draft._cluster()
            draft.labels_ = units if self.n_clusters is None else draft.unit_labels_[units]
        return self

    def _fix_layout(self, resume: bool) -> None:
        scale = self.scale if isinstance(self.scale, str | None) else "a scaler"
        shape = np.asarray(self.shape, object).tolist()
        layout = {"shape": shape, "topology": self.topology, "toroidal": bool(self.toroidal)}
        for name, value in (layout := layout | {"scale": scale}).items():
            if resume and value != self._layout_[name]:
                raise ValueError(f"Training cannot continue with another {name}: {value!r}.")
        self._layout_: dict[str, Any] = layout

    def _begin(self, rows: Rows) -> Indices:
        plane = Plane.of(rows)
        grid = self._choose_grid(plane, rows.count)
        self.shape_, self._n_rows_, self.n_iter_ = (grid.rows, grid.cols), rows.count, 0
        self._unordered_ = 0.0
        is_random = self.init == "random" or self.algorithm == "online"
        self._seed_ = draw_seed(self.random_state) if is_random else 0
        if self.init == "pca":
            self._weights_ = plane.weights(grid)
        else:
            self._weights_ = random_weights(rows, grid.n_units, np.random.default_rng(self._seed_))
        return self._train(rows, self._schedule(grid, rows.count))

    def _continue(self, batch: Rows) -> Indices:
        past = Cells.of(self._sums, self._weights_)
        novel = batch.accumulate(self._weights_).squared_distances.sum()
        share = novel / (novel + self._sums.squared_distances.sum()) if novel else 0
        # Many small batches would each move single units, and leave the map in disorder.
        self._unordered_ += share
        if self._unordered_ > _MOST_UNORDERED:
            share, self._unordered_ = 1, 0.0
        weight = np.ones(len(batch.X)) if batch.weight is None else batch.weight
        rows = unscaled_rows(
            np.vstack([past.means, batch.frame.transform(batch.X)]), np.r_[past.hits, weight]
        )
        self._n_rows_ += batch.count
        units = self._train(rows, self._schedule(self.grid_, rows.count).shortened(share))
        np.add.at(self._sums.squared_distances, units[: len(past.hits)], past.hits * past.variances)
        return units[len(past.hits) :]

    def _train(self, rows: Rows, schedule: Schedule) -> Indices:
        """Follow the schedule, and record which rows the units then win. Gives each row's unit."""
        if self._clusters_asked > len(self._weights_):
            raise ValueError(
                f"n_clusters={self.n_clusters} exceeds the map's {len(self._weights_)} units."
            )
        job = (self.grid_.native(self.neighborhood), self._weights_, rows, schedule)
        with progress_bar(type(self).__name__, schedule.epochs, shown=bool(self.verbose)) as report:
            if self.algorithm == "batch":
                self._weights_ = train_batch(*job, report)
            else:
                rng = np.random.default_rng([self._seed_, self._n_rows_])
                self._weights_ = train_online(*job, resolve(self.dtype, np.float32), rng, report)
        self.n_iter_ += schedule.epochs
        units = np.empty(len(rows.X), np.int64)
        self._sums_ = rows.accumulate(self._weights_, units).table
        return units

    def _cluster(self) -> None:
        if self.n_clusters is None:
            self.unit_labels_ = np.arange(len(self._weights_))
            return
        own = Cells.of(self._sums, self._weights_)
        cells = own.coarsened()
        labels = cluster_cells(
            cells, self._clusters_asked or None, self.hits_.sum() / self._n_rows_
        )
        centres = self._weights_.copy()
        centres[own.units] = own.means
        self.unit_labels_ = labels[cells.nearest_to(centres)]
        if (found := labels.max() + 1) < self._clusters_asked:
            message = f"The rows fill only {found} clusters of the {self.n_clusters} asked for."
            warnings.warn(message, ConvergenceWarning, stacklevel=4)

    @property
    def grid_(self) -> Grid:
        self._require_fitted()
        return Grid(*self.shape_, self._layout_["topology"] == "hex", self._layout_["toroidal"])

    @property
    def weights_(self) -> Floats:
        self._require_fitted()
        weights = self._frame_.inverse_transform(self._weights_)
        weights.flags.writeable = False
        return weights

    @property
    def hits_(self) -> Floats:
        self._require_fitted()
        return self._sums.hits.copy()

    @property
    def u_matrix_(self) -> Floats:
        edges, n_units = self.grid_.edges(), len(self._weights_)
        lengths = np.linalg.norm(self._weights_[edges[:, 0]] - self._weights_[edges[:, 1]], axis=1)
        ends = edges.ravel()
        total = np.bincount(ends, lengths.repeat(2), n_units)
        return total / np.maximum(np.bincount(ends, minlength=n_units), 1)

    @property
    def _sums(self) -> UnitSums:
        return UnitSums(self._sums_, self.n_features_in_)

    def predict(self, X: Data) -> Indices:
        """Each row's cluster, or without `n_clusters`, its best unit."""
        return self._apply(self._predictor.run, X, False, True).astype(np.int64)

    def best_units(self, X: Data) -> Indices:
        """Each row's nearest unit, by the columns that it has. The first of equal units wins.

        A row without any value gets the unit that is nearest to the mean.
        """
        return self._match(X)[0]

    def grid_positions(self, X: Data) -> Floats:
        """(n_samples, 2): the x and y of each row's best unit. Neighbours are 1 apart."""
        return self.grid_.positions(self.best_units(X))

    def quantization_error(self, X: Data, sample_weight: Data = None) -> float:
        """The mean distance of a row from its best unit."""
        distances = self._match(X)[1]
        return _mean_where(~np.isnan(distances), distances, sample_weight)

    def topographic_error(self, X: Data, sample_weight: Data = None) -> float:
        """The share of rows whose two best units do not touch, at an edge or at a corner."""
        units, distances, seconds = self._match(X, runner_up=True)
        apart = self.grid_.distances(units, seconds) > 1.5
        return _mean_where(~np.isnan(distances), apart, sample_weight)

    def score(self, X: Data, y: Data = None, sample_weight: Data = None) -> float:
        """Minus the quantisation error."""
        return -self.quantization_error(X, sample_weight)

    def anomaly_score(self, X: Data) -> Floats:
        """About how far each row is from the training rows nearest to it. Higher is stranger.

        It joins the row's distance from its unit and that unit's distance from its nearest rows,
        so a unit that lies between clusters, or holds one stray row, is no excuse.
        """
        units, distances, _ = self._match(X)
        return np.asarray(np.sqrt(distances**2 + self._isolation[units]))

    def impute(self, X: Data) -> Data:
        """A copy of X, with each missing value taken from the row's best unit."""
        self._require_fitted()
        values = check_inputs(self, X, reset=False)
        found = self._codebook.match(values, native_scaling(self._frame_), False)
        if found is None:
            refuse_values(self, values)
        units, filled = found[0], values.copy()
        row, column = np.nonzero(np.isnan(values))
        filled[row, column] = self.weights_[units[row], column]
        return type(X)(filled, index=X.index, columns=X.columns) if is_frame(X) else filled

    @functools.cached_property
    def _codebook(self) -> _core.maps.Codebook:
        self._require_fitted()
        return _core.maps.Codebook(self._weights_)

    @functools.cached_property
    def _isolation(self) -> Floats:
        share = min(max(10 / self._n_rows_, 0.005), 0.2)
        return Cells.of(self._sums, self._weights_).coarsened().isolation(self._weights_, share)

    def _match(self, X: Data, *, runner_up: bool = False) -> tuple[Indices, Floats, Indices]:
        match: Any = self._codebook.match
        units, distances, seconds = self._apply(match, X, native_scaling(self._frame_), runner_up)
        return units, distances, seconds

    def _steps(self) -> list[Step]:
        return self._lookup(self.unit_labels_[:, None].astype(np.float64), takes_missing=True)

    def _lookup(self, values: Floats, *, takes_missing: bool) -> list[Step]:
        """The steps from raw inputs to the best unit's row of `values`."""
        scale = Scale(self._frame_.center, self._frame_.factor)
        return [scale, NearestUnit(self._weights_, values, takes_missing)]

    def _check_state(self) -> None:
        super()._check_state()
        self.grid_.native("gaussian")
        n_units, width = self.grid_.n_units, self.n_features_in_
        if len(self._weights_) != n_units or self._sums_.shape not in (
            (n_units, width + 2),
            (n_units, 2 * width + 2),
        ):
            raise ValueError("its weights do not match its grid")

    def __getstate__(self) -> dict[str, Any]:
        return {name: item for name, item in super().__getstate__().items() if name not in _CACHES}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _mean_where(counted: Array, values: Array, sample_weight: Data) -> float:
    weight = check_sample_weight(sample_weight, len(values))
    weight = counted if weight is None else counted * weight
    if not weight.any():
        raise ValueError("No row of X has any value.")
    return float(np.where(counted, values * weight, 0).sum() / weight.sum())
