"""Exact weights that balance thousands of sparse rows, by iterative refinement in integers.

Each step solves in floats and takes the result off an exact residual (Wan 2006), so it costs a
square of the size where elimination costs a cube. The weights are multiplied out in the end.
"""

import math
from collections import defaultdict
from fractions import Fraction

import numpy as np
from flint import fmpq_mat, fmpz, fmpz_mat
from scipy.linalg import lapack
from scipy.sparse import csr_array

from separability.points import Floats, Indices, Matrix
from separability.points.exact import Integers
from separability.solver.prove.sparse_overlap import Entries
from separability.support.budget import Budget

LIMB = 16
SHORT_BITS = 4000
"""Weights of about this length are not worth shortening."""
GUARD_BITS = 64


class _Integers:
    """A sparse matrix of long integers as a sum of int64 matrices, for exact products."""

    def __init__(self, values: Integers, places: tuple[Indices, Indices], size: int) -> None:
        signs, left = np.sign(values).astype(np.int64), np.abs(values)
        self._limbs = []
        while left.any():
            limb = signs * (left & ((1 << LIMB) - 1)).astype(np.int64)
            self._limbs.append(csr_array((limb, places), (size, size)))
            self._limbs[-1].eliminate_zeros()
            left = left >> LIMB

    def times(self, digits: Indices, transposed: bool) -> Integers:
        total = np.zeros(len(digits), dtype=object)
        for limb in reversed(self._limbs):
            total = (total << LIMB) + (digits @ limb if transposed else limb @ digits)
        return total


