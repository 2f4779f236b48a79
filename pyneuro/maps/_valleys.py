"""Clusters of units, cut along the ridges of the U-matrix.

Two cells are linked in proportion to their hits, and less the further apart they lie against the
usual spacing of cells there. A ridge is where that spacing jumps, so few links cross it. The cut
that severs the least share of each cluster's links is found from the graph's eigenvectors. Links
are by distance in the data, so they also mend a ring that the flat grid had to tear.
"""

import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist

from pyneuro._base.runtime import one_blas_thread
from pyneuro._base.types import Floats, Indices
from pyneuro.maps._cells import Cells

_MOST_FOUND = 30  # clusters, when their number is not given
_NEIGHBOURS = 3  # whose distances give the spacing round a cell
_FEWEST_ROWS = 2.5  # of a far cell that is a cluster of its own, and no stray


def cluster_cells(cells: Cells, n_clusters: int | None, row_weight: float) -> Indices:
    """Each cell's cluster. The largest is 0. `row_weight` is the mean weight of a row.

    Without `n_clusters`, there are as many as clear ridges part, which may be one.
    """
    if len(cells.hits) <= (n_clusters or 1):
        labels = np.arange(len(cells.hits))
    else:
        with one_blas_thread():
            labels = _spectral_cut(_links(cells, row_weight), cells.hits, n_clusters)
    by_size = np.argsort(-np.bincount(labels, cells.hits), kind="stable")
    return np.argsort(by_size)[labels]


def _links(cells: Cells, row_weight: float) -> Floats:
    squares = cdist(cells.means, cells.means, "sqeuclidean")
    near = min(_NEIGHBOURS, len(squares) - 1)
    spacing = np.partition(squares, near, axis=1)[:, : near + 1].sum(1) / near
    rows = cells.hits / row_weight
    # A tight group that is far from all else is measured by its own size.
    own_size = np.maximum(20 * cells.variances, 4 * np.median(spacing))
    spacing = np.where(rows > _FEWEST_ROWS, np.minimum(spacing, own_size), spacing)
    apart = squares / np.maximum((spacing[:, None] + spacing) / 2, 1e-300)
    # The faint second term tells which islands to join, if there are more than clusters.
    links = np.outer(rows, rows) * (np.exp(-3 * np.minimum(apart, 200)) + 1e-8 / (1 + apart))
    np.fill_diagonal(links, rows * np.maximum(rows - 1, 0))
    return np.asarray(links)


def _spectral_cut(links: Floats, hits: Floats, n_clusters: int | None) -> Indices:
    """Group the directions of the leading eigenvectors of D^-1/2 A D^-1/2, by spherical k-means."""
    count, root = len(links), np.sqrt(links.sum(1))
    leading = (max(count - (n_clusters or _MOST_FOUND + 1), 0), count - 1)
    values, vectors = linalg.eigh(links / root[:, None] / root, subset_by_index=leading)
    n_clusters = n_clusters or _clear_clusters(1 - values[::-1])
    directions = _unit_rows(vectors[:, -n_clusters:])
    # All have the length 1, so rounding would choose the first centre. The fullest cell is to win.
    favoured = directions.T * (1 + 1e-6 * hits / hits.max() + np.linspace(0, 1e-10, count))
    centres = directions[linalg.qr(favoured, mode="r", pivoting=True)[1][:n_clusters]]
    labels = np.zeros(count, np.int64)
    for _ in range(50):
        moved = (directions @ centres.T).argmax(1)
        if (moved == labels).all() or len(np.unique(moved)) < n_clusters:
            break
        labels, centres = moved, np.zeros_like(centres)
        np.add.at(centres, labels, directions * hits[:, None])
        centres = _unit_rows(centres)
    return labels


def _clear_clusters(leaks: Floats) -> int:
    """`leaks[k]` is about the share of links that a cut into k + 1 clusters severs.

    It takes the finest cut that severs ten times less than the next. In a shapeless cloud or along
    a line, the factor stays below about five.
    """
    sharp = np.flatnonzero(leaks[2:] > 10 * np.maximum(leaks[1:-1], 1e-6))
    return int(sharp[-1]) + 2 if sharp.size else 1


def _unit_rows(matrix: Floats) -> Floats:
    return np.asarray(matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-300))
