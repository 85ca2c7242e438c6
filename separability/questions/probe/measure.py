"""Measure each quantity of each layer.

Under a time limit each quantity is measured on every layer before the next begins, in order of
cost. So the limit leaves out the costly quantities, and not the later layers. Otherwise each layer
is finished in turn, so that its verdict, shuffles and hinge loss can share one factorisation.
"""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from separability.errors import LimitReached, option_name
from separability.evidence.numerals import decimal_text
from separability.families.multiclass import ClassVerdicts
from separability.points import ArrayPoints, Indices, Points, dense
from separability.points.arithmetic import ieee_arithmetic
from separability.points.base import as_signs
from separability.points.rows import identical_groups
from separability.questions.chance import cover_probability, rank
from separability.questions.geometry import Gap
from separability.questions.held_out import held_out
from separability.questions.intervals import quantile, quantile_interval
from separability.questions.probe.layer import ProbedLayer
from separability.questions.repeats import repeat_warnings
from separability.questions.splits import (
    DEFAULT_FOLDS,
    NEVER_HELD_OUT,
    Split,
    group_classes,
    make_split,
)
from separability.solver import Inseparable, Separable, Undecided
from separability.solver.labellings import Labellings
from separability.solver.propose.hinge import working_set_size
from separability.solver.rounding import rests_on_rounding
from separability.support.budget import Budget, enforced
from separability.support.validation import require_int

PREDICTION_EFFORT = 0.25
HINGE_DIGITS = 8
MAX_PRECISE_HINGE_WORK = 5 * 10**7
"""Up to this many rows times columns², `verify`'s bracket on a hinge loss takes under 50 ms."""
ROUNDING_NOTE = "separable only through rounding errors in otherwise dependent columns"


@dataclass(frozen=True)
class ProbeSettings:
    """The numbers of shuffles and of projections, the seed, and the given groups and folds."""

    controls: int
    projections: int
    seed: int
    groups: Indices | None = None
    folds: Indices | int = DEFAULT_FOLDS

    def __post_init__(self) -> None:
        for name in "controls", "projections", "seed":
            object.__setattr__(self, name, require_int(option_name(name), getattr(self, name), 0))


@dataclass
class LayerRow:
    """A row of `layers.csv`, whose columns `page.MEANINGS` describes. None means not measured."""

    layer: str
    rows: int
    columns: int
    verdict: str = Undecided.name
    margin_lower: float | None = None
    margin_upper: float | None = None
    relative_margin: float | None = None
    controls: int = 0
    controls_separable: int = 0
    cover_chance: float | None = None
    critical_dimension: int | None = None
    critical_dimension_low: int | None = None
    critical_dimension_high: int | None = None
    critical_dimension_predicted: int | None = None
    projections: int = 0
    held_out_accuracy: float | None = None
    held_out_low: float | None = None
    held_out_high: float | None = None
    held_out_right: int | None = None
    held_out_rows: int = 0
    note: str | None = None
    limit: str | None = None
    hinge_loss: float | None = None
    groups: int | None = None


@dataclass(frozen=True)
class Findings:
    """Everything that a probe found, from which its sentences and its figure are made."""

    rows: list[LayerRow]
    chances: list[Fraction | None]
    """Each layer's exact `cover_chance`, which is often too small for a double."""
    identical_rows: dict[str, list[list[int]]]
    """The groups of identical rows with different labels, for each layer that has any."""
    classes: list[str]
    positive: str | None
    """The class that the user named as positive, if any."""
    seed: int
    geometry: Sequence[tuple[float | None, Gap | None]] = ()
    """Each layer's radius R and gap δ, as far as there was time for them."""
    network: str | None = None
    """In words, the network whose layers were probed, if one was given."""
    warnings: Sequence[str] = ()
    """What may make the shuffles or the held-out accuracy misleading."""
    baselines: Sequence[float] = ()
    """For each layer, the share of the largest class among its held-out rows."""
    notes: Sequence[str] = ()
    """What had to be assumed in reading the labels, the groups, the folds or the network."""


