"""The bracket on the least hinge loss, against an exact simplex method, and its error bounds."""

from fractions import Fraction
from itertools import permutations

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

from separability.points import ArrayPoints, rational_points
from separability.solver import decide, hinge
from separability.solver.hinge import bracket_hinge_loss
from separability.solver.propose import hinge as proposer
from separability.solver.prove import hinge_bounds
from separability.solver.prove.hinge_bounds import (
    HingeProblem,
    correction_bound,
    exact_shares,
    loss_bound,
    verified_lower_bound,
)
from separability.solver.prove.hinge_simplex import hinge_simplex
from separability.solver.prove.proofs import Plane
from separability.support.budget import Budget
from tests import workloads
from tests.solver.hinge_oracle import least_hinge_loss

KINDS = ["ties", "equal rows", "quasi", "dependent", "one row", "rounded sum", "extreme", "sparse"]


def degenerate(kind, seed):
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(4, 11), rng.integers(1, 4)
    X, signs = rng.integers(-1, 3, (rows, columns)), rng.choice(np.int8([-1, 1]), rows)
    signs[:3] = 1, -1, -1
    if kind == "equal rows":
        X = X[rng.integers(3, size=rows)]
    elif kind == "quasi":
        X = np.c_[X, X[:, 0] + signs * (rng.random(rows) < 0.3)]
    elif kind == "dependent":
        X = np.c_[X, X.sum(axis=1), np.full(rows, 3)]
    elif kind == "one row":
        signs[1:] = -1
    elif kind == "rounded sum":
        X = np.c_[X * 0.1, (X * 0.1).sum(axis=1)]
    elif kind == "extreme":
        X = X * 10.0 ** rng.choice([-320, -300, 0, 150, 307], columns)
    return X, signs, seed % 3 > 0, rng.integers(1, 5, rows) if seed % 4 == 0 else None


def problem_of(points, signs, intercept=True):
    return HingeProblem(points, np.int8(signs), intercept, np.ones(len(signs), np.int8))


def assert_narrow(found, truth, slack=0):
    assert found.limit is None
    assert found.lower - slack <= truth <= found.upper + slack
    assert found.upper - found.lower <= found.lower / 10**6


@pytest.mark.parametrize("kind", KINDS)
def test_degenerate_problems_agree_with_an_exact_simplex(kind):
    for seed in range(12):
        X, signs, intercept, counts = degenerate(kind, seed)
        points = ArrayPoints(sparse.csr_array(X) if kind == "sparse" else X)
        found = bracket_hinge_loss(points, signs, Budget(), intercept=intercept, counts=counts)
        assert_narrow(found, least_hinge_loss(X, signs, intercept, counts))


@pytest.mark.parametrize("kind", KINDS[:5])
def test_the_last_resort_agrees_by_itself(kind):
    for seed in range(20, 28):
        X, signs, intercept, _ = degenerate(kind, seed)
        problem = problem_of(ArrayPoints(X), signs, intercept)
        _, lower, _ = hinge_simplex(problem, np.arange(len(X)), Budget())
        truth = least_hinge_loss(X, signs, intercept)
        assert truth * (1 - Fraction(1, 2**60)) <= lower <= truth


@pytest.mark.parametrize("gap", [1, -1])
def test_a_gap_that_doubles_cannot_see_changes_the_loss(gap):
    X = np.array([[0, 0], [0, 0], [0, 1], [Fraction(gap, 10**40), 1], [-1, 1], [1, 1]])
    signs = np.int8([1, -1, -1, 1, -1, 1])
    found = bracket_hinge_loss(rational_points(X), signs, Budget())
    assert_narrow(found, least_hinge_loss(X, signs))
    assert (found.upper < 0.5) == (gap > 0)


@pytest.mark.parametrize("digits", [0, 3, 9, 40])
def test_an_invertible_affine_map_leaves_the_loss(digits):
    rng = np.random.default_rng(digits)
    X, signs = rng.integers(-9, 10, (14, 3)).astype(object), np.int8([1, -1] * 7)
    shear = np.triu(rng.integers(1, 9, (3, 3)), 1).astype(object) * 10**digits + np.eye(
        3, dtype=int
    )
    mapped = X @ shear @ shear.T * Fraction(1, 7) + 10**digits
    found = bracket_hinge_loss(rational_points(mapped), signs, Budget())
    assert_narrow(found, least_hinge_loss(X, signs))
    scores = signs * (mapped @ found.plane.exact.normal + found.plane.exact.offset)
    assert np.maximum(1 - scores, 0).mean() <= found.upper


