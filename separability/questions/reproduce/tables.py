"""Tables derived from the trials: typical widths, training against drawing, and the cost."""

import math
from collections.abc import Iterator

import numpy as np

from separability.questions.folder import Row
from separability.questions.intervals import quantile, quantile_interval
from separability.questions.reproduce.result import Results
from separability.questions.reproduce.statistics import Estimate, mean
from separability.questions.reproduce.training import Attempt
from separability.questions.sweep.store import Job, distinct
from separability.questions.sweep.trials import CurveJob

SHARES = {"width50": 0.5, "width95": 0.95}
PUBLISHED = {
    ("gs22-svm-2d", 1): (32, 52),
    ("gs22-svm-2d", 2): (33, 43),
    ("gs22-svm-2d", 3): (36, 48),
    ("gs22-svm-100d", 1): (125, 138),
    ("gs22-svm-100d", 2): (134, 150),
    ("gs22-svm-100d", 3): (147, ">150"),
}
"""The 50% and 95% widths in the study's figures 4 and 5, by depth, read to within 2."""
SETTINGS = ["data", "depth", "max_bias", "bias", "bias_rule", "tied", "activation", "leak"]
_LEAST_WIDTHS = 5


def width_rows(results: Results) -> Iterator[Row]:
    """For each curve, the widths that separate in 50% and 95% of trials, with their intervals."""
    for name, plan in results.plans.items():
        rows = iter(results.summaries[name])
        for job in plan.jobs:
            curve = [next(rows) for _ in job.curve.widths]
            if len(curve) < _LEAST_WIDTHS:
                continue
            for test in ("exact", "svm") if "svm" in job.spec.metrics else ("exact",):
                row = {"experiment": name} | {key: curve[0][key] for key in SETTINGS}
                row |= {"test": test, "trials": job.trials}
                published = PUBLISHED.get((name, job.curve.depth)) if test == "svm" else None
                for index, (key, share) in enumerate(SHARES.items()):
                    found = _typical_width(results, job, curve, test, share)
                    for end, value in zip(("", "_low", "_high"), found, strict=True):
                        row[key + end] = _on_grid(value, job.curve.widths)
                    row[f"{key}_published"] = published and published[index]
                yield row


def _typical_width(
    results: Results, job: CurveJob, curve: list[Row], test: str, share: float
) -> Estimate:
    if test == "exact" and job.nested:
        widths = results.minimal_widths(job).tolist()
        return Estimate(quantile(widths, share), *quantile_interval(widths, share))
    prefix = "svm_" if test == "svm" else ""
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


def _on_grid(width: float, grid: tuple[int, ...]) -> float | str:
    if math.isinf(width):
        return f">{grid[-1]}" if width > 0 else f"<{grid[0]}"
    return int(width) if width == int(width) else width


def training_rows(results: Results) -> Iterator[Row]:
    """For each width, the attempts and the CPU time until a network separates the data.

    Both are geometric, with mean 1 / p and t / p. The intervals are those of p.
    """
    for job in results.training:
        attempts = np.array(list(results.store.results(job)), float)
        for index, width in enumerate(job.widths):
            found = dict(zip(Attempt._fields, attempts[:, index].T, strict=True))
            trained = mean(found["trained_separable"] > 0)
            drawn = results.series("narrow", data=job.source.name).at(width).values[:, 0]
            row: Row = {"data": job.source.name, "width": width}
            for way, chance, trials in (
                ("random", mean(drawn), len(drawn)),
                ("trained", trained, job.trials),
            ):
                row |= {f"{way}_trials": trials, f"{way}_probability": round(chance.value, 6)}
                each = float(found[f"{way}_seconds"].mean())
                for name, cost in (("attempts", 1.0), ("seconds", each)):
                    ends = {"": chance.value, "_low": chance.high, "_high": chance.low}
                    row |= {
                        f"{way}_{name}{end}": float(f"{cost / p:.3g}") if p else None
                        for end, p in ends.items()
                    }
            yield row | {"faster": _faster(row)}


def _faster(row: Row) -> str:
    for way, other in (("random", "trained"), ("trained", "random")):
        if (row[f"{way}_seconds_high"] or math.inf) < row[f"{other}_seconds_low"]:
            return way
    return "unclear"


def cost_rows(results: Results) -> Iterator[Row]:
    """Each experiment's size and CPU time. A shared curve is charged to the first that has it."""
    paid: set[str] = set()

    def charge(jobs: list[Job]) -> float:
        seconds = sum(results.store.seconds(job) for job in distinct(jobs) if job.key not in paid)
        paid.update(job.key for job in jobs)
        return round(seconds, 1)

    for name, plan in results.plans.items():
        rows = results.summaries[name]
        yield {
            "experiment": name,
            "grid_points": len(rows),
            "trials": plan.spec.trials,
            "undecided": sum(row["undecided"] for row in rows),
            "cpu_seconds": charge([*plan.jobs]),
        }
    if jobs := results.training:
        yield {
            "experiment": "training",
            "grid_points": sum(len(job.widths) for job in jobs),
            "trials": jobs[0].trials,
            "undecided": 0,  # without a time limit, every verdict is reached
            "cpu_seconds": charge([*jobs]),
        }
