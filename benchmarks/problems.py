"""Seeded problems of the benchmark's shapes. Labels are +1 and -1."""

from typing import Any

import numpy as np
import scipy.sparse

Problem = tuple[Any, np.ndarray]


def _signs(scores: np.ndarray) -> np.ndarray:
    return np.where(scores > 0, 1, -1)


def gaussian(rows: int, columns: int, separable: bool, seed: int = 0) -> Problem:
    """Labels from a random hyperplane, with no gap planted.

    The inseparable twin is barely so. Where rows far outnumber columns, one row of middling depth
    changes its label. Elsewhere a single row could be fitted, so one in 50 does.
    """
    rng = np.random.default_rng(seed)
    values = rng.standard_normal((rows, columns))
    normal = rng.standard_normal(columns)
    scores = values @ (normal / np.linalg.norm(normal)) + 0.1
    labels = _signs(scores)
    if not separable and rows >= 100 * columns:
        labels[np.argmin(np.abs(scores - 0.5))] *= -1
    elif not separable:
        labels[rng.choice(rows, rows // 50, replace=False)] *= -1
    return values, labels


def random_labels(rows: int, columns: int, seed: int) -> Problem:
    """With twice as many rows as columns, separability is a coin toss."""
    rng = np.random.default_rng(seed)
    return rng.standard_normal((rows, columns)), _signs(rng.standard_normal(rows))


def wide(rows: int, columns: int, separable: bool, seed: int = 0) -> Problem:
    """Random labels. In the inseparable twin, one row is exactly the mean of 16 opposite rows."""
    values, labels = random_labels(rows, columns, seed)
    if not separable:
        values = np.round(values * 2**30) / 2**30
        values[0] = values[labels != labels[0]][:16].mean(axis=0)
    return values, labels


def sparse(rows: int, columns: int, entries: int, overlap: int, seed: int = 0) -> Problem:
    """Labels from a random hyperplane, but for `3 * overlap` rows that have random labels.

    Those lie in the first `overlap` columns, so about `overlap` of them form an overlap.
    """
    rng = np.random.default_rng(seed)
    crowded = rng.permutation(rows) < 3 * overlap
    indices = [
        np.sort(rng.choice(overlap if inside else columns, entries, replace=False))
        for inside in crowded
    ]
    values = scipy.sparse.csr_array(
        (
            rng.standard_normal(rows * entries),
            np.concatenate(indices).astype(np.int32),
            np.arange(rows + 1, dtype=np.int32) * entries,
        ),
        shape=(rows, columns),
    )
    scores = np.where(crowded, rng.standard_normal(rows), values @ rng.standard_normal(columns))
    return values, _signs(scores)
