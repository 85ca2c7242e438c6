import json
import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

import separability as sep
from separability.features.networks.distribution import data_radius
from separability.features.networks.options import BIASES
from separability.points import ArrayPoints, rational_points
from separability.questions.synthetic import built_in


def arrays(network):
    return [(np.array(weights), np.array(biases)) for weights, biases in network.layers]


def draw(width, depth=None, dimension=3, **options):
    return arrays(sep.random_network(dimension, width, depth, **{"max_bias": 10} | options))


def test_the_streams_never_change():
    first, second = draw(2, 2, dimension=1, seed=7, trial=3)
    assert (first[0].ravel() * 2**30).tolist() == [710296212, 743692426]
    assert (second[0].ravel() * 2**30).tolist() == [-377020394, 859592802, 594390792, -1353894441]
    assert (first[1] * 2**29 / 10).tolist() == [-37136488, 501731122]


def test_a_wider_network_contains_a_narrower_one():
    for (w, b), (wide_w, wide_b) in zip(draw(33, 3), draw(70, 3), strict=True):
        assert (w == wide_w[:33, : w.shape[1]]).all()
        assert (b == wide_b[:33]).all()


def test_seeds_trials_and_layers_are_independent():
    matrices = [draw(40, 3, **options)[1][0] for options in ({}, {"seed": 1}, {"trial": 1})]
    matrices.append(draw(40, 3)[2][0])
    correlations = np.corrcoef([matrix.ravel() for matrix in matrices])
    assert np.abs(correlations - np.eye(4)).max() < 0.1
    assert stats.kstest(matrices[0].ravel(), "norm").pvalue > 0.01


@pytest.mark.parametrize("bias", BIASES)
def test_biases_fill_their_support(bias):
    low, high = (10 * end for end in BIASES[bias])
    [(_, biases)] = draw(2000, bias=bias)
    assert low <= biases.min() <= low + 0.1
    assert high - 0.1 <= biases.max() <= high


def test_the_layer_rule_tracks_the_radius():
    def limits(**options):
        return [b[0] for _, b in draw(1, 3, bias="fixed-positive", **options)]

    assert limits(max_bias=360) == pytest.approx([360, 415.692, 480], abs=1e-3)
    assert limits(max_bias=0, radius=3) == pytest.approx([0, 3, math.sqrt(12)])
    assert limits(max_bias=360, bias_rule="same") == [360] * 3


def test_sphere_weights_have_unit_rows_in_every_layer():
    for weights, _ in draw([40, 7], weights="sphere"):
        assert np.linalg.norm(weights, axis=1) == pytest.approx(1, abs=1e-8)


def test_layers_of_one_shape_are_tied():
    first, second, third = draw(5, 3, tied=True)
    assert (second[0] == third[0]).all()
    assert (second[1] != third[1]).all()
    assert (first[0] == draw(5)[0][0]).all()
    square = draw(3, 2, tied=True)
    assert (square[0][0] == square[1][0]).all()


