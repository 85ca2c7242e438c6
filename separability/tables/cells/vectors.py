"""Columns whose cells are vectors of one length, such as embeddings."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import chain, filterfalse, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from separability.errors import Option
from separability.points import Indices
from separability.support.text import counted, quoted
from separability.tables.cells import numbers as spelling
from separability.tables.cells.arrays import (
    are_exact_doubles,
    binary_rounding,
    check_dense,
    exact_array,
    is_native,
    surely_finite,
)
from separability.tables.cells.columns import (
    NO_ROWS,
    SAMPLE,
    BadCell,
    Cells,
    Column,
    Native,
    Numbers,
    infinite_cell,
)
from separability.tables.cells.labels import Coded, NestedCell

_BLOCK_CELLS = 1 << 16
_PROBE = 30
"""Whether a column holds vectors, and their length, is judged by this many cells or entries."""
_WRAPPED = re.compile(r"[\w.]+\((\[.*\])(?:,[^\[\]]*)?\)|c(\(.*\))|Float\d\d(\[.*\])", re.DOTALL)
"""A vector as Python's array libraries, R or Julia print it."""
_SCALAR = re.compile(r"(?:np\.(?:float|u?int)[0-9]+|tensor)\(([^(),]*)[^()]*\)")
"""One entry as NumPy or PyTorch prints it, such as np.float32(0.5)."""
_BOOLEANS = re.compile(r"(?:(?:True|False)[\s,]*)+")
_HALF_OPEN = re.compile(r"\([^,]+,[^,]+\]|\[[^,]+,[^,]+[)\[]|\][^,]+,[^,]+[\[\]]")
"""An interval such as (0, 10]."""
_NOT_PLAIN = re.compile(r"[\s,\[({]|^(?:[?.–—-]+|[#<-]?n/?an?>?|null|none)$", re.IGNORECASE)
"""A character that occurs in vectors, or a mark for a missing cell."""
_ZERO_PADDED = re.compile(r"0[0-9]")


class _Vectors(Column):
    """A column of vectors, which can be features but never a label."""

    holds_vectors = True

    def sample(self) -> Sequence[Any]:
        return [f"vector {row}" for row in range(SAMPLE)]  # these look like neither classes nor ids

    def coded(self) -> Coded:
        raise NestedCell(0, "vector")


class VectorColumn(_Vectors):
    """A matrix of native numbers, a row for each cell. A NaN makes its whole cell missing."""

    def __init__(self, values: NDArray[Any], missing: Indices = NO_ROWS) -> None:
        self.values, self.missing = values, missing

    def numbers(self) -> Numbers:
        values, missing = self.values, self.missing
        if values.dtype.kind != "f":
            exact = None if are_exact_doubles(values) else values.__getitem__
            return Numbers(values, missing, exact)
        if not surely_finite(values):
            bad_rows = np.setdiff1d(np.flatnonzero(~np.isfinite(values).all(axis=1)), missing)
            infinite = bad_rows[np.isinf(values[bad_rows]).any(axis=1)]
            if len(infinite):
                raise infinite_cell(int(infinite[0]))
            missing = np.union1d(missing, bad_rows)
        return Numbers(values, missing, rounding=binary_rounding(values.dtype))


def wrong_length(row: int, length: int, usual: int) -> BadCell:
    """The fault of a vector in this row whose length is not the usual one."""
    return BadCell(
        row,
        f"has {counted(length, 'value')} but other rows have {usual:,}; give every vector the "
        f"same length, or leave the column out with {Option('drop')}",
    )


def _is_container(cell: Any) -> bool:
    return isinstance(cell, list | tuple) or bool(getattr(cell, "ndim", 0))


def _split(text: str) -> tuple[list[str], bool]:
    """The entries of a vector as text, and whether brackets enclose them.

    >>> _split("array([ 1. , -2.5], dtype=float32)"), _split("3 4")
    ((['1.', '-2.5'], True), (['3', '4'], False))
    """
    text = text.strip()
    if wrapped := _WRAPPED.fullmatch(text):
        text = "".join(wrapped.groups(""))
    enclosed = bool(_SCALAR.fullmatch(text))
    while text[:1] + text[-1:] in ("[]", "()", "{}"):
        text, enclosed = text[1:-1].strip(), True
    if "(" in text:
        text = _SCALAR.sub(r"\1", text)
    if enclosed and _BOOLEANS.fullmatch(text):
        text = text.replace("True", "1").replace("False", "0")
    if enclosed and text.startswith(("'", '"')):
        text = text.replace("'", "").replace('"', "")
    for mark in ",;":
        if mark in text:
            return list(map(str.strip, text.removesuffix(mark).split(mark))), enclosed
    return text.split(), enclosed


def _entries(cell: Any) -> Sequence[Any] | None:
    """The entries of a cell; None if it is missing."""
    if isinstance(cell, str):
        return None if cell.strip().lower() in spelling.NO_NUMBER else _split(cell)[0]
    if not _is_container(cell):
        return None if spelling.is_absent(cell) else [cell]
    entries: Any = cell if isinstance(cell, list | tuple) else exact_array(cell, "a cell")
    return _entries(entries[0]) if len(entries) == 1 and _is_container(entries[0]) else entries


def _is_numeric(entries: Sequence[Any]) -> bool:
    return any(spelling.kind(entry) == "number" for entry in entries[:_PROBE])


