"""Two finite classes of points, with the exact radius and gap that every bound starts from.

Doubles with error bounds narrow each search to a few candidates, and rationals decide among them.
"""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from theory.arrays import Floats, Indices
from theory.errors import PointInBothClasses, TheoryError
from theory.neighbours import nearest, slack, within
from theory.rationals import binary_exponent, exact, root_bounds


class Dataset:
    """N points in d dimensions, each with a sign, and no point in both classes.

    `points` may hold floats, integers, `Fraction`s or `Decimal`s, each taken exactly. `signs` holds
    ±1, or booleans that are true on the positive class.

    >>> data = Dataset([[2, 0], [-2, 0], [1, 0]], [1, 1, -1])
    >>> data.radius, data.gap, data.order.tolist()
    (Fraction(2, 1), Fraction(1, 1), [0, 1, 2])
    """

    count: int
    """N, the number of rows, with repeats."""
    dimension: int
    """d, the number of columns."""
    signs: NDArray[np.int64]
    """Each row's class, as +1 or -1."""
    first_copy: Indices
    """For each row, the first row that holds the same point."""
    distinct: Indices
    """The rows that do not repeat an earlier point."""

    def __init__(self, points: Any, signs: Any) -> None:
        self._points = _as_matrix(points)
        self.count, self.dimension = self._points.shape
        self.signs = _as_signs(signs, self.count)
        self.first_copy = _first_copies(self._points)
        clashes = np.flatnonzero(self.signs != self.signs[self.first_copy])
        if len(clashes):
            raise PointInBothClasses(int(self.first_copy[clashes[0]]), int(clashes[0]))
        self.distinct = np.flatnonzero(self.first_copy == np.arange(self.count))

    def row(self, index: int) -> list[Fraction]:
        """The exact coordinates of the point in row `index`."""
        return [Fraction(value) for value in self._points[index].tolist()]

    def side(self, sign: int) -> Indices:
        """The rows of the class with this sign, without repeated points."""
        return self.distinct[self.signs[self.distinct] == sign]

    @cached_property
    def radius(self) -> Fraction:
        """R: the largest norm, rounded up to 52 bits when it is irrational."""
        norms = np.linalg.norm(self._scaled[0][self.distinct], axis=1)
        candidates = self.distinct[norms >= norms.max() - 2 * slack(self.dimension)]
        return root_bounds(max(map(self._squared_norm, candidates)))[1]

    @cached_property
    def squared_gap(self) -> Fraction:
        """δ²: the least squared distance between the classes, exactly."""
        plus, (lower, upper) = self.side(1), self.gaps
        reach = upper.min()
        return min(self.squared_distances_within(plus[lower[plus] <= reach], self.side(-1), reach))

    @cached_property
    def gaps(self) -> tuple[Floats, Floats]:
        """Lower and upper bounds on each row's distance to the other class, divided by `spread`."""
        bounds = np.zeros((2, self.count))
        for sign in (1, -1):
            rows = self.side(sign)
            bounds[:, rows] = nearest(self.centred[rows], self.centred[self.side(-sign)])
        return bounds[0, self.first_copy], bounds[1, self.first_copy]

    @cached_property
    def gap(self) -> Fraction:
        """δ: the least distance between the classes, rounded down to 52 bits if irrational."""
        return root_bounds(self.squared_gap)[0]

    @cached_property
    def order(self) -> Indices:
        """The rows by decreasing exact norm; rows of equal norm keep their order."""
        norms = np.linalg.norm(self._scaled[0], axis=1)
        order = np.argsort(-norms, kind="stable")
        breaks = np.flatnonzero(-np.diff(norms[order]) > 2 * slack(self.dimension)) + 1
        for run in np.split(order, breaks):  # rows whose norms doubles cannot tell apart
            if len(run) > 1:
                run[:] = sorted(run, key=lambda row: (-self._squared_norm(row), row))
        return order

    @cached_property
    def unit(self) -> Floats:
        """The points divided by R, as doubles, so that no sample depends on the data's scale."""
        scaled, scale = self._scaled
        return scaled / float(self.radius / scale)

    @property
    def centred(self) -> Floats:
        """The points minus the first point, divided by `spread`, as doubles.

        Distances are computed from these, so that a large common offset costs no precision.
        """
        return self._centred[0]

    @property
    def spread(self) -> Fraction:
        """The power of two by which `centred` is divided, so that no coordinate exceeds 1."""
        return self._centred[1]

    def squared_distance(self, first: int, second: int) -> Fraction:
        """The exact squared distance between two rows."""
        pair, denominator = self.integers([first, second])
        return Fraction(sum((a - b) ** 2 for a, b in zip(*pair, strict=True)), denominator**2)

    def squared_distances_within(
        self, rows: Indices, targets: Indices, reach: float
    ) -> Iterator[Fraction]:
        """The exact squared distances between `rows` and `targets` that are near each other.

        Every pair within `reach` times `spread` is included, and a few pairs just beyond it may be
        too.
        """
        near = within(self.centred[rows], self.centred[targets], np.full(len(rows), reach))
        for row, (found, _) in zip(rows, near, strict=True):
            for target in targets[found]:
                yield self.squared_distance(row, target)

    def integers(self, rows: Sequence[int] | Indices) -> tuple[list[list[int]], int]:
        """The coordinates of `rows` as integer numerators, and their common denominator."""
        ratios = [[x.as_integer_ratio() for x in row] for row in self._points[list(rows)].tolist()]
        denominator = math.lcm(*{below for row in ratios for _, below in row})
        return [[a * (denominator // b) for a, b in row] for row in ratios], denominator

    def _squared_norm(self, index: int) -> Fraction:
        (row,), denominator = self.integers([index])
        return Fraction(sum(value * value for value in row), denominator**2)

    @cached_property
    def _scaled(self) -> tuple[Floats, Fraction]:
        return _scale_to_unit(self._points)

    @cached_property
    def _centred(self) -> tuple[Floats, Fraction]:
        return _scale_to_unit(self._points - self._points[0])


def _scale_to_unit(values: NDArray[Any]) -> tuple[Floats, Fraction]:
    """Divide by a power of two so that no entry exceeds 1. Returns the doubles and the divisor."""
    exponent = binary_exponent(Fraction(max(values.max(), -values.min()))) + 1
    scale = Fraction(2) ** exponent
    if values.dtype != object:
        return np.ldexp(values, -exponent), scale
    above, below = scale.as_integer_ratio()
    doubles = [x.numerator * below / (x.denominator * above) for x in values.flat]
    return np.reshape(doubles, values.shape), scale


def _as_matrix(points: Any) -> NDArray[Any]:
    """The points as doubles if that is exact and no difference overflows, else as `Fraction`s."""
    # Left to itself NumPy rounds a list that mixes floats with large integers.
    matrix = points if isinstance(points, np.ndarray) else np.array(points, dtype=object)
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise TheoryError(
            f"the points must be N rows of d numbers each, not an array of shape {matrix.shape}"
        )
    if matrix.dtype.kind in "biuf" and matrix.dtype.itemsize <= 8:
        doubles = np.asarray(matrix, dtype=np.float64)
        if np.abs(doubles).max() < (2.0**1000 if matrix.dtype.kind == "f" else 2.0**53):
            return doubles + 0.0  # a copy, in which -0.0 and 0.0 are one point
    rationals = np.empty(matrix.shape, dtype=object)
    for index, row in enumerate(matrix):
        name = f"each coordinate of row {index}"
        rationals[index] = [exact(value, name) for value in row]
    return rationals


def _as_signs(signs: Any, count: int) -> NDArray[np.int64]:
    given = np.asarray(signs)
    if given.shape != (count,):
        raise TheoryError(f"{count} points need {count} signs, not an array of shape {given.shape}")
    if given.dtype != bool and not np.isin(given, [-1, 1]).all():
        raise TheoryError("signs must be +1 and -1, or booleans; pass `labels == positive_label`")
    if (given > 0).all() or not (given > 0).any():
        raise TheoryError("all points have one sign; give at least one point of each class")
    return np.where(given > 0, 1, -1)


def _first_copies(points: NDArray[Any]) -> Indices:
    seen: dict[object, int] = {}
    keys = (
        tuple(x.as_integer_ratio() for x in row) if points.dtype == object else row.tobytes()
        for row in points
    )
    return np.array([seen.setdefault(key, row) for row, key in enumerate(keys)], dtype=np.intp)
