"""A guess, in floats, at the maximum margin: the nearest points of the two classes' hulls.

`nearest_points` combines four methods. With many columns a soft margin finds the support, or else
an interior-point method does. With few, non-negative least squares does. Wolfe's method repairs a
support that any of them has left imperfect.
"""

from dataclasses import dataclass, replace

import numpy as np

from separability.points import Floats, Indices, Signs
from separability.points.rows import lowest
from separability.solver.propose.balancing import to_vertex
from separability.solver.propose.interior_point import (
    InteriorSolution,
    first_rows,
    has_unlike_units,
    solve_margin,
)
from separability.solver.propose.library_engines import nearest_combination
from separability.solver.propose.proposal import RowSpace, ScaledRows
from separability.solver.propose.soft_margin import exchanged_support, soft_scores
from separability.solver.propose.spanned_basis import SpannedBasis
from separability.support.budget import Budget

IMBALANCE_COST = 30.0
"""The weight of the equation that gives both classes the same sum, for data of radius 1."""
TOLERANCE = 1e-11
CLOSE_ENOUGH = 1e-10
"""A separator whose margin is within this fraction of an upper bound needs no more pivots."""
MIN_INTERIOR_SIZE, MIN_INTERIOR_ENTRIES = 50, 25_000
"""From this many rows, columns and entries on, the interior-point method is tried first."""
MAX_SOFT_ROWS = 10
"""With more rows than this for each column, a soft margin often costs more time than it saves."""
MAX_WORKING_SCORE = 1.5
"""The interior-point method starts from the rows that score less than this under a soft margin."""
MIN_WEIGHT = 1e-9
"""Among rows that tie, each starts with at least this fraction of the total weight."""
MAX_NNLS_ROUNDS = 60
PIVOTS_PER_COLUMN = 30
MAX_GRADED_SIZE = 1e22
"""About the largest |w|² for rows of length 1 whose large columns have been shrunk."""
MAX_SIZE = 1e150
"""A larger estimate of |w|² is cut down, because products with it could overflow."""


@dataclass(frozen=True)
class MarginGuess:
    """A plane whose least score is about 1, and weights that sum to 1 in each class."""

    coefficients: Floats
    support: Indices
    weights: Floats


def _on_support(values: Floats, signs: Signs) -> tuple[Floats, Floats]:
    """The plane with the shortest normal whose value on each of these rows is its sign, and the
    weights.

    If the rows are affinely dependent, the weights are those of the dependence.
    """
    edges, targets = values[1:] - values[0], (signs[1:] - signs[0]).astype(np.float64)
    basis = SpannedBasis(edges)
    normal, mix = basis.shortest_solution(targets)
    normal_change, mix_change = basis.shortest_solution(targets - edges @ normal)
    normal, mix = normal + normal_change, mix + mix_change
    weights = np.append(-mix.sum(), mix) * signs
    return np.append(normal, np.mean(signs - values @ normal)), weights / weights[signs > 0].sum()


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


def _entering(
    values: Floats, signs: Signs, guess: MarginGuess, surpluses: Floats | None = None
) -> int | None:
    """A row that is nearer to the plane than the support, by more than rounding explains.

    It is the nearest, unless the `surpluses` of the scores over 1 are known for a good separator.
    Then it is the first to fall below 1 on the way from that plane to this one.
    """
    scores = signs * (values @ guess.coefficients[:-1] + guess.coefficients[-1])
    noise = np.abs(scores[guess.support] - 1).max()
    near = np.flatnonzero(~(scores >= 1 - TOLERANCE - 4 * noise))
    if not len(near):
        return None
    ranks = scores[near] if surpluses is None else surpluses[near] / (1 - scores[near])
    return int(near[ranks.argmin()])


def _is_as_good(separator: Floats, guess: MarginGuess, values: Floats, signs: Signs) -> bool:
    """Whether the separator's margin is that of the guess's support, as far as floats can tell."""
    plane = guess.coefficients
    noise = np.abs(values[guess.support] @ plane[:-1] + plane[-1] - signs[guess.support]).max()
    ratio = np.linalg.norm(separator[:-1]) / np.linalg.norm(plane[:-1])
    return bool(ratio < 1 + CLOSE_ENOUGH + 4 * noise)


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
    values: Floats,
    signs: Signs,
    support: Indices,
    budget: Budget,
    weights: Floats | None = None,
    separator: Floats | None = None,
) -> MarginGuess | None:
    """Wolfe's method in floats, for a margin so small that least squares cannot resolve it.

    It starts from `weights` on the support, or from equal ones. If it finds that a given
    `separator`, whose least score is 1, is as good as any, it stops and returns that plane.

    The plane is solved from the support's equations. Taking the difference of the two hull points
    would lose its digits to cancellation.
    """
    weights = np.ones(len(support)) if weights is None else weights
    best = _descend(values, signs, support, weights, budget)
    seen, surpluses = set(), None
    if separator is not None:
        surpluses = signs * (values @ separator[:-1] + separator[-1]) - 1 + TOLERANCE
    for _ in range(PIVOTS_PER_COLUMN * min(values.shape)):
        if best is None or (row := _entering(values, signs, best, surpluses)) is None:
            break
        if separator is not None and _is_as_good(separator, best, values, signs):
            return replace(best, coefficients=separator)
        if (rows := frozenset(best.support.tolist())) in seen or row in rows:
            break
        seen.add(rows)
        support, weights = np.append(best.support, row), np.append(best.weights, 0.0)
        best = _descend(values, signs, support, weights, budget) or best
    return best


