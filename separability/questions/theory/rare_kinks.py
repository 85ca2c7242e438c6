"""The minimal width of a random layer in which few neurons have their kink among the rows.

Any other neuron is 0 on all rows or affine on all rows, and d independent affine neurons span all
further ones. So only those d and the neurons with a kink among the rows are kept, each with its
place in the layer. docs/proofs/gs22.md shows that the minimal width keeps its distribution.
"""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import accumulate, islice
from typing import NamedTuple

import numpy as np
from flint import nmod_mat
from scipy.special import poch

from separability.features.networks.forward import LayerWeights, float_forward
from separability.features.networks.points import FeaturePoints
from separability.features.networks.streams import Purpose, on_grid, stream
from separability.points import ExactRows, Floats, Points, rational_points
from separability.solver.warm_start import MinimalWidth, WarmStartSolver
from theory import Dataset
from theory.rationals import log10

MAX_LOG10_BIAS = 200
"""If λ exceeds the data's spread by more orders of magnitude, a neuron's place could overflow."""
_BLOCK = 128
"""The number of neurons that are drawn at a time. Changing it changes every seed's results."""
_DRAWS_PER_KEPT_NEURON = 32
_DIRECTIONS = 256
_PRIME = 2**61 - 1


class Neuron(NamedTuple):
    """A neuron, with its place in the layer, counted from 1."""

    place: int
    weights: Floats
    bias: float


def log10_kink_share(data: Dataset, max_bias: Fraction) -> float:
    """log₁₀ of an estimate, from above, of the share of neurons with a kink among the rows.

    For Gaussian weights w, the bias must fall into an interval as long as the range of w·x.
    """
    weights = stream(0, Purpose.RARE_KINKS).randn(data.dimension, _DIRECTIONS)
    mean_range = np.ptp(data.centred @ weights, axis=0).mean()
    return math.log10(mean_range) + log10(data.spread / (2 * max_bias))


def moved_points(data: Dataset) -> Points:
    """The points minus the first one, divided by the data's spread, exactly."""
    rows, denominator = data.integers(range(data.count))
    numerators, unit = np.array(rows, dtype=object), denominator * data.spread
    moved = (numerators - numerators[0]) * unit.denominator
    return rational_points(ExactRows(moved, [unit.numerator] * data.dimension))


