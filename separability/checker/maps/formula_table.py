"""The table of a formula's certificate: its frame, and what today's rule would read otherwise."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import islice
from os.path import isdir
from typing import Any

from separability.checker.maps.formula import Allowance, Frame
from separability.checker.readers import Data, cells
from separability.checker.readers.blocks import Rows, Wanted
from separability.checker.readers.encoder import cell_at
from separability.checker.readers.rows import Variables
from separability.errors import InputError, InvalidCertificate
from separability.evidence.formula import RULE, Formula
from separability.evidence.formula.rules import differences
from separability.evidence.formula.syntax import name_node
from separability.evidence.formula.values import UNTYPED, StoredType, exact_level, stored_type
from separability.evidence.reading import Verbatim
from separability.support.text import quoted

_ROWS_FOR_TYPES = 1000


def read_frame(formula: Formula, data: Data, names: int) -> Frame:
    """Read the rows that take part, for a design matrix that has this many `names`."""
    strings = [formula.columns[n] for n, kind in (formula.types or {}).items() if kind == "string"]
    if strings:
        data = _with_exact_strings(data, strings)
    table = data.variables()
    allowance = Allowance.of(table, names)
    return Frame(formula, data.record, table, _AllRows(data).complete_in, allowance)


def _with_exact_strings(data: Data, positions: Sequence[int]) -> Data:
    """The data with each string in these columns as a level of its own. It shares the tally."""
    clean = cells.without_codes(data.record.na_values, data.record.decimal)

    @cache
    def exact(text: str) -> Verbatim | None:
        return None if clean(text) is None else Verbatim(exact_level(text))

    def cell_rows(wanted: Wanted) -> Rows:
        for entries in data.cell_rows(wanted):
            if entries is not None and not isinstance(entries, dict):
                entries = list(entries)
                for j in positions:
                    entries[j] = exact(entries[j]) if isinstance(entries[j], str) else entries[j]
            yield entries

    exactly = replace(data, cell_rows=cell_rows)
    object.__setattr__(exactly, "_tallies", data._tallies)
    return exactly


class _AllRows:
    """The data with its incomplete rows, which is read only if a mean needs them."""

    def __init__(self, data: Data) -> None:
        self.data = data

    @cached_property
    def rows(self) -> list[Any]:
        return list(_every_row(self.data))

    def complete_in(self, positions: Collection[int]) -> Variables:
        """These columns, in all the rows in which none of them misses a cell."""
        record = self.data.record
        clean, levels = cells.without_codes(record.na_values, record.decimal), {}
        for j in record.levels.keys() & positions:
            found = {cells.level(clean(cell_at(row, j))) for row in self.rows}
            levels[j] = (*record.levels[j], *found.difference(record.levels[j], [""]))
        others = tuple(j for j in record.features() if j not in positions)
        dropped = (*record.dropped, *others)
        narrow = replace(record, dropped=dropped, levels=levels, vectors={}, drop_rows=True)
        return replace(self.data, record=narrow, cell_rows=lambda _: iter(self.rows)).variables()


def _every_row(data: Data) -> Any:
    return data.cell_rows(range(1 << 62))


def rule_note(frame: Frame, data: Data, family: str, has_intercept: bool) -> str:
    """Say how today's rule differs from the certificate's for this model. Empty if it does not."""
    if frame.formula.rule == RULE:
        return ""
    today = replace(frame.formula, rule=RULE)
    try:
        today = replace(today, types=_types(today, data))
        found = dict.fromkeys(differences(today, frame.levels, has_intercept), "")
        found |= dict.fromkeys(frame.rule.differences, "")
        found |= _differences_in_reading(today, frame, data, family)
    except InputError as error:
        found = {f"refuses it ({error})": ""}
    if not found:
        return ""
    listed = ", ".join(f"{each}{condition}" for each, condition in islice(found.items(), 5))
    advice = "" if all(found.values()) else "read by an earlier rule, so run diagnose again: "
    return f"; {advice}today's rule {listed}{', and more' if len(found) > 5 else ''}"


def _differences_in_reading(
    today: Formula, frame: Frame, data: Data, family: str
) -> Iterator[tuple[str, str]]:
    """What today's rule does otherwise with the table's columns, and under which condition.

    A certificate does not record the options that it was made with. So where an option makes both
    rules agree, that is stated as a condition. Otherwise the condition is empty.
    """
    record, (outcome, *others) = data.record, today.outcomes
    named, factors = set(today.names()), today.factor_columns
    undeclared = " unless the column is declared as categories"
    # A question without a formula is stored as "y ~ .", and still reads text as rule 1 does.
    if_given = " if the formula is given" if today.tree.parts[1].kind == "." else ""
    for name, j in today.columns.items():
        kind, levels = today.type_of(name_node(name)), record.levels.get(j, ())
        if "" in levels and name not in named:
            if_dropped = "" if record.drop_rows else " when incomplete rows are dropped"
            yield f"leaves out the rows that miss {quoted(name)}", if_dropped + if_given
        if kind == "string" and _changes_strings(today, data, name):
            yield f"takes each string of {quoted(name)} as a level of its own", if_given
        elif kind == "date" and name not in factors:
            yield f"takes the dates of {quoted(name)} as numbers", undeclared
        elif record.format == "delimited" and name in factors and _repeat(levels, record.decimal):
            yield f"joins the levels of {quoted(name)} that spell one number", undeclared
    if family == "binomial" and not others and frame.levels(outcome) is None:
        tops, one = frame.numbers(outcome.node)
        if min(tops) >= 0 and max(tops) <= one and any(top % one for top in tops):
            yield "takes the outcome as proportions", " unless a class is named"


def _repeat(levels: Sequence[str], decimal: str) -> bool:
    """Whether all levels are numbers, and two of them are the same number, as 1 and 1.0 are."""
    try:
        numbers = [cells.number(level, decimal) for level in levels if level]
    except InvalidCertificate:  # a level such as 1e99999 is a code, and no number
        return False
    return None not in numbers and len(set(numbers)) < len(numbers)


def _types(formula: Formula, data: Data) -> dict[str, StoredType]:
    """The type that each column is stored with, if today's rule attends to it."""
    if data.record.format in UNTYPED:
        return {}
    rows, types = list(islice(_every_row(data), _ROWS_FOR_TYPES)), {}
    dtypes = list(data.content.dtypes) if hasattr(data.content, "iloc") else None
    for name, j in formula.columns.items():
        sample = [cell for row in rows if not cells.is_absent(cell := cell_at(row, j))]
        kind = stored_type(sample, data.record.format)
        if kind == "string" or (kind and not (dtypes and dtypes[j] == "category")):
            types[name] = kind
    return types


def _changes_strings(today: Formula, data: Data, name: str) -> bool:
    """Whether rule 1 read a column of strings as numbers, or changed any on the way to a level."""
    position, is_folder = today.columns[name], isinstance(data.content, str) and isdir(data.content)
    if position not in data.record.levels:  # a folder's subfolders give numbers as strings
        return name in today.plain_columns and not is_folder
    clean = cells.without_codes(data.record.na_values, data.record.decimal)
    strings = {cell for row in _every_row(data) if isinstance(cell := cell_at(row, position), str)}
    changed = (text for text in strings if cells.level(text) != exact_level(text))
    return name not in today.numeric_columns and any(clean(text) is not None for text in changed)
