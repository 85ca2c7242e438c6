"""Exact weights that balance hundreds or thousands of rows, by iterative refinement in integers.

Each step solves in floats for the next digits, and subtracts their effect from an exact residual
(Wan 2006). A step costs the square of the size, where exact elimination costs the cube. Lattice
reduction then recovers the rational solution. None of this is trusted: the weights are checked by
an exact product at the end.
"""

import functools
import math
from collections import defaultdict
from typing import Any

import numpy as np
from flint import fmpq_mat, fmpz, fmpz_mat
from scipy.linalg import lapack
from scipy.sparse import csr_array

from separability.points import Floats, Indices, Matrix
from separability.points.exact import Integers
from separability.solver.gram import pivot_rows
from separability.solver.prove.sparse_overlap import Entries
from separability.support.budget import Budget

LIMB_BITS = 16
DENSE_SHARE = 1 / 8
"""A limb with more than this fraction of its entries is multiplied faster as a dense matrix."""
MAX_MACHINE_BITS = 48
"""With entries of at most this many bits, a sum of 2¹⁴ of them fits in int64."""
SHORT_BITS = 4000
"""Weights of up to about this many bits are not worth shortening by lattice reduction."""
PROBES = 5
"""The number of sums of a solution's entries from which its denominator is found."""
GUARD_BITS = 64
"""Extra bits of precision, beyond those that a result needs."""


class _LimbMatrix:
    """A matrix of long integers, cut into matrices of `LIMB_BITS` bits for exact products.

    A limb with few entries is sparse, in int64. Any other is dense, in doubles, for BLAS.
    """

    def __init__(self, values: Integers, places: tuple[Indices, Indices], size: int) -> None:
        signs, left = np.sign(values).astype(np.int64), np.abs(values)
        self._limbs: list[Matrix] = []
        self.digit_bits = 60 - LIMB_BITS - 14
        """Products with digits of this many bits fit the limbs' type."""
        while left.any():
            entries = signs * (left & ((1 << LIMB_BITS) - 1)).astype(np.int64)
            limb = csr_array((entries, places), (size, size))
            limb.eliminate_zeros()
            if limb.nnz > DENSE_SHARE * size**2:
                limb = limb.astype(np.float64).toarray()
                # This relies on a typical term being a quarter of the largest at most.
                self.digit_bits = min(self.digit_bits, 55 - LIMB_BITS - size.bit_length())
            self._limbs.append(limb)
            left = left >> LIMB_BITS
        self._transposes = [limb.T for limb in self._limbs]

    def times(self, digits: Indices, transposed: bool, dtype: np.dtype[Any]) -> Integers:
        """The product in Python's integers or, if `dtype` is int64, modulo 2⁶⁴."""
        total = np.zeros(len(digits), dtype)
        for limb in reversed(self._transposes if transposed else self._limbs):
            total = (total << LIMB_BITS) + (limb @ digits.astype(limb.dtype)).astype(np.int64)
        return total


