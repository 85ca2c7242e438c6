"""`bracket_hinge_loss`: proved bounds on the least hinge loss, which measures how classes overlap.

`propose/hinge.py` solves the linear program in floats, and `prove/hinge_bounds.py` proves both ends
from that solution. Where doubles have too few digits, the basis is changed exactly, and at last
`prove/hinge_simplex.py` takes over. The bracket is valid at every moment, so a limit only leaves it
wider.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from separability.evidence.geometry import BalancedShares
from separability.evidence.numerals import decimal_text
from separability.points import (
    ExactRows,
    Floats,
    Indices,
    Matrix,
    Points,
    Signs,
    nearest_float,
    rational_points,
)
from separability.points.arithmetic import ieee_arithmetic
from separability.points.base import used_columns
from separability.points.exact import Integers, over_common_denominator
from separability.points.transforms import CentredPoints, centred
from separability.solver.propose.hinge import hinge_proposals
from separability.solver.propose.proposal import Peeling
from separability.solver.propose.whitening import MAX_DENSIFIED_ENTRIES, Whitening, independent_rows
from separability.solver.prove.change_of_basis import rebase
from separability.solver.prove.hinge_bounds import (
    SHARE_BITS,
    HingeProblem,
    exact_shares,
    loss_bound,
    verified_lower_bound,
)
from separability.solver.prove.hinge_simplex import hinge_simplex
from separability.solver.prove.integer_algebra import bit_length, product, solve_seconds
from separability.solver.prove.proofs import Plane
from separability.solver.prove.residuals import ResidualPoints
from separability.solver.residual_basis import with_residuals
from separability.solver.verdicts import (
    NO_HINGE_LOSS,
    OUT_OF_MEMORY,
    HingeBracket,
    Inseparable,
    Separable,
    Verdict,
)
from separability.support.budget import Budget, LimitReached
from separability.support.validation import usable_memory

RELATIVE_WIDTH = Fraction(1, 10**6)
DIGITS = 11
MAX_EXACT_ENTRIES = 4_000_000
"""Data with more entries than this is not held in exact numbers, which would take gigabytes."""

Coefficients = list[Fraction]
"""A hyperplane's normal, followed by its offset."""
Restore = Callable[[Plane], Plane]
"""Maps a plane in changed columns to the one that gives the same scores in the original columns."""


def bracket_hinge_loss(
    points: Points,
    signs: Signs,
    budget: Budget,
    verdict: Verdict | None = None,
    *,
    intercept: bool = True,
    counts: NDArray[Any] | None = None,
) -> HingeBracket:
    """Bracket the least mean of max(0, 1 - score), in which both classes have the same weight.

    Both classes must have rows. `verdict`, if it is known, saves the work on separable data, and
    makes the lower end positive from the start on inseparable data. `counts` says how many
    observations each row stands for.

    >>> from separability.points import ArrayPoints
    >>> line = ArrayPoints(np.array([[0], [1], [2], [3]]))
    >>> found = bracket_hinge_loss(line, np.array([-1, 1, -1, 1], dtype=np.int8), Budget())
    >>> found.lower <= Fraction(2, 3) <= found.upper, found.wrong_rows.tolist()
    (True, [1, 2])
    """
    if isinstance(verdict, Separable):
        return NO_HINGE_LOSS
    counts = np.ones(len(signs), np.int8) if counts is None else counts
    search = _Search(HingeProblem(points, signs, intercept, counts), budget)
    if isinstance(verdict, Inseparable):
        search.start_from(verdict)
    try:
        with ieee_arithmetic():
            for stage in (search.in_floats, search.in_new_basis, search.by_simplex):
                if not search.is_narrow:
                    stage()
    except LimitReached as limit:
        return replace(search.best, limit=None if search.is_narrow else str(limit))
    except MemoryError:
        return replace(search.best, limit=OUT_OF_MEMORY)
    return search.best


