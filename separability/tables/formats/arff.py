"""Weka's ARFF, with dense or sparse rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from separability.errors import InputError
from separability.evidence.reading import ReadSpec
from separability.support.text import counted, quoted
from separability.tables.columns import Cells
from separability.tables.encoding import check_dense
from separability.tables.layout import unique_names
from separability.tables.opening import text_lines
from separability.tables.source import Source

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_BARE = r"""[^,%'"\s{}]++(?:[ \t]++[^,%'"\s{}]++|['"][^,%\s{}]*+)*+"""
_NAME = r"""[^\s{'"][^\s{]*+"""
_VALUE = re.compile(rf"\s*+({_QUOTED}|{_BARE}|)\s*+(,|%.*|$)")
_ENTRY = re.compile(rf"\s*+([0-9]{{1,9}})\s++({_QUOTED}|{_BARE})\s*+(,|$)")
_ATTRIBUTE = re.compile(
    rf"@attribute\s++({_QUOTED}|{_NAME})(?=[\s{{])\s*+(?:\{{(.*)\}}|(numeric|real|integer)|string|date)",
    re.IGNORECASE,
)
_SPECIAL = re.compile(r"""['"%{}]""")


@dataclass(frozen=True)
class _Attribute:
    name: str
    is_text: bool
    zero: str
    """What a sparse row leaves out."""


def _unquote(value: str) -> str:
    return re.sub(r"\\(.)", r"\1", value[1:-1]) if value.startswith(("'", '"')) else value


def _items(pattern: re.Pattern[str], text: str, number: int) -> Iterator[re.Match[str]]:
    position = 0
    while match := pattern.match(text, position):
        yield match
        if match.groups()[-1] != ",":
            return
        position = match.end()
    raise InputError(
        f"line {number} is not ARFF from {quoted(text[position:])}; close its quotes and braces, "
        "and remove any row weight"
    )


def _values(text: str, number: int) -> list[str]:
    if not _SPECIAL.search(text):
        return text.split(",")
    return [_unquote(match[1]) for match in _items(_VALUE, text, number)]


def _attributes(lines: Iterator[tuple[int, str]]) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for number, line in lines:
        if line.lower().startswith("@data") and attributes:
            return attributes
        if match := _ATTRIBUTE.match(line):
            zero = "0" if match[2] is None else _values(match[2], number)[0]
            attributes.append(_Attribute(_unquote(match[1]), not match[3], zero))
        elif not line.lower().startswith("@relation"):
            raise InputError(
                f"line {number} ({quoted(line)}) does not declare a numeric, nominal, string or "
                "date attribute; correct it"
            )
    raise InputError("there is no @data line, so there are no rows; add the data")


def _sparse_row(line: str, number: int, attributes: list[_Attribute]) -> list[str]:
    cells = [attribute.zero for attribute in attributes]
    inner, brace, rest = line[1:].rpartition("}")
    if not brace or rest.strip()[:1] not in ("", "%"):
        raise InputError(f"line {number} is not one row in braces; correct it")
    for entry in _items(_ENTRY, inner, number) if inner.strip() else ():
        if int(entry[1]) >= len(cells):
            raise InputError(
                f"line {number} has the index {entry[1]}, beyond the attributes; correct it"
            )
        cells[int(entry[1])] = _unquote(entry[2])
    return cells


def read_arff(data: bytes) -> Source:
    """Nominal attributes are categories even where their values are numbers."""
    stripped = enumerate(map(str.strip, text_lines(data)), 1)
    lines = ((number, line) for number, line in stripped if line and not line.startswith("%"))
    attributes = _attributes(lines)
    rows, numbers = [], []
    for number, line in lines:
        cells = _sparse_row(line, number, attributes) if line[0] == "{" else _values(line, number)
        if len(cells) != len(attributes):
            raise InputError(
                f"line {number} has {counted(len(cells), 'value')} but there are "
                f"{counted(len(attributes), 'attribute')}; correct the line"
            )
        rows.append(cells)
        numbers.append(number)
        check_dense(len(rows), len(attributes))
    columns = zip(attributes, zip(*rows, strict=True), strict=False)
    return Source(
        ReadSpec("arff", len(attributes)),
        len(rows),
        [Cells(cells, text=attribute.is_text) for attribute, cells in columns],
        unique_names(attribute.name for attribute in attributes),
        np.array(numbers, np.intp).take,
        ["ARFF"],
        usual_label=len(attributes) - 1 if attributes[-1].is_text else None,
    )
