"""The measured width: trials on random networks, their quantiles, and the curve of separation."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, partial
from typing import NamedTuple, TypeVar

import numpy as np

from separability.features.networks.distribution import NetworkDistribution
from separability.points import Indices, Points, rational_points
from separability.questions.intervals import binomial_interval, quantile, quantile_interval
from separability.questions.minimal_widths import minimal_widths
from separability.questions.theory.rare_kinks import (
    MAX_LOG10_BIAS,
    ThinnedTrials,
    log10_kink_share,
    moved_points,
)
from separability.questions.theory.subject import Subject
from separability.solver.warm_start import MinimalWidth
from separability.support.budget import Budget
from separability.support.text import counted, power_text
from separability.support.workers import spread
from theory import Dataset, Guarantee, Prediction, Question, Width
from theory.rationals import binary_exponent, log10

_WIDTH_NAMES = ("measured upper limit", "measured", "measured lower limit", "measured median")
_MAX_CONSECUTIVE_WIDTH = 5000
_MAX_CURVE_WIDTH = 10**15
_RARE_SHARE = 0.05
"""Kinks are rare if a smaller share of the neurons has its kink among the rows."""
_PILOT_TRIALS = 9
_UNPREDICTED_WIDTH = 128
"""The guess at the width where there is no prediction."""
_WORK_PER_SERIES = 1.6e9
"""At effort 1, the `work` allowed for the trials on one of GS22's networks, or at one width."""
_FEW_ROWS = 100
"""A table with fewer rows is allowed proportionally less work, so that it is answered quickly."""
_TRIAL_STEP, _MIN_TRIALS = 20, 60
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
    """A guess at the minimal width. A good one saves time, and none changes a result."""
    budget: Budget

    def on_network_of_question(self) -> list[MinimalWidth]:
        """The proved minimal width of each random network of the question.

        The networks are those that `sweep` draws. But if few kinks meet the data, those may not
        separate within `max_width` neurons. Then the trials skip the neurons that change no
        verdict, as rare_kinks.py describes.
        """
        question = self.question
        if self.trials == 0:
            return []
        if not (has_rare_kinks(question) and self._can_skip(question.max_bias)):
            return self._as_in_sweep()
        thinned = partial(self._thinned, question.max_bias, unit_weights=False, activity="trials")
        pilot = thinned(trials=min(self.trials, _PILOT_TRIALS))
        if _separating_width(pilot, 0.5) <= self.max_width:
            found = self._as_in_sweep()
            if math.isfinite(_separating_width(found, 1 - question.eta)):
                return found
        return thinned(trials=self.trials)

    def on_network_of(self, guarantee: Guarantee, asked: Sequence[MinimalWidth]) -> OwnNetwork:
        """Measure the network that one of GS22's bounds is about.

        `asked` holds the trials on the question's network. They are reused if that network meets
        the bound's hypotheses.
        """
        question, found = self.question, asked
        if guarantee.unmet and self.trials:
            if not self._can_skip(guarantee.max_bias):
                reason = f"λ is more than 10^{MAX_LOG10_BIAS} times the spread of the data"
                missing = (Width.missing(name, "empirical", reason) for name in _WIDTH_NAMES)
                return OwnNetwork(guarantee, *missing)
            # A search for the minimal width is about twice the work of one network.
            trials = affordable_trials(question, self.trials, 2 * work(question.data, self._near))
            activity = f"trials on the network of {guarantee.name}"
            found = self._thinned(guarantee.max_bias, guarantee.unit_weights, trials, activity)
        return OwnNetwork(guarantee, *measured_widths(found, question.eta, question.alpha))

    def _can_skip(self, max_bias: Fraction) -> bool:
        return log10(max_bias / self.subject.data.spread) <= MAX_LOG10_BIAS

    @cached_property
    def _moved_points(self) -> Points:
        return moved_points(self.subject.data)

    @property
    def _near(self) -> int:
        """A guess at how many of the neurons that are not skipped separate the classes."""
        return min(self.near or _UNPREDICTED_WIDTH, self.subject.data.count)

    def _thinned(
        self, max_bias: Fraction, unit_weights: bool, trials: int, activity: str
    ) -> list[MinimalWidth]:
        """Trials that skip the neurons which change no verdict."""
        thinned = ThinnedTrials(
            self.subject.data,
            self._moved_points,
            max_bias,
            unit_weights=unit_weights,
            max_kept=self.max_width,
            seed=self.question.seed,
            near=self._near,
        )
        return run_each(thinned.minimal_width, trials, self.jobs, self.budget, activity)

    def _as_in_sweep(self) -> list[MinimalWidth]:
        data, points, scale = self.subject.data, self.subject.points, Fraction(1)
        if has_extreme_radius(data):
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


