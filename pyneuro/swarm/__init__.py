"""Particle swarm optimisation, and the models that are built on it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pyneuro.swarm._minimize import minimize
from pyneuro.swarm._swarm import Swarm
from pyneuro.swarm.functions import ackley, griewank, rastrigin, rosenbrock, sphere

if TYPE_CHECKING:
    from pyneuro.swarm.clustering import SwarmClustering
    from pyneuro.swarm.indicators import IndicatorScaler

__all__ = [
    "IndicatorScaler",
    "Swarm",
    "SwarmClustering",
    "ackley",
    "griewank",
    "minimize",
    "rastrigin",
    "rosenbrock",
    "sphere",
]

# The estimators need scikit-learn, which the optimiser does not.
_HOMES = {"IndicatorScaler": "indicators", "SwarmClustering": "clustering"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
