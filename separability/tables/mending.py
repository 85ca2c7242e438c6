"""Finding one set of options with which a faulty table can be read, and that loses little of it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from separability.errors import InputError, Option
from separability.points import Indices
from separability.points.base import Flags
from separability.tables.cells import numbers as spelling
from separability.tables.cells.labels import Labels
from separability.tables.cells.missing import MissingCodes, spelled_codes
from separability.tables.column_names import MAX_GUESSED_CLASSES
from separability.tables.matrix_source import MatrixSource
from separability.tables.selection import DROP_COLUMNS, DROP_ROWS, Selection

_MAX_NAMED_COLUMNS = 20
"""No more columns than this are left out by name for their missing cells."""
_MAX_STRAY_WORDS = 5
"""A column of measurements with more different words than this is left out."""
_NO_VALUE = re.compile(
    r"(?i)unk(nown)?|missing|refused|nil|n[./]?[ad]\.?|no[t ].*|#.*[!?]|\?+|-+|[+\-−]?inf(inity)?"
)
"""Words that usually stand where a measurement could not be made."""


@dataclass
class Mending:
    """What to do so that a table can be read. Columns are given by their position."""

    categorical: list[int] = field(default_factory=list)
    na_values: list[str] = field(default_factory=list)
    drop: list[int] = field(default_factory=list)
    missing: Option | None = None
    lost_rows: int = 0
    """The number of rows that are then left out."""

    def options(self, selection: Selection) -> list[Option]:
        """The options to add.

        An option that takes a list also repeats the user's own items, since it replaces them.
        """
        reference, given = selection.source.reference, selection.options
        given = replace(given, drop=[name for name in given.drop if not isinstance(name, Option)])
        lists: dict[str, list[Any]] = {
            "drop": [reference(j) for j in sorted(self.drop)],
            "categorical": [reference(j) for j in self.categorical],
            "na_values": self.na_values,
        }
        options = [Option(key, [*getattr(given, key), *new]) for key, new in lists.items() if new]
        if self.missing is not None and self.missing.value != given.missing:
            options.append(self.missing)
        return options


class Mender:
    """Chooses a `Mending` for a selection whose columns have been surveyed.

    If the label column is known, `labellings` holds only its labels. Otherwise it holds the labels
    of each column that could be the label.
    """

    def __init__(
        self, selection: Selection, labellings: Sequence[Labels], knows_label: bool
    ) -> None:
        self.selection, self.labellings, self.knows_label = selection, labellings, knows_label
        self.usable = selection.observed()
        """The rows that are kept if no feature has a missing cell."""
        for rows, _ in selection.required:
            self.usable[rows] = False

    def mending(self, suspects: Sequence[int], codes: Sequence[str] = ()) -> Mending | None:
        """A way to read the table, or None if options are not enough.

        If it can, it also leaves out the columns `suspects`, and reads the `codes` as missing.
        """
        mending = self._completed(Mending(drop=list(suspects), na_values=list(codes)))
        if mending is None and (suspects or codes):
            return self._completed(Mending())
        return mending

    def _completed(self, mending: Mending) -> Mending | None:
        """Add to a mending what else the table needs, or return None if options are not enough."""
        for position in sorted(set(self.selection.found.faults) - set(mending.drop)):
            self._mend_cells(mending, position)
        gaps = self._gaps_after(mending)
        if not self.can_drop(mending.drop):
            return None
        # Rows are left out before columns are, as long as half the rows and every class remain.
        # Only if that fails may more rows be lost.
        for keep_most in (True, False):
            for columns, complete in self._without_emptiest(gaps, mending.drop):
                if self.are_enough_rows(complete, keep_most):
                    return self._with_missing(mending, columns, complete)
            if self.can_drop_columns(gaps, mending.drop):
                return replace(mending, missing=DROP_COLUMNS)
        return None

    def trial(self, mending: Mending) -> Selection:
        """A copy of the selection with the mending applied, and its columns surveyed again."""
        given, trial = self.selection, copy(self.selection)
        codes = (*given.record.na_values, *spelled_codes(mending.na_values))
        trial.source = copy(given.source)
        trial.source.record = replace(given.source.record, na_values=codes)
        trial.record = replace(given.record, na_values=codes)
        trial.unused = {*given.unused, *mending.drop}
        trial.categorical = {*given.categorical, *mending.categorical}
        trial.options, trial.notes = replace(given.options, missing="drop-rows"), []
        trial.survey()
        return trial

    def can_drop(self, positions: Sequence[int]) -> bool:
        """Whether these columns may be left out, and some feature is then left."""
        selection = self.selection
        if not selection.needed.isdisjoint(positions):
            return False
        record = selection.record
        gone = {record.label, record.counts, record.ids, *selection.unused, *positions} - {None}
        # While the label is unknown, it is one of the columns that are left.
        min_columns = 1 if self.knows_label or selection.needed else 2
        return not positions or record.width - len(gone) >= min_columns

    def can_drop_columns(self, gaps: Mapping[int, Indices], dropped: Sequence[int] = ()) -> bool:
        """Whether leaving out all the columns with `gaps` gives a table."""
        are_all_usable = np.array_equal(self.usable, self.selection.observed())
        return are_all_usable and self.can_drop([*dropped, *gaps])

    def are_enough_rows(self, rows: Flags, keep_most: bool) -> bool:
        """Whether these rows hold two classes.

        With `keep_most`, they must also be at least half of the usable rows, and hold every class.
        """
        if np.count_nonzero(rows) < (np.count_nonzero(self.usable) / 2 if keep_most else 1):
            return False
        for labels in self.labellings:
            present = labels.count_classes(self.usable)
            wanted = present if keep_most and self.knows_label else min(present, 2)
            if labels.count_classes(rows) < wanted:
                return False
        return True

    def _mend_cells(self, mending: Mending, position: int) -> None:
        """Mend a column that has words among its numbers.

        The words become missing cells, or the column becomes categorical, or it is left out.
        """
        source = self.selection.source
        if isinstance(source, MatrixSource):  # its only fault is an infinity
            mending.na_values = list(dict.fromkeys([*mending.na_values, "inf", "-inf"]))
            return
        try:
            column = source.read_column(position)
            values = [] if column.holds_vectors else column.coded()[0]
        except InputError:
            values = []
        words = sorted({spelling.tidy(str(v)) for v in values if _is_word_or_infinity(v)})
        has_numbers = any(spelling.kind(value) == "number" for value in values)
        can_be_missing = has_numbers and self.can_be_missing(words)
        is_no_value = can_be_missing and all(map(_NO_VALUE.fullmatch, words))
        if words and not is_no_value and _are_few_and_whole(values, source.count):
            mending.categorical.append(position)
        elif can_be_missing:
            mending.na_values += [word for word in words if word not in mending.na_values]
        else:
            mending.drop.append(position)

    def can_be_missing(self, words: Sequence[str]) -> bool:
        """Whether these words are few, can be typed in a list, and are not among the labels."""
        if not 0 < len(words) <= _MAX_STRAY_WORDS:
            return False
        if any(re.search('[,"]', word) or not word.isprintable() for word in words):
            return False
        codes = MissingCodes(words)
        return not any(codes.matches(name) for each in self.labellings for name in each.classes)

    def _gaps_after(self, mending: Mending) -> dict[int, Indices]:
        """The missing cells once the mending is applied. A column that still fails is dropped."""
        found = self.selection.found
        if mending.na_values:
            found = self.trial(mending).found
            mending.drop += found.faults
        gaps = {j: rows[self.usable[rows]] for j, rows in found.gaps.items()}
        return {j: rows for j, rows in gaps.items() if len(rows) and j not in mending.drop}

    def _without_emptiest(
        self, gaps: Mapping[int, Indices], dropped: Sequence[int]
    ) -> Iterator[tuple[list[int], Flags]]:
        """Leave out more and more of the emptiest columns; yield them, and the complete rows."""
        missing = np.zeros(len(self.usable), np.intp)
        for rows in gaps.values():
            missing[rows] += 1
        yield [], self.usable & (missing == 0)
        order = sorted(gaps.keys() - self.selection.needed, key=lambda j: (-len(gaps[j]), j))
        for count, j in enumerate(order[:_MAX_NAMED_COLUMNS], 1):
            missing[gaps[j]] -= 1
            if self.can_drop([*dropped, *order[:count]]):
                yield order[:count], self.usable & (missing == 0)

    def _with_missing(self, mending: Mending, columns: list[int], complete: Flags) -> Mending:
        """The mending that also leaves out these columns, and all but the complete rows."""
        selection = self.selection
        lost = int(np.count_nonzero(selection.observed() & ~complete))
        if not (lost or any(labels.codes.min() < 0 for labels in self.labellings)):
            return replace(mending, drop=[*mending.drop, *columns])
        drop = [*mending.drop, *columns, *selection.incomplete_columns]
        return replace(mending, drop=drop, missing=DROP_ROWS, lost_rows=lost)


def _is_word_or_infinity(value: Any) -> bool:
    return spelling.kind(value) == "word" or bool(spelling.INFINITE.fullmatch(str(value).strip()))


def _are_few_and_whole(values: Sequence[Any], rows: int) -> bool:
    """Whether a column's distinct values could be categories, as 0, 1, 2 and "3+" could."""
    if len(values) > max(min(MAX_GUESSED_CLASSES, rows // 3), 4):
        return False
    return not any(re.search(r"[0-9][.,]0*[1-9]", str(value)) for value in values)
