"""Warnings about columns that are no features: copies of the label, counts, and codes for gaps."""

import re
from collections.abc import Iterator, Sequence
from copy import copy
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from separability.errors import InputError
from separability.evidence.reading import ReadSpec
from separability.points import ArrayPoints, Indices, Points, streamed
from separability.support.text import column_phrase, counted, flag_value
from separability.tables.cells.columns import SAMPLE
from separability.tables.cells.labels import Codes, Labels
from separability.tables.column_names import MOST_CLASSES
from separability.tables.feature_matrix import features_of
from separability.tables.selection import Selection, read_counts
from separability.tables.source import Source
from separability.tables.warnings import leave_out

_COUNT_NAMES = {"count", "counts", "freq", "frequency"}
_LIKELY_COUNT_NAMES = {*_COUNT_NAMES, "n", "num", "number", "cases", "weight", "weights", "wt", "w"}
_CODE = re.compile(r"(-9|-?99+)(\.9+)?")
_BINARY = (("0", "1"), ("false", "true"))
_POWERS = 10.0 ** np.arange(1, 13)
_CODE_CELLS = 1 << 19
_FEWEST_ROWS = 8
"""In fewer rows, a feature often agrees with the label by chance."""
_PROBE = 64
_MOST_COUNTED_ROWS = 100_000


