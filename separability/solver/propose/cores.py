"""Overlaps of sparse rows: which few columns may hold one, and weights that balance those."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, solve_triangular

from separability.points import Floats, Indices, Matrix
from separability.solver.gram import factorise, unit_columns, upper_gram
from separability.support.budget import Budget

NEGLIGIBLE = 1e-4
"""A slack this far below the largest is taken to be on its way to zero."""
SHRINKING = 0.15
"""The share of the loss that each core may lose with the columns that it drops."""
RIDGE = 1e-13
DEPENDENT = 1e-7
"""A column is taken to follow from those before it if its squared distance from them is less."""
PROJECTIONS = 6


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
    for _ in range(PROJECTIONS):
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
