"""The names of columns: which column a user means, and what a name suggests about its column.

A table that is transposed has these names in its first column, so its advice is here too.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Any, cast

from separability.errors import InputError, Option, Remedy, option_name
from separability.evidence.reading import ReadSpec
from separability.support.text import did_you_mean, quoted, quoted_list
from separability.tables.cells.numbers import kind, tidy
from separability.tables.options import ColumnName
from separability.tables.source import Source

LABEL_NAMES = frozenset({"label", "labels", "class", "classes", "class label", "target"})
"""A column with one of these names is taken for the label."""
LIKELY_NAMES = frozenset(
    {"y", "outcome", "response", "diagnosis", "species", "status", "category", "result"}
)
"""A column with one of these names is taken for the label only if its values look like classes."""
MAX_GUESSED_CLASSES = 30
"""A column with more distinct values than this does not look like classes."""

_STORED_INDEX = re.compile("__index_level_[0-9]+__|__null_dask_index__")
_ID_NAME = re.compile(
    r"(.*[ .-])?(id|index|idx|uuid|key)|unnamed.*|row|row ?(no|num|number)|no\.?|#"
)


def plain_name(name: str) -> str:
    """A column name in lower case and with spaces for underscores, to compare it with others."""
    return tidy(name).casefold().replace("_", " ")


def has_id_name(name: str) -> bool:
    """Whether a column's name is empty, or is one that ids and row numbers usually have."""
    return bool(not name or _ID_NAME.fullmatch(plain_name(name)) or name.endswith(("Id", "ID")))


def unique_names(names: Iterable[Any]) -> tuple[str, ...]:
    """Tidy the names of columns, and add its position to a name that was used before.

    >>> unique_names([" age", "age", 3])
    ('age', 'age (column 2)', '3')
    """
    seen: set[str] = set()
    unique = []
    for position, name in enumerate(names, 1):
        text = tidy(str(name))
        unique.append(f"{text} (column {position})" if text and text in seen else text)
        seen.add(text)
    return tuple(unique)


def with_stored_index(source: Source) -> Source:
    """Mark the columns in which pandas or Dask stored an index, so that they are no features."""
    stored = {j for j, name in enumerate(source.header) if _STORED_INDEX.fullmatch(name)}
    source.index_columns = {*source.index_columns, *stored}
    return source


def find_column(source: Source, wanted: ColumnName, named_by: Option | str) -> int:
    """Return the position, from 0, of a column that is given by its name or its position.

    `named_by` says in a refusal where the column was asked for: in an option, or in "the formula".
    """
    header, text = source.header, tidy(str(wanted))
    matches = [j for j, name in enumerate(header) if name == text]
    matches = matches or [j for j, name in enumerate(header) if name.casefold() == text.casefold()]
    if len(matches) == 1 and text:
        return matches[0]

    subject = option_name(named_by.name) if isinstance(named_by, Option) else named_by
    width = source.record.width
    while width - 1 in source.index_columns:  # pandas stores its index after the last column
        width -= 1
    if number := re.fullmatch(r"(?:column )?(-?[0-9]{1,18})", text):
        position = int(number[1])
        if 1 <= abs(position) <= width:
            return position - 1 if position > 0 else width + position
        raise InputError(
            f"{subject} {text}: there is no such column; give a position from 1 to {width}, or -1 "
            "for the last"
        )

    remedies: list[Remedy]
    if named_by == Option("label") and text.casefold() in row_names(source):
        remedies = [f"a row is, so {transpose_advice(source)}"]
    elif header:
        hint = did_you_mean(text, header)
        opening = f"{hint} The" if hint else "the"
        remedies = [f"{opening} columns are {quoted_list(header, 12)}"]
    else:
        remedies = [f"the columns have no names, so give a position from 1 to {width}"]
        if source.line_of:
            remedies.append(f"pass {Option('header', True)} if the first line names them")
    raise InputError(f"{subject}: no column is named {quoted(text)}", remedies=remedies)


def find_columns(
    source: Source, wanted: Sequence[ColumnName | Option], named_by: Option | str
) -> set[int]:
    """Return the positions of several columns, each found as `find_column` finds it.

    An item of `wanted` may be an `Option` whose value is a column, as the groups of `probe` are. A
    refusal then names that option.
    """
    return {
        find_column(source, cast(ColumnName, name.value), name)
        if isinstance(name, Option)
        else find_column(source, name, named_by)
        for name in wanted
    }


def has_row_names(cells: Sequence[Any]) -> bool:
    """Whether these cells of a first column are distinct words, as the names of rows would be."""
    return all(kind(cell) == "word" for cell in cells) and len(set(map(str, cells))) == len(cells)


def row_names(source: Source) -> set[str]:
    """The names of the first rows in lower case, if the first column holds names."""
    cells = source.column(0).sample()
    return {tidy(str(cell)).casefold() for cell in cells} if has_row_names(cells) else set()


def transpose_advice(source: Source) -> str:
    """Say that a source has a column for each sample, as is usual in genomics, and what to do."""
    has_names = has_row_names(source.column(0).sample())
    return transpose_advice_for(source.record, bool(source.header), has_names)


def transpose_advice_for(record: ReadSpec, header: bool, row_names: bool) -> str:
    """Say that a table looks transposed, and give the line of pandas that transposes it.

    `header` says whether a first row names the samples, and `row_names` whether a first column
    names the features.
    """
    arguments = "" if header else ", header=None"
    if row_names:
        arguments += ", index_col=0"
    save = ".T.to_csv('rows.csv', index=False)"
    if record.format == "delimited":
        separator = r"\s+" if record.separator == " " else record.separator
        how = f"save it with `pandas.read_csv(FILE, sep={separator!r}, dtype=str{arguments}){save}`"
    elif record.format == "excel":
        how = f"save it with `pandas.read_excel(FILE{arguments}){save}`"
    elif record.format == "arrays":
        how = "pass `X.set_index(X.columns[0]).T`" if header and row_names else "pass `X.T`"
    else:
        how = "save its transpose, without the names of the samples"
    return f"the table looks transposed, with a column for each sample; {how}"
