"""Which columns a user means, and which one is safely taken for the label."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from separability.errors import InputError
from separability.support.text import column_phrase, flag_value, quoted, quoted_list
from separability.tables.advice.transposed import has_row_names, transposed
from separability.tables.cells.labels import written_labels
from separability.tables.cells.numbers import tidy
from separability.tables.options import ColumnName
from separability.tables.source import Source

LABEL_NAMES = frozenset({"label", "labels", "class", "classes", "class label", "target"})
LIKELY_NAMES = frozenset(
    {"y", "outcome", "response", "diagnosis", "species", "status", "category", "result"}
)
"""These name the label only where the values agree."""
MOST_CLASSES = 30
WIDEST_GUESS = 5000
_STORED_INDEX = re.compile("__index_level_[0-9]+__|__null_dask_index__")


def plain_name(name: str) -> str:
    """A column name without letter case or underscores."""
    return tidy(name).casefold().replace("_", " ")


def unique_names(names: Iterable[Any]) -> tuple[str, ...]:
    """Tidy column names; one that is used again gets its position."""
    seen: set[str] = set()
    unique = []
    for position, name in enumerate(names, 1):
        text = tidy(str(name))
        unique.append(f"{text} (column {position})" if text and text in seen else text)
        seen.add(text)
    return tuple(unique)


def with_stored_index(source: Source) -> Source:
    """Mark the columns that are named as pandas and Dask name the index that they store."""
    stored = {j for j, name in enumerate(source.header) if _STORED_INDEX.fullmatch(name)}
    source.index_columns = {*source.index_columns, *stored}
    return source


def find_column(source: Source, wanted: ColumnName, flag: str) -> int:
    """The position, from 0, of a column given by name or by position."""
    header, text = source.header, tidy(str(wanted))
    width = source.record.width
    while width - 1 in source.index_columns:  # pandas stores its index after the last column
        width -= 1
    matches = [j for j, name in enumerate(header) if name == text]
    matches = matches or [j for j, name in enumerate(header) if name.casefold() == text.casefold()]
    if len(matches) == 1 and text:
        return matches[0]
    if number := re.fullmatch(r"(?:column )?(-?[0-9]{1,18})", text):
        if 1 <= abs(position := int(number[1])) <= width:
            return position - 1 if position > 0 else width + position
        raise InputError(
            f"{flag} {text}: there is no such column; give a position from 1 to {width}, or -1 "
            "for the last"
        )
    if flag == "--label" and text.casefold() in _row_names(source):
        remedy = f"a row is, so {transposed(source)}"
    elif header:
        from difflib import get_close_matches

        close = get_close_matches(text, header, n=1)
        hint = f"did you mean {quoted(close[0])}? The" if close else "the"
        remedy = f"{hint} columns are {quoted_list(header, 12)}"
    else:
        remedy = f"the columns have no names, so give a position from 1 to {width}"
        remedy += ", or pass --header if the first line names them" * bool(source.line_of)
    raise InputError(f"{flag}: no column is named {quoted(text)}; {remedy}")


def _row_names(source: Source) -> set[str]:
    names = source.column(0).sample()
    return {tidy(str(name)).casefold() for name in names} if has_row_names(names) else set()


def find_columns(source: Source, wanted: Sequence[ColumnName], flag: str) -> set[int]:
    """The same for several."""
    names = [wanted] if isinstance(wanted, str | int) else wanted
    return {find_column(source, name, flag) for name in names}


def _class_count(source: Source, position: int) -> int | None:
    """How many classes a column holds; None if it looks like measurements or ids."""
    column = source.read_column(position)
    if column.holds_vectors:
        return None
    sample = column.sample()
    if len(set(sample)) > 2 * MOST_CLASSES or (
        _has_fractions(source, sample[:3]) and not column.is_text()
    ):
        return None
    values, _ = column.coded()
    if len(values) > 2 * MOST_CLASSES or (_has_fractions(source, values) and not column.is_text()):
        return None
    count = len(_keys(values, source.record.decimal))
    return count if 1 < count <= max(2, min(MOST_CLASSES, source.count // 2)) else None


def _is_constant(source: Source, position: int) -> bool:
    column = source.read_column(position)
    if len(set(column.sample())) > MOST_CLASSES:
        return False
    return len(_keys(column.coded()[0], source.record.decimal)) == 1


def _keys(values: Sequence[Any], decimal: str) -> tuple[str, ...]:
    try:
        return written_labels(values, np.zeros(0, np.int8), decimal, True).keys
    except InputError:  # a number beyond the limits, which is reported with its line later
        return ()


def _has_fractions(source: Source, values: Sequence[Any]) -> bool:
    return any("/" in key for mark in {".", source.record.decimal} for key in _keys(values, mark))


def guess_label(source: Source, candidates: Sequence[int]) -> tuple[int, str]:
    """The label's position and the reason, where no other column is about as likely."""
    header = source.header
    names = {j: plain_name(header[j]) for j in candidates} if header else {}
    if "x" in names.values() and len(names) > 2:  # then y is a coordinate
        names = {j: name for j, name in names.items() if name != "y"}
    named = [j for j, name in names.items() if name in LABEL_NAMES]
    if len(named) == 1:
        # A table of passengers has a `class` too, but not at its edge.
        (j,) = named
        if names[j] != "class" or j in (candidates[0], candidates[-1], source.usual_label):
            return j, "by its name"
    if source.usual_label is not None and source.usual_label in candidates and not named:
        return source.usual_label, "the last attribute"
    looked_at = candidates if len(candidates) <= WIDEST_GUESS else []
    counts = {j: count for j in looked_at if (count := _class_count(source, j))}
    first, last = candidates[0], candidates[-1]
    if looked_at and last not in counts and not named and _is_constant(source, last):
        # A table with one class is reported as such, and does not get a feature for its label.
        def standing(j: int) -> tuple[bool, bool]:
            return names.get(j) in LIKELY_NAMES, source.column(j).is_text()

        if all(standing(last) > standing(j) for j in counts):
            return last, "the last column"
    if counts:
        (only, *others) = counts
        if not others and (
            only in (first, last, *named)
            or source.column(only).is_text()
            or names.get(only) in LIKELY_NAMES
        ):
            return only, "the only column that looks like classes"
        if last in counts and not named:
            two_valued = [j for j, count in counts.items() if count == 2]
            text = [j for j in counts if source.column(j).is_text()]
            likely = [j for j in counts if names.get(j) in LIKELY_NAMES]
            if likely == [last]:
                return last, "by its name"
            if two_valued == [last] and not likely:
                return last, "the last column, and the only one with two values"
            if text == [last] and not likely and not (header and set(two_valued) - {last}):
                return last, "the last column, and the only one with text"
    likely = named or sorted(counts, key=lambda j: (counts[j], -j))
    is_wide = source.record.width > source.count and _row_names(source)
    why = f" ({column_phrase(header, *likely)} could be)" if likely else ""
    example = f", such as --label {flag_value(header, likely[0])}" if likely and not is_wide else ""
    raise InputError(
        f"it is not clear which column is the label{why or ', since none looks like classes'}; "
        f"name it with --label{example}, or give a file of labels with --labels"
        + (f"; or {transposed(source)}" if is_wide else "")
    )


_ID_NAME = re.compile(
    r"(.*[ .-])?(id|index|idx|uuid|key)|unnamed.*|row|row ?(no|num|number)|no\.?|#"
)


def has_id_name(name: str) -> bool:
    return bool(not name or _ID_NAME.fullmatch(plain_name(name)) or name.endswith(("Id", "ID")))


def looks_like_id(source: Source, position: int) -> bool:
    """Whether a numeric column counts the rows, or is named or placed like their id."""
    sample = source.column(position).sample()
    ids = set()
    for cell in sample:
        if isinstance(cell, str | Decimal):
            cell = float(cell) if re.fullmatch(r" *[0-9]+(\.0*)? *", str(cell)) else None
        if not isinstance(cell, int | float) or cell % 1:
            return False
        ids.add(cell)
    if len(ids) < 0.9 * len(sample):
        return False
    if source.header and has_id_name(source.header[position]):
        return True
    if max(ids) - min(ids) == len(sample) - 1:
        return len(sample) >= (5 if position == 0 and min(ids) in (0, 1) else 10)
    return position == 0 and not source.header and len(sample) >= 20 and min(ids) >= 1000
