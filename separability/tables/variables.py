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
from separability.tables.cells.labels import Coded
from separability.tables.column_names import find_column, find_columns
from separability.tables.options import ColumnName, ReadOptions
from separability.tables.refusal import require_readable
from separability.tables.selection import Selection
from separability.tables.source import Source
from separability.tables.table import SourceRows
from separability.tables.warnings import variable_warnings

_NAMED_BY = "the formula"


class Wanted(NamedTuple):
    """The columns to read."""

    columns: Sequence[ColumnName] | None
    """The columns by name or position; None for all that the options do not leave out."""
    categorical: Sequence[ColumnName] = ()
    """Columns to read as text, even if they hold numbers."""
    required: Sequence[ColumnName] = ()
    """Text columns in which a missing cell makes its row incomplete, and is not the level "".

    The outcome comes first.
    """


@dataclass(frozen=True, eq=False)
class Variables(SourceRows):
    """Columns by their position in the source. Each holds only the rows that are kept.

    The fields that are not described here mean what they do in a `Table`.
    """

    source: Source
    record: ReadSpec
    digest: Callable[[], str]
    numbers: Mapping[int, Points]
    """The numeric columns. Each has one feature, or several if it holds vectors."""
    levels: Mapping[int, Coded]
    """The text columns, with their levels in the order that the source declares, or else sorted."""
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
        """The position of a column that a formula names."""
        return find_column(self.source, name, _NAMED_BY)


def read_variables(
    choose: Callable[[Source], Wanted],
    source: Source,
    options: ReadOptions,
    digest: Callable[[], str],
) -> Variables:
    """Read the columns that `choose` picks from the source."""
    selection = Selection(source, options)
    wanted = choose(source)
    required = find_columns(source, wanted.required, _NAMED_BY)
    if wanted.columns is not None:
        selection.chosen = find_columns(source, wanted.columns, _NAMED_BY)
    if selection.chosen:
        selection.chosen |= required
    selection.needed = selection.chosen | required
    selection.unused -= selection.needed
    selection.categorical |= find_columns(source, wanted.categorical, _NAMED_BY)

    selection.survey()
    _order_levels(selection)
    for position in required:
        _require_cells(selection, position)
    if wanted.columns is None:
        selection.drop_columns()
    outcome = find_column(source, wanted.required[0], _NAMED_BY) if wanted.required else None
    require_readable(selection, None, outcome)
    selection.drop_rows()

    record, found, kept = selection.record, selection.found, selection.kept
    numeric = replace(record, levels={}, dropped=(*record.dropped, *record.levels))
    points = source.points(numeric, found, kept) if numeric.features() else None
    return Variables(
        source,
        record,
        digest,
        numbers=_by_column(points, numeric) if points else {},
        levels={j: _levels_in_rows(found.text[j], kept) for j in record.levels},
        ordered=frozenset(j for j in record.levels if source.column(j).ordered),
        counts=selection.counts,
        kept=kept,
        line_of=source.line_of,
        notes=tuple(selection.notes),
        warnings=variable_warnings(selection, points, numeric),
        rounding=found.rounding,
    )


def _order_levels(selection: Selection) -> None:
    """Put each text column's levels in their declared order, or in numerical order if numbers."""
    source, text = selection.source, selection.found.text
    for j, coded in text.items():
        if (column := source.read_column(j)).categories:
            text[j] = column.levels(declared=True)
        elif source.record.format != "delimited" and as_decimals(coded[0]) != coded[0]:
            text[j] = _by_value(coded)


def _require_cells(selection: Selection, position: int) -> None:
    """Make a missing cell in this column, be it text or a number, leave its row incomplete."""
    found = selection.found
    names, codes = found.text.get(position, ((), np.zeros(0)))
    missing = (
        np.flatnonzero(codes == names.index("")) if "" in names else found.gaps.pop(position, None)
    )
    if missing is not None:
        selection.require(missing, partial(selection.source.cell, position=position))


def _by_column(points: Points, record: ReadSpec) -> dict[int, Points]:
    """Split Points into one view for each of the source's columns."""
    positions = record.features()
    ends = np.cumsum([record.vectors.get(j, 1) for j in positions]).tolist()
    return {
        j: keep_rows(points, None, np.arange(start, end))
        for j, start, end in zip(positions, [0, *ends], ends, strict=False)
    }


def _by_value(coded: Coded) -> Coded:
    """Sort levels that are numbers by their value. Spelled as "1/2", they were sorted as words."""
    names, codes = coded
    order = sorted(range(len(names)), key=lambda k: (not names[k], Fraction(names[k] or 0)))
    return [names[k] for k in order], np.argsort(order).astype(codes.dtype)[codes]


def _levels_in_rows(coded: Coded, kept: Indices | None) -> Coded:
    """Restrict a text column to the kept rows, and to the levels that occur in them."""
    if kept is None:
        return coded
    present, codes = np.unique(coded[1][kept], return_inverse=True)
    return [coded[0][i] for i in present], codes
