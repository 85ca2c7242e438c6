"""The maximum margin after a random network: its limit at infinite width, and a predicted median.

Margins are those of scaled layers, whose n outputs are multiplied by √(2/n). Everything here is
computed in doubles, and carries no certificate. docs/proofs/margins.md has the derivations.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import PchipInterpolator
from scipy.optimize import brentq

from theory.errors import TheoryError
from theory.hard_margin import HardMargin, Solution
from theory.kernels import ROUNDING_ERROR, ClosedFormKernel, has_closed_form, sampled_kernel
from theory.layers import RandomLayer, last_inputs
from theory.neighbours import Floats, Indices
from theory.prediction import _centred, _distinct, _NoPrediction
from theory.question import check_sampling

RESOLUTION = 30
"""uᵀKu must be this many times the change that the ridge and rounding errors can make to it."""
SAMPLE_WORK = 6e10
"""The budget for one layer of a sampled kernel at effort 1, in neurons times N²."""
MIN_SAMPLE, MAX_SAMPLE = 8192, 65536
MAX_SAMPLE_SPREAD = 1.5
"""The largest ratio that is accepted among a sampled limit's four estimates of the margin."""
MAX_PREDICTED_POINTS = 2000
MIN_SHARE = 0.42
ROUNDS = 4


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
    except _NoPrediction as refusal:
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
    and carries no certificate. Near the least width that separates, there is no prediction.
    """
    if not all(isinstance(width, int | np.integer) and width > 0 for width in widths):
        raise TheoryError(f"the widths must be whole numbers from 1, not {widths!r}")
    limit = infinite_width_margin(points, labels, layers, seed=seed, effort=effort)
    try:
        if limit.value is None:
            raise _NoPrediction(limit.reason)
        if len(layers) > 1:
            raise _NoPrediction("the margin is predicted for one layer only")
        values, signs = _two_classes(points, labels, layers, effort)
        if len(values) > (most := int(MAX_PREDICTED_POINTS * math.sqrt(max(effort, 1)))):
            raise _NoPrediction(f"{len(values):,} points are too costly; it stops at {most:,}")
        ladder = [(math.inf, 1.0), *_shares(values, signs, layers, seed, effort)]
    except _NoPrediction as refusal:
        return MarginPrediction((None,) * len(widths), (str(refusal),) * len(widths), limit)
    rungs, shares = np.transpose(ladder)
    found = PchipInterpolator(1 / rungs, shares, extrapolate=False)(1 / np.array(widths))
    margins = tuple(limit.value * float(x) if x >= MIN_SHARE else None for x in found)
    narrow = "the width is too near the least that separates, where the model is unreliable"
    return MarginPrediction(margins, tuple(None if x else narrow for x in margins), limit)


def _two_classes(
    points: ArrayLike, labels: ArrayLike, layers: Sequence[RandomLayer], effort: float
) -> tuple[Floats, Floats]:
    """The points without repeats, and their signs."""
    if not layers:
        raise TheoryError("a network needs at least one layer")
    if len(np.unique(np.asarray(labels))) > 2:
        raise _NoPrediction("the margin is between two classes, and the data has more")
    values, classes = _distinct(points, labels, effort)
    if any(layer.unit_weights for layer in layers[1:]):
        raise _NoPrediction("unit weights after the first layer shrink to 0 as the width grows")
    return values, 2.0 * classes - 1


def _closed_form_margin(points: Floats, signs: Floats, layers: Sequence[RandomLayer]) -> float:
    kernel = ClosedFormKernel(points, layers)
    known: dict[int, Floats] = {}

    def rows(indices: Indices) -> Floats:
        if new := [index for index in indices if index not in known]:
            known.update(zip(new, kernel.rows(np.array(new)), strict=True))
        return np.array([known[index] for index in indices])

    problem = HardMargin(rows, signs, kernel.error)
    return kernel.unit * math.sqrt(problem.square(_resolved(problem))) / 2


def _sampled_margin(
    points: Floats,
    signs: Floats,
    layers: Sequence[RandomLayer],
    generator: np.random.Generator,
    effort: float,
) -> float:
    """The limit from two independent networks.

    A network's own margin is too small on average, and its u is too long under the other's kernel.
    The two errors cancel to first order in the geometric mean.
    """
    neurons = int(max(MIN_SAMPLE, effort * min(MAX_SAMPLE, SAMPLE_WORK / len(points) ** 2)))
    samples = [sampled_kernel(points, layers, neurons, generator) for _ in range(2)]
    problems = [(_dense_problem(kernel, signs), unit) for kernel, unit in samples]
    solutions = [_resolved(problem) for problem, _ in problems]
    found = [unit * math.sqrt(each.square(u)) / 2 for each, unit in problems for u in solutions]
    if max(found) > MAX_SAMPLE_SPREAD * min(found):
        raise _NoPrediction(f"{2 * neurons:,} sampled neurons are too few; raise the effort")
    return float(np.exp(np.log(found).mean()))


def _dense_problem(kernel: Floats, signs: Floats) -> HardMargin:
    if not 0 < (size := kernel.diagonal().max()) < math.inf:
        raise _NoPrediction("the sampled features are constant or overflow")
    return HardMargin(kernel.__getitem__, signs, ROUNDING_ERROR * size)


def _resolved(problem: HardMargin) -> Solution:
    """The solution without a field, unless its margin is lost in rounding errors."""
    solution = problem.solve()
    if (
        not problem.square(solution)
        > RESOLUTION * problem.ridge * np.square(solution.weights).sum()
    ):
        raise _NoPrediction("even infinite width does not separate the classes in double precision")
    return solution


def _shares(
    points: Floats, signs: Floats, layers: Sequence[RandomLayer], seed: int, effort: float
) -> Iterator[tuple[float, float]]:
    """Decreasing widths, each with the predicted margin as a share of the limit."""
    neurons = max(4096, 3 * len(points))
    generator = np.random.default_rng([seed, *b"neurons"])
    inputs = last_inputs(points, layers, neurons, generator)
    features = _centred(layers[-1].activation(layers[-1].heights(inputs, neurons, generator)))
    features = features[:, np.ptp(features, axis=0) > 0]
    problem = _dense_problem(features @ features.T / neurons, signs)
    start = _resolved(problem)
    full, solutions = problem.square(start), [start] * 16
    field_generator = np.random.default_rng([seed, *b"fields"])
    weights, squares = np.ones(features.shape[1]), (start.weights @ features[start.support]) ** 2
    width, share = 64.0 * len(start.support), 1.0
    while share > MIN_SHARE:
        found = []
        for _ in range(ROUNDS):
            # Normals that were used again would be correlated with q, and inflate the margin.
            normals = field_generator.standard_normal((8, features.shape[1]))
            normals = np.vstack([normals, -normals])
            scaled = features * np.sqrt(weights / neurons)
            problem = _dense_problem(scaled @ scaled.T, signs)
            fields = (normals * np.sqrt(weights * squares / width)) @ scaled.T
            solutions = [problem.solve(*pair) for pair in zip(fields, solutions, strict=True)]
            response, vectors = np.zeros((len(points),) * 2), np.zeros(fields.shape)
            for vector, solution in zip(vectors, solutions, strict=True):
                support = solution.support
                vector[support] = solution.weights
                response[np.ix_(support, support)] += problem.response(support) / len(fields)
            free = np.mean([len(each.support) for each in solutions]) - 2
            leverages = np.abs(np.einsum("ij,ij->j", response @ features, features))
            weights = _cavity_weights(leverages, free * neurons / width)
            squares = np.square(vectors @ features).mean(axis=0)
            found.append(weights**2 @ squares / neurons / full)
        share = math.sqrt(np.mean(found[1:]))
        yield width, share
        width /= 4 if share > 0.95 else 2 if share > 0.75 else math.sqrt(2)


def _cavity_weights(leverages: Floats, total: float) -> Floats:
    """ω = 1/(1 + κℓ) for each leverage ℓ, with the κ that makes Σ(1 - ω) equal to `total`."""
    if total == 0:
        return np.ones_like(leverages)

    def weights(log_kappa: float) -> Floats:
        return 1 / (1 + math.exp(log_kappa) * leverages)

    def excess(log_kappa: float) -> float:
        return float((1 - weights(log_kappa)).sum()) - total

    return weights(50 if excess(50) < 0 else brentq(excess, -100, 50, xtol=1e-4))
