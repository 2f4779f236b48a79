"""Plots of a spiking network's activity and traffic."""

from typing import TYPE_CHECKING, Any

import numpy as np

from pyneuro.plots._axes import axes_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from pyneuro.spiking import Activity

_MOST_DOTS = 200_000


def raster(activity: "Activity", neurons: Any = None, *, ax: "Axes | None" = None) -> "Axes":
    """A dot for each spike of those neurons. By default all, or a spread of them if many."""
    if neurons is None:
        neurons = slice(None, None, len(activity.times) // _MOST_DOTS + 1)
    ax, (shown, _) = axes_or_new(ax, (8, 4)), _spikes_of(activity, neurons)
    size = float(np.clip(150 / (shown.sum() + 1) ** 0.5, 0.7, 4))
    ax.plot(activity.times[shown], activity.neurons[shown], "k.", ms=size, mew=0, rasterized=True)
    ax.set(xlabel="time, ms", ylabel="neuron")
    ax.margins(x=0)
    ax.locator_params("y", integer=True)
    return ax


def firing_rate(
    activity: "Activity", neurons: Any = None, *, bin_ms: float = 5, ax: "Axes | None" = None
) -> "Axes":
    """The mean rate of those neurons over time."""
    if not bin_ms > 0:
        raise ValueError(f"bin_ms must be above 0. Got {bin_ms!r}.")
    shown, count = _spikes_of(activity, slice(None) if neurons is None else neurons)
    edges = np.append(activity.step_times[:: max(round(bin_ms / activity.dt), 1)], activity.stop)
    spikes = np.diff(np.searchsorted(activity.times[shown], edges))
    ax = axes_or_new(ax, (8, 3))
    ax.stairs(1000 * spikes / (count * np.diff(edges)), edges, baseline=None)
    ax.set(xlabel="time, ms", ylabel="rate, Hz", ylim=(0, None))
    ax.margins(x=0)
    return ax


def link_traffic(activity: "Activity", *, ax: "Axes | None" = None) -> "Axes":
    """The chips of a routed run. Each half of a link has the colour of the packets that left by it.

    A chip has the colour of its board, and a link without packets is not drawn.
    """
    from pyneuro.spiking import LINKS

    if activity.traffic is None:
        raise ValueError("This run was not routed. Use Machine().map(network).run(...).")
    ax, links = axes_or_new(ax, (8, 6)), activity.traffic.links
    from matplotlib.collections import LineCollection

    shear = np.array([[1, 0], [-0.5, 0.75**0.5]])  # so that all six links are equally long
    used = np.argwhere(links)
    starts, steps = used[:, :2] @ shear, np.array(list(LINKS.values()))[used[:, 2]] @ shear
    lines = LineCollection(list(np.stack([starts, starts + steps / 2], 1)), lw=2.5, cmap="plasma_r")
    lines.set(array=links[links > 0], clim=(0, max(links.max(), 1)))
    ax.add_collection(lines)
    chips = np.indices(links.shape[:2]).reshape(2, -1).T @ shear
    boards = activity.traffic.boards.ravel() % 10
    ax.scatter(
        chips[:, 0], chips[:, 1], 20, boards, cmap="tab10", vmin=0, vmax=9, marker="h", zorder=3
    )
    ax.figure.colorbar(lines, ax=ax, label="packets", shrink=0.7)
    ax.set_aspect("equal")
    ax.set_axis_off()
    return ax


def _spikes_of(activity: "Activity", neurons: Any) -> tuple[Any, int]:
    """Which spikes are theirs, and how many they are."""
    from pyneuro.spiking.neurons import neuron_numbers

    is_chosen = np.zeros(activity.n_neurons, bool)
    is_chosen[neuron_numbers(neurons, activity.n_neurons)] = True
    return is_chosen[activity.neurons], max(int(is_chosen.sum()), 1)
