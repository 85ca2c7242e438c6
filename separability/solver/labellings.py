"""Deciding many labellings of one set of rows, with one factorisation for all of them."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from typing import Any

import numpy as np
from scipy.linalg import lapack

from separability.points import ArrayPoints, Floats, Points, Signs, dense
from separability.points.arithmetic import ieee_arithmetic
from separability.points.enclosures import NoExactRows
from separability.solver.ladder import decide
from separability.solver.propose.balancing import independent_equations
from separability.solver.propose.hinge import interior_proposals
from separability.solver.propose.proposal import ScaledRows
from separability.solver.prove.affine_basis import AffineBasis
from separability.solver.prove.hinge_bounds import HingeProblem, loss_bound
from separability.solver.prove.proofs import Plane
from separability.solver.prove.residuals import ResidualPoints
from separability.solver.prove.separator import separates
from separability.solver.residual_basis import with_residuals
from separability.solver.verdicts import Inseparable, Separable
from separability.support.budget import Budget

MAX_REFLECTIONS, QUICK_REFLECTIONS = 100, 40
"""The most steps for a shuffle, and for the real labels, which are more often separable."""
SAMPLE_ROWS_A_COLUMN, SPARE_ROWS = 1.25, 50
"""The least size of the sample in which collinear columns are sought."""
FIRST_ROWS = 8
"""A zero in so many first rows is taken as a sign that some columns are mostly zero."""
HINGE_WIDTH = Fraction(89, 100_000)
"""The relative width of the bracket on a hinge loss. At five digits it is still below 0.1%."""
SMALL_PIVOT = 1e-3
"""A relatively smaller pivot is a sign of columns that are dependent but for rounding."""
MIN_ITERATE_ENTRY = 0.001
"""Keeps the iterates away from zero, because the proof of an overlap needs positive weights."""


def _sampling_step(points: Points) -> int:
    """A step between rows at which a sample still shows which columns are collinear.

    A few more rows than columns suffice, unless some columns are mostly zero.
    """
    count, columns = points.shape
    if not dense(points.floats(slice(0, min(count, FIRST_ROWS)))).all():
        return 1
    return max(int(count / (SAMPLE_ROWS_A_COLUMN * columns + SPARE_ROWS)), 1)


class Labellings:
    """Gives the name of the verdict of `decide` for each labelling, and keeps no evidence.

    Every verdict is proved. A labelling that the shared factorisation cannot settle goes to
    `decide`.
    """

    @ieee_arithmetic()
    def __init__(self, points: Points, budget: Budget) -> None:
        self._budget = budget
        count, columns = points.shape
        # Columns that are dependent but for rounding must be replaced by their residuals. If a
        # sample of the rows can show them, looking there first saves a factorisation.
        step = _sampling_step(points)
        values = self._factorise(points) if step == 1 else None
        may_be_collinear = values is None or not self._is_well_conditioned
        changed = None
        if may_be_collinear and not points.irrational:
            changed = with_residuals(points, budget, step=step)
        if values is None or changed:
            values = self._factorise(changed or points)
        self.has_full_rank = len(self._kept) == min(count, columns + 1)
        """Whether doubles show that the rows, with a column of ones, have the largest rank."""
        self._span: AffineBasis | None = None
        """Only data with more rows than columns has this basis."""
        width = self._scaled.rows.shape[1]
        if count >= width:
            directions = np.zeros((width, len(self._kept)))
            directions[self._kept] = lapack.dtrtri(np.triu(self._factor))[0]
            self._span = AffineBasis(self._points, values, self._planes(directions), budget)
            self._single = self._span.basis.astype(np.float32)  # enough to steer the search

    def _factorise(self, points: Points) -> Floats:
        """Factorise the smaller Gram matrix of these points, and return their floats.

        `_factor` is then the Cholesky factor of that matrix's rows and columns `_kept`.
        """
        values = dense(points.floats(slice(None)))
        is_exact = not (points.irrational or points.relative_error or np.any(points.absolute_error))
        self._points = ArrayPoints(values) if is_exact else points  # converts to doubles only once
        self._scaled = ScaledRows(values, np.ones(len(values), np.int8))
        rows = self._scaled.rows
        gram = rows @ rows.T if len(rows) < rows.shape[1] else rows.T @ rows
        factor, failed = lapack.dpotrf(gram)
        pivots = factor.diagonal()
        self._is_well_conditioned = not failed and pivots.min() > SMALL_PIVOT * pivots.max()
        if self._is_well_conditioned:
            self._kept, self._factor = np.arange(len(gram)), factor
        else:
            self._kept, self._factor = independent_equations(gram)
        return values

    @ieee_arithmetic()
    def proves_overlap(self, signs: Signs) -> bool:
        """Whether a few reflections prove this labelling inseparable. If not, it still may be."""
        if not (self._span and self._span.is_proved):
            return False
        found = dict(self._reflect(self._span, signs[:, None], QUICK_REFLECTIONS))
        return found.get(0) == Inseparable.name

    @ieee_arithmetic()
    def separator(self, signs: Signs) -> Separable | None:
        """The verdict on this labelling if the rows are plainly independent, and otherwise None."""
        if self._span or not self._is_well_conditioned:
            return None
        if isinstance(self._points, ResidualPoints):  # The plane would be in other columns.
            return None
        (plane,) = self._interpolating_planes(signs[:, None])
        return Separable(Plane.from_floats(plane)) if self._separates(signs, plane) else None

    @ieee_arithmetic()
    def hinge_loss(self, signs: Signs) -> Fraction | None:
        """An upper bound on the least hinge loss that is proved to be within `HINGE_WIDTH` of it.

        None means that `bracket_hinge_loss` is needed.
        """
        span, budget = self._span, self._budget
        if not (span and span.is_proved):
            return None
        problem = HingeProblem(self._points, signs, True, np.ones(len(signs), np.int8))
        capacities, scale = problem.rounded_capacities, np.sqrt(len(signs))
        rows = span.basis * (scale * signs[:, None])  # whitened: each column's mean square is 1
        for found in interior_proposals(rows, capacities, float(HINGE_WIDTH), budget):
            lower = span.least_loss(signs.astype(float), found.shares * capacities, capacities)
            plane = span.planes @ (scale * found.direction)
            if lower > 0 and np.isfinite(plane).all():
                with suppress(NoExactRows):
                    upper = loss_bound(problem, Plane.from_floats(plane), budget)[0]
                    if upper <= Fraction(lower) / problem.denominator * (1 + HINGE_WIDTH):
                        return upper
        return None

    @ieee_arithmetic()
    def decide(self, signs: Signs) -> list[str]:
        """The name of the verdict for each column of `signs`, which has a row for each point."""
        if self._span:
            found = dict(self._reflect(self._span, signs, MAX_REFLECTIONS))
        else:
            found = dict(self._interpolate(signs))
        return [
            found.get(k) or decide(self._points, labels.copy(), budget=self._budget).name
            for k, labels in enumerate(signs.T)
        ]

    def _planes(self, directions: Floats) -> Floats:
        """Convert directions for the scaled rows to planes in the data's units, by column."""
        return np.array([self._scaled.coefficients(each) for each in directions.T]).T

    def _interpolating_planes(self, signs: Signs) -> Floats:
        """For each labelling of independent rows, a plane whose value on every row is its sign."""
        coordinates = np.zeros(signs.shape)
        coordinates[self._kept] = lapack.dpotrs(self._factor, signs[self._kept].astype(float))[0]
        return self._planes((coordinates.T @ self._scaled.rows).T).T

    def _interpolate(self, signs: Signs) -> Iterator[tuple[int, str]]:
        """Yield (labelling, verdict name) for data with more columns than rows."""
        for k, plane in enumerate(self._interpolating_planes(signs)):
            if self._separates(signs[:, k], plane):
                yield k, Separable.name

    def _reflect(self, span: AffineBasis, signs: Signs, steps: int) -> Iterator[tuple[int, str]]:
        """Yield (labelling, verdict name) by the Douglas-Rachford method, run on all at once.

        Each iterate is a vector with an entry for each row. It is reflected in the span of the
        columns, and then into the orthant of the labelling's signs. If its projection on the span
        has those signs, that is a separator. If the part orthogonal to the span has them, that is
        an overlap.
        """
        pending, iterates = np.arange(signs.shape[1]), signs.astype(np.float32)
        for _ in range(steps):
            self._budget.check()
            labels: Any = signs[:, pending].astype(np.float32)
            coordinates = self._single.T @ iterates
            # The signed parts of each iterate that lie in the span, and orthogonal to it.
            scores = labels * (self._single @ coordinates)
            weights = labels * iterates - scores
            done = weights.min(axis=0) > 0
            done[done] = span.overlaps(labels[:, done], weights[:, done].astype(float))
            yield from ((k, Inseparable.name) for k in pending[done].tolist())
            for j in np.flatnonzero(scores.min(axis=0) > 0):
                done[j] = True  # If the plane fails its proof, more steps would not help.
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
