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
from separability.diagnosis.fitting import fit_multipliers
from separability.evidence.vectors import Vector, combine
from separability.families.peeling import ExactPeeling
from separability.families.signed import Problem
from separability.points import Indices, Matrix
from separability.points.rows import identical_groups, spread_sample
from separability.support.budget import Budget

MOST_COLUMNS = 3000
"""For a block whose exact elimination is dense."""
MANY_DIRECTIONS = 8
"""Up to this many are left to one overlap each."""
_ROWS_A_COLUMN = 8
_MOST_FITS = 8


@dataclass(frozen=True)
class KnownMultipliers:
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


def first_block(problem: Problem, budget: Budget) -> KnownMultipliers | None:
    """The equalities; and where there are levels, all the rows that fits show to be balanced."""
    signed, equalities, block = problem.integer_rows, problem.equalities, None
    if len(equalities):
        block = KnownMultipliers({}, span_of_rows(problem, equalities, budget))
    if not len(problem.levels) or signed is None:
        return block
    rows = ExactPeeling(signed, equalities).rest
    for _ in range(_MOST_FITS):
        if block is None or block.span is None:
            live = signed.take(rows)
        else:
            rows = block.span.outside(signed, rows, budget)
            live = signed.take(rows) @ block.span.basis
        rest = ExactPeeling(live).rest
        rows, live = rows[rest], live.take(rest)
        if len(used := np.unique(live.columns)) <= MANY_DIRECTIONS and block is not None:
            break
        budget.check(f"{len(used):,} directions left")
        values = live.take(columns=used).floats(slice(None))
        if (larger := _fitted_block(problem, block, rows, values, budget)) is None:
            break
        block = larger
    return block


def balanced_blocks(problem: Problem, budget: Budget) -> Iterator[KnownMultipliers]:
    """Identical rows with both labels; then the rows that a fit stays unsure of."""
    weights: Vector = {}
    for group in identical_groups(problem.points, problem.signs, budget):
        signs = problem.signs[group]
        weights |= {int(group[signs.argmin()]): 1, int(group[signs.argmax()]): 1}
    if weights:
        yield KnownMultipliers(weights)
    if problem.signed.shape[1] <= MOST_COLUMNS and not len(problem.levels):
        rows = _representatives(problem)
        if block := _fitted_block(problem, None, rows, problem.signed.floats(rows), budget):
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


def _fitted_block(
    problem: Problem, base: KnownMultipliers | None, rows: Indices, values: Matrix, budget: Budget
) -> KnownMultipliers | None:
    """Round a fit's multipliers, and make them cancel exactly; they must stay positive.

    `values` are the rows, in the directions that `base` leaves free.
    """
    kept, slopes = fit_multipliers(values, budget)
    if not len(rows := rows[kept]):
        return None
    weights = dict(zip(rows.tolist(), map(int, np.ldexp(slopes, 45).tolist()), strict=True))
    if (start := None if base is None else base.span) is not None:
        # The sum is close to the base's span, not to 0. What then remains to repair is tiny.
        (weights,) = start.cancel(problem.signed, [weights], budget)
    span = span_of_rows(problem, rows, budget, start)
    (weights,) = span.cancel(problem.signed, [weights], budget)
    if not all(weights.get(i, 0) > 0 for i in rows.tolist()):
        return None
    return KnownMultipliers(
        outweighed(weights, base.known if base else {}, problem.equalities), span
    )


def outweighed(part: Vector, whole: Vector, equalities: Indices) -> Vector:
    """Add enough of some multipliers to a part that is negative only on their rows."""
    free = set(equalities.tolist())
    negative = (i for i, weight in part.items() if weight < 0 and i not in free)
    return combine(
        [(max((-part[i] // whole[i] + 1 for i in negative), default=1), whole), (1, part)]
    )