class _Search:
    """Holds the `best` bracket so far, and narrows it."""

    def __init__(self, problem: HingeProblem, budget: Budget) -> None:
        self._problem, self._budget = problem, budget
        zero = Plane.from_floats(np.zeros(problem.points.shape[1] + 1))
        self.best = HingeBracket(Fraction(0), Fraction(1), zero)
        self._order = np.arange(len(problem.signs))
        """The rows, by how near to 1 their scores were under the last proposal."""

    @property
    def is_narrow(self) -> bool:
        return self.best.upper - self.best.lower <= RELATIVE_WIDTH * self.best.lower

    def start_from(self, verdict: Inseparable) -> None:
        """Take the first lower bound from the overlap, none of whose weights exceeds 1."""
        problem = self._problem
        total = 2 if problem.intercept else 1
        least = Fraction(problem.capacities(verdict.rows).min(), problem.denominator)
        self._offer_lower(total * least, partial(_overlap_shares, problem, verdict))

    def in_floats(self) -> None:
        """Propose and prove, on columns that are centred and, if need be, no longer collinear."""
        problem, points, budget = self._problem, self._problem.points, self._budget
        budget.check("finding the hinge loss")
        entries = math.prod(points.shape)
        if not points.sparse:
            _require_memory(entries)
        shifted = centred(points) if problem.intercept and not points.irrational else points
        if (fit := _Fit.of(replace(problem, points=shifted), budget)) is None:
            return
        # Residuals need exact entries, and are dense.
        is_possible = not (points.irrational or (points.sparse and entries > MAX_DENSIFIED_ENTRIES))
        is_needed = is_possible and fit.space.is_collinear
        if is_needed and (residuals := with_residuals(points, budget, problem.intercept)):
            fit = _Fit.of(replace(problem, points=residuals), budget) or fit
        self._solve(fit, partial(_in_original_columns, points, fit.problem.points), True)

    def in_new_basis(self) -> None:
        """Change exactly to a basis of the rows themselves, in which doubles may suffice again."""
        problem, budget = self._problem, self._budget
        if math.prod(problem.points.shape) > MAX_EXACT_ENTRIES:
            raise LimitReached(
                "doubles have too few digits for this data, and it is too large for exact "
                "arithmetic; use fewer rows or columns"
            )
        budget.check("finding the hinge loss in a new basis")
        exact = problem.signed.exact(np.arange(len(problem.signs)))
        if not exact.numerators.any():
            return
        rows, unit = exact.numerators, np.array(exact.denominators, dtype=object)
        seconds = solve_seconds(min(rows.shape), bit_length(rows)) + 1e-6 * rows.size
        transform, products = budget.call(_rebased, rows, self._order, expected_seconds=seconds)
        scale = 1 << bit_length(products)
        unsigned = products * problem.signs[:, None].astype(object)
        points = rational_points(ExactRows(unsigned, [scale] * products.shape[1]))

        def restore(plane: Plane) -> Plane:
            integers, denominator = plane.ratio
            tops = unit * (transform @ integers[:-1])
            return self._plane([Fraction(top, denominator * scale) for top in tops])

        # The new basis may have lost a column, so only an exact balance of the old rows counts.
        if fit := _Fit.of(replace(problem, points=points, intercept=False), budget):
            self._solve(fit, restore, False)

    def by_simplex(self) -> None:
        """Solve exactly, starting from the rows whose scores were nearest to 1."""
        coefficients, lower, shares = hinge_simplex(self._problem, self._order, self._budget)
        self._offer_lower(lower, partial(_known_shares, shares))
        self._offer_upper(self._problem, self._plane(coefficients), lambda plane: plane)

    def _plane(self, on_signed_rows: Coefficients) -> Plane:
        return _exact_plane(on_signed_rows + [Fraction(0)] * (not self._problem.intercept))

    def _solve(self, fit: "_Fit", restore: Restore, same_balances: bool) -> None:
        """Prove both ends from ever better proposals, until the bracket is narrow.

        `same_balances` says that any shares which balance the rows of `fit` balance the data too.
        """
        weights, signs = fit.problem.rounded_capacities[fit.rest], fit.problem.signs[fit.rest]
        for proposal in hinge_proposals(fit.space, weights, signs, self._budget):
            direction = fit.direction(proposal.direction)
            if not np.isfinite(direction).all():
                continue
            self._offer_upper(fit.problem, Plane.from_floats(direction), restore)
            if not self.is_narrow:
                self._prove_shares(fit, proposal.shares, same_balances)
            if self.is_narrow:
                return
            self._order = np.argsort(np.abs(1 - fit.values @ direction[: fit.values.shape[1]]))

    def _prove_shares(self, fit: "_Fit", proposed: Floats, may_verify: bool) -> None:
        """Prove a lower bound from shares of `fit.rest`: by a verified solve, or else exactly."""
        problem, budget = self._problem, self._budget
        shares = np.zeros(len(problem.signs))
        # The proof relies on these limits, which the proposer's rounding errors can overstep.
        units = np.rint(np.ldexp(proposed.clip(0, 1), SHARE_BITS))
        shares[fit.rest] = np.ldexp(units, -SHARE_BITS)
        if not shares.max() > 0:
            return
        width, candidates = fit.space.width, int(np.count_nonzero(shares % 1))
        call = partial(budget.call, expected_seconds=1e-10 * max(width, candidates) * width**2)
        basis = fit.rest[call(independent_rows, fit.space, shares[fit.rest])]
        given = fit.problem, fit.values, shares, basis
        lower = call(verified_lower_bound, *given) if may_verify else None
        if lower:
            self._offer_lower(lower, partial(_solved_shares, problem, shares, basis))
        # Exact arithmetic can win back what the error bounds lost, but cannot improve the shares.
        weight = float(shares @ problem.rounded_capacities) / problem.denominator
        is_too_light = weight < self.best.upper / (1 + RELATIVE_WIDTH)
        if self.is_narrow or lower == 0 or (lower and is_too_light):
            return
        _require_memory(len(basis) * len(used_columns(problem.signed, basis)))
        if found := exact_shares(problem, shares, basis, budget):
            self._offer_lower(found[0], partial(_known_shares, found[1]))

    def _offer_lower(self, bound: Fraction, shares: Callable[[Budget], BalancedShares]) -> None:
        if (lower := Fraction(decimal_text(bound, DIGITS))) > self.best.lower:
            self.best = replace(self.best, lower=lower, shares=shares)

    def _offer_upper(self, posed: HingeProblem, plane: Plane, restore: Restore) -> None:
        """Keep this plane, which is in the columns of `posed`, if its loss is the least so far."""
        bound, wrong_rows = loss_bound(posed, plane, self._budget)
        if (upper := Fraction(decimal_text(bound, DIGITS, up=True))) < self.best.upper:
            self.best = replace(self.best, upper=upper, plane=restore(plane), wrong_rows=wrong_rows)


