"""The predicted curve of separation against width. It runs no trial, and it is no bound."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betainc

from theory.cone import Cone, Face
from theory.errors import TheoryError
from theory.layers import RandomLayer, last_inputs
from theory.neighbours import Floats
from theory.overlaps import lasting_overlaps, sample_splitting
from theory.question import check_sampling
from theory.statistics import least_width

MOST_POINTS = 6000
MOST_NEURONS = 8192
SAMPLE_ENTRIES = 8e6  # points times neurons, unless that leaves under two neurons for each point
MOST_FACES, LEAST_FACES = 200, 8
FACE_WORK = 4e10  # in floating-point operations
MOST_ROUNDS = 3
ROUND_WORK = 1.5e10  # rounds times neurons times N²
ROUND_SHARE = 0.25  # of the faces and their work, for each round of reweighting
FINEST_LEVEL = 1e-3  # the sample says nothing of probabilities nearer than this to 0 or 1


def _empty() -> Floats:
    return np.empty(0)


@dataclass(frozen=True, repr=False, eq=False)
class Prediction:
    """A predicted distribution of the minimal width. Where there is none, `reason` says why.

    Each sampled face calls for `needed` neurons that vary on it, which the share `useful` of all
    neurons do, and for `kinks` neurons that bend on it, which the share `splitting` do. `waits` is
    a sorted sample of the width by which kinks split all small overlaps, and the upper tail is that
    of `waits` plus `shift`.
    """

    needed: Floats = field(default_factory=_empty)
    useful: Floats = field(default_factory=_empty)
    kinks: Floats = field(default_factory=_empty)
    splitting: Floats = field(default_factory=_empty)
    waits: Floats = field(default_factory=_empty)
    shift: float = 0
    reason: str | None = None

    def probability(self, widths: ArrayLike) -> Floats:
        """The predicted chance that each width separates; NaN where there is no prediction."""
        n = np.asarray(widths, dtype=float)
        if self.reason is not None:
            return np.full(n.shape, np.nan)
        enough = _at_least(self.needed, n[..., None], self.useful)
        bent = _at_least(self.kinks, n[..., None], self.splitting)
        total = np.minimum(enough, bent).mean(axis=-1)
        if not len(self.waits):
            return total
        split, late = (np.searchsorted(self.waits, n - s, side="right") for s in (0, self.shift))
        return np.minimum(total * split, late) / len(self.waits)

    def width(self, probability: float = 0.95) -> int | None:
        """The least width predicted to separate with this probability, from 0.001 to 0.999."""
        if self.reason is not None or not FINEST_LEVEL <= probability <= 1 - FINEST_LEVEL:
            return None
        return least_width(lambda n: -float(self.probability(n)), -probability)

    def __repr__(self) -> str:
        if self.reason is not None:
            return f"<Prediction: none, as {self.reason}>"
        return f"<Prediction: width {self.width(0.5)} for 50%, {self.width(0.95)} for 95%>"


def predict_width(
    points: ArrayLike,
    labels: ArrayLike,
    layers: Sequence[RandomLayer],
    *,
    seed: int = 0,
    effort: float = 1.0,
) -> Prediction:
    """Predict how wide random `layers`, all of one width, must be to separate two classes.

    >>> angles = np.arange(60.0)
    >>> rings = np.column_stack([np.cos(angles), np.sin(angles)]) * (1 + angles[:, None] % 2)
    >>> 4 <= predict_width(rings, angles % 2, [RandomLayer((-2, 2))], effort=0.2).width(0.5) <= 9
    True
    """
    if not layers:
        raise TheoryError("a network needs at least one layer")
    if all(layer.is_linear for layer in layers):
        return predict_dimension(points, labels, seed=seed, effort=effort)
    return _predict(_network, points, labels, seed, effort, layers)


def predict_dimension(
    points: ArrayLike, labels: ArrayLike, *, seed: int = 0, effort: float = 1.0
) -> Prediction:
    """Predict the least dimension of a Gaussian linear map that keeps two classes separable.

    The features are Gaussian, with K = XXᵀ, so up to sampling and half a dimension this is exact.
    """
    return _predict(_linear_map, points, labels, seed, effort)


class _NoPrediction(Exception):
    """The model has no answer; the message says why."""


def _predict(
    model: Callable[..., Prediction],
    points: ArrayLike,
    labels: ArrayLike,
    seed: int,
    effort: float,
    *more: Any,
) -> Prediction:
    check_sampling(seed, effort)
    generator = np.random.default_rng([seed, *b"prediction"])
    try:
        return model(*_distinct(points, labels, effort), *more, generator, effort)
    except _NoPrediction as refusal:
        return Prediction(reason=str(refusal))


def _distinct(
    points: ArrayLike, labels: ArrayLike, effort: float
) -> tuple[Floats, NDArray[np.int64]]:
    """The points without repeats, and their signs."""
    values, given = np.asarray(points, dtype=float), np.asarray(labels)
    if values.ndim != 2 or given.shape != values.shape[:1] or not np.isfinite(values).all():
        raise TheoryError("the points must be N rows of finite numbers, with one label for each")
    classes, codes = np.unique(given, return_inverse=True)
    if len(classes) != 2:
        raise _NoPrediction(f"the model covers two classes, and the data has {len(classes):,}")
    rows = np.unique(np.column_stack([values, 2 * codes - 1]), axis=0)
    if (rows[1:, :-1] == rows[:-1, :-1]).all(axis=1).any():
        raise _NoPrediction("one point is in both classes")
    if len(rows) > MOST_POINTS * math.sqrt(max(effort, 1)):
        raise _NoPrediction(f"its work grows as N³, and N = {len(rows):,} is too costly")
    return rows[:, :-1], rows[:, -1].astype(np.int64)


def _linear_map(
    points: Floats, signs: NDArray[np.int64], generator: np.random.Generator, effort: float
) -> Prediction:
    features = _centred(points)
    cone = Cone(features @ features.T, signs)
    if not cone.is_pointed():
        raise _NoPrediction("no hyperplane separates the classes, as far as doubles can tell")
    faces = _faces(cone, features, np.ones(points.shape[1]), generator, effort)
    needed = _needed(faces, min(len(points) - 1, points.shape[1]))
    return Prediction(needed, np.ones_like(needed), 0 * needed, 0 * needed)


def _network(
    points: Floats,
    signs: NDArray[np.int64],
    layers: Sequence[RandomLayer],
    generator: np.random.Generator,
    effort: float,
) -> Prediction:
    count, last, slopes = len(points), layers[-1], layers[-1].slopes
    neurons = int(max(2 * count, min(MOST_NEURONS, SAMPLE_ENTRIES / count) * min(effort, 2), 512))
    inputs = last_inputs(points, layers, neurons, generator)
    heights = last.heights(inputs, neurons, generator)
    active, features = heights > 0, _centred(last.activation(heights))
    del heights
    faces = _self_consistent_faces(features, signs, generator, effort)
    splitting, useful = np.tile(np.transpose([_shares(active[f.rows], slopes) for f in faces]), 2)
    rank = int(np.linalg.matrix_rank(inputs - inputs[0]))
    kinks = np.tile([face.dimension - rank for face in faces], 2)  # affine neurons span no more
    prediction = Prediction(_needed(faces, count - 1), useful, kinks, splitting)
    # An overlap that the first layer leaves whole outlasts later layers only if it became a point.
    if layers[0].slopes == (0, 0) or (slopes is not None and len(layers) == 1):
        return _with_tail(prediction, points, signs, layers[0], generator, effort)
    return prediction


def _needed(faces: list[Face], most: int) -> Floats:
    """V for each face, and then V + 1, since by Crofton's formula the width is near V + ½."""
    dimensions = np.array([face.dimension for face in faces], dtype=float)
    return np.clip(np.concatenate([dimensions, dimensions + 1]), 1, most)


