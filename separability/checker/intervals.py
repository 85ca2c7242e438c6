"""Krawczyk's test in integers: every matrix within given radii has a positive null vector."""

from collections.abc import Sequence
from operator import mul

Matrix = Sequence[Sequence[int]]


def has_positive_solution(
    centres: Matrix, radii: Matrix, guess: Sequence[int], bits: int
) -> bool | None:
    """Whether each (k - 1, k) matrix A within the radii has A u = 0 for some u > 0 near the guess.

    None means that the radii are too wide, or the bits too few, to say. docs/proofs/networks.md
    has the proof: with the equation Σ u = Σ x added, and any R, it is enough that
    `|R A x| + |I - R A| x < x` for the positive guess x.
    """
    size = len(guess)
    # R is in units of 2^-bits, so each equation is brought to one size first.
    longest = max(abs(entry).bit_length() for row in centres for entry in row) if centres else 0
    shifts = [longest - max(map(abs, row)).bit_length() for row in centres]
    system = [[entry << shift for entry in row] for row, shift in zip(centres, shifts, strict=True)]
    residuals = [*(dot(row, guess) for row in system), 0]
    spreads = [*(dot(row, guess) << shift for row, shift in zip(radii, shifts, strict=True)), 0]
    system.append([1 << longest] * size)
    inverse = _inverse([[(entry << bits) >> longest for entry in row] for row in system], bits)
    if inverse is None:
        return None
    one, columns = 1 << bits + longest, list(zip(*system, strict=True))
    for i, row in enumerate(inverse):
        defects = [abs(dot(row, column) - one * (i == j)) for j, column in enumerate(columns)]
        unknown = dot(defects, guess) + 2 * dot([abs(entry) for entry in row], spreads)
        if unknown + abs(dot(row, residuals)) >= one * guess[i]:
            return False if 16 * unknown < one * guess[i] else None
    return True


def dot(left: Sequence[int], right: Sequence[int]) -> int:
    return sum(map(mul, left, right))


def _inverse(matrix: list[list[int]], bits: int) -> list[list[int]] | None:
    """Gauss-Jordan elimination in units of 2^-bits. The test does not rest on its accuracy."""
    size = len(matrix)
    rows = [row + [(i == j) << bits for j in range(size)] for i, row in enumerate(matrix)]
    for k in range(size):
        # Finished columns are dropped, so the pivot is always in the first.
        best = max(range(k, size), key=lambda i: abs(rows[i][0]))
        rows[k], rows[best] = rows[best], rows[k]
        if not (pivot := rows[k][0]):
            return None
        top = [(entry << bits) // pivot for entry in rows[k][1:]]
        for i, (factor, *rest) in enumerate(rows):
            rows[i] = [x - (factor * t >> bits) for x, t in zip(rest, top, strict=True)]
        rows[k] = top
    return rows
