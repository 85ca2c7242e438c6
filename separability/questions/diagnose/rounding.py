"""The warning that a diagnosis may be an effect of rounding in the input."""

from collections.abc import Sequence

import numpy as np

from separability.diagnosis.separation import Separation, find_separation
from separability.errors import LimitReached
from separability.points import Points, SubsetPoints
from separability.points.base import VStack
from separability.points.transforms import Signed
from separability.solver.rounding import describe_rounding, rounded_columns, rounded_ties
from separability.support.budget import Budget


def rounding_warnings(separation: Separation, names: Sequence[str], budget: Budget) -> list[str]:
    """Warn if the answer rests on a column that, but for rounding, is a combination of others.

    `names` are those of the signed rows' columns. Models with many levels are not examined.
    """
    if len(separation.problem.levels):
        return []
    try:
        warning = _separated_by_rounding(separation, names, budget)
        warning = warning or _overlapping_by_rounding(separation, names, budget)
    except LimitReached:
        return []
    return [warning] if warning else []


def _separated_by_rounding(
    separation: Separation, names: Sequence[str], budget: Budget
) -> str | None:
    """The warning for rows that are separated only by the rounding errors in a column."""
    problem, signed = separation.problem, separation.problem.signed
    if not len(separation.rows):
        return None
    found = rounded_columns(signed, None, False, budget)
    if not found:
        return None
    kept = np.setdiff1d(np.arange(signed.shape[1]), [each.column for each in found])
    still_separated = len(find_separation(problem.only(kept), budget).rows)
    if still_separated >= len(separation.rows):
        return None
    return (
        f"{describe_rounding(found, names)}, and the answer rests on that: without it there is "
        f"{'less' if still_separated else 'no'} separation; leave it out, or compute it in a "
        "formula, whose arithmetic is exact"
    )


def _overlapping_by_rounding(
    separation: Separation, names: Sequence[str], budget: Budget
) -> str | None:
    """The warning for rows that overlap only because rounding broke a tie between them."""
    problem, signed = separation.problem, separation.problem.signed
    overlapping: Points = SubsetPoints(signed, np.setdiff1d(problem.all_rows, separation.rows))
    if len(equalities := problem.equalities):
        negated = Signed(SubsetPoints(signed, equalities), np.full(len(equalities), -1, np.int8))
        overlapping = VStack(overlapping, negated)
    if not (found := rounded_ties(overlapping, budget)):
        return None
    return (
        f"on some rows {describe_rounding(found, names)}, and the answer rests on that: with "
        "exact numbers more rows may be separated, and a fit in floats diverges; compute such a "
        "column in a formula, whose arithmetic is exact"
    )
