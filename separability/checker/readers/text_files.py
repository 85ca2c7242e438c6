"""The rows of the text formats: delimited text, JSON records, LIBSVM and ARFF."""

import csv
import json
import re
from collections.abc import Iterator
from itertools import chain, takewhile
from typing import IO, Any

from separability.checker.readers.blocks import Rows, Wanted
from separability.checker.readers.content import text_lines
from separability.evidence.reading import ReadSpec, Verbatim

_DIGITS = frozenset("0123456789+-")


def delimited_rows(file: IO[bytes], record: ReadSpec, wanted: Wanted) -> Rows:
    """The rows of CSV and other delimited text, without blank lines and comments."""
    lines, separator, row = text_lines(file, record), record.separator, 0
    for line in lines:
        cells: list[str] | None
        # A line without quotes that starts like a number is surely one row, so need not be split.
        if (
            row not in wanted
            and line[:1] in _DIGITS
            and separator not in _DIGITS
            and '"' not in line
        ):
            cells = None
        elif separator == " ":
            words = re.findall(r'"((?:[^"]|"")*)"(?![^ \t\r\n])|([^ \t\r\n]+)', line)
            cells = [word or quoted.replace('""', '"') for quoted, word in words]
        elif '"' in line:
            cells = next(
                csv.reader(chain([line], lines), delimiter=separator, skipinitialspace=True)
            )
        else:
            cells = line.rstrip("\r\n").split(separator)
        if cells is not None:
            if not any(map(str.strip, cells)):
                continue
            if len(cells) == 1 and cells[0].startswith(("#", "```", "\x1a")):
                continue
            if separator == " " and line.startswith("# "):
                continue
        yield cells
        row += 1


_decode_json = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str).decode


def _json_objects(lines: Iterator[str]) -> Iterator[Any]:
    """The objects of a file that has one on each line, or all of them in one list."""
    for line in filter(str.strip, lines):
        if line.lstrip().startswith("["):
            yield from _decode_json(line + "".join(lines))
        else:
            yield _decode_json(line)


def _json_leaves(
    value: dict[str, Any], path: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each value in an object and in the objects within it, with the keys that lead to it."""
    for key, cell in value.items():
        if isinstance(cell, dict):
            yield from _json_leaves(cell, (*path, key))
        else:
            yield (*path, key), cell


def json_names(file: IO[bytes], record: ReadSpec) -> list[str]:
    """The keys of JSON records, with nested keys joined by dots."""
    paths: dict[tuple[str, ...], Any] = {}
    for item in _json_objects(text_lines(file, record)):
        paths.update(_json_leaves(item, ()))
        if len(paths) >= record.width:
            break
    return list(map(".".join, paths))


def json_rows(file: IO[bytes], record: ReadSpec, wanted: Wanted) -> Rows:
    """The rows of JSON records. Keys become columns in the order of their first appearance."""
    positions: dict[tuple[str, ...], int] = {}
    for item in _json_objects(text_lines(file, record)):
        cells: list[Any] = [None] * record.width
        for path, cell in _json_leaves(item, ()):
            cells[positions.setdefault(path, len(positions))] = cell
        yield cells


LIBSVM_LABEL = -1
"""The key under which a sparse row of LIBSVM holds its label."""


def libsvm_rows(file: IO[bytes], record: ReadSpec, wanted: Wanted) -> Rows:
    """The sparse rows of LIBSVM text, each with its label under `LIBSVM_LABEL`."""
    allowed = frozenset(record.filled) or range(record.width)
    filled = filter(None, (line.partition("#")[0].strip() for line in text_lines(file, record)))
    for row, line in enumerate(filled):
        if row not in wanted:
            yield None
            continue
        label, *pairs = line.split()
        entries = [pair.split(":") for pair in pairs if not pair.startswith("qid:")]
        cells = {int(index) - record.first_index: value for index, value in entries}
        if len(cells) < len(entries) or not all(j in allowed for j in cells):
            raise ValueError(f"row {row} has an index twice or out of range")
        yield cells | {LIBSVM_LABEL: label}


_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*" """.strip()
_DECLARATION = rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{.*\}})?"


