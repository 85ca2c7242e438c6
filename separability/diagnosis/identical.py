"""Identical rows with different labels."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from separability.families.signed import Problem
from separability.points import Matrix, Points
from separability.points.derived import row_batches, used_columns
from separability.support.budget import Budget


def _fingerprints(points: Points) -> NDArray[np.uint64]:
    """A number for each row, equal where the rows' doubles are."""
    factors = np.random.default_rng(0).integers(1 << 63, size=points.shape[1], dtype=np.uint64) | 1

    def bits(values: Matrix) -> NDArray[np.uint64]:
        words = (values + 0.0).view(np.uint64)  # adding zero turns -0.0 into 0.0
        return words ^ (words >> 32)

    parts = []
    for block in points.blocks():
        values = points.floats(block)
        if points.sparse:
            terms = np.append(np.uint64(0), bits(values.data) * factors[values.indices])
            parts.append(np.diff(np.cumsum(terms)[values.indptr]))
        else:
            parts.append((bits(values) * factors).sum(axis=1))
    return np.concatenate(parts)


def identical_groups(problem: Problem, budget: Budget) -> list[list[int]]:
    """Each largest group of exactly equal rows in which both labels occur, by first row."""
    points, signs = problem.points, problem.signs
    prints = _fingerprints(points)
    suspects = np.flatnonzero(np.isin(prints, np.intersect1d(prints[signs > 0], prints[signs < 0])))
    suspects = suspects[np.argsort(prints[suspects], kind="stable")]
    # Numerators compare only within one batch, so a batch starts where a fingerprint does.
    firsts = [batch[0] for batch in row_batches(points, suspects)]
    cuts = np.unique(np.searchsorted(prints[suspects], prints[firsts]))
    groups: list[list[int]] = []
    for rows in np.split(suspects, cuts)[1:]:
        budget.check()
        equal = defaultdict(list)
        numerators = points.exact(rows, used_columns(points, rows)).numerators
        for row, entries in zip(rows.tolist(), numerators.tolist(), strict=True):
            equal[tuple(entries)].append(row)
        groups += [group for group in equal.values() if np.ptp(signs[group])]
    return sorted(groups)