def independent_support(
    values: Floats, signs: Signs, found: InteriorSolution, budget: Budget
) -> tuple[Indices, Floats]:
    """Affinely independent rows of the support, with weights that give the same two hull points.

    Where rows tie, as in a table of counts or categories, an interior-point method gives weight to
    all of them.
    """
    support, weights = found.support, found.multipliers / found.multipliers.sum()
    rows = ScaledRows(values[support], signs[support]).rows
    if len(rows) <= rows.shape[1]:
        rows = RowSpace(rows).rows
    if len(rows) == rows.shape[1]:
        return support, weights
    # Much smaller weights would vanish in the sum below, and pivots would have to find their rows.
    weights = np.maximum(weights, MIN_WEIGHT)
    # With the negative of their weighted sum, the rows balance. The column of ones makes sure that
    # every balancing subset includes that last row.
    rows = np.column_stack([rows, np.ones(len(rows))])
    vertex = to_vertex(np.vstack([rows, -weights @ rows]), np.append(weights, 1.0), budget)
    if vertex is None:
        return support, weights
    kept = vertex.support < len(support)
    return support[vertex.support[kept]], vertex.weights[kept]


def _by_interior_point(
    values: Floats,
    signs: Signs,
    scores: Floats,
    working: Indices,
    size: float,
    budget: Budget,
    is_graded: bool,
) -> MarginGuess | None:
    """Find the support by the interior-point method, and finish with Wolfe's."""
    ones = np.ones((len(signs), 1))
    found = solve_margin(values, ones, signs, working, scores, size, budget, is_graded)
    if len(np.unique(signs[found.support])) < 2:
        return None
    support, weights = independent_support(values, signs, found, budget)
    if len(support) > values.shape[1] + 1:
        return None
    least = (signs * (values @ found.coefficients[:-1] + found.coefficients[-1])).min()
    separator = found.coefficients / least if least > 0 else None
    return improve_support(values, signs, support, budget, 2 * weights, separator)


def _by_soft_margin(
    values: Floats, signs: Signs, size: float, budget: Budget
) -> MarginGuess | None:
    """Find the support among the rows that are near a soft margin, and finish with Wolfe's."""
    if (scores := soft_scores(values, signs, budget)) is None:
        return None
    if (support := exchanged_support(values, signs, scores, budget)) is not None:
        return improve_support(values, signs, support, budget)
    # Exchanges go in circles where the support has nearly as many rows as there are columns.
    near = np.flatnonzero(scores < MAX_WORKING_SCORE)
    return _by_interior_point(values, signs, scores, near, size, budget, is_graded=False)


def _lowest_of_both(scores: Floats, signs: Signs, count: int) -> Indices:
    """This many rows, taken evenly from the lowest of each class."""
    ranks = np.empty(len(signs))
    for side in map(np.flatnonzero, (signs > 0, signs < 0)):
        ranks[side[np.argsort(scores[side])]] = np.arange(len(side))
    return lowest(ranks, count)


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
    values: Floats, signs: Signs, start: Floats, support: Indices, budget: Budget, is_graded: bool
) -> MarginGuess | None:
    """Guess the maximum margin of these rows; None if floats fail.

    `start` is a plane that roughly separates them, and `support` holds rows of both classes that
    may be nearest. All columns are scaled by one factor, because the margin depends on their units.
    `is_graded` says that columns which matter are far smaller than others.
    """
    centre = values.mean(axis=0)
    centred = values - centre
    largest = max(centred.max(), -centred.min())
    if not 0 < largest < np.inf:
        return None
    centred /= largest
    radius = np.sqrt(np.einsum("ij,ij->i", centred, centred).max())
    centred /= radius
    scores = signs * (values @ start[:-1] + start[-1])
    batch = min(values.shape) + 30
    working = np.concatenate(
        [side[lowest(scores[side], batch)] for side in map(np.flatnonzero, (signs > 0, signs < 0))]
    )
    # The squared length of the start's normal, once its nearest rows score about 1. It is usually
    # above that of the best plane, which costs the interior-point method less than being below.
    typical = np.abs(scores[lowest(scores, batch // 2)]).mean()
    size = float(np.sum((start[:-1] * (largest * radius / typical)) ** 2))
    size = min(float(np.nan_to_num(size)), MAX_GRADED_SIZE if is_graded else MAX_SIZE)
    span: RowSpace | SpannedBasis | None = None
    if values.shape[1] > 2 * len(values) + 100:
        span = (
            SpannedBasis(centred) if is_graded or has_unlike_units(centred) else RowSpace(centred)
        )
    rows = centred if span is None else span.rows
    found = None
    if min(values.shape) >= MIN_INTERIOR_SIZE and values.size >= MIN_INTERIOR_ENTRIES:
        is_tall = len(values) > MAX_SOFT_ROWS * values.shape[1]
        if not (is_tall or is_graded or has_unlike_units(centred)):
            found = _by_soft_margin(rows, signs, size, budget)
        first = _lowest_of_both(scores, signs, first_rows(scores, rows.shape[1]))
        found = found or _by_interior_point(rows, signs, scores, first, size, budget, is_graded)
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
