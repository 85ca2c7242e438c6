from fractions import Fraction

import pytest

from tests.theory.sets import clumps, lattice, noisy_rings, tiny
from theory import Dataset, TheoryError, build_layer, build_readout, log10_margin_bound


def dot(left, right):
    return sum(a * b for a, b in zip(left, right, strict=True))


def heights(data, layer):
    neurons = list(zip(layer.weights, layer.biases, strict=True))
    return [[dot(w, data.row(row)) + b for w, b in neurons] for row in range(data.count)]


def outputs(data, layer, readout):
    return [dot(readout.coefficients, [max(h, 0) for h in row]) for row in heights(data, layer)]


def assert_theorem_holds(data, layer):
    table, signs = heights(data, layer), data.signs.tolist()
    norms = [dot(data.row(row), data.row(row)) for row in layer.centres]
    assert norms == sorted(norms, reverse=True)
    assert sorted(row for cluster in layer.clusters for row in cluster) == list(range(data.count))
    for i, centre in enumerate(layer.centres):
        assert dot(layer.weights[i], layer.weights[i]) <= 1
        assert table[centre][i] >= layer.gamma
        assert all(table[row][i] >= layer.clearance for row in layer.clusters[i])
        for other, cluster in zip(layer.centres[i + 1 :], layer.clusters[i + 1 :], strict=True):
            if signs[other] != signs[centre]:
                assert table[other][i] <= -layer.gamma
                assert all(table[row][i] <= -layer.clearance for row in cluster)
    radius, gamma, count = layer.radius, layer.clearance, len(layer.centres)
    guaranteed = 4 * radius * (radius + gamma) / ((1 + 2 * radius / gamma) ** (2 * count) - 1)
    for lean in (True, False):
        readout = build_readout(data, layer, lean=lean)
        least = min(
            s * value for s, value in zip(signs, outputs(data, layer, readout), strict=True)
        )
        assert least >= 1
        assert readout.squared_margin == least**2 / dot(readout.coefficients, readout.coefficients)
        assert readout.squared_margin >= guaranteed
        assert readout.log10_margin >= layer.log10_guaranteed_margin


def test_reference_values_of_the_tiny_set():
    data = tiny()
    layer = build_layer(data)
    assert layer.gamma == Fraction(1, 8)
    assert layer.weights == ((1, 0), (-1, 0), (Fraction(1, 2), 0))
    assert layer.biases == (Fraction(-3, 2), Fraction(-1, 2), Fraction(-3, 8))
    printed, lean = build_readout(data, layer, lean=False), build_readout(data, layer)
    assert (printed.coefficients, outputs(data, layer, printed)) == ((48, 8, -8), [19, 12, -1])
    assert lean.coefficients == (12, Fraction(2, 3), -8)
    assert outputs(data, layer, lean) == [1, 1, -1]
    assert 10**layer.log10_guaranteed_margin == pytest.approx(1.14731e-4, abs=5e-10)


@pytest.mark.parametrize("cover", [False, True])
@pytest.mark.parametrize("seed", range(30))
def test_theorems_hold_exactly_on_lattices(seed, cover):
    data = lattice(seed)
    assert_theorem_holds(data, build_layer(data, cover=cover))


@pytest.mark.parametrize("dimension", [2, 12])
def test_a_cover_of_clusters_needs_few_neurons(dimension):
    data = clumps(1, dimension)
    layer = build_layer(data, cover=True)
    assert len(layer.centres) <= 12
    assert_theorem_holds(data, layer)


def test_theorem_holds_for_floats_and_a_smaller_gamma():
    assert_theorem_holds(data := noisy_rings(3, each=6), build_layer(data, gamma=0.01))


def test_theorem_holds_where_doubles_see_one_point():
    step = Fraction(1, 10**400)
    data = Dataset([[1, 1], [1 + step, 1], [1 + 2 * step, 1], [0, 5]], [1, -1, 1, -1])
    assert data.squared_gap == step**2
    assert_theorem_holds(data, build_layer(data))
    assert_theorem_holds(data, build_layer(data, cover=True))


def test_margin_bound_with_the_maximal_bias_in_place_of_gamma_is_false():
    data = Dataset([[1], [Fraction(99, 100)]], [1, -1])
    as_printed = 2**0.5 * 10 ** log10_margin_bound(1, 2, 1)
    assert as_printed == pytest.approx(0.316, abs=5e-4)
    # Two neurons with rows of norm at most 1 move the points at most √2·δ apart.
    assert 10 ** build_layer(data).log10_guaranteed_margin < 2**0.5 * 0.01 / 2 < as_printed


@pytest.mark.parametrize(
    ("gamma", "message"),
    [(0.126, r"above δ²/\(4R\) = 0.125"), (0, "above 0"), (float("nan"), "finite")],
)
def test_gamma_outside_its_range_is_refused(gamma, message):
    with pytest.raises(TheoryError, match=message):
        build_layer(tiny(), gamma)
