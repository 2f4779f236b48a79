"""Tables as people save them, and the model that learns from them."""

from pyneuro.tables.cells import TableWarning
from pyneuro.tables.files.writing import write_table

__all__ = ["TableWarning", "write_table"]
