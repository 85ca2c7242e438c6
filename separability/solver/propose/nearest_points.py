"""The support of a maximum margin by an interior-point method, for many columns.

It minimises |w|² subject to `rows @ w + free @ c >= 1`, where c costs nothing, such as an offset.
A dozen Cholesky factorisations replace the hundreds of pivots of an active set.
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

MOST_STEPS = 60
MAX_INTERIOR_ROUNDS = 30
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


BALANCE = 30.0
"""How much more an imbalance between the classes costs than a distance of the data's radius."""
TOLERANCE = 1e-11
INTERIOR_SIZE = 150
MOST_ROUNDS = 60
PIVOTS_PER_COLUMN = 30


@dataclass(frozen=True)
class Nearest:
    """A plane that is 1 or -1 on the support, and weights that sum to 1 in each class."""

    coefficients: Floats
    support: Indices
    weights: Floats


def _on_support(values: Floats, signs: Signs) -> tuple[Floats, Floats]:
    """The shortest normal, with its offset, that is exactly ±1 on these rows; and their weights.

    Where the rows are dependent, the weights are those of the dependence. With the largest columns
    first, QR keeps the digits of the small ones too.
    """
    count, width = values.shape
    differences = values[1:] - values[0]
    order = np.argsort(-np.einsum("ij,ij->j", differences, differences))
    edges = np.zeros((count - 1, max(width, count - 1)))
    edges[:, :width] = differences[:, order]
    targets = signs[1:] - float(signs[0])
    factors, mirrors, _, _ = lapack.dgeqrf(edges.T, lwork=32 * count)
    dependent = np.flatnonzero(factors.diagonal() == 0)
    factors[dependent, dependent] = 1e-60
    normal, mix = np.zeros(edges.shape[1]), np.zeros(len(edges))
    for _ in range(2):  # The second round refines the first.
        part = np.zeros(len(normal))
        part[: len(mix)] = lapack.dtrtrs(factors, targets - edges @ normal, trans=1)[0]
        mix += lapack.dtrtrs(factors, part[: len(mix)])[0]
        normal += lapack.dormqr("L", "N", factors, mirrors, part, 1)[0]
    normal, weights = normal[np.argsort(order)], np.append(-mix.sum(), mix) * signs
    offset = np.mean(signs - values @ normal)
    return np.append(normal, offset), weights / weights[signs > 0].sum()


def _pivot(values: Floats, signs: Signs, working: Indices, budget: Budget) -> Nearest | None:
    """Solve a working set by non-negative least squares, and grow it until no row is too near."""
    batch = min(values.shape) + 30
    best = None
    for _ in range(MOST_ROUNDS):
        columns = np.ones((len(working), values.shape[1] + 2))
        columns[:, :-2], columns[:, -2] = values[working], BALANCE
        columns[:, :-1] *= signs[working, None]
        support = working[nearest_combination(columns, budget)[0] > 0]
        if len(np.unique(signs[support])) < 2 or len(support) > values.shape[1] + 1:
            break
        found = _on_support(values[support], signs[support])
        best = Nearest(found[0], support, found[1])
        scores = signs * (values @ found[0][:-1] + found[0][-1])
        scores[working] = np.inf
        if not scores.min() < 1 - TOLERANCE:
            break
        working = np.union1d(working, lowest(scores, batch))
    return best


def _entering(values: Floats, signs: Signs, guess: Nearest) -> int | None:
    """The nearest row, if it is nearer than the support by more than rounding explains."""
    scores = signs * (values @ guess.coefficients[:-1] + guess.coefficients[-1])
    noise = np.abs(scores[guess.support] - 1).max()
    return None if scores.min() >= 1 - TOLERANCE - 4 * noise else int(scores.argmin())


def _descend(
    values: Floats, signs: Signs, support: Indices, weights: Floats, budget: Budget
) -> Nearest | None:
    """Move towards the affine optimum, dropping rows whose weight reaches 0 on the way."""
    while len(np.unique(signs[support])) == 2:
        budget.check()
        coefficients, target = _on_support(values[support], signs[support])
        if not np.isfinite(target).all():
            break
        if target.min() >= 0:
            return Nearest(coefficients, support, target)
        blocked = np.flatnonzero(target < 0)
        steps = weights[blocked] / (weights[blocked] - target[blocked])
        weights = np.maximum(weights + steps.min() * (target - weights), 0.0)
        leaving = blocked[steps.argmin()]
        support, weights = np.delete(support, leaving), np.delete(weights, leaving)
    return None


def improve_support(
    values: Floats, signs: Signs, support: Indices, budget: Budget
) -> Nearest | None:
    """Wolfe's method, for a margin so small beside the data that least squares loses it.

    The plane comes from the support's equations, not from the hull points' difference, which
    cancels.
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
    """Improve a support, given a good normal and each row's `heights` along it in full precision.

    Rows that tie in doubles then differ: a reflection makes the normal an axis, and the heights
    replace the column in which the digits had cancelled.
    """
    axis, length = np.abs(normal).argmax(), np.linalg.norm(normal)
    mirror = normal / length
    mirror[axis] += np.sign(mirror[axis])
    turned = values - values[support[0]]
    turned -= np.outer(turned @ mirror, mirror / abs(mirror[axis]))
    turned[:, axis] = heights / length
    found = improve_support(turned / np.abs(turned).max(), signs, support, budget)
    return support if found is None else found.support


def nearest_points(
    values: Floats, signs: Signs, start: Floats, support: Indices, budget: Budget
) -> Nearest | None:
    """From a plane that roughly separates, and some rows of both classes that may be nearest.

    Columns keep their units, which the margin is in.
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
    if min(values.shape) >= INTERIOR_SIZE:
        sides = signs[:, None].astype(float)
        guess = interior_support(rows * sides, sides, scores, budget)
        if len(guess) <= rows.shape[1] + 1:
            found = improve_support(rows, signs, guess, budget)
    found = found or _pivot(rows, signs, working, budget)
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
    return Nearest(coefficients, found.support, found.weights)
