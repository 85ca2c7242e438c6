"""Findings for the user: columns that equal a combination of others but for rounding.

They qualify an answer, and never change it.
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
"""The relative size of one rounding. Doubles are often printed with only 15 digits."""
ROUNDINGS = 8
MOST_ENTRIES = 20_000_000
"""Only so many entries are looked at."""
MOST_NAMES = 5
LOGISTIC_STEPS = 25
LOGISTIC_WORK = 1e9


@dataclass(frozen=True)
class RoundedColumn:
    """But for rounding, and not exactly, `column` is `constant` + Σ coefficient x other column."""

    column: int
    coefficients: dict[int, float]
    constant: float


def _precisions(values: Floats) -> Floats:
    """For each column, the rounding that its digits suggest; none for whole numbers."""
    values = values[:: len(values) // 20 + 1]
    single = values.astype(np.float32)
    short = (single == values) | (single.astype(str).astype(float) == values)
    typed = (np.char.mod("%.5g", values).astype(float) == values).all(axis=0)
    whole = (values == np.rint(values)).all(axis=0)
    return np.where(whole, 0.0, np.where(short.all(axis=0) & ~typed, SINGLE, DOUBLE))


def rounded_columns(
    points: Points,
    rows: Indices | None = None,
    intercept: bool = True,
    budget: Budget | None = None,
) -> list[RoundedColumn]:
    """The columns that depend on others but for rounding, on these rows or on all.

    >>> from separability.points import ArrayPoints
    >>> a, b = np.random.default_rng(0).random((2, 20)) / 3
    >>> found = rounded_columns(ArrayPoints(np.column_stack([a, b, a - 2.5 * b])))
    >>> describe_rounding(found, ["a", "b", "net"])
    "'net' equals 'a' - 2.5 * 'b' but for rounding"
    """
    rows = np.arange(points.shape[0]) if rows is None else rows
    rows = rows[:: len(rows) * points.shape[1] // MOST_ENTRIES + 1]
    if len(rows) < 3:
        return []
    with np.errstate(all="ignore"):
        part = with_residuals(SubsetPoints(points, rows), budget or Budget(), intercept)
        if part is None:
            return []
        values, change = dense(points.floats(rows)), part.substitution
        sizes = np.abs(values).max(axis=0)
        varies = np.abs(values).min(axis=0) < sizes
        reach = ROUNDINGS * _precisions(values) * sizes
    found: dict[int, RoundedColumn] = {}
    for column, fit in zip(change.dependent, change.parts[0].T, strict=True):
        relation = np.zeros(len(sizes))
        relation[change.kept], relation[column] = fit[:-1], -1
        allowed = reach @ np.abs(relation)
        if np.abs(part.values[:, column]).max() <= allowed:
            used = np.flatnonzero(relation).tolist()
            # A computed column usually stands after those that it was computed from.
            varying = [j for j in used if varies[j]] or used
            last = varying[-1] if len(change.dependent) == 1 else int(column)
            others = {j: float(-relation[j] / relation[last]) for j in used if j != last}
            constant = -fit[-1] / relation[last] if abs(fit[-1]) > 30 * allowed else 0.0
            found[last] = RoundedColumn(last, others, float(constant))
    return [found[column] for column in sorted(found)]


def rests_on_rounding(
    points: Points, signs: Signs, verdict: Verdict, budget: Budget, intercept: bool = True
) -> list[RoundedColumn]:
    """The rounded columns, if separable classes are proved to be inseparable without them.

    Without an intercept, pass the problem that the solver was given.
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
    """For signed rows that are not separated: the columns whose rounding may be all that stops it.

    A logistic fit in floats then diverges, and on the rows that it leaves behind some columns are
    dependent but for rounding. Large problems are not examined.
    """
    count, columns = signed.shape
    if not count * columns or count * columns * (columns + 50) > LOGISTIC_WORK:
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
    behind = np.flatnonzero(scores < 15)
    return rounded_columns(signed, behind, False, budget) if len(behind) < count else []


def _combination(rounded: RoundedColumn, names: Sequence[str]) -> str:
    if len(rounded.coefficients) > MOST_NAMES:
        return f"a combination of {len(rounded.coefficients):,} other columns"
    terms = [f"{c:+.4g} * {names[j]!r}" for j, c in rounded.coefficients.items()]
    terms += [f"{rounded.constant:+.4g}"] * (rounded.constant != 0 or not terms)
    text = " ".join(f"{term[0]} {term[1:].removeprefix('1 * ')}" for term in terms)
    return text[2:] if text[0] == "+" else f"-{text[2:]}"


def describe_rounding(found: Sequence[RoundedColumn], names: Sequence[str]) -> str:
    """One clause that names the columns of a finding that is not empty."""
    if len(found) <= 2:
        clauses = [f"{names[each.column]!r} equals {_combination(each, names)}" for each in found]
        return f"{' and '.join(clauses)} but for rounding"
    listed = ", ".join(repr(names[each.column]) for each in found[:MOST_NAMES])
    more = ", ..." * (len(found) > MOST_NAMES)
    return f"{len(found):,} columns ({listed}{more}) are combinations of others but for rounding"
