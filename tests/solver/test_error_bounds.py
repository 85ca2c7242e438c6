"""Every enclosure against Fractions. `make mutants` shows that each test needs its bound."""

from fractions import Fraction

import numpy as np
import pytest
from scipy.sparse import csr_array

from separability.points import ArrayPoints, SubsetPoints, rational_points
from separability.points.base import VStack
from separability.points.rows import nonzero_rows
from separability.points.transforms import HStack, Signed
from separability.solver.prove import margin_bounds, overlap
from separability.solver.prove.proofs import Plane
from separability.solver.prove.residuals import accurate_residuals
from separability.solver.prove.separator import low_rows
from separability.solver.residual_basis import with_residuals
from separability.support.budget import Budget
from tests import workloads
from tests.solver.support import fractions

TRIANGLE = np.array([1, 1, 1, -1], np.int8)


def exact(values):
    return np.array(fractions(np.atleast_2d(values)), dtype=object).reshape(np.shape(values))


def true_rows(points):
    return np.array(points.exact(np.arange(points.shape[0])).fractions(), dtype=object)


def assert_encloses(values, radii, truth):
    assert (abs(exact(values) - truth) <= exact(np.broadcast_to(radii, values.shape))).all()


def assert_keeps_its_promise(points):
    values = points.floats(slice(None))
    radii = points.relative_error * abs(values) + points.absolute_error
    assert_encloses(values, radii, true_rows(points))
    assert_encloses(*points.equations(np.arange(len(values))), true_rows(points))


class Blurred(ArrayPoints):
    """Doubles whose floats are off by almost the stated error, as a network's features can be."""

    def __init__(self, values, relative=0.0, absolute=0.0):
        super().__init__(values)
        self.relative_error, self.absolute_error = relative, absolute
        ways = np.random.default_rng(0).choice([-0.9, 0.9], values.shape)
        self.blurred = values + ways * (relative * abs(values) + absolute)

    def floats(self, rows):
        return self.blurred[rows]


def thirds(unit=1):
    return rational_points(np.arange(1, 13).astype(object).reshape(4, 3) * Fraction(unit, 3))


PLAIN, TINY = ArrayPoints(np.arange(12.0).reshape(4, 3)), Fraction(1, 10**320)
POINTS = {
    "large integers": ArrayPoints(np.arange(12).reshape(4, 3) * 4099 + 2**60),
    "fractions": thirds(),
    "underflow": thirds(TINY),
    **{
        f"{name} of {kind}": view(inner)
        for kind, inner in {"fractions": thirds(), "underflow": thirds(TINY)}.items()
        for name, view in {
            "subset": lambda inner: SubsetPoints(inner, np.array([3, 0]), np.array([0, 1])),
            "signed": lambda inner: Signed(inner, TRIANGLE),
            "hstack": lambda inner: HStack(PLAIN, inner),
            "vstack": lambda inner: VStack(PLAIN, inner),
        }.items()
    },
}


@pytest.mark.parametrize("kind", POINTS)
def test_points_enclose_their_rows(kind):
    assert_keeps_its_promise(POINTS[kind])


def test_equal_floats_are_not_taken_for_equal_numbers():
    points = rational_points(np.array([[1, 1], [1, 1 + Fraction(1, 10**30)]], dtype=object))
    assert points.varying_columns(np.arange(2)).tolist() == [1]
    assert nonzero_rows(Blurred(np.array([[0.0], [1e-9], [1]]), absolute=1e-6)).tolist() == [1, 2]


def long_sum(count=4000):
    """Each small term is lost in turn, in any order that starts with the large ones."""
    return np.array([[1.0] * 64 + [2.0**-53] * count])


def floats_plane(*coefficients):
    return Plane.from_floats(np.hstack(coefficients).astype(float))


NORMAL = np.random.default_rng(1).standard_normal((6, 5))
SCORES = {
    "long sums": (ArrayPoints(csr_array(long_sum())), floats_plane(np.ones(4064), 0)),
    "cancelling offsets": (ArrayPoints(NORMAL + 1e9), floats_plane(0.1, 0.2, 0.3, -0.7, 0.1, 0)),
    "a large offset": (ArrayPoints(NORMAL), floats_plane(NORMAL[0], 1e9)),
    "relative errors": (Blurred(NORMAL, relative=1e-6), floats_plane(NORMAL[0], 0)),
    "absolute errors": (Blurred(NORMAL, absolute=1e-6), floats_plane(NORMAL[0], 0)),
    "products underflow": (ArrayPoints(NORMAL * 1e-200), floats_plane(NORMAL[0] * 1e-200, 0)),
    "coefficients underflow": (
        ArrayPoints(NORMAL[:, :2] * [1e-300, 1e300]),
        Plane.from_integers(np.array([2**1100, 1, 0], dtype=object)),
    ),
    "rounded coefficients": (
        ArrayPoints(NORMAL),
        Plane.from_integers(np.array([3**k for k in range(60, 66)], dtype=object)),
    ),
}


