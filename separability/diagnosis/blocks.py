"""Large sets of rows that are balanced all at once.

One overlap may remove only a few dimensions, as with the rare levels of a text column. These
shortcuts remove most in one step. They may find nothing; what they do find is exact.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from separability.diagnosis.covering import AnySpan, span_of_rows
from separability.diagnosis.logistic import fit_logistic
from separability.evidence.vectors import Vector
from separability.families.peeling import ExactPeeling
from separability.families.signed import Problem
from separability.points import Indices
from separability.points.derived import spread_sample
from separability.points.identical import identical_groups
from separability.points.integers import IntegerPoints
from separability.support.budget import Budget

MOST_COLUMNS = 3000
"""For a block whose exact elimination is dense."""
MANY_DIRECTIONS = 8
"""Up to this many are left to one overlap each."""
_ROWS_A_COLUMN = 8


@dataclass(frozen=True)
class Block:
    """Farkas multipliers that are already known. They may leave out equalities of `span`."""

    known: Vector
    span: AnySpan | None = None

    @property
    def rows(self) -> Indices:
        return np.array(list(self.known), dtype=np.intp)

    def weights(self, budget: Budget) -> Vector:
        return self.known

    def thinned(self, budget: Budget) -> Self:
        return self


def first_block(problem: Problem, budget: Budget) -> Block | None:
    """The equalities; and where there are levels, all the rows that a fit shows to be balanced."""
    signed, equalities, block = problem.signed, problem.equalities, None
    if len(equalities):
        block = Block({}, span_of_rows(problem, equalities, budget))
    if not len(problem.levels) or not isinstance(signed, IntegerPoints):
        return block
    rest = ExactPeeling(signed, equalities).rest
    if block is not None and block.span is not None:
        live = signed.take(block.span.outside(signed, rest, budget)) @ block.span.basis
        if len(np.unique(live.columns)) <= MANY_DIRECTIONS:
            return block
    return _fitted_block(problem, rest, budget) or block


def balanced_blocks(problem: Problem, budget: Budget) -> Iterator[Block]:
    """Identical rows with both labels; then the rows that a logistic fit stays unsure of."""
    weights: Vector = {}
    for group in identical_groups(problem.points, problem.signs, budget):
        signs = problem.signs[group]
        weights |= {int(group[signs.argmin()]): 1, int(group[signs.argmax()]): 1}
    if weights:
        yield Block(weights)
    if problem.signed.shape[1] <= MOST_COLUMNS and not len(problem.levels):
        rows = np.union1d(_representatives(problem), problem.equalities)
        if block := _fitted_block(problem, rows, budget):
            yield block


def _representatives(problem: Problem) -> Indices:
    """A sample, with some rows for each sign of each column, however rare."""
    chosen = [spread_sample(problem.all_rows, 1000)]
    wanted = np.full((2, problem.signed.shape[1]), _ROWS_A_COLUMN)
    for block in problem.signed.blocks():
        values = problem.signed.floats(block)
        for side, present in enumerate((values > 0, values < 0)):
            by_column = sparse.csc_array(present)
            for j in np.flatnonzero(wanted[side]):
                rows = by_column.indices[by_column.indptr[j] : by_column.indptr[j + 1]]
                chosen.append(block.start + rows[: wanted[side, j]])
                wanted[side, j] -= len(chosen[-1])
    return np.unique(np.concatenate(chosen))


def _fitted_block(problem: Problem, rows: Indices, budget: Budget) -> Block | None:
    """Round a fit's residuals, and make them cancel exactly; they must stay positive."""
    free = set(problem.equalities.tolist())
    for faded in (1e-6, 1e-3):
        is_equality = np.isin(rows, problem.equalities)
        fit = fit_logistic(problem.signed.floats(rows), is_equality, faded, budget)
        if fit is None or not len(rows := rows[fit.kept]):
            return None
        rounded = np.ldexp(fit.residuals, 45).astype(int).tolist()
        span = span_of_rows(problem, rows, budget)
        sums = [dict(zip(rows.tolist(), rounded, strict=True))]
        (weights,) = span.cancel(problem.signed, sums, budget)
        if all(weights.get(i, 0) > 0 or i in free for i in rows.tolist()):
            return Block(weights, span)
    return None
