"""Neuron models, and the coefficients by which the kernels step them.

A parameter is one number, or one for each neuron. The kernels hold v less the threshold.
"""

from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from pyneuro._base.types import Array, Floats, Indices
from pyneuro._core.spiking import MAX_DELAY

_LARGEST = 1e9  # of any parameter, which keeps float32 sums finite
_PEAK = 30.0  # mV, where an Izhikevich neuron fires


def numbers(name: str, value: Any) -> Floats:
    try:
        values = np.array(value, np.float64, ndmin=1)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be numbers. Got {value!r:.60}.") from None
    if not (is_fine := np.abs(values) <= _LARGEST).all():
        raise ValueError(f"{name} must be finite, and within 1e9. Got {values[~is_fine][0]}.")
    return values


def whole_steps(times: Floats, dt: float) -> Indices:
    """The step in which each time falls. The margin keeps 0.3 / 0.1 from counting as 2."""
    return np.floor(times / dt + 1e-3).astype(np.int64)


@dataclass(frozen=True)
class Recipe:
    """A population in the kernels' terms. Each array has one value, or one for each neuron."""

    kernel: str
    coefficients: list[Any]
    threshold: Any = np.nan
    v: Any = 0.0
    reset: Any = np.nan
    refractory: Any = 1
    recovery: Any = 0.0
    recovery_jump: Any = 0.0
    script: tuple[Any, Any] = ((), ())  # steps and neurons

    def table(self) -> Array:
        return np.array(np.broadcast_arrays(*self.coefficients), np.float32)


@dataclass(frozen=True, eq=False)
class NeuronModel:
    is_source: ClassVar[bool] = False
    adjustable: ClassVar[str | None] = None  # the parameter that may change between runs

    def recipe(self, n: int, dt: float) -> Recipe:
        """Check the parameters, and give the kernels' terms for `n` neurons."""
        raise NotImplementedError

    def values(self, n: int) -> dict[str, Floats]:
        """The numeric parameters that are given."""
        given = {f.name: getattr(self, f.name) for f in fields(self) if f.name != "synapse"}
        found = {name: numbers(name, value) for name, value in given.items() if value is not None}
        for name, values in found.items():
            if values.shape not in ((1,), (n,)):
                raise ValueError(f"{name} needs 1 or {n} values. Got shape {values.shape}.")
        return found


@dataclass(frozen=True, eq=False)
class LIF(NeuronModel):
    """Leaky integrate-and-fire: tau v' = rest - v + drive + synaptic input, in mV and ms.

    A positive weight is excitatory, and a negative one inhibitory. By `synapse`, a spike adds it:

    - "current": to an input in mV, which decays by `tau_e` (5) or `tau_i` (10).
    - "conductance": to a conductance in units of the leak's, which decays likewise, and pulls v
      to `reversal_e` (0) or `reversal_i` (-80).
    - "delta": to v.

    Above `threshold` the neuron fires, and v is held at `reset` for `refractory`. It starts at
    `v`, or at `reset`.
    """

    synapse: Literal["current", "conductance", "delta"] = "current"
    _: KW_ONLY
    tau: ArrayLike = 20
    rest: ArrayLike = -60
    threshold: ArrayLike = -50
    reset: ArrayLike | None = None  # by default `rest`
    refractory: ArrayLike = 2
    drive: ArrayLike = 0
    tau_e: ArrayLike | None = None
    tau_i: ArrayLike | None = None
    reversal_e: ArrayLike | None = None
    reversal_i: ArrayLike | None = None
    v: ArrayLike | None = None

    adjustable = "drive"

    def recipe(self, n: int, dt: float) -> Recipe:
        decays, reversals = {"tau_e": 5, "tau_i": 10}, {"reversal_e": 0, "reversal_i": -80}
        usual = {"current": decays, "conductance": decays | reversals, "delta": {}}
        if self.synapse not in usual:
            raise ValueError(f"synapse must be one of {', '.join(usual)}. Got {self.synapse!r}.")
        p: dict[str, Any] = self.values(n)
        if stray := (p.keys() & usual["conductance"].keys()) - usual[self.synapse].keys():
            raise ValueError(f"{min(stray)} has no meaning for {self.synapse} synapses.")
        p = usual[self.synapse] | {"reset": p["rest"]} | p
        for name in p.keys() & {"tau", "tau_e", "tau_i"}:
            if not np.all(p[name] >= 1e-3):
                raise ValueError(f"{name} is in ms, and must be at least 0.001.")
        if np.any(p["reset"] >= p["threshold"]):
            raise ValueError("reset, which is rest unless given, must be below threshold.")
        if np.any(p["refractory"] < 0) or np.any(p["refractory"] > MAX_DELAY * dt):
            raise ValueError(f"refractory must be from 0 to {MAX_DELAY * dt:g} ms.")
        return Recipe(
            self.synapse,
            self._coefficients(p, dt),
            p["threshold"],
            p.get("v", p["reset"]),
            p["reset"],
            np.maximum(whole_steps(p["refractory"], dt), 1),
        )

    def _coefficients(self, p: dict[str, Any], dt: float) -> list[Any]:
        leak, goal = dt / p["tau"], p["rest"] + p["drive"] - p["threshold"]
        kept = np.exp(-leak).astype(np.float32)  # rounded first, so that v settles at `goal` itself
        relaxation = [kept, goal * (1 - kept.astype(np.float64))]
        if self.synapse == "delta":
            return relaxation
        fading = [dt / p["tau_e"], dt / p["tau_i"]]
        decays = [np.exp(-rate) for rate in fading]
        if self.synapse == "conductance":
            pulls = [p["reversal_e"] - p["threshold"], p["threshold"] - p["reversal_i"]]
            return [-leak, goal, *pulls, *decays]
        # An input of 1 that fades at rate s raises v by leak (e^-s - e^-leak) / (leak - s).
        gaps = [np.abs(leak - rate).clip(1e-12) for rate in fading]
        gains = [
            leak * np.exp(-np.minimum(leak, rate)) * -np.expm1(-gap) / gap
            for rate, gap in zip(fading, gaps, strict=True)
        ]
        return [*relaxation, *gains, *decays]


