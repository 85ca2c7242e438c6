"""Balance a large block of rows in one step, from a fit in floats.

One overlap from the solver may remove only a few dimensions, so a text column with thousands of
rare levels would need thousands of steps. A fit proposes Farkas multipliers on most rows at once,
and exact arithmetic then repairs them. This may find nothing, but what it finds is proved.

The fit's loss at a margin m = z · b is -log(1 + m) above 0, and quadratic below. At its infimum,
the slopes λ of the loss give Σ λ_i z_i = 0, and the slopes of separated rows have faded to 0. The
logistic loss would not do, since its slopes also fade on rows that are merely well predicted.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, cg

from separability.diagnosis.covering import AnySpan, span_of_rows
from separability.evidence.vectors import Vector, combine
from separability.families.peeling import ExactPeeling
from separability.families.signed import Problem
from separability.points import Floats, Indices, Matrix, dense
from separability.points.rows import identical_groups, spread_sample
from separability.support.budget import Budget

_MAX_DENSE_COLUMNS = 3000
"""Without levels, the exact repair is dense, and too slow with more columns than this."""
MANY_DIRECTIONS = 8
"""Up to this many dimensions are removed more quickly by one overlap each."""
_ROWS_PER_SIGN = 8
_MAX_FITS = 8
_MAX_NEWTON_STEPS = 100
_FADED_SLOPE = 1e-4
"""A row with a smaller slope leaves the fit. The square of a slope is the loss's curvature, which
must stay far above `_RIDGE`."""
_MAX_FACTORED_COLUMNS = 500
"""With more columns and sparse rows, Newton's equations are solved by conjugate gradients."""
_RIDGE = 1e-12


@dataclass(frozen=True)
class KnownMultipliers:
    """Farkas multipliers with known exact weights, and with the methods of `FarkasMultipliers`."""

    known: Vector
    span: AnySpan | None = None
    """The span of their rows and of the problem's equalities, if it has been computed."""

    @property
    def rows(self) -> Indices:
        return np.array(list(self.known), dtype=np.intp)

    def weights(self, budget: Budget) -> Vector:
        return self.known

    def thinned(self, budget: Budget) -> Self:
        return self


def first_block(problem: Problem, budget: Budget) -> KnownMultipliers | None:
    """The first layer of the facial reduction, if one is found without the solver.

    It holds the equalities and, in a model with many levels, the rows that repeated fits balance.
    """
    signed, equalities, block = problem.integer_rows, problem.equalities, None
    if len(equalities):
        block = KnownMultipliers({}, span_of_rows(problem, equalities, budget))
    if not len(problem.levels) or signed is None:
        return block
    rows = ExactPeeling(signed, equalities).rest
    for _ in range(_MAX_FITS):
        if block is None or block.span is None:
            live = signed.take(rows)
        else:
            rows = block.span.outside(signed, rows, budget)
            live = signed.take(rows) @ block.span.basis
        rest = ExactPeeling(live).rest
        rows, live = rows[rest], live.take(rest)
        used = np.unique(live.columns)
        if len(used) <= MANY_DIRECTIONS and block is not None:
            break
        budget.check(f"{len(used):,} directions left")
        values = live.take(columns=used).floats(slice(None))
        larger = _fitted_block(problem, block, rows, values, budget)
        if larger is None:
            break
        block = larger
    return block


def balanced_blocks(problem: Problem, budget: Budget) -> Iterator[KnownMultipliers]:
    """Yield the identical rows that have both labels, and then the rows that a fit balances."""
    weights: Vector = {}
    for group in identical_groups(problem.points, problem.signs, budget):
        signs = problem.signs[group]
        weights |= {int(group[signs.argmin()]): 1, int(group[signs.argmax()]): 1}
    if weights:
        yield KnownMultipliers(weights)
    if problem.signed.shape[1] <= _MAX_DENSE_COLUMNS and not len(problem.levels):
        rows = _representatives(problem)
        if block := _fitted_block(problem, None, rows, problem.signed.floats(rows), budget):
            yield block


def _representatives(problem: Problem) -> Indices:
    """A sample of rows that includes each sign of each column, however rare that sign is."""
    chosen = [spread_sample(problem.all_rows, 1000)]
    wanted = np.full((2, problem.signed.shape[1]), _ROWS_PER_SIGN)
    for block in problem.signed.blocks():
        values = problem.signed.floats(block)
        for side, present in enumerate((values > 0, values < 0)):
            by_column = sparse.csc_array(present)
            for j in np.flatnonzero(wanted[side]):
                rows = by_column.indices[by_column.indptr[j] : by_column.indptr[j + 1]]
                chosen.append(block.start + rows[: wanted[side, j]])
                wanted[side, j] -= len(chosen[-1])
    return np.unique(np.concatenate(chosen))


def _fitted_block(
    problem: Problem, base: KnownMultipliers | None, rows: Indices, values: Matrix, budget: Budget
) -> KnownMultipliers | None:
    """Add to `base` the rows that a fit balances, or give None if the exact repair fails.

    The fit's multipliers are rounded to integers and corrected so that they cancel exactly. They
    must stay positive. `values` holds the `rows`, projected away from the span of `base`.
    """
    kept, slopes = _fit_multipliers(values, budget)
    rows = rows[kept]
    if not len(rows):
        return None
    weights = dict(zip(rows.tolist(), map(int, np.ldexp(slopes, 45).tolist()), strict=True))
    start = None if base is None else base.span
    if start is not None:
        # The weighted sum is close to the base's span, and not to 0. Cancelling its part in that
        # span first leaves only a tiny correction for the new rows.
        (weights,) = start.cancel(problem.signed, [weights], budget)
    span = span_of_rows(problem, rows, budget, start)
    (weights,) = span.cancel(problem.signed, [weights], budget)
    if not all(weights.get(i, 0) > 0 for i in rows.tolist()):
        return None
    earlier = base.known if base else {}
    return KnownMultipliers(made_positive(weights, earlier, problem.equalities), span)


