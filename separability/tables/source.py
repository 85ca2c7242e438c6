"""What every reader hands over: columns, before any is chosen as the label or left out."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from separability.errors import InputError
from separability.evidence.reading import ReadSpec
from separability.points import Indices, Points
from separability.support.text import column_phrase, flag_value
from separability.tables.cells.columns import SAMPLE, BadCell, Column, Numbers
from separability.tables.cells.labels import Coded, NestedCell
from separability.tables.cells.missing import MissingCodes, WithCodes
from separability.tables.cells.vectors import with_vectors
from separability.tables.feature_matrix import encode


def interpreted(column: Column, record: ReadSpec, vectors: bool = True) -> Column:
    """A column with its `vectors` found, and with the record's codes as missing cells."""
    codes = MissingCodes(record.na_values, record.decimal) if record.na_values else None
    if vectors:
        column = with_vectors(column, codes.matches if codes else None)
    return WithCodes(column, codes) if codes else column


class Unusable(Column):
    """A column that can only be left out."""

    def __init__(self, message: str) -> None:
        self.message = message

    def sample(self) -> list[Any]:
        return list(range(SAMPLE))  # so that it is never guessed to be the label

    def coded(self) -> Coded:
        raise InputError(self.message)

    def numbers(self) -> Numbers:
        raise InputError(self.message)


@dataclass
class Survey:
    """What the feature columns hold, by position."""

    gaps: dict[int, Indices] = field(default_factory=dict)
    """The rows that miss a number, for each column that has some."""
    text: dict[int, Coded] = field(default_factory=dict)
    numbers: dict[int, Numbers] = field(default_factory=dict)
    rounding: float = 0.0


@dataclass(eq=False)
class Source:
    """A table held column by column. Subclasses hold theirs in other ways."""

    record: ReadSpec
    count: int
    columns: Sequence[Column] = ()
    header: Sequence[str] = ()
    line_of: Callable[[Indices], Indices] | None = None
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    usual_label: int | None = None
    """Where the format puts the label by convention."""
    index_columns: Collection[int] = ()
    """Columns that the format marks as row labels; they are used only when they are named."""
    label_source: "Source | None" = None
    """Holds the labels, where they are not among the columns."""

    @property
    def in_memory(self) -> bool:
        return self.record.format == "arrays"

    @property
    def row_word(self) -> str:
        """What messages call a row: "line" in a text file, and "row" anywhere else."""
        return "row" if self.line_of is None or self.record.format == "excel" else "line"

    def column(self, position: int) -> Column:
        return self.columns[position]

    def read_column(self, position: int) -> Column:
        """A column with its vectors found, and with the user's codes as missing cells."""
        return interpreted(self.column(position), self.record)

    def place(self, row: int) -> str:
        """A row as a person would look for it."""
        if self.line_of is None:
            return f"row {row} (counting from 0)"
        return f"{self.row_word} {self.line_of(np.array([row]))[0]}"

    def cell(self, row: int, position: int) -> str:
        """A cell as a person would look for it."""
        if self.in_memory and not self.header:
            return f"row {row}, column {position} (counting from 0)"
        return f"{self.place(row)}, {column_phrase(self.header, position)}"

    def refusal(self, fault: BadCell, position: int) -> InputError:
        """The message for a cell that is no number."""
        remedy, name = "", flag_value(self.header, position)
        if fault.is_word:
            remedy = f"; correct it, or pass --drop {name} or --categorical {name}"
            remedy += ", or --na-values if it means a missing value"
            if fault.row == 0 and not self.header and self.line_of:
                remedy += ", or --header if this line names the columns"
        return InputError(f"{self.cell(fault.row, position)} {fault.reason}{remedy}")

    def survey(self, unused: Collection[int], categorical: Collection[int]) -> Survey:
        """Look at every cell of the feature columns. Raises on the first that is bad."""
        found, faults = Survey(), []
        for j in range(self.record.width):
            if j in unused:
                continue
            column = interpreted(self.column(j), self.record, vectors=j not in categorical)
            try:
                if j in categorical or column.is_text():
                    found.text[j] = column.levels()
                    continue
                found.numbers[j] = numbers = column.numbers()
            except BadCell as fault:
                faults.append((fault.row, j, fault))
                continue
            except NestedCell as fault:
                raise InputError(f"{self.cell(fault.row, j)} {fault.reason}") from None
            if len(numbers.missing):
                found.gaps[j] = numbers.missing
            found.rounding = max(found.rounding, numbers.rounding)
        if faults:
            _, j, first = min(faults)
            raise self.refusal(first, j)
        return found

    def points(self, record: ReadSpec, found: Survey, kept: Indices | None) -> Points:
        """The features of `record` in the rows that are kept."""
        return encode({**found.numbers, **found.text}, record, self.count, kept)