def are_vectors(cells: Sequence[Any]) -> bool:
    """Whether most of these cells, of which none is missing, are vectors of numbers.

    Text without brackets counts only at its commonest length, and not if every such cell also reads
    as one number, as "1 234" does.
    """
    enclosed = 0
    lengths = Counter[int]()  # of the vectors without brackets
    all_numbers = True
    for cell in cells:
        if _is_container(cell):
            # A tuple of words is a category, as it is to pandas.
            if not isinstance(cell, tuple) or _is_numeric(cell):
                return True
        elif not isinstance(cell, str):
            continue
        elif _HALF_OPEN.fullmatch(cell.strip()):  # bands such as (0, 10] are categories
            return False
        else:
            entries, has_brackets = _split(cell)
            is_number = spelling.kind(cell) == "number"
            if has_brackets:
                if not is_number and _is_numeric(entries):  # "(7)" is the number -7
                    enclosed += 1
            elif ";" not in cell and _are_bare_entries(entries):
                lengths[len(entries)] += 1
                all_numbers &= is_number
    bare = 0 if all_numbers else max(lengths.values())
    return 2 * max(enclosed, bare) > len(cells)


def _are_bare_entries(entries: Sequence[str]) -> bool:
    """Whether these can be a vector without brackets. With a leading 0, they are digit groups."""
    return len(entries) > 1 and all(
        spelling.PLAIN.fullmatch(entry) and not _ZERO_PADDED.match(entry)
        for entry in entries[:_PROBE]
    )


def _are_uniform_arrays(cells: Sequence[Any]) -> bool:
    """Whether all the cells are NumPy vectors of one length and one native type."""
    first = cells[0]
    if any(type(cell) is not np.ndarray for cell in cells):
        return False
    if first.ndim != 1 or not first.size or not is_native(first.dtype):
        return False
    return all(cell.dtype == first.dtype and cell.shape == first.shape for cell in cells)


class _VectorCells(_Vectors):
    """A column whose cells are lists, arrays, or vectors written as text."""

    def __init__(self, cells: Sequence[Any]) -> None:
        self.cells = cells

    def numbers(self) -> Numbers:
        return self._numbers

    @cached_property
    def _numbers(self) -> Numbers:
        if _are_uniform_arrays(self.cells):
            return VectorColumn(np.array(self.cells)).numbers()
        check_dense(len(self.cells), self.length)
        values = np.empty((len(self.cells), self.length))
        missing, rounded, rounding = [], False, 0.0
        step = _BLOCK_CELLS // self.length + 1
        for start in range(0, len(values), step):
            block = values[start : start + step]
            part = self._block(start, len(block))
            block[:] = part.values.reshape(block.shape)
            missing.append(start + np.unique(part.missing // self.length))
            rounded, rounding = rounded or bool(part.exact), max(rounding, part.rounding)
        return Numbers(values, np.concatenate(missing), self._exact if rounded else None, rounding)

    @cached_property
    def length(self) -> int:
        """The usual length among the first cells that are not missing."""
        found = (len(e) for e in map(_entries, self.cells) if e is not None and len(e))
        lengths = Counter(islice(found, _PROBE))
        return max(lengths, key=lengths.__getitem__, default=1)

    def _row(self, row: int) -> Sequence[Any]:
        """The entries of one cell, which are all None if it is missing."""
        if (entries := _entries(self.cells[row])) is None:
            return [None] * self.length
        if isinstance(self.cells[row], str) and ("..." in entries or "…" in entries):
            raise BadCell(
                row,
                "was shortened with '...' when it was printed, so numbers are lost; save the "
                "vectors again as lists (.tolist()), or as Parquet or .npy",
            )
        if len(entries) != self.length:
            raise wrong_length(row, len(entries), self.length)
        return entries.tolist() if isinstance(entries, np.ndarray) else entries

    def _block(self, start: int, count: int) -> Numbers:
        """Convert the entries of `count` cells from row `start`, as one flat column."""
        flat = list(chain.from_iterable(map(self._row, range(start, start + count))))
        try:
            return Cells(flat).numbers()
        except NestedCell as fault:
            reason = "holds more than one dimension; flatten it, such as with .ravel()"
            raise BadCell(start + fault.row // self.length, reason) from None
        except BadCell as fault:
            reason = (
                f"holds {quoted(flat[fault.row])}, which is no finite number; correct it, or "
                f"leave the column out with {Option('drop')}"
            )
            raise BadCell(start + fault.row // self.length, reason) from None

    def _exact(self, rows: Indices) -> list[list[Any]]:
        return [
            [spelling.plain_number(e) if isinstance(e, str) else e for e in self._row(row)]
            for row in rows.tolist()
        ]


def with_vectors(column: Column, is_code: Callable[[Any], bool] | None = None) -> Column:
    """Return the column read as vectors if its cells are vectors, and otherwise unchanged.

    `is_code` says whether a cell is one of the user's codes for a missing value.
    """
    if isinstance(column, Native) or column.holds_vectors or column.categories:
        return column
    cells = column.cells if isinstance(column, Cells) else column.sample()
    if not is_code and len(cells) and _is_plain(cells[0]) and _is_plain(cells[-1]):
        return column

    def is_missing(cell: Any) -> bool:
        if _is_container(cell):
            return False
        return spelling.kind(cell) == "nothing" or bool(is_code and is_code(cell))

    if not are_vectors(list(islice(filterfalse(is_missing, cells), _PROBE))):
        return column
    if not isinstance(column, Cells):
        values, codes = column.coded()
        cells = [values[code] for code in codes.tolist()]
    if is_code:
        cells = [None if is_missing(cell) else cell for cell in cells]
    return _VectorCells(cells)


def _is_plain(cell: Any) -> bool:
    """A quick test that a cell is a single number or word, and not a mark for a missing cell."""
    return isinstance(cell, str) and len(cell) > 0 and not _NOT_PLAIN.search(cell)
