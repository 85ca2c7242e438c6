"""The union bound with the data's own probabilities.

B_i is the event that a neuron is active on x_i and on no point of the other class that comes later
in Algorithm 1's order.
"""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import mpmath
import numpy as np
from numpy.typing import NDArray
from scipy.special import erf

from theory.data import Dataset
from theory.neighbours import Floats, Indices
from theory.neurons import (
    BLOCK_ENTRIES,
    activity,
    affordable_angles,
    affordable_draws,
    ones,
    projections,
)
from theory.question import Question, Width, log10_union_width
from theory.rationals import log10
from theory.statistics import least_width, lower_limit, missed

MOST_DRAWS = 1 << 20
MOST_DIRECTIONS = 1 << 15

TAIL = 12  # standard deviations beyond which the integrand is dropped, which only lowers p*


def union_width(question: Question) -> Width:
    """The least n with Σ(1 - P_i)ⁿ ≤ η, for lower bounds P_i on the data's own P(B_i)."""
    data = question.data
    rows = peeling_order(data)
    if data.dimension <= 2:
        values, error = planar_probabilities(question)
        lower, note = np.maximum(values - error, 0), "proved, by quadrature with its error bound"
        reason = f"have a P(B_i) below the quadrature's error of {error:.2g}"
    else:
        draws = affordable_draws(question, len(rows), MOST_DRAWS)
        active = activity(question, rows, draws, "union")
        hits = ones(active & ~_over_later_opposites(np.bitwise_or, active, data.signs[rows], 0))
        lower = lower_limit(hits, draws, question.alpha / len(rows))
        note = f"{question.confidence}, from {draws:,} sampled neurons"
        reason = f"met B_i with none of {draws:,} sampled neurons"
    if not lower.all():
        unseen = f"{np.count_nonzero(lower == 0):,} of {len(rows):,} points"
        return Width.missing("union", "sufficient", f"gives nothing: {unseen} {reason}")
    width = least_width(lambda n: missed(lower, n).sum(), question.eta)
    if width is None:
        return Width.missing("union", "sufficient", "gives nothing below 1e11 neurons")
    return Width.of(
        "union", "sufficient", width, note, "sampled" if data.dimension > 2 else "formula"
    )


def peeling_order(data: Dataset) -> Indices:
    """The distinct rows in Algorithm 1's order."""
    return data.order[data.first_copy[data.order] == data.order]


def planar_probabilities(question: Question) -> tuple[Floats, float]:
    """P(B_i) along `peeling_order` for d ≤ 2, and a bound on the error of each.

    P(B_i) is the mean over directions u of (ψ(u·x_i) - ψ(max u·x_j))₊/(2λ), where
    ψ(a) = a·√(π/2)·erf(λ/(√2·|a|)) is the mean of |v|·a clipped to ±λ.
    """
    data, bias = question.data, question.bias_ratio
    rows = peeling_order(data)
    angles = affordable_angles(len(rows), question.effort)

    def clipped_mean(a: Floats) -> Floats:
        with np.errstate(divide="ignore", over="ignore"):
            return a * math.sqrt(math.pi / 2) * erf(bias / (math.sqrt(2) * np.abs(a)))

    total = np.zeros(len(rows))
    for points, own, rival in _gaps(projections(data.unit[rows], angles), data.signs[rows]):
        total += np.bincount(points, clipped_mean(own) - clipped_mean(rival), len(rows))
    values = np.where(_has_rivals(data.signs[rows]), total / (2 * bias * angles), 0.5)
    return values, math.pi * math.sqrt(math.pi / 2) / (2 * bias * angles)