class _Basis:
    """A nonsingular matrix B of integers, all of whose columns have about `bits` bits."""

    def __init__(self, rows: list[dict[int, int]], bits: int, budget: Budget) -> None:
        size, self._bits, self._budget = len(rows), bits, budget
        values = np.array([x for row in rows for x in row.values()], dtype=object)
        places = (
            np.repeat(np.arange(size), list(map(len, rows))),
            np.array([j for row in rows for j in row], dtype=np.intp),
        )
        self._exact = _Integers(values, places, size)
        floats: Matrix = csr_array((self._floats(values), places), (size, size))
        factors, pivots, _ = lapack.dgetrf(floats.toarray(order="F"), overwrite_a=True)
        self.log_determinant = float(np.log2(np.abs(factors.diagonal())).sum()) + size * bits
        self._inverse = lapack.dgetri(factors, pivots, lwork=64 * size, overwrite_lu=True)[0]
        known = np.random.default_rng(0).standard_normal(size)
        misses = self._inverse @ (floats @ known) - known, (known @ floats) @ self._inverse - known
        self.gain = int(min(-np.log2(np.abs(misses).max() + 2.0**-60) - 5, 60 - LIMB - 14))

    def _floats(self, integers: Integers, shift: int = 0) -> Floats:
        return (integers / (1 << (self._bits + shift))).astype(np.float64)

    def solve(self, right: Integers, bits: int, transposed: bool) -> Integers:
        """About `2**bits` times the solution of B x = right, or Bᵀ x = right."""
        inverse = self._inverse.T if transposed else self._inverse
        head = max(int(np.abs(right).max()).bit_length() - self._bits, 0) + GUARD_BITS
        # The residual keeps `head` bits below the point, which shift out as digits are found.
        residual, digits = right, []
        steps, surplus = -(-(bits + head) // self.gain), -(bits + head) % self.gain
        for _ in range(steps):
            self._budget.check()
            guess = np.ldexp(inverse @ self._floats(residual, head), self.gain)
            digits.append(np.rint(guess.clip(-(2.0**32), 2.0**32)).astype(np.int64))
            shift = min(head, self.gain)
            head -= shift
            change = self._exact.times(digits[-1], transposed)
            residual = (residual << (self.gain - shift)) - (change << head)
        return _joined(digits, self.gain) >> surplus


def _joined(digits: list[Indices], bits: int) -> Integers:
    """The numbers with these digits in base `2**bits`, the leading digit first."""
    if len(digits) == 1:
        return digits[0].astype(object)
    half = len(digits) // 2
    return (_joined(digits[:-half], bits) << half * bits) + _joined(digits[-half:], bits)


def _integer_rows(rows: list[Entries], columns: list[int]) -> tuple[list[dict[int, int]], int, int]:
    """The rows on these columns, renumbered, each column scaled to integers of one length.

    Also that length, and by how many bits the columns were lengthened in all.
    """
    by_column = defaultdict(list)
    for row in rows:
        for j, x in row.items():
            by_column[j].append(x)
    factors = [math.lcm(*{x.denominator for x in by_column[j]}) for j in columns]
    sizes = [
        int(max(map(abs, by_column[j])) * factor).bit_length()
        for j, factor in zip(columns, factors, strict=True)
    ]
    bits = max(sizes)
    scales = {j: (k, factors[k] << (bits - sizes[k])) for k, j in enumerate(columns)}
    integers = [
        {
            scales[j][0]: x.numerator * (scales[j][1] // x.denominator)
            for j, x in row.items()
            if j in scales
        }
        for row in rows
    ]
    return integers, bits, bits * len(sizes) - sum(sizes)


def _reduced(rows: list[list[int]]) -> list[list[int]]:
    return [list(map(int, row)) for row in fmpz_mat(rows).lll(delta=0.75).tolist()]


def _free_weights(basis: _Basis, free: Integers, bits: int, budget: Budget) -> list[int]:
    """Positive weights on the free rows, nearly all on the first, that need no long denominator.

    The weights that give whole basic weights form a lattice whose determinant has `bits` bits. With
    f free rows, its short vectors have about `bits / f`.
    """
    count = len(free)
    precision = bits + bits // count + 4 * GUARD_BITS
    probe = np.random.default_rng(0).integers(1 << 20, size=free.shape[1]).astype(object)
    extra = int(np.abs(free).max()).bit_length()
    sums = free.dot(basis.solve(probe, precision + extra, transposed=False)) >> extra
    knapsack = [[*(int(i == j) for j in range(count)), sums[i]] for i in range(count)]
    knapsack.append([*[0] * count, 1 << precision])
    reduced = budget.call(_reduced, knapsack, expected_seconds=1e-9 * precision**2)
    short = fmpz_mat([row[:-1] for row in reduced[:count]]).transpose()
    unit = max(map(abs, short.entries())) << 8
    target = fmpz_mat(count, 1, [unit << GUARD_BITS, *[unit] * (count - 1)])
    mixture = [x.floor() for x in fmpq_mat(short).solve(fmpq_mat(target)).entries()]
    return list(map(int, (short * fmpz_mat(count, 1, mixture)).entries()))


def _is_balanced(rows: list[Entries], weights: list[int]) -> bool:
    sums: dict[tuple[int, int], int] = defaultdict(int)
    for row, weight in zip(rows, weights, strict=True):
        for j, x in row.items():
            sums[j, x.denominator] += x.numerator * weight
    common = math.lcm(*{bottom for _, bottom in sums})
    totals: dict[int, int] = defaultdict(int)
    for (j, bottom), total in sums.items():
        totals[j] += total * (common // bottom)
    return not any(totals.values())


def _whole(solution: Integers, bits: int) -> tuple[list[int], int]:
    """Numerators and a common denominator near `solution / 2**bits`, if that has under half."""
    unit, denominator, most = 1 << bits, 1, 1 << (bits // 2 - GUARD_BITS // 2)
    for entry in solution:
        part = int(fmpz(entry) * denominator % unit)
        if min(part, unit - part) > denominator << (GUARD_BITS // 2):
            near = Fraction(part, unit).limit_denominator(max(most // denominator, 1))
            if near.denominator == 1 or denominator * near.denominator > most >> 8:
                break
            denominator *= near.denominator
    return [int((fmpz(x) * denominator + unit // 2) >> bits) for x in solution], denominator


def lifted_weights(rows: list[Entries], columns: list[int], budget: Budget) -> list[int] | None:
    """Integers u >= 0, not all 0, that balance the rows exactly; None if they are not found.

    The first rows must be nonsingular on `columns`, and balance the next one with positive weights.
    Any further rows lie in their span, and serve to shorten the weights.
    """
    size = len(columns)
    integers, bits, padding = _integer_rows(rows, columns)
    basis = _Basis(integers[:size], bits, budget)
    if basis.gain < 4 or not math.isfinite(basis.log_determinant):
        return None
    longest = max(int(basis.log_determinant) - padding, 0) + GUARD_BITS
    free = np.zeros((len(rows) - size, size), dtype=object)
    for row, entries in zip(free, integers[size:], strict=True):
        row[list(entries)] = list(entries.values())
    chosen, tries = [1, *[0] * (len(free) - 1)], [longest]
    if longest > SHORT_BITS and len(free) > 1:
        chosen, tries = _free_weights(basis, free, longest, budget), [400, SHORT_BITS, longest]
    right = -np.array(chosen, dtype=object).dot(free)
    for denominator_bits in tries:
        precision = 2 * (denominator_bits + GUARD_BITS)
        basic, denominator = _whole(basis.solve(right, precision, transposed=True), precision)
        weights = [*basic, *(denominator * weight for weight in chosen)]
        if _is_balanced(rows, weights):
            return weights if min(weights) >= 0 and any(weights) else None
    return None
