"""Proving that the hulls of the two classes meet on a proposed support.

On d + 2 rows in d columns, the weights solve a square linear system. A verified solve in floats can
then prove that they are positive without computing them exactly. Fewer rows get an exact null
vector. `prove_overlap` does both. More rows are summed in groups, by the `has_grouped_` functions.
"""

import numpy as np
from scipy.linalg.lapack import dgetrf, dgetri, dgetrs
from scipy.sparse import csr_array

from separability.evidence.geometry import HullPoints
from separability.points import ExactRows, Floats, Indices, Points, Signs
from separability.points.base import ROUNDING, UNDERFLOW
from separability.points.collinearity import Collinearity
from separability.points.exact import Integers
from separability.solver.prove.integer_algebra import (
    balancing_weights,
    signed_rows,
    solve_seconds,
    spans_last_column,
)
from separability.solver.prove.proofs import ComputedOnce, ProvedOverlap, exact_overlap, hull_points
from separability.solver.prove.sparse_overlap import has_positive_balance
from separability.solver.prove.wolfe import solve_exactly
from separability.support.budget import Budget

MAX_GROUPED_ROWS = 2**20
SPARE_GROUPS = 0.05
"""The groups outnumber the columns by this fraction, because a slightly tall matrix is far better
conditioned than a square one.
"""


def without_offsets(values: Floats) -> Floats:
    """Subtract the first row in each column whose entries all lie close to it.

    By Sterbenz's lemma the subtraction is exact, since the entries are within a factor of 2. A
    shift changes no overlap, and a large offset would cost the verified solve its digits.
    """
    first = values[0]
    with np.errstate(all="ignore"):
        near = np.flatnonzero(np.abs(values[-1] - first) < np.abs(first) / 1000)
        near = near[(np.abs(values[:, near] - first[near]) < np.abs(first[near]) / 4).all(axis=0)]
    if len(near):
        values = values.copy()
        values[:, near] -= first[near]
    return values


def has_positive_solution(
    values: Floats, radii: Floats, signs: Signs, masses: Floats | float = 1.0
) -> bool:
    """Whether every (k, k - 2) matrix within `radii` of `values` is proved to have an overlap.

    Row i is a point multiplied by `masses[i]`. The weights solve A λ = b, which has one equation
    that balances each column, and one for each class that makes its weights sum to 1.

    This is Krawczyk's test. For any matrix R and any x > 0, `|R (b - A x)| + |I - R A| x < x`
    implies that A is nonsingular and |λ - x| < x, and so λ > 0. Here R is a computed inverse, and x
    a computed solution. docs/proofs/solver.md has the proof.
    """
    size = len(signs)
    system = np.empty((size, size), order="F")
    with np.errstate(all="ignore"):
        np.multiply(values.T, signs, out=system[:-2])
        system[-2], system[-1] = masses * (signs > 0), masses * (signs < 0)
        factors, pivots, singular = dgetrf(system)
        if singular:
            return False
        # Solve with the LU factors. Multiplying by the inverse would leave a residual that grows
        # with the condition number.
        right = np.zeros(size)
        right[-2:] = 1
        weights, _ = dgetrs(factors, pivots, right)
        inverse, _ = dgetri(factors, pivots, lwork=32 * size, overwrite_lu=True)
        return bool(
            weights.min() > 0 and (krawczyk_bound(system, radii, inverse, weights) < weights).all()
        )


def krawczyk_bound(system: Floats, radii: Floats, inverse: Floats, weights: Floats) -> Floats:
    """An upper bound on `|R (b - A x)| + |I - R A| x`, with R = `inverse` and x = `weights`.

    It holds for every A whose balancing equations are within `radii` of those of `system`. The last
    two equations are exact.
    """
    size = len(weights)
    residual = system @ weights
    residual[-2:] -= 1
    # `tiny` bounds the underflows in any one entry of a product.
    tiny = 4 * size * UNDERFLOW * (1 + weights.sum())
    # `spread` is (γ|A| + Δ) x. Here γ bounds the relative rounding of a product with A, and Δ holds
    # the radii, which bound how far the true A is from the computed one.
    spread = (size + 2) * ROUNDING * (np.abs(system) @ weights) + tiny
    spread[:-2] += weights @ radii
    defect = inverse @ system
    defect.flat[:: size + 1] -= 1
    # The true residual is within `spread` of the computed one, and the true |I - R A| x is within
    # |R| `spread` of the computed one. So `spread` counts twice.
    bound = np.abs(inverse) @ (np.abs(residual) + 2 * spread) + np.abs(defect) @ weights
    return 2 * (bound + tiny)


