"""Irrational features: decide on them rounded, prove that the answer carries over, or add bits."""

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
from separability.solver.high_precision import decide_precisely
from separability.solver.propose.proposal import Engine
from separability.solver.prove.enclosures import separates_nearby, true_overlap
from separability.solver.prove.margin_bounds import decimal_root
from separability.solver.prove.proofs import ProvedOverlap
from separability.solver.reductions import RowSubset
from separability.solver.verdicts import Bracket, Inseparable, Separable
from separability.support.budget import Budget, LimitReached
from separability.support.limits import PRECISION_BITS

_FIRST_BITS = 64
_DETOURS = 8
_MARGIN_BITS = 44
"""Rounding may move the margin by this many bits less than the margin itself."""
_MARGIN_DIGITS = (11, 13)
"""The usual digits; or more, where rounding outwards again would leave the ends too far apart."""


def decide_irrational(
    points: Points, signs: Signs, engine: Engine, budget: Budget
) -> Separable | Inseparable:
    """The verdict on the true points. Raises `LimitReached` at a tie that no precision settles."""
    search, verdict = FloatSearch(points, signs, budget), None
    with suppress(NoExactRows):  # Its error bounds hold for the true points, and often suffice.
        verdict = search.decide([engine])
    if verdict is None:
        return _by_enclosures(points, signs, search.support, budget)
    if isinstance(verdict, Separable):
        return verdict
    rows = verdict.rows
    later = partial(_weights, points.snapshot(rows), signs[rows])
    return Inseparable(ProvedOverlap.on_rows(rows, later))


def _weights(points: Points, signs: Signs, budget: Budget) -> HullPoints:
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
    failed = None
    for bits in _precisions():
        budget.check(f"computing the features to {bits} bits")
        near = rounded(points, bits, budget)
        verdict = decide_precisely(near, signs, support, budget)
        if isinstance(verdict, Separable):
            if separates_nearby(near, signs, verdict.plane, bits, budget):
                return verdict
            continue
        overlap = verdict.overlap(budget)
        found = true_overlap(points, signs, overlap, bits, budget)
        if found is None and overlap.rows == failed:
            found = _another_overlap(points, signs, overlap, bits, budget)
        if found is not None:
            return Inseparable(ProvedOverlap(np.array(found.rows), partial(_known, found)))
        failed, support = overlap.rows, np.array(overlap.rows)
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
    """Symmetric data has exact ties, which no enclosure proves. Other rows may overlap clearly."""
    near, rows = rounded(points, bits, budget), np.arange(len(signs))
    for _ in range(_DETOURS):
        rows = rows[rows != tie.rows[0]]
        if len(set(signs[rows].tolist())) < 2:
            break
        subset = RowSubset(near, signs, rows)
        verdict = decide_precisely(subset.points, subset.signs, rows[:0], budget)
        if isinstance(verdict, Separable):
            break
        tie = subset.invert(verdict).overlap(budget)
        if found := true_overlap(points, signs, tie, bits, budget):
            return found
    return None


def bracket_irrational(
    points: Points, signs: Signs, verdict: Separable, bracket: Callable[[Points], Bracket]
) -> Bracket:
    """The `bracket` of rounded points, widened by as far as rounding can move a row."""
    unlimited, bits = Budget(), _FIRST_BITS + _MARGIN_BITS
    while not separates_nearby(
        near := rounded(points, bits, unlimited),
        signs,
        verdict.plane,
        bits - _MARGIN_BITS,
        unlimited,
    ):
        bits += bits // 2
    found = bracket(near)
    # Twice the distance, so that the checker's own enclosures have room.
    moved = Fraction(2 * (isqrt(points.shape[1]) + 1), 1 << bits)
    ends = max(found.lower - moved, Fraction(0)), found.upper + moved
    for digits in _MARGIN_DIGITS:
        lower, upper = (decimal_root(end**2, digits, upward=bool(k)) for k, end in enumerate(ends))
        if (upper - lower) * 10**9 <= lower:
            break
    return replace(found, lower=lower, upper=upper)
