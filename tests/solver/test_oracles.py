"""Counts that were known long before this program."""

import itertools
import math

import numpy as np
import pytest

from separability.points import ArrayPoints
from separability.solver import decide


def is_separable(points, labelling):
    signs = np.array([1 if labelling >> i & 1 else -1 for i in range(points.shape[0])], np.int8)
    verdict = decide(points, signs)
    assert verdict.name != "undecided"
    return verdict.name == "separable"


def count_separable(values):
    points = ArrayPoints(np.array(values))
    return sum(is_separable(points, labelling) for labelling in range(2 ** len(values)))


def cube(dimension):
    return list(itertools.product((0, 1), repeat=dimension))


@pytest.mark.parametrize(("variables", "expected"), [(2, 14), (3, 104)])
def test_threshold_functions(variables, expected):  # OEIS A000609
    assert count_separable(cube(variables)) == expected


def test_threshold_functions_of_four_variables():
    """One function is decided for each orbit of the cube's 384 symmetries."""
    corners = np.array(cube(4))
    bits = np.arange(2**16)[:, None] >> np.arange(16) & 1
    smallest = np.arange(2**16)
    for order, flips in itertools.product(itertools.permutations(range(4)), cube(4)):
        images = (corners[:, order] ^ flips) @ (8, 4, 2, 1)
        smallest = np.minimum(smallest, bits @ (1 << images))
    orbits = zip(*np.unique(smallest, return_counts=True), strict=True)
    assert sum(size for one, size in orbits if is_separable(ArrayPoints(corners), one)) == 1882


def test_labellings_of_the_three_by_three_grid():  # OEIS A114146
    assert count_separable(list(itertools.product(range(3), repeat=2))) == 58


@pytest.mark.parametrize(("count", "dimension"), [(6, 1), (8, 2), (9, 3), (9, 6)])
def test_covers_number_in_general_position(count, dimension):
    values = np.random.default_rng(count).standard_normal((count, dimension))
    assert count_separable(values) == 2 * sum(math.comb(count - 1, k) for k in range(dimension + 1))
