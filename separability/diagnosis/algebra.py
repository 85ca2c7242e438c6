"""Exact linear algebra on lists of integers, in functions that a child process can run."""

from separability.evidence.vectors import Vector
from separability.solver.prove import integers

Rows = list[list[int]]


def expected_seconds(size: int, sides: int, matrix: Rows) -> float:
    """A rough cost of an exact solve with many right-hand sides. It only decides where it runs."""
    bits = max(max(map(int.bit_length, row)) for row in matrix[:8])
    return 1e-9 * size**3 * (1 + sides * (bits + 1) / 30) * (1 + bits / 200)


def nonsingular_minor(matrix: Rows, seed: int) -> tuple[list[int], list[int]]:
    """Rows and columns of a non-singular square part, the largest modulo a prime.

    It is the largest over the rationals too, unless the seed picks an unlucky prime.

    >>> nonsingular_minor([[0, 1, 2], [0, 2, 4], [0, 0, 1]], seed=0)
    ([0, 2], [1, 2])
    """
    whole, prime = integers.to_flint(matrix), integers.seeded_prime(seed)
    rows, columns = (integers.independent_columns(m, prime) for m in (whole.transpose(), whole))
    return rows.tolist(), columns.tolist()


def solve(square: Rows, right: Rows) -> tuple[Rows, int]:
    """X and a positive q with `square` X = q `right`, for a non-singular matrix.

    >>> solve([[2, 0], [0, -3]], [[1], [1]])
    ([[3], [-2]], 6)
    """
    numerators, denominator = integers.solve(*map(integers.to_flint, (square, right)))
    return numerators.tolist(), denominator


def null_vectors(matrix: Rows, pivots: list[int]) -> list[Vector]:
    """A basis of the null space of independent rows: one vector for each other column.

    >>> null_vectors([[1, 0, 2], [0, 1, 0]], [0, 1])
    [{2: 1, 0: -2}]
    """
    free = sorted(set(range(len(matrix[0]))).difference(pivots))
    square = [[row[j] for j in pivots] for row in matrix]
    solution, scale = solve(square, [[row[j] for j in free] for row in matrix])
    return [
        {j: scale} | {pivot: -value for pivot, value in zip(pivots, column, strict=True) if value}
        for j, column in zip(free, zip(*solution, strict=True), strict=True)
    ]
