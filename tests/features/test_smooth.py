"""Smooth activations, against mpmath at several hundred digits."""

import json
from fractions import Fraction

import mpmath
import numpy as np
import pytest

import separability as sep
from separability.checker.maps import smooth as checker
from separability.checker.maps.network import Ball, integer_layers
from separability.checker.readers import Row
from separability.evidence.network import SMOOTH_ACTIVATIONS
from separability.features.networks.activations import SMOOTH
from separability.features.networks.points import FeaturePoints
from separability.points import ArrayPoints, rational_points
from separability.support.budget import Budget

MP = mpmath.mp.clone()
MP.dps = 400
FUNCTIONS = {
    "tanh": MP.tanh,
    "sigmoid": lambda h: 1 / (1 + MP.exp(-h)),
    "gelu": lambda h: h * MP.ncdf(h),
    "cos": MP.cos,
    "relu": lambda h: max(h, 0),
    "step": lambda h: MP.mpf(h > 0),
    "linear": lambda h: h,
    "leaky": lambda h: h if h > 0 else -3 * h / 2,
}
smooth = pytest.mark.parametrize("name", SMOOTH_ACTIVATIONS)


def real(number):
    top, bottom = Fraction(number).as_integer_ratio()
    return MP.mpf(top) / bottom


def true_features(network, X):
    rows = [list(map(real, row)) for row in np.asarray(X).tolist()]
    for (W, b), scale, name in zip(
        network.layers, network.scales, network.activations, strict=True
    ):
        neurons = [(list(map(real, w)), real(t)) for w, t in zip(W, b, strict=True)]
        rows = [
            [real(scale) * FUNCTIONS[name](MP.fdot(w, row) + t) for w, t in neurons] for row in rows
        ]
    return rows


def long_features(network, X):
    unit = 2**1200
    return [[Fraction(int(x * unit), unit) for x in row] for row in true_features(network, X)]


def sample(seed, count=10):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(count, 2)), rng.permutation(np.arange(count) % 2)


def stack(names, seed, width=4, gain=1.0):
    rng, fans = np.random.default_rng(seed), [2, *[width] * len(names)]
    layers = [(gain * rng.normal(size=(width, m)), rng.normal(size=width)) for m in fans[:-1]]
    leak = -1.5 if "leaky" in names else None
    return sep.Network(layers, names, leak=leak, scales=[Fraction(5, 3)] * len(names))


def checked(result, X, y, tmp_path):
    result.certificate().save(tmp_path / "proof.json")
    sep.check(sep.load_certificate(tmp_path / "proof.json"), X, y)
    return result.verdict


@smooth
def test_doubles_are_within_their_bound(name):
    rng, function = np.random.default_rng(0), SMOOTH[name]
    edges = (2 * rng.integers(-700, 700, 60) + 1) / 64
    sums = np.concatenate([edges, rng.normal(0, 3, 60), [0, 1e-310, 9.01, -20.1, 41, -1e6, 3e12]])
    with MP.workdps(40):
        for h, value in zip(sums.tolist(), function.approximate(sums).tolist(), strict=True):
            bound = function.error + function.growth * abs(h) + 1e-320
            assert abs(FUNCTIONS[name](real(h)) - value) <= bound


@smooth
@pytest.mark.parametrize("bits", [8, 96, 700])
def test_the_checker_encloses_each_activation(name, bits):
    rng = np.random.default_rng(bits)
    tops = [0, 1, -1, 7 * bits, -7 * bits, 10**30, *rng.integers(-300, 300, 25).tolist()]
    for top in tops:
        low, high = checker.SMOOTH[name](top, 7, bits)
        assert low <= FUNCTIONS[name](MP.mpf(top) / 7) * 2**bits <= high < low + 2**13 * bits


MIXED = [["relu", "tanh"], ["cos", "relu"], ["gelu", "leaky", "sigmoid"], ["tanh", "step", "cos"]]