def estimate_probabilities(
    question: Question, max_bias: Fraction, gamma: Fraction, *, unit_weights: bool = False
) -> Floats:
    """Estimates of P(B_i) with clearance γ, for the points that have later ones of the other class.

    Weights are sampled, and the bias is integrated out, so that a large λ costs no accuracy.
    """
    data = question.data
    rows = peeling_order(data)
    bias, clearance = float(max_bias / data.radius), float(gamma / data.radius)
    draws = affordable_draws(question, 64 * len(rows), MOST_DIRECTIONS)
    generator, points = question.generator("estimate"), data.unit[rows]

    def blocks() -> Iterator[Floats]:
        step = max(1, BLOCK_ENTRIES // max(points.shape))
        for start in range(0, draws, step):
            weights = generator.standard_normal((data.dimension, min(step, draws - start)))
            yield points @ (weights / np.linalg.norm(weights, axis=0) if unit_weights else weights)

    total = np.zeros(len(rows))
    for found, own, rival in _gaps(blocks(), data.signs[rows]):
        lengths = np.clip(own - clearance, -bias, bias) - np.clip(rival + clearance, -bias, bias)
        total += np.bincount(found, np.maximum(lengths, 0), len(rows))
    return total[_has_rivals(data.signs[rows])] / (2 * bias * draws)


def _gaps(
    blocks: Iterator[Floats], signs: NDArray[np.int64]
) -> Iterator[tuple[Indices, Floats, Floats]]:
    """Where a point projects above all its rivals: its place, its projection, and their best."""
    contested = _has_rivals(signs)[:, None]
    for block in blocks:
        rivals = _over_later_opposites(np.maximum, block, signs, -np.inf)
        above = (block > rivals) & contested
        yield np.nonzero(above)[0], block[above], rivals[above]


def _has_rivals(signs: NDArray[np.int64]) -> NDArray[np.bool_]:
    return np.arange(len(signs)) <= np.flatnonzero(signs != signs[-1])[-1]


def _over_later_opposites(
    operation: np.ufunc, values: NDArray[Any], signs: NDArray[np.int64], neutral: float
) -> NDArray[Any]:
    """For each row, `operation` over the later rows of the other sign."""
    result = np.empty_like(values)
    for sign in (1, -1):
        own, others = np.flatnonzero(signs == sign), np.flatnonzero(signs != sign)
        running = np.full((len(others) + 1, values.shape[1]), neutral, dtype=values.dtype)
        operation.accumulate(values[others[::-1]], axis=0, out=running[1:])
        result[own] = running[len(others) - np.searchsorted(others, own)]
    return result


def log10_worst_case_probability(question: Question) -> float:
    """log₁₀ of p* = δ/(2λ)·∫₀^(λ/R) φ(a)·E(as - cρ)₊ da, with s = δ/(2R), c² = 1 - s², ρ ~ χ_(d-1).

    The integral over a is taken first, in closed form, which leaves one positive integrand over ρ.
    """
    data = question.data
    squared_sine = data.squared_gap / (4 * data.radius**2)
    ratio = question.max_bias / data.radius
    context = mpmath.mp.clone()
    # `excess` is of the order of (λ/R)², a difference of terms of order 1.
    context.dps = 25 + 2 * max(0, math.ceil(-log10(ratio)))

    def real(value: Fraction) -> Any:
        return context.mpf(value.numerator) / value.denominator

    s, c = context.sqrt(real(squared_sine)), context.sqrt(real(1 - squared_sine))
    freedom = data.dimension - 1
    top = min(real(ratio), context.sqrt(freedom) + 2 * TAIL)
    density_at_top, tail_at_top = context.npdf(top), context.ncdf(-top)

    def excess(start: Any) -> Any:
        """∫ φ(a)·(a - start) da from `start` to the top."""
        return context.npdf(start) - density_at_top - start * (context.ncdf(-start) - tail_at_top)

    if freedom == 0 or c == 0:
        return float(context.log10(s * s / real(ratio) * excess(0)))

    def integrand(start: Any) -> Any:
        """At ρ = start·s/c, less the constant factor of χ's density."""
        rho = start * s / c
        return rho ** (freedom - 1) * context.exp(-rho * rho / 2) * excess(start)

    middle = c * context.sqrt(freedom)
    end = min(top, middle + c * TAIL)
    peak = min(middle, end * freedom / (freedom + 2))
    # The quadrature's tolerance is absolute, so the integrand and its range are scaled to 1.
    size = integrand(peak)
    knots = sorted({0, max(0, peak - c * TAIL) / end, peak / end, 1})
    area = context.quad(lambda x: integrand(x * end) / size, knots, maxdegree=6) * end * size
    half = context.mpf(freedom) / 2
    area *= s / c / (2 ** (half - 1) * context.gamma(half))
    return float(context.log10(s * s / real(ratio) * area))


def worst_case_width(question: Question) -> Width:
    """ln(N/η)/p*, which suffices for any data with this N, d, δ and R."""
    count = len(question.data.distinct)
    log10_width = log10_union_width(log10_worst_case_probability(question), count, question.eta)
    return Width("p*", "sufficient", log10_width, True, "proved; uses only N, d, δ, R and λ")
