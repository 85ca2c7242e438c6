"""The slopes and enclosures of activations, and the checker's tests that are built on them."""

from fractions import Fraction

import numpy as np
import pytest
from flint import arb

import separability as sep
from separability.checker.claims import irrational
from separability.checker.maps import smooth as checker
from separability.checker.maps.network import Ball, integer_layers
from separability.checker.readers import Row
from separability.features.networks.activations import SMOOTH, named_activation
from separability.features.networks.points import FeaturePoints
from separability.points import ArrayPoints
from separability.points.enclosures import rounded
from separability.solver.prove.enclosures import separates_nearby
from separability.solver.prove.proofs import Plane
from separability.support.budget import Budget
from tests.features.test_error_bounds import assert_enclosed
from tests.features.test_smooth import FUNCTIONS, MP
from tests.solver.test_error_bounds import NORMAL, Blurred


@pytest.mark.parametrize("name", SMOOTH)
def test_no_activation_is_steeper_than_its_slope(name):
    values = SMOOTH[name].approximate(np.arange(-1000, 1000) / 100)
    assert 100 * abs(np.diff(values)).max() <= min(SMOOTH[name].slope, checker.SLOPE)


@pytest.mark.parametrize("errors", [{"relative": 1e-6}, {"absolute": 1e-6}], ids=str)
@pytest.mark.parametrize("names", [["tanh"], ["leaky"], ["leaky"] * 5], ids=str)
def test_an_activation_magnifies_the_errors_of_the_data(names, errors, monkeypatch):
    """The leak and the scale both make the activation steeper than 1."""
    monkeypatch.setitem(FUNCTIONS, "leaky", lambda h: min(h, 8 * h))
    X, depth = -abs(NORMAL[:, :1]) / 10, len(names)
    leak = 8 if "leaky" in names else None
    network = sep.Network([([[1]], [0])] * depth, names, leak=leak, scales=[4] * depth)
    assert_enclosed(Blurred(X, **errors), network, X)


def test_the_height_of_a_step_is_rounded():
    X, network = np.ones((1, 1)), sep.Network([([[1]], [0])], "step", scales=[Fraction(1, 3)])
    assert_enclosed(ArrayPoints(X), network, X)


def test_a_ball_around_a_kink_holds_both_sides():
    assert named_activation("step").enclose(arb(0, 1)).contains(arb(0).union(arb(1)) * 0.999)
    image = named_activation("leaky", 8).enclose(arb(0, 1))
    assert image.contains(-8)
    assert image.contains(1)


@pytest.mark.parametrize("side", [1, -1])
def test_a_separator_of_rounded_features_keeps_its_distance_from_both_classes(side):
    network = sep.Network([([[1]], [0])], "tanh")
    near = rounded(FeaturePoints.of(ArrayPoints(np.array([[1]])), network), 64, Budget())
    value = near.exact(np.arange(1)).numerators[0, 0]
    plane = Plane.from_integers(np.array([1 << 66, -4 * value + side], dtype=object))
    assert not separates_nearby(near, np.array([side], np.int8), plane, 64, Budget())


@pytest.mark.parametrize("name", ["sigmoid", "gelu"])
def test_the_checker_rounds_outwards_in_few_bits(name):
    with MP.workdps(150):
        for top in range(-150, 150):
            value = FUNCTIONS[name](MP.mpf(top) / 8)
            for bits in (1, 3, 10, 30):
                low, high = checker.SMOOTH[name](top, 8, bits)
                assert low <= value * 2**bits <= high


def test_the_checker_encloses_pi_and_its_series():
    for bits in range(1, 40):
        low, high = checker._pi(bits)
        assert low <= MP.pi * 2**bits <= high
        for top in (1, 3, 50):
            low, high = checker._exp(top, 7, bits)
            assert low <= MP.exp(MP.mpf(top) / 7) * 2**bits <= high


def test_the_checker_s_ball_covers_a_kink_and_the_scale():
    """On [-1, 1], 3 |x| takes every value from 0 to 3."""
    network = sep.Network([([[-1]], [0])], "leaky", leak=-1, scales=[3])
    (layer,) = integer_layers(network, 1)
    centre, (radius,) = layer.enclosed(Ball(Row(0, "", [0], 1), [1]), 8)
    ends = [Fraction(centre.numerators[0] + way * radius, centre.denominator) for way in (-1, 1)]
    assert ends == [0, 3]


def test_krawczyks_test_trusts_neither_its_guess_nor_its_inverse(monkeypatch):
    """No positive u has u₁ + 2 u₂ = 0."""
    assert not irrational.has_positive_solution([[1, 2]], [[0, 0]], [1, 1], 96)
    monkeypatch.setattr(irrational, "_inverse", lambda *_: [[0, 0], [0, 0]])
    assert not irrational.has_positive_solution([[1, 2]], [[0, 0]], [1, 1], 96)


def assert_overlap_is_refused(X, network, intercept, rows):
    stored = sep.verify(X, [0, 1], network=network, intercept=intercept).certificate().to_json()
    del stored["hyperplane"]
    stored |= {"verdict": "inseparable", "overlap": {"rows": rows, "weights": ["1"] * len(rows)}}
    with pytest.raises(sep.InvalidCertificate, match="make the rows cancel"):
        sep.check(sep.Certificate.from_json(stored), X, [0, 1])


def test_a_constant_feature_counts_without_an_intercept():
    """The features are (1, 0) and (1, 1), and the first row alone is no overlap."""
    network = sep.Network([([[1]], [0]), ([[0], [1]], [1, -0.9])], ["tanh", "step"])
    assert_overlap_is_refused([[1], [2]], network, False, [0])


def test_features_with_equal_enclosures_are_not_taken_for_equal():
    """tanh(60) and tanh(61) differ only after 170 bits."""
    assert_overlap_is_refused([[60], [61]], sep.Network([([[1]], [0])], "tanh"), True, [0, 1])