class Suspects:
    """The features of a table that is named or in a file; of a large one, its first rows."""

    def __init__(self, selection: Selection, points: Points | None, record: ReadSpec) -> None:
        """`record` says which columns `points` has."""
        self.selection, self.source, self.record = selection, selection.source, selection.record
        source = self.source
        self.values: NDArray[Any] = np.zeros((selection.count, 0))
        self.positions: dict[int, int] = {}
        """The column behind each feature that is a plain number."""
        if points is None or points.sparse or (source.in_memory and not source.header):
            return
        self.positions = dict(enumerate(features := record.features()))
        if record.levels or record.vectors:
            firsts = accumulate((features_of(record, j) for j in features), initial=0)
            several = {*record.levels, *record.vectors}
            self.positions = {
                k: j for k, j in zip(firsts, features, strict=False) if j not in several
            }
        cells = source.count * max(record.width, points.shape[1])
        if self.positions and cells > streamed.STREAM_CELLS and not source.line_of:
            rows = min(SAMPLE, selection.count, _CODE_CELLS // points.shape[1] + 1)
            self.values = np.asarray(copy(points).floats(slice(rows)))  # so a stream caches none
        elif self.positions:
            whole = points.values if isinstance(points, ArrayPoints) else points.floats(slice(None))
            self.values = np.asarray(whole)

    def codes(self) -> Iterator[str]:
        """Runs of nines that lie far outside the rest of their column."""
        found: dict[str, list[int]] = {}
        # Parsing text costs far more than this look; other sources are judged by their first rows.
        rows = len(self.values) if self.source.line_of else _CODE_CELLS // (len(self.values.T) + 1)
        for ends in _extremes(self.values[: rows + 1]) if self.positions else ():
            for feature in _nines(ends).tolist():
                column = self.values[:, feature]
                if feature in self.positions and (code := _far_code(column, ends[feature])):
                    found.setdefault(code, []).append(self.positions[feature])
        for code, positions in found.items():
            yield (
                f"{code} lies far from the other numbers in "
                f"{column_phrase(self.source.header, *positions)}; if it stands for a missing "
                f"value, pass --na-values {code} and --missing drop-rows"
            )

    def copies(self, labels: Labels, label_name: str) -> Iterator[str]:
        """Columns with one value for each class, or that are one-hot together with the label."""
        source, codes = self.source, labels.codes
        if len(self.record.features()) < 2 or (source.in_memory and not source.header):
            return
        seen = codes[: len(self.values)]
        has_all = len(seen) == len(codes) or len(np.unique(seen)) == len(labels.classes)
        telling = _tell_classes(self.values, seen) if has_all else ()
        same = [self.positions[k] for k in telling if k in self.positions]
        for j, levels in self.record.levels.items():
            if len(levels) == len(labels.classes):
                same += [j] * len(_tell_classes(self._levels(j)[:, None], codes))
        stem = _stem(label_name)
        is_small = len(codes) < max(_FEWEST_ROWS, 2 * len(labels.classes))
        if is_small:
            same = [j for j in same if source.header and _stem(source.header[j]) == stem]
        if has_all and source.header and not same and tuple(map(str.lower, labels.keys)) in _BINARY:
            others = self._excluded_by(seen == 1)
            related = [j for j in others if _stem(source.header[j]) == stem]
            for group in (related, [] if is_small else list(others)):
                if not same and group and (sum(map(others.__getitem__, group), seen) == 1).all():
                    same = group
        if len(same) == 1:
            yield (
                f"{column_phrase(source.header, *same)} copies or complements the label, which "
                f"makes any table separable; if it is no feature, {leave_out(source, same[0])}"
            )
        elif same:
            names = ",".join(flag_value(source.header, j) for j in sorted(same)[:MOST_CLASSES])
            yield (
                f"{column_phrase(source.header, *sorted(same))} copy or complement the label, "
                f"which makes any table separable; if they are no features, pass --drop {names}"
            )

    def _levels(self, position: int) -> Codes:
        column, kept = self.selection.found.text[position][1], self.selection.kept
        return column if kept is None else column[kept]

    def _excluded_by(self, marked: NDArray[np.bool_]) -> dict[int, NDArray[np.intp]]:
        """The columns of 0 and 1, or of False and True, that are 0 in all the marked rows."""
        zero = ~self.values[np.flatnonzero(marked)[:_PROBE]].any(axis=0)
        likely = [k for k in np.flatnonzero(zero).tolist() if k in self.positions]
        columns = {self.positions[k]: self.values[:, k] for k in likely[:MOST_CLASSES]}
        for j, levels in self.record.levels.items():
            if tuple(map(str.lower, levels)) in _BINARY:
                columns[j] = self._levels(j)[: len(marked)]
        return {
            j: column.astype(np.intp)
            for j, column in columns.items()
            if column.any() and not column[marked].any() and np.isin(column, (0, 1)).all()
        }

    def counts(self, labels: Labels) -> Iterator[str]:
        """A column that is named like counts, in a table with one row for each combination."""
        header = self.source.header
        most = min(_MOST_COUNTED_ROWS, len(self.values))
        if self.record.counts is not None or not header or len(labels.codes) > most:
            return
        for feature, j in self.positions.items():
            name = header[j].casefold()
            if name in _LIKELY_COUNT_NAMES and _are_counts(self.values[:, feature]):
                rest = np.delete(self.values, feature, axis=1)
                if _is_tabulated(rest, labels.codes, name in _COUNT_NAMES):
                    yield (
                        f"{column_phrase(header, j)} looks like counts of observations, but was "
                        f"read as a feature; if it is, pass --counts {flag_value(header, j)}"
                    )

    def unused_counts(self) -> Iterator[str]:
        """Counts that take no part, so that rows which were never observed do."""
        header = self.source.header
        for j in self.record.dropped if header and self.record.counts is None else ():
            if header[j].casefold() in _COUNT_NAMES and (zeros := _zero_counts(self.source, j)):
                yield (
                    f"{column_phrase(header, j)} is 0 in {counted(zeros, 'row')}, which still take "
                    f"part; if it counts observations, pass --counts {flag_value(header, j)}"
                )


def _zero_counts(source: Source, position: int) -> int:
    """How many rows have a count of 0 in this column; 0 if it holds no counts."""
    try:
        return int(np.count_nonzero(read_counts(source, position) == 0))
    except InputError:
        return 0


def _stem(name: str) -> str:
    """What the one-hot columns of a variable share: "label" of "label_spam"."""
    return re.sub(r"[_=.: ][^_=.: ]*$", "", name).casefold()


def _extremes(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The least and the largest of each column. Short rows are joined, which is far quicker."""
    count, width = values.shape
    fold = 1024 // width
    if values.flags.c_contiguous and count > 4 * fold > 4:
        whole = values[: count - count % fold].reshape(-1, fold * width)
        ends = np.concatenate([whole.min(axis=0), whole.max(axis=0)]).reshape(-1, width)
        values = np.concatenate([ends, values[-fold:]])
    return values.min(axis=0), values.max(axis=0)


def _nines(numbers: NDArray[Any]) -> Indices:
    """Where the whole part of a number is a run of nines."""
    above = np.floor(np.abs(numbers, dtype=float)) + 1
    return np.flatnonzero(_POWERS.take(np.searchsorted(_POWERS, above), mode="clip") == above)


def _far_code(column: NDArray[Any], end: Any) -> str | None:
    """The spelling of a column's least or largest number, if that is likely a code."""
    is_single = end % 1 and np.float32(end) == end  # as a double, -999.9 would get more digits
    if not _CODE.fullmatch(code := str(np.float32(end) if is_single else end).removesuffix(".0")):
        return None
    rest = column[column != end].astype(float)
    others = _nines(rest)
    rest = np.delete(rest, others[np.abs(rest[others]) > 900])
    if not len(rest) or not np.isfinite(rest).all():
        return None
    low, high, value = float(rest.min()), float(rest.max()), float(end)
    if abs(value) < 900:
        is_far = high > low and max(low - value, value - high) > 5 * (high - low)
        return code if is_far or (value <= -99 and low >= 0 and high > low) else None
    ranges = 1 if np.count_nonzero(column == end) > 1 else 2
    is_far = max(low - value, value - high) > ranges * (high - low)
    return code if is_far or value < 0 <= low else None


def _tell_classes(values: NDArray[Any], codes: Codes) -> Sequence[int]:
    """The columns that have one value in each class, and another in every other class."""
    first = np.zeros(int(codes.max()) + 1, np.intp)
    probe = np.arange(0, len(codes), len(codes) // _PROBE + 1)
    first[codes[probe]] = probe
    likely = np.flatnonzero((values[probe] == values[first[codes[probe]]]).all(axis=0))
    found = []
    for k in likely.tolist():
        typical = np.zeros(len(first), values.dtype)
        typical[codes] = values[:, k]
        if len(np.unique(typical)) == len(first) and (typical[codes] == values[:, k]).all():
            found.append(k)
    return found


def _are_counts(column: NDArray[Any]) -> bool:
    return bool(1 < column.max() < np.inf and column.min() >= 0 and not (column % 1).any())


def _is_tabulated(features: NDArray[Any], codes: Codes, well_named: bool) -> bool:
    """Whether no row recurs in its class, while rows recur across classes or have few values."""
    if not features.shape[1]:
        return False
    patterns = np.unique(features, axis=0, return_inverse=True)[1].ravel()
    if len(np.unique(np.column_stack([patterns, codes]), axis=0)) < len(codes):
        return False
    shared = np.count_nonzero(np.bincount(patterns)[patterns] > 1)
    most = min(MOST_CLASSES, len(codes) // 2)
    few_values = all(len(np.unique(column)) <= most for column in features.T)
    return bool(2 * shared >= len(codes) or (well_named and (shared or few_values)))
