"""The warning that a separation may be an effect of rounding in the input.

Binary floats are often rounded from true values that are not separable. The verdict is exact for
the stored numbers all the same, so this is a warning and never changes the verdict.
"""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from separability.evidence.numerals import decimal_text
from separability.families.two_class import TwoClass
from separability.points import Floats, dense
from separability.questions.verify.question import Question
from separability.solver import Bracket, Separable, Verdict
from separability.solver.rounding import ROUNDINGS, describe_rounding
from separability.support.budget import Budget
from separability.support.text import quoted_list

_MAX_EXAMINED_ROWS = 64
_MARGIN_SECONDS = 1.0
"""The time allowed for a margin that nobody asked for, and that only serves this warning."""
_NEGLIGIBLE_EFFECT = 1e-6
"""A column is not named if it adds less than this share of the largest term to a row's score."""
_CAVEAT = "the verdict is exact for the numbers as stored, but may not hold for their true values"


def verdict_warning(
    question: Question, family: TwoClass, verdict: Verdict, budget: Budget
) -> str | None:
    """The warning if the separation of the family's rows rests on rounding, or else None."""
    if not isinstance(verdict, Separable) or question.network is not None:
        return None
    if columns := family.rounded_columns(verdict, budget):
        relation = describe_rounding(columns, question.feature_names())
        return f"{relation}, and the margin is so thin that the answer rests on that; {_CAVEAT}"
    if question.table.rounding and question.is_small and _may_be_thin(question, family, verdict):
        bracket = family.bracket(verdict, Budget(min(_MARGIN_SECONDS, budget.remaining)))
        return margin_warning(replace(question, points=family.points), bracket)
    return None


def margin_warning(question: Question, bracket: Bracket) -> str | None:
    """The warning if a few rounding errors in each entry could move a row across the margin."""
    if not question.table.rounding or question.network is not None:
        return None
    nearest_rows = np.array(bracket.hull_points.rows[:_MAX_EXAMINED_ROWS], np.intp)
    with np.errstate(all="ignore"):
        weights, values = _absolute_unit_normal(bracket), abs(question.points.floats(nearest_rows))
        largest_move = (values @ weights).max() * question.table.rounding * ROUNDINGS
    if not np.isfinite(largest_move) or bracket.upper > Fraction(largest_move):
        return None
    effects, names = dense(values).max(axis=0) * weights, question.feature_names()
    culprits = [names[j] for j in np.flatnonzero(effects > _NEGLIGIBLE_EFFECT * effects.max())]
    return (
        f"the margin, at most {decimal_text(bracket.upper, 2, up=True)}, is so thin that rounding "
        f"{quoted_list(culprits)} to floating point could have made it; {_CAVEAT}"
    )


def _may_be_thin(question: Question, family: TwoClass, verdict: Separable) -> bool:
    """Whether this separator passes within rounding error of a row.

    If it does not, the maximum margin is not thin either, and need not be computed.
    """
    values, coefficients = family.points.floats(slice(None)), verdict.plane.coefficients
    with np.errstate(all="ignore"):
        gap = np.abs(values @ coefficients[:-1] + coefficients[-1]).min()
        largest_move = (abs(values) @ np.abs(coefficients[:-1])).max() * question.table.rounding
    return bool(gap <= 4 * ROUNDINGS * largest_move)


def _absolute_unit_normal(bracket: Bracket) -> Floats:
    normal = np.abs(bracket.hyperplane.to_numpy()[0])
    normal /= normal.max()  # so that the squares in the norm do not overflow
    return normal / np.linalg.norm(normal)
