"""The maximum margin after a random network: its limit at infinite width, and a predicted median.

Margins are those of scaled layers, whose n outputs are multiplied by √(2/n). Everything here is
computed in doubles, and carries no certificate. docs/proofs/margins.md has the derivations.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from theory.arrays import Floats
from theory.cavity import Cavity, Estimate
from theory.errors import NoPrediction, TheoryError
from theory.hard_margin import HardMargin, Solution
from theory.kernels import ClosedFormKernel, has_closed_form, sampled_kernel
from theory.layers import RandomLayer, last_inputs
from theory.model_inputs import centred_columns, distinct_points
from theory.question import check_sampling

RESOLUTION = 30
"""uᵀKu must be this many times the change that the ridge and rounding errors can make to it."""
SAMPLE_WORK = 6e10
"""The budget for one layer of a sampled kernel at effort 1, in neurons times N²."""
MIN_SAMPLE, MAX_SAMPLE = 8192, 65536
MAX_SAMPLE_SPREAD = 1.5
"""The largest ratio that is accepted among a sampled limit's four estimates of the margin."""
MAX_PREDICTED_POINTS = 2000
MODEL_NEURONS = 4096
MIN_SAMPLE_SHARE = 0.85
"""The model's sample of neurons must reach this share of the limit, or it is too small."""
MIN_SHARE, MIN_DEEP_SHARE = 0.27, 0.45
"""A prediction is withheld below this share of the limit, with one layer and with several."""
MAX_CORRECTION = 0.3
"""A prediction is withheld above this `Estimate.correction`."""
HIDDEN_DRAWS = 24
HIDDEN_SHARE = 0.55
"""Hidden layers are sampled at the width where the last layer keeps about this share."""
MIN_CARRYING_NEURONS = 8
"""With several layers, the width must be this many times the kurtosis of f·u in the first."""


@dataclass(frozen=True)
class MarginLimit:
    """The maximum margin at infinite width. It is computed in doubles, and has no certificate."""

    value: float | None
    """The margin, in the units of the last layer's scaled outputs; None if it was not found."""
    reason: str | None = None
    """Why there is no value, or None if there is one."""


@dataclass(frozen=True)
class MarginPrediction:
    """Predicted medians of the maximum margin. They come from a model, and have no certificate."""

    margins: tuple[float | None, ...]
    """For each width, the predicted median, or None where the model is not to be trusted."""
    reasons: tuple[str | None, ...]
    """For each width, why it has no prediction, or None if it has one."""
    limit: MarginLimit
    """The margin at infinite width, which the predictions approach."""


def infinite_width_margin(
    points: ArrayLike,
    labels: ArrayLike,
    layers: Sequence[RandomLayer],
    *,
    seed: int = 0,
    effort: float = 1.0,
) -> MarginLimit:
    """The limit of the maximum margin between two classes, as all random `layers` grow wide.

    `points` has a row for each point. Each layer's n outputs are multiplied by √(2/n). ReLU, leaky,
    linear and step layers with Gaussian weights have a closed form. Any other network is sampled
    with the `seed`, and `effort` multiplies the sample. The result carries no certificate.

    >>> limit = infinite_width_margin([[1, 0], [0, 0]], [1, -1], [RandomLayer((-1, 1))])
    >>> round(limit.value, 4)
    0.4582
    """
    check_sampling(seed, effort)
    try:
        values, signs = _two_classes(points, labels, layers, effort)
        if all(map(has_closed_form, layers)):
            return MarginLimit(_closed_form_margin(values, signs, layers))
        generator = np.random.default_rng([seed, *b"limit"])
        return MarginLimit(_sampled_margin(values, signs, layers, generator, effort))
    except NoPrediction as refusal:
        return MarginLimit(None, str(refusal))


