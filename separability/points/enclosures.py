"""Points with irrational entries, which have enclosures of any precision instead of exact rows."""

import copy
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from separability.points.arrays import RoundedPoints
from separability.points.base import Indices, Matrix, Points
from separability.points.exact import ExactRows, Integers
from separability.support.budget import Budget, LimitReached


class NoExactRows(LimitReached):
    """Exact rows were asked of irrational points. A caller that can use enclosures catches this."""

    def __init__(self) -> None:
        super().__init__("the features are irrational, and this step needs exact numbers")


@dataclass(frozen=True)
class Enclosure:
    """Rows in fixed point. Each true entry is within 1 of its entry of `units`, and equals that
    entry unless `inexact` is true there.
    """

    units: Integers
    inexact: Matrix


class Enclosable(Points):
    """Points that may be `irrational`, and can then be enclosed to any precision."""

    @abstractmethod
    def enclose(self, rows: Indices, bits: int, budget: Budget) -> Enclosure:
        """These rows in units of 2^-bits. A row's enclosure is the same on every call."""

    @abstractmethod
    def identities(self, rows: Indices) -> list[int]:
        """A small number for each of these rows. Rows that share a number are exactly equal."""


class _RationalSubstitute(Points):
    """Rational points, given by `exact`, with entries within `distance` of irrational ones."""

    def __init__(
        self, true: Enclosable, exact: Callable[[Enclosable, Indices], ExactRows], distance: float
    ) -> None:
        self._true, self._exact, self.shape = true, exact, true.shape
        self._distance = distance
        self.relative_error = true.relative_error
        self.absolute_error = true.absolute_error + distance

    def floats(self, rows: slice | Indices) -> Matrix:
        return self._true.floats(rows)

    def exact(self, rows: Indices, columns: Indices | None = None) -> ExactRows:
        return self._exact(self._true, rows).select(columns)

    def precise(self, rows: Indices) -> Points:
        true = self._true.precise(rows)
        points = RoundedPoints(true.floats(slice(None)), self.take(rows).exact)
        points.relative_error = true.relative_error
        # The factor covers the rounding of the sum.
        points.absolute_error = 1.001 * (true.absolute_error + self._distance)
        return points


def _substituted(
    points: Points, exact: Callable[[Enclosable, Indices], ExactRows], distance: float = np.inf
) -> Points:
    """The points with each irrational part, however deep inside views, made rational by `exact`."""
    if not points.irrational:
        return points
    if isinstance(points, Enclosable):
        return _RationalSubstitute(points, exact, distance)
    view = copy.copy(points)
    for name, part in vars(points).items():
        if isinstance(part, Points):
            setattr(view, name, _substituted(part, exact, distance))
    view.absolute_error = points.absolute_error + distance
    return view


def rounded(points: Points, bits: int, budget: Budget, *, shifted: bool = False) -> Points:
    """Rational points whose entries are each within 2^-bits of the true ones.

    With `shifted`, every inexact entry is 2^-bits larger. Subtracting the unshifted points from the
    shifted ones therefore gives the radius of each entry, even after a view has moved it.
    """

    def exact(part: Enclosable, rows: Indices) -> ExactRows:
        found = part.enclose(rows, bits, budget)
        units = found.units + found.inexact.astype(object) if shifted else found.units
        return ExactRows(units, [1 << bits] * part.shape[1])

    return _substituted(points, exact, 4 * 2.0 ** -min(bits, 1000))


def as_symbols(points: Points, rows: Indices, base: int) -> Integers:
    """Integer rows in which each distinct irrational row is replaced by its own power of `base`.

    Constants that a view has added, such as the intercept, stay as they are. Suppose that integer
    weights, whose magnitudes sum to less than `base / 2`, combine these rows to zero. The powers
    are too far apart to cancel each other, so the weights cancel within each group of equal rows
    and on the constants. They therefore combine the true rows to zero too.
    """

    def exact(part: Enclosable, its_rows: Indices) -> ExactRows:
        powers = np.array([base ** (1 + name) for name in part.identities(its_rows)], dtype=object)
        return ExactRows(np.repeat(powers[:, None], part.shape[1], axis=1), [1] * part.shape[1])

    return _substituted(points, exact).exact(rows).numerators
