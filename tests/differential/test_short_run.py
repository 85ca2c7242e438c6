"""The first few cases of `make differential`."""

import pytest

from separability.support.budget import Budget, enforced
from tests.differential.harness import run_case
from tests.differential.paths import COUNT, PATHS, joint


@pytest.mark.slow
@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.__name__)
def test_the_solver_agrees_with_an_exact_simplex(path):
    COUNT.clear()
    for case in range(4):
        run_case(path, 0, case)
    assert COUNT["compared"] >= 2


@pytest.mark.slow
def test_a_sparse_fit_that_only_creeps_on_gives_way_to_the_dense_search():
    """One column of this case is near 2,000 on every row, and the loss falls by 1e-7 a round."""
    with enforced(Budget(60)):
        run_case(joint, 1, 10)
