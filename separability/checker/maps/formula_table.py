"""The table of a formula's certificate: its frame, and what today's rule would read otherwise."""

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import islice
from typing import Any

from separability.checker.maps.formula import Allowance, Frame
from separability.checker.readers import Data, cells
from separability.checker.readers.blocks import Rows, Wanted
from separability.checker.readers.encoder import cell_at
from separability.checker.readers.rows import Variables
from separability.errors import InputError
from separability.evidence.formula import RULE, Formula
from separability.evidence.formula.rules import differences
from separability.evidence.formula.values import UNTYPED, StoredType, exact_level, stored_type
from separability.evidence.reading import Verbatim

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


def rule_note(frame: Frame, data: Data, has_intercept: bool) -> str:
    """Say how today's rule differs from the certificate's for this model. Empty if it does not."""
    if (formula := frame.formula).rule == RULE:
        return ""
    today = replace(formula, rule=RULE)
    try:
        today = replace(today, types=_types(today, data))
        found = [*differences(today, frame.levels, has_intercept), *frame.rule.differences]
    except InputError as error:
        found = [f"refuses it ({error})"]
    if not found:
        return ""
    found = list(dict.fromkeys(found))
    listed = ", ".join(found[:5]) + (", and more" if len(found) > 5 else "")
    return f"; read by an earlier rule, so run diagnose again: today's rule {listed}"


def _types(formula: Formula, data: Data) -> dict[str, StoredType]:
    """The stored types that today's rule would attend to."""
    if (record := data.record).format in UNTYPED:
        return {}
    rows = list(islice(_every_row(data), _ROWS_FOR_TYPES))
    # "y ~ ." is also written for a question without a formula, which reads text as `verify` does.
    keeps_strings = formula.tree.parts[1].kind != "."
    if isinstance(data.content, str) and os.path.isdir(data.content):
        keeps_strings = False  # its subfolders' names give numbers as strings
    as_numbers, as_terms = formula.numeric_columns, set(formula.predictors)
    types: dict[str, StoredType] = {}
    for name, j in formula.columns.items():
        sample = [cell for row in rows if not cells.is_absent(cell := cell_at(row, j))]
        kind = stored_type(sample, record.format)
        is_date = kind == "date" and name not in formula.factor_columns
        is_string = kind == "string" and keeps_strings and name not in as_numbers
        if kind and (kind == "boolean" or is_date or is_string):
            types[name] = kind
    # Strings matter only if they were read as numbers, or were changed on the way to their levels.
    same = {name for name, kind in types.items() if kind == "string"}
    same -= {n.value for n in as_terms if formula.columns.get(n.value) not in record.levels}
    is_kept = cache(lambda text: cells.level(text) == exact_level(text))
    clean = cache(cells.without_codes(record.na_values, record.decimal))
    for row in _every_row(data) if same else ():
        for name in list(same):
            cell = cell_at(row, formula.columns[name])
            if isinstance(cell, str) and not is_kept(cell) and clean(cell) is not None:
                same.remove(name)
    return {name: kind for name, kind in types.items() if name not in same}
