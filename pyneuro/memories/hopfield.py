"""The Hopfield network: a memory that completes and cleans its patterns."""

import operator
import warnings
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy import linalg
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import StrOptions

from pyneuro import _core
from pyneuro._base.memory import require_room_for_matrix
from pyneuro._base.parameters import native_count
from pyneuro._base.runtime import one_blas_thread
from pyneuro._base.steps import BlockStep, Dense, Step, Unscale, compile_steps
from pyneuro._base.types import Data, Floats
from pyneuro.memories._bits import BitMemory


@dataclass(frozen=True)
class Settle(BlockStep):
    """Sweeps `s[i] = sign(W[i] @ s)` over i in order, until a sweep changes nothing.

    W is `factors @ factors.T` with a zero diagonal. A unit whose field rounds to 0 stays.
    """

    factors: Floats  # (units, rank)
    max_sweeps: float = np.inf

    def native(self, n_inputs: int) -> _core.BlockStep:
        factors = np.ascontiguousarray(self.factors)
        return _core.memories.settle(factors, native_count(self.max_sweeps))


def _run(step: Step, states: Floats) -> Floats:
    return np.asarray(compile_steps(states.shape[1], [step]).run(states, False, False))


@dataclass(repr=False, eq=False)
class Hopfield(BitMemory):
    """An associative memory: a damaged pattern settles into the stored one that it is near.

    Patterns have two levels, such as -1 and 1, or 0 and 1. Other values count as the nearer level.
    In a probe, the value half-way between the levels marks an unknown bit.

    Parameters
    ----------
    storage : {"hebbian", "pseudo_inverse"}, default="hebbian"
        "hebbian" sums the patterns' outer products, and holds about 0.138 unrelated patterns for
        each bit. "pseudo_inverse" projects onto their span, and holds similar patterns too.

    Attributes
    ----------
    patterns_ : ndarray of shape (n_patterns, n_features)
        As -1 and 1.
    levels_ : ndarray of shape (2,)
        The values that stand for -1 and 1.
    stable_ : ndarray of shape (n_patterns,)
        Whether each pattern recalls itself exactly.
    weights_ : ndarray of shape (n_features, n_features)
        Formed only when it is asked for.
    """

    storage: str = "hebbian"

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "storage": [StrOptions({"hebbian", "pseudo_inverse"})]
    }

    def fit(self, X: Data, y: Data = None) -> Self:
        """Store the rows of X (n_patterns, n_features). y is not used."""
        with self._fitting() as draft:
            draft._store(X)
            patterns = draft.patterns_.astype(np.float64)
            draft._factor(patterns)
            draft.stable_ = (_run(Settle(draft._factors_, 1), patterns) == patterns).all(1)
        if lost := np.count_nonzero(~self.stable_):
            message = (
                f"{lost:,} of the {len(patterns):,} patterns are not recalled exactly: they are "
                "too many or too alike. storage='pseudo_inverse' holds more."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def _factor(self, patterns: Floats) -> None:
        factors: Floats = patterns.T / patterns.shape[1] ** 0.5
        if self.storage == "pseudo_inverse" or len(patterns) > len(factors):
            require_room_for_matrix(min(patterns.shape), 4, "Storage", "Store fewer patterns.")
            with one_blas_thread():
                basis, sizes, _ = linalg.svd(factors, full_matrices=False)
            spanned = sizes > 1e-10 * sizes[0]
            factors = (basis if self.storage == "pseudo_inverse" else basis * sizes)[:, spanned]
        self._factors_: Floats = np.ascontiguousarray(factors)

    @property
    def weights_(self) -> Floats:
        self._require_fitted()
        require_room_for_matrix(self.n_features_in_, 1, "weights_", "Recall does not need it.")
        weights = self._factors_ @ self._factors_.T
        np.fill_diagonal(weights, 0)
        return weights

    def predict(self, X: Data) -> Floats:
        """The pattern that each row settles into, in the levels of the stored ones."""
        return self._apply(self._predictor.run, X, False, False)

    def recall(self, X: Data, max_sweeps: int | None = None) -> Floats:
        """As `predict`, but it takes one flat pattern too, and can stop after so many sweeps."""
        if np.ndim(X) == 1:
            return np.ravel(self.recall([X], max_sweeps))
        if max_sweeps is None:
            return self.predict(X)
        if operator.index(max_sweeps) < 0:
            raise ValueError(f"max_sweeps must not be negative. Got {max_sweeps}.")
        self._require_fitted()
        return self._from_bits(X, Settle(self._factors_, max_sweeps), self._to_levels())

    def energy(self, X: Data) -> Floats:
        """`-s @ weights_ @ s / 2` of each row, as -1 and 1. Recall never raises it."""
        self._require_fitted()
        factors, state = self._factors_, self._from_bits(X)
        overlaps = _run(Dense(factors, np.zeros(factors.shape[1])), state)
        own = np.einsum("ni,ni,i->n", state, state, (factors**2).sum(1))
        return np.asarray((own - np.einsum("np,np->n", overlaps, overlaps)) / 2)

    def _to_levels(self) -> Unscale:
        each = np.ones(self.n_features_in_)
        return Unscale((self.levels_[1] - self._middle) * each, self._middle * each)

    def _steps(self) -> list[Step]:
        return [*self._bit_steps(), Settle(self._factors_), self._to_levels()]
