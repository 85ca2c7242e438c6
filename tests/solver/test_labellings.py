"""Many labellings from one factorisation: the verdicts of `decide`, and the bound behind them."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from separability.points import ArrayPoints, Points, rational_points
from separability.solver import decide, labellings
from separability.solver.hinge import bracket_hinge_loss
from separability.solver.labellings import Labellings
from separability.solver.prove.affine_basis import AffineBasis
from separability.solver.prove.separator import separates
from separability.support.budget import Budget
from tests import workloads

RANDOM = np.random.default_rng(0)
GAUSSIAN = RANDOM.standard_normal((90, 40))
DATA = {
    "near capacity": GAUSSIAN[:82],
    "wide": GAUSSIAN[:20],
    "wide, with a repeated row": GAUSSIAN[[0, *range(19)]],
    "dependent but for rounding": workloads.layer_norm(0, 82, 40)[0],
    "exactly dependent": np.column_stack([GAUSSIAN[:24, :10], GAUSSIAN[:24, :3], np.ones(24)]),
    "ties": RANDOM.integers(2, size=(12, 5)),
    "constant": np.zeros((6, 3)),
    "constant and wide": np.zeros((4, 9)),
    "beyond the doubles": np.array([[10**400 * k, k * k] for k in range(5)], dtype=object),
    "lost to an offset": np.array([[10**30 + k, k * k % 5] for k in range(6)], dtype=object),
}


def shuffles(count, number=12):
    random = np.random.default_rng(1)
    signs = np.resize(np.array([1, -1], np.int8), count)
    return np.column_stack([random.permutation(signs) for _ in range(number)])


@pytest.mark.parametrize("name", DATA)
def test_the_verdicts_are_those_of_decide(name):
    values = DATA[name]
    points = rational_points(values) if values.dtype == object else ArrayPoints(values)
    signs = shuffles(len(values))
    expected = [decide(points, own.copy()).name for own in signs.T]
    assert Labellings(points, Budget()).decide(signs) == expected


@pytest.mark.parametrize(
    ("rows", "verdict"), [(300, "inseparable"), (50, "separable"), (30, "separable")]
)
def test_ordinary_labellings_need_no_search_of_their_own(monkeypatch, rows, verdict):
    monkeypatch.delattr(labellings, "decide")
    points = ArrayPoints(workloads.layer_norm(0, rows, 40)[0])
    assert Labellings(points, Budget()).decide(shuffles(rows)) == [verdict] * 12


class Blurred(ArrayPoints):
    varying_columns = Points.varying_columns

    def __init__(self, values, relative=0.0, absolute=0.0):
        super().__init__(np.array(values, float))
        self.relative_error, self.absolute_error = relative, absolute


def span_of(points, planes):
    return AffineBasis(points, points.values, np.array(planes, float), Budget())


def squared_error(span, true_rows):
    exact = np.frompyfunc(Fraction, 1, 1)
    planes = exact(span.planes)
    return ((true_rows.dot(planes[:-1]) + planes[-1] - exact(span.basis)) ** 2).sum()


@pytest.mark.parametrize(
    "planes", [GAUSSIAN[:31, :2], GAUSSIAN[:31, :31], np.triu(GAUSSIAN[:31, :31])]
)
@pytest.mark.parametrize(("relative", "absolute"), [(0, 0), (1e-9, 0), (0, 1e-9)])
def test_the_basis_is_within_its_error(relative, absolute, planes):
    points = Blurred(np.abs(GAUSSIAN[:9, :30]), relative, absolute)
    span = span_of(points, np.abs(planes))
    true = np.frompyfunc(Fraction, 1, 1)(points.values) * (1 + Fraction(relative))
    assert 0 < squared_error(span, true + Fraction(absolute)) <= Fraction(span.error) ** 2


LINE = [[-1], [-1], [1], [1]]
ORTHONORMAL = [[0.5, 0], [0, 0.5]]
ALTERNATING, SPLIT = np.array([[1.0], [-1], [1], [-1]]), np.array([[1.0], [1], [-1], [-1]])
ONES = np.ones((4, 1))


def test_an_overlap_is_proved_only_where_the_weights_balance():
    span = span_of(Blurred(LINE), ORTHONORMAL)
    assert span.overlaps(np.hstack([ALTERNATING, SPLIT]), ONES).tolist() == [True, False]


def test_no_overlap_is_proved_where_the_true_rows_may_be_separable():
    # The inner rows overlap by 0.002, which is less than their error.
    points, signs = Blurred([[-1], [0.001], [-0.001], [1]], absolute=0.002), SPLIT
    weights = np.array([[0.001], [1], [1], [0.001]])
    planes = [[0.5**0.5, 0], [0, 0.5]]
    assert span_of(Blurred(points.values), planes).overlaps(signs, weights).all()
    assert not span_of(points, planes).overlaps(signs, weights).any()


@pytest.mark.parametrize("planes", [[[0], [0.5]], [[1e-9, 0], [0, 0.5]]])
def test_no_overlap_is_proved_from_a_basis_that_misses_a_column(planes):
    assert not span_of(Blurred(LINE), planes).overlaps(SPLIT, ONES).any()


@pytest.mark.parametrize(("change", "is_copy"), [(0, True), (2.0**-50, False)])
def test_only_an_exact_copy_may_be_left_out_of_the_basis(change, is_copy):
    values = np.hstack([LINE, LINE + change * ALTERNATING])
    span = span_of(Blurred(values), [[0.5, 0], [0, 0], [0, 0.5]])
    assert span.overlaps(ALTERNATING, ONES).all() == is_copy


@pytest.mark.parametrize("name", DATA)
def test_the_shortcuts_for_one_labelling_agree_with_decide(name):
    values = DATA[name]
    points = rational_points(values) if values.dtype == object else ArrayPoints(values)
    shared = Labellings(points, Budget())
    for signs in shuffles(len(values), 4).T.copy():
        verdict = decide(points, signs).name
        assert not shared.proves_overlap(signs) or verdict == "inseparable"
        found = shared.separator(signs)
        assert (found is not None) == (name == "wide")
        assert not found or separates(points, signs, found.plane, Budget())
        assert verdict == "inseparable" or shared.hinge_loss(signs) is None


@pytest.mark.parametrize("make", [workloads.unit_length, workloads.layer_norm])
@pytest.mark.parametrize(("columns", "one_in"), [(5, 1), (5, 8), (70, 1)])
def test_the_hinge_loss_is_within_its_width_of_the_least(make, columns, one_in):
    values, labels = make(0, 600, columns, 0.15)
    rows = (labels == 0) | (np.arange(600) % one_in == 0)
    points, signs = ArrayPoints(values[rows]), (2 * labels[rows] - 1).astype(np.int8)
    shared, least = Labellings(points, Budget()), bracket_hinge_loss(points, signs, Budget())
    assert shared.proves_overlap(signs)
    assert least.lower <= shared.hinge_loss(signs) <= least.upper * (1 + labellings.HINGE_WIDTH)


def test_the_bound_on_the_loss_allows_for_imbalance_and_for_shares_above_one():
    # Equal rows have unequal labels, so the least loss with these capacities is 4.
    span, ones = span_of(Blurred(LINE), ORTHONORMAL), np.ones(4)
    assert 3.999 < span.least_loss(ALTERNATING.ravel(), 3 * ones, ones) <= 4
    capacities = np.array([2.0, 1, 1, 1])
    assert 0 < span.least_loss(ALTERNATING.ravel(), np.array([1.1, 1, 1, 1]), capacities) <= 4
    assert span.least_loss(SPLIT.ravel(), ones, ones) == 0


def test_the_bound_on_the_loss_allows_no_negative_share():
    # These weights balance and have a positive sum, though the classes are separable.
    span = span_of(Blurred([[-3], [-1], [1], [3]]), [[20**-0.5, 0], [0, 0.5]])
    assert span.is_proved
    assert span.least_loss(SPLIT.ravel(), np.array([-1.0, 3, 3, -1]), np.ones(4)) == 0


def test_a_poor_proposal_gives_no_hinge_loss(monkeypatch):
    shared, signs = Labellings(ArrayPoints(GAUSSIAN[:, :3]), Budget()), shuffles(90, 1).ravel()
    assert shared.hinge_loss(signs)
    propose = labellings.interior_proposals

    def poor(*given):
        return (replace(found, direction=2 * found.direction) for found in propose(*given))

    monkeypatch.setattr(labellings, "interior_proposals", poor)
    assert shared.hinge_loss(signs) is None


def test_a_poor_plane_is_no_separator(monkeypatch):
    shared = Labellings(ArrayPoints(DATA["wide"]), Budget())
    monkeypatch.setattr(shared, "_interpolating_planes", lambda _: np.ones((1, 41)))
    assert shared.separator(shuffles(20, 1).ravel()) is None
