"""Guesses at the maximum margin of sparse rows, by the augmented Lagrangian method with Newton-CG.

Each row has its own penalty, which grows while its constraint is slow to be met. In real text, a
few near-duplicates need a thousand times the penalty of the other rows. Giving that penalty to all
rows would make every linear system that much worse conditioned.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csr_array, hstack

from separability.points import Floats, Matrix, Signs
from separability.points.rows import lowest
from separability.solver.gram import factorise, upper_gram
from separability.solver.propose.nearest_points import MarginGuess
from separability.solver.propose.newton import step_length
from separability.support.budget import Budget

FIRST_PENALTY = 10.0
PENALTY_GROWTH = 8.0
MIN_PENALTY_RATIO, MAX_PENALTY_RATIO = 1.0, 100.0
"""The usual range of a row's penalty, as a multiple of its multiplier."""
NEWTON_STEPS = 50
CG_STEPS = 3000
MAX_CHOLESKY_COLUMNS = 4000
PATIENCE = 40
"""After this many rounds without a narrower gap, floats are taken to have reached their limit."""
TARGET_GAP = 3e-10
MAX_ENTRY_RATIO = 30.0
"""In choosing the unit of length, entries are capped at this many times the lower quartile."""
MAX_HEAVY_ROWS, HEAVY = 400, 4.0
"""The preconditioner treats exactly at most this many rows, with this many median penalties."""

_Preconditioner = Callable[[Floats], Floats]


def _preconditioner(part: Matrix, penalties: Floats) -> _Preconditioner:
    """An approximate inverse of the Hessian, which is the identity plus `part.T @ part`.

    Most of it is near the identity, so a diagonal scales down only the frequent columns. Each row
    with a large penalty adds a large eigenvalue, which Woodbury's formula removes.
    """
    typical, heavy = np.median(penalties), lowest(-penalties, MAX_HEAVY_ROWS)
    heavy = heavy[penalties[heavy] > HEAVY * typical]
    is_light = np.ones(len(penalties))
    is_light[heavy] = 0
    squares = part.data**2 * np.repeat(is_light, np.diff(part.indptr))
    diagonal = 1 / (1 + np.bincount(part.indices, squares, part.shape[1]) / (3 * typical))
    scaled = part[heavy]
    scaled.data *= diagonal[scaled.indices]
    columns = scaled.T
    factor, failed = lapack.dpotrf((part[heavy] @ columns).toarray() + np.identity(len(heavy)))
    if failed or not len(heavy):
        return lambda vector: diagonal * vector
    return lambda vector: diagonal * vector - columns @ lapack.dpotrs(factor, scaled @ vector)[0]