def test_the_scale_stays_outside_the_weights():
    scaled, plain = (sep.random_network(2, [8, 3], max_bias=1, scaled=s) for s in (True, False))
    assert scaled.scales == (Fraction(1, 2), Fraction(math.sqrt(2 / 3)))
    assert (plain.scales, plain.layers) == ((1, 1), scaled.layers)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"width": 0}, "at least 1"),
        ({"width": 2.5}, "whole number"),
        ({"width": [3, 4], "depth": 3}, "one for each layer"),
        ({"width": 10**7, "depth": 2}, "too large for memory"),
        ({"depth": 10**12}, "too large for memory"),
        ({"max_bias": None}, "give max_bias"),
        ({"max_bias": math.nan}, "finite"),
        ({"bias": "symetric"}, "did you mean 'symmetric'"),
        ({"leak": 0.5}, "no leak rate"),
        ({"seed": -1}, "at least 0"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(sep.InputError, match=message):
        sep.random_network(**{"dimension": 2, "width": 3, "max_bias": 1} | options)


def test_a_network_is_saved_exactly(tmp_path):
    weights = [[Fraction(1, 3), 2**70], [Decimal("0.1"), np.float32(0.1)], [5e-324, np.int64(-3)]]
    network = sep.Network([(weights, [0, 1e300, 10**5000])], "leaky", leak=-2, scales=[0.3])
    network.save(tmp_path / "net.json")
    loaded = sep.load_network(tmp_path / "net.json")
    assert loaded == network
    assert loaded.layers[0][0][1][0] == Fraction(1, 10)


def test_trained_weights_load_from_npz(tmp_path):
    w, b = np.arange(6, dtype=np.float32).reshape(3, 2) / 7, np.ones(3)
    np.savez(tmp_path / "net.npz", W1=w, b1=b, W2=w.T, b2=b[:2], activation="leaky", leak=0.25)
    expected = sep.Network([(w, b), (w.T, b[:2])], "leaky", leak=0.25)
    assert sep.load_network(tmp_path / "net.npz") == expected
    np.savez(tmp_path / "odd.npz", weights=w, b1=b)
    with pytest.raises(sep.InputError, match="name the arrays W1, b1"):
        sep.load_network(tmp_path / "odd.npz")


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        ([], "no layers"),
        ([(np.ones((2, 3)), np.ones(3))], r"shape \(2, 3\), but there are 3 biases"),
        ([(np.ones((2, 3)), [0, 0]), (np.ones((1, 3)), [0])], "layer 1 has 2 outputs"),
        ([(np.ones(3), np.ones(3))], "must be a matrix"),
        ([([[1, 2], [3]], [0, 0])], "different lengths"),
        ([(np.ones((0, 3)), [])], "width of 0"),
        ([([[math.inf]], [0])], "not a finite number"),
    ],
)
def test_weights_of_the_wrong_shape_are_refused(layers, message):
    with pytest.raises(sep.InputError, match=message):
        sep.Network(layers)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format": 4}, "upgrade"), ({"layers": [{}]}, "lacks"), ({"leak": 0.5}, "damaged")],
)
def test_damaged_files_are_refused(tmp_path, change, message):
    stored = sep.random_network(2, 2, max_bias=1).to_json() | change
    (tmp_path / "net.json").write_text(json.dumps(stored))
    with pytest.raises(sep.InputError, match=message):
        sep.load_network(tmp_path / "net.json")


@pytest.mark.parametrize("dimension", [1, 2, 100])
def test_the_rings_are_those_of_the_study(dimension):
    values, signs = built_in(f"rings:{dimension}")
    norms = np.linalg.norm(values, axis=1).reshape(3, 100)
    assert norms.min(axis=1) == pytest.approx([100, 200, 300], abs=3)
    assert norms.max(axis=1) == pytest.approx([120, 240, 360], abs=3)
    assert signs.tolist() == [1] * 100 + [-1] * 100 + [1] * 100


@pytest.mark.parametrize("name", ["spirals", "checkerboard", "rings:2,rings=8", "gaussian:3"])
def test_built_in_data_is_balanced_and_inseparable(name):
    values, signs = built_in(name)
    assert abs(signs.mean()) < 0.02
    assert sep.verify(values, signs).verdict == "inseparable"


@pytest.mark.parametrize("name", ["rings:0", "rings:x", "rings:2,ring=4", "spirals:3", "rings:"])
def test_bad_data_names_are_refused(name):
    with pytest.raises(sep.InputError):
        built_in(name)


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_the_radius_neither_overflows_nor_vanishes(scale):
    assert data_radius(ArrayPoints(np.array([[3.0, 4], [0, 1]]) * scale)) == float(f"{5 * scale:g}")


def test_a_radius_below_all_doubles_is_refused():
    tiny = rational_points(np.array([[Fraction(1, 10**400)], [0]], dtype=object))
    with pytest.raises(ValueError, match="rescale"):
        data_radius(tiny)
