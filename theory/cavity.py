"""The cavity model of one random layer's margin, as a share of its margin at infinite width.

It is a model and not a bound. docs/proofs/margins.md describes each step, and has its letters.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from theory.hard_margin import HardMargin, Solution
from theory.neighbours import Floats

FIELDS = 16
"""The fields of one round. They come in pairs of opposite sign."""
SETTLING_ROUNDS, AVERAGED_ROUNDS = 2, 5
COUPLED_NEURONS = 300
"""The number of sampled neurons among which the coupling is estimated."""
COUPLING_FACTOR = 1.2
"""The model's only constant that was fitted to measured margins."""


class Estimate(NamedTuple):
    """What the model says at one width."""

    width: float
    share: float
    """The median margin, divided by the margin at infinite width."""
    correction: float
    """The logarithm of the mean-field margin over the median. The model holds while it is small."""


class Cavity:
    """The cavity equations, solved by iteration on a sample of neurons.

    `features` has a column for each sampled neuron that is not constant, and `neurons` counts the
    constant ones too. `start` solves the hard-margin problem of the whole sample, and `rank` is the
    dimension that the data spans.
    """

    def __init__(
        self, features: Floats, neurons: int, signs: Floats, start: Solution, rank: int
    ) -> None:
        self._neurons, self._signs, self._rank = neurons, signs, rank
        squares = np.square(start.weights @ features[start.support])
        # In these units the whole sample has uᵀKu = 1, so every margin is a share.
        unit = squares.sum() / neurons
        self._features, self._squares = features / math.sqrt(unit), squares / unit
        self._weights, self._solutions = np.ones_like(squares), [start] * FIELDS

    def estimates(self, generator: np.random.Generator, effort: float) -> Iterator[Estimate]:
        """Estimates at decreasing widths, each of which starts from the state of the one before."""
        width, share = max(self._neurons, 16.0 * len(self._solutions[0].support)), 1.0
        while width >= 1:
            settling, averaged = (
                (1, 1) if share > 0.95 else (SETTLING_ROUNDS, math.ceil(effort * AVERAGED_ROUNDS))
            )
            rounds = [self._round(width, generator) for _ in range(settling + averaged)]
            mean, second, third, coupling = np.mean(rounds[settling:], axis=0)
            skewness = third / (12 * width * second * mean) if mean > 0 else math.inf
            correction = float(skewness + COUPLING_FACTOR * coupling)
            share = math.sqrt(mean) * math.exp(-correction)
            yield Estimate(width, share, correction)
            # The loss 1 - share grows about as 1/width, so this step takes a quarter off the share.
            width *= min(max((1 - share) / (1 - 0.75 * min(share, 1)), 1 / 6), 0.9)

    def _round(self, width: float, generator: np.random.Generator) -> tuple[float, ...]:
        """Update ω and q once. Returns E ω²q, two moments of a neuron's cost, and the coupling."""
        features, neurons = self._features, self._neurons
        scaled = features * np.sqrt(self._weights / neurons)
        problem = HardMargin.of_matrix(scaled @ scaled.T, self._signs)
        # The normals are new in each round. Old ones are correlated with q, and inflate the margin.
        normals = generator.standard_normal((FIELDS // 2, features.shape[1]))
        fields = (normals * np.sqrt(self._weights * self._squares / width)) @ scaled.T
        pairs = zip([*fields, *-fields], self._solutions, strict=True)
        self._solutions = solutions = [problem.solve(field, start) for field, start in pairs]

        used = np.unique(np.concatenate([each.support for each in solutions]))
        response, vectors = np.zeros((len(used), len(used))), np.zeros((FIELDS, len(used)))
        for vector, solution in zip(vectors, solutions, strict=True):
            places = used.searchsorted(solution.support)
            vector[places] = solution.weights
            response[np.ix_(places, places)] += problem.response(solution.support) / FIELDS
        features = features[used]
        leverages = np.abs(np.einsum("ij,ij->j", response @ features, features))
        free = float(np.mean([len(each.support) for each in solutions])) - 2
        coupling = _coupling(problem, scaled, solutions[0], generator) * (neurons / width) ** 2
        kinked = max(0.0, 1 - self._rank / max(free, 1))

        self._weights = _cavity_weights(leverages, free * neurons / width)
        squares = np.square(vectors @ features)
        self._squares, costs = squares.mean(axis=0), self._weights * squares
        second, third = ((costs**power).sum() / (FIELDS * neurons) for power in (2, 3))
        return self._weights**2 @ self._squares / neurons, second, third, coupling * kinked**2


def _coupling(
    problem: HardMargin, scaled: Floats, solution: Solution, generator: np.random.Generator
) -> float:
    """Σc⁴/Σc² over pairs of columns f and g of `scaled`, where c = fᵀχg."""
    chosen = generator.permutation(scaled.shape[1])[:COUPLED_NEURONS]
    block = scaled[np.ix_(solution.support, chosen)]
    squares = np.square(block.T @ problem.response(solution.support) @ block)
    np.fill_diagonal(squares, 0)
    return float(np.square(squares).sum() / total) if (total := squares.sum()) else 0.0


def _cavity_weights(leverages: Floats, total: float) -> Floats:
    """ω = 1/(1 + κℓ) for each leverage ℓ, with the κ that makes Σ(1 - ω) equal to `total`."""
    if total == 0:
        return np.ones_like(leverages)

    def weights(log_kappa: float) -> Floats:
        return 1 / (1 + math.exp(log_kappa) * leverages)

    def excess(log_kappa: float) -> float:
        return float((1 - weights(log_kappa)).sum()) - total

    return weights(50 if excess(50) < 0 else brentq(excess, -100, 50, xtol=1e-4))
