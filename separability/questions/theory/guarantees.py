"""GS22's guaranteed probabilities and margins, beside the values that the data really has."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from separability.evidence.classes import margin_text
from separability.evidence.network import Network
from separability.features.networks.points import FeaturePoints
from separability.questions.theory.subject import Subject
from separability.solver import Separable, Undecided, bracket_margin, decide
from separability.support.budget import Budget
from theory import (
    Guarantee,
    Layer,
    Question,
    build_layer,
    build_readout,
    estimate_probabilities,
    largest_gamma,
    log10_margin_bound,
    log10_worst_case_probability,
)
from theory.rationals import log10

_MAX_CONSTRUCTED_POINTS = 800
"""At effort 1, Algorithm 1's layer is built only up to this many points."""
_MAXIMUM_MARGIN_SECONDS = 30
_READOUTS = {"Algorithm 2 as printed": False, "Algorithm 2, lean": True}
"""The name of each form of the readout, and whether it is the lean one."""


@dataclass(frozen=True)
class ProbabilityRow:
    """A row of `probabilities.csv`. B_i is the event that one random neuron cuts off point i.

    The bound and both estimates are for the bound's own weights, λ and clearance γ.
    """

    name: str
    """The bound's symbol: "q", "p/10", "p" or "p*"."""
    log10_probability: float
    """log₁₀ of the lower bound on every P(B_i)."""
    max_bias: Fraction
    """The λ at which the bound and the estimates are taken."""
    log10_measured_least: float | None
    """log₁₀ of the least estimated P(B_i); None if that estimate is 0."""
    log10_measured_median: float | None
    """log₁₀ of the median estimated P(B_i); None if that estimate is 0."""
    note: str
    """The bound's hypotheses, and whether they are met."""


def compare_probabilities(question: Question, guarantees: list[Guarantee]) -> list[ProbabilityRow]:
    """A row for each of GS22's guarantees, and one for our worst-case bound p*."""
    worst_case = Guarantee(
        "p*", log10_worst_case_probability(question), question.max_bias, Fraction(0), "any λ", ()
    )
    return [_probability_row(question, guarantee) for guarantee in (*guarantees, worst_case)]


def _probability_row(question: Question, guarantee: Guarantee) -> ProbabilityRow:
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


@dataclass(frozen=True)
class MarginRow:
    """A row of `margins.csv`: a margin on the features of Algorithm 1."""

    name: str
    """Which margin this is, such as "guaranteed" or "maximum"."""
    log10_margin: float | None
    """log₁₀ of the margin in the data's units, or None if it was too costly to compute."""
    note: str
    """How the margin was found, or why it was not."""


def as_network(layer: Layer) -> Network:
    """Algorithm 1's layer in the form that is saved and verified."""
    return Network([(layer.weights, layer.biases)])


def compare_margins(subject: Subject, effort: float) -> list[MarginRow]:
    """The margins on Algorithm 1's features: guaranteed, reached by Algorithm 2, and maximal."""
    data = subject.data
    bound = log10_margin_bound(largest_gamma(data), data.count, data.radius)
    rows = [
        MarginRow("M(γ, N)", bound, "GS22's formula at γ = δ²/(4R)"),
        MarginRow(
            "guaranteed",
            bound + log10(data.count) / 2,
            "√N·M(γ, N), which Theorem 2.3 proves for these features",
        ),
    ]
    if data.count > _MAX_CONSTRUCTED_POINTS * effort**0.5:
        reason = f"too costly at this effort: its work grows as N³, and N = {data.count:,}"
        return rows + [MarginRow(name, None, reason) for name in (*_READOUTS, "maximum")]
    layer = build_layer(data)
    for name, lean in _READOUTS.items():
        readout = build_readout(data, layer, lean=lean)
        used = sum(map(bool, readout.coefficients))
        rows.append(MarginRow(name, readout.log10_margin, f"exact; uses {used:,} neurons"))
    return [*rows, _maximum_margin(subject, layer, Budget(_MAXIMUM_MARGIN_SECONDS * effort))]


def _maximum_margin(subject: Subject, layer: Layer, budget: Budget) -> MarginRow:
    features = FeaturePoints.of(subject.points, as_network(layer))
    verdict = decide(features, subject.signs, budget=budget)
    if isinstance(verdict, Undecided):
        return MarginRow("maximum", None, f"too costly at this effort: {verdict.reason}")
    if not isinstance(verdict, Separable):
        raise AssertionError("the solver and Theorem 2.3 disagree")
    bracket = bracket_margin(features, subject.signs, verdict, budget=budget)
    note = f"proved to be {margin_text(bracket.lower, bracket.upper)}, with a free offset"
    if bracket.limit is not None:
        return MarginRow("maximum", None, f"too costly at this effort: only {note}")
    return MarginRow("maximum", log10(bracket.lower), note)
