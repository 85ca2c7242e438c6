"""Proving that rows of integers are linearly independent, by elimination modulo a prime."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from separability.evidence.vectors import Vector

_PRIMES = (2**61 - 31, 2**89 - 1, 2**127 - 1)
"""Rows that are independent modulo any one prime are independent over the rationals."""
_DENSE_SHARE = 1 / 8
"""Rows that fill more than this fraction of their columns are eliminated faster when packed."""


def are_independent(rows: Sequence[Vector]) -> bool:
    """True only if the rows are linearly independent.

    >>> are_independent([{0: 1, 1: 2}, {1: 3}]), are_independent([{0: 1, 1: 2}, {0: -2, 1: -4}])
    (True, False)
    """
    return any(_eliminate_sparse(rows, prime) for prime in _PRIMES)


def _eliminate_sparse(rows: Sequence[Vector], prime: int) -> bool:
    """Whether the rows are independent modulo the prime.

    Short rows and rare columns go first, to stay sparse. Once the rows that are left are dense,
    `_eliminate_dense` takes them over.
    """
    matrix = sorted(({j: x % prime for j, x in row.items() if x % prime} for row in rows), key=len)
    rows_by_column: dict[int, set[int]] = defaultdict(set)
    for i, row in enumerate(matrix):
        for j in row:
            rows_by_column[j].add(i)
    entries_left = sum(map(len, matrix))
    for i, pivot_row in enumerate(matrix):
        if not pivot_row:
            return False
        if entries_left > _DENSE_SHARE * (len(matrix) - i) * (len(rows_by_column) - i):
            return _eliminate_dense(matrix[i:], prime)
        entries_left -= len(pivot_row)
        for j in pivot_row:
            rows_by_column[j].discard(i)
        pivot = min(pivot_row, key=lambda j: len(rows_by_column[j]))
        inverse = pow(pivot_row[pivot], -1, prime)
        for k in list(rows_by_column[pivot]):
            row, factor = matrix[k], matrix[k][pivot] * inverse % prime
            entries_left -= len(row)
            for j in pivot_row.keys() - row.keys():
                row[j] = 0
                rows_by_column[j].add(k)
            row.update({j: (row[j] - factor * x) % prime for j, x in pivot_row.items()})
            for j in [j for j in pivot_row if not row[j]]:
                del row[j]
                rows_by_column[j].discard(k)
            entries_left += len(row)
    return True


def _eliminate_dense(rows: Sequence[Vector], prime: int) -> bool:
    """Whether rows with entries from 0 to p - 1 are independent modulo the prime p.

    A row is packed into one long integer, with a slot for each column, so a multiple of another row
    is added by one product and one sum. That adds less than p² to each slot, and happens fewer
    times than there are rows. The slots are wide enough for that, so none carries into the next.
    """
    columns = sorted(set().union(*rows))
    size = (len(rows) * prime**2).bit_length() // 8 + 1  # of a slot, in bytes
    mask = (1 << 8 * size) - 1

    def packed(entries: Iterable[int]) -> int:
        return int.from_bytes(b"".join([x.to_bytes(size, "little") for x in entries]), "little")

    # Each reduced row, by the first bit of its pivot's slot. It is 1 there, and 0 in higher slots.
    reduced: dict[int, int] = {}
    for row in rows:
        total = packed(row.get(j, 0) for j in columns)
        for start in sorted(reduced, reverse=True):
            total += (-(total >> start & mask) % prime) * reduced[start]
        slots = total.to_bytes(size * len(columns), "little")
        places = range(0, len(slots), size)
        entries = [int.from_bytes(slots[k : k + size], "little") % prime for k in places]
        if not any(entries):
            return False
        pivot = max(k for k, x in enumerate(entries) if x)
        inverse = pow(entries[pivot], -1, prime)
        reduced[8 * size * pivot] = packed(x * inverse % prime for x in entries)
    return True
