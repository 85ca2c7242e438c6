"""The first rows that a search looks at."""

import numpy as np

from separability.points import Indices, Signs


def sample_rows(signs: Signs, size: int) -> Indices:
    """About `size` evenly spread rows, with both classes among them."""
    if len(signs) <= 2 * size:
        return np.arange(len(signs))
    rows = np.arange(0, len(signs), len(signs) // size | 1)
    for sign in (1, -1):
        if np.count_nonzero(signs[rows] == sign) < size // 16:
            members = np.flatnonzero(signs == sign)
            rows = np.union1d(rows, members[:: max(16 * len(members) // size, 1)])
    return rows
