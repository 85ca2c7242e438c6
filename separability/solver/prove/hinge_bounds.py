"""Proving both ends of the least hinge loss. docs/proofs/hinge.md derives the bounds.

Any hyperplane's loss is an upper bound. Any shares of the rows that balance exactly give a lower
bound. The shares of a few *basic* rows are left to be solved for, so that the balance is exact.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from separability.evidence.geometry import BalancedShares
from separability.points import Floats, Indices, Matrix, Points, Signs, dense
from separability.points.base import ROUNDING, UNDERFLOW, used_columns
from separability.points.exact import Integers, over_common_denominator
from separability.points.transforms import Signed, with_ones
from separability.solver.gram import pivot_rows
from separability.solver.prove.integer_algebra import balancing_weights
from separability.solver.prove.lifting import lifted_weights
from separability.solver.prove.proofs import Plane
from separability.solver.prove.separator import exact_scores, low_rows
from separability.solver.prove.sparse_overlap import exact_entries
from separability.support.budget import Budget

SHARE_BITS = 48
"""Proposed shares are rounded to this many binary places."""
MIN_LIFTED_ROWS = 300
"""From this many sparse basic rows on, iterative refinement is faster than a dense solve."""
MAX_SCORE_ERROR = 2e-7
"""If error bounds add more than this fraction to a hyperplane's loss, its scores are made exact."""


@dataclass(frozen=True, eq=False)
class HingeProblem:
    """Two classes of rows. Row i stands for `counts[i]` observations.

    A row's weight in the loss is its count over twice its class's count. That is its integer
    *capacity*, the row's count times the other class's count, over `denominator`.
    """

    points: Points
    signs: Signs
    intercept: bool
    counts: NDArray[Any]

    @cached_property
    def signed(self) -> Points:
        """The rows y (x, 1), or y x without an intercept."""
        return Signed(with_ones(self.points) if self.intercept else self.points, self.signs)

    @cached_property
    def _class_counts(self) -> Integers:
        """The observations in the negative class and in the positive class."""
        sums = [sum(self.counts[self.signs == sign].tolist()) for sign in (-1, 1)]
        return np.array(sums, dtype=object)

    @property
    def denominator(self) -> int:
        return 2 * self._class_counts.prod()

    def capacities(self, rows: Indices) -> Integers:
        """The exact capacities of these rows."""
        return self.counts[rows].astype(object) * self._class_counts[1 * (self.signs[rows] < 0)]

    @cached_property
    def rounded_capacities(self) -> Floats:
        """Every row's capacity, after at most three roundings."""
        return self.counts * np.where(self.signs < 0, *map(float, self._class_counts[::-1]))


