"""A guess at the rows that determine the maximum margin, from ever harder soft margins.

On well-conditioned rows such as embeddings, this takes half the interior-point method's time.
"""

from typing import Any

import numpy as np

from separability.points import Floats, Indices, Signs
from separability.solver.gram import cholesky, solve_factored
from separability.solver.propose.newton import SquaredHinge
from separability.support.budget import Budget

RIDGES = 1e-2, 1e-3, 1e-4, 1e-5, 1e-6
MAX_SLACK = 0.2
"""A soft margin is hard enough once no row is further inside it than this fraction of it."""
NEAR = 1.2
"""Only the rows that score less than this are considered for the support."""
MAX_NEAR_ROWS, MAX_EXCHANGES = 3000, 12


def _signed_unit_rows(rows: Floats, signs: Signs) -> Floats:
    """The rows times their signs, scaled to a mean squared length of 1."""
    return rows * (signs[:, None] * np.sqrt(len(rows)) / np.linalg.norm(rows))


def soft_scores(rows: Floats, signs: Signs, budget: Budget) -> Floats | None:
    """The scores of centred rows under a nearly hard margin, which lies at a score of 1.

    Returns None if the margin is too thin to be reached in single precision.
    """
    single: Any = np.empty((len(rows), rows.shape[1] + 1), np.float32)
    single[:, :-1], single[:, -1] = _signed_unit_rows(rows, signs), signs
    hinge = SquaredHinge(single, None)
    hinge.warm_up(RIDGES[0], budget)
    for ridge in RIDGES:
        for gain in hinge.steps(ridge, budget, reuses=2):
            if gain < 0.01:
                break
        if hinge.slacks.max() < MAX_SLACK:
            return 1 - hinge.slacks
    return None


def exchanged_support(rows: Floats, signs: Signs, scores: Floats, budget: Budget) -> Indices | None:
    """The support among the rows with low `scores`; None if the search does not settle.

    It starts from the rows inside the soft margin. Each step drops all those with negative weight,
    and adds all those that are inside the new margin.
    """
    near = np.flatnonzero(scores < NEAR)
    used, sides, changes = scores[near] < 1, signs[near].astype(float), len(near) + 1
    if len(near) > MAX_NEAR_ROWS or not 0 < used.sum() <= rows.shape[1] + 1:
        return None
    signed = _signed_unit_rows(rows[near], signs[near])
    # The second term keeps the matrix definite, and adds nothing while the classes' weights agree.
    gram = signed @ signed.T + np.outer(sides, sides)
    for _ in range(MAX_EXCHANGES):
        budget.check()
        block, own = gram[used], sides[used]
        if not abs(own.sum()) < len(own) or (factor := cholesky(block[:, used], 0)) is None:
            return None
        weights, shift = solve_factored(factor, np.ones(len(own))), solve_factored(factor, own)
        offset = (own @ weights) / (own @ shift)
        weights -= offset * shift
        wanted = weights @ block + offset * sides < 1 - 1e-9
        wanted[used] = weights > 0
        before, changes = changes, int(np.count_nonzero(wanted != used))
        if not changes:
            return near[used]
        if changes > max(before, 4) or wanted.sum() > rows.shape[1] + 1:
            return None
        used = wanted
    return None
