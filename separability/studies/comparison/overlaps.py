"""Small sets of rows whose classes' hulls are proved to meet, for the necessary width."""

import numpy as np

from separability.budget import Budget
from separability.decide import Inseparable, decide
from separability.studies.comparison.subject import Subject

_CENTRES = 24
_GROWTH = 1.25
_MOST_ROWS = 1000  # a larger neighbourhood is thinned


def small_overlaps(subject: Subject, budget: Budget) -> list[list[int]]:
    """An overlap of all the data, and the first in the growing neighbourhood of a few points."""
    whole = decide(subject.points, subject.signs, budget=budget)
    if not isinstance(whole, Inseparable):
        return []
    data, found = subject.data, [whole.rows.tolist()]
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
        verdict = decide(subject.points.snapshot(rows), subject.signs[rows], budget=budget)
        if isinstance(verdict, Inseparable):
            return [rows[verdict.rows].tolist()]
        size = int(size * _GROWTH) + 1
    return []
