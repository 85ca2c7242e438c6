"""The maximum margin after the random layer, against its width: measured, predicted, in the limit.

Margins are those of the scaled layer, whose n outputs are multiplied by √(2/n), as in `sweep`.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np

import theory
from separability.evidence.numerals import decimal_text
from separability.features.networks.distribution import NetworkDistribution
from separability.features.networks.neurons import Neurons
from separability.features.networks.standardize import scale_warning
from separability.points import Indices, Points, Signs, dense
from separability.questions.intervals import quantile_interval
from separability.questions.theory.measured import (
    Experiment,
    affordable_trials,
    has_extreme_radius,
    log10_trials_needed,
    run_each,
    work,
)
from separability.questions.theory.subject import Subject
from separability.solver import Separable, bracket_margin
from separability.solver.warm_start import WarmStartSolver
from separability.support.text import power_text
from theory import Question
from theory.hard_margin import ROUNDING_ERROR, HardMargin

DIGITS = 6
"""The significant digits of the stored margins."""
_MULTIPLES = (1, 1.5, 2, 4, 8, 16)
"""The widths of the curve, as multiples of the median minimal width."""
_LEAST_LAST_WIDTH = 64
_MAX_WORK_PER_MARGIN = 1.5e9
"""At effort 1, no margin is measured at a width whose `work` is greater."""
_ACCURACY = Fraction(1, 10_000)
"""The relative accuracy to which each margin is proved."""


class MarginPoint(NamedTuple):
    """A row of `margin_curve.csv`. A network that does not separate counts as a margin of 0."""

    width: int
    measured: float | None
    """The median of the trials' proved margins."""
    measured_q25: float | None
    """Their lower quartile."""
    measured_q75: float | None
    """Their upper quartile."""
    guaranteed: float | None
    """The margin that a share 1 - η of all networks reach, with confidence 1 - α."""
    predicted: float | None
    """The predicted median. It carries no certificate."""
    limit: float | None
    """The margin at infinite width. It carries no certificate."""
    trials: int
    """How many networks were measured at this width."""


@dataclass(frozen=True)
class MarginCurve:
    """The margin at each of several widths, and the reasons for whatever is missing."""

    points: tuple[MarginPoint, ...] = ()
    limit: float | None = None
    """The margin at infinite width."""
    gaps: tuple[str, ...] = ()
    """A sentence for each kind of value that is missing, which says why."""

    @property
    def typical(self) -> MarginPoint | None:
        """The point that the answer quotes: a measured one, near four times the first width."""
        points = [point for point in self.points if point.measured is not None] or self.points
        return min(points, key=lambda point: abs(point.width - 4 * points[0].width), default=None)


def margin_curve(experiment: Experiment, median_width: int | None) -> MarginCurve:
    """The margins at widths from the median minimal width upwards."""
    subject, question, budget = experiment.subject, experiment.question, experiment.budget
    data = subject.data
    if has_extreme_radius(data):
        return MarginCurve(gaps=("no margins: R is too large or too small; rescale the data",))
    widths = _widths(median_width)
    budget.check("the predicted margins")
    model = theory.predict_margin(
        data.unit, data.signs, [question.layer], widths, seed=question.seed, effort=question.effort
    )

    def in_data_units(margin: float | None) -> float | None:
        return None if margin is None else margin * float(data.radius)

    limit = in_data_units(model.limit.value)
    predicted = [in_data_units(margin) for margin in model.margins]

    counts = {width: _trial_count(experiment, width) for width in widths}
    distribution = NetworkDistribution(float(question.max_bias), float(data.radius))
    task = partial(_margins_of_trial, subject, distribution, question.seed, counts)
    trials = run_each(task, max(counts.values(), default=0), experiment.jobs, budget, "margins")
    points = []
    for (width, count), prediction in zip(counts.items(), predicted, strict=True):
        statistics = _statistics([margins[width] for margins in trials[:count]], question)
        points.append(MarginPoint(width, *statistics, prediction, limit, count))

    gaps = []
    if not widths:
        gaps.append("no margin is measured, since no feasible width was found to separate")
    elif experiment.trials and (skipped := [width for width in widths if not counts[width]]):
        setting = "maximal width" if skipped[0] > experiment.max_width else "effort"
        gaps.append(
            f"margins from {skipped[0]:,} neurons on are too costly to measure at this {setting}"
        )
    if trials and points[0].guaranteed is None:
        needed = power_text(log10_trials_needed(question.eta, question.alpha))
        gaps.append(f"a guaranteed margin needs at least {needed} trials")
    if limit is None:
        gaps.append(f"no limit and no prediction: {model.limit.reason}")
    elif widths and not any(predicted):
        gaps.append(f"no predicted margin: {model.reasons[-1]}")
    elif widths and scale_warning(subject.points):
        gaps.append("on columns of such unlike scales the predicted margin can be 30% off")
    return MarginCurve(tuple(points), limit, tuple(gaps))