class _AugmentedLagrangian:
    """Minimises `|w|² / 2` subject to `rows @ (w, b) >= 1`."""

    def __init__(self, rows: Matrix, penalties: Floats, budget: Budget) -> None:
        self._rows, self._penalties, self._budget = rows, penalties, budget
        self.plane, self.multipliers = np.zeros(rows.shape[1]), np.zeros(rows.shape[0])
        self._ridge = np.append(np.ones(rows.shape[1] - 1), 0.0)
        self._violation, self._work = np.inf, 0

    def advance(self) -> None:
        """Run one round: minimise the augmented Lagrangian, then update multipliers and penalties.

        The minimisation is only about as accurate as the multipliers are so far.
        """
        rows, ridge, roots = self._rows, self._ridge, np.sqrt(self._penalties)
        slacks = roots * (1 - rows @ self.plane) + self.multipliers / roots
        for count in range(NEWTON_STEPS):
            active = np.flatnonzero(slacks > 0)
            if not count and not len(active):
                break
            part = rows[active]
            part.data *= np.repeat(roots[active], np.diff(part.indptr))
            descent = slacks[active] @ part - ridge * self.plane
            if not count:
                precondition = _preconditioner(part, self._penalties[active])
            tolerance = float(np.sum((slacks.clip(0) - self.multipliers / roots) ** 2))
            if count and not descent @ precondition(descent) > tolerance:
                break
            step = self._factorised(part, descent)
            if step is None:
                step = self._conjugate_gradients(part, descent, precondition, tolerance)
            change, shrunk = roots * (rows @ step), ridge * step
            length = step_length(slacks, change, shrunk @ self.plane, shrunk @ step)
            self.plane, slacks = self.plane + length * step, slacks - length * change
        before, self.multipliers = self.multipliers, slacks.clip(0) * roots
        violations = np.abs(self.multipliers - before) / self._penalties
        if not (self.multipliers > 0).any():
            return  # Floats have failed, which ends the search.
        if (worst := violations.max()) > 0.4 * self._violation:
            self._penalties = self._penalties * np.maximum(PENALTY_GROWTH * violations / worst, 1)
        self._violation = worst
        # A penalty should be able to move its multiplier, though not by many times its size.
        typical = np.median(self.multipliers[self.multipliers > 0])
        cap = max(MAX_PENALTY_RATIO, 10 / worst) * np.maximum(self.multipliers, typical)
        self._penalties = self._penalties.clip(MIN_PENALTY_RATIO * self.multipliers, cap)

    def _factorised(self, part: Matrix, descent: Floats) -> Floats | None:
        """The Newton step by Cholesky, or None while conjugate gradients are still cheaper."""
        width = part.shape[1]
        cost = width**3 / 300 + 5 * width**2 + 2 * part.nnz**2 / max(part.shape[0], 1)
        if width > MAX_CHOLESKY_COLUMNS or self._work < cost:
            return None
        hessian = upper_gram(part, self._budget)
        hessian.flat[:: width + 1] += self._ridge
        if not factorise(hessian, 0.0, self._budget):
            return None
        return lapack.dpotrs(hessian, descent)[0]

    def _conjugate_gradients(
        self, part: Matrix, descent: Floats, precondition: _Preconditioner, tolerance: float
    ) -> Floats:
        columns, step, residual = part.T, np.zeros(len(descent)), descent.copy()
        direction = precondition(residual)
        size = float(residual @ direction)
        goal, self._work = np.clip(0.3 * tolerance, 0.01 * size, 0.25 * size), 0
        for _ in range(CG_STEPS):
            self._budget.check()
            if not size > goal:
                break
            image = columns @ (part @ direction) + self._ridge * direction
            length = size / (direction @ image)
            step += length * direction
            residual -= length * image
            scaled = precondition(residual)
            before, size = size, float(residual @ scaled)
            direction = scaled + size / before * direction
            self._work += 2 * part.nnz + 30_000
        return step


def _standardised(values: Matrix) -> tuple[Matrix, Floats, float]:
    """The rows `((x - centre) / unit, 1)`, with the centre and the unit.

    Columns that are stored on every row are centred, and large entries are capped in choosing the
    unit. Otherwise a column of incomes or timestamps would be nearly parallel to the intercept, and
    would set the unit alone.
    """
    count, width = values.shape
    full = np.bincount(values.indices, minlength=width) == count
    centre, values = np.where(full, np.ones(count) @ values / count, 0.0), values.copy()
    values.data -= centre[values.indices]
    sizes = np.abs(values.data[values.data != 0])
    cap = MAX_ENTRY_RATIO * np.quantile(sizes, 0.25) if len(sizes) else 0.0
    unit = np.linalg.norm(sizes.clip(max=cap)) / np.sqrt(count)
    return hstack([values / unit, csr_array(np.ones((count, 1)))], format="csr"), centre, unit


def approach_margin(values: Matrix, signs: Signs, budget: Budget) -> Iterator[MarginGuess]:
    """Yield ever better guesses at the maximum margin, until floats can do no better."""
    count, positive = len(signs), signs > 0
    rows, centre, unit = _standardised(values)
    rows.data *= np.repeat(signs, np.diff(rows.indptr))
    # Each class's multipliers have the same sum, so those of a very small class are large.
    sizes = np.where(positive, positive.sum(), count - positive.sum())
    search = _AugmentedLagrangian(rows, FIRST_PENALTY * np.maximum(count / (50 * sizes), 1), budget)
    best = last_yielded = np.inf
    waited = 0
    while waited < PATIENCE:
        search.advance()
        plane, weights = search.plane, search.multipliers
        sums = np.where(positive, weights[positive].sum(), weights[~positive].sum())
        if not (np.isfinite(plane).all() and 0 < sums.min() <= sums.max() < np.inf):
            return
        upper = np.linalg.norm(((weights / sums) @ rows)[:-1]) / 2
        gap = 1 - (rows @ plane).min() / np.linalg.norm(plane[:-1]) / upper
        best, waited = min(gap, best), 0 if gap < 0.9 * best else waited + 1
        # Proving a guess costs more than a round, so yield only those that are much better.
        if (
            gap < last_yielded / 100
            or gap < TARGET_GAP
            or (gap < last_yielded / 2 and budget.remaining < 5)
        ):
            last_yielded, support = gap, np.flatnonzero(weights)
            normal = plane[:-1] / unit
            offset = plane[-1] - normal @ centre
            yield MarginGuess(np.append(normal, offset), support, weights[support])
