"""Fast neural networks for tables of measurements, with a scikit-learn interface."""

from importlib import import_module
from pkgutil import extend_path
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Run from a checkout, this folder shadows the installed package, which has the compiled module.
__path__ = extend_path(__path__, __name__)

if TYPE_CHECKING:
    from pyneuro import linalg
    from pyneuro._base.model_file import load, save
    from pyneuro._base.runtime import build_info, set_num_threads
    from pyneuro._base.scaling import Scaling
    from pyneuro.nets.auto import AutoMLPClassifier, AutoMLPRegressor
    from pyneuro.nets.delta_rule import DeltaRuleClassifier
    from pyneuro.nets.elm import ELMClassifier, ELMRegressor
    from pyneuro.nets.mlp import MLPClassifier, MLPRegressor
    from pyneuro.nets.sizes import compare_sizes
    from pyneuro.tables.reading import read_table

__all__ = [
    "AutoMLPClassifier",
    "AutoMLPRegressor",
    "DeltaRuleClassifier",
    "ELMClassifier",
    "ELMRegressor",
    "MLPClassifier",
    "MLPRegressor",
    "Scaling",
    "build_info",
    "compare_sizes",
    "linalg",
    "load",
    "read_table",
    "save",
    "set_num_threads",
]

# Each name is imported when it is first used. A model file may name only classes listed here.
_HOMES = {
    "AutoMLPClassifier": "nets.auto",
    "AutoMLPRegressor": "nets.auto",
    "DeltaRuleClassifier": "nets.delta_rule",
    "ELMClassifier": "nets.elm",
    "ELMRegressor": "nets.elm",
    "MLPClassifier": "nets.mlp",
    "MLPRegressor": "nets.mlp",
    "Scaling": "_base.scaling",
    "build_info": "_base.runtime",
    "compare_sizes": "nets.sizes",
    "load": "_base.model_file",
    "read_table": "tables.reading",
    "save": "_base.model_file",
    "set_num_threads": "_base.runtime",
}


def __getattr__(name: str) -> Any:
    if name in __all__ and name not in _HOMES:  # a submodule
        return import_module(f"pyneuro.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'pyneuro' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"pyneuro.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
