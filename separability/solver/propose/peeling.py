"""Rows that no overlap can hold, because a column is of one sign on them and zero on the rest.

Pixels, ReLU features and one-hot columns have many. Left in, they get weights that are almost
but not quite zero, which hides the true support.
"""

import numpy as np

from separability.points import Floats, Indices, Matrix, Signs


class Peeling:
    """Remove such rows, round after round; `rest` lists those that remain."""

    def __init__(self, values: Matrix, signs: Signs) -> None:
        self._values, self._signs = values, signs
        self._rounds: list[tuple[Indices, Floats]] = []
        remaining = np.ones(len(signs), dtype=bool)
        pulls, pushes = self._count(np.arange(len(signs)))
        while (leaning := np.sign(pulls) - np.sign(pushes)).any():
            touched = (values[:, np.flatnonzero(leaning)] != 0).sum(axis=1) > 0
            rows = np.flatnonzero(touched & remaining)
            self._rounds.append((rows, leaning.astype(np.float64)))
            remaining[rows] = False
            fewer_pulls, fewer_pushes = self._count(rows)
            pulls, pushes = pulls - fewer_pulls, pushes - fewer_pushes
        self.rest = np.flatnonzero(remaining)

    def _count(self, rows: Indices) -> tuple[Indices, Indices]:
        """For each column, how many of these rows are positive, and negative, after signing."""
        ours, theirs = (self._values[rows[self._signs[rows] == sign]] for sign in (1, -1))
        return (
            (ours > 0).sum(axis=0) + (theirs < 0).sum(axis=0),
            (ours < 0).sum(axis=0) + (theirs > 0).sum(axis=0),
        )

    def extend(self, coefficients: Floats) -> Floats:
        """Make a plane that separates the rest separate the removed rows too."""
        coefficients = coefficients.copy()
        for rows, leaning in reversed(self._rounds):
            values, signs = self._values[rows], self._signs[rows]
            scores = signs * (values @ coefficients[:-1] + coefficients[-1])
            gains = signs * (values @ leaning)
            coefficients[:-1] += leaning * np.max((1 - 2 * scores) / gains, initial=0.0)
        return coefficients
