"""Stored trials as arrays. All experiments share one seed, so their trials pair up."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from separability.points import Floats
from separability.questions.folder import Row
from separability.questions.reproduce.training import TrainingJob
from separability.questions.sweep.plan import SweepPlan
from separability.questions.sweep.store import Store
from separability.questions.sweep.tables import outcomes
from separability.questions.sweep.trials import CurveJob


class NotRun(LookupError):
    """An experiment that this run left out was asked for."""


@dataclass(frozen=True)
class Series:
    """`values[trial, k]` at the setting `places[k]` of `axis`; booleans for a probability."""

    axis: str
    places: tuple[float, ...]
    values: NDArray[Any]

    def at(self, *places: float) -> Self:
        """Only these places."""
        columns = [self.places.index(place) for place in places]
        return type(self)(self.axis, places, self.values[:, columns])


def matching(rows: list[Row], **settings: Any) -> list[Row]:
    """The rows with these settings."""
    return [row for row in rows if all(row[key] == value for key, value in settings.items())]


@dataclass(frozen=True)
class Results:
    """The finished experiments, by name."""

    store: Store
    plans: dict[str, SweepPlan]
    summaries: dict[str, list[Row]]
    training: list[TrainingJob]

    def rows(self, name: str, **settings: Any) -> list[Row]:
        """The rows of a summary with these settings; none if it was not run."""
        return matching(self.summaries.get(name, []), **settings)

    def jobs(self, name: str, **settings: Any) -> list[CurveJob]:
        """The curves with these settings."""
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
        """Each trial's minimal width; infinite beyond the widest."""
        return np.array([each.minimal_width or np.inf for each in outcomes(self.store, job)], float)

    def _values(self, job: CurveJob, metric: str) -> NDArray[Any]:
        trials, rows = list(outcomes(self.store, job)), len(job.source.labels)
        if metric == "probability":
            return np.array([list(each.verdicts) for each in trials]) == "s"
        if metric == "accuracy":
            return np.array([each.correct for each in trials]) / rows
        correct = np.array([each.svm_correct for each in trials])
        return correct == rows if metric == "svm_probability" else correct / rows
