"""Large sets of rows that are balanced all at once.

One overlap may remove only a few dimensions, as with the rare levels of a text column. These
shortcuts remove most in one step. They may find nothing; what they do find is exact.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg, sparse, special

from separability.diagnosis.spans import cancel, span_of
from separability.evidence.vectors import Vector
from separability.families.signed import Problem
from separability.points import Floats, Indices, Matrix, dense
from separability.points.derived import spread_sample
from separability.points.identical import identical_groups
from separability.support.budget import Budget

MOST_COLUMNS = 3000
"""For Newton's method, whose matrix is dense."""
_ROWS_A_COLUMN = 8
_STEPS = 30
_FADED = 1e-5


@dataclass(frozen=True)
class Block:
    """Positive weights with Σ λ_i z_i = 0, already known."""

    known: Vector

    @property
    def rows(self) -> Indices:
        return np.array(list(self.known), dtype=np.intp)

    def weights(self, budget: Budget) -> Vector:
        return self.known

    def thinned(self, budget: Budget) -> Self:
        return self


def balanced_blocks(problem: Problem, budget: Budget) -> Iterator[Block]:
    """Identical rows with both labels; then the rows that a logistic fit stays unsure of."""
    weights: Vector = {}
    for group in identical_groups(problem.points, problem.signs, budget):
        signs = problem.signs[group]
        weights |= {int(group[signs.argmin()]): 1, int(group[signs.argmax()]): 1}
    if weights:
        yield Block(weights)
    if problem.signed.shape[1] <= MOST_COLUMNS:
        with np.errstate(all="ignore"):
            weights = _logistic_weights(problem, budget)
        if weights:
            yield Block(weights)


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


def _residuals(values: Matrix, budget: Budget) -> Floats:
    """The logistic residuals λ. At the infimum Σ λ_i z_i = 0, and separated rows have faded."""
    margins = np.zeros(values.shape[0])
    for _ in range(_STEPS):
        budget.check()
        wrong = special.expit(-margins)
        curvature = dense(values.T @ (sparse.diags_array(wrong * (1 - wrong)) @ values))
        curvature[np.diag_indices_from(curvature)] += 1e-10
        step = values @ linalg.cho_solve(linalg.cho_factor(curvature), values.T @ wrong)
        loss = -special.log_expit(margins).sum()
        while -special.log_expit(margins + step).sum() > loss + 1e-9:
            step /= 2
        margins += step
    return special.expit(-margins)


def _logistic_weights(problem: Problem, budget: Budget) -> Vector:
    """Round the residuals, and make them cancel exactly; they must stay positive."""
    rows = _representatives(problem)
    values = sparse.csr_array(problem.signed.floats(rows))
    if not np.isfinite(values.data).all():
        return {}
    values = values @ sparse.diags_array(1 / np.maximum(dense(abs(values).max(axis=0)), 1e-300))
    if 8 * values.nnz > values.shape[0] * values.shape[1]:
        values = dense(values)
    # Dropping faded rows unbalances the rest a little, so fit again until none fades.
    for _ in range(4):
        try:
            residuals = _residuals(values, budget)
        except linalg.LinAlgError:
            return {}
        if (kept := residuals > _FADED).all():
            break
        rows, values, residuals = rows[kept], values[kept], residuals[kept]
        if not len(rows):
            return {}
    rounded = dict(zip(rows.tolist(), np.ldexp(residuals, 50).astype(int).tolist(), strict=True))
    (weights,) = cancel(span_of(problem.signed, rows, budget), problem.signed, [rounded], budget)
    return weights if all(weight > 0 for weight in weights.values()) else {}
