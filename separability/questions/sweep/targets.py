"""The width at which a curve reaches a target probability, with its 95% interval."""

import math
from collections.abc import Iterator

from separability.questions.intervals import quantile, quantile_interval
from separability.questions.sweep.plan import SweepPlan
from separability.questions.sweep.store import Store
from separability.questions.sweep.tables import Row, outcomes, prediction
from separability.questions.sweep.trials import Outcome


def target_rows(store: Store, plan: SweepPlan, summary: list[Row]) -> Iterator[Row]:
    """A row for each curve and target. A width beyond the widest of the curve is None."""
    rows = iter(summary)
    for job in plan.jobs if plan.spec.target else ():
        widths = job.curve.widths
        curve = [next(rows) for _ in widths]
        ends = [_bracket(each, widths) for each in outcomes(store, job)] if job.nested else []
        point = {key: value for key, value in plan.point(job, 0).items() if key != "width"}
        for index, target in enumerate(plan.spec.target):
            found = _from_trials(ends, target) if ends else _from_grid(curve, target)
            row = point | {"trials": job.trials, "target": target}
            for name, width in zip(("width", "width_low", "width_high"), found, strict=True):
                row[name] = None if width == math.inf else int(width)
            if "predicted" in plan.spec.metrics:
                row["predicted_width"] = prediction(store, job).widths[index]
            yield row


def _bracket(outcome: Outcome, widths: tuple[int, ...]) -> tuple[float, float]:
    """The least and the most that this trial's minimal width can be."""
    if outcome.minimal_width is not None:
        return outcome.minimal_width, outcome.minimal_width
    last, first = outcome.verdicts.rfind("i"), outcome.verdicts.find("s")
    return 1 + (widths[last] if last >= 0 else 0), widths[first] if first >= 0 else math.inf


def _from_trials(ends: list[tuple[float, float]], target: float) -> tuple[float, float, float]:
    """Order statistics of the minimal widths, which may lie between the grid's."""
    least, most = zip(*ends, strict=True)
    low, high = quantile_interval(least, target)[0], quantile_interval(most, target)[1]
    return quantile(most, target), max(low, 1), high


def _from_grid(curve: list[Row], target: float) -> tuple[float, float, float]:
    """Where the curve and its band first reach the target. Nothing is interpolated."""
    width, possible, certain = (
        next((row["width"] for row in curve if row[column] >= target), math.inf)
        for column in ("probability", "ci_high", "ci_low")
    )
    short = max((row["width"] for row in curve if row["width"] < possible), default=0)
    return width, short + 1, certain
