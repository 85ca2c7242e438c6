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
from scipy.linalg import orth
from scipy.special import betainc

from theory.arrays import Floats
from theory.cone import Cone, Face, Rays, sample_faces, self_consistent_faces
from theory.errors import NoPrediction, TheoryError
from theory.layers import STEP_SLOPES, RandomLayer, last_inputs
from theory.model_inputs import centred_columns, distinct_points
from theory.overlaps import lasting_overlaps, sample_splitting
from theory.question import check_sampling
from theory.statistics import least_width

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
    """A sorted sample, possibly empty, of the width by which all small overlaps are split."""
    shift: float = 0
    """The upper tail of the prediction is that of `waits`, moved up by this many neurons."""
    pairs: tuple["Prediction", ...] = ()
    """With several classes, the predictions for the hardest pairs, which must separate too."""
    reason: str | None = None
    """Why there is no prediction, or None if there is one."""
    affine_needed: int = 1
    """If the points are linearly separable: how many affine neurons are sure to separate them."""
    affine_share: float = 0.0
    """The share of all neurons that are affine and not constant on such points; 0 for others."""

    def probability(self, widths: ArrayLike) -> Floats:
        """The predicted chance that each width separates; NaN where there is no prediction."""
        n = np.asarray(widths, dtype=float)
        if self.reason is not None:
            return np.full(n.shape, np.nan)
        enough_vary = _at_least(self.needed, n[..., None], self.useful)
        enough_kinks = _at_least(self.kinks, n[..., None], self.splitting)
        total = np.minimum(enough_vary, enough_kinks).mean(axis=-1)
        for pair in self.pairs:
            total = np.minimum(total, pair.probability(n))
        if len(self.waits):
            all_split = np.searchsorted(self.waits, n, side="right")
            shifted_tail = np.searchsorted(self.waits, n - self.shift, side="right")
            total = np.minimum(total * all_split, shifted_tail) / len(self.waits)
        return np.maximum(total, _at_least(self.affine_needed, n, self.affine_share))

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


_Model = Callable[[Floats, Rays, np.random.Generator, float], tuple[Prediction, list[Face]]]


def _predict(
    model: _Model, points: ArrayLike, labels: ArrayLike, seed: int, effort: float
) -> Prediction:
    """Apply the model to all classes, and if there are several, to their hardest pairs too."""
    check_sampling(seed, effort)
    try:
        values, classes = distinct_points(points, labels, effort)
        rays, generator = Rays.of(classes), np.random.default_rng([seed, *b"prediction"])
        prediction, faces = model(values, rays, generator, effort)
    except NoPrediction as refusal:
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


def _linear_map_model(
    points: Floats, rays: Rays, generator: np.random.Generator, effort: float
) -> tuple[Prediction, list[Face]]:
    features = centred_columns(points)
    cone = Cone(features @ features.T, rays)
    if not cone.is_pointed():
        raise NoPrediction("no hyperplane separates the classes, as far as doubles can tell")
    faces = sample_faces(cone, features, 1.0, generator, effort)
    needed = _needed(cone, faces, min(len(points) - 1, points.shape[1]))
    no_kinks = np.zeros_like(needed)
    return Prediction(needed, np.ones_like(needed), no_kinks, no_kinks), faces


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
    active, features = heights > 0, centred_columns(last.activation(heights))
    del heights
    is_one_kinked_layer = slopes is not None and len(layers) == 1
    affine_share = _affine_share(points, rays, active, slopes) if is_one_kinked_layer else 0.0
    cone = Cone(features @ features.T, rays)
    if not cone.is_pointed():
        raise NoPrediction("even infinite width does not separate the classes in double precision")
    faces = self_consistent_faces(cone, features, generator, effort)
    shares = [_shares(active[rays.points[face.rows]], slopes) for face in faces]
    # Each face has two entries in `_needed`, so it gets two in the other arrays as well.
    splitting, useful = np.tile(np.transpose(shares), 2)
    rank = np.linalg.matrix_rank(inputs - inputs[0])  # the most that affine neurons can span
    kinks = np.tile([math.ceil(cone.dimension(face) / rays.scores) - rank for face in faces], 2)
    needed = _needed(cone, faces, count - 1)
    prediction = Prediction(
        needed, useful, kinks, splitting, affine_needed=max(int(rank), 1), affine_share=affine_share
    )
    # An overlap that the first layer does not split may still be split by a later layer, unless
    # the first layer is made of steps, which map the whole overlap to one point.
    starts_with_steps = layers[0].slopes == STEP_SLOPES
    if (starts_with_steps or is_one_kinked_layer) and rays.scores == 1:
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


def _shares(active: NDArray[np.bool_], slopes: tuple[float, float] | None) -> tuple[float, float]:
    """The shares of neurons that have a kink among some points, and that vary on them."""
    if slopes is None or len(active) < 2:
        return 1.0, 1.0
    somewhere, everywhere = active.any(axis=0).mean(), active.all(axis=0).mean()
    splitting = somewhere - everywhere
    varying_below = 1 - somewhere if slopes[0] != 0 else 0.0
    varying_above = everywhere if slopes[1] != 0 else 0.0
    return splitting, splitting + varying_below + varying_above


def _affine_share(
    points: Floats, rays: Rays, active: NDArray[np.bool_], slopes: tuple[float, float] | None
) -> float:
    """The share of neurons that are affine and vary on the points, if those are linearly separable.

    Such neurons then separate the classes by themselves. For other points the result is 0.
    """
    splitting, varying = _shares(active, slopes)
    if varying == splitting:
        return 0.0
    basis = orth(centred_columns(points))  # so that the columns' scales do not matter
    return float(varying - splitting) if Cone(basis @ basis.T, rays).is_pointed() else 0.0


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
    unshifted = replace(prediction, waits=waits)
    median_wait = waits[(len(waits) - 1) // 2]
    return replace(unshifted, shift=max(0, (unshifted.width(0.5) or 0) - median_wait))


def _at_least(successes: Floats | int, trials: Floats, chance: Floats | float) -> Floats:
    """P(Binomial(trials, chance) ≥ successes)."""
    least = np.maximum(successes, 1)
    tail = betainc(least, np.maximum(trials - least + 1, 1), np.minimum(chance, 1))
    return np.where(successes <= 0, 1.0, np.where(trials < successes, 0.0, tail))
