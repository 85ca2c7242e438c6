"""An interior-point method for the maximum margin, on a working set of rows.

It minimises |w|² subject to `rows @ w + free @ c >= 1`, where c, such as an offset, costs nothing.
A few dozen Cholesky factorisations take the place of an active set's thousands of pivots, and
neither repeated rows nor ties slow it down.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.linalg.blas import dsyrk

from separability.points import Floats, Indices, Signs
from separability.points.rows import lowest
from separability.solver.propose.spanned_basis import SpannedBasis
from separability.support.budget import Budget

MAX_STEPS = 80
MAX_ROUNDS = 30
GAPS = (1e-3, 1e-13)
"""A working set is solved to each of these duality gaps in turn, for as long as it misses no row.
"""
GRADED_GAPS = (1e-3, 1e-10)
"""With columns that cost almost nothing, a smaller gap is lost in the scores' rounding errors."""
NEARLY_CLOSED, MIN_LATE_STEP = 1e-9, 0.01
"""Below this gap, so short a step shows that rounding errors have taken over."""
FIRST_ROWS = 900
"""With many columns, the first working set has this many rows at most."""
MAX_ROWS_PER_COLUMN = 1.7
"""A working set with more rows than this is cheaper to solve through its columns."""
MAX_WIDTH_RATIO = 1.2
"""With more columns for each row than this, a working set is solved in a basis of its span."""
LEAST_SIZE = 1e-9
"""For rows of length 1, a smaller |w|² than this is on its way to zero."""
THINNEST_BY_ROWS = 1e-6
"""The rows' inner products lose a margin that is below this fraction of the rows' length."""
MAX_FIRST_SIZE = 1e9
"""With like units, an estimate of |w|² is cut down to this, for rows of length 1."""
UNLIKE_UNITS = 1e-3
"""Units are unlike if the median column is below this fraction of the largest."""
SMALLEST_PIVOT = 1e-11
"""A squared pivot below this fraction of its diagonal entry has few correct digits."""
QR_BLOCK = 24
"""The number of columns that LAPACK's QR factorisation treats at once."""
FEW_SUPPORT_ROWS = 0.125
"""With unlike units and fewer support rows for each column, pivots add the missed rows faster."""
MAX_SQUARE_RATIO = 30.0
"""A row with this many times the mean squared length makes the others seem alike."""
CROWDED = 0.7
"""With fewer cells for each row than this, rows share cells more often than by chance."""
CELL_SIZE = 0.1
"""Rows are alike if their projections differ by less than this fraction of their spread."""

_Solver = Callable[[Floats], tuple[Floats, Floats]]


def _max_step(values: Floats, change: Floats) -> float:
    """The longest step, up to 1, that keeps the values from falling below 0."""
    return 1 / max(float((-change / values).max()), 1.0)


def _cholesky(matrix: Floats, diagonal: Floats) -> Floats | None:
    """The factor of `matrix` plus a diagonal, from its upper triangle; None if that fails.

    Dependent rows or columns make the sum singular in floats, so its diagonal is raised a little.
    """
    raised = matrix.copy(order="F")
    raised.flat[:: len(raised) + 1] += diagonal + 1e-14 * matrix.diagonal()
    factor, failed = lapack.dpotrf(raised, overwrite_a=True, clean=False)
    return None if failed else factor


class _InteriorPoint(ABC):
    """Mehrotra's predictor-corrector method. A subclass solves the linear system of a step.

    Each row has a multiplier, and a surplus that tends to its score minus 1. `size` estimates the
    sum of the multipliers, which at the optimum is |w|².
    """

    def __init__(self, count: int, unknowns: int, size: float) -> None:
        self.multipliers, self.surpluses = np.full(count, size / count), np.ones(count)
        self._unknowns = np.zeros(unknowns)
        self._infeasibility = 1.0
        """The fraction that remains of the first point's error in the linear equations."""
        self.support = np.arange(count)
        """The rows whose surplus fell faster in the last step than their multiplier did."""

    @property
    @abstractmethod
    def solution(self) -> Floats:
        """w, followed by c."""

    @abstractmethod
    def _factorise(self) -> _Solver | None:
        """A function from the wanted surpluses to the steps of the multipliers and the unknowns.

        None if the factorisation fails.
        """

    def _step(self) -> bool:
        """Take one step, or return False if floats cannot."""
        multipliers, surpluses = self.multipliers, self.surpluses
        if (solve := self._factorise()) is None:
            return False

        def direction(products: Floats) -> tuple[Floats, Floats, Floats, float]:
            step, unknowns = solve(products / multipliers)
            surplus_step = (products - surpluses * step) / multipliers - surpluses
            length = min(_max_step(multipliers, step), _max_step(surpluses, surplus_step))
            return step, surplus_step, unknowns, length

        step, surplus_step, _, length = direction(np.zeros(len(multipliers)))
        gap = multipliers @ surpluses
        centring = ((multipliers + length * step) @ (surpluses + length * surplus_step) / gap) ** 3
        step, surplus_step, unknowns, length = direction(
            centring * gap / len(step) - step * surplus_step
        )
        if not np.isfinite(step @ surplus_step):
            return False
        if gap < NEARLY_CLOSED * multipliers.sum() and length < MIN_LATE_STEP:
            return False
        self.support = np.flatnonzero(step / multipliers > surplus_step / surpluses)
        self._infeasibility *= 1 - 0.99 * length
        self.multipliers = multipliers + 0.99 * length * step
        self.surpluses = surpluses + 0.99 * length * surplus_step
        self._unknowns += 0.99 * length * unknowns
        return True

    def close(self, gap: float, least_size: float, budget: Budget) -> None:
        """Step until the duality gap is below this fraction of the optimum, or a step fails.

        If |w|² falls below `least_size`, the free columns alone separate the rows, so it stops too.
        """
        for _ in range(MAX_STEPS):
            budget.check()
            size = self.multipliers.sum()
            is_close = self.multipliers @ self.surpluses < gap * size or size < least_size
            if (is_close and self._infeasibility < GAPS[0]) or not self._step():
                return


