"""A machine of many small cores, and a network's place on it."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

import numpy as np

from pyneuro._base.arguments import require_whole
from pyneuro._base.types import Array, Indices
from pyneuro._core import spiking as native
from pyneuro.spiking.activity import Activity, Traffic
from pyneuro.spiking.network import Network
from pyneuro.spiking.neurons import neuron_numbers

# Each link's name and step, in the order of its bit in a route.
LINKS = {"E": (1, 0), "NE": (1, 1), "N": (0, 1), "W": (-1, 0), "SW": (-1, -1), "S": (0, -1)}
_STEPS = list(LINKS.values())
_MOST_CHIPS = 4096

DeadLinks = Sequence[tuple[int, int, int | str]]


@dataclass(frozen=True)
class Machine:
    """`width` x `height` chips on a hexagonal torus, in boards of `board` chips.

    Each chip has a router of `table_size` entries. Without a size, `map` takes the fewest whole
    boards that hold the network. A dead link is (x, y, link), by the link's number or its name in
    LINKS, and is dead both ways.
    """

    width: int | None = None
    height: int | None = None
    _: KW_ONLY
    board: tuple[int, int] = (8, 6)
    cores_per_chip: int = 16
    neurons_per_core: int = 256
    synapses_per_core: int = 2_000_000
    table_size: int = 1024
    dead_links: DeadLinks = ()

    def __post_init__(self) -> None:
        limits = {"cores_per_chip": 18, "neurons_per_core": 2048}
        for name, most in (limits | {"synapses_per_core": 2**62, "table_size": 2**20}).items():
            require_whole(name, getattr(self, name), 1, most)
        if np.shape(self.board) != (2,):
            raise ValueError(f"board must be (width, height), in chips. Got {self.board!r}.")
        for side in self.board:
            require_whole("A board's side", side, 1, 256)
        if (self.width, self.height) != (None, None):
            for name in ("width", "height"):
                require_whole(name, getattr(self, name), 1, 256)
            if (chips := math.prod(self.shape)) > _MOST_CHIPS:
                raise ValueError(f"A machine has at most {_MOST_CHIPS} chips. This needs {chips}.")
            self._dead_bits()

    @property
    def shape(self) -> tuple[int, int]:
        if self.width is None or self.height is None:
            raise ValueError("This machine has no size yet. A mapping's `machine` has one.")
        return self.width, self.height

    @property
    def boards(self) -> Indices:
        """The board of each chip, as a (width, height) array."""
        x, y = np.indices(self.shape)
        return np.asarray(
            x // self.board[0] * -(-self.shape[1] // self.board[1]) + y // self.board[1]
        )

    def map(self, network: Network, *, minimize: bool = True) -> "Mapping":
        """Place the neurons in order, board by board, and fill the routers' tables.

        A network that does not fit raises a ValueError that names the router or the core.
        """
        if not network.n_neurons:
            raise ValueError("The network has no neurons.")
        n_cores = -(-network.n_neurons // self.neurons_per_core)
        machine = self if self.width else self._sized_for(n_cores)
        if n_cores > (have := machine.boards.size * self.cores_per_chip):
            raise ValueError(
                f"Neuron {have * self.neurons_per_core:,} finds no core: the network needs "
                f"{n_cores:,} cores of {self.neurons_per_core} neurons, and there are {have:,}."
            )
        projections = [projection._native for projection in network.projections]
        tables, unminimized, unicast_hops = machine._layout(network.n_neurons).map(
            projections, self.table_size, self.synapses_per_core, minimize
        )
        by_chip = zip(np.ndindex(machine.shape), tables, strict=True)
        return Mapping(
            machine,
            network,
            {(x, y): table.reshape(-1, 3) for (x, y), table in by_chip},
            unminimized.reshape(machine.shape),
            unicast_hops,
            len(projections),
        )

    def _sized_for(self, n_cores: int) -> "Machine":
        """Nearly square, with the fewest boards."""
        wide, high = self.board
        needed = -(-n_cores // (wide * high * self.cores_per_chip))
        across = max(round((needed * high / wide) ** 0.5), 1)
        return replace(self, width=across * wide, height=-(-needed // across) * high)

    def _filled(self) -> Indices:
        return np.argsort(self.boards, axis=None, kind="stable")

    def _layout(self, n_neurons: int) -> native.Layout:
        sizes = self.cores_per_chip, self.neurons_per_core, n_neurons
        return native.Layout(self.shape, *sizes, self._filled(), self._dead_bits())

    def _dead_bits(self) -> Array:
        (width, height), bits = self.shape, np.zeros(self.shape, np.uint8)
        known = {key: number for number, name in enumerate(LINKS) for key in (name, str(number))}
        for dead in self.dead_links:
            if np.shape(dead) != (3,) or (link := known.get(str(dead[2]).upper())) is None:
                raise ValueError(
                    f"A dead link is (x, y, link), with a link of 0 to 5 or {', '.join(LINKS)}. "
                    f"Got {dead!r}."
                )
            x = require_whole("A dead link's x", dead[0], 0, width - 1)
            y = require_whole("A dead link's y", dead[1], 0, height - 1)
            bits[x, y] |= 1 << link
            bits[(x + _STEPS[link][0]) % width, (y + _STEPS[link][1]) % height] |= (
                1 << (link + 3) % 6
            )
        return bits


@dataclass(frozen=True, eq=False)
class Mapping:
    """A network on a machine.

    `tables[x, y]` is a router's table, with a row (key, mask, route) for each entry. `unminimized`
    is how many each would have without merging.
    """

    machine: Machine
    network: Network
    tables: dict[tuple[int, int], Array]
    unminimized: Indices
    _unicast_hops: Indices = field(repr=False)
    _n_projections: int = field(repr=False)

    @property
    def entries(self) -> Indices:
        """The length of each router's table, as a (width, height) array."""
        lengths = [len(self.tables[chip]) for chip in np.ndindex(self.machine.shape)]
        return np.reshape(lengths, self.machine.shape)

    def places(self, neurons: Any = slice(None)) -> Indices:
        """A row (x, y, core) for each neuron."""
        keys = self.keys(neurons).astype(np.int64)
        return np.column_stack([keys >> 24, keys >> 16 & 255, keys >> 11 & 31])

    def keys(self, neurons: Any = slice(None)) -> Array:
        """The key of each neuron's packets: 8 bits each of x and y, 5 of core, and 11 of neuron."""
        n = len(self._unicast_hops)
        cores, offsets = np.divmod(neuron_numbers(neurons, n), self.machine.neurons_per_core)
        return np.asarray(self.machine._layout(n).core_keys()[cores] + offsets, np.uint32)

    def run(
        self,
        duration_ms: float,
        *,
        voltages: Any = (),
        failed_links: DeadLinks = (),
        verbose: bool = False,
    ) -> Activity:
        """As `Network.run`, but a spike reaches only the cores to which `tables` lead its packet.

        `failed_links` are dead in this run, without the tables' knowing, so they drop packets.
        """
        network, n = self.network, len(self._unicast_hops)
        if (network.n_neurons, len(network.projections)) != (n, self._n_projections):
            raise ValueError("The network has changed since it was mapped. Map it again.")
        machine = replace(self.machine, dead_links=[*self.machine.dead_links, *failed_links])
        tables = [np.asarray(self.tables[x, y], np.uint32) for x, y in np.ndindex(machine.shape)]
        fabric = native.Fabric(machine._layout(n), tables)
        activity = network._run(duration_ms, voltages, verbose, fabric)
        counts, packets, dropped, longest = fabric.traffic()
        links, boards = counts.reshape(*machine.shape, len(LINKS)), machine.boards
        between = np.zeros((boards.max() + 1,) * 2, np.int64)
        for link, (east, north) in enumerate(_STEPS):
            np.add.at(between, (boards, np.roll(boards, (-east, -north), (0, 1))), links[..., link])
        np.fill_diagonal(between, 0)
        unicast = int(np.bincount(activity.neurons, minlength=n) @ self._unicast_hops)
        return replace(
            activity, traffic=Traffic(packets, links, between, boards, longest, unicast, dropped)
        )

    def __repr__(self) -> str:
        machine, n = self.machine, len(self._unicast_hops)
        n_cores = -(-n // machine.neurons_per_core)
        used = machine._filled()[: -(-n_cores // machine.cores_per_chip)]
        n_boards = len(np.unique(machine.boards.flat[used]))
        return (
            f"{n:,} neurons on {n_cores:,} core(s), {len(used):,} chip(s) and {n_boards} board(s) "
            f"of a {machine.width} x {machine.height} torus.\n"
            f"The fullest router has {self.entries.max():,} of {machine.table_size:,} entries. "
            f"Without merging it would have {self.unminimized.max():,}."
        )
