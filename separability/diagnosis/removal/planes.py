"""The upper bound: propose, in floats, hyperplanes that misclassify few rows.

The search counts the errors of each proposal exactly, so nothing here needs to be accurate.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import partial

import highspy
import numpy as np
from scipy import optimize, sparse, special

from separability.diagnosis.removal.search import RemovalSearch
from separability.families.signed import Strict, whole_numbers
from separability.points import Floats, Indices, Matrix, dense
from separability.points.rows import spread_sample
from separability.solver.propose.hinge import hinge_proposals
from separability.solver.propose.whitening import MAX_DENSIFIED_ENTRIES, Whitening
from separability.support.budget import Budget

_MAX_DENSE_ENTRIES = 20_000_000
"""Dense data with more entries is sampled, except for the last steps of the logistic fit."""
_MAX_HINGE_COLUMNS = 1000
"""With more columns, the hinge loss would take longer than its share of the search."""
_FREE_ROWS = 250
"""The mixed-integer program may misclassify any of this many rows nearest to the hyperplane."""
_FIXED_ROWS = 750
"""It must keep this many of the next nearest rows on their correct side."""
_CLEARANCE = 1e-4
"""The margin that it must give a row to count it as correct."""
_MAX_PROGRAM_SECONDS = 30
_LOGISTIC_STEPS, _SIGMOID_STEPS = 200, 30
_LOGISTIC_RIDGE = 1e-9

_Loss = Callable[[Matrix, Floats], tuple[float, Floats]]


class Planes:
    """The signed rows in well-scaled coordinates, and the best direction found in them."""

    def __init__(self, search: RemovalSearch, budget: Budget) -> None:
        self.search, problem = search, search.problem
        signed, self.chosen = problem.signed, problem.all_rows
        if not signed.sparse:
            self.chosen = spread_sample(
                self.chosen, max(_MAX_DENSE_ENTRIES // signed.shape[1], 1000)
            )
        rows = _finite(signed.floats(self.chosen))
        self._scaling = _centring_and_scaling(rows)
        self.rows: Matrix = rows @ self._scaling
        self._space: Whitening | None = None
        stays_sparse = signed.sparse and math.prod(rows.shape) > MAX_DENSIFIED_ENTRIES
        if not stays_sparse and abs(self.rows).max() > 1e-300:
            self._space = Whitening(self.rows, budget)
            self.rows = self._space.rows(slice(None))
        self.best = np.zeros(self.rows.shape[1])
        self.fewest = len(self.chosen)

    def _coefficients(self, direction: Floats) -> Floats:
        """Convert a direction for `rows` to one in the data's own columns."""
        return self._scaling @ (direction if self._space is None else self._space.lift(direction))

    def _offer(self, direction: Floats, budget: Budget) -> None:
        coefficients = self._coefficients(direction)
        if np.isfinite(coefficients).all():
            entries = dict(enumerate(map(Fraction, coefficients.tolist())))
            self.search.offer(whole_numbers(entries), budget)

    def _consider(self, direction: Floats, budget: Budget) -> None:
        """Offer the direction to the search, if in floats it is the best so far."""
        misses = int(np.count_nonzero(~(self.rows @ direction > 0)))
        if misses < self.fewest:
            self.best, self.fewest = direction, misses
            self._offer(direction, budget)

    def _improve(self, loss: _Loss, start: Floats, ridge: float, budget: Budget) -> Floats:
        """Minimise a loss on the chosen rows, and consider the result."""
        steps = _LOGISTIC_STEPS if loss is _logistic else _SIGMOID_STEPS
        found = _minimise(partial(loss, self.rows), start, ridge, steps, budget)
        self._consider(found, budget)
        return found

    def fit_logistic(self, budget: Budget) -> None:
        """Fit a logistic regression, and improve on its errors with a loss that is bounded."""
        fit = self._improve(_logistic, self.best, _LOGISTIC_RIDGE, budget)
        self._improve(_sigmoid, fit, 1, budget)
        signed, space = self.search.problem.signed, self._space
        if len(self.chosen) == signed.shape[0] or space is None or not space.is_whitened:
            return

        def loss_of_all_rows(direction: Floats) -> tuple[float, Floats]:
            coefficients = self._coefficients(direction)
            parts = signed.scan(partial(_logistic_of_block, coefficients))
            total, gradient = map(sum, zip(*parts, strict=True))
            return total, space.row(gradient @ self._scaling)

        fit = _minimise(loss_of_all_rows, fit, _LOGISTIC_RIDGE, _LOGISTIC_STEPS, budget)
        self._offer(fit, budget)

    def fit_hinge(self, budget: Budget) -> None:
        """Consider the hyperplane of least hinge loss, which gives each class the same weight."""
        if self.rows.shape[1] <= _MAX_HINGE_COLUMNS and abs(self.rows).max() > 1e-300:
            signs, space = self.search.problem.signs[self.chosen], Whitening(self.rows, budget)
            weights = 1 / np.where(signs > 0, np.sum(signs > 0), np.sum(signs < 0))
            proposal = next(hinge_proposals(space, weights, signs, budget))
            self._consider(space.lift(proposal.direction), budget)

    def anneal(self, budget: Budget) -> None:
        """From the best direction, minimise ever steeper sigmoids, which tend to the error count.

        A smaller ridge lets the direction grow, and so makes the sigmoid steeper.
        """
        direction = self.best
        for ridge in (1, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5):
            direction = self._improve(_sigmoid, direction, ridge, budget)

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
            found = budget.call(_fewest_misses, *arguments, expected_seconds=seconds)
            self._consider(found, budget)
            if self.fewest == before:
                return

    def restore(self, budget: Budget) -> None:
        """Put back each misclassified row in turn, if the kept rows stay separable with it."""
        search = self.search
        for row in search.rows.tolist():
            if row in search.rows and not search.is_closed:
                kept = np.setdiff1d(search.problem.all_rows, search.rows[search.rows != row])
                outcome = search.problem.separate(budget, kept)
                if isinstance(outcome, Strict):
                    search.offer(outcome.vector, budget)


