"""Random networks for standardized columns, and the pointer to them."""

import warnings
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import separability as sep
from separability.features.maps import apply_maps
from separability.features.networks.standardize import StandardizedPoints, scale_warning
from separability.points import ArrayPoints
from separability.questions.inputs import as_table

INCOMES = Path(__file__).parents[1] / "advice" / "units_income_ratio.csv"
ROWS = np.arange(30)


def awkward_points():
    """Decimals that doubles round, far from 0, tiny, huge and constant."""
    draws = np.random.default_rng(0).integers(1000, size=len(ROWS)).tolist()
    tenth = Fraction(1, 10)
    rows = [[k * tenth, 10**12 + k * tenth, k * tenth**200, k * 10**200, tenth] for k in draws]
    return as_table(rows, ROWS % 2).points


@pytest.mark.parametrize("exact", [False, True])
def test_the_doubles_are_standardized_and_within_their_bound(exact):
    given = ArrayPoints(np.random.default_rng(0).random((30, 4))) if exact else awkward_points()
    points = StandardizedPoints(given)
    values = points.floats(ROWS)
    assert values.mean(axis=0) == pytest.approx(0, abs=1e-5)
    assert values.std(axis=0)[:4] == pytest.approx(1, abs=1e-5)
    errors = abs(points.exact(ROWS).fractions() - np.frompyfunc(Fraction, 1, 1)(values))
    assert (errors <= points.relative_error * abs(values) + points.absolute_error).all()


@pytest.mark.parametrize("gain", [1, 0.3])
def test_the_folded_network_has_exactly_the_same_features(gain):
    points = StandardizedPoints(awkward_points())
    network = sep.random_network(5, [6, 4], radius=3, gain=gain)
    drawn, folded = (
        apply_maps(points, [network]),
        apply_maps(points.given, [points.folded(network)]),
    )
    assert np.array_equal(drawn.exact(ROWS).fractions(), folded.exact(ROWS).fractions())


def test_verify_points_to_standardizing_and_its_certificate_holds():
    with pytest.warns(UserWarning, match=r"differ in scale.*try standardize=True"):
        assert sep.verify(INCOMES, width=60).verdict == "inseparable"
    with warnings.catch_warnings(action="error"):
        result = sep.verify(INCOMES, width=60, standardize=True)
    assert result.verdict == "separable"
    sep.check(result.certificate(), INCOMES)
    with pytest.raises(sep.InputError, match="standardize is for a random network"):
        sep.verify(INCOMES, standardize=True)


def test_the_pointer_is_for_unlike_scales_and_offsets_but_not_for_a_few_idle_columns():
    values = np.random.default_rng(0).normal(size=(200, 8))
    first = np.arange(8) == 0
    for changed in values * 1e200, values * np.where(first, 1e-6, 1), values * (1 + 2 * first):
        assert scale_warning(ArrayPoints(changed)) is None
    for changed in values * (1 + 30 * first), values + 100 * first:
        assert "differ in scale" in scale_warning(ArrayPoints(changed))


@pytest.mark.slow
def test_theory_takes_the_radius_from_the_standardized_rows():
    X, y = np.array([[0, 0], [0, 1], [1000, 0], [1000, 1]]), [0, 1, 1, 0]
    quick = {"trials": 0, "effort": 0.01, "jobs": 1}
    found = sep.compare_bounds(X, y, standardize=True, **quick).to_json()
    assert (float(found["radius"]), float(found["gap"])) == pytest.approx((2**0.5, 2), rel=1e-5)
    with pytest.warns(UserWarning, match="try standardize=True"):
        sep.compare_bounds(X, y, **quick)
