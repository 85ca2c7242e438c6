"""JSON records: one object on each line, or one list of objects.

Numbers are kept as text, so that they mean exactly the decimals that are written.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from separability.errors import InputError
from separability.evidence.reading import ReadSpec
from separability.tables.cells.arrays import check_dense
from separability.tables.cells.columns import Cells
from separability.tables.column_names import unique_names
from separability.tables.formats.content import text_lines
from separability.tables.options import ReadOptions
from separability.tables.source import Source

_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
_NUMBERS = re.compile(r"[-+0-9.eE,]+")
_REMEDY = "write one object a row, as DataFrame.to_json(orient='records', lines=True) does"
KeyPath = tuple[str, ...]
"""The keys that lead to a value through nested objects."""


def _parsed(text: str, first_line: int) -> Any:
    """Parse JSON text that starts on line `first_line` of the file."""
    try:
        return _DECODER.decode(text)
    except (json.JSONDecodeError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        reason = getattr(error, "msg", "nested too deeply")
        raise InputError(f"line {line} is not JSON ({reason}); {_REMEDY}") from None


def _leaves(item: dict[str, Any], path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Each value in an object and in the objects within it, with the keys that lead to it."""
    for key, value in item.items():
        if isinstance(value, dict):
            yield from _leaves(value, (*path, key))
        else:
            yield (*path, key), value


def _compact(values: list[Any]) -> Any:
    """A list of numbers joined into one string, which takes a quarter of the memory.

    Any other list is returned unchanged.
    """
    if set(map(type, values)) != {str} or not all(values):
        return values
    text = ",".join(values)
    return f"[{text}]" if _NUMBERS.fullmatch(text) and text.count(",") < len(values) else values


def read(data: bytes, options: ReadOptions, of_labels: bool) -> Source:
    """Read JSON records. Keys become columns in the order of their first appearance."""
    source = Source(ReadSpec("jsonl", 0), 0, notes=["JSON records"])
    if data[:4096].lstrip().startswith(b"["):
        items = _parsed(data.decode(), 1)
    else:
        lines = [number for number, line in enumerate(text_lines(data), 1) if line.strip()]
        source.line_of = np.array(lines, np.intp).take
        texts = filter(None, (line.rstrip() for line in text_lines(data)))
        items = map(_parsed, texts, lines)
    columns: dict[KeyPath, dict[int, Any]] = {}
    for row, item in enumerate(items):
        if not isinstance(item, dict):
            raise InputError(f"{source.place(row)} is not a JSON object; {_REMEDY}")
        for path, value in _leaves(item):
            cells = columns.setdefault(path, {})
            # The first list in a column stays a list, and so shows that the column holds vectors.
            of_lists = type(value) is list and type(next(iter(cells.values()), None)) is list
            cells[row] = _compact(value) if of_lists else value
        source.count += 1
    if source.count == 1:
        raise InputError(f"it is a single JSON object; {_REMEDY}")
    check_dense(source.count, len(columns))
    source.record = ReadSpec("jsonl", len(columns))
    source.columns = [Cells([*map(cells.get, range(source.count))]) for cells in columns.values()]
    source.header = unique_names(map(".".join, columns))
    return source
