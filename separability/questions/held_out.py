"""Held-out accuracy: test a logistic regression exactly on each fold, after a fit on the rest."""

from dataclasses import dataclass

import numpy as np

from separability.points import Floats, Indices, Points, SubsetPoints, dense
from separability.points.arithmetic import ieee_arithmetic
from separability.questions.intervals import binomial_interval
from separability.questions.logistic import fit_planes, trial_fits
from separability.questions.splits import NEVER_HELD_OUT, Split, effective_count
from separability.solver.prove.proofs import Plane
from separability.solver.prove.separator import least_leads
from separability.support.budget import Budget

_FOLDS_AT_ONCE, _ENTRIES_AT_ONCE = 5, 10**7
"""Folds are fitted together until they have so many scores and weights, which bounds the memory."""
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
    folds = np.unique(split.folds[tested])
    entries = trial_fits(*values.shape) * (int(codes.max()) + 1) * sum(values.shape)
    at_once = min(_ENTRIES_AT_ONCE // entries + 1, _FOLDS_AT_ONCE)
    for first in range(0, len(folds), at_once):
        training = split.folds != folds[first : first + at_once, None]
        classifiers = fit_planes(values, codes, split.groups, training, budget)
        classifiers[:, 0, -1] += _TIE_BREAK  # where no column varies, guess a class
        for rows, planes in zip(map(np.flatnonzero, ~training), classifiers, strict=True):
            right += count_right(SubsetPoints(points, rows), codes[rows], planes, budget)
    return HeldOut(right, int(tested.sum()), effective_count(split.groups[tested]))
