"""A logistic regression for each of several folds, with its penalty chosen within the fold.

All fits read the same matrix, so that one matrix product serves them all. But each has its own
column scales, step lengths and stopping rule, which depend only on its fold's training rows.
Arrays have the axes fold, fit and class, and then row or column. Two classes need only one score.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import qr

from separability.points import Floats, Indices
from separability.points.base import Flags
from separability.questions.splits import DEFAULT_FOLDS, deal
from separability.support.budget import Budget

Singles = NDArray[Any]
"""Single precision is twice as fast, and precise enough for a classifier."""

RIDGES = 1.5 / 4.0 ** np.arange(8)
"""The penalties that are tried, for standardised columns that give rows a length of about 1."""
ENOUGH_ASIDE = 900
"""To judge a penalty, each fit sets a fifth of the rows aside, until there are enough in all."""
MAX_WIDE_FITS = 3
"""With more columns than rows, each trial fit costs more for the rows that it judges."""
AXES, AXIS_ROWS = 16, 256
"""The preconditioner knows so many principal axes, which are estimated from about so many rows."""
TRIAL_TOLERANCE, FINAL_TOLERANCE = 1e-2, 1e-3
"""A fit stops when a step gains less than this fraction of its squared error plus its penalty."""
MAX_STEPS, MAX_HALVINGS = 50, 20
ORIGIN_ROWS, MAX_OFFSET = 15, 30
"""A column is shifted if, in so many rows, its median exceeds so many interquartile ranges."""
MAX_CENTRE = 1000
"""A column that is centred so many standard deviations from 0 has lost three of its digits."""
MIN_VARIANCE = 1e-30
"""A column with less variance counts as constant, since its squares are about to underflow."""
MIN_EXPONENT = -30
"""Powers of e are clipped here, because subnormal numbers are slow."""
DAMPING, TINY = 1e-3, 1e-20
"""These keep divisors away from zero: the first in the preconditioner, the second elsewhere."""


def _dot(left: Singles, right: Singles) -> Singles:
    """The inner product for each fit."""
    flat = (*left.shape[:2], -1)
    return np.vecdot(left.reshape(flat), right.reshape(flat))[..., None, None]


def _product(vectors: Singles, matrix: Singles) -> Singles:
    """`vectors @ matrix`, in one call that leaves out the zero vectors of finished fits."""
    used = vectors.any(axis=-1)
    count = np.count_nonzero(used)
    # BLAS is faster with a multiple of four vectors, and if it reads the matrix along its rows.
    padded = np.zeros((4 * math.ceil(count / 4), len(matrix)), np.float32)
    padded[:count] = vectors[used]
    products = padded @ matrix if matrix.flags.c_contiguous else (matrix.T @ padded.T).T
    result = np.zeros((*used.shape, matrix.shape[1]), np.float32)
    result[used] = products[:count]
    return result


def _shares(scores: Singles) -> Singles:
    """The probabilities that the scores stand for."""
    if scores.shape[-2] == 1:
        return 0.5 + 0.5 * np.tanh(0.5 * scores)
    powers = scores - scores.max(axis=-2, keepdims=True)
    np.exp(np.maximum(powers, MIN_EXPONENT, out=powers), out=powers)
    return np.divide(powers, powers.sum(axis=-2, keepdims=True), out=powers)


def _describe(rows: Singles, budget: Budget) -> tuple[Singles, Singles, Singles, Singles]:
    """The centre, the scales, the principal axes and their variances. `rows` is overwritten.

    The centre and the scales standardise the rows. The axes are estimates of the leading ones of
    the standardised rows, in rising order of variance.
    """
    budget.check()
    first = rows[0].copy()
    rows -= first  # so that a constant column is exactly zero
    mean = np.ones(len(rows), np.float32) @ rows / len(rows)
    rows -= mean
    variances = np.einsum("ij,ij->j", rows, rows) / len(rows)
    varies = variances > MIN_VARIANCE
    scales = np.where(varies, (variances * int(varies.sum())) ** -0.5, 0)

    sample = rows[:: len(rows) // AXIS_ROWS + 1] * scales
    count, columns = sample.shape
    basis = np.identity(columns, np.float32) if columns <= AXES else _leading_span(sample)
    projected = sample @ basis
    axis_variances, axes = np.linalg.eigh(projected.T @ projected / count)
    return first + mean, scales, (basis @ axes).T, axis_variances.clip(DAMPING / columns / count)


def _leading_span(rows: Singles) -> Singles:
    """Orthonormal columns that nearly span the leading principal axes, by one power iteration."""
    mixes = np.random.default_rng(0).standard_normal((AXES, len(rows)), np.float32)
    directions = mixes @ rows
    directions = (rows @ directions.T).T @ rows
    return qr(directions.T, mode="economic", check_finite=False)[0]


def _in_single_precision(values: Floats) -> tuple[Singles, Floats, Floats]:
    """The rows `(values - origin) * units`, which lie between -1 and 1, with `origin` and `units`.

    The units are powers of two. A column that is constant or not finite becomes zero.
    """
    sample = np.sort(values[np.arange(ORIGIN_ROWS) * len(values) // ORIGIN_ROWS], axis=0)
    low, median, high = sample[ORIGIN_ROWS * np.arange(1, 4) // 4]
    origin = np.where(np.abs(median) > MAX_OFFSET * (high - low), median, 0)
    sizes = np.maximum(values.max(axis=0) - origin, origin - values.min(axis=0))
    usable = (sizes > 1e-300) & (sizes < np.inf)
    origin[~usable] = 0
    units = np.where(usable, np.ldexp(1.0, -np.frexp(sizes)[1]), 0)
    rows = np.empty(values.shape, np.float32)
    np.multiply(values - origin if origin.any() else values, units, out=rows)
    rows[:, ~usable] = 0
    return rows, origin, units


class _Folds:
    """The rows as each fold sees them: standardised by its own training rows."""

    def __init__(self, values: Floats, codes: Indices, training: Flags, budget: Budget) -> None:
        self._budget, self.columns = budget, values.shape[1]
        scored_classes = np.array([1]) if codes.max() == 1 else np.arange(codes.max() + 1)
        self.truth = (codes == scored_classes[:, None]).astype(np.float32)
        self._rows, self._origin, self._units = _in_single_precision(values)
        described = [_describe(self._rows[rows], budget) for rows in training]
        centres, scales, axes, variances = map(np.array, zip(*described, strict=True))
        self._centres, self._scales = centres[:, None, None], scales[:, None, None]
        self._axes, self._variances = axes[:, None], variances[:, None, None]

    def blurred_columns(self, fold: int) -> Indices:
        """The columns that single precision makes constant in this fold, or nearly so."""
        centres, scales = self._centres[fold].ravel(), self._scales[fold].ravel()
        deviations = np.abs(centres) * scales * np.sqrt(np.count_nonzero(scales))
        return np.flatnonzero((scales == 0) | (deviations > MAX_CENTRE))

    def planes(self, weights: Singles) -> Floats:
        """The same scores in the data's units. The last of a class's weights is its offset."""
        normals = weights[..., :-1].astype(float) * self._scales
        offsets = weights[..., -1] - np.vecdot(normals, self._centres + self._origin * self._units)
        return np.concatenate([normals * self._units, offsets[..., None]], axis=-1)

    def scores(self, weights: Singles) -> Singles:
        """The score of every row."""
        normals = weights[..., :-1] * self._scales
        scores = _product(normals, self._rows.T)
        offsets = weights[..., -1] - np.vecdot(normals, self._centres)
        return scores + offsets[..., None]

    def _gradient(self, slopes: Singles) -> Singles:
        """The transpose of `scores`."""
        sums, totals = _product(slopes, self._rows), slopes.sum(axis=-1, keepdims=True)
        return np.concatenate([(sums - totals * self._centres) * self._scales, totals], axis=-1)

    def _precondition(self, gradient: Singles, curvature: Singles, ridge: Singles) -> Singles:
        """Newton's step, were all rows alike in curvature, and all minor axes in variance."""
        normal, offset = gradient[..., :-1], gradient[..., -1:]
        inverses = 1 / (curvature * self._variances + ridge)
        minor = inverses[..., :1]  # The last of the known axes stands for all that are not known.
        along_axes = normal @ self._axes.swapaxes(-1, -2)
        correction = (along_axes * (inverses - minor)) @ self._axes
        return np.concatenate([minor * normal + correction, offset / curvature], axis=-1)

    def fit(
        self, learnt: Flags, ridge: Singles, weights: Singles, scores: Singles, tolerance: float
    ) -> tuple[Singles, Singles]:
        """Improve the weights and their scores, by preconditioned conjugate gradients.

        Each fit minimises the logistic loss on its `learnt` rows, with a ridge penalty on all
        weights but the offsets.
        """
        is_active = learnt.any(axis=-1, keepdims=True)
        mask = learnt.astype(np.float32)
        truth, shares = self.truth * mask, _shares(scores) * mask
        slopes = shares - truth  # the loss's derivative by each score
        curvature = _dot(shares, 1 - shares) / len(self.truth) + DAMPING
        is_penalised = np.arange(weights.shape[-1]) < weights.shape[-1] - 1
        penalty = ridge * is_penalised
        direction = last_step = np.zeros_like(weights)
        last_size = np.full_like(curvature, np.inf)
        for _ in range(MAX_STEPS):
            self._budget.check()
            # Choose a direction by the rule of Polak and Ribière.
            gradient = self._gradient(slopes * is_active) + penalty * weights
            step = self._precondition(gradient, curvature, ridge)
            momentum = np.maximum(_dot(gradient, step - last_step) / last_size, 0)
            direction = (momentum * direction - step) * is_active
            last_step, last_size = step, _dot(gradient, step) + TINY

            # Newton's step along it is the objective's rate of descent over its second derivative.
            rates, pull = self.scores(direction), penalty * direction
            weighted_rates = shares * rates
            means = weighted_rates.sum(axis=-2, keepdims=True)
            bend = _dot(weighted_rates, rates) - _dot(means, means) + _dot(pull, direction)
            descent = -_dot(gradient, direction)
            length = descent / np.maximum(bend, TINY)

            # Halve that step for as long as the objective rises steeply at its end.
            for _ in range(MAX_HALVINGS):
                tried, tried_scores = weights + length * direction, scores + length * rates
                shares = _shares(tried_scores) * mask
                slopes = shares - truth
                rise = _dot(slopes, rates) + _dot(pull, tried)
                is_too_far = length * rise > length * descent / 2
                if not is_too_far.any():
                    break
                length = np.where(is_too_far, length / 2, length)
            weights, scores = tried, tried_scores

            size = _dot(slopes, slopes) + _dot(penalty * weights, weights)
            is_active = is_active & (length * descent > tolerance * size)
            if not is_active.any():
                break
        return weights, scores


