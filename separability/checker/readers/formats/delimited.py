"""CSV and its kin."""

import csv
import re
from itertools import chain
from typing import IO

from separability.checker.readers.blocks import Rows, Wanted
from separability.checker.readers.content import text_lines
from separability.evidence.reading import ReadSpec

_DIGITS = frozenset("0123456789+-")


def rows(file: IO[bytes], record: ReadSpec, wanted: Wanted) -> Rows:
    lines, separator, row = text_lines(file, record), record.separator, 0
    for line in lines:
        cells: list[str] | None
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
