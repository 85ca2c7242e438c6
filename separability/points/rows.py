"""Choosing rows: unions and samples for a search, and the rows that are zero or identical."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from separability.points.base import (
    Floats,
    Indices,
    Matrix,
    Points,
    Signs,
    row_batches,
    used_columns,
)
from separability.points.enclosures import as_symbols
from separability.support.budget import Budget


def merge_rows(*parts: Indices) -> Indices:
    """The union of arrays of row numbers, ascending. One sort is much faster than `np.union1d`.

    >>> merge_rows(np.array([4, 1]), np.array([1, 0]))
    array([0, 1, 4])
    """
    rows = np.sort(np.concatenate(parts))
    return rows[np.diff(rows, prepend=-1) > 0]


def floats_of(points: Points, rows: Indices) -> Matrix:
    """The floats of these ascending, distinct rows. If they are all the rows, nothing is copied."""
    return points.floats(slice(None) if len(rows) == points.shape[0] else rows)


def sample_rows(signs: Signs, size: int) -> Indices:
    """About `size` evenly spaced rows, with more added from a class that is rare among them."""
    if len(signs) <= 2 * size:
        return np.arange(len(signs))
    # An odd stride meets both classes even if the labels alternate.
    rows = np.arange(0, len(signs), len(signs) // size | 1)
    for sign in (1, -1):
        if np.count_nonzero(signs[rows] == sign) < size // 16:
            members = np.flatnonzero(signs == sign)
            rows = merge_rows(rows, members[:: max(16 * len(members) // size, 1)])
    return rows


def row_hashes(points: Points) -> NDArray[np.uint64]:
    """A 64-bit hash of each row. Rows with equal doubles have equal hashes."""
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
            pieces = np.array_split(values, values.size // 30_000 + 1)  # these stay in the cache
            parts += [np.einsum("ij,j->i", bits(piece), factors) for piece in pieces]
    return np.concatenate(parts)


def distinct_rows(points: Points, rows: Indices) -> Indices:
    """The positions in `rows`, ascending, of one row from each group that has equal doubles.

    Only hashes are compared, so this can steer a search but proves nothing.
    """
    if not len(rows):
        return rows
    return np.sort(np.unique(row_hashes(points.take(rows)), return_index=True)[1])


LIKENESS = 3e-3
"""Rows are alike if they differ by about this fraction of the columns' spread, or less."""
MIN_LIKENESS_COLUMNS = 50
"""With fewer columns, rows are often alike by chance."""


def unlike_rows(points: Points, rows: Indices, scores: Floats) -> Indices:
    """The rows in order of their scores, without most of those that are like a lower one.

    Two embeddings of one text are alike, though rounding may keep them from being equal. Rows count
    as alike if three random projections put them in the same cell of a grid. Where there are no
    more rows than columns, looking would cost more than it saves, and all are kept.
    """
    order = np.argsort(scores)
    if points.sparse or not MIN_LIKENESS_COLUMNS <= points.shape[1] < len(rows):
        return rows[order]
    part = points.take(rows)
    sample = points.floats(spread_sample(rows, 200))
    spread = np.abs(sample - sample[0]).mean(axis=0)
    directions = np.random.default_rng(0).standard_normal((points.shape[1], 3))
    directions /= np.where(spread > 0, spread, np.inf)[:, None] * np.sqrt(points.shape[1])
    cells = np.vstack([part.floats(block) @ directions for block in part.blocks()]) // LIKENESS
    return rows[order[np.sort(np.unique(cells[order], axis=0, return_index=True)[1])]]


def identical_groups(points: Points, labels: NDArray[Any], budget: Budget) -> list[list[int]]:
    """The groups of exactly equal rows that have more than one label, ordered by their first row.

    Hashes of the doubles find the candidates, and exact numbers confirm them.
    """
    hashes = row_hashes(points)
    order = np.argsort(hashes, kind="stable")
    repeats = hashes[order[1:]] == hashes[order[:-1]]
    mixed_hashes = hashes[order[1:][repeats & (labels[order[1:]] != labels[order[:-1]])]]
    # The lookup table that NumPy 2.0.0 would choose overflows on numbers of 2^63 or more.
    suspects = order[np.isin(hashes[order], mixed_hashes, kind="sort")]
    # Each batch has its own denominators, so numerators can be compared only within a batch. Move
    # each cut back to where its hash begins, so that equal rows stay together.
    firsts = [batch[0] for batch in row_batches(points, suspects)]
    cuts = np.unique(np.searchsorted(hashes[suspects], hashes[firsts]))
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


def nonzero_rows(points: Points) -> Indices:
    """The rows that are not exactly zero. Exact numbers are read only where floats cannot tell."""
    if not points.shape[1]:
        return np.arange(0)
    nonzero = np.zeros(points.shape[0], dtype=bool)
    doubtful = nonzero.copy()
    errors = points.error_by_column()
    for block in points.blocks():
        values = points.floats(block)
        if points.sparse:
            stored = np.diff(values.indptr)
            clear = np.isfinite(values.data) & (np.abs(values.data) > 2 * errors[values.indices])
            nonzero[block.start + np.repeat(np.arange(len(stored)), stored)[clear]] = True
            doubtful[block] = stored > 0
        else:
            nonzero[block] = (np.isfinite(values) & (np.abs(values) > 2 * errors)).any(axis=1)
            doubtful[block] = errors.any() or (values != 0).any(axis=1)
    for rows in row_batches(points, np.flatnonzero(doubtful & ~nonzero)):
        exact = points.exact(rows, used_columns(points, rows))
        nonzero[rows] = (exact.numerators != 0).any(axis=1)
    return np.flatnonzero(nonzero)


def spread_sample(rows: Indices, size: int) -> Indices:
    """A random sample of at most `size` of the rows, in their order. The seed is fixed."""
    if len(rows) <= size:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), size, replace=False))]


def lowest(scores: Floats, count: int) -> Indices:
    """The positions of the `count` lowest scores, in no particular order."""
    if count >= len(scores):
        return np.arange(len(scores))
    return np.argpartition(scores, count)[:count]
