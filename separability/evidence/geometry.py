"""The two kinds of evidence."""

from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from importlib import import_module
from typing import Any

from separability.evidence.numerals import decimal_text

_SHOWN_WEIGHTS = 8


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

        Numbers beyond the range of doubles are first divided by the largest of them.
        """
        values = (*self.normal, self.offset)
        if not 1e-300 < (largest := max(map(abs, values)) or 1) < 1e300:
            values = tuple(value / largest for value in values)
        # The checker shares this type, and must run without NumPy.
        doubles = import_module("numpy").array(values, float)
        return doubles[:-1], float(doubles[-1])

    def __repr__(self) -> str:
        weights = list(map(_brief, self.normal[:_SHOWN_WEIGHTS]))
        if len(self.normal) > _SHOWN_WEIGHTS:
            weights[3:] = [f"and {len(self.normal) - 3:,} more"]
        return f"<Hyperplane normal ({', '.join(weights)}), offset {_brief(self.offset)}>"


def _brief(number: Fraction) -> str:
    """Six digits, with dots where more follow."""
    text = decimal_text(number := Fraction(number), 6, up=number < 0)
    digits, mark, exponent = text.partition("e")
    return text if Fraction(Decimal(text)) == number else f"{digits}...{mark}{exponent}"


@dataclass(frozen=True)
class HullPoints:
    """A point in each class's convex hull: positive weights on rows, summing to 1 in each class.

    Where the two points are equal, this is an overlap. Otherwise half their distance bounds the
    margin from above. Without an intercept all the weights sum to 1, and give one point of the hull
    of the signed rows y x: the origin, or a point whose length bounds the margin.
    """

    rows: tuple[int, ...]
    weights: tuple[Fraction, ...]
