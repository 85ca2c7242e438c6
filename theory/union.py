"""Sufficient widths by the union bound: with the data's own probabilities, and in the worst case.

Order the points by decreasing norm, as GS22's Algorithm 1 does. The *rivals* of a point x_i are the
later points of the other class. B_i is the event that a neuron is active on x_i and on none of its
rivals. A layer that meets every B_i separates the classes, so n neurons fail with probability at
most Σ(1 - P(B_i))ⁿ. The proofs are in docs/proofs/widths.md.
"""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import mpmath
import numpy as np
from numpy.typing import NDArray
from scipy.special import erf

from theory.arrays import Floats, Indices
from theory.data import Dataset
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

MAX_DRAWS = 1 << 20
MAX_DIRECTIONS = 1 << 15

TAIL_DEVIATIONS = 12
"""The integral for p* is cut off after this many standard deviations, which can only lower p*."""


def union_width(question: Question) -> Width:
    """A sufficient width: the least n with Σ(1 - P_i)ⁿ ≤ η.

    P_i is a lower bound on the probability that a neuron is active on point i and on no point of
    the other class that follows it in order of decreasing norm. For d ≤ 2 it comes from a
    quadrature with a proved error bound. Otherwise it is sampled, and the width holds with
    confidence 1 - α.
    """
    data = question.data
    rows = peeling_order(data)
    if data.dimension <= 2:
        values, error = planar_probabilities(question)
        lower, note = np.maximum(values - error, 0), "proved, by quadrature with its error bound"
        reason = f"have a P(B_i) below the quadrature's error of {error:.2g}"
    else:
        draws = affordable_draws(question, len(rows), MAX_DRAWS)
        active = activity(question, rows, draws, "union")
        hits = ones(active & ~_reduce_over_rivals(np.bitwise_or, active, data.signs[rows], 0))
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
    """The distinct rows in order of decreasing norm, as Algorithm 1 takes them."""
    return data.order[data.first_copy[data.order] == data.order]


def planar_probabilities(question: Question) -> tuple[Floats, float]:
    """P(B_i) for each point of `peeling_order`, for d ≤ 2, and one bound on all their errors.

    P(B_i) is the mean over directions u of (ψ(u·x_i) - ψ(max u·x_j))₊/(2λ), where x_j ranges over
    the rivals of x_i, and ψ(a) = a·√(π/2)·erf(λ/(√2·|a|)) is the mean of |v|·a clipped to ±λ.
    """
    data, bias = question.data, question.bias_ratio
    rows = peeling_order(data)
    angles = affordable_angles(len(rows), question.effort)

    def clipped_mean(a: Floats) -> Floats:
        with np.errstate(divide="ignore", over="ignore"):
            return a * math.sqrt(math.pi / 2) * erf(bias / (math.sqrt(2) * np.abs(a)))

    total = np.zeros(len(rows))
    blocks = projections(data.unit[rows], angles)
    for points, own, rival in _leading_projections(blocks, data.signs[rows]):
        total += np.bincount(points, clipped_mean(own) - clipped_mean(rival), len(rows))
    values = np.where(_has_rivals(data.signs[rows]), total / (2 * bias * angles), 0.5)
    return values, math.pi * math.sqrt(math.pi / 2) / (2 * bias * angles)


