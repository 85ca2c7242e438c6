"""Each error bound of a network's features, on input that needs it. `make mutants` removes them."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import separability as sep
from separability.checker.claims.irrational import has_positive_solution
from separability.checker.maps import smooth as checker
from separability.features.networks.activations import named_activation
from separability.features.networks.forward import LayerWeights, float_forward
from separability.features.networks.points import FeaturePoints
from separability.points import ArrayPoints, rational_points
from separability.points.enclosures import rounded
from separability.solver.prove import enclosures
from separability.solver.prove.proofs import Plane
from separability.support.budget import Budget
from tests.features.test_smooth import MP, true_features

ALL = slice(None)


def assert_enclosed(points, network, X):
    features = FeaturePoints.of(points, network)
    for row, true in zip(features.floats(ALL), true_features(network, X), strict=True):
        for value, error, exact in zip(row, features.absolute_error, true, strict=True):
            assert abs(exact - value) <= error


def test_a_long_sum_that_cancels():
    """Every small term is lost against the large ones that come first and last."""
    X = np.array([[*[1.0] * 64, *[2.0**-54] * 40_000, *[-1.0] * 64]])
    assert_enclosed(ArrayPoints(X), sep.Network([(np.ones((1, X.shape[1])), [0])], "linear"), X)


@pytest.mark.parametrize("depth", [2, 5])
def test_errors_of_the_inputs_are_carried(depth):
    """After the offset cancels, the values are small and the error is not."""
    X = np.array([[10**12 + Fraction(1, 3), 10**12]], dtype=object)
    layers = [([[1, -1]], [0]), *[([[3]], [0])] * (depth - 1)]
    assert_enclosed(rational_points(X), sep.Network(layers), X)


def test_nothing_is_promised_after_a_possible_overflow():
    huge = LayerWeights(np.array([[1e60]]), np.zeros(1))
    small = LayerWeights(np.array([[1e-100]]), np.zeros(1))
    stages = float_forward(ArrayPoints(np.array([[1e245]])), [huge, small, small, small])
    assert [stage.errors[0] for stage in stages] == [np.inf] * 4


def test_a_kink_within_rounding_is_not_missed():
    """The doubles give 0.1 + 0.2 - 0.3 as positive and its negative as negative; 1e-30 decides."""
    tiny, rows = Fraction(1, 10**30), np.arange(1)
    points = rational_points(np.array([[Fraction(1, 10), Fraction(2, 10), Fraction(3, 10) + tiny]]))
    layer = LayerWeights(np.array([[1.0, 1, -1], [-1, -1, 1]]), np.zeros(2))
    (stage,) = float_forward(points, [layer])
    assert stage.sums[0, 0] > 0 > stage.sums[0, 1]
    assert stage.nonlinear_and_affine(rows)[0].all()
    assert 1 in stage.active(rows)
    steps = FeaturePoints(points, [replace(layer, activation=named_activation("step"))])
    assert steps.floats(ALL).tolist() == [[0, 1]]


@pytest.mark.parametrize("name", ["sigmoid", "cos"])
def test_a_smooth_activation_of_an_exact_sum(name):
    X = np.array([[1e-9]])
    assert_enclosed(ArrayPoints(X), sep.Network([([[1]], [0])], name), X)


def test_enclosures_survive_cancellation():
    X, network = np.array([[10**40 + Fraction(1, 3)]]), sep.Network([([[1]], [0])], "cos")
    found = FeaturePoints.of(rational_points(X), network).enclose(np.arange(1), 64, Budget())
    assert abs(true_features(network, X)[0][0] * 2**64 - found.units[0, 0]) <= 1


def test_rounding_neither_opens_nor_closes_a_gap():
    """A threshold between tanh(1) and its rounding has the two on different sides."""
    features = FeaturePoints.of(ArrayPoints(np.array([[1]])), sep.Network([([[1]], [0])], "tanh"))
    near = rounded(features, 64, Budget())
    value, true = near.exact(np.arange(1)).numerators[0, 0] << 36, int(MP.tanh(1) * 2**100)
    plane = Plane.from_integers(np.array([1 << 100, -(value + true) // 2], dtype=object))
    signs = np.array([1 if value > true else -1], np.int8)
    assert not enclosures.separates_nearby(near, signs, plane, 64, Budget())


@pytest.mark.parametrize(("radius", "holds"), [(0, True), (1, True), (2000, False)])
def test_the_verified_solves_cover_the_radii(radius, holds):
    """The middle of 0, 1,000 and 100,000 is between the others only if it is known well."""
    centres = np.array([[0], [1000], [100_000]], dtype=object)
    radii, signs = np.array([[0], [radius], [0]], dtype=object), np.array([1, -1, 1], np.int8)
    assert (enclosures._positive_solution(centres, radii, signs, 64) is not None) == holds
    system, spreads = [[1, -1, 1], [0, -1000, 100_000]], [[0, 0, 0], [0, radius, 0]]
    assert bool(has_positive_solution(system, spreads, [99, 100, 1], 96)) == holds


def test_a_margin_just_above_a_short_decimal():
    """GELU(-100) is negative but rounds to 0, which would make the margin exactly 10^202."""
    network = sep.Network([([[1]], [0])], "gelu", scales=[10**200])
    margin = sep.max_margin([[-100], [200]], [0, 1], network=network)
    assert margin.lower <= 10**202 < margin.upper


def test_the_checker_covers_the_rounding_of_an_angle():
    for bits in (1, 2, 3):
        for top in range(-400, 400):
            low, high = checker.cos(top, 101, bits)
            assert low <= np.cos(top / 101) * 2**bits <= high
