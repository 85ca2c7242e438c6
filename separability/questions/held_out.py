"""Held-out accuracy: test a linear classifier exactly on each fold, after a fit on the others."""

from dataclasses import dataclass

import numpy as np

from separability.points import Floats, Indices, Points, SubsetPoints, dense
from separability.points.arithmetic import ieee_arithmetic
from separability.points.base import as_signs
from separability.questions.intervals import binomial_interval
from separability.questions.splits import NEVER_HELD_OUT, Split
from separability.solver.propose.newton import SquaredHinge
from separability.solver.propose.proposal import Proposal, propose_plane
from separability.solver.prove.proofs import Plane
from separability.solver.prove.separator import least_leads
from separability.support.budget import Budget

RIDGE = 0.1
"""The ridge penalty, for standardised columns that are scaled to give rows a length of about 1."""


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


def _squared_hinge(rows: Floats, start: Floats | None, budget: Budget) -> Proposal:
    """Minimise the penalised squared hinge loss on signed rows, by Newton's method."""
    hinge = SquaredHinge(rows, start)
    hinge.warm_up(RIDGE, budget)
    steps = hinge.steps(RIDGE, budget)
    while next(steps, 0) > 0.01:
        pass
    return Proposal(hinge.direction)


def _fit_planes(values: Floats, codes: Indices, classes: int, budget: Budget) -> Floats:
    """Fit each class against the rest. Returns a row of weights and an offset for each class.

    With two classes one fit is enough, and the first class keeps the score 0.
    """
    planes = np.zeros((classes, values.shape[1] + 1))
    for code in [1] if classes == 2 else range(classes):
        signs = as_signs(codes == code)
        planes[code] = propose_plane(_squared_hinge, values, signs, None, budget).direction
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
    for fold in np.unique(split.folds[tested]):
        rows, others = np.flatnonzero(split.folds == fold), split.folds != fold
        planes = _fit_planes(values[others], codes[others], int(codes.max()) + 1, budget)
        right += count_right(SubsetPoints(points, rows), codes[rows], planes, budget)
    count, sizes = int(tested.sum()), np.bincount(split.groups[tested])
    return HeldOut(right, count, count**2 // int(sizes @ sizes))