class _ByRows(_InteriorPoint):
    """Factorises the Gram matrix of the rows, which suits few rows. The unknowns are c."""

    def __init__(self, rows: Floats, free: Floats, size: float) -> None:
        super().__init__(len(rows), free.shape[1], size)
        self._rows, self._free, self._gram = rows, free, rows @ rows.T

    @property
    def solution(self) -> Floats:
        return np.append(self.multipliers @ self._rows, self._unknowns)

    def _factorise(self) -> _Solver | None:
        free, multipliers = self._free, self.multipliers
        if (factor := _cholesky(self._gram.T, self.surpluses / multipliers)) is None:
            return None
        solved_free = lapack.dpotrs(factor, free)[0]
        schur = free.T @ solved_free
        shortfall = 1 - self._gram @ multipliers - free @ self._unknowns

        def solve(wanted: Floats) -> tuple[Floats, Floats]:
            part = lapack.dpotrs(factor, shortfall + wanted)[0]
            offsets = lapack.dgesv(schur, (part + multipliers) @ free)[2]
            return part - solved_free @ offsets, offsets

        return solve


class _ByColumns(_InteriorPoint):
    """Factorises the weighted Gram matrix of the columns. The unknowns are w and c.

    This suits many rows. It also suits columns in unlike units, because the accuracy of a Cholesky
    factor does not depend on the scale of each column. Such a problem `is_delicate`: columns that
    cost almost nothing still move the ninth digit of the margin.
    """

    def __init__(self, rows: Floats, free: Floats, size: float, is_delicate: bool) -> None:
        self._rows, self._is_delicate = np.hstack([rows, free]), is_delicate
        super().__init__(len(rows), self._rows.shape[1], size)
        self._costs = np.append(np.ones(rows.shape[1]), np.zeros(free.shape[1]))

    @property
    def solution(self) -> Floats:
        return self._unknowns

    def _factorise(self) -> _Solver | None:
        rows, multipliers = self._rows, self.multipliers
        ratios = multipliers / self.surpluses
        weighted = rows * np.sqrt(ratios)[:, None]
        matrix = dsyrk(1.0, weighted.T)
        factor = _cholesky(matrix, self._costs)
        if factor is None or (
            self._is_delicate
            and (factor.diagonal() ** 2 < SMALLEST_PIVOT * matrix.diagonal()).any()
        ):
            # QR gives the same factor with twice the digits, in about twice as long.
            block = min(len(matrix), QR_BLOCK)
            factor = lapack.dtpqrt(0, block, np.diag(self._costs), weighted, overwrite_a=True)[0]
        # This equals 1 minus the scores, without their rounding errors, which near the end are
        # larger than the surpluses of the support.
        shortfall = 2 * self._infeasibility - self.surpluses

        def solve(wanted: Floats) -> tuple[Floats, Floats]:
            pull = ratios * (shortfall + wanted)
            right = (pull + multipliers) @ rows - self._costs * self._unknowns
            step = lapack.dpotrs(factor, right)[0]
            return pull - ratios * (rows @ step), step

        return solve


@dataclass(frozen=True)
class InteriorSolution:
    """w followed by c, the rows that seem to determine them, and those rows' multipliers."""

    coefficients: Floats
    support: Indices
    multipliers: Floats


def has_unlike_units(rows: Floats) -> bool:
    """Whether a few columns are so large that inner products of rows would lose the others."""
    squares = np.einsum("ij,ij->j", rows, rows)
    return bool(squares.any() and np.median(squares[squares > 0]) < UNLIKE_UNITS**2 * squares.max())


