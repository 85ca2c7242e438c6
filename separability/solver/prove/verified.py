"""A verified linear solve, which shows that positive weights exist without computing them."""

import numpy as np
from scipy.linalg.lapack import dgetrf, dgetri, dgetrs
from scipy.sparse import csr_array

from separability.points import Floats, Signs
from separability.points.base import ROUNDING, UNDERFLOW


def without_offsets(values: Floats) -> Floats:
    """Subtract the first row in columns that lie close to it, where that is exact (Sterbenz).

    A shift changes no overlap, and a large offset would cost the verified solve its digits.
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

    Row i is a point times `masses[i]`.

    The weights solve A u = b: one balance for each column, and a sum of 1 in each class. With any
    R and any x > 0, `|R (b - A x)| + |I - R A| x < x` shows that A is nonsingular and u > 0
    (Krawczyk's test; docs/proofs/solver.md has the proof).
    """
    size = len(signs)
    system = np.empty((size, size), order="F")
    with np.errstate(all="ignore"):
        np.multiply(values.T, signs, out=system[:-2])
        system[-2], system[-1] = masses * (signs > 0), masses * (signs < 0)
        factors, pivots, singular = dgetrf(system)
        if singular:
            return False
        # Weights taken from the inverse would leave a residual as large as the condition number.
        right = np.zeros(size)
        right[-2:] = 1
        weights, _ = dgetrs(factors, pivots, right)
        inverse, _ = dgetri(factors, pivots, lwork=32 * size, overwrite_lu=True)
        return bool(
            weights.min() > 0 and (krawczyk_bound(system, radii, inverse, weights) < weights).all()
        )


def krawczyk_bound(system: Floats, radii: Floats, inverse: Floats, weights: Floats) -> Floats:
    """At least `|R (b - A x)| + |I - R A| x`, for every A whose balances are within the radii."""
    size = len(weights)
    residual = system @ weights
    residual[-2:] -= 1
    tiny = 4 * size * UNDERFLOW * (1 + weights.sum())
    # How far the true system, or a rounded product with it, can be from the computed one.
    spread = (size + 2) * ROUNDING * (np.abs(system) @ weights) + tiny
    spread[:-2] += weights @ radii
    defect = inverse @ system
    defect.flat[:: size + 1] -= 1
    bound = np.abs(inverse) @ (np.abs(residual) + 2 * spread) + np.abs(defect) @ weights
    return 2 * (bound + tiny)


def has_grouped_solution(values: Floats, radii: Floats, signs: Signs, guess: Floats) -> bool:
    """The same for more rows than d + 2: fixed mixtures of them stand in as the d + 2 points."""
    count, groups = len(signs), values.shape[1] + 2
    if not groups < count < 2**20:
        return False
    # Whole weights below 2**33, so that their sums are exact.
    weights = np.floor(np.ldexp(guess / guess.max(), 32)) + 1
    order = np.argsort(signs, kind="stable")
    negatives = np.count_nonzero(signs < 0)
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
    return has_positive_solution(*mixtures, signs[order[starts[:-1]]], mixing @ np.ones(count))


def enclose_mixtures(mixing: csr_array, values: Floats, radii: Floats) -> tuple[Floats, Floats]:
    """Midpoints and radii of `mixing @ values`, for weights from 0 to 2**33."""
    terms = np.diff(mixing.indptr).max()
    with np.errstate(all="ignore"):
        slack = radii + (terms + 2) * ROUNDING * np.abs(values)
        return mixing @ values, 2 * (mixing @ slack) + 2.0**34 * terms * UNDERFLOW
