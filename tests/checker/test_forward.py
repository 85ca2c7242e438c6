"""The checker's forward pass, against the definition in `Fraction`s."""

import random
from fractions import Fraction

import pytest

from separability.checker.dataset import LabelledRows
from separability.checker.maps.network import network_features
from separability.checker.readers import Row
from separability.evidence.network import RATIONAL_ACTIVATIONS, Network


def by_definition(network, x):
    activate = {
        "relu": lambda h: max(h, 0),
        "leaky": lambda h: h if h > 0 else network.leak * h,
        "step": lambda h: int(h > 0),
        "linear": lambda h: h,
    }[network.activation]
    for (weights, biases), scale in zip(network.layers, network.scales, strict=True):
        sums = [sum(Fraction(w) * v for w, v in zip(row, x, strict=True)) for row in weights]
        x = [scale * activate(h + Fraction(b)) for h, b in zip(sums, biases, strict=True)]
    return x


@pytest.mark.parametrize("activation", RATIONAL_ACTIVATIONS)
@pytest.mark.parametrize("seed", range(8))
def test_features_are_exact(activation, seed):
    draw = random.Random(seed)

    def vector(size):
        pool = [0, 1, -1, draw.gauss(0, 1), Fraction(draw.randint(-9, 9), 7)]
        return draw.choices(pool, k=size)

    shapes = [(4, 3), (5, 4), (2, 5)][: 1 + seed % 3]
    network = Network(
        [([vector(inputs) for _ in range(width)], vector(width)) for width, inputs in shapes],
        activation,
        leak=draw.choice([0.3, Fraction(-2, 3), 4]) if activation == "leaky" else None,
        scales=[draw.choice([1, 0.1, Fraction(5, 3)]) for _ in shapes],
    )
    rows = [Row(i, "a", [draw.randint(-2, 2) for _ in range(3)], 1 + i, None) for i in range(9)]
    rows += [Row(9, "a", [5], 2, [1]), Row(10, "a", [], 1, [])]
    data = network_features(network, LabelledRows(3, 2, lambda wanted: ((0, row) for row in rows)))
    assert data.columns == shapes[-1][0]
    for row, (_, output) in zip(rows, data.rows(), strict=True):
        expected = by_definition(network, [Fraction(top, row.denominator) for top in row.dense(3)])
        assert output.denominator > 0
        assert [Fraction(top, output.denominator) for top in output.numerators] == expected
