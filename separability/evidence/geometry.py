"""The two kinds of evidence."""

from dataclasses import dataclass
from fractions import Fraction


@dataclass(frozen=True)
class Hyperplane:
    """The function `normal · x + offset`, which is positive on the positive class."""

    normal: tuple[Fraction, ...]
    offset: Fraction


@dataclass(frozen=True)
class HullPoints:
    """A point in each class's convex hull: positive weights on rows, summing to 1 in each class.

    Where the two points are equal, this is an overlap. Otherwise half their distance bounds the
    margin from above. Without an intercept all the weights sum to 1, and give one point of the hull
    of the signed rows y x: the origin, or a point whose length bounds the margin.
    """

    rows: tuple[int, ...]
    weights: tuple[Fraction, ...]