def medium(kind):
    rng = np.random.default_rng(0)
    if kind == "tall":
        return workloads.noisy_rows(0, 6000, 3)
    if kind == "rare class":
        return (X := rng.standard_normal((6000, 3))), X[:, 0] + rng.standard_normal(6000) > 3.5
    if kind == "repeated":
        X, y = workloads.unit_length(0, 200, 64, noise=0.2)
        return X[rows := rng.zipf(1.3, 1500) % 200], y[rows] ^ (rng.random(1500) < 0.1)
    if kind == "wide":
        return rng.standard_normal((20, 90))[np.arange(30) % 20], rng.integers(2, size=30)
    levels = sparse.csr_array((np.ones(900), (np.arange(900), rng.zipf(1.2, 900) % 120)))
    return sparse.hstack([levels, rng.integers(9, size=(900, 1))], "csr"), rng.random(900) < 0.4


def by_highs(X, signs):
    signed = sparse.hstack([sparse.csr_array(X), np.ones((len(signs), 1))]).T.multiply(signs)
    caps = np.where(signs > 0, 1 / np.sum(signs > 0), 1 / np.sum(signs < 0)) * len(signs) / 2
    zeros = np.zeros(signed.shape[0])
    found = linprog(-np.ones(len(signs)), A_eq=signed, b_eq=zeros, bounds=np.c_[0 * caps, caps])
    return -found.fun / len(signs)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["tall", "rare class", "repeated", "wide", "factor"])
def test_floats_suffice_for_ordinary_data(kind, monkeypatch):
    monkeypatch.setattr(hinge, "MAX_EXACT_ENTRIES", 0)
    monkeypatch.setattr(hinge_bounds, "MIN_LIFTED_ROWS", 10)
    monkeypatch.setattr("separability.solver.propose.whitening.MAX_DENSIFIED_ENTRIES", 0)
    X, y = medium(kind)
    signs = np.where(y, 1, -1).astype(np.int8)
    found = bracket_hinge_loss(ArrayPoints(X), signs, Budget())
    assert_narrow(found, by_highs(X, signs), slack=1e-7)


def test_columns_that_are_dependent_but_for_rounding_count(monkeypatch):
    monkeypatch.setattr(hinge, "MAX_EXACT_ENTRIES", 0)
    X, y = workloads.layer_norm(0, 22, 3, noise=0.4, dtype=np.float64)
    signs = np.int8(2 * y - 1)
    found = bracket_hinge_loss(ArrayPoints(X), signs, Budget())
    assert_narrow(found, least_hinge_loss(X, signs))


class Countdown(Budget):
    """A budget in which each look at the clock takes one second."""

    remaining = property(lambda self: self.left)

    def __init__(self, checks):
        super().__init__()
        self.left = checks

    def check(self, note=None):
        self.left -= 1
        if self.left < 0:
            Budget(0).check()


def test_the_bracket_is_valid_wherever_the_time_runs_out(monkeypatch):
    monkeypatch.setattr(proposer, "RESERVED_TIME", 0.5)
    X, y = workloads.noisy_rows(1, 200, 3)
    points, signs = ArrayPoints(X), np.int8(2 * y - 1)
    verdict, truth = decide(points, signs), bracket_hinge_loss(points, signs, Budget())
    found = [bracket_hinge_loss(points, signs, Countdown(k), verdict) for k in range(0, 40, 3)]
    assert all(0 < each.lower <= truth.upper and truth.lower <= each.upper for each in found)
    assert (found[0].upper, found[-1].limit) == (1, None)
    assert any(each.limit and each.upper < 1.5 * each.lower for each in found)


def blurred(truth, seen, relative=0.0, absolute=0.0):
    """Points whose floats are `seen`, and are off from `truth` by as much as they declare."""
    points = ArrayPoints(np.array(seen, float))
    points.exact = ArrayPoints(np.array(truth, float)).exact
    points.relative_error, points.absolute_error = relative, absolute
    return points


