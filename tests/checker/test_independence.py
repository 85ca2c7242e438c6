"""The checker's test of linear independence, against FLINT's exact rank."""

import random

import pytest
from flint import fmpz_mat

from separability.checker import independence


@pytest.mark.parametrize("share", [0, 1 / 8, 1 / 2, 2])  # from always dense to never
def test_independence_agrees_with_the_exact_rank(share, monkeypatch):
    monkeypatch.setattr(independence, "_DENSE_SHARE", share)
    draw, answers = random.Random(0), set()
    for _ in range(150):
        count, width = draw.randint(1, 14), draw.randint(1, 20)
        density, size = draw.choice([0.1, 0.3, 1]), draw.choice([1, 2**200])
        rows = [
            [draw.randint(-size, size) * (draw.random() < density) for _ in range(width)]
            for _ in range(count)
        ]
        if draw.random() < 0.4:
            factors = fmpz_mat([[draw.randint(-size, size) for _ in rows]])
            rows.append(list(map(int, (factors * fmpz_mat(rows)).entries())))
            draw.shuffle(rows)
        expected = fmpz_mat(rows).rank() == len(rows)
        vectors = [{3 * j: x for j, x in enumerate(row) if x} for row in rows]
        assert independence.are_independent(vectors) == expected
        answers.add(expected)
    assert answers == {True, False}


def test_no_slot_carries_after_many_rows():
    draw = random.Random(1)
    rows = [{j: draw.getrandbits(70) for j in range(101)} for _ in range(99)]
    total = {j: sum(row[j] for row in rows) for j in range(101)}
    assert not independence.are_independent([*rows, total])
    assert independence.are_independent([*rows, total | {0: total[0] + 1}])
