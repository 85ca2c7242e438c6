"""The Gram matrix of sparse rows, for proposals and proofs alike."""

import numpy as np
from scipy.linalg import lapack, solve_triangular
from scipy.linalg.blas import dsyrk

from separability.points import Floats, Matrix
from separability.support.budget import Budget

DENSE_SHARE = 1 / 20
"""Where more of the entries are stored, dense products are faster than sparse ones."""
STRIPE = 512


def unit_columns(rows: Matrix) -> tuple[Matrix, Floats]:
    """The rows times powers of two that bring each column's length near 1, and those powers."""
    squares = np.bincount(rows.indices, rows.data**2, rows.shape[1])
    scales = np.ldexp(1.0, -(np.frexp(squares)[1] // 2))
    scaled = rows.copy()
    scaled.data *= scales[rows.indices]
    return scaled, scales


def upper_gram(rows: Matrix, budget: Budget) -> Floats:
    """The upper half of `rows.T @ rows`, in Fortran's order. The lower half means nothing."""
    count, width = rows.shape
    gram = np.zeros((width, width), order="F")
    if rows.nnz > DENSE_SHARE * count * width:
        for first in range(0, count, STRIPE):
            budget.check()
            stripe = rows[first : first + STRIPE].toarray()
            gram = dsyrk(1.0, stripe.T, 1.0, gram, overwrite_c=True)
        return gram
    columns = rows.T.tocsr()
    for first in range(0, width, STRIPE):
        budget.check()
        (columns[first : first + STRIPE] @ rows).toarray(out=gram.T[first : first + STRIPE])
    return gram


def factorise(gram: Floats, shift: float, budget: Budget) -> bool:
    """Overwrite the upper half with R, where RᵀR is about `gram + shift I`; False if that fails."""
    gram.flat[:: len(gram) + 1] += shift
    for first in range(0, len(gram), STRIPE):
        budget.check()
        own, above = slice(first, first + STRIPE), gram[:first, first:]
        stripe = gram[own, first:] - above[:, :STRIPE].T @ above
        corner, failed = lapack.dpotrf(stripe[:, :STRIPE])
        if failed:
            return False
        gram[own, own] = corner
        gram[own, first + STRIPE :] = solve_triangular(
            corner, stripe[:, STRIPE:], trans="T", check_finite=False
        )
    return True
