"""Nearest-neighbour searches in doubles, with error bounds and without an N x N matrix.

Coordinates must be at most 1 in size and within 2^-52 of the true ones. Every result brackets the
true distance, so that callers can settle the close cases in exact arithmetic.
"""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from theory.arrays import Floats, Indices

MAX_TREE_DIMENSION = 8
"""In higher dimensions a k-d tree visits most points, and matrix products are faster."""
BLOCK_ENTRIES = 1 << 21


def slack(dimension: int) -> float:
    """A bound on the error of a distance computed from coordinate differences."""
    return (dimension + 8) ** 1.5 * 2.0**-50


def nearest(queries: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """Lower and upper bounds on each query's distance to its nearest target."""
    dimension = queries.shape[1]
    if dimension <= MAX_TREE_DIMENSION:
        lower = upper = KDTree(targets).query(queries)[0]
    else:
        found = np.concatenate([block.argmin(axis=1) for block in _scores(queries, targets)])
        upper = np.linalg.norm(queries - targets[found], axis=1)
        lower = np.sqrt(np.maximum(upper**2 - 2 * _score_slack(dimension), 0))
    return np.maximum(lower - slack(dimension), 0), upper + slack(dimension)


def within(queries: Floats, targets: Floats, radii: Floats) -> Iterator[tuple[Indices, Floats]]:
    """For each query, the targets that may lie within its radius, and their float distances."""
    reach = radii + slack(queries.shape[1])
    candidates = _candidates(queries, targets, reach)
    for query, limit, found in zip(queries, reach, candidates, strict=True):
        offsets = targets[found] - query
        distances = np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
        close = distances <= limit
        yield found[close], distances[close]


def _candidates(queries: Floats, targets: Floats, reach: Floats) -> Iterator[Indices]:
    """For each query, a superset of the targets within its `reach`."""
    dimension = queries.shape[1]
    if dimension <= MAX_TREE_DIMENSION:
        tree = KDTree(targets, balanced_tree=False, compact_nodes=False)
        for query, limit in zip(queries, reach, strict=True):
            yield np.array(tree.query_ball_point(query, limit), dtype=np.intp)
    else:
        limits = reach**2 - (queries**2).sum(axis=1) + _score_slack(dimension)
        rows = (row for block in _scores(queries, targets) for row in block)
        for row, limit in zip(rows, limits, strict=True):
            yield np.flatnonzero(row <= limit)


def _scores(queries: Floats, targets: Floats) -> Iterator[Floats]:
    """Blocks of |q - t|² - |q|², with a row for each query q and a column for each target t."""
    right = np.vstack([-2 * targets.T, (targets**2).sum(axis=1)])
    left = np.column_stack([queries, np.ones(len(queries))])
    step = max(1, BLOCK_ENTRIES // len(targets))
    for start in range(0, len(queries), step):
        yield left[start : start + step] @ right


def _score_slack(dimension: int) -> float:
    """A bound on the rounding error of one entry of `_scores`."""
    return (dimension + 8) ** 2 * 2.0**-49
