"""GS22's probabilities p, p/10 and q (Theorem 2.2), and the widths that follow (Theorem 1.4).

Order the points by decreasing norm. B_i is the event that a random neuron cuts off the point x_i:
before the ReLU it is at least γ on x_i, and at most -γ on every later point of the other class.
Each of p, p/10 and q is a lower bound on every P(B_i), under its own hypotheses. A layer that meets
every B_i separates the classes, so the width n ≥ ln(N/η)/q is sufficient, and likewise for p and
p/10.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from theory.arrays import Floats
from theory.cover import Cover
from theory.data import Dataset
from theory.errors import TheoryError
from theory.layers import RandomLayer
from theory.neurons import affordable_angles, affordable_draws, heights, projections
from theory.question import Question, Status, Width, log10_union_width
from theory.rationals import Number, log10, positive, root_bounds, show

MAX_DRAWS = 1 << 17
MAX_K = 10**290
"""For a larger projection dimension k, even the logarithm of q overflows a double."""


@dataclass(frozen=True)
class GaussianWidth:
    """An estimate of the Gaussian width w of the set (X⁺ - X⁻) ∪ X⁺ ∪ X⁻, which GS22's k needs.

    X⁺ and X⁻ are the classes. The Gaussian width of a set is the mean of max g·x over its points x,
    for a standard normal g.
    """

    value: Fraction
    """The estimate of w, in the data's units."""
    error: Fraction
    """A bound on the estimate's error: certain for d ≤ 2, and otherwise with confidence 1 - α."""


@dataclass(frozen=True)
class Guarantee:
    """A lower bound on the probability P(B_i) that a random neuron cuts off point i, for all i."""

    name: str
    """The bound's symbol, such as "p", "p/10" or "q"."""
    log10_probability: float
    """log₁₀ of the bound."""
    max_bias: Fraction
    """The λ at which the bound is evaluated: the question's, or the least that the bound admits if
    the question's is too small.
    """
    gamma: Fraction
    """γ, by how much the neuron must clear its kink on both sides."""
    hypothesis: str
    """What the bound assumes about the network, in words."""
    unmet: tuple[str, ...]
    """The hypotheses that the question's own network does not meet, in words."""
    illustrative: bool = False
    """Whether the value depends on the constant C, which GS22 leaves unspecified."""
    unit_weights: bool = False
    """Whether the bound is for weights uniform on the unit sphere, and not standard normal."""

    @property
    def note(self) -> str:
        """The hypotheses in words, and whether the question's network meets them."""
        status = f"not met: {', '.join(self.unmet)}" if self.unmet else "met"
        return f"{self.hypothesis}; {status}"


def gaussian_width(question: Question) -> GaussianWidth:
    """Estimate the Gaussian width w of (X⁺ - X⁻) ∪ X⁺ ∪ X⁻, where X⁺ and X⁻ are the classes.

    For a standard normal g, let A be the largest g·x over X⁺, and B and b the largest and least
    over X⁻. Then w = E max(A - b, A, B). The mean is taken by quadrature for d ≤ 2, and else by
    sampling.
    """
    data = question.data
    plus = data.side(1)
    points = data.unit[np.concatenate([plus, data.side(-1)])]
    if data.dimension <= 2:
        # The quadrature is over unit vectors, so its result is multiplied by the mean norm of g.
        count = affordable_angles(len(points), question.effort)
        blocks, factor = projections(points, count), math.sqrt(math.pi / 2)
        error = math.pi * factor / count
    else:
        count = affordable_draws(question, len(points), MAX_DRAWS)
        generator, factor = question.generator("gaussian width"), 1.0
        blocks = heights(points, RandomLayer((0, 0)), count, generator)
        error = 2 * math.sqrt(2 * math.log(2 / question.alpha) / count)

    def suprema(block: Floats) -> Floats:
        top, minus = block[: len(plus)].max(axis=0), block[len(plus) :]
        return np.maximum(top - np.minimum(minus.min(axis=0), 0), minus.max(axis=0))

    mean = factor * sum(float(suprema(block).sum()) for block in blocks) / count
    return GaussianWidth(Fraction(mean) * data.radius, Fraction(error) * data.radius)


def projection_dimension(data: Dataset, width: Number, constant: Number = 1) -> Fraction:
    """k = C·(32R/δ²)²·(w² + R²), the dimension to which GS22 projects the data to derive q.

    `width` is the Gaussian width w, and `constant` is C. GS22 leaves C unspecified, so k is
    illustrative.
    """
    factor = positive(constant, "the constant C") * (32 * data.radius / data.squared_gap) ** 2
    return factor * (Fraction(width) ** 2 + data.radius**2)


