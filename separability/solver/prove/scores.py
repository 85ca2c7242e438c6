"""By how much each row's own class outscores the others. docs/proofs/sparse.md has the bound."""

from collections.abc import Iterator

import numpy as np

from separability.points import Floats, Indices, Points
from separability.points.base import ROUNDING, UNDERFLOW
from separability.support.budget import Budget

BLOCK_SCORES = 1 << 17


def least_leads(
    points: Points, codes: Indices, planes: Floats, budget: Budget
) -> Iterator[tuple[int, Floats]]:
    """Yield (first row, leads) for runs of rows, from the (K, d + 1) nearest doubles to K scores.

    Row i's true score for its own class exceeds that for class k by at least `leads[i, k]`, which
    is -inf where floats cannot tell, and +inf for the class itself.
    """
    normals, offsets = np.ascontiguousarray(planes[:, :-1].T), planes[:, -1]
    sizes = np.abs(planes).max(axis=0)
    inherited = float(((sizes[:-1] + UNDERFLOW) * points.absolute_error).sum())
    step = max(BLOCK_SCORES // len(planes), 256)
    for block in points.blocks():
        whole = points.floats(block)
        terms = int(np.diff(whole.indptr).max(initial=0)) if points.sparse else len(normals)
        relative = 2 * ((terms + 3) * ROUNDING + points.relative_error)
        shares = relative * sizes[:-1] + 2 * UNDERFLOW
        floor = 2 * inherited + relative * sizes[-1] + 4 * (terms + 2) * UNDERFLOW
        for first in range(0, whole.shape[0], step):
            budget.check()
            values, start = whole[first : first + step], block.start + first
            own = np.arange(values.shape[0]), codes[start : start + values.shape[0]]
            leads = values @ normals
            leads += offsets
            errors = abs(values) @ shares + floor
            np.subtract((leads[own] - 2 * errors)[:, None], leads, out=leads)
            # The error is a fixed share of a bound on every score, so it tells of overflow too.
            leads[~(errors < relative * 1e300)] = -np.inf
            leads[own] = np.inf
            yield start, leads
