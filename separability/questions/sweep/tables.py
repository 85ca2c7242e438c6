"""The three tables of a sweep, computed from its stored trials."""

import csv
import io
import math
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import starmap
from pathlib import Path
from typing import NamedTuple

import numpy as np

from separability.points import Floats
from separability.questions.folder import Row
from separability.questions.intervals import (
    binomial_interval,
    mean_interval,
    quantile,
    quantile_interval,
)
from separability.questions.sweep.plan import SweepPlan
from separability.questions.sweep.predicted import prediction_jobs
from separability.questions.sweep.store import Store
from separability.questions.sweep.trials import VERDICTS, CurveJob, Outcome
from separability.support.files import csv_cell, replacing

SUMMARY, TRIALS, WIDTHS = "summary.csv", "trials.csv", "widths.csv"
MARGIN_QUANTILES = {"q05": 0.05, "q25": 0.25, "median": 0.5, "q75": 0.75, "q95": 0.95}
ORDER_STATISTIC, ON_GRID = "order statistic", "grid"
"""The values of the column `method` of `widths.csv`."""
_TRIAL_COLUMNS = {
    "probability": ("verdict", "minimal_width"),
    "accuracy": ("accuracy",),
    "margin": ("margin_lower", "margin_upper"),
    "svm": ("svm_verdict", "svm_accuracy"),
    "hinge_loss": ("hinge_loss",),
    "held_out": ("held_out_accuracy",),
}
_AFTER_PREDICTIONS = ("hinge_loss", "held_out", "method")
"""Columns that start with these words go last, after all columns of the earlier releases."""
_TRIAL_TOLERANCE, _MEAN_TOLERANCE = 2e-6, 1e-3
"""A hinge loss is left empty if its proved ends differ by more than this share of the upper one."""


class SweepTables(NamedTuple):
    """The rows of `summary.csv` and `widths.csv`. Those of `trials.csv` are never all in memory."""

    summary: list[Row]
    widths: list[Row]
    unpredicted: list[tuple[str, str]]
    """What some curve lacks, such as "prediction", with the reason. No pair is repeated."""
    digests: list[str]
    """For each row of `trials.csv`, a hash of what the user's function gave, if there is one."""
    rounded: list[tuple[int, str]]
    """The rows of `trials.csv` whose separation rests on rounding, each with its warning."""
    warnings: list[str]
    """The warnings about the networks that the user's function gave."""
    shows_training: bool = False
    """Whether any of those networks shows that it was trained."""
    untested: Sequence[str] = ()
    """A sentence for each data set on which resuming repeated only some of the function's calls."""


def outcomes(store: Store, job: CurveJob) -> Iterator[Outcome]:
    """The stored outcomes of the job's trials, in order."""
    return starmap(Outcome.of, store.results(job))


def make_tables(store: Store, plan: SweepPlan) -> SweepTables:
    """Summarise the trials, and add the predictions if the spec asks for them."""
    tables = SweepTables([], [], [], [], [], [])
    for job in plan.jobs:
        curve = list(_summary_rows(plan, job, outcomes(store, job)))
        widths = list(_width_rows(plan, job, curve, store)) if plan.spec.target else []
        for prediction in prediction_jobs(job):
            for lack in prediction.add_columns(next(store.results(prediction)), curve, widths):
                if lack not in tables.unpredicted:
                    tables.unpredicted.append(lack)
        for row in (*curve, *widths):
            for name in [name for name in row if name.startswith(_AFTER_PREDICTIONS)]:
                row[name] = row.pop(name)
        for outcome in outcomes(store, job) if plan.function else ():
            tables.rounded.extend((len(tables.digests) + k, text) for k, text in outcome.rounded)
            tables.digests.extend(outcome.digests)
            tables.warnings.extend(text for text in outcome.warnings if text not in tables.warnings)
            if outcome.trained:
                tables = tables._replace(shows_training=True)
        tables.summary.extend(curve)
        tables.widths.extend(widths)
    return tables


class _CorrectRows:
    """Running sums over the trials of the number of correctly classified rows, at each width."""

    def __init__(self, widths: int, rows: int) -> None:
        self.rows = rows
        # Python's integers, so that the sums cannot overflow.
        self.total, self.squares, self.perfect = np.zeros((3, widths), object)

    def add(self, correct: list[int]) -> None:
        if correct:
            counts = np.array(correct, object)
            self.total += counts
            self.squares += counts * counts
            self.perfect += counts == self.rows

    def accuracy(self, name: str, index: int, trials: int) -> Row:
        """The cells of the mean accuracy at the width with this index, and of its interval."""
        low, high = mean_interval(self.total[index], self.squares[index], trials)
        counts = self.total[index] / trials, max(low, 0), min(high, self.rows)
        return _estimate_cells(name, f"{name}_", *(count / self.rows for count in counts))


