"""p*: a lower bound on every P(B_i) that has no constant and holds for every λ and d."""

import math
from fractions import Fraction
from typing import Any

import mpmath

from theory.question import Question, Width, log10_union_width
from theory.rationals import log10

TAIL = 12  # standard deviations beyond which the integrand is dropped, which only lowers p*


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