def _inner_folds(codes: Indices, groups: Indices, training: Flags, fits: int) -> Flags:
    """For each fit of one fold, the training rows that it sets aside."""
    inner = np.full(len(codes), -1)
    own_groups = np.unique(groups[training], return_inverse=True)[1]
    inner[training] = deal(own_groups, codes[training], DEFAULT_FOLDS, seed=0)
    return inner == np.arange(fits)[:, None, None]


def _try_penalties(
    folds: _Folds, codes: Indices, training: Flags, aside: Flags
) -> tuple[list[Singles], list[Floats]]:
    """For each of `RIDGES`, each fold's mean weights and its mistakes on the rows set `aside`.

    A fold stops once its squared error on those rows rises. Its later mistakes count as infinite.
    """
    weights = np.zeros((*aside.shape[:2], len(folds.truth), folds.columns + 1), np.float32)
    scores = np.zeros((*weights.shape[:-1], len(codes)), np.float32)
    path, mistakes = [], []
    last_error = np.full((len(training), 1, 1, 1), np.inf)
    is_falling = np.ones(last_error.shape, bool)
    for ridge in RIDGES.astype(np.float32):
        learnt = training & ~aside & is_falling
        weights, scores = folds.fit(learnt, ridge, weights, scores, TRIAL_TOLERANCE)
        path.append(weights.mean(axis=1, keepdims=True))
        guesses = scores.argmax(axis=-2, keepdims=True) if len(folds.truth) > 1 else scores > 0
        wrong = (aside & (guesses != codes)).sum(axis=(1, 3), keepdims=True)
        mistakes.append(np.where(is_falling, wrong, np.inf))
        misses = (_shares(scores) - folds.truth) * aside
        error = _dot(misses, misses).sum(axis=1, keepdims=True)
        is_falling = is_falling & (error < last_error)
        last_error = error
        if not is_falling.any():
            break
    return path, mistakes


