"""A map's default size, and the weights that training starts from."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pyneuro._base.runtime import one_blas_thread
from pyneuro._base.types import Floats
from pyneuro.maps._rows import Rows
from pyneuro.maps.grid import Grid

MOST_DEFAULT_UNITS = 900
_SUBSPACE = 16  # a wider table is projected onto so many axes, found by power iteration


@dataclass(frozen=True)
class Plane:
    """The first two principal axes of the scaled rows, each as long as its standard deviation."""

    axes: Floats  # (2, n_columns)

    @classmethod
    def of(cls, rows: Rows) -> Self:
        size = int(np.clip(2**17 // len(rows.frame.center), 512, 2048))  # a start need not be exact
        if rows.count > size:
            # Multiples of the golden ratio cover the rows evenly, and match no period in them.
            sample = rows.scaled(
                rows.at(np.arange(size, dtype=np.float64) * 0.6180339887498949 % 1)
            )
            sample /= size**0.5
        else:
            sample = rows.all_scaled_by_weight()
        sample = np.ascontiguousarray(sample) / (rows.reach or 1)
        width = sample.shape[1]
        with one_blas_thread():
            basis = np.eye(min(width, _SUBSPACE))
            if width > _SUBSPACE:
                basis = np.random.default_rng(0).standard_normal((width, _SUBSPACE))
                for _ in range(3):
                    basis = np.linalg.qr(sample.T @ (sample @ basis))[0]
                sample = sample @ basis
            variances, vectors = np.linalg.eigh(sample.T @ sample)
            leading = (basis @ vectors[:, :-3:-1] * np.sqrt(variances[:-3:-1].clip(0))).T
        axes = np.zeros((2, width))
        axes[: len(leading)] = leading * rows.reach * (rows.frame.factor != 0)
        # An eigenvector's sign is arbitrary. Unequal factors keep a symmetric one from tying.
        return cls(axes * np.where(axes @ np.linspace(2, 1, width) < 0, -1, 1)[:, None])

    def default_grid(self, n_units: float, hexagonal: bool, toroidal: bool) -> Grid:
        """A grid of about so many units, with sides in the ratio of the axes, up to 4 to 1."""
        long, short = np.linalg.norm(self.axes, axis=1)
        ratio = long / short if long < 4 * short else 4
        rows = max(round((n_units / ratio / Grid(1, 1, hexagonal, False).row_height) ** 0.5), 1)
        rows += rows % 2 * (hexagonal and toroidal)
        return Grid(rows, int(np.ceil(n_units / rows)), hexagonal, toroidal)

    def weights(self, grid: Grid) -> Floats:
        """The grid laid on the plane with the rows' variance, its longer side on the first axis."""
        positions = grid.positions()
        positions -= positions.mean(0)
        spread = positions.std(0)
        x, y = (positions / np.where(spread > 0, spread, 1)).T
        first, second = self.axes if spread[0] >= spread[1] else self.axes[::-1]
        return np.asarray(np.outer(x, first) + np.outer(y, second))


def default_size(n_rows: int) -> float:
    return float(min(5 * n_rows**0.5, MOST_DEFAULT_UNITS))


def random_weights(rows: Rows, n_units: int, rng: np.random.Generator) -> Floats:
    """Rows drawn at random: without repeats, as far as their number and weights allow."""
    shares = (rng.permutation(n_units) + rng.random(n_units)) / n_units
    return np.ascontiguousarray(rows.scaled(rows.at(shares)))
