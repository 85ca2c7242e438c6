"""Notice rows that nearly repeat, as the tokens of one prompt or the frames of one video do."""

import numpy as np

from separability.points import Floats, Indices
from separability.points.rows import spread_sample

MIN_ROWS = 30
MIN_SHARE = 1 / 3
MAX_COPIES = 64
_SAMPLE, _MAX_DISTANCES = 100, 10**7


def nearly_repeat(values: Floats, codes: Indices) -> bool:
    """Whether many of these distinct rows have a few near copies with their own label.

    A row has near copies if the sorted distances to its neighbours jump: by half to a distance that
    is usual between rows, or else a hundredfold. Mere closeness would not do, since every row has a
    close neighbour where the data has few dimensions. Only a warning depends on this.
    """
    count, spread = len(values), values.std(axis=0)
    usable = (spread > 0) & np.isfinite(spread)
    if count < MIN_ROWS or not usable.any():
        return False
    rows = (values - values.mean(axis=0))[:, usable] / (spread[usable] * np.sqrt(usable.sum()))
    sample = spread_sample(np.arange(count), min(_SAMPLE, max(_MAX_DISTANCES // count, 10)))
    lengths = np.einsum("ij,ij->i", rows, rows)
    squares = np.maximum(lengths[sample, None] + lengths - 2 * rows[sample] @ rows.T, 1e-14)
    squares[np.arange(len(sample)), sample] = np.inf
    # A class that has shrunk to a point is a finding, so the copies must be a small part of one.
    copies = min(MAX_COPIES, count // (4 * len(np.unique(codes))))
    nearest = np.sqrt(np.sort(np.partition(squares, copies, axis=1)[:, : copies + 1], axis=1))
    inner, outer = nearest[:, :-1], nearest[:, 1:]
    jumps = (outer > np.where(outer > 0.5, 1.5, 100) * inner).any(axis=1)
    return bool(np.mean(jumps & (codes[squares.argmin(axis=1)] == codes[sample])) > MIN_SHARE)