class _Basis:
    """A nonsingular integer matrix B, with a float inverse.

    B has these `values` at these `places`, and zeros elsewhere. The largest entry of each column
    has about `bits` bits.
    """

    def __init__(
        self,
        values: Integers,
        places: tuple[Indices, Indices],
        size: int,
        bits: int,
        budget: Budget,
    ) -> None:
        self._bits, self._budget = bits, budget
        values = values.astype(np.int64) if bits <= MAX_MACHINE_BITS else values
        self._exact = _LimbMatrix(values, places, size)
        floats: Matrix = csr_array((self._floats(values), places), (size, size))
        factors, pivots, _ = lapack.dgetrf(floats.toarray(order="F"), overwrite_a=True)
        self.log_determinant = float(np.log2(np.abs(factors.diagonal())).sum()) + size * bits
        self._inverse = lapack.dgetri(factors, pivots, lwork=64 * size, overwrite_lu=True)[0]
        # Measure the inverse's accuracy on a random vector, to see how many bits one step can gain.
        known = np.random.default_rng(0).standard_normal(size)
        test_errors = (
            self._inverse @ (floats @ known) - known,
            (known @ floats) @ self._inverse - known,
        )
        accuracy = -np.log2(np.nan_to_num(np.abs(test_errors), nan=1.0).max() + 2.0**-60)
        self.bits_per_step = int(min(accuracy - 5, self._exact.digit_bits))

    def _floats(self, integers: Integers, shift: int = 0) -> Floats:
        return (integers / (1 << (self._bits + shift))).astype(np.float64, copy=False)

    def solve(self, right: Integers, bits: int, transposed: bool) -> Integers:
        """Integers near `2**bits` times the solution of B x = right, or of Bᵀx = right if
        `transposed`.
        """
        inverse = self._inverse.T if transposed else self._inverse
        head = max(int(np.abs(right).max()).bit_length() - self._bits, 0) + GUARD_BITS
        # The solution is below `2**head`, so the first steps find its leading bits. The residual is
        # scaled up only once `head` has been used up.
        residual, digits = right, []
        steps = -(-(bits + head) // self.bits_per_step)
        surplus = -(bits + head) % self.bits_per_step
        for _ in range(steps):
            self._budget.check()
            guess = np.ldexp(inverse @ self._floats(residual, head), self.bits_per_step)
            digits.append(np.rint(guess.clip(-(2.0**32), 2.0**32)).astype(np.int64))
            shift = min(head, self.bits_per_step)
            head -= shift
            change = self._exact.times(digits[-1], transposed, residual.dtype)
            residual = (residual << (self.bits_per_step - shift)) - (change << head)
            # From here on each residual is small, so it is enough to know it modulo 2⁶⁴.
            if shift and not head and self._bits <= MAX_MACHINE_BITS:
                residual = residual.clip(-(2**62), 2**62).astype(np.int64)
        return _from_digits(digits, self.bits_per_step) >> surplus


def _from_digits(digits: list[Indices], bits: int) -> Integers:
    """The numbers with these digits in base `2**bits`, the leading digit first."""
    if len(digits) == 1:
        return digits[0].astype(object)
    if len(digits) == 2:  # Two digits fit in int64.
        return ((digits[0] << bits) + digits[1]).astype(object)
    half = (len(digits) + 2) // 4 * 2
    return (_from_digits(digits[:-half], bits) << half * bits) + _from_digits(digits[-half:], bits)


def _integer_rows(rows: list[Entries], columns: list[int]) -> tuple[list[dict[int, int]], int, int]:
    """The rows on these columns, renumbered, with each column scaled to integers of the same
    length.

    Also returns that length in bits, and the total number of bits by which columns were padded.
    """
    # A single row outside the basis does not set the scale, as it can be a sum of very many rows.
    measured = len(columns) if len(rows) == len(columns) + 1 else len(rows)
    by_column, largest = defaultdict(list), dict[int, Any]()
    for i, row in enumerate(rows):
        for j, x in row.items():
            by_column[j].append(x)
            if i < measured:
                largest[j] = max(largest.get(j, 0), abs(x))
    factors = [math.lcm(*{x.denominator for x in by_column[j]}) for j in columns]
    sizes = [
        int(largest.get(j, 0) * factor).bit_length()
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


def _lll_reduced(rows: list[list[int]]) -> list[list[int]]:
    return [list(map(int, row)) for row in fmpz_mat(rows).lll(delta=0.75).tolist()]


def _free_weights(basis: _Basis, free: Integers, bits: int, budget: Budget) -> list[int]:
    """Positive weights for the rows outside the basis that make the basic weights short integers.

    Nearly all the weight is on the first free row, which keeps the basic weights positive. The free
    weights that give integer basic weights form a lattice, whose determinant has `bits` bits. With
    f free rows, its short vectors have about `bits / f` bits, and LLL finds them.
    """
    count = len(free)
    precision = bits + bits // count + 4 * GUARD_BITS
    probe = np.random.default_rng(0).integers(1 << 20, size=free.shape[1]).astype(object)
    extra = int(np.abs(free).max()).bit_length()
    sums = free.dot(basis.solve(probe, precision + extra, transposed=False)) >> extra
    knapsack = [[*(int(i == j) for j in range(count)), sums[i]] for i in range(count)]
    knapsack.append([*[0] * count, 1 << precision])
    reduced = budget.call(_lll_reduced, knapsack, expected_seconds=1e-9 * precision**2)
    short = fmpz_mat([row[:-1] for row in reduced[:count]]).transpose()
    unit = max(map(abs, short.entries())) << 8
    target = fmpz_mat(count, 1, [unit << GUARD_BITS, *[unit] * (count - 1)])
    mixture = [x.floor() for x in fmpq_mat(short).solve(fmpq_mat(target)).entries()]
    return list(map(int, (short * fmpz_mat(count, 1, mixture)).entries()))


def _is_balanced(rows: list[Entries], weights: list[int]) -> bool:
    """Whether the weighted sum of the rows is exactly zero in every column."""
    sums: dict[tuple[int, int], int] = defaultdict(int)
    for row, weight in zip(rows, weights, strict=True):
        for j, x in row.items():
            sums[j, x.denominator] += x.numerator * weight
    common = math.lcm(*{bottom for _, bottom in sums})
    totals: dict[int, int] = defaultdict(int)
    for (j, bottom), total in sums.items():
        totals[j] += total * (common // bottom)
    return not any(totals.values())


def _rational_solution(
    basis: _Basis, right: Integers, denominator_bits: int, budget: Budget
) -> tuple[list[int], int]:
    """Numerators and a common denominator for the solution of Bᵀx = right.

    The result is right only if the true denominator has at most b = `denominator_bits` bits.
    Continued fractions would need the solution to 2b bits. Lattice reduction on several sums of its
    entries needs little more than b (Olesh and Storjohann 2007).
    """
    bits = denominator_bits + denominator_bits // PROBES + 2 * GUARD_BITS
    solution = basis.solve(right, bits, transposed=True)
    probes = np.random.default_rng(0).integers(1 << 10, size=(PROBES, len(right))).astype(object)
    lattice = np.identity(PROBES + 1, dtype=object) << bits
    lattice[0] = 1, *probes.dot(solution)
    reduced = budget.call(_lll_reduced, lattice.tolist(), expected_seconds=2e-10 * bits**2)
    # A small factor of the denominator can cancel in every sum by chance.
    denominator, half = fmpz(abs(reduced[0][0]) * math.lcm(*range(1, 17))), fmpz(1) << (bits - 1)
    integers = [(fmpz(x) * denominator + half) >> bits for x in solution]
    common = functools.reduce(fmpz.gcd, integers, denominator) or 1
    return [int(x // common) for x in integers], int(denominator // common)


def lifted_weights(rows: list[Entries], columns: list[int], budget: Budget) -> list[int] | None:
    """Integers u >= 0, not all 0, that balance the rows exactly; None if they are not found.

    The first `len(columns)` rows must be nonsingular on `columns`, and must balance the next row
    with positive weights. Any further rows must lie in their span, and serve to shorten the
    weights.
    """
    size = len(columns)
    integers, bits, padding = _integer_rows(rows, columns)
    values = np.array([x for row in integers[:size] for x in row.values()], dtype=object)
    places = (
        np.repeat(np.arange(size), list(map(len, integers[:size]))),
        np.array([j for row in integers[:size] for j in row], dtype=np.intp),
    )
    basis = _Basis(values, places, size, bits, budget)
    if basis.bits_per_step < 4 or not math.isfinite(basis.log_determinant):
        return None
    determinant_bits = max(int(basis.log_determinant) - padding, 0) + GUARD_BITS
    free = np.zeros((len(rows) - size, size), dtype=object)
    for row, entries in zip(free, integers[size:], strict=True):
        row[list(entries)] = list(entries.values())
    chosen, tries = [1, *[0] * (len(free) - 1)], [determinant_bits]
    if determinant_bits > SHORT_BITS and len(free) > 1:
        chosen = _free_weights(basis, free, determinant_bits, budget)
        tries = [400, SHORT_BITS, determinant_bits]
    right = -np.array(chosen, dtype=object).dot(free)
    for denominator_bits in tries:
        basic, denominator = _rational_solution(basis, right, denominator_bits, budget)
        weights = [*basic, *(denominator * weight for weight in chosen)]
        if _is_balanced(rows, weights):
            return weights if min(weights) >= 0 and any(weights) else None
    return None


MIN_DENSE_STEP_BITS = 10
"""If a step gains fewer bits than this, FLINT solves a dense system as quickly."""


def lifted_null_vector(rows: Integers, guess: Floats, budget: Budget) -> Integers | None:
    """Integers u that should have `u @ rows == 0`, for dense rows that have one such relation.

    The caller must check the result. It is None if floats cannot invert the rows other than the
    one with the largest `guess`.
    """
    sizes = np.array([int(size).bit_length() for size in np.abs(rows).max(axis=0)])
    # Every column is padded to whole limbs, so that the lowest limbs of floats are nearly empty.
    bits = -(-int(sizes.max()) // LIMB_BITS) * LIMB_BITS
    padded = rows << (bits - sizes).astype(object)
    others, size = np.delete(np.arange(len(rows)), guess.argmax()), len(rows) - 1
    columns = np.arange(size)
    if rows.shape[1] > size:
        columns = pivot_rows((padded[others] / (1 << bits)).astype(np.float64).T)
    row_of, column_of = np.indices((size, size)).reshape(2, -1)
    basis = _Basis(padded[np.ix_(others, columns)].ravel(), (row_of, column_of), size, bits, budget)
    if basis.bits_per_step < MIN_DENSE_STEP_BITS or not math.isfinite(basis.log_determinant):
        return None
    padding = int((bits - sizes[columns]).sum())
    determinant_bits = max(int(basis.log_determinant) - padding, 0) + GUARD_BITS
    right = -padded[guess.argmax(), columns]
    basic, denominator = _rational_solution(basis, right, determinant_bits, budget)
    return np.insert(np.array(basic, dtype=object), guess.argmax(), denominator)
