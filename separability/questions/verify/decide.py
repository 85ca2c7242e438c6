"""Deciding a question: its verdict, at one degree or the least, its margins and hinge losses."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from separability.errors import InputError, LimitReached, Option
from separability.families.brackets import PackedBrackets
from separability.families.two_class import TwoClass
from separability.points.arithmetic import ieee_arithmetic
from separability.points.rows import identical_groups, nonzero_rows
from separability.questions.verify import rounding
from separability.questions.verify.findings import Findings, MulticlassFindings, TwoClassFindings
from separability.questions.verify.question import Degree, Question
from separability.solver import Inseparable, Separable, Undecided
from separability.solver.reductions import RowSubset
from separability.support.budget import Budget
from separability.tables.table import TwoClasses

MAX_CLASSES = 1000
MAX_TINY_CLASSES = 200
"""A column with more values than this, and fewer than five rows for each, is rarely a label."""
_COMPARISONS_CHECKED_FOR_ROUNDING = 10
"""This many classes, and this many pairs, are searched for a separation that rests on rounding."""

Found = TypeVar("Found", bound=Findings)


def two_classes(
    question: Question, split: TwoClasses, degree: Degree, engine: str, budget: Budget
) -> TwoClassFindings:
    """Decide whether a hyperplane, or a polynomial of this degree, separates the two classes."""
    if degree == "auto" and (rows := _never_separated(question, split.signs, budget)):
        subset = RowSubset(question.points, split.signs, np.array(rows))
        verdict = TwoClass(subset.points, subset.signs, question.intercept).decide(engine, budget)
        if isinstance(verdict, Inseparable):
            verdict = subset.invert(verdict)
        return TwoClassFindings(replace(question, seeks_least_degree=True), verdict, split)
    return _at_degree(degree, question, partial(_decide_two, split, engine, budget))


def all_classes(
    question: Question, degree: Degree, engine: str, budget: Budget
) -> MulticlassFindings:
    """Decide every pair of classes, each class against the rest, and all classes at once."""
    decide = partial(_decide_all, engine, budget)
    if degree == "auto" and _never_separated(question, question.table.codes, budget):
        return decide(replace(question, seeks_least_degree=True))
    return _at_degree(degree, question, decide)


def with_margin(found: TwoClassFindings, budget: Budget) -> TwoClassFindings:
    """The findings with proved bounds on the maximum margin, if the classes are separable."""
    if not isinstance(found.verdict, Separable):
        return found
    bracket, warnings = found.family.bracket(found.verdict, budget), found.margin_warnings
    if bracket.limit is not None:
        imprecise = f"the margin's ends are proved, but far apart: {bracket.limit}"
        warnings = warnings if imprecise in warnings else (*warnings, imprecise)
    about_rounding = found.rounding_warning or rounding.margin_warning(found.question, bracket)
    return replace(
        found, bracket=bracket, rounding_warning=about_rounding, margin_warnings=warnings
    )


def with_all_margins(found: MulticlassFindings, budget: Budget) -> MulticlassFindings:
    """The findings with the margin of each separable comparison, as far as the time allows."""
    brackets = PackedBrackets()
    about_rounding, warnings = found.rounding_warning, found.margin_warnings
    for comparison in chain(found.comparisons.one_vs_rest, found.comparisons.pairs):
        if found.verdict_name(comparison.positive, comparison.negative) != "separable":
            continue
        try:
            budget.check()
        except LimitReached as limit:
            warnings += (f"some comparisons have no margin: {limit}",)
            break
        # The warnings are passed from each comparison to the next, so that none is given twice.
        part = found.part(comparison)
        part = replace(part, rounding_warning=about_rounding, margin_warnings=warnings)
        part = with_margin(part, budget)
        assert part.bracket is not None
        brackets[comparison.positive, comparison.negative] = part.bracket
        about_rounding, warnings = part.rounding_warning, part.margin_warnings
    return replace(
        found, brackets=brackets, rounding_warning=about_rounding, margin_warnings=warnings
    )


def require_rational(question: Question) -> None:
    """Refuse to seek the hinge loss of features for which the checker could not confirm it."""
    if question.points.irrational:
        raise InputError(
            f"{Option('hinge_loss')} needs rational features for its proof, and a smooth "
            "activation gives irrational ones",
            remedies=["leave it out", "use the activation relu, leaky, step or linear"],
        )


def with_hinge_loss(found: TwoClassFindings, budget: Budget) -> TwoClassFindings:
    """The findings with proved bounds on the least hinge loss, unless the verdict is undecided."""
    from separability.solver.hinge import bracket_hinge_loss  # most answers never need this import

    require_rational(question := found.question)
    if isinstance(found.verdict, Undecided):
        return replace(found, seeks_hinge_loss=True)
    posed = question.points, found.split.signs, budget, found.verdict
    hinge = bracket_hinge_loss(*posed, intercept=question.intercept, counts=question.table.counts)
    imprecise = f"the hinge loss's ends are proved, but far apart: {hinge.limit}"
    warnings = () if hinge.limit is None else (imprecise,)
    return replace(found, hinge=hinge, seeks_hinge_loss=True, hinge_warnings=warnings)


def with_all_hinge_losses(found: MulticlassFindings, budget: Budget) -> MulticlassFindings:
    """The findings with the least hinge loss of each inseparable comparison."""
    require_rational(found.question)
    hinges, warnings = {}, list[str]()
    for comparison in chain(found.comparisons.pairs, found.comparisons.one_vs_rest):
        if found.verdict_name(comparison.positive, comparison.negative) != "inseparable":
            continue
        # With no time left a bracket is wide but costs little, unless there are thousands.
        if found.has_many_classes and not budget.remaining:
            warnings.append("some comparisons have no hinge loss, since the time ran out")
            break
        part = with_hinge_loss(found.part(comparison), budget)
        assert part.hinge is not None
        hinges[comparison.positive, comparison.negative] = part.hinge
        warnings += [text for text in part.hinge_warnings if text not in warnings]
    return replace(found, hinges=hinges, seeks_hinge_loss=True, hinge_warnings=tuple(warnings))


def _decide_two(
    split: TwoClasses, engine: str, budget: Budget, question: Question
) -> TwoClassFindings:
    family = TwoClass(question.points, split.signs, question.intercept)
    verdict = family.decide(engine, budget)
    warning = rounding.verdict_warning(question, family, verdict, budget)
    return TwoClassFindings(question, verdict, split, rounding_warning=warning)


def _decide_all(engine: str, budget: Budget, question: Question) -> MulticlassFindings:
    from separability.families.multiclass import decide_classes  # two classes never need it

    table, intercept = question.table, question.intercept
    classes, rows = len(table.classes), len(table.codes)
    if classes > min(max(rows // 5, MAX_TINY_CLASSES), MAX_CLASSES):
        raise InputError(
            f"the label {table.label!r} has {classes:,} values in {rows:,} rows, too many to "
            "compare pair by pair",
            remedies=[
                f"choose another column with {Option('label')}",
                f"one class with {Option('positive')}",
            ],
        )
    found = decide_classes(question.points, table.codes, engine, budget, intercept=intercept)
    checked, warning = slice(_COMPARISONS_CHECKED_FOR_ROUNDING), None
    for each in chain(found.one_vs_rest[checked], found.pairs[checked]):
        if warning is None and isinstance(each.verdict, Separable):
            family = TwoClass(each.points, each.signs, intercept)
            warning = rounding.verdict_warning(question, family, each.verdict, budget)
    return MulticlassFindings(question, found.joint, found, rounding_warning=warning)


def _never_separated(question: Question, labels: Any, budget: Budget) -> list[int]:
    """Rows that no degree separates: two equal rows or, without an intercept, one row of zeros.

    If there are no such rows, the list is empty. Some degree then separates the classes, because
    polynomials can interpolate.
    """
    with suppress(LimitReached):  # the search for the degree, which comes next, reports it
        for first, *others in identical_groups(question.points, labels, budget):
            return [first, next(row for row in others if labels[row] != labels[first])]
    if question.intercept:
        return []
    with ieee_arithmetic():
        zero_rows = np.setdiff1d(np.arange(len(labels)), nonzero_rows(question.points))
    return zero_rows[:1].tolist()


def _at_degree(degree: Degree, question: Question, decide: Callable[[Question], Found]) -> Found:
    """The findings at this degree or, for "auto", at the least degree that separates."""
    if degree is None:
        return decide(question)
    if degree != "auto":
        return decide(question.at_degree(int(degree)))
    tried = 1
    lower_degree, found = None, decide(question.at_degree(tried))
    while isinstance(found.verdict, Inseparable):
        tried += 1
        try:
            next_question = question.at_degree(tried)
        except InputError as limit:
            return _undecided_at(tried, found, f"the next is too large: {limit}")
        lower_degree, found = found, decide(next_question)
    if isinstance(found.verdict, Undecided):
        return _undecided_at(tried, found, found.verdict.reason)
    answered = replace(found.question, seeks_least_degree=True)
    return replace(found, question=answered, lower_degree=lower_degree)


def _undecided_at(degree: int, found: Found, reason: str) -> Found:
    """The findings of a search for the least degree that had to stop at this degree."""
    if degree > 1:
        reason = f"no degree up to {degree - 1} separates, and {reason}"
    return replace(found, question=replace(found.question, degree=None), verdict=Undecided(reason))
