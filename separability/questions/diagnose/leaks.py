"""A screen for leaks: how well each column predicts two classes by itself.

A leak is a column that gives the label away, such as one that is filled in after the outcome is
known. The screen is computed in doubles and proves nothing. Being missing counts as a value.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from separability.errors import Option
from separability.points import Floats, Indices, dense
from separability.points.base import Flags
from separability.points.rows import spread_sample
from separability.tables.cells.columns import BadCell, Column
from separability.tables.cells.labels import NestedCell
from separability.tables.column_names import find_columns
from separability.tables.options import ReadOptions
from separability.tables.table import Table, TwoClasses

MAX_SCREENED_COLUMNS = 5000
MAX_SCREENED_CELLS = 5_000_000
"""Larger tables are screened on a sample of their rows."""
_LEAK_ERROR_SHARE = 0.1
"""A leak makes at most this share of the errors of a constant guess."""
_MIN_CLASS_SIZE = 10
"""With a smaller class, a column can predict it by chance, so none stands out."""
_DATE = re.compile(r"([0-9]{1,4})([-/.])([0-9]{1,2})\2([0-9]{1,4})(?:[T ](.+))?")
_DATE_ORDERS = ((1, 3, 4), (4, 1, 3), (4, 3, 1))
"""The groups of `_DATE` that hold the year, the month and the day, in each usual order."""


@dataclass(frozen=True)
class ColumnErrors:
    """How well one column predicts the two classes by itself."""

    column: str
    """The name of the column."""
    errors: int
    """The fewest rows that a rule on this column alone misclassifies."""
    rows: int
    """The number of rows that were screened."""
    rule: str
    """What that rule uses: "a threshold", "its levels" or "being missing"."""
    stands_out: bool
    """Whether it makes at most a tenth of the errors of always guessing the larger class."""


def screen(question: TwoClasses, options: ReadOptions) -> tuple[ColumnErrors, ...]:
    """Screen the features, and the columns that were dropped for missing cells; best first."""
    table, record = question.table, question.table.record
    if record.width > MAX_SCREENED_COLUMNS or table.points.shape[1] > 20 * MAX_SCREENED_COLUMNS:
        return ()
    rows = spread_sample(np.arange(len(question.signs)), MAX_SCREENED_CELLS // record.width)
    is_positive, sources = question.signs[rows] > 0, np.array(table.sources)
    numeric = np.flatnonzero(~np.isin(sources, [*record.levels, *record.vectors]))
    values = dense(table.points.floats(rows)[:, numeric]) if len(numeric) else np.zeros((0, 0))
    found = {
        int(sources[j]): _by_threshold(values[:, k], is_positive) for k, j in enumerate(numeric)
    }
    if (source := table.source) is not None:
        source_rows = np.array(table.source_rows(rows), np.intp)
        for j in [*record.levels, *_dropped_as_incomplete(table, options)]:
            column, is_text = source.read_column(j), j in record.levels
            if best := _by_cells(column, is_text, source_rows, is_positive):
                found[j] = best
    baseline = _minority(is_positive)
    max_errors = _LEAK_ERROR_SHARE * baseline if baseline >= _MIN_CLASS_SIZE else -1
    return tuple(
        ColumnErrors(table.source_name(j), errors, len(rows), rule, errors <= max_errors)
        for errors, j, rule in sorted((errors, j, rule) for j, (errors, rule) in found.items())
    )


def _dropped_as_incomplete(table: Table, options: ReadOptions) -> set[int]:
    """The columns that were left out for their missing cells, and not at the user's request."""
    if (source := table.source) is None or options.missing != "drop-columns":
        return set()
    dropped = set(table.record.dropped) - set(source.index_columns)
    dropped -= find_columns(source, options.drop, Option("drop"))
    if options.columns:
        dropped &= find_columns(source, options.columns, Option("columns"))
    return dropped


def _minority(is_positive: Flags) -> int:
    """The size of the smaller class, which is the errors of always guessing the larger one."""
    positives = int(np.count_nonzero(is_positive))
    return min(positives, len(is_positive) - positives)


def _by_cells(
    column: Column, is_text: bool, rows: Indices, is_positive: Flags
) -> tuple[int, str] | None:
    """The errors and the rule of a column that is read from its cells; None if it cannot be."""
    try:
        if not is_text:
            numbers = column.numbers()
            values = np.array(numbers.values, float)
            values[numbers.missing] = np.nan
            return _by_threshold(values[rows], is_positive) if values.ndim == 1 else None
        levels, codes = column.levels()
    except (BadCell, NestedCell, IndexError):  # a streamed column keeps no values
        return None
    if (times := _times(levels)) is not None:
        return _by_threshold(times[codes[rows]], is_positive)
    return _by_levels(levels, codes[rows], is_positive)


def _times(levels: Sequence[str]) -> Floats | None:
    """The levels as times in seconds, or None unless all are dates of one form."""
    for order in _DATE_ORDERS:
        with suppress(ValueError):
            return np.array([_seconds(level, order) if level else np.nan for level in levels])
    return None


def _seconds(text: str, order: Sequence[int]) -> float:
    """A date as seconds since 1970. Raises `ValueError` if the text is no date in this order."""
    if (date := _DATE.fullmatch(text)) is None or len(date[order[0]]) != 4:
        raise ValueError(text)
    day = "-".join(date[group].zfill(2) for group in order)
    moment = datetime.fromisoformat(f"{day} {date[5] or '00:00'}")
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _by_threshold(values: Floats, is_positive: Flags) -> tuple[int, str]:
    """The errors and the rule of the best threshold on a numeric column, in either direction."""
    is_missing = np.isnan(values)
    order = np.argsort(values[~is_missing])
    ranked, labels = values[~is_missing][order], is_positive[~is_missing][order]
    # wrong[k] counts the errors of calling all but the k lowest rows positive. A threshold can
    # only fall between two different values.
    wrong = np.count_nonzero(~labels) + np.append(0, np.cumsum(np.where(labels, 1, -1)))
    wrong = wrong[np.append(0, np.flatnonzero(ranked[1:] > ranked[:-1]) + 1)]
    errors = min(wrong.min(), len(labels) - wrong.max()) + _minority(is_positive[is_missing])
    return _simplest(int(errors), "a threshold", is_missing, is_positive)


def _by_levels(levels: Sequence[str], codes: Indices, is_positive: Flags) -> tuple[int, str]:
    """The errors and the rule of guessing the larger class in each level.

    Levels of one or two rows are pooled into one, since otherwise an id would predict anything.
    """
    pooled = np.where(np.bincount(codes)[codes] > 2, codes.astype(np.intp) + 1, 0)
    positives = np.bincount(pooled[is_positive], minlength=pooled.max() + 1)
    negatives = np.bincount(pooled) - positives
    errors = int(np.minimum(positives, negatives).sum())
    is_missing = np.array([not level for level in levels])[codes]
    return _simplest(errors, "its levels", is_missing, is_positive)


def _simplest(errors: int, rule: str, is_missing: Flags, is_positive: Flags) -> tuple[int, str]:
    """The given errors and rule, unless merely being missing predicts the classes as well."""
    by_absence = _minority(is_positive[is_missing]) + _minority(is_positive[~is_missing])
    if is_missing.any() and by_absence <= errors:
        return by_absence, "being missing"
    return errors, rule
