"""Plots, with the extra `plot`. Each draws on `ax`, or on new axes, and returns them."""

from pyneuro.plots.outcomes import favours, importance, lift, predicted_against_actual
from pyneuro.plots.report import write_report
from pyneuro.plots.training import hidden_sizes, learning_curves

__all__ = [
    "favours",
    "hidden_sizes",
    "importance",
    "learning_curves",
    "lift",
    "predicted_against_actual",
    "write_report",
]
