"""What to say about a table that has a column for each sample, as is usual in genomics."""

from collections.abc import Sequence
from typing import Any

from separability.evidence.reading import ReadSpec
from separability.tables.cells.numbers import kind
from separability.tables.source import Source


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