class Measurement:
    """Fills in one layer's `row`. Each public method is a stage, and may raise `LimitReached`."""

    def __init__(self, layer: ProbedLayer, settings: ProbeSettings, budget: Budget) -> None:
        self.layer, self._settings, self._budget = layer, settings, budget
        self.row = LayerRow(layer.name, *layer.points.shape)
        self.identical: list[list[int]] = []
        self.chance: Fraction | None = None
        self.baseline = 0.0
        self.warnings: list[str] = []
        self._rests_on_rounding = False
        self._separable: Separable | ClassVerdicts | None = None

    @cached_property
    def _points(self) -> Points:
        """The layer's points. Shorter floats are widened once, and not by every stage."""
        points = self.layer.points
        is_plain = type(points) is ArrayPoints and not (points.sparse or points.relative_error)
        return ArrayPoints(self.layer.floats()) if is_plain else points

    @cached_property
    def _split(self) -> Split:
        layer, settings = self.layer, self._settings
        return make_split(self._points, layer.codes, settings.groups, settings.folds, settings.seed)

    @cached_property
    def _shared(self) -> Labellings:
        return Labellings(self._points, self._budget)

    def release(self) -> None:
        """Free the doubles and the factorisation, which take more memory than the layer."""
        for name in "_points", "_shared":
            vars(self).pop(name, None)

    def verdict(self) -> None:
        """Decide the layer. Identical rows with different labels settle it at once."""
        self.identical = identical_groups(self._points, self.layer.codes, self._budget)
        layer, row = self.layer, self.row
        # The shuffles' factorisation often settles the real labels too, if it is sure to be made.
        may_share = layer.classes == 2 and self._settings.controls and not _is_timed(self._budget)
        signs, is_tall = as_signs(layer.codes), row.rows > 2 * row.columns
        if self.identical or (may_share and is_tall and self._shared.proves_overlap(signs)):
            self.row.verdict = Inseparable.name
            return
        plain = self._shared.separator(signs) if may_share and row.rows <= row.columns else None
        found = plain or layer.decide(self._budget)
        verdict = found.joint if isinstance(found, ClassVerdicts) else found
        if isinstance(verdict, Undecided):
            raise LimitReached(verdict.reason)
        self.row.verdict = verdict.name
        if isinstance(verdict, Separable):
            self._separable = found if isinstance(found, ClassVerdicts) else verdict
            self.row.hinge_loss = 0.0

    def groups(self) -> None:
        """Count the groups, and warn of rows that seem to belong together but have no group."""
        layer, split = self.layer, self._split
        self.row.groups = split.group_count
        self.warnings += split.warnings
        if self._settings.groups is None:
            distinct = split.first_rows
            rows = slice(None) if len(distinct) == self.row.rows else distinct
            values = dense(self._points.floats(rows))
            self.warnings += repeat_warnings(values, layer.codes[rows])

    def controls(self) -> None:
        """Compute Cover's chance, and decide the shuffled labellings. A group counts as one row."""
        layer, row, settings = self.layer, self.row, self._settings
        sizes = np.bincount(group_classes(self._split.groups, layer.codes, settings.seed))
        if np.count_nonzero(sizes) < 2:
            self.warnings.append("there are too few distinct rows or groups to shuffle the labels")
            return
        two_largest_classes = int(np.sort(sizes)[-2:].sum())
        shared = self._shared if settings.controls and np.count_nonzero(sizes) == 2 else None
        is_full = shared is not None and shared.has_full_rank
        spanned = min(row.rows, row.columns + 1) if is_full else rank(layer.points, intercept=True)
        self.chance = cover_probability(two_largest_classes, spanned)
        row.cover_chance = float(self.chance)
        names = layer.controls(self._split, settings.controls, settings.seed, shared, self._budget)
        for name in names:
            row.controls += name != Undecided.name
            row.controls_separable += name == Separable.name
        if row.controls < settings.controls:
            self._budget.check()
            raise LimitReached("some shuffled labellings were left undecided, and are not counted")

    def held_out(self) -> None:
        """Measure the accuracy of a linear classifier on rows that it was not fitted on."""
        layer, row = self.layer, self.row
        if found := held_out(self._points, layer.codes, self._split, self._budget):
            row.held_out_right, row.held_out_rows = found.right, found.rows
            row.held_out_accuracy = found.accuracy
            row.held_out_low, row.held_out_high = found.interval
            tested = layer.codes[self._split.folds != NEVER_HELD_OUT]
            self.baseline = int(np.bincount(tested).max()) / found.rows

    def margin(self) -> None:
        """Bracket a separable layer's margin: with several classes, that of the closest pair."""
        layer, row, found = self.layer, self.row, self._separable
        if found is None:
            return
        ends = [(b.lower, b.upper, b.limit) for b in layer.margin_brackets(found, self._budget)]
        lowers, uppers, limits = zip(*ends, strict=True)
        row.margin_lower, row.margin_upper = _bracket_as_doubles(min(lowers), min(uppers))
        if limit := next(filter(None, limits), None):
            raise LimitReached(limit)
        row.relative_margin = layer.relative_margin(min(lowers), self._budget)
        if isinstance(found, Separable) and rests_on_rounding(
            layer.points, as_signs(layer.codes), found, self._budget
        ):
            self._rests_on_rounding, row.note = True, ROUNDING_NOTE

    def hinge_loss(self) -> None:
        """Measure how far the classes of an inseparable layer overlap."""
        if self.row.verdict != Inseparable.name:
            return
        rows, columns = self.layer.points.shape
        # Very tall data is cheap too, because few of its rows need be solved for.
        is_cheap = rows * columns**2 <= MAX_PRECISE_HINGE_WORK or working_set_size(rows, columns)
        losses = self.layer.hinge_losses(None if is_cheap else self._shared, self._budget)
        upper, limit = max(losses, key=lambda found: found[0])
        loss = float(decimal_text(min(upper, Fraction(1)), HINGE_DIGITS, up=True))
        if limit is None:
            self.row.hinge_loss = loss
            return
        self._budget.check()
        self.row.note = f"the hinge loss is at most {loss}; {limit}"

    def critical_dimension(self) -> None:
        """Predict and sample the least dimension of a random projection that stays separable."""
        layer, row, settings = self.layer, self.row, self._settings
        # A separation that rests on rounding cannot be seen in the doubles of a projection, so
        # deciding the projections would take hours of exact arithmetic.
        if self._separable is None or not settings.projections or self._rests_on_rounding:
            return
        from theory import predict_dimension

        if np.isfinite(values := layer.floats()).all():
            with enforced(self._budget):
                row.critical_dimension_predicted = predict_dimension(
                    values, layer.codes, seed=settings.seed, effort=PREDICTION_EFFORT
                ).width(0.5)
        near = row.critical_dimension_predicted
        found = [
            layer.least_dimension(settings.seed, trial, near, self._budget)
            for trial in range(settings.projections)
        ]
        low, high = quantile_interval(found, 0.5)
        row.critical_dimension, row.projections = int(quantile(found, 0.5)), len(found)
        row.critical_dimension_low = int(max(low, 1))
        row.critical_dimension_high = int(min(high, row.columns, row.rows - 1))


