"""Held-out accuracy: test a logistic regression exactly on each fold, after a fit on the rest."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from separability.points import Floats, Indices, Points, SubsetPoints, dense
from separability.points.arithmetic import ieee_arithmetic
from separability.questions.intervals import binomial_interval
from separability.questions.splits import DEFAULT_FOLDS, NEVER_HELD_OUT, Split, deal
from separability.solver.propose.proposal import ScaledRows
from separability.solver.prove.proofs import Plane
from separability.solver.prove.separator import least_leads
from separability.support.budget import Budget

RIDGES = 1.5, 0.5, 0.15, 0.03, 3e-3, 1e-4
"""The penalties that are tried, for standardised columns that give rows a length of about 1."""
MIN_GAIN = 0.002
"""A smaller penalty is taken only if it lowers the mean loss on unseen rows by this much."""
_STOPPING = {"ftol": 1e-4, "maxiter": 100}
_SCALES = 1, 1.3, 1.7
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


def _log_loss(weights: Floats, rows: Floats, codes: Indices) -> tuple[float, Floats]:
    """The logistic loss, and its derivatives by the scores. `weights` has a row for each score.

    With two classes there is one row of weights, and the first class has the score 0.
    """
    scores = (weights.astype(rows.dtype) @ rows.T).astype(float)
    if len(weights) == 1:
        scores = np.vstack([np.zeros_like(scores), scores])
    scores -= scores.max(axis=0)
    shares, own = np.exp(scores), (codes, np.arange(len(codes)))
    totals = shares.sum(axis=0)
    shares /= totals
    shares[own] -= 1
    return float((np.log(totals) - scores[own]).sum()), shares[-len(weights) :]


def _fit(rows: Floats, codes: Indices, ridge: float, start: Floats, budget: Budget) -> Floats:
    """Minimise the logistic loss, with a ridge penalty on all weights but the offsets."""
    from scipy.optimize import minimize

    def objective(flat: Floats) -> tuple[float, Floats]:
        budget.check()
        weights = flat.reshape(start.shape)
        loss, slopes = _log_loss(weights, rows, codes)
        pull = ridge * weights
        pull[:, -1] = 0
        gradient = slopes.astype(rows.dtype) @ rows + pull
        return loss + float(pull.ravel() @ flat) / 2, gradient.ravel()

    found = minimize(objective, start.ravel(), jac=True, method="L-BFGS-B", options=_STOPPING)
    return np.reshape(found.x, start.shape)


def _fit_planes(
    values: Floats, codes: Indices, groups: Indices, classes: int, budget: Budget
) -> Floats:
    """A logistic regression, as a row of weights and an offset for each class.

    The penalty falls for as long as that helps on a fifth of these groups, which is set aside. So
    the rows that are tested later play no part in choosing it.
    """
    scaled = ScaledRows(values, np.ones(len(codes), np.int8))
    rows: Any = scaled.rows.astype(np.float32)  # twice as fast, and precise enough for a classifier
    aside = deal(np.unique(groups, return_inverse=True)[1], codes, DEFAULT_FOLDS, seed=0) == 0
    learnt, unseen = (rows[~aside], codes[~aside]), (rows[aside], codes[aside])
    best = np.zeros((1 if classes == 2 else classes, rows.shape[1]))
    least, chosen = np.inf, RIDGES[0]
    for ridge in RIDGES:
        weights = _fit(*learnt, ridge, best, budget)
        # A large penalty makes the scores timid, which raises the loss but costs no accuracy.
        loss = min(_log_loss(scale * weights, *unseen)[0] for scale in _SCALES) / aside.sum()
        if not loss < least - MIN_GAIN:
            break
        best, least, chosen = weights, loss, ridge
    planes = np.zeros((classes, values.shape[1] + 1))
    planes[-len(best) :] = list(map(scaled.coefficients, _fit(rows, codes, chosen, best, budget)))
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
    count, sizes = int(tested.sum()), np.bincount(split.groups[tested])
    return HeldOut(right, count, count**2 // int(sizes @ sizes))
