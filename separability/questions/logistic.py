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


def _dot(left: Singles, right: Singles) -> Singles:
    """The inner product for each fit."""
    flat = *left.shape[:2], -1
    return np.vecdot(left.reshape(flat), right.reshape(flat))[..., None, None]


def _product(vectors: Singles, matrix: Singles) -> Singles:
    """`vectors @ matrix`, in one call that leaves out the zero vectors of finished fits."""
    used = vectors.any(axis=-1)
    result = np.zeros((*used.shape, matrix.shape[1]), np.float32)
    # BLAS is faster with a multiple of four vectors, and if it reads the matrix along its rows.
    count = np.count_nonzero(used)
    few = np.zeros((count + -count % 4, len(matrix)), np.float32)
    few[:count] = vectors[used]
    result[used] = (few @ matrix if matrix.flags.c_contiguous else (matrix.T @ few.T).T)[:count]
    return result


def _shares(scores: Singles) -> Singles:
    """The probabilities that the scores stand for. The clipping avoids slow subnormal numbers."""
    if scores.shape[-2] == 1:
        return 0.5 + 0.5 * np.tanh(0.5 * scores)
    powers = scores - scores.max(axis=-2, keepdims=True)
    np.exp(np.maximum(powers, -30, out=powers), out=powers)
    return np.divide(powers, powers.sum(axis=-2, keepdims=True), out=powers)


