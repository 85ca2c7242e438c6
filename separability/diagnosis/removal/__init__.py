"""The fewest rows whose removal leaves separable data, as a proved bracket.

The problem is NP-hard. Any hyperplane gives an upper bound, the number of rows that it
misclassifies; `planes.py` looks for good ones. An overlap is a set of rows that cannot be
separated, so at least one of them must go. Many overlaps give a lower bound, which `branching.py`
raises. Separated rows are in no overlap, and so take no part in the search.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from separability.diagnosis.blocks import KnownMultipliers
from separability.diagnosis.removal.branching import BranchAndCut
from separability.diagnosis.removal.planes import Planes
from separability.diagnosis.removal.search import RemovalSearch
from separability.diagnosis.separation import Separation
from separability.evidence.diagnosis import RemovalEvidence
from separability.evidence.vectors import Vector, combine
from separability.families.signed import Problem, signs_along
from separability.points import Indices
from separability.points.rows import identical_groups
from separability.support.budget import Budget, LimitReached


@dataclass(frozen=True)
class Removal:
    """A finished search on the rows that are not separated. Its row i is row `others[i]`."""

    separation: Separation
    others: Indices
    search: RemovalSearch

    @property
    def rows(self) -> Indices:
        """The smallest set of rows to remove that was found."""
        return self.others[self.search.rows]

    @property
    def identical(self) -> list[Indices]:
        """The groups of equal rows that have both labels."""
        return [self.others[group] for group in self.search.identical]

    def evidence(self, source_rows: Sequence[int], budget: Budget) -> RemovalEvidence:
        """The proof of both ends, in which signed row i has the number `source_rows[i]`."""
        proof = self.search.evidence(budget)
        names = [source_rows[i] for i in self.others.tolist()]
        return replace(
            proof,
            rows=tuple(names[i] for i in proof.rows),
            separator=self._whole_separator(budget),
            overlaps=tuple({names[i]: w for i, w in each.items()} for each in proof.overlaps),
            cases=tuple(names[case] if isinstance(case, int) else case for case in proof.cases),
            identical=tuple(tuple(names[i] for i in group) for group in proof.identical),
        )

    def _whole_separator(self, budget: Budget) -> Vector:
        """Extend the search's hyperplane to the separated rows, which the search did not see.

        Adding a large multiple of the weak separator puts those rows on their side, and leaves
        the other rows unchanged.
        """
        vector, factor = self.search.separator, 1 << 64
        if len(self.separation.rows):
            separated = self.separation.problem.signed.take(self.separation.rows)
            while signs_along(separated, vector, budget).min() <= 0:
                vector = combine([(1, self.search.separator), (factor, self.separation.vector)])
                factor *= factor
        return vector


def fewest_rows(
    separation: Separation, first_fit: Budget, narrowing: Callable[[], Budget]
) -> Removal:
    """Narrow the bracket until it closes or the time runs out.

    The search begins with a logistic fit, which may take as long as `first_fit` allows. So a busy
    machine does not leave the upper bound worse than that fit's errors. Only then does it call
    `narrowing` for the budget of all other stages, which must be finite.

    The separation must not be complete, and its problem must have no equalities.
    """
    problem = separation.problem
    others = np.setdiff1d(problem.all_rows, separation.rows, assume_unique=True)
    if len(separation.rows):
        problem = Problem(problem.points.take(others), problem.signs[others], problem.intercept)
    # The search starts from the separation's first overlap, with its rows numbered as in `others`.
    first = separation.layers[0]
    if isinstance(first, KnownMultipliers):
        rows = np.searchsorted(others, first.rows).tolist()
        first = KnownMultipliers(dict(zip(rows, first.known.values(), strict=True)))
    else:
        first = replace(first, names=np.searchsorted(others, first.names))
    search = RemovalSearch(problem, first)
    # Identical rows are always reported, and take only one pass, so they get no time limit.
    search.identical = identical_groups(problem.points, problem.signs, Budget())
    with np.errstate(all="ignore"), suppress(LimitReached):
        planes, tree = Planes(search, first_fit), BranchAndCut(search)
        if not search.is_closed:
            with suppress(LimitReached):
                planes.fit_logistic(first_fit)
        budget = narrowing()
        # Each stage may take this share of the time that is left.
        for stage, share in (
            (planes.fit_hinge, 0.2),
            (planes.anneal, 0.4),
            (search.discard, 0.3),
            (search.pack, 0.6),
            (planes.restore, 0.1),
            (tree.run, 0.2),
            (planes.exchange, 0.35),
            (tree.run, 1),
        ):
            if not search.is_closed:
                with suppress(LimitReached):
                    budget.check(f"between {search.lower:,} and {search.upper:,} rows must go")
                    stage(Budget(share * budget.remaining, budget.listener))
    return Removal(separation, others, search)
