"""Each shape of data takes its own route to the same kind of evidence."""

from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse

import separability as sep
from benchmarks import problems
from separability.points import ArrayPoints, rational_points
from separability.solver import bracket_margin, decide, overlaps
from separability.solver.propose import interior_point, nearest_points
from separability.solver.prove import integer_algebra
from separability.support.budget import Budget
from tests import workloads
from tests.solver.support import confirm, confirm_bracket, forbidden, fractions


def decided(values, labels, **options):
    return decide(ArrayPoints(values), labels.astype(np.int8), **options)


def pixels(separable):
    """Whole numbers, with columns that few rows use."""
    rng = np.random.default_rng(2)
    values = rng.integers(0, 256, (400, 60)) * (
        rng.random((400, 60)) < np.linspace(0.002, 1, 60) ** 3
    )
    scores = values @ rng.standard_normal(60) + (0 if separable else 600) * rng.standard_normal(400)
    return values.astype(np.uint8), np.where(scores > np.median(scores), 1, -1)


SHAPES = {
    "tall": lambda separable: problems.gaussian(12_000, 3, separable),
    "square": lambda separable: problems.random_labels(80 if separable else 200, 50, 0),
    "wide": lambda separable: problems.wide(50, 400, separable),
    "pixels": pixels,
}


@pytest.mark.slow
@pytest.mark.parametrize("separable", [True, False])
@pytest.mark.parametrize("shape", SHAPES)
def test_evidence_holds(shape, separable):
    values, labels = SHAPES[shape](separable)
    rows, verdict = fractions(values), decided(values, labels)
    assert (confirm(rows, labels, verdict) == "separable") == separable
    if separable:
        bracket = bracket_margin(ArrayPoints(values), labels.astype(np.int8), verdict)
        confirm_bracket(rows, labels, bracket)
        assert bracket.upper - bracket.lower <= bracket.lower / 10**9


def test_a_long_overlap_is_reduced_when_its_weights_are_wanted(monkeypatch):
    monkeypatch.setattr(overlaps, "MIN_DEFERRED_COLUMNS", 10)
    values, labels = problems.random_labels(600, 45, 0)
    verdict = decided(values, labels)
    assert len(verdict.rows) > 47
    assert confirm(fractions(values), labels, verdict) == "inseparable"


def test_weights_outlive_a_change_to_the_array():
    values, labels = problems.random_labels(60, 3, 0)
    rows, verdict = fractions(values), decided(values, labels)
    values[:] = np.random.default_rng(5).standard_normal(values.shape)
    assert confirm(rows, labels, verdict) == "inseparable"


@pytest.mark.parametrize("gap", [1, -1])
@pytest.mark.slow
def test_tall_data_that_doubles_cannot_see(gap):
    steps = np.random.default_rng(3).integers(0, 1000, (3000, 2)).tolist()
    rows = [[Fraction(10**30 + a), Fraction(b, 10**400)] for a, b in steps]
    labels = [1 if a > b else -1 for a, b in steps]
    rows.append([Fraction(10**30 + 500 + 300 * gap), Fraction(500, 10**400)])
    labels.append(1)
    points, signs = rational_points(np.array(rows, dtype=object)), np.array(labels, np.int8)
    verdict = decide(points, signs)
    assert confirm(rows, labels, verdict) == ("separable" if gap > 0 else "inseparable")
    if gap > 0:
        bracket = bracket_margin(points, signs, verdict)
        confirm_bracket(rows, labels, bracket)
        assert bracket.upper - bracket.lower <= bracket.lower / 10**9


@pytest.fixture
def never_dense(monkeypatch):
    original = scipy.sparse.csr_array.toarray

    def guarded(matrix):
        assert matrix.shape[0] * matrix.shape[1] < 3_000_000
        return original(matrix)

    monkeypatch.setattr(scipy.sparse.csr_array, "toarray", guarded)


