"""Checks of the solver's evidence in plain fractions, and small problems to try it on."""

from fractions import Fraction

import numpy as np

from separability.points import rational_points
from separability.solver import bracket_margin, decide


def forbidden(*arguments):
    raise AssertionError("a cheaper step should have settled this")


def dot(u, v):
    return sum(a * b for a, b in zip(u, v, strict=True))


def fractions(values):
    return [[Fraction(x) for x in row] for row in np.asarray(values).tolist()]


def as_problem(rows, labels):
    return rational_points(np.array(rows, dtype=object)), np.array(labels, dtype=np.int8)


def least_score(rows, labels, plane):
    pairs = zip(rows, labels, strict=True)
    return min(int(y) * (dot(plane.normal, x) + plane.offset) for x, y in pairs)


def hull_gap(rows, labels, hull):
    assert min(hull.weights) > 0
    terms = list(zip(hull.rows, hull.weights, strict=True))
    for sign in (1, -1):
        assert sum(w for i, w in terms if labels[i] == sign) == 1
    columns = range(len(rows[0]))
    return [sum(int(labels[i]) * w * rows[i][j] for i, w in terms) for j in columns]


def confirm(rows, labels, verdict):
    """The verdict's name, once its evidence has been checked."""
    if verdict.name == "separable":
        assert least_score(rows, labels, verdict.hyperplane) > 0
    else:
        overlap = verdict.overlap()
        assert not any(hull_gap(rows, labels, overlap))
        assert set(overlap.rows) <= set(verdict.rows.tolist())
        assert len(overlap.rows) <= len(rows[0]) + 2
    return verdict.name


def confirm_bracket(rows, labels, bracket):
    plane = bracket.hyperplane
    least = least_score(rows, labels, plane)
    assert least > 0
    assert least**2 >= bracket.lower**2 * dot(plane.normal, plane.normal)
    gap = hull_gap(rows, labels, bracket.hull_points)
    assert dot(gap, gap) <= 4 * bracket.upper**2


def checked_verdict(rows, labels, engine="auto"):
    return confirm(rows, labels, decide(*as_problem(rows, labels), engine))


def checked_margin(rows, labels):
    points, signs = as_problem(rows, labels)
    bracket = bracket_margin(points, signs, decide(points, signs))
    confirm_bracket(rows, labels, bracket)
    assert bracket.upper - bracket.lower <= bracket.lower / 10**9
    return bracket
