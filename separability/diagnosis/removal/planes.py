"""The upper bound: propose, in floats, hyperplanes that misclassify few rows.

The search counts the errors of each proposal exactly, so nothing here needs to be accurate.
"""

from fractions import Fraction

import highspy
import numpy as np
from scipy import optimize, sparse, special

from separability.diagnosis.removal.search import RemovalSearch
from separability.families.signed import Strict, whole_numbers
from separability.points import Floats, Indices, Matrix
from separability.points.rows import spread_sample
from separability.solver.propose.hinge import hinge_proposals
from separability.solver.propose.whitening import Whitening
from separability.support.budget import Budget

_MAX_DENSE_ENTRIES = 20_000_000
"""Dense data with more entries is sampled."""
_MAX_HINGE_COLUMNS = 1000
"""With more columns, the hinge loss would take longer than its share of the search."""
_FREE_ROWS = 250
"""The mixed-integer program may misclassify any of this many rows nearest to the hyperplane."""
_FIXED_ROWS = 750
"""It must keep this many of the next nearest rows on their correct side."""
_CLEARANCE = 1e-4
"""The margin that it must give a row to count it as correct."""
_MAX_PROGRAM_SECONDS = 30


class Planes:
    """The signed rows in well-scaled coordinates, and the best direction found in them."""

    def __init__(self, search: RemovalSearch, budget: Budget) -> None:
        self.search, problem = search, search.problem
        signed, self.chosen = problem.signed, problem.all_rows
        if not signed.sparse:
            self.chosen = spread_sample(
                self.chosen, max(_MAX_DENSE_ENTRIES // signed.shape[1], 1000)
            )
        rows = signed.floats(self.chosen)
        if signed.sparse:
            rows = rows.copy()
            rows.data = np.nan_to_num(rows.data, posinf=0, neginf=0)
        else:
            rows = np.nan_to_num(rows, posinf=0, neginf=0)
        self._space = Whitening(rows, budget) if abs(rows).max() > 1e-300 else None
        self.rows: Matrix = rows if self._space is None else self._space.rows(slice(None))
        self.best = np.zeros(self.rows.shape[1])
        self.fewest = len(self.chosen)

    def _consider(self, direction: Floats, budget: Budget) -> None:
        """Offer the direction to the search, if in floats it is the best so far."""
        misses = int(np.count_nonzero(~(self.rows @ direction > 0)))
        coefficients = direction if self._space is None else self._space.lift(direction)
        if misses < self.fewest and np.isfinite(coefficients).all():
            self.best, self.fewest = direction, misses
            entries = dict(enumerate(map(Fraction, coefficients.tolist())))
            self.search.offer(whole_numbers(entries), budget)

    def _minimise(self, start: Floats, bounded: bool, ridge: float, budget: Budget) -> Floats:
        """Minimise the logistic loss or, if `bounded`, a sigmoid, and consider the result."""

        def loss(direction: Floats) -> tuple[float, Floats]:
            budget.check()
            margins = self.rows @ direction
            wrong = special.expit(-margins)
            total = wrong.sum() if bounded else -special.log_expit(margins).sum()
            slopes = wrong * (1 - wrong) if bounded else wrong
            return total + ridge / 2 * direction @ direction, ridge * direction - slopes @ self.rows

        options = {"maxiter": 30 if bounded else 200}
        found: Floats = optimize.minimize(loss, start, (), "L-BFGS-B", True, options=options).x
        self._consider(found, budget)
        return found

    def fit_logistic(self, budget: Budget) -> None:
        """Fit a logistic regression, and improve on its errors with a loss that is bounded."""
        self._minimise(self._minimise(self.best, False, 1e-4, budget), True, 1, budget)

    def fit_hinge(self, budget: Budget) -> None:
        """Consider the hyperplane of least hinge loss, which gives each class the same weight."""
        if self._space is not None and self._space.width <= _MAX_HINGE_COLUMNS:
            signs = self.search.problem.signs[self.chosen]
            weights = 1 / np.where(signs > 0, np.sum(signs > 0), np.sum(signs < 0))
            proposal = next(hinge_proposals(self._space, weights, signs, budget))
            self._consider(proposal.direction, budget)

    def anneal(self, budget: Budget) -> None:
        """From the best direction, minimise ever steeper sigmoids, which tend to the error count.

        A smaller ridge lets the direction grow, and so makes the sigmoid steeper.
        """
        direction = self.best
        for ridge in (1, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5):
            direction = self._minimise(direction, True, ridge, budget)

    def exchange(self, budget: Budget) -> None:
        """Improve the best hyperplane by mixed-integer programs on nearby rows, until one fails."""
        while not self.search.is_closed and self.best.any():
            direction = self.best / np.linalg.norm(self.best)
            margins = self.rows @ direction
            order = np.argsort(np.abs(margins))
            free, far = order[:_FREE_ROWS], order[_FREE_ROWS:]
            near: Indices = np.concatenate([free, far[margins[far] > 0][:_FIXED_ROWS]])
            seconds = min(0.8 * budget.remaining, _MAX_PROGRAM_SECONDS)
            arguments = sparse.csr_array(self.rows[near]), len(free), direction, seconds
            before = self.fewest
            self._consider(
                budget.call(_fewest_misses, *arguments, expected_seconds=seconds), budget
            )
            if self.fewest == before:
                return

    def restore(self, budget: Budget) -> None:
        """Put back, one at a time, each missed row that the others can be separated with."""
        search = self.search
        for row in search.rows.tolist():
            if row in search.rows and not search.is_closed:
                kept = np.setdiff1d(search.problem.all_rows, search.rows[search.rows != row])
                outcome = search.problem.separate(budget, kept)
                if isinstance(outcome, Strict):
                    search.offer(outcome.vector, budget)


def _fewest_misses(rows: Matrix, free: int, start: Floats, seconds: float) -> Floats:
    """A direction near `start` that misses few of the first `free` rows, and none of the others."""
    count, size = rows.shape
    reach, margins = 1 / np.sqrt(size), rows @ start
    worst = np.maximum(_CLEARANCE - margins + reach * abs(rows).sum(axis=1), 0)[:free]
    switches = sparse.diags_array(worst, shape=(count, free))
    matrix = sparse.hstack([rows, switches], format="csr")
    highs = highspy.Highs()
    highs.silent()
    highs.setOptionValue("time_limit", seconds)
    highs.addVars(size, start - reach, start + reach)
    highs.addVars(free, np.zeros(free), np.ones(free))
    binaries = np.arange(size, size + free, dtype=np.int32)
    highs.changeColsCost(free, binaries, np.ones(free))
    highs.changeColsIntegrality(free, binaries, np.ones(free, np.uint8))
    ends = np.full(count, _CLEARANCE), np.full(count, np.inf)
    highs.addRows(count, *ends, matrix.nnz, matrix.indptr[:-1], matrix.indices, matrix.data)
    known = np.append(start, margins[:free] < _CLEARANCE)
    highs.setSolution(len(known), np.arange(len(known), dtype=np.int32), known)
    highs.run()
    return np.resize(highs.getSolution().col_value, size)