def made_positive(part: Vector, whole: Vector, equalities: Indices) -> Vector:
    """Add to `part` a multiple of the multipliers `whole` that makes every weight positive.

    Apart from equalities, whose sign is free, `part` may be negative only on rows of `whole`.
    """
    free = set(equalities.tolist())
    negative = (i for i, weight in part.items() if weight < 0 and i not in free)
    multiple = max((-part[i] // whole[i] + 1 for i in negative), default=1)
    return combine([(multiple, whole), (1, part)])


def _fit_multipliers(signed: Matrix, budget: Budget) -> tuple[Indices, Floats]:
    """Fit by Newton's method. Gives the rows whose slopes do not fade, and those slopes.

    Both are empty if the fit fails in doubles.
    """
    values, failed = sparse.csr_array(signed), (np.arange(0), np.zeros(0))
    if not values.shape[0] or not values.shape[1] or not np.isfinite(values.data).all():
        return failed
    values = values @ sparse.diags_array(1 / np.maximum(dense(abs(values).max(axis=0)), 1e-300))
    if 8 * values.nnz > values.shape[0] * values.shape[1]:
        values = dense(values)
    kept, margins = np.arange(values.shape[0]), np.zeros(values.shape[0])
    with np.errstate(all="ignore"):
        for _ in range(_MAX_NEWTON_STEPS):
            budget.check()
            stays = margins < 1 / _FADED_SLOPE
            if not stays.all():
                kept, values, margins = kept[stays], values[stays], margins[stays]
            if not len(kept):
                return failed
            slopes = _slopes(margins)
            sizes = np.minimum(slopes, 1)
            try:
                change = values @ _newton_step(values, sizes**2, values.T @ slopes)
            except (linalg.LinAlgError, ValueError):
                return failed
            margins = margins + _step_length(margins, change) * change
            if not np.abs(change * sizes).max() > 1e-6:
                break
    return (kept, _slopes(margins)) if np.isfinite(margins).all() else failed


def _slopes(margins: Floats) -> Floats:
    """Minus the derivative of the loss at each margin."""
    return np.asarray(1 / (1 + margins.clip(0)) - margins.clip(None, 0))


def _step_length(margins: Floats, change: Floats) -> float:
    """The largest power of two up to 16 at which the loss still falls.

    For a step of at most 1, the loss may also rise at up to a tenth of the rate at which it fell.
    """
    length, slack = 16.0, 0.1 * _slopes(margins) @ change
    while length > 1e-9:
        descent = _slopes(margins + length * change) @ change
        if not descent < (-slack if length <= 1 else 0):
            break
        length /= 2
    return length


def _disjoint_columns(values: Matrix) -> NDArray[np.bool_]:
    """Mark columns that share no row, such as a factor's levels.

    A column is marked if it is the sparsest column in each of its rows.
    """
    rank = np.argsort(np.argsort(np.bincount(values.indices, minlength=values.shape[1])))
    lengths = np.diff(values.indptr)
    rarest = np.minimum.reduceat(rank[values.indices], values.indptr[:-1][lengths > 0])
    chosen = np.ones(values.shape[1], bool)
    chosen[values.indices[rank[values.indices] != np.repeat(rarest, lengths[lengths > 0])]] = False
    return chosen


def _newton_step(values: Matrix, curvatures: Floats, slope: Floats) -> Floats:
    """Solve Newton's equations, with a small ridge since columns may depend on each other."""
    hessian = values.T @ (sparse.diags_array(curvatures) @ values)
    ridge = _RIDGE * hessian.diagonal() + 1e-100
    if isinstance(values, np.ndarray):
        return _cholesky_solve(hessian + np.diag(ridge), slope)
    # The disjoint columns' block is diagonal, so only its Schur complement is left to solve.
    hessian = sparse.csr_array(hessian + sparse.diags_array(ridge))
    disjoint = _disjoint_columns(values)
    pivots, step = hessian.diagonal()[disjoint], np.zeros(len(slope))
    others = hessian[~disjoint]
    corner, across = others[:, ~disjoint], others[:, disjoint]
    scaled = sparse.csr_array(across @ sparse.diags_array(1 / pivots))
    right = slope[~disjoint] - scaled @ slope[disjoint]
    if len(right) > _MAX_FACTORED_COLUMNS:
        scales = (corner.diagonal() - (scaled * across).sum(axis=1)).clip(ridge[~disjoint]) ** -0.5
        back = across.T

        def times_complement(vector: Floats) -> Floats:
            vector = scales * vector
            return np.asarray(scales * (corner @ vector - scaled @ (back @ vector)))

        complement = LinearOperator(corner.shape, times_complement, dtype=float)
        step[~disjoint] = scales * cg(complement, scales * right, rtol=1e-5, maxiter=300)[0]
    elif len(right):
        step[~disjoint] = _cholesky_solve(dense(corner - scaled @ across.T), right)
    step[disjoint] = (slope[disjoint] - across.T @ step[~disjoint]) / pivots
    return step


def _cholesky_solve(matrix: Floats, right: Floats) -> Floats:
    return np.asarray(linalg.cho_solve(linalg.cho_factor(matrix), right))
