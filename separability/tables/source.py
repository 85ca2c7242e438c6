"""The raw columns that every format gives, before any is chosen as the label or left out."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from separability.errors import InputError
from separability.evidence.reading import ReadSpec
from separability.points import Indices, Points
from separability.support.text import column_phrase
from separability.tables.cells.columns import SAMPLE, BadCell, Column, Numbers
from separability.tables.cells.labels import Coded, NestedCell
from separability.tables.cells.missing import MissingCodes, WithCodes
from separability.tables.cells.vectors import with_vectors
from separability.tables.feature_matrix import encode


def interpreted(column: Column, record: ReadSpec, vectors: bool = True) -> Column:
    """Read a raw column as vectors if its cells are such, and treat the `na_values` as missing.

    With `vectors=False`, cells such as "[1, 2]" stay text.
    """
    codes = MissingCodes(record.na_values, record.decimal) if record.na_values else None
    if vectors:
        column = with_vectors(column, codes.matches if codes else None)
    return WithCodes(column, codes) if codes else column


class RaggedLine(InputError):
    """The refusal of a line that has more or fewer cells than the others."""


class _UnusableColumn(InputError):
    """The refusal to read an `Unusable` column."""


class Unusable(Column):
    """A column that must be left out. Reading it raises an error with the given message."""

    def __init__(self, message: str) -> None:
        self.message = message

    def sample(self) -> list[Any]:
        return list(range(SAMPLE))  # so that it is never guessed to be the label

    def coded(self) -> Coded:
        raise _UnusableColumn(self.message)

    def numbers(self) -> Numbers:
        raise _UnusableColumn(self.message)


class Fault(NamedTuple):
    """Why a column cannot be read."""

    row: int
    """The first row at fault, or -1 if the whole column is."""
    problem: str
    is_word: bool = False
    """Whether the cell could be a category."""


@dataclass
class Survey:
    """What the feature columns hold, by position."""

    gaps: dict[int, Indices] = field(default_factory=dict)
    """The rows that miss a number, for each column that has some."""
    text: dict[int, Coded] = field(default_factory=dict)
    """The levels of each text column."""
    numbers: dict[int, Numbers] = field(default_factory=dict)
    """The values of each numeric column. A matrix or a stream leaves this empty."""
    faults: dict[int, Fault] = field(default_factory=dict)
    """The columns that cannot be read. They are in none of the other fields."""
    rounding: float = 0.0
    """The largest relative error with which a column's numbers were stored."""


@dataclass(eq=False)
class Source:
    """A table of raw columns. Subclasses hold one matrix, or read their rows in batches."""

    record: ReadSpec
    """How the data was read so far, as a certificate stores it."""
    count: int
    """The number of rows."""
    columns: Sequence[Column] = ()
    header: Sequence[str] = ()
    """The names of the columns, if they have any."""
    line_of: Callable[[Indices], Indices] | None = None
    """Maps rows to their lines in a text file or their rows in a sheet; None for other data."""
    notes: list[str] = field(default_factory=list)
    """Short phrases that tell the user how the data was read."""
    warnings: list[str] = field(default_factory=list)
    usual_label: int | None = None
    """The column in which the format puts the label by convention."""
    index_columns: Collection[int] = ()
    """Columns that the format marks as an index; they are used only when they are named."""
    untyped_columns: Collection[int] = ()
    """Columns that come from the names of folders, so that their strings may well be numbers."""
    label_source: "Source | None" = None
    """A second source that holds the labels, where they are not among the columns."""

    @property
    def in_memory(self) -> bool:
        return self.record.format == "arrays"

    @property
    def row_word(self) -> str:
        """What messages call a row: "line" in a text file, and "row" anywhere else."""
        return "row" if self.line_of is None or self.record.format == "excel" else "line"

    def column(self, position: int) -> Column:
        """One raw column, by its position from 0."""
        return self.columns[position]

    def read_column(self, position: int) -> Column:
        """One column, read as vectors if its cells are such, and with the `na_values` missing."""
        return interpreted(self.column(position), self.record)

    def place(self, row: int) -> str:
        """Name a row for a message, such as "line 7"."""
        if self.line_of is None:
            return f"row {row} (counting from 0)"
        return f"{self.row_word} {self.line_of(np.array([row]))[0]}"

    def cell(self, row: int, position: int) -> str:
        """Name a cell for a message, such as "line 7, column 'age'"."""
        if self.in_memory and not self.header:
            return f"row {row}, column {position} (counting from 0)"
        return f"{self.place(row)}, {column_phrase(self.header, position)}"

    def reference(self, position: int) -> str | int:
        """The value by which an option can name this column: a simple name, or else a position."""
        name = self.header[position] if self.header else ""
        if name.isidentifier() or (name.isascii() and name.isdecimal()):
            return name
        # A name wins over a position, and pandas names columns 0, 1, 2.
        return f"column {position + 1}" if str(position + 1) in self.header else position + 1

    def fault(self, cell: BadCell | NestedCell, position: int) -> Fault:
        """The fault of the column at this position, in which this cell is no number."""
        is_word = isinstance(cell, BadCell) and cell.is_word
        return Fault(cell.row, f"{self.cell(cell.row, position)} {cell.reason}", is_word)

    def survey(self, unused: Collection[int], categorical: Collection[int]) -> Survey:
        """Read every column but the `unused`."""
        found = Survey()
        for j in range(self.record.width):
            if j in unused:
                continue
            try:
                column = interpreted(self.column(j), self.record, vectors=j not in categorical)
                if j in categorical or column.is_text():
                    found.text[j] = column.levels()
                    continue
                found.numbers[j] = numbers = column.numbers()
            except (BadCell, NestedCell) as cell:
                found.faults[j] = self.fault(cell, j)
                continue
            except _UnusableColumn as error:
                found.faults[j] = Fault(-1, str(error))
                continue
            if len(numbers.missing):
                found.gaps[j] = numbers.missing
            found.rounding = max(found.rounding, numbers.rounding)
        return found

    def points(self, record: ReadSpec, found: Survey, kept: Indices | None) -> Points:
        """Encode the feature columns that `record` lists, in the `kept` rows or else in all."""
        return encode({**found.numbers, **found.text}, record, self.count, kept)
