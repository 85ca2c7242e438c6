"""Which columns a user means, and which one is safely taken for the label."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from separability.errors import InputError, Option
from separability.evidence.reading import ReadSpec
from separability.support.text import quoted, quoted_list
from separability.tables.cells.numbers import kind, tidy
from separability.tables.options import ColumnName
from separability.tables.source import Source

LABEL_NAMES = frozenset({"label", "labels", "class", "classes", "class label", "target"})
LIKELY_NAMES = frozenset(
    {"y", "outcome", "response", "diagnosis", "species", "status", "category", "result"}
)
"""These name the label only where the values agree."""
MOST_CLASSES = 30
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


def find_column(source: Source, wanted: ColumnName, flag: Option | str) -> int:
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
    if flag == Option("label") and text.casefold() in row_names(source):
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


def row_names(source: Source) -> set[str]:
    names = source.column(0).sample()
    return {tidy(str(name)).casefold() for name in names} if has_row_names(names) else set()


def find_columns(source: Source, wanted: Sequence[ColumnName], flag: Option | str) -> set[int]:
    """The same for several."""
    names = [wanted] if isinstance(wanted, str | int) else wanted
    return {find_column(source, name, flag) for name in names}


_ID_NAME = re.compile(
    r"(.*[ .-])?(id|index|idx|uuid|key)|unnamed.*|row|row ?(no|num|number)|no\.?|#"
)


def has_id_name(name: str) -> bool:
    return bool(not name or _ID_NAME.fullmatch(plain_name(name)) or name.endswith(("Id", "ID")))


def has_row_names(cells: Sequence[Any]) -> bool:
    """Whether these cells of a first column are distinct words."""
    return all(kind(cell) == "word" for cell in cells) and len(set(map(str, cells))) == len(cells)


def transposed(source: Source) -> str:
    """The cause and its remedy, for a table that is read already."""
    named = has_row_names(source.column(0).sample())
    return transposed_as(source.record, bool(source.header), named)


def transposed_as(record: ReadSpec, header: bool, row_names: bool) -> str:
    """The same for a table with or without a `header` of samples and a column of `row_names`."""
    options = f"{', header=None' * (not header)}{', index_col=0' * row_names}"
    save = ".T.to_csv('rows.csv', index=False)"
    if record.format == "delimited":
        separator = r"\s+" if record.separator == " " else record.separator
        how = f"save it with `pandas.read_csv(FILE, sep={separator!r}, dtype=str{options}){save}`"
    elif record.format == "excel":
        how = f"save it with `pandas.read_excel(FILE{options}){save}`"
    elif record.format == "arrays":
        how = "pass `X.set_index(X.columns[0]).T`" if header and row_names else "pass `X.T`"
    else:
        how = "save its transpose, without the names of the samples"
    return f"the table looks transposed, with a column for each sample; {how}"
