"""Small sets of rows whose classes' hulls are proved to meet, for the necessary width."""

import numpy as np

from separability.points import ArrayPoints, Indices, Points
from separability.solver import Inseparable, decide
from separability.studies.bounds.subject import Subject
from separability.support.budget import Budget

_CENTRES = 24
_GROWTH = 1.25
_MOST_ROWS = 1000  # a larger neighbourhood is thinned


def small_overlaps(subject: Subject, budget: Budget) -> list[list[int]]:
    """An overlap of all the data, and the first in the growing neighbourhood of a few points."""
    data = subject.data
    if not (found := _among(subject, data.distinct, budget)):
        return []
    for sign in (1, -1):
        rows = data.side(sign)
        gaps = data.gaps[1][rows]
        # Mostly points near the other class, where overlaps are smallest.
        places = np.unique(np.geomspace(1, len(rows), _CENTRES // 2).astype(int)) - 1
        for centre in rows[np.argsort(gaps, kind="stable")[places]]:
            found += _around(subject, centre, budget)
    return found


def _around(subject: Subject, centre: int, budget: Budget) -> list[list[int]]:
    data = subject.data
    distances = np.linalg.norm(data.centred[data.distinct] - data.centred[centre], axis=1)
    nearby, size = data.distinct[np.argsort(distances, kind="stable")], 3
    while size < len(nearby) and budget.remaining:
        rows = np.sort(nearby[: size : 1 + size // _MOST_ROWS])
        if found := _among(subject, rows, budget):
            return found
        size = int(size * _GROWTH) + 1
    return []


def _among(subject: Subject, rows: Indices, budget: Budget) -> list[list[int]]:
    """One overlap of these rows, or none."""

    def support(points: Points, among: Indices) -> Indices | None:
        verdict = decide(points.snapshot(among), subject.signs[among], budget=budget)
        return among[verdict.rows] if isinstance(verdict, Inseparable) else None

    if (proved := support(subject.points, rows)) is None:
        return []
    # Which overlap the solver finds depends on the unit of length, so it chooses again without one.
    choice = support(ArrayPoints(subject.data.unit), rows)
    confirmed = None if choice is None else support(subject.points, choice)
    return [(proved if confirmed is None else confirmed).tolist()]