def _hinge_loss(lower: float, upper: float, tolerance: float) -> float | None:
    """The upper end to seven digits, or None if the lower end is not close to it."""
    return float(f"{upper:.7g}") if upper - lower <= tolerance * upper else None


def _hinge_loss_cells(sums: Floats, squares: Floats, trials: int) -> Row:
    """The mean hinge loss and its interval, from sums over the trials' lower and upper ends."""
    (lower, upper), (lower_squares, upper_squares) = sums.tolist(), squares.tolist()
    low = max(mean_interval(lower, lower_squares, trials)[0], 0.0)
    high = min(mean_interval(upper, upper_squares, trials)[1], 1.0)
    return {
        "hinge_loss": _hinge_loss(lower / trials, upper / trials, _MEAN_TOLERANCE),
        "hinge_loss_low": float(f"{low:.7g}"),
        "hinge_loss_high": float(f"{high:.7g}"),
    }


class _HeldOutRows:
    """Running sums over the trials of the held-out rows that are right, at each width."""

    def __init__(self, widths: int) -> None:
        self._right, self._is_missing = _CorrectRows(widths, 0), np.zeros(widths, bool)
        self._rows = self._independent_rows = 0

    def add(self, found: list[tuple[int, int, int] | None]) -> None:
        self._right.add([each[0] if each else 0 for each in found])
        for index, each in enumerate(found):
            if each is None:
                self._is_missing[index] = True
            else:
                _, self._rows, self._independent_rows = each

    def cells(self, index: int, trials: int) -> Row:
        """The mean accuracy at the width with this index, and its interval.

        All trials test the same rows, so more trials do not lessen the chance in the choice of
        rows. That error and the one from drawing the networks are added in squares.
        """
        from separability.questions.held_out import HeldOut

        if self._is_missing[index]:
            return dict.fromkeys(("held_out_accuracy", "held_out_low", "held_out_high"))
        total, rows = self._right.total[index], self._rows * trials
        mean, (low, high) = total / rows, HeldOut(total, rows, self._independent_rows).interval
        by_networks = 0.0
        if trials > 1:
            most = mean_interval(total, self._right.squares[index], trials)[1]
            by_networks = most / self._rows - mean
        low = max(mean - math.hypot(mean - low, by_networks), 0.0)
        high = min(mean + math.hypot(high - mean, by_networks), 1.0)
        return _estimate_cells("held_out_accuracy", "held_out_", mean, low, high)


def _estimate_cells(name: str, prefix: str, value: float, low: float, high: float) -> Row:
    return {name: round(value, 6), f"{prefix}low": round(low, 6), f"{prefix}high": round(high, 6)}


def _summary_rows(plan: SweepPlan, job: CurveJob, trials: Iterable[Outcome]) -> Iterator[Row]:
    """A row of `summary.csv` for each width of one curve."""
    widths, metrics, count = job.curve.widths, job.spec.metrics, job.trials
    separable, undecided = np.zeros((2, len(widths)), np.int64)
    ours = _CorrectRows(len(widths), len(job.source.labels))
    svm = _CorrectRows(len(widths), len(job.source.labels))
    margins = [array("d") for _ in widths]
    losses, squared_losses = np.zeros((2, len(widths), 2))
    held_out = _HeldOutRows(len(widths))
    for outcome in trials:
        codes = np.frombuffer(outcome.verdicts.encode(), np.uint8)
        separable += codes == ord("s")
        undecided += codes == ord("u")
        ours.add(outcome.correct)
        svm.add(outcome.svm_correct)
        held_out.add(outcome.held_out)
        if outcome.hinge_losses:
            losses += outcome.hinge_losses
            squared_losses += np.square(outcome.hinge_losses)
        for lower_ends, bracket in zip(margins, outcome.margins, strict=False):
            if bracket is not None:
                lower_ends.append(float(bracket[0]))
    for index, width in enumerate(widths):
        successes, unknown = int(separable[index]), int(undecided[index])
        row = plan.point(job, width)
        row |= {"trials": count, "separable": successes, "undecided": unknown}
        interval = binomial_interval(successes, count, unknown)
        row |= _estimate_cells("probability", "ci_", successes / count, *interval)
        if "accuracy" in metrics:
            row |= ours.accuracy("accuracy", index, count)
        if "margin" in metrics:
            for name, share in MARGIN_QUANTILES.items():
                row[f"margin_{name}"] = quantile(margins[index], share) if margins[index] else None
        if "svm" in metrics:
            row["svm_separable"] = perfect = int(svm.perfect[index])
            interval = binomial_interval(perfect, count)
            row |= _estimate_cells("svm_probability", "svm_ci_", perfect / count, *interval)
            row |= svm.accuracy("svm_accuracy", index, count)
        if "hinge_loss" in metrics:
            row |= _hinge_loss_cells(losses[index], squared_losses[index], count)
        if "held_out" in metrics:
            row |= held_out.cells(index, count)
        yield row


