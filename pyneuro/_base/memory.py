"""Refusing a job that cannot fit, before anything is allocated."""

import math
import os

MAX_ORDER = 20_000  # of a square matrix that is factored


def _installed() -> float:
    if os.name != "posix":
        return math.inf
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def require_room(size: float, need: str) -> None:
    if size > _installed():
        raise ValueError(f"{need} would take {size / 1e9:,.1f} GB, which exceeds the memory.")


def require_room_for_matrix(order: int, copies: float, need: str, alternative: str) -> None:
    """Raise unless `copies` of an order x order float64 matrix are within the limit and memory."""
    size = copies * 8 * order**2
    if order > MAX_ORDER or size > _installed():
        limit = (
            f"The limit is {MAX_ORDER:,} rows" if order > MAX_ORDER else "That exceeds the memory"
        )
        raise ValueError(
            f"{need} needs a {order:,} x {order:,} matrix, and {size / 1e9:,.1f} GB in all. "
            f"{limit}. {alternative}"
        )
