"""From labelled floats to the well-scaled, signed rows that engines take, and back."""

from dataclasses import replace

import numpy as np
from scipy.linalg import lapack, solve_triangular
from scipy.linalg.blas import dsyrk

from separability.points import Floats, Signs
from separability.solver.propose.protocol import Engine, Proposal
from separability.support.budget import Budget


class Cone:
    """Rows `sign * ((x - centre) / spread, 1)`, divided by a common length.

    Constant columns, and any with an entry that overflowed, are left out.
    """

    def __init__(self, values: Floats, signs: Signs) -> None:
        count, self._width = values.shape
        centre = values.mean(axis=0)
        rows = np.empty((count, self._width + 1))
        np.subtract(values, centre, out=rows[:, :-1])
        rows[:, -1] = 1
        spread = np.sqrt(np.einsum("ij,ij->j", rows, rows) / count)
        # Squares overflow and underflow long before entries do, and a mean may be inexact.
        odd = np.flatnonzero(
            ~(spread[:-1] > 1e-12 * np.abs(centre) + 1e-150) | (spread[:-1] > 1e150)
        )
        if len(odd):
            centre[odd] = values[0, odd]
            rows[:, odd] = values[:, odd] - centre[odd]
            spread[odd] = np.abs(rows[:, odd]).max(axis=0)
        usable = (spread > 1e-300) & (spread < np.inf)
        self._columns = np.flatnonzero(usable[:-1])
        self._centre = centre[self._columns]
        self._scale = 1 / (spread[usable] * np.sqrt(len(self._columns) + 1))
        self.rows = rows if usable.all() else rows.compress(usable, axis=1)
        self.rows *= self._scale
        self.rows *= signs[:, None]

    def direction(self, coefficients: Floats | None) -> Floats | None:
        """A plane's coefficients as a direction for these rows."""
        if coefficients is None:
            return None
        normal = coefficients[self._columns]
        direction = np.append(normal, coefficients[-1] + normal @ self._centre) / self._scale
        return direction if np.isfinite(direction).all() else None

    def coefficients(self, direction: Floats) -> Floats:
        """A direction as the normal and offset of a plane, in the units of the data."""
        scaled = direction * self._scale
        coefficients = np.zeros(self._width + 1)
        coefficients[self._columns] = scaled[:-1]
        coefficients[-1] = scaled[-1] - scaled[:-1] @ self._centre
        return coefficients


class RowSpace:
    """Rows in an orthonormal basis of their own span: few columns, the same inner products."""

    def __init__(self, rows: Floats) -> None:
        gram = dsyrk(1.0, rows.T, trans=1, lower=1)
        factor, order, rank, _ = lapack.dpstrf(gram, lower=1, tol=1e-14 * gram.diagonal().max())
        self._whole, self._basis = rows, order[:rank] - 1
        self.rows = np.empty((len(rows), rank))
        self.rows[order - 1] = np.tril(factor[:, :rank])

    def lift(self, direction: Floats) -> Floats:
        """The same direction among the original columns."""
        mix = np.zeros(len(self.rows))
        mix[self._basis] = solve_triangular(
            self.rows[self._basis], direction, trans=1, lower=True, check_finite=False
        )
        return mix @ self._whole


def propose_plane(
    engine: Engine, values: Floats, signs: Signs, start: Floats | None, budget: Budget
) -> Proposal:
    """Run an engine on labelled floats. Directions, given and found, are a plane's coefficients."""
    cone = Cone(values, signs)
    count, size = cone.rows.shape
    if size > 2 * count + 100:
        span = RowSpace(cone.rows)
        proposal = engine(span.rows, None, budget)
        direction = None if proposal.direction is None else span.lift(proposal.direction)
    else:
        proposal = engine(cone.rows, cone.direction(start), budget)
        direction = proposal.direction
    coefficients = None if direction is None else cone.coefficients(direction)
    return replace(proposal, direction=coefficients)
