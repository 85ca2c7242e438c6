"""A screen for leaks: how well each column predicts two classes by itself.

It is computed in doubles and proves nothing. Being missing counts as a value.
"""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from separability.points import Floats, Indices, dense
from separability.points.base import Flags
from separability.points.rows import spread_sample
from separability.tables.cells.columns import BadCell, Column
from separability.tables.cells.labels import NestedCell
from separability.tables.table import TwoClasses

MOST_COLUMNS = 5000
MOST_CELLS = 5_000_000
"""Larger tables are screened on a sample of their rows."""
_STANDS_OUT = 0.1
"""The share of the errors of always guessing the larger class, at or below which one does."""
_FEWEST_IN_CLASS = 10
_DATE = re.compile(r"([0-9]{1,4})([-/.])([0-9]{1,2})\2([0-9]{1,4})(?:[T ](.+))?")
_DATE_ORDERS = ((1, 3, 4), (4, 1, 3), (4, 3, 1))
"""The groups that may hold the year, the month and the day."""


@dataclass(frozen=True)
class ColumnErrors:
    """The fewest errors that one column makes by itself."""

    column: str
    errors: int
    rows: int
    """The rows that were screened."""
    rule: str
    """What makes so few: "a threshold", "its levels" or "being missing"."""
    stands_out: bool
    """Whether it makes at most a tenth of the errors of always guessing the larger class."""


def screen(question: TwoClasses, incomplete: Iterable[int]) -> tuple[ColumnErrors, ...]:
    """Each column, from the fewest errors to the most, with the `incomplete` ones left out."""
    table, record = question.table, question.table.record
    if record.width > MOST_COLUMNS or table.points.shape[1] > 20 * MOST_COLUMNS:
        return ()
    rows = spread_sample(np.arange(len(question.signs)), MOST_CELLS // record.width)
    is_positive, sources = question.signs[rows] > 0, np.array(table.sources)
    numeric = np.flatnonzero(~np.isin(sources, [*record.levels, *record.vectors]))
    values = dense(table.points.floats(rows)[:, numeric]) if len(numeric) else np.zeros((0, 0))
    found = {
        int(sources[j]): _by_threshold(values[:, k], is_positive) for k, j in enumerate(numeric)
    }
    if (source := table.source) is not None:
        own = np.array(table.source_rows(rows), np.intp)
        for j in [*record.levels, *incomplete]:
            if best := _by_cells(source.read_column(j), j in record.levels, own, is_positive):
                found[j] = best
    baseline = _minority(is_positive)
    most = _STANDS_OUT * baseline if baseline >= _FEWEST_IN_CLASS else -1
    return tuple(
        ColumnErrors(table.source_name(j), errors, len(rows), rule, errors <= most)
        for errors, j, rule in sorted((errors, j, rule) for j, (errors, rule) in found.items())
    )


def _minority(is_positive: Flags) -> int:
    return min(count := int(np.count_nonzero(is_positive)), len(is_positive) - count)


def _by_cells(
    column: Column, is_text: bool, rows: Indices, is_positive: Flags
) -> tuple[int, str] | None:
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
    """Dates as numbers, if all levels are dates of one form."""
    for order in _DATE_ORDERS:
        with suppress(ValueError):
            return np.array([_seconds(level, order) if level else np.nan for level in levels])
    return None


def _seconds(text: str, order: Sequence[int]) -> float:
    """Raises `ValueError` if this is no date."""
    if (date := _DATE.fullmatch(text)) is None or len(date[order[0]]) != 4:
        raise ValueError(text)
    day = "-".join(date[group].zfill(2) for group in order)
    moment = datetime.fromisoformat(f"{day} {date[5] or '00:00'}")
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _by_threshold(values: Floats, is_positive: Flags) -> tuple[int, str]:
    is_missing = np.isnan(values)
    order = np.argsort(values[~is_missing])
    ranked, labels = values[~is_missing][order], is_positive[~is_missing][order]
    # The errors of calling each row positive from some cut on, at the cuts between two values.
    wrong = np.count_nonzero(~labels) + np.append(0, np.cumsum(np.where(labels, 1, -1)))
    wrong = wrong[np.append(0, np.flatnonzero(ranked[1:] > ranked[:-1]) + 1)]
    errors = min(wrong.min(), len(labels) - wrong.max()) + _minority(is_positive[is_missing])
    return _simplest(int(errors), "a threshold", is_missing, is_positive)


def _by_levels(levels: Sequence[str], codes: Indices, is_positive: Flags) -> tuple[int, str]:
    """Levels of one or two rows count as one level: else an id would predict anything."""
    pooled = np.where(np.bincount(codes)[codes] > 2, codes.astype(np.intp) + 1, 0)
    counts = [np.bincount(pooled[own], minlength=pooled.max() + 1) for own in _both(is_positive)]
    is_missing = np.array([not level for level in levels])[codes]
    return _simplest(int(np.minimum(*counts).sum()), "its levels", is_missing, is_positive)


def _both(mask: Flags) -> Iterable[Flags]:
    return mask, ~mask


def _simplest(errors: int, rule: str, is_missing: Flags, is_positive: Flags) -> tuple[int, str]:
    by_absence = sum(_minority(is_positive[own]) for own in _both(is_missing))
    return (
        (by_absence, "being missing")
        if is_missing.any() and by_absence <= errors
        else (errors, rule)
    )
