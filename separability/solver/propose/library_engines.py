"""Lawson and Hanson's active set on a working set of rows.

Both alternatives are one problem: minimise |Σ u_i z_i|² + (Σ u_i - 1)² over u >= 0. A zero
residual is an overlap; otherwise Σ u_i z_i separates.
"""

import warnings
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from separability.points import Floats
from separability.points.rows import lowest
from separability.solver.propose.balancing import balance
from separability.solver.propose.proposal import Proposal, from_multipliers
from separability.support.budget import Budget

ZERO_RESIDUAL = 1e-14
STEPS_PER_ROW = 10


def nearest_combination(columns: Floats, budget: Budget) -> tuple[Floats, float]:
    """The u >= 0 that brings `u @ columns` nearest to the last unit vector, and the distance."""
    from scipy.optimize import nnls

    count, size = columns.shape
    target = np.zeros(size)
    target[-1] = 1
    seconds = 1e-9 * count * size * min(count, size)
    try:
        return budget.call(
            partial(nnls, maxiter=STEPS_PER_ROW * count + 50),
            np.ascontiguousarray(columns.T),
            target,
            expected_seconds=seconds,
        )
    except RuntimeError:  # the step limit
        return np.zeros(count), np.inf


def active_set(rows: Floats, start: Floats | None, budget: Budget) -> Proposal:
    """Add the worst rows after each solve and keep those already added."""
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
        if distance < 1e-6:  # The sum has cancelled; the support's equations keep more digits.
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
        warnings.simplefilter("ignore")  # that the solution may be inaccurate, as any may
        try:
            problem.solve(solver=cvxpy.CLARABEL, tol_gap_abs=1e-12, tol_feas=1e-12)
        except cvxpy.SolverError:
            return None, np.zeros(len(rows))
    if sides.dual_value is None:
        return None, np.zeros(len(rows))
    return direction.value, np.asarray(sides.dual_value, dtype=np.float64).reshape(-1)


def _seconds(rows: Floats) -> float:
    return 2e-8 * rows.size * (min(rows.shape) + 50)


def highs(rows: Floats, start: Floats | None, budget: Budget) -> Proposal:
    """The linear program, by HiGHS."""
    direction, multipliers = budget.call(_solve_lp, rows, expected_seconds=_seconds(rows))
    return from_multipliers(direction, rows, multipliers)


def cvxpy(rows: Floats, start: Floats | None, budget: Budget) -> Proposal:
    """The quadratic program, by cvxpy and Clarabel."""
    import_module("cvxpy")  # once, and not again in each child process
    direction, multipliers = budget.call(_solve_qp, rows, expected_seconds=_seconds(rows))
    multipliers = np.where(multipliers > INTERIOR_ZERO * multipliers.max(), multipliers, 0.0)
    proposal = from_multipliers(direction, rows, multipliers)
    if proposal.direction is not None or not len(proposal.support):
        return proposal
    return balance(rows, multipliers, budget) or replace(proposal, at_vertex=False)
