"""The quick way from doubles to integers gives what `Fraction` gives."""

from fractions import Fraction
from random import Random

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import separability as sep
from separability.checker.arithmetic import product_with
from separability.checker.readers import ReadSpec, array_data
from separability.checker.readers.doubles import ScaledRow

RNG = np.random.default_rng(0)
NORMAL = RNG.standard_normal((9, 20))
MATRICES = {
    "doubles": NORMAL,
    "singles": NORMAL.astype("f4"),
    "halves": NORMAL.astype("f2"),
    "whole": np.round(NORMAL * 3) * 2.0**40,
    "spread": NORMAL * 2.0 ** RNG.integers(-150, 150, NORMAL.shape),
    "subnormal": NORMAL * 1e-315,
    "zeros": np.zeros((2, 20)),
    "all bits set": np.full((2, 32_767), 2.0**48 - 1),
}


def rows_of(X):
    return list(array_data(X, [0] * len(X), ReadSpec("arrays", X.shape[1])).rows())


@pytest.mark.parametrize("name", MATRICES)
def test_products_are_exact(name):
    X, rng = MATRICES[name], Random(0)
    rows, width = rows_of(X), X.shape[1]
    assert all(isinstance(row.numerators, ScaledRow) for row in rows)
    for row, cells in zip(rows, X.tolist(), strict=True):
        assert [Fraction(x, row.denominator) for x in row.numerators[:20]] == cells[:20]
    vectors = [
        [rng.randint(-(2**bits), 2**bits) for _ in range(width)] for bits in (1, 24, 99, 600)
    ]
    for vector in [*vectors, [2**48 - 1] * width, [0] * width]:
        assert list(map(product_with(vector), rows)) == [row.dot(vector) for row in rows]


def test_a_sum_too_long_for_64_bits():
    (row,) = rows_of(np.full((1, 40_000), 2.0**24 - 1))
    assert product_with([2**24 - 1] * 40_000)(row) == 40_000 * (2**24 - 1) ** 2


@pytest.mark.parametrize("container", [pd.DataFrame, pa.table])
@pytest.mark.parametrize("odd", [0.5, None, 2**53 + 1])
def test_columns_of_other_types_keep_their_values(container, odd):
    columns = {f"x{j}": NORMAL[:2, j].tolist() for j in range(20)}
    table = container(columns | {"odd": [odd, 1], "y": ["a", "b"]})
    rows = list(array_data(table, "y", ReadSpec("arrays", 22, 21, drop_rows=True)).rows())
    found = [(row.label, Fraction(row.numerators[20], row.denominator)) for row in rows]
    assert found == [*[("a", odd)] * (odd is not None), ("b", 1)]


def test_one_bit_decides():
    X = np.column_stack([[1.0, 1.0 + 2**-52], np.full((2, 19), 1e9)])
    stored = sep.verify(X, [0, 1]).certificate().to_json()
    stored.pop("margin", None)
    for offset, valid in (Fraction(-(2**53 + 1), 2**53), True), (-1, False):
        stored["hyperplane"] = {"normal": ["1", *["0"] * 19], "offset": str(offset)}
        if valid:
            sep.check(sep.Certificate.from_json(stored), X, [0, 1])
        else:
            with pytest.raises(sep.InvalidCertificate, match="lies on"):
                sep.check(sep.Certificate.from_json(stored), X, [0, 1])
