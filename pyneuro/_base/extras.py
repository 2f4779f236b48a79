"""Importing an optional dependency."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


class MissingExtraError(ImportError):
    pass


def import_extra(module: str, extra: str) -> Any:
    """The module, or one line that names the extra which installs it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"This needs {error.name}, from pyneuro's extra {extra!r}. In a clone of pyneuro, run: "
            f'pip install ".[{extra}]"'
        ) from None


def lazy_torch_names(package: str, **homes: str) -> Callable[[str], Any]:
    """A package's `__getattr__` for the names that need torch, which takes seconds to import."""

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_extra(f"{package}.{homes[name]}", "torch"), name)

    return find