def _fit_together(folds: _Folds, codes: Indices, groups: Indices, training: Flags) -> Floats:
    """Choose each fold's penalty, and fit its planes.

    The penalty is a geometric mean of those that were tried, in which each mistake divides a
    penalty's weight by e. That varies less by chance than the best one does.
    """
    fits = trial_fits(len(codes), folds.columns)
    aside = np.array([_inner_folds(codes, groups, rows, fits) for rows in training])
    training = training[:, None, None]
    path, mistakes = _try_penalties(folds, codes, training, aside)
    votes = np.exp(np.min(mistakes, axis=0) - mistakes)
    votes = (votes / votes.sum(axis=0)).astype(np.float32)
    ridges = np.exp(np.tensordot(np.log(RIDGES[: len(votes)]), votes, 1)).astype(np.float32)
    start = (votes * path).sum(axis=0)
    final, _ = folds.fit(training, ridges, start, folds.scores(start), FINAL_TOLERANCE)
    planes = np.nan_to_num(folds.planes(final)[:, 0], posinf=0, neginf=0)
    if len(folds.truth) == 1:  # The first of two classes scores 0.
        return np.concatenate([np.zeros_like(planes), planes], axis=1)
    return planes


def trial_fits(count: int, columns: int) -> int:
    """How many fits of each fold try the penalties, on data of this shape."""
    most = DEFAULT_FOLDS if count > columns else MAX_WIDE_FITS
    return min(math.ceil(DEFAULT_FOLDS * ENOUGH_ASIDE / count), most)


def fit_planes(
    values: Floats, codes: Indices, groups: Indices, training: Flags, budget: Budget
) -> Floats:
    """For each row of `training`, a classifier: a row of weights and an offset for each class."""
    folds = _Folds(values, codes, training, budget)
    planes = _fit_together(folds, codes, groups, training)
    # All rows decide how the values are rounded to single precision. So an extreme row that is held
    # out could blur a column. Such a fold is fitted again, with training rows in the others' place.
    for fold, is_training in enumerate(training):
        own = np.flatnonzero(is_training)
        blurred = values[np.ix_(own, folds.blurred_columns(fold))]
        if (blurred != blurred[0]).any():
            rows = np.arange(len(values))
            rows[~is_training] = np.resize(own, len(rows) - len(own))
            alone = _Folds(values[rows], codes, is_training[None], budget)
            planes[fold] = _fit_together(alone, codes, groups, is_training[None])[0]
    return planes
