"""A screen for leaks: how well each column predicts two classes by itself.

A leak is a column that gives the label away, such as one that is filled in after the outcome is
known. It may do so for only some of the rows. The screen is computed in doubles and proves nothing.
Being missing counts as a value.
"""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from separability.errors import Option
from separability.points import Floats, Indices, dense
from separability.points.base import Flags
from separability.points.rows import spread_sample
from separability.support.text import quoted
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
_MAX_FALSE_ALARMS = 0.001
"""The chance that any column of a table with random classes has `OneClassRows`."""
_MAX_CODES = 30
"""A column of whole numbers with at most this many values may hold the codes of categories."""
_GRADED_SHARE = 0.75
"""A value whose rows are all of one class is not reported if that class also has this share of the
rows of a neighbouring value. The column is then likely a graded scale, whose end is no leak."""
_FILLED, _MISSING = "is filled", "is missing"
_DATE = re.compile(r"([0-9]{1,4})([-/.])([0-9]{1,2})\2([0-9]{1,4})(?:[T ](.+))?")
_DATE_ORDERS = ((1, 3, 4), (4, 1, 3), (4, 3, 1))
"""The groups of `_DATE` that hold the year, the month and the day, in each usual order."""


@dataclass(frozen=True)
class OneClassRows:
    """Rows that one column picks out, and that are all of one class: a partial leak."""

    condition: str
    """What the column is in those rows, as in "is filled" or "is 'cancelled'"."""
    rows: int
    """The number of those rows."""
    side: str
    """Their class: "positive" or "negative"."""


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
    one_class_rows: OneClassRows | None = None
    """Rows of one class that the column picks out, if they are too many for chance to explain."""

    @property
    def leaks_by_absence(self) -> bool:
        """Whether merely being missing, or being filled, gives the class away."""
        if self.one_class_rows and self.one_class_rows.condition in (_FILLED, _MISSING):
            return True
        return self.stands_out and self.rule == "being missing"


class _Screened(NamedTuple):
    """What the screen found in one column, before the columns are compared with the thresholds."""

    errors: int
    rule: str
    part: OneClassRows | None
    log_chance: float
    """The logarithm of the chance that the column has such a `part` if the classes are random."""


