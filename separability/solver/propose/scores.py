"""Kesler's rows as products with the classes' scores, so that they need not be stored."""

import numpy as np
from scipy.sparse import csc_array

from separability.points import Floats, Indices, Matrix, dense
from separability.solver.propose.descent import Whitening

BLOCK_SCORES = 1 << 17
"""Scores that are computed at once, so that they stay in the cache."""


class KeslerProducts:
    """Demand j is that row `rows[j]` scores more for its own class than for `rivals[j]`.

    `rows` ascend. A direction holds a normal and an offset for each class in turn.
    """

    def __init__(
        self,
        values: Matrix,
        codes: Indices,
        rows: Indices,
        rivals: Indices,
        classes: int,
        whitening: Whitening,
    ) -> None:
        count = len(codes)
        self._values, self._rows, self._whitening = values, rows, whitening
        self._classes = classes
        # Each row has an entry for its own class, and then one for each of its rivals.
        self._starts = np.searchsorted(rows, np.arange(count + 1)) + np.arange(count + 1)
        self._own, self._rival = self._starts[rows], np.arange(len(rows)) + rows + 1
        self._entries = np.empty(count + len(rows), np.intp)
        self._entries[self._starts[:-1]], self._entries[self._rival] = codes, rivals
        step = max(BLOCK_SCORES // classes, 256) if isinstance(values, np.ndarray) else count
        places = np.repeat(np.arange(count) % step, np.diff(self._starts)) * classes + self._entries
        self._blocks = [
            (values[i : i + step], places[self._starts[i] : self._starts[min(i + step, count)]])
            for i in range(0, count, step)
        ]
        uses = np.bincount(np.append(codes[rows], rivals), minlength=classes)
        self._shares = count / (uses[:, None] + 0.1 * uses.mean())

    def products(self, direction: Floats) -> Floats:
        planes = direction.reshape(self._classes, -1)
        normals = np.ascontiguousarray(planes[:, :-1].T)
        scores = np.concatenate([(part @ normals).take(places) for part, places in self._blocks])
        scores += planes[:, -1][self._entries]
        return scores[self._own] - scores[self._rival]

    def combination(self, weights: Floats) -> Floats:
        count = len(self._starts) - 1
        factors = np.empty(len(self._entries))
        factors[self._starts[:-1]] = np.bincount(self._rows, weights, count)
        factors[self._rival] = -weights
        used = np.flatnonzero(factors)
        mixing = csc_array(
            (factors[used], self._entries[used], np.searchsorted(used, self._starts)),
            (self._classes, count),
        )
        sums = np.empty((self._classes, self._values.shape[1] + 1))
        sums[:, :-1] = dense(mixing @ self._values)
        sums[:, -1] = np.bincount(self._entries, factors, self._classes)
        return sums.ravel()

    def precondition(self, gradient: Floats) -> Floats:
        return (self._shares * self._whitening(gradient.reshape(self._classes, -1))).ravel()


def nearest_mean(values: Matrix, codes: Indices, classes: int, whitening: Whitening) -> Floats:
    """Scores that favour the class with the nearest mean, in whitened columns: (K, d + 1)."""
    count = len(codes)
    shares = 1 / np.bincount(codes, minlength=classes)[codes]
    averaging = csc_array((shares, codes, np.arange(count + 1)), (classes, count))
    means = np.column_stack([dense(averaging @ values), np.ones(classes)])
    planes = count * whitening(means)
    if planes[:, -1].any():
        planes[:, -1] -= np.einsum("ij,ij->i", planes, means) / 2
    return planes
