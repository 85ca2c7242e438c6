"""The measured width: trials on random networks, their quantiles, and the curve of separation."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple, TypeVar

import numpy as np

from separability.features.networks.distribution import NetworkDistribution
from separability.points import Indices, rational_points
from separability.questions.intervals import binomial_interval, quantile, quantile_interval
from separability.questions.minimal_widths import minimal_widths
from separability.questions.theory.rare_kinks import MAX_LOG10_BIAS, ThinnedTrials, log10_kink_share
from separability.questions.theory.subject import Subject
from separability.solver.warm_start import MinimalWidth
from separability.support.budget import Budget
from separability.support.text import counted, power_text
from separability.support.workers import spread
from theory import Dataset, Guarantee, Prediction, Question, Width
from theory.rationals import binary_exponent, log10

NAMES = ("measured upper limit", "measured", "measured lower limit", "measured median")
_MAX_CONSECUTIVE_WIDTH = 5000
_MAX_CURVE_WIDTH = 10**15
_RARE_SHARE = 0.05
_MAX_UNSCALED_EXPONENT = 300
"""Data whose radius is above 2^300 or below 2^-300 is rescaled for the trials."""

CurveRow = dict[str, float | None]
"""A row of `curve.csv`, by column."""
Outcome = TypeVar("Outcome")


class OwnNetwork(NamedTuple):
    """One of GS22's guarantees, and the widths measured on the network that it is about."""

    guarantee: Guarantee
    upper_limit: Width
    measured: Width
    lower_limit: Width
    median: Width


@dataclass(frozen=True, eq=False)
class Experiment:
    """The trials of one comparison. Progress is reported through the `budget`."""

    subject: Subject
    question: Question
    trials: int
    max_width: int
    jobs: int | None
    near: int | None
    """A guess at the width, which changes only the time."""
    budget: Budget

    def on_asked_network(self) -> list[MinimalWidth]:
        """The proved minimal width of each random network of the question.

        The networks are those of `sweep`, unless kinks are so rare that those do not separate.
        """
        question = self.question
        if self.trials == 0:
            return []
        if not has_rare_kinks(question):
            return self._as_in_sweep()
        thinned = self._thinned(question.max_bias, False, "trials")
        if not thinned or _separating_width(thinned, 0.5) <= self.max_width:
            found = self._as_in_sweep()
            if not thinned or math.isfinite(_separating_width(found, 1 - question.eta)):
                return found
        return thinned

    def on_network_of(self, guarantee: Guarantee, asked: Sequence[MinimalWidth]) -> OwnNetwork:
        """Measure the network that a bound is about. `asked` are the question's own trials."""
        found, activity = asked, f"trials on the network of {guarantee.name}"
        if guarantee.unmet and self.trials:
            found = self._thinned(guarantee.max_bias, guarantee.unit_weights, activity)
        if self.trials and not found:
            reason = f"λ is more than 10^{MAX_LOG10_BIAS} times the spread of the data"
            widths = [Width.missing(name, "empirical", reason) for name in NAMES]
        else:
            widths = measured_widths(found, self.question.eta, self.question.alpha)
        return OwnNetwork(guarantee, *widths)

    def _thinned(self, max_bias: Fraction, unit_weights: bool, activity: str) -> list[MinimalWidth]:
        """Trials that skip the neurons which change no verdict; none if λ is out of all range."""
        data = self.subject.data
        if log10(max_bias / data.spread) > MAX_LOG10_BIAS:
            return []
        thinned = ThinnedTrials.of(
            data,
            max_bias,
            unit_weights=unit_weights,
            max_kept=self.max_width,
            seed=self.question.seed,
            near=self.near and min(self.near, data.count),
        )
        return each_trial(thinned.minimal_width, self.trials, self.jobs, self.budget, activity)

    def _as_in_sweep(self) -> list[MinimalWidth]:
        data, points, scale = self.subject.data, self.subject.points, Fraction(1)
        if is_extreme(data):
            # Biases are drawn as doubles, which could overflow or underflow at this scale. Scaling
            # the data and the biases together changes no verdict.
            scale = Fraction(2) ** -binary_exponent(data.radius)
            points = rational_points(np.array([data.row(i) for i in range(data.count)]) * scale)
        return minimal_widths(
            points,
            self.subject.signs,
            NetworkDistribution(float(self.question.max_bias * scale), float(data.radius * scale)),
            self.max_width,
            self.trials,
            seed=self.question.seed,
            jobs=self.jobs,
            progress=lambda done, total: self.budget.check(f"trials, {done:,} of {total:,} done"),
            near=self.near,
        )


