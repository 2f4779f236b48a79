"""Self-organizing maps, and the networks built on them."""

from pyneuro.maps.counter_propagation import (
    CounterPropagationClassifier,
    CounterPropagationRegressor,
)
from pyneuro.maps.som import SelfOrganizingMap

__all__ = ["CounterPropagationClassifier", "CounterPropagationRegressor", "SelfOrganizingMap"]
