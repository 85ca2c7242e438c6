"""Kinds of data whose margin floats must settle, without Wolfe's method in high precision."""

from fractions import Fraction
from itertools import count

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import separability as sep
from separability.features.networks.activations import named_activation
from separability.features.networks.forward import LayerWeights
from separability.features.networks.points import FeaturePoints
from separability.points import ArrayPoints, rational_points
from separability.points.enclosures import rounded
from separability.points.rows import unlike_rows
from separability.points.transforms import Signed
from separability.solver import bracket_margin, decide, margin, margin_axes
from separability.solver.propose import interior_point, nearest_points, sparse_margin
from separability.solver.prove.proofs import Plane
from separability.solver.prove.separator import separates
from separability.support.budget import Budget
from tests import workloads
from tests.solver.support import confirm_bracket, dot, forbidden, fractions


@pytest.fixture(autouse=True)
def _floats_only(monkeypatch):
    monkeypatch.setattr(margin, "Wolfe", forbidden)
    monkeypatch.setattr(nearest_points, "MIN_INTERIOR_ENTRIES", 0)
    monkeypatch.setattr(nearest_points, "_by_nnls", forbidden)


@pytest.fixture
def steps(monkeypatch):
    """Counts the steps of the interior-point method."""
    counter, step = count(), interior_point._InteriorPoint._step

    def counted(solver):
        next(counter)
        return step(solver)

    monkeypatch.setattr(interior_point._InteriorPoint, "_step", counted)
    return counter


def narrow_bracket(points, rows, labels):
    signs = np.where(labels, 1, -1).astype(np.int8)
    bracket = bracket_margin(points, signs, decide(points, signs))
    confirm_bracket(rows, signs, bracket)
    assert bracket.upper - bracket.lower <= bracket.lower / 10**9
    assert len(bracket.hull_points.rows) <= points.shape[1] + 1


def tied_rows(seed):
    """Hundreds of rows of zeros and ones lie exactly on the margin."""
    values = np.random.default_rng(seed).integers(2, size=(500, 55))
    return values, values[:, :3].sum(axis=1) > 1


def nearly_repeated_rows(seed):
    values, labels = workloads.duplicates(seed, 500, 90, 60)
    return values + 1e-7 * np.random.default_rng(seed).standard_normal(values.shape), labels


def huge_numbers(seed):
    values, labels = workloads.half_precision(seed, 300, 50)
    return values.astype(float) * 2.0**600, labels


def raw_table(seed):
    table, labels = workloads.raw_table(seed, 600)
    return pd.get_dummies(table).to_numpy(float), labels


def wide_with_unlike_units(seed):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((60, 240)) * 10.0 ** -(np.arange(240) / 3), np.arange(60) % 2


