"""Views and proofs pass on the errors of the points that they are given, and add their own."""

from fractions import Fraction

import numpy as np
import pytest
from scipy.sparse import csr_array

from separability.families import kesler
from separability.points import ArrayPoints, dense
from separability.points.integers import IntegerPoints
from separability.points.transforms import CentredPoints
from separability.solver.prove import sparse_overlap
from tests.families.test_many_classes import assert_leads_hold
from tests.solver import test_labellings as labellings
from tests.solver.test_error_bounds import (
    NORMAL,
    TINY,
    Blurred,
    assert_encloses,
    exact,
    long_sum,
    thirds,
    true_rows,
)
from tests.solver.test_sparse import proves, separated


def assert_is_enclosed(points):
    """A sparse matrix promises that the entries which it does not store are exactly zero."""
    values = points.floats(slice(None))
    radii = points.relative_error * abs(dense(values)) + points.absolute_error
    if points.sparse:
        radii *= csr_array(
            (np.ones(values.nnz), values.indices, values.indptr), values.shape
        ).toarray()
    assert_encloses(dense(values), radii, true_rows(points))


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize("unit", [1, TINY / 10**20], ids=["thirds", "underflow to 0"])
def test_keslers_rows(unit, is_sparse, monkeypatch):
    monkeypatch.setattr(kesler, "SPARSE_COLUMNS", 0 if is_sparse else 100)
    rows = kesler.KeslerRows(thirds(unit), np.arange(4), 4, np.array([1, 3, 4, 11, 12]))
    assert rows.sparse == is_sparse
    assert_is_enclosed(rows)


@pytest.mark.parametrize("points", [ArrayPoints(NORMAL), Blurred(NORMAL, absolute=1e-6)])
def test_centred_columns(points):
    assert_is_enclosed(CentredPoints(points, np.full(5, 1000.0)))


@pytest.mark.parametrize("denominator", [3, 3 * 10**320], ids=["thirds", "underflow"])
def test_integers_over_a_denominator(denominator):
    assert_is_enclosed(IntegerPoints.of_rows([{0: 1}, {0: 2}], [denominator]))


def opposed(*coefficients):
    """Two scores, of which the first is always 0."""
    plane = np.hstack(coefficients).astype(float)
    return np.array([0 * plane, plane])


LEADS = {
    "relative errors": (Blurred(NORMAL, relative=1e-6), opposed(NORMAL[0], 0)),
    "a large offset": (ArrayPoints(NORMAL), opposed(NORMAL[0], 1e9)),
    "long sums": (ArrayPoints(csr_array(long_sum())), opposed(np.ones(4064), 0)),
    "products underflow": (ArrayPoints(NORMAL * 1e-200), opposed(NORMAL[0] * 1e-200, 0)),
}


@pytest.mark.parametrize("kind", LEADS)
def test_the_leads_of_classes(kind):
    assert_leads_hold(*LEADS[kind])


def test_a_basis_bounds_the_rounding_of_its_own_products():
    span = labellings.span_of(labellings.Blurred(NORMAL), NORMAL[:, :2])
    error = exact(span.basis).T.dot(exact(span.basis)) - exact(span.basis.T @ span.basis)
    assert 0 < (error**2).sum() <= Fraction(span._rounding) ** 2
    span = labellings.span_of(labellings.Blurred(labellings.LINE), labellings.ORTHONORMAL)
    span._rounding = 0.5
    assert not span.overlaps(labellings.ALTERNATING, labellings.ONES).any()


def test_a_short_basis_understates_the_projection():
    """The last row alone is at 1, so no balance holds it. The projection is as long as a weight."""
    points = labellings.Blurred([[0], [0], [0], [0], [1]])
    span = labellings.span_of(points, 0.91 * np.array([[1, -0.5], [0, 0.5]]))
    assert span.is_proved
    assert not span.overlaps(np.array([[1.0], [-1], [1], [-1], [1]]), np.ones((5, 1))).any()


def test_a_balance_scales_the_absolute_error_with_its_column():
    unit = 2.0**-30
    rows, guess = unit * np.array([[1, 1.004], [1, 0.996], [-1, -1]]), [1, 1, 2]
    assert proves(rows, guess)
    assert separated([*rows[:2], [-unit, -0.995 * unit]], [-0.9959, 1])
    assert not proves(rows, guess, absolute=0.01 * unit)


def test_a_balance_lowers_the_singular_value_by_the_radii(monkeypatch):
    """docs/proofs/sparse.md asks for |r| / min λ + |Δ|, where r holds twice the weighted radii."""
    asked = []
    monkeypatch.setattr(
        sparse_overlap, "_eigenvalues_exceed", lambda *arguments: asked.append(arguments[:2])
    )
    proves([[1], [-1]], [1, 1], relative=0.01)
    ((rows, least),) = asked
    radii = 0.01 * abs(rows.data)
    assert np.sqrt(least) >= 2 * radii.sum() + np.linalg.norm(radii)
