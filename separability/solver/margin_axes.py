"""Coordinates in which doubles can find the margin of columns that differ in size by any factor.

If a small column decides the margin, the coefficients of far larger ones add almost nothing to the
normal's length, but their rounding errors can be wider than the margin. So large columns are shrunk
to the size at which their coefficients still cost next to nothing. That would hide a small
difference between two large columns, so such a difference first gets an axis of its own.

The caller measures every plane and hull point on the original rows, so no proof depends on this
module.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import qr, solve_triangular

from separability.points import Floats, Indices, Points, Signs, SubsetPoints, dense
from separability.points.base import Flags
from separability.points.collinearity import Collinearity
from separability.points.exact import Integers
from separability.points.rows import floats_of, lowest
from separability.points.transforms import CentredPoints
from separability.solver.propose.interior_point import has_unlike_units
from separability.solver.propose.soft_margin import soft_scores
from separability.solver.prove.proofs import Plane
from separability.solver.prove.residuals import ResidualPoints
from separability.solver.residual_basis import CANCELLATION, with_residuals
from separability.support.budget import Budget

PLANNED_COST, MAX_COST = 1e-12, 2e-10
"""The fraction of |w|² that the shrunk columns are meant to add, and the most that they may."""
NEGLIGIBLE_TERM = 1e-3
"""A column that moves no score by this fraction of the least score hardly helps to separate."""
EXTREME = 1e10
"""Columns that are this many times larger than they need be are shrunk in any position."""
VISIBLE = 1e3
"""A residual below this many times its error bound is taken to be zero."""
MAX_MISFIT = 1e-6
"""Shrinking hides a column's residual on others only if it is below this fraction of the column."""


def plane_of(numerators: Integers, denominator: int) -> Plane:
    """The plane with exactly these coefficients, at their own scale unless that overflows."""
    if max(map(abs, numerators)) >> 1000 > denominator:
        return Plane.from_integers(numerators)
    return Plane((numerators / denominator).astype(np.float64), (numerators, denominator))


def _uncentred(plane: Plane, centre: Floats) -> Plane:
    """The plane that gives a row the score that `plane` gives the row minus `centre`."""
    (tops, bottom), (shift, unit) = plane.ratio, Plane.from_floats(centre).ratio
    offset = tops[-1] * unit - tops[:-1].dot(shift)
    return plane_of(np.append(tops[:-1] * unit, np.array([offset], object)), bottom * unit)


def _gram_factor(slopes: Floats) -> Floats:
    """A triangular U with UᵀU = I + CᵀC, for C = `slopes`.

    QR is used because forming that product would square the condition number.
    """
    size = slopes.shape[1]
    return qr(np.vstack([np.identity(size), slopes]), mode="r", check_finite=False)[0][:size]


class ResidualAxes:
    """Orthonormal axes, of which those in place of dependent columns hold only their residuals.

    Write X for the kept columns, C for the slopes, and R = (dependent columns) - X C for the
    residuals. With UᵀU = I + CᵀC and VᵀV = I + CCᵀ, the dependent columns become R U⁻¹, and the
    kept ones (X + R (UᵀU)⁻¹ Cᵀ) Vᵀ.
    """

    def __init__(self, part: ResidualPoints) -> None:
        self.part, change = part, part.substitution
        # In this order the triangular factors add small columns to large ones, never the reverse.
        sizes = np.ptp(part.values, axis=0)
        falling, rising = np.argsort(-sizes[change.kept]), np.argsort(sizes[change.dependent])
        self._kept, self._dependent = change.kept[falling], change.dependent[rising]
        slopes = np.sum(change.parts, axis=0)[np.ix_(falling, rising)]
        self._u, self._v = _gram_factor(slopes), _gram_factor(slopes.T)
        self._coupling = solve_triangular(self._u, slopes.T, trans=1, check_finite=False)

    def coordinates(self, edges: Floats) -> Floats:
        """The coordinates on these axes of differences between rows of `part`."""
        kept, dependent, result = self._kept, self._dependent, edges.copy()
        thin = solve_triangular(self._u, edges[:, dependent].T, trans=1, check_finite=False).T
        result[:, dependent] = thin
        result[:, kept] = (edges[:, kept] + thin @ self._coupling) @ self._v.T
        return result

    def normal(self, direction: Floats) -> Floats:
        """Convert a normal on these axes to one for the columns of `part`."""
        kept, dependent, result = self._kept, self._dependent, direction.copy()
        result[kept] = direction[kept] @ self._v
        thin = direction[dependent] + self._coupling @ result[kept]
        result[dependent] = solve_triangular(self._u, thin, check_finite=False)
        return result

    def direction(self, plane: Plane) -> Floats:
        """The normal, on these axes, of a plane in the original columns."""
        change, kept, dependent = self.part.substitution, self._kept, self._dependent
        inverse = replace(change, parts=tuple(-part for part in change.parts))
        result = plane_of(*inverse.original_ratio(plane)).coefficients[:-1]
        result[dependent] = self._u @ result[dependent] - self._coupling @ result[kept]
        result[kept] = solve_triangular(self._v, result[kept], trans=1, check_finite=False)
        return result


