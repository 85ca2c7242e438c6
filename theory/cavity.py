"""The cavity model of one random layer's margin, as a share of its margin at infinite width.

It is a model and not a bound. docs/proofs/margins.md describes each step, and defines the symbols.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from theory.arrays import Floats
from theory.hard_margin import HardMargin, Solution

FIELDS = 16
"""The number of random fields ξ in one round. They come in pairs of opposite sign."""
SETTLING_ROUNDS, AVERAGED_ROUNDS = 2, 5
"""At each width, the rounds that are discarded and the rounds that are then averaged."""
NEAR_LIMIT = 0.95
"""Above this share of the limit, one round of each kind is enough."""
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


class _Moments(NamedTuple):
    """What one round measures. z = ω(f·u)² is the amount by which a neuron raises 4nγ²."""

    squared_share: float
    """E ω²q, the square of the mean-field margin."""
    z_squared: float
    z_cubed: float
    coupling: float
    """The correction c₂, without its fitted constant."""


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
        self._features = features / math.sqrt(unit)
        # The state of the iteration: ω and q for each neuron, and the last support for each field.
        self._omega, self._q = np.ones_like(squares), squares / unit
        self._supports = [start.support] * FIELDS

    def estimates(self, generator: np.random.Generator, effort: float) -> Iterator[Estimate]:
        """Estimates at decreasing widths, each of which starts from the state of the one before."""
        width, share = max(self._neurons, 16.0 * len(self._supports[0])), 1.0
        while width >= 1:
            settling, averaged = SETTLING_ROUNDS, math.ceil(effort * AVERAGED_ROUNDS)
            if share > NEAR_LIMIT:
                settling = averaged = 1
            rounds = [self._round(width, generator) for _ in range(settling + averaged)]
            squared_share, z_squared, z_cubed, coupling = np.mean(rounds[settling:], axis=0)
            skewness = math.inf
            if squared_share > 0:
                skewness = z_cubed / (12 * width * z_squared * squared_share)
            correction = float(skewness + COUPLING_FACTOR * coupling)
            share = math.sqrt(squared_share) * math.exp(-correction)
            yield Estimate(width, share, correction)
            # The loss 1 - share grows about as 1/width, so this step takes a quarter off the share.
            step = (1 - share) / (1 - 0.75 * min(share, 1))
            width *= min(max(step, 1 / 6), 0.9)

    def _round(self, width: float, generator: np.random.Generator) -> _Moments:
        """Draw new fields, solve for the u of each, and update ω and q."""
        features, neurons = self._features, self._neurons
        scaled = features * np.sqrt(self._omega / neurons)
        problem = HardMargin.of_matrix(scaled @ scaled.T, self._signs)
        # The normals are new in each round. Old ones are correlated with q, and inflate the margin.
        normals = generator.standard_normal((FIELDS // 2, features.shape[1]))
        fields = (normals * np.sqrt(self._omega * self._q / width)) @ scaled.T
        pairs = zip([*fields, *-fields], self._supports, strict=True)
        solutions = [problem.solve(field, start) for field, start in pairs]
        self._supports = [solution.support for solution in solutions]

        # The mean response χ and each field's u, on the points that are in some support.
        used = np.unique(np.concatenate(self._supports))
        response, vectors = np.zeros((len(used), len(used))), np.zeros((FIELDS, len(used)))
        for vector, solution in zip(vectors, solutions, strict=True):
            places = used.searchsorted(solution.support)
            vector[places] = solution.weights
            response[np.ix_(places, places)] += problem.response(solution.support) / FIELDS
        features = features[used]
        leverages = np.abs(np.einsum("ij,ij->j", response @ features, features))
        freedom = float(np.mean([len(support) for support in self._supports])) - 2  # V
        coupling = _coupling(problem, scaled, solutions[0], generator) * (neurons / width) ** 2
        share_needing_kinks = max(0.0, 1 - self._rank / max(freedom, 1))

        squares = np.square(vectors @ features)
        self._omega = _solve_omega(leverages, freedom * neurons / width)
        self._q = squares.mean(axis=0)
        z = self._omega * squares
        return _Moments(
            squared_share=self._omega**2 @ self._q / neurons,
            z_squared=(z**2).sum() / (FIELDS * neurons),
            z_cubed=(z**3).sum() / (FIELDS * neurons),
            coupling=coupling * share_needing_kinks**2,
        )


def _coupling(
    problem: HardMargin, scaled: Floats, solution: Solution, generator: np.random.Generator
) -> float:
    """Σc⁴/Σc² over pairs of columns f and g of `scaled`, where c = fᵀχg."""
    chosen = generator.permutation(scaled.shape[1])[:COUPLED_NEURONS]
    block = scaled[np.ix_(solution.support, chosen)]
    squares = np.square(block.T @ problem.response(solution.support) @ block)
    np.fill_diagonal(squares, 0)
    total = squares.sum()
    return float(np.square(squares).sum() / total) if total else 0.0


def _solve_omega(leverages: Floats, total: float) -> Floats:
    """ω = 1/(1 + κℓ) for each leverage ℓ, with the κ that makes Σ(1 - ω) equal to `total`."""
    if total == 0:
        return np.ones_like(leverages)

    def omega(log_kappa: float) -> Floats:
        return 1 / (1 + math.exp(log_kappa) * leverages)

    def excess(log_kappa: float) -> float:
        return float((1 - omega(log_kappa)).sum()) - total

    return omega(50 if excess(50) < 0 else brentq(excess, -100, 50, xtol=1e-4))
