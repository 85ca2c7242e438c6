"""Labelled Points, and where they came from."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from separability.errors import InputError, Option
from separability.evidence.reading import ReadSpec
from separability.points import Indices, Points, Signs
from separability.points.streamed import keep_rows
from separability.support.text import column_name, counted, quoted, quoted_list
from separability.tables.cells.labels import Codes, Labels
from separability.tables.feature_matrix import features_of
from separability.tables.source import Source


class SourceRows:
    """Maps the rows of a table, from which some may have been left out, back to their source."""

    kept: Indices | None
    line_of: Callable[[Indices], Indices] | None

    def source_rows(self, rows: Iterable[int]) -> list[int]:
        """These rows as the source counts them: from 0, before any were left out."""
        chosen = np.fromiter(rows, np.intp)
        return (chosen if self.kept is None else self.kept[chosen]).tolist()

    def lines(self, rows: Iterable[int]) -> list[int] | None:
        """The file's line numbers of these rows, from 1; None when the source has no lines."""
        if self.line_of is None:
            return None
        return self.line_of(np.array(self.source_rows(rows), np.intp)).tolist()


@dataclass(frozen=True, eq=False)
class Table(SourceRows):
    """Rows of exact numbers, each in one of two or more classes."""

    points: Points
    """The features of the rows that are kept."""
    labels: Labels
    """The classes, and the class of each row."""
    record: ReadSpec
    """How the data was read, for a certificate."""
    digest: Callable[[], str]
    """Hashes the source when it is called."""
    label: str = "y"
    """The name of the label column."""
    header: Sequence[str] = ()
    """The names of all the source's columns, if they have any."""
    kept: Indices | None = None
    """The source's row behind each row; None when no row was left out."""
    line_of: Callable[[Indices], Indices] | None = None
    """Maps the source's rows to the lines of its file; None when it has no lines."""
    notes: tuple[str, ...] = ()
    """How the data was read and what was left out, as short phrases."""
    warnings: tuple[str, ...] = ()
    """Sentences about what may not be as the user means it."""
    rounding: float = 0.0
    """The relative precision of numbers that were stored as floats or printed from them; else 0."""
    counts: NDArray[np.int64] | None = None
    """How many observations each row stands for, at least 1; None unless a column says so."""
    source: Source | None = None
    """All the raw columns, including those that were left out."""

    @property
    def classes(self) -> tuple[Any, ...]:
        """The labels in ascending order: the user's own values, or a file's own spelling."""
        return self.labels.classes

    @property
    def keys(self) -> tuple[str, ...]:
        """The classes as a certificate and its checker name them."""
        return self.labels.keys

    @property
    def codes(self) -> Codes:
        """For each row, the index of its class. The type is as narrow as int8."""
        return self.labels.codes

    @cached_property
    def sources(self) -> list[int]:
        """For each feature, the position (from 0) of the source column that it came from."""
        record = self.record
        if not (record.levels or record.vectors):
            return record.features()
        return [j for j in record.features() for _ in range(features_of(record, j))]

    @cached_property
    def columns(self) -> list[str]:
        """For each feature a name, such as "age", "city=Oslo", "embedding[0]" or "column 3"."""
        names = []
        for j in self.record.features():
            name = self.source_name(j)
            if j in self.record.levels:
                names += [f"{name}={level or '(missing)'}" for level in self.record.coded_levels(j)]
            elif j in self.record.vectors:
                names += [f"{name}[{k}]" for k in range(self.record.vectors[j])]
            else:
                names.append(name)
        return names

    def source_name(self, position: int) -> str:
        """The name of one of the source's columns."""
        return column_name(self.header, position)

    def only(self, classes: Sequence[int]) -> "Table":
        """The rows of these classes alone. Classes, codes and columns keep their meaning."""
        if len(set(classes)) == len(self.classes):
            return self
        chosen = np.zeros(len(self.classes), bool)
        chosen[list(classes)] = True
        rows = np.flatnonzero(chosen[self.codes])
        return replace(
            self,
            points=keep_rows(self.points, rows),
            labels=replace(self.labels, codes=self.codes[rows]),
            kept=rows if self.kept is None else self.kept[rows],
            counts=None if self.counts is None else self.counts[rows],
        )

    def split(self, positive: int, negative: int | None = None) -> "TwoClasses":
        """Set one class against another, or against all the rest. Both are given by their index."""
        if negative is None and len(self.classes) == 2:
            negative = 1 - positive
        table = self if negative is None else self.only((positive, negative))
        # 2 * is_positive - 1, computed in place since there may be very many rows.
        signs = (table.codes == positive).view(np.int8)
        signs += signs
        signs -= 1
        return TwoClasses(table, signs, positive, negative)

    def two_classes(self, positive: Any = None, negative: Any = None) -> "TwoClasses":
        """Set one class against another, or against all the rest. Both are given by their label.

        By default the larger of two labels is positive.
        """
        if positive is None and len(self.classes) > 2:
            raise InputError(
                f"there are {len(self.classes)} classes ({quoted_list(self.classes)}); name the "
                f"positive one with {Option('positive')}"
            )
        return self.split(*class_indices(positive, negative, self.labels.find))


def class_indices(
    positive: Any, negative: Any, index_of: Callable[[Any], int]
) -> tuple[int, int | None]:
    """The indices of the classes that the user names; None if no negative class is named.

    If no positive class is named, it is the second class, unless that is the negative one.
    """
    negative_index = None if negative is None else index_of(negative)
    default = 0 if negative_index == 1 else 1
    positive_index = default if positive is None else index_of(positive)
    if positive_index == negative_index:
        raise InputError(f"{positive!r} is both the positive and the negative class; name two")
    return positive_index, negative_index


def describe_classes(positive: Any, negative: Any, positive_rows: int, rows: int) -> str:
    """Two classes with their sizes, as part of a sentence. A `negative` of None is the rest."""
    other = "the rest" if negative is None else quoted(negative)
    return (
        f"{quoted(positive)} (positive, {counted(positive_rows, 'row')}) against "
        f"{other} ({counted(rows - positive_rows, 'row')})"
    )


@dataclass(frozen=True, eq=False)
class TwoClasses:
    """A two-class question. Its `table` holds only the rows that take part."""

    table: Table
    signs: Signs
    """For each row, 1 if it is in the positive class and -1 if not."""
    positive: int
    """The index of the positive class in `table.classes`."""
    negative: int | None
    """The index of the negative class; None if all the other classes together are negative."""

    @property
    def points(self) -> Points:
        return self.table.points

    @property
    def labels(self) -> tuple[Any, Any]:
        """The positive label, and the negative one or None for all the rest."""
        classes = self.table.classes
        return classes[self.positive], None if self.negative is None else classes[self.negative]

    def describe(self) -> str:
        """Both classes with their sizes, as part of a sentence."""
        positive_rows = int(np.count_nonzero(self.signs > 0))
        return describe_classes(*self.labels, positive_rows, len(self.signs))
