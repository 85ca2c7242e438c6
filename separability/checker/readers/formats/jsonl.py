"""JSON objects, one a line or all in one list. Their keys are columns as they first appear."""

import json
from collections.abc import Iterator
from typing import IO, Any

from separability.checker.readers.blocks import Rows, Wanted
from separability.checker.readers.content import text_lines
from separability.evidence.reading import ReadSpec

_decode = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str).decode


def _objects(lines: Iterator[str]) -> Iterator[Any]:
    for line in filter(str.strip, lines):
        if line.lstrip().startswith("["):
            yield from _decode(line + "".join(lines))
        else:
            yield _decode(line)


def _leaves(value: dict[str, Any], path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, cell in value.items():
        if isinstance(cell, dict):
            yield from _leaves(cell, (*path, key))
        else:
            yield (*path, key), cell


def names(file: IO[bytes], record: ReadSpec) -> list[str]:
    paths: dict[tuple[str, ...], Any] = {}
    for item in _objects(text_lines(file, record)):
        paths.update(_leaves(item, ()))
        if len(paths) >= record.width:
            break
    return list(map(".".join, paths))


def rows(file: IO[bytes], record: ReadSpec, wanted: Wanted) -> Rows:
    positions: dict[tuple[str, ...], int] = {}
    for item in _objects(text_lines(file, record)):
        cells: list[Any] = [None] * record.width
        for path, cell in _leaves(item, ()):
            cells[positions.setdefault(path, len(positions))] = cell
        yield cells