def each_trial(
    work: Callable[[int], Outcome], trials: int, jobs: int | None, budget: Budget, activity: str
) -> list[Outcome]:
    """What `work` gives for each trial, in order, computed in up to `jobs` processes."""
    found: dict[int, Outcome] = {}
    for chunk in spread(work, iter(range(trials)), trials, jobs):
        found.update((trial, outcome) for trial, outcome, _ in chunk)
        budget.check(f"{activity}, {len(found):,} of {trials:,} done")
    return [found[trial] for trial in range(trials)]


def is_extreme(data: Dataset) -> bool:
    """Whether the radius is so large or small that biases and margins may not fit in doubles."""
    return abs(binary_exponent(data.radius)) > _MAX_UNSCALED_EXPONENT


def has_rare_kinks(question: Question) -> bool:
    """Whether nearly all of the question's neurons are 0 or affine on the whole data."""
    return log10_kink_share(question.data, question.max_bias) < math.log10(_RARE_SHARE)


def log10_trials_needed(eta: float, alpha: float) -> float:
    """log₁₀ of the fewest trials whose extreme bounds the η-quantile with confidence 1 - α."""
    return math.log10(-math.log(alpha)) - math.log10(-math.log1p(-eta))


def _separating_width(found: Sequence[MinimalWidth], share: float) -> float:
    return quantile([each.separable_from or math.inf for each in found], share)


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
    trials, confidence = counted(len(found), "trial"), f"{100 * (1 - alpha):g}% confidence"
    log10_enough = log10_trials_needed(eta, alpha)
    too_few = f"needs at least {power_text(log10_enough)} trials"
    unsettled = [each.inseparable_up_to for each in found if each.separable_from is None]
    reached = power_text(math.log10(max(min(unsettled, default=0), 1)))
    not_separated = (
        f"{len(unsettled):,} of {trials} were not separated by "
        f"{reached} neurons; raise the maximal width"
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
        note = (
            f"this η needs at least {power_text(-math.log10(eta))} trials; the largest width in "
            f"{trials} was {power_text(widths[1].log10_width)}"
        )
        widths[1] = replace(widths[1], applies=False, note=note)
    return widths


def curve_rows(trials: Sequence[MinimalWidth], prediction: Prediction) -> list[CurveRow]:
    """The rows of `curve.csv`, from width 1 to where both curves have reached their top.

    At a width where a trial is undecided it counts as a failure, except that for the upper end of
    the interval it counts as a success.
    """
    separable_from = np.sort([float(each.separable_from or np.inf) for each in trials])
    maybe_separable_from = np.sort([each.inseparable_up_to + 1.0 for each in trials])
    ends = [each.separable_from or each.inseparable_up_to for each in trials]
    widths = _curve_widths(min(max([*ends, prediction.width(0.995) or 0]), _MAX_CURVE_WIDTH))
    rows = []
    for width, predicted in zip(widths.tolist(), prediction.probability(widths), strict=True):
        measured = low = high = math.nan
        if trials:
            separable = int(np.searchsorted(separable_from, width, "right"))
            undecided = int(np.searchsorted(maybe_separable_from, width, "right")) - separable
            measured = separable / len(trials)
            low, high = binomial_interval(separable, len(trials), undecided)
        shares = {"measured": measured, "ci_low": low, "ci_high": high, "predicted": predicted}
        cells = {name: None if math.isnan(x) else round(float(x), 6) for name, x in shares.items()}
        rows.append({"width": width, **cells})
    return rows


def _curve_widths(last: int) -> Indices:
    """Every width up to `_MAX_CONSECUTIVE_WIDTH`, and 200 geometric steps from there to `last`."""
    consecutive = np.arange(1, min(last, _MAX_CONSECUTIVE_WIDTH) + 1)
    geometric = np.geomspace(_MAX_CONSECUTIVE_WIDTH, max(last, _MAX_CONSECUTIVE_WIDTH), 200)
    rounded = geometric.round().astype(int)
    return np.union1d(consecutive, rounded[rounded <= last])
