"""The checker's NumPy paths for large networks, against its plain path and the definition."""

import json
import random
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction
from operator import mul

import numpy as np
import pytest

import separability as sep
from separability.checker.maps import network as forward
from separability.checker.maps.digits import DigitMatrix
from separability.checker.maps.screen import Screen, spectral_bound
from separability.checker.readers import Row
from separability.evidence import network as stored_network
from separability.evidence.network import RATIONAL_ACTIVATIONS, Network


def use_numpy(monkeypatch, wanted):
    monkeypatch.setattr(forward, "MIN_NUMPY_PRODUCTS", 0 if wanted else 10**30)
    monkeypatch.setattr(forward, "_PRODUCTS_PER_CONVERSION", 0)


def assert_exact_products(weights, vectors):
    matrix = DigitMatrix(weights)
    for vector, found in zip(vectors, matrix.products(vectors), strict=True):
        expected = [sum(map(mul, map(Fraction, row), vector)) for row in weights]
        assert [Fraction(top, matrix.denominator) for top in found] == expected


@pytest.mark.parametrize("seed", range(24))
def test_products_of_digits_are_exact(seed, monkeypatch):
    monkeypatch.setattr("separability.checker.maps.digits._MAX_SUMS", 20)
    draw = random.Random(seed)
    pool = [
        lambda: draw.gauss(0, 1),
        lambda: draw.gauss(0, 1) * 10.0 ** draw.randint(-323, 307),
        lambda: draw.choice([0.0, -0.0, 5e-324, 1.7e308, -1.0]),
        lambda: Fraction(draw.randint(-(10**30), 10**30), draw.choice([3, 7, 64])),
        lambda: draw.choice([0, -(2**24), 2**24, 2**23, 0.5]),
        lambda: 0.0,
    ][seed % 6]
    inputs, bits = draw.choice([1, 2, 7, 40]), draw.choice([0, 23, 24, 48, 300])
    weights = [[pool() for _ in range(inputs)] for _ in range(3)]
    vectors = [[draw.randint(-(2**bits), 2**bits) for _ in range(inputs)] for _ in range(3)]
    assert_exact_products(weights, [*vectors, [-(2**bits)] * inputs, [0] * inputs])


@pytest.mark.parametrize("inputs", [31, 127, 511])
def test_products_of_the_largest_digits_are_exact(inputs):
    for bits in range(40, 50):
        top = 2**bits - 1
        assert_exact_products([[float(top)] * inputs], [[top] * inputs, [-top] * inputs])
        assert_exact_products([[-top] * inputs], [[top] * inputs])


def odd_network(draw, activation, depth):
    """A network whose numbers may be fractions, or so large or small that doubles lose them."""
    size = draw.choice([1, 1, 1, Fraction(1, 10**170), Fraction(1, 10**330), 10**160, 10**310])

    def vector(count, size=1):
        pool = [0, 1, Fraction(draw.gauss(0, 1)), Fraction(draw.randint(-9, 9), 7)]
        return [size * each for each in draw.choices(pool, k=count)]

    bias = draw.choice([0, 1, 10**9])
    return Network(
        [
            ([vector(4, size if k == 0 else 1) for _ in range(4)], vector(4, bias))
            for k in range(depth)
        ],
        activation,
        leak=draw.choice([0.3, Fraction(-2, 3), 4000]) if activation == "leaky" else None,
        scales=[draw.choice([1, 0.1, Fraction(5000, 3)]) for _ in range(depth)],
    )


def assert_enclosed(network, rows):
    layers = forward.integer_layers(network, network.dimension)
    with np.errstate(all="ignore"):
        values, errors, _ = Screen(layers, keep=False).enclose(rows)
    for row, centre, error in zip(rows, values.tolist(), errors.tolist(), strict=True):
        for layer in layers:
            row = layer.exactly(row)
        if error < np.inf and np.isfinite(centre).all():
            true = [Fraction(top, row.denominator) for top in row.numerators]
            gaps = [x - Fraction(y) for x, y in zip(true, centre, strict=True)]
            assert sum(gap**2 for gap in gaps) <= Fraction(error) ** 2


