"""The monomials of some points, as Points. docs/proofs/polynomials.md derives the error bound."""

from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement, groupby
from typing import Any

import numpy as np

from separability.evidence.maps import Polynomial
from separability.points import ExactRows, Floats, Indices, Matrix, Points, dense
from separability.points.arithmetic import ieee_arithmetic
from separability.points.base import ROUNDING, UNDERFLOW

_ROUNDED_UP = 1 + 16 * ROUNDING
"""Covers the few roundings by which a bound is itself computed."""


class PolynomialPoints(Points):
    """Each monomial is one of a degree less, its parent, times a column. None is stored."""

    def __init__(self, base: Points, polynomial: Polynomial) -> None:
        self.base = base
        self.shape = base.shape[0], polynomial.width(base.shape[1])
        self._steps = list(_steps(base.shape[1], polynomial.degree))
        self.relative_error, self.absolute_error = self._errors()

    def floats(self, rows: slice | Indices) -> Matrix:
        with ieee_arithmetic():
            return self._monomials(dense(self.base.floats(rows)))

    def exact(self, rows: Indices, columns: Indices | None = None) -> ExactRows:
        part = self.base.exact(rows)
        denominators = self._monomials(np.array([part.denominators], dtype=object))[0]
        return ExactRows(self._monomials(part.numerators), denominators.tolist()).select(columns)

    def _monomials(self, values: Any) -> Any:
        """(rows, columns) -> (rows, monomials), in the arithmetic of the values."""
        degrees = [values]
        for parents, factors in self._steps:
            degrees.append(degrees[-1].take(parents, axis=1) * values.take(factors, axis=1))
        return np.hstack(degrees)

    def _errors(self) -> tuple[float, Floats]:
        base = self.base
        own = base.error_by_column()
        relative, errors = base.relative_error, [own]
        with ieee_arithmetic():
            size = largest = np.max(list(base.scan(_largest_entries)), axis=0)
            for parents, factors in self._steps:
                inherited, size = errors[-1][parents], size[parents]
                error = inherited * (largest[factors] * (1 + base.relative_error) + UNDERFLOW)
                error += own[factors] * (size * (1 + relative) + inherited + UNDERFLOW)
                relative += base.relative_error * (1 + relative) + ROUNDING
                relative *= _ROUNDED_UP
                errors.append((error + UNDERFLOW * (1 + relative)) * _ROUNDED_UP)
                size = size * largest[factors]
        return relative, np.nan_to_num(np.concatenate(errors), nan=np.inf, posinf=np.inf)


def _largest_entries(_: int, block: Matrix) -> Floats:
    return np.abs(dense(block)).max(axis=0)


def _steps(columns: int, degree: int) -> Iterator[tuple[Indices, Indices]]:
    """For each degree from 2: each monomial's parent, and its last factor."""
    factors = np.arange(columns)
    for _ in range(1, degree):
        parents = np.repeat(np.arange(len(factors)), columns - factors)
        factors = np.concatenate([np.arange(last, columns) for last in factors])
        yield parents, factors


def monomial_names(names: Sequence[str], degree: int) -> list[str]:
    """The names of the monomials in these columns.

    >>> monomial_names(["a", "b"], 2)
    ['a', 'b', 'a^2', 'a*b', 'b^2']
    """
    found = []
    for size in range(1, degree + 1):
        for factors in combinations_with_replacement(range(len(names)), size):
            powers = [(names[j], len(list(run))) for j, run in groupby(factors)]
            found.append("*".join(name + f"^{power}" * (power > 1) for name, power in powers))
    return found


def mapped(points: Points, polynomial: Polynomial) -> Points:
    """The monomials of these points."""
    return PolynomialPoints(points, polynomial)
