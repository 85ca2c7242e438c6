"""A guess, in floats, at the maximum margin: the nearest points of the two classes' hulls.

`nearest_points` combines three methods. An interior-point method finds the support when there are
many columns, non-negative least squares when there are few, and Wolfe's method repairs a support
that either has left imperfect.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.linalg.blas import dsyrk

from separability.points import Floats, Indices, Signs
from separability.points.rows import lowest
from separability.solver.propose.library_engines import nearest_combination
from separability.solver.propose.proposal import RowSpace
from separability.support.budget import Budget

MAX_INTERIOR_STEPS = 60
MAX_INTERIOR_ROUNDS = 30
LOOSE_GAP, TIGHT_GAP = 1e-3, 1e-12
"""A working set is solved to the loose duality gap, and to the tight one only if it misses no row.
"""
FIRST_ROWS = 900
"""The first working set of the interior-point method has about this many rows at most."""


def _max_step(values: Floats, change: Floats) -> float:
    """The longest step, up to 1, that keeps the values from falling below 0."""
    return 1 / max(float((-change / values).max()), 1.0)


class _InteriorPoint:
    """Mehrotra's predictor-corrector method on the dual problem, whose matrix is the rows' Gram
    matrix.
    """

    def __init__(self, rows: Floats, free: Floats, size: float) -> None:
        upper = dsyrk(1.0, rows.T, trans=1)
        self._gram, self._free = upper + np.triu(upper, 1).T, free
        self.multipliers = np.full(len(rows), size / len(rows))
        self.offsets, self.slacks = np.zeros(free.shape[1]), np.ones(len(rows))

    def _step(self) -> bool:
        """Take one step, or return False if floats cannot."""
        free, multipliers, slacks = self._free, self.multipliers, self.slacks
        matrix = self._gram.copy().T
        matrix.flat[:: len(matrix) + 1] += slacks / multipliers + 1e-14 * matrix.diagonal()
        factor, failed = lapack.dpotrf(matrix, overwrite_a=True, clean=False)
        if failed:
            return False
        solved_free = lapack.dpotrs(factor, free)[0]
        schur = free.T @ solved_free
        shortfall = 1 - self._gram @ multipliers - free @ self.offsets

        def direction(products: Floats | float) -> tuple[Floats, Floats, Floats, float]:
            part = lapack.dpotrs(factor, shortfall + products / multipliers)[0]
            offsets = lapack.dgesv(schur, (part + multipliers) @ free)[2]
            multiplier_step = part - solved_free @ offsets
            slack_step = (products - slacks * multiplier_step) / multipliers - slacks
            return (
                multiplier_step,
                slack_step,
                offsets,
                min(_max_step(multipliers, multiplier_step), _max_step(slacks, slack_step)),
            )

        multiplier_step, slack_step, _, length = direction(0.0)
        gap = multipliers @ slacks
        centring = (
            (multipliers + length * multiplier_step) @ (slacks + length * slack_step) / gap
        ) ** 3
        multiplier_step, slack_step, offsets, length = direction(
            centring * gap / len(multiplier_step) - multiplier_step * slack_step
        )
        if not np.isfinite(multiplier_step @ slack_step):
            return False
        self.multipliers, self.slacks = (
            multipliers + 0.99 * length * multiplier_step,
            slacks + 0.99 * length * slack_step,
        )
        self.offsets += 0.99 * length * offsets
        return True

    def close(self, gap: float, budget: Budget) -> None:
        """Step until the duality gap is below this fraction of the optimum, or a step fails."""
        for _ in range(MAX_INTERIOR_STEPS):
            budget.check()
            if self.multipliers @ self.slacks < gap * self.multipliers.sum() or not self._step():
                return

    @property
    def support(self) -> Indices:
        return np.flatnonzero(self.multipliers > self.slacks * self.multipliers.mean())


def interior_support(rows: Floats, free: Floats, scores: Floats, budget: Budget) -> Indices:
    """The rows that seem to determine the margin, sought first among those with low `scores`.

    It minimises |w|² subject to `rows @ w + free @ c >= 1`, where c, such as an offset, costs
    nothing. A dozen Cholesky factorisations take the place of an active set's hundreds of pivots.
    """
    count = min(FIRST_ROWS, 2 * rows.shape[1]) + 2 * free.shape[1]
    working = lowest(scores, count)
    size = 100 * len(working) / np.einsum("ij,ij->", rows, rows) * len(rows)
    for _ in range(MAX_INTERIOR_ROUNDS):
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


IMBALANCE_COST = 30.0
"""The weight of the equation that gives both classes the same sum, for data of radius 1."""
TOLERANCE = 1e-11
MIN_INTERIOR_SIZE = 150
"""From this many rows and columns on, the interior-point method is tried first."""
MAX_NNLS_ROUNDS = 60
PIVOTS_PER_COLUMN = 30


@dataclass(frozen=True)
class MarginGuess:
    """A plane whose value is 1 or -1 on the support, and weights that sum to 1 in each class."""

    coefficients: Floats
    support: Indices
    weights: Floats


def _on_support(values: Floats, signs: Signs) -> tuple[Floats, Floats]:
    """The plane with the shortest normal whose value on each of these rows is its sign, and the
    weights.

    If the rows are affinely dependent, the weights are those of the dependence. The columns are
    sorted by size, largest first, so that QR keeps the digits of the small ones too.
    """
    count, width = values.shape
    differences = values[1:] - values[0]
    order = np.argsort(-np.einsum("ij,ij->j", differences, differences))
    edges = np.zeros((count - 1, max(width, count - 1)))
    edges[:, :width] = differences[:, order]
    targets = signs[1:] - float(signs[0])
    factors, reflectors, _, _ = lapack.dgeqrf(edges.T, lwork=32 * count)
    dependent = np.flatnonzero(factors.diagonal() == 0)
    factors[dependent, dependent] = 1e-60
    normal, mix = np.zeros(edges.shape[1]), np.zeros(len(edges))
    for _ in range(2):  # The second round refines the first.
        part = np.zeros(len(normal))
        part[: len(mix)] = lapack.dtrtrs(factors, targets - edges @ normal, trans=1)[0]
        mix += lapack.dtrtrs(factors, part[: len(mix)])[0]
        normal += lapack.dormqr("L", "N", factors, reflectors, part, 1)[0]
    normal, weights = normal[np.argsort(order)], np.append(-mix.sum(), mix) * signs
    offset = np.mean(signs - values @ normal)
    return np.append(normal, offset), weights / weights[signs > 0].sum()


def _by_nnls(values: Floats, signs: Signs, working: Indices, budget: Budget) -> MarginGuess | None:
    """Solve a working set by non-negative least squares, and add rows while any are too near."""
    batch = min(values.shape) + 30
    best = None
    for _ in range(MAX_NNLS_ROUNDS):
        columns = np.ones((len(working), values.shape[1] + 2))
        columns[:, :-2], columns[:, -2] = values[working], IMBALANCE_COST
        columns[:, :-1] *= signs[working, None]
        support = working[nearest_combination(columns, budget)[0] > 0]
        if len(np.unique(signs[support])) < 2 or len(support) > values.shape[1] + 1:
            break
        found = _on_support(values[support], signs[support])
        best = MarginGuess(found[0], support, found[1])
        scores = signs * (values @ found[0][:-1] + found[0][-1])
        scores[working] = np.inf
        if not scores.min() < 1 - TOLERANCE:
            break
        working = np.union1d(working, lowest(scores, batch))
    return best


def _entering(values: Floats, signs: Signs, guess: MarginGuess) -> int | None:
    """The row nearest to the plane, if it is nearer than the support by more than rounding
    explains.
    """
    scores = signs * (values @ guess.coefficients[:-1] + guess.coefficients[-1])
    noise = np.abs(scores[guess.support] - 1).max()
    return None if scores.min() >= 1 - TOLERANCE - 4 * noise else int(scores.argmin())


def _descend(
    values: Floats, signs: Signs, support: Indices, weights: Floats, budget: Budget
) -> MarginGuess | None:
    """Move towards the affine optimum, dropping rows whose weight reaches 0 on the way."""
    while len(np.unique(signs[support])) == 2:
        budget.check()
        coefficients, target = _on_support(values[support], signs[support])
        if not np.isfinite(target).all():
            break
        if target.min() >= 0:
            return MarginGuess(coefficients, support, target)
        blocked = np.flatnonzero(target < 0)
        steps = weights[blocked] / (weights[blocked] - target[blocked])
        weights = np.maximum(weights + steps.min() * (target - weights), 0.0)
        leaving = blocked[steps.argmin()]
        support, weights = np.delete(support, leaving), np.delete(weights, leaving)
    return None


def improve_support(
    values: Floats, signs: Signs, support: Indices, budget: Budget
) -> MarginGuess | None:
    """Wolfe's method in floats, for a margin so small that least squares cannot resolve it.

    The plane is solved from the support's equations. Taking the difference of the two hull points
    would lose its digits to cancellation.
    """
    best = _descend(values, signs, support, np.ones(len(support)), budget)
    seen = set()
    for _ in range(PIVOTS_PER_COLUMN * min(values.shape)):
        if best is None or (row := _entering(values, signs, best)) is None:
            break
        if (rows := frozenset(best.support.tolist())) in seen or row in rows:
            break
        seen.add(rows)
        support, weights = np.append(best.support, row), np.append(best.weights, 0.0)
        best = _descend(values, signs, support, weights, budget) or best
    return best


def nearest_support(
    values: Floats, signs: Signs, normal: Floats, heights: Floats, support: Indices, budget: Budget
) -> Indices:
    """Improve a support, given a good normal and each row's accurate height along it.

    Rows can tie in doubles because their heights cancel. A Householder reflection makes the normal
    an axis, and the accurate `heights` replace that column, so that the rows differ again.
    """
    axis, length = np.abs(normal).argmax(), np.linalg.norm(normal)
    mirror = normal / length
    mirror[axis] += np.sign(mirror[axis])
    reflected = values - values[support[0]]
    reflected -= np.outer(reflected @ mirror, mirror / abs(mirror[axis]))
    reflected[:, axis] = heights / length
    found = improve_support(reflected / np.abs(reflected).max(), signs, support, budget)
    return support if found is None else found.support


def nearest_points(
    values: Floats, signs: Signs, start: Floats, support: Indices, budget: Budget
) -> MarginGuess | None:
    """Guess the maximum margin of these rows; None if floats fail.

    `start` is a plane that roughly separates them, and `support` holds rows of both classes that
    may be nearest. All columns are scaled by one factor, because the margin depends on their units.
    """
    centre = values.mean(axis=0)
    centred = values - centre
    largest = max(centred.max(), -centred.min())
    if not 0 < largest < np.inf:
        return None
    centred /= largest
    radius = np.sqrt(np.einsum("ij,ij->i", centred, centred).max())
    centred /= radius
    span = RowSpace(centred) if values.shape[1] > 2 * len(values) + 100 else None
    scores = signs * (values @ start[:-1] + start[-1])
    batch = min(values.shape) + 30
    working = np.concatenate(
        [side[lowest(scores[side], batch)] for side in map(np.flatnonzero, (signs > 0, signs < 0))]
    )
    rows = centred if span is None else span.rows
    found = None
    if min(values.shape) >= MIN_INTERIOR_SIZE:
        sides = signs[:, None].astype(float)
        guess = interior_support(rows * sides, sides, scores, budget)
        if len(guess) <= rows.shape[1] + 1:
            found = improve_support(rows, signs, guess, budget)
    found = found or _by_nnls(rows, signs, working, budget)
    if found is None or not found.weights.min() >= 0 or _entering(rows, signs, found) is not None:
        if found is not None and len(support) == 2:
            support = found.support
        found, span = improve_support(centred, signs, support, budget), None
    if found is None:
        return None
    normal = found.coefficients[:-1] if span is None else span.lift(found.coefficients[:-1])
    normal = normal / largest / radius
    coefficients = np.append(normal, found.coefficients[-1] - normal @ centre)
    if not (np.isfinite(coefficients).all() and np.isfinite(found.weights).all()):
        return None
    return MarginGuess(coefficients, found.support, found.weights)