def run_each(
    task: Callable[[int], Outcome], count: int, jobs: int | None, budget: Budget, activity: str
) -> list[Outcome]:
    """The list of task(0), ..., task(count - 1), computed in up to `jobs` processes."""
    found: dict[int, Outcome] = {}
    budget.check(activity)
    for chunk in spread(task, iter(range(count)), count, jobs):
        found.update((index, outcome) for index, outcome, _ in chunk)
        budget.check(f"{activity}, {len(found):,} of {count:,} done")
    return [found[index] for index in range(count)]


def work(data: Dataset, width: int) -> float:
    """A rough estimate of the time that one network of this width takes, in nanoseconds."""
    return 3e6 + width * (1e4 + data.count * (min(data.count, width) + data.dimension))


def affordable_trials(question: Question, trials: int, work_of_one: float) -> int:
    """As many of the trials as the effort allows, but enough for a confidence interval."""
    allowed = _WORK_PER_SERIES * question.effort * min(question.data.count / _FEW_ROWS, 1)
    affordable = _TRIAL_STEP * int(allowed / work_of_one / _TRIAL_STEP)
    # The fewest trials that give an estimate, and the fewest that give its confidence interval.
    log10_needs = -math.log10(question.eta), log10_trials_needed(question.eta, question.alpha)
    needs = [math.ceil(10**need) for need in log10_needs if need <= math.log10(max(trials, 1))]
    return min(trials, max(affordable, _MIN_TRIALS, *needs))


def has_extreme_radius(data: Dataset) -> bool:
    """Whether the radius is so large or small that biases and margins may not fit in doubles."""
    return abs(binary_exponent(data.radius)) > _MAX_UNSCALED_EXPONENT


def has_rare_kinks(question: Question) -> bool:
    """Whether nearly all of the question's neurons are 0 or affine on the whole data."""
    return log10_kink_share(question.data, question.max_bias) < math.log10(_RARE_SHARE)


def log10_trials_needed(eta: float, alpha: float) -> float:
    """log₁₀ of the fewest trials whose minimum is below the η-quantile with confidence 1 - α."""
    return math.log10(-math.log(alpha)) - math.log10(-math.log1p(-eta))


def _separating_width(found: Sequence[MinimalWidth], share: float) -> float:
    """The width that separates in this share of the trials; infinite if too few separated."""
    return quantile([each.separable_from or math.inf for each in found], share)


def measured_widths(found: Sequence[MinimalWidth], eta: float, alpha: float) -> list[Width]:
    """The measured widths: an upper limit, the estimate, a lower limit and the median.

    The estimate is the (1 - η)-quantile of the trials' minimal widths. Its limits are order
    statistics, each with confidence 1 - α whatever the distribution. A trial without a proved width
    counts as infinite, except that for the lower limit it counts as one more than its widest
    inseparable network.
    """
    if not found:
        return [Width.missing(name, "empirical", "no trials were run") for name in _WIDTH_NAMES]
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
    upper_limit, estimate, lower_limit, median = (
        Width.of(name, "empirical", int(value), note, "sampled")
        if math.isfinite(value)
        else Width.missing(name, "empirical", reason)
        for name, (value, note, reason) in zip(_WIDTH_NAMES, rows, strict=True)
    )
    if estimate.applies and len(found) * eta < 1:
        note = (
            f"this η needs at least {power_text(-math.log10(eta))} trials; the largest width in "
            f"{trials} was {power_text(estimate.log10_width)}"
        )
        estimate = replace(estimate, applies=False, note=note)
    return [upper_limit, estimate, lower_limit, median]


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
