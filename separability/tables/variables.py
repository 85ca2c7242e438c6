"""A table read without a label: named columns as exact numbers or as levels, for a formula."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from separability.evidence.formula.variables import as_decimals
from separability.evidence.reading import ReadSpec
from separability.points import Indices, Points
from separability.points.streamed import keep_rows
from separability.tables import warnings as cautions
from separability.tables.cells.labels import Coded
from separability.tables.column_names import find_column, find_columns
from separability.tables.options import ColumnName, ReadOptions
from separability.tables.selection import Selection
from separability.tables.source import Source
from separability.tables.suspect_columns import Suspects
from separability.tables.table import SourceRows


class Wanted(NamedTuple):
    """The columns to read."""

    columns: Sequence[ColumnName] | None
    """None stands for all that the options do not leave out."""
    categorical: Sequence[ColumnName] = ()
    required: Sequence[ColumnName] = ()
    """Text columns in which a missing cell makes its row incomplete, and is not the level ""."""


@dataclass(frozen=True, eq=False)
class Variables(SourceRows):
    """Columns by their position in the source. Each holds only the rows that are kept."""

    source: Source
    record: ReadSpec
    digest: Callable[[], str]
    numbers: Mapping[int, Points]
    """One feature each, or several for a column of vectors."""
    levels: Mapping[int, Coded]
    """In the order that the source declares, or else sorted."""
    ordered: frozenset[int]
    """The columns whose levels the source declares to be ranked."""
    counts: NDArray[np.int64] | None
    kept: Indices | None
    line_of: Callable[[Indices], Indices] | None
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    rounding: float

    @property
    def header(self) -> Sequence[str]:
        return self.source.header

    @property
    def count(self) -> int:
        return self.source.count if self.kept is None else len(self.kept)

    def find(self, name: ColumnName) -> int:
        """The position of a column."""
        return find_column(self.source, name, "the formula")


def read_variables(
    choose: Callable[[Source], Wanted],
    source: Source,
    options: ReadOptions,
    digest: Callable[[], str],
) -> Variables:
    """Read the columns that `choose` picks from the source."""
    selection = Selection(source, options)
    wanted = choose(source)
    find = partial(find_columns, source, flag="the formula")
    required = find(wanted.required)
    if wanted.columns is not None:
        selection.chosen = find(wanted.columns)
    if selection.chosen:
        selection.chosen |= required
    selection.unused -= selection.chosen | required
    selection.categorical |= find(wanted.categorical)
    selection.survey()
    found = selection.found
    for j, coded in found.text.items():
        if (column := source.read_column(j)).categories:
            found.text[j] = column.levels(declared=True)
        elif source.record.format != "delimited" and as_decimals(coded[0]) != coded[0]:
            found.text[j] = _by_value(coded)
    for j in required:
        names, codes = found.text.get(j, ((), np.zeros(0)))
        missing = (
            np.flatnonzero(codes == names.index("")) if "" in names else found.gaps.pop(j, None)
        )
        if missing is not None:
            selection.require(missing, partial(source.cell, position=j))
    if wanted.columns is None:
        selection.drop_columns()
    selection.drop_rows()
    record, kept = selection.record, selection.kept
    numeric = replace(record, levels={}, dropped=(*record.dropped, *record.levels))
    points = source.points(numeric, found, kept) if numeric.features() else None
    suspects = Suspects(selection, points, numeric)
    warnings = [*cautions.about_spellings(selection), *suspects.codes(), *suspects.unused_counts()]
    return Variables(
        source,
        record,
        digest,
        _by_column(points, numeric) if points else {},
        {j: _on(found.text[j], kept) for j in record.levels},
        frozenset(j for j in record.levels if source.column(j).ordered),
        selection.counts,
        kept,
        source.line_of,
        tuple(selection.notes),
        (*selection.warnings, *warnings),
        found.rounding,
    )


def _by_column(points: Points, record: ReadSpec) -> dict[int, Points]:
    positions = record.features()
    ends = np.cumsum([record.vectors.get(j, 1) for j in positions]).tolist()
    return {
        j: keep_rows(points, None, np.arange(start, end))
        for j, start, end in zip(positions, [0, *ends], ends, strict=False)
    }


def _by_value(coded: Coded) -> Coded:
    """Levels that are numbers, in ascending order. As ratios they were sorted like words."""
    names, codes = coded
    order = sorted(range(len(names)), key=lambda k: (not names[k], Fraction(names[k] or 0)))
    return [names[k] for k in order], np.argsort(order).astype(codes.dtype)[codes]


def _on(coded: Coded, kept: Indices | None) -> Coded:
    if kept is None:
        return coded
    present, codes = np.unique(coded[1][kept], return_inverse=True)
    return [coded[0][i] for i in present], codes
