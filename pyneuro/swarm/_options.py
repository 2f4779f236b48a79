"""The methods, their options, and what they ask of the core."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np

from pyneuro import _core
from pyneuro.swarm._space import Space

MOST_VALUES = _core.swarm.MOST_VALUES  # particles times variables

_FLIGHT = {"topology": "global", "max_velocity": 0.5}
_PULLS = {"inertia": 0.7298, "c1": 1.49618, "c2": 1.49618}
# The options of each method, with their defaults.
METHODS: dict[str, dict[str, Any]] = {
    "auto": {},
    "standard": _FLIGHT | _PULLS,
    "hybrid": _FLIGHT | _PULLS | {"selection": 0.5, "crossover": 0.2},
    "composite": _FLIGHT,
    "ga": {"crossover": 0.2, "mutation": None},
}
_UNUSED = METHODS["standard"] | {"selection": 0, "crossover": 0, "mutation": 0}
_RANGES = {
    "c1": (0, 10),
    "c2": (0, 10),
    "max_velocity": (1e-12, 1),
    "selection": (0, 0.5),
    "crossover": (0, 1),
    "mutation": (0, 1),
}
_ADAPTIVE_INERTIA = (0.9, 0.4)  # of the worst particle, and of the best


def usual_budget(space: Space) -> int:
    return 2000 * max(space.n_free, 2)


def number(name: str, value: Any, low: float, high: float) -> float:
    if not isinstance(value, Real) or not low <= float(value) <= high:
        raise ValueError(f"{name} must be a number from {low:g} to {high:g}. Got {value!r}.")
    return float(value)


def count(name: str, value: Any, least: int) -> int:
    """A whole number, which may be written as 1e5."""
    whole = isinstance(value, Real) and math.isfinite(value) and float(value).is_integer()
    if not whole or isinstance(value, bool) or value < least:
        raise ValueError(f"{name} must be a whole number, at least {least}. Got {value!r}.")
    return min(int(value), 2**53)


def _seed(rng: Any) -> int:
    if isinstance(rng, Integral) and 0 <= int(rng) < 2**64:
        return int(rng)
    try:
        return int(np.random.default_rng(rng).integers(2**64, dtype=np.uint64))
    except (TypeError, ValueError):
        raise ValueError(
            f"rng must be None, an integer of at least 0, or a NumPy Generator. Got {rng!r}."
        ) from None


def _inertia(value: Any) -> dict[str, Any]:
    if isinstance(value, str) and value == "adaptive":
        return {"inertia": _ADAPTIVE_INERTIA, "adaptive": True}
    ends = [value, value] if isinstance(value, Real) else list(value) if np.iterable(value) else []
    if isinstance(value, str) or len(ends) != 2:
        raise ValueError(
            f"inertia must be a number, a (first, last) pair or 'adaptive'. Got {value!r}."
        )
    return {"inertia": tuple(number("inertia", end, 0, 2) for end in ends), "adaptive": False}


def _method_options(method: str, given: dict[str, Any], n_free: int) -> dict[str, Any]:
    if not isinstance(method, str) or method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(map(repr, METHODS))}. Got {method!r}.")
    for name in given:
        if name not in _UNUSED:
            raise TypeError(f"{name!r} is not an option of the swarm.")
        if name not in METHODS[method]:
            users = [repr(other) for other, options in METHODS.items() if name in options]
            raise ValueError(
                f"{name} has no effect with method={method!r}. It is for {', '.join(users)}."
            )
    options = _UNUSED | METHODS[method] | given
    if options["mutation"] is None:
        options["mutation"] = 1 / max(n_free, 2)
    if options["topology"] not in ("global", "ring", "random"):
        raise ValueError(
            f"topology must be 'global', 'ring' or 'random'. Got {options['topology']!r}."
        )
    checked = {name: number(name, options[name], *ends) for name, ends in _RANGES.items()}
    return options | checked | _inertia(options["inertia"])


def search_arguments(
    space: Space, method: str, n_particles: Any, max_evals: Any, rng: Any, given: dict[str, Any]
) -> dict[str, Any]:
    """The arguments of the core's Search, as plain values."""
    particles = count("n_particles", n_particles, 2)
    if particles * len(space.low) > MOST_VALUES:
        raise ValueError(
            f"{particles:,} particles of {len(space.low):,} variables are too many. The limit is "
            f"{MOST_VALUES:,} values in all."
        )
    if len(space.starts) > particles:
        raise ValueError(f"x0 has {len(space.starts)} rows, but n_particles is {particles}.")
    return {
        **{name: values.tolist() for name, values in vars(space).items()},
        **_method_options(method, given, space.n_free),
        "method": method,
        "particles": particles,
        "planned": usual_budget(space) if max_evals is None else count("max_evals", max_evals, 1),
        "limited": max_evals is not None,
        "seed": _seed(rng),
    }
