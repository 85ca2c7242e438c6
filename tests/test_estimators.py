"""The scikit-learn estimators."""

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import separability as sep
from separability.estimators import HardMarginClassifier, RandomFeatures

XOR = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks([HardMarginClassifier(), RandomFeatures(width=8)])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_the_plane_is_the_support_vector_machines():
    X = np.random.default_rng(0).normal(size=(40, 3))
    X[20:] += 4
    y = np.arange(40) >= 20
    ours, theirs = HardMarginClassifier().fit(X, y), SVC(kernel="linear", C=1e6, tol=1e-9).fit(X, y)
    size = np.linalg.norm(theirs.coef_)
    assert ours.coef_ == pytest.approx(theirs.coef_ / size, abs=1e-4)
    assert float(ours.margins_[0][0]) == pytest.approx(1 / size, rel=1e-4)


def test_training_rows_are_right_where_doubles_cannot_tell_them_apart():
    X, y = 2**60 + np.arange(6)[:, None], list("aabbcc")
    assert HardMarginClassifier().fit(X, y).predict(X).tolist() == y


def test_inseparable_data_warns_or_raises():
    with pytest.warns(ConvergenceWarning, match="inseparable"):
        model = HardMarginClassifier().fit(*XOR)
    assert (model.verdict_, model.margins_) == ("inseparable", (None,))
    with pytest.raises(sep.InputError, match="inseparable"):
        HardMarginClassifier(on_failure="raise").fit(*XOR)
    with pytest.raises(sep.LimitReached):
        HardMarginClassifier(on_failure="raise", time_limit=0).fit(*XOR)


def test_a_pipeline_learns_xor_with_the_seeded_network():
    features = RandomFeatures(width=30, max_bias=2, random_state=7)
    pipeline = make_pipeline(features, HardMarginClassifier(on_failure="raise")).fit(*XOR)
    assert pipeline.score(*XOR) == 1
    assert features.network_.layers == sep.random_network(2, 30, max_bias=2, seed=7).layers
    ((weights, biases),) = features.network_.layers
    expected = np.maximum(XOR[0] @ np.array(weights).T + biases, 0) * np.sqrt(2 / 30)
    assert features.transform(XOR[0]) == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_without_an_intercept_the_plane_passes_through_the_origin():
    model = HardMarginClassifier(intercept=False).fit([[3, 4], [-30, -40]], [1, 0])
    assert model.coef_[0] == pytest.approx([0.6, 0.8])
    assert model.margins_[0][0] <= 5 <= model.margins_[0][1]
    soft = HardMarginClassifier(intercept=False).fit([[1], [2]], [0, 1])
    assert (model.intercept_[0], soft.intercept_[0], soft.verdict_) == (0, 0, "inseparable")
