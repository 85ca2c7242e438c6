"""The least degree at which a polynomial separates."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal, TypeVar

import numpy as np

from separability.errors import InputError, LimitReached
from separability.points.arithmetic import ieee_arithmetic
from separability.points.rows import identical_groups, nonzero_rows
from separability.questions.verify.base import Verified
from separability.questions.verify.question import Question
from separability.solver import Undecided
from separability.support.budget import Budget

R = TypeVar("R", bound=Verified)
Degree = int | Literal["auto"] | None


def hopeless_rows(question: Question, labels: Any, budget: Budget) -> list[int]:
    """Rows that no degree separates: two equal ones, or without an intercept one of zeros.

    Without such rows some degree separates, since polynomials can interpolate.
    """
    with suppress(LimitReached):  # the search that follows reports it
        for first, *others in identical_groups(question.points, labels, budget):
            return [first, next(row for row in others if labels[row] != labels[first])]
    if question.intercept:
        return []
    with ieee_arithmetic():
        return np.setdiff1d(np.arange(len(labels)), nonzero_rows(question.points))[:1].tolist()


def at_degree(degree: Degree, question: Question, decide: Callable[[Question], R]) -> R:
    """The result at this degree; for "auto", at the least that separates."""
    if degree != "auto":
        return decide(question if degree is None else question.at_degree(int(degree)))
    below, result, tried = None, decide(question.at_degree(1)), 1
    while result.verdict == "inseparable":
        try:
            asked = question.at_degree(tried := tried + 1)
        except InputError as limit:
            return _given_up(result, tried, f"the next is too large: {limit}")
        below, result = result, decide(asked)
    if isinstance(result._verdict, Undecided):
        return _given_up(result, tried, result._verdict.reason)
    return replace(result, _question=replace(result._question, least=True), _below=below)


def _given_up(result: R, degree: int, reason: str) -> R:
    known = f"no degree up to {degree - 1} separates, and " * (degree > 1)
    question = replace(result._question, degree=None)
    return replace(result, _question=question, _verdict=Undecided(known + reason))