def true_scores(points, plane):
    return true_rows(points).dot(np.array(plane.exact.normal)) + plane.exact.offset


@pytest.mark.parametrize("kind", SCORES)
def test_scores_are_enclosed_and_no_low_row_is_missed(kind):
    points, plane = SCORES[kind]
    truth, signs = true_scores(points, plane), np.ones(points.shape[0], np.int8)
    low = low_rows(points, signs, plane, np.inf, Budget())
    assert_encloses(low.scores, low.errors, truth)
    for row, score in enumerate(truth):
        level = np.nextafter(float(score), np.inf)
        assert row in low_rows(points, signs, plane, level, Budget()).rows


@pytest.mark.parametrize("relative", [0, 1e-9])
def test_sharpened_scores_are_enclosed(relative):
    values = np.random.default_rng(2).standard_normal((1, 6000)) + 1000
    points, signs = Blurred(values, relative), np.ones(1, np.int8)
    plane = floats_plane(np.tile([0.3, -0.3], 3000), 1000)
    low = low_rows(points, signs, plane, np.inf, Budget())
    sharp = margin_bounds.sharpened(points, signs, plane, low, Budget())
    assert_encloses(sharp.scores, sharp.errors, true_scores(points, plane))
    assert (sharp.errors < low.errors / (1 if relative else 100)).all()


@pytest.mark.parametrize("errors", [(0, 0), (1e-12, 0), (0, 1e-12)], ids=str)
def test_both_bounds_on_a_margin_hold(errors):
    rng, signs = np.random.default_rng(3), np.repeat([1, -1], 4).astype(np.int8)
    for offset in [0, 1000 * (errors == (0, 0))] * 10:
        points = Blurred(rng.random((8, 2)) + 2 * signs[:, None] + offset, *errors)
        weights = margin_bounds.whole_weights(rng.random(8), signs)
        assert weights[:4].sum() == weights[4:].sum()
        gap = (weights * signs).dot(true_rows(points)) / weights[:4].sum()
        assert 4 * margin_bounds.upper_squared(points, signs, np.arange(8), weights) >= gap.dot(gap)
        plane = floats_plane(0.7, 0.7, -1.4 * offset)
        low = low_rows(points, signs, plane, np.inf, Budget())
        least = min(true_scores(points, plane) * signs)
        lower = margin_bounds.lower_squared(points, signs, plane, low, Budget())
        assert 0 < lower <= least**2 / (2 * Fraction(0.7) ** 2)


@pytest.mark.parametrize("bits", [1060, 1100])
def test_the_upper_bound_allows_for_a_weight_that_underflows(bits):
    points, signs = ArrayPoints(np.array([[1e-100], [1e300], [0.0]])), np.int8([1, 1, -1])
    weights = np.array([(3 << bits) - 1, 1, 3 << bits], dtype=object)
    gap = (weights * signs).dot(true_rows(points)) / weights[2]
    assert 4 * margin_bounds.upper_squared(points, signs, np.arange(3), weights) >= gap.dot(gap)


def test_the_verified_solve_accepts_no_point_within_rounding_outside_an_edge():
    rng, signs, accepted = np.random.default_rng(0), np.array([1, 1, -1], np.int8), 0
    for _ in range(1000):
        # An edge of a segment is its end, so the truth is a comparison.
        low, high = np.sort(rng.standard_normal(2)) + rng.choice([0, 10, 1000])
        point = high + rng.choice([0, 1, 2, -(10**6)]) * np.spacing(abs(high))
        values = np.array([[low], [high], [point]])
        if overlap.has_positive_solution(values, np.zeros((3, 1)), signs):
            accepted += 1
            assert low < point < high
    assert accepted > 100


def test_offsets_are_removed_only_where_that_is_exact():
    values = np.array([[1e9 + 0.1, 1e9], [1e9 + 0.7, 0.1], [1e9 - 0.2, 1e9]])
    shifted = overlap.without_offsets(values)
    assert abs(shifted[:, 0]).max() < 1
    shifts = exact(values) - exact(shifted)
    assert (shifts == shifts[0]).all()


SYSTEM = NORMAL[:5] + 1e6
KRAWCZYK = {
    "rounding hides both terms": (3 * np.identity(2), np.identity(2) / 3, np.ones(2) / 3),
    "wrong weights": (np.identity(2), np.identity(2), np.array([1.0, 5])),
    "a wrong inverse": (np.identity(2), np.identity(2) / 2, np.ones(2)),
    "offsets": (SYSTEM, np.linalg.inv(SYSTEM), abs(NORMAL[5])),
}


