"""Plots, with the extra `plot`. Each draws on `ax`, or on new axes, and returns them."""

from pyneuro.plots.dialogue import reply_scores
from pyneuro.plots.map_sheet import write_map
from pyneuro.plots.maps import component_plane, component_planes, hits, u_matrix, unit_labels
from pyneuro.plots.modulation import accuracy_against_snr, epoch_curves, modulation_confusion
from pyneuro.plots.outcomes import favours, importance, lift, predicted_against_actual
from pyneuro.plots.pruning import pruning_history
from pyneuro.plots.report import write_report
from pyneuro.plots.spiking import firing_rate, link_traffic, raster
from pyneuro.plots.training import hidden_sizes, learning_curves

__all__ = [
    "accuracy_against_snr",
    "component_plane",
    "component_planes",
    "epoch_curves",
    "favours",
    "firing_rate",
    "hidden_sizes",
    "hits",
    "importance",
    "learning_curves",
    "lift",
    "link_traffic",
    "modulation_confusion",
    "predicted_against_actual",
    "pruning_history",
    "raster",
    "reply_scores",
    "u_matrix",
    "unit_labels",
    "write_map",
    "write_report",
]
