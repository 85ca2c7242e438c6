"""Exact weights that balance thousands of sparse rows, by iterative refinement in integers.

Each step solves in floats for the next digits, and subtracts their effect from an exact residual
(Wan 2006). A step costs the square of the size, where exact elimination costs the cube. Continued
fractions then recover the rational solution. None of this is trusted: the weights are checked by an
exact product at the end.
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

LIMB_BITS = 16
SHORT_BITS = 4000
"""Weights of up to about this many bits are not worth shortening by lattice reduction."""
GUARD_BITS = 64
"""Extra bits of precision, beyond those that a result needs."""


class _LimbMatrix:
    """A sparse matrix of long integers, cut into int64 matrices of `LIMB_BITS` bits for exact
    products.
    """

    def __init__(self, values: Integers, places: tuple[Indices, Indices], size: int) -> None:
        signs, left = np.sign(values).astype(np.int64), np.abs(values)
        self._limbs = []
        while left.any():
            limb = signs * (left & ((1 << LIMB_BITS) - 1)).astype(np.int64)
            self._limbs.append(csr_array((limb, places), (size, size)))
            self._limbs[-1].eliminate_zeros()
            left = left >> LIMB_BITS

    def times(self, digits: Indices, transposed: bool) -> Integers:
        total = np.zeros(len(digits), dtype=object)
        for limb in reversed(self._limbs):
            total = (total << LIMB_BITS) + (digits @ limb if transposed else limb @ digits)
        return total


class _Basis:
    """A nonsingular integer matrix B, with a float inverse. Each column has entries of about `bits`
    bits.
    """

    def __init__(self, rows: list[dict[int, int]], bits: int, budget: Budget) -> None:
        size, self._bits, self._budget = len(rows), bits, budget
        values = np.array([x for row in rows for x in row.values()], dtype=object)
        places = (
            np.repeat(np.arange(size), list(map(len, rows))),
            np.array([j for row in rows for j in row], dtype=np.intp),
        )
        self._exact = _LimbMatrix(values, places, size)
        floats: Matrix = csr_array((self._floats(values), places), (size, size))
        factors, pivots, _ = lapack.dgetrf(floats.toarray(order="F"), overwrite_a=True)
        self.log_determinant = float(np.log2(np.abs(factors.diagonal())).sum()) + size * bits
        self._inverse = lapack.dgetri(factors, pivots, lwork=64 * size, overwrite_lu=True)[0]
        # Measure the inverse's accuracy on a random vector, to see how many bits one step can gain.
        # The cap keeps the products of digits and limbs within int64.
        known = np.random.default_rng(0).standard_normal(size)
        test_errors = (
            self._inverse @ (floats @ known) - known,
            (known @ floats) @ self._inverse - known,
        )
        self.bits_per_step = int(
            min(-np.log2(np.abs(test_errors).max() + 2.0**-60) - 5, 60 - LIMB_BITS - 14)
        )

    def _floats(self, integers: Integers, shift: int = 0) -> Floats:
        return (integers / (1 << (self._bits + shift))).astype(np.float64)

    def solve(self, right: Integers, bits: int, transposed: bool) -> Integers:
        """Integers near `2**bits` times the solution of B x = right, or of Bᵀx = right if
        `transposed`.
        """
        inverse = self._inverse.T if transposed else self._inverse
        head = max(int(np.abs(right).max()).bit_length() - self._bits, 0) + GUARD_BITS
        # The solution is below `2**head`, so the first steps find its leading bits. The residual is
        # scaled up only once `head` has been used up.
        residual, digits = right, []
        steps, surplus = (
            -(-(bits + head) // self.bits_per_step),
            -(bits + head) % self.bits_per_step,
        )
        for _ in range(steps):
            self._budget.check()
            guess = np.ldexp(inverse @ self._floats(residual, head), self.bits_per_step)
            digits.append(np.rint(guess.clip(-(2.0**32), 2.0**32)).astype(np.int64))
            shift = min(head, self.bits_per_step)
            head -= shift
            change = self._exact.times(digits[-1], transposed)
            residual = (residual << (self.bits_per_step - shift)) - (change << head)
        return _from_digits(digits, self.bits_per_step) >> surplus


def _from_digits(digits: list[Indices], bits: int) -> Integers:
    """The numbers with these digits in base `2**bits`, the leading digit first."""
    if len(digits) == 1:
        return digits[0].astype(object)
    half = len(digits) // 2
    return (_from_digits(digits[:-half], bits) << half * bits) + _from_digits(digits[-half:], bits)


def _integer_rows(rows: list[Entries], columns: list[int]) -> tuple[list[dict[int, int]], int, int]:
    """The rows on these columns, renumbered, with each column scaled to integers of the same
    length.

    Also returns that length in bits, and the total number of bits by which columns were padded.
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


def _rational_reconstruction(solution: Integers, bits: int) -> tuple[list[int], int]:
    """Numerators and a common denominator for `solution / 2**bits`, by continued fractions.

    The result is right only if the true denominator has fewer than half as many bits.
    """
    unit, denominator, max_denominator = 1 << bits, 1, 1 << (bits // 2 - GUARD_BITS // 2)
    for entry in solution:
        part = int(fmpz(entry) * denominator % unit)
        if min(part, unit - part) > denominator << (GUARD_BITS // 2):
            near = Fraction(part, unit).limit_denominator(max(max_denominator // denominator, 1))
            if near.denominator == 1 or denominator * near.denominator > max_denominator >> 8:
                break
            denominator *= near.denominator
    return [int((fmpz(x) * denominator + unit // 2) >> bits) for x in solution], denominator


def lifted_weights(rows: list[Entries], columns: list[int], budget: Budget) -> list[int] | None:
    """Integers u >= 0, not all 0, that balance the rows exactly; None if they are not found.

    The first `len(columns)` rows must be nonsingular on `columns`, and must balance the next row
    with positive weights. Any further rows must lie in their span, and serve to shorten the
    weights.
    """
    size = len(columns)
    integers, bits, padding = _integer_rows(rows, columns)
    basis = _Basis(integers[:size], bits, budget)
    if basis.bits_per_step < 4 or not math.isfinite(basis.log_determinant):
        return None
    determinant_bits = max(int(basis.log_determinant) - padding, 0) + GUARD_BITS
    free = np.zeros((len(rows) - size, size), dtype=object)
    for row, entries in zip(free, integers[size:], strict=True):
        row[list(entries)] = list(entries.values())
    chosen, tries = [1, *[0] * (len(free) - 1)], [determinant_bits]
    if determinant_bits > SHORT_BITS and len(free) > 1:
        chosen, tries = (
            _free_weights(basis, free, determinant_bits, budget),
            [400, SHORT_BITS, determinant_bits],
        )
    right = -np.array(chosen, dtype=object).dot(free)
    for denominator_bits in tries:
        precision = 2 * (denominator_bits + GUARD_BITS)
        basic, denominator = _rational_reconstruction(
            basis.solve(right, precision, transposed=True), precision
        )
        weights = [*basic, *(denominator * weight for weight in chosen)]
        if _is_balanced(rows, weights):
            return weights if min(weights) >= 0 and any(weights) else None
    return None