@pytest.mark.parametrize("activation", RATIONAL_ACTIVATIONS)
def test_both_passes_agree_with_the_plain_one(activation, monkeypatch):
    use_numpy(monkeypatch, True)
    monkeypatch.setattr(forward, "_BLOCK_BITS", 50_000)
    for seed in range(15):
        draw = random.Random(seed)
        network = odd_network(draw, activation, 1 + seed % 5)
        rows = [Row(i, "a", [draw.randint(-3, 3) for _ in range(4)], 1 + i) for i in range(7)]
        rows += [Row(7, "a", [5], 3, [1]), Row(8, "a", [], 1, []), Row(9, "a", [10**400], 1, [0])]
        assert_enclosed(network, rows)
        exact = forward.ExactFeatures(network, 4, keep=True)
        list(exact.outputs(enumerate(rows[::3])))
        for row, (_, found) in zip(rows, exact.outputs(enumerate(rows)), strict=True):
            for layer in exact.layers:
                row = layer.exactly(row)
            assert found == row


def test_an_error_is_carried_through_later_layers():
    """The first layer cancels to a rounding error, which the second one magnifies."""
    network = Network([([[1, -1]], [0]), ([[10**6]], [0])], "linear")
    assert_enclosed(network, [Row(0, "a", [2**60 + 127, 2**60], 1)])


def test_only_a_neuron_that_is_surely_off_loses_its_weight():
    """The first sum is 1, but negative in doubles. A leaky neuron is never off."""
    row = Row(0, "a", [2**60 + 127, 2**60 + 129, 3], 1)
    for activation in "relu", "leaky":
        first = [[1, -1, 1], [0, 0, 0]], [0, 1e-9]
        assert_enclosed(Network([first, ([[1e9, 1]], [0])], activation), [row])
    leaky = Network([([[-0.1], [0]], [0, 1e-9]), ([[1e9 / 3, 1]], [0])], "leaky")
    assert_enclosed(leaky, [Row(0, "a", [1], 3)])


def test_a_huge_weight_on_a_neuron_that_is_off_leaves_no_doubt():
    layers = forward.integer_layers(Network([([[1], [-1]], [0, 0])]), 1)
    rows = iter([(1, Row(0, "a", [1], 1))])
    assert next(Screen(layers, keep=False).test([1, 10**30, 0], Fraction(0), rows))[2]


def test_a_step_at_a_rounded_zero_is_in_doubt():
    assert_enclosed(Network([([[1, -1]], [0])], "step"), [Row(0, "a", [2**60 + 1, 2**60], 1)])


@pytest.mark.parametrize("squarings", range(5))
def test_the_spectral_bound_holds(squarings):
    matrix = np.random.default_rng(0).normal(size=(30, 20))
    for each in (matrix, matrix.T, np.ones((5, 9)), matrix * 1e-200, matrix * 1e100):
        with np.errstate(all="ignore"):
            assert spectral_bound(each, squarings) >= np.linalg.norm(each, 2)
    assert spectral_bound(matrix, 4) < 1.1 * np.linalg.norm(matrix, 2)


def outcome(certificate, X, y):
    try:
        return sep.check(certificate, X, y).reason
    except sep.InvalidCertificate as error:
        return f"invalid: {error}"


def both_outcomes(monkeypatch, certificate, X, y):
    """The outcome of the check, which must be the same with NumPy and without."""
    use_numpy(monkeypatch, False)
    plain = outcome(certificate, X, y)
    use_numpy(monkeypatch, True)
    assert outcome(certificate, X, y) == plain
    return plain


