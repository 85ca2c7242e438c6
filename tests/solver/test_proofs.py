"""The error bounds, on inputs where rounding decides."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from separability.evidence.geometry import Hyperplane
from separability.points import ArrayPoints, ExactRows
from separability.solver import decide
from separability.solver.prove.integer_algebra import PRIME
from separability.solver.prove.margin_bounds import decimal_root
from separability.solver.prove.overlap import has_grouped_solution, has_positive_solution
from separability.solver.prove.proofs import Plane
from separability.solver.prove.separator import low_rows, sides
from separability.support.budget import Budget
from tests.solver.support import as_problem, confirm, dot, fractions

DOUBLES = st.floats(allow_nan=False, allow_infinity=False)


@given(arrays(np.float64, (4, 3), elements=DOUBLES))
def test_doubles_convert_exactly(values):
    exact = ExactRows.from_floats(values)
    assert exact.fractions() == fractions(values)
    assert (exact.rounded() == values).all()


@given(arrays(np.float64, (6, 3), elements=DOUBLES), arrays(np.float64, 4, elements=DOUBLES))
def test_scores_stay_within_their_bounds(values, coefficients):
    points, plane = ArrayPoints(values), Plane.from_floats(coefficients)
    true = [dot(plane.exact.normal, row) + plane.exact.offset for row in fractions(values)]
    low = low_rows(points, np.ones(6, np.int8), plane, 0.0, Budget())
    assert all(true[i] > 0 for i in set(range(6)) - set(low.rows.tolist()))
    for row, score, error in zip(low.rows, low.scores, low.errors, strict=True):
        assert error == np.inf or abs(true[row] - Fraction(score)) <= Fraction(error)
    assert sides(points, plane).tolist() == [(x > 0) - (x < 0) for x in true]


@pytest.mark.parametrize("unit", [1, Fraction(1, 10**400), 10**400])
def test_sides_of_decimals_that_cancel(unit):
    tenth, hair = Fraction(1, 10), Fraction(1, 10**40)
    rows = [[tenth * unit, 2 * tenth * unit, (3 * tenth + k * hair) * unit] for k in (-1, 0, 1)]
    plane = Plane.from_exact(
        Hyperplane((Fraction(1, 3), Fraction(1, 3), Fraction(-1, 3)), Fraction(0))
    )
    assert sides(as_problem(rows, [1] * 3)[0], plane).tolist() == [1, 0, -1]


def triangle_and(point):
    return np.array([[0, 0], [1, 0], [0, 1], point], float), np.array([1, 1, 1, -1], np.int8)


@pytest.mark.parametrize(
    ("point", "radius", "proved"),
    [
        ((0.25, 0.25), 0, True),
        ((0.5, 0.5 - 1e-9), 1e-12, True),
        ((0.5, 0.5 - 1e-9), 1e-9, False),
        ((0.5, 0.5), 0, False),
        ((0.5, 0.5 + 1e-15), 0, False),
        ((0.25, 0.25), np.inf, False),
        ((0.25, np.nan), 0, False),
    ],
)
def test_verified_solve_covers_the_whole_enclosure(point, radius, proved):
    values, signs = triangle_and(point)
    assert has_positive_solution(values, np.full((4, 2), radius), signs) is proved


def test_verified_solve_never_accepts_a_point_outside():
    rng, accepted = np.random.default_rng(0), 0
    for _ in range(300):
        corners = rng.standard_normal((3, 2))
        share, depth = rng.random(), rng.choice([-1, 1]) * 10.0 ** rng.uniform(-18, -11)
        point = np.array([share, 1 - share - depth, depth]) @ corners
        values, signs = np.vstack([corners, point]), np.array([1, 1, 1, -1], np.int8)
        if has_positive_solution(values, np.zeros((4, 2)), signs):
            accepted += 1
            a, b, c, p = (np.array(row, dtype=object) for row in fractions(values))
            areas = [(b - a)[0] * (q - a)[1] - (b - a)[1] * (q - a)[0] for q in (c, p)]
            assert areas[0] * areas[1] > 0
    assert accepted > 10


def test_grouped_solve_tells_balanced_from_separable():
    values = np.random.default_rng(1).standard_normal((40, 3))
    signs = np.repeat([1, -1], 20).astype(np.int8)
    values[:20] -= values[:20].mean(axis=0)
    values[20:] -= values[20:].mean(axis=0)
    assert has_grouped_solution(values, np.zeros_like(values), signs, np.ones(40))
    values[:, 0] += 10 * signs
    assert not has_grouped_solution(values, np.zeros_like(values), signs, np.ones(40))


@pytest.mark.parametrize("separable", [True, False])
def test_multiples_of_the_prime_do_not_mislead(separable):
    rows = [[Fraction(PRIME * int(i == j)) * 10**400 for j in range(20)] for i in range(20)]
    rows.append([Fraction(PRIME * 10**400 + separable * PRIME, 20)] * 20)
    labels = [1] * 20 + [-1]
    name = confirm(rows, labels, decide(*as_problem(rows, labels)))
    assert (name == "separable") == separable


@given(st.fractions(min_value=Fraction(1, 10**6)), st.integers(-900, 900))
def test_roots_round_outwards(number, exponent):
    square = number * Fraction(10) ** exponent
    lower, upper = (decimal_root(square, 11, upward) for upward in (False, True))
    assert lower**2 <= square <= upper**2
    assert upper - lower <= lower / 10**10


def test_a_verified_overlap_gets_its_weights_by_pivoting_if_elimination_fails(monkeypatch):
    rng = np.random.default_rng(5)
    rows, labels = fractions(rng.standard_normal((30, 4))), [1, -1] * 15
    verdict = decide(*as_problem(rows, labels))
    calls = []
    monkeypatch.setattr(
        "separability.solver.prove.overlap.balancing_weights", lambda *given: calls.append(given)
    )
    assert confirm(rows, labels, verdict) == "inseparable"
    assert calls
