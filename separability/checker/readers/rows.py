"""The data as exact labelled rows, built from its cells as the certificate's record says."""

import os
import sys
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import chain, repeat
from operator import mul
from typing import Any, NamedTuple

from separability.checker.readers import cells, formats, memory
from separability.checker.readers.blocks import Rows, Wanted, grid_rows
from separability.checker.readers.cells import integers
from separability.checker.readers.digest import values_digest
from separability.checker.readers.encoder import Encoder, cell_at, features_of
from separability.checker.readers.text_files import LIBSVM_LABEL
from separability.checker.readers.typed_tables import named_classes
from separability.errors import InputError, InvalidCertificate, Option, SeparabilityError
from separability.evidence import digests
from separability.evidence.reading import ReadSpec
from separability.support.files import readable

_EVERY_ROW = range(sys.maxsize)


class Row(NamedTuple):
    """One labelled row. Feature `indices[k]` is `numerators[k] / denominator`; the others are 0."""

    number: int
    """The number of the row in the data, counting from 0."""
    label: str
    numerators: Sequence[int]
    denominator: int
    indices: Sequence[int] | None = None
    """None if the numerators are those of all the features, in order."""
    count: int = 1  # type: ignore[assignment]  # hides tuple.count
    """How many observations the row stands for."""

    def dot(self, vector: Sequence[int]) -> int:
        """The dot product of the numerators with a vector that has an entry for every feature."""
        factors = vector if self.indices is None else map(vector.__getitem__, self.indices)
        return sum(map(mul, self.numerators, factors))

    def dense(self, columns: int) -> list[int]:
        """The numerators of all the features, zeros included."""
        if self.indices is None:
            return list(self.numerators)
        entries = dict(zip(self.indices, self.numerators, strict=True))
        return [entries.get(j, 0) for j in range(columns)]


@dataclass
class Tally:
    """How many rows of data there are, and how many of them take part."""

    total: int = 0
    classes: Counter[str] = field(default_factory=Counter)
    """The number of rows that take part, for each class."""
    incomplete: int = 0
    """The rows that are left out because a cell is missing."""
    zero_count: int = 0
    """The rows that are left out because they stand for 0 observations."""


class Variables(NamedTuple):
    """A table without a label, column by column, from which a formula builds its terms."""

    numbers: list[int]
    """The number in the data, counting from 0, of each row that takes part."""
    columns: dict[int, list[Any]]
    """The values of each column, by its position: levels, ratios, or lists of ratios."""
    counts: list[int]


