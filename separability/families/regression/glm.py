"""Binomial and Poisson regression, in which an observation has at most one signed row."""

import numpy as np

from separability.errors import InputError
from separability.evidence.formula.values import TRUTH, level_name
from separability.evidence.formula.variables import Variable
from separability.families.regression.base import Regression
from separability.families.regression.outcome import (
    Classes,
    Outcome,
    TooFewOutcomes,
    class_conditions,
    is_positive,
)
from separability.features.formula import Frame
from separability.points.base import Flags
from separability.support.text import quoted


class Binomial(Regression):
    """Logit, probit and cloglog: the signed row is x for a success, and -x for a failure.

    With `cbind`, a row with successes and failures is an equality, and a row without trials has no
    signed row. A proportion has successes if it is above 0, and failures if it is below 1.
    """

    name = "binomial"
    can_drop_rows = True

    def __init__(self, frame: Frame, classes: Classes | None) -> None:
        """`classes` is None where the outcome is `cbind(successes, failures)` or a proportion."""
        outcomes = frame.formula.outcomes
        if classes is None and frame.formula.response is None:
            numerators, one = frame.numbers(outcomes[0].node)
            has_success, has_failure = np.asarray(numerators > 0), np.asarray(numerators < one)
            self.alternatives = [f"{outcomes[0].node.text} {test}" for test in ("> 0", "< 1")]
            frame.rule.prefers_today("takes the outcome as proportions")
        elif classes is None:
            has_success, has_failure = (_is_above_zero(frame, count) for count in outcomes)
            self.alternatives = [f"{count.node.text} > 0" for count in outcomes]
        else:
            has_success = is_positive(frame, classes)
            has_failure = ~has_success
            label = outcomes[0].node.text
            self.alternatives = class_conditions(label, classes.positive, classes.negative)
        super().__init__(frame)
        self.owners = np.flatnonzero(has_success | has_failure)
        if not len(self.owners):
            raise TooFewOutcomes(
                "no row has a success or a failure", remedies=["give rows with trials"]
            )
        # A success rules out the second alternative, and a failure the first.
        self.alternative_of = has_success[self.owners].astype(np.intp)
        self.equalities = np.flatnonzero((has_success & has_failure)[self.owners])
        self._signed = self.points.take(self.owners, 2 * self.alternative_of - 1)


def _is_above_zero(frame: Frame, count: Variable) -> Flags:
    """For each row, whether an argument of `cbind` is above 0. Refuses one that is no count."""
    numerators, denominator = frame.numbers(count.node)
    faults = {"negative": numerators < 0, "fractional": numerators % denominator != 0}
    for fault, is_faulty in faults.items():
        if is_faulty.any():
            row = int(is_faulty.argmax())
            raise InputError(
                f"{quoted(count.node.text)} is {level_name(numerators[row], denominator):.20} in "
                f"{frame.place(row)}, a {fault} count of trials; cbind() needs the whole numbers "
                "of successes and of failures"
            )
    return np.asarray(numerators > 0)


class Poisson(Regression):
    """Poisson regression with the log link: the signed row is -x, an equality where y > 0.

    The outcome need not be whole: models of trade use any number that is not negative.
    """

    name = "poisson"
    can_drop_rows = True

    def __init__(self, frame: Frame) -> None:
        (outcome,) = frame.formula.outcomes
        if frame.is_factor(outcome):
            levels = frame.factor(outcome).levels
            if any(level.lower() not in TRUTH for level in levels):
                raise Outcome.of_frame(frame).wrong_family(self.name)
        numerators = frame.numbers(outcome.node).numerators
        is_negative = numerators < 0
        if is_negative.any():
            error = Outcome.of_frame(frame).wrong_family(self.name)
            raise InputError(
                f"{frame.place(int(is_negative.argmax()))} has a negative outcome: {error.problem}",
                remedies=error.remedies,
            )
        super().__init__(frame)
        self.owners = np.arange(len(numerators))
        self.equalities = np.flatnonzero(numerators > 0)
        self.alternatives = [f"{outcome.node.text} > 0"]
        self.alternative_of = np.zeros_like(self.owners)
        self._signed = self.points.take(self.owners, np.full(len(numerators), -1))
