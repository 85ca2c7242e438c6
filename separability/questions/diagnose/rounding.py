"""A warning where the separation of a design matrix rests on how its columns were rounded."""

from collections.abc import Sequence

import numpy as np

from separability.diagnosis.separation import Separation, find_separation
from separability.points import Points, SubsetPoints
from separability.points.base import VStack
from separability.points.transforms import Signed
from separability.solver.rounding import describe_rounding, rounded_columns, rounded_ties
from separability.support.budget import Budget, LimitReached

_ADVICE = "leave it out, or compute it in a formula, whose arithmetic is exact"


def rounding_warnings(separation: Separation, names: Sequence[str], budget: Budget) -> list[str]:
    """`names` are those of the signed rows' columns. Models with many levels are not examined."""
    problem, signed = separation.problem, separation.problem.signed
    if len(problem.levels):
        return []
    try:
        if len(separation.rows) and (found := rounded_columns(signed, None, False, budget)):
            kept = np.setdiff1d(np.arange(signed.shape[1]), [each.column for each in found])
            without = find_separation(problem.only(kept), budget)
            if len(without.rows) < len(separation.rows):
                left = "less" if len(without.rows) else "no"
                return [
                    f"{describe_rounding(found, names)}, and the answer rests on that: without it "
                    f"there is {left} separation; {_ADVICE}"
                ]
        others: Points = SubsetPoints(signed, np.setdiff1d(problem.all_rows, separation.rows))
        if len(equalities := problem.equalities):
            negated = Signed(
                SubsetPoints(signed, equalities), np.full(len(equalities), -1, np.int8)
            )
            others = VStack(others, negated)
        if found := rounded_ties(others, budget):
            return [
                f"on some rows {describe_rounding(found, names)}, and the answer rests on that: "
                "with exact numbers more rows may be separated, and a fit in floats diverges; "
                "compute such a column in a formula, whose arithmetic is exact"
            ]
    except LimitReached:
        pass
    return []
