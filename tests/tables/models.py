"""The table models that are kept as files. `tests.support.listed` explains the lists."""

from pyneuro import TableNetwork
from tests.tables.samples import customers

_FRAME = customers(60).astype({"joined": str})
SAVED = {
    "table_auto": TableNetwork(["buys", "spend"]),
    "table_microsoft": TableNetwork(
        ["buys", "spend"], also_inputs="spend", engine="microsoft", hidden_node_ratio=0.5, lags=1
    ),
}
SAVED_TABLES = dict.fromkeys(SAVED, (_FRAME, None))
