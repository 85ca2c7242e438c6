"""Held-out accuracy: test a logistic regression exactly on each fold, after a fit on the rest."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from separability.points import Floats, Indices, Points, SubsetPoints, dense
from separability.points.arithmetic import ieee_arithmetic
from separability.questions.intervals import binomial_interval
from separability.questions.splits import (
    DEFAULT_FOLDS,
    NEVER_HELD_OUT,
    Split,
    deal,
    effective_count,
)
from separability.solver.propose.proposal import ScaledRows
from separability.solver.prove.proofs import Plane
from separability.solver.prove.separator import least_leads
from separability.support.budget import Budget

Mask = NDArray[np.bool_]

RIDGES = 1.5, 0.5, 0.15, 0.03, 5e-3, 1e-3, 1e-4
"""The penalties that are tried, for standardised columns that give rows a length of about 1."""
MIN_GAIN = 0.0005
"""A smaller penalty is taken only if it lowers the squared error on unseen rows by this much."""
ENOUGH_ASIDE, MAX_FITS = 450, 3
"""To judge a penalty, each fit sets a fifth of the rows aside, until there are enough in all."""
_STOPPING = {"ftol": 1e-4, "maxiter": 100, "maxcor": 6}
_SCALES = 1, 1.7
_TIE_BREAK = 1e-9


@dataclass(frozen=True)
class HeldOut:
    """How many held-out rows were classified correctly, over all folds."""

    right: int
    rows: int
    independent_rows: int
    """Kish's effective number of rows, if all rows of a group are right or wrong together."""

    @property
    def accuracy(self) -> float:
        """The share of the held-out rows that are right."""
        return self.right / self.rows

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval. It is approximate, since the folds' classifiers share rows."""
        right, rest = divmod(self.right * self.independent_rows, self.rows)
        return binomial_interval(right, self.independent_rows, unknown=int(rest > 0))


def _scores(weights: Floats, rows: Floats) -> Floats:
    """The scores by fit, class and row, less each row's highest.

    `weights` has a matrix for each fit. With two classes it has one row, and class 0 scores 0.
    """
    flat = weights.reshape(-1, rows.shape[1]).astype(rows.dtype)
    scores = (flat @ rows.T).astype(float).reshape(*weights.shape[:2], -1)
    if weights.shape[1] == 1:
        scores = np.concatenate([np.zeros_like(scores), scores], axis=1)
    return np.subtract(scores, scores.max(axis=1, keepdims=True), out=scores)


def _fit(
    rows: Floats, truth: Mask, learnt: Mask, ridge: float, start: Floats, budget: Budget
) -> Floats:
    """Minimise the logistic loss, with a ridge penalty on all weights but the offsets.

    `truth` marks the rows of each class, and `learnt` those of each fit. The fits are independent,
    but making them together takes far less time than making them in turn.
    """
    from scipy.optimize import minimize

    def objective(flat: Floats) -> tuple[float, Floats]:
        budget.check()
        weights = flat.reshape(start.shape)
        scores = _scores(weights, rows)
        shares = np.exp(scores)
        totals = shares.sum(axis=1)
        losses = np.log(totals) - (scores * truth).sum(axis=1)
        slopes = (shares / totals[:, None] - truth)[:, -start.shape[1] :] * learnt[:, None]
        pull = ridge * weights
        pull[..., -1] = 0
        gradient = (slopes.reshape(-1, len(rows)).astype(rows.dtype) @ rows).ravel() + pull.ravel()
        return float(losses[learnt].sum() + pull.ravel() @ flat / 2), gradient

    found = minimize(objective, start.ravel(), jac=True, method="L-BFGS-B", options=_STOPPING)
    return np.reshape(found.x, start.shape)


def _squared_error(scores: Floats, truth: Mask, aside: Mask) -> float:
    """Brier's score on the rows that each fit set aside. No single row can dominate it."""
    shares = np.exp(scores)
    errors = shares / shares.sum(axis=1, keepdims=True) - truth
    return float((errors**2).sum(axis=1)[aside].mean())


