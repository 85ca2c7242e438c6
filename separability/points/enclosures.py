"""Points whose entries are irrational, and so have enclosures in place of exact rows."""

import copy
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from separability.points.base import Indices, Matrix, Points
from separability.points.exact import ExactRows, Integers
from separability.support.budget import Budget, LimitReached


class NoExactRows(LimitReached):
    """Exact rows were asked of irrational points. Whoever can use enclosures catches this."""

    def __init__(self) -> None:
        super().__init__("the features are irrational, and this step needs exact numbers")


@dataclass(frozen=True)
class Enclosure:
    """Each true entry is within one unit of `units`, and equals it where it is not `inexact`."""

    units: Integers
    inexact: Matrix


class Enclosable(Points):
    """Points that can be enclosed to any precision, where they are `irrational`."""

    @abstractmethod
    def enclose(self, rows: Indices, bits: int, budget: Budget) -> Enclosure:
        """These rows in units of 2^-bits. A row gets the same answer whenever it is asked for."""

    @abstractmethod
    def identities(self, rows: Indices) -> list[int]:
        """A small number for each of these rows. Rows with one number are exactly equal."""


class _StandIn(Points):
    """Rational rows that are at most `distance` from irrational ones."""

    def __init__(
        self, true: Enclosable, exact: Callable[[Enclosable, Indices], ExactRows], distance: float
    ) -> None:
        self._true, self._exact, self.shape = true, exact, true.shape
        self.relative_error = true.relative_error
        self.absolute_error = true.absolute_error + distance

    def floats(self, rows: slice | Indices) -> Matrix:
        return self._true.floats(rows)

    def exact(self, rows: Indices, columns: Indices | None = None) -> ExactRows:
        return self._exact(self._true, rows).select(columns)


def _substituted(
    points: Points, exact: Callable[[Enclosable, Indices], ExactRows], distance: float = np.inf
) -> Points:
    if not points.irrational:
        return points
    if isinstance(points, Enclosable):
        return _StandIn(points, exact, distance)
    view = copy.copy(points)
    for name, part in vars(points).items():
        if isinstance(part, Points):
            setattr(view, name, _substituted(part, exact, distance))
    view.absolute_error = points.absolute_error + distance
    return view


def rounded(points: Points, bits: int, budget: Budget, *, shifted: bool = False) -> Points:
    """Rational points whose entries are each within 2^-bits of the true ones.

    `shifted` moves each entry that is not exact by 2^-bits, so the difference gives the radii.
    """

    def exact(part: Enclosable, rows: Indices) -> ExactRows:
        found = part.enclose(rows, bits, budget)
        units = found.units + found.inexact.astype(object) if shifted else found.units
        return ExactRows(units, [1 << bits] * part.shape[1])

    return _substituted(points, exact, 4 * 2.0 ** -min(bits, 1000))


def as_symbols(points: Points, rows: Indices, base: int) -> Integers:
    """These rows with a power of `base` for each different irrational row, and its constants.

    If integers whose magnitudes sum to less than `base / 2` balance them, they balance the true
    rows, since they cancel on each group of equal rows and on the constants.
    """

    def exact(part: Enclosable, own: Indices) -> ExactRows:
        powers = np.array([base ** (1 + name) for name in part.identities(own)], dtype=object)
        return ExactRows(np.repeat(powers[:, None], part.shape[1], axis=1), [1] * part.shape[1])

    return _substituted(points, exact).exact(rows).numerators
