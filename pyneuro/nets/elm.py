"""The extreme learning machine: random hidden weights, and output weights solved directly."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.utils._param_validation import StrOptions

from pyneuro import _core, linalg
from pyneuro._base.checks import native_table
from pyneuro._base.memory import require_room_for_matrix
from pyneuro._base.parameters import AUTO, COUNT, DTYPE, NOT_NEGATIVE, POSITIVE, SCALE, resolve
from pyneuro._base.randomness import RandomState
from pyneuro._base.steps import compile_steps
from pyneuro._base.types import Data, Floats
from pyneuro.nets import _problem, _scaling
from pyneuro.nets._network import Network, NetworkClassifier, NetworkRegressor, split_layers
from pyneuro.nets._problem import Problem
from pyneuro.nets._ridge import RidgeFit, solve_ridge

_INTERPOLATION_ERROR = {np.dtype(np.float64): 1e-6, np.dtype(np.float32): 1e-2}  # in scaled units

_DOC = """

    The hidden weights are random and fixed. With `alpha=0` and as many hidden units as rows, the
    output weights interpolate the rows, by Gaussian elimination. Otherwise they solve ridge least
    squares, from sums that are gathered block by block.

    Parameters
    ----------
    n_hidden : int, default=200
    alpha : float or "auto", default="auto"
        The ridge penalty on the output weights. "auto" chooses it by generalised cross-validation.
    activation : {"tanh", "logistic", "relu", "silu"}, default="tanh"
    dtype : {"auto", "float32", "float64"}, default="auto"
        The precision of the weights and of the products. "auto" is float64.
    init_scale : float, default=1
        About the standard deviation of a hidden unit's sum. Larger values give sharper features.
    scale : {"auto", "standard", "minmax"}, None or a fitted scaler, default="auto"
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    alpha_ : float
    coefs_, intercepts_ : list of ndarray
        Read-only weights and biases, in the units of the raw data.
    scaling_ : Scaling or None
    """


@dataclass(repr=False, eq=False)
class _ELM(Network):
    n_hidden: int = 200
    alpha: float | str = "auto"
    activation: str = "tanh"
    dtype: Any = "auto"
    _: KW_ONLY
    init_scale: float = 1.0
    scale: Any = "auto"
    random_state: RandomState = None

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_hidden": [COUNT],
        "alpha": [NOT_NEGATIVE, AUTO],
        "activation": [StrOptions({"tanh", "logistic", "relu", "silu"})],
        "dtype": DTYPE,
        "init_scale": [POSITIVE],
        "scale": SCALE,
        "random_state": ["random_state"],
    }

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Train on X (n_samples, n_features), dense or sparse, in its raw units."""
        return self._fit(X, y, sample_weight, partial=False)

    def _fit(
        self, X: Data, y: Data, sample_weight: Data, *, partial: bool, classes: Data = None
    ) -> Self:
        resume = partial and self.__sklearn_is_fitted__()
        with self._fitting(resume=resume) as draft:
            self._require_room()
            problem = _problem.read_problem(
                draft, X, y, sample_weight, resume=resume, partial=partial, classes=classes
            )
            draft._draw_hidden_layer(problem, resume)
            if self.alpha == 0 and self.n_hidden == problem.n_rows and not resume:
                draft._set_output_layer(draft._interpolate(problem))
            else:
                moments = draft._accumulate(problem)
                draft._set_output_layer(
                    draft._solve(moments + self._moments_ if resume else moments)
                )
        return self

    def _require_room(self) -> None:
        require_room_for_matrix(self.n_hidden, 5, f"n_hidden={self.n_hidden}", "Use fewer units.")

    def _draw_hidden_layer(self, problem: Problem, resume: bool) -> None:
        out_activation = "identity"
        if is_classifier(self):
            out_activation = (
                "logistic" if self._multilabel_ or problem.n_outputs == 1 else "softmax"
            )
        network = self._take_shape(
            [self.n_hidden], problem.n_outputs, self.activation, out_activation, resume
        )
        if resume and self.init_scale != self._init_scale_:
            raise ValueError("Training cannot continue with another init_scale.")
        self._init_scale_: float = self.init_scale
        # The fit is linear in the targets, so standardising them changes nothing but the rounding.
        live = _scaling.scale_problem(self, problem, "standard", "squared_error", resume=resume)
        if not resume:
            self._range_ = self.init_scale * np.sqrt(
                3 / _typical_squared_length(problem, self.scale)
            )
            self._live_, self._n_rows_ = live, 0
        self._live_ = self._live_ | live

        weights = network.initial_weights("uniform", 1, self._seed_)
        hidden = split_layers(self._sizes_, weights)[0]
        hidden.weights[:] *= self._range_ * self._live_[:, None]
        hidden.bias[:] *= np.sqrt(3) * self.init_scale
        self._weights_ = weights.astype(resolve(self.dtype, np.float64))
        self._n_rows_ += problem.n_rows

    def _accumulate(self, problem: Problem) -> Floats:
        """The sums of these rows. Those of several sets add."""
        network = _core.Network(self._sizes_, self._activation_)
        return network.hidden_moments(self._weights_, problem.native_for(self))

    def _solve(self, moments: Floats) -> RidgeFit:
        self._moments_: Floats = moments
        return solve_ridge(
            moments,
            self.n_hidden,
            # Weights count as repeats, unless they are so small that they can only be relative.
            max(self._n_rows_, moments[self.n_hidden, self.n_hidden]),
            resolve(self.alpha, None),
            rounding=np.finfo(self._weights_.dtype).eps / 8,
            pooled=is_classifier(self),
        )

    def _interpolate(self, problem: Problem) -> RidgeFit:
        rows = problem.row_numbers
        steps, _ = self._hidden_steps()
        hidden = compile_steps(self.n_features_in_, steps).run(
            native_table(problem.X[rows]), False, False
        )
        targets = problem.targets(self, rows)
        try:
            weights = linalg.solve(hidden, targets)
            # What rounding the weights and the sums may cost a prediction.
            error = np.finfo(self._weights_.dtype).eps * np.linalg.norm(weights, axis=0).max()
        except np.linalg.LinAlgError:
            error = np.inf
        if error > _INTERPOLATION_ERROR[self._weights_.dtype] * max(abs(targets).max(), 1e-300):
            raise ValueError(
                f"The {len(rows)} rows cannot be interpolated: the system is ill-conditioned, as "
                "when rows repeat or there are few inputs. Set alpha above 0, or to 'auto'."
            )
        # A later partial_fit needs the sums. The hidden values are the inputs of the last layer.
        last = _core.Network(self._sizes_[1:], "identity")
        weight = None if problem.weight is None else problem.weight[rows]
        data = Problem(hidden, targets, problem.n_outputs, weight, None).native(None, None)
        self._moments_ = last.hidden_moments(np.zeros(last.size, self._weights_.dtype), data)
        return RidgeFit(weights, np.zeros(problem.n_outputs), 0.0)

    def _set_output_layer(self, fit: RidgeFit) -> None:
        weights, bias = fit.weights, fit.bias
        if is_classifier(self):
            # Least squares leaves the outputs near 0 and 1. This factor makes log odds of them: it
            # is about the best temperature on tables of 2 to 26 classes.
            alone = self.out_activation_ == "logistic"
            sharpness = 4.7 + 3 * np.log(2 if alone else self.n_outputs_)
            weights, bias = sharpness * weights, sharpness * (bias - 0.5 * alone)
        last = split_layers(self._sizes_, self._weights_)[1]
        last.weights[:], last.bias[:] = weights, bias
        self.alpha_ = fit.alpha

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _typical_squared_length(problem: Problem, scale: Any) -> float:
    """Of a scaled row. Sparse rows are not scaled, so theirs is measured, to a power of four."""
    if not (sparse.issparse(problem.X) and scale == "auto"):
        return float(problem.X.shape[1])
    lengths: Floats = np.asarray(problem.X.power(2).sum(1)).ravel()
    mean = np.average(lengths, weights=problem.weight_or_zero())
    return float(4 ** np.round(np.log(mean) / np.log(4))) if mean else 1.0


class ELMClassifier(NetworkClassifier, _ELM):
    __doc__ = "A one-hidden-layer classifier whose output weights are solved directly." + _DOC

    def partial_fit(
        self, X: Data, y: Data, sample_weight: Data = None, classes: Data = None
    ) -> Self:
        """Add a batch. The first call needs all `classes`, and fixes the scaling."""
        return self._fit(X, y, sample_weight, partial=True, classes=classes)


class ELMRegressor(NetworkRegressor, _ELM):
    __doc__ = "A one-hidden-layer regressor whose output weights are solved directly." + _DOC

    def partial_fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Add a batch. The first call fixes the scaling."""
        return self._fit(X, y, sample_weight, partial=True)