def loss_bound(problem: HingeProblem, plane: Plane, budget: Budget) -> tuple[Fraction, Indices]:
    """An upper bound on the plane's loss, and the rows on its wrong side, the furthest first."""
    low = low_rows(problem.points, problem.signs, plane, 1.0, budget)
    capacities = problem.rounded_capacities[low.rows]
    # Doubling the error bound covers the rounding of the score's distance from 1.
    errors = 2 * low.errors + 4 * ROUNDING * (1 + np.abs(low.scores))
    total = capacities @ np.maximum(1 - low.scores + errors, 0)
    total *= 1 + 2 * (len(errors) + 8) * ROUNDING
    if capacities @ errors < MAX_SCORE_ERROR * total < math.inf:
        wrong = low.scores < -low.errors
        order = np.argsort(low.scores[wrong], kind="stable")
        return Fraction(total) / problem.denominator, low.rows[wrong][order]
    exact, wrong_rows = Fraction(0), []
    for rows, tops, bottom in exact_scores(problem.points, problem.signs, plane, low.rows, budget):
        exact += Fraction(problem.capacities(rows) @ np.maximum(bottom - tops, 0), bottom)
        wrong_rows += [((top << 64) // bottom, i) for top, i in zip(tops, rows, strict=True)]
    worst_first = [row for score, row in sorted(wrong_rows) if score < 0]
    return exact / problem.denominator, np.array(worst_first, dtype=np.intp)


def _weighted_sums(values: Matrix, rows: Indices, weights: Floats) -> tuple[Floats, Floats, int]:
    """Σ w v and Σ |w v| over these rows, and the most additions that any term goes through.

    Summing by blocks keeps that number near the square root of the number of rows.
    """
    step = max(math.isqrt(len(rows)), 256)
    sums, sizes = np.zeros((2, values.shape[1]))
    for first in range(0, len(rows), step):
        block, own = values[rows[first : first + step]], weights[first : first + step]
        sums += own @ block
        sizes += np.abs(own) @ abs(block)
    return sums, sizes, min(step, len(rows)) + len(rows) // step + 1


def _columns_to_balance(problem: HingeProblem, support: Indices) -> Indices:
    """The columns of the signed rows, without those that are proved to balance if the rest do."""
    points = problem.points
    varying = points.varying_columns(support)
    if problem.intercept:  # A constant column is a multiple of the intercept's.
        return np.append(varying, points.shape[1])
    constant = np.setdiff1d(used_columns(points, support), varying)
    return np.union1d(varying, constant[points.exact(support[:1], constant).numerators[0] != 0])


def verified_lower_bound(
    problem: HingeProblem, values: Matrix, shares: Floats, basis: Indices
) -> Fraction | None:
    """Prove that changing the shares of `basis` balances the rows, and bound the loss from below.

    `values` are the floats of all signed rows, and `shares` must lie between 0 and 1. Returns None
    if doubles cannot prove it, as when the columns are dependent on the rows that have a share.
    Returns 0 if a share would be negative.
    """
    support, columns = np.flatnonzero(shares), np.arange(values.shape[1])
    if len(basis) < len(columns):
        columns = _columns_to_balance(problem, support)
    if not 0 < len(basis) == len(columns):
        return None
    square = dense(values[basis][:, columns])
    factors, pivots, singular = lapack.dgetrf(square)
    if singular:
        return None
    weights = shares * problem.rounded_capacities
    imbalance = (weights @ values)[columns]
    weights[basis] -= lapack.dgetrs(factors, pivots, imbalance, trans=1)[0]
    inverse, _ = lapack.dgetri(factors, pivots, lwork=32 * len(basis), overwrite_lu=True)
    relative, absolute = problem.signed.relative_error, problem.signed.error_by_column()[columns]
    sums, sizes, additions = _weighted_sums(values, support, weights[support])
    # Each weight has been rounded four times, and its product with an entry once more.
    residual = np.abs(sums[columns]) + ((additions + 5) * ROUNDING + relative) * sizes[columns]
    residual += absolute * np.abs(weights).sum() + 4 * len(support) * UNDERFLOW
    capacities = problem.rounded_capacities[basis]
    radii = correction_bound(square, relative, absolute, inverse, residual, capacities)
    if radii is not None and (weights[basis] < -radii).any():
        return Fraction(0)
    if radii is None or not (radii < weights[basis]).all():
        return None
    largest_share = max(((weights[basis] + radii) / capacities).max(), 1.0)
    weights[basis] -= radii
    total = weights.sum() / largest_share * (1 - 2 * (len(support) + 12) * ROUNDING)
    return Fraction(total) / problem.denominator if math.isfinite(total) else None


def correction_bound(
    square: Floats,
    relative: float,
    absolute: Floats,
    inverse: Floats,
    residual: Floats,
    scales: Floats,
) -> Floats | None:
    """Bound |e|, entry by entry, where e B = r. None unless B is proved to be nonsingular.

    B is any matrix within these errors of `square`, and |r| is at most `residual`. For any matrix
    R, here a computed inverse, e = r R + e (I - B R). The second term is a contraction in the norm
    that the positive `scales` define.
    """
    size, magnitudes = len(square), np.abs(inverse)
    tiny = 4 * size * UNDERFLOW * (1 + scales.sum())
    defect = square @ inverse
    defect.flat[:: size + 1] -= 1
    spread = ((size + 2) * ROUNDING + relative) * (scales @ np.abs(square))
    spread += absolute * scales.sum() + tiny
    contraction = 2 * (scales @ np.abs(defect) + spread @ magnitudes + tiny)
    if not (contraction < scales / 2).all():
        return None
    first = 2 * (residual @ magnitudes + tiny)
    return first + 2 * (first / scales).max() * contraction


def exact_shares(
    problem: HingeProblem, shares: Floats, basis: Indices, budget: Budget
) -> tuple[Fraction, BalancedShares] | None:
    """Solve exactly for the shares of `basis`. Returns the lower bound and its evidence, or None
    if no such shares balance the rows, or one is negative.
    """
    others = np.setdiff1d(np.flatnonzero(shares), basis)
    units = np.ldexp(shares[others], SHARE_BITS).astype(np.int64).astype(object)
    weights = units * problem.capacities(others)
    columns = used_columns(problem.signed, np.flatnonzero(shares))
    by_row = dict(zip(others.tolist(), weights, strict=True))
    sums = problem.signed.weighted_sum(by_row, columns, budget)
    # The other rows count as one more row, their sum.
    solution = _balance_with_sum(problem.signed, basis, columns, sums, budget)
    if solution is None or not solution[-1]:
        return None
    unit, found = solution[-1] << SHARE_BITS, dict(zip(basis.tolist(), solution, strict=False))
    partial = others[shares[others] < 1]
    found |= {i: by_row[i] * solution[-1] for i in partial.tolist()}
    return weighed_shares(problem, others[shares[others] == 1], found, unit)


def _balance_with_sum(
    signed: Points, basis: Indices, columns: Indices, sums: list[Fraction], budget: Budget
) -> Sequence[int] | None:
    """Nonnegative integer weights that balance the basic rows and a last row, `sums`."""
    if signed.sparse and len(basis) >= MIN_LIFTED_ROWS:
        values = signed.floats(basis)[:, columns].toarray().T
        seconds = 1e-10 * len(columns) * len(basis) ** 2
        spanning = columns[budget.call(pivot_rows, values, expected_seconds=seconds)].tolist()
        last = {j: x for j, x in zip(columns.tolist(), sums, strict=True) if x}
        return lifted_weights([*exact_entries(signed, basis, budget), last], spanning, budget)
    exact = signed.exact(basis, columns)
    # The sum's denominators divide those of its rows, which need not be those of the basic rows.
    ratios = [(x * d).as_integer_ratio() for x, d in zip(sums, exact.denominators, strict=True)]
    numerators, factor = over_common_denominator(ratios)
    rows = np.vstack([exact.numerators, np.array(numerators, dtype=object)])
    found = balancing_weights(rows, np.ones(len(rows)), budget)
    return None if found is None else [*found[:-1], found[-1] * factor]


def weighed_shares(
    problem: HingeProblem, whole_rows: Indices, weights: dict[int, int], unit: int
) -> tuple[Fraction, BalancedShares]:
    """The lower bound and its evidence, from rows that balance: `whole_rows` at their capacity,
    and others with `weights` over `unit`.
    """
    rows = np.array(sorted(i for i, weight in weights.items() if weight), dtype=np.intp)
    pairs = zip(rows.tolist(), problem.capacities(rows), strict=True)
    shares = tuple(Fraction(weights[i], unit * capacity) for i, capacity in pairs)
    total = problem.capacities(whole_rows).sum() + Fraction(sum(weights.values()), unit)
    evidence = BalancedShares(tuple(whole_rows.tolist()), tuple(rows.tolist()), shares)
    return total / problem.denominator / max([Fraction(1), *shares]), evidence
