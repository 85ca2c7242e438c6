"""LIBSVM's sparse text."""

from typing import IO

from separability.checker.readers.blocks import Rows, Wanted
from separability.checker.readers.content import text_lines
from separability.evidence.reading import ReadSpec

LABEL = -1
"""The key under which a row holds its label."""


def rows(file: IO[bytes], record: ReadSpec, wanted: Wanted) -> Rows:
    filled = filter(None, (line.partition("#")[0].strip() for line in text_lines(file, record)))
    for row, line in enumerate(filled):
        if row not in wanted:
            yield None
            continue
        label, *pairs = line.split()
        entries = [pair.split(":") for pair in pairs if not pair.startswith("qid:")]
        cells = {int(index) - record.first_index: value for index, value in entries}
        if len(cells) < len(entries) or not all(0 <= j < record.width for j in cells):
            raise ValueError(f"row {row} has an index twice or out of range")
        yield cells | {LABEL: label}
