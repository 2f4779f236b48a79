"""Fitting on Dask collections, with the extra `dask`. Only statistics leave the workers."""

from typing import Any, TypeVar

from pyneuro._base.model import Model
from pyneuro.bayes import GaussianBayes, NaiveBayes
from pyneuro.distributed.blocks import Blocks
from pyneuro.distributed.counts import fit_bayes, fit_terms
from pyneuro.distributed.maps import fit_map
from pyneuro.distributed.networks import fit_elm, fit_mlp
from pyneuro.maps import SelfOrganizingMap
from pyneuro.nets.elm import ELMClassifier, ELMRegressor
from pyneuro.nets.mlp import MLPClassifier, MLPRegressor
from pyneuro.text import TermSelector

__all__ = ["fit"]

_M = TypeVar("_M", bound=Model)
_FITS = {
    (GaussianBayes, NaiveBayes): fit_bayes,
    (TermSelector,): fit_terms,
    (ELMClassifier, ELMRegressor): fit_elm,
    (MLPClassifier, MLPRegressor): fit_mlp,
    (SelfOrganizingMap,): fit_map,
}


def fit(estimator: _M, X: Any, y: Any = None, sample_weight: Any = None) -> _M:
    """Fit an estimator on a Dask array or DataFrame, and return it.

    The result is that of `estimator.fit` on all rows at once, to rounding. The work runs on the
    current `Client`, or without one on Dask's local scheduler. Each pass computes the blocks anew,
    so `persist` data that fits in the workers' memory.

    Parameters
    ----------
    estimator : GaussianBayes, NaiveBayes, TermSelector, an ELM, a batch SelfOrganizingMap, or an
        MLP with the solver "lm", "bayes", "lbfgs", "scg" or "rprop"
    X : Dask array or DataFrame
    y, sample_weight : Dask collections with the same rows, or names of columns of X, optional
        Named columns are not used as inputs.
    """
    way = next((way for kinds, way in _FITS.items() if isinstance(estimator, kinds)), None)
    if way is None:
        names = ", ".join(kind.__name__ for kinds in _FITS for kind in kinds)
        raise TypeError(
            f"A {type(estimator).__name__} cannot be fitted on Dask. These can: {names}."
        )
    if y is None and way is not fit_map:
        raise ValueError(f"A {type(estimator).__name__} needs y.")
    with estimator._fitting() as draft:
        way(draft, Blocks.of(X, y, sample_weight))
    return estimator
