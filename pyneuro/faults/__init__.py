"""Diagnosis of network interfaces from their MIB-2 counters."""

from pyneuro.faults.diagnoser import FaultDiagnoser, diagnose, simulated_diagnoser
from pyneuro.faults.intervals import derive_signs
from pyneuro.faults.polls import read_polls
from pyneuro.faults.simulator import FAULTS, Conditions, simulate
from pyneuro.faults.walks import read_walk

__all__ = [
    "FAULTS",
    "Conditions",
    "FaultDiagnoser",
    "derive_signs",
    "diagnose",
    "read_polls",
    "read_walk",
    "simulate",
    "simulated_diagnoser",
]
