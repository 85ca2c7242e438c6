"""Covers of the data by balls, whose number bounds the mutual complexity (GS22, Definition 1.2).

In a (δ, μ) cover every point lies in a ball of its own class, centres of different classes are at
least δ apart, and no radius exceeds dist²(centre, centres of the other class)/μ. The (δ, μ)-mutual
complexity is the least size of such a cover. It can replace N in GS22's bounds.
"""

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from theory.arrays import Indices
from theory.data import Dataset
from theory.errors import TheoryError
from theory.neighbours import nearest, slack, within
from theory.rationals import Number, positive, show

MAX_PAIRS_PER_ROUND = 10**7
"""A limit on candidate centres times uncovered points, which bounds one round's memory."""
MIN_CANDIDATES = 256
RADIUS_SLACK = 2.0**-40
"""A relative allowance for the few roundings in a radius that is computed in doubles."""


@dataclass(frozen=True)
class Cover:
    """Balls around some of the data points, with every point in a ball of its own class."""

    mu: Fraction
    """μ: no radius exceeds the squared distance to the other class's centres, divided by μ."""
    centres: tuple[int, ...]
    """For each ball, the data row at its centre."""
    radii: tuple[Fraction, ...]
    """For each ball, its radius in the data's units."""
    ball_of: tuple[int, ...]
    """For each data row, the ball that holds it, as an index into `centres`."""


