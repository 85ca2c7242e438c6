"""The radius R and the gap δ of a data set, as a page states them.

They describe the data, and no verdict rests on them. So they are computed in doubles, and on large
data the gap is bounded from a sample of the rows.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from separability.points import Floats, Indices, Points, dense
from separability.support.exponents import number_text

MEANINGS = {
    "N": "The number of rows.",
    "d": "The number of columns.",
    "R": "The radius: the largest norm of a row.",
    "δ": "The gap: the least distance between two rows of different classes, in double precision. "
    "On large data it is bounded from a sample of the rows.",
}
_MAX_ROWS = 6000
_MAX_ENTRIES = 5e6
_MAX_WORK, _MAX_QUICK_WORK = 1e10, 1e8
"""The most rows² times columns in which the closest pair is sought."""


class Gap(NamedTuple):
    """Bounds on δ."""

    lower: float
    upper: float
    """0 if two rows of different classes agree to within rounding errors."""


def class_gap(points: Points, labels: NDArray[Any], quick: bool = False) -> Gap | None:
    """Bracket the least distance between rows with different labels. None if doubles cannot.

    `quick` takes a smaller sample of large data, which needs only milliseconds.
    """
    from theory.neighbours import nearest, slack

    codes = np.unique(labels, return_inverse=True)[1]
    columns = max(points.shape[1], 1)
    work = _MAX_QUICK_WORK if quick else _MAX_WORK
    most = min(_MAX_ROWS, _MAX_ENTRIES / columns, math.sqrt(work / columns))
    rows = _first_of_each_class(codes, max(int(most), 2))
    values, spread = _within_unit_cube(dense(points.floats(rows)))
    if not math.isfinite(spread) or not codes.any():
        return None
    lower = upper = math.inf
    for bit in range(int(codes[rows].max()).bit_length()):  # two classes differ in some bit
        is_set = codes[rows] >> bit & 1 == 1
        if is_set.any():
            lowers, uppers = nearest(values[is_set], values[~is_set])
            lower, upper = min(lower, lowers.min()), min(upper, uppers.min())
    if upper <= 2 * slack(columns):
        return Gap(0.0, 0.0)
    return Gap(float(lower) * spread if len(rows) == len(codes) else 0.0, float(upper) * spread)


def _first_of_each_class(codes: Indices, count: int) -> Indices:
    """At most `count` rows, in equal numbers from each class as far as the classes reach."""
    by_class = np.argsort(codes, kind="stable")
    place_in_class = np.arange(len(codes)) - np.searchsorted(codes[by_class], codes[by_class])
    return np.sort(by_class[np.argsort(place_in_class, kind="stable")[:count]])


def _within_unit_cube(values: Floats) -> tuple[Floats, float]:
    """The rows minus the first, divided by their largest entry, and that divisor."""
    with np.errstate(all="ignore"):
        offsets = values - values[0]
        spread = float(np.abs(offsets).max(initial=0)) or 1.0
        return offsets / spread, spread


def gap_value(gap: Gap | None) -> float | str:
    """δ for a page: a number if four digits of it are known, and otherwise what is known."""
    if gap is None:
        return "not computed"
    if gap.upper == 0:
        return "0, within rounding"
    return gap.upper if gap.lower > 0.9999 * gap.upper else f"at most {number_text(gap.upper)}"
