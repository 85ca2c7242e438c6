"""The lines above the data: the columns' names, and any rows of data that `skip` would hide."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from separability.checker.readers import cells, formats
from separability.checker.readers.content import text_lines, unpacked
from separability.checker.readers.rows import Data, labels_by_id
from separability.evidence.reading import ReadSpec

Cells = Sequence[Any]


@dataclass(frozen=True)
class Heading:
    """What the checker found above the data.

    The names serve only to describe a claim, which refers to columns by position. Either list of
    names may be empty.
    """

    names: Sequence[str]
    """The names of the columns of the data."""
    label_names: Sequence[str]
    """The names of the columns of the table that holds the labels."""
    hidden_rows: int
    """How many of the skipped lines look like rows of data."""


def read_heading(data: Data) -> Heading:
    """Read the heading of the data, and of its file of labels if it has one."""
    record = data.record
    if record.format == "arrays":
        own = getattr(data.content, "column_names", getattr(data.content, "columns", ()))
        names = _one_name_per_column(
            [name if isinstance(name, str) else "" for name in own], record.width
        )
        return Heading(names, names, 0)
    names, hidden = _read_above(data.content, record, data, record.features())
    if record.labels is None:
        return Heading(names, names, hidden)
    label_names, hidden_labels = _read_above(data.label_content, record.labels, data, [])
    return Heading(names, label_names, max(hidden, hidden_labels))


def _read_above(
    content: str | bytes, record: ReadSpec, data: Data, features: list[int]
) -> tuple[list[str], int]:
    """The column names of one file, and the number of its skipped rows that look like data.

    Among the skipped rows that are not data, the header is the one with the most distinct names.
    """
    if not record.skip:
        return _one_name_per_column(formats.column_names(content, record), record.width), 0
    header: list[str] = []
    hidden = 0
    first: Any = next(formats.file_rows(content, record, range(1)), None) or ()
    filled = len(first) == record.width and bool(cells.text(first[-1]).strip())
    for row in _skipped_rows(content, record, data.tally().total):
        full = len(row) >= record.width
        named = len(header) >= record.width
        if full and (hidden or _is_data(row, record, features, data, named)):
            hidden += 1
        elif _distinct_names(names := _names(row, record.width, filled)) > _distinct_names(header):
            header = names
    return _one_name_per_column(header, record.width), hidden


def _skipped_rows(content: str | bytes, record: ReadSpec, kept: int) -> list[Cells]:
    """The rows that `record.skip` passes over. `kept` is the number of rows below them."""
    whole = replace(record, skip=0)
    if record.format == "delimited":
        with unpacked(content) as file:
            text = "".join(islice(text_lines(file, whole), record.skip))
        content, whole, kept = f"\n{text}".encode(), replace(whole, encoding="utf-8"), 0
    rows: list[Any] = list(formats.file_rows(content, whole, range(record.skip + kept)))
    return rows[: len(rows) - kept]


def _is_data(row: Cells, record: ReadSpec, features: list[int], data: Data, named: bool) -> bool:
    """Whether a skipped row looks like a row of data. `named` says that a header is above it.

    A header can consist of numbers. So, until a header has been seen, a row counts as data only if
    its label or id also occurs in the data.
    """
    numeric = [row[j] for j in features if j not in record.levels and j not in record.vectors]
    try:
        numeric += [x for j in record.vectors for x in cells.vector(row[j]) or ()]
    except ValueError:
        return False
    given = [x for x in numeric if cells.text(x).strip().lower() not in cells.NOT_A_NUMBER]
    given = [x for x in given if cells.text(x).strip() not in record.na_values]
    if not all(cells.number(x, record.decimal) or cells.number(x) for x in given):
        return False
    texts = {j: cells.level(row[j]) for j in record.levels}
    if named and (given or (texts and all(texts.values()))):
        return True
    known = bool(given) or all(text in record.levels[j] for j, text in texts.items())
    if features and record.ids is not None and record.labels:
        return cells.level(row[record.ids]) in labels_by_id(data.label_content, record.labels)
    if record.label is None:
        return known and record.labels is None and bool(given or texts)
    label = cells.written_class(row[record.label], record.decimal, data.record.fold_case)
    return (known or named) and label in data.tally().classes


def _names(row: Cells, width: int, filled: bool) -> list[str]:
    """The names in a header row, lined up with the columns of the data.

    NumPy's headers have one cell too many, and R's one too few. They are shifted only if `filled`,
    which says that the data fills exactly `width` columns.
    """
    names = [cells.text(cell).strip() for cell in row]
    if filled and names[0] == "#" and len(names) == width + 1:  # as numpy.savetxt writes it
        return names[1:]
    is_one_short = filled and len(names) == width - 1 > 1
    names[0] = names[0].removeprefix("# ")
    return ["", *names] if is_one_short else names  # R has no name above its row names


def _distinct_names(names: list[str]) -> int:
    return len(set(names) - {""})


def _one_name_per_column(names: list[str], width: int) -> list[str]:
    """The first `width` names with their spaces tidied, or none if there are too few."""
    return [" ".join(name.split()) for name in names[:width]] if len(names) >= width else []
