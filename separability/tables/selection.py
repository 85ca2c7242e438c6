"""Which rows and columns of a source take part, given the options and the missing cells."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from separability.errors import InputError, Option, option_name
from separability.evidence.reading import ReadSpec
from separability.points import Indices, Points
from separability.support.text import column_phrase, counted, listing, quoted, quoted_list
from separability.tables.cells import numbers as spelling
from separability.tables.cells.arrays import EXACT_INTEGERS
from separability.tables.cells.missing import spelled_codes
from separability.tables.column_names import find_column, find_columns
from separability.tables.options import ReadOptions
from separability.tables.source import Source, Survey

DROP_ROWS = Option("missing", "drop-rows")
DROP_COLUMNS = Option("missing", "drop-columns")


class Selection:
    """The rows and columns of a source that are still in use, with notes on what was left out.

    The stages of reading call `survey`, `drop_columns`, `refusal.require_readable` and `drop_rows`,
    in that order. Columns are known by their position in the source, from 0.
    """

    def __init__(self, source: Source, options: ReadOptions) -> None:
        if not source.count:
            raise InputError("there are no rows of data; give at least one row of each class")
        if options.na_values:
            source.record = replace(source.record, na_values=spelled_codes(options.na_values))
        self.source, self.options = source, options
        self.record = source.record
        """The choices made so far, as a certificate stores them."""
        self.notes, self.warnings = list(source.notes), list(source.warnings)
        self.chosen = self._named_by("columns")
        """The only columns to use as features. If it is empty, all may be used."""
        self.unused = self._named_by("drop")
        """The columns that are left out."""
        self.unused |= set(source.index_columns) - self.chosen
        self.categorical = self._named_by("categorical")
        self.found = Survey()
        """What the feature columns hold. It is empty until `survey` is called."""
        self.kept: Indices | None = None
        """The rows that are kept, or None if all are."""
        self.counts: NDArray[np.int64] | None = None
        """How many observations each row stands for, if a column says so."""
        self._all_counts = self.counts
        self.required: list[tuple[Indices, Callable[[int], str]]] = []
        """For each column that cannot be dropped: its missing rows, and how to name such a cell."""
        self.needed: set[int] = set()
        """The columns that no option can leave out, since a formula names them."""
        self.incomplete_columns: list[int] = []
        """The columns that were left out because the option `missing` says so."""
        if options.counts is not None:
            position = find_column(source, options.counts, Option("counts"))
            self.record = replace(self.record, counts=position)
            self.counts = self._all_counts = read_counts(source, position)
            self.require(np.flatnonzero(self.counts < 0), lambda row: source.cell(row, position))
            self.notes.append(f"counts in {column_phrase(source.header, position)}")

    def _named_by(self, option: str) -> set[int]:
        wanted = getattr(self.options, option)
        return find_columns(self.source, wanted, Option(option)) if wanted else set()

    @property
    def count(self) -> int:
        """The number of rows that are kept."""
        return self.source.count if self.kept is None else len(self.kept)

    def require(self, missing: Indices, place: Callable[[int], str]) -> None:
        """Mark the rows that miss a cell whose column cannot be dropped, such as the label.

        `place` takes one of the `missing` rows, and names its cell for a message.
        """
        if len(missing):
            self.required.append((missing, place))

    @property
    def not_features(self) -> list[int]:
        """The columns of the label, the counts and the ids."""
        record = self.record
        return [j for j in (record.label, record.counts, record.ids) if j is not None]

    def survey(self) -> None:
        """Read every feature column, as numbers or as text, and find its missing cells."""
        source, record, not_features = self.source, self.record, self.not_features
        if len(set(not_features)) < len(not_features):
            raise InputError(
                f"{option_name('counts')} names the label's column; name the column of counts"
            )
        if self.chosen:
            self.unused |= set(record.features()) - self.chosen
        self.unused -= set(not_features)
        if self.unused:
            self.notes.append(f"{column_phrase(source.header, *sorted(self.unused))} left out")
        self.found = source.survey(self.unused | set(not_features), self.categorical)

    def drop_columns(self) -> None:
        """Leave out a file's empty columns and, if asked, all columns that miss a number."""
        source, gaps = self.source, self.found.gaps
        if source.line_of is not None:  # spreadsheets leave many empty columns behind
            empty = [j for j, rows in gaps.items() if len(rows) == source.count]
            self._drop(empty)
            if named := [j for j in empty if not source.header or source.header[j]]:
                columns = column_phrase(source.header, *named)
                self.warnings.append(f"{columns} left out: no row has a value")
        if self.options.missing == "drop-columns" and gaps:
            self.notes.append(f"{column_phrase(source.header, *gaps)} left out for missing values")
            self.incomplete_columns = list(gaps)
            self._drop(self.incomplete_columns)

    def _drop(self, positions: Collection[int]) -> None:
        self.unused.update(positions)
        for j in positions:
            del self.found.gaps[j]
            self.found.numbers.pop(j, None)

    def drop_rows(self) -> None:
        """Leave out the incomplete rows and those whose count is 0. The record is then final."""
        has_incomplete_rows = self._keep_complete_rows()
        found, kept = self.found, self.kept
        if not (has_incomplete_rows or self.unused or found.text or found.numbers):
            return  # a whole matrix, whose record needs no change
        levels_in_use = {
            j: tuple(names if kept is None else (names[i] for i in np.unique(codes[kept])))
            for j, (names, codes) in found.text.items()
        }
        vector_lengths = {
            j: column.values.shape[1]
            for j, column in found.numbers.items()
            if column.values.ndim > 1
        }
        self.record = replace(
            self.record,
            dropped=tuple(sorted(self.unused)),
            levels=levels_in_use,
            vectors=vector_lengths,
            drop_rows=has_incomplete_rows,
        )

    def numeric_part(self) -> tuple[Points | None, ReadSpec]:
        """The features without the text columns, or None if none are left, and their record."""
        record = replace(
            self.record, levels={}, dropped=(*self.record.dropped, *self.record.levels)
        )
        if not record.features():
            return None, record
        return self.source.points(record, self.found, self.kept), record

    def observed(self) -> NDArray[np.bool_]:
        """Which rows of the source have a count other than 0."""
        counts = self._all_counts
        return np.ones(self.source.count, bool) if counts is None else counts != 0

    def complete(self) -> NDArray[np.bool_]:
        """Which of the observed rows miss no cell."""
        complete = self.observed()
        for rows in (*self.found.gaps.values(), *(rows for rows, _ in self.required)):
            complete[rows] = False
        return complete

    def gaps_phrase(self, rows: NDArray[np.bool_] | None = None) -> str:
        """The columns that miss cells in these rows, emptiest first, as the end of a sentence."""
        gaps = self.found.gaps
        counts = {j: len(gaps[j]) if rows is None else int(rows[gaps[j]].sum()) for j in gaps}
        parts = [
            f"{column_phrase(self.source.header, j)} ({counted(counts[j], 'row')})"
            for j in sorted(counts, key=lambda j: -counts[j])
            if counts[j]
        ]
        return f" in {listing(parts)}" if parts else ""

    def _keep_complete_rows(self) -> bool:
        """Set `kept`, and return whether any row was left out for a missing cell."""
        if not (self.found.gaps or self.required) and self.counts is None:
            return False
        observed, complete = self.observed(), self.complete()
        if not observed.any():
            raise InputError(
                f"every count is 0, so no row is left; name another with {Option('counts')}"
            )
        self._note_rows(np.flatnonzero(~observed), "row", "with a count of 0 left out")
        incomplete = np.flatnonzero(observed & ~complete)
        assert self.options.missing == "drop-rows" or not len(incomplete)
        self._note_rows(incomplete, "incomplete row", "left out")
        if not complete.all():
            self.kept = np.flatnonzero(complete)
            self.counts = None if self.counts is None else self.counts[self.kept]
        return len(incomplete) > 0

    def _note_rows(self, rows: Indices, noun: str, outcome: str) -> None:
        """Add a note such as "2 incomplete rows left out (lines 3, 7)", if there are any rows."""
        if not len(rows):
            return
        source = self.source
        numbers = rows if source.line_of is None else source.line_of(rows)
        word = f"{source.row_word}s" if len(rows) > 1 else source.row_word
        self.notes.append(
            f"{counted(len(rows), noun)} {outcome} ({word} {quoted_list(numbers.tolist())})"
        )


def read_counts(source: Source, position: int) -> NDArray[np.int64]:
    """Read a column as the count of each row, with -1 where the count is missing."""
    values, codes = source.read_column(position).coded()
    counts = [_count(value, source.record.decimal) for value in values]
    if None in counts:
        row = int(np.array([count is None for count in counts])[codes].argmax())
        raise InputError(
            f"{source.cell(row, position)} is {quoted(values[codes[row]])}, which is no count; "
            f"{option_name('counts')} needs whole numbers of at least 0"
        )
    if sum(filter(None, counts)) > EXACT_INTEGERS:
        raise InputError(
            f"the counts add up to more than 2^53; name another column with {Option('counts')}"
        )
    return np.array(counts, np.int64)[codes]


def _count(cell: Any, decimal: str) -> int | None:
    """The count in a cell: -1 if it is missing, and None if it is no whole number from 0 up."""
    if spelling.kind(cell) == "nothing":
        return -1
    if not isinstance(cell, spelling.NUMBER_TYPES):
        cell = spelling.plain_number(spelling.as_text(cell), decimal)
    if cell is None or spelling.is_infinite(cell):
        return None
    numerator, denominator = spelling.ratio(cell)
    return numerator if denominator == 1 and numerator >= 0 else None