@dataclass(frozen=True, eq=False)
class Izhikevich(NeuronModel):
    """v' = 0.04 v^2 + 5 v + 140 - u + drive, and u' = a (b v - u). Above 30, v = c and u += d.

    A spike adds its weight to v. The defaults are a regular spiking cell. u starts at b v.
    """

    a: ArrayLike = 0.02
    b: ArrayLike = 0.2
    c: ArrayLike = -65
    d: ArrayLike = 8
    _: KW_ONLY
    drive: ArrayLike = 0
    v: ArrayLike = -65

    adjustable = "drive"

    def recipe(self, n: int, dt: float) -> Recipe:
        p = self.values(n)
        if np.any(p["c"] >= _PEAK):
            raise ValueError(f"c must be below the peak of {_PEAK:g} mV.")
        if dt > 0.5:
            raise ValueError(
                "Izhikevich neurons need a dt of at most 0.5 ms, or they fire falsely."
            )
        return Recipe(
            "izhikevich",
            [dt, 140 + p["drive"], dt * p["a"], p["b"]],
            _PEAK,
            p["v"],
            p["c"],
            recovery=p["b"] * p["v"],
            recovery_jump=p["d"],
        )


@dataclass(frozen=True, eq=False)
class PoissonSource(NeuronModel):
    """Fires in each step with probability `rate` x dt."""

    rate: ArrayLike

    is_source, adjustable = True, "rate"

    def recipe(self, n: int, dt: float) -> Recipe:
        chance = self.values(n)["rate"] * dt / 1000
        if np.any(chance < 0) or np.any(chance > 1 + 1e-9):
            raise ValueError(
                f"rate must be from 0 to {1000 / dt:g} Hz, which is a spike in each step. "
                "Network.poisson_input takes more."
            )
        return Recipe("poisson", [np.where(chance < 1, chance, 2) * 2**31])


@dataclass(frozen=True, eq=False)
class ScriptedSource(NeuronModel):
    """Its neuron `neurons[k]` fires at `times[k]`. By default every neuron fires at every time."""

    times: ArrayLike
    neurons: ArrayLike | None = None

    is_source = True

    def recipe(self, n: int, dt: float) -> Recipe:
        times = numbers("times", self.times)
        if self.neurons is None:
            times, cells = np.repeat(times, n), np.tile(np.arange(float(n)), times.size)
        else:
            cells = numbers("neurons", self.neurons)
        if times.ndim > 1 or cells.shape != times.shape or np.any(times < 0):
            raise ValueError(
                "times must be a list from 0 ms, and neurons a list of the same length."
            )
        if np.any((cells < 0) | (cells >= n) | (cells % 1 != 0)):
            raise ValueError(f"neurons must be whole numbers from 0 to {n - 1}.")
        order = np.lexsort((cells, steps := whole_steps(times, dt)))
        return Recipe("scripted", [], script=(steps[order], cells[order]))


@dataclass(frozen=True)
class Group:
    """Neurons `start` to `stop` - 1 of a network, in one population. A slice of it is a Group."""

    start: int
    stop: int
    _population: int = field(repr=False)
    _owner: object = field(repr=False)

    def __len__(self) -> int:
        return self.stop - self.start

    def __getitem__(self, index: int | slice) -> "Group":
        own = range(self.start, self.stop)[index]
        if isinstance(own, int):
            own = range(own, own + 1)
        if own.step != 1 or not own:
            raise ValueError("A group is a run of at least one neuron. For others, use a matrix.")
        return Group(own.start, own.stop, self._population, self._owner)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.arange(self.start, self.stop, dtype=dtype)


def neuron_numbers(neurons: Any, n: int) -> Indices:
    """From a Group, a slice, a number or a list of numbers."""
    found = np.arange(*neurons.indices(n)) if isinstance(neurons, slice) else np.ravel(neurons)
    if found.size and (found.dtype.kind not in "iu" or found.min() < 0 or found.max() >= n):
        raise ValueError(f"Neurons are numbered from 0 to {n - 1}. Got {neurons!r:.60}.")
    return found.astype(np.int64)
