import numpy as np
import pytest
from scipy.optimize import nnls

from tests.theory.sets import noisy_rings
from theory import RandomLayer, TheoryError, predict_dimension, predict_width
from theory.cone import Cone, Rays
from theory.layers import last_inputs, relu

SIGNS = np.array([1, 1, -1, -1, -1, 1, 1, -1])
ROOT = np.linalg.cholesky(np.exp(-np.abs(np.subtract.outer(range(8), range(8))) / 3))


def step(heights):
    return (heights > 0) * 1.0


def face_dimensions(root, signs, draws):
    root, rng = root - root.mean(axis=0), np.random.default_rng(0)
    cone = Cone(root @ root.T, Rays.of(1 * (signs > 0)))
    fields = rng.normal(size=(draws, root.shape[1])) @ root.T
    return np.array([cone.dimension(cone.project(field[:, None])) for field in fields])


def separable(features, signs):
    system = np.vstack([np.ones(len(signs)), signs, features.T * signs])
    return nnls(system, np.eye(len(system))[0])[1] > 1e-9


@pytest.mark.slow
def test_intrinsic_volumes_of_three_points():
    found = np.bincount(face_dimensions(np.eye(3), np.array([1, -1, 1]), 2000)) / 2000
    assert found == pytest.approx([1 / 3, 1 / 2, 1 / 6], abs=0.03)


@pytest.mark.slow
def test_croftons_formula_gives_the_chance_that_gaussian_features_separate():
    dimensions, rng = face_dimensions(ROOT, SIGNS, 4000), np.random.default_rng(1)
    assert dimensions.mean() == pytest.approx(3.20, abs=0.06)
    predicted = predict_dimension(ROOT, SIGNS, effort=5)
    for width, known in enumerate([0.022, 0.158, 0.435, 0.750, 0.936, 0.993], start=1):
        failure = 2 * np.mean((dimensions > width) & ((dimensions - width) % 2 == 1))
        trials = [separable(ROOT @ rng.normal(size=(8, width)), SIGNS) for _ in range(1000)]
        assert 1 - failure == pytest.approx(known, abs=0.04)
        assert np.mean(trials) == pytest.approx(known, abs=0.04)
        assert predicted.probability(width) == pytest.approx(known, abs=0.05)


def test_block_pivoting_and_lawson_hanson_find_the_same_face():
    rng = np.random.default_rng(0)
    root = rng.normal(size=(400, 300))
    root -= root.mean(axis=0)
    cone = Cone(root @ root.T, Rays.of(1 * (root[:, :5].sum(axis=1) > 0)))
    products = cone.rays.directions[:, 0] * (root @ rng.normal(size=300))
    assert sorted(cone._block_pivoting(products).rows) == sorted(cone._lawson_hanson(products).rows)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("activation", "depth"), [(relu, 1), (relu, 2), (np.tanh, 1), (np.abs, 1), (step, 1)]
)
def test_the_predicted_median_separates_about_half_of_the_networks(activation, depth):
    data, rng = noisy_rings(4, each=20), np.random.default_rng(2)
    layer = RandomLayer((-1, 1), activation)
    median = predict_width(data.unit, data.signs, [layer] * depth, effort=0.3).width(0.5)

    def share(width):
        def features():
            values = data.unit
            for _ in range(depth):
                values = activation(layer.heights(values, width, rng)) * np.sqrt(2 / width)
            return values

        return np.mean([separable(features(), data.signs) for _ in range(100)])

    assert share(int(0.85 * median)) < 0.5 < share(int(1.15 * median) + 1)


def test_one_small_overlap_sets_the_tail():
    """A kink falls between -|v| and |v| with probability √(2/π)/100. The model counts it twice."""
    found = predict_width([[-1], [0], [1]], [1, 0, 1], [RandomLayer((-100, 100))], effort=0.5)
    assert found.width(0.95) == pytest.approx(374, rel=0.15)


@pytest.mark.parametrize("classes", [2, 3])
def test_affine_neurons_separate_linearly_separable_points_far_from_the_origin(classes):
    """Kinks are rare here, but two neurons that are active on all points are enough.

    About half of all neurons are, and P(Binomial(n, ½) ≥ 2) reaches 0.95 at n = 8.
    """
    rng, labels = np.random.default_rng(0), np.arange(30) % classes
    points = rng.uniform(size=(30, 2)) + np.outer(labels, [1.05, 0]) + 300
    found = predict_width(points, labels, [RandomLayer((-430, 430))], effort=0.1)
    assert found.width(0.95) == 8


def test_hidden_layers_keep_the_norm_that_the_layer_rule_assumes():
    layers = [RandomLayer((-3, 3))] * 2
    inputs = last_inputs(np.array([[3.0, 4.0], [0, 0]]), layers, 100_000, np.random.default_rng(0))
    assert (inputs**2).sum(axis=1) == pytest.approx([25 + 3, 3], rel=0.03)


def test_a_linear_network_needs_no_more_than_the_dimension():
    linear = [RandomLayer((0, 0), lambda heights: heights)] * 2
    assert predict_width([[0], [1], [2]], ["a", "a", "b"], linear, effort=0.1).width(0.99) == 1


@pytest.mark.parametrize(
    ("points", "labels", "layer", "reason"),
    [
        ([[0], [1], [2]], [0, 1, 0], RandomLayer((-1, 1), np.positive), "no hyperplane"),
        ([[1], [2], [3]], [0, 1, 0], RandomLayer((0, 0)), "even infinite width"),
        ([[0], [0], [2]], [0, 1, 0], RandomLayer((-1, 1)), "in two classes"),
        ([[0], [1], [2]], [0, 0, 0], RandomLayer((-1, 1)), "classes"),
        ([[0], [1], [2]], [0, 1, 0], RandomLayer((-1e9, -1e9)), "constant"),
    ],
)
def test_no_prediction_says_why(points, labels, layer, reason):
    found = predict_width(points, labels, [layer], effort=0.1)
    assert reason in found.reason
    assert found.width() is None
    assert np.isnan(found.probability([1, 2])).all()


def test_bad_arguments_are_refused():
    with pytest.raises(TheoryError, match="finite numbers"):
        predict_dimension([[0], [np.nan]], [0, 1])
    with pytest.raises(TheoryError, match="two finite ends"):
        RandomLayer((1, -1))
    with pytest.raises(TheoryError, match="at least one layer"):
        predict_width([[0], [1]], [0, 1], [])


@pytest.mark.parametrize("spacing", [(0, 2, 4, 6), (0, 0.1, 30, 60)])
def test_several_classes_are_predicted_jointly_and_by_their_hardest_pair(spacing):
    rng, classes = np.random.default_rng(0), np.arange(48) % 4
    points = rng.normal(size=(48, 60)) + np.eye(60)[classes] * np.array(spacing)[classes, None]
    median, rays = predict_dimension(points, classes, effort=0.3).width(0.5), Rays.of(classes)

    def separates(width):
        features = np.column_stack([np.ones(48), points @ rng.normal(size=(60, width))])
        rows = (features[rays.points, :, None] * rays.directions[:, None]).reshape(144, -1)
        system = np.vstack([np.ones(144), rows.T])
        return nnls(system, np.eye(len(system))[0])[1] > 1e-9

    below, above = (np.mean([separates(median + s) for _ in range(60)]) for s in (-3, 3))
    assert below < 0.5 < above
