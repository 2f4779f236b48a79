"""Checks of a plain function's arguments. An estimator has scikit-learn's constraints instead."""

from numbers import Integral
from typing import Any


def require_whole(name: str, value: Any, least: int, most: int | None = None) -> int:
    if isinstance(value, Integral) and least <= int(value) <= (
        int(value) if most is None else most
    ):
        return int(value)
    upper = "" if most is None else f" to {most:,}"
    raise ValueError(f"{name} must be a whole number from {least}{upper}. Got {value!r}.")
