"""The measured width: trials on random networks, their quantiles, and the curve of separation."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from separability.features.networks.distribution import NetworkDistribution
from separability.points import Indices, rational_points
from separability.questions.intervals import binomial_interval, quantile, quantile_interval
from separability.questions.minimal_widths import minimal_widths
from separability.questions.theory.subject import Subject
from separability.solver.warm_start import MinimalWidth
from separability.support.budget import Budget
from separability.support.text import power_text
from theory import Prediction, Question, Width
from theory.rationals import binary_exponent

NAMES = ("measured upper limit", "measured", "measured lower limit", "measured median")
CURVE_COLUMNS = ("width", "measured", "ci_low", "ci_high", "predicted")
_MAX_CONSECUTIVE_WIDTH = 5000
_MAX_UNSCALED_EXPONENT = 300
"""Data whose radius is above 2^300 or below 2^-300 is rescaled for the trials."""

CurveRow = dict[str, float | None]
"""A row of `curve.csv`, by column."""


def run_trials(
    subject: Subject,
    question: Question,
    trials: int,
    max_width: int,
    *,
    jobs: int | None,
    near: int | None,
    budget: Budget,
) -> list[MinimalWidth]:
    """The proved minimal width of each of `trials` random networks, which are those of `sweep`.

    `near` is a guess at the width, and changes only the time.
    """
    if trials == 0:
        return []
    data, points, scale = subject.data, subject.points, Fraction(1)
    if abs(exponent := binary_exponent(data.radius)) > _MAX_UNSCALED_EXPONENT:
        # Biases are drawn as doubles, which could overflow or underflow at this scale. Scaling
        # the data and the biases together changes no verdict.
        scale = Fraction(2) ** -exponent
        points = rational_points(np.array([data.row(i) for i in range(data.count)]) * scale)
    distribution = NetworkDistribution(float(question.max_bias * scale), float(data.radius * scale))
    return minimal_widths(
        points,
        subject.signs,
        distribution,
        max_width,
        trials,
        seed=question.seed,
        jobs=jobs,
        progress=lambda done, total: budget.check(f"trials, {done:,} of {total:,} done"),
        near=near,
    )


def measured_widths(found: Sequence[MinimalWidth], eta: float, alpha: float) -> list[Width]:
    """The measured widths of `NAMES`: an upper limit, the estimate, a lower limit and the median.

    The estimate is the (1 - η)-quantile of the trials' minimal widths. Its limits are order
    statistics, each with confidence 1 - α whatever the distribution. A trial without a proved width
    counts as infinite, except that for the lower limit it counts as one more than its widest
    inseparable network.
    """
    if not found:
        return [Width.missing(name, "empirical", "no trials were run") for name in NAMES]
    upper = [each.separable_from or math.inf for each in found]
    lower = [each.inseparable_up_to + 1 for each in found]
    trials, confidence = f"{len(found):,} trials", f"{100 * (1 - alpha):g}% confidence"
    log10_enough = math.log10(-math.log(alpha)) - math.log10(-math.log1p(-eta))
    too_few = f"needs at least {power_text(log10_enough)} trials"
    unsettled = [each.inseparable_up_to for each in found if each.separable_from is None]
    not_separated = (
        f"{len(unsettled):,} of {trials} were not separated by {max(unsettled, default=0):,} "
        "neurons; raise the maximal width"
    )
    # For each name: the width, its note, and the reason to give if the width is infinite.
    rows = [
        (
            quantile_interval(upper, 1 - eta, 2 * alpha)[1],
            f"suffices with {confidence}, by an order statistic of {trials}",
            not_separated if math.log10(len(found)) >= log10_enough else too_few,
        ),
        (quantile(upper, 1 - eta), f"separates in {100 * (1 - eta):g}% of {trials}", not_separated),
        (
            quantile_interval(lower, 1 - eta, 2 * alpha)[0],
            f"is needed with {confidence}, by an order statistic of {trials}",
            "needs more trials",
        ),
        (quantile(upper, 0.5), f"separates in half of {trials}", not_separated),
    ]
    widths = [
        Width.of(name, "empirical", int(value), note, "sampled")
        if math.isfinite(value)
        else Width.missing(name, "empirical", reason)
        for name, (value, note, reason) in zip(NAMES, rows, strict=True)
    ]
    if widths[1].applies and len(found) * eta < 1:
        note = f"only the largest of {trials}, which are too few for this η"
        widths[1] = replace(widths[1], applies=False, note=note)
    return widths


def curve_rows(trials: Sequence[MinimalWidth], prediction: Prediction) -> list[CurveRow]:
    """The rows of `curve.csv`, from width 1 to where both curves have reached their top.

    At a width where a trial is undecided it counts as a failure, except that for the upper end of
    the interval it counts as a success.
    """
    separable_from = np.sort([each.separable_from or np.inf for each in trials])
    maybe_separable_from = np.sort([each.inseparable_up_to + 1 for each in trials])
    ends = [each.separable_from or each.inseparable_up_to for each in trials]
    widths = _curve_widths(max([*ends, prediction.width(0.995) or 0]))
    # For each name: the width, its note, and the reason to give if the width is infinite.
    rows = []
    for width, predicted in zip(widths.tolist(), prediction.probability(widths), strict=True):
        measured = low = high = math.nan
        if trials:
            separable = int(np.searchsorted(separable_from, width, "right"))
            undecided = int(np.searchsorted(maybe_separable_from, width, "right")) - separable
            measured = separable / len(trials)
            low, high = binomial_interval(separable, len(trials), undecided)
        shares = [measured, low, high, predicted]
        cells = [None if math.isnan(share) else round(float(share), 6) for share in shares]
        rows.append(dict(zip(CURVE_COLUMNS, (width, *cells), strict=True)))
    return rows


def _curve_widths(last: int) -> Indices:
    """Every width up to `_MAX_CONSECUTIVE_WIDTH`, and 200 geometric steps from there to `last`."""
    consecutive = np.arange(1, min(last, _MAX_CONSECUTIVE_WIDTH) + 1)
    geometric = np.geomspace(_MAX_CONSECUTIVE_WIDTH, max(last, _MAX_CONSECUTIVE_WIDTH), 200)
    rounded = geometric.round().astype(int)
    return np.union1d(consecutive, rounded[rounded <= last])
