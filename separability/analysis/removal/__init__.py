"""The fewest rows whose removal leaves separable data, as a proved bracket.

The problem is NP-hard. A hyperplane gives the upper end: the rows that it misses. Overlaps give the
lower end, since each must lose a row.
"""

from contextlib import suppress

import numpy as np

from separability.analysis.problem import Balanced, Problem
from separability.analysis.removal.branching import BranchAndCut
from separability.analysis.removal.identical import identical_groups
from separability.analysis.removal.planes import Planes
from separability.analysis.removal.search import Removal
from separability.budget import Budget, LimitReached

__all__ = ["Removal", "fewest_rows"]


def fewest_rows(problem: Problem, overlap: Balanced, budget: Budget) -> Removal:
    """Narrow the bracket until it closes or the budget, which must be finite, runs out."""
    removal = Removal(problem, overlap)
    with suppress(LimitReached):
        removal.identical = identical_groups(problem, budget)
    with np.errstate(all="ignore"):
        planes, tree = Planes(removal), BranchAndCut(removal)
        # Each stage may take this share of the time that is left.
        for stage, share in (
            (planes.anneal, 0.4),
            (removal.pack, 0.6),
            (planes.restore, 0.1),
            (tree.run, 0.2),
            (planes.exchange, 0.35),
            (tree.run, 1),
        ):
            if not removal.is_closed:
                with suppress(LimitReached):
                    budget.check(f"between {removal.lower:,} and {removal.upper:,} rows must go")
                    stage(Budget(share * budget.remaining, budget.listener))
    return removal