def predict_margin(
    points: ArrayLike,
    labels: ArrayLike,
    layers: Sequence[RandomLayer],
    widths: Sequence[int],
    *,
    seed: int = 0,
    effort: float = 1.0,
) -> MarginPrediction:
    """Predict the median of the maximum margin after random `layers`, at each of the `widths`.

    All layers have the same width, and the other arguments are as in `infinite_width_margin`. A
    network that does not separate the classes counts as a margin of 0. The result is not a bound,
    and carries no certificate. Where the model may err by more than 15%, as it does near the
    least width that separates, there is a reason in place of a prediction. But if the columns
    differ widely in scale, a prediction that is given can still be 30% off.

    >>> found = predict_margin([[1, 0], [0, 0]], [1, -1], [RandomLayer((-1, 1))], [1, 100])
    >>> found.margins[0] is None, round(found.margins[1], 2)
    (True, 0.45)
    """
    if not all(isinstance(width, int | np.integer) and width > 0 for width in widths):
        raise TheoryError(f"the widths must be whole numbers from 1, not {widths!r}")
    limit = infinite_width_margin(points, labels, layers, seed=seed, effort=effort)
    try:
        if limit.value is None:
            raise NoPrediction(limit.reason)
        model = _MarginModel(*_two_classes(points, labels, layers, effort), layers, seed, effort)
        shares = model.shares(np.array(widths, dtype=float), limit.value)
    except NoPrediction as refusal:
        return MarginPrediction((None,) * len(widths), (str(refusal),) * len(widths), limit)
    margins = tuple(float(limit.value * share) if share else None for share in shares)
    narrow = "the width is too near the least that separates, where the model is unreliable"
    return MarginPrediction(margins, tuple(None if x else narrow for x in margins), limit)


def _two_classes(
    points: ArrayLike, labels: ArrayLike, layers: Sequence[RandomLayer], effort: float
) -> tuple[Floats, Floats]:
    """The points without repeats, and their signs."""
    if not layers:
        raise TheoryError("a network needs at least one layer")
    if len(np.unique(np.asarray(labels))) > 2:
        raise NoPrediction("the margin is between two classes, and the data has more")
    values, classes = distinct_points(points, labels, effort)
    if any(layer.unit_weights for layer in layers[1:]):
        raise NoPrediction("unit weights after the first layer shrink to 0 as the width grows")
    return values, 2.0 * classes - 1


def _closed_form_margin(points: Floats, signs: Floats, layers: Sequence[RandomLayer]) -> float:
    kernel = ClosedFormKernel(points, layers)
    problem = HardMargin.of_rows(kernel.rows, signs, kernel.error)
    solution = _solve_or_refuse(problem)
    return float(kernel.unit) * math.sqrt(problem.squared_distance(solution)) / 2


def _sampled_margin(
    points: Floats,
    signs: Floats,
    layers: Sequence[RandomLayer],
    generator: np.random.Generator,
    effort: float,
) -> float:
    """The limit from two independent networks.

    A network's own margin is too small on average. Its best u gives too large a value under the
    other network's kernel. The two errors cancel to first order in the geometric mean.
    """
    neurons = int(max(MIN_SAMPLE, effort * min(MAX_SAMPLE, SAMPLE_WORK / len(points) ** 2)))
    samples = [sampled_kernel(points, layers, neurons, generator) for _ in range(2)]
    problems = [(_dense_problem(kernel, signs), unit) for kernel, unit in samples]
    solutions = [_solve_or_refuse(problem) for problem, _ in problems]
    found = [
        unit * math.sqrt(problem.squared_distance(solution)) / 2
        for problem, unit in problems
        for solution in solutions
    ]
    if max(found) > MAX_SAMPLE_SPREAD * min(found):
        raise NoPrediction(f"{2 * neurons:,} sampled neurons are too few; raise the effort")
    return float(np.exp(np.log(found).mean()))


def _dense_problem(kernel: Floats, signs: Floats) -> HardMargin:
    if not 0 < kernel.diagonal().max() < math.inf:
        raise NoPrediction("the sampled features are constant or overflow")
    return HardMargin.of_matrix(kernel, signs)


def _solve_or_refuse(problem: HardMargin) -> Solution:
    """The solution without a field, unless its margin is lost in rounding errors."""
    solution = problem.solve()
    rounding = problem.ridge * np.square(solution.weights).sum()
    if not problem.squared_distance(solution) > RESOLUTION * rounding:
        raise NoPrediction("even infinite width does not separate the classes in double precision")
    return solution


