"""Term selection by Yang and Pedersen's scores."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.feature_selection import SelectorMixin
from sklearn.utils._param_validation import Interval, RealNotInt, StrOptions

from pyneuro._base import targets
from pyneuro._base.checks import check_columns, check_inputs, require_finite
from pyneuro._base.counts import class_totals
from pyneuro._base.model import Model
from pyneuro._base.parameters import AUTO, COUNT, resolve
from pyneuro._base.types import Array, Data, Floats
from pyneuro.text.counts import DocumentCounts


def score_terms(X: Data, y: Data, method: str = "ig", aggregate: str = "max") -> Floats:
    """Score each term by how much its presence in a document says about the class.

    Parameters
    ----------
    X : sparse matrix or array of shape (n_documents, n_terms)
        A term is present where X is not 0. CSR and CSC matrices are read as they are.
    y : array of shape (n_documents,)
    method : {"ig", "chi2", "mi", "df"}, default="ig"
        Information gain in bits, chi-square of the 2 x 2 table, pointwise mutual information in
        nats, or document frequency.
    aggregate : {"max", "avg"}, default="max"
        "chi2" and "mi" score a term against each class. This takes the largest score, or their
        mean weighted by the classes' shares. "ig" and "df" are the same either way.

    Returns
    -------
    ndarray of shape (n_terms,)
        0 for a term in no document. The average "mi" is -inf for a term that some class lacks.
    """
    return TermSelector(method, aggregate, k="all").fit(X, y).scores_


@dataclass(repr=False, eq=False)
class TermSelector(SelectorMixin, Model):
    """Keep the terms with the best scores, in their original order. See `score_terms`.

    Parameters
    ----------
    method : {"ig", "chi2", "mi", "df"}, default="ig"
    aggregate : {"max", "avg"}, default="max"
    k : int, float, "all" or "auto", default="auto"
        The most terms to keep: a number, or a share up to 1.0. "auto" is a tenth, or all if there
        is a `threshold`. Ties go to the earlier column, and terms in no document come last.
    threshold : float or None, default=None
        The lowest score to keep.

    Attributes
    ----------
    scores_ : ndarray of shape (n_terms,)
    document_count_ : ndarray of shape (n_classes, n_terms)
        The documents of each class that hold each term.
    class_count_ : ndarray of shape (n_classes,)
    classes_ : ndarray of shape (n_classes,)
    """

    method: str = "ig"
    aggregate: str = "max"
    k: float | str = "auto"
    threshold: float | None = None

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "method": [StrOptions({"ig", "chi2", "mi", "df"})],
        "aggregate": [StrOptions({"max", "avg"})],
        "k": [COUNT, Interval(RealNotInt, 0, 1, closed="right"), StrOptions({"all"}), AUTO, None],
        "threshold": [Interval(Real, None, None, closed="both"), None],
    }

    def fit(self, X: Data, y: Data) -> Self:
        """Score the terms of X (n_documents, n_terms) against the classes y."""
        with self._fitting() as draft:
            draft._solve(draft._accumulate(X, y, resume=False))
            targets.require_two_classes(draft.classes_)
        return self

    def partial_fit(self, X: Data, y: Data) -> Self:
        """Add a batch of documents. It may bring new classes."""
        resume = self.__sklearn_is_fitted__()
        with self._fitting(resume=resume) as draft:
            counts = draft._accumulate(X, y, resume)
            draft._solve(self._statistics().merge(counts) if resume else counts)
        return self

    def _accumulate(self, X: Data, y: Data, resume: bool) -> DocumentCounts:
        X = check_inputs(self, X, reset=not resume, as_stored=True)
        self.classes_, codes = targets.encode_labels(targets.as_targets(y, X.shape[0]))
        holding = class_totals(self, X, codes, None, absent=(0, 0))
        return DocumentCounts(self.classes_, holding, np.bincount(codes).astype(np.float64))

    def _statistics(self) -> DocumentCounts:
        return DocumentCounts(self.classes_, self.document_count_, self.class_count_)

    def _solve(self, counts: DocumentCounts) -> None:
        self.classes_ = counts.classes
        self.document_count_: Floats = counts.holding
        self.class_count_: Floats = counts.sizes
        self.scores_: Floats = counts.scores(self.method, self.aggregate)
        n_terms = len(self.scores_)
        keep = np.ones(n_terms, bool) if self.threshold is None else self.scores_ >= self.threshold
        k = resolve(self.k or "auto", 0.1 if self.threshold is None else "all")
        if k != "all":
            # An absent term's 0 would beat every negative "mi".
            merit = np.where(keep & (counts.frequency > 0), self.scores_.clip(-1e300), -np.inf)
            merit[keep & (counts.frequency == 0)] = -1e301
            keep &= _largest(merit, int(k) if isinstance(k, Integral) else round(k * n_terms) or 1)
        self._support_: Array = keep

    def transform(self, X: Data) -> Any:
        """The kept columns of X. Sparse stays sparse."""
        self._require_fitted()
        is_plain = type(X) is np.ndarray or (sparse.issparse(X) and X.format == "csr")
        if not (
            is_plain
            and X.ndim == 2
            and X.dtype.kind in "fiub"
            and X.shape[0]
            and self._support_.any()
        ):
            return super().transform(X)
        check_columns(self, X, reset=False)
        if X.dtype.kind == "f":
            require_finite(X, "X")
        return X[:, np.flatnonzero(self._support_)]

    def _get_support_mask(self) -> Array:
        self._require_fitted()
        return self._support_.copy()

    def _check_state(self) -> None:
        shape = len(self.classes_), self.n_features_in_
        names = getattr(self, "feature_names_in_", self.scores_)
        if (
            self._statistics().holding.shape != shape
            or {self._support_.shape, self.scores_.shape, names.shape} != {shape[1:]}
            or self._support_.dtype != bool
        ):
            raise ValueError("its counts, scores and names differ in size")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _largest(values: Floats, count: int) -> Array:
    """A mask of the `count` largest values, the earlier among equals."""
    cut = np.sort(values)[-min(count, len(values))]
    mask: Array = values > cut
    mask[np.flatnonzero(values == cut)[: count - np.count_nonzero(mask)]] = True
    return mask
