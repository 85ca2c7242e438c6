"""A warning where the separation of a design matrix rests on how its columns were rounded."""

from collections.abc import Sequence

import numpy as np

from separability.diagnosis.coefficients import stacked
from separability.diagnosis.separation import Separation, find_separation
from separability.families.signed import part_of
from separability.points.integers import IntegerPoints
from separability.solver.rounding import describe_rounding, rounded_columns, rounded_ties
from separability.support.budget import Budget, LimitReached

_ADVICE = "leave it out, or give the model as a formula, whose arithmetic is exact"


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
        others = part_of(signed, np.setdiff1d(problem.all_rows, separation.rows))
        if isinstance(signed, IntegerPoints) and len(equalities := problem.equalities):
            others = stacked(others, signed.take(equalities, np.full(len(equalities), -1)))
        if found := rounded_ties(others, budget):
            return [
                f"on some rows {describe_rounding(found, names)}, and the answer rests on that: "
                "with exact numbers more rows may be separated, and a fit in floats diverges; "
                "give the model as a formula, whose arithmetic is exact"
            ]
    except LimitReached:
        pass
    return []
