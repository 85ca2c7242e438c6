"""Many classes: each way to the joint verdict, with certificates that check."""

from fractions import Fraction

import numpy as np
import pytest
from scipy.sparse import csr_array

import separability as sep
from separability.families import kesler
from separability.families.brackets import PackedBrackets
from separability.families.multiclass import decide_classes
from separability.points import ArrayPoints, rational_points
from separability.solver.prove.separator import least_leads
from separability.support.budget import Budget
from tests import workloads
from tests.solver.support import confirm, fractions


def checked(X, y, **options):
    result = sep.verify(X, y, **options)
    sep.check(result.certificate(), X, y)
    return result


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("form", [np.array, csr_array])
def test_one_classifier_settles_every_pair_without_storing_any(form, intercept):
    X, y = workloads.predicted_classes(1, rows=200, columns=12, classes=15)
    codes = np.unique(y, return_inverse=True)[1]
    found = decide_classes(ArrayPoints(form(X)), codes, intercept=intercept)
    assert all(negative is None for _, negative in found.decided)
    assert found.separable_pairs == len(found.pairs)
    for pair in found.pairs[::20]:
        assert confirm(fractions(X[pair.rows]), pair.signs, pair.verdict) == "separable"
    assert checked(form(X), y, intercept=intercept).verdict == "separable"


@pytest.mark.slow
@pytest.mark.parametrize(("intercept", "offset"), [(True, 0), (True, 1e6), (False, 0)])
def test_classes_that_are_apart_in_pairs_but_not_at_once(intercept, offset, monkeypatch):
    monkeypatch.setattr(kesler, "SMALL_COLUMNS", 0)
    monkeypatch.setattr("separability.families.kesler.SPARSE_COLUMNS", 0)
    X, y = workloads.clusters(0, rows=170, columns=28, classes=8, spread=0.2)
    result = checked(X.astype(float) + offset, y, intercept=intercept)
    assert result.verdict == "inseparable"
    assert {pair.verdict for pair in result.pairs} == {"separable"}


@pytest.mark.parametrize("intercept", [True, False])
def test_pairs_are_read_off_scores_that_do_not_separate(intercept):
    X, y = workloads.clusters(0, rows=120, columns=4, classes=6, spread=2.0)
    result = checked(X, y, intercept=intercept)
    assert {pair.verdict for pair in result.pairs} == {"separable", "inseparable"}


def test_a_number_beyond_the_doubles_brings_no_offset_into_planes_through_the_origin():
    rows = np.array([[1, 0], [1, 0], [5, 0], [5, 0], [0, 10**400]], object)
    points, codes = rational_points(rows, sparse=True), np.array([0, 0, 1, 1, 2])
    assert decide_classes(points, codes, intercept=False).pair(0, 1).verdict.name == "inseparable"


def test_infinite_losses_name_no_class_twice():
    X, y = workloads.clusters(0, rows=60, columns=2, classes=8, spread=0.2)
    search = kesler.JointSearch(
        ArrayPoints(X), np.unique(y, return_inverse=True)[1], True, Budget()
    )
    search.descend(np.inf)
    search._slacks[:] = np.inf
    sets = [kept.tolist() for kept in search._confused_classes()]
    assert [len(set(kept)) for kept in sets] == [3, 4, 5, 6]


def test_identical_rows_with_different_labels_are_the_overlap():
    X, y = workloads.clusters(0, rows=60, columns=5, classes=4, spread=3.0)
    X[41] = X[2]
    result = checked(X, y)
    assert (result.identical_rows, result.overlap_rows) == (((2, 41),), (2, 41))


def test_without_time_nothing_is_claimed():
    result = sep.verify(*workloads.clusters(0, rows=60, columns=5, classes=4), time_limit=0)
    assert "time limit" in result.reason
    assert {each.verdict for each in (result, *result.pairs, *result.one_vs_rest)} == {"undecided"}


@pytest.mark.parametrize("third", [0.25, Fraction(1, 3), 10**400])
def test_a_packed_bracket_is_unpacked_unchanged(third):
    result = sep.verify([[0, 0, 1], [third, 0, 2], [1, 0, 5]], [0, 1, 1], margin=True)
    bracket = result._findings.bracket
    packed = PackedBrackets()
    packed[1, 0] = bracket
    assert dict(packed) == {(1, 0): bracket}


def assert_leads_hold(points, planes):
    rows, codes = (
        points.exact(np.arange(points.shape[0])).fractions(),
        np.arange(points.shape[0]) % 2,
    )
    with np.errstate(all="ignore"):
        ((_, leads),) = least_leads(points, codes, planes, Budget())
    for row, own, found in zip(rows, codes, leads, strict=True):
        scores = [np.dot([*row, 1], plane) for plane in fractions(planes)]
        lead = found[1 - own]
        assert lead == -np.inf or Fraction(lead) <= scores[own] - scores[1 - own]


def test_leads_cover_the_rounding_of_the_scores():
    rng = np.random.default_rng(0)
    assert_leads_hold(ArrayPoints(rng.standard_normal((40, 5))), rng.standard_normal((2, 6)))


def test_leads_cover_the_errors_of_the_data():
    rng = np.random.default_rng(0)
    tiny = np.array([[Fraction(int(k), 10**330)] for k in rng.integers(-9, 9, 20)])
    assert_leads_hold(rational_points(tiny), np.array([[1e300, 0], [-1e300, 0]]))


def test_an_overflow_gives_no_lead():
    assert_leads_hold(
        ArrayPoints(np.full((2, 2), 1e300)), np.array([[1e10, -1e10, 0], [1e8, 1e8, 0]])
    )
