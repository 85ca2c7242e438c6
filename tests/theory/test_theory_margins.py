"""The margin at infinite width, and the predicted margin at finite width."""

import pickle
from functools import partial

import numpy as np
import pytest

import separability as sep
from separability.questions.synthetic import built_in
from theory import RandomLayer, TheoryError, infinite_width_margin, predict_margin
from theory.hard_margin import HardMargin
from theory.kernels import ClosedFormKernel, has_closed_form, sampled_kernel
from theory.layers import relu

LAYER = RandomLayer((-1, 1))
POINTS = np.array([[1, 0], [0.6, 0.3], [-0.5, 0], [0, 0]])
SIGNS = np.array([1, -1, 1, -1])


def step(heights):
    return (heights > 0).astype(float)


def leaky(heights):
    return np.where(heights > 0, heights, 0.3 * heights)


def closed_form(points, layers):
    kernel = ClosedFormKernel(points, layers)
    return kernel.unit**2 * kernel.rows(np.arange(len(points)))


def unit_data(name):
    points, signs = built_in(name)
    return points / np.linalg.norm(points, axis=1).max(), signs


def layer_rule(depth, radius=1.0):
    limits = radius * (4 / 3) ** (np.arange(depth) / 2)
    return [RandomLayer((-limit, limit)) for limit in limits]


def test_the_kernel_has_its_reference_values():
    expected = [0.66666667, 0.47073491, 0.0923217, 0.2067145]
    assert closed_form(POINTS, [LAYER])[0] / 2 == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("biases", [(-1, 1), (0, 2), (-2, 0), (0, 0), (0.5, 0.5)])
@pytest.mark.parametrize("activation", [relu, step, leaky, np.abs, np.positive])
def test_two_layers_in_closed_form_agree_with_sampled_neurons(activation, biases):
    layers = [RandomLayer(biases, activation, gain=2), LAYER]
    assert has_closed_form(layers[0])
    sampled, unit = sampled_kernel(POINTS, layers, 100_000, np.random.default_rng(0))
    centring = np.eye(4) - 1 / 4
    expected = centring @ closed_form(POINTS, layers) @ centring
    assert unit**2 * sampled == pytest.approx(expected, abs=0.03 * expected.max())


@pytest.mark.parametrize(("depth", "expected"), [(1, 2.243569), (2, 3.194305), (3, 3.792915)])
def test_the_limit_on_the_rings_has_its_reference_values(depth, expected):
    points, signs = built_in("rings")
    layers = layer_rule(depth, np.linalg.norm(points, axis=1).max())
    found = infinite_width_margin(points, signs, layers)
    assert found.value == pytest.approx(2**0.5 * expected, rel=1e-5)


@pytest.mark.parametrize("activation", [relu, step])
@pytest.mark.parametrize("biases", [(-1, 1), (0, 2), (0.5, 1.5)])
def test_a_far_outlier_leaves_the_kernel_of_the_other_points_as_it_is(activation, biases):
    # Beside the outlier the interval of biases is narrow, and its mean is taken by quadrature.
    layers = [RandomLayer(biases, activation)]
    with_outlier = closed_form(np.vstack([POINTS, [3000, 0]]), layers)
    assert with_outlier[:4, :4] == pytest.approx(closed_form(POINTS, layers), abs=1e-5)


def test_the_limit_does_not_jump_where_the_interval_of_biases_becomes_narrow():
    points, signs = unit_data("rings:2,points=90")
    narrow, wide = (
        infinite_width_margin(points, signs, [RandomLayer((-size, size))]).value
        for size in (0.000499, 0.000501)
    )
    assert narrow == pytest.approx(wide, rel=0.003)


def test_small_biases_separate_points_on_a_ray():
    # A step's kink lies between 1 and 2 with the probability E|b|·φ(0)/2, and likewise for 2 and 3.
    first, second = 0.0005 / np.sqrt(2 * np.pi) * np.array([1 - 1 / 2, 1 / 2 - 1 / 3])
    found = infinite_width_margin([[1], [2], [3]], [1, -1, 1], [RandomLayer((-1e-3, 1e-3), step)])
    assert found.value == pytest.approx(np.sqrt(2 / (1 / first + 1 / second)) / 2, rel=1e-3)


def test_the_solver_in_doubles_agrees_with_a_proved_margin():
    points, signs = unit_data("gaussian:30,points=40")
    problem = HardMargin.of_matrix(points @ points.T, signs.astype(float))
    proved = sep.verify(points, signs, margin=True).margin
    margin = problem.squared_distance(problem.solve()) ** 0.5 / 2
    assert margin == pytest.approx(float(proved.lower), 1e-4)