def _widths(median_width: int | None) -> list[int]:
    """The widths of the curve. If all are small, the last one is doubled a few times.

    >>> _widths(3)
    [3, 5, 6, 12, 24, 48, 96]
    """
    if median_width is None:
        return []
    widths = [math.ceil(multiple * median_width) for multiple in _MULTIPLES]
    while widths[-1] < _LEAST_LAST_WIDTH:
        widths.append(2 * widths[-1])
    return sorted(set(widths))


def _trial_count(experiment: Experiment, width: int) -> int:
    """How many networks of this width to measure; none if it is too wide."""
    question = experiment.question
    cost = work(question.data, width)
    if width > experiment.max_width or cost > _MAX_WORK_PER_MARGIN * max(question.effort, 0.5):
        return 0
    return affordable_trials(question, experiment.trials, cost)


def _margins_of_trial(
    subject: Subject,
    distribution: NetworkDistribution,
    seed: int,
    counts: Mapping[int, int],
    trial: int,
) -> dict[int, float]:
    """One trial's margin at each width: its proved lower bound, or 0 if no separator was proved.

    `counts` has the number of trials at each width, and a width with too few for this one is
    left out.
    """
    neurons, margins = Neurons(subject.data.dimension, seed, trial), {}
    signs, solver = subject.signs, WarmStartSolver(subject.signs)
    for width, count in counts.items():
        if trial >= count:
            continue
        features = neurons.features(subject.points, [width], distribution)
        if isinstance(verdict := solver.decide(features), Separable):
            nearest = _nearest_rows(features, signs, solver.last_support)
            bracket = bracket_margin(features, signs, verdict, width=_ACCURACY, support=nearest)
            margins[width] = float(decimal_text(bracket.lower, DIGITS))
        else:
            margins[width] = 0.0
    return margins


def _nearest_rows(features: Points, signs: Signs, start: Indices) -> Indices:
    """A guess at the rows that decide the margin, found from the rows `start`."""
    values = dense(features.floats(slice(None)))
    values = values - values.mean(axis=0)
    values /= np.linalg.norm(values, axis=1).max() or 1.0
    sides = signs.astype(np.float64)
    problem = HardMargin.of_rows(lambda rows: values[rows] @ values.T, sides, ROUNDING_ERROR)
    start = np.union1d(start, [signs.argmin(), signs.argmax()])  # it needs both classes
    return problem.solve(start=start).support


def _statistics(
    margins: Sequence[float], question: Question
) -> tuple[float | None, float | None, float | None, float | None]:
    """The median, the quartiles and the guaranteed margin, as in `MarginPoint`."""
    if not margins:
        return None, None, None, None
    median, lower, upper = np.quantile(margins, [0.5, 0.25, 0.75]).tolist()
    guaranteed = float(quantile_interval(margins, question.eta, 2 * question.alpha)[0])
    return median, lower, upper, guaranteed if math.isfinite(guaranteed) else None