@pytest.mark.parametrize("names", [[n] * k for n in SMOOTH_ACTIVATIONS for k in (1, 4)] + MIXED)
@pytest.mark.parametrize("offset", [0, 10**9])
def test_every_enclosure_holds_the_true_features(names, offset):
    X = np.array([[Fraction(x, 10) + offset, Fraction(x * x, 7) - offset] for x in (-9, 1, 5)])
    network = stack(names, len(names))
    if offset:  # The offsets cancel, so that only the inputs' rounding is left.
        (W, b), *later = network.layers
        layers = [([[w[0], w[0]] for w in W], b), *later]
        network = sep.Network(layers, names, leak=network.leak, scales=network.scales)
    features, true = FeaturePoints.of(rational_points(X), network), true_features(network, X)
    enclosure = features.enclose(np.arange(3), 300, Budget())
    for i, row in enumerate(X):
        ball = Ball(Row(i, "", [int(70 * x) for x in row], 70), ())
        for layer in integer_layers(network, 2):
            ball = layer.enclosed(ball, 24)
        for j, value in enumerate(true[i]):
            assert abs(value - features.floats(slice(None))[i, j]) <= features.absolute_error[j]
            assert abs(value * 2**300 - enclosure.units[i, j]) <= int(enclosure.inexact[i, j])
            off = value * ball.centre.denominator - ball.centre.numerators[j]
            assert abs(off) <= ball.radii[j] + 1e-200


def test_a_step_after_a_smooth_layer_may_be_in_doubt():
    near = Fraction(int(MP.tanh(1) * 2**200), 2**200)
    for threshold, expected in ((near, 1), (near + Fraction(1, 2**200), 0)):
        network = sep.Network([([[1]], [0]), ([[1]], [-threshold])], ["tanh", "step"])
        features = FeaturePoints.of(ArrayPoints(np.array([[1.0]])), network)
        assert abs(features.floats(slice(None))[0, 0] - expected) <= features.absolute_error[0]
        assert features.enclose(np.arange(1), 64, Budget()).units[0, 0] == expected << 64


@pytest.mark.slow
@smooth
def test_verdicts_equal_those_on_long_features(name, tmp_path):
    seen, misled = set(), 0
    for trial, gain in enumerate([None, None, 2.0**-20, 2.0**-30, 2.0**-60, 2.0**-60, 8, 8, 8]):
        X, y = sample(trial)
        width, depth = (3, 9)[trial % 2], 1 + (trial == 1)
        network = sep.random_network(
            2, width, depth, radius=2, activation=name, gain=gain, seed=trial
        )
        expected = sep.verify(long_features(network, X), y).verdict
        assert checked(sep.verify(X, y, network=network), X, y, tmp_path) == expected
        seen.add(expected)
        misled += sep.verify(network(X), y).verdict != expected
    assert seen == {"separable", "inseparable"}
    assert misled


@pytest.mark.parametrize("names", MIXED[:3])
def test_an_activation_for_each_layer(names, tmp_path):
    for seed in range(3):
        (X, y), network = sample(seed, 8), stack(names, seed, width=3 + 2 * seed)
        expected = sep.verify(long_features(network, X), y).verdict
        assert checked(sep.verify(X, y, network=network), X, y, tmp_path) == expected
    network.save(tmp_path / "net.json")
    assert sep.load_network(tmp_path / "net.json") == network


@pytest.mark.filterwarnings("ignore:.*round")
@smooth
@pytest.mark.parametrize("gain", [None, 2.0**-16])
def test_the_margin_is_that_of_the_true_features(name, gain, tmp_path):
    X, y = sample(1, 7)
    network = sep.random_network(2, 9, radius=2, activation=name, gain=gain)
    margin = sep.max_margin(X, y, network=network)
    expected = sep.max_margin(long_features(network, X), y)
    assert max(margin.lower, expected.lower) <= min(margin.upper, expected.upper)
    assert margin.upper <= margin.lower * (1 + Fraction(1, 10**9))
    assert checked(margin, X, y, tmp_path) == "separable"


