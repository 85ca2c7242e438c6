"""A table read without a label: named columns as exact numbers or as levels, for a formula."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from separability.evidence.formula.values import (
    UNTYPED,
    StoredType,
    as_decimals,
    exact_level,
    stored_type,
)
from separability.evidence.reading import ReadSpec, Verbatim
from separability.points import Indices, Points
from separability.points.streamed import keep_rows
from separability.tables.cells.columns import Column, Distinct, level_name
from separability.tables.cells.labels import Coded
from separability.tables.cells.numbers import PLAIN, beyond_limits, is_absent, plain_number
from separability.tables.column_names import find_columns
from separability.tables.matrix_source import MatrixSource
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
    numeric: Sequence[ColumnName] = ()
    """Columns in which strings may stand for numbers."""
    optional: Sequence[ColumnName] = ()
    """Columns that are best read as text, so that a missing cell does not cost its row."""
    as_in_r: bool = False
    """Whether to follow R in two ways: strings outside the `numeric` columns are levels exactly as
    they are stored, and `missing="drop-rows"` also leaves out the rows that miss a text cell."""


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
    types: Mapping[int, StoredType]
    """The columns of Booleans and of dates, and the columns of strings whose levels differ from
    those that `verify` would give, as "NA" and "a " do."""
    digits: frozenset[int]
    """With `as_in_r`, the columns that store numbers as strings, which R takes as factors."""
    incomplete: frozenset[int]
    """The columns for whose missing cells rows were left out."""
    wanted: Wanted
    options: ReadOptions

    @property
    def header(self) -> Sequence[str]:
        return self.source.header

    @property
    def count(self) -> int:
        return self.source.count if self.kept is None else len(self.kept)

    def complete_in(self, positions: Collection[int]) -> "Variables":
        """Read only these columns again, in all the rows in which none of them misses a cell."""
        columns = [self.source.reference(j) for j in positions]
        wanted = self.wanted._replace(columns=columns, required=(), optional=())
        options = replace(self.options, missing="drop-rows", columns=())
        return _read(wanted, self.source, options, self.digest)


def read_variables(
    choose: Callable[[Source], Wanted],
    source: Source,
    options: ReadOptions,
    digest: Callable[[], str],
) -> Variables:
    """Read the columns that `choose` picks from the source."""
    return _read(choose(source), source, options, digest)


def _read(
    wanted: Wanted, source: Source, options: ReadOptions, digest: Callable[[], str]
) -> Variables:
    def find(names: Sequence[ColumnName]) -> set[int]:
        return find_columns(source, names, _NAMED_BY)

    # Choose the columns.
    selection = Selection(source, options)
    required, optional = find(wanted.required), find(wanted.optional)
    if wanted.columns is not None:
        selection.chosen = find(wanted.columns)
    elif selection.chosen:
        selection.chosen |= required | optional
    selection.needed = selection.chosen | required | optional
    selection.unused -= selection.needed
    used = (selection.chosen or set(range(source.record.width))) - selection.unused

    # Decide which of them are read as text.
    types = _stored_types(source, used - {selection.record.counts, *source.untyped_columns})
    strings = {j for j, kind in types.items() if kind == "string"}
    r_strings = strings if wanted.as_in_r and source.header else set()
    r_factors = r_strings - find(wanted.numeric)
    digits = {j for j in r_strings - selection.categorical if not source.read_column(j).is_text()}
    if not isinstance(source, MatrixSource):  # its numbers can be levels as they are
        factors = {j for j in find(wanted.categorical) & used if not _repeats_numbers(source, j)}
        factors |= {j for j in optional if _spells_plainly(source, j)}
        selection.categorical |= r_factors | factors
    selection.survey()
    _order_levels(selection)
    verbatim = {j for j in r_factors if _use_exact_strings(selection, j)}

    # Leave out the incomplete rows and columns, or refuse the table.
    if wanted.as_in_r and options.missing == "drop-rows":
        required |= selection.found.text.keys() - optional
    required |= {j for j, kind in types.items() if kind == "date"} - selection.categorical
    incomplete = set(selection.found.gaps)
    incomplete |= {j for j in required if _require_cells(selection, j)}
    if wanted.columns is None:
        selection.drop_columns()
    outcome = min(find(wanted.required[:1]), default=None)
    require_readable(selection, None, outcome)
    selection.drop_rows()

    record, found, kept = selection.record, selection.found, selection.kept
    points, numeric = selection.numeric_part()
    # A type is recorded only where it changes how the formula reads the column.
    untyped = (strings - verbatim) | (selection.categorical - strings) | selection.unused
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
        types={j: types[j] for j in sorted(types.keys() - untyped)},
        digits=frozenset(digits),
        incomplete=frozenset(incomplete),
        wanted=wanted,
        options=options,
    )


def _stored_types(source: Source, positions: Collection[int]) -> dict[int, StoredType]:
    """The type of each of these columns, if it holds Booleans, dates or strings."""
    if isinstance(source, MatrixSource):
        return dict.fromkeys(positions, "boolean") if source.dtype.kind == "b" else {}
    if source.record.format in UNTYPED:
        return {}
    types: dict[int, StoredType] = {}
    for j in positions:
        column = source.read_column(j)
        cells = [cell for cell in column.sample() if not is_absent(cell)]
        if not cells and not column.holds_vectors:
            cells = [cell for cell in column.coded()[0] if not is_absent(cell)]
        kind = stored_type(cells, source.record.format)
        if kind == "string" or (kind and not column.categories):
            types[j] = kind
    return types


def _spelled_numbers(source: Source, position: int) -> dict[str, str]:
    """For a text file's column of numbers, each spelling with its plain form; else nothing."""
    if source.record.format != "delimited":
        return {}
    numbers = {}
    for spelling in {level_name(cell) for cell in source.read_column(position).coded()[0]} - {""}:
        number = plain_number(spelling, source.record.decimal)
        if number is None or beyond_limits(number):
            return {}
        numbers[spelling] = number
    return numbers


