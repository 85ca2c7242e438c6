"""Fit a linear classifier on most rows, and count exactly how many of the others it gets right."""

import numpy as np

from separability.features.networks.streams import Purpose, stream
from separability.points import Floats, Indices, Points, SubsetPoints, dense
from separability.points.arithmetic import ieee_arithmetic
from separability.points.base import as_signs
from separability.solver.propose.newton import SquaredHinge
from separability.solver.propose.proposal import Proposal, propose_plane
from separability.solver.prove.proofs import Plane
from separability.solver.prove.separator import least_leads
from separability.support.budget import Budget

ONE_IN = 5
RIDGE = 0.1
"""For standardised columns, scaled so that rows have a length of about 1."""


def held_out_rows(codes: Indices, seed: int) -> Indices:
    """A fifth of the rows, taken evenly from the classes."""
    order = stream(seed, Purpose.DATA).permutation(len(codes))
    return np.sort(order[np.argsort(codes[order], kind="stable")][ONE_IN - 1 :: ONE_IN])


def _squared_hinge(rows: Floats, start: Floats | None, budget: Budget) -> Proposal:
    hinge = SquaredHinge(rows, start)
    hinge.warm_up(RIDGE, budget)
    steps = hinge.steps(RIDGE, budget)
    while next(steps, 0) > 0.01:
        pass
    return Proposal(hinge.direction)


def _scores(values: Floats, codes: Indices, classes: int, budget: Budget) -> Floats:
    """Each class against the rest. Of two classes, the first has the score 0."""
    planes = np.zeros((classes, values.shape[1] + 1))
    for code in range(classes == 2, classes):
        signs = as_signs(codes == code)
        planes[code] = propose_plane(_squared_hinge, values, signs, None, budget).direction
    return np.nan_to_num(planes, posinf=0, neginf=0)


def count_right(points: Points, codes: Indices, planes: Floats, budget: Budget) -> int:
    """The rows whose own class scores strictly highest; if irrational, those proved to."""

    def proved(winners: Indices) -> Indices:
        leads = least_leads(points, winners, planes, budget)
        return np.concatenate([part.min(axis=1) > 0 for _, part in leads])

    winners = (points.floats(slice(None)) @ planes[:, :-1].T + planes[:, -1]).argmax(axis=1)
    clear = proved(winners)
    right = int(np.count_nonzero(clear & (winners == codes)))
    for row in () if points.irrational else np.flatnonzero(~clear):
        budget.check()
        integers = Plane.from_floats(planes.ravel()).ratio[0].reshape(planes.shape)
        numerators, common = points.exact(np.array([row])).common()
        scores = integers[:, :-1].dot(numerators[0]) + integers[:, -1] * common
        right += int(np.count_nonzero(scores >= scores[codes[row]]) == 1)
    return right


@ieee_arithmetic()
def held_out_right(points: Points, codes: Indices, rows: Indices, budget: Budget) -> int:
    """How many of these rows a classifier that is fitted on the others gets right."""
    training = np.delete(dense(points.floats(slice(None))), rows, axis=0)
    planes = _scores(training, np.delete(codes, rows), int(codes.max()) + 1, budget)
    return count_right(SubsetPoints(points, rows), codes[rows], planes, budget)
