"""Many labellings of the same rows, which share one factorisation."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import lapack

from separability.points import Floats, Points, Signs, dense
from separability.points.arithmetic import ieee_arithmetic
from separability.points.enclosures import NoExactRows
from separability.solver.ladder import decide
from separability.solver.propose.balancing import independent_equations
from separability.solver.propose.proposal import Cone
from separability.solver.prove.affine_basis import AffineBasis
from separability.solver.prove.proofs import Plane
from separability.solver.prove.separator import separates
from separability.solver.residual_basis import with_residuals
from separability.solver.verdicts import Inseparable, Separable
from separability.support.budget import Budget

MOST_REFLECTIONS = 100
LEAST_ENTRY = 0.001
"""Keeps the iterates, and so the weights, away from zero."""


class Labellings:
    """Gives the verdicts of `decide`, by name and without their evidence."""

    @ieee_arithmetic()
    def __init__(self, points: Points, budget: Budget) -> None:
        self._budget = budget
        self._points = points if points.irrational else with_residuals(points, budget) or points
        values = dense(self._points.floats(slice(None)))
        self._cone = Cone(values, np.ones(len(values), np.int8))
        rows, self._span = self._cone.rows, None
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
        """The verdict for each column of `signs`."""
        found = dict(self._reflect(self._span, signs) if self._span else self._interpolate(signs))
        return [
            found.get(k) or decide(self._points, own.copy(), budget=self._budget).name
            for k, own in enumerate(signs.T)
        ]

    def _planes(self, directions: Floats) -> Floats:
        return np.column_stack([self._cone.coefficients(each) for each in directions.T])

    def _interpolate(self, signs: Signs) -> Iterator[tuple[int, str]]:
        """On independent rows, some plane takes any values."""
        mixes = lapack.dpotrs(self._factor, signs[self._kept].astype(float))[0]
        for k, plane in enumerate(self._planes(self._cone.rows[self._kept].T @ mixes).T):
            if self._separates(signs[:, k], plane):
                yield k, Separable.name

    def _reflect(self, span: AffineBasis, signs: Signs) -> Iterator[tuple[int, str]]:
        """Douglas and Rachford's method, on all labellings at once.

        Reflect in the span of the columns and then into the signs' orthant, until the part in the
        span has the right signs (a separator), or the part orthogonal to it has (an overlap).
        """
        names, iterates = np.arange(signs.shape[1]), signs.astype(float)
        for _ in range(MOST_REFLECTIONS):
            self._budget.check()
            own, mixes = signs[:, names].astype(float), span.basis.T @ iterates
            scores = own * (span.basis @ mixes)
            weights = own * iterates - scores
            done = span.overlaps(own, weights)
            yield from ((k, Inseparable.name) for k in names[done].tolist())
            for j in np.flatnonzero(scores.min(axis=0) > 0):
                done[j] = True
                if self._separates(signs[:, names[j]], span.planes @ mixes[:, j]):
                    yield int(names[j]), Separable.name
            if done.all():
                return
            iterates = own * np.maximum(np.abs(scores - weights), LEAST_ENTRY)
            names, iterates = names[~done], iterates[:, ~done]

    def _separates(self, signs: Signs, plane: Floats) -> bool:
        try:
            return bool(np.isfinite(plane).all()) and separates(
                self._points, signs, Plane.from_floats(plane), self._budget
            )
        except NoExactRows:
            return False
