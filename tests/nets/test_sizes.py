import numpy as np
import pytest
from sklearn import datasets
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from pyneuro import DeltaRuleClassifier, ELMRegressor, MLPClassifier, compare_sizes
from tests.support import table_for


def test_it_finds_the_size_that_a_ring_needs():
    X, y = datasets.make_circles(200, noise=0.03, factor=0.4, shuffle=False, random_state=0)
    model = MLPClassifier(activation="tanh", solver="lm", random_state=0)
    found = compare_sizes(make_pipeline(FunctionTransformer(), model), X, y, [1, (8, 8), 6])
    assert found.best_size == found.best_estimator[-1].hidden_layer_sizes == 6
    assert found.table["error"][0] > 0.2
    assert (found.table["epochs"] > 1).all()
    assert "best: 6" in str(found)


def test_errors_are_those_of_the_given_folds():
    model = ELMRegressor(random_state=0)
    X, y = table_for(model)
    folds = {"cv": GroupKFold(3), "groups": np.arange(300) // 10}
    found = compare_sizes(model, X, y, [3, 40], **folds)
    scores = cross_val_score(
        found.best_estimator, X, y, scoring="neg_root_mean_squared_error", **folds
    )
    assert found.table["error"][1] == pytest.approx(-scores.mean())


def test_a_model_without_a_hidden_layer_is_refused():
    with pytest.raises(ValueError, match="hidden_layer_sizes or n_hidden"):
        compare_sizes(DeltaRuleClassifier(), np.eye(9), np.arange(9) % 2, [2])
