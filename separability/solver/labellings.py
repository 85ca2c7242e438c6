"""Deciding many labellings of one set of rows, with one factorisation for all of them."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import lapack

from separability.points import Floats, Points, Signs, dense
from separability.points.arithmetic import ieee_arithmetic
from separability.points.enclosures import NoExactRows
from separability.solver.ladder import decide
from separability.solver.propose.balancing import independent_equations
from separability.solver.propose.proposal import ScaledRows
from separability.solver.prove.affine_basis import AffineBasis
from separability.solver.prove.proofs import Plane
from separability.solver.prove.separator import separates
from separability.solver.residual_basis import with_residuals
from separability.solver.verdicts import Inseparable, Separable
from separability.support.budget import Budget

MAX_REFLECTIONS = 100
MIN_ITERATE_ENTRY = 0.001
"""Keeps the iterates away from zero, because the proof of an overlap needs positive weights."""


class Labellings:
    """Gives the name of the verdict of `decide` for each labelling, and keeps no evidence.

    Every verdict is proved. A labelling that the shared factorisation cannot settle goes to
    `decide`.
    """

    @ieee_arithmetic()
    def __init__(self, points: Points, budget: Budget) -> None:
        self._budget = budget
        self._points = points if points.irrational else with_residuals(points, budget) or points
        values = dense(self._points.floats(slice(None)))
        self._scaled = ScaledRows(values, np.ones(len(values), np.int8))
        rows, self._span = self._scaled.rows, None
        is_wide = len(rows) < rows.shape[1]
        self._kept, self._factor = independent_equations(
            rows @ rows.T if is_wide else rows.T @ rows
        )
        if not is_wide:
            directions = np.zeros((rows.shape[1], len(self._kept)))
            directions[self._kept] = lapack.dtrtri(np.triu(self._factor))[0]
            self._span = AffineBasis(self._points, values, self._planes(directions), budget)

    @ieee_arithmetic()
    def decide(self, signs: Signs) -> list[str]:
        """The name of the verdict for each column of `signs`, which has a row for each point."""
        found = dict(self._reflect(self._span, signs) if self._span else self._interpolate(signs))
        return [
            found.get(k) or decide(self._points, labels.copy(), budget=self._budget).name
            for k, labels in enumerate(signs.T)
        ]

    def _planes(self, directions: Floats) -> Floats:
        """Convert directions for the scaled rows to planes in the data's units, by column."""
        return np.column_stack([self._scaled.coefficients(each) for each in directions.T])

    def _interpolate(self, signs: Signs) -> Iterator[tuple[int, str]]:
        """Yield (labelling, verdict name) for data with more columns than rows.

        If the rows are independent, some plane takes the value of the sign on every row.
        """
        coordinates = lapack.dpotrs(self._factor, signs[self._kept].astype(float))[0]
        for k, plane in enumerate(self._planes(self._scaled.rows[self._kept].T @ coordinates).T):
            if self._separates(signs[:, k], plane):
                yield k, Separable.name

    def _reflect(self, span: AffineBasis, signs: Signs) -> Iterator[tuple[int, str]]:
        """Yield (labelling, verdict name) by the Douglas-Rachford method, run on all labellings at
        once.

        Each iterate is a vector with an entry for each row. It is reflected in the span of the
        columns, and then into the orthant of the labelling's signs. If its projection on the span
        has those signs, that is a separator. If the part orthogonal to the span has them, that is
        an overlap.
        """
        pending, iterates = np.arange(signs.shape[1]), signs.astype(float)
        for _ in range(MAX_REFLECTIONS):
            self._budget.check()
            labels, coordinates = signs[:, pending].astype(float), span.basis.T @ iterates
            scores = labels * (span.basis @ coordinates)
            weights = labels * iterates - scores
            done = span.overlaps(labels, weights)
            yield from ((k, Inseparable.name) for k in pending[done].tolist())
            for j in np.flatnonzero(scores.min(axis=0) > 0):
                done[j] = True
                if self._separates(signs[:, pending[j]], span.planes @ coordinates[:, j]):
                    yield int(pending[j]), Separable.name
            if done.all():
                return
            iterates = labels * np.maximum(np.abs(scores - weights), MIN_ITERATE_ENTRY)
            pending, iterates = pending[~done], iterates[:, ~done]

    def _separates(self, signs: Signs, plane: Floats) -> bool:
        try:
            return bool(np.isfinite(plane).all()) and separates(
                self._points, signs, Plane.from_floats(plane), self._budget
            )
        except NoExactRows:
            return False
