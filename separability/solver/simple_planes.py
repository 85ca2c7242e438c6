"""Hyperplanes with simple coefficients, for a person to read.

Rounding a separator proposes them, and they are then proved like any other plane.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from separability.evidence.geometry import Hyperplane
from separability.points import Floats, Indices, Points, Signs, dense
from separability.points.arithmetic import ieee_arithmetic
from separability.points.rows import lowest
from separability.solver.prove.margin_bounds import lower_squared
from separability.solver.prove.proofs import Plane
from separability.solver.prove.separator import low_rows, separates
from separability.solver.verdicts import Bracket
from separability.support.budget import Budget

MAX_SIMPLIFIED_COLUMNS = 100
MAX_SIMPLIFIED_ENTRIES = 2_000_000
"""Larger problems keep the solver's hyperplane. Nobody would read a simpler one, and the search for
it would take noticeable time.
"""
MAX_INTEGER_WEIGHT = 100
MAX_WEIGHT_DIGITS = 6
_MAX_DENOMINATOR = 10_000
_NEAR_ROWS = 200
"""Candidates are screened on this many rows of each class, those nearest to the plane."""
_MAX_CANDIDATES = 8


def simple_separator(
    points: Points, signs: Signs, plane: Plane, intercept: bool
) -> Hyperplane | None:
    """A separator near `plane` with small integer weights, or else with few digits; None if none is
    found.
    """
    if not _is_small(points):
        return None
    values, direction = dense(points.floats(slice(None))), plane.coefficients[:-1]
    with ieee_arithmetic():
        scores = signs * (values @ direction + plane.coefficients[-1])
        near = np.concatenate([_lowest(scores, signs == sign) for sign in (1, -1)])
        for normal in _roundings(direction, values[near], signs[near], intercept):
            offset = _offset(values, signs, normal) if intercept else Fraction(0)
            if offset is not None:
                simple = Hyperplane(normal, offset)
                if separates(points, signs, Plane.from_exact(simple), Budget()):
                    return simple
    return None


def with_integer_weights(points: Points, signs: Signs, bracket: Bracket) -> Bracket:
    """The bracket with a hyperplane of small integer weights, if one attains its lower bound.

    Otherwise the bracket is returned unchanged.
    """
    plane = bracket.hyperplane
    if bracket.limit is not None or not _is_small(points):
        return bracket
    largest, ratios, common = max(map(abs, plane.normal)), [], 1
    for entry in (*plane.normal, plane.offset):
        ratio = (entry / largest).limit_denominator(_MAX_DENOMINATOR)
        common = math.lcm(common, ratio.denominator)
        if common > _MAX_DENOMINATOR or abs(ratio - entry / largest) * 10**7 > 1 + abs(ratio):
            return bracket
        ratios.append(ratio)
    scale = math.lcm(*(ratio.denominator for ratio in ratios[:-1]))
    simple = Hyperplane(tuple(ratio * scale for ratio in ratios[:-1]), ratios[-1] * scale)
    candidate, budget = Plane.from_exact(simple), Budget()
    every_row = low_rows(points, signs, candidate, math.inf, budget)
    with ieee_arithmetic():
        distance_squared = lower_squared(points, signs, candidate, every_row, budget)
    return replace(bracket, hyperplane=simple) if distance_squared >= bracket.lower**2 else bracket


def _is_small(points: Points) -> bool:
    small = (
        points.shape[1] <= MAX_SIMPLIFIED_COLUMNS
        and math.prod(points.shape) <= MAX_SIMPLIFIED_ENTRIES
    )
    return small and not points.irrational


def _lowest(scores: Floats, members: NDArray[np.bool_]) -> Indices:
    rows = np.flatnonzero(members)
    return rows[lowest(scores[rows], _NEAR_ROWS)]


def _roundings(
    direction: Floats, values: Floats, signs: Signs, intercept: bool
) -> Iterator[tuple[Fraction, ...]]:
    """Roundings of the direction that seem to separate these rows, the simplest first."""
    unit = direction / np.abs(direction).max()
    if not np.isfinite(unit).all():
        return
    effects = np.abs(unit) * np.abs(values).max(axis=0)
    normals = [*np.round(np.outer(np.arange(1, MAX_INTEGER_WEIGHT + 1), unit))]
    for digits in range(1, MAX_WEIGHT_DIGITS + 1):
        # Drop the weights whose effect on the scores is too small to show in this many digits.
        significant = np.where(effects * 10 ** (digits + 1) > effects.max(), unit, 0)
        normals.append(np.array([float(f"{entry:.{digits}g}") for entry in significant]))
    scores = np.array(normals) @ values.T
    low, high = scores[:, signs < 0].max(axis=1), scores[:, signs > 0].min(axis=1)
    gaps = high - low if intercept else np.minimum(high, -low)
    for place in np.flatnonzero(gaps > 1e-9 * np.abs(scores).max(axis=1))[:_MAX_CANDIDATES]:
        yield tuple(Fraction(repr(entry)) for entry in normals[place].tolist())


def _offset(values: Floats, signs: Signs, normal: tuple[Fraction, ...]) -> Fraction | None:
    """The offset with the fewest digits that puts the plane near the middle of the gap between the
    classes; None if this normal leaves no gap.
    """
    scores = values @ np.array(normal, float)
    low, high = scores[signs < 0].max(), scores[signs > 0].min()
    if not 0 < high - low < math.inf:
        return None
    middle = low / 2 + high / 2
    texts = ("0", *(f"{middle:.{digits}g}" for digits in range(1, 18)))
    return -Fraction(next(text for text in texts if abs(float(text) - middle) <= (high - low) / 10))