def _finite(rows: Matrix) -> Matrix:
    """The rows, with 0 for each entry that has overflowed."""
    if isinstance(rows, np.ndarray):
        return np.nan_to_num(rows, posinf=0, neginf=0)
    return sparse.csr_array((_finite(rows.data), rows.indices, rows.indptr), rows.shape, copy=True)


def _centring_and_scaling(rows: Matrix) -> Matrix:
    """A sparse matrix that gives each column of the signed rows a mean square near 1.

    A column that lies far from zero, such as a timestamp, is nearly a multiple of the intercept's,
    and whitening would drop it. So that multiple is subtracted first.
    """
    sizes = abs(rows)
    low, high = dense(sizes.min(axis=0)).ravel(), dense(sizes.max(axis=0)).ravel()
    units = np.where(high > 1e-300, 1 / high, 0)
    change = sparse.diags_array(units, format="lil")
    distant = np.flatnonzero(low * units > 0.999)
    if len(distant) > 1:
        first = dense(rows[:1]).ravel()
        intercept = distant[(low * units)[distant].argmax()]
        others = distant[distant != intercept]
        change[intercept, others] = -(first * units)[others] / first[intercept]
    squares = dense(((rows @ change.tocsr()) ** 2).mean(axis=0)).ravel()
    return change.tocsr() @ sparse.diags_array(np.where(squares > 1e-30, squares**-0.5, 0))


def _logistic(rows: Matrix, direction: Floats) -> tuple[float, Floats]:
    """The logistic loss and its gradient."""
    margins = rows @ direction
    return -special.log_expit(margins).sum(), -special.expit(-margins) @ rows


def _logistic_of_block(direction: Floats, start: int, rows: Matrix) -> tuple[float, Floats]:
    return _logistic(_finite(rows), direction)


def _sigmoid(rows: Matrix, direction: Floats) -> tuple[float, Floats]:
    """A smooth count of the misclassified rows, and its gradient."""
    wrong = special.expit(-(rows @ direction))
    return wrong.sum(), (wrong * (wrong - 1)) @ rows


def _minimise(
    loss: Callable[[Floats], tuple[float, Floats]],
    start: Floats,
    ridge: float,
    steps: int,
    budget: Budget,
) -> Floats:
    """Minimise a loss plus a ridge penalty, by this many steps of L-BFGS at most."""

    def penalised(direction: Floats) -> tuple[float, Floats]:
        budget.check()
        total, gradient = loss(direction)
        return total + ridge / 2 * float(direction @ direction), gradient + ridge * direction

    options = {"maxiter": steps}
    return optimize.minimize(penalised, start, method="L-BFGS-B", jac=True, options=options).x


def _fewest_misses(rows: Matrix, free: int, start: Floats, seconds: float) -> Floats:
    """A direction near `start` that misses few of the first `free` rows, and none of the others.

    This is the big-M program: each free row has a binary variable, which costs 1 and relaxes the
    row's constraint by the most that any direction in the box around `start` could need.
    """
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
