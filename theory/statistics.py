"""Exact binomial confidence limits, and the search for the least width that meets a bound."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainccinv, betaincinv

from theory.arrays import Floats
from theory.question import LOG10_COUNTABLE


def lower_limit(hits: ArrayLike, draws: int, level: float) -> Floats:
    """The Clopper-Pearson lower limit on a probability, from `hits` successes in `draws` trials.

    The limit exceeds the true probability with a chance of at most `level`.
    """
    hits = np.asarray(hits)
    return np.where(hits > 0, betaincinv(np.maximum(hits, 1), draws - hits + 1, level), 0.0)


def upper_limit(hits: ArrayLike, draws: int, level: float) -> Floats:
    """The Clopper-Pearson upper limit on a probability, from `hits` successes in `draws` trials.

    The limit is below the true probability with a chance of at most `level`.
    """
    hits = np.asarray(hits)
    return np.where(hits < draws, betainccinv(hits + 1, np.maximum(draws - hits, 1), level), 1.0)


def critical_counts(draws: int, probability: float, level: float) -> tuple[int, int]:
    """The critical counts of the two one-sided binomial tests against `probability`.

    Returns the largest number of hits whose upper limit is at most `probability`, and the smallest
    whose lower limit is at least `probability`. Where `draws` is too small for such a count to
    exist, they are -1 and `draws` + 1.

    >>> critical_counts(1000, 0.05, 0.05)
    (38, 63)
    """
    hits = np.arange(draws + 1)
    few = np.count_nonzero(upper_limit(hits, draws, level) <= probability) - 1
    return int(few), int(np.count_nonzero(lower_limit(hits, draws, level) < probability))


def missed(probability: ArrayLike, width: int) -> Floats:
    """(1 - p)ⁿ: the chance that none of n = `width` neurons meets an event of probability p.

    It is accurate for small p, and 0 for p ≥ 1.
    """
    with np.errstate(divide="ignore"):
        return np.exp(width * np.log1p(-np.minimum(probability, 1.0)))


def least_width(
    failure: Callable[[int], float], eta: float, least: int = 1, most: int = 10**LOG10_COUNTABLE
) -> int | None:
    """Find a width n ≥ `least` with failure(n) ≤ η, by doubling and then bisection.

    The width is the least such n if `failure` is decreasing. Returns None if doubling passes
    `most`.
    """
    low, high = least - 1, least
    while failure(high) > eta:
        low, high = high, 2 * high
        if high > most:
            return None
    while high - low > 1:
        middle = (low + high) // 2
        if failure(middle) > eta:
            low = middle
        else:
            high = middle
    return high
