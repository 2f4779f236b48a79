"""Channel pruning that makes a torch network really faster. It needs the extra `torch`."""

from pyneuro._base.extras import import_extra

import_extra("torch", "torch")
import_extra("torch_pruning", "torch")

from pyneuro.pruning.files import export_onnx, load, save  # noqa: E402
from pyneuro.pruning.measures import latencies  # noqa: E402
from pyneuro.pruning.rounds import PAPER, PruningResult, prune  # noqa: E402

__all__ = ["PAPER", "PruningResult", "export_onnx", "latencies", "load", "prune", "save"]
