"""Warnings about features that may be something else: the label, counts, or missing values."""

import re
from collections.abc import Iterator, Sequence
from copy import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from separability.errors import InputError, Option, together
from separability.evidence.reading import ReadSpec
from separability.points import ArrayPoints, Indices, Points, streamed
from separability.support.text import column_phrase, counted
from separability.tables.cells.columns import SAMPLE
from separability.tables.cells.labels import Codes, Labels
from separability.tables.column_names import MAX_GUESSED_CLASSES
from separability.tables.feature_matrix import features_of
from separability.tables.selection import DROP_ROWS, Selection, read_counts
from separability.tables.source import Source

_COUNT_NAMES = {"count", "counts", "freq", "frequency"}
_LIKELY_COUNT_NAMES = {*_COUNT_NAMES, "n", "num", "number", "cases", "weight", "weights", "wt", "w"}
_NINES = re.compile(r"(-9|-?99+)(\.9+)?")
"""The usual codes for a missing value, such as -9, 999 and -99.9."""
_BINARY_LEVELS = (("0", "1"), ("false", "true"))
_POWERS_OF_TEN = 10.0 ** np.arange(1, 13)
_MAX_CELLS_SEARCHED = 1 << 19
"""Except in a text file or a sheet, only this many cells are searched for runs of nines."""
_MIN_ROWS_FOR_COPIES = 8
"""In fewer rows, a feature often agrees with the label by chance."""
_PROBE_ROWS = 64
"""A column is first tested on this many rows, which rules out nearly all columns cheaply."""
_MAX_FREQUENCY_TABLE_ROWS = 100_000


def leave_out(source: Source, *positions: int) -> str:
    """The advice to drop columns, as the end of a sentence."""
    drop = Option("drop", [source.reference(j) for j in positions])
    return f"leave {'it' if len(positions) == 1 else 'them'} out with {drop}"


def code_phrase(source: Source, code: str, positions: Sequence[int]) -> str:
    """Say that a number stands out in these columns."""
    return f"{code} lies far from the other numbers in {column_phrase(source.header, *positions)}"


def copies_phrase(source: Source, copies: Sequence[int]) -> str:
    """Say that these columns give the label away."""
    verbs = "copies or complements" if len(copies) == 1 else "copy or complement"
    return (
        f"{column_phrase(source.header, *copies)} {verbs} the label, which makes any table "
        "separable"
    )


