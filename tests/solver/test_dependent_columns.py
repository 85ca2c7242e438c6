"""Columns that depend on others, exactly or but for rounding, need no high precision."""

from fractions import Fraction

import numpy as np
import pytest

from separability.points import ArrayPoints, rational_points
from separability.solver import bracket_margin, decide, ladder, margin, overlaps
from separability.solver.prove import overlap
from separability.solver.prove.integer_algebra import spans_last_column
from separability.support.budget import Budget
from tests import workloads
from tests.solver.support import confirm, confirm_bracket, forbidden, fractions

KINDS = {
    "layer norm": lambda rows, dtype: workloads.layer_norm(1, rows, 48, dtype=dtype),
    "softmax groups": lambda rows, dtype: workloads.softmax_groups(1, rows, 48, 8, dtype=dtype),
    "widened": lambda rows, dtype: workloads.widened(1, rows, 48, 6, 0.2, dtype=dtype),
}


def signed(data):
    return data[0], (2 * data[1] - 1).astype(np.int8)


@pytest.fixture
def floats_only(monkeypatch):
    monkeypatch.setattr(ladder, "decide_in_high_precision", forbidden)
    monkeypatch.setattr(overlap, "_by_exact_rows", forbidden)


@pytest.mark.usefixtures("floats_only")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", KINDS)
def test_overlaps_with_collinear_columns(kind, dtype, monkeypatch):
    monkeypatch.setattr(overlaps, "MIN_DEFERRED_COLUMNS", 10)
    values, signs = signed(KINDS[kind](600, dtype))
    rows, verdict = fractions(values), decide(ArrayPoints(values), signs)
    values[:] = 0
    assert confirm(rows, signs, verdict) == "inseparable"


@pytest.mark.usefixtures("floats_only")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("count", "truth"), [(70, "separable"), (300, "inseparable")])
def test_collinear_columns_that_were_printed_as_decimals(count, truth, dtype):
    values, signs = signed(KINDS["widened"](count, dtype))
    rows = [[Fraction(str(x)) for x in row] for row in values]
    assert confirm(rows, signs, decide(rational_points(np.array(rows)), signs)) == truth


@pytest.mark.usefixtures("floats_only")
def test_tall_data_whose_labels_are_its_rounding_errors():
    values = np.random.default_rng(0).integers(-(2**40), 2**40, (2500, 40)).astype(float)
    signs = np.random.default_rng(1).choice([-1, 1], 2500).astype(np.int8)
    values[:, 0] = values[:, 1] + values[:, 2] + signs / 128
    assert confirm(fractions(values), signs, decide(ArrayPoints(values), signs)) == "separable"


@pytest.mark.usefixtures("floats_only")
def test_large_offsets():
    values, signs = signed(workloads.unit_length(0, 1000, 100))
    assert decide(ArrayPoints(values.astype(float) + 1e6), signs).name == "inseparable"


def test_exact_dependences_need_no_exact_solve(monkeypatch):
    monkeypatch.setattr(overlap, "MIN_ROWS_FOR_RANK_PROOF", 10)
    values, signs = signed(workloads.exact_copies(0, 600, 48))
    with monkeypatch.context() as patch:
        patch.setattr(overlap, "balancing_weights", forbidden)
        verdict = decide(ArrayPoints(values), signs)
    assert confirm(fractions(values), signs, verdict) == "inseparable"


def test_an_equation_that_only_nearly_follows_is_not_dropped(monkeypatch):
    monkeypatch.setattr(overlap, "MIN_ROWS_FOR_RANK_PROOF", 4)
    values = np.array([[0, 0, 0], [4, 0, 4], [0, 4, 4], [1, 1, 2 + 2**-50]])
    signs, guess = np.array([1, 1, 1, -1], np.int8), np.array([2.0, 1, 1, 4])
    assert not overlap.prove_overlap(ArrayPoints(values), signs, np.arange(4), guess, Budget())


@pytest.mark.parametrize(
    ("rows", "spans"),
    [
        ([[0], [0]], True),
        ([[0], [1]], False),
        ([[1, 2], [2, 4]], True),
        ([[1, 2], [2, 5]], False),
        ([[1, 1, 0], [1, 1, 1]], False),
    ],
)
def test_whether_the_last_column_is_an_exact_combination(rows, spans):
    assert spans_last_column(np.array(rows, dtype=object)) is spans


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("count", "noise", "unit"),
    [(300, 0, 1), (70, 0.3, 1), (70, 0.3, 2.0**900), (70, 0.3, 2.0**-800)],
)
def test_margins_that_rest_on_rounding(count, noise, unit, dtype, monkeypatch):
    monkeypatch.setattr(margin, "Wolfe", forbidden)
    values, signs = signed(workloads.widened(2, count, 48, 6, noise, dtype))
    values = np.hstack([values, values[:, :3]]).astype(float) * unit
    points = ArrayPoints(values)
    bracket = bracket_margin(points, signs, decide(points, signs))
    confirm_bracket(fractions(values), signs, bracket)
    assert bracket.upper - bracket.lower <= bracket.lower / 10**9
    assert (bracket.upper < 1e-5 * unit) == (noise > 0)