KINDS = {
    "repeated rows": lambda seed: workloads.duplicates(seed, 500, 90, 60),
    "nearly repeated rows": nearly_repeated_rows,
    "a thin margin": lambda seed: workloads.half_precision(seed, 600, 50),
    "huge numbers": huge_numbers,
    "ties": tied_rows,
    "unlike units": raw_table,
    "wide, with unlike units": wide_with_unlike_units,
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_floats_settle_the_margin(kind):
    values, labels = KINDS[kind](0)
    narrow_bracket(ArrayPoints(values), fractions(values), labels)


DEPENDENT_COLUMNS = {
    "dollars and cents": lambda table: (table.income * 100).round(),
    "a copy of the largest": lambda table: table.time,
    "a rounded quotient": lambda table: table.time / 1000,
    "an end, given the start and a duration": lambda table: table.time + 1000 * table.age,
    "a total": lambda table: table.bytes + table.income,
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", DEPENDENT_COLUMNS)
def test_a_large_dependent_column_costs_few_pivots(kind, monkeypatch):
    table, labels = workloads.raw_table(8, 1500)
    values = pd.get_dummies(table.assign(extra=DEPENDENT_COLUMNS[kind])).to_numpy(float)
    pivots, solve = count(), nearest_points._on_support

    def counted(*support):
        assert next(pivots) < 100
        return solve(*support)

    monkeypatch.setattr(nearest_points, "_on_support", counted)
    points, signs = ArrayPoints(values), np.where(labels, 1, -1).astype(np.int8)
    found = bracket_margin(points, signs, decide(points, signs))
    assert found.upper - found.lower <= found.lower / 10**9


def small_table(seed):
    """Three numbers, which all help to decide the class, and the indicators of two categories."""
    rng = np.random.default_rng(seed)
    levels = [np.identity(28)[rng.zipf(1.4, 350) % 28] for _ in range(2)]
    values = np.hstack([rng.random((350, 3)), *levels])
    scores = values @ np.append([3, -4, 5], rng.standard_normal(56))
    return values, scores > np.median(scores)


def scaled(values, *factors):
    return values * np.append(factors, np.ones(values.shape[1] - len(factors)))


def with_a_total_on_offsets(values, offset):
    parts = 1000 * (values[:, 1:3] + [offset, 2 * offset])
    return np.c_[1e-12 * values[:, 0], parts, parts.sum(axis=1), parts[:, 0] / 3, values[:, 3:]]


SCALES = {
    "one tiny column": lambda x: scaled(x, 1e-12),
    "several tiny columns": lambda x: scaled(x, 1e-30, 1e-28, 1e-17),
    "tiny and huge": lambda x: scaled(x, 1e-120, 1e100),
    "every column its own": lambda x: x * 10 ** np.random.default_rng(0).uniform(-30, 30, 59),
    "tiny, on an offset": lambda x: scaled(x, 1e-12) + np.identity(59)[0] / 1000,
    "tiny, beside a rounded quotient": lambda x: np.c_[scaled(x, 1e-20, 1e9), x[:, 1] * 1e9 / 3],
    "tiny, beside a total on offsets": lambda x: with_a_total_on_offsets(x, 1e6),
    "tiny, beside a total on huge offsets": lambda x: with_a_total_on_offsets(x, 1e9),
    "tiny, but not needed": lambda x: np.c_[x, 1e-30 * np.sin(np.arange(len(x)))],
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", SCALES)
def test_columns_of_any_scale_cost_few_steps(kind, steps):
    values, labels = small_table(0)
    values = SCALES[kind](values)
    narrow_bracket(ArrayPoints(values), fractions(values), labels)
    assert next(steps) < 100


@pytest.mark.slow
def test_a_tiny_column_of_decimals_or_without_an_intercept():
    values, labels = small_table(1)
    rows = np.array(fractions(scaled(values, 1e-15)), dtype=object)
    rows[:, 0] += Fraction(1, 1000)
    for given, intercept in ((rows, True), (scaled(values, 1e-15), False)):
        found = sep.max_margin(given, labels, intercept=intercept)
        assert found.upper - found.lower <= found.lower / 10**9


@pytest.mark.parametrize(("rows", "columns"), [(200, 80), (70, 200), (60, 400)])
def test_a_soft_margin_finds_the_support_of_embeddings(rows, columns, steps):
    values, labels = workloads.unit_length(0, rows, columns, 0)
    narrow_bracket(ArrayPoints(values), fractions(values), labels)
    assert next(steps) == 0


@pytest.mark.parametrize("size", [1.0, 2.0**-600, 2.0**600])
def test_dead_neurons_do_not_cause_the_other_columns_to_be_shrunk(size, monkeypatch):
    """The verdict's plane leans on them. One relation among the others comes from centring."""
    values, labels = workloads.layer_norm(0, 200, 60, 0)
    dead = 1e-32 * np.random.default_rng(0).standard_normal((200, 2))
    values = np.hstack([values, dead]) * size
    monkeypatch.setattr(margin_axes, "_related_columns", forbidden)
    narrow_bracket(ArrayPoints(values), fractions(values), labels)


@pytest.mark.parametrize("weights", [(3, -1, 2), (1, 0, 2)])
def test_weights_that_leave_the_hulls_give_no_bound(weights):
    points, signs = ArrayPoints(np.array([[2.0], [4.0], [1.0]])), np.int8([1, 1, -1])
    plane = decide(points, signs).plane
    search = margin._MarginSearch(points, signs, plane, Budget(), margin.TARGET_WIDTH)
    search.offer_hull_points(Fraction(0), np.arange(3), np.array(weights, dtype=object))
    assert search.upper >= Fraction(1, 4)


def test_rows_that_differ_only_in_a_small_column():
    """The large columns seem to be in general position, but two rows decide the margin."""
    values = np.random.default_rng(0).standard_normal((200, 50))
    values[1::2, 1:] = values[::2, 1:]
    values[:, 0] *= 1e-25
    narrow_bracket(ArrayPoints(values), fractions(values), values[:, 0] > 0)


def test_rows_that_recur_with_noise_do_not_crowd_the_working_set(monkeypatch):
    values, labels = workloads.duplicates(0, 2000, 100, 80)
    values = values + 0.01 * values.std(axis=0) * np.random.default_rng(0).normal(size=values.shape)
    sizes, close = [], interior_point._InteriorPoint.close

    def measured(solver, *given):
        sizes.append(len(solver.multipliers))
        close(solver, *given)

    monkeypatch.setattr(interior_point._InteriorPoint, "close", measured)
    found = sep.max_margin(values, labels)
    assert found.upper - found.lower <= found.lower / 10**9
    assert max(sizes) < 240


def test_the_search_stops_where_the_free_columns_separate(steps):
    rows, free = np.random.default_rng(0).standard_normal((2, 40, 3))
    signs, scores = np.sign(free[:, 0]), np.abs(free[:, 0])
    interior_point.solve_margin(rows, free, signs, np.arange(40), scores, 0.0, Budget())
    assert next(steps) < 25


def test_the_sparse_preconditioner_inverts_the_heavy_rows():
    rng = np.random.default_rng(0)
    penalties = np.append(np.full(5, 1e6), np.ones(60))
    rows = rng.standard_normal((65, 200)) * (rng.random((65, 200)) < 0.05) / 3
    rows *= np.sqrt(penalties)[:, None]
    precondition = sparse_margin._preconditioner(csr_array(rows), penalties)
    product = np.array([precondition(row) for row in np.identity(200) + rows.T @ rows])
    sizes = np.linalg.eigvals(product).real
    assert 0 < sizes.max() < 20 * sizes.min()


@pytest.mark.filterwarnings("error")
def test_the_sparse_search_ends_quietly_where_floats_overflow():
    values = csr_array(np.diag([1e300, 1e300, 1e-300, 1e-300]))
    with np.errstate(all="ignore"):
        assert not list(sparse_margin.approach_margin(values, np.int8([1, -1, 1, -1]), Budget()))


def test_a_plane_is_refined_where_an_offset_takes_its_digits():
    values, labels = workloads.half_precision(0, 150, 50)
    rows = [[x + Fraction(10**7, 3) for x in row] for row in fractions(values)]
    narrow_bracket(rational_points(np.array(rows, dtype=object)), rows, labels)


@pytest.mark.parametrize("intercept", [True, False])
def test_the_margin_after_wide_layers_reads_no_exact_features(intercept, monkeypatch):
    values = np.random.default_rng(0).standard_normal((70, 5))
    labels = np.linalg.norm(values, axis=1) > 2
    monkeypatch.setattr(FeaturePoints, "exact", forbidden)
    found = sep.max_margin(values, labels, layers=[200] * 3, seed=0, intercept=intercept)
    assert found.upper - found.lower <= found.lower / 10**9


@pytest.mark.parametrize("depth", [1, 2, 5])
@pytest.mark.parametrize("name", ["relu", "leaky", "linear"])
@pytest.mark.parametrize("size", [1e-200, 1e-8, 1.0, 1e12])
def test_precise_features_are_enclosed(size, name, depth, monkeypatch):
    monkeypatch.setattr("separability.features.networks.precise._NEURONS_AT_ONCE", 5)
    rng = np.random.default_rng(depth)
    rows = np.array(fractions(rng.standard_normal((6, 12)) * size), dtype=object) / 3
    activation = named_activation(name, Fraction(1, 10))
    layers = [
        LayerWeights(
            rng.standard_normal((12, 12)), rng.random(12) * size, Fraction(2, 7), activation
        )
        for _ in range(depth)
    ]
    # The first row's sums cancel in the last layer, so that the last rounding hides no error.
    linear = LayerWeights(layers[-1].weights, np.zeros(12), activation=named_activation("linear"))
    sums = FeaturePoints(rational_points(rows), [*layers[:-1], linear]).floats(slice(1))[0]
    layers[-1].biases[:] = -sums
    features = FeaturePoints(rational_points(rows), layers)
    view = Signed(features.take(np.array([4, 0, 2, 5])), np.array([1, -1, 1, -1], np.int8))
    precise, true = view.precise(np.arange(3)), view.exact(np.arange(3)).fractions()
    assert precise.exact(np.arange(3)).fractions() == true
    values = np.array(fractions(precise.floats(slice(None))))
    radii = np.array(fractions([precise.error_by_column()]))
    assert (abs(values - true) <= Fraction(precise.relative_error) * abs(values) + radii).all()
    assert size != 1 or (precise.error_by_column() < features.error_by_column() / 1e4).all()


@pytest.mark.parametrize(
    ("weight", "name"), [(1e40, "relu"), (Fraction(1, 3), "relu"), (1.0, "step")]
)
def test_other_networks_keep_their_ordinary_floats(weight, name):
    layer = LayerWeights.from_numbers([[weight]], [0.5], Fraction(1), named_activation(name))
    features = FeaturePoints(ArrayPoints(np.array([[1.0], [2.0]])), [layer])
    assert features.precise(np.arange(2)).absolute_error == features.absolute_error


@pytest.mark.parametrize("name", ["tanh", "gelu"])
def test_precise_smooth_features_are_enclosed(name):
    rng = np.random.default_rng(0)
    activation = named_activation(name)
    layers = [LayerWeights(rng.standard_normal((40, 40)), rng.random(40), 0.2, activation)] * 2
    features = rounded(FeaturePoints(ArrayPoints(rng.random((3, 40))), layers), 200, Budget())
    precise = features.precise(np.arange(2))
    values = np.array(fractions(precise.floats(slice(None))))
    misses = abs(values - features.exact(np.arange(2)).fractions()).astype(float)
    assert (misses <= precise.relative_error * abs(values) + precise.absolute_error).all()
    assert (precise.absolute_error < features.absolute_error / 20).all()


def test_doubtful_sides_after_a_network_are_settled_by_precise_features(monkeypatch):
    rng = np.random.default_rng(0)
    layers = [LayerWeights(rng.standard_normal((64, 64)), rng.random(64), 0.2)] * 3
    features = FeaturePoints(ArrayPoints(np.tile(rng.random(64), (10, 1))), layers)
    normal = tuple(map(Fraction, rng.standard_normal(64)))
    height = dot(normal, features.exact(np.arange(1)).fractions()[0])
    monkeypatch.setattr(FeaturePoints, "exact", forbidden)
    for side in (1, -1):
        plane = Plane.from_exact(sep.Hyperplane(normal, side * Fraction(1, 10**12) - height))
        assert separates(features, np.ones(10, np.int8), plane, Budget()) == (side > 0)


def test_of_rows_that_are_alike_the_lowest_is_kept():
    rng = np.random.default_rng(0)
    values = np.tile(rng.standard_normal((20, 60)), (5, 1)) + 1e-9 * rng.random((100, 60))
    kept = unlike_rows(ArrayPoints(values), np.arange(100), -np.arange(100.0))
    assert kept.tolist() == list(range(99, 79, -1))


class _FewChecks(Budget):
    """A time limit that runs out at a chosen check."""

    def __init__(self, checks):
        super().__init__(1e9)
        self.checks = checks

    def check(self, note=None):
        self.checks -= 1
        if self.checks < 0:
            self._deadline = 0.0
        super().check(note)


@pytest.mark.parametrize("checks", [0, 1, 3, 8])
def test_a_time_limit_stops_the_enclosures_of_a_margin(checks, monkeypatch):
    """The features' error bounds are made useless, so that every row needs its enclosure."""
    monkeypatch.undo()
    rng = np.random.default_rng(0)
    layer = LayerWeights(rng.standard_normal((12, 3)), rng.random(12), 1, named_activation("tanh"))
    features = FeaturePoints(ArrayPoints(rng.standard_normal((10, 3))), [layer])
    signs = np.resize(np.int8([1, -1]), 10)
    verdict = decide(features, signs)
    true = bracket_margin(features, signs, verdict)
    features = features.first(12)  # forgets the enclosures
    features.absolute_error = np.full(12, np.inf)
    budget, late_rows, enclose = _FewChecks(checks), set(), FeaturePoints.enclose

    def watched(self, rows, bits, given):
        if given is not budget:
            late_rows.update(rows.tolist())
        return enclose(self, rows, bits, given)

    monkeypatch.setattr(FeaturePoints, "enclose", watched)
    found = bracket_margin(features, signs, verdict, budget)
    assert "time limit" in found.limit
    assert len(late_rows) <= 2
    assert found.lower <= true.upper
    assert true.lower <= found.upper
