"""The data of a comparison, in the forms that the solver and the `theory` package each take."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from separability.errors import InputError
from separability.features.networks.standardize import STANDARDIZED, StandardizedPoints
from separability.points import ArrayPoints, Points, Signs, dense, rational_points
from separability.questions.synthetic import built_in
from separability.support.text import counted, quoted
from separability.support.validation import require_memory
from separability.tables.table import Table, TwoClasses
from theory import Dataset, PointInBothClasses, TheoryError

_BYTES_PER_DOUBLE = 48  # a `Dataset` keeps several scaled copies of the points
_BYTES_PER_FRACTION = 400


@dataclass(frozen=True, eq=False)
class Subject:
    """Two disjoint classes: `points` and `signs` for the solver, and `data` for the theory."""

    name: str
    points: Points
    signs: Signs
    data: Dataset
    classes: str
    """The two classes, in words."""
    notes: tuple[str, ...] = ()
    """What was guessed in reading the data."""

    @classmethod
    def built_in(cls, name: str) -> Self:
        """A built-in data set, such as "rings:100"."""
        values, signs = built_in(name)
        with as_input_errors():
            return cls(name, ArrayPoints(values), signs, Dataset(values, signs), _sizes(signs))

    @classmethod
    def of(cls, name: str, question: TwoClasses) -> Self:
        """Two classes of a table. Raises `InputError` if one point is in both."""
        points, values = _in_memory(question.points)
        try:
            data = Dataset(values, question.signs)
        except PointInBothClasses as clash:
            raise InputError(
                f"{_row_names(question.table, clash.rows)} hold the same point in both classes, so "
                "δ = 0 and no network separates them; remove or relabel one of the two"
            ) from None
        names = question.table.classes
        negative = "the rest" if question.negative is None else quoted(names[question.negative])
        classes = _sizes(question.signs, quoted(names[question.positive]), negative)
        return cls(name, points, question.signs, data, classes, question.table.notes)

    def standardized(self) -> Self:
        """A copy of this data set whose columns have mean 0 and deviation 1."""
        points, values = _in_memory(StandardizedPoints(self.points))
        data, notes = Dataset(values, self.signs), (*self.notes, STANDARDIZED)
        return replace(self, points=points, data=data, notes=notes)


@contextmanager
def as_input_errors() -> Iterator[None]:
    """Turn a `TheoryError` raised inside the block into an `InputError`."""
    try:
        yield
    except TheoryError as error:
        raise InputError(str(error)) from None


def _sizes(signs: Signs, positive: str = "positive", negative: str = "negative") -> str:
    first, second = (counted(int((signs == sign).sum()), "row") for sign in (1, -1))
    return f"{positive} ({first}) against {negative} ({second})"


def _in_memory(points: Points) -> tuple[Points, Any]:
    """The points for the solver, and their values: doubles if those are exact, else `Fraction`s.

    Exact rows are kept, since thousands of proofs would otherwise parse them again and again.
    """
    count, columns = points.shape
    rounded = points.relative_error or np.any(points.absolute_error)
    size = count * columns * (_BYTES_PER_FRACTION if rounded else _BYTES_PER_DOUBLE)
    require_memory(size, "the exact data", "use fewer rows or columns")
    if not rounded:
        return points, dense(points.floats(slice(None)))
    rows = points.exact(np.arange(count))
    return rational_points(rows), rows.fractions()


def _row_names(table: Table, rows: tuple[int, int]) -> str:
    numbered = "rows {} and {}".format(*table.source_rows(rows))
    if (lines := table.lines(rows)) is None:
        return f"{numbered} (counted from 0)"
    return f"lines {lines[0]} and {lines[1]} (data {numbered}, counted from 0)"
