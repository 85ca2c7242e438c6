"""The measured width, and its distribution-free limits."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from separability.features.networks.distribution import NetworkDistribution
from separability.points import rational_points
from separability.questions.intervals import quantile, quantile_interval
from separability.questions.minimal_widths import minimal_widths
from separability.questions.theory.subject import Subject
from separability.solver.warm_start import MinimalWidth
from separability.support.budget import Budget
from separability.support.text import power_text
from theory import Question, Width
from theory.rationals import binary_exponent

NAMES = ("measured upper limit", "measured", "measured lower limit", "measured median")
_FAR_EXPONENT = 300


def run_trials(
    subject: Subject,
    question: Question,
    trials: int,
    widest: int,
    *,
    jobs: int | None,
    near: int | None,
    budget: Budget,
) -> list[MinimalWidth]:
    """The proved minimal width of each of a sweep's random networks; `near` is a guess."""
    if trials == 0:
        return []
    data, points, scale = subject.data, subject.points, Fraction(1)
    if abs(exponent := binary_exponent(data.radius)) > _FAR_EXPONENT:
        # A bias is a double, and scaling it together with the data changes no verdict.
        scale = Fraction(2) ** -exponent
        points = rational_points(np.array([data.row(i) for i in range(data.count)]) * scale)
    distribution = NetworkDistribution(float(question.max_bias * scale), float(data.radius * scale))
    return minimal_widths(
        points,
        subject.signs,
        distribution,
        widest,
        trials,
        seed=question.seed,
        jobs=jobs,
        progress=lambda done, total: budget.check(f"trials, {done:,} of {total:,} done"),
        near=near,
    )


def measured_widths(found: Sequence[MinimalWidth], eta: float, alpha: float) -> list[Width]:
    """The (1 - η)-quantile of the minimal widths between its one-sided limits, and their median.

    A trial without a proved width counts as infinite, and for the lower limit as one more than its
    widest inseparable network.
    """
    if not found:
        return [Width.missing(name, "empirical", "no trials were run") for name in NAMES]
    upper = [each.separable_from or math.inf for each in found]
    lower = [each.inseparable_up_to + 1 for each in found]
    trials, confidence = f"{len(found):,} trials", f"{100 * (1 - alpha):g}% confidence"
    log10_enough = math.log10(-math.log(alpha)) - math.log10(-math.log1p(-eta))
    too_few = f"needs at least {power_text(log10_enough)} trials"
    unsettled = [each.inseparable_up_to for each in found if each.separable_from is None]
    capped = (
        f"{len(unsettled):,} of {trials} were not separated by {max(unsettled, default=0):,} "
        "neurons; raise the maximal width"
    )
    rows = [
        (
            quantile_interval(upper, 1 - eta, 2 * alpha)[1],
            f"suffices with {confidence}, by an order statistic of {trials}",
            capped if math.log10(len(found)) >= log10_enough else too_few,
        ),
        (quantile(upper, 1 - eta), f"separates in {100 * (1 - eta):g}% of {trials}", capped),
        (
            quantile_interval(lower, 1 - eta, 2 * alpha)[0],
            f"is needed with {confidence}, by an order statistic of {trials}",
            "needs more trials",
        ),
        (quantile(upper, 0.5), f"separates in half of {trials}", capped),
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