@pytest.mark.slow
@pytest.mark.parametrize(("width", "gain"), [(2, None), (5, None), (9, 2.0**-30), (12, 2.0**-30)])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.filterwarnings("ignore:.*round")
def test_several_classes(width, gain, intercept, tmp_path):
    X, y = sample(width, 12)[0], np.arange(12) % 3
    network = sep.random_network(2, width, radius=2, activation="sigmoid", gain=gain)
    result = sep.verify(X, y, network=network, margin=True, intercept=intercept)
    expected = sep.verify(long_features(network, X), y, intercept=intercept)
    assert checked(result, X, y, tmp_path) == expected.verdict
    assert [pair.verdict for pair in result.pairs] == [pair.verdict for pair in expected.pairs]


@pytest.mark.parametrize("classes", [3, 4])
def test_classes_that_conflict_though_every_pair_is_apart(classes, tmp_path):
    """Three bars in a pinwheel, and perhaps a fourth class far from them."""
    bar = np.array([0.6 - 0.5j, -4 - 0.52j, -1.7 - 0.6j])
    turns = np.exp(2j * np.pi * np.arange(3) / 3)
    places = np.append(np.outer(turns, bar).ravel(), [30, 31j + 30, 33])[: 3 * classes]
    X, y = np.column_stack([places.real, places.imag]), np.arange(3 * classes) // 3
    network = sep.Network([([[0.01, 0.002], [-0.001, 0.01]], [0, 0.01])], "tanh")
    result = sep.verify(X, y, network=network)
    assert {pair.verdict for pair in result.pairs} == {"separable"}
    assert checked(result, X, y, tmp_path) == "inseparable"


def test_equal_inputs_are_an_exact_overlap(tmp_path):
    X, y = [[0, 1], [2, 3], [0, 1], [5, 1]], [0, 0, 1, 1]
    result = sep.verify(X, y, network=sep.random_network(2, 9, radius=5, activation="tanh"))
    assert checked(result, X, y, tmp_path) == "inseparable"
    assert result.overlap_rows == (0, 2)


@pytest.mark.parametrize("intercept", [True, False])
def test_equal_sums_are_an_exact_overlap(intercept, tmp_path):
    X, y = [[0, 1], [1, 0], [2, 2]], [0, 1, 0]
    network = sep.Network([([[1, 1], [2, 2], [-3, -3]], [0, 1, 2])], "tanh")
    result = sep.verify(X, y, network=network, intercept=intercept)
    assert checked(result, X, y, tmp_path) == "inseparable"
    stored = result.certificate().to_json()
    stored["network"]["layers"][0]["weights"][2][1] = f"-{3 * 2**200 + 1}/{2**200}"
    refused(stored, X, y)


def test_an_exact_tie_is_undecided():
    """tanh is odd, so the origin is midway between the features of x and -x."""
    network = sep.Network([([[1], [2]], [0, 0])], "tanh")
    result = sep.verify([[-1], [0], [1]], [1, 0, 1], network=network)
    assert result.verdict == "undecided"
    assert "exact tie" in result.reason


@pytest.mark.filterwarnings("ignore:.*row id")
def test_a_tie_does_not_hide_a_clear_overlap(tmp_path):
    X, y = [[x] for x in range(-5, 6)], [abs(x) % 2 for x in range(-5, 6)]
    network = sep.Network([([[0.1], [0.3]], [0, 0])], "tanh")
    assert checked(sep.verify(X, y, network=network), X, y, tmp_path) == "inseparable"


def test_saturation_is_no_overlap(tmp_path):
    X, y, network = [[300], [301]], [0, 1], sep.Network([([[1]], [0])], "tanh")
    assert checked(sep.verify(X, y, network=network), X, y, tmp_path) == "separable"


def refused(stored, X, y):
    with pytest.raises(sep.InvalidCertificate):
        sep.check(sep.Certificate.from_json(stored), X, y)