def sphere_guarantee(question: Question) -> Guarantee:
    """GS22's bound p = R/(8(d - 1)λ)·(δ²/(8R²))^d on every P(B_i) (Theorem 2.2).

    It assumes d ≥ 2, weights uniform on the unit sphere and λ ≥ R. Its clearance is γ = δ²/(8Rd).
    """
    data = question.data
    max_bias, unmet = _admissible_bias(question, data.radius)
    return Guarantee(
        "p",
        _log10_p(data, max_bias),
        max_bias,
        data.squared_gap / (8 * data.radius * data.dimension),
        "needs weights on the unit sphere and λ ≥ R",
        ("the weights are Gaussian", *unmet),
        unit_weights=True,
    )


def gaussian_guarantee(question: Question) -> Guarantee:
    """GS22's bound p/10 on every P(B_i), with p as in `sphere_guarantee` (Theorem 2.2).

    It assumes d ≥ 2, standard normal weights and λ ≥ 3R√d. Its clearance is γ = δ²/(8Rd).
    """
    data = question.data
    least_bias = root_bounds(9 * data.radius**2 * data.dimension)[1]
    max_bias, unmet = _admissible_bias(question, least_bias)
    gamma = data.squared_gap / (8 * data.radius * data.dimension)
    return Guarantee("p/10", _log10_p(data, max_bias) - 1, max_bias, gamma, "needs λ ≥ 3R√d", unmet)


def dimension_free_guarantee(question: Question, k: Fraction) -> Guarantee:
    """GS22's bound q = R/(4λ√k)·(2δ²/(81R²))^k on every P(B_i) (Theorem 2.2).

    `k` comes from `projection_dimension`. The bound assumes d ≥ 2, standard normal weights and
    λ ≥ 9R√k/8. Its clearance is γ = δ²/(18R√k).
    """
    data = question.data
    _need_two_dimensions(data)
    if k < 1:
        raise TheoryError(
            f"k = {show(k)} is a dimension and must be at least 1; raise the constant C"
        )
    if k > MAX_K:
        raise TheoryError(f"k = {show(k)}, so even the logarithm of q is too large to write down")
    root = root_bounds(k)[1]
    max_bias, unmet = _admissible_bias(question, 9 * data.radius * root / 8)
    return Guarantee(
        "q",
        log10(data.radius / (4 * max_bias * root))
        + float(k) * log10(2 * data.squared_gap / (81 * data.radius**2)),
        max_bias,
        data.squared_gap / (18 * data.radius * root),
        "illustrative, not a guarantee, since k rests on the unknown C; needs λ ≥ 9R√k/8",
        unmet,
        illustrative=True,
    )


def gs22_width(question: Question, guarantee: Guarantee, cover: Cover | None = None) -> Width:
    """GS22's sufficient width ln(N/η)/P, where P is the guarantee's probability (Theorem 1.4).

    N counts the distinct points, or the centres of `cover`, which must be a (δ, 8R²/γ) cover for
    the guarantee's γ. The result `applies` only if the question's network meets the guarantee's
    hypotheses.
    """
    data, name, note = question.data, guarantee.name, guarantee.note
    count = len(data.distinct)
    if cover is not None:
        if cover.mu * guarantee.gamma < 8 * data.radius**2:
            raise TheoryError(f"the cover is too coarse for {name}; take `cover_for(data, gamma)`")
        count = len(cover.centres)
        size = f"mutual complexity at most {count}"
        if count == len(data.distinct):
            size = f"the cover saved nothing, as each point needs its own ball: {size}"
        name, note = f"{name} on a cover", f"{size}; {note}"
    log10_width = log10_union_width(guarantee.log10_probability, count, question.eta)
    status: Status = "illustrative" if guarantee.illustrative else "formula"
    return Width(name, "gs22", log10_width, not guarantee.unmet, note, status)


def _log10_p(data: Dataset, max_bias: Fraction) -> float:
    _need_two_dimensions(data)
    factor = data.radius / (8 * (data.dimension - 1) * max_bias)
    return log10(factor) + data.dimension * log10(data.squared_gap / (8 * data.radius**2))


def _admissible_bias(question: Question, least: Fraction) -> tuple[Fraction, tuple[str, ...]]:
    """The λ at which to evaluate a bound that needs λ ≥ `least`, and any unmet hypothesis."""
    if question.max_bias >= least:
        return question.max_bias, ()
    return least, (f"λ is too small, so this is the value at λ = {show(least)}",)


def _need_two_dimensions(data: Dataset) -> None:
    if data.dimension < 2:
        raise TheoryError("GS22's p and q need d ≥ 2, and this data has d = 1; p* covers every d")