@pytest.mark.usefixtures("never_dense")
def test_large_sparse_separator_and_margin():
    values, labels = problems.sparse(6000, 5000, 10, 0)
    verdict = decided(values, labels)
    coefficients = verdict.plane.coefficients
    assert (labels * (values @ coefficients[:-1] + coefficients[-1])).min() > 0
    bracket = bracket_margin(ArrayPoints(values), labels.astype(np.int8), verdict)
    normal = np.array(bracket.hyperplane.normal, dtype=float)
    distances = (
        labels * (values @ normal + float(bracket.hyperplane.offset)) / np.linalg.norm(normal)
    )
    assert distances.min() == pytest.approx(float(bracket.lower), rel=1e-9)
    assert bracket.upper - bracket.lower <= bracket.lower / 10**9


@pytest.mark.usefixtures("never_dense")
def test_large_sparse_overlap():
    values, labels = problems.sparse(6000, 5000, 10, 30)
    overlap = decided(values, labels).overlap()
    part = values[list(overlap.rows)]
    rows = np.array(fractions(part[:, np.unique(part.indices)].toarray()), dtype=object)
    assert min(overlap.weights) > 0
    assert not (np.array(overlap.weights) * labels[list(overlap.rows)].tolist()).dot(rows).any()


def test_no_time_means_undecided():
    assert "time limit" in decided(*problems.gaussian(100, 3, True), budget=Budget(0)).reason


def test_a_margin_out_of_time_is_wider_but_true():
    values, labels = problems.gaussian(100, 3, True)
    points, signs = ArrayPoints(values), labels.astype(np.int8)
    verdict = decide(points, signs)
    wide, narrow = (bracket_margin(points, signs, verdict, b) for b in (Budget(0), None))
    confirm_bracket(fractions(values), labels, wide)
    assert "time limit" in wide.limit
    assert wide.lower <= narrow.lower <= narrow.upper < wide.upper


@pytest.mark.parametrize("options", [{"time_limit": "3"}, {"time_limit": -1}, {"engine": None}])
def test_settings_of_the_wrong_kind_are_refused(options):
    with pytest.raises(ValueError, match=r"time limit|no engine"):
        sep.verify([[0], [1]], [0, 1], **options)


@pytest.mark.slow
@pytest.mark.parametrize(("count", "columns"), [(160, 240), (400, 150)])
def test_many_columns_need_no_pivots(count, columns, monkeypatch):
    monkeypatch.setattr(nearest_points, "_by_nnls", forbidden)
    monkeypatch.setattr(interior_point, "FIRST_ROWS", 60)
    values, labels = workloads.unit_length(0, count, columns, noise=0)
    points, signs = ArrayPoints(values), (2 * labels - 1).astype(np.int8)
    bracket = bracket_margin(points, signs, decide(points, signs))
    confirm_bracket(fractions(values), signs, bracket)
    assert bracket.upper - bracket.lower <= bracket.lower / 10**9


@pytest.mark.parametrize("kind", ["float32", "float64", "counts", "a dependent column"])
def test_a_large_overlap_gets_its_weights_by_iterative_refinement(kind, monkeypatch):
    monkeypatch.setattr(integer_algebra, "MIN_LIFTED_ROWS", 20)
    monkeypatch.setattr(integer_algebra, "_null_vector", forbidden)
    values, labels = workloads.near_capacity(0, 90, 30)
    counts = np.abs(values * 50).astype(int)
    values = {
        "float32": values,
        "float64": values.astype(float) / 3,
        "counts": counts,
        "a dependent column": np.column_stack([counts[:, 0] + counts[:, 1], counts]),
    }[kind]
    signs = (2 * labels - 1).astype(np.int8)
    verdict = decide(ArrayPoints(values), signs)
    assert confirm(fractions(values), signs, verdict) == "inseparable"
    assert all(Fraction(*w.as_integer_ratio()) == w for w in verdict.overlap().weights)


def test_refined_weights_that_do_not_balance_are_not_used(monkeypatch):
    monkeypatch.setattr(integer_algebra, "MIN_LIFTED_ROWS", 2)
    monkeypatch.setattr(integer_algebra, "lifted_null_vector", lambda *_: np.array([1, 1], object))
    rows = np.array([[2], [-3]], object)
    assert integer_algebra.balancing_weights(rows, np.ones(2), Budget()).tolist() == [3, 2]
