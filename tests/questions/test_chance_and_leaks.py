"""Cover's chance counts independent columns, and a leak may give away only some of the rows."""

from fractions import Fraction
from itertools import product

import numpy as np
import pandas as pd
import pytest

import separability as sep
from separability.points import ArrayPoints
from separability.questions import chance
from separability.questions.diagnose.leaks import possible_leaks
from separability.questions.diagnose.report import column_accuracies
from separability.questions.diagnose.table_model import read_table_model
from separability.tables.options import ReadOptions

CUBE = np.array(list(product((0, 1), repeat=4)))


def test_every_question_gives_the_chance_of_the_rank():
    X, y = np.hstack([CUBE, 1 - CUBE]), CUBE.sum(axis=1) > 2
    truth = Fraction(1941, 2**15)  # 16 rows and 5 coefficients
    assert sep.verify(X, y).chance == "0.0593"
    assert sep.diagnose(X, y).chance == truth
    assert sep.probe({"layer": X}, y, controls=1)["cover_chance"][0] == float(truth)


@pytest.mark.parametrize("max_exact_cells", [0, 10**6])
def test_the_rank_is_never_understated(monkeypatch, max_exact_cells):
    monkeypatch.setattr(chance, "_MAX_EXACT_CELLS", max_exact_cells)
    x = np.random.default_rng(0).normal(size=(16, 1))
    nearly_x = x * (1 + 2.0**-50 * np.arange(16)[:, None])
    points = ArrayPoints(np.hstack([CUBE, 1 - CUBE, 0 * x, x, nearly_x]))
    assert (chance.rank(points, True), chance.rank(points, False)) == (7, 7)


ROW = np.arange(200)
Y = ROW % 5 < 2
SOME = Y & (ROW < 100)


def leaks(column):
    options = ReadOptions(missing="drop-columns")
    frame = pd.DataFrame({"c": column, "other": ROW % 7})
    model = read_table_model(frame, Y, options, None, None, intercept=True)
    return column_accuracies(possible_leaks(model.column_errors))


@pytest.mark.parametrize(
    ("column", "condition"),
    [
        (np.where(SOME, ROW, np.nan), "is filled"),
        (np.where(SOME, np.nan, ROW % 3), "is missing"),
        (np.where(SOME, [f"note {k}" for k in ROW], ""), "is filled"),
        (np.where(SOME, "closed", np.where(ROW % 2, "a", "b")), "is 'closed'"),
        (np.where(SOME, ROW + 0.5, 0), "is not 0"),
        (np.where(SOME, 11, ROW % 3), "is 11"),
        (SOME, "is 1"),
    ],
)
def test_a_partial_leak_is_named(column, condition):
    assert leaks(column) == f"all 40 rows in which 'c' {condition} are positive"


def test_chance_gives_no_partial_leak():
    for seed in range(10):
        assert not leaks(np.random.default_rng(seed).choice(list("abcdefghijklmnopqrst"), 200))
