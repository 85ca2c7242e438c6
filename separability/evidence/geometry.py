"""The evidence about two classes: a hyperplane, points of their hulls, and shares of their rows."""

from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from importlib import import_module
from typing import Any

from separability.evidence.numerals import decimal_text

_MAX_SHOWN_WEIGHTS = 8


@dataclass(frozen=True, repr=False)
class Hyperplane:
    """The function `normal · x + offset`, which is positive on the positive class.

    >>> Hyperplane((Fraction(2), Fraction(1, 3)), Fraction(-3, 2))
    <Hyperplane normal (2, 0.333333...), offset -1.5>
    """

    normal: tuple[Fraction, ...]
    """An exact weight for each feature. Its length need not be 1."""
    offset: Fraction
    """The exact value at the origin."""

    def to_numpy(self) -> tuple[Any, float]:
        """The normal as an array of doubles, and the offset. Rounding can spoil a thin separation.

        If the largest of the numbers is near or beyond the range of doubles, all are first divided
        by it, which leaves the hyperplane where it is.
        """
        values = (*self.normal, self.offset)
        largest = max(map(abs, values)) or 1
        if not 1e-300 < largest < 1e300:
            values = tuple(value / largest for value in values)
        # NumPy is loaded only here, since the checker shares this type and runs without it.
        doubles = import_module("numpy").array(values, float)
        return doubles[:-1], float(doubles[-1])

    def __repr__(self) -> str:
        weights = list(map(_six_digits, self.normal[:_MAX_SHOWN_WEIGHTS]))
        if len(self.normal) > _MAX_SHOWN_WEIGHTS:
            weights[3:] = [f"and {len(self.normal) - 3:,} more"]
        return f"<Hyperplane normal ({', '.join(weights)}), offset {_six_digits(self.offset)}>"


Hyperplane.__module__ = "separability"  # Pickles then name the public path, which never moves.


def _six_digits(number: Fraction) -> str:
    """The first six significant digits, followed by dots if the number has more."""
    number = Fraction(number)
    text = decimal_text(number, 6, up=number < 0)
    digits, mark, exponent = text.partition("e")
    return text if Fraction(Decimal(text)) == number else f"{digits}...{mark}{exponent}"


@dataclass(frozen=True)
class HullPoints:
    """A point in each class's convex hull: positive weights on rows, summing to 1 in each class.

    If the two points are equal, the hulls overlap and the classes are inseparable. Otherwise half
    the distance between the points is an upper bound on the margin.

    Without an intercept, all the weights together sum to 1, and give one point in the hull of the
    signed rows y x. If that point is the origin, the classes are inseparable. Otherwise its length
    is an upper bound on the margin.
    """

    rows: tuple[int, ...]
    weights: tuple[Fraction, ...]


@dataclass(frozen=True)
class BalancedShares:
    """A share of each of some rows, such that the weighted sum of their signed rows is zero.

    A row's weight is its share times its weight in the hinge loss. Once the shares are scaled so
    that the largest is 1, the sum of the weights is a lower bound on the least hinge loss.
    """

    whole_rows: tuple[int, ...]
    """The rows whose share is 1. They are usually far more than the others."""
    rows: tuple[int, ...]
    shares: tuple[Fraction, ...]
    """The share of each of `rows`."""
