"""Packed columns give the signs that plain sums give."""

from random import Random

import pytest

from separability.checker.arithmetic import PackedRows
from separability.checker.readers import Row


@pytest.mark.parametrize("bits", [1, 7, 8, 60, 2000])
def test_a_height_of_one_passes_and_zero_fails(bits):
    rng = Random(bits)

    def draw(size):
        return rng.choice([0, 2**size - 1, 1 - 2**size, rng.randint(-(2**size), 2**size)])

    for _ in range(40):
        rows = [Row(i, "a", [draw(bits) for _ in range(5)], 1) for i in range(rng.randint(1, 6))]
        packed = PackedRows(rows)
        for size in (1, 30, 41, 3, 90):
            normal = [draw(size) for _ in range(5)]
            heights = [row.dot(normal) for row in rows]
            assert packed.all_positive([*normal, 1 - min(heights)])
            assert not packed.all_positive([*normal, -min(heights)])
            assert not packed.all_positive([*normal, -max(heights)])
            assert packed.all_positive([*normal, 0]) == (min(heights) > 0)


def test_sparse_rows():
    packed = PackedRows([Row(0, "a", [3], 2, [1]), Row(1, "a", [1, 1], 1)])
    assert packed.all_positive([1, 1, -1])
    assert not packed.all_positive([9, 2, -3])
