"""Compute a comparison: every bound, the prediction and the measured width, for one data set."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, partial
from typing import Any

import numpy as np

import theory
from separability.errors import InputError
from separability.points import Indices
from separability.questions.theory.guarantees import (
    MarginRow,
    ProbabilityRow,
    compare_margins,
    compare_probabilities,
)
from separability.questions.theory.margin_curve import MarginCurve, margin_curve
from separability.questions.theory.measured import Experiment, OwnNetwork, measured_widths, run_each
from separability.questions.theory.subject import Subject, as_input_errors
from separability.solver import Inseparable, decide
from separability.solver.warm_start import MinimalWidth
from separability.support.budget import Budget
from separability.support.validation import require_int
from separability.support.workers import worker_count
from theory import GaussianWidth, Guarantee, Prediction, Question, TheoryError, Width
from theory.question import check_sampling
from theory.rationals import Number, check_level, positive

MAX_TRIALS = 1_000_000
_FEW_ENTRIES, _FEW_TRIALS = 100, 1000
"""Within both of these limits, starting processes would cost more time than it saves."""
_SAMPLED_SUFFICIENT_BOUNDS = {
    "union": theory.union_width,
    "branching": theory.branching_width,
    "peeling": theory.peeling_width,
    "rank": theory.rank_width,
    "patterns": theory.pattern_width,
}


@dataclass(frozen=True)
class ComparisonSettings:
    """The arguments of `compare_bounds`. Those that need no data are validated on creation."""

    eta: float
    max_bias: Number | None
    constant: Number
    trials: int
    max_width: int
    effort: float
    seed: int
    jobs: int | None
    margin: bool

    def __post_init__(self) -> None:
        if require_int("the number of trials", self.trials, 0) > MAX_TRIALS:
            raise InputError(f"{self.trials:,} trials are too many; give at most {MAX_TRIALS:,}")
        require_int("the maximal width", self.max_width)
        require_int("the seed", self.seed, 0)
        worker_count(self.jobs)
        with as_input_errors():
            positive(self.constant, "the constant C")
            check_level(self.eta, "η")
            check_sampling(self.seed, self.effort)
            if self.max_bias is not None:
                positive(self.max_bias, "the maximal bias λ")

    def jobs_for(self, subject: Subject) -> int | None:
        """The number of processes to use, where None is one for each core."""
        entries = subject.data.count * subject.data.dimension
        is_tiny = entries <= _FEW_ENTRIES and self.trials <= _FEW_TRIALS
        return 1 if self.jobs is None and is_tiny else self.jobs

    def question_for(self, subject: Subject) -> Question:
        """The question that these settings ask about the data. Bad ones raise `InputError`."""
        with as_input_errors():
            return Question(
                subject.data, self.max_bias, eta=self.eta, effort=self.effort, seed=self.seed
            )


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """Everything that a comparison found, from which its sentences and figures are made."""

    name: str
    """The name of the file or of the built-in data set."""
    question: Question
    """The data, the maximal bias λ, the failure probability η and the settings for sampling."""
    constant: Fraction
    """The value that was taken for GS22's unspecified constant C."""
    trials: int
    """The number of random networks whose minimal width was measured."""
    gaussian_width: GaussianWidth
    """The data's Gaussian width w, on which GS22's k depends."""
    k: Fraction
    """GS22's projection dimension, which is proportional to C."""
    widths: dict[str, Width]
    """Every measured, predicted and bounded width, by its name in `bounds.csv`."""
    margins: dict[str, MarginRow]
    """The margins on the features of GS22's Algorithm 1, by their names in `margins.csv`."""
    probabilities: dict[str, ProbabilityRow]
    """Each lower bound on the chance that a neuron cuts off a point, beside the measured chance."""
    prediction: Prediction
    """The predicted curve, with `probability(widths)` and `width(probability)`."""
    notes: tuple[str, ...]
    """What was guessed in reading the data, such as the label column."""
    classes: str
    """The two classes that were compared, in words."""
    own_networks: dict[str, OwnNetwork]
    """For "q", "p/10" and "p": the bound, and the widths measured on the network it is about."""
    random_margins: MarginCurve | None
    """The margin after the random layer at several widths, or None if it was not asked for."""
    _minimal_widths: tuple[MinimalWidth, ...]

    @property
    def tightest(self) -> Width:
        """The least of our sufficient widths, none of which needs a trial."""
        return least_of_kind(self.widths, "sufficient")

    @property
    def log10_gs22_margin(self) -> float:
        """log₁₀ of GS22's M(γ, N), at the γ of its bound q, or without that at the largest γ."""
        data, own = self.question.data, self.own_networks.get("q")
        gamma = own.guarantee.gamma if own else theory.largest_gamma(data)
        return theory.log10_margin_bound(gamma, len(data.distinct), data.radius)


def least_of_kind(widths: Mapping[str, Width], kind: str) -> Width:
    """The least width of this kind, preferring those whose hypotheses hold."""

    def order(width: Width) -> tuple[bool, float]:
        return not width.applies, math.inf if width.log10_width is None else width.log10_width

    return min((width for width in widths.values() if width.kind == kind), key=order)


