"""Which rows and columns of a source take part, once missing cells and counts are dealt with."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from separability.errors import InputError
from separability.points import Indices
from separability.support.text import column_phrase, counted, quoted, quoted_list
from separability.tables.cells import numbers as spelling
from separability.tables.cells.arrays import EXACT_INTEGERS
from separability.tables.cells.missing import spelled_codes
from separability.tables.column_names import find_column, find_columns
from separability.tables.options import ReadOptions
from separability.tables.source import Source, Survey


class Selection:
    """Narrows a source step by step, and notes all that it leaves out."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        if not source.count:
            raise InputError("there are no rows of data; give at least one row of each class")
        if options.na_values:
            source.record = replace(source.record, na_values=spelled_codes(options.na_values))
        self.source, self.options, self.record = source, options, source.record
        self.notes, self.warnings = list(source.notes), list(source.warnings)
        self.chosen = find_columns(source, options.columns, "--columns")
        self.unused = find_columns(source, options.drop, "--drop")
        self.unused |= set(source.index_columns) - self.chosen
        self.categorical = find_columns(source, options.categorical, "--categorical")
        self.found = Survey()
        self.kept: Indices | None = None
        self.counts: NDArray[np.int64] | None = None
        self._required: list[tuple[Indices, Callable[[int], str]]] = []
        if options.counts is not None:
            position = find_column(source, options.counts, "--counts")
            self.record = replace(self.record, counts=position)
            self.counts = _read_counts(source, position)
            self.require(np.flatnonzero(self.counts < 0), lambda row: source.cell(row, position))
            self.notes.append(f"counts in {column_phrase(source.header, position)}")

    @property
    def count(self) -> int:
        """The number of rows that are kept."""
        return self.source.count if self.kept is None else len(self.kept)

    def zeros(self, position: int) -> int:
        """How many rows have a count of 0 in this column; 0 if it holds no counts."""
        try:
            return int(np.count_nonzero(_read_counts(self.source, position) == 0))
        except InputError:
            return 0

    def require(self, missing: Indices, place: Callable[[int], str]) -> None:
        """These rows miss a cell that they cannot do without, and `place` names it."""
        self._required.append((missing, place))

    def survey(self) -> None:
        """Read the columns that are neither left out nor the label, the counts or the ids."""
        source, record = self.source, self.record
        roles = [j for j in (record.label, record.counts, record.ids) if j is not None]
        if len(set(roles)) < len(roles):
            raise InputError("--counts names the label's column; name the column of counts")
        if self.chosen:
            self.unused |= set(range(record.width)) - self.chosen
        self.unused -= set(roles)
        if self.unused:
            self.notes.append(f"{column_phrase(source.header, *sorted(self.unused))} left out")
        self.found = source.survey(self.unused | set(roles), self.categorical)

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
            self._drop(list(gaps))

    def _drop(self, positions: Collection[int]) -> None:
        self.unused.update(positions)
        for j in positions:
            del self.found.gaps[j]
            self.found.numbers.pop(j, None)

    def drop_rows(self) -> None:
        """Keep the complete rows whose count is not 0, and finish the record."""
        count, found = self.source.count, self.found
        gaps = [*found.gaps.values(), *(rows for rows, _ in self._required if len(rows))]
        lost = np.zeros(0, np.intp)
        if gaps or self.counts is not None:
            wanted = np.ones(count, bool) if self.counts is None else self.counts != 0
            if not wanted.any():
                raise InputError("every count is 0, so no row is left; name another with --counts")
            self._note(np.flatnonzero(~wanted), "row", "with a count of 0 left out")
            complete = wanted.copy()
            for rows in gaps:
                complete[rows] = False
            if len(lost := np.flatnonzero(wanted & ~complete)):
                self._allow_incomplete(lost, wanted, bool(complete.any()))
            if not complete.all():
                self.kept = np.flatnonzero(complete)
                self.counts = None if self.counts is None else self.counts[self.kept]
        kept = self.kept
        levels = {
            j: tuple(names if kept is None else (names[i] for i in np.unique(codes[kept])))
            for j, (names, codes) in found.text.items()
        }
        self.record = replace(
            self.record,
            dropped=tuple(sorted(self.unused)),
            levels=levels,
            vectors={j: n.values.shape[1] for j, n in found.numbers.items() if n.values.ndim > 1},
            drop_rows=bool(len(lost)),
        )

    def _allow_incomplete(self, lost: Indices, wanted: NDArray[np.bool_], some_left: bool) -> None:
        if self.options.missing != "drop-rows":
            problem, remedy = self._first_gap(wanted)
            extent = f"; {len(lost):,} rows are incomplete" * (len(lost) > 1)
            raise InputError(f"{problem}{extent}; fill it in or pass {remedy}")
        if not some_left:
            raise InputError("every row is incomplete, so none is left; try --missing drop-columns")
        self._note(lost, "incomplete row", "left out")

    def _first_gap(self, wanted: NDArray[np.bool_]) -> tuple[str, str]:
        """The first missing cell that matters, and the flags that deal with it."""
        for rows, place in self._required:
            if len(rows := rows[wanted[rows]]):
                return f"{place(int(rows[0]))} is missing or not finite", "--missing drop-rows"
        gaps = ((rows[wanted[rows]], j) for j, rows in self.found.gaps.items())
        row, j = min((int(rows[0]), j) for rows, j in gaps if len(rows))
        mark = self.record.na_values[0] if self.record.na_values else "?"
        return (
            f"{self.source.cell(row, j)} is missing (empty, NaN or a mark such as {quoted(mark)})",
            "--missing drop-rows or --missing drop-columns",
        )

    def _note(self, rows: Indices, noun: str, outcome: str) -> None:
        if len(rows):
            source = self.source
            shown = rows if source.line_of is None else source.line_of(rows)
            word = source.place(0).split()[0] + "s" * (len(rows) > 1)
            self.notes.append(
                f"{counted(len(rows), noun)} {outcome} ({word} {quoted_list(shown.tolist())})"
            )


def _read_counts(source: Source, position: int) -> NDArray[np.int64]:
    """The count of each row; -1 where it is missing."""
    values, codes = source.read_column(position).coded()
    counts = [_count(value, source.record.decimal) for value in values]
    if None in counts:
        row = int(np.array([count is None for count in counts])[codes].argmax())
        raise InputError(
            f"{source.cell(row, position)} is {quoted(values[codes[row]])}, which is no count; "
            "--counts needs whole numbers of at least 0"
        )
    if sum(filter(None, counts)) > EXACT_INTEGERS:
        raise InputError("the counts add up to more than 2^53; name another column with --counts")
    return np.array(counts, np.int64)[codes]


def _count(cell: Any, decimal: str) -> int | None:
    if spelling.kind(cell) == "nothing":
        return -1
    if not isinstance(cell, spelling.NUMBER_TYPES):
        cell = spelling.plain_number(spelling.as_text(cell), decimal)
    if cell is None or spelling.is_infinite(cell):
        return None
    top, bottom = spelling.ratio(cell)
    return top if bottom == 1 and top >= 0 else None