def _has_ties(values: Floats) -> bool:
    """Whether some column has one value on most rows, as the indicator of a category does."""
    sample = values[:: len(values) // 100 + 1]
    return bool(((sample[1:] == sample[:-1]).mean(axis=0) > 0.8).any())


def _has_wide_margin(values: Floats, signs: Signs, budget: Budget) -> bool:
    """Whether single precision finds a margin, which shows that no tiny column is needed.

    A separator may still lean on one, such as the output of a network's dead neuron.
    """
    centred = (values - values.mean(axis=0)) / np.ptp(values, axis=0).max()
    return not has_unlike_units(centred) and soft_scores(centred, signs, budget) is not None


def _related_columns(values: Floats, is_large: Flags) -> Indices:
    """The columns of the relations that include a large one, and have at most a small residual."""
    found = Collinearity(values)
    targets, slopes = values[:, found.dependent], found.coefficients[:-1]
    misfits = np.ptp(targets - values[:, found.kept] @ slopes, axis=0)
    is_close = misfits < MAX_MISFIT * np.abs(targets).max(axis=0)
    is_close &= is_large[found.dependent] | slopes[is_large[found.kept]].any(axis=0)
    # The indicators of a category have only two values, however they are scaled, and no residual.
    is_close &= ((targets > targets.min(axis=0)) & (targets < targets.max(axis=0))).any(axis=0)
    return np.append(found.dependent[is_close], found.kept[slopes[:, is_close].any(axis=1)])


def _residual_axes(
    points: Points, values: Floats, related: Indices, is_large: Flags, budget: Budget
) -> ResidualAxes | None:
    """Axes on which the related columns' residuals stand alone; None if they are not needed.

    An exact relation needs them only if it includes a column that is not shrunk, for which the
    others can stand in at a lower cost.
    """
    subset, always = SubsetPoints(points, columns=related), not is_large[related].all()
    part = with_residuals(subset, budget, exact_too=True, always=always)
    if part is None:
        return None
    change, values, errors = part.substitution, values.copy(), points.error_by_column().copy()
    values[:, related], errors[related] = part.values, part.absolute_error
    change = replace(change, kept=related[change.kept], dependent=related[change.dependent])
    residuals = values[:, change.dependent]
    values[:, change.dependent] *= (
        np.abs(residuals).max(axis=0) > VISIBLE * errors[change.dependent]
    )
    return ResidualAxes(ResidualPoints(points, change, values, errors))


def far_columns(values: Floats, normal: Floats, scores: Floats) -> Indices:
    """The columns that lie so far from zero that their terms take many of the scores' digits."""
    distances = np.abs(values[0])
    far = np.flatnonzero(CANCELLATION * distances * np.abs(normal) > np.abs(scores).mean())
    sizes = np.ptp(values[:, far], axis=0)
    return far[(sizes > 0) & (sizes < CANCELLATION * distances[far])]


def _largest_size(sizes: Floats, normal: Floats, scores: Floats, max_term: float) -> float:
    """The size beyond which columns are almost free, for a normal like this one.

    A separator can have needlessly large terms, so none counts above `max_term` typical scores.
    """
    terms = np.minimum(np.abs(normal) * sizes, max_term * np.median(scores))
    needed = np.abs(normal[terms >= min(NEGLIGIBLE_TERM * scores.min(), terms.max())])
    return float(np.hypot.reduce(terms) / np.hypot.reduce(needed) / np.sqrt(PLANNED_COST))


class MarginAxes:
    """A pool of rows in such coordinates, chosen for normals like that of a known separator.

    `values` holds the rows. Unless `is_changed`, they are the original ones. Each axis has been
    multiplied by its entry of `factors`, which is at most 1. With `is_forced`, large columns are
    shrunk even if they seem harmless.
    """

    def __init__(
        self,
        points: Points,
        signs: Signs,
        pool: Indices,
        separator: Plane,
        max_term: float,
        is_forced: bool,
        budget: Budget,
    ) -> None:
        self.values = self._original = values = dense(floats_of(points, pool))
        self.pool, self.factors, self.is_changed = pool, np.ones(points.shape[1]), False
        self.residuals: ResidualAxes | None = None
        sizes, normal = np.ptp(values, axis=0), separator.coefficients[:-1]
        scores = np.abs(values @ normal + separator.coefficients[-1])
        largest = _largest_size(sizes, normal, scores, max_term)
        large, far = np.flatnonzero(sizes > largest), far_columns(values, normal, scores)
        self.can_shrink = bool(largest > 0 and len(large) and np.isfinite(sizes).all())
        related, shrinks = np.empty(0, np.intp), self.can_shrink and is_forced
        # On a large offset a column seems constant, which would hide its relations to others.
        self._offsets = np.where(sizes < CANCELLATION * np.abs(values[0]), values[0], 0)
        # Shrinking can cost more passes, so it needs a reason: large columns that are related, that
        # have ties, or that are extreme. There is none if the large columns alone separate the
        # rows, as they can if they are as many as the rows or leave a wide margin.
        may_shrink = self.can_shrink and len(large) < len(pool)
        if may_shrink and (is_forced or not _has_wide_margin(values, signs[pool], budget)):
            searched = lowest(-sizes, max(len(large), len(pool) // 2))
            centred = values[:, searched] - self._offsets[searched]
            related = searched[_related_columns(centred, sizes[searched] > largest)]
            shrinks |= len(related) > 0 or _has_ties(values[:, large])
            shrinks |= sizes.max() > EXTREME * largest
        if not (shrinks or len(far)):
            return
        points = SubsetPoints(points, pool)
        if self._offsets[related].any():
            points, values = CentredPoints(points, self._offsets), values - self._offsets
        else:
            self._offsets[:] = 0
        if len(related) and (
            residuals := _residual_axes(points, values, related, sizes > largest, budget)
        ):
            self.residuals, points, values = residuals, residuals.part, residuals.part.values
        self._origin, self.is_changed = values[0], True
        edges = values - self._origin
        if len(far) and points.relative_error:
            shifted = CentredPoints(points, self._origin)
            edges[:, far] = shifted.exact(np.arange(len(pool)), far).rounded()
        if self.residuals:
            edges = self.residuals.coordinates(edges)
            sizes = np.ptp(edges, axis=0)
            largest = _largest_size(sizes, self.residuals.direction(separator), scores, max_term)
        if shrinks:
            self.factors = np.fmin(largest / sizes, 1)
        self.values = edges * self.factors

    @property
    def is_shrunk(self) -> bool:
        return bool((self.factors < 1).any())

    def coefficients(self, plane: Plane) -> Floats:
        """Convert a plane for the original columns to one for `values`, approximately."""
        if not self.is_changed:
            return plane.coefficients
        normal, offset = plane.coefficients[:-1], plane.coefficients[-1]
        direction = self.residuals.direction(plane) if self.residuals else normal
        return np.append(direction / self.factors, offset + self._original[0] @ normal)

    def is_faithful(self, coefficients: Floats) -> bool:
        """Whether shrinking has hardly changed the length of this plane's normal."""
        normal = np.abs(coefficients[:-1])
        added = np.hypot.reduce(normal * np.sqrt(1 - self.factors**2)) / np.hypot.reduce(normal)
        return not added**2 > MAX_COST

    def plane(self, coefficients: Floats) -> Plane | None:
        """Convert a plane for `values` to one for the original columns; None if floats overflow.

        It can have more digits than doubles, because its terms can cancel.
        """
        normal = coefficients[:-1] * self.factors
        normal = self.residuals.normal(normal) if self.residuals else normal
        if not np.isfinite(coefficients := np.append(normal, coefficients[-1])).all():
            return None
        plane = Plane.from_floats(coefficients)
        if not self.is_changed:
            return plane
        plane = _uncentred(plane, self._origin)
        if self.residuals:
            plane = plane_of(*self.residuals.part.substitution.original_ratio(plane))
        return _uncentred(plane, self._offsets)