def _centred(features: Floats) -> Floats:
    """The columns less their means, in units of the largest entry."""
    features = np.subtract(features, features[0], dtype=float)
    if not 0 < (size := max(features.max(), -features.min())) < math.inf:
        raise _NoPrediction("the sampled features are constant or overflow")
    features /= size
    features -= features.mean(axis=0)
    return features


def _self_consistent_faces(
    features: Floats, signs: NDArray[np.int64], generator: np.random.Generator, effort: float
) -> list[Face]:
    """Faces under the kernel and the field that the cavity method gives to unequal neurons.

    A neuron f with leverage ℓ = fᵀχf and mean square q of f·u enters the kernel with the weight
    1/ℓ, and the field's covariance with q/ℓ². Both depend on the faces, so they are iterated.
    """
    cone, spread = Cone(features @ features.T, signs), np.ones(features.shape[1])
    if not cone.is_pointed():
        raise _NoPrediction("even infinite width does not separate the classes in double precision")
    rounds = int(effort * ROUND_WORK / (features.size * len(features)))
    for _ in range(min(max(rounds, 1), MOST_ROUNDS)):
        faces = _faces(cone, features, spread, generator, effort, ROUND_SHARE)
        if not (faces := [face for face in faces if face.dimension]):
            break
        leverages, squares = _influence(cone, faces, features)
        scaled = features / np.sqrt(leverages)
        cone, spread = Cone(scaled @ scaled.T, signs), np.sqrt(squares / squares.mean()) / leverages
    return _faces(cone, features, spread, generator, effort)