def compare(subject: Subject, settings: ComparisonSettings, budget: Budget) -> Findings:
    """Compute every width, margin and probability. Progress is reported through the `budget`."""
    question = settings.question_for(subject)
    constant = positive(settings.constant, "the constant C")
    budget.check("GS22's bounds")
    gaussian_width = theory.gaussian_width(question)
    k = theory.projection_dimension(subject.data, gaussian_width.value, constant)
    guarantees, widths = _gs22_bounds(question, k)
    # The sampled sufficient bounds and the necessary one share α, so that all hold together.
    shared = question.sharing(len(_SAMPLED_SUFFICIENT_BOUNDS) + 1)
    parts: dict[str, Callable[[], Any]] = {
        "prediction": partial(_predict, question),
        **{
            name: partial(bound, shared)
            for name, bound in reversed(_SAMPLED_SUFFICIENT_BOUNDS.items())
        },
        "necessary": partial(_necessary, subject, shared),
        "margins": partial(compare_margins, subject, question.effort),
        "probabilities": partial(compare_probabilities, question, guarantees),
    }
    jobs = settings.jobs_for(subject)
    task = partial(_compute_part, list(parts.values()))
    outcomes = run_each(task, len(parts), jobs, budget, "the bounds and the prediction")
    found = dict(zip(parts, outcomes, strict=True))
    prediction: Prediction = found["prediction"]
    predicted_median = prediction.width(0.5)
    experiment = Experiment(
        subject, question, settings.trials, settings.max_width, jobs, predicted_median, budget
    )
    trials = experiment.on_network_of_question()
    own_networks = {each.name: experiment.on_network_of(each, trials) for each in guarantees}
    widths += [
        theory.worst_case_width(question),
        *(found[name] for name in _SAMPLED_SUFFICIENT_BOUNDS),
        *measured_widths(trials, question.eta, question.alpha),
        _predicted("predicted", prediction, 1 - question.eta),
        _predicted("predicted median", prediction, 0.5),
        found["necessary"],
        theory.random_label_width(question),
    ]
    by_name = {width.name: width for width in widths}
    curve = None
    if settings.margin:
        curve = margin_curve(experiment, by_name["measured median"].neurons or predicted_median)
    return Findings(
        name=subject.name,
        question=question,
        constant=constant,
        trials=len(trials),
        gaussian_width=gaussian_width,
        k=k,
        widths=by_name,
        margins={row.name: row for row in found["margins"]},
        probabilities={row.name: row for row in found["probabilities"]},
        prediction=prediction,
        notes=subject.notes,
        classes=subject.classes,
        own_networks=own_networks,
        random_margins=curve,
        _minimal_widths=tuple(trials),
    )


def _compute_part(parts: Sequence[Callable[[], Any]], index: int) -> Any:
    return parts[index]()


def _predict(question: Question) -> Prediction:
    data, seed, effort = question.data, question.seed, question.effort
    return theory.predict_width(data.unit, data.signs, [question.layer], seed=seed, effort=effort)


def _predicted(name: str, prediction: Prediction, probability: float) -> Width:
    """The predicted width for this probability as a row of the table, or why there is none."""
    if (width := prediction.width(probability)) is None:
        reason = prediction.reason or "its sample does not reach this probability"
        return Width.missing(name, "predicted", f"no prediction: {reason}")
    note = "a prediction from the kernel of infinite width, with no trial; it is not a bound"
    return Width.of(name, "predicted", width, note, "model")


def _necessary(subject: Subject, question: Question) -> Width:
    """The necessary width, from those of the proposed overlaps that the solver proves.

    If it proves none, the solver's own overlap of all the data is used, where there is one.
    """
    proposals = theory.propose_overlaps(question)
    overlaps = [_proved_overlap(subject, np.array(rows)) for rows in proposals]
    if not any(overlaps):
        overlaps = [_proved_overlap(subject, subject.data.distinct)]
    return theory.necessary_width(question, [rows for rows in overlaps if rows])


def _gs22_bounds(question: Question, k: Fraction) -> tuple[list[Guarantee], list[Width]]:
    """GS22's guarantees q, p/10 and p, where they exist for this data, and their widths.

    Each has a width for the points and one for a cover. If a guarantee does not exist, the notes of
    its two widths say why.
    """
    formulas: dict[str, Callable[[Question], Guarantee]] = {
        "q": partial(theory.dimension_free_guarantee, k=k),
        "p/10": theory.gaussian_guarantee,
        "p": theory.sphere_guarantee,
    }
    guarantees, widths = [], []
    cover_for = cache(partial(theory.cover_for, question.data))  # p and p/10 have the same γ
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


def _proved_overlap(subject: Subject, rows: Indices) -> list[int]:
    """Those of `rows` whose classes' hulls are proved to meet; none if the rows are separable."""
    verdict = decide(subject.points.snapshot(rows), subject.signs[rows])
    return rows[verdict.rows].tolist() if isinstance(verdict, Inseparable) else []
