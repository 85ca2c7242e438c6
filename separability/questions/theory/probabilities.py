"""The guaranteed probabilities of a useful neuron, beside the data's own."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from theory import Guarantee, Question, estimate_probabilities, log10_worst_case_probability


@dataclass(frozen=True)
class ProbabilityRow:
    """A lower bound on every P(B_i), and estimates of the least and the median P(B_i).

    All three are for the bound's own weights, `max_bias` and clearance γ. An estimate is None where
    no sampled neuron met the event.
    """

    name: str
    log10_probability: float
    max_bias: Fraction
    log10_measured_least: float | None
    log10_measured_median: float | None
    note: str


def compare_probabilities(question: Question, guarantees: list[Guarantee]) -> list[ProbabilityRow]:
    """A row for each of GS22's guarantees, and one for p*."""
    worst_case = Guarantee(
        "p*", log10_worst_case_probability(question), question.max_bias, Fraction(0), "any λ", ()
    )
    return [_row(question, guarantee) for guarantee in (*guarantees, worst_case)]


def _row(question: Question, guarantee: Guarantee) -> ProbabilityRow:
    found = estimate_probabilities(
        question, guarantee.max_bias, guarantee.gamma, unit_weights=guarantee.unit_weights
    )
    least, median = (math.log10(x) if x > 0 else None for x in (found.min(), np.median(found)))
    note = guarantee.note
    if least is None:
        note += (
            f"; P(B_i) is too small to measure at {np.count_nonzero(found == 0):,} of the points"
        )
    return ProbabilityRow(
        guarantee.name, guarantee.log10_probability, guarantee.max_bias, least, median, note
    )