@pytest.mark.parametrize("activation", RATIONAL_ACTIVATIONS)
@pytest.mark.parametrize(("classes", "width"), [(2, 3), (2, 40), (3, 3), (3, 40)])
def test_both_paths_judge_alike(activation, classes, width, monkeypatch):
    X, y = np.random.default_rng(1).normal(size=(15, 3)), np.arange(15) % classes
    options = {"width": width, "depth": 2, "activation": activation}
    certificate = sep.verify(X, y, margin=True, **options).certificate()
    assert "invalid" not in both_outcomes(monkeypatch, certificate, X, y)
    if (
        activation != "linear" and width == 40
    ):  # The forged network has other features, but the same shape.
        other = sep.random_network(3, max_bias=1, seed=5, **options)
        assert "invalid" in both_outcomes(monkeypatch, replace(certificate, network=other), X, y)


def test_a_margin_that_is_a_hair_too_wide_is_refused(monkeypatch):
    X, y = [[-1], [1], [5]], [0, 1, 1]
    network = Network([([[3], [4]], [0, 0])], "linear")
    honest = sep.verify(X, y, network=network, margin=True).certificate()
    plane = sep.Hyperplane((Fraction(3), Fraction(4)), Fraction(0))
    for lower, is_valid in (5, True), (5 + Fraction(1, 10**30), False), (6, False):
        margin = replace(honest.claim.margin, lower=Fraction(lower), upper=Fraction(7))
        forged = replace(honest, claim=replace(honest.claim, evidence=plane, margin=margin))
        assert ("invalid" not in both_outcomes(monkeypatch, forged, X, y)) == is_valid


def test_a_row_that_only_rounding_separates_is_refused(monkeypatch):
    """In doubles, 0.1 + 0.2 - 0.3 is positive."""
    X, y = [[Fraction(1, 10), Fraction(2, 10)], [0, 0]], [1, 0]
    honest = sep.verify(X, y, network=Network([([[1, 1]], [0])])).certificate()
    plane = sep.Hyperplane((Fraction(1),), Fraction(-3, 10))
    forged = replace(honest, claim=replace(honest.claim, evidence=plane))
    assert "lies on the hyperplane" in both_outcomes(monkeypatch, forged, X, y)


def test_only_a_large_network_is_packed(monkeypatch, tmp_path):
    network = Network([([[0.1, -5e-324], [Fraction(1, 3), 2]], [0.5, 1])])
    assert network.to_json()["format"] == 1
    monkeypatch.setattr(stored_network, "MAX_TEXT_WEIGHTS", 3)
    stored = network.to_json()
    assert stored["format"] == 3
    assert stored["layers"][0]["weights"] == ["mpmZmZmZuT8BAAAAAAAAgA==", ["1/3", "2"]]
    assert Network.from_json(stored) == network
    X, y = [[0, 0], [1, 1]], [0, 1]
    sep.verify(X, y, network=network).certificate().save(tmp_path / "proof.json")
    assert json.loads((tmp_path / "proof.json").read_text())["format"] == 3
    assert sep.check(tmp_path / "proof.json", X, y).verdict == "separable"
    with pytest.raises(sep.InputError, match="damaged"):
        Network.from_json(stored | {"format": 2})
    faults = {"AAAA": "whole number", "!": "damaged", "AAAAAAAA+H8=": "nan", "é": "damaged"}
    for row, message in faults.items():
        stored["layers"][0]["weights"][0] = row
        with pytest.raises(sep.InputError, match=message):
            Network.from_json(stored)


@pytest.mark.slow
def test_a_large_check_runs_without_numpy(tmp_path):
    data, proof = tmp_path / "data.csv", tmp_path / "proof.json"
    rows = np.random.default_rng(0).integers(0, 99, (40, 20))
    np.savetxt(data, np.column_stack([rows, np.arange(40) % 2]), "%d", ",")
    sep.verify(data, width=400, margin=True).certificate().save(proof)
    program = f"import separability as s; print(s.check({str(proof)!r}, {str(data)!r}).verdict)"
    found = subprocess.run([sys.executable, "-S", "-c", program], capture_output=True, text=True)
    assert found.stdout == "separable\n", found.stderr
