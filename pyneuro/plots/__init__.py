"""Plots, with the extra `plot`. Each draws on `ax`, or on new axes, and returns them."""

from pyneuro.plots.map_sheet import write_map
from pyneuro.plots.maps import component_plane, component_planes, hits, u_matrix, unit_labels
from pyneuro.plots.outcomes import favours, importance, lift, predicted_against_actual
from pyneuro.plots.pruning import pruning_history
from pyneuro.plots.report import write_report
from pyneuro.plots.training import hidden_sizes, learning_curves

__all__ = [
    "component_plane",
    "component_planes",
    "favours",
    "hidden_sizes",
    "hits",
    "importance",
    "learning_curves",
    "lift",
    "predicted_against_actual",
    "pruning_history",
    "u_matrix",
    "unit_labels",
    "write_map",
    "write_report",
]
