"""Logit, probit and cloglog: x for a row with a success, and -x for one with a failure."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from separability.errors import InputError
from separability.evidence.formula.variables import Variable, as_levels, level_name, nearest
from separability.families.regression.base import Regression, misfit, outcome_classes
from separability.features.formula import Frame
from separability.support.text import quoted, quoted_list

Classes = tuple[str | None, str]
"""The negative class, or None for all the rest, and the positive class."""


def choose_classes(frame: Frame, positive: Any, negative: Any) -> tuple[Frame, Classes]:
    """The two classes that are meant, and the frame of their rows. The later one is positive."""
    (variable,) = frame.formula.outcomes
    levels, codes = outcome_classes(frame, variable, "binomial")
    if positive is None and len(levels) > 2:
        raise InputError(f"{misfit(frame, variable, 'binomial')}; or name a class with --positive")
    against = None if negative is None else _find(levels, negative)
    chosen = int(against != 1) if positive is None else _find(levels, positive)
    if chosen == against:
        raise InputError(f"{positive!r} is both the positive and the negative class; name two")
    if len(levels) == 2:
        against = 1 - chosen
    elif against is not None:
        frame = Frame(frame.formula, frame.table, frame.rows[np.isin(codes, (chosen, against))])
    return frame, (None if against is None else levels[against], levels[chosen])


def _find(levels: list[str], label: Any) -> int:
    if (meant := as_levels([str(label).strip()], levels)[0]) in levels:
        return levels.index(meant)
    hint = nearest(meant, levels) or f"; there are {quoted_list(levels)}"
    raise InputError(f"the outcome has no class {quoted(label)}{hint}")


def is_positive(frame: Frame, classes: Classes) -> NDArray[np.bool_]:
    levels, codes = frame.factor(frame.formula.outcomes[0])
    return np.asarray(codes == levels.index(classes[1]))


class Binomial(Regression):
    """A row with both is an equality, and one with no trial has no signed row."""

    name = "binomial"
    can_drop_rows = True

    def __init__(self, frame: Frame, classes: Classes | None) -> None:
        if classes is None:
            successes, failures = (_occurs(frame, each) for each in frame.formula.outcomes)
            self.alternatives = [f"{each.node.text} > 0" for each in frame.formula.outcomes]
        else:
            successes = is_positive(frame, classes)
            failures, label = ~successes, frame.formula.outcomes[0].node.text
            rest = f"{label} other than {classes[1]}"
            self.alternatives = [
                f"{label}={classes[1]}",
                rest if classes[0] is None else f"{label}={classes[0]}",
            ]
        super().__init__(frame)
        self.owners = np.flatnonzero(successes | failures)
        if not len(self.owners):
            raise InputError("no row has a success or a failure; give rows with trials")
        self.against = successes[self.owners].astype(np.intp)
        self.equalities = np.flatnonzero((successes & failures)[self.owners])
        self._signed = self.points.take(self.owners, 2 * self.against - 1)


def _occurs(frame: Frame, count: Variable) -> NDArray[np.bool_]:
    tops, bottom = frame.numbers(count.node)
    for faults, fault in ((tops < 0, "negative"), (tops % bottom != 0, "fractional")):
        if faults.any():
            row = int(faults.argmax())
            raise InputError(
                f"{quoted(count.node.text)} is {level_name(tops[row], bottom):.20} in "
                f"{frame.place(row)}, a {fault} count of trials; cbind() needs the whole numbers "
                "of successes and of failures"
            )
    return np.asarray(tops > 0)