@pytest.mark.parametrize("kind", KRAWCZYK)
def test_krawczyks_bound_holds_for_any_inverse_and_weights(kind):
    system, inverse, weights = KRAWCZYK[kind]
    size = len(weights)
    bound = overlap.krawczyk_bound(system, np.zeros((size, size - 2)), inverse, weights)
    A, R, x, identity = map(exact, (system, inverse, weights, np.identity(size)))
    truth = abs(R.dot(identity[-2:].sum(axis=0) - A.dot(x))) + abs(identity - R.dot(A)).dot(x)
    assert (truth <= exact(bound)).all()


@pytest.mark.parametrize("radius", [0, 1e-9])
@pytest.mark.parametrize("values", [long_sum().T, NORMAL + 1e9], ids=["long sum", "offset"])
def test_mixtures_are_enclosed(values, radius):
    weights = np.full((1, len(values)), 2.0**32 + 1)
    radii = radius * abs(values)
    enclosure = overlap.enclose_mixtures(csr_array(weights), values, radii)
    assert_encloses(*enclosure, exact(weights).dot(exact(values) + exact(radii)))


@pytest.mark.parametrize("unit", [1, TINY], ids=["rounded", "underflowed"])
def test_exact_rows_are_enclosed_when_they_are_rounded_again(unit, monkeypatch):
    seen, points = [], SubsetPoints(thirds(unit), columns=np.arange(2))
    monkeypatch.setattr(overlap, "MIN_ROWS_FOR_SECOND_SOLVE", 4)
    monkeypatch.setattr(overlap, "has_positive_solution", lambda *given: seen.append(given))
    overlap.prove_overlap(points, TRIANGLE, np.arange(4), np.ones(4), Budget())
    assert len(seen) == 2
    for values, radii, _ in seen:
        assert_encloses(values, radii, true_rows(points))


def products():
    rng = np.random.default_rng(4)
    left, right = rng.standard_normal((8, 60)), rng.standard_normal((60, 3))
    graded = left * np.logspace(0, -30, 8)[:, None]
    yield "cancelling", (left @ right, left, right)
    yield "not cancelling", (left[:, :3], left, right)
    yield "offsets", ((left + 1e9) @ right, left + 1e9, right)
    yield "rows of all sizes", (graded @ right, graded, right)
    yield "subnormal", ((left * 1e-305) @ right, left * 1e-305, right)
    yield "all subnormal", ((left * 1e-315) @ (right * 1e300), left * 1e-315, right * 1e300)
    yield "largest", ((left * 4e307) @ (right * 1e-300), left * 4e307, right * 1e-300)
    left, right = 1 - rng.random((2, 1000)) / 100, 1 - rng.random((1000, 2)) / 100
    yield "long sums", (left @ right, left, right)
    right = 1 - rng.random((60, 3)) / 100
    left = np.tile(rng.random(30) * np.logspace(0, -25, 30), (2, 2)) * np.repeat([1, -1], 30)
    left[1] *= 1e-25
    yield "exactly zero", (np.zeros((2, 3)), left, np.vstack([right[:30], right[:30]]))


@pytest.mark.parametrize(
    ("kind", "case"), list(products()), ids=lambda x: x if type(x) is str else ""
)
def test_error_free_products_are_enclosed(kind, case):
    targets, left, right = case
    values, errors = accurate_residuals(targets, left, right, Budget())
    assert_encloses(values, errors, exact(targets) - exact(left).dot(exact(right)))
    if kind == "cancelling":
        assert errors.max() < 1e-10 * abs(values).max()


def dependent(dtype):
    return workloads.widened(0, 30, 8, 3, dtype=dtype)[0].astype(float)


def printed(values):
    return rational_points(np.array([[Fraction(str(x)) for x in row] for row in values]))


def with_small_slope():
    """A slope too small to be kept in the first fit, so that the second has work to do."""
    a, b, c = np.random.default_rng(5).standard_normal((3, 30))
    return np.column_stack([a, b, c, a + b + 3e-12 * c])


RESIDUALS = {
    "singles": lambda: ArrayPoints(dependent(np.float32)),
    "doubles": lambda: ArrayPoints(dependent(np.float64)),
    "offsets": lambda: ArrayPoints(dependent(np.float64) + 1000),
    "printed doubles": lambda: printed(dependent(np.float64)),
    "relative errors": lambda: Blurred(dependent(np.float32), relative=1e-15),
    "absolute errors": lambda: Blurred(dependent(np.float32), absolute=1e-14),
    "a small slope": lambda: ArrayPoints(with_small_slope()),
    "a small slope and errors": lambda: Blurred(with_small_slope(), absolute=1e-13),
}


@pytest.mark.parametrize("kind", RESIDUALS)
def test_residual_columns_are_enclosed(kind):
    source = RESIDUALS[kind]()
    points = with_residuals(source, Budget())
    assert_keeps_its_promise(points)
    plane = floats_plane(np.arange(source.shape[1] + 1) + 1)
    ratios = true_scores(points, plane) / true_scores(
        source, points.substitution.original_plane(plane)
    )
    assert ratios.min() == ratios.max() > 0
