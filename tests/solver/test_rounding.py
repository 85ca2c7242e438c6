"""The finding that a column equals others but for rounding, and that an answer rests on it."""

from fractions import Fraction
from itertools import permutations

import numpy as np
import pytest

from separability.points import ArrayPoints, rational_points
from separability.points.transforms import Signed, with_ones
from separability.solver import decide
from separability.solver.rounding import (
    describe_rounding,
    rests_on_rounding,
    rounded_columns,
    rounded_ties,
)
from separability.support.budget import Budget
from tests import workloads

A, B, C = np.random.default_rng(0).random((3, 40)) * 10


def described(*columns):
    found = rounded_columns(ArrayPoints(np.column_stack(columns)))
    return found and describe_rounding(found, "abcdefgh")


@pytest.mark.parametrize(
    ("columns", "clause"),
    [
        ((A / 3, B / 7, C, A / 3 + B / 7), "'d' equals 'a' + 'b'"),
        ((A, 1.8 * A + 32), "'b' equals 1.8 * 'a' + 32"),
        ((A * 1e-30, B, -A * 1e-30 / 3), "'c' equals -0.3333 * 'a'"),
        (np.float32([A, B, A - B]), "'c' equals 'a' - 'b'"),
        ((A, A / (A + B) + B / (A + B)), "'b' equals 1"),
    ],
)
def test_the_relation_is_named(columns, clause):
    assert described(*columns) == f"{clause} but for rounding"


@pytest.mark.parametrize(
    "columns",
    [
        (A, B, C),
        (A, B, 2 * A, np.ones(40)),
        (A, B, A + B + 1e-9 * C),
        (np.rint(1e9 + 1e8 * A), np.rint(1e9 + 1e8 * A) + np.rint(B)),
        (A.round(1), A.round(1) + 1e-9 * C),
        (A[:3], B[:3], C[:3], A[:3] * B[:3]),
    ],
    ids=["independent", "exact", "a small signal", "start and end times", "typed", "too few rows"],
)
def test_other_relations_are_not_rounding(columns):
    assert not described(*columns)


def test_a_total_that_is_off_in_one_row():
    rows = [[Fraction(i, 10), Fraction(i * i % 7), Fraction(i, 10) + i * i % 7] for i in range(30)]
    assert not rounded_columns(rational_points(np.array(rows)))
    rows[17][2] += Fraction(4, 10**16)
    assert [each.column for each in rounded_columns(rational_points(np.array(rows)))] == [2]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("noise", "columns"), [(0.0, 0), (0.3, 36)])
def test_a_verdict_rests_on_rounding_only_if_it_needs_the_columns(noise, columns, dtype):
    values, labels = workloads.widened(0, 50, 40, 4, noise, dtype)
    points, signs = ArrayPoints(values), (2 * labels - 1).astype(np.int8)
    verdict = decide(points, signs)
    assert verdict.name == "separable"
    assert len(rests_on_rounding(points, signs, verdict, Budget())) == columns


@pytest.mark.parametrize(("centre", "count"), [(0.3, 1), (0.25, 0)])
def test_a_rounded_interaction_that_hides_a_separation(centre, count):
    group, dose = np.repeat([0, 1], 12) - centre, np.tile(np.repeat([1, 3, 5, 7], 3), 2)
    signs = np.where(np.where(group < 0, np.arange(24) % 2, dose > 4), 1, -1).astype(np.int8)
    values = np.column_stack([group, dose, group * dose])
    assert len(rounded_ties(Signed(with_ones(ArrayPoints(values)), signs))) == count


@pytest.mark.parametrize("units", list(permutations([2.0**-513, 1.0, 2.0**513])))
def test_a_relation_among_columns_of_any_size_has_finite_coefficients(units):
    values = np.column_stack([A / 3 + B / 7, A / 3, B / 7]) * units
    for each in rounded_columns(ArrayPoints(values)):
        assert np.isfinite([*each.coefficients.values(), each.constant]).all()