def has_grouped_solution(values: Floats, radii: Floats, signs: Signs, guess: Floats) -> bool:
    """Whether more than d + 2 rows, within `radii` of `values`, are proved to have an overlap.

    A verified solve on d + 2 sums of rows gives positive weights on the rows too.
    """
    groups = values.shape[1] + 2
    return groups < len(signs) < MAX_GROUPED_ROWS and has_positive_solution(
        *_grouped(values, radii, signs, guess, groups)
    )


def has_grouped_balance(
    values: Floats, radii: Floats, signs: Signs, guess: Floats, budget: Budget
) -> bool:
    """Whether all rows within `radii` of `values` are proved to overlap, without an inverse.

    The rows are summed in groups, and `has_positive_balance` proves that positive weights balance
    the signed sums. This takes less than half the time of a verified solve. But it works on the
    Gram matrix, so it fails on columns that are within about 10⁻⁴ of being dependent.
    """
    if len(signs) >= MAX_GROUPED_ROWS:
        return False
    groups = min(int((1 + SPARE_GROUPS) * values.shape[1]) + 2, len(signs))
    sums, errors, sides, masses = _grouped(values, radii, signs, guess, groups)
    with np.errstate(all="ignore"):
        # Balancing the last column, which is exact, gives the two classes equal total weight.
        signed = np.column_stack([sums, masses])
        signed *= sides[:, None]
        column_errors = np.append(errors.max(axis=0), 0.0)
        return has_positive_balance(signed, 0.0, column_errors, np.ones(groups), budget)