def test_forged_overlaps_are_refused():
    """Each would be an overlap of the features rounded to the checker's first precision."""
    network = sep.Network([([[1]], [0])], "tanh")
    for X in ([[300], [301], [302]], [[1 + Fraction(k, 2**400)] for k in range(3)]):
        y = [0, 1, 1]
        stored = sep.verify(X, y, network=network).certificate().to_json()
        del stored["hyperplane"]
        for rows, weights in (([0, 1], ["1", "1"]), ([0, 1, 2], ["1", "1/2", "1/2"])):
            overlap = {"rows": rows, "weights": weights}
            refused(stored | {"verdict": "inseparable", "overlap": overlap}, X, y)


def test_changed_evidence_is_refused():
    X, y = sample(2)
    narrow, wide = (sep.random_network(2, n, radius=2, activation="gelu") for n in (2, 12))
    stored = sep.verify(X, y, network=narrow).certificate().to_json()
    rows, weights = stored["overlap"]["rows"], stored["overlap"]["weights"]
    refused(stored | {"network": wide.to_json()}, X, y)
    refused(stored | {"overlap": {"rows": rows[:-1], "weights": weights[:-1]}}, X, y)
    refused(stored | {"overlap": {"rows": rows, "weights": ["1/7", *weights[1:]]}}, X, y)

    stored = sep.max_margin(X, y, network=wide).certificate().to_json()
    margin, nudge = stored["margin"], 1 + Fraction(1, 10**8)
    refused(stored | {"margin": margin | {"lower": str(Fraction(margin["lower"]) * nudge)}}, X, y)
    refused(stored | {"margin": margin | {"upper": str(Fraction(margin["upper"]) / nudge)}}, X, y)
    refused(stored | {"network": stored["network"] | {"activation": "tanh"}}, X, y)


def test_evidence_that_rests_on_the_checker_s_rounding_is_refused():
    """With tanh(1) taken as the centre of its first enclosure, one of each pair would hold."""
    y, network = [0, 1], sep.Network([([[1]], [0])], "tanh")
    below = Fraction(int(MP.tanh(1) * 2**300), 2**300)
    above = below + Fraction(1, 2**300)
    for sign in (1, -1):
        X = [[0], [sign]]
        stored = sep.max_margin(X, y, network=network).certificate().to_json()
        refused(stored | {"margin": stored["margin"] | {"upper": str(below / 2)}}, X, y)
        true = stored | {"margin": stored["margin"] | {"upper": str(above / 2)}}
        sep.check(sep.Certificate.from_json(true), X, y)
    for labels, level, sign in (([0, 1, 1], above, 1), ([0, 0, 1], below, 1)):
        X = [[0], [1], [2]]
        stored = sep.verify(X, labels, network=network).certificate().to_json()
        refused(stored | {"hyperplane": {"normal": [str(sign)], "offset": str(-level)}}, X, labels)


def test_a_stored_network_has_the_least_format_that_holds_it():
    plain, mixed = stack(["relu", "relu"], 0).to_json(), stack(["relu", "step"], 0).to_json()
    assert (plain["format"], plain["activation"]) == (1, "relu")
    assert (mixed["format"], json.dumps(mixed["activation"])) == (2, '["relu", "step"]')
    for damaged in (mixed | {"gain": "2"}, mixed | {"format": 1}, mixed | {"activation": ["cos"]}):
        with pytest.raises(sep.InputError):
            sep.Network.from_json(damaged)


@pytest.mark.filterwarnings("ignore:Stochastic")
@pytest.mark.parametrize("activation", ["identity", "logistic", "tanh", "relu"])
def test_a_network_from_scikit_learn(activation):
    from sklearn.neural_network import MLPClassifier

    X, y = sample(0)
    model = MLPClassifier((5, 3), activation, max_iter=3, random_state=0).fit(X, y)
    scores = sep.Network.from_sklearn(model)(X) @ model.coefs_[-1] + model.intercepts_[-1]
    assert 1 / (1 + np.exp(-scores[:, 0])) == pytest.approx(model.predict_proba(X)[:, 1])


@pytest.mark.parametrize("gain", [0, -1, 1e200, float("nan"), "2"])
def test_a_gain_past_the_limit_is_refused(gain):
    with pytest.raises(sep.InputError, match="gain"):
        sep.random_network(2, 3, radius=1, activation="tanh", gain=gain)