class Suspects:
    """Searches the numeric features of a table for columns that may not be features.

    Of a table that is streamed, only the first rows are held. Sparse data and unnamed arrays in
    memory are not searched.
    """

    def __init__(self, selection: Selection, points: Points | None, record: ReadSpec) -> None:
        """`record` says which of the source's columns `points` has."""
        self.selection, self.source, self.record = selection, selection.source, selection.record
        source = self.source
        self.values: NDArray[Any] = np.zeros((selection.count, 0))
        self.positions: dict[int, int] = {}
        """For each feature that is a plain number, the position of its column in the source."""
        if points is None or points.sparse or (source.in_memory and not source.header):
            return
        self.positions = _plain_features(record)
        if not self.positions:
            return
        cells = source.count * max(record.width, points.shape[1])
        if cells > streamed.STREAM_CELLS and not source.line_of:
            rows = min(SAMPLE, selection.count, _MAX_CELLS_SEARCHED // points.shape[1] + 1)
            # The rows are read through a copy, so that they do not stay in a stream's cache.
            self.values = np.asarray(copy(points).floats(slice(rows)))
        else:
            whole = points.values if isinstance(points, ArrayPoints) else points.floats(slice(None))
            self.values = np.asarray(whole)

    def missing_value_codes(self) -> Iterator[str]:
        """Warn of runs of nines, such as -999, that lie far outside the rest of their column."""
        for code, positions in self.find_codes().items():
            number = float(code) if "." in code else int(code)
            yield (
                f"{code_phrase(self.source, code, positions)}; if it stands for a missing value, "
                f"pass {together([Option('na_values', [number]), DROP_ROWS])}"
            )

    def find_codes(self) -> dict[str, list[int]]:
        """The likely codes for a missing value, each with the columns in which it stands out."""
        if not self.positions:
            return {}
        searched = self.values
        if not self.source.line_of:  # beside the cost of parsing text, a full search is cheap
            searched = searched[: _MAX_CELLS_SEARCHED // (searched.shape[1] + 1) + 1]
        columns_of_code: dict[str, list[int]] = {}
        for extremes in _extremes(searched):
            for feature in _runs_of_nines(extremes).tolist():
                column = self.values[:, feature]
                if feature in self.positions and (code := _far_code(column, extremes[feature])):
                    columns_of_code.setdefault(code, []).append(self.positions[feature])
        return columns_of_code

    def copies_of_label(self, labels: Labels, label_name: str) -> Iterator[str]:
        """Warn of columns with one value for each class, or that are one-hot with the label."""
        if copies := sorted(self.find_copies(labels, label_name)):
            condition = "it is no feature" if len(copies) == 1 else "they are no features"
            remedy = leave_out(self.source, *copies[:MAX_GUESSED_CLASSES])
            yield f"{copies_phrase(self.source, copies)}; if {condition}, {remedy}"

    def find_copies(self, labels: Labels, label_name: str) -> list[int]:
        """The columns that `copies_of_label` warns of."""
        header, codes, label_stem = self.source.header, labels.codes, _stem(label_name)
        if (self.source.in_memory and not header) or len(self.record.features()) < 2:
            return []
        held = codes[: len(self.values)]
        holds_every_class = len(held) == len(codes) or len(np.unique(held)) == len(labels.classes)
        features = _label_copies(self.values, held) if holds_every_class else ()
        copies = [self.positions[k] for k in features if k in self.positions]
        for j, levels in self.record.levels.items():
            if len(levels) == len(labels.classes) and _label_copies(
                self._levels(j)[:, None], codes
            ):
                copies.append(j)
        # In a small table a column must also be named like the label, to rule out chance.
        is_small = len(codes) < max(_MIN_ROWS_FOR_COPIES, 2 * len(labels.classes))
        if is_small:
            copies = [j for j in copies if header and _stem(header[j]) == label_stem]
        is_binary = tuple(map(str.lower, labels.keys)) in _BINARY_LEVELS
        if copies or not (holds_every_class and header and is_binary):
            return copies

        # The label may be one of a variable's one-hot columns, which add up to 1 in every row.
        indicators = self._indicators_outside(held == 1)
        named_alike = [j for j in indicators if _stem(header[j]) == label_stem]
        groups = [named_alike] if is_small else [named_alike, list(indicators)]
        for group in groups:
            if group and (sum((indicators[j] for j in group), held) == 1).all():
                return group
        return []

    def _levels(self, position: int) -> Codes:
        """The level of each kept row in a text column."""
        codes, kept = self.selection.found.text[position][1], self.selection.kept
        return codes if kept is None else codes[kept]

    def _indicators_outside(self, marked: NDArray[np.bool_]) -> dict[int, NDArray[np.intp]]:
        """The columns of 0 and 1, or of False and True, that are 0 in all the marked rows."""
        is_zero = ~self.values[np.flatnonzero(marked)[:_PROBE_ROWS]].any(axis=0)
        likely = [k for k in np.flatnonzero(is_zero).tolist() if k in self.positions]
        columns = {self.positions[k]: self.values[:, k] for k in likely[:MAX_GUESSED_CLASSES]}
        for j, levels in self.record.levels.items():
            if tuple(map(str.lower, levels)) in _BINARY_LEVELS:
                columns[j] = self._levels(j)[: len(marked)]
        return {
            j: column.astype(np.intp)
            for j, column in columns.items()
            if column.any() and not column[marked].any() and np.isin(column, (0, 1)).all()
        }

    def counts_as_features(self, labels: Labels) -> Iterator[str]:
        """Warn of a feature that is named like counts, in what looks like a frequency table."""
        header = self.source.header
        max_rows = min(_MAX_FREQUENCY_TABLE_ROWS, len(self.values))
        if self.record.counts is not None or not header or len(labels.codes) > max_rows:
            return
        for feature, j in self.positions.items():
            name = header[j].casefold()
            if name in _LIKELY_COUNT_NAMES and _are_counts(self.values[:, feature]):
                others = np.delete(self.values, feature, axis=1)
                if _is_frequency_table(others, labels.codes, name in _COUNT_NAMES):
                    counts = Option("counts", self.source.reference(j))
                    yield (
                        f"{column_phrase(header, j)} looks like counts of observations, but was "
                        f"read as a feature; if it is, pass {counts}"
                    )

    def unused_counts(self) -> Iterator[str]:
        """Warn of counts that were left out, so that rows which were never observed take part."""
        header = self.source.header
        if not header or self.record.counts is not None:
            return
        for j in self.record.dropped:
            if header[j].casefold() in _COUNT_NAMES and (zeros := _zero_counts(self.source, j)):
                counts = Option("counts", self.source.reference(j))
                yield (
                    f"{column_phrase(header, j)} is 0 in {counted(zeros, 'row')}, which still take "
                    f"part; if it counts observations, pass {counts}"
                )


def _plain_features(record: ReadSpec) -> dict[int, int]:
    """Map each feature that comes from neither text nor a vector to the position of its column."""
    if not (record.levels or record.vectors):
        return dict(enumerate(record.features()))
    positions, feature = {}, 0
    for j in record.features():
        if j not in record.levels and j not in record.vectors:
            positions[feature] = j
        feature += features_of(record, j)
    return positions


def _zero_counts(source: Source, position: int) -> int:
    """How many rows have a count of 0 in this column; 0 if it holds no counts."""
    try:
        return int(np.count_nonzero(read_counts(source, position) == 0))
    except InputError:
        return 0


def _stem(name: str) -> str:
    """The part of a name that a variable's one-hot columns share: "label" of "label_spam"."""
    return re.sub(r"[_=.: ][^_=.: ]*$", "", name).casefold()


def _extremes(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The minimum and the maximum of each column.

    NumPy is slow to reduce many short rows: on a tall table of three columns, it would add a
    quarter or more to the time of `verify`. So runs of rows are first viewed as one long row.
    """
    count, width = values.shape
    run = 1024 // width
    if values.flags.c_contiguous and run > 1 and count > 4 * run:
        long_rows = values[: count - count % run].reshape(-1, run * width)
        extremes = np.concatenate([long_rows.min(axis=0), long_rows.max(axis=0)])
        values = np.concatenate([extremes.reshape(-1, width), values[-run:]])
    return values.min(axis=0), values.max(axis=0)


def _runs_of_nines(numbers: NDArray[Any]) -> Indices:
    """The indices of the numbers whose whole part has no digit but 9."""
    next_integer = np.floor(np.abs(numbers, dtype=float)) + 1
    next_power = _POWERS_OF_TEN.take(np.searchsorted(_POWERS_OF_TEN, next_integer), mode="clip")
    return np.flatnonzero(next_power == next_integer)


def _far_code(column: NDArray[Any], extreme: Any) -> str | None:
    """Spell a column's minimum or maximum, if it is likely a code for a missing value."""
    # A 32-bit -999.9 would be printed with more digits as a double.
    is_single_precision = extreme % 1 and np.float32(extreme) == extreme
    code = str(np.float32(extreme) if is_single_precision else extreme).removesuffix(".0")
    if not _NINES.fullmatch(code):
        return None
    rest = column[column != extreme].astype(float)
    nines = _runs_of_nines(rest)
    rest = np.delete(rest, nines[np.abs(rest[nines]) > 900])  # a column may have several codes
    if not len(rest) or not np.isfinite(rest).all():
        return None
    low, high, value = float(rest.min()), float(rest.max()), float(extreme)
    distance, spread = max(low - value, value - high), high - low
    if abs(value) < 900:  # -9 and 99 are often real values, so they must lie farther out
        is_code = high > low and (distance > 5 * spread or (value <= -99 and low >= 0))
    else:
        recurs = np.count_nonzero(column == extreme) > 1
        is_code = distance > (spread if recurs else 2 * spread) or value < 0 <= low
    return code if is_code else None


def _label_copies(values: NDArray[Any], codes: Codes) -> Sequence[int]:
    """The columns that are constant within each class, and differ between any two classes."""
    class_count = int(codes.max()) + 1
    probe = np.arange(0, len(codes), len(codes) // _PROBE_ROWS + 1)
    row_of_class = np.zeros(class_count, np.intp)
    row_of_class[codes[probe]] = probe
    likely = np.flatnonzero((values[probe] == values[row_of_class[codes[probe]]]).all(axis=0))
    found = []
    for k in likely.tolist():
        value_of_class = np.zeros(class_count, values.dtype)
        value_of_class[codes] = values[:, k]
        are_distinct = len(np.unique(value_of_class)) == class_count
        if are_distinct and (value_of_class[codes] == values[:, k]).all():
            found.append(k)
    return found


def _are_counts(column: NDArray[Any]) -> bool:
    return bool(1 < column.max() < np.inf and column.min() >= 0 and not (column % 1).any())


def _is_frequency_table(features: NDArray[Any], codes: Codes, has_count_name: bool) -> bool:
    """Whether a table has one row for each combination of features and class.

    No row may recur within its class, and at least half must recur in another class. If the counts
    have an unmistakable name, it is enough that one row recurs in another class, or that every
    feature has few values.
    """
    if not features.shape[1]:
        return False
    patterns = np.unique(features, axis=0, return_inverse=True)[1].ravel()
    if len(np.unique(np.column_stack([patterns, codes]), axis=0)) < len(codes):
        return False
    recurring = np.count_nonzero(np.bincount(patterns)[patterns] > 1)
    max_values = min(MAX_GUESSED_CLASSES, len(codes) // 2)
    have_few_values = all(len(np.unique(column)) <= max_values for column in features.T)
    return bool(2 * recurring >= len(codes) or (has_count_name and (recurring or have_few_values)))
