"""Finding, for the user, the columns that equal a combination of others except for rounding.

These findings qualify a verdict. They never change it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from separability.points import Floats, Indices, Points, Signs, SubsetPoints, dense
from separability.solver.ladder import decide
from separability.solver.residual_basis import has_cancellation, with_residuals
from separability.solver.verdicts import Inseparable, Separable, Verdict
from separability.support.budget import Budget, LimitReached

SINGLE, DOUBLE = 2.0**-24, 2e-15
"""The relative size of one rounding in single and in double precision. The second is generous,
because doubles are often printed with only 15 digits.
"""
ROUNDINGS = 8
"""A residual is put down to rounding if it is within this many roundings of its terms."""
MAX_EXAMINED_ENTRIES = 20_000_000
"""Larger data is examined on an evenly spaced sample of its rows."""
MAX_LISTED_COLUMNS = 5
LOGISTIC_STEPS = 25
MAX_LOGISTIC_WORK = 1e9


@dataclass(frozen=True)
class RoundedColumn:
    """A column that equals a combination of other columns up to rounding, but not exactly."""

    column: int
    """The number of the column."""
    coefficients: dict[int, float]
    """The coefficient of each other column in the combination, by column number."""
    constant: float
    """The constant term of the combination."""


def _precisions(values: Floats) -> Floats:
    """For each column, the relative rounding that its digits suggest: single, double, or 0 for
    integers.
    """
    values = values[:: len(values) // 20 + 1]
    single = values.astype(np.float32)
    fits_single = (single == values) | (single.astype(str).astype(float) == values)
    # Numbers of up to five digits fit in single precision, but do not show that it was used.
    has_few_digits = (np.char.mod("%.5g", values).astype(float) == values).all(axis=0)
    is_integer = (values == np.rint(values)).all(axis=0)
    return np.where(
        is_integer, 0.0, np.where(fits_single.all(axis=0) & ~has_few_digits, SINGLE, DOUBLE)
    )


def rounded_columns(
    points: Points,
    rows: Indices | None = None,
    intercept: bool = True,
    budget: Budget | None = None,
) -> list[RoundedColumn]:
    """The columns that are collinear up to rounding on these rows, or on all rows for None.

    >>> from separability.points import ArrayPoints
    >>> a, b = np.random.default_rng(0).random((2, 20)) / 3
    >>> found = rounded_columns(ArrayPoints(np.column_stack([a, b, a - 2.5 * b])))
    >>> describe_rounding(found, ["a", "b", "net"])
    "'net' equals 'a' - 2.5 * 'b' but for rounding"
    """
    rows = np.arange(points.shape[0]) if rows is None else rows
    rows = rows[:: len(rows) * points.shape[1] // MAX_EXAMINED_ENTRIES + 1]
    if len(rows) < 3:
        return []
    with np.errstate(all="ignore"):
        part = with_residuals(SubsetPoints(points, rows), budget or Budget(), intercept)
        if part is None:
            return []
        values, change = dense(points.floats(rows)), part.substitution
        sizes = np.abs(values).max(axis=0)
        varies = np.abs(values).min(axis=0) < sizes
        tolerances = ROUNDINGS * _precisions(values) * sizes
    found: dict[int, RoundedColumn] = {}
    for column, fit in zip(change.dependent, change.parts[0].T, strict=True):
        relation = np.zeros(len(sizes))
        relation[change.kept], relation[column] = fit[:-1], -1
        allowed = tolerances @ np.abs(relation)
        if np.abs(part.values[:, column]).max() <= allowed:
            used = np.flatnonzero(relation).tolist()
            # If there is only one relation, name its last column, because a computed column
            # usually stands after those that it was computed from. But its coefficients must fit
            # in doubles.
            nameable = varies & (np.abs(relation) > 1e-300 * np.abs(relation).max())
            last = int(column)
            if len(change.dependent) == 1:
                last = ([j for j in used if nameable[j]] or used)[-1]
            others = {j: float(-relation[j] / relation[last]) for j in used if j != last}
            constant = -fit[-1] / relation[last] if abs(fit[-1]) > 30 * allowed else 0.0
            found[last] = RoundedColumn(last, others, float(constant))
    return [found[column] for column in sorted(found)]


def rests_on_rounding(
    points: Points, signs: Signs, verdict: Verdict, budget: Budget, intercept: bool = True
) -> list[RoundedColumn]:
    """The rounded columns, if the classes are separable with them and proved inseparable without.

    Otherwise the list is empty. Without an intercept, pass the `points` and `signs` of
    `ThroughOrigin`.
    """
    if not (isinstance(verdict, Separable) and has_cancellation(points, verdict.plane)):
        return []
    try:
        found = rounded_columns(points, None, intercept, budget)
    except LimitReached:
        return []
    if not found:
        return []
    others = np.delete(np.arange(points.shape[1]), [each.column for each in found])
    without = decide(
        SubsetPoints(points, columns=others), signs, budget=budget, last_row_is_origin=not intercept
    )
    return found if isinstance(without, Inseparable) else []


def rounded_ties(signed: Points, budget: Budget | None = None) -> list[RoundedColumn]:
    """For signed rows with no separation: the columns whose rounding may be all that prevents one.

    In that case a logistic fit in floats diverges as if the rows were quasi-separated. On the rows
    whose scores do not diverge, some columns are then collinear up to rounding. Large problems are
    not examined.
    """
    count, columns = signed.shape
    if not count * columns or count * columns * (columns + 50) > MAX_LOGISTIC_WORK:
        return []
    with np.errstate(all="ignore"):
        rows = dense(signed.floats(slice(None)))
        rows = np.nan_to_num(rows / np.abs(rows).max(axis=0), posinf=0, neginf=0)
        scores = np.zeros(count)
        for _ in range(LOGISTIC_STEPS):
            misses = 1 / (1 + np.exp(scores))
            hessian = rows.T @ (rows * (misses * (1 - misses))[:, None])
            step = rows @ np.linalg.lstsq(hessian, misses @ rows, rcond=1e-12)[0]
            if not 1e-3 < np.abs(step).max() < np.inf:
                break
            scores += step
    not_diverging = np.flatnonzero(scores < 15)
    return (
        rounded_columns(signed, not_diverging, False, budget) if len(not_diverging) < count else []
    )


def _combination(rounded: RoundedColumn, names: Sequence[str]) -> str:
    """The combination as a formula, such as "'a' - 2.5 * 'b'", or a count if it has many terms."""
    if len(rounded.coefficients) > MAX_LISTED_COLUMNS:
        return f"a combination of {len(rounded.coefficients):,} other columns"
    terms = []
    for column, coefficient in rounded.coefficients.items():
        size, name = f"{abs(coefficient):.4g}", repr(names[column])
        terms.append((coefficient < 0, name if size == "1" else f"{size} * {name}"))
    if rounded.constant != 0 or not terms:
        terms.append((rounded.constant < 0, f"{abs(rounded.constant):.4g}"))
    (starts_negative, first), *others = terms
    parts = [f"-{first}" if starts_negative else first]
    parts += [f"- {term}" if is_negative else f"+ {term}" for is_negative, term in others]
    return " ".join(parts)


def describe_rounding(found: Sequence[RoundedColumn], names: Sequence[str]) -> str:
    """A clause that names the rounded columns, of which there must be at least one."""
    if len(found) <= 2:
        clauses = [f"{names[each.column]!r} equals {_combination(each, names)}" for each in found]
        return f"{' and '.join(clauses)} but for rounding"
    listed = ", ".join(repr(names[each.column]) for each in found[:MAX_LISTED_COLUMNS])
    more = ", ..." if len(found) > MAX_LISTED_COLUMNS else ""
    return f"{len(found):,} columns ({listed}{more}) are combinations of others but for rounding"
