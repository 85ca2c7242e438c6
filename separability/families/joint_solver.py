"""Searches over network widths for more than two classes, by the joint verdict."""

import numpy as np

from separability.families.kesler import JointSearch
from separability.families.multiclass import decide_classes
from separability.points import Indices, Points
from separability.points.arithmetic import ieee_arithmetic
from separability.solver import Verdict
from separability.solver.propose.proposal import Proposal
from separability.solver.prove.separator import least_leads
from separability.solver.warm_start import WarmStartSolver
from separability.support.budget import Budget

_MAX_FIT_STEPS = 200


class JointSolver(WarmStartSolver):
    """A `WarmStartSolver` whose verdict is whether one linear classifier gets every row right.

    `codes` gives each row's class, counted from 0, and every class must have a row.
    """

    def __init__(self, codes: Indices, budget: Budget) -> None:
        self._codes, self._budget = codes, budget

    def _propose(self, points: Points) -> None:
        return None

    def _prove(self, points: Points, proposal: Proposal | None) -> Verdict:
        return decide_classes(points, self._codes, budget=self._budget, joint_only=True).joint


@ieee_arithmetic()
def joint_rows_right(features: Points, codes: Indices) -> int:
    """How many rows a fitted classifier is proved to get right, or the size of the largest class if
    that is more.
    """
    search = JointSearch(features, codes, True, Budget())
    search.descend(_MAX_FIT_STEPS)
    runs = least_leads(features, codes, search.planes, Budget())
    right = sum(np.count_nonzero(leads.min(axis=1) > 0) for _, leads in runs)
    return int(max(right, np.bincount(codes).max()))