def first_rows(scores: Floats, width: int) -> int:
    """A size for the first working set, from the scores under a plane that aims at scores of 1."""
    if 2 * width < FIRST_ROWS:
        return 3 * width
    return min(max(5 * int(np.count_nonzero(scores < 1.001)), FIRST_ROWS // 3), FIRST_ROWS)


def _cells(rows: Floats, signs: Signs) -> Indices:
    """Each row's cell in a grid over three random projections, with a grid for each class."""
    projected = rows @ np.random.default_rng(0).standard_normal((rows.shape[1], 3))
    projected = np.linalg.qr(projected - projected.mean(axis=0))[0] * np.sqrt(len(rows))
    return np.nan_to_num(projected // CELL_SIZE).astype(np.intp) @ [4, 1 << 20, 1 << 40] + signs


def _lowest_of_cells(rows: Indices, cells: Indices, scores: Floats) -> Indices:
    """Of these rows, the one with the lowest score in each cell."""
    rows = rows[np.argsort(scores[rows])]
    return rows[np.unique(cells[rows], return_index=True)[1]]


def solve_margin(
    rows: Floats,
    free: Floats,
    signs: Signs,
    working: Indices,
    scores: Floats,
    size: float,
    budget: Budget,
    is_graded: bool = False,
) -> InteriorSolution:
    """Solve the `working` rows, add the rows that the solution misses, and repeat.

    `scores` are those of some separator. Each row of `rows` and `free` is taken times its sign.
    `size` estimates |w|², or is 0 if nothing is known. `is_graded` says that columns which matter
    are far smaller than others.
    """
    width = rows.shape[1]
    squares = np.einsum("ij,ij->i", rows, rows)
    mean_square = squares.mean()
    needs_columns = is_delicate = is_graded or has_unlike_units(rows)
    size = size if is_delicate else min(size, MAX_FIRST_SIZE / mean_square)
    size, largest_size = max(size, 100 * len(working) / mean_square), 0.0
    # Rows that are alike are missed together, and one of them usually does for all.
    is_even = not is_delicate and squares.max() < MAX_SQUARE_RATIO * mean_square
    cells = _cells(rows, signs) if is_even and len(working) < len(rows) else None
    if cells is not None and len(np.unique(cells[working])) < CROWDED * len(working):
        working = _lowest_of_cells(working, cells, scores)
    else:
        cells = None
    for rounds in range(MAX_ROUNDS):
        by_columns = needs_columns or len(working) > MAX_ROWS_PER_COLUMN * (width + free.shape[1])
        sides = signs[working, None]
        part = rows[working] * sides
        span = SpannedBasis(part) if by_columns and width > MAX_WIDTH_RATIO * len(part) else None
        given = span.rows if span else part, free[working] * sides, max(size, 1 / mean_square)
        solver = _ByColumns(*given, is_delicate) if by_columns else _ByRows(*given)
        for gap in GRADED_GAPS if is_graded else GAPS:
            solver.close(gap, LEAST_SIZE / mean_square, budget)
            solution = solver.solution
            if span:
                solution = np.append(span.lift(solution[: len(part)]), solution[len(part) :])
            scores = signs * (rows @ solution[:width] + free @ solution[width:])
            scores[working] = np.inf
            if missed := int(np.count_nonzero(scores < 1)):
                break
        support, size = solver.support, solver.multipliers.sum()
        found = InteriorSolution(solution, working[support], solver.multipliers[support])
        needs_columns |= bool(size * mean_square * THINNEST_BY_ROWS**2 > 1)
        if not missed and (by_columns or not needs_columns):
            break
        if is_delicate and not is_graded and len(support) < FEW_SUPPORT_ROWS * width:
            break
        # Distant rows are dropped only while the optimum still rises, and the support is small or
        # nearly complete. Otherwise they are soon missed again, and the rounds go in circles.
        kept, count = working, len(working) + min(2 * missed, len(working))
        is_safe = 0 < len(support) < 0.8 * width or 20 * missed < len(support)
        if not needs_columns and 1.002 * largest_size < size and is_safe:
            scores[working], kept = 1 + solver.surpluses, found.support
            count = len(kept) + min(missed, len(kept)) + len(kept) // 3
        largest_size, fresh = max(size, largest_size), np.delete(np.arange(len(rows)), kept)
        if cells is not None and rounds < MAX_ROUNDS // 2:
            fresh = _lowest_of_cells(fresh, cells, scores)
            count = min(count, len(kept) + len(kept) // 3 + 2 * int((scores[fresh] < 1).sum()))
        working = np.append(kept, fresh[lowest(scores[fresh], count + 30 - len(kept))])
    return found
