"""The quick ways to read decimals exactly give the same integers as `Fraction`."""

import math
from fractions import Fraction

import numpy as np
import pytest

from separability.tables.pipeline import read_file

SPELLINGS = ["0.50", "-.25", "+3.", "12", "1.5e-3", "2.E2", "-0.000", "007.10", " 4.125 "]


@pytest.mark.parametrize("rows", [20, pytest.param(60_000, marks=pytest.mark.slow)])
def test_decimals_are_read_over_their_least_denominator(rows, tmp_path):
    cells = [
        [
            SPELLINGS[i % 9],
            SPELLINGS[i % 8],
            f"{i * 7919 % 100_003}.{i % 2 * 2}000",
            "1." + "3" * 20,
        ]
        for i in range(rows)
    ]
    lines = [",".join([*row, "ab"[i % 2]]) for i, row in enumerate(cells)]
    (tmp_path / "t.csv").write_text("\n".join(["p,q,r,s,label", *lines]))
    some = np.arange(min(rows, 1200))
    exact = read_file(tmp_path / "t.csv").points.exact(some)
    for j, bottom in enumerate(exact.denominators):
        expected = [Fraction(cells[i][j]) for i in some]
        assert bottom == math.lcm(*(each.denominator for each in expected))
        assert [Fraction(top, bottom) for top in exact.numerators[:, j]] == expected
