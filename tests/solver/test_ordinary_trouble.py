"""Everyday data that doubles find hard must not need the slowest methods."""

import numpy as np
import pytest
import scipy.sparse

from separability.features.networks.forward import LayerWeights
from separability.features.networks.points import FeaturePoints
from separability.points import ArrayPoints
from separability.solver import bracket_margin, decide, high_precision, margin, sparse_search
from separability.solver.propose import balancing
from separability.solver.propose.proposal import ScaledRows
from separability.solver.prove import overlap, wolfe
from separability.support.budget import Budget
from tests.solver.support import confirm, confirm_bracket, forbidden, fractions


def coins(rng, count):
    return rng.choice([-1, 1], count).astype(np.int8)


def assert_narrow(values, labels, bracket):
    confirm_bracket(fractions(values), labels, bracket)
    assert bracket.upper - bracket.lower <= bracket.lower / 10**9


COMPUTED = {
    "sums": lambda x: np.hstack([x, x[:, :5] + x[:, 5:10]]),
    "shares": lambda x: np.exp(x) / np.exp(x).sum(axis=1, keepdims=True),
    "low rank": lambda x: x[:, :4] @ x[:4],
    "sums and copies": lambda x: np.hstack([x, x[:, :5] + x[:, 5:10], x[:, :3]]) * 1e-9,
}


@pytest.mark.parametrize("kind", COMPUTED)
def test_computed_columns_need_no_high_precision(kind, monkeypatch):
    monkeypatch.setattr(high_precision, "rebase", forbidden)
    rng = np.random.default_rng(0)
    values, labels = COMPUTED[kind](rng.standard_normal((300, 20))), coins(rng, 300)
    assert confirm(fractions(values), labels, decide(ArrayPoints(values), labels)) == "inseparable"


@pytest.mark.parametrize("kind", ["scales", "ties"])
def test_floats_find_the_support_of_a_thin_margin(kind, monkeypatch):
    rng = np.random.default_rng(1)
    values, normal = rng.standard_normal((300, 30)), rng.standard_normal(30)
    labels = np.where(values @ normal > 0, 1, -1).astype(np.int8)
    if kind == "scales":
        values *= np.logspace(-8, 8, 30)
    else:
        values[:150] -= np.outer(
            (values @ normal - 1e-9 * labels)[:150], normal / (normal @ normal)
        )
    solves, solve = [], wolfe.solve
    monkeypatch.setattr(wolfe, "solve", lambda *given: solves.append(1) or solve(*given))
    points = ArrayPoints(values)
    assert_narrow(values, labels, bracket_margin(points, labels, decide(points, labels)))
    assert len(solves) <= 5


@pytest.mark.parametrize("seed", range(4))
def test_rarely_active_neurons_need_no_exact_solve(seed, monkeypatch):
    monkeypatch.setattr(overlap, "balancing_weights", forbidden)
    rng = np.random.default_rng(seed)
    shapes = [(200, 50)] + [(200, 200)] * 4
    layers = [LayerWeights(rng.standard_normal(s), rng.standard_normal(200), 0.1) for s in shapes]
    points = FeaturePoints(ArrayPoints(rng.standard_normal((1000, 50))), layers)
    assert decide(points, coins(rng, 1000)).name == "inseparable"


def test_reducing_the_support_keeps_one_hot_rows_balanced(monkeypatch):
    monkeypatch.setattr(
        balancing, "independent_equations", lambda gram: (np.arange(len(gram)), None)
    )
    rng = np.random.default_rng(0)
    half = np.hstack([np.identity(10)[rng.integers(0, 10, 60)] for _ in range(3)])
    rows = ScaledRows(np.vstack([half, half]), np.repeat([1, -1], 60)).rows
    thin = balancing.to_vertex(rows, np.tile(rng.random(60), 2), Budget())
    assert len(thin.support) <= 29
    assert np.abs(thin.weights @ rows[thin.support]).max() < 1e-12 * thin.weights.sum()


def test_a_networks_overlap_outlives_a_change_to_the_array():
    rng = np.random.default_rng(2)
    values, labels = rng.standard_normal((80, 6)), coins(rng, 80)
    points = FeaturePoints(
        ArrayPoints(values), [LayerWeights(rng.standard_normal((5, 6)), np.ones(5))]
    )
    rows, verdict = points.exact(np.arange(80)).fractions(), decide(points, labels)
    values[:] = rng.standard_normal(values.shape)
    assert confirm(rows, labels, verdict) == "inseparable"


@pytest.mark.parametrize("separable", [True, False])
def test_a_failed_sparse_search_goes_on_densely(separable, monkeypatch):
    for name, size in {"DENSE_COLUMNS": 10, "DENSE_ENTRIES": 10}.items():
        monkeypatch.setattr(sparse_search, name, size)
    monkeypatch.setattr(sparse_search._Fit, "advance", lambda _: sparse_search._State.ENDED)
    monkeypatch.setattr(sparse_search._SparseSearch, "_overlap", lambda *_: None)
    monkeypatch.setattr(margin, "approach_margin", lambda *_: [])
    rng = np.random.default_rng(3)
    values = rng.standard_normal((200, 20)) * (rng.random((200, 20)) < 0.4)
    labels = np.where(values.sum(axis=1) > 0.1, 1, -1).astype(np.int8)
    labels = labels if separable else coins(rng, 200)
    points = ArrayPoints(scipy.sparse.csr_array(values))
    verdict = decide(points, labels)
    assert (confirm(fractions(values), labels, verdict) == "separable") == separable
    if separable:
        assert_narrow(values, labels, bracket_margin(points, labels, verdict))