@dataclass(frozen=True)
class Data:
    """A file or data in memory, together with the record of how to read it."""

    record: ReadSpec
    digest: Callable[[], str]
    cell_rows: Callable[[Wanted], Rows]
    label_rows: Callable[[Wanted], Iterator[Any]] | None
    """The label of each row, where the labels are not among its cells."""
    content: Any = None
    """A path, a file's bytes, or the data in memory."""
    label_content: Any = None
    _tallies: list[Tally] = field(default_factory=list, init=False, repr=False)

    @property
    def columns(self) -> int:
        """The number of features."""
        record = self.record
        if record.filled:
            return len(record.features())
        unused = {record.label, record.counts, record.ids, *record.dropped} - {None}
        several = {*record.levels, *record.vectors} - unused
        return record.width - len(unused) + sum(features_of(record, j) - 1 for j in several)

    def feature_columns(self) -> list[int]:
        """For each feature, the position of the column that it comes from."""
        return [j for j in self.record.features() for _ in range(features_of(self.record, j))]

    def rows(self, wanted: Collection[int] | None = None) -> Iterator[Row]:
        """All rows in order, or only the `wanted` ones.

        Rows with a missing cell or a count of 0 are left out.
        """
        with _reading():
            yield from self._rows(_EVERY_ROW if wanted is None else frozenset(wanted))

    def tally(self) -> Tally:
        """Count the rows. This takes a pass over the data, unless one has already been made."""
        if not self._tallies:
            with _reading():
                deque(self._rows(_EVERY_ROW, convert=self.record.drop_rows), 0)
        return self._tallies[0]

    def variables(self) -> Variables:
        """The values in all the used columns, for a record that has no label."""
        record, tally, encoder = self.record, Tally(), Encoder(self.record)
        found = Variables([], {j: [] for j in record.features()}, [])
        with _reading():
            for number, entries, _, count in self._counted(_EVERY_ROW, tally):
                if count is None or (values := encoder.variables(entries)) is None:
                    self._leave_out(number, tally)
                    continue
                found.numbers.append(number)
                found.counts.append(count)
                for column, value in zip(found.columns.values(), values, strict=True):
                    column.append(value)
        self._tallies[:] = [tally]
        return found

    def _rows(self, wanted: Wanted, convert: bool = True) -> Iterator[Row]:
        """The wanted rows. Without `convert`, they are only counted, and get no features."""
        tally, read_class = Tally(), self._class_reader()
        encoder: Encoder | None = None
        for number, entries, label, count in self._counted(wanted, tally, self._labelled(wanted)):
            encoder = encoder or Encoder(self.record)  # made late: the width may be forged
            key = None if count is None else read_class(label)
            features = None
            if key is not None:
                features = encoder.features(entries) if convert else ((), 1, None)
            if key is None or count is None or features is None:
                self._leave_out(number, tally)
            else:
                tally.classes[key] += 1
                yield Row(number, key, *features, count)
        if wanted is _EVERY_ROW:
            self._tallies[:] = [tally]

    def _class_reader(self) -> Callable[[Any], str | None]:
        """A function from a label's cell to its class, or to None if the label is missing."""
        record, read = self.record, cells.given_class
        decimal = (record.labels or record).decimal
        if record.format != "arrays":
            read = partial(cells.written_class, decimal=decimal, fold_case=record.fold_case)
        clean = cells.without_codes(record.na_values, decimal) if record.na_values else None
        return lru_cache(1024, typed=True)(lambda cell: read(clean(cell) if clean else cell))

    def _labelled(self, wanted: Wanted) -> Iterator[tuple[Any, Any]]:
        """The cells of each row with its label. The cells are None for a row that is not wanted."""
        record, rows = self.record, self.cell_rows(wanted)
        if record.ids is not None and record.labels:
            by_id = labels_by_id(self.label_content, record.labels)
            return ((row, row and by_id[cells.level(row[record.ids])]) for row in rows)
        if self.label_rows:
            return zip(rows, self.label_rows(wanted), strict=True)
        if record.label is None and record.format != "libsvm":
            in_memory = record.format == "arrays"
            raise InvalidCertificate(
                "the labels are missing; pass them as y"
                if in_memory
                else "the certificate does not say where the labels are"
            )
        own = LIBSVM_LABEL if record.label is None else record.label
        return ((row, None if row is None else cell_at(row, own)) for row in rows)

    def _counted(
        self, wanted: Wanted, tally: Tally, rows: Iterator[tuple[Any, Any]] | None = None
    ) -> Iterator[tuple[int, memory.Entries, Any, int | None]]:
        """The number, cells, label and count of each wanted row whose count is not 0."""
        record = self.record
        clean = cells.without_codes(record.na_values, record.decimal)
        rows = rows or zip(self.cell_rows(wanted), repeat(None))
        for number, (entries, label) in enumerate(rows):
            tally.total += 1
            if entries is None or number not in wanted:
                continue
            if not (isinstance(entries, dict) or _has_width(entries, record.width)):
                raise ValueError(f"row {number} does not have {record.width} columns")
            count: int | None = 1
            if record.counts is not None:
                count = _count(clean(cell_at(entries, record.counts)), record.decimal)
            if count == 0:
                tally.zero_count += 1
            else:
                yield number, entries, label, count

    def _leave_out(self, number: int, tally: Tally) -> None:
        if not self.record.drop_rows:
            raise ValueError(f"row {number} misses its label or a number")
        tally.incomplete += 1


@contextmanager
def _reading() -> Iterator[None]:
    """Report any failure to read the data inside the block as an invalid certificate."""
    try:
        yield
    except (SeparabilityError, MemoryError):
        raise
    except Exception as error:  # each format's library has exceptions of its own
        raise InvalidCertificate(
            f"the data cannot be read as the certificate says: {str(error)[:200]!r}"
        ) from None