def possible_leaks(screened: Sequence[ColumnErrors]) -> list[ColumnErrors]:
    """The columns that stand out, and then those that give away the class of some rows."""
    partial = [each for each in screened if each.one_class_rows and not each.stands_out]
    return [each for each in screened if each.stands_out] + partial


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
    max_log_chance = math.log(_MAX_FALSE_ALARMS / max(len(found), 1))
    return tuple(
        ColumnErrors(
            table.source_name(j),
            each.errors,
            len(rows),
            each.rule,
            each.errors <= max_errors,
            each.part if each.log_chance <= max_log_chance else None,
        )
        for j, each in sorted(found.items(), key=lambda item: (item[1].errors, item[0]))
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


def _by_cells(column: Column, is_text: bool, rows: Indices, is_positive: Flags) -> _Screened | None:
    """Screen a column that is read from its cells; None if it cannot be."""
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


def _by_threshold(values: Floats, is_positive: Flags) -> _Screened:
    """The errors and the rule of the best threshold on a numeric column, in either direction."""
    is_missing = np.isnan(values)
    order = np.argsort(values[~is_missing])
    ranked, labels = values[~is_missing][order], is_positive[~is_missing][order]
    # wrong[k] counts the errors of calling all but the k lowest rows positive. A threshold can
    # only fall between two different values.
    wrong = np.count_nonzero(~labels) + np.append(0, np.cumsum(np.where(labels, 1, -1)))
    wrong = wrong[np.append(0, np.flatnonzero(ranked[1:] > ranked[:-1]) + 1)]
    errors = min(wrong.min(), len(labels) - wrong.max()) + _minority(is_positive[is_missing])
    parts = [*_by_presence(is_missing, is_positive), *_by_codes(ranked, labels)]
    best = _simplest(int(errors), "a threshold", is_missing, is_positive)
    return _Screened(*best, *_least_likely(parts, is_positive))


def _by_levels(levels: Sequence[str], codes: Indices, is_positive: Flags) -> _Screened:
    """The errors and the rule of guessing the larger class in each level.

    Levels of one or two rows are pooled into one, since otherwise an id would predict anything.
    """
    pooled = np.where(np.bincount(codes)[codes] > 2, codes.astype(np.intp) + 1, 0)
    positives = np.bincount(pooled[is_positive], minlength=pooled.max() + 1)
    negatives = np.bincount(pooled) - positives
    errors = int(np.minimum(positives, negatives).sum())
    is_missing = np.array([not level for level in levels])[codes]
    sizes = np.bincount(codes)
    of_positives = np.bincount(codes[is_positive], minlength=len(sizes))
    parts = list(_by_presence(is_missing, is_positive))
    for k in np.flatnonzero(sizes >= _MIN_CLASS_SIZE).tolist():
        if levels[k]:
            parts.append((f"is {quoted(levels[k])}", int(sizes[k]), int(of_positives[k])))
    best = _simplest(errors, "its levels", is_missing, is_positive)
    return _Screened(*best, *_least_likely(parts, is_positive))


_Part = tuple[str, int, int]
"""A condition on a column, the number of rows that meet it, and how many of those are positive."""


def _by_presence(is_missing: Flags, is_positive: Flags) -> Iterator[_Part]:
    if is_missing.any():
        for condition, rows in ((_FILLED, ~is_missing), (_MISSING, is_missing)):
            yield condition, int(rows.sum()), int(is_positive[rows].sum())


def _by_codes(ranked: Floats, is_positive: Flags) -> Iterator[_Part]:
    """The parts of a sorted column whose numbers may be codes, or in which 0 may mean "none"."""
    starts = np.append(0, np.flatnonzero(ranked[1:] > ranked[:-1]) + 1)
    if len(starts) < 2:
        return
    sizes = np.diff(starts, append=len(ranked))
    positives = np.add.reduceat(is_positive.astype(np.intp), starts)
    if ranked[0] == 0 and len(starts) > 2:
        yield "is not 0", int(sizes[1:].sum()), int(positives[1:].sum())
    if len(starts) > _MAX_CODES or not all(x.is_integer() for x in ranked[starts].tolist()):
        return
    shares = positives / sizes
    for k, value in enumerate(ranked[starts]):
        # The end of a scale often has one class, and is no leak.
        near = [shares[i] for i in (k - 1, k + 1) if 0 <= i < len(starts)]
        if len(starts) == 2 or all(1 - abs(shares[k] - share) < _GRADED_SHARE for share in near):
            yield f"is {value:.0f}", int(sizes[k]), int(positives[k])


def _least_likely(parts: Sequence[_Part], is_positive: Flags) -> tuple[OneClassRows | None, float]:
    """Of the parts whose rows are all of one class, the least likely under random classes.

    Also returns the logarithm of that probability, with Bonferroni's correction for trying every
    part with both classes.
    """
    count, all_positives = len(is_positive), int(np.count_nonzero(is_positive))
    best, least = None, math.inf
    for condition, rows, positives in parts:
        if rows >= _MIN_CLASS_SIZE and positives in (0, rows):
            size = all_positives if positives else count - all_positives
            # The chance that so many rows, drawn without replacement, are all from this class.
            chance = math.lgamma(size + 1) - math.lgamma(size - rows + 1)
            chance -= math.lgamma(count + 1) - math.lgamma(count - rows + 1)
            if chance < least:
                side = "positive" if positives else "negative"
                best, least = OneClassRows(condition, rows, side), chance
    return best, least + math.log(2 * len(parts) or 1)


def _simplest(errors: int, rule: str, is_missing: Flags, is_positive: Flags) -> tuple[int, str]:
    """The given errors and rule, unless merely being missing predicts the classes as well."""
    by_absence = _minority(is_positive[is_missing]) + _minority(is_positive[~is_missing])
    if is_missing.any() and by_absence <= errors:
        return by_absence, "being missing"
    return errors, rule
