"""Exact arithmetic on blocks of doubles, without making a Python object for each cell.

A row of doubles, times a suitable power of two, is a row of integers. Those integers are cut into
digits of `_BITS` bits. NumPy multiplies and sums the digits in 64-bit integers, where they cannot
overflow, so nothing is rounded.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from operator import mul
from typing import Any

from separability.checker.readers.memory import Entries, block_rows

_BITS = 24
_MAX_COLUMNS = 1 << 63 - 2 * _BITS
"""A product of two digits is below 2^(2 _BITS), so fewer products than this sum to below 2^63."""
_MIN_COLUMNS = 12
"""Narrower rows are quicker in plain Python."""
_MAX_INTEGER_BITS = 480
"""Longer integers, in a row or in a vector, are multiplied more quickly in plain Python."""


def lazy_rows(values: Any) -> Sequence[Entries]:
    """The rows of a block, like `block_rows`, but converted to Python values only on demand."""
    plain = (
        hasattr(values, "iloc") or hasattr(values, "schema") or type(values).__name__ == "ndarray"
    )
    if not (plain and _MIN_COLUMNS <= values.shape[1] < _MAX_COLUMNS):
        return block_rows(values)
    block = _Block(values)
    return [LazyCells(block, i) for i in range(len(values))]


class _Block:
    """A NumPy, pandas or Arrow block, with the conversions of it that its rows share."""

    def __init__(self, values: Any) -> None:
        self.values, self.width = values, int(values.shape[1])
        self.columns: dict[int, Sequence[Any]] = {}
        self.positions: Sequence[int] = ()
        self.scaled: ScaledBlock | None = None

    @cached_property
    def rows(self) -> Sequence[Any]:
        return block_rows(self.values)

    def part(self, positions: Sequence[int]) -> Any:
        """The columns at these positions, in the block's own container."""
        if hasattr(self.values, "iloc") or not hasattr(self.values, "schema"):
            return getattr(self.values, "iloc", self.values)[:, positions]
        return self.values.select(positions)

    def doubles(self, positions: Sequence[int]) -> Any:
        """These columns as a matrix, or None unless all are finite floats of at most 64 bits."""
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
        """The cells at these positions as numerators and a denominator.

        The result is None if the block is not made of doubles that `ScaledBlock` can hold.
        """
        block = self._block
        if block.positions is not positions:
            matrix = block.doubles(positions) if positions else None
            block.positions = positions
            block.scaled = None if matrix is None else ScaledBlock.of(matrix)
        if (scaled := block.scaled) is None:
            return None
        return ScaledRow(scaled, self._index), 1 << scaled.places[self._index]


class ScaledBlock:
    """A matrix of doubles with each row scaled to integers.

    Row i of `whole` is row i of the matrix times 2^places[i]. Its integers are held in doubles.
    """

    def __init__(self, whole: Any, places: list[int], bits: int) -> None:
        self.whole, self.places, self._bits = whole, places, bits

    @classmethod
    def of(cls, matrix: Any) -> "ScaledBlock | None":
        """Scale a matrix. The result is None if some integer would be too long."""
        import numpy

        fractions, exponents = numpy.frexp(matrix)
        mantissas = (fractions * 2.0**53).astype("i8")
        # m & -m is the lowest set bit of m, so this is the exponent of each double's last 1.
        lowest_bits = exponents - 54 + numpy.frexp(mantissas & -mantissas)[1]
        places = -numpy.where(mantissas, lowest_bits, 0).min(axis=1, initial=0)
        if (bits := int((exponents.max(axis=1) + places).max())) > _MAX_INTEGER_BITS:
            return None
        return cls(numpy.ldexp(matrix, places[:, None]), places.tolist(), bits)

    def products(self, vector: Sequence[int]) -> list[int]:
        """The exact dot product of each row with a vector of integers."""
        import numpy

        if (length := max(map(int.bit_length, vector))) > _MAX_INTEGER_BITS:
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

    def sum_of(self, numbers: Sequence[int]) -> list[int]:
        """The exact sum of these rows of `whole`.

        Digits are multiplied only by 1 here, so 2^39 rows can be summed in 64 bits.
        """
        columns = self.whole[numbers].T
        return ScaledBlock(columns, [0] * len(columns), self._bits).products([1] * len(numbers))


def _digit(number: int, shift: int) -> int:
    """The digit of a number that starts at bit `shift`, with the sign of the number."""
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
