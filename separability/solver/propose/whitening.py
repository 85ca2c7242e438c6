"""Well-scaled coordinates for signed rows, and a basis among the rows in those coordinates."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack
from scipy.linalg.blas import dsyrk, dtrmm

from separability.points import Floats, Indices, Matrix, dense
from separability.solver.gram import STRIPE, pivot_rows, upper_gram
from separability.solver.propose.proposal import RowSpace
from separability.support.budget import Budget

RANK_TOLERANCE = 1e-13
"""A column counts as dependent if its squared relative distance from the others is below this."""
COLLINEAR_DISTANCE = 1e-4
"""A column that is relatively closer than this to the others' span is reported as collinear."""
MAX_DENSIFIED_ENTRIES = 1 << 21
"""Sparse rows with up to this many entries, zeros included, are treated as dense."""
MAX_PIVOTED_ENTRIES = 1 << 25
"""A basis is not sought among all sparse rows at once if they have more entries than this."""


def gram_matrix(rows: Matrix, budget: Budget) -> Floats:
    """The upper triangle of `rows.T @ rows`, for dense or sparse rows."""
    if not isinstance(rows, np.ndarray):
        return upper_gram(rows.tocsr(), budget)
    return _gram_of_blocks(rows, dense, rows.shape[1], budget)


