"""Overlaps of many dense rows: proposed in single precision, and proved by a singular value."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from separability.points import ArrayPoints
from separability.solver import decide, overlaps
from separability.solver.propose import newton
from separability.solver.propose.proposal import ScaledRows
from separability.solver.prove import sparse_overlap
from separability.solver.prove.overlap import has_grouped_balance
from separability.support.budget import Budget
from tests import workloads

SIGNS = np.array([1, 1, -1, -1], np.int8)


def forbidden(*arguments):
    raise AssertionError("a slower method was needed")


def proves(column, radius=0.0):
    values = np.array(column, float)[:, None]
    return has_grouped_balance(values, np.full((4, 1), radius), SIGNS, np.ones(4), Budget())


def test_a_grouped_balance_covers_the_whole_enclosure():
    """Within a radius of 1.1, the first class can move above 0 and the second below."""
    assert proves([-1, 1, -1, 1], 0.01)
    assert not proves([-1, 1, -1, 1], 1.1)


def test_a_grouped_balance_needs_equal_weight_in_both_classes():
    """These weights balance the column, but the classes are apart."""
    values, guess = np.array([[1.0], [1], [2], [2]]), np.array([2.0, 2, 1, 1])
    assert not has_grouped_balance(values, 0 * values, SIGNS, guess, Budget())


@pytest.mark.parametrize("unit", [5e-324, 1e-170, 1, 1e170, 4e307])
def test_separable_rows_have_no_grouped_balance_at_any_scale(unit):
    assert not proves(unit * np.array([1, 2, -1, -2]))


def test_dense_and_sparse_rows_get_the_same_bound(monkeypatch):
    asked = []
    monkeypatch.setattr(
        sparse_overlap, "_eigenvalues_exceed", lambda *given: asked.append(given[1])
    )
    half = np.random.default_rng(0).integers(1, 9, (50, 3)) * np.array([1.0, 2.0**-30, 2.0**30])
    rows = np.vstack([half, -half])
    for relative, absolute in [(0, 0), (1e-6, 0), (0, 1e-15)]:
        for values in (rows, csr_array(rows)):
            errors = np.full(3, absolute)
            sparse_overlap.has_positive_balance(values, relative, errors, np.ones(100), Budget())
        assert asked[-2] == pytest.approx(asked[-1], rel=1e-9, abs=0)


@pytest.mark.parametrize(("rows", "truth"), [(380, "separable"), (520, "inseparable")])
def test_random_labels_need_no_newton_step_in_doubles_and_no_inverse(rows, truth, monkeypatch):
    monkeypatch.setattr(newton, "balance", forbidden)
    monkeypatch.setattr(overlaps, "has_grouped_solution", forbidden)
    monkeypatch.setattr(overlaps, "prove_overlap", forbidden)
    values, labels = workloads.near_capacity(0, rows, 210)
    assert decide(ArrayPoints(values), (2 * labels - 1).astype(np.int8)).name == truth


@pytest.mark.parametrize("make", [workloads.unit_length, workloads.layer_norm])
def test_proposed_weights_balance_to_double_precision(make):
    values, labels = make(0, 1200, 128, noise=0.2)
    rows = ScaledRows(values.astype(float), 2 * labels - 1).rows
    found = newton.newton(rows, None, Budget())
    assert found.weights.min() > 0
    assert abs(found.weights @ rows[found.support]).max() < 1e-11 * found.weights.max()
