"""The Gram matrix of some rows and its Cholesky factor, in steps that can be interrupted.

Both the proposers and the proofs use them.
"""

from itertools import combinations_with_replacement, pairwise

import numpy as np
from scipy.linalg import get_blas_funcs, get_lapack_funcs, lapack, solve_triangular
from scipy.linalg.blas import dsyrk

from separability.points import Floats, Indices, Matrix
from separability.support.budget import Budget

DENSE_SHARE = 1 / 20
"""If more than this fraction of the entries is stored, dense products are faster than sparse ones.
"""
STRIPE = 512
"""The number of rows or columns that are processed between two checks of the time limit."""
MIN_GROUP_ROWS = 16
"""With fewer rows than this, adding a product to the Gram matrix costs more than computing it."""


def stored_entries(rows: Matrix) -> tuple[Floats, Indices | slice]:
    """A view of the stored entries, and an index `columns` such that `per_column[columns]` lines up
    with them. With these, the same code serves dense and sparse rows.
    """
    return (rows, slice(None)) if isinstance(rows, np.ndarray) else (rows.data, rows.indices)


def unit_columns(rows: Matrix) -> tuple[Matrix, Floats]:
    """Scale each column to a length near 1 by a power of two. Returns the rows and those powers."""
    if isinstance(rows, np.ndarray):
        squares = np.einsum("ij,ij->j", rows, rows)
    else:
        squares = np.bincount(rows.indices, rows.data**2, rows.shape[1])
    scales = np.ldexp(1.0, -(np.frexp(squares)[1] // 2))
    scaled = rows.copy()
    entries, columns = stored_entries(scaled)
    entries *= scales[columns]
    return scaled, scales


def _add_dense(gram: Floats, rows: Matrix) -> None:
    """Add the Gram matrix of these rows, by a dense product on the columns that they use."""
    used = np.flatnonzero(np.bincount(rows.indices))
    values = rows[:, used].toarray()
    product = (values.T @ values).T
    # If the used columns form a few consecutive runs, adding by slices is faster than by indices.
    ends = [0, *(np.flatnonzero(np.diff(used) > 1) + 1), len(used)]
    if not len(used) or len(ends) > 5:
        gram.T[np.ix_(used, used)] += product.T
        return
    runs = [(slice(a, b), slice(used[a], used[b - 1] + 1)) for a, b in pairwise(ends)]
    for (run, place), (other_run, other_place) in combinations_with_replacement(runs, 2):
        gram[place, other_place] += product[run, other_run]


def _similar_rows(rows: Matrix) -> list[Indices]:
    """The nonempty rows, grouped by their first and last column if that gives large groups.

    Each group of Kesler's rows then uses only the columns of two classes.
    """
    used = np.flatnonzero(np.diff(rows.indptr))
    ends = rows.indices[[rows.indptr[used], rows.indptr[used + 1] - 1]]
    order = np.lexsort(ends)
    cuts = np.flatnonzero(np.diff(ends[:, order]).any(axis=0)) + 1
    if len(cuts) * MIN_GROUP_ROWS >= len(used):
        return [used[order]]
    return np.split(used[order], cuts)


def upper_gram(rows: Matrix, budget: Budget) -> Floats:
    """The upper triangle of `rows.T @ rows`, in Fortran order. The lower triangle is undefined."""
    count, width = rows.shape
    gram = np.zeros((width, width), order="F")
    if isinstance(rows, np.ndarray):
        for first in range(0, count, STRIPE):
            budget.check()
            gram = dsyrk(1.0, rows[first : first + STRIPE].T, 1.0, gram, overwrite_c=True)
        return gram
    if rows.nnz > DENSE_SHARE * count * width:
        for group in _similar_rows(rows):
            for first in range(0, len(group), STRIPE):
                budget.check()
                _add_dense(gram, rows[group[first : first + STRIPE]])
        return gram
    columns = rows.T.tocsr()
    for first in range(0, width, STRIPE):
        budget.check()
        (columns[first : first + STRIPE] @ rows).toarray(out=gram.T[first : first + STRIPE])
    return gram


def factorise(gram: Floats, shift: float, budget: Budget) -> bool:
    """Overwrite the upper triangle with the Cholesky factor of `gram + shift I`; False if that
    fails.
    """
    gram.flat[:: len(gram) + 1] += shift
    if len(gram) <= 4 * STRIPE and gram.flags.f_contiguous:
        return not lapack.dpotrf(gram, clean=False, overwrite_a=True)[1]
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


def cholesky(gram: Floats, ridge: float) -> Floats | None:
    """The Cholesky factor of `gram + ridge I` in one step, in the precision of `gram`; None if that
    fails. Only the upper triangles of both have a meaning.
    """
    matrix = gram.copy(order="F")
    matrix.flat[:: len(matrix) + 1] += ridge
    factor, failed = get_lapack_funcs("potrf", [matrix])(matrix, clean=False, overwrite_a=True)
    return None if failed else factor


def solve_factored(factor: Floats, right: Floats) -> Floats:
    """Solve RᵀR x = `right` for the upper triangle R of `factor`, in its precision.

    For a single vector, this is several times faster than LAPACK's `potrs`.
    """
    solve = get_blas_funcs("trsv", [factor])
    return solve(factor, solve(factor, right, trans=1))


def pivot_rows(values: Floats) -> Indices:
    """The rows that LU with partial pivoting chooses, one for each of the independent columns."""
    swaps, order = lapack.dgetrf(values)[1], np.arange(len(values))
    for i, j in enumerate(swaps.tolist()):
        order[i], order[j] = order[j], order[i]
    return order[: len(swaps)]