def test_the_upper_end_covers_the_errors_of_the_scores():
    problem = problem_of(blurred([[0.25], [-0.5]], [[0.5], [-0.5]], absolute=0.25), [1, -1])
    bound, _ = loss_bound(problem, Plane.from_floats(np.array([1.0, 0.0])), Budget())
    assert bound >= Fraction(5, 8)


def test_the_upper_end_covers_the_rounding_of_a_long_sum():
    problem = problem_of(ArrayPoints(np.zeros((100_000, 1))), [1, -1] * 50_000)
    for offset in np.arange(1, 12) / 13:
        assert loss_bound(problem, Plane.from_floats(np.array([0, offset])), Budget())[0] >= 1


def assert_implied(points, signs, shares, basis):
    """What a verified solve claims must hold for the exact solution on the same basis."""
    problem, arguments = (
        problem_of(points, signs, False),
        (np.array(shares, float), np.array(basis)),
    )
    claimed = verified_lower_bound(problem, problem.signed.floats(slice(None)), *arguments)
    exact = exact_shares(problem, *arguments, Budget())
    assert not claimed or (exact is not None and claimed <= exact[0])
    return claimed


@pytest.mark.parametrize("errors", [{"relative": 0.011}, {"absolute": 0.011}])
def test_the_lower_end_covers_the_errors_of_the_data(errors):
    assert assert_implied(blurred([[0.99], [2]], [[1], [2]], **errors), [1, -1], [1, 0.5], [1])


def test_the_lower_end_covers_the_rounding_of_the_balance():
    """In some order, the long rows absorb the one that makes the last share negative."""
    for order in permutations(range(4)):
        signed, signs = np.array([2.0**70, -1, -(2.0**70), 0.5])[list(order)], [1, -1] * 3
        points = ArrayPoints((np.append(signed, [0, -1]) * signs)[:, None])
        assert not assert_implied(points, signs, [1, 1, 1, 1, 0, 0.5], [5])


def test_the_lower_end_covers_the_rounding_of_its_sum():
    """Nearly all the weight is on rows of zeros, which leave no residual to be bounded."""
    points, signs = ArrayPoints(np.eye(1000, 1) + np.eye(1000, 1, -1)), [-1] + [1] * 999
    for seed in range(8):
        shares = np.random.default_rng(seed).integers(1 << 48, size=1000) / 2.0**48
        shares[:2] = 2.0**-40
        assert assert_implied(points, signs, shares, [0])


def test_a_negative_share_proves_nothing():
    assert not assert_implied(ArrayPoints(np.array([[1.0], [-2]])), [1, -1], [1, 0.5], [1])
    assert not assert_implied(
        blurred([[-0.01], [2]], [[0.01], [2]], 0, 0.02), [1, -1], [1, 0.5], [1]
    )


def test_a_share_above_one_is_scaled_down():
    assert assert_implied(ArrayPoints(np.array([[3.0], [1]])), [1, -1], [1, 0.5], [1])


def test_without_an_intercept_a_constant_column_must_balance_too():
    assert not assert_implied(ArrayPoints(np.array([[1.0, 5], [2, 5]])), [1, -1], [1, 0.5], [1])


@pytest.mark.parametrize(("relative", "absolute", "inverse"), [(1, 0, 1), (0, 1, 1), (0, 0, 0)])
def test_a_correction_needs_a_matrix_that_is_proved_nonsingular(relative, absolute, inverse):
    one = np.ones(1)
    assert (
        correction_bound(np.eye(1), relative, absolute * one, inverse * np.eye(1), one, one) is None
    )


def test_a_product_that_rounding_could_have_made_the_identity_is_not_trusted():
    square = np.array([[1, 1], [1, 1 + 2.0**-52]])
    inverse = np.array([[2.0**52 + 1, -(2.0**52)], [-(2.0**52), 2.0**52]])
    assert correction_bound(square, 0, np.zeros(2), inverse, np.ones(2), np.ones(2)) is None


def test_an_error_in_the_matrix_spreads_a_correction_to_other_rows():
    residual = np.array([1.0, 0])
    bound = correction_bound(np.eye(2), 0, np.full(2, 0.1), np.eye(2), residual, np.ones(2))
    assert (np.abs(residual @ np.linalg.inv([[0.9, 0.1], [0.1, 0.9]])) <= bound).all()
