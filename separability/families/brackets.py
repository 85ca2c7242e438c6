"""Compact storage for the margins of thousands of pairs of classes.

A Fraction takes fifteen times the memory of a double, and most numbers in a bracket are doubles.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from fractions import Fraction

import numpy as np

from separability.evidence.geometry import HullPoints, Hyperplane
from separability.points import nearest_float
from separability.solver import Bracket

Comparison = tuple[int, int | None]
_ZERO = Fraction(0)


class _Packed:
    """A tuple of fractions, stored without its zeros, and as doubles if that is exact."""

    def __init__(self, numbers: tuple[Fraction, ...]) -> None:
        self._length = len(numbers)
        places = [i for i, number in enumerate(numbers) if number]
        ratios = [numbers[i].as_integer_ratio() for i in places]
        doubles = np.array([nearest_float(*ratio) for ratio in ratios])
        exact = np.isfinite(doubles).all() and ratios == [x.as_integer_ratio() for x in doubles]
        self._places = np.array(places, np.int32)
        self._values = doubles if exact else np.array([numbers[i] for i in places], object)

    def unpack(self) -> tuple[Fraction, ...]:
        numbers = np.full(self._length, _ZERO, object)
        numbers[self._places] = list(map(Fraction, self._values.tolist()))
        return tuple(numbers)


class PackedBrackets(Mapping[Comparison, Bracket]):
    """Margin brackets by (positive class, negative class). Each is unpacked on lookup."""

    def __init__(self) -> None:
        self._parts: dict[Comparison, tuple[Bracket, _Packed, _Packed]] = {}

    def __setitem__(self, key: Comparison, bracket: Bracket) -> None:
        plane, points = bracket.hyperplane, bracket.hull_points
        bare = replace(
            bracket,
            hyperplane=Hyperplane((), plane.offset),
            hull_points=HullPoints(points.rows, ()),
        )
        self._parts[key] = bare, _Packed(plane.normal), _Packed(points.weights)

    def __getitem__(self, key: Comparison) -> Bracket:
        bare, normal, weights = self._parts[key]
        return replace(
            bare,
            hyperplane=replace(bare.hyperplane, normal=normal.unpack()),
            hull_points=replace(bare.hull_points, weights=weights.unpack()),
        )

    def __contains__(self, key: object) -> bool:
        return key in self._parts

    def __iter__(self) -> Iterator[Comparison]:
        return iter(self._parts)

    def __len__(self) -> int:
        return len(self._parts)
