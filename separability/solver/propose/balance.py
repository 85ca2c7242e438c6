"""From weights that nearly balance some rows to weights that do, as far as floats can tell."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack
from scipy.linalg.blas import dsyrk

from separability.points import Floats, Indices
from separability.solver.propose.protocol import Proposal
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