def _grouped(
    values: Floats, radii: Floats, signs: Signs, guess: Floats, groups: int
) -> tuple[Floats, Floats, Signs, Floats]:
    """Split the rows of both classes into this many groups, and sum each with weights near `guess`.

    Returns the midpoints and radii of the sums, their signs, and each group's total weight.
    """
    count = len(signs)
    # Fewer than 2²⁰ integers below 2³³ have an exact sum in doubles, so the masses are exact.
    weights = np.floor(np.ldexp(guess / guess.max(), 32)) + 1
    order = np.argsort(signs, kind="stable")
    negatives = int(np.count_nonzero(signs < 0))
    # The negative class gets `lower` groups, in proportion to its rows, and no group is empty.
    lower = min(max(negatives * groups // count, 1, groups - count + negatives), groups - 1)
    starts = np.concatenate(
        [
            np.arange(lower) * negatives // lower,
            negatives + np.arange(groups - lower) * (count - negatives) // (groups - lower),
            [count],
        ]
    )
    mixing = csr_array((weights[order], order, starts), shape=(groups, count))
    mixtures = enclose_mixtures(mixing, without_offsets(values), radii)
    return *mixtures, signs[order[starts[:-1]]], mixing @ np.ones(count)


def enclose_mixtures(mixing: csr_array, values: Floats, radii: Floats) -> tuple[Floats, Floats]:
    """Midpoints and radii that enclose `mixing @ values`, for weights from 0 to 2³³."""
    terms = np.diff(mixing.indptr).max()
    with np.errstate(all="ignore"):
        # Each term carries the data's radius and its share of the sum's rounding. The term in τ
        # below covers underflows, which a weight can magnify by up to 2³³.
        slack = radii + (terms + 2) * ROUNDING * np.abs(values)
        return mixing @ values, 2 * (mixing @ slack) + 2.0**34 * terms * UNDERFLOW


WEIGHT_CUTOFFS = (1e-11, 1e-8, 0.0)
"""A weight below such a fraction of the largest may really be zero. Each cutoff is tried in turn.
"""
MIN_ROWS_FOR_SECOND_SOLVE = 24
"""From this many rows on, a second verified solve is much cheaper than an exact solve."""
MIN_ROWS_FOR_RANK_PROOF = 100
"""From this many rows on, proving that surplus equations follow from the others is much cheaper
than an exact solve.
"""


def _exact_weights(
    kept: Points, signs: Signs, rows: Indices, guess: Floats, budget: Budget
) -> HullPoints:
    """Exact weights on points that are known to overlap. `rows` gives each point's number."""
    every_row = np.arange(len(rows))
    numerators = _exact_rows(kept, every_row).numerators
    if (weights := balancing_weights(signed_rows(numerators, signs), guess, budget)) is not None:
        return hull_points(rows, weights)
    found, _ = solve_exactly(numerators, signs, every_row, budget)
    if not isinstance(found, ProvedOverlap):
        raise AssertionError("a verified overlap cannot be separable")
    overlap = found.weights(budget)
    numbers = rows[list(overlap.rows)].tolist()
    used, shares = zip(*sorted(zip(numbers, overlap.weights, strict=True)), strict=True)
    return HullPoints(used, shares)


def _exact_rows(points: Points, rows: Indices) -> ExactRows:
    return points.exact(rows, points.varying_columns(rows))


def _deferred_overlap(points: Points, signs: Signs, rows: Indices, guess: Floats) -> ProvedOverlap:
    """The overlap of rows on which a verified solve has succeeded."""
    # Copy the rows, so that the weights are still right if the user later changes their array.
    kept = points.original().snapshot(rows)
    return ProvedOverlap(np.sort(rows), ComputedOnce(_exact_weights, kept, signs, rows, guess))


def _by_enclosure(
    points: Points, signs: Signs, rows: Indices, guess: Floats
) -> ProvedOverlap | None:
    """Try a verified solve on the points' own floats, which needs few exact numbers or none."""
    values, radii = points.equations(rows)
    if len(rows) >= MIN_ROWS_FOR_RANK_PROOF:
        values = without_offsets(values)
    if values.shape[1] + 2 == len(rows) and has_positive_solution(values, radii, signs):
        return _deferred_overlap(points, signs, rows, guess)
    return None


def _needed_columns(numerators: Integers, values: Floats, budget: Budget) -> Indices:
    """The columns without those that are proved to be affine functions of a few others.

    All columns are returned unless dropping those leaves a square system at a modest cost.
    """
    count, columns = values.shape
    found = Collinearity(values)
    sources = [found.sources(position) for position in range(len(found.dependent))]
    if columns - len(sources) + 2 != count or sum(len(s) ** 3 for s in sources) > 2 * count**3:
        return np.arange(columns)
    for column, others in zip(found.dependent, sources, strict=True):
        edges = numerators[1:, np.append(others, column)] - numerators[0, np.append(others, column)]
        seconds = solve_seconds(len(others), 0)
        if not budget.call(spans_last_column, edges, expected_seconds=seconds):
            return np.arange(columns)
    return np.delete(np.arange(columns), found.dependent)


def _by_exact_rows(
    points: Points, signs: Signs, rows: Indices, guess: Floats, budget: Budget
) -> ProvedOverlap | None:
    """Read the rows exactly. Try a verified solve on them if that is cheaper, and else solve
    exactly.
    """
    exact = _exact_rows(points, rows)
    surplus = exact.numerators.shape[1] + 2 - len(rows)
    is_large_square = surplus == 0 and len(rows) >= MIN_ROWS_FOR_SECOND_SOLVE
    may_become_square = 0 < surplus < len(rows) and len(rows) >= MIN_ROWS_FOR_RANK_PROOF
    if is_large_square or may_become_square:
        # These floats are off by one rounding. The points' own error bound can be far wider, as it
        # is after a deep network.
        values = exact.rounded()
        if surplus:
            values = values[:, _needed_columns(exact.numerators, values, budget)]
        radii = ROUNDING * np.abs(values) + UNDERFLOW
        if values.shape[1] + 2 == len(rows) and has_positive_solution(values, radii, signs):
            return _deferred_overlap(points, signs, rows, guess)
    weights = balancing_weights(signed_rows(exact.numerators, signs), guess, budget)
    return None if weights is None else exact_overlap(rows, weights)


def prove_overlap(
    points: Points, signs: Signs, rows: Indices, guess: Floats, budget: Budget
) -> ProvedOverlap | None:
    """Prove an overlap on these distinct rows, near the positive weights `guess`; None if that
    fails.
    """
    supports: dict[int, tuple[Signs, Indices, Floats]] = {}
    for cut in WEIGHT_CUTOFFS:
        large = guess > cut * guess.max(initial=0)
        kept = rows[large]
        both_classes = abs(int(signs[kept].sum())) < len(kept)
        if both_classes and len(kept) <= points.shape[1] + 2 and len(kept) not in supports:
            supports[len(kept)] = signs[kept], kept, guess[large]
            if proof := _by_enclosure(points, *supports[len(kept)]):
                return proof
    # Only when every cheap attempt has failed are exact rows read.
    for support in supports.values():
        budget.check()
        if proof := _by_exact_rows(points, *support, budget):
            return proof
    return None