def _describe(rows: Singles, budget: Budget) -> tuple[Singles, Singles, Singles, Singles]:
    """The centre and the scales that standardise these rows, which are overwritten. Then nearly
    their leading principal axes, and the variance along each, in rising order.
    """
    budget.check()
    rows -= (first := rows[0].copy())  # so that a constant column is exactly zero
    mean = np.ones(len(rows), np.float32) @ rows / len(rows)
    variances = np.einsum("ij,ij->j", rows, rows) / len(rows) - mean**2
    varies = variances > 1e-30
    scales = np.where(varies, (variances * int(varies.sum())) ** -0.5, 0)
    sample = rows[:: len(rows) // AXIS_ROWS + 1] - mean
    sample *= scales
    basis = np.identity(len(mean), np.float32) if len(mean) <= AXES else _leading_span(sample)
    projected = sample @ basis
    variances, axes = np.linalg.eigh(projected.T @ projected / len(sample))
    return first + mean, scales, (basis @ axes).T, variances.clip(1e-3 / len(mean) / len(sample))


def _leading_span(rows: Singles) -> Singles:
    """Orthonormal columns that nearly span the leading principal axes, by one power iteration."""
    mixes = np.random.default_rng(0).standard_normal((AXES, len(rows)), np.float32)
    return qr(((rows @ (mixes @ rows).T).T @ rows).T, mode="economic", check_finite=False)[0]


class _Folds:
    """The rows as each fold sees them: standardised by its own training rows."""

    def __init__(self, values: Floats, codes: Indices, training: Flags, budget: Budget) -> None:
        self._budget, classes = budget, int(codes.max()) + 1
        self.truth = (codes == np.arange(classes == 2, classes)[:, None]).astype(np.float32)
        # This shift and these powers of two only bring the values into range for single precision.
        low, middle, high = np.sort(values[np.arange(15) * len(values) // 15], axis=0)[3::4]
        self._origin = np.where(np.abs(middle) > 30 * (high - low), middle, 0)
        sizes = np.maximum(values.max(axis=0) - self._origin, self._origin - values.min(axis=0))
        usable = (sizes > 1e-300) & (sizes < np.inf)
        self._origin[~usable] = 0
        self._units = np.where(usable, np.ldexp(1.0, -np.frexp(sizes)[1]), 0)
        self._rows = np.empty(values.shape, np.float32)
        np.multiply(
            values - self._origin if self._origin.any() else values, self._units, self._rows
        )
        self._rows[:, ~usable] = 0
        parts = zip(*(_describe(self._rows[rows], budget) for rows in training), strict=True)
        centres, scales, axes, variances = (np.array(part)[:, None] for part in parts)
        self._centres, self._scales = centres[:, None], scales[:, None]
        self._axes, self._variances = axes, variances[:, None]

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
        inverses = 1 / (curvature * self._variances + ridge)
        normal, minor = gradient[..., :-1], inverses[..., :1]
        major = (normal @ self._axes.swapaxes(-1, -2) * (inverses - minor)) @ self._axes
        return np.concatenate([minor * normal + major, gradient[..., -1:] / curvature], axis=-1)

    def fit(
        self, learnt: Flags, ridge: Singles, weights: Singles, scores: Singles, tolerance: float
    ) -> tuple[Singles, Singles]:
        """Improve the weights and their scores, by preconditioned conjugate gradients.

        Each fit minimises the logistic loss on its `learnt` rows, with a ridge penalty on all
        weights but the offsets.
        """
        is_active, counts = learnt.any(axis=-1, keepdims=True), learnt.astype(np.float32)
        truth, shares = self.truth * counts, _shares(scores) * counts
        curvature = _dot(shares, 1 - shares) / len(self.truth) + 1e-3
        penalty = ridge * (np.arange(weights.shape[-1]) < weights.shape[-1] - 1)
        slopes, direction = shares - truth, np.zeros_like(weights)
        last_step, last_size = direction, np.full_like(curvature, np.inf)
        for _ in range(MAX_STEPS):
            self._budget.check()
            gradient = self._gradient(slopes * is_active) + penalty * weights
            step = self._precondition(gradient, curvature, ridge)
            momentum = np.maximum(_dot(gradient, step - last_step) / last_size, 0)
            direction = (momentum * direction - step) * is_active
            last_step, last_size = step, _dot(gradient, step) + 1e-20
            # Take Newton's step along the line, and halve it while the loss rises steeply there.
            rates, pull = self.scores(direction), penalty * direction
            moved = shares * rates
            means = moved.sum(axis=-2, keepdims=True)
            bend = _dot(moved, rates) - _dot(means, means) + _dot(pull, direction)
            descent = -_dot(gradient, direction)
            length = descent / np.maximum(bend, 1e-20)
            for _ in range(MAX_HALVINGS):
                tried, tried_scores = weights + length * direction, scores + length * rates
                shares = _shares(tried_scores) * counts
                slopes = shares - truth
                rise = _dot(slopes, rates) + _dot(pull, tried)
                if not (is_too_far := length * rise > length * descent / 2).any():
                    break
                length = np.where(is_too_far, length / 2, length)
            weights, scores = tried, tried_scores
            size = _dot(slopes, slopes) + _dot(penalty * weights, weights)
            if not (is_active := is_active & (length * descent > tolerance * size)).any():
                break
        return weights, scores


def _inner_folds(codes: Indices, groups: Indices, training: Flags, fits: int) -> Flags:
    """For each fit of one fold, the training rows that it sets aside."""
    inner = np.full(len(codes), -1)
    own_groups = np.unique(groups[training], return_inverse=True)[1]
    inner[training] = deal(own_groups, codes[training], DEFAULT_FOLDS, seed=0)
    return inner == np.arange(fits)[:, None, None]


def fit_planes(
    values: Floats, codes: Indices, groups: Indices, training: Flags, budget: Budget
) -> Floats:
    """For each row of `training`, a classifier: a row of weights and an offset for each class.

    The penalty falls for as long as that lowers the squared error on training rows that are set
    aside. The final fit takes a geometric mean of the penalties tried, in which each mistake on
    those rows divides a penalty's weight by e. That varies less by chance than the best one does.
    """
    folds = _Folds(values, codes, training, budget)
    most = DEFAULT_FOLDS if len(values) > values.shape[1] else MAX_WIDE_FITS
    fits = min(math.ceil(DEFAULT_FOLDS * ENOUGH_ASIDE / len(values)), most)
    aside = np.array([_inner_folds(codes, groups, rows, fits) for rows in training])
    learnable = training[:, None, None]
    weights = np.zeros((*aside.shape[:2], len(folds.truth), values.shape[1] + 1), np.float32)
    scores = np.zeros((*weights.shape[:-1], len(codes)), np.float32)
    path, mistakes = [], []
    last_error = np.full((len(training), 1, 1, 1), np.inf)
    is_falling = np.ones(last_error.shape, bool)
    for ridge in RIDGES.astype(np.float32):
        learnt = learnable & ~aside & is_falling
        weights, scores = folds.fit(learnt, ridge, weights, scores, TRIAL_TOLERANCE)
        guesses = scores.argmax(axis=-2, keepdims=True) if len(folds.truth) > 1 else scores > 0
        wrong = (aside & (guesses != codes)).sum(axis=(1, 3), keepdims=True)
        mistakes.append(np.where(is_falling, wrong, np.inf))
        path.append(weights.mean(axis=1, keepdims=True))
        misses = (_shares(scores) - folds.truth) * aside
        error = _dot(misses, misses).sum(axis=1, keepdims=True)
        is_falling, last_error = is_falling & (error < last_error), error
        if not is_falling.any():
            break
    votes = np.exp(np.min(mistakes, axis=0) - mistakes)
    votes = (votes / votes.sum(axis=0)).astype(np.float32)
    ridges = np.exp(np.tensordot(np.log(RIDGES[: len(votes)]), votes, 1)).astype(np.float32)
    start = (votes * path).sum(axis=0)
    final = folds.fit(learnable, ridges, start, folds.scores(start), FINAL_TOLERANCE)[0]
    planes = np.nan_to_num(folds.planes(final)[:, 0], posinf=0, neginf=0)
    return planes if len(folds.truth) > 1 else np.concatenate([0 * planes, planes], axis=1)
