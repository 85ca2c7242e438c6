"""Carathéodory's reduction: from weights on many rows to weights on as few as a proof needs."""

import numpy as np
from scipy.linalg import lapack, solve_triangular
from scipy.linalg.blas import dgemm, dsyrk

from separability.points import Floats, Indices
from separability.solver.propose.balance import independent_equations
from separability.solver.propose.protocol import Proposal
from separability.support.budget import Budget

SMALLEST_PIVOT = 1e-7
ZERO_PIVOT = 1e-12
ZERO_LEVEL = 1e-11
"""A row that keeps less of its weight is taken to have left."""
DELAYED_PIVOTS = 48


def _eliminate(rows: Floats, budget: Budget) -> tuple[Indices, Floats] | None:
    """For rows of full column rank that sum to zero: D + 1 at most, with weights that do too."""
    count, rank = rows.shape
    # Pivoting makes the long rows basic, and those are the last to leave.
    factors, swaps, _ = lapack.dgetrf(rows)
    # A Gram matrix has too few digits to tell every dependent column.
    pivots = np.abs(factors.diagonal())
    if (dependent := pivots < ZERO_PIVOT * pivots.max()).any():
        return _eliminate(rows[:, ~dependent], budget)
    names = list(range(count))
    for i, j in enumerate(swaps.tolist()):
        names[i], names[j] = names[j], names[i]
    basic, free = names[:rank], names[rank:]
    # Column j writes free row j in the basic rows, once the delayed `left @ right` is taken off.
    tableau = solve_triangular(
        factors[:rank],
        factors[rank:].T,
        trans=1,
        lower=True,
        unit_diagonal=True,
        check_finite=False,
    )
    tableau = np.asfortranarray(tableau)
    left, right = np.empty((DELAYED_PIVOTS, rank)), np.empty((DELAYED_PIVOTS, len(free)))
    levels, delayed = np.maximum(-tableau.sum(axis=1), 0.0), 0
    for j in range(len(free) - 1, 0, -1):
        # Lower free row j from 1 towards 0, until it or a basic row gets there.
        column = tableau[:, j] - right[:delayed, j] @ left[:delayed]
        rates = column / (np.abs(levels) + SMALLEST_PIVOT)
        i = rates.argmin()
        if not rates[i] < -1:
            levels += column
            continue
        step = max(-levels[i] / column[i], 0.0)
        levels += step * column
        right[delayed, :j] = (tableau[i, :j] - left[:delayed, i] @ right[:delayed, :j]) / column[i]
        column[i] -= 1
        left[delayed], levels[i], basic[i] = column, 1 - step, free[j]
        delayed += 1
        if delayed == DELAYED_PIVOTS:
            budget.check()
            dgemm(-1.0, left.T, right[:, :j], 1.0, tableau[:, :j], overwrite_c=True)
            delayed = 0
    levels = np.append(levels, 1.0)
    if not np.isfinite(levels).all():
        return None
    kept = levels > ZERO_LEVEL
    return np.array([*basic, free[0]])[kept], levels[kept]


def to_vertex(rows: Floats, weights: Floats, budget: Budget) -> Proposal | None:
    """Positive weights on at most D + 1 of these rows, from weights that balance all."""
    support, groups = np.arange(len(rows)), 2 * rows.shape[1] + 50
    while True:
        budget.check()
        # Rows move in groups while they are many, so that each round halves their number.
        scaled = rows[support] * weights[:, None]
        if grouped := len(support) > 2 * groups:
            labels = np.arange(len(support)) * groups // len(support)
            scaled = np.add.reduceat(scaled, np.searchsorted(labels, np.arange(groups)))
        # The rank falls as the few rows that use a column leave, or cancel within a group.
        units = scaled / (np.linalg.norm(scaled, axis=1, keepdims=True) + 1e-150)
        equations, _ = independent_equations(dsyrk(1.0, units.T))
        if not 0 < len(equations) < len(scaled):
            return None
        if (found := _eliminate(scaled[:, equations], budget)) is None:
            return None
        if not grouped:
            return Proposal(None, support[found[0]], found[1] * weights[found[0]])
        factors = np.zeros(groups)
        factors[found[0]] = found[1]
        weights = weights * factors[labels]
        support, weights = support[weights > 0], weights[weights > 0]
