"""The first few cases of `make differential`."""

import pytest

from tests.differential.harness import run_case
from tests.differential.paths import COUNT, PATHS


@pytest.mark.slow
@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.__name__)
def test_the_solver_agrees_with_an_exact_simplex(path):
    COUNT.clear()
    for case in range(6):
        run_case(path, 0, case)
    assert COUNT["compared"] >= 3
