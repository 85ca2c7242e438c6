"""Rows of doubles from a NumPy, pandas or Arrow block, without a Python object for each cell.

A row times a power of two is a row of integers. Those are cut into digits of `_BITS` bits, whose
products NumPy sums in 64-bit integers, where they cannot overflow. Nothing is rounded.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from operator import mul
from typing import Any

from separability.checker.readers.memory import Entries, block_rows

_BITS = 24
_MOST_COLUMNS = 1 << 63 - 2 * _BITS
"""Fewer products than this, each below 2^(2 _BITS), sum to less than 2^63."""
_FEWEST_COLUMNS = 12
_LONGEST_BITS = 480
"""Longer integers, in a row or in a vector, are quicker in Python."""


def lazy_rows(values: Any) -> Sequence[Entries]:
    """The rows of a block, as `block_rows` gives them, but each converted only when it is read."""
    plain = (
        hasattr(values, "iloc") or hasattr(values, "schema") or type(values).__name__ == "ndarray"
    )
    if not (plain and _FEWEST_COLUMNS <= values.shape[1] < _MOST_COLUMNS):
        return block_rows(values)
    block = _Block(values)
    return [LazyCells(block, i) for i in range(len(values))]


class _Block:
    def __init__(self, values: Any) -> None:
        self.values, self.width = values, int(values.shape[1])
        self.columns: dict[int, Sequence[Any]] = {}
        self.positions: Sequence[int] = ()
        self.scaled: ScaledBlock | None = None

    @cached_property
    def rows(self) -> Sequence[Any]:
        return block_rows(self.values)

    def part(self, positions: Sequence[int]) -> Any:
        if hasattr(self.values, "iloc") or not hasattr(self.values, "schema"):
            return getattr(self.values, "iloc", self.values)[:, positions]
        return self.values.select(positions)

    def doubles(self, positions: Sequence[int]) -> Any:
        """These columns as a matrix, if they are all finite floats of at most 64 bits."""
        import numpy

        part = self.part(positions)
        if hasattr(part, "iloc"):
            types = list(part.dtypes)
        elif hasattr(part, "schema"):
            if not all(str(kind) in ("float", "double") for kind in part.schema.types):
                return None
            part = numpy.column_stack(
                [each.to_numpy(zero_copy_only=False) for each in part.columns]
            )
            types = [part.dtype]
        else:
            types = [part.dtype]
        if not all(getattr(each, "char", "O") in "efd" for each in types):
            return None
        matrix = numpy.asarray(part, float)
        return matrix if numpy.isfinite(matrix).all() else None


class LazyCells(Sequence[Any]):
    """The cells of one row of a block."""

    __slots__ = ("_block", "_index")

    def __init__(self, block: _Block, index: int) -> None:
        self._block, self._index = block, index

    def __len__(self) -> int:
        return self._block.width

    def __iter__(self) -> Iterator[Any]:
        return iter(self._block.rows[self._index])

    def __getitem__(self, key: Any) -> Any:
        block = self._block
        if type(key) is slice:
            return block.rows[self._index][key]
        if key not in block.columns:
            block.columns[key] = [row[0] for row in block_rows(block.part([key]))]
        return block.columns[key][self._index]

    def integers(self, positions: Sequence[int]) -> "tuple[ScaledRow, int] | None":
        """The numerators of these cells and their denominator, if the block has plain doubles."""
        block = self._block
        if block.positions is not positions:
            matrix = block.doubles(positions) if positions else None
            block.positions = positions
            block.scaled = None if matrix is None else ScaledBlock.of(matrix)
        if (scaled := block.scaled) is None:
            return None
        return ScaledRow(scaled, self._index), 1 << scaled.places[self._index]


class ScaledBlock:
    """Row i of the doubles, times 2^places[i], is row i of `whole`: integers held in doubles."""

    def __init__(self, whole: Any, places: list[int], bits: int) -> None:
        self.whole, self.places, self._bits = whole, places, bits

    @classmethod
    def of(cls, matrix: Any) -> "ScaledBlock | None":
        import numpy

        fractions, exponents = numpy.frexp(matrix)
        mantissas = (fractions * 2.0**53).astype("i8")
        lowest_bits = exponents - 54 + numpy.frexp(mantissas & -mantissas)[1]
        places = -numpy.where(mantissas, lowest_bits, 0).min(axis=1, initial=0)
        if (bits := int((exponents.max(axis=1) + places).max())) > _LONGEST_BITS:
            return None
        return cls(numpy.ldexp(matrix, places[:, None]), places.tolist(), bits)

    def products(self, vector: Sequence[int]) -> list[int]:
        """Each row times the vector."""
        import numpy

        if (length := max(map(int.bit_length, vector))) > _LONGEST_BITS:
            return [sum(map(mul, ScaledRow(self, i), vector)) for i in range(len(self.places))]
        shifts = range(0, length + 1, _BITS)
        digits = numpy.array([[_digit(x, shift) for x in vector] for shift in shifts], "i8")
        units = numpy.array([1 << shift for shift in shifts], object)
        total, rest = numpy.zeros(len(self.places), object), self.whole
        for shift in range(0, self._bits, _BITS):
            higher = numpy.trunc(rest * 2.0**-_BITS)
            digit = (rest - higher * 2.0**_BITS).astype("i8")
            total += numpy.einsum("ij,kj->ik", digit, digits).astype(object) @ units << shift
            rest = higher
        return list(total)


def _digit(number: int, shift: int) -> int:
    digit = abs(number) >> shift & (1 << _BITS) - 1
    return digit if number > 0 else -digit


class ScaledRow(Sequence[int]):
    """The numerators of one row of a block."""

    def __init__(self, block: ScaledBlock, number: int) -> None:
        self.block, self.number = block, number

    @cached_property
    def _integers(self) -> list[int]:
        return list(map(int, self.block.whole[self.number].tolist()))

    def __len__(self) -> int:
        return int(self.block.whole.shape[1])

    def __iter__(self) -> Iterator[int]:
        return iter(self._integers)

    def __getitem__(self, key: Any) -> Any:
        return self._integers[key]
