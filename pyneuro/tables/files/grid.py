"""What the readers of all formats hand on."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Grid:
    """Some rows of a table, before they are tidied."""

    frame: pd.DataFrame  # with numbered columns, indexed by line or row from 1
    header: list[str] | None
    unit: str = "line"
    decimal: str | None = None
    delimiter: str | None = None
    typed: bool = False  # whether the format has types and rows of its own, which are kept
