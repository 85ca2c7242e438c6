"""The main tables of a sweep: a row for each grid point, and a row for each trial of each."""

import csv
import io
from array import array
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from separability.questions.intervals import binomial_interval, mean_interval, quantile
from separability.questions.sweep.plan import SweepPlan
from separability.questions.sweep.predicted import PredictedCurve, PredictionJob
from separability.questions.sweep.store import Store
from separability.questions.sweep.trials import VERDICTS, CurveJob, Outcome
from separability.support.files import csv_cell, replacing

Row = dict[str, Any]
MARGIN_QUANTILES = {"q05": 0.05, "q25": 0.25, "median": 0.5, "q75": 0.75, "q95": 0.95}
_TRIAL_COLUMNS = {
    "probability": ("verdict", "minimal_width"),
    "accuracy": ("accuracy",),
    "margin": ("margin_lower", "margin_upper"),
    "svm": ("svm_verdict", "svm_accuracy"),
}


def outcomes(store: Store, job: CurveJob) -> Iterator[Outcome]:
    """The job's trials, in order."""
    return map(Outcome._make, store.results(job))


def prediction(store: Store, job: CurveJob) -> PredictedCurve:
    """The job's predicted curve."""
    return PredictedCurve(*next(store.results(PredictionJob(job))))


def summarise(store: Store, plan: SweepPlan) -> list[Row]:
    """A row for each grid point."""
    rows = []
    for job in plan.jobs:
        curve = list(_curve_rows(plan, job, outcomes(store, job)))
        if "predicted" in plan.spec.metrics:
            for row, chance in zip(curve, prediction(store, job).probabilities, strict=True):
                row["predicted"] = chance
        rows += curve
    return rows


class _Counts:
    """Running sums of the rows classified correctly, at each width."""

    def __init__(self, widths: int, rows: int) -> None:
        self.rows = rows
        self.total, self.squares, self.perfect = np.zeros((3, widths), object)

    def add(self, correct: list[int]) -> None:
        if correct:
            counts = np.array(correct, object)
            self.total += counts
            self.squares += counts * counts
            self.perfect += counts == self.rows

    def accuracy(self, name: str, index: int, trials: int) -> Row:
        low, high = mean_interval(self.total[index], self.squares[index], trials)
        shares = self.total[index] / trials, max(low, 0), min(high, self.rows)
        return _estimate(name, f"{name}_", *(share / self.rows for share in shares))


def _estimate(name: str, prefix: str, value: float, low: float, high: float) -> Row:
    return {name: round(value, 6), f"{prefix}low": round(low, 6), f"{prefix}high": round(high, 6)}


def _curve_rows(plan: SweepPlan, job: CurveJob, trials: Iterable[Outcome]) -> Iterator[Row]:
    widths, metrics, count = job.curve.widths, job.spec.metrics, job.trials
    separable, undecided = np.zeros((2, len(widths)), np.int64)
    ours, svm = (_Counts(len(widths), len(job.source.labels)) for _ in range(2))
    margins = [array("d") for _ in widths]
    for outcome in trials:
        codes = np.frombuffer(outcome.verdicts.encode(), np.uint8)
        separable += codes == ord("s")
        undecided += codes == ord("u")
        ours.add(outcome.correct)
        svm.add(outcome.svm_correct)
        for found, ends in zip(margins, outcome.margins, strict=False):
            if ends is not None:
                found.append(float(ends[0]))
    for index, width in enumerate(widths):
        yes, unknown = int(separable[index]), int(undecided[index])
        row = plan.point(job, width) | {"trials": count, "separable": yes, "undecided": unknown}
        row |= _estimate("probability", "ci_", yes / count, *binomial_interval(yes, count, unknown))
        if "accuracy" in metrics:
            row |= ours.accuracy("accuracy", index, count)
        if "margin" in metrics:
            for name, share in MARGIN_QUANTILES.items():
                row[f"margin_{name}"] = quantile(margins[index], share) if margins[index] else None
        if "svm" in metrics:
            row["svm_separable"] = yes = int(svm.perfect[index])
            interval = binomial_interval(yes, count)
            row |= _estimate("svm_probability", "svm_ci_", yes / count, *interval)
            row |= svm.accuracy("svm_accuracy", index, count)
        yield row


def write_trials(path: Path, store: Store, plan: SweepPlan) -> None:
    """Write a row for each curve, trial and width, in that order, one trial in memory at a time."""
    measured = [name for metric in plan.spec.measured for name in _TRIAL_COLUMNS[metric]]
    with (
        replacing(path) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        file.write(_cells(["row", *plan.parameters, "trial", *measured]) + "\n")
        first = 0
        for job in plan.jobs:
            # Quoting each cell of each row would cost more than the trials did.
            points = [_cells(plan.point(job, width).values()) for width in job.curve.widths]
            for trial, outcome in enumerate(outcomes(store, job)):
                ends = zip(points, _measurements(outcome, len(job.source.labels)), strict=True)
                file.writelines(
                    [
                        f"{row},{point},{trial},{end}\n"
                        for row, (point, end) in enumerate(ends, first)
                    ]
                )
                first += len(points)


def _cells(values: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(csv_cell, values))
    return line.getvalue().removesuffix("\r\n")


def _measurements(outcome: Outcome, rows: int) -> Iterator[str]:
    least = str(outcome.minimal_width or "")
    columns = [
        [f"{VERDICTS[code]},{least}" for code in outcome.verdicts],
        [f"{round(correct / rows, 9)}" for correct in outcome.correct],
        [",".join(ends or ("", "")) for ends in outcome.margins],
        [
            f"{VERDICTS['s' if correct == rows else 'i']},{round(correct / rows, 9)}"
            for correct in outcome.svm_correct
        ],
    ]
    return map(",".join, zip(*filter(None, columns), strict=True))