@dataclass(frozen=True)
class _Fit:
    """A problem's signed rows as floats, prepared for the interior-point method.

    `peeling` sets aside rows that single columns put on their side at no cost to the others. `rest`
    lists the remaining rows, and `space` holds them in well-scaled coordinates.
    """

    problem: HingeProblem
    values: Matrix
    peeling: Peeling | None
    rest: Indices
    space: Whitening

    @classmethod
    def of(cls, problem: HingeProblem, budget: Budget) -> "_Fit | None":
        """None if the floats have overflowed, or leave nothing to solve."""
        values, peeling = problem.signed.floats(slice(None)), None
        entries, rest = values.data if problem.points.sparse else values, np.arange(values.shape[0])
        if not np.isfinite(entries.sum()):
            return None
        if problem.points.sparse or not entries.all():
            peeling = Peeling(values, np.ones(len(rest), np.int8))
            rest = peeling.rest
        part = values if len(rest) == values.shape[0] else values[rest]
        if not len(rest) or not max(part.max(), -part.min()) > 1e-300:
            return None
        if problem.points.sparse:
            _require_memory(min(len(np.unique(part.indices)), 2 * len(rest)) ** 2)
        return cls(problem, values, peeling, rest, Whitening(part, budget))

    def direction(self, whitened: Floats) -> Floats:
        """The normal and the offset that extend a direction in `space` to all rows and columns."""
        direction = np.append(self.space.lift(whitened), 0.0)
        if self.peeling is not None:
            # Peeled rows get a score of at least 1/2, and so of at least 2 after this scaling.
            direction = 4 * self.peeling.extend(direction / 4)
        return direction[:-1] if self.problem.intercept else direction


def _require_memory(entries: int) -> None:
    """Stop unless the few copies that the search holds of a matrix of this size fit in memory."""
    if entries > 1 << 20 and (needed := 4 * 8 * entries) > usable_memory():
        raise LimitReached(
            f"the hinge loss needs about {needed >> 20:,} MiB of memory; use fewer rows or columns"
        )


def _exact_plane(coefficients: Coefficients) -> Plane:
    """The plane with exactly these coefficients, which a loss does not allow to be rescaled."""
    integers, denominator = over_common_denominator([x.as_integer_ratio() for x in coefficients])
    nearest = np.array([nearest_float(top, denominator) for top in integers])
    return Plane(nearest, (np.array(integers, dtype=object), denominator))


def _rebased(rows: Integers, order: Indices) -> tuple[Integers, Integers]:
    """A matrix that takes the earliest independent rows to near unit vectors, and its products."""
    transform = rebase(rows, order).transform
    return transform, product(rows, transform)


def _in_original_columns(original: Points, points: Points, plane: Plane) -> Plane:
    """Undo the centring or the substitution that gave `points`. Every row keeps its score."""
    if points is original:
        return plane
    if isinstance(points, ResidualPoints):
        integers, denominator = points.substitution.original_ratio(plane)
        return _exact_plane([Fraction(top, denominator) for top in integers])
    assert isinstance(points, CentredPoints)
    normal, offset = plane.exact.normal, plane.exact.offset
    shift = sum(normal[j] * Fraction(points.centre[j]) for j in np.flatnonzero(points.centre))
    return _exact_plane([*normal, offset - shift])


def _known_shares(shares: BalancedShares, budget: Budget) -> BalancedShares:
    return shares


def _overlap_shares(problem: HingeProblem, verdict: Inseparable, budget: Budget) -> BalancedShares:
    overlap = verdict.overlap(budget)
    capacities = problem.capacities(np.array(overlap.rows))
    return BalancedShares((), overlap.rows, tuple(np.array(overlap.weights) / capacities))


def _solved_shares(
    problem: HingeProblem, shares: Floats, basis: Indices, budget: Budget
) -> BalancedShares:
    """The exact shares that a verified solve has proved to exist."""
    budget.check("computing the hinge loss's exact shares")
    if found := exact_shares(problem, shares, basis, budget):
        return found[1]
    # The exact solve works modulo one prime, which can hide part of the rank.
    order = np.append(basis, np.setdiff1d(np.arange(len(shares)), basis))
    return hinge_simplex(problem, order, budget)[2]
