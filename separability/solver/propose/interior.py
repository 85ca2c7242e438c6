"""The support of a maximum margin by an interior-point method, for many columns.

It minimises |w|² subject to `rows @ w + free @ c >= 1`, where c costs nothing, such as an offset.
A dozen Cholesky factorisations replace the hundreds of pivots of an active set.
"""

import numpy as np
from scipy.linalg import lapack
from scipy.linalg.blas import dsyrk

from separability.points import Floats, Indices
from separability.solver.propose.active_set import lowest
from separability.support.budget import Budget

MOST_STEPS = 60
MOST_ROUNDS = 30
LOOSE_GAP, TIGHT_GAP = 1e-3, 1e-12
FIRST_ROWS = 900


def _reach(values: Floats, change: Floats) -> float:
    """The longest step, up to 1, that keeps the values from falling below 0."""
    return 1 / max(float((-change / values).max()), 1.0)


class _InteriorPoint:
    """Mehrotra's predictor and corrector on the dual, whose matrix is the rows' Gram matrix."""

    def __init__(self, rows: Floats, free: Floats, size: float) -> None:
        upper = dsyrk(1.0, rows.T, trans=1)
        self._gram, self._free = upper + np.triu(upper, 1).T, free
        self.multipliers = np.full(len(rows), size / len(rows))
        self.offsets, self.slacks = np.zeros(free.shape[1]), np.ones(len(rows))

    def _step(self) -> bool:
        free, multipliers, slacks = self._free, self.multipliers, self.slacks
        matrix = self._gram.copy().T
        matrix.flat[:: len(matrix) + 1] += slacks / multipliers + 1e-14 * matrix.diagonal()
        factor, failed = lapack.dpotrf(matrix, overwrite_a=True, clean=False)
        if failed:
            return False
        through = lapack.dpotrs(factor, free)[0]
        schur = free.T @ through
        shortfall = 1 - self._gram @ multipliers - free @ self.offsets

        def direction(products: Floats | float) -> tuple[Floats, Floats, Floats, float]:
            part = lapack.dpotrs(factor, shortfall + products / multipliers)[0]
            offsets = lapack.dgesv(schur, (part + multipliers) @ free)[2]
            up = part - through @ offsets
            out = (products - slacks * up) / multipliers - slacks
            return up, out, offsets, min(_reach(multipliers, up), _reach(slacks, out))

        up, out, _, length = direction(0.0)
        gap = multipliers @ slacks
        centring = ((multipliers + length * up) @ (slacks + length * out) / gap) ** 3
        up, out, offsets, length = direction(centring * gap / len(up) - up * out)
        if not np.isfinite(up @ out):
            return False
        self.multipliers, self.slacks = (
            multipliers + 0.99 * length * up,
            slacks + 0.99 * length * out,
        )
        self.offsets += 0.99 * length * offsets
        return True

    def close(self, gap: float, budget: Budget) -> None:
        """Step until the duality gap is below this share of the optimum, or floats give out."""
        for _ in range(MOST_STEPS):
            budget.check()
            if self.multipliers @ self.slacks < gap * self.multipliers.sum() or not self._step():
                return

    @property
    def support(self) -> Indices:
        return np.flatnonzero(self.multipliers > self.slacks * self.multipliers.mean())


def interior_support(rows: Floats, free: Floats, scores: Floats, budget: Budget) -> Indices:
    """The rows that seem to decide the margin, sought first among those with low `scores`."""
    count = min(FIRST_ROWS, 2 * rows.shape[1]) + 2 * free.shape[1]
    working = lowest(scores, count)
    size = 100 * len(working) / np.einsum("ij,ij->", rows, rows) * len(rows)
    for _ in range(MOST_ROUNDS):
        part = rows[working]
        solver = _InteriorPoint(part, free[working], size)
        for gap in (LOOSE_GAP, TIGHT_GAP):
            solver.close(gap, budget)
            scores = rows @ (solver.multipliers @ part) + free @ solver.offsets
            scores[working] = np.inf
            if missed := int(np.count_nonzero(scores < 1)):
                break
        support, size = working[solver.support], solver.multipliers.sum()
        if not missed:
            break
        scores[working] = 1 + solver.slacks
        scores[support] = -np.inf
        working = lowest(scores, len(support) + min(missed, len(support)) + len(support) // 3 + 30)
    return np.sort(support)
