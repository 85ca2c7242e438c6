"""What the regressions have in common."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from separability.errors import InputError
from separability.evidence.formula.terms import MAX_DESIGN_ENTRIES, check_size, width
from separability.evidence.formula.variables import Variable
from separability.families import Family
from separability.features.formula import Design, Factor, Frame
from separability.points import Indices
from separability.points.integers import IntegerPoints
from separability.support.text import quoted, quoted_list

NONE: Indices = np.arange(0)
_MOST_CLASSES = 200


class Regression(Family):
    """A model's signed rows. The first `absorbed` columns are fixed effects; the rest have `names`.

    A signed row says that its owner's outcome is at least as likely as one of the `alternatives`,
    or that its owner ranks at least as high as another row.
    """

    name: ClassVar[str]
    has_intercept: ClassVar[bool] = True
    can_drop_rows: ClassVar[bool] = False
    """Whether leaving out the separated rows leaves the likelihood's supremum as it is."""
    points: IntegerPoints
    owners: Indices
    equalities: Indices = NONE
    """Signed rows that stand for both z and -z."""
    alternatives: Sequence[str] = ()
    against: Indices = NONE
    """For each signed row, one of the `alternatives`, where the family has them."""
    others: Indices = NONE
    """For each signed row, the row that its owner is compared with, where the family ranks rows."""
    ranking: tuple[str, str] = ("", "")
    """What to call an owner, and that other row."""
    _signed: IntegerPoints

    def __init__(self, frame: Frame) -> None:
        self.frame, self.design = frame, Design(frame, self.has_intercept)
        self.points, self.names = self.design.points, self.design.names
        self.intercept = () in self.design.terms
        self.term_of = [
            k if term else -1
            for k, term in enumerate(self.design.terms)
            for _ in range(width(term))
        ]
        """For each named column, the index of its term; -1 for an intercept or a threshold."""

    @property
    def signed(self) -> IntegerPoints:
        return self._signed

    @property
    def absorbed(self) -> int:
        return self.signed.shape[1] - len(self.names)

    def observations(self, signed_rows: Indices) -> Indices:
        """The rows that are separated if these signed rows are strict."""
        return np.unique(self.owners[signed_rows])

    def comparisons(self, signed_rows: Indices) -> list[str]:
        """What these strict signed rows compare, in words, where rows cannot just be dropped."""
        return []

    def term_name(self, column: int) -> str:
        """The term that a column of the signed rows belongs to."""
        term = self.design.terms[self.term_of[column - self.absorbed]]
        return ":".join(coding.variable.node.text for coding in term)

    def _check_size(self, signed_rows: int, remedy: str) -> None:
        each = 2 * -(-len(self.points.values) // self.points.shape[0])
        check_size(signed_rows * each, MAX_DESIGN_ENTRIES, "entries in its signed rows", remedy)

    def _compare(self, owners: Indices, others: Indices) -> None:
        """Take the differences of these rows as the signed rows."""
        self.owners, self.others, order = owners, others, np.arange(len(owners))
        parts = [(order, owners, np.ones_like(order)), (order, others, -np.ones_like(order))]
        differences = IntegerPoints.summing(parts, len(order), [1] * self.points.shape[0])
        self._signed = differences @ self.points


def outcome_classes(frame: Frame, variable: Variable, family: str) -> Factor:
    """An outcome as two or more classes."""
    if not frame.is_factor(variable):
        exact = frame.numbers(variable.node)
        values = exact.ranked()[0]
        is_measured = len(values) > 2 and family != "ordinal" and (values % exact.bottom).any()
        if is_measured or len(values) > _MOST_CLASSES:
            raise misfit(frame, variable, family)
    found = frame.factor(variable)
    if len(found.levels) < 2:
        raise InputError(
            f"the outcome {quoted(variable.node.text)} is {quoted(found.levels[0])} in every row; "
            "give rows of two classes"
        )
    return found


def misfit(frame: Frame, variable: Variable, family: str) -> InputError:
    """The message for an outcome that is not of this family."""
    if frame.is_factor(variable):
        values, numbers = frame.factor(variable).levels, None
    else:
        exact = frame.numbers(variable.node)
        numbers = [top / exact.bottom for top in exact.ranked()[0]]
        values = [f"{number:g}" for number in numbers[:4]] + [""] * (len(numbers) - 4)
    return InputError(
        f"the outcome {quoted(variable.node.text)} has {len(values):,} values "
        f"({quoted_list(values, 4)}), which do not fit the {family} family; "
        f"{fitting_families(len(values), numbers)}"
    )


def fitting_families(count: int, numbers: Sequence[float] | None) -> str:
    """Advice for an outcome of so many values, which are these numbers or else words."""
    if count == 2:
        return "two classes need --family binomial"
    classes = "--family ordinal if they are ranked, or --family multinomial if they are classes"
    if numbers is None:
        return f"pass {classes}"
    are_whole = all(number % 1 == 0 for number in numbers)
    if min(numbers) < 0:
        if are_whole and count <= _MOST_CLASSES:
            return f"pass {classes}"
        return "none fits a measurement with negative values, and least squares cannot diverge"
    if max(numbers) <= 1:
        return "for proportions, write the outcome as cbind(successes, failures)"
    if are_whole and count <= _MOST_CLASSES:
        return f"pass --family poisson if they are counts, {classes}"
    return "pass --family poisson, which takes any numbers that are not negative"