def _arff_tokens(text: str) -> list[str]:
    """The quoted values, words and single other characters of ARFF text, up to a comment."""
    tokens = re.findall(rf"(?<![^\s,{{])(?:{_QUOTED})|[^,%\s{{}}]+|.", text)
    return tokens[: tokens.index("%")] if "%" in tokens else tokens


def _fields(tokens: list[str]) -> list[str]:
    """The values of an ARFF row, if only commas separate them."""
    fields = [""]
    for token in tokens:
        if token == ",":
            fields.append("")
        else:
            fields[-1] += token
    return [field.strip() for field in fields]


def _words(tokens: list[str]) -> list[str]:
    """The values of an ARFF row, if commas, spaces and tabs all separate them."""
    return [token for token in tokens if token != "," and not token.isspace()]


def _up_to(brace: str, tokens: list[str]) -> list[str]:
    return tokens[: tokens.index(brace)] if brace in tokens else tokens


def _unquoted(value: str) -> str:
    return re.sub(r"\\(.)", r"\1", value[1:-1]) if re.fullmatch(_QUOTED, value) else value


def _first_declared(declared: str, version: int) -> str:
    """The first value that a nominal attribute declares, which a sparse row leaves out."""
    if version == 1:
        return _fields(_arff_tokens(declared[1:-1]))[0]
    tokens = _up_to("}", _arff_tokens(declared[1:]))
    return (_fields(tokens) if "," in tokens else [*_words(tokens), ""])[0]


def _dense_arff_row(line: str, record: ReadSpec) -> list[str]:
    if record.version == 1:
        return _fields(_arff_tokens(line))
    tokens = _up_to("{", _arff_tokens(line))  # a weight may follow
    return words if len(words := _words(tokens)) == record.width else _fields(tokens)


def _sparse_arff_row(line: str, zeros: list[str], version: int) -> list[str]:
    tokens = (
        _arff_tokens(line[1 : line.rindex("}")])
        if version == 1
        else _up_to("}", _arff_tokens(line[1:]))
    )
    words, cells = _words(tokens), list(zeros)
    if version > 1 and len(words) % 2 == 0 and all(map(str.isdecimal, words[::2])):
        pairs: Any = zip(words[::2], words[1::2], strict=True)
    else:
        pairs = (field.split(None, 1) for field in _fields(tokens) if field)
    for index, value in pairs:
        cells[int(index)] = value
    return cells


def _declarations(lines: Iterator[str]) -> list[re.Match[str]]:
    """The `@attribute` lines. This advances `lines` to the first line after `@data`."""
    header = takewhile(lambda line: not line.lower().startswith("@data"), lines)
    return [match for line in header if (match := re.match(_DECLARATION, line))]


def arff_names(file: IO[bytes], record: ReadSpec) -> list[str]:
    """The names of the attributes of an ARFF file."""
    lines = map(str.strip, text_lines(file, record))
    return [_unquoted(match[1]) for match in _declarations(lines)]


def arff_rows(file: IO[bytes], record: ReadSpec, wanted: Wanted) -> Rows:
    """The rows of Weka's ARFF.

    Version 1 of the record separates values at commas only, and version 2 as Weka does.
    """
    lines = map(str.strip, text_lines(file, record))
    zeros = [_first_declared(m[2], record.version) if m[2] else "0" for m in _declarations(lines)]
    for line in lines:
        if not line or line.startswith("%"):
            continue
        written = (
            _sparse_arff_row(line, zeros, record.version)
            if line[0] == "{"
            else _dense_arff_row(line, record)
        )
        cells: list[Any] = list(map(_unquoted, written))
        for j in record.verbatim:
            cells[j] = None if written[j] == "?" or not cells[j] else Verbatim(cells[j])
        yield cells
