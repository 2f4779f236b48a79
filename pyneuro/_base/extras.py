"""Importing an optional dependency."""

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
