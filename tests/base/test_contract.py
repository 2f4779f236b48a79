"""scikit-learn's estimator checks."""

import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from pyneuro import (
    AutoMLPClassifier,
    AutoMLPRegressor,
    DeltaRuleClassifier,
    ELMClassifier,
    ELMRegressor,
    MLPClassifier,
    MLPRegressor,
)

EXACT = [
    MLPClassifier(8, solver="lbfgs", max_iter=30),
    MLPRegressor(8, "tanh", solver="scg", max_iter=30),
    MLPRegressor(8, solver="rprop", max_iter=60),
    MLPClassifier(4, "tanh", solver="lm", alpha=0.1, max_iter=10),
    MLPRegressor(4, "tanh", solver="bayes", max_iter=10),
    ELMClassifier(),
    ELMRegressor(),
    MLPClassifier(batch_size="full", dtype="float64"),
]
INEXACT = [
    MLPClassifier(),
    MLPRegressor(),
    DeltaRuleClassifier(),
    AutoMLPClassifier(),
    AutoMLPRegressor(),
]


def expected_failures(model):
    if any(repr(model) == repr(other) for other in EXACT):
        return {}
    reason = "a weight equals repeated rows only in float64, with all rows in every step"
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }


@pytest.mark.filterwarnings("ignore:Can't check dok sparse matrix")
@pytest.mark.filterwarnings("ignore:alpha=0.01 has no effect")
@parametrize_with_checks(
    EXACT + INEXACT, expected_failed_checks=expected_failures, xfail_strict=False
)
def test_estimator_contract(estimator, check):
    check(estimator)
