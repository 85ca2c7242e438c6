"""The trials of a curve whose networks come from a user's function. Nothing is assumed to nest."""

import hashlib
import json
import time
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from separability.errors import InputError
from separability.questions.sweep.function import Made, NetworkFunction, trial_seed
from separability.questions.sweep.grid import PARAMETERS
from separability.questions.sweep.spec import FUNCTION
from separability.questions.sweep.store import Store
from separability.questions.sweep.trials import CurveJob, Outcome, solver_for
from separability.solver import Separable
from separability.support.budget import Budget
from separability.support.text import numbered
from separability.support.workers import spread
from separability.tables.pipeline import from_arrays
from separability.tables.table import Table

_RECHECK_SECONDS, _RECHECK_SHARE = 5.0, 0.1
"""Resuming repeats stored calls for this long, or for this share of their time if that is more."""


@dataclass(frozen=True, eq=False)
class FunctionJob(CurveJob):
    """The trials of one data set. Of its `curve`, only the data and the widths have a meaning."""

    function: NetworkFunction

    @property
    def nested(self) -> bool:
        return False

    @cached_property
    def key(self) -> str:
        """The job's name in the store. It says nothing of the function: see `require_unchanged`."""
        own = CurveJob(self.source, self.curve, self.spec).key
        return hashlib.sha256(json.dumps([own, FUNCTION]).encode()).hexdigest()[: len(own)]

    def parameters(self, width: int) -> dict[str, Any]:
        return dict.fromkeys(PARAMETERS) | {"width": width}

    def make(self, trial: int, width: int, digest: str | None = None) -> Made:
        """Call the function for this trial. Refuses a result that lacks the expected `digest`."""
        seed = trial_seed(self.spec.seed, trial)
        made = self.function.make(self.source, width, seed)
        if digest not in (None, made.digest):
            raise InputError(
                f"{self.function.name}(width={width}, seed={seed}) no longer gives what was stored "
                f"for trial {trial}: the function has changed, or draws without its seed, or "
                "rounds differently on this machine; restore it, or sweep into another folder"
            )
        return made

    def run(self, trial: int) -> list[Any]:
        """Call the function at each width, decide its features, and measure every metric."""
        labels, outcome, verdicts = self.labels(trial), Outcome.of("", None), ""
        seconds = self.spec.time_limit  # only deciding counts, and not the function's own time
        for index, width in enumerate(self.curve.widths):
            start = time.monotonic()
            made, budget = self.make(trial, width), Budget(seconds)
            outcome.function_seconds.append(round(time.monotonic() - start, 4))
            verdict = solver_for(labels, budget).decide(made.features)
            if made.table is not None and isinstance(verdict, Separable):
                warning = _rounding_warning(made.table, labels, verdict, budget)
                if warning is not None:
                    outcome.rounded.append((index, warning))
            seconds = None if seconds is None else max(budget.remaining, 0)
            verdicts += verdict.name[0]
            outcome.digests.append(made.digest)
            outcome.warnings.extend(text for text in made.warnings if text not in outcome.warnings)
            if made.shows_training:
                outcome.trained.append(width)
            self.measure(outcome, made.features, labels, verdicts[-1])
        return outcome._replace(verdicts=verdicts).stored()

    def require_unchanged(self, store: Store, workers: int, scheduler: str | None) -> list[str]:
        """Refuse stored trials that the function would not give again, and note untested ones.

        Repeating every call of a slow function, such as one that trains, would cost as much as
        starting afresh. Then evenly spaced trials are repeated, and at least one. They are chosen
        by the stored times, so a folder is always tested in the same way.
        """
        outcomes = [Outcome.of(*result) for result in store.results(self)]
        if not outcomes:
            return []
        seconds = sum(sum(outcome.function_seconds) for outcome in outcomes)
        share = max(_RECHECK_SECONDS / max(seconds, _RECHECK_SECONDS), _RECHECK_SHARE)
        count = max(int(share * len(outcomes)), 1)
        trials, chosen = store.trial_numbers(self), np.linspace(0, len(outcomes) - 1, count).round()
        units = [(trials[k], outcomes[k].digests) for k in map(int, chosen)]
        for _ in spread(self._repeat, iter(units), count, workers, scheduler):
            pass
        if count == len(outcomes):
            return []
        repeated = numbered("trial", [trial for trial, _ in units])
        return [
            f"{self.function.name} took {seconds:,.0f} s for the {len(outcomes):,} stored trials, "
            f"so it was called again only for {repeated}, where it gave what was stored at every "
            "width. It is assumed to be unchanged for the other seeds too."
        ]

    def _repeat(self, stored: tuple[int, list[str]]) -> None:
        trial, digests = stored
        for width, digest in zip(self.curve.widths, digests, strict=True):
            self.make(trial, width, digest)


def _rounding_warning(
    table: Table, labels: NDArray[Any], verdict: Separable, budget: Budget
) -> str | None:
    """The warning that `verify` gives if the separation of these features rests on rounding."""
    from separability.families.two_class import TwoClass
    from separability.questions.verify import decide, rounding
    from separability.questions.verify.question import Question

    if (labels == labels[0]).all():
        return None
    if labels.max() > 1:
        # Random labels differ from those that the table was made with.
        table = replace(table, labels=from_arrays(labels, labels).labels)
        return decide.all_classes(Question.of(table, True), None, "auto", budget).rounding_warning
    family = TwoClass(table.points, labels)
    return rounding.verdict_warning(Question.of(table, True), family, verdict, budget)
