"""Predict the probability of separation at each width, without deciding any network.

The prediction is a model, and not a bound. It starts from the faces of the cone in `cone.py`, and
corrects for neurons that are dead or affine and for small overlaps that are seldom split.
docs/proofs/prediction.md describes each step.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betainc

from theory.cone import Cone, Face, Rays, sample_faces, self_consistent_faces
from theory.errors import TheoryError
from theory.layers import STEP_SLOPES, RandomLayer, last_inputs
from theory.neighbours import Floats, Indices
from theory.overlaps import lasting_overlaps, sample_splitting
from theory.question import check_sampling
from theory.statistics import least_width

MAX_RAYS = 6000
MAX_NEURONS = 8192
SAMPLE_ENTRIES = 8e6
"""The budget in points times sampled neurons. At least two neurons per point are sampled."""
HARDEST_PAIRS = 3
"""With several classes, this many pairs of them are also predicted alone."""
FINEST_LEVEL = 1e-3
"""The sample is too small to predict probabilities nearer than this to 0 or 1."""


def _empty() -> Floats:
    return np.empty(0)


@dataclass(frozen=True, repr=False, eq=False)
class Prediction:
    """A predicted distribution of the least width that separates the classes. It is not a bound.

    Use `probability` and `width`. The other fields are the model's samples: the first four have
    entries for each sampled face of the cone of overlaps, which docs/proofs/prediction.md defines.
    """

    needed: Floats = field(default_factory=_empty)
    """For each face, how many neurons must vary on its points."""
    useful: Floats = field(default_factory=_empty)
    """For each face, the share of all neurons that vary on its points."""
    kinks: Floats = field(default_factory=_empty)
    """For each face, how many neurons must have a kink among its points."""
    splitting: Floats = field(default_factory=_empty)
    """For each face, the share of all neurons that have a kink among its points."""
    waits: Floats = field(default_factory=_empty)
    """A sorted sample of the width by which kinks have split all small overlaps. It may be empty.
    """
    shift: float = 0
    """The upper tail of the prediction is that of `waits`, moved up by this many neurons."""
    pairs: tuple["Prediction", ...] = ()
    """With several classes, the predictions for the hardest pairs, each of which must separate too.
    """
    reason: str | None = None
    """Why there is no prediction, or None if there is one."""

    def probability(self, widths: ArrayLike) -> Floats:
        """The predicted chance that each width separates; NaN where there is no prediction."""
        n = np.asarray(widths, dtype=float)
        if self.reason is not None:
            return np.full(n.shape, np.nan)
        enough = _at_least(self.needed, n[..., None], self.useful)
        bent = _at_least(self.kinks, n[..., None], self.splitting)
        total = np.minimum(enough, bent).mean(axis=-1)
        for pair in self.pairs:
            total = np.minimum(total, pair.probability(n))
        if not len(self.waits):
            return total
        all_split = np.searchsorted(self.waits, n, side="right")
        shifted_tail = np.searchsorted(self.waits, n - self.shift, side="right")
        return np.minimum(total * all_split, shifted_tail) / len(self.waits)

    def width(self, probability: float = 0.95) -> int | None:
        """The least width that is predicted to separate with this probability.

        It is None if there is no prediction, or if the probability is not between 0.001 and 0.999.
        """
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
    """Predict how wide random `layers`, all of one width, must be to separate the classes.

    `points` has a row for each point, and `labels` may have two or more classes. `effort`
    multiplies the work. The model uses the kernel of infinite width, and its result is not a bound.

    >>> angles = np.arange(60.0)
    >>> rings = np.column_stack([np.cos(angles), np.sin(angles)]) * (1 + angles[:, None] % 2)
    >>> 4 <= predict_width(rings, angles % 2, [RandomLayer((-2, 2))], effort=0.2).width(0.5) <= 9
    True
    """
    if not layers:
        raise TheoryError("a network needs at least one layer")
    if all(layer.is_linear for layer in layers):
        return predict_dimension(points, labels, seed=seed, effort=effort)
    return _predict(partial(_network_model, layers), points, labels, seed, effort)


def predict_dimension(
    points: ArrayLike, labels: ArrayLike, *, seed: int = 0, effort: float = 1.0
) -> Prediction:
    """Predict the least dimension of a Gaussian linear map that keeps the classes separable.

    The arguments are as in `predict_width`. The projected features are Gaussian with the covariance
    XXᵀ, so for two classes Crofton's formula makes the prediction exact, up to sampling error and
    half a dimension.
    """
    return _predict(_linear_map_model, points, labels, seed, effort)


class _NoPrediction(Exception):
    """The model has no answer; the message says why."""


_Model = Callable[[Floats, Rays, np.random.Generator, float], tuple[Prediction, list[Face]]]


def _predict(
    model: _Model, points: ArrayLike, labels: ArrayLike, seed: int, effort: float
) -> Prediction:
    """Apply the model to all classes, and if there are several, to their hardest pairs too."""
    check_sampling(seed, effort)
    try:
        values, classes = _distinct(points, labels, effort)
        rays, generator = Rays.of(classes), np.random.default_rng([seed, *b"prediction"])
        prediction, faces = model(values, rays, generator, effort)
    except _NoPrediction as refusal:
        return Prediction(reason=str(refusal))
    if rays.scores == 1:
        return prediction
    # The joint model assumes that all classes are about equally hard to separate. One hard pair
    # breaks that, so the pairs with the most rays in the faces are also predicted alone.
    used = rays.pairs[np.concatenate([face.rows for face in faces])]
    pairs, counts = np.unique(used, axis=0, return_counts=True)
    hardest = (np.isin(classes, pair) for pair in pairs[np.argsort(-counts)[:HARDEST_PAIRS]])
    found = (_predict(model, values[rows], classes[rows], seed, effort) for rows in hardest)
    return replace(prediction, pairs=tuple(pair for pair in found if pair.reason is None))


def _distinct(points: ArrayLike, labels: ArrayLike, effort: float) -> tuple[Floats, Indices]:
    """The points without repeats, and their classes, numbered from 0."""
    values, given = np.asarray(points, dtype=float), np.asarray(labels)
    if values.ndim != 2 or given.shape != values.shape[:1] or not np.isfinite(values).all():
        raise TheoryError("the points must be N rows of finite numbers, with one label for each")
    classes, codes = np.unique(given, return_inverse=True)
    if len(classes) < 2:
        raise _NoPrediction("the data has fewer than two classes")
    rows = np.unique(np.column_stack([values, codes]), axis=0)
    if (rows[1:, :-1] == rows[:-1, :-1]).all(axis=1).any():
        raise _NoPrediction("one point is in two classes")
    limit = MAX_RAYS * math.sqrt(max(effort, 1)) / (len(classes) - 1)
    if len(rows) > limit:
        raise _NoPrediction(f"{len(rows):,} points are too costly; it stops at {int(limit):,}")
    return rows[:, :-1], rows[:, -1].astype(np.intp)


def _linear_map_model(
    points: Floats, rays: Rays, generator: np.random.Generator, effort: float
) -> tuple[Prediction, list[Face]]:
    features = _centred(points)
    cone = Cone(features @ features.T, rays)
    if not cone.is_pointed():
        raise _NoPrediction("no hyperplane separates the classes, as far as doubles can tell")
    faces = sample_faces(cone, features, 1.0, generator, effort)
    needed = _needed(cone, faces, min(len(points) - 1, points.shape[1]))
    return Prediction(needed, np.ones_like(needed), 0 * needed, 0 * needed), faces


def _network_model(
    layers: Sequence[RandomLayer],
    points: Floats,
    rays: Rays,
    generator: np.random.Generator,
    effort: float,
) -> tuple[Prediction, list[Face]]:
    count, last, slopes = len(points), layers[-1], layers[-1].slopes
    neurons = int(max(2 * count, min(MAX_NEURONS, SAMPLE_ENTRIES / count) * min(effort, 2), 512))
    inputs = last_inputs(points, layers, neurons, generator)
    heights = last.heights(inputs, neurons, generator)
    active, features = heights > 0, _centred(last.activation(heights))
    del heights
    cone = Cone(features @ features.T, rays)
    if not cone.is_pointed():
        raise _NoPrediction("even infinite width does not separate the classes in double precision")
    faces = self_consistent_faces(cone, features, generator, effort)
    shares = [_shares(active[rays.points[face.rows]], slopes) for face in faces]
    splitting, useful = np.tile(np.transpose(shares), 2)
    rank = np.linalg.matrix_rank(inputs - inputs[0])  # the most that affine neurons can span
    kinks = np.tile([-(-cone.dimension(face) // rays.scores) - rank for face in faces], 2)
    prediction = Prediction(_needed(cone, faces, count - 1), useful, kinks, splitting)
    # An overlap that the first layer does not split may still be split by a later layer, unless
    # the first layer is made of steps, which map the whole overlap to one point.
    lasting = layers[0].slopes == STEP_SLOPES or (slopes is not None and len(layers) == 1)
    if lasting and rays.scores == 1:
        signs = np.where(rays.directions[:, 0] > 0, 1, -1)
        prediction = _with_tail(prediction, points, signs, layers[0], generator, effort)
    return prediction, faces


def _needed(cone: Cone, faces: list[Face], limit: int) -> Floats:
    """How many features impose V equations for each face, followed by how many impose V + 1.

    Crofton's formula puts the minimal width at about V + ½, so the two are taken with equal
    chances.
    """
    dimensions = np.array([cone.dimension(face) for face in faces])
    needed = np.ceil(np.concatenate([dimensions, dimensions + 1]) / cone.rays.scores)
    return np.clip(needed, 1, limit)


def _centred(features: Floats) -> Floats:
    """Subtract each column's mean, and scale so that no entry is much above 1."""
    features = np.subtract(features, features[0], dtype=float)
    if not 0 < (size := max(features.max(), -features.min())) < math.inf:
        raise _NoPrediction("the sampled features are constant or overflow")
    features /= size
    features -= features.mean(axis=0)
    return features


def _shares(active: NDArray[np.bool_], slopes: tuple[float, float] | None) -> tuple[float, float]:
    """The shares of neurons that have a kink among a face's points, and that vary on them."""
    if slopes is None or len(active) < 2:
        return 1.0, 1.0
    somewhere, everywhere = active.any(axis=0).mean(), active.all(axis=0).mean()
    splitting = somewhere - everywhere
    varying_below = 1 - somewhere if slopes[0] != 0 else 0.0
    varying_above = everywhere if slopes[1] != 0 else 0.0
    return splitting, splitting + varying_below + varying_above


def _with_tail(
    prediction: Prediction,
    points: Floats,
    signs: NDArray[np.int64],
    layer: RandomLayer,
    generator: np.random.Generator,
    effort: float,
) -> Prediction:
    """Add a second way to fail, a small overlap that no kink splits, which sets the upper tail."""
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
