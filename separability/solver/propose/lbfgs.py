"""L-BFGS on the squared hinge loss, for signed rows that are used only through products.

The rows are those of a sparse matrix (`SparseRows`), or Kesler's rows for several classes
(`KeslerProducts`), which are too many to store.
"""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csc_array

from separability.points import Floats, Indices, Matrix, Signs, dense
from separability.solver.propose.newton import step_length
from separability.support.budget import Budget

HISTORY_LENGTH = 6
MAX_WHITENED_COLUMNS = 1500
"""With more columns than this, the preconditioner only scales them, and does not decorrelate them.
"""


class Rows(Protocol):
    """The signed rows Z of a problem that asks for Z w > 0."""

    def products(self, direction: Floats, /) -> Floats:
        """Z w, the score of each row."""

    def combination(self, weights: Floats, /) -> Floats:
        """Zᵀu, the weighted sum of the rows."""

    def precondition(self, gradient: Floats, /) -> Floats:
        """Roughly a multiple of (ZᵀZ)⁻¹ g."""


class Whitening:
    """The preconditioner: a cheap approximate inverse of the Gram matrix of the rows (x, 1).

    It centres and scales the columns, and decorrelates them too if they are dense. Without an
    intercept, the last entry of every result is 0.
    """

    def __init__(self, values: Matrix, intercept: bool) -> None:
        count, width = values.shape
        self._centre = (np.ones(count) @ values) / count if intercept else np.zeros(width)
        self._offset, self._inverse = intercept / count, None
        if isinstance(values, np.ndarray):
            values = values - self._centre
            spread = np.einsum("ij,ij->j", values, values)
            squares = spread + 1e-12 * count * self._centre**2
        else:
            squares = np.bincount(values.indices, values.data**2, minlength=width)
            spread = squares - count * self._centre**2
        self._scales = np.where(spread > 1e-12 * squares, 1 / spread, 0.0)
        if isinstance(values, np.ndarray) and 1 < width <= min(MAX_WHITENED_COLUMNS, count):
            roots = np.sqrt(self._scales)
            values *= roots
            factor, failed = lapack.dpotrf(values.T @ values + 1e-6 * np.eye(width))
            if not failed:
                upper = lapack.dpotri(factor)[0]
                self._inverse = roots * (upper + np.triu(upper, 1).T) * roots[:, None]

    def __call__(self, gradients: Floats) -> Floats:
        """Precondition each gradient along the last axis, which has d + 1 entries."""
        result = np.empty_like(gradients)
        centred = gradients[..., :-1] - self._centre * gradients[..., -1:]
        normals = centred * self._scales if self._inverse is None else centred @ self._inverse
        result[..., :-1] = normals
        result[..., -1] = self._offset * gradients[..., -1] - normals @ self._centre
        return result


class LBFGS:
    """Minimises `Σ max(0, 1 - z_i·w)²`. At the minimum, the positive slacks balance their rows.

    Along a fixed direction the loss needs no further product with the rows. So each line search is
    exact, and a step costs two products. A general-purpose optimiser would need several times as
    many.
    """

    def __init__(self, rows: Rows, start: Floats) -> None:
        self._rows, self.direction = rows, start
        self.slacks = 1 - rows.products(start)

    @property
    def loss(self) -> float:
        slacks = np.maximum(self.slacks, 0.0)
        return float(slacks @ slacks)

    def _step(self, descent: Floats, history: list[tuple[Floats, Floats, float]]) -> Floats:
        """The search direction, from the negative gradient by the two-loop recursion."""
        step, shares = descent.copy(), []
        for move, gradient_change, curvature in reversed(history):
            shares.append(move @ step / curvature)
            step -= shares[-1] * gradient_change
        step = self._rows.precondition(step)
        if history:
            _, gradient_change, curvature = history[-1]
            step *= curvature / (gradient_change @ self._rows.precondition(gradient_change))
        for move, gradient_change, curvature in history:
            step += (shares.pop() - gradient_change @ step / curvature) * move
        return step

    def steps(self, budget: Budget) -> Iterator[int]:
        """Take steps while the loss can fall in floats. Yields the count after each step."""
        history: list[tuple[Floats, Floats, float]] = []
        last: tuple[Floats, Floats] | None = None
        count = 0
        while True:
            budget.check()
            descent = self._rows.combination(np.maximum(self.slacks, 0.0))
            if last:
                move, gradient_change = last[0], last[1] - descent
                if (curvature := float(move @ gradient_change)) > 0:
                    history = [*history[1 - HISTORY_LENGTH :], (move, gradient_change, curvature)]
            step = self._step(descent, history)
            if not 0 < step @ descent < np.inf:
                return
            change = self._rows.products(step)
            length = step_length(self.slacks, change, 0.0, 0.0)
            last = length * step, descent
            self.direction = self.direction + last[0]
            self.slacks = self.slacks - length * change
            count += 1
            yield count


class SparseRows:
    """The rows y (x, 1) of a sparse matrix. Without an intercept, offsets stay at 0."""

    def __init__(self, values: Matrix, signs: Signs, intercept: bool) -> None:
        self._values, self._columns, self._signs = values, values.T, signs.astype(np.float64)
        self.precondition = Whitening(values, intercept)

    def products(self, direction: Floats) -> Floats:
        return self._signs * (self._values @ direction[:-1] + direction[-1])

    def combination(self, weights: Floats) -> Floats:
        signed_weights = self._signs * weights
        return np.append(self._columns @ signed_weights, signed_weights.sum())


BLOCK_SCORES = 1 << 17
"""Scores that are computed at once, so that they stay in the cache."""


class KeslerProducts:
    """Kesler's rows, applied through the classes' scores without being built.

    Constraint j says that data row `rows[j]` scores higher for its own class than for class
    `rivals[j]`. `rows` must ascend. A direction holds a normal and an offset for each class in
    turn.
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
        # Only the scores that a constraint uses are gathered. Each data row has an entry for its
        # own class, and then one for each of its rivals.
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
    """Starting scores, (K, d + 1), that favour the class whose mean is nearest after whitening."""
    count = len(codes)
    shares = 1 / np.bincount(codes, minlength=classes)[codes]
    averaging = csc_array((shares, codes, np.arange(count + 1)), (classes, count))
    means = np.column_stack([dense(averaging @ values), np.ones(classes)])
    planes = count * whitening(means)
    if planes[:, -1].any():
        planes[:, -1] -= np.einsum("ij,ij->i", planes, means) / 2
    return planes