def _width_rows(plan: SweepPlan, job: CurveJob, curve: list[Row], store: Store) -> Iterator[Row]:
    """A row of `widths.csv` for each target of one curve. A width not found is None."""
    ranges = []
    if job.nested:
        ranges = [_minimal_width_range(each, job.curve.widths) for each in outcomes(store, job)]
    point = {key: value for key, value in plan.point(job, 0).items() if key != "width"}
    for target in plan.spec.target:
        exact = _width_from_trials(ranges, target, job.curve.widths[-1]) if ranges else None
        estimate = exact or _width_on_grid(curve, target)
        row = point | {"trials": job.trials, "target": target}
        for name, width in zip(("width", "width_low", "width_high"), estimate, strict=True):
            row[name] = None if width == math.inf else int(width)
        yield row | {"method": ORDER_STATISTIC if exact else ON_GRID}


def _minimal_width_range(outcome: Outcome, widths: tuple[int, ...]) -> tuple[float, float]:
    """The least and the greatest value that this trial's minimal width can have."""
    if outcome.minimal_width is not None:
        return outcome.minimal_width, outcome.minimal_width
    last_inseparable, first_separable = outcome.verdicts.rfind("i"), outcome.verdicts.find("s")
    least = widths[last_inseparable] + 1 if last_inseparable >= 0 else 1
    greatest = widths[first_separable] if first_separable >= 0 else math.inf
    return least, greatest


def _width_from_trials(
    ranges: list[tuple[float, float]], target: float, widest: int
) -> tuple[float, float, float] | None:
    """The quantile of the minimal widths, and its 95% interval. They need not lie on the grid.

    It is None if searches that did not finish leave the quantile open.
    """
    least, greatest = zip(*ranges, strict=True)
    if quantile(least, target) < min(quantile(greatest, target), widest + 1):
        return None
    low, high = quantile_interval(least, target)[0], quantile_interval(greatest, target)[1]
    return quantile(greatest, target), max(low, 1), high


def _width_on_grid(curve: list[Row], target: float) -> tuple[float, float, float]:
    """The first width whose probability reaches the target, and the interval that the band gives.

    Nothing is interpolated, so the interval starts just above the last width that is too small.
    """
    width, possibly_enough, certainly_enough = (
        next((row["width"] for row in curve if row[column] >= target), math.inf)
        for column in ("probability", "ci_high", "ci_low")
    )
    too_small = max((row["width"] for row in curve if row["width"] < possibly_enough), default=0)
    return width, too_small + 1, certainly_enough


def trial_columns(plan: SweepPlan) -> list[str]:
    """The header of `trials.csv`."""
    measured = [name for metric in plan.spec.measured for name in _TRIAL_COLUMNS[metric]]
    return ["row", *plan.parameters, "trial", *measured]


def write_trials(path: Path, store: Store, plan: SweepPlan) -> None:
    """Write a row for each curve, trial and width, in that order, one trial at a time.

    The parameters are quoted once for each grid point. Passing every cell of every row through
    the CSV writer would take longer than the trials did.
    """
    with (
        replacing(path) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        file.write(_csv_line(trial_columns(plan)) + "\n")
        first_row = 0
        for job in plan.jobs:
            points = [_csv_line(plan.point(job, width).values()) for width in job.curve.widths]
            for trial, outcome in enumerate(outcomes(store, job)):
                pairs = zip(points, _measured_cells(outcome, len(job.source.labels)), strict=True)
                lines = [
                    f"{row},{point},{trial},{cells}\n"
                    for row, (point, cells) in enumerate(pairs, first_row)
                ]
                file.writelines(lines)
                first_row += len(points)


def _csv_line(values: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(csv_cell, values))
    return line.getvalue().removesuffix("\r\n")


def _measured_cells(outcome: Outcome, rows: int) -> Iterator[str]:
    """For each width, the trial's measurements as CSV text, in the order of `_TRIAL_COLUMNS`."""
    minimal_width = str(outcome.minimal_width or "")
    metrics = [
        [f"{VERDICTS[code]},{minimal_width}" for code in outcome.verdicts],
        [f"{round(correct / rows, 9)}" for correct in outcome.correct],
        [",".join(bracket or ("", "")) for bracket in outcome.margins],
        [
            f"{VERDICTS['s' if correct == rows else 'i']},{round(correct / rows, 9)}"
            for correct in outcome.svm_correct
        ],
        [
            "" if (loss := _hinge_loss(*ends, _TRIAL_TOLERANCE)) is None else f"{loss}"
            for ends in outcome.hinge_losses
        ],
        [f"{round(each[0] / each[1], 9)}" if each else "" for each in outcome.held_out],
    ]
    asked_for = [cells for cells in metrics if cells]
    return map(",".join, zip(*asked_for, strict=True))
