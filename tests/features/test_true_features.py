"""Features against a forward pass in plain fractions."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from separability.features.networks.activations import named_activation
from separability.features.networks.forward import LayerWeights
from separability.features.networks.points import FeaturePoints
from separability.features.networks.widening import Widening
from separability.points import ArrayPoints
from separability.solver import decide
from separability.solver.warm_start import MinimalWidth, WarmStartSolver
from tests.solver.support import as_problem, confirm, dot, fractions

ACTIVATIONS = [("relu", 0), ("leaky", Fraction(1, 10)), ("leaky", -1.5), ("step", 0), ("linear", 0)]


def forward(rows, layers, activation, leak):
    slope = {"relu": 0, "leaky": Fraction(leak), "linear": 1, "step": 0}[activation]
    for layer in layers:
        neurons = list(zip(fractions(layer.weights), fractions([layer.biases])[0], strict=True))
        sums = [[dot(w, row) + b for w, b in neurons] for row in rows]
        rows = [
            [Fraction(layer.scale) * (z > 0 if activation == "step" else z if z > 0 else slope * z)
             for z in row]
            for row in sums
        ]  # fmt: skip
    return rows


def draw(rng, dimension, widths, whole=False):
    """Whole weights put many sums at exactly zero."""
    sample = (lambda *s: rng.integers(-1, 2, s) * 1.0) if whole else lambda *s: rng.normal(size=s)
    fans = [dimension, *widths]
    return [
        LayerWeights(sample(n, m), sample(n), (2 / n) ** 0.5)
        for m, n in zip(fans, widths, strict=False)
    ]


def using(layers, name, leak=0):
    return [replace(layer, activation=named_activation(name, leak)) for layer in layers]


def tenths(rng, count):
    rows = [[Fraction(x, 10) for x in row] for row in rng.integers(-20, 21, (count, 2)).tolist()]
    return rows, [1, -1, *rng.choice([1, -1], count - 2).tolist()]


@pytest.mark.parametrize(("activation", "leak"), ACTIVATIONS)
@pytest.mark.parametrize("unit", [1, Fraction(1, 10**330), 10**305, 10**330])
def test_floats_enclose_the_true_features(activation, leak, unit):
    rng = np.random.default_rng(0)
    for depth in range(1, 7):
        rows, labels = tenths(rng, 8)
        rows = [[x * unit for x in row] for row in rows]
        layers = draw(rng, 2, [5] * depth, whole=depth % 2 == 0)
        features = FeaturePoints(as_problem(rows, labels)[0], using(layers, activation, leak))
        true = forward(rows, layers, activation, leak)
        assert features.exact(np.arange(8)).fractions() == true
        if unit == 1:
            assert features.absolute_error.max() < 1e-9
        for (i, j), value in np.ndenumerate(features.floats(slice(None))):
            if np.isfinite(value) and np.isfinite(error := features.absolute_error[j]):
                assert abs(true[i][j] - Fraction(value)) <= Fraction(error)


@pytest.mark.slow
@pytest.mark.parametrize(("activation", "leak"), ACTIVATIONS)
def test_verdicts_equal_those_on_fraction_features(activation, leak):
    rng, seen = np.random.default_rng(1), set()
    for trial in range(40):
        rows, labels = tenths(rng, 4 + trial % 12)
        points, signs = as_problem(rows, labels)
        layers = draw(rng, 2, rng.integers(1, 14, 1 + trial % 3).tolist(), whole=trial % 4 == 0)
        features = FeaturePoints(points, using(layers, activation, leak))
        true = forward(rows, layers, activation, leak)
        expected = decide(*as_problem(true, labels)).name
        assert confirm(true, labels, decide(features, signs)) == expected
        assert confirm(true, labels, WarmStartSolver(signs).decide(features)) == expected
        seen.add(expected)
    assert seen == {"separable", "inseparable"}


@pytest.mark.parametrize("widths", [[1], [40], [200], [40, 40], [7, 60, 30, 50]])
def test_a_linear_network_never_separates_inseparable_data(widths):
    rng = np.random.default_rng(2)
    points, signs = ArrayPoints(rng.normal(size=(30, 2))), np.tile([1, -1], 15).astype(np.int8)
    assert decide(points, signs).name == "inseparable"
    assert (
        decide(FeaturePoints(points, using(draw(rng, 2, widths), "linear")), signs).name
        == "inseparable"
    )


@pytest.mark.parametrize(("activation", "leak"), ACTIVATIONS)
def test_minimal_width_equals_solving_each_width(activation, leak):
    rng = np.random.default_rng(3)
    for count in (2, 6, 10, 14, 30):
        points, signs = as_problem(*tenths(rng, count))
        features = FeaturePoints(points, using(draw(rng, 2, [30]), activation, leak))
        verdicts = [decide(features.first(width), signs).name for width in range(1, 31)]
        failures = verdicts.count("inseparable")
        assert verdicts == ["inseparable"] * failures + ["separable"] * (30 - failures)
        expected = MinimalWidth(failures, failures + 1 if failures < 30 else None)
        assert WarmStartSolver(signs).minimal_width(features) == expected


@pytest.mark.parametrize(("activation", "leak"), ACTIVATIONS)
@pytest.mark.parametrize("unit", [1, Fraction(1, 10**330), 10**305, 10**330])
@pytest.mark.parametrize(("depth", "gain"), [(2, 1), (2, 1e5), (3, 1e-5), (5, 1)])
def test_shared_products_enclose_the_true_features(activation, leak, unit, depth, gain):
    rng = np.random.default_rng(4)
    rows, labels = tenths(rng, 8)
    rows = [[x * unit for x in row] for row in rows]
    widest = draw(rng, 2, [9] * depth, whole=depth == 3)
    widening = Widening(as_problem(rows, labels)[0], using(widest, activation, leak))

    def corners(width, shift=0):
        scale = gain * (2 / width) ** 0.5
        return [
            LayerWeights(x.weights[:width, :width], x.biases[:width] + shift, scale) for x in widest
        ]

    strangers = corners(3, 1), corners(4), draw(rng, 2, [7] * depth)
    for layers in (corners(2), corners(6), corners(6), *strangers, corners(9)):
        features = widening.features(using(layers, activation, leak))
        true = forward(rows, layers, activation, leak)
        assert features.exact(np.arange(8)).fractions() == true
        if unit == gain == 1:
            assert features.absolute_error.max() < 1e-9
        for (i, j), value in np.ndenumerate(features.floats(slice(None))):
            if np.isfinite(value) and np.isfinite(error := features.absolute_error[j]):
                assert abs(true[i][j] - Fraction(value)) <= Fraction(error)
