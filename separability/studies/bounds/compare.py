"""Every bound beside the measured width."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, partial

import theory
from separability.studies.bounds.margins import compare_margins
from separability.studies.bounds.measured import measured_widths, run_trials
from separability.studies.bounds.overlaps import proved_overlaps
from separability.studies.bounds.probabilities import compare_probabilities
from separability.studies.bounds.result import Comparison
from separability.studies.bounds.subject import Subject, as_input_errors
from separability.studies.sweep.workers import worker_count
from separability.support.validation import require_int
from theory import Guarantee, Question, TheoryError, Width
from theory.rationals import Number, positive

_SUFFICIENT = {
    "p*": theory.worst_case_width,
    "union": theory.union_width,
    "branching": theory.branching_width,
    "rank": theory.rank_width,
    "patterns": theory.pattern_width,
}


@dataclass(frozen=True)
class Settings:
    """The arguments of `compare_bounds`."""

    eta: float
    max_bias: Number | None
    constant: Number
    trials: int
    max_width: int
    effort: float
    seed: int
    jobs: int | None

    def pose(self, subject: Subject) -> Question:
        """The question that they ask about this data. Raises `InputError` for a bad setting."""
        require_int("the number of trials", self.trials, 0)
        require_int("the maximal width", self.max_width)
        worker_count(self.jobs)
        with as_input_errors():
            positive(self.constant, "the constant C")
            seed = require_int("the seed", self.seed, 0)
            return Question(
                subject.data, self.max_bias, eta=self.eta, effort=self.effort, seed=seed
            )


def compare(
    subject: Subject,
    settings: Settings,
    note: Callable[[str], None] = lambda text: None,
    progress: Callable[[int, int], None] | None = None,
) -> Comparison:
    """Compute it all. `note` is told each stage, and `progress` the trials done and wanted."""
    question, constant = settings.pose(subject), positive(settings.constant, "the constant C")
    note("GS22's bounds")
    gaussian_width = theory.gaussian_width(question)
    k = theory.projection_dimension(subject.data, gaussian_width.value, constant)
    guarantees, widths = _gs22(question, k)
    probabilities = compare_probabilities(question, guarantees)
    for name, bound in _SUFFICIENT.items():
        note(f"the {name} bound")
        widths.append(bound(question))
    note("the necessary width")
    overlaps = proved_overlaps(subject, question)
    last = [theory.necessary_width(question, overlaps), theory.random_label_width(question)]
    note("margins")
    margins = compare_margins(subject, question.effort)
    note("trials")
    found = run_trials(
        subject, question, settings.trials, settings.max_width, settings.jobs, progress
    )
    widths += measured_widths(found, question.eta, question.alpha) + last
    return Comparison(
        name=subject.name,
        question=question,
        constant=constant,
        trials=len(found),
        gaussian_width=gaussian_width,
        k=k,
        widths={width.name: width for width in widths},
        margins={row.name: row for row in margins},
        probabilities={row.name: row for row in probabilities},
    )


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
