"""Exact linear algebra on lists of integers, in functions that a child process can run."""

import random

from flint import fmpz, fmpz_mat, nmod_mat

from separability.evidence.vectors import Vector

Rows = list[list[int]]


def expected_seconds(size: int, sides: int, matrix: Rows) -> float:
    """A rough cost of an exact solve with many right-hand sides. It only decides where it runs."""
    bits = max(max(map(int.bit_length, row)) for row in matrix[:8])
    return 1e-9 * size**3 * (1 + sides * (bits + 1) / 30) * (1 + bits / 200)


def _prime(seed: int) -> int:
    candidate = random.Random(seed).getrandbits(60) | 1 << 60 | 1
    while not fmpz(candidate).is_prime():
        candidate += 2
    return candidate


def _pivots(matrix: nmod_mat) -> list[int]:
    reduced, rank = matrix.rref()
    pivots: list[int] = []
    for column in range(matrix.ncols()):
        if len(pivots) < rank and int(reduced[len(pivots), column]):
            pivots.append(column)
    return pivots


def nonsingular_minor(matrix: Rows, seed: int) -> tuple[list[int], list[int]]:
    """Rows and columns of a non-singular square part, the largest modulo a prime.

    It is the largest over the rationals too, unless the seed picks an unlucky prime.

    >>> nonsingular_minor([[0, 1, 2], [0, 2, 4], [0, 0, 1]], seed=0)
    ([0, 2], [1, 2])
    """
    modular = nmod_mat(fmpz_mat(matrix), _prime(seed))
    return _pivots(modular.transpose()), _pivots(modular)


def solve(square: Rows, right: Rows) -> tuple[Rows, int]:
    """X and a positive q with `square` X = q `right`, for a non-singular matrix.

    >>> solve([[2, 0], [0, -3]], [[1], [1]])
    ([[3], [-2]], 6)
    """
    numerators, denominator = fmpz_mat(square).solve(fmpz_mat(right)).numer_denom()
    return [list(map(int, row)) for row in numerators.tolist()], int(denominator)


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
