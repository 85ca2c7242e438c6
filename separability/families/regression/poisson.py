"""Poisson regression with the log link: -x for each row, as an equality where y > 0."""

import numpy as np

from separability.errors import InputError
from separability.evidence.formula.variables import TRUTH
from separability.families.regression.base import Regression, misfit
from separability.features.formula import Frame


class Poisson(Regression):
    """The outcome is any number that is not negative, as in models of trade."""

    name = "poisson"
    can_drop_rows = True

    def __init__(self, frame: Frame) -> None:
        (outcome,) = frame.formula.outcomes
        if frame.is_factor(outcome) and {*map(str.lower, frame.factor(outcome).levels)} - {*TRUTH}:
            raise misfit(frame, outcome, self.name)
        tops = frame.numbers(outcome.node).tops
        if (negative := tops < 0).any():
            raise InputError(
                f"{frame.place(int(negative.argmax()))} has a negative outcome: "
                f"{misfit(frame, outcome, self.name)}"
            )
        super().__init__(frame)
        self.owners, self.equalities = np.arange(len(tops)), np.flatnonzero(tops > 0)
        self.alternatives, self.against = [f"{outcome.node.text} > 0"], np.zeros_like(self.owners)
        self._signed = self.points.take(self.owners, np.full(len(tops), -1))
