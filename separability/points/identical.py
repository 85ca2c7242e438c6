"""Identical rows with different labels."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from separability.points import Matrix, Points
from separability.points.derived import row_batches, used_columns
from separability.points.irrational import as_symbols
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


def identical_groups(points: Points, labels: NDArray[Any], budget: Budget) -> list[list[int]]:
    """Each largest group of exactly equal rows with more than one label, by first row."""
    prints = _fingerprints(points)
    order = np.argsort(prints, kind="stable")
    same = prints[order[1:]] == prints[order[:-1]]
    mixed = prints[order[1:][same & (labels[order[1:]] != labels[order[:-1]])]]
    suspects = order[np.isin(prints[order], mixed)]
    # Numerators compare only within one batch, so a batch starts where a fingerprint does.
    firsts = [batch[0] for batch in row_batches(points, suspects)]
    cuts = np.unique(np.searchsorted(prints[suspects], prints[firsts]))
    groups: list[list[int]] = []
    for rows in np.split(suspects, cuts)[1:]:
        budget.check()
        equal = defaultdict(list)
        if points.irrational:
            numerators = as_symbols(points, rows, 2)
        else:
            numerators = points.exact(rows, used_columns(points, rows)).numerators
        for row, entries in zip(rows.tolist(), numerators.tolist(), strict=True):
            equal[tuple(entries)].append(row)
        groups += [group for group in equal.values() if np.ptp(labels[group])]
    return sorted(groups)
