"""Weka's ARFF format, with dense or sparse rows.

Weka separates values at any commas, spaces and tabs. If that does not give one value for each
attribute, only commas separate them, because some programs leave spaces unquoted or cells empty.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from separability.errors import InputError
from separability.evidence.reading import ReadSpec, Verbatim
from separability.support.text import counted, quoted, quoted_list
from separability.tables.cells.arrays import check_dense
from separability.tables.cells.columns import Cells
from separability.tables.cells.labels import class_keys
from separability.tables.cells.numbers import plain_number
from separability.tables.column_names import unique_names
from separability.tables.formats.content import text_lines
from separability.tables.options import ReadOptions
from separability.tables.source import Source

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_WORD = re.compile(rf"""{_QUOTED}|[^,%'"\s{{}}][^,%\s{{}}]*+""")
_LIST = rf"(?:[\s,]++|(?:{_WORD.pattern})(?![^\s,%{{}}]))*+"
_FIELD = re.compile(rf"((?:\s++|{_WORD.pattern})*+),")
_END = r"\s*+(?:\{([^{}]*+)\}[\s,]*+)?(?:%.*)?"
_DENSE = re.compile(rf"({_LIST}){_END}")
_SPARSE = re.compile(rf"\{{({_LIST})\}}[\s,]*+{_END}")
_ATTRIBUTE = re.compile(
    rf"""@attribute\s++({_QUOTED}|[^\s{{'"][^\s{{]*+)(?=[\s{{])\s*+"""
    rf"(?:\{{({_LIST})\}}|(numeric|real|integer)|string|date)",
    re.IGNORECASE,
)
_SPECIAL = re.compile(r"""['"%{}\s]|,,|^,|,$""")
"""A row without any of these is simply split at its commas."""


@dataclass(frozen=True)
class _Attribute:
    name: str
    is_text: bool
    declared: tuple[str, ...]
    zero: str
    """The value of the attribute in a sparse row that does not mention it."""


def _unquote(value: str) -> str:
    return re.sub(r"\\(.)", r"\1", value[1:-1]) if re.fullmatch(_QUOTED, value) else value


def _fields(text: str) -> list[str]:
    """The values in some text, if only commas separate them."""
    return [value.strip() for value in _FIELD.findall(f"{text},")]


@dataclass
class _Parser:
    """Parses the header and the rows. It returns values as they are written, with their quotes."""

    attributes: list[_Attribute] = field(default_factory=list)
    weights: dict[int, str] = field(default_factory=dict)
    """The weight of each row that has one, by the number of its line."""
    version: int = 1
    """The version of the record. Version 1 knows only values between commas, so any other
    syntax raises it to 2."""

    def read_header(self, lines: Iterator[tuple[int, str]]) -> None:
        """Read the attributes, and advance `lines` to the first line after `@data`."""
        for number, line in lines:
            if line.lower().startswith("@data") and self.attributes:
                return
            if match := _ATTRIBUTE.match(line):
                self._declare(match)
            elif not line.lower().startswith("@relation"):
                raise InputError(
                    f"line {number} ({quoted(line)}) does not declare a numeric, nominal, string "
                    "or date attribute; correct it"
                )
        raise InputError("there is no @data line, so there are no rows; add the data")

    def _declare(self, match: re.Match[str]) -> None:
        declared, zero = [], "0"
        if match[2] is not None:
            fields, words = _fields(match[2]), _WORD.findall(match[2])
            declared = fields + words
            zero = fields[0] if len(fields) > 1 else next(iter(words), "")
            if zero != fields[0] or "}" in match.string[match.end() :]:
                self.version = 2
        values = tuple(dict.fromkeys(map(_unquote, declared)))
        self.attributes.append(_Attribute(_unquote(match[1]), not match[3], values, zero))

    def row(self, number: int, line: str) -> list[str]:
        """One value for each attribute, from the line with this number."""
        if not _SPECIAL.search(line):
            return line.split(",")
        if not (match := (_SPARSE if line[0] == "{" else _DENSE).fullmatch(line)):
            raise InputError(f"line {number} is not ARFF; close its quotes and braces")
        if match[2] is not None:
            self.weights[number] = match[2]
        if "}" in line[match.end(1) + 1 :]:
            self.version = 2
        fields, words = _fields(match[1]), _WORD.findall(match[1])
        if line[0] == "{":
            return self._sparse(number, fields, words)
        if len(words) != len(self.attributes):
            return fields
        if words != fields:
            self.version = 2
        return words

    def _sparse(self, number: int, fields: list[str], words: list[str]) -> list[str]:
        """A sparse row with the values that it leaves out filled in."""
        entries = [tuple(entry.split(None, 1)) for entry in fields if entry]
        if len(words) % 2 == 0 and all(map(str.isdecimal, words[::2])):
            pairs: list[tuple[str, ...]] = list(zip(words[::2], words[1::2], strict=True))
            if pairs != entries:
                entries, self.version = pairs, 2
        cells = [attribute.zero for attribute in self.attributes]
        for index, *value in entries:
            if not (value and index.isdecimal() and len(index) < 10):
                raise InputError(f"line {number} is not pairs of an index and a value; correct it")
            if int(index) >= len(cells):
                raise InputError(
                    f"line {number} has the index {index}, beyond the attributes; correct it"
                )
            cells[int(index)] = value[0]
        return cells


def _column(attribute: _Attribute, written: Sequence[str], source: Source) -> tuple[Cells, bool]:
    """An attribute's column, and whether its values must be taken verbatim.

    They must be if the rules for delimited text would merge two of them, such as `1.1` and `1.10`,
    or would take one for missing. Warnings are added to `source`.
    """
    if not attribute.is_text:
        has_quotes = re.search("['\"]", "".join(written))
        return Cells([*map(_unquote, written)] if has_quotes else written, text=False), False
    values: dict[str, str | None] = {text: _unquote(text) for text in set(written)}
    present = {value for text, value in values.items() if value and text != "?"}
    if attribute.declared:
        undeclared = sorted(
            value for value in present.difference(attribute.declared) if class_keys([value])
        )
        if undeclared:
            source.warnings.append(
                f"attribute {quoted(attribute.name)} has values that it does not declare "
                f"({quoted_list(undeclared)}); correct them, or declare them"
            )
        present &= set(attribute.declared)
    verbatim = len(class_keys(list(present))) < len(present)
    if verbatim:
        values = {t: Verbatim(v) if v and t != "?" else None for t, v in values.items()}
    column = Cells([values[text] for text in written], text=True)
    column.categories = [*map(Verbatim if verbatim else str, attribute.declared)]
    return column, verbatim


def read(data: bytes, options: ReadOptions, of_labels: bool) -> Source:
    """Read an ARFF file. Nominal attributes are categories, even if their values are numbers."""
    stripped = enumerate(map(str.strip, text_lines(data)), 1)
    lines = ((number, line) for number, line in stripped if line and not line.startswith("%"))
    parser = _Parser()
    parser.read_header(lines)
    attributes, rows, numbers = parser.attributes, [], []
    for number, line in lines:
        cells = parser.row(number, line)
        rows.append(cells)
        numbers.append(number)
        if len(cells) != len(attributes):
            raise InputError(
                f"line {number} has {counted(len(cells), 'value')} but there are "
                f"{counted(len(attributes), 'attribute')}; correct the line"
            )
        check_dense(len(rows), len(attributes))
    source = Source(
        ReadSpec("arff", len(attributes)),
        len(rows),
        header=unique_names(attribute.name for attribute in attributes),
        line_of=np.array(numbers, np.intp).take,
        notes=["ARFF, without its row weights" if parser.weights else "ARFF"],
        usual_label=len(attributes) - 1 if attributes[-1].is_text else None,
    )
    pairs = zip(attributes, zip(*rows, strict=True), strict=False)
    built = [_column(attribute, written, source) for attribute, written in pairs]
    source.columns = [column for column, _ in built]
    verbatim = tuple(j for j, (_, is_verbatim) in enumerate(built) if is_verbatim)
    source.record = replace(source.record, verbatim=verbatim, version=parser.version)
    zero = [line for line, text in parser.weights.items() if float(plain_number(text) or 1) == 0]
    if zero:
        source.warnings.append(
            f"rows of weight 0 count like any other (line {quoted_list(zero)}); remove them if "
            "they should not"
        )
    return source
