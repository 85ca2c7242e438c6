"""Overlaps of many dense rows: proposed in single precision, and proved by a singular value."""

import gzip
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array

from separability.points import ArrayPoints
from separability.solver import decide, overlaps
from separability.solver.propose import balancing, newton
from separability.solver.propose.proposal import ScaledRows
from separability.solver.prove import sparse_overlap
from separability.solver.prove.overlap import has_grouped_balance
from separability.support.budget import Budget, LimitReached
from tests import workloads
from tests.solver.support import forbidden

SIGNS = np.array([1, 1, -1, -1], np.int8)
FASHION = Path("/usr/share/datasets/fashion-mnist")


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


@pytest.fixture
def steps_by_ridge(monkeypatch):
    counts, step = Counter(), newton.SquaredHinge._newton_step

    def counted(hinge, ridge, budget):
        counts[ridge] += 1
        return step(hinge, ridge, budget)

    monkeypatch.setattr(newton.SquaredHinge, "_newton_step", counted)
    return counts


def test_rows_that_barely_overlap_get_enough_steps_at_each_ridge(steps_by_ridge):
    """Like some classes of images, these rows of unlike lengths need about 100 at one ridge."""
    rng = np.random.default_rng(7)
    values, signs = rng.normal(size=(600, 300)), rng.choice([-1, 1], 600)
    values *= np.exp(2 * rng.normal(size=(600, 1)))
    newton.newton(ScaledRows(values, signs).rows, None, Budget())
    assert max(steps_by_ridge.values()) < newton.STEPS_PER_RIDGE


@pytest.mark.slow
@pytest.mark.skipif(not FASHION.is_dir(), reason="needs Debian's dataset-fashion-mnist")
def test_images_that_barely_overlap_are_balanced_before_the_ridge_is_tiny(steps_by_ridge):
    """The slacks of sneakers and ankle boots balance at a ridge of 1e-6, but not at 1e-8."""
    with gzip.open(FASHION / "train-images-idx3-ubyte.gz") as file:
        images = np.frombuffer(file.read(), np.uint8, offset=16).reshape(-1, 784)
    with gzip.open(FASHION / "train-labels-idx1-ubyte.gz") as file:
        labels = np.frombuffer(file.read(), np.uint8, offset=8)
    kept = np.isin(labels, (7, 9))
    signs = np.where(labels[kept] == 7, 1, -1).astype(np.int8)
    assert decide(ArrayPoints(images[kept]), signs).name == "inseparable"
    assert min(steps_by_ridge) > 1e-7


def test_a_thin_gap_between_two_rows_takes_few_steps(steps_by_ridge):
    rng = np.random.default_rng(0)
    values, signs = rng.normal(size=(380, 210)), np.where(rng.random(380) < 0.5, 1, -1)
    values[0], signs[0] = values[1] + 1e-4 * rng.normal(size=210), -signs[1]
    rows = ScaledRows(values, signs).rows
    assert (rows @ newton.newton(rows, None, Budget()).direction).min() > 0
    assert steps_by_ridge.total() < 60


def test_short_steps_look_at_the_time_limit():
    rows = np.random.default_rng(0).normal(size=(300, 80))
    factor, expired = np.linalg.cholesky(rows.T @ rows).T, Budget(1e-9)
    with pytest.raises(LimitReached):
        balancing._reflect(rows, np.ones(300), np.arange(80), factor, expired)
    with pytest.raises(LimitReached):
        next(newton.SquaredHinge(rows, None)._conjugate_steps(1e-4, factor, expired))
