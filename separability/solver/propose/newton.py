"""Newton's method on the squared hinge loss: the engine for problems with many columns.

It minimises `ridge |w|² + Σ max(0, 1 - z_i·w)²` while the ridge falls towards 0. If the rows are
separable, w comes to separate them. If not, the slacks come to balance them. A few factorisations
take the place of thousands of pivots.
"""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np
from scipy.linalg import get_blas_funcs

from separability.points import Floats, Indices, Signs
from separability.solver.gram import cholesky, solve_factored
from separability.solver.propose.balancing import balance, balance_in_single_precision
from separability.solver.propose.proposal import Proposal, ScaledRows
from separability.support.budget import Budget

FIRST_RIDGE = 1e-2
LAST_RIDGE = 1e-13
STEPS_PER_RIDGE = 200
"""The most Newton steps at one ridge. Classes of images that barely overlap can need over 100, and
a lower ridge would only shorten the steps.
"""
WARM_UP_STEPS = 12
MIN_SINGLE_PRECISION_COLUMNS = 120
"""With more columns than this, the search begins in float32."""
BALANCED_SHARE = 1e-3
"""Once the ridge term is below this fraction of the loss, the slacks are tried as an overlap."""
SLOW_STEPS, SLOW_BALANCED_SHARE = 12, 0.01
"""After a ridge that took `SLOW_STEPS` steps, `SLOW_BALANCED_SHARE` replaces `BALANCED_SHARE`.

When many rows lie just outside the overlap, as in images, lower ridges take ever more steps, and
leave slacks that balance worse. A failed try costs about as much as those steps did.
"""
DUAL_COLUMNS, DUAL_SHARE = 200, 0.6
"""With at least this many columns, and fewer active rows than this fraction of them, the Newton
step is cheaper through the rows' inner products.
"""
SINGLE_PRECISION_RIDGES = (1e-4, 1e-5)
ROUGH_DECREMENT, SETTLED_DECREMENT = 0.03, 1e-4
"""The ridge is lowered once a step promises to lower the loss by less than the first fraction.
Slacks that are to be balanced must be more accurate, and wait for the second.
"""
REUSE_RATE = 0.07
"""With n rows and d columns, a Cholesky factor preconditions up to `REUSE_RATE` d² / n conjugate
gradient steps, which together cost about two new factors. This is done only in float32, since it
gains nothing at smaller ridges.
"""
MAX_DECREMENT_GROWTH = 10
"""A factor is given up once the decrement has grown by this ratio. That happens when rows become
active in columns that the factor's rows hardly used.
"""
FLOPS_PER_SECOND = 2e10
"""The speed of a slow core at matrix products, for estimating how long a step takes."""


def step_length(slacks: Floats, change: Floats, slope: float, curvature: float) -> float:
    """The exact line search: the t that minimises `2 slope t + curvature t² + Σ max(0, slack - t
    change)²`.

    It uses Newton's method, with bisection where that leaves the bracket.
    """
    length, low, high = 1.0, 0.0, np.inf
    for _ in range(30):
        remaining = np.maximum(slacks - length * change, 0.0)
        moving = change[remaining > 0]
        second = curvature + float(moving @ moving)
        first = slope + curvature * length - float(remaining @ change)
        if not second > 0 or abs(first) <= 1e-4 * second * length:
            break
        low, high = (low, length) if first > 0 else (length, high)
        length -= first / second
        if not low < length < high:
            length = (low + high) / 2
    return length


def _ridge_fit(rows: Floats, ridge: float) -> Floats:
    """Minimise `ridge |w|² + |1 - rows @ w|²` for few rows, through their inner products."""
    factor = cholesky((rows @ rows.T).T, ridge)
    if factor is None:
        return np.zeros(rows.shape[1])
    return solve_factored(factor, np.ones(len(rows))) @ rows


