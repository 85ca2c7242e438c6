"""GS22's deterministic layer (Algorithm 1) and its readout (Algorithm 2), in exact rationals."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq, fmpz, fmpz_mat
from numpy.typing import NDArray

from theory.cover import cover_for
from theory.data import Dataset
from theory.errors import TheoryError
from theory.rationals import Number, log10, positive, show


@dataclass(frozen=True)
class Layer:
    """The deterministic layer Φ(x) = ReLU(Wx + b) of GS22's Algorithm 1.

    Each neuron cuts off one cluster of points from all later clusters of the other class.
    """

    weights: tuple[tuple[Fraction, ...], ...]
    """The rows of W. Each is its neuron's centre divided by R, so its norm is at most 1."""
    biases: tuple[Fraction, ...]
    """The entries of b."""
    centres: tuple[int, ...]
    """For each neuron, the data row that it was built on, in order of decreasing norm."""
    clusters: tuple[tuple[int, ...], ...]
    """For each neuron, the data rows that it cuts off: its centre, or on a cover its whole ball."""
    gamma: Fraction
    """γ, the clearance that Algorithm 1 reaches on the centres."""
    clearance: Fraction
    """The clearance on whole clusters: γ, or γ/2 on a cover. Before the ReLU, a neuron is at least
    this on its cluster, and at most minus this on later clusters of the other class.
    """
    radius: Fraction
    """R, the data's largest norm."""

    @property
    def log10_guaranteed_margin(self) -> float:
        """log₁₀ of the margin √N·M(clearance, N) of GS22's Theorems 2.3 and 2.5, for N neurons."""
        count = len(self.centres)
        return math.log10(count) / 2 + log10_margin_bound(self.clearance, count, self.radius)


@dataclass(frozen=True)
class Readout:
    """The separating hyperplane a·Φ(x) = 0 that GS22's Algorithm 2 builds on a `Layer` Φ."""

    coefficients: tuple[Fraction, ...]
    """The vector a, with an entry for each neuron. Every point x of sign σ has σ·a·Φ(x) ≥ 1."""
    squared_margin: Fraction
    """The exact square of the margin, which is the least σ·a·Φ(x)/|a| over the points."""

    @property
    def log10_margin(self) -> float:
        """log₁₀ of the margin, which is often too small for a double."""
        return log10(self.squared_margin) / 2


def largest_gamma(data: Dataset) -> Fraction:
    """δ²/(4R): the clearance γ that Algorithm 1 reaches on every set with gap δ and radius R."""
    return data.squared_gap / (4 * data.radius)


def log10_margin_bound(gamma: Number, count: int, radius: Number) -> float:
    """log₁₀ of GS22's M(γ, N) = √(4R(R + γ) / (N((1 + 2R/γ)^(2N) - 1))), for 0 < γ ≤ R.

    By Theorem 2.3, the features of Algorithm 1 on N = `count` points have a margin of at least
    √N·M.

    >>> round(3**0.5 * 10 ** log10_margin_bound(0.125, 3, 2), 9)
    0.000114731
    """
    gamma, radius = positive(gamma, "γ"), positive(radius, "R")
    positive(count, "N")
    if gamma > radius:
        raise TheoryError(f"γ = {show(gamma)} exceeds R = {show(radius)}; lower it")
    power = 2 * count * log10(1 + 2 * radius / gamma)
    return (log10(4 * radius * (radius + gamma) / count) - power - math.log10(1 - 10**-power)) / 2


