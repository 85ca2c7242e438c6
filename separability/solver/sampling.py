"""The rows that a search looks at."""

import numpy as np

from separability.points import Indices, Signs


def merge_rows(*parts: Indices) -> Indices:
    """The ascending union. One sort is many times faster than the hashing of `np.union1d`.

    >>> merge_rows(np.array([4, 1]), np.array([1, 0]))
    array([0, 1, 4])
    """
    rows = np.sort(np.concatenate(parts))
    return rows[np.diff(rows, prepend=-1) > 0]


def sample_rows(signs: Signs, size: int) -> Indices:
    """About `size` evenly spread rows, with both classes among them."""
    if len(signs) <= 2 * size:
        return np.arange(len(signs))
    rows = np.arange(0, len(signs), len(signs) // size | 1)
    for sign in (1, -1):
        if np.count_nonzero(signs[rows] == sign) < size // 16:
            members = np.flatnonzero(signs == sign)
            rows = merge_rows(rows, members[:: max(16 * len(members) // size, 1)])
    return rows
