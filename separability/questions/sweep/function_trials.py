"""The trials of a curve whose networks come from a user's function. Nothing is assumed to nest."""

import hashlib
import json
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from separability.errors import InputError
from separability.questions.sweep.function import Made, NetworkFunction, trial_seed
from separability.questions.sweep.grid import PARAMETERS
from separability.questions.sweep.spec import FUNCTION
from separability.questions.sweep.store import Store
from separability.questions.sweep.trials import CurveJob, Outcome, solver_for
from separability.solver import Separable
from separability.support.budget import Budget
from separability.tables.pipeline import from_arrays
from separability.tables.table import Table

_RECHECK_SECONDS = 2.0
"""On resuming, how long to compare further stored trials after the first and the last."""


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
            made, budget = self.make(trial, width), Budget(seconds)
            verdict = solver_for(labels, budget).decide(made.features)
            if made.table is not None and isinstance(verdict, Separable):
                warning = _rounding_warning(made.table, labels, verdict, budget)
                if warning is not None:
                    outcome.rounded.append((index, warning))
            seconds = None if seconds is None else max(budget.remaining, 0)
            verdicts += verdict.name[0]
            outcome.digests.append(made.digest)
            outcome.traits.extend(name for name in made.traits if name not in outcome.traits)
            self.measure(outcome, made.features, labels, verdicts[-1])
        return outcome._replace(verdicts=verdicts).stored()

    def require_unchanged(self, store: Store) -> None:
        """Refuse to add to stored trials that the function would not give again."""
        stored = store.trial_numbers(self)
        deadline = time.monotonic() + _RECHECK_SECONDS
        for count, trial in enumerate(_ends_first(stored)):
            if count >= 2 and time.monotonic() > deadline:
                return
            digests = Outcome.of(*store.result(self, trial)).digests
            for width, digest in zip(self.curve.widths, digests, strict=True):
                self.make(trial, width, digest)


def _ends_first(trials: Sequence[int]) -> list[int]:
    return [*trials[-1:], *trials[:-1]]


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
