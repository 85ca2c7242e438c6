"""LIBSVM's sparse text: a label and then `index:value` pairs on each line."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from separability.errors import InputError, Option
from separability.evidence.reading import ReadSpec
from separability.points import ArrayPoints, ExactRows, Indices, Matrix, Points, RoundedPoints
from separability.points.streamed import keep_rows
from separability.support.text import quoted
from separability.tables.cells.columns import BadCell, Cells, Numbers
from separability.tables.cells.numbers import ratio
from separability.tables.formats.content import text_lines
from separability.tables.matrix_source import MatrixSource, check_shape
from separability.tables.options import ReadOptions
from separability.tables.source import Source, Survey

DENSE_BELOW = 1 << 20
"""A table is stored dense if it has fewer cells than this, or if over a quarter are filled."""
MAX_EMPTY_COLUMNS = 1 << 20
"""Columns without any entry are left out if they outnumber both this and the file's entries.

Each would cost time and memory in every hyperplane, and can change no answer.
"""
_PAIR = r"[0-9]{1,18}:[^\s:]++"
_LINE = re.compile(rf"([^\s:,]++)(?:\s++qid:[0-9]+)?((?:\s++{_PAIR})*+)")
_ANY_LINE = re.compile(r'[^\s:;"]+((?:[ \t]+(?:[0-9]+|qid):[^\s:,;]+)*+)')
_WHOLE = r"-?[0-9]++(?:\.0)?"
_MULTILABEL = re.compile(rf"{_WHOLE}(?:, ?{_WHOLE})++,?(?:\s++{_PAIR})++")


@dataclass(frozen=True)
class _Entries:
    """The entries of a file. Calling it gives the exact values of any rows and columns."""

    starts: Indices
    """The entries of row i run from `starts[i]` to `starts[i + 1]`."""
    indices: Indices
    """The column of each entry."""
    numbers: Numbers
    width: int

    def __call__(self, rows: Indices, columns: Indices | None) -> ExactRows:
        assert self.numbers.exact
        entries = np.concatenate([rows[:0], *(np.arange(*self.starts[i : i + 2]) for i in rows)])
        entry_rows = np.repeat(np.arange(len(rows)), self.starts[rows + 1] - self.starts[rows])
        columns = np.arange(self.width) if columns is None else columns
        wanted, given_order = np.unique(columns, return_inverse=True)
        chosen = np.isin(self.indices[entries], wanted)
        entries, entry_rows = entries[chosen], entry_rows[chosen]
        places = np.searchsorted(wanted, self.indices[entries])
        # The extra pair keeps the array two-dimensional when there are no entries.
        ratios = np.array([*map(ratio, self.numbers.exact(entries)), (0, 1)], object)[:-1]
        denominators = np.ones(len(wanted), object)
        np.lcm.at(denominators, places, ratios[:, 1])
        numerators = np.zeros((len(rows), len(wanted)), object)
        numerators[entry_rows, places] = ratios[:, 0] * (denominators[places] // ratios[:, 1])
        return ExactRows(numerators[:, given_order], denominators[given_order].tolist())

    def points(self) -> Points:
        count = len(self.starts) - 1
        rows = np.repeat(np.arange(count), np.diff(self.starts))
        values = _matrix(self.numbers, rows, self.indices, (count, self.width))
        return RoundedPoints(values, self) if self.numbers.exact else ArrayPoints(values)


@dataclass(eq=False, kw_only=True)
class _LibsvmSource(MatrixSource):
    """A source whose features are only the `filled` columns, if its record lists such."""

    entries: _Entries

    def points(self, record: ReadSpec, found: Survey, kept: Indices | None) -> Points:
        if not record.filled:
            return super().points(record, found, kept)
        filled = np.array(record.filled)
        places = np.searchsorted(filled, self.entries.indices)
        points = replace(self.entries, indices=places, width=len(filled)).points()
        features = np.searchsorted(filled, np.array(record.features(), np.intp))
        return keep_rows(points, kept, None if len(features) == len(filled) else features)


def _filled_lines(data: bytes) -> Iterator[tuple[int, str]]:
    """The number and text of each line that is not blank once its comment is removed."""
    for number, line in enumerate(text_lines(data), 1):
        if text := line.partition("#")[0].strip():
            yield number, text


def looks_like_libsvm(data: bytes) -> bool:
    """Whether the first lines that are not comments look like LIBSVM."""
    lines = [text for _, text in islice(_filled_lines(data), 20)]
    found = [_ANY_LINE.fullmatch(text) for text in lines]
    with_entries = sum(bool(match and match[1]) for match in found)
    if found and found[0] and with_entries > found.count(None):
        return True
    # Rows of a multilabel file may have no label, and a line of sizes may stand above them.
    with_pairs = [text for text in lines if re.search(rf"\s{_PAIR}$", text)]
    return len(with_pairs) > len(lines) / 2 and any(map(_MULTILABEL.fullmatch, with_pairs))


def _malformed(data: bytes, number: int, text: str) -> InputError:
    """The error for a line that is not LIBSVM, or for the whole file if it is multilabel."""
    for line_number, line in _filled_lines(data):
        if _MULTILABEL.fullmatch(line):
            return InputError(
                f"it is multilabel LIBSVM: line {line_number} has several labels; ask about one "
                "label at a time, with 1 on the lines that have it and 0 on the others"
            )
    label, *pairs = text.split()
    culprit = next((pair for pair in pairs if not re.fullmatch(rf"{_PAIR}|qid:\d+", pair)), label)
    return InputError(
        f"line {number} has {quoted(culprit)} where LIBSVM has one label and then index:value "
        f"pairs; correct it, or name another format with {Option('format')}"
    )


def read(data: bytes, options: ReadOptions, of_labels: bool) -> Source:
    """Read LIBSVM text. Indices count from 1, or from 0 if one is 0. An absent index means zero."""
    if options.labels is None and str(options.label).lower() not in ("none", "1", "label"):
        raise InputError(
            "it looks like LIBSVM, whose label is first on each line",
            remedies=[f"omit {Option('label')}", Option("format", "delimited")],
        )
    labels, lines, sizes = [], [], [0]
    tokens: list[str] = []
    for number, text in _filled_lines(data):
        if not (match := _LINE.fullmatch(text)):
            raise _malformed(data, number, text)
        labels.append(match[1])
        lines.append(number)
        tokens += match[2].replace(":", " ").split()
        sizes.append(len(tokens) // 2)
    count, starts, line_of = len(labels), np.array(sizes), np.array(lines, np.intp).take
    indices = np.fromiter(map(int, tokens[::2]), np.intp, sizes[-1])
    first = int(indices.min(initial=1))
    width = int(indices.max(initial=0)) + 1 - first
    check_shape((count, width), "it")
    entry_rows = np.repeat(np.arange(count), np.diff(starts))
    indices -= first
    places = np.sort(entry_rows * width + indices)
    twice = places[1:][places[1:] == places[:-1]]
    if len(twice):
        row, index = divmod(int(twice[0]), width)
        raise InputError(f"line {lines[row]} has the index {index + first} twice; remove one")
    try:
        numbers = Cells(tokens[1::2]).numbers()
    except BadCell as fault:
        where = f"line {lines[entry_rows[fault.row]]}, index {indices[fault.row] + first}"
        raise InputError(f"{where} {fault.reason}", remedies=["correct it"]) from None
    record, notes = ReadSpec("libsvm", width, first_index=first), ["LIBSVM"]
    if first == 0:
        notes = ["LIBSVM, with index 0 as column 1"]
    entries = _Entries(starts, indices, numbers, width)
    if width > MAX_EMPTY_COLUMNS:
        filled = np.unique(indices)
        if width - len(filled) > max(MAX_EMPTY_COLUMNS, len(indices)):
            record = replace(record, filled=tuple(filled.tolist()))
            notes.append(f"{width - len(filled):,} columns without any entry left out")
    return _LibsvmSource(
        record,
        count,
        line_of=line_of,
        notes=notes,
        label_source=Source(ReadSpec("libsvm", 1), count, [Cells(labels)], ["label"], line_of),
        entries=entries,
        whole=entries.points(),
        dtype=np.dtype(float),
        rounding=numbers.rounding,
    )


def _matrix(numbers: Numbers, rows: Indices, columns: Indices, shape: Sequence[int]) -> Matrix:
    if shape[0] * shape[1] < max(DENSE_BELOW, 4 * len(rows)):
        values = np.zeros(shape)
        values[rows, columns] = numbers.values
        return values
    from scipy.sparse import csr_array

    return csr_array((numbers.values, (rows, columns)), tuple(shape))