def _has_width(entries: Sequence[Any], width: int) -> bool:
    """Whether a row has `width` cells, not counting blank cells after them."""
    if (length := len(entries)) <= width:
        return length == width
    return not any(str(cell).strip() for cell in entries[width:])


def _count(cell: Any, decimal: str) -> int | None:
    """The number of observations in a cell of the column of counts, or None if it is missing."""
    if (exact := integers([cell], decimal)) is None:
        return None
    count, rest = divmod(exact[0][0], exact[1])
    if rest or count < 0:
        raise ValueError(f"{cells.text(cell)[:40]!r} is not a count")
    return count


def labels_by_id(content: str | bytes, record: ReadSpec) -> dict[str, Any]:
    """The label of each id in a file of labels."""
    rows = list(filter(None, formats.file_rows(content, record, _EVERY_ROW)))
    labels = {cells.level(row[record.ids or 0]): row[record.label or 0] for row in rows}
    if len(labels) < len(rows):
        raise ValueError("two labels have one id")
    return labels


def _content(path: str, version: int) -> tuple[str | bytes, Callable[[], str]]:
    """The content at a path, and a function that computes its digest.

    The content is the path itself if it can be read again, and the bytes if it is a pipe.
    """
    if path != "-" and (os.path.isfile(path) or os.path.isdir(path)):
        return path, partial(digests.path_digest, path, version)
    with (
        readable(path),
        open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as pipe,
    ):
        data = pipe.read()
    return data, partial(digests.bytes_digest, data)


def _label_cells(content: str | bytes, record: ReadSpec, wanted: Wanted) -> Iterator[Any]:
    for entries in formats.file_rows(content, record, wanted):
        yield None if entries is None else entries[record.label or 0]


def file_data(
    path: str | os.PathLike[str], record: ReadSpec, labels: str | os.PathLike[str] | None = None
) -> Data:
    """The data in a file. `labels` is the path of its file of labels, if that file has moved."""
    if record.format == "arrays":
        raise InvalidCertificate(
            "it is about arrays in memory, not about a file; check it in Python, with "
            "check(certificate, X, y)"
        )
    content, digest = _content(os.fspath(path), record.version)
    label_content = content
    if record.labels_file:
        if labels is None:
            labels = os.path.normpath(os.path.join(os.path.dirname(path), record.labels_file))
            if not os.path.isfile(labels):
                raise InputError(
                    f"the labels were in {labels!r}; name their file with {Option('labels')}"
                )
        label_content, second = _content(os.fspath(labels), (record.labels or record).version)
        digest = partial(digests.joint_digest, digest, second)
    label_rows = partial(_label_cells, label_content, record.labels) if record.labels else None
    cell_rows = partial(formats.file_rows, content, record)
    return Data(record, digest, cell_rows, label_rows, content, label_content)


def array_data(X: Any, y: Any, record: ReadSpec) -> Data:
    """Data in memory. If the labels were a column of `X`, `y` is that column's name, or None."""
    if record.format != "arrays":
        raise InvalidCertificate(
            "it is about a file, not about arrays in memory; pass the file's path in their place"
        )
    grid, apart = memory.Grid(X), not (y is None or isinstance(y, str))
    if grid.width != record.width:
        raise InvalidCertificate(
            f"X has {grid.width} columns, but the certificate's had {record.width}"
        )
    if y is not None and apart != (record.label is None):
        expected = "as the name of a column of X" if apart else "apart from X"
        raise InvalidCertificate(f"the certificate's labels were given {expected}; give them so")
    names = [] if apart else [str(name).strip() for name in getattr(X, "columns", ())]
    if not apart and y in names and names.index(y) != record.label:
        raise InvalidCertificate(f"the certificate's label is not the column {y!r}")

    def label_rows(_: Wanted) -> Iterator[Any]:
        return chain.from_iterable(memory.label_blocks(y))

    def cell_rows(wanted: Wanted) -> Rows:
        rows = grid_rows(grid, wanted)
        return named_classes(rows, grid.values.schema, record) if record.verbatim else rows

    digest = partial(values_digest, X, y if apart else None)
    return Data(record, digest, cell_rows, label_rows if apart else None, X, y)
