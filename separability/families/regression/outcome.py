"""The outcome of a regression: which two classes are compared, and which family would fit it."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Context
from typing import Any, NamedTuple, Self

import numpy as np

from separability.errors import InputError, Option
from separability.evidence.formula.values import as_levels
from separability.features.formula import Factor, Frame
from separability.points import nearest_float
from separability.points.base import Flags
from separability.support.text import did_you_mean, quoted, quoted_list
from separability.tables.cells.labels import class_numbered
from separability.tables.table import Table, class_indices

_MAX_CLASSES = 200
"""A numeric outcome with more distinct values is taken for a measurement."""
_VALUES_SHOWN = 4
_SHOWN = Context(6)
"""Rounds a number that no double holds, for a message."""


class TooFewOutcomes(InputError):
    """The rows that take part hold nothing to compare, such as one class only or no event."""


class Classes(NamedTuple):
    """The two levels of the outcome that a model compares."""

    negative: str | None
    """None stands for all levels but the positive one."""
    positive: str


@dataclass(frozen=True)
class Outcome:
    """The distinct values of a table's label, or of the left side of a formula."""

    name: str
    values: Sequence[Any]
    """In ascending order, as a message shows them."""
    numbers: Sequence[float] | None
    """The values as numbers, or None if any is a word."""

    @classmethod
    def of_table(cls, table: Table) -> Self:
        try:
            numbers = [float(label) for label in table.classes]
        except (TypeError, ValueError, OverflowError):
            numbers = None
        return cls(table.label, table.classes, numbers)

    @classmethod
    def of_frame(cls, frame: Frame) -> Self:
        (variable,) = frame.formula.outcomes
        if frame.is_factor(variable):
            return cls(variable.node.text, frame.factor(variable).levels, None)
        column = frame.numbers(variable.node)
        distinct, _ = column.ranked()
        numbers = [nearest_float(value, column.denominator) for value in distinct]
        shown = []
        for number, numerator in zip(numbers, distinct, strict=True):
            if numerator and not 0 < abs(number) < math.inf:  # beyond the range of doubles
                shown.append(f"{_SHOWN.divide(numerator, column.denominator).normalize(_SHOWN):g}")
            else:
                shown.append(f"{number:g}")
        return cls(variable.node.text, shown, numbers)

    def two_classes(
        self, positive: Any, negative: Any, index_of: Callable[[Any], int]
    ) -> tuple[int, int | None]:
        """The indices of the positive class and of the negative one, which is None for the rest.

        Of two classes the later one is positive, unless the user names one. `index_of` finds the
        class that the user names.
        """
        if positive is None and len(self.values) > 2:
            one_class = f"name one class with {Option('positive')} to compare it with the rest"
            raise self.wrong_family("binomial", one_class)
        positive_index, negative_index = class_indices(positive, negative, index_of)
        if len(self.values) == 2:
            negative_index = 1 - positive_index
        return positive_index, negative_index

    def wrong_family(self, family: str, *other_remedies: str) -> InputError:
        """The error for an outcome that the family does not fit, with the families that do."""
        folded = Counter(str(value).casefold() for value in self.values)
        alike = [value for value in self.values if folded[str(value).casefold()] > 1]
        respell = [f"spell {quoted_list(alike)} one way if they are the same"] if alike else []
        return InputError(
            f"the outcome {quoted(self.name)} has {len(self.values):,} values "
            f"({quoted_list(self.values, _VALUES_SHOWN)}), which do not fit the {family} family",
            remedies=[*respell, self.fitting_families(), *other_remedies],
        )

    def fitting_families(self) -> str:
        """Advice on which family fits these values."""
        poisson, count = Option("family", "poisson"), len(self.values)
        if count == 2:
            return f"two classes need {Option('family', 'binomial')}"
        several_classes = (
            f"{Option('family', 'ordinal')} if they are ranked, or "
            f"{Option('family', 'multinomial')} if they are classes"
        )
        if self.numbers is None:
            return f"pass {several_classes}"
        may_be_classes = count <= _MAX_CLASSES and all(number % 1 == 0 for number in self.numbers)
        if min(self.numbers) < 0:
            if may_be_classes:
                return f"pass {several_classes}"
            return "none fits a measurement with negative values, and least squares cannot diverge"
        if max(self.numbers) <= 1:
            return f"for proportions, give a binomial model with {Option('formula')}"
        if may_be_classes:
            return f"pass {poisson} if they are counts, {several_classes}"
        return f"pass {poisson}, which takes any numbers that are not negative"


