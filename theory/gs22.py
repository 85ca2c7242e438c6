"""GS22's probabilities p, p/10 and q (Theorem 2.2), and the widths that follow (Theorem 1.4)."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from theory.cover import Cover
from theory.data import Dataset
from theory.errors import TheoryError
from theory.layers import RandomLayer
from theory.neighbours import Floats
from theory.neurons import affordable_angles, affordable_draws, heights, projections
from theory.question import Question, Status, Width, log10_union_width
from theory.rationals import Number, log10, positive, root_bounds, show

MOST_DRAWS = 1 << 17
LARGEST_K = 10**290  # beyond it even log q leaves the doubles


@dataclass(frozen=True)
class GaussianWidth:
    """w((X⁺ - X⁻) ∪ X⁺ ∪ X⁻) within `error`: surely for d ≤ 2, else with confidence 1 - α."""

    value: Fraction
    error: Fraction


@dataclass(frozen=True)
class Guarantee:
    """P(B_i) ≥ 10^`log10_probability` for every point, with clearance `gamma`.

    It is evaluated at `max_bias`: the question's λ, or the least admissible one if that is larger.
    `unmet` lists the hypotheses that the question's own network does not meet.
    """

    name: str
    log10_probability: float
    max_bias: Fraction
    gamma: Fraction
    hypothesis: str
    unmet: tuple[str, ...]
    illustrative: bool = False
    unit_weights: bool = False

    @property
    def note(self) -> str:
        """The hypotheses, and whether they hold."""
        status = f"not met: {', '.join(self.unmet)}" if self.unmet else "met"
        return f"{self.hypothesis}; {status}"


def gaussian_width(question: Question) -> GaussianWidth:
    """E max(A - b, A, B), where A is the largest g·x⁺, and B and b the largest and least g·x⁻."""
    data = question.data
    plus = data.side(1)
    points = data.unit[np.concatenate([plus, data.side(-1)])]
    if data.dimension <= 2:
        count = affordable_angles(len(points), question.effort)
        blocks, length = projections(points, count), math.sqrt(math.pi / 2)
        error = math.pi * length / count
    else:
        count = affordable_draws(question, len(points), MOST_DRAWS)
        generator, length = question.generator("gaussian width"), 1.0
        blocks = heights(points, RandomLayer((0, 0)), count, generator)
        error = 2 * math.sqrt(2 * math.log(2 / question.alpha) / count)

    def suprema(block: Floats) -> Floats:
        top, minus = block[: len(plus)].max(axis=0), block[len(plus) :]
        return np.maximum(top - np.minimum(minus.min(axis=0), 0), minus.max(axis=0))

    mean = length * sum(float(suprema(block).sum()) for block in blocks) / count
    return GaussianWidth(Fraction(mean) * data.radius, Fraction(error) * data.radius)


def projection_dimension(data: Dataset, width: Number, constant: Number = 1) -> Fraction:
    """k = C·(32R/δ²)²·(w² + R²). GS22 leaves C unspecified, so k is illustrative."""
    factor = positive(constant, "the constant C") * (32 * data.radius / data.squared_gap) ** 2
    return factor * (Fraction(width) ** 2 + data.radius**2)


def sphere_guarantee(question: Question) -> Guarantee:
    """p = R/(8(d - 1)λ)·(δ²/(8R²))^d, for d ≥ 2, weights on the unit sphere and λ ≥ R."""
    data = question.data
    max_bias, unmet = _admit(question, data.radius)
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
    """p/10, for d ≥ 2, Gaussian weights and λ ≥ 3R√d."""
    data = question.data
    max_bias, unmet = _admit(question, root_bounds(9 * data.radius**2 * data.dimension)[1])
    gamma = data.squared_gap / (8 * data.radius * data.dimension)
    return Guarantee("p/10", _log10_p(data, max_bias) - 1, max_bias, gamma, "needs λ ≥ 3R√d", unmet)


def dimension_free_guarantee(question: Question, k: Fraction) -> Guarantee:
    """q = R/(4λ√k)·(2δ²/(81R²))^k, for d ≥ 2, Gaussian weights and λ ≥ 9R√k/8."""
    data = question.data
    _need_two_dimensions(data)
    if k < 1:
        raise TheoryError(
            f"k = {show(k)} is a dimension and must be at least 1; raise the constant C"
        )
    if k > LARGEST_K:
        raise TheoryError(f"k = {show(k)}, so even the logarithm of q is too large to write down")
    root = root_bounds(k)[1]
    max_bias, unmet = _admit(question, 9 * data.radius * root / 8)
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
    """ln(N/η)/probability. N counts the distinct points, or the centres of a (δ, 8R²/γ) cover."""
    data, name, note = question.data, guarantee.name, guarantee.note
    count = len(data.distinct)
    if cover is not None:
        if cover.mu * guarantee.gamma < 8 * data.radius**2:
            raise TheoryError(f"the cover is too coarse for {name}; take `cover_for(data, gamma)`")
        count = len(cover.centres)
        name, note = f"{name} on a cover", f"mutual complexity at most {count}; {note}"
    log10_width = log10_union_width(guarantee.log10_probability, count, question.eta)
    status: Status = "illustrative" if guarantee.illustrative else "formula"
    return Width(name, "gs22", log10_width, not guarantee.unmet, note, status)


def _log10_p(data: Dataset, max_bias: Fraction) -> float:
    _need_two_dimensions(data)
    factor = data.radius / (8 * (data.dimension - 1) * max_bias)
    return log10(factor) + data.dimension * log10(data.squared_gap / (8 * data.radius**2))


def _admit(question: Question, least: Fraction) -> tuple[Fraction, tuple[str, ...]]:
    if question.max_bias >= least:
        return question.max_bias, ()
    return least, (f"λ is too small, so this is the value at λ = {show(least)}",)


def _need_two_dimensions(data: Dataset) -> None:
    if data.dimension < 2:
        raise TheoryError("GS22's p and q need d ≥ 2, and this data has d = 1; p* covers every d")
