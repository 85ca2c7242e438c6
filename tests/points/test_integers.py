"""Exact sparse matrices, against Fractions."""

import random

import numpy as np
import pytest

from separability.points.integers import IntegerPoints


def fractions(points):
    return np.array(points.exact(np.arange(points.shape[0])).fractions(), object)


@pytest.mark.parametrize("bits", [[2], [17, 18], [31], [39], [2, 39, 62, 63, 200]])
def test_products_are_exact(bits):
    draw = random.Random(0)

    def matrix(count, denominators):
        def entry():
            return draw.choice([-1, 0, 1]) * draw.getrandbits(draw.choice(bits))

        rows = [{j: entry() for j in range(len(denominators))} for _ in range(count)]
        return IntegerPoints.of_rows(rows, denominators)

    for denominators in ([1] * 5, [1, 6, 1, 2**70, 9]):
        left, right = matrix(7, denominators), matrix(5, [1, 10, 3])
        assert (fractions(left @ right) == fractions(left) @ fractions(right)).all()
        apart = [left.take(rows) @ right for rows in np.split(np.arange(7), [1])]
        assert (fractions(apart[0].stack(apart[1])) == fractions(left @ right)).all()
        assert (left.floats(slice(None)) == fractions(left).astype(float)).all()


@pytest.mark.parametrize("entry", [2**18 - 1, 2**31 - 1])
def test_sums_of_the_largest_entries_do_not_overflow(entry):
    row = IntegerPoints.of_rows([dict.fromkeys(range(9), entry)], [1] * 9)
    assert fractions(row @ row.transposed()).tolist() == [[9 * entry**2]]