@dataclass(frozen=True)
class _MarginModel:
    """The model of the median margin, for one data set and one kind of network."""

    points: Floats
    signs: Floats
    layers: Sequence[RandomLayer]
    seed: int
    effort: float

    def shares(self, widths: Floats, limit: float) -> Floats:
        """The predicted margins over the `limit`, with 0 at the widths where the model fails."""
        most = int(MAX_PREDICTED_POINTS * math.sqrt(self.effort))
        if len(self.points) > most:
            raise NoPrediction(
                f"{len(self.points):,} points are too costly; at this effort it stops at {most:,}"
            )
        deep = len(self.layers) > 1
        if deep and not all(map(has_closed_form, self.layers)):
            raise NoPrediction("in depth, the model needs Gaussian weights and no smooth units")
        least_share = MIN_DEEP_SHARE if deep else MIN_SHARE
        estimates = self._last_layer(limit, least_share)
        # The share and the correction are both nearly linear in 1/width.
        known_widths, shares, corrections = np.transpose([Estimate(math.inf, 1, 0), *estimates])
        found = np.interp(1 / widths, 1 / known_widths, np.minimum(shares, 1), right=0)
        found[np.interp(1 / widths, 1 / known_widths, corrections) > MAX_CORRECTION] = 0
        if deep:
            nearest = min(estimates, key=lambda each: abs(each.share - HIDDEN_SHARE))
            hidden_width = math.ceil(nearest.width)
            hidden_share = min(self._hidden_margin(hidden_width) / limit, 1)
            found *= hidden_share ** (hidden_width / widths)
            found[widths < MIN_CARRYING_NEURONS * self._first_layer_kurtosis()] = 0
        return np.where(found >= least_share, found, 0)

    def _last_layer(self, limit: float, least_share: float) -> list[Estimate]:
        """The cavity model of the last layer, from a great width down to where it fails.

        The hidden layers are taken as infinitely wide.
        """
        outputs, start = self._sample(self.layers)
        distance_over_limit = np.linalg.norm(start.weights @ (outputs[start.support] / limit))
        if distance_over_limit / math.sqrt(2 * self._neurons) < MIN_SAMPLE_SHARE:
            raise NoPrediction(f"{self._neurons:,} sampled neurons are too few; raise the effort")
        rank = int(np.linalg.matrix_rank(centred_columns(self.points)))
        cavity = Cavity(centred_columns(outputs), self._neurons, self.signs, start, rank)
        estimates = []
        for estimate in cavity.estimates(self._generator(b"fields"), self.effort):
            estimates.append(estimate)
            if estimate.share < least_share or estimate.correction > MAX_CORRECTION:
                break
        return estimates

    def _hidden_margin(self, width: int) -> float:
        """The median margin of sampled hidden layers, under a last layer of infinite width."""
        generator, margins = self._generator(b"hidden"), []
        for _ in range(math.ceil(HIDDEN_DRAWS * max(self.effort, 0.5))):
            inputs = self.points
            for layer in self.layers[:-1]:
                outputs = layer.activation(layer.heights(inputs, width, generator))
                inputs = outputs * math.sqrt(2 / width)
            try:
                margins.append(_closed_form_margin(inputs, self.signs, self.layers[-1:]))
            except NoPrediction:
                margins.append(0)
        return float(np.median(margins))

    def _first_layer_kurtosis(self) -> float:
        """The kurtosis k of f·u in the first layer. About one neuron in k carries its margin."""
        outputs, start = self._sample(self.layers[:1])
        squares = np.square(start.weights @ centred_columns(outputs)[start.support])
        total = squares.sum()
        return float(self._neurons * np.square(squares / total).sum()) if total else math.inf

    def _sample(self, layers: Sequence[RandomLayer]) -> tuple[Floats, Solution]:
        """Sampled neurons of the last of `layers`, without the constant ones, and their best u."""
        generator = self._generator(b"neurons")
        inputs = last_inputs(self.points, layers, self._neurons, generator)
        outputs = layers[-1].activation(layers[-1].heights(inputs, self._neurons, generator))
        features = centred_columns(outputs)
        start = _dense_problem(features @ features.T, self.signs).solve()
        return outputs[:, features.any(axis=0)], start

    @property
    def _neurons(self) -> int:
        return max(int(MODEL_NEURONS * math.sqrt(max(self.effort, 1))), 3 * len(self.points))

    def _generator(self, purpose: bytes) -> np.random.Generator:
        return np.random.default_rng([self.seed, *purpose])