def greedy_cover(data: Dataset, mu: Number) -> Cover:
    """Build a (δ, μ) cover, whose number of balls bounds the mutual complexity from above.

    A ball around the point x may have the radius dist²(x, other class)/μ. The ball that holds the
    most uncovered points of its class is taken, until every point is covered. While more than about
    3,000 points are uncovered, the centres are chosen from an evenly spaced sample of them.

    >>> greedy_cover(Dataset([[0], [1], [2], [11]], [1, 1, 1, -1]), mu=100).centres
    (1, 3)
    """
    mu = positive(mu, "μ")
    centres: list[int] = []
    radii: list[Fraction] = []
    ball_of = np.full(data.count, -1)
    for sign in (1, -1):
        balls = _Balls(data, sign, mu)
        while len(uncovered := balls.rows[ball_of[balls.rows] < 0]):
            wanted = max(MIN_CANDIDATES, MAX_PAIRS_PER_ROUND // len(uncovered))
            candidates = uncovered[:: math.ceil(len(uncovered) / wanted)]
            members = list(balls.members(candidates, uncovered))
            for choice, newly_covered in _greedy(candidates, members, ball_of >= 0):
                centre = int(candidates[choice])
                ball_of[newly_covered] = len(centres)
                centres.append(centre)
                holds_others = (newly_covered != centre).any()
                radii.append(balls.radius(centre) if holds_others else Fraction(0))
    return Cover(mu, tuple(centres), tuple(radii), tuple(ball_of[data.first_copy].tolist()))


def cover_for(data: Dataset, gamma: Fraction) -> Cover:
    """The (δ, 8R²/γ) cover that GS22's Theorem 2.5 needs for the clearance γ.

    Its radii are at most γ/2.
    """
    return greedy_cover(data, 8 * data.radius**2 / gamma)


def check_cover(data: Dataset, cover: Cover) -> None:
    """Raise `TheoryError` unless the cover meets GS22's Definition 1.2, in exact arithmetic.

    Centres are data points, so each lies in the hull of its ball's points, and centres of different
    classes are at least δ apart. What remains to check is that each point lies in a ball of its
    class, and that no radius exceeds dist²(centre, centres of the other class)/μ.
    """
    mu = positive(cover.mu, "μ")
    if len(cover.radii) != len(cover.centres) or len(cover.ball_of) != data.count:
        raise TheoryError("a cover needs a radius for each centre and a ball for each row")
    if not all(0 <= centre < data.count for centre in cover.centres):
        raise TheoryError(f"a cover's centres must be rows from 0 to {data.count - 1}")
    if any(radius < 0 for radius in cover.radii):
        raise TheoryError("a cover's radii cannot be negative")
    for row, ball in enumerate(cover.ball_of):
        if not 0 <= ball < len(cover.centres) or data.signs[cover.centres[ball]] != data.signs[row]:
            raise TheoryError(f"row {row} has no ball of its own class")
        centre = cover.centres[ball]
        if centre != row and data.squared_distance(row, centre) > cover.radii[ball] ** 2:
            raise TheoryError(f"row {row} lies outside its ball, whose centre is row {centre}")
    centres = np.array(cover.centres)
    for sign in (1, -1):
        own = data.signs[centres] == sign
        lower, upper = nearest(data.centred[centres[own]], data.centred[centres[~own]])
        for ball, low, high in zip(np.flatnonzero(own).tolist(), lower, upper, strict=True):
            radius = cover.radii[ball]
            if radius == 0 or radius * mu <= (Fraction(low) * data.spread) ** 2:
                continue
            limit = min(data.squared_distances_within(centres[[ball]], centres[~own], high)) / mu
            if radius > limit:
                raise TheoryError(
                    f"the ball around row {centres[ball]} has radius {show(radius)}, above "
                    f"dist²/μ = {show(limit)}"
                )


class _Balls:
    """The largest allowed balls around one class's points.

    Doubles decide whether a point lies in a ball, and rationals decide near the ball's boundary.
    """

    def __init__(self, data: Dataset, sign: int, mu: Fraction) -> None:
        self.rows = data.side(sign)
        self._data, self._mu, self._others = data, mu, data.side(-sign)
        self._exact: dict[int, Fraction] = {}
        self._lower, self._upper = data.gaps

    def members(self, candidates: Indices, targets: Indices) -> Iterator[Indices]:
        """For each candidate centre, the rows among `targets` that lie in its ball."""
        data = self._data
        # The cap prevents overflow. A ball with a larger factor holds every point anyway.
        factor = float(min(data.spread / self._mu, Fraction(2**200)))
        outer = self._upper[candidates] ** 2 * factor * (1 + RADIUS_SLACK)
        inner = self._lower[candidates] ** 2 * factor * (1 - 2 * RADIUS_SLACK)
        inner -= slack(data.dimension)
        near = within(data.centred[candidates], data.centred[targets], outer)
        for centre, inner_radius, (found, distances) in zip(candidates, inner, near, strict=True):
            rows = targets[found]
            inside = (distances <= inner_radius) | (rows == centre)
            for place in np.flatnonzero(~inside):
                squared = data.squared_distance(centre, rows[place])
                inside[place] = squared <= self._exact_radius(centre) ** 2
            yield rows[inside]

    def radius(self, centre: int) -> Fraction:
        """An allowed radius that holds every member found for this centre."""
        if centre in self._exact:
            return self._exact[centre]
        return (
            Fraction(self._lower[centre] ** 2 * (1 - RADIUS_SLACK))
            * self._data.spread**2
            / self._mu
        )

    def _exact_radius(self, centre: int) -> Fraction:
        if centre not in self._exact:
            squares = self._data.squared_distances_within(
                np.array([centre]), self._others, self._upper[centre]
            )
            self._exact[centre] = min(squares) / self._mu
        return self._exact[centre]


def _greedy(
    candidates: Indices, members: list[Indices], covered: np.ndarray
) -> Iterator[tuple[int, Indices]]:
    """Take balls greedily until every candidate is covered.

    Yields each ball's index among the candidates, and the rows that it newly covers.
    """
    waiting = set(candidates.tolist())
    # A ball's count of uncovered points can only fall. So a stale count in the heap is an upper
    # bound, and only the ball at the top needs counting again.
    heap = [(-len(rows), choice) for choice, rows in enumerate(members)]
    heapq.heapify(heap)
    while waiting:
        stale, choice = heapq.heappop(heap)
        newly_covered = members[choice][~covered[members[choice]]]
        if len(newly_covered) < -stale:
            heapq.heappush(heap, (-len(newly_covered), choice))
            continue
        covered[newly_covered] = True
        waiting.difference_update(newly_covered.tolist())
        yield choice, newly_covered
