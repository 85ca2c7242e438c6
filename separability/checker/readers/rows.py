"""Exact labelled rows, from cells and the record of how they were read."""

import os
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain, repeat
from operator import itemgetter, mul
from typing import Any, NamedTuple

from separability.checker.readers import cells, formats, memory
from separability.checker.readers.digest import values_digest
from separability.checker.readers.exact import integers
from separability.errors import InputError, InvalidCertificate
from separability.evidence import digests
from separability.evidence.reading import ReadSpec
from separability.support.files import readable

_EVERY_ROW = range(sys.maxsize)


class Row(NamedTuple):
    """Feature `indices[k]` is `numerators[k] / denominator`; the others are zero."""

    number: int
    """The source's row, from 0."""
    label: str
    numerators: Sequence[int]
    denominator: int
    indices: Sequence[int] | None = None
    """None stands for all features in order."""

    def dot(self, vector: Sequence[int]) -> int:
        """The numerators times a vector with one entry for each feature."""
        factors = vector if self.indices is None else map(vector.__getitem__, self.indices)
        return sum(map(mul, self.numerators, factors))

    def dense(self, columns: int) -> list[int]:
        """The numerators of all features."""
        if self.indices is None:
            return list(self.numerators)
        entries = dict(zip(self.indices, self.numerators, strict=True))
        return [entries.get(j, 0) for j in range(columns)]


@dataclass(frozen=True)
class Data:
    """Data as a record says to read it."""

    record: ReadSpec
    digest: Callable[[], str]
    cell_rows: Callable[[formats.Wanted], formats.Rows]
    label_rows: Callable[[formats.Wanted], Iterator[Any]] | None
    """The label of each row, where the labels are not among its cells."""

    @property
    def columns(self) -> int:
        """The number of features."""
        record = self.record
        unused = {record.label, *record.dropped} - {None}
        extra = sum(len(record.coded_levels(j)) - 1 for j in record.levels if j not in unused)
        return record.width - len(unused) + extra

    def rows(self, wanted: Collection[int] | None = None) -> Iterator[Row]:
        """All rows in order, or only those wanted; without any left out as incomplete."""
        try:
            yield from self._rows(_EVERY_ROW if wanted is None else frozenset(wanted))
        except (InputError, InvalidCertificate, MemoryError):
            raise
        except Exception as error:  # each format's library has exceptions of its own
            raise InvalidCertificate(
                f"the data cannot be read as the certificate says: {str(error)[:200]!r}"
            ) from None

    def _rows(self, wanted: formats.Wanted) -> Iterator[Row]:
        record, encoder = self.record, _Encoder(self.record)
        read_class: Callable[[Any], str | None] = cells.given_class
        if record.format != "arrays":
            decimal = (record.labels or record).decimal
            read_class = partial(cells.written_class, decimal=decimal, fold_case=record.fold_case)
        read_class = lru_cache(1024, typed=True)(read_class)
        own = formats.LABEL if record.label is None else record.label
        labels = self.label_rows(wanted) if self.label_rows else repeat(None)
        pairs = zip(self.cell_rows(wanted), labels, strict=bool(self.label_rows))
        for number, (entries, label) in enumerate(pairs):
            if entries is None or number not in wanted:
                continue
            if not (isinstance(entries, dict) or _has_width(entries, record.width)):
                raise ValueError(f"row {number} does not have {record.width} columns")
            if not self.label_rows:
                label = entries.get(own, 0) if isinstance(entries, dict) else entries[own]
            key = read_class(label)
            features = None if key is None else encoder.features(entries)
            if key is not None and features is not None:
                yield Row(number, key, *features)
            elif not record.drop_rows:
                raise ValueError(f"row {number} misses its label or a number")


def _has_width(entries: Sequence[Any], width: int) -> bool:
    return len(entries) >= width and not any(str(cell).strip() for cell in entries[width:])


