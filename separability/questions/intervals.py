"""Confidence intervals. Unless it says otherwise, each is exact and two-sided at 95%."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import special

from theory.statistics import lower_limit, upper_limit

ALPHA = 0.05


def binomial_interval(
    successes: int, trials: int, unknown: int = 0, alpha: float = ALPHA
) -> tuple[float, float]:
    """Clopper and Pearson's interval for a probability.

    `unknown` trials count as failures for the lower end, and as successes for the upper end.

    >>> [round(end, 4) for end in binomial_interval(5, 10)]
    [0.1871, 0.8129]
    """
    low = lower_limit(successes, trials, alpha / 2)
    high = upper_limit(successes + unknown, trials, alpha / 2)
    return float(low), float(high)


def quantile(values: Sequence[float], share: float) -> float:
    """The least value that at least this share of the values do not exceed.

    >>> quantile([4, 1, 3, 2], 0.5)
    2
    """
    rank = math.ceil(share * len(values) - 1e-9)  # 0.07 * 100 is slightly more than 7 in floats
    return sorted(values)[max(rank, 1) - 1]


def quantile_interval(
    values: Sequence[float], share: float, alpha: float = ALPHA
) -> tuple[float, float]:
    """Order statistics that enclose the true quantile, whatever the distribution.

    An end is infinite where the sample is too small to give one.

    >>> quantile_interval(range(1, 101), 0.5)
    (40, 61)
    """
    ordered = [-math.inf, *sorted(values), math.inf]
    # at_most[k] is the probability that at most k values lie below the true quantile.
    at_most = special.bdtr(np.arange(len(values) + 1), len(values), share)
    lower_rank = (at_most <= alpha / 2).sum()
    upper_rank = (at_most < 1 - alpha / 2).sum() + 1
    return ordered[lower_rank], ordered[upper_rank]


def mean_interval(
    total: float, squares: float, count: int, alpha: float = ALPHA
) -> tuple[float, float]:
    """Student's approximate interval for a mean, from the sums of the values and their squares."""
    if count < 2:
        return -math.inf, math.inf
    variance = max(squares * count - total * total, 0) / (count * (count - 1))
    half_width = float(special.stdtrit(count - 1, 1 - alpha / 2)) * math.sqrt(variance / count)
    return total / count - half_width, total / count + half_width
