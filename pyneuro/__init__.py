"""Fast neural networks for tables of measurements, with a scikit-learn interface."""

from importlib import import_module
from pkgutil import extend_path
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Run from a checkout, this folder shadows the installed package, which has the compiled module.
__path__ = extend_path(__path__, __name__)

if TYPE_CHECKING:
    from pyneuro import distributed, faults, linalg, plots, spiking, swarm, tables, text
    from pyneuro._base.model_file import load, save
    from pyneuro._base.runtime import build_info, get_cmake_dir, set_num_threads
    from pyneuro._base.scaling import Scaling
    from pyneuro.bayes import GaussianBayes, NaiveBayes
    from pyneuro.export import export_c, export_onnx, export_steps
    from pyneuro.hybrids.som_lm import SOMLMClassifier
    from pyneuro.hybrids.swarm_classifier import SwarmClassifier
    from pyneuro.maps import (
        CounterPropagationClassifier,
        CounterPropagationRegressor,
        SelfOrganizingMap,
    )
    from pyneuro.memories import FuzzyART, HammingNetwork, Hopfield
    from pyneuro.nets.auto import AutoMLPClassifier, AutoMLPRegressor
    from pyneuro.nets.delta_rule import DeltaRuleClassifier
    from pyneuro.nets.elm import ELMClassifier, ELMRegressor
    from pyneuro.nets.mlp import MLPClassifier, MLPRegressor
    from pyneuro.nets.sizes import compare_sizes
    from pyneuro.swarm import IndicatorScaler, SwarmClustering
    from pyneuro.tables.files.reading import read_table
    from pyneuro.tables.network import TableNetwork
    from pyneuro.text import TermSelector

__all__ = [
    "AutoMLPClassifier",
    "AutoMLPRegressor",
    "CounterPropagationClassifier",
    "CounterPropagationRegressor",
    "DeltaRuleClassifier",
    "ELMClassifier",
    "ELMRegressor",
    "FuzzyART",
    "GaussianBayes",
    "HammingNetwork",
    "Hopfield",
    "IndicatorScaler",
    "MLPClassifier",
    "MLPRegressor",
    "NaiveBayes",
    "SOMLMClassifier",
    "Scaling",
    "SelfOrganizingMap",
    "SwarmClassifier",
    "SwarmClustering",
    "TableNetwork",
    "TermSelector",
    "build_info",
    "compare_sizes",
    "distributed",
    "export_c",
    "export_onnx",
    "export_steps",
    "faults",
    "get_cmake_dir",
    "linalg",
    "load",
    "plots",
    "read_table",
    "save",
    "set_num_threads",
    "spiking",
    "swarm",
    "tables",
    "text",
]

# Each name is imported when it is first used. A model file may name only classes listed here.
_HOMES = {
    "AutoMLPClassifier": "nets.auto",
    "AutoMLPRegressor": "nets.auto",
    "CounterPropagationClassifier": "maps",
    "CounterPropagationRegressor": "maps",
    "DeltaRuleClassifier": "nets.delta_rule",
    "ELMClassifier": "nets.elm",
    "ELMRegressor": "nets.elm",
    "FuzzyART": "memories",
    "GaussianBayes": "bayes",
    "HammingNetwork": "memories",
    "Hopfield": "memories",
    "IndicatorScaler": "swarm",
    "MLPClassifier": "nets.mlp",
    "MLPRegressor": "nets.mlp",
    "NaiveBayes": "bayes",
    "SOMLMClassifier": "hybrids.som_lm",
    "Scaling": "_base.scaling",
    "SelfOrganizingMap": "maps",
    "SwarmClassifier": "hybrids.swarm_classifier",
    "SwarmClustering": "swarm",
    "TableNetwork": "tables.network",
    "TermSelector": "text",
    "build_info": "_base.runtime",
    "compare_sizes": "nets.sizes",
    "export_c": "export",
    "export_onnx": "export",
    "export_steps": "export",
    "get_cmake_dir": "_base.runtime",
    "load": "_base.model_file",
    "read_table": "tables.files.reading",
    "save": "_base.model_file",
    "set_num_threads": "_base.runtime",
}
# These need torch, so `import *` leaves them out.
_ON_TORCH = ("dialogue", "modulation", "pruning")


def __getattr__(name: str) -> Any:
    if name in _ON_TORCH or (name in __all__ and name not in _HOMES):  # a submodule
        return import_module(f"pyneuro.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'pyneuro' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"pyneuro.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
