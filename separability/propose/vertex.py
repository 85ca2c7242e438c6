"""Carathéodory's reduction: from weights on many rows to weights on as few as a proof needs."""

import numpy as np
from scipy.linalg import lapack, solve_triangular
from scipy.linalg.blas import dger, dsyrk

from separability.budget import Budget
from separability.points import Floats
from separability.propose.protocol import Proposal

RANK_TOLERANCE = 1e-13
SMALLEST_PIVOT = 1e-9


def to_vertex(rows: Floats, weights: Floats, budget: Budget) -> Proposal | None:
    """Positive weights on at most D + 1 of these rows, from weights that nearly balance all."""
    gram = dsyrk(1.0, rows.T)
    _, order, rank, _ = lapack.dpstrf(gram, tol=RANK_TOLERANCE * gram.diagonal().max())
    if not 0 < rank < len(rows):
        return None
    # Scaled by their weights, the rows sum to zero, and pivoting makes the heavy ones basic.
    scaled = np.asfortranarray(rows[:, order[:rank] - 1] * weights[:, None])
    factors, swaps, singular = lapack.dgetrf(scaled, overwrite_a=True)
    if singular:
        return None
    names = np.arange(len(rows))
    for i, j in enumerate(swaps.tolist()):
        names[i], names[j] = names[j], names[i]
    basic, free = names[:rank], names[rank:]
    # Column j writes free row j in the basic rows.
    tableau = solve_triangular(
        factors[:rank],
        factors[rank:].T,
        trans=1,
        lower=True,
        unit_diagonal=True,
        check_finite=False,
    )
    tableau = np.asfortranarray(tableau)
    levels = -tableau.sum(axis=1)
    if not levels.min() > -SMALLEST_PIVOT:
        return None
    levels = np.maximum(levels, 0.0)
    for j in range(len(free) - 1, 0, -1):
        if j % 64 == 0:
            budget.check()
        # Lower free row j from 1 towards 0, until it or a basic row gets there.
        column = tableau[:, j]
        rates = np.where(column < -SMALLEST_PIVOT, column, 0.0) / np.maximum(levels, 1e-300)
        i = rates.argmin()
        if rates[i] >= -1:
            levels += column
            continue
        step = -1 / rates[i]
        levels += step * column
        pivot_row = tableau[i, :j] / column[i]
        dger(-1.0, column, pivot_row, a=tableau[:, :j], overwrite_a=True)
        tableau[i, :j], levels[i], basic[i] = pivot_row, 1 - step, free[j]
    support = np.append(basic, free[0])
    result = np.append(levels, 1.0) * weights[support]
    return Proposal(None, support[result > 0], result[result > 0])
