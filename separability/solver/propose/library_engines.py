"""Three engines that call a library: SciPy's NNLS (`active_set`), HiGHS and cvxpy.

Each poses a problem that is always feasible and bounded, so no solver's status is interpreted.
"""

import warnings
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from separability.points import Floats
from separability.points.rows import lowest
from separability.solver.propose.balancing import balance
from separability.solver.propose.nnls import nnls
from separability.solver.propose.proposal import Proposal, from_multipliers
from separability.support.budget import Budget

ZERO_RESIDUAL = 1e-14
"""A least-squares residual below this is taken to mean an overlap."""
STEPS_PER_ROW = 10


def nearest_combination(columns: Floats, budget: Budget) -> tuple[Floats, float]:
    """The u >= 0 that brings `u @ columns` nearest to the last unit vector, and that distance."""
    count, size = columns.shape
    target = np.zeros(size)
    target[-1] = 1
    seconds = 1e-9 * count * size * min(count, size)
    matrix, max_steps = np.ascontiguousarray(columns.T), STEPS_PER_ROW * count + 50
    return budget.call(nnls, matrix, target, max_steps, expected_seconds=seconds)


def active_set(rows: Floats, start: Floats | None, budget: Budget) -> Proposal:
    """Lawson and Hanson's active-set method, on a working set that grows by the worst rows.

    One problem covers both outcomes: minimise |Σ u_i z_i|² + (Σ u_i - 1)² over u >= 0. A residual
    of zero gives an overlap. Otherwise Σ u_i z_i is a separator.
    """
    count, size = rows.shape
    batch = size + 10
    if count <= 5 * batch:
        working = np.arange(count)
    elif start is None:
        working = np.arange(0, count, count // (2 * batch))
    else:
        working = lowest(rows @ start, 2 * batch)
    while True:
        columns = np.ones((len(working), size + 1))
        columns[:, :-1] = rows[working]
        multipliers, distance = nearest_combination(columns, budget)
        used = multipliers > 0
        support, weights = working[used], multipliers[used]
        if not ZERO_RESIDUAL < distance < np.inf:
            return Proposal(None, support, weights)
        direction: Any = weights @ rows[support]
        # So small a sum has lost most of its digits to cancellation. Solving for a score of 1 on
        # the support keeps more.
        if distance < 1e-6:
            direction = np.linalg.lstsq(rows[support], np.ones(len(support)), rcond=1e-16)[0]
        scores = rows @ direction
        if scores.min() > 0:
            return Proposal(direction, support, weights)
        if not scores[working].min() > 0:
            return Proposal(None, support, weights)
        scores[working] = np.inf
        working = np.union1d(working, lowest(scores, batch))


Solution = tuple[Floats | None, Floats]
INTERIOR_ZERO = 1e-6
"""An interior-point method leaves multipliers about this small on rows that play no part."""


def _solve_lp(rows: Floats) -> Solution:
    """Maximise t subject to `rows @ w >= t` and |w| <= 1 in each entry."""
    import highspy

    count, size = rows.shape
    solver = highspy.Highs()
    solver.setOptionValue("output_flag", False)
    solver.setOptionValue("simplex_iteration_limit", 100 * (count + size))
    solver.addVars(size + 1, np.append(-np.ones(size), -np.inf), np.append(np.ones(size), np.inf))
    solver.changeColCost(size, -1.0)
    entries = np.column_stack([rows, -np.ones(count)]).ravel()
    solver.addRows(
        count,
        np.zeros(count),
        np.full(count, np.inf),
        entries.size,
        np.arange(count, dtype=np.int32) * (size + 1),
        np.tile(np.arange(size + 1, dtype=np.int32), count),
        entries,
    )
    solver.run()
    solution = solver.getSolution()
    if not (solution.value_valid and solution.dual_valid):
        return None, np.zeros(count)
    return np.array(solution.col_value[:size]), np.array(solution.row_dual)


def _solve_qp(rows: Floats) -> Solution:
    """Maximise `t - |w|² / 2` subject to `rows @ w >= t`: the dual of the nearest point."""
    import cvxpy

    direction, level = cvxpy.Variable(rows.shape[1]), cvxpy.Variable()
    sides = rows @ direction >= level
    problem = cvxpy.Problem(cvxpy.Maximize(level - cvxpy.sum_squares(direction) / 2), [sides])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # An inaccurate proposal does no harm.
        try:
            problem.solve(solver=cvxpy.CLARABEL, tol_gap_abs=1e-12, tol_feas=1e-12)
        except cvxpy.SolverError:
            return None, np.zeros(len(rows))
    if sides.dual_value is None:
        return None, np.zeros(len(rows))
    return direction.value, np.asarray(sides.dual_value, dtype=np.float64).reshape(-1)


def _seconds(rows: Floats) -> float:
    """A rough estimate of a solve's time, which decides whether it runs in a child process."""
    return 2e-8 * rows.size * (min(rows.shape) + 50)


def highs(rows: Floats, start: Floats | None, budget: Budget) -> Proposal:
    """The engine that solves a linear program with HiGHS."""
    direction, multipliers = budget.call(_solve_lp, rows, expected_seconds=_seconds(rows))
    return from_multipliers(direction, rows, multipliers)


def cvxpy(rows: Floats, start: Floats | None, budget: Budget) -> Proposal:
    """The engine that solves a quadratic program with cvxpy and Clarabel."""
    import_module("cvxpy")  # Import it here, so that each child process does not have to.
    direction, multipliers = budget.call(_solve_qp, rows, expected_seconds=_seconds(rows))
    multipliers = np.where(multipliers > INTERIOR_ZERO * multipliers.max(), multipliers, 0.0)
    proposal = from_multipliers(direction, rows, multipliers)
    if proposal.direction is not None or not len(proposal.support):
        return proposal
    return balance(rows, multipliers, budget) or replace(proposal, at_vertex=False)
