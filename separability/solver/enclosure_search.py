"""Verdicts and margins for irrational features, such as the outputs of smooth activations.

The features are rounded to some number of bits, and the rounded problem is decided exactly. If the
answer cannot be proved to hold for the true features too, the number of bits is doubled.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial
from math import isqrt

import numpy as np

from separability.evidence.geometry import HullPoints
from separability.points import Indices, Points, Signs
from separability.points.enclosures import NoExactRows, rounded
from separability.solver.float_search import FloatSearch
from separability.solver.high_precision import decide_in_high_precision
from separability.solver.propose.proposal import Engine
from separability.solver.prove.enclosures import separates_nearby, true_overlap
from separability.solver.prove.margin_bounds import decimal_root
from separability.solver.prove.proofs import ProvedOverlap
from separability.solver.reductions import RowSubset
from separability.solver.verdicts import Bracket, Inseparable, Separable
from separability.support.budget import Budget, LimitReached
from separability.support.limits import PRECISION_BITS

_FIRST_BITS = 64
_MAX_OTHER_OVERLAPS = 8
"""How many other overlaps are tried at one precision when the first seems to be an exact tie."""
_MARGIN_BITS = 44
"""The features are rounded so finely that the margin moves by at most about 2⁻⁴⁴ of itself."""
_MARGIN_DIGITS = (11, 13)
"""The widened bounds are rounded outwards to 11 digits, or to 13 if 11 leave them too far apart."""


def decide_irrational(
    points: Points, signs: Signs, engine: Engine, budget: Budget
) -> Separable | Inseparable:
    """The verdict on the true points. Raises `LimitReached` if no allowed precision settles it."""
    search, verdict = FloatSearch(points, signs, budget), None
    # The float search's error bounds hold for the true points, and often need no exact rows.
    with suppress(NoExactRows):
        verdict = search.decide([engine])
    if verdict is None:
        return _by_enclosures(points, signs, search.support, budget)
    if isinstance(verdict, Separable):
        return verdict
    rows = verdict.rows
    compute_weights = partial(_weights, points.snapshot(rows), signs[rows])
    return Inseparable(ProvedOverlap.on_rows(rows, compute_weights))


def _weights(points: Points, signs: Signs, budget: Budget) -> HullPoints:
    """The weights for a certificate, on rows that a verified solve has proved to overlap."""
    with np.errstate(all="ignore"):
        verdict = _by_enclosures(points, signs, np.arange(len(signs)), budget)
    if not isinstance(verdict, Inseparable):
        raise AssertionError("a verified overlap cannot be separable")
    return verdict.overlap(budget)


def _precisions() -> Iterator[int]:
    bits = _FIRST_BITS
    while bits <= PRECISION_BITS:
        yield bits
        bits *= 2


def _by_enclosures(
    points: Points, signs: Signs, support: Indices, budget: Budget
) -> Separable | Inseparable:
    """Decide the rounded points at rising precision, until the verdict holds for the true ones."""
    unproved_rows = None
    for bits in _precisions():
        budget.check(f"computing the features to {bits} bits")
        rounded_points = rounded(points, bits, budget)
        verdict = decide_in_high_precision(rounded_points, signs, support, budget)
        if isinstance(verdict, Separable):
            if separates_nearby(rounded_points, signs, verdict.plane, bits, budget):
                return verdict
            continue
        overlap = verdict.overlap(budget)
        found = true_overlap(points, signs, overlap, bits, budget)
        if found is None and overlap.rows == unproved_rows:
            found = _another_overlap(points, signs, overlap, bits, budget)
        if found is not None:
            return Inseparable(ProvedOverlap(np.array(found.rows), partial(_known, found)))
        unproved_rows, support = overlap.rows, np.array(overlap.rows)
    raise LimitReached(
        f"{PRECISION_BITS:,} bits of the irrational features do not settle it: the classes touch "
        "in an exact tie, some features are exact combinations of others, or the neurons are "
        "saturated, which a smaller gain avoids"
    )


def _known(overlap: HullPoints, budget: Budget) -> HullPoints:
    return overlap


def _another_overlap(
    points: Points, signs: Signs, tie: HullPoints, bits: int, budget: Budget
) -> HullPoints | None:
    """Look for an overlap that avoids the rows of `tie`, by dropping one row at a time.

    In symmetric data the hulls can touch exactly, which no enclosure can prove. Other rows may
    overlap with room to spare.
    """
    rounded_points, rows = rounded(points, bits, budget), np.arange(len(signs))
    for _ in range(_MAX_OTHER_OVERLAPS):
        rows = rows[rows != tie.rows[0]]
        if len(set(signs[rows].tolist())) < 2:
            break
        subset = RowSubset(rounded_points, signs, rows)
        verdict = decide_in_high_precision(subset.points, subset.signs, rows[:0], budget)
        if isinstance(verdict, Separable):
            break
        tie = subset.invert(verdict).overlap(budget)
        if found := true_overlap(points, signs, tie, bits, budget):
            return found
    return None


def bracket_irrational(
    points: Points,
    signs: Signs,
    verdict: Separable,
    bracket: Callable[[Points], Bracket],
    budget: Budget,
) -> Bracket:
    """Apply `bracket` to rounded points, and widen it by how far rounding can move a row.

    `bracket` must keep to the same `budget`.
    """
    bits, plane = _FIRST_BITS + _MARGIN_BITS, verdict.plane
    try:
        while True:
            rounded_points = rounded(points, bits, budget)
            if separates_nearby(rounded_points, signs, plane, bits - _MARGIN_BITS, budget):
                break
            bits += bits // 2
        found = bracket(rounded_points)
    except LimitReached:
        if budget.remaining:
            raise
        # With no time left, `bracket` reads only the two rows of its first upper bound.
        found = bracket(rounded(points, bits, Budget()))
    # Rounding moves a row by at most √d 2^-bits. Allow twice that, so that the checker's own
    # enclosures fit inside the bounds.
    max_shift = Fraction(2 * (isqrt(points.shape[1]) + 1), 1 << bits)
    ends = max(found.lower - max_shift, Fraction(0)), found.upper + max_shift
    for digits in _MARGIN_DIGITS:
        lower = decimal_root(ends[0] ** 2, digits, upward=False)
        upper = decimal_root(ends[1] ** 2, digits, upward=True)
        if (upper - lower) * 10**9 <= lower:
            break
    return replace(found, lower=lower, upper=upper)
