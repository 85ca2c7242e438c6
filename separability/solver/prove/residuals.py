"""Columns replaced by their residuals on other columns: an exact change of basis.

A column that was computed from others differs from their combination only by its rounding. The
residual holds that difference at full precision. docs/proofs/solver.md proves the bounds.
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
CACHED_ENTRIES = 1 << 17


def _slices(numbers: Floats, bits: int) -> tuple[list[Floats], list[Floats]]:
    """Whole digits in base 2**bits of numbers below 1, and what is left before and after each."""
    digits, rests = [], [numbers]
    for _ in range(SLICES):
        shifted = rests[-1] * 2.0**bits
        digits.append(np.rint(shifted))
        shifted -= digits[-1]
        rests.append(shifted)
    return digits, rests


def _exponents(values: Floats) -> Indices:
    """For each column, a power of two above its entries."""
    return np.frexp(np.maximum(values.max(axis=0), -values.min(axis=0)))[1]


def accurate_residuals(
    targets: Floats, sources: Floats, coefficients: Floats, budget: Budget
) -> tuple[Floats, Floats]:
    """`targets - sources @ coefficients` to about 90 bits, and each column's error bound.

    (n, m), (n, k), (k, m) -> (n, m), (m,). All are finite. The factors are cut into digits so short
    that BLAS multiplies them without rounding (Ozaki's scheme).
    """
    terms = len(coefficients) + 1
    bits = (52 - terms.bit_length()) // 2
    inner = _exponents(sources)
    sizes = np.where(coefficients != 0, np.frexp(coefficients)[1] + inner[:, None], -1074)
    outer = np.maximum(sizes.max(axis=0), _exponents(targets))
    right, right_rests = _slices(np.ldexp(coefficients, inner[:, None] - outer), bits)
    result = np.empty(targets.shape)
    step = max(CACHED_ENTRIES // (terms + len(outer)), 64)
    for rows in (slice(first, first + step) for first in range(0, len(targets), step)):
        budget.check()
        left, left_rests = _slices(np.ldexp(sources[rows], -inner), bits)
        own, own_rests = _slices(np.ldexp(targets[rows], -outer), bits)
        total = np.zeros(own[0].shape)
        for level in range(SLICES):
            exact = own[level] * 2.0**bits
            for i in range(level + 1):
                exact -= left[i] @ right[level - i]
            total = total * 2.0**bits + exact
        tail = (own_rests[-1] - left_rests[-1] @ right_rests[0]) * 2.0**bits
        for i in range(SLICES):
            tail -= left[i] @ right_rests[SLICES - i]
        result[rows] = total + tail
    errors = 8 * ROUNDING * np.abs(result).max(axis=0) + (4 * terms) ** 2 * ROUNDING * 2.0**bits
    unit = outer - (SLICES + 1) * bits
    return np.ldexp(result, unit), np.ldexp(errors, unit) + UNDERFLOW


@dataclass(frozen=True)
class Substitution:
    """Column `dependent[j]` loses `(kept columns, 1) @ (the sum of the parts)[:, j]`."""

    kept: Indices
    dependent: Indices
    parts: tuple[Floats, ...]

    @cached_property
    def _ratio(self) -> tuple[Integers, Integers]:
        exact = ExactRows.from_floats(np.vstack(self.parts))
        numerators = exact.numerators.reshape(len(self.parts), *self.parts[0].shape).sum(axis=0)
        return numerators, np.array(exact.denominators, dtype=object)

    def residuals(self, points: Points, rows: Indices, positions: Indices) -> ExactRows:
        """The residuals of the dependent columns at these positions, exactly."""
        numerators, denominators = (each[..., positions] for each in self._ratio)
        used = np.flatnonzero((numerators[:-1] != 0).any(axis=1))
        columns = np.append(self.kept[used], self.dependent[positions])
        values, common = points.exact(rows, columns).common()
        fitted = product(values[:, : len(used)], numerators[used]) + numerators[-1] * common
        return ExactRows(
            values[:, len(used) :] * denominators - fitted, (denominators * common).tolist()
        )

    def original_plane(self, plane: Plane) -> Plane:
        """A plane with the same sides in the original columns."""
        integers, (numerators, denominators) = plane.ratio[0], self._ratio
        common = denominators.max()  # They are powers of two.
        result = integers * common
        result[np.append(self.kept, -1)] -= numerators.dot(
            integers[self.dependent] * (common // denominators)
        )
        return Plane.from_integers(result)


@dataclass(eq=False)
class ResidualPoints(Points):
    """`source` after a substitution, which keeps every verdict and every overlap's weights."""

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