def estimate_probabilities(
    question: Question, max_bias: Fraction, gamma: Fraction, *, unit_weights: bool = False
) -> Floats:
    """Estimate the probability P(B_i) that one neuron cuts off point i with the clearance `gamma`.

    There is an estimate for each distinct point, in order of decreasing norm, that is followed by a
    point of the other class. Biases are uniform on [-`max_bias`, `max_bias`], and `unit_weights` is
    as in `RandomLayer`. Only the weights are sampled. The bias is integrated exactly, so a large λ
    costs no accuracy.
    """
    data = question.data
    rows = peeling_order(data)
    bias, clearance = float(max_bias / data.radius), float(gamma / data.radius)
    draws = affordable_draws(question, 64 * len(rows), MAX_DIRECTIONS)
    generator, points = question.generator("estimate"), data.unit[rows]

    def blocks() -> Iterator[Floats]:
        step = max(1, BLOCK_ENTRIES // max(points.shape))
        for start in range(0, draws, step):
            weights = generator.standard_normal((data.dimension, min(step, draws - start)))
            yield points @ (weights / np.linalg.norm(weights, axis=0) if unit_weights else weights)

    total = np.zeros(len(rows))
    for found, own, rival in _leading_projections(blocks(), data.signs[rows]):
        lengths = np.clip(own - clearance, -bias, bias) - np.clip(rival + clearance, -bias, bias)
        total += np.bincount(found, np.maximum(lengths, 0), len(rows))
    return total[_has_rivals(data.signs[rows])] / (2 * bias * draws)


def _leading_projections(
    blocks: Iterator[Floats], signs: NDArray[np.int64]
) -> Iterator[tuple[Indices, Floats, Floats]]:
    """Find the projections in which a point lies above all its rivals.

    For each block of shape (points, directions), yields three arrays with an entry for each such
    case: the point's index, its projection, and the largest projection of a rival.
    """
    contested = _has_rivals(signs)[:, None]
    for block in blocks:
        rivals = _reduce_over_rivals(np.maximum, block, signs, -np.inf)
        above = (block > rivals) & contested
        yield np.nonzero(above)[0], block[above], rivals[above]


def _has_rivals(signs: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Whether each point is followed by a point of the other class."""
    return np.arange(len(signs)) <= np.flatnonzero(signs != signs[-1])[-1]


def _reduce_over_rivals(
    operation: np.ufunc, values: NDArray[Any], signs: NDArray[np.int64], neutral: float
) -> NDArray[Any]:
    """For each row, reduce `values` by `operation` over the later rows of the other class.

    A row that has no such later row gets `neutral`.
    """
    result = np.empty_like(values)
    for sign in (1, -1):
        own, others = np.flatnonzero(signs == sign), np.flatnonzero(signs != sign)
        running = np.full((len(others) + 1, values.shape[1]), neutral, dtype=values.dtype)
        operation.accumulate(values[others[::-1]], axis=0, out=running[1:])
        result[own] = running[len(others) - np.searchsorted(others, own)]
    return result


def log10_worst_case_probability(question: Question) -> float:
    """log₁₀ of p*, a lower bound on the probability that one neuron cuts off any given point.

        p* = δ/(2λ)·∫₀^(λ/R) φ(a)·E(as - cρ)₊ da

    Here s = δ/(2R), c² = 1 - s², φ is the normal density, and ρ has the χ distribution with d - 1
    degrees of freedom. Unlike GS22's bounds, p* holds for standard normal weights with every λ and
    d, and has no unknown constant. The proof is in docs/proofs/widths.md.
    """
    data = question.data
    squared_sine = data.squared_gap / (4 * data.radius**2)
    ratio = question.max_bias / data.radius
    context = mpmath.mp.clone()
    # `excess` is of the order of (λ/R)² but is a difference of terms of order 1, so a small λ
    # needs more digits.
    context.dps = 25 + 2 * max(0, math.ceil(-log10(ratio)))

    def real(value: Fraction) -> Any:
        return context.mpf(value.numerator) / value.denominator

    s, c = context.sqrt(real(squared_sine)), context.sqrt(real(1 - squared_sine))
    freedom = data.dimension - 1
    top = min(real(ratio), context.sqrt(freedom) + 2 * TAIL_DEVIATIONS)
    density_at_top, tail_at_top = context.npdf(top), context.ncdf(-top)

    def excess(start: Any) -> Any:
        """∫ φ(a)·(a - start) da from `start` to `top`."""
        return context.npdf(start) - density_at_top - start * (context.ncdf(-start) - tail_at_top)

    if freedom == 0 or c == 0:
        return float(context.log10(s * s / real(ratio) * excess(0)))

    # The integral over a is `excess`, in closed form. That leaves a positive integrand over ρ.
    def integrand(start: Any) -> Any:
        """The integrand at ρ = start·s/c, without the constant factor of the χ density."""
        rho = start * s / c
        return rho ** (freedom - 1) * context.exp(-rho * rho / 2) * excess(start)

    middle = c * context.sqrt(freedom)
    end = min(top, middle + c * TAIL_DEVIATIONS)
    peak = min(middle, end * freedom / (freedom + 2))
    # The quadrature's tolerance is absolute, so the integrand and its range are scaled to 1.
    size = integrand(peak)
    knots = sorted({0, max(0, peak - c * TAIL_DEVIATIONS) / end, peak / end, 1})
    area = context.quad(lambda x: integrand(x * end) / size, knots, maxdegree=6) * end * size
    half = context.mpf(freedom) / 2
    area *= s / c / (2 ** (half - 1) * context.gamma(half))
    return float(context.log10(s * s / real(ratio) * area))


def worst_case_width(question: Question) -> Width:
    """The width ln(N/η)/p*, which is sufficient for any data with this N, d, δ and R.

    `log10_worst_case_probability` gives p*.
    """
    count = len(question.data.distinct)
    log10_width = log10_union_width(log10_worst_case_probability(question), count, question.eta)
    return Width("p*", "sufficient", log10_width, True, "proved; uses only N, d, δ, R and λ")
