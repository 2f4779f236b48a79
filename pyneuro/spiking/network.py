"""Building a spiking network, and running it."""

import threading
from dataclasses import replace
from typing import Any

import numpy as np

from pyneuro._base.arguments import require_whole
from pyneuro._base.memory import require_room
from pyneuro._base.progress import progress_bar
from pyneuro._base.types import Array
from pyneuro._core import spiking as native
from pyneuro.spiking import connections
from pyneuro.spiking.activity import Activity
from pyneuro.spiking.connections import Projection, span
from pyneuro.spiking.neurons import Group, NeuronModel, Recipe, neuron_numbers, numbers

_SHORTEST_STEP = 0.005  # ms; below it, float32 no longer resolves a step's change of v
_BYTES_OF_A_NEURON = 64


class Network:
    """Populations of neurons and the synapses between them, stepped by `dt` ms.

    `rng` is a seed or a NumPy generator. It fixes the connections and all Poisson spikes, for any
    number of threads. Neurons are numbered in the order that they are added.
    """

    def __init__(self, dt: float = 0.1, rng: int | np.random.Generator | None = None) -> None:
        if not _SHORTEST_STEP <= dt <= 1000:
            raise ValueError(f"dt is in ms, and must be from {_SHORTEST_STEP} to 1000. Got {dt!r}.")
        self._dt, self._rng = float(dt), np.random.default_rng(rng)
        self._seed = self._draw_seeds(1)[0]
        self._groups: list[Group] = []
        self._models: list[NeuronModel] = []
        self._recipes: list[Recipe] = []
        self._projections: list[Projection] = []
        self._backgrounds: list[native.Background] = []
        self._simulation: native.Simulation | None = None
        self._lock = threading.RLock()  # also tells this network's groups from another's

    @property
    def dt(self) -> float:
        return self._dt

    @property
    def populations(self) -> tuple[Group, ...]:
        return tuple(self._groups)

    @property
    def projections(self) -> tuple[Projection, ...]:
        return tuple(self._projections)

    @property
    def n_neurons(self) -> int:
        return self._groups[-1].stop if self._groups else 0

    @property
    def n_synapses(self) -> int:
        return sum(map(len, self._projections))

    @property
    def time(self) -> float:
        """How far it has run, in ms."""
        return self._simulation.steps_done() * self.dt if self._simulation else 0.0

    def __repr__(self) -> str:
        size = f"{self.n_neurons:,} neurons, {self.n_synapses:,} synapses"
        return f"Network({size}, at {self.time:g} ms)"

    def add(self, model: NeuronModel, n: int = 1) -> Group:
        """Add a population of `n` neurons."""
        self._require_unstarted()
        if not isinstance(model, NeuronModel):
            raise TypeError(f"add(model, n) takes a model such as LIF(), not {model!r:.60}.")
        first = self.n_neurons
        n = require_whole("n", n, 1, native.MAX_NEURONS - first)
        require_room((first + n) * _BYTES_OF_A_NEURON, "These neurons")
        self._recipes.append(model.recipe(n, self.dt))
        # Its own copy of the parameters, which `set` reads again.
        self._models.append(replace(model, **model.values(n)) if model.adjustable else model)
        self._groups.append(Group(first, first + n, len(self._groups), self._lock))
        return self._groups[-1]

    def connect(
        self,
        source: Group,
        target: Group,
        *,
        probability: float | None = None,
        in_degree: int | None = None,
        matrix: Any = None,
        weight: float | tuple[float, float] | None = None,
        delay: Any = 0,
        allow_self: bool = False,
    ) -> Projection:
        """Add synapses by one of three rules.

        With `probability`, each pair is joined by chance. With `in_degree`, each target gets that
        many different sources. A neuron is not joined to itself unless `allow_self`. `weight` and
        `delay` are numbers, or tuples (low, high) to draw each synapse's from.

        `matrix` holds the weights: sparse or dense, of shape (sources, targets). Its `delay` may
        be such a matrix too. A delay is rounded to whole steps, and 0 acts on the next step.
        """
        self._require_unstarted()
        self._check_group(source), self._check_group(target, as_target=True)
        if sum(rule is not None for rule in (probability, in_degree, matrix)) != 1:
            raise ValueError("connect needs exactly one of probability, in_degree and matrix.")
        seeds = self._draw_seeds(3)
        if matrix is None:
            rule = probability, in_degree, bool(allow_self)
            made = connections.by_rule(source, target, *rule, weight, delay, self.dt, seeds)
        elif weight is not None or allow_self:
            raise ValueError("A matrix gives all synapses and weights: drop weight and allow_self.")
        else:
            made = connections.by_matrix(source, target, matrix, delay, self.dt, seeds[0])
        self._projections.append(Projection(source, target, made, self.dt))
        return self._projections[-1]

    def poisson_input(self, target: Group, rate: float, weight: float) -> None:
        """Give each target its own Poisson spikes, from outside the network.

        `rate` is their total: 1000 inputs of 20 Hz are 20,000. They are not recorded or routed.
        """
        self._require_unstarted()
        self._check_group(target, as_target=True)
        self._backgrounds.append(connections.background(target, rate, weight, self.dt))

    def set(self, group: Group, **values: Any) -> None:
        """Change the `drive` of neurons, or the `rate` of Poisson sources, between two runs."""
        with self._lock:
            index = self._check_group(group)
            model, whole = self._models[index], self._groups[index]
            if list(values) != [name := model.adjustable] or name is None:
                only = f"Only {name}" if name else "Nothing"
                raise ValueError(f"{only} of a {type(model).__name__} can be set.")
            new = numbers(name, values[name])
            if new.shape not in ((1,), (len(group),)):
                raise ValueError(f"{name} needs 1 or {len(group)} values. Got shape {new.shape}.")
            if group != whole:
                new, part = np.resize(getattr(model, name), len(whole)), new
                new[group.start - whole.start : group.stop - whole.start] = part
            model = replace(model, **{name: new})
            self._recipes[index], self._models[index] = model.recipe(len(whole), self.dt), model
            if self._simulation:
                self._simulation.set_coefficients(index, self._recipes[index].table())

    def run(self, duration_ms: float, *, voltages: Any = (), verbose: bool = False) -> Activity:
        """Go on for that long. All spikes are recorded, and v of the neurons in `voltages`."""
        return self._run(duration_ms, voltages, verbose, None)

    def _run(
        self, duration_ms: float, voltages: Any, verbose: bool, fabric: native.Fabric | None
    ) -> Activity:
        exact = numbers("duration_ms", duration_ms).item() / self.dt
        if (steps := round(exact)) < 0 or abs(exact - steps) > 1e-3:
            raise ValueError(
                f"duration_ms must be 0 or more steps of {self.dt:g} ms. Got {duration_ms}."
            )
        if not self._groups:
            raise ValueError("The network has no neurons.")
        watched = neuron_numbers(voltages, self.n_neurons)
        threshold, reset = (self._parameter(name, watched) for name in ("threshold", "reset"))
        if np.isnan(threshold).any():
            raise ValueError(
                f"Neuron {watched[np.isnan(threshold)][0]} is a source, without a voltage."
            )
        require_room(steps * (24 + 12 * len(watched)), "The record of this run")
        in_order, columns = np.unique(watched, return_inverse=True)
        with self._lock, progress_bar("Steps", steps, shown=verbose) as report:
            self._simulation = self._simulation or self._start()
            first = self._simulation.steps_done()
            progress = report and (lambda done, _: report(done))
            counts, neurons, heights = self._simulation.run(
                steps, in_order.astype(np.uint32), fabric, progress
            )
            if report:
                report(steps)
        v = heights[:, columns] + threshold
        np.copyto(v, reset, where=np.isnan(v))
        times = np.repeat(np.arange(first, first + steps) * self.dt, counts)
        period = first * self.dt, (first + steps) * self.dt
        return Activity(times, neurons.view(np.int32), v, watched, *period, self.dt, self.n_neurons)

    def _start(self) -> native.Simulation:
        def flat(values: Any, dtype: Any = np.float32) -> Array:
            return np.array(values, dtype, ndmin=1)

        populations = []
        v, recovery = np.zeros((2, self.n_neurons), np.float32)
        for group, recipe in zip(self._groups, self._recipes, strict=True):
            populations.append(
                native.Population(
                    recipe.kernel,
                    span(group),
                    recipe.table(),
                    flat(recipe.reset - recipe.threshold),
                    flat(recipe.recovery_jump),
                    flat(recipe.refractory, np.int64),
                    flat(recipe.script[0], np.int64),
                    flat(recipe.script[1], np.uint32) + group.start,
                )
            )
            v[group.start : group.stop] = recipe.v - recipe.threshold
            recovery[group.start : group.stop] = recipe.recovery
        projections = [projection._native for projection in self._projections]
        return native.Simulation(
            populations, projections, self._backgrounds, v, recovery, self._seed
        )

    def _parameter(self, name: str, neurons: Array) -> Array:
        found = np.empty(len(neurons), np.float32)
        for group, recipe in zip(self._groups, self._recipes, strict=True):
            if (own := (neurons >= group.start) & (neurons < group.stop)).any():
                values = np.broadcast_to(getattr(recipe, name), len(group))
                found[own] = values[neurons[own] - group.start]
        return found

    def _draw_seeds(self, count: int) -> list[int]:
        return list(self._rng.integers(2**63, size=count).tolist())

    def _check_group(self, group: Group, *, as_target: bool = False) -> int:
        if not isinstance(group, Group) or group._owner is not self._lock:
            raise ValueError(
                f"{group!r:.60} is not a group of this network, as `add` returns them."
            )
        if as_target and self._models[group._population].is_source:
            raise ValueError("A source takes no input, so it cannot be a target.")
        return group._population

    def _require_unstarted(self) -> None:
        if self._simulation:
            raise ValueError("The network has run, so its neurons and synapses are fixed.")
