"""The package's array types, and the factorisations that several modules share."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dpstrf

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]


def pivoted_cholesky(gram: Floats) -> tuple[Floats, Indices]:
    """A Cholesky factor with as many columns as the numerical rank, and the order of its rows.

    The array `gram` is overwritten.
    """
    lower, order, rank, _ = dpstrf(gram.T, lower=True, overwrite_a=True)
    return np.tril(lower[:, :rank]), order - 1


def rows_with_products(gram: Floats) -> Floats:
    """Rows whose inner products are the entries of `gram`, which is overwritten."""
    lower, order = pivoted_cholesky(gram)
    return lower[np.argsort(order)]


def with_fewest_columns(rows: Floats) -> Floats:
    """Rows with the inner products of `rows`, and no more columns than their numerical rank."""
    size = np.abs(rows).max()
    if size == 0:
        return rows[:, :1]
    rows = rows / size
    return size * rows_with_products(rows @ rows.T)
