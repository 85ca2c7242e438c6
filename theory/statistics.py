"""Confidence limits, and the search for the least width that a failure bound allows."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainccinv, betaincinv

from theory.neighbours import Floats
from theory.question import LOG10_COUNTABLE


def lower_limit(hits: ArrayLike, draws: int, level: float) -> Floats:
    """Clopper and Pearson's limit, which exceeds the true probability at most with `level`."""
    hits = np.asarray(hits)
    return np.where(hits > 0, betaincinv(np.maximum(hits, 1), draws - hits + 1, level), 0.0)


def upper_limit(hits: ArrayLike, draws: int, level: float) -> Floats:
    """The matching upper limit."""
    hits = np.asarray(hits)
    return np.where(hits < draws, betainccinv(hits + 1, np.maximum(draws - hits, 1), level), 1.0)


def surprising_counts(draws: int, probability: float, level: float) -> tuple[int, int]:
    """The most hits whose upper limit is at most `probability`, and the fewest whose lower limit
    is at least that. They are -1 and `draws` + 1 where the sample is too small.

    >>> surprising_counts(1000, 0.05, 0.05)
    (38, 63)
    """
    hits = np.arange(draws + 1)
    few = np.count_nonzero(upper_limit(hits, draws, level) <= probability) - 1
    return int(few), int(np.count_nonzero(lower_limit(hits, draws, level) < probability))


def missed(probability: ArrayLike, width: int) -> Floats:
    """(1 - p)ⁿ, accurate for small p, and 0 for p ≥ 1."""
    with np.errstate(divide="ignore"):
        return np.exp(width * np.log1p(-np.minimum(probability, 1.0)))


def least_width(
    failure: Callable[[int], float], eta: float, least: int = 1, most: int = 10**LOG10_COUNTABLE
) -> int | None:
    """A width with failure(n) ≤ η, the least if `failure` falls; None if doubling passes `most`."""
    low, high = least - 1, least
    while failure(high) > eta:
        low, high = high, 2 * high
        if high > most:
            return None
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if failure(middle) > eta else (low, middle)
    return high
