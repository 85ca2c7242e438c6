"""Columns that are dependent but for rounding, rewritten so that doubles can see them."""

import numpy as np

from separability.points import Floats, Points, dense
from separability.points.base import ROUNDING, UNDERFLOW
from separability.points.collinearity import Dependence
from separability.solver.prove.proofs import Plane
from separability.solver.prove.residuals import ResidualPoints, Substitution, accurate_residuals
from separability.solver.prove.separator import EXACT_ENTRIES
from separability.support.budget import Budget

CANCELLATION = 1e-4
ENOUGH_DIGITS = 1e-6
"""A residual that the data's floats give less precisely than this is taken from exact rows."""


def has_cancellation(points: Points, plane: Plane) -> bool:
    """Whether the plane's terms cancel on most rows, as they do where it leans on rounding."""
    values, normal = points.floats(slice(0, min(points.shape[0], 32))), plane.coefficients[:-1]
    with np.errstate(all="ignore"):
        scores = np.abs(values @ normal + plane.coefficients[-1])
        return bool((scores < CANCELLATION * (abs(values) @ np.abs(normal))).mean() > 0.5)


def _first_residuals(
    points: Points, values: Floats, sources: Floats, change: Substitution, budget: Budget
) -> tuple[Floats, Floats]:
    """The true residuals after a substitution of one part, and each column's error bound."""
    (coefficients,), targets = change.parts, values.take(change.dependent, axis=1)
    residuals, errors = accurate_residuals(targets, sources, coefficients, budget)
    if points.relative_error or np.any(points.absolute_error):
        radii = points.relative_error * np.abs(values).max(axis=0) + points.absolute_error
        errors += 2 * (radii[change.dependent] + radii[change.kept] @ np.abs(coefficients[:-1]))
        errors += len(coefficients) * UNDERFLOW
        vague = np.flatnonzero(~(errors < ENOUGH_DIGITS * np.abs(residuals).max(axis=0)))
        if len(vague):
            step = max(EXACT_ENTRIES // (int(coefficients.any(axis=1).sum()) + len(vague)), 32)
            for rows in np.split(np.arange(len(values)), range(step, len(values), step)):
                budget.check("reading the dependent columns exactly")
                residuals[np.ix_(rows, vague)] = change.residuals(points, rows, vague).rounded()
            errors[vague] = 2 * ROUNDING * np.abs(residuals[:, vague]).max(axis=0) + UNDERFLOW
    return residuals, errors


def _first_fit(
    values: Floats, intercept: bool, exact_too: bool
) -> tuple[Dependence, Substitution] | None:
    spare_rows, step = 2 + len(values) // 20, values.shape[1] // (2 * len(values))
    # Of very many columns, a few show whether the rows are enough to reveal a dependence.
    if step > 1 and not len(Dependence(values[:, ::step], intercept, spare_rows).dependent):
        return None
    # A relation among whole numbers owes nothing to rounding, unless they are too large to be odd.
    sample = values[:: len(values) // 200 + 1]
    whole = ((sample == np.rint(sample)) & (np.abs(sample) < 2**23)).all(axis=0)
    if whole.all():
        return None
    found = Dependence(values, intercept, spare_rows)
    inexact = ~whole[found.dependent] | found.coefficients[:-1][~whole[found.kept]].any(axis=0)
    if not inexact.any() or not np.isfinite(found.coefficients).all():
        return None
    wanted = inexact | exact_too
    return found, Substitution(
        found.kept, found.dependent[wanted], (found.coefficients[:, wanted],)
    )


def with_residuals(
    points: Points, budget: Budget, intercept: bool = True, exact_too: bool = False
) -> ResidualPoints | None:
    """These few rows with residuals for their nearly dependent columns; None if there are none.

    A column that seems exactly dependent is replaced only with `exact_too`.
    """
    values = dense(points.floats(slice(None)))
    if not (fit := _first_fit(values, intercept, exact_too)):
        return None
    found, change = fit
    kept, dependent, (first,) = change.kept, change.dependent, change.parts
    sources = np.column_stack([values.take(kept, axis=1), np.ones(len(values))])
    residuals, errors = _first_residuals(points, values, sources, change, budget)

    # The coefficients were rounded too, and what that leaves can dwarf the true residual.
    second, before = found.fit(residuals), np.abs(residuals).max(axis=0)
    residuals -= sources @ second
    largest = np.abs(sources).max(axis=0)
    absolute = np.broadcast_to(points.absolute_error, values.shape[1]).astype(float)
    relative = (len(second) + 2) * ROUNDING + points.relative_error
    radii = relative * largest + np.append(absolute[kept], 0.0)
    errors += 2 * (ROUNDING * before + radii @ np.abs(second) + len(second) * UNDERFLOW)

    visible = np.abs(residuals).max(axis=0) > 1e3 * errors
    if not visible.any():
        return None
    visible |= exact_too
    values, dependent = values.copy(), dependent[visible]
    values[:, dependent], absolute[dependent] = residuals[:, visible], errors[visible]
    change = Substitution(kept, dependent, (first[:, visible], second[:, visible]))
    return ResidualPoints(points, change, values, absolute)