def build_layer(
    data: Dataset, gamma: Number | None = None, *, cover: bool = False, most: int | None = None
) -> Layer:
    """Build the layer of GS22's Algorithm 1, which makes any two disjoint classes separable.

    The points are taken in order of decreasing norm. Neuron i has the weights x_i/R, and its kink
    lies midway between x_i and the later point of the other class that reaches furthest along x_i.
    So it cuts off x_i from all such points.

    - `gamma`: the clearance γ. Any 0 < γ ≤ δ²/(4R) can be reached; the default is the largest.
    - `cover`: give a neuron only to the centres of a (δ, 8R²/γ) cover (Theorem 2.5).
    - `most`: raise `TheoryError` above this many neurons, since the work grows with their square.

    >>> layer = build_layer(Dataset([[2, 0], [-2, 0], [1, 0]], [1, 1, -1]))
    >>> [str(bias) for bias in layer.biases]
    ['-3/2', '-1/2', '-3/8']
    """
    gamma = largest_gamma(data) if gamma is None else positive(gamma, "γ")
    if gamma > largest_gamma(data):
        digits = 17 if show(gamma) == show(largest_gamma(data)) else 6
        raise TheoryError(
            f"γ = {show(gamma, digits)} is above δ²/(4R) = {show(largest_gamma(data), digits)}, "
            "the most that Algorithm 1 guarantees here; lower it, or leave it out for the largest"
        )
    clusters = _clusters(data, gamma) if cover else {row: [row] for row in range(data.count)}
    centres = [row for row in data.order.tolist() if row in clusters]
    if most is not None and len(centres) > most:
        remedy = "use fewer rows" if cover else "use fewer rows, or build it on a cover"
        raise TheoryError(
            f"the layer would have {len(centres):,} neurons, above {most:,}; {remedy}"
        )
    rows, denominator = data.integers(centres)
    matrix, signs = fmpz_mat(rows), data.signs[centres]
    unit = 1 / (denominator**2 * data.radius)
    biases = []
    for i, row in enumerate(rows):
        products = _products(matrix, row)
        later = products[i + 1 :][signs[i + 1 :] != signs[i]]
        own = int(products[i]) * unit
        biases.append(-(own + int(later.max()) * unit) / 2 if len(later) else gamma - own)
    return Layer(
        weights=tuple(tuple(x / data.radius for x in data.row(row)) for row in centres),
        biases=tuple(biases),
        centres=tuple(centres),
        clusters=tuple(tuple(clusters[row]) for row in centres),
        gamma=gamma,
        clearance=gamma / 2 if cover else gamma,
        radius=data.radius,
    )


def build_readout(data: Dataset, layer: Layer, *, lean: bool = True) -> Readout:
    """Build the separating hyperplane of GS22's Algorithm 2 on the features of `layer`.

    The coefficients are chosen from the last neuron to the first, each large enough to outweigh the
    sum s = Σ_(j>i) a_j Φ_j(x) of the later ones. GS22 prints a_i = σ_i(1 + |s|)/γ. The `lean` form
    adds only what is missing: a_i = σ_i·max(0, 1 - σ_i s)/Φ_i(x). Both take the worst point x of
    cluster i.

    >>> data = Dataset([[2, 0], [-2, 0], [1, 0]], [1, 1, -1])
    >>> [str(a) for a in build_readout(data, build_layer(data), lean=False).coefficients]
    ['48', '8', '-8']
    """
    rows, denominator = data.integers(range(data.count))
    matrix = fmpz_mat(rows)
    # The readout's value on each point so far is sums/common. Keeping one common denominator
    # avoids a gcd for each point and neuron.
    sums, common = np.full(data.count, fmpz(0), dtype=object), fmpz(1)
    coefficients = [fmpq(0)] * len(layer.centres)
    for i in reversed(range(len(layer.centres))):
        sign, cluster = int(data.signs[layer.centres[i]]), layer.clusters[i]
        if lean and all(sign * sums[row] >= common for row in cluster):
            continue
        features, scale = _features(matrix, denominator, layer.weights[i], layer.biases[i])
        if lean:
            size = max(fmpq(common - sign * sums[row], features[row]) for row in cluster) * scale
        else:
            worst = max(abs(sums[row]) for row in cluster)
            size = (common + worst) / fmpq(*layer.clearance.as_integer_ratio())
        coefficients[i] = sign * size / common
        step = sign * size / scale
        sums, common = sums * step.q + features * step.p, common * step.q
    least = fmpq((sums * data.signs.astype(object)).min(), common)
    squared_margin = least**2 / sum(a * a for a in coefficients)
    return Readout(tuple(map(_fraction, coefficients)), _fraction(squared_margin))


def _clusters(data: Dataset, gamma: Fraction) -> dict[int, list[int]]:
    """The rows in each ball of the cover for `gamma`, by the row of its centre."""
    cover = cover_for(data, gamma)
    clusters: dict[int, list[int]] = {centre: [] for centre in cover.centres}
    for row, ball in enumerate(cover.ball_of):
        clusters[cover.centres[ball]].append(row)
    return clusters


def _products(matrix: Any, vector: list[int]) -> NDArray[np.object_]:
    return np.fromiter((matrix * fmpz_mat(len(vector), 1, vector)).entries(), dtype=object)


def _features(
    matrix: Any, denominator: int, weights: tuple[Fraction, ...], bias: Fraction
) -> tuple[NDArray[np.object_], int]:
    """One neuron's exact outputs on the points matrix/denominator: numerators and denominator."""
    scale = math.lcm(bias.denominator, denominator * math.lcm(*(w.denominator for w in weights)))
    vector = [int(weight * (scale // denominator)) for weight in weights]
    return np.maximum(_products(matrix, vector) + int(bias * scale), 0), scale


def _fraction(value: Any) -> Fraction:
    return Fraction(int(value.p), int(value.q))
