"""Replacing columns that are collinear up to rounding by their residuals on the other columns.

A column that was computed from others, such as a total, differs from their exact combination by its
rounding errors. Those tiny differences can decide whether the data is separable, but arithmetic in
doubles cannot see them. In the residual they have full precision. This module chooses the change of
basis and bounds its errors, and `prove/residuals.py` applies it exactly.
"""

import numpy as np

from separability.points import Floats, Points, dense
from separability.points.base import ROUNDING, UNDERFLOW
from separability.points.collinearity import Collinearity
from separability.solver.prove.proofs import Plane
from separability.solver.prove.residuals import ResidualPoints, Substitution, accurate_residuals
from separability.solver.prove.separator import EXACT_ENTRIES
from separability.support.budget import Budget

CANCELLATION = 1e-4
"""A score below this fraction of the size of its terms counts as cancellation."""
MAX_RESIDUAL_ERROR = 1e-6
"""If floats give a residual with a larger relative error than this, exact rows are read."""


def has_cancellation(points: Points, plane: Plane) -> bool:
    """Whether the plane's terms nearly cancel on most of the first rows.

    That is the sign of a separator that relies on the rounding errors of collinear columns.
    """
    values, normal = points.floats(slice(0, min(points.shape[0], 32))), plane.coefficients[:-1]
    with np.errstate(all="ignore"):
        scores = np.abs(values @ normal + plane.coefficients[-1])
        return bool((scores < CANCELLATION * (abs(values) @ np.abs(normal))).mean() > 0.5)


def _first_residuals(
    points: Points, values: Floats, sources: Floats, change: Substitution, budget: Budget
) -> tuple[Floats, Floats]:
    """The residuals of the true data under the first fit, and an error bound for each column."""
    (coefficients,), targets = change.parts, values.take(change.dependent, axis=1)
    residuals, errors = accurate_residuals(targets, sources, coefficients, budget)
    if points.relative_error or np.any(points.absolute_error):
        # `errors` so far treats the floats as exact. If each column is known to within its radius
        # Δ, the residual T - K C can move by a further Δ_T + Δ_K |C|. The factor 2 covers the
        # rounding of this bound, and the next line its underflow.
        radii = points.relative_error * np.abs(values).max(axis=0) + points.absolute_error
        errors += 2 * (radii[change.dependent] + radii[change.kept] @ np.abs(coefficients[:-1]))
        errors += len(coefficients) * UNDERFLOW
        imprecise = np.flatnonzero(~(errors < MAX_RESIDUAL_ERROR * np.abs(residuals).max(axis=0)))
        if len(imprecise):
            step = max(EXACT_ENTRIES // (int(coefficients.any(axis=1).sum()) + len(imprecise)), 32)
            for rows in np.split(np.arange(len(values)), range(step, len(values), step)):
                budget.check("reading the dependent columns exactly")
                residuals[np.ix_(rows, imprecise)] = change.residuals(
                    points, rows, imprecise
                ).rounded()
            # These residuals were exact, and have been rounded once.
            errors[imprecise] = (
                2 * ROUNDING * np.abs(residuals[:, imprecise]).max(axis=0) + UNDERFLOW
            )
    return residuals, errors


def _first_fit(
    values: Floats, intercept: bool, exact_too: bool, always: bool
) -> tuple[Collinearity, Substitution] | None:
    """Fit the collinear columns on the others; None if no relation involves rounding."""
    spare_rows, step = 2 + len(values) // 20, values.shape[1] // (2 * len(values))
    # With far more columns than rows, a sample of the columns shows cheaply whether there are
    # enough rows to reveal any collinearity.
    if step > 1 and not len(Collinearity(values[:, ::step], intercept, spare_rows).dependent):
        return None
    # A relation among integer columns is exact, so it needs no residual. Integers from 2²³ on do
    # not count, because every single-precision float of that size is an integer, including one that
    # was rounded.
    sample = values[:: len(values) // 200 + 1]
    is_integer = ((sample == np.rint(sample)) & (np.abs(sample) < 2**23)).all(axis=0)
    is_integer &= not always
    if is_integer.all():
        return None
    found = Collinearity(values, intercept, spare_rows)
    inexact = ~is_integer[found.dependent] | found.coefficients[:-1][~is_integer[found.kept]].any(
        axis=0
    )
    if not inexact.any() or not np.isfinite(found.coefficients).all():
        return None
    wanted = inexact | exact_too
    return found, Substitution(
        found.kept, found.dependent[wanted], (found.coefficients[:, wanted],)
    )


def with_residuals(
    points: Points,
    budget: Budget,
    intercept: bool = True,
    exact_too: bool = False,
    step: int = 1,
    always: bool = False,
) -> ResidualPoints | None:
    """The points with each nearly collinear column replaced by its residual; None if there is none.

    All rows are held in memory, so pass a pool of rows rather than tall data. A column that seems
    to be exactly collinear is replaced only with `exact_too`. The relations are fitted on every
    `step`-th row; the error bounds hold for all rows, whatever the coefficients are. With
    `always`, a basis is returned even if every relation seems exact.
    """
    values = dense(points.floats(slice(None)))
    if not (fit := _first_fit(values[::step], intercept, exact_too, always)):
        return None
    found, change = fit
    kept, dependent, (first,) = change.kept, change.dependent, change.parts
    sources = values.take(np.append(kept, 0), axis=1)
    sources[:, -1] = 1
    residuals, errors = _first_residuals(points, values, sources, change, budget)

    # The first fit's coefficients were rounded, which leaves a linear term that can be far larger
    # than the true residual. A second fit removes it.
    second, before = found.fit(residuals[::step]), np.abs(residuals).max(axis=0)
    residuals -= sources @ second
    largest = np.maximum(sources.max(axis=0), -sources.min(axis=0))
    absolute = np.broadcast_to(points.absolute_error, values.shape[1]).astype(float)
    # Plain floats subtract the second fit. Each term of its product has the relative error of a dot
    # product plus that of the data, the data's absolute error comes on top, and the subtraction
    # rounds once more. The factor 2 covers the rounding of the bound itself.
    relative = (len(second) + 2) * ROUNDING + points.relative_error
    radii = relative * largest + np.append(absolute[kept], 0.0)
    errors += 2 * (ROUNDING * before + radii @ np.abs(second) + len(second) * UNDERFLOW)

    # A residual that is not well above its error bound may be exactly zero.
    visible = np.abs(residuals).max(axis=0) > 1e3 * errors
    if not (visible.any() or always):
        return None
    visible |= exact_too
    values, dependent = values.copy(), dependent[visible]
    values[:, dependent], absolute[dependent] = residuals[:, visible], errors[visible]
    change = Substitution(kept, dependent, (first[:, visible], second[:, visible]))
    return ResidualPoints(points, change, values, absolute)
