"""The finished experiments: their trials as arrays, and the tables that are derived from them.

All experiments share one seed, so trials with the same number can be compared in pairs.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from separability.points import Floats
from separability.questions.folder import Row
from separability.questions.intervals import quantile, quantile_interval
from separability.questions.reproduce.experiments import PUBLISHED, SETTINGS, SHARES
from separability.questions.reproduce.statistics import Estimate, Series, mean
from separability.questions.reproduce.training import Attempt, TrainingJob
from separability.questions.sweep.grid import matching
from separability.questions.sweep.plan import SweepPlan
from separability.questions.sweep.store import Job, Store, distinct
from separability.questions.sweep.tables import outcomes
from separability.questions.sweep.trials import CurveJob

_MIN_WIDTHS = 5
"""A curve with fewer widths gets no row in `widths.csv`."""


class NotRun(LookupError):
    """An experiment that this run left out was asked for."""


@dataclass(frozen=True)
class Results:
    """The finished experiments, by name."""

    store: Store
    plans: dict[str, SweepPlan]
    summaries: dict[str, list[Row]]
    training: list[TrainingJob]

    def jobs(self, name: str, **settings: Any) -> list[CurveJob]:
        """The curves of the experiment `name` that have these settings."""
        if name not in self.plans:
            raise NotRun(name)
        return [
            job
            for job in self.plans[name].jobs
            if matching([job.curve.parameters(0) | {"data": job.source.name}], **settings)
        ]

    def series(self, name: str, metric: str = "probability", **settings: Any) -> Series:
        """A metric against the width, or against λ where several curves have these settings."""
        jobs = self.jobs(name, **settings)
        values = np.hstack([self._values(job, metric) for job in jobs])
        if len(jobs) == 1:
            return Series("width", jobs[0].curve.widths, values)
        return Series("λ", tuple(job.curve.distribution.max_bias for job in jobs), values)

    def minimal_widths(self, job: CurveJob) -> Floats:
        """Each trial's minimal width; infinite if it lies beyond the curve's widths."""
        return np.array([each.minimal_width or np.inf for each in outcomes(self.store, job)], float)

    def _values(self, job: CurveJob, metric: str) -> NDArray[Any]:
        trials, rows = list(outcomes(self.store, job)), len(job.source.labels)
        if metric == "probability":
            return np.array([list(each.verdicts) for each in trials]) == "s"
        if metric == "accuracy":
            return np.array([each.correct for each in trials]) / rows
        correct = np.array([each.svm_correct for each in trials])
        return correct == rows if metric == "svm_probability" else correct / rows


def width_rows(results: Results) -> Iterator[Row]:
    """For each curve, the widths that separate in 50% and 95% of trials, with their intervals."""
    for name, plan in results.plans.items():
        rows = iter(results.summaries[name])  # a row for each width of each job, in order
        for job in plan.jobs:
            curve = [next(rows) for _ in job.curve.widths]
            if len(curve) < _MIN_WIDTHS:
                continue
            for test in ("exact", "svm") if "svm" in job.spec.metrics else ("exact",):
                row = {"experiment": name} | {key: curve[0][key] for key in SETTINGS}
                row |= {"test": test, "trials": job.trials}
                published = PUBLISHED.get((name, job.curve.depth)) if test == "svm" else None
                for index, (key, share) in enumerate(SHARES.items()):
                    found = _typical_width(results, job, curve, test, share)
                    for end, value in zip(("", "_low", "_high"), found, strict=True):
                        row[key + end] = _width_cell(value, job.curve.widths)
                    row[f"{key}_published"] = published[index] if published else None
                yield row


def _typical_width(
    results: Results, job: CurveJob, curve: list[Row], test: str, share: float
) -> Estimate:
    """The width at which `test`, "exact" or "svm", finds this share of the trials separable."""
    if test == "exact" and job.nested:
        widths = results.minimal_widths(job).tolist()
        return Estimate(quantile(widths, share), *quantile_interval(widths, share))
    prefix = "svm_" if test == "svm" else ""
    # The band's upper edge reaches the share first, so it gives the lower end of the width.
    columns = (f"{prefix}{name}" for name in ("probability", "ci_high", "ci_low"))
    return Estimate(*(first_reaching(curve, column, share) for column in columns))


def first_reaching(curve: list[Row], column: str, level: float) -> float:
    """The width at which a column first reaches the level, by linear interpolation.

    >>> first_reaching([{"width": 10, "p": 0.25}, {"width": 20, "p": 0.75}], "p", 0.5)
    15.0
    """
    for index, row in enumerate(curve):
        if row[column] >= level:
            if index == 0:
                return -math.inf
            before = curve[index - 1]
            part = (level - before[column]) / (row[column] - before[column])
            return round(before["width"] + part * (row["width"] - before["width"]), 1)
    return math.inf


def _width_cell(width: float, grid: tuple[int, ...]) -> float | str:
    """The width as a cell. One that lies outside the grid is written as ">150" or "<10"."""
    if math.isinf(width):
        return f">{grid[-1]}" if width > 0 else f"<{grid[0]}"
    return int(width) if width == int(width) else width


def training_rows(results: Results) -> Iterator[Row]:
    """For each width, the attempts and the CPU time until a network separates the data."""
    for job in results.training:
        attempts = np.array(list(results.store.results(job)), float)  # (trial, width, field)
        for index, width in enumerate(job.widths):
            measured = dict(zip(Attempt._fields, attempts[:, index].T, strict=True))
            drawn = results.series("narrow", data=job.source.name).at(width).values[:, 0]
            trained = measured["trained_separable"] > 0
            row: Row = {"data": job.source.name, "width": width}
            row |= _cost_of_success("random", drawn, float(measured["random_seconds"].mean()))
            row |= _cost_of_success("trained", trained, float(measured["trained_seconds"].mean()))
            yield row | {"faster": _faster(row)}


def _cost_of_success(way: str, successes: NDArray[np.bool_], seconds_each: float) -> Row:
    """The expected attempts and seconds until the first success.

    `way` is "random" or "trained", and begins the name of each column.
    With a probability p of success, they are 1 / p and `seconds_each` / p. Their intervals follow
    from that of p, and a cell is None where p is 0.
    """
    chance = mean(successes)
    row: Row = {f"{way}_trials": len(successes), f"{way}_probability": round(chance.value, 6)}
    for unit, cost in (("attempts", 1.0), ("seconds", seconds_each)):
        for suffix, p in (("", chance.value), ("_low", chance.high), ("_high", chance.low)):
            row[f"{way}_{unit}{suffix}"] = float(f"{cost / p:.3g}") if p else None
    return row


def _faster(row: Row) -> str:
    """Whether "random" or "trained" is faster, or "unclear" if their intervals overlap."""
    for way, other in (("random", "trained"), ("trained", "random")):
        if (row[f"{way}_seconds_high"] or math.inf) < row[f"{other}_seconds_low"]:
            return way
    return "unclear"


def cost_rows(results: Results) -> Iterator[Row]:
    """Each experiment's size and CPU time. A shared curve counts for the first that has it."""
    counted_keys: set[str] = set()

    def new_seconds(jobs: list[Job]) -> float:
        seconds = sum(
            results.store.seconds(job) for job in distinct(jobs) if job.key not in counted_keys
        )
        counted_keys.update(job.key for job in jobs)
        return round(seconds, 1)

    for name, plan in results.plans.items():
        rows = results.summaries[name]
        yield {
            "experiment": name,
            "grid_points": len(rows),
            "trials": plan.spec.trials,
            "undecided": sum(row["undecided"] for row in rows),
            "cpu_seconds": new_seconds([*plan.jobs]),
        }
    if jobs := results.training:
        yield {
            "experiment": "training",
            "grid_points": sum(len(job.widths) for job in jobs),
            "trials": jobs[0].trials,
            "undecided": 0,  # without a time limit, every verdict is reached
            "cpu_seconds": new_seconds([*jobs]),
        }
