import numpy as np
from scipy import sparse


def normal_classes(rows=400, columns=5, classes=3, seed=0):
    """Each class has its own mean and covariance, and every class has rows."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(rows) % classes)
    y[: rows // 5] = 0
    mixing = np.eye(columns) + rng.standard_normal((classes, columns, columns)) / (3 * columns**0.5)
    X = np.einsum("ij,ijk->ik", rng.standard_normal((rows, columns)), mixing[y])
    return X + rng.standard_normal((classes, columns))[y] / columns**0.5, y


def counts(rows=300, columns=40, classes=4, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(rows) % classes)
    return rng.poisson(rng.gamma(0.7, 0.6, (classes, columns))[y]), y


def scattered(X, seed=0):
    """The CSR matrix of X with its entries shuffled, split in two, and mixed with zeros."""
    rng = np.random.default_rng(seed)
    row, column = np.nonzero((X != 0) | (rng.random(X.shape) < 0.1))
    part = rng.integers(0, 2, len(row)) * (X[row, column] > 0)
    data, row, column = np.r_[part, X[row, column] - part], np.tile(row, 2), np.tile(column, 2)
    order = np.lexsort((rng.random(len(row)), row))
    starts = np.searchsorted(row[order], np.arange(len(X) + 1))
    return sparse.csr_array((data[order], column[order], starts), X.shape)
