"""An exact change of basis that replaces columns by their residuals on other columns.

A column that was computed from others differs from their combination only by its rounding errors.
The residual holds that difference at full precision. docs/proofs/solver.md proves the bounds.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from separability.points import ExactRows, Floats, Indices, Points
from separability.points.base import ROUNDING, UNDERFLOW
from separability.points.exact import Integers
from separability.solver.prove.integer_algebra import product
from separability.solver.prove.proofs import Plane
from separability.support.budget import Budget

SLICES = 3
"""Each number is cut into this many digits, and a remainder."""
CACHED_ENTRIES = 1 << 15
"""The number of entries that are processed at once, so that they stay in the cache."""


def _slices(numbers: Floats, bits: int) -> tuple[list[Floats], list[Floats]]:
    """Cut numbers of magnitude below 1 into integer digits in base 2**bits. Every step is exact.

    Returns the digits, and the remainders after 0, 1, ... digits, each scaled to magnitude below 1.
    """
    digits, rests = [], [numbers]
    for _ in range(SLICES):
        shifted = rests[-1] * 2.0**bits
        digits.append(np.rint(shifted))
        shifted -= digits[-1]
        rests.append(shifted)
    return digits, rests


def _exponents(values: Floats) -> Indices:
    """For each column, the exponent of a power of two that exceeds all its entries in magnitude."""
    return np.frexp(np.maximum(values.max(axis=0), -values.min(axis=0)))[1]


def accurate_residuals(
    targets: Floats, sources: Floats, coefficients: Floats, budget: Budget
) -> tuple[Floats, Floats]:
    """`targets - sources @ coefficients` to about 90 bits, and an error bound for each column.

    The shapes are (n, m), (n, k), (k, m) -> (n, m), (m,), and all inputs must be finite. The
    factors are cut into digits so short that BLAS multiplies them without rounding (Ozaki's
    scheme).
    """
    terms = len(coefficients) + 1
    # A sum of `terms` products of two digits must stay below 2⁵³, so that it is exact in any order.
    bits = (52 - terms.bit_length()) // 2
    # Scale by powers of two, so that all entries of all three matrices are below 1.
    inner = np.maximum(_exponents(sources), -1023)
    inner_scales = np.ldexp(1.0, -inner)  # These are exact, and multiplying is faster than `ldexp`.
    sizes = np.where(coefficients != 0, np.frexp(coefficients)[1] + inner[:, None], -1074)
    outer = np.maximum(sizes.max(axis=0), _exponents(targets))
    right, right_rests = _slices(np.ldexp(coefficients, inner[:, None] - outer), bits)
    result = np.empty(targets.shape)
    step = max(CACHED_ENTRIES // (terms + len(outer)), 64)
    for rows in (slice(first, first + step) for first in range(0, len(targets), step)):
        budget.check()
        left, left_rests = _slices(sources[rows] * inner_scales, bits)
        target, target_rests = _slices(np.ldexp(targets[rows], -outer), bits)
        total = np.zeros(target[0].shape)
        # Each level collects the products of digits with the same place value, exactly.
        for level in range(SLICES):
            exact = target[level] * 2.0**bits
            for i in range(level + 1):
                exact -= left[i] @ right[level - i]
            total = total * 2.0**bits + exact
        # The remaining terms are the smallest, and are summed with ordinary rounding.
        tail = (target_rests[-1] - left_rests[-1] @ right_rests[0]) * 2.0**bits
        for i in range(SLICES):
            tail -= left[i] @ right_rests[SLICES - i]
        result[rows] = total + tail
    # Joining the levels and the tail costs at most 4u of the result. The tail has fewer than 4
    # `terms` summands, each at most 2**bits / 2, which gives the second term. Scaling back can
    # underflow, which costs τ.
    errors = 8 * ROUNDING * np.abs(result).max(axis=0) + (4 * terms) ** 2 * ROUNDING * 2.0**bits
    unit = outer - (SLICES + 1) * bits
    return np.ldexp(result, unit), np.ldexp(errors, unit) + UNDERFLOW


@dataclass(frozen=True)
class Substitution:
    """The change of basis: `(kept columns, 1) @ C[:, j]` is subtracted from column `dependent[j]`.

    C is the exact sum of the matrices in `parts`, so it can have more digits than a double.
    """

    kept: Indices
    dependent: Indices
    parts: tuple[Floats, ...]

    @cached_property
    def _ratio(self) -> tuple[Integers, Integers]:
        """C exactly, as numerators and a denominator for each column."""
        exact = ExactRows.from_floats(np.vstack(self.parts))
        numerators = exact.numerators.reshape(len(self.parts), *self.parts[0].shape).sum(axis=0)
        return numerators, np.array(exact.denominators, dtype=object)

    def residuals(self, points: Points, rows: Indices, positions: Indices) -> ExactRows:
        """The exact residuals, on these rows, of the columns `dependent[positions]`."""
        numerators, denominators = (each[..., positions] for each in self._ratio)
        used = np.flatnonzero((numerators[:-1] != 0).any(axis=1))
        columns = np.append(self.kept[used], self.dependent[positions])
        values, common = points.exact(rows, columns).common()
        fitted = product(values[:, : len(used)], numerators[used]) + numerators[-1] * common
        return ExactRows(
            values[:, len(used) :] * denominators - fitted, (denominators * common).tolist()
        )

    def original_plane(self, plane: Plane) -> Plane:
        """Map a plane in the new basis back to the original columns. Every row keeps its side."""
        return Plane.from_integers(self.original_ratio(plane)[0])

    def original_ratio(self, plane: Plane) -> tuple[Integers, int]:
        """The coefficients, over one denominator, that give every row its score under `plane`."""
        (integers, denominator), (numerators, denominators) = plane.ratio, self._ratio
        common = denominators.max()  # They are powers of two.
        result = integers * common
        result[np.append(self.kept, -1)] -= numerators.dot(
            integers[self.dependent] * (common // denominators)
        )
        return result, denominator * common


@dataclass(eq=False)
class ResidualPoints(Points):
    """`source` after a substitution, with `values` as its floats.

    The map is affine and invertible, so the verdict and the weights of every overlap are unchanged.
    """

    source: Points
    substitution: Substitution
    values: Floats
    absolute_error: Floats

    def __post_init__(self) -> None:
        self.shape, self.relative_error = self.source.shape, self.source.relative_error

    def floats(self, rows: slice | Indices) -> Floats:
        return self.values[rows]

    def exact(self, rows: Indices, columns: Indices | None = None) -> ExactRows:
        columns = np.arange(self.shape[1]) if columns is None else columns
        positions = np.full(self.shape[1], -1)
        positions[self.substitution.dependent] = np.arange(len(self.substitution.dependent))
        plain, replaced = self.source.exact(rows, columns), positions[columns] >= 0
        if not replaced.any():
            return plain
        new = self.substitution.residuals(self.source, rows, positions[columns[replaced]])
        numerators, denominators = plain.numerators.copy(), np.array(plain.denominators, object)
        numerators[:, replaced] = new.numerators
        denominators[replaced] = np.array(new.denominators, object)
        return ExactRows(numerators, denominators.tolist())

    def snapshot(self, rows: Indices) -> Points:
        return replace(self, source=self.source.snapshot(rows), values=self.values[rows])

    def original(self) -> Points:
        return self.source