def test_a_layer_without_a_closed_form_is_sampled():
    clipped = RandomLayer((-1, 1), partial(np.clip, a_min=0, a_max=100))
    assert not has_closed_form(clipped)
    sampled, exact = (infinite_width_margin(POINTS, SIGNS, [each]) for each in (clipped, LAYER))
    assert sampled.value == pytest.approx(exact.value, rel=0.02)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_margins_follow_the_unit_of_length(scale):
    small, large = (
        predict_margin(POINTS * size, SIGNS, layer_rule(2, size), [500], effort=0.2)
        for size in (1, scale)
    )
    assert large.limit.value / scale == pytest.approx(small.limit.value)
    assert large.margins[0] / scale == pytest.approx(small.margins[0], rel=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("depth", [1, 3])
def test_the_prediction_is_near_the_median_of_proved_margins(depth):
    points, signs = unit_data("rings:5,points=45")
    widths = [10, 120, 200]
    found = predict_margin(points, signs, layer_rule(depth), widths)
    measured = sep.sweep(
        points, signs, depth=depth, width=widths[1:], trials=30, metrics="margin", jobs=1
    )
    assert found.margins[1:] == pytest.approx(list(measured.summary.margin_median), rel=0.1)
    assert found.margins[0] is None
    assert "too near" in found.reasons[0]
    assert found.reasons[1:] == (None, None)
    assert pickle.loads(pickle.dumps(found)) == found


def test_a_prediction_does_not_depend_on_the_other_widths():
    alone = predict_margin(POINTS, SIGNS, [LAYER], [100], effort=0.2)
    together = predict_margin(POINTS, SIGNS, [LAYER], [10**9, 100, 1], effort=0.2)
    assert together.margins == (pytest.approx(alone.limit.value), alone.margins[0], None)


@pytest.mark.parametrize(
    ("points", "labels", "layers", "reason"),
    [
        (POINTS, [0, 1, 2, 0], [LAYER], "two classes"),
        (POINTS, [1, 1, 1, 1], [LAYER], "fewer than two classes"),
        ([[1, 0], [1, 0]], [0, 1], [LAYER], "in two classes"),
        (POINTS, SIGNS, [RandomLayer((-1, 1), np.positive)], "does not separate"),
        (POINTS, SIGNS, [RandomLayer((-200, -100))], "does not separate"),
        (POINTS, SIGNS, [LAYER, RandomLayer((-1, 1), unit_weights=True)], "unit weights"),
    ],
)
def test_what_has_no_limit_has_a_reason(points, labels, layers, reason):
    found = predict_margin(points, labels, layers, [100])
    assert found.limit.value is None
    assert reason in found.limit.reason
    assert found.margins == (None,)
    assert found.reasons == (found.limit.reason,)


@pytest.mark.parametrize(
    ("layers", "reason"),
    [([RandomLayer((-1e4, 1e4))], "too few"), ([RandomLayer((-1, 1), np.tanh)] * 2, "smooth")],
)
def test_a_limit_can_exist_where_the_model_does_not_hold(layers, reason):
    found = predict_margin(POINTS, SIGNS, layers, [10**7], effort=0.2)
    assert found.limit.value > 0
    assert found.margins == (None,)
    assert reason in found.reasons[0]


@pytest.mark.parametrize(("layers", "widths"), [([], [10]), ([LAYER], [0]), ([LAYER], [2.5])])
def test_bad_arguments_are_refused(layers, widths):
    with pytest.raises(TheoryError):
        predict_margin(POINTS, SIGNS, layers, widths)


@pytest.mark.parametrize("count", [2, 3, 10])
def test_the_solver_is_accurate_when_a_centred_kernel_has_every_point_in_its_support(count):
    signs = np.where(np.arange(count) == 0, 1.0, -1.0)
    solution = HardMargin.of_matrix(np.eye(count) - 1 / count, signs).solve(np.arange(count) / 1e3)
    weights = solution.weights[solution.support.argsort()]
    expected = -1 / (count - 1) + (np.arange(1, count) - count / 2) / 1e3
    assert weights == pytest.approx([1, *expected], abs=1e-12)


@pytest.mark.slow
def test_there_is_no_prediction_where_the_sampled_neurons_fall_far_short_of_the_limit():
    # The model's value at this width is 50% above the measured median.
    points, labels = pytest.importorskip("sklearn.datasets").load_breast_cancer(return_X_y=True)
    layers = layer_rule(1, np.linalg.norm(points, axis=1).max())
    found = predict_margin(points, labels, layers, [912])
    assert found.margins == (None,)
    assert "too few" in found.reasons[0]