class SquaredHinge:
    """The state of the minimisation: `direction` is w, and `slacks` is `1 - rows @ w`.

    A row is *active* while its slack is positive. Only active rows add to the loss.
    """

    def __init__(self, rows: Floats, start: Floats | None) -> None:
        self.rows = rows
        self.direction = np.zeros(rows.shape[1]) if start is None else start
        self.slacks = np.ones(len(rows)) if start is None else 1 - self._products(start)
        self.step_count = 0
        """The number of Newton steps so far, each of which factors a matrix."""
        self._active = np.zeros(len(rows), dtype=bool)
        self._gram = np.zeros((rows.shape[1],) * 2, rows.dtype, order="F")

    def _products(self, direction: Floats) -> Floats:
        return (self.rows @ direction.astype(self.rows.dtype, copy=False)).astype(float, copy=False)

    @property
    def is_unseparated(self) -> bool:
        """Whether some row is on the wrong side, or so near the plane that rounding may matter.

        Asking for more room would cost hundreds of short steps where the gap is thin.
        """
        return bool(self.slacks.max() >= 1 - 1e-6)

    def warm_up(self, ridge: float, budget: Budget) -> None:
        """Take a few conjugate gradient steps, which cost less than one Gram matrix of all rows."""
        size = len(self.direction)
        steps = islice(self._conjugate_steps(ridge, None, budget), max(WARM_UP_STEPS, size // 80))
        for count, _ in enumerate(steps, 1):
            if self.slacks.max() < 1:
                return
            if count >= WARM_UP_STEPS and np.count_nonzero(self.slacks > 0) < size / 6:
                return

    def _conjugate_steps(
        self, ridge: float, factor: Floats | None, budget: Budget
    ) -> Iterator[float]:
        """Take Polak-Ribière steps, with this Cholesky factor as the preconditioner, if any.

        Each step yields its *decrement* gᵀH⁻¹g, where g is the gradient before the step and H is
        the factored matrix. If H is the current Hessian, the first step is Newton's.
        """
        step = previous = np.zeros_like(self.direction)
        decrement = np.inf
        while True:
            budget.check()
            descent = self._negative_gradient(ridge)
            scaled = descent if factor is None else solve_factored(factor, descent)
            step = scaled + step * max(float(scaled @ (descent - previous)) / decrement, 0.0)
            previous, decrement = descent, float(scaled @ descent)
            if not (step @ descent > 0 and decrement > 0):
                return
            self._move(step, ridge)
            yield decrement

    def _negative_gradient(self, ridge: float) -> Floats:
        positive_slacks = np.maximum(self.slacks, 0.0, dtype=self.rows.dtype)
        return positive_slacks @ self.rows - ridge * self.direction

    def _move(self, step: Floats, ridge: float) -> None:
        """Move to the minimum of the loss along `step`."""
        change = self._products(step)
        slope, curvature = ridge * float(step @ self.direction), ridge * float(step @ step)
        length = step_length(self.slacks, change, slope, curvature)
        self.direction = self.direction + length * step
        self.slacks -= length * change

    def gram(self, budget: Budget) -> Floats:
        """The upper triangle of the active rows' Gram matrix, updated by the rows that changed."""
        active = self.slacks > 0
        changes = [(1.0, active & ~self._active), (-1.0, self._active & ~active)]
        if np.count_nonzero(active != self._active) >= np.count_nonzero(active):
            self._gram[:] = 0
            changes = [(1.0, active)]
        step = max(int(FLOPS_PER_SECOND / self._gram.size), 64)
        for sign, which in changes:
            changed = np.flatnonzero(which)
            for first in range(0, len(changed), step):
                budget.check()
                part = self.rows[changed[first : first + step]]
                syrk = get_blas_funcs("syrk", [part])
                self._gram = syrk(sign, part.T, 1.0, self._gram, overwrite_c=True)
        self._active = active
        return self._gram

    @property
    def has_few_active(self) -> bool:
        size = len(self.direction)
        return (
            size >= DUAL_COLUMNS and 0 < int(np.count_nonzero(self.slacks > 0)) < DUAL_SHARE * size
        )

    def _newton_step(self, ridge: float, budget: Budget) -> Iterator[float]:
        """Take Newton's step, and then conjugate gradient steps with its factor for as long as the
        caller iterates. Each yields its decrement. With few active rows there is only the first.
        """
        size = len(self.direction)
        if not self.has_few_active:
            seconds = size**3 / 3 / FLOPS_PER_SECOND
            factor = budget.call(cholesky, self.gram(budget), ridge, expected_seconds=seconds)
            if factor is not None:
                yield from self._conjugate_steps(ridge, factor, budget)
            return
        active = self.slacks > 0
        rows = self.rows[active]
        seconds = len(rows) ** 2 * size / FLOPS_PER_SECOND
        target = budget.call(_ridge_fit, rows, ridge, expected_seconds=seconds)
        if target.any():
            descent = self.slacks[active].astype(rows.dtype) @ rows - ridge * self.direction
            step = target - self.direction
            self._move(step, ridge)
            yield float(step @ descent)

    def steps(self, ridge: float, budget: Budget, reuses: int = 0) -> Iterator[float]:
        """Take Newton steps at this ridge, and use each one's factor for up to `reuses` more steps.

        After each factor, yield the last decrement as a fraction of the loss, or 0 at the minimum.
        """
        for _ in range(STEPS_PER_RIDGE):
            active, loss = self.slacks > 0, sum(self.losses(ridge))
            self.step_count += 1
            steps = self._newton_step(ridge, budget)
            if (decrement := next(steps, None)) is None:
                return
            if (active == (self.slacks > 0)).all():
                yield 0.0
                return
            later, limit = islice(steps, reuses), MAX_DECREMENT_GROWTH * decrement
            while self.is_unseparated and decrement >= SETTLED_DECREMENT * loss:
                following = next(later, None)
                if following is None or not following < limit:
                    break
                decrement = following
            yield decrement / loss

    def losses(self, ridge: float) -> tuple[float, float]:
        """The two terms of the loss: the ridge term and the hinge term."""
        slacks = np.maximum(self.slacks, 0.0)
        return ridge * float(self.direction @ self.direction), float(slacks @ slacks)


def _in_single_precision(rows: Floats, budget: Budget) -> Proposal | tuple[Floats, float]:
    """A proposed overlap, or else a starting direction and the ridge to go on with.

    Steps take half the time in float32, which has enough digits unless the columns are nearly
    dependent or the margin is thin.
    """
    hinge, next_ridge = SquaredHinge(rows.astype(np.float32), None), FIRST_RIDGE
    hinge.warm_up(FIRST_RIDGE, budget)
    reuses = int(REUSE_RATE * rows.shape[1] ** 2 / len(rows))
    for ridge in SINGLE_PRECISION_RIDGES:
        if not hinge.is_unseparated:
            break
        share = _minimise(hinge, ridge, budget, reuses)
        if share == 1:
            break
        next_ridge = ridge
        if share < BALANCED_SHARE:
            found = balance_in_single_precision(rows, hinge.slacks, hinge.gram(budget), budget)
            return found or (hinge.direction, ridge)
    return hinge.direction, next_ridge


def _minimise(hinge: SquaredHinge, ridge: float, budget: Budget, reuses: int = 0) -> float:
    """Take steps until the rows are separated or the loss is near its minimum at this ridge.

    Returns the ridge term's share of the loss, which tends to 0 exactly when there is an overlap.
    It is 1 if the first step failed, or separated the rows.
    """
    share = 1.0
    for decrement in hinge.steps(ridge, budget, reuses):
        if not hinge.is_unseparated:
            break
        ridge_term, hinge_term = hinge.losses(ridge)
        share = ridge_term / (ridge_term + hinge_term)
        if decrement < (SETTLED_DECREMENT if share < BALANCED_SHARE else ROUGH_DECREMENT):
            break
    return share


def newton(
    rows: Floats,
    start: Floats | None,
    budget: Budget,
    if_dependent: Callable[[Indices], None] | None = None,
) -> Proposal:
    """The engine. It stops at the first separator, or once the slacks can be made to balance.

    `if_dependent` is passed on to `balance`.
    """
    ridge = FIRST_RIDGE
    if start is not None and start.any():
        ridge = min(ridge, max(float(10 / (start @ start)), 1e-8))
    elif rows.shape[1] > MIN_SINGLE_PRECISION_COLUMNS:
        outcome = _in_single_precision(rows, budget)
        if isinstance(outcome, Proposal):
            return outcome
        start, ridge = outcome
    hinge = SquaredHinge(rows, start)
    while ridge >= LAST_RIDGE and hinge.is_unseparated:
        earlier_steps = hinge.step_count
        share = _minimise(hinge, ridge, budget)
        is_slow = hinge.step_count - earlier_steps >= SLOW_STEPS and hinge.is_unseparated
        if share < (SLOW_BALANCED_SHARE if is_slow else BALANCED_SHARE) and (
            found := balance(rows, hinge.slacks, budget, hinge.gram(budget), if_dependent)
        ):
            return found
        ridge *= 0.01 if share < 0.1 else 0.1
    return Proposal(hinge.direction if hinge.slacks.max() < 1 else None)


CLASSIFIER_RIDGE = 1e-5
CLASSIFIER_STEPS = 12


def fit_classifier(values: Floats, signs: Signs) -> Floats:
    """A good linear classifier, as a normal and an offset, for data that may be inseparable.

    It is the Newton iterate that misclassifies the fewest rows.
    """
    with np.errstate(all="ignore"):
        cone = ScaledRows(values, signs)
        hinge = SquaredHinge(cone.rows, None)
        best, fewest = hinge.direction, np.count_nonzero(hinge.slacks >= 1)
        for _, decrement in zip(
            range(CLASSIFIER_STEPS), hinge.steps(CLASSIFIER_RIDGE, Budget()), strict=False
        ):
            if (errors := np.count_nonzero(hinge.slacks >= 1)) < fewest:
                best, fewest = hinge.direction, errors
            if not errors or decrement < 1e-3:
                break
        return np.nan_to_num(cone.coefficients(best))