class ThinnedTrials:
    """Trials on layers whose biases are uniform on [-`max_bias`, `max_bias`].

    `points` must be `moved_points(data)`, and all lengths are kept in their units. A neuron's bias
    is then its pre-activation on the first point. A trial gives up when `max_kept` kept neurons do
    not separate. `near` is a guess at how many are needed, and only affects the speed.
    """

    def __init__(
        self,
        data: Dataset,
        points: Points,
        max_bias: Fraction,
        *,
        unit_weights: bool,
        max_kept: int,
        seed: int,
        near: int | None,
    ) -> None:
        self.points, self.signs = points, data.signs.astype(np.int8)
        self.max_bias, self.unit_weights = float(max_bias / data.spread), unit_weights
        self.max_kept, self.seed, self.near = max_kept, seed, near
        self.first_point = np.array([float(x / data.spread) for x in data.row(0)])
        # A bound on the norms of the moved points, with room for the rounding of the weights.
        self.reach = 1.001 * float(np.linalg.norm(data.centred, axis=1).max())
        # The chance of a bias within |w|·reach of 0, if the density 1/(2λ) had no ends.
        mean_length = 1.0 if unit_weights else math.sqrt(2) * poch(data.dimension / 2, 0.5)
        self._near_share = float(mean_length * self.reach / self.max_bias)

    def minimal_width(self, trial: int) -> MinimalWidth:
        """The proved minimal width of this trial's layer, with all neurons counted."""
        solver, neurons = WarmStartSolver(self.signs), self.kept_neurons(trial)
        kept: list[Neuron] = []
        wanted = min(self.max_kept, 3 * (self.near or _BLOCK) // 2 + 16)
        while True:
            kept += islice(neurons, wanted - len(kept))
            if not kept:
                return MinimalWidth(0, None)
            places, weights, biases = zip(*kept, strict=True)
            layer = LayerWeights(np.array(weights), np.array(biases))
            found = solver.minimal_width(FeaturePoints(self.points, [layer]), self.near)
            if found.inseparable_up_to < wanted or wanted == self.max_kept:
                break
            wanted = min(2 * wanted, self.max_kept)
        # The layer stays inseparable until just before its next kept neuron.
        next_kept_place = (*places, places[-1] + 1)[found.inseparable_up_to]
        separable_from = None if found.separable_from is None else places[found.separable_from - 1]
        return MinimalWidth(next_kept_place - 1, separable_from)

    def kept_neurons(self, trial: int) -> Iterator[Neuron]:
        """The neurons of this trial's layer that can change a verdict, in order."""
        draws = stream(self.seed, Purpose.RARE_KINKS, trial)
        place, spanned = 0, False
        affine: list[Floats] = []
        for _ in range(1 + _DRAWS_PER_KEPT_NEURON * self.max_kept // _BLOCK):
            skipping = spanned and self._near_share < 1
            gaps, weights, biases = self._draw_near(draws) if skipping else self._draw_all(draws)
            places = list(accumulate(gaps, initial=place))[1:]
            place = places[-1]
            (stage,) = float_forward(self.points, [LayerWeights(weights, biases)])
            is_kinked, is_affine = stage.nonlinear_and_affine(np.arange(len(self.signs)))
            for index in np.flatnonzero(is_kinked | is_affine):
                if is_affine[index]:
                    if spanned:
                        continue
                    affine.append(weights[index])
                    spanned = _span_everything(affine)
                yield Neuron(places[index], weights[index], biases[index])

    def _draw_all(self, draws: np.random.RandomState) -> tuple[list[int], Floats, Floats]:
        """The next neurons of the layer: the steps between their places, weights and biases."""
        weights = draws.randn(_BLOCK, self.points.shape[1])
        lengths = np.linalg.norm(weights, axis=1)
        if self.unit_weights:
            weights, lengths = weights / lengths[:, None], np.ones(_BLOCK)
        biases = draws.uniform(-self.max_bias, self.max_bias, _BLOCK) + weights @ self.first_point
        # The bias of an affine neuron changes no verdict, and a huge one would swamp its doubles.
        far = 2 * self.reach * lengths
        return [1] * _BLOCK, on_grid(weights), on_grid(biases.clip(-far, far))

    def _draw_near(self, draws: np.random.RandomState) -> tuple[list[int], Floats, Floats]:
        """Like `_draw_all`, but only the neurons whose kinks come within `reach` of the origin."""
        dimension = self.points.shape[1]
        gaps = draws.standard_exponential(_BLOCK) // -math.log1p(-self._near_share)
        directions = draws.randn(_BLOCK, dimension)
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        # The chance to come near is proportional to |w|, which adds one degree of freedom to |w|².
        squares = np.ones(_BLOCK) if self.unit_weights else draws.chisquare(dimension + 1, _BLOCK)
        lengths = np.sqrt(squares)
        weights = directions * lengths[:, None]
        biases = draws.uniform(-self.reach, self.reach, _BLOCK) * lengths
        # A bias outside [-λ, λ] cannot occur, so its place goes to a neuron that adds nothing.
        impossible = np.abs(biases - weights @ self.first_point) > self.max_bias
        biases[impossible] = -2 * self.reach * lengths[impossible]
        return [int(gap) + 1 for gap in gaps], on_grid(weights), on_grid(biases)


def _span_everything(weights: list[Floats]) -> bool:
    """Whether these vectors are proved to span their space, by their rank modulo a prime."""
    dimension = len(weights[0])
    if len(weights) < dimension:
        return False
    integers, _ = ExactRows.from_floats(np.array(weights)).common()
    return bool(nmod_mat(integers.tolist(), _PRIME).rank() == dimension)