def _bracket_as_doubles(lower: Fraction, upper: Fraction) -> tuple[float, float]:
    """The ends of a margin's bracket as doubles, widened where they underflow or overflow.

    The ends are short decimals, so within the range of doubles they print unchanged.
    """
    least, most = Fraction(sys.float_info.min), Fraction(sys.float_info.max)
    return (
        float(min(lower, most)) if lower >= least else 0.0,
        float(max(upper, least)) if upper <= most else math.inf,
    )


def _is_timed(budget: Budget) -> bool:
    return budget.seconds < math.inf


_STAGES = {
    "the verdict": Measurement.verdict,
    "groups": Measurement.groups,
    "shuffled labels": Measurement.controls,
    "held-out accuracy": Measurement.held_out,
    "the margin": Measurement.margin,
    "hinge loss": Measurement.hinge_loss,
    "the critical dimension": Measurement.critical_dimension,
}


@ieee_arithmetic()
def measure(
    layers: Sequence[ProbedLayer], settings: ProbeSettings, budget: Budget
) -> list[Measurement]:
    """Measure every layer. A row's `limit` says what first kept a quantity from being measured."""
    measurements = [Measurement(layer, settings, budget) for layer in layers]
    for titles in [[title] for title in _STAGES] if _is_timed(budget) else [list(_STAGES)]:
        for each in measurements:
            for title in titles:
                try:
                    budget.check(f"{title} of {each.layer.name}")
                    _STAGES[title](each)
                except LimitReached as limit:
                    each.row.limit = each.row.limit or str(limit)
            each.release()
    return measurements