def _fit_planes(
    values: Floats, codes: Indices, groups: Indices, classes: int, budget: Budget
) -> Floats:
    """A logistic regression, as a row of weights and an offset for each class.

    The penalty falls for as long as that helps in a cross-validation within these rows. So the rows
    that are tested later play no part in choosing it.
    """
    scaled = ScaledRows(values, np.ones(len(codes), np.int8))
    rows: Any = scaled.rows.astype(np.float32)  # twice as fast, and precise enough for a classifier
    truth = codes == np.arange(classes)[:, None]
    folds = deal(np.unique(groups, return_inverse=True)[1], codes, DEFAULT_FOLDS, seed=0)
    fits = min(math.ceil(DEFAULT_FOLDS * ENOUGH_ASIDE / len(codes)), MAX_FITS)
    aside = folds == np.unique(folds)[:fits, None]
    best = np.zeros((len(aside), 1 if classes == 2 else classes, rows.shape[1]))
    least, chosen = np.inf, RIDGES[0]
    for ridge in RIDGES:
        weights = _fit(rows, truth, ~aside, ridge, best, budget)
        # A large penalty makes the scores timid, which raises the error but costs no accuracy.
        scores = _scores(weights, rows)
        error = min(_squared_error(scale * scores, truth, aside) for scale in _SCALES)
        if not error < least - MIN_GAIN:
            break
        best, least, chosen = weights, error, ridge
    every_row = np.ones((1, len(codes)), bool)
    (final,) = _fit(rows, truth, every_row, chosen, best.mean(axis=0, keepdims=True), budget)
    planes = np.zeros((classes, values.shape[1] + 1))
    planes[-len(final) :] = list(map(scaled.coefficients, final))
    planes[0, -1] += _TIE_BREAK  # where no column varies, guess a class and do not get all wrong
    return np.nan_to_num(planes, posinf=0, neginf=0)


def count_right(points: Points, codes: Indices, planes: Floats, budget: Budget) -> int:
    """Count the rows whose own class has the strictly highest score under `planes`.

    Rows that doubles leave in doubt are settled in integers. If the features are irrational they
    count as wrong.
    """

    def proved_winners(winners: Indices) -> Indices:
        leads = least_leads(points, winners, planes, budget)
        return np.concatenate([part.min(axis=1) > 0 for _, part in leads])

    winners = (points.floats(slice(None)) @ planes[:, :-1].T + planes[:, -1]).argmax(axis=1)
    clear = proved_winners(winners)
    right = int(np.count_nonzero(clear & (winners == codes)))
    for row in () if points.irrational else np.flatnonzero(~clear):
        budget.check()
        integers = Plane.from_floats(planes.ravel()).ratio[0].reshape(planes.shape)
        numerators, common = points.exact(np.array([row])).common()
        scores = integers[:, :-1].dot(numerators[0]) + integers[:, -1] * common
        right += int(np.count_nonzero(scores >= scores[codes[row]]) == 1)
    return right


@ieee_arithmetic()
def held_out(points: Points, codes: Indices, split: Split, budget: Budget) -> HeldOut | None:
    """Cross-validate a linear classifier. Returns None if `split` holds no row out.

    `codes` holds each row's class, numbered from 0. Raises `LimitReached` when time runs out.
    """
    tested = split.folds != NEVER_HELD_OUT
    if not tested.any():
        return None
    values, right = dense(points.floats(slice(None))), 0
    classes = int(codes.max()) + 1
    for fold in np.unique(split.folds[tested]):
        rows, others = np.flatnonzero(split.folds == fold), split.folds != fold
        planes = _fit_planes(values[others], codes[others], split.groups[others], classes, budget)
        right += count_right(SubsetPoints(points, rows), codes[rows], planes, budget)
    return HeldOut(right, int(tested.sum()), effective_count(split.groups[tested]))
