"""The maps that the shared tests run on. `tests.support.listed` explains the lists."""

from pyneuro import (
    CounterPropagationClassifier,
    CounterPropagationRegressor,
    SelfOrganizingMap,
    SOMLMClassifier,
)

ESTIMATORS = {
    "som lm": SOMLMClassifier((2, 3), 4, max_iter=15),
    "counter-propagation": CounterPropagationClassifier((1, 10), algorithm="online"),
}
INEXACT = [
    SelfOrganizingMap(),
    SelfOrganizingMap(algorithm="online", init="random", n_clusters=2, max_iter=10),
    SOMLMClassifier(),
    CounterPropagationClassifier(),
    CounterPropagationRegressor(),
]
SAVED = {
    "som": SelfOrganizingMap((3, 4), n_clusters=3),
    "som_lm": SOMLMClassifier((2, 2), 3, max_iter=9),
    "counter_propagation_classifier": CounterPropagationClassifier((2, 3)),
    "counter_propagation_regressor": CounterPropagationRegressor((2, 3)),
}
