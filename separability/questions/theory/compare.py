"""Every bound and the prediction beside the measured width."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, partial
from typing import Any

import numpy as np

import theory
from separability.errors import InputError
from separability.points import Indices
from separability.questions.theory.guarantees import compare_margins, compare_probabilities
from separability.questions.theory.measured import measured_widths, run_trials
from separability.questions.theory.result import BoundComparison
from separability.questions.theory.subject import Subject, as_input_errors
from separability.solver import Inseparable, decide
from separability.support.budget import Budget
from separability.support.validation import require_int
from separability.support.workers import spread, worker_count
from theory import Guarantee, Prediction, Question, TheoryError, Width, propose_overlaps
from theory.rationals import Number, positive

MOST_TRIALS = 1_000_000
_SAMPLED_SUFFICIENT = {
    "union": theory.union_width,
    "branching": theory.branching_width,
    "peeling": theory.peeling_width,
    "rank": theory.rank_width,
    "patterns": theory.pattern_width,
}


@dataclass(frozen=True)
class ComparisonSettings:
    """The arguments of `compare_bounds`. Those that need no data are checked at once."""

    eta: float
    max_bias: Number | None
    constant: Number
    trials: int
    max_width: int
    effort: float
    seed: int
    jobs: int | None

    def __post_init__(self) -> None:
        if require_int("the number of trials", self.trials, 0) > MOST_TRIALS:
            raise InputError(f"{self.trials:,} trials are too many; give at most {MOST_TRIALS:,}")
        require_int("the maximal width", self.max_width)
        require_int("the seed", self.seed, 0)
        worker_count(self.jobs)
        with as_input_errors():
            positive(self.constant, "the constant C")

    def pose(self, subject: Subject) -> Question:
        """The question that they ask about this data. Raises `InputError` for a bad setting."""
        with as_input_errors():
            return Question(
                subject.data, self.max_bias, eta=self.eta, effort=self.effort, seed=self.seed
            )


def compare(subject: Subject, settings: ComparisonSettings, budget: Budget) -> BoundComparison:
    """Compute it all. The budget's listener is told how far it has come."""
    question, constant = settings.pose(subject), positive(settings.constant, "the constant C")
    budget.check("GS22's bounds")
    gaussian_width = theory.gaussian_width(question)
    k = theory.projection_dimension(subject.data, gaussian_width.value, constant)
    guarantees, widths = _gs22(question, k)
    # These and the necessary width share α, so that all of them hold together.
    shared = question.sharing(len(_SAMPLED_SUFFICIENT) + 1)
    parts: dict[str, Callable[[], Any]] = {
        "prediction": partial(_predict, question),
        **{name: partial(bound, shared) for name, bound in reversed(_SAMPLED_SUFFICIENT.items())},
        "necessary": partial(_necessary, subject, shared),
        "margins": partial(compare_margins, subject, question.effort),
        "probabilities": partial(compare_probabilities, question, guarantees),
    }
    found = _compute(parts, settings.jobs, budget)
    prediction: Prediction = found["prediction"]
    trials = run_trials(
        subject,
        question,
        settings.trials,
        settings.max_width,
        jobs=settings.jobs,
        near=prediction.width(0.5),
        budget=budget,
    )
    widths += [
        theory.worst_case_width(question),
        *(found[name] for name in _SAMPLED_SUFFICIENT),
        *measured_widths(trials, question.eta, question.alpha),
        _predicted("predicted", prediction, 1 - question.eta),
        _predicted("predicted median", prediction, 0.5),
        found["necessary"],
        theory.random_label_width(question),
    ]
    return BoundComparison(
        name=subject.name,
        question=question,
        constant=constant,
        trials=len(trials),
        gaussian_width=gaussian_width,
        k=k,
        widths={width.name: width for width in widths},
        margins={row.name: row for row in found["margins"]},
        probabilities={row.name: row for row in found["probabilities"]},
        prediction=prediction,
        notes=subject.notes,
        _minimal_widths=tuple(trials),
    )


def _compute(
    parts: dict[str, Callable[[], Any]], jobs: int | None, budget: Budget
) -> dict[str, Any]:
    found: dict[str, Any] = {}
    budget.check("the bounds and the prediction")
    for chunk in spread(partial(_part, parts), iter(parts), len(parts), jobs):
        found.update((name, result) for name, result, _ in chunk)
        budget.check(f"the bounds and the prediction, {len(found)} of {len(parts)} parts done")
    return found


def _part(parts: dict[str, Callable[[], Any]], name: str) -> Any:
    return parts[name]()


def _predict(question: Question) -> Prediction:
    data, seed, effort = question.data, question.seed, question.effort
    return theory.predict_width(data.unit, data.signs, [question.layer], seed=seed, effort=effort)


def _predicted(name: str, prediction: Prediction, probability: float) -> Width:
    if (width := prediction.width(probability)) is None:
        reason = prediction.reason or "its sample does not reach this probability"
        return Width.missing(name, "predicted", f"no prediction: {reason}")
    note = "a prediction from the kernel of infinite width, with no trial; it is no bound"
    return Width.of(name, "predicted", width, note, "model")


def _necessary(subject: Subject, question: Question) -> Width:
    return theory.necessary_width(question, proved_overlaps(subject, question))


def _gs22(question: Question, k: Fraction) -> tuple[list[Guarantee], list[Width]]:
    """The guarantees that exist for this data, and two widths or reasons for each of the three."""
    formulas: dict[str, Callable[[Question], Guarantee]] = {
        "q": partial(theory.dimension_free_guarantee, k=k),
        "p/10": theory.gaussian_guarantee,
        "p": theory.sphere_guarantee,
    }
    guarantees, widths = [], []
    cover_for = cache(partial(theory.cover_for, question.data))  # p and p/10 share one
    for name, formula in formulas.items():
        try:
            guarantee = formula(question)
        except TheoryError as error:
            widths += [Width.missing(name + end, "gs22", str(error)) for end in ("", " on a cover")]
        else:
            guarantees.append(guarantee)
            widths += [
                theory.gs22_width(question, guarantee, cover)
                for cover in (None, cover_for(guarantee.gamma))
            ]
    return guarantees, widths


def proved_overlaps(subject: Subject, question: Question) -> list[list[int]]:
    """The proposed overlaps that the solver proves, or else its own overlap of all the data."""
    proposals = (_among(subject, np.array(rows)) for rows in propose_overlaps(question))
    found = list(filter(None, proposals)) or [_among(subject, subject.data.distinct)]
    return list(filter(None, found))


def _among(subject: Subject, rows: Indices) -> list[int]:
    verdict = decide(subject.points.snapshot(rows), subject.signs[rows])
    return rows[verdict.rows].tolist() if isinstance(verdict, Inseparable) else []
