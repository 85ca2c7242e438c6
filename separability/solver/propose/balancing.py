"""Improving, in floats, weights that nearly balance some signed rows.

`balance` and `balance_sparsely` project the weights on those that balance as closely as floats can
tell. `to_vertex` and `nested_cores` reduce the number of rows, which makes the proof cheaper.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, solve_triangular
from scipy.linalg.blas import dgemm, dsyrk

from separability.points import Floats, Indices, Matrix
from separability.solver.gram import cholesky, factorise, solve_factored, unit_columns, upper_gram
from separability.solver.propose.proposal import Proposal
from separability.support.budget import Budget

RANK_TOLERANCE = 1e-14
SMALL_PIVOT = 1e-6
MAX_PROJECTIONS = 12
COLUMNS_PER_REFLECTION = 40
"""With d columns, d / 40 reflections together cost less than a new Gram matrix."""
MIN_SINGLE_PIVOT = 0.03
"""A factor in float32 is too inaccurate if a pivot is below this fraction of the largest."""


def independent_equations(gram: Floats) -> tuple[Indices, Floats]:
    """Columns that span all others, and their Cholesky factor, from the upper triangle of a Gram
    matrix.
    """
    factor, order, rank, _ = lapack.dpstrf(gram, tol=RANK_TOLERANCE * gram.diagonal().max())
    return order[:rank] - 1, factor[:rank, :rank]


def _project(
    rows: Floats, weights: Floats, equations: Indices, factor: Floats, rounds: int
) -> Floats:
    """The nearest weights that balance the columns in `equations`, whose Gram matrix has this
    Cholesky factor. Each round after the first refines the result.
    """
    shift = np.zeros(rows.shape[1], rows.dtype)
    for _ in range(rounds):
        shift[equations] = solve_factored(factor, (weights @ rows)[equations])
        weights = weights - rows @ shift
    return weights


def _reflect(
    rows: Floats, weights: Floats, equations: Indices, factor: Floats, budget: Budget
) -> Floats:
    """Look for positive weights that balance the rows, and return the given ones if none are found.

    Each Douglas-Rachford step reflects the weights in the subspace of those that balance, and then
    in the positive orthant. Unlike dropping the rows with negative weight, it needs no new factor.
    """
    iterate = weights
    for _ in range(len(equations) // COLUMNS_PER_REFLECTION):
        budget.check()
        projected = _project(rows, iterate, equations, factor, 1)
        if projected.min() > 1e-5 * weights.max():
            return projected
        iterate = np.maximum(np.abs(2 * projected - iterate), 1e-2 * weights.mean())
    return weights


def balance_in_single_precision(
    rows: Floats, weights: Floats, gram: Floats, budget: Budget
) -> Proposal | None:
    """Do what `balance` does, but from a Gram matrix in float32.

    Refinement in doubles makes the weights just as accurate. Returns None if the columns are nearly
    dependent, or if a row would have to be dropped.
    """
    budget.check()
    factor = cholesky(gram, 0.0)
    if factor is None or not factor.diagonal().min() > MIN_SINGLE_PIVOT * factor.diagonal().max():
        return None
    support, equations = np.flatnonzero(weights > 0), np.arange(len(gram))
    part = rows[support]
    weights = _reflect(part, weights[support], equations, factor, budget)
    weights = _project(part, weights, equations, factor, 3)
    heaviest, imbalance = weights.max(), np.abs(weights @ part).max()
    if weights.min() > 1e-9 * heaviest and imbalance < 1e-12 * heaviest:
        return Proposal(None, support, weights, at_vertex=False)
    return None


def balance(
    rows: Floats,
    weights: Floats,
    budget: Budget,
    gram: Floats | None = None,
    if_dependent: Callable[[Indices], None] | None = None,
) -> Proposal | None:
    """Project the positive weights on those that balance the rows; None if that fails.

    Rows whose weight does not stay positive are dropped, and the rest are projected again. `gram`
    is the Gram matrix of the rows with positive weight, if the caller has it. `if_dependent` is
    called with those rows when the columns look collinear on them, and may raise to end the
    attempt.
    """
    support = np.flatnonzero(weights > 0)
    weights = weights[support]
    for _ in range(MAX_PROJECTIONS):
        budget.check()
        if len(support) < 2:
            break
        part = rows[support]
        equations, factor = independent_equations(dsyrk(1.0, part.T) if gram is None else gram)
        pivots = factor.diagonal()
        if if_dependent and (len(pivots) < part.shape[1] or pivots[-1] < SMALL_PIVOT * pivots[0]):
            if_dependent(support)
        if not 0 < len(equations) < len(part):
            break
        heaviest, factor = weights.max(), np.asfortranarray(factor)
        weights = _reflect(part, weights, equations, factor, budget)
        weights = _project(part, weights, equations, factor, 2)
        kept = weights > 1e-9 * heaviest
        if kept.all():
            return Proposal(None, support, weights, at_vertex=False)
        support, weights, gram = support[kept], weights[kept], None
    return None


SMALLEST_PIVOT = 1e-7
ZERO_PIVOT = 1e-12
ZERO_LEVEL = 1e-11
"""A row that keeps less than this fraction of its weight is taken to have left the support."""
DELAYED_PIVOTS = 48
"""This many rank-one updates of the tableau are collected, and applied as one matrix product."""


def _eliminate(rows: Floats, budget: Budget) -> tuple[Indices, Floats] | None:
    """Given rows of full column rank D that sum to zero, find at most D + 1 that still balance.

    Returns those rows and their weights. As in the simplex method, D rows are basic. The weight of
    each other row is lowered in turn, and a basic row whose weight reaches 0 first is exchanged.
    """
    count, rank = rows.shape
    # Partial pivoting makes the long rows basic, and those are the least likely to leave.
    factors, swaps, _ = lapack.dgetrf(rows)
    # The caller's Gram matrix has half the digits, so it can miss a dependent column.
    pivots = np.abs(factors.diagonal())
    if (dependent := pivots < ZERO_PIVOT * pivots.max()).any():
        return _eliminate(rows[:, ~dependent], budget)
    order = list(range(count))
    for i, j in enumerate(swaps.tolist()):
        order[i], order[j] = order[j], order[i]
    basic, free = order[:rank], order[rank:]
    # Column j of the tableau expresses free row j in the basic rows. It is up to date only after
    # the delayed updates, held in `left` and `right`, are subtracted.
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
        # Lower the weight of free row j from 1, until it or the weight of a basic row reaches 0.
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
    """Carathéodory's reduction: from weights that balance rows in D columns to positive weights on
    at most D + 1 of them. None if floats fail.
    """
    support, groups = np.arange(len(rows)), 2 * rows.shape[1] + 50
    while True:
        budget.check()
        # While rows are many, treat groups of them as one row. Each round then halves their number.
        scaled = rows[support] * weights[:, None]
        if grouped := len(support) > 2 * groups:
            labels = np.arange(len(support)) * groups // len(support)
            scaled = np.add.reduceat(scaled, np.searchsorted(labels, np.arange(groups)))
        # Find the rank afresh. It falls when the few rows that use a column leave or cancel.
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


NEGLIGIBLE_SLACK = 1e-4
"""A slack below this fraction of the largest is taken to be on its way to zero."""
CORE_LOSS_SHARE = 0.15
"""Each core drops columns whose rows carry about this fraction of the remaining loss."""
RIDGE = 1e-13
DEPENDENT_DISTANCE = 1e-7
"""A unit column counts as dependent if its squared distance from the span of the earlier columns is
below this.
"""
MAX_SPARSE_PROJECTIONS = 6


def nested_cores(values: Matrix, slacks: Floats) -> list[Indices]:
    """Ever smaller sets of sparse rows, on ever fewer columns, that may still overlap.

    Each set is the one before without the rows that use its least important columns, judged by the
    loss on their rows. An overlap of any subset proves the verdict, and the proof costs the cube of
    the number of columns that the subset uses.
    """
    losses = np.where(slacks > NEGLIGIBLE_SLACK * slacks.max(), slacks**2, 0.0)
    pattern = type(values)((np.ones(values.nnz), values.indices, values.indptr), values.shape)
    rows = np.arange(len(slacks))
    cores: list[Indices] = []
    while (live := np.flatnonzero(column_losses := losses[rows] @ pattern)).size:
        dropped = column_losses == 0
        if cores:
            live = live[np.argsort(column_losses[live])]
            count = np.searchsorted(
                column_losses[live].cumsum(), CORE_LOSS_SHARE * losses[rows].sum()
            )
            dropped[live[: max(count, len(live) // 50, 1)]] = True
        kept = np.flatnonzero(pattern @ dropped.astype(np.float64) == 0)
        rows, pattern = rows[kept], pattern[kept]
        cores.append(rows)
    return [rows for rows in cores if len(rows) > 1]


@dataclass(frozen=True)
class ProposedMultipliers:
    """Positive `weights` that seem to balance the rows in `support`, which use only `columns`.

    In `null_vectors`, a column is numbered by its position in `columns`. Each key is a column that
    seems to be a combination of the others. Its value is a sparse null vector of the rows that is 1
    in that column.
    """

    support: Indices
    weights: Floats
    columns: Indices
    null_vectors: dict[int, dict[int, float]]


def _null_vectors(factor: Floats, scales: Floats, budget: Budget) -> dict[int, dict[int, float]]:
    """A null vector for each tiny pivot of the Cholesky factor, which is overwritten."""
    dependent = np.flatnonzero(factor.diagonal() ** 2 < DEPENDENT_DISTANCE)
    factor[dependent] = 0
    factor[dependent, dependent] = 1
    found = {}
    for batch in np.array_split(dependent, len(dependent) // 256 + 1):
        budget.check()
        units = (np.arange(len(factor))[:, None] == batch).astype(np.float64)
        vectors = solve_triangular(factor, units, check_finite=False).T
        for column, vector in zip(batch.tolist(), vectors, strict=True):
            used = np.flatnonzero(np.abs(vector) > 1e-7)
            entries = vector[used] * scales[used] / scales[column]
            if np.isfinite(entries).all():
                found[column] = dict(zip(used.tolist(), entries.tolist(), strict=True))
    return found


def balance_sparsely(
    signed: Matrix, slacks: Floats, max_columns: int, budget: Budget
) -> ProposedMultipliers | None:
    """Project the slacks on the weights that balance these sparse rows, as `balance` does for dense
    ones.

    Returns None if that fails, or if the rows use more than `max_columns` columns.
    """
    support, weights = np.arange(len(slacks)), slacks
    for _ in range(MAX_SPARSE_PROJECTIONS):
        part = signed[support]
        # Put rare columns first, so that the column found to be dependent is a frequent one.
        counts = np.bincount(part.indices, minlength=part.shape[1])
        columns = np.argsort(counts, kind="stable")[np.count_nonzero(counts == 0) :]
        if not 0 < len(columns) <= max_columns:
            return None
        budget.check(f"balancing {len(support):,} rows in {len(columns):,} columns")
        rows, scales = unit_columns(part[:, columns])
        if not factorise(factor := upper_gram(rows, budget), RIDGE, budget):
            return None
        heaviest = weights.max()
        for _ in range(3):  # Later rounds refine the first.
            weights = weights - rows @ lapack.dpotrs(factor, weights @ rows)[0]
        if (kept := weights > NEGLIGIBLE_SLACK * heaviest / 10).all():
            return ProposedMultipliers(
                support, weights, columns, _null_vectors(factor, scales, budget)
            )
        support, weights = support[kept], weights[kept]
    return None
