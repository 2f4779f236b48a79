"""Spiking networks, and their mapping to a machine of many cores. Times are in ms, rates in Hz."""

from pyneuro.spiking.activity import Activity, Traffic
from pyneuro.spiking.connections import Projection
from pyneuro.spiking.machine import LINKS, Machine, Mapping
from pyneuro.spiking.network import Network
from pyneuro.spiking.neurons import LIF, Group, Izhikevich, PoissonSource, ScriptedSource
from pyneuro.spiking.standard import brunel, cuba

__all__ = [
    "LIF",
    "LINKS",
    "Activity",
    "Group",
    "Izhikevich",
    "Machine",
    "Mapping",
    "Network",
    "PoissonSource",
    "Projection",
    "ScriptedSource",
    "Traffic",
    "brunel",
    "cuba",
]
