"""scikit-learn's estimator checks."""

import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from tests.support import listed

EXACT = [model for family in listed("EXACT") for model in family]
INEXACT = [model for family in listed("INEXACT") for model in family]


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