class _Encoder:
    """From the cells of a row to its features."""

    def __init__(self, record: ReadSpec) -> None:
        self.record = record
        self.plain = record.label is None and not record.dropped and not record.levels
        self.numeric: list[int] = []
        self.feature_of: dict[int, int] = {}
        self.levels: dict[int, dict[str, int | None]] = {}
        count = 0
        for j in () if self.plain else record.features():
            if j in record.levels:
                coded = record.coded_levels(j)
                self.levels[j] = dict.fromkeys(record.levels[j])
                self.levels[j].update({name: count + k for k, name in enumerate(coded)})
                count += len(coded)
            else:
                self.numeric.append(j)
                self.feature_of[j] = count
                count += 1
        self.pick = itemgetter(*self.numeric) if len(self.numeric) > 1 else None

    def features(
        self, entries: memory.Entries
    ) -> tuple[Sequence[int], int, list[int] | None] | None:
        """Numerators, denominator and indices; None if a number is missing."""
        indices: list[int] | None = None
        if isinstance(entries, dict):
            used = [j for j in entries if j in self.feature_of or (self.plain and j >= 0)]
            values: Sequence[Any] = [entries[j] for j in used]
            indices = used if self.plain else [self.feature_of[j] for j in used]
        elif self.plain:
            values = entries[: self.record.width]
        else:
            values = self.pick(entries) if self.pick else [entries[j] for j in self.numeric]
        exact = integers(values, self.record.decimal)
        if exact is None:
            return None
        numerators, denominator = exact
        if not self.levels:
            return numerators, denominator, indices
        hot = [features[cells.level(entries[j])] for j, features in self.levels.items()]
        ones = [feature for feature in hot if feature is not None]
        indices = [*(self.feature_of.values() if indices is None else indices), *ones]
        return [*numerators, *[denominator] * len(ones)], denominator, indices


def _content(path: str) -> tuple[str | bytes, Callable[[], str]]:
    """A path that can be read again, or else the bytes of a pipe; and their digest."""
    if path != "-" and (os.path.isfile(path) or os.path.isdir(path)):
        return path, partial(digests.path_digest, path)
    with (
        readable(path),
        open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as pipe,
    ):
        data = pipe.read()
    return data, partial(digests.bytes_digest, data)


def _label_cells(content: str | bytes, record: ReadSpec, wanted: formats.Wanted) -> Iterator[Any]:
    for entries in formats.file_rows(content, record, wanted):
        yield None if entries is None else entries[record.label or 0]


def file_data(
    path: str | os.PathLike[str], record: ReadSpec, labels: str | os.PathLike[str] | None = None
) -> Data:
    """The data in a file. `labels` is where its second file is, if not where the record says."""
    if record.format == "arrays":
        raise InvalidCertificate(
            "it is about arrays in memory, not about a file; check it in Python, with "
            "check(certificate, X, y)"
        )
    if record.label is None and record.labels is None and record.format != "libsvm":
        raise InvalidCertificate("the certificate does not say where the labels are")
    content, digest = _content(os.fspath(path))
    label_content = content
    if record.labels_file:
        if labels is None:
            labels = os.path.normpath(os.path.join(os.path.dirname(path), record.labels_file))
            if not os.path.isfile(labels):
                raise InputError(f"the labels were in {labels!r}; name their file with --labels")
        label_content, second = _content(os.fspath(labels))
        digest = partial(digests.joint_digest, digest, second)
    label_rows = partial(_label_cells, label_content, record.labels) if record.labels else None
    return Data(record, digest, partial(formats.file_rows, content, record), label_rows)


def array_data(X: Any, y: Any, record: ReadSpec) -> Data:
    """The data in memory. Where the labels were a column of X, y is its name."""
    if record.format != "arrays":
        raise InvalidCertificate(
            "it is about a file, not about arrays in memory; pass the file's path in their place"
        )
    grid, apart = memory.Grid(X), record.label is None
    if grid.width != record.width:
        raise InvalidCertificate(
            f"X has {grid.width} columns, but the certificate's had {record.width}"
        )
    if apart == (y is None or isinstance(y, str)):
        expected = "apart from X" if apart else "as the name of a column of X"
        raise InvalidCertificate(f"the certificate's labels were given {expected}; give them so")
    names = [] if apart else [str(name).strip() for name in getattr(X, "columns", ())]
    if not apart and y in names and names.index(y) != record.label:
        raise InvalidCertificate(f"the certificate's label is not the column {y!r}")

    def label_rows(_: formats.Wanted) -> Iterator[Any]:
        return chain.from_iterable(memory.label_blocks(y))

    digest = partial(values_digest, X, y if apart else None)
    return Data(record, digest, partial(formats.grid_rows, grid), label_rows if apart else None)
