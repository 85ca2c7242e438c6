from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

from tests.theory.sets import clumps, lattice, noisy_rings
from theory import Dataset, PointInBothClasses, TheoryError, check_cover, greedy_cover


def squared(left, right):
    return sum((a - b) ** 2 for a, b in zip(left, right, strict=True))


def squared_gaps(data, row, others):
    return [squared(data.row(row), data.row(j)) for j in others if data.signs[j] != data.signs[row]]


def far_from_the_origin(seed):
    points = 1e15 + np.random.default_rng(seed).permutation(400)[:30].reshape(-1, 2)
    return Dataset(points, np.arange(15) % 2 == 0)


SETS = [*map(lattice, range(10)), far_from_the_origin(0), noisy_rings(12, 6), clumps(0, each=6)]


@pytest.mark.parametrize("data", SETS)
def test_radius_gap_and_order_match_brute_force(data):
    rows = range(data.count)
    norms = [squared(data.row(row), [0] * data.dimension) for row in rows]
    assert data.squared_gap == min(min(squared_gaps(data, row, rows)) for row in rows)
    assert data.gap**2 <= data.squared_gap <= data.gap**2 * Fraction(1 + 1e-14)
    assert max(norms) <= data.radius**2 <= max(norms) * Fraction(1 + 1e-14)
    assert data.order.tolist() == sorted(rows, key=lambda row: -norms[row])


@pytest.mark.parametrize("mu", [Fraction(1, 7), 1, 300])
@pytest.mark.parametrize("data", SETS)
def test_covers_meet_the_definition(data, mu):
    cover = greedy_cover(data, mu)
    check_cover(data, cover)
    for row, ball in enumerate(cover.ball_of):
        assert data.signs[row] == data.signs[cover.centres[ball]]
        assert squared(data.row(row), data.row(cover.centres[ball])) <= cover.radii[ball] ** 2
    for centre, radius in zip(cover.centres, cover.radii, strict=True):
        assert radius * mu <= min(squared_gaps(data, centre, cover.centres))


def test_a_point_on_a_balls_boundary_is_covered():
    data = Dataset([[0], [1], [2], [11]], [1, 1, 1, -1])
    assert len(greedy_cover(data, 100).centres) == 2
    assert len(greedy_cover(data, 100 + Fraction(1, 10**30)).centres) == 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"radii": (Fraction(999, 1000), Fraction(0))}, "row 0 lies outside"),
        ({"radii": (1 + Fraction(1, 10**30), Fraction(0))}, "above dist²/μ"),
        ({"radii": (Fraction(-1), Fraction(0))}, "negative"),
        ({"ball_of": (0, 0, 1, 1)}, "row 2 has no ball"),
        ({"ball_of": (0, 0, 0)}, "a ball for each row"),
        ({"centres": (1, 4)}, "rows from 0 to 3"),
    ],
)
def test_forged_covers_are_refused(change, message):
    data = Dataset([[0], [1], [2], [11]], [1, 1, 1, -1])
    with pytest.raises(TheoryError, match=message):
        check_cover(data, replace(greedy_cover(data, 100), **change))


@pytest.mark.slow
def test_a_hundred_thousand_points_are_measured_and_covered():
    data = clumps(0, each=25_000)
    gap, cover = data.gap, greedy_cover(data, 50)
    assert 1.8 < gap < 2
    assert len(cover.centres) == 4


def test_numbers_are_taken_exactly():
    assert Dataset([[2**53 + 1, 0.5], [2**53, 0.5]], [1, -1]).gap == 1
    assert Dataset(np.array([[2**62 + 1], [2**62]]), [1, -1]).gap == 1
    assert Dataset([[Decimal("0.1")], [Decimal("0.3")]], [True, False]).gap == Fraction(1, 5)
    assert Dataset(np.array([[1.5e308], [-1.5e308]]), [1, -1]).gap == 2 * Fraction(1.5e308)


def test_a_point_in_both_classes_is_named():
    with pytest.raises(PointInBothClasses, match="rows 0 and 2") as caught:
        Dataset(np.array([[0.0, 1], [2, 3], [-0.0, 1]]), [1, 1, -1])
    assert caught.value.rows == (0, 2)


@pytest.mark.parametrize(
    ("points", "signs", "message"),
    [
        ([[1], [2]], [1, 1], "one sign"),
        ([[1], [2]], [0, 1], r"\+1 and -1"),
        ([[1], [2]], [1], "2 points need 2 signs"),
        ([1, 2], [1, -1], "N rows of d numbers"),
        ([[1, 2], [2]], [1, -1], "N rows of d numbers"),
        (np.array([[1], [np.nan]]), [1, -1], "row 1 must be a finite number"),
        ([[1], ["2"]], [1, -1], "row 1 must be a finite number"),
    ],
)
def test_bad_data_is_refused(points, signs, message):
    with pytest.raises(TheoryError, match=message):
        Dataset(points, signs)
