"""The minimum-error-rate classifier for normal classes."""

from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval, StrOptions

from pyneuro import _core
from pyneuro._base.checks import check_inputs, refuse_values
from pyneuro._base.memory import require_room_for_matrix
from pyneuro._base.parameters import AUTO, resolve
from pyneuro._base.scaling import Scaling
from pyneuro._base.steps import Dense, Scale, Softmax, Step
from pyneuro._base.types import Array, Data, Floats
from pyneuro.bayes._classifier import DECISION_CONSTRAINTS, DECISION_DOC, BayesClassifier
from pyneuro.bayes.statistics import Categories, Moments, Statistics
from pyneuro.bayes.steps import Quadratic

# A linear discriminant cancels terms as large as a mean's squared distance from the centre.
_FARTHEST_LINEAR = 1e7


@dataclass(repr=False, eq=False)
class GaussianBayes(BayesClassifier):
    __doc__ = f"""A Bayes classifier with a multivariate normal distribution for each class.

    Class c scores `ln P(c) - ln|S| / 2 - (x - m)' inv(S) (x - m) / 2`. No column's unit or offset
    changes the result, and a column that never varied is ignored.

    Parameters
    ----------
    covariance : {{"full", "tied"}}, default="full"
        A covariance S for each class, with quadratic boundaries, or one for all, with linear ones.
    shrinkage : float or "auto", default="auto"
        "auto" draws each covariance toward the pooled one, and that toward its own diagonal, as
        far as the rows are too few to tell them apart. A number from 0 to 1 is the share that the
        pooled diagonal takes. 0 gives the maximum-likelihood estimates.{DECISION_DOC}
    means_ : ndarray of shape (n_classes, n_features)
    covariance_ : ndarray of shape (n_classes, n_features, n_features), or if tied, one matrix
        After shrinkage.
    shrinkage_ : ndarray of shape (n_classes,), or if tied, (1,)
    scaling_ : Scaling
    """

    covariance: str = "full"
    shrinkage: float | str = "auto"
    _: KW_ONLY
    priors: Any = None
    costs: Any = None

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "covariance": [StrOptions({"full", "tied"})],
        "shrinkage": [Interval(Real, 0, 1, closed="both"), AUTO],
        **DECISION_CONSTRAINTS,
    }

    @property
    def means_(self) -> Floats:
        self._require_fitted()
        return self.scaling_.inverse_transform(self._means_)

    @property
    def covariance_(self) -> Floats:
        self._require_fitted()
        factors = self.scaling_.spread[:, None] * np.linalg.inv(self._whiten_)
        matrices: Floats = factors @ factors.transpose(0, 2, 1)
        return matrices[0] if len(matrices) == 1 else matrices

    def decision_function(self, X: Data) -> Array:
        """A score for each class, of which `predict` takes the largest.

        It is the log of prior times likelihood, up to a constant for each row, or with `costs`,
        minus the expected cost. For two classes it is the second's score less the first's.
        """
        self._require_fitted()
        scores: Any = (
            self._logits(X, normalise=False)
            if self._costs_ is None
            else self._savings(self._costs_).run(self.predict_proba(X), False, False)
        )
        result: Array = scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores
        return result

    def _accumulate(
        self, X: Data, y: Data, sample_weight: Data, resume: bool, classes: Data
    ) -> Statistics:
        X = check_inputs(self, X, reset=not resume)
        rows = self._read_rows(y, len(X), sample_weight, resume, classes)
        n_matrices = len(self.classes_) if self.covariance == "full" else 1
        if resume and n_matrices != len(self._whiten_):
            raise ValueError("partial_fit cannot continue with another kind of covariance.")
        require_room_for_matrix(
            X.shape[1],
            4 * n_matrices + 8,
            f"Each of {n_matrices:,} covariances",
            "Use covariance='tied', fewer columns, or NaiveBayes.",
        )
        moments = Moments.of(X, X.shape[1], rows.native, n_matrices)
        if not np.isfinite(moments.products).all():
            refuse_values(self, X)
        return Statistics(rows.native.totals, rows.count, moments, Categories([], []), np.zeros(0))

    def _solve_likelihoods(self, statistics: Statistics) -> None:
        moments = statistics.moments
        pooled = moments.pooled()
        factor = (pooled.variance > 0) / np.sqrt(pooled.variance + (pooled.variance == 0))
        self.scaling_ = Scaling(pooled.mean / moments.factor, factor * moments.factor)
        weight, mean, _ = moments.columns
        self._means_: Floats = (mean - pooled.mean) * factor * (weight > 0)
        self._whiten_, self.shrinkage_ = _core.bayes.solve_covariances(
            moments.products,
            statistics.class_count,
            statistics.class_rows,
            factor,
            pooled.varies_within,
            resolve(self.shrinkage, None),
        )

    def _steps(self) -> list[Step]:
        means, whiten, factor = self._means_, self._whiten_, self.scaling_.factor
        scale, bias = Scale(self.scaling_.center, factor), self._log_prior()
        if len(whiten) == 1:
            white = np.einsum("ij,cj->ci", whiten[0], means)
            distance = (white**2).sum(1)
            if distance.max() < _FARTHEST_LINEAR:
                weights = np.einsum("ij,ci->jc", whiten[0], white)
                return [scale, Dense(weights, bias - distance / 2), Softmax()]
            whiten = np.broadcast_to(whiten, (len(means), *whiten.shape[1:]))
        if not (diagonals := whiten.diagonal(0, 1, 2)).min() > 0:
            raise ValueError("a covariance is not positive definite")
        log_size = np.log(diagonals).sum(1) + np.log(factor[factor > 0]).sum()  # -ln|S| / 2
        return [scale, Quadratic(means, whiten, bias + log_size), Softmax()]
