"""Tests of claims. Each gives a statistic, a 95% interval, and the verdict that follows from it.

Comparisons are paired by trial. Where one is made at many settings, Bonferroni's correction makes
the intervals hold together.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from separability.questions.intervals import ALPHA, binomial_interval, mean_interval

MIN_STUDENT_TRIALS = 20
"""With fewer trials, Student's interval is not trusted, and the interval is unbounded."""


@dataclass(frozen=True)
class Series:
    """A metric in every trial, along one axis such as the width.

    `values[trial, k]` was measured where `axis` is `places[k]`. For a probability the values are
    booleans.
    """

    axis: str
    places: tuple[float, ...]
    values: NDArray[Any]

    def at(self, *places: float) -> Self:
        """The series at only these places of its axis."""
        columns = [self.places.index(place) for place in places]
        return type(self)(self.axis, places, self.values[:, columns])


class Estimate(NamedTuple):
    """An estimate with the ends of its confidence interval."""

    value: float
    low: float
    high: float


class Finding(NamedTuple):
    """What the trials say about a claim: `holds`, `fails` or `unclear`, by the `rule`."""

    statistic: str
    estimate: Estimate
    rule: str
    verdict: str


def mean(values: NDArray[Any], alpha: float = ALPHA) -> Estimate:
    """The mean of numbers, or the probability of booleans."""
    count = len(values)
    if values.dtype == bool:
        ends = binomial_interval(int(values.sum()), count, alpha=alpha)
    elif count < MIN_STUDENT_TRIALS:
        ends = -math.inf, math.inf
    else:
        ends = mean_interval(float(values.sum()), float(values @ values), count, alpha)
    return Estimate(float(values.mean()), *ends)


def difference(first: NDArray[Any], second: NDArray[Any], alpha: float = ALPHA) -> Estimate:
    """The mean of `first - second`.

    For booleans the interval is Agresti and Min's: Wald's, after adding 1/2 to each of the four
    counts of the paired table.
    """
    if first.dtype != bool:
        return mean(first - second, alpha)
    gains, losses = int(np.sum(first & ~second)), int(np.sum(second & ~first))
    count, lead = len(first) + 2, gains - losses
    half_width = float(ndtri(1 - alpha / 2)) * math.sqrt(gains + losses + 1 - lead**2 / count)
    low, high = max((lead - half_width) / count, -1), min((lead + half_width) / count, 1)
    return Estimate(lead / len(first), low, high)


def within(statistic: str, estimate: Estimate, low: float, high: float = math.inf) -> Finding:
    """Test the claim that the statistic lies strictly between `low` and `high`.

    >>> [within("x", Estimate(2, 1, 3), low).verdict for low in (0, 2, 3)]
    ['holds', 'unclear', 'fails']
    """
    inside = low < estimate.low and (estimate.high < high or high == math.inf)
    outside = estimate.high <= low or high <= estimate.low
    rule = f"above {low:.4g}" if high == math.inf else f"between {low:.4g} and {high:.4g}"
    return Finding(statistic, estimate, rule, _verdict(inside, outside))


def below(statistic: str, estimate: Estimate, high: float) -> Finding:
    """Test the claim that the statistic is less than `high`."""
    verdict = _verdict(estimate.high < high, high <= estimate.low)
    return Finding(statistic, estimate, f"below {high:.4g}", verdict)


def _verdict(confirmed: bool, refuted: bool) -> str:
    if refuted:
        return "fails"
    return "holds" if confirmed else "unclear"


def _differences(
    first: Series, second: Series, start: float, alpha: float
) -> dict[float, Estimate]:
    """`first - second` at each shared place from `start` on, with intervals that hold together."""
    places = [place for place in first.places if place in second.places and place >= start]
    pairs = zip(places, first.at(*places).values.T, second.at(*places).values.T, strict=True)
    return {place: difference(ours, theirs, alpha / len(places)) for place, ours, theirs in pairs}


def dominates(pairs: dict[str, tuple[Series, Series]], start: float = 0) -> Finding:
    """Test the claim that in each named pair the first is higher, from the place `start` on.

    It fails if the first is clearly worse anywhere. Otherwise it holds if in every pair the first
    is clearly better somewhere. The statistic is the difference that decides.
    """
    worst, best = [], []
    for name, (first, second) in pairs.items():
        gaps = _differences(first, second, start, ALPHA / len(pairs))
        worst_at, lag = min(gaps.items(), key=lambda entry: entry[1].high)
        best_at, lead = max(gaps.items(), key=lambda entry: (entry[1].low > 0, entry[1].value))
        elsewhere = f" (but {lead.value:+.3g} at {best_at:g})" if lead.low > 0 else ""
        worst.append((f"{name} at {first.axis} {worst_at:g}{elsewhere}", lag))
        best.append((f"{name} at {first.axis} {best_at:g}", lead))
    statistic, gap = min(worst, key=lambda entry: entry[1].high)
    if gap.high >= 0:  # the first is nowhere clearly worse, so the weakest of its leads decides
        statistic, gap = min(best, key=lambda entry: entry[1].low)
    rule = "above 0 somewhere, below 0 nowhere"
    return Finding(statistic, gap, rule, _verdict(gap.low > 0, gap.high < 0))


def crossing(first: Series, second: Series) -> Estimate:
    """The place where `second` overtakes `first`.

    Its interval runs from the last place where `second` is clearly behind to the first later place
    where it is clearly ahead.
    """
    gaps = _differences(first, second, 0, ALPHA)
    low = max((place for place, gap in gaps.items() if gap.low > 0), default=-math.inf)
    later = {place: gap for place, gap in gaps.items() if place > low}
    high = min((place for place, gap in later.items() if gap.high < 0), default=math.inf)
    value = min((place for place, gap in later.items() if gap.value < 0), default=math.inf)
    return Estimate(value, low, high)


def best_place(curve: Series) -> Estimate:
    """Where a curve peaks, with the span of the places that are not clearly below that peak."""
    places, scores = curve.places, curve.values.astype(float)
    peak = int(scores.mean(axis=0).argmax())
    alpha = ALPHA / (len(places) - 1)
    plausible = [
        place
        for place, column in zip(places, scores.T, strict=True)
        if difference(scores[:, peak], column, alpha).low <= 0
    ]
    return Estimate(places[peak], min(plausible), max(plausible))