def _repeats_numbers(source: Source, position: int) -> bool:
    """Whether a column of numbers spells one of them in two ways, which R takes as one level."""
    numbers = _spelled_numbers(source, position).values()
    return len(set(map(Decimal, numbers))) < len(numbers)


def _spells_plainly(source: Source, position: int) -> bool:
    """Whether a number in a formula would find its level, if the column were read as text."""
    numbers = _spelled_numbers(source, position)
    is_plain = all(PLAIN.fullmatch(spelling) for spelling in numbers)
    return is_plain and source.record.decimal == "." and not _repeats_numbers(source, position)


def _use_exact_strings(selection: Selection, position: int) -> bool:
    """Make each string of a column a level just as it is. Say whether that changes any level."""
    column = selection.source.read_column(position)
    cells, codes = column.coded()
    if all(level_name(cell) == level_name(_exactly(cell)) for cell in cells):
        return False
    exact: Column = Distinct((list(map(_exactly, cells)), codes))
    exact.categories = list(map(_exactly, column.categories))
    selection.found.text[position] = exact.levels(declared=bool(exact.categories))
    return True


def _exactly(cell: object) -> object:
    return Verbatim(exact_level(cell)) if isinstance(cell, str) else cell


def _order_levels(selection: Selection) -> None:
    """Put each text column's levels in their declared order, or in numerical order if numbers."""
    source, text = selection.source, selection.found.text
    for j, coded in text.items():
        if (column := source.read_column(j)).categories:
            text[j] = column.levels(declared=True)
        elif source.record.format != "delimited" and as_decimals(coded[0]) != coded[0]:
            text[j] = _by_value(coded)


def _require_cells(selection: Selection, position: int) -> bool:
    """Make a missing cell in this column, be it text or a number, leave its row incomplete.

    Returns whether there is such a cell.
    """
    found = selection.found
    names, codes = found.text.get(position, ((), np.zeros(0)))
    if "" in names:
        missing: Indices | None = np.flatnonzero(codes == names.index(""))
    else:
        missing = found.gaps.pop(position, None)
    if missing is not None:
        selection.require(missing, partial(selection.source.cell, position=position))
    return missing is not None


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