def _faces(
    cone: Cone,
    features: Floats,
    spread: Floats,
    generator: np.random.Generator,
    effort: float,
    share: float = 1.0,
) -> list[Face]:
    """Faces for fields Σ g_j·spread_j·f_j with standard normal g, until the work is spent."""
    draws = math.ceil(share * max(LEAST_FACES, MOST_FACES * effort))
    fields = (generator.standard_normal((draws, len(spread))) * spread) @ features.T
    faces: list[Face] = []
    most = cone.work + share * effort * FACE_WORK
    while len(faces) < draws and (cone.work < most or len(faces) < share * LEAST_FACES):
        faces.append(cone.project(fields[len(faces)]))
    return faces


def _influence(cone: Cone, faces: list[Face], features: Floats) -> tuple[Floats, Floats]:
    """ℓ and q for each neuron, up to a factor each."""
    used = np.unique(np.concatenate([face.rows for face in faces]))
    response, solutions = np.zeros((len(used), len(used))), np.zeros((len(faces), len(used)))
    for solution, face in zip(solutions, faces, strict=True):
        solution[np.searchsorted(used, face.rows)] = face.multipliers * cone.signs[face.rows]
        rows, block = cone.response(face)
        places = np.searchsorted(used, rows)
        response[np.ix_(places, places)] += block
    features = features[used] - features[used].mean(axis=0)
    leverages = np.abs(np.einsum("ij,ij->j", response @ features, features))
    return leverages / leverages.mean() + 1e-6, np.square(solutions @ features).sum(axis=0)


def _shares(active: NDArray[np.bool_], slopes: tuple[float, float] | None) -> tuple[float, float]:
    """The shares of neurons that bend on a face, and that vary on it."""
    if slopes is None or len(active) < 2:
        return 1.0, 1.0
    somewhere, everywhere = active.any(axis=0).mean(), active.all(axis=0).mean()
    splitting = somewhere - everywhere
    return splitting, splitting + (slopes[0] != 0) * (1 - somewhere) + (slopes[1] != 0) * everywhere


def _with_tail(
    prediction: Prediction,
    points: Floats,
    signs: NDArray[np.int64],
    layer: RandomLayer,
    generator: np.random.Generator,
    effort: float,
) -> Prediction:
    """Add the wait for a kink in every small overlap, as a second way to fail and as the tail."""
    median, upper = prediction.width(0.5), prediction.width(0.95)
    if median is None or upper is None:
        return prediction
    overlaps = lasting_overlaps(points, signs, layer, generator, effort, upper - median)
    if not overlaps:
        return prediction
    found = sample_splitting(points, overlaps, layer, 0.02, generator, effort)
    waits = np.sort(np.where(found.widths > found.length, np.inf, found.widths))
    both = replace(prediction, waits=waits)
    return replace(both, shift=max(0, (both.width(0.5) or 0) - waits[(len(waits) - 1) // 2]))


def _at_least(successes: Floats, trials: Floats, chance: Floats) -> Floats:
    """P(Binomial(trials, chance) ≥ successes)."""
    least = np.maximum(successes, 1)
    tail = betainc(least, np.maximum(trials - least + 1, 1), np.minimum(chance, 1))
    return np.where(successes <= 0, 1.0, np.where(trials < successes, 0.0, tail))
