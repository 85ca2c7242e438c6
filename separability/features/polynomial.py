"""The monomials of a table's columns. docs/proofs/polynomials.md derives their error bound."""

from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement, groupby
from typing import Any

import numpy as np

from separability.evidence.maps import Polynomial
from separability.points import ExactRows, Floats, Indices, Matrix, Points, dense
from separability.points.arithmetic import ieee_arithmetic
from separability.points.base import ROUNDING, UNDERFLOW

_ROUNDED_UP = 1 + 16 * ROUNDING
"""A factor that covers the few roundings made in computing an error bound."""


class PolynomialPoints(Points):
    """All monomials of the columns of `base`, up to a degree. They are computed, never stored.

    Each monomial is the product of its parent, which has one degree less, and one column.
    """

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
        """(rows, columns) -> (rows, monomials). The values may be doubles or exact integers."""
        degrees = [values]
        for parents, factors in self._steps:
            degrees.append(degrees[-1].take(parents, axis=1) * values.take(factors, axis=1))
        return np.hstack(degrees)

    def _errors(self) -> tuple[float, Floats]:
        """Bounds on the error of `floats`: one relative, and an absolute one for each monomial."""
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
    """For each degree from 2, the position of each monomial's parent and of its last factor."""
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
            terms = [name if power == 1 else f"{name}^{power}" for name, power in powers]
            found.append("*".join(terms))
    return found