def outcome_classes(frame: Frame, family: str) -> Factor:
    """A formula's outcome as two or more classes. Refuses one that looks like a measurement."""
    (variable,) = frame.formula.outcomes
    if not frame.is_factor(variable):
        column = frame.numbers(variable.node)
        distinct, _ = column.ranked()
        has_fractions = (distinct % column.denominator).any()
        is_measured = len(distinct) > 2 and has_fractions and family != "ordinal"
        if is_measured or len(distinct) > _MAX_CLASSES:
            raise Outcome.of_frame(frame).wrong_family(family)
    classes = frame.factor(variable)
    if len(classes.levels) < 2:
        raise TooFewOutcomes(
            f"the outcome {quoted(variable.node.text)} is {quoted(classes.levels[0])} in every row",
            remedies=["give rows of two classes"],
        )
    return classes


def are_proportions(frame: Frame) -> bool:
    """Whether the outcome's numbers are all from 0 to 1, and some are strictly in between."""
    (variable,) = frame.formula.outcomes
    if frame.is_factor(variable):
        return False
    numerators, one = frame.numbers(variable.node)
    return bool(numerators.min() >= 0 and numerators.max() <= one and (numerators % one).any())


def choose_classes(frame: Frame, positive: Any, negative: Any) -> tuple[Frame, Classes]:
    """The frame without the rows of any other class, and the two classes that are compared."""
    levels, codes = outcome_classes(frame, "binomial")
    node = frame.formula.outcomes[0].node
    declared: Sequence[Any] = ()
    if frame.is_text(node):
        declared = frame.table.source.column(frame.formula.columns[node.value]).categories
    positive_index, negative_index = Outcome.of_frame(frame).two_classes(
        positive,
        negative,
        lambda label: _index_of_level(levels, class_numbered(label, declared) or label),
    )
    if negative_index is None:
        return frame, Classes(None, levels[positive_index])
    if len(levels) > 2:
        takes_part = np.isin(codes, (positive_index, negative_index))
        frame = frame.only(np.flatnonzero(takes_part))
    return frame, Classes(levels[negative_index], levels[positive_index])


def _index_of_level(levels: list[str], label: Any) -> int:
    """Find a class as a table finds a label: by its spelling, its value, or in any letter case."""
    (wanted,) = as_levels([str(label).strip()], levels)
    if wanted in levels:
        return levels.index(wanted)
    folded = [level.casefold() for level in levels]
    if folded.count(wanted.casefold()) == 1:
        return folded.index(wanted.casefold())
    hint = did_you_mean(wanted, levels) or f"there are {quoted_list(levels)}"
    raise InputError(f"the outcome has no class {quoted(label)}; {hint}")


def is_positive(frame: Frame, classes: Classes) -> Flags:
    """For each row of the frame, whether it is in the positive class."""
    levels, codes = frame.factor(frame.formula.outcomes[0])
    return np.asarray(codes == levels.index(classes.positive))


def class_conditions(label: str, positive: Any, negative: Any) -> list[str]:
    """How a sentence says that a row is in the positive class, and in the negative one.

    >>> class_conditions("y", "ill", "well"), class_conditions("y", "ill", None)
    (['y=ill', 'y=well'], ['y=ill', 'y other than ill'])
    """
    rest = f"{label} other than {positive}" if negative is None else f"{label}={negative}"
    return [f"{label}={positive}", rest]
