"""Warnings about a separation that rests on rounding, or whose margin was cut short."""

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

ROWS_WEIGHED = 64
_LOOK_SECONDS = 1.0
_NEGLIGIBLE_EFFECT = 1e-6
_CAVEAT = "the verdict is exact for the numbers as stored, but may not hold for their true values"


def of_verdict(
    question: Question, family: TwoClass, verdict: Verdict, budget: Budget
) -> tuple[str, ...]:
    """The warning for a separation of the family's rows that rests on rounding, if it does."""
    if not isinstance(verdict, Separable) or question.network is not None:
        return ()
    if found := family.rounded_columns(verdict, budget):
        relation = describe_rounding(found, question.feature_names())
        return (f"{relation}, and the margin is so thin that the answer rests on that; {_CAVEAT}",)
    if question.table.rounding and question.is_small and _looks_thin(question, family, verdict):
        bracket = family.bracket(verdict, Budget(min(_LOOK_SECONDS, budget.remaining)))
        return _of_thin_margin(replace(question, points=family.points), bracket)
    return ()


def with_margin(question: Question, bracket: Bracket, known: tuple[str, ...]) -> tuple[str, ...]:
    """The known warnings and this margin's. One about rounding is enough."""
    if not any(_CAVEAT in warning for warning in known):
        known += _of_thin_margin(question, bracket)
    cut_short = f"the margin's ends are proved, but far apart: {bracket.limit}"
    return known if bracket.limit is None or cut_short in known else (*known, cut_short)


def _looks_thin(question: Question, family: TwoClass, verdict: Separable) -> bool:
    """Whether this separator is within rounding of a row. If not, neither is the widest."""
    values, coefficients = family.points.floats(slice(None)), verdict.plane.coefficients
    with np.errstate(all="ignore"):
        gap = np.abs(values @ coefficients[:-1] + coefficients[-1]).min()
        reach = (abs(values) @ np.abs(coefficients[:-1])).max() * question.table.rounding
    return bool(gap <= 4 * ROUNDINGS * reach)


def _of_thin_margin(question: Question, bracket: Bracket) -> tuple[str, ...]:
    """The warning, if a few roundings of each entry could move a nearest row across the margin."""
    if not question.table.rounding or question.network is not None:
        return ()
    rows = np.array(bracket.hull_points.rows[:ROWS_WEIGHED], np.intp)
    with np.errstate(all="ignore"):
        normal, values = _unit_sizes(bracket), abs(question.points.floats(rows))
        reach = (values @ normal).max() * question.table.rounding * ROUNDINGS
    if not np.isfinite(reach) or bracket.upper > Fraction(reach):
        return ()
    effects, names = dense(values).max(axis=0) * normal, question.feature_names()
    felt = [names[j] for j in np.flatnonzero(effects > _NEGLIGIBLE_EFFECT * effects.max())]
    return (
        f"the margin, at most {decimal_text(bracket.upper, 2, up=True)}, is so thin that rounding "
        f"{quoted_list(felt)} to floating point could have made it; {_CAVEAT}",
    )


def _unit_sizes(bracket: Bracket) -> Floats:
    """The absolute values of the unit normal."""
    normal = np.abs(bracket.hyperplane.to_numpy()[0])
    normal /= normal.max()
    return normal / np.linalg.norm(normal)