def _gram_of_blocks(
    rows: Matrix, convert: Callable[[Matrix], Matrix], width: int, budget: Budget
) -> Floats:
    """`gram_matrix` of the converted rows, in steps that can be interrupted."""
    gram = np.zeros((width, width), order="F")
    for first in range(0, rows.shape[0], step := max(4 * STRIPE, (1 << 16) // width)):
        budget.check()
        dsyrk(1.0, dense(convert(rows[first : first + step])).T, 1.0, gram, overwrite_c=True)
    return gram


class Whitening:
    """Coordinates for the rows of `values`, which must have an entry that is not tiny.

    Dense columns become orthogonal, with a mean square of 1, and dependent ones are dropped. Large
    sparse columns are only scaled. Far more columns than rows are replaced by the rows' own span.
    """

    def __init__(self, values: Matrix, budget: Budget) -> None:
        self._values, self.is_collinear = values, False
        self._span: RowSpace | None = None
        self._inverse: Floats | None = None
        sizes = np.maximum(dense(values.max(axis=0)), -dense(values.min(axis=0))).ravel()
        self._columns = np.flatnonzero(sizes > 1e-300)
        self._scales = 1 / sizes[self._columns]
        count, width = values.shape[0], len(self._columns)
        if width > 2 * count:
            seconds = 1e-10 * count**3
            self._span = budget.call(RowSpace, self._converted(values), expected_seconds=seconds)
        elif isinstance(values, np.ndarray) or count * width <= MAX_DENSIFIED_ENTRIES:
            self._whiten(budget)

    @property
    def width(self) -> int:
        """The number of new coordinates."""
        return len(self._columns) if self._span is None else self._span.rows.shape[1]

    @property
    def is_whitened(self) -> bool:
        return self._inverse is not None

    def rows(self, rows: slice | Indices) -> Matrix:
        """These rows in the new coordinates."""
        return self._converted(self._values[rows]) if self._span is None else self._span.rows[rows]

    def row(self, values: Floats) -> Floats:
        """Any one row in the new coordinates. Only if `is_whitened`."""
        return self._converted(values[None])[0]

    def weighted_sum(self, weights: Floats) -> Floats:
        """`weights @ rows`, without converting every row. Only if `is_whitened`."""
        return self.row(weights @ self._values)

    def scores(self, direction: Floats) -> Floats:
        """`rows @ direction`, without converting every row."""
        return self._values @ self.lift(direction)

    def lift(self, direction: Floats) -> Floats:
        """Convert a direction in the new coordinates to one in the original columns."""
        if self._span is not None:
            direction = self._span.lift(direction)
        elif self._inverse is not None:
            direction = self._inverse @ direction
        lifted = np.zeros(self._values.shape[1])
        lifted[self._columns] = direction * self._scales
        return lifted

    def _whiten(self, budget: Budget) -> None:
        count, width = self._values.shape[0], len(self._columns)
        # Scaling the Gram matrix afterwards saves a pass, unless squares could leave the range.
        is_plain = isinstance(self._values, np.ndarray) and width == self._values.shape[1]
        is_plain = is_plain and 1e-100 < self._scales.min() <= self._scales.max() < 1e100
        convert = dense if is_plain else self._converted
        gram = _gram_of_blocks(self._values, convert, width, budget)
        lengths = np.sqrt(gram.diagonal())
        gram /= np.outer(lengths, lengths)
        self._scales = (1 if is_plain else self._scales) * np.sqrt(count) / lengths
        factor, failed = lapack.dpotrf(gram)
        self._inverse = lapack.dtrtri(factor)[0]
        self.is_collinear = bool(failed or not np.abs(self._inverse).max() < 1 / COLLINEAR_DISTANCE)
        if self.is_collinear:
            factor, order, rank, _ = lapack.dpstrf(gram, tol=RANK_TOLERANCE, overwrite_a=True)
            factor, kept = np.triu(factor[:rank, :rank]), order[:rank] - 1
            self._columns, self._scales = self._columns[kept], self._scales[kept]
            self._inverse = lapack.dtrtri(factor)[0]

    def _converted(self, values: Matrix) -> Matrix:
        if isinstance(values, np.ndarray):
            is_whole = len(self._columns) == values.shape[1] and not self.is_collinear
            part = (values if is_whole else values.take(self._columns, axis=1)) * self._scales
        else:
            part = values[:, self._columns].multiply(self._scales).tocsr()
        if self._inverse is None:
            return part
        return dtrmm(1.0, self._inverse, dense(part).T, trans_a=True, overwrite_b=True).T


def independent_rows(space: Whitening, shares: Floats) -> Indices:
    """Rows that span all those with a positive share, and whose shares have most room to change."""
    room = np.minimum(shares, 1 - shares)
    first = partial = np.flatnonzero(room > 0)
    if not space.is_whitened and len(partial) * space.width > MAX_PIVOTED_ENTRIES:
        # Start with each column's best row, and as many more. Few directions are left after those.
        best = (abs(space.rows(partial)) * room[partial, None]).argmax(axis=0)
        first = partial[np.union1d(best, np.argsort(-room[partial])[: space.width])]
    chosen, null_space = _basis(space.rows(first), room[first])
    basis, preference = first[chosen], np.where(room > 0, room, 1)
    for rows in (np.setdiff1d(partial, first), np.flatnonzero(shares == 1)):
        if len(rows) and null_space.shape[1]:
            chosen, remaining = _basis(space.rows(rows) @ null_space, preference[rows])
            basis, null_space = np.append(basis, rows[chosen]), null_space @ remaining
    return basis


def _basis(rows: Matrix, preference: Floats) -> tuple[Indices, Floats]:
    """A basis among these rows, by LU pivoting, and columns that span the rows' null space."""
    count, width = rows.shape
    gram = gram_matrix(rows, Budget())
    tolerance = RANK_TOLERANCE * max(gram.diagonal().max(), 1)
    if not gram.diagonal().max() > tolerance:
        return np.arange(0), np.identity(width)
    factor, order, rank, _ = lapack.dpstrf(gram, tol=tolerance, overwrite_a=True)
    rank = min(rank, count)
    kept, null_space = order[:rank] - 1, np.zeros((width, width - rank))
    if rank < width:
        null_space[order[rank:] - 1, np.arange(width - rank)] = 1
        null_space[kept] = -lapack.dtrtrs(factor[:rank, :rank], factor[:rank, rank:])[0]
    if rank == count:
        return np.arange(count), null_space
    return pivot_rows(dense(rows[:, kept]) * preference[:, None]), null_space
