"""SciPy's compiled NNLS, loaded alone, against its public function."""

import numpy as np
import pytest

from separability.solver.propose import nnls


@pytest.mark.parametrize("max_steps", [1, 500])
def test_both_routes_give_one_answer(max_steps, monkeypatch):
    matrix = np.random.default_rng(0).normal(size=(12, 9))
    target = matrix @ np.linspace(-1, 3, 9)
    weights, distance = nnls.nnls(matrix, target, max_steps)
    monkeypatch.setattr(nnls, "_compiled", lambda: None)
    public = nnls.nnls(matrix, target, max_steps)
    assert (weights.tolist(), distance) == (public[0].tolist(), public[1])
    assert (distance == np.inf) == (max_steps == 1)
