"""From weights that nearly balance some rows to weights that do, as far as floats can tell."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, solve_triangular
from scipy.linalg.blas import dgemm, dsyrk

from separability.points import Floats, Indices, Matrix
from separability.solver.gram import factorise, unit_columns, upper_gram
from separability.solver.propose.proposal import Proposal
from separability.support.budget import Budget

RANK_TOLERANCE = 1e-14
SMALL_PIVOT = 1e-6
PROJECTIONS = 12


def independent_equations(gram: Floats) -> tuple[Indices, Floats]:
    """From the upper half of a Gram matrix: columns that span the others, and their factor."""
    factor, order, rank, _ = lapack.dpstrf(gram, tol=RANK_TOLERANCE * gram.diagonal().max())
    return order[:rank] - 1, factor[:rank, :rank]


def balance(
    rows: Floats,
    weights: Floats,
    budget: Budget,
    gram: Floats | None = None,
    if_dependent: Callable[[], None] | None = None,
) -> Proposal | None:
    """Project the positive weights on those that balance, dropping rows that are left with none.

    `gram` is that of the rows with positive weight, if it is at hand. `if_dependent` is told when
    the columns look dependent on those rows, and may raise.
    """
    support = np.flatnonzero(weights > 0)
    weights = weights[support]
    for _ in range(PROJECTIONS):
        budget.check()
        if len(support) < 2:
            break
        part = rows[support]
        equations, factor = independent_equations(dsyrk(1.0, part.T) if gram is None else gram)
        pivots = factor.diagonal()
        if if_dependent and (len(pivots) < part.shape[1] or pivots[-1] < SMALL_PIVOT * pivots[0]):
            if_dependent()
        if not 0 < len(equations) < len(part):
            break
        heaviest = weights.max()
        for _ in range(2):  # The second round refines the first.
            shift = np.zeros(part.shape[1])
            shift[equations] = lapack.dpotrs(factor, (weights @ part)[equations])[0]
            weights = weights - part @ shift
        kept = weights > 1e-9 * heaviest
        if kept.all():
            return Proposal(None, support, weights, at_vertex=False)
        support, weights, gram = support[kept], weights[kept], None
    return None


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


NEGLIGIBLE = 1e-4
"""A slack this far below the largest is taken to be on its way to zero."""
SHRINKING = 0.15
"""The share of the loss that each core may lose with the columns that it drops."""
RIDGE = 1e-13
DEPENDENT = 1e-7
"""A column is taken to follow from those before it if its squared distance from them is less."""
MAX_SPARSE_PROJECTIONS = 6


def nested_cores(values: Matrix, slacks: Floats) -> list[Indices]:
    """Ever fewer rows, each set being all those of the last that avoid its lightest columns.

    An overlap of some rows is an overlap, and costs the cube of the columns that they touch.
    """
    losses = np.where(slacks > NEGLIGIBLE * slacks.max(), slacks**2, 0.0)
    pattern = type(values)((np.ones(values.nnz), values.indices, values.indptr), values.shape)
    rows = np.arange(len(slacks))
    cores: list[Indices] = []
    while (live := np.flatnonzero(masses := losses[rows] @ pattern)).size:
        dropped = masses == 0
        if cores:
            live = live[np.argsort(masses[live])]
            count = np.searchsorted(masses[live].cumsum(), SHRINKING * losses[rows].sum())
            dropped[live[: max(count, len(live) // 50, 1)]] = True
        kept = np.flatnonzero(pattern @ dropped.astype(np.float64) == 0)
        rows, pattern = rows[kept], pattern[kept]
        cores.append(rows)
    return [rows for rows in cores if len(rows) > 1]


@dataclass(frozen=True)
class ProposedMultipliers:
    """Positive `weights` that seem to balance the rows in `support`, which use only `columns`.

    Columns are numbered by their place in `columns`. Each key of `null_vectors` is one that seems
    to follow from the others, with a null vector of those rows that is 1 there.
    """

    support: Indices
    weights: Floats
    columns: Indices
    null_vectors: dict[int, dict[int, float]]


def _null_vectors(factor: Floats, scales: Floats, budget: Budget) -> dict[int, dict[int, float]]:
    dependent = np.flatnonzero(factor.diagonal() ** 2 < DEPENDENT)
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
    signed: Matrix, slacks: Floats, most_columns: int, budget: Budget
) -> ProposedMultipliers | None:
    """Project the slacks on the weights that balance, dropping rows that are left with none."""
    support, weights = np.arange(len(slacks)), slacks
    for _ in range(MAX_SPARSE_PROJECTIONS):
        part = signed[support]
        # Rare columns come first, so that a dependence is laid on a frequent one.
        counts = np.bincount(part.indices, minlength=part.shape[1])
        columns = np.argsort(counts, kind="stable")[np.count_nonzero(counts == 0) :]
        if not 0 < len(columns) <= most_columns:
            return None
        budget.check(f"balancing {len(support):,} rows in {len(columns):,} columns")
        rows, scales = unit_columns(part[:, columns])
        if not factorise(factor := upper_gram(rows, budget), RIDGE, budget):
            return None
        heaviest = weights.max()
        for _ in range(3):  # Later rounds refine the first.
            weights = weights - rows @ lapack.dpotrs(factor, weights @ rows)[0]
        if (kept := weights > NEGLIGIBLE * heaviest / 10).all():
            return ProposedMultipliers(
                support, weights, columns, _null_vectors(factor, scales, budget)
            )
        support, weights = support[kept], weights[kept]
    return None
