"""Naive Bayes on measurements and categories together, or on counts."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.utils._param_validation import StrOptions

from pyneuro import _core
from pyneuro._base.checks import check_inputs, refuse_values
from pyneuro._base.counts import class_totals
from pyneuro._base.parameters import NOT_NEGATIVE, resolve
from pyneuro._base.steps import Dense, Softmax, Step
from pyneuro._base.types import Array, Data, Floats
from pyneuro.bayes._classifier import DECISION_CONSTRAINTS, DECISION_DOC, BayesClassifier, Rows
from pyneuro.bayes.columns import Columns
from pyneuro.bayes.statistics import Categories, Moments, Statistics
from pyneuro.bayes.steps import Independent, Presence


@dataclass(repr=False, eq=False)
class NaiveBayes(BayesClassifier):
    __doc__ = f"""A Bayes classifier that takes the columns as independent within each class.

    In a dense table each column is Gaussian or categorical. A missing value, or a category that
    training never saw, adds nothing to any class's score. A sparse matrix holds counts.

    Parameters
    ----------
    categorical : "auto", "all", or a list of names or positions, or a mask, default="auto"
        Columns of text, booleans or pandas categories are always categorical. This adds columns
        of numbers, in which each distinct number is then a category.
    likelihood : {{"auto", "gaussian", "multinomial", "bernoulli"}}, default="auto"
        For the other columns. "multinomial" takes them as counts, and "bernoulli" as present or
        absent; neither goes with categories or missing values. "auto" is "multinomial" for a
        sparse matrix, and else "gaussian".
    alpha : float, default=1
        Added to the count of each category or term in each class.
    var_smoothing : float, default=1e-9
        The least variance of a class, as a share of that column's variance within all classes.
    binarize : float, default=0
        For "bernoulli": a value above this is present.{DECISION_DOC}
    likelihood_ : str
    is_categorical_ : ndarray of shape (n_features,)
    theta_, var_ : ndarray of shape (n_classes, n_gaussian_columns)
        The means and variances.
    categories_ : list of ndarray
        The sorted values of each categorical column.
    category_count_ : list of ndarray of shape (n_classes, n_categories)
    feature_count_ : ndarray of shape (n_classes, n_features)
        For "multinomial" and "bernoulli".
    """

    categorical: Any = "auto"
    _: KW_ONLY
    likelihood: str = "auto"
    alpha: float = 1.0
    var_smoothing: float = 1e-9
    binarize: float = 0.0
    priors: Any = None
    costs: Any = None

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "categorical": [StrOptions({"auto", "all"}), "array-like"],
        "likelihood": [StrOptions({"auto", "gaussian", "multinomial", "bernoulli"})],
        "alpha": [NOT_NEGATIVE],
        "var_smoothing": [NOT_NEGATIVE],
        "binarize": [NOT_NEGATIVE],
        **DECISION_CONSTRAINTS,
    }

    @property
    def var_(self) -> Floats:
        self._require_fitted()
        return self._spreads_**2

    @property
    def categories_(self) -> list[Array]:
        self._require_fitted()
        return self._statistics().categories.values

    @property
    def category_count_(self) -> list[Floats]:
        self._require_fitted()
        return [counts.T for counts in self._statistics().categories.counts]

    @property
    def feature_count_(self) -> Floats:
        self._require_fitted()
        return self._statistics().totals

    def predict_joint_log_proba(self, X: Data) -> Array:
        """The log of prior times likelihood, of shape (n_samples, n_classes)."""
        return self._logits(X, normalise=False)

    def _accumulate(
        self, X: Data, y: Data, sample_weight: Data, resume: bool, classes: Data
    ) -> Statistics:
        by_input = "multinomial" if sparse.issparse(X) and self._may_count() else "gaussian"
        likelihood = resolve(self.likelihood, self.likelihood_ if resume else by_input)
        if resume and (likelihood, self.binarize) != (self.likelihood_, self._binarize_):
            raise ValueError("partial_fit cannot continue with another likelihood or binarize.")
        self.likelihood_: str = likelihood
        self._binarize_: float = self.binarize
        self._refuse_unused_options()
        if likelihood == "gaussian":
            table = Columns(self, X, reset=not resume)
            rows = self._read_rows(y, table.n_rows, sample_weight, resume, classes)
            self._choose_categorical(table, resume)
            moments, categories = self._sum_columns(table, rows, resume)
            totals = np.zeros((len(self.classes_), 0))
        else:
            X = check_inputs(self, X, reset=not resume, as_stored=True)
            rows = self._read_rows(y, X.shape[0], sample_weight, resume, classes)
            absent = (-np.inf, self.binarize) if likelihood == "bernoulli" else None
            totals = class_totals(self, X, rows.codes, rows.weight, absent)
            if not totals.max() < 1e200:
                refuse_values(self, X.tocsr() if sparse.issparse(X) else X)
            moments, categories = Moments.of(None, 0, rows.native), Categories([], [])
            self.is_categorical_: Array = np.zeros(X.shape[1], bool)
        return Statistics(rows.native.totals, rows.count, moments, categories, totals)

    def _may_count(self) -> bool:
        automatic = isinstance(self.categorical, str) and self.categorical == "auto"
        return automatic if self.likelihood == "auto" else self.likelihood != "gaussian"

    def _refuse_unused_options(self) -> None:
        users = {"categorical": "gaussian", "var_smoothing": "gaussian", "binarize": "bernoulli"}
        for name, user in users.items():
            given, default = getattr(self, name), getattr(NaiveBayes, name)
            if user != self.likelihood_ and not (np.isscalar(given) and given == default):
                raise ValueError(
                    f"{name} is for likelihood={user!r}, but the likelihood is "
                    f"{self.likelihood_!r}."
                )

    def _choose_categorical(self, table: Columns, resume: bool) -> None:
        named = _column_mask(self.categorical, self._column_names())
        if not resume:
            named[table.labelled()] = True
            self.is_categorical_ = named
        elif (named & ~self.is_categorical_).any():
            raise ValueError("partial_fit cannot continue with other categorical columns.")

    def _column_names(self) -> Any:
        return getattr(self, "feature_names_in_", range(self.n_features_in_))

    def _sum_columns(self, table: Columns, rows: Rows, resume: bool) -> tuple[Moments, Categories]:
        if resume:
            self._match_text(table)
        normal = np.flatnonzero(~self.is_categorical_).tolist()
        moments = Moments.of(table.native(normal, {}), len(normal), rows.native)
        if np.isinf(moments.largest).any():
            refuse_values(self, table.numbers())

        categories, chosen = Categories([], []), np.flatnonzero(self.is_categorical_).tolist()
        if not chosen:
            return moments, categories
        text: dict[int, Any] = {
            j: np.unique(table[j].labels, return_inverse=True)  # type: ignore[call-overload]
            for j in table.labelled()
            if table[j].is_text
        }
        native = table.native(chosen, {j: codes.astype(float) for j, (_, codes) in text.items()})
        found = _core.bayes.category_counts(native, rows.native)
        for j, (values, counts) in zip(chosen, found, strict=True):
            if len(values) and max(-values[0], values[-1]) >= 2**53:
                if np.isinf(values).any():
                    refuse_values(self, table.numbers())
                raise ValueError(
                    f"Column {self._column_names()[j]!r} of X has codes of 2**53 or more, which "
                    "floats cannot tell apart. Convert it to text."
                )
            is_text = j in text and len(values)
            categories.values.append(text[j][0][values.astype(int)] if is_text else values)
            categories.counts.append(counts)
        return moments, categories

    def _solve_likelihoods(self, statistics: Statistics) -> None:
        self._alpha_ = max(self.alpha, 1e-100)  # the limit as alpha falls to 0
        chosen = np.flatnonzero(self.is_categorical_).tolist()
        self._text_ = [
            j for j, values in zip(chosen, statistics.categories.values, strict=True)
            if values.dtype == object
        ]  # fmt: skip
        weight, mean, squares = statistics.moments.columns
        pooled, factor = statistics.moments.pooled(), statistics.moments.factor
        variance = squares / np.maximum(weight, 5e-324)
        floor = np.maximum(self.var_smoothing * pooled.variance, pooled.noise)
        # A class with one value in a column, or none, has no variance of its own to go by.
        one_row = statistics.class_count.sum() / statistics.class_rows.sum()
        lone = (variance == 0) & (weight < 1.001 * one_row)
        variance = np.maximum(np.where(lone, pooled.variance, variance), floor)
        self.theta_: Floats = np.where(weight > 0, mean, pooled.mean) / factor
        self._spreads_: Floats = np.sqrt(variance * (pooled.variance > 0)) / factor

    def _steps(self) -> list[Step]:
        statistics, alpha, bias = self._statistics(), self._alpha_, self._log_prior()
        if self.likelihood_ == "gaussian":
            return [self._independent(statistics.categories, bias), Softmax()]
        weights = np.add(statistics.totals.T, alpha, order="C")
        if self.likelihood_ == "multinomial":
            weights /= statistics.totals.sum(1) + alpha * len(weights)
            return [Dense(np.log(weights, out=weights), bias), Softmax()]
        lacking = np.maximum(statistics.class_count[:, None] - statistics.totals, 0) + alpha
        weights /= lacking.T
        lacking /= statistics.class_count[:, None] + 2 * alpha
        bias += np.log(lacking, out=lacking).sum(1)
        return [Presence(self._binarize_, np.log(weights, out=weights), bias), Softmax()]

    def _independent(self, categories: Categories, bias: Floats) -> Independent:
        varied = self._spreads_.any(0)
        smoothed = [counts + self._alpha_ for counts in categories.counts]
        return Independent(
            normal=np.flatnonzero(~self.is_categorical_)[varied],
            means=self.theta_[:, varied],
            spreads=self._spreads_[:, varied],
            categorical=np.flatnonzero(self.is_categorical_),
            # The step sees text as its position in `categories_`.
            values=[
                np.arange(len(v), dtype=float) if v.dtype == object else v
                for v in categories.values
            ],
            tables=[np.log(counts / counts.sum(0)) for counts in smoothed],
            bias=bias,
        )

    def _apply(self, native: Callable[..., Array | None], X: Data, *options: Any) -> Array:
        if self.likelihood_ != "gaussian":
            return super()._apply(native, X, *options)
        plain = not self._text_ and "feature_names_in_" not in self.__dict__
        if plain and type(X) is np.ndarray and X.dtype.kind in "iu" and X.size < 10_000:
            X = X.astype(np.float64)  # sooner done than taking it apart
        if plain and (result := native(X, *options)) is not None:
            return result
        table = Columns(self, X, reset=False)
        everything = table.native(range(self.n_features_in_), self._match_text(table))
        if (result := native(everything, *options)) is None:
            refuse_values(self, table.numbers())
        return result

    def _match_text(self, table: Columns) -> dict[int, Floats]:
        """For each column of text, its labels' positions in `categories_`, or NaN.

        Numbers in place of text, or the reverse, would all count as unseen, so they are refused.
        """
        text = {j for j in table.labelled() if table[j].is_text}
        if not text and not self._text_:
            return {}
        chosen = np.flatnonzero(self.is_categorical_).tolist()
        known = dict(zip(chosen, self.categories_, strict=True))
        for j in text.symmetric_difference(self._text_):
            cells, labels = table[j]
            filled = (~np.isnan(cells) if labels is None else cells >= 0).any()
            if filled and (j not in known or len(known[j])):
                now, then = ("text", "numbers") if j in text else ("numbers", "text")
                raise ValueError(
                    f"Column {self._column_names()[j]!r} of X holds {now}, but the model learnt it "
                    f"as {then}."
                )
        return {j: _positions(table[j].labels, known.get(j, np.zeros(0))) for j in text}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        fitted = getattr(self, "likelihood_", self.likelihood)
        tags.input_tags.sparse = self._may_count()
        tags.input_tags.allow_nan = fitted in ("auto", "gaussian")
        tags.input_tags.positive_only = self.likelihood == "multinomial"
        tags.classifier_tags.poor_score = self.likelihood in ("multinomial", "bernoulli")
        return tags


def _positions(labels: Any, known: Array) -> Floats:
    if known.dtype != object:
        return np.full(len(labels), np.nan)
    at = np.minimum(np.searchsorted(known, labels), len(known) - 1)
    return np.where(known[at] == labels, at, np.nan)


def _column_mask(chosen: Any, names: Any) -> Array:
    """From "auto", "all", a mask, or a list of names and positions."""
    mask = np.full(len(names), isinstance(chosen, str) and chosen == "all")
    if isinstance(chosen, str):
        return mask
    items = list(chosen)
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != len(mask):
            raise ValueError(f"categorical is a mask of {len(items)} columns. X has {len(mask)}.")
        return np.array(items)
    position = {name: j for j, name in enumerate(names)}
    for item in items:
        j = position.get(item) if isinstance(item, str) else item
        if not isinstance(j, int | np.integer) or not -len(mask) <= j < len(mask):
            raise ValueError(f"categorical lists {item!r}, which is not a column of X.")
        mask[j] = True
    return mask
