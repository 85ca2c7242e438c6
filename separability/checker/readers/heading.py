"""What stands above the data: the columns' names, and any rows of data that `skip` hides."""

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
    """Names only describe: a claim rests on positions. Either list may be empty."""

    names: Sequence[str]
    label_names: Sequence[str]
    """The names of the columns of the table that holds the labels."""
    hidden_rows: int


def read_heading(data: Data) -> Heading:
    record = data.record
    if record.format == "arrays":
        own = getattr(data.content, "column_names", getattr(data.content, "columns", ()))
        names = _fitted([name if isinstance(name, str) else "" for name in own], record.width)
        return Heading(names, names, 0)
    names, hidden = _above(data.content, record, data, record.features())
    if record.labels is None:
        return Heading(names, names, hidden)
    label_names, hidden_labels = _above(data.label_content, record.labels, data, [])
    return Heading(names, label_names, max(hidden, hidden_labels))


def _above(
    content: str | bytes, record: ReadSpec, data: Data, features: list[int]
) -> tuple[list[str], int]:
    """The header is the skipped row with the most different names that is no row of data."""
    if not record.skip:
        return _fitted(formats.column_names(content, record), record.width), 0
    header: list[str] = []
    hidden = 0
    first: Any = next(formats.file_rows(content, record, range(1)), None) or ()
    filled = len(first) == record.width and bool(cells.text(first[-1]).strip())
    for row in _skipped_rows(content, record, data.tally().total):
        full = len(row) >= record.width
        named = len(header) >= record.width
        if full and (hidden or _is_data(row, record, features, data, named)):
            hidden += 1
        elif _variety(names := _names(row, record.width, filled)) > _variety(header):
            header = names
    return _fitted(header, record.width), hidden


def _skipped_rows(content: str | bytes, record: ReadSpec, kept: int) -> list[Cells]:
    whole = replace(record, skip=0)
    if record.format == "delimited":
        with unpacked(content) as file:
            text = "".join(islice(text_lines(file, whole), record.skip))
        content, whole, kept = f"\n{text}".encode(), replace(whole, encoding="utf-8"), 0
    rows: list[Any] = list(formats.file_rows(content, whole, range(record.skip + kept)))
    return rows[: len(rows) - kept]


def _is_data(row: Cells, record: ReadSpec, features: list[int], data: Data, named: bool) -> bool:
    """A header can be made of numbers, so the first full row needs a label of the data as well."""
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
    """Names move by one column only where the data fills exactly `width` columns."""
    names = [cells.text(cell).strip() for cell in row]
    if filled and names[0] == "#" and len(names) == width + 1:  # as numpy.savetxt writes it
        return names[1:]
    unnamed_first = [""] * (
        filled and len(names) == width - 1 > 1
    )  # as R writes it, above its row names
    return [*unnamed_first, names[0].removeprefix("# "), *names[1:]]


def _variety(names: list[str]) -> int:
    return len(set(names) - {""})


def _fitted(names: list[str], width: int) -> list[str]:
    return [" ".join(name.split()) for name in names[:width]] if len(names) >= width else []
