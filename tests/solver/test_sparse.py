"""Sparse and one-hot data: verdicts whose certificates check, and the proofs behind them."""

from fractions import Fraction

import numpy as np
import pytest
from scipy.sparse import csr_array, hstack, vstack

import separability as sep
from separability.points import ArrayPoints, dense, rational_points
from separability.points.transforms import centred
from separability.solver import ladder, margin, overlaps, sparse_search
from separability.solver.gram import upper_gram
from separability.solver.prove.lifting import lifted_weights
from separability.solver.prove.sparse_overlap import has_positive_balance, unproved_dependences
from separability.support.budget import Budget
from tests import workloads
from tests.solver.support import confirm, fractions


@pytest.fixture
def sparsely(monkeypatch):
    """Small data takes the path of large data, and no dense search may step in."""
    for name in "DENSE_COLUMNS", "DENSE_ENTRIES", "FEW_ROWS":
        monkeypatch.setattr(sparse_search, name, 0)
    monkeypatch.setattr(ladder, "_decide_densely", lambda *_, **__: pytest.fail("dense"))
    monkeypatch.setattr(overlaps, "deferred_overlap", lambda *_: pytest.fail("slow weights"))


def levels(seed, noise, rows=1500, sizes=(60, 60, 60)):
    """Two numbers, three text columns, and a number that is a property of the first's level."""
    rng = np.random.default_rng(seed)
    codes = [rng.integers(size, size=rows) for size in sizes]
    numbers = np.column_stack([rng.standard_normal((rows, 2)), rng.random(sizes[0])[codes[0]]])
    hot = [csr_array((np.ones(rows), (np.arange(rows), code))) for code in codes]
    X = hstack([csr_array(numbers), *hot], format="csr")
    scores = X @ rng.standard_normal(X.shape[1]) + noise * rng.logistic(size=rows)
    return X, scores > np.median(scores)


def checked(X, y, **options):
    result = sep.verify(X, y, **options)
    certificate = result.certificate()
    sep.check(certificate, X, y)
    return result, certificate.claim


@pytest.mark.usefixtures("sparsely")
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("noise", "verdict"), [(0, "separable"), (1, "inseparable")])
def test_several_text_columns(noise, verdict, intercept):
    assert checked(*levels(1, noise), intercept=intercept)[0].verdict == verdict


@pytest.mark.usefixtures("sparsely")
@pytest.mark.parametrize("seed", [0, 1])
def test_an_overlap_of_words_has_few_rows_and_short_weights(seed):
    X, y = workloads.words(seed, rows=3000, vocabulary=200, length=10, noise=0.05)
    result, claim = checked(X, y)
    assert result.verdict == "inseparable"
    assert set(claim.evidence.rows) <= set(result.overlap_rows)
    assert len(claim.evidence.rows) <= 202
    # At a vertex, each row would add some 55 bits.
    assert max(w.denominator.bit_length() for w in claim.evidence.weights) < 20 * 202


@pytest.mark.usefixtures("sparsely")
def test_a_timestamp_beside_text_columns():
    X, y = levels(2, 1)
    seconds = 1.7e9 + 60 * np.random.default_rng(0).integers(500, size=(len(y), 1))
    assert checked(hstack([csr_array(seconds), X], format="csr"), y)[0].verdict == "inseparable"


@pytest.mark.usefixtures("sparsely")
def test_an_overlap_outlives_changes_to_the_matrix():
    X, y = levels(1, 1)
    signs, before = np.where(y, 1, -1).astype(np.int8), X.toarray()
    verdict = ladder.decide(ArrayPoints(X), signs)
    X.data[:] = np.arange(X.nnz)
    assert confirm(fractions(before), signs, verdict) == "inseparable"


@pytest.mark.parametrize("seed", range(3))
def test_a_balance_of_nearly_equal_rows_has_exact_weights_on_few(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((12, 3))
    X[1], X[2] = np.nextafter(X[0], 9), 1e-100 * X[2]
    X[-1] = -X[:-1].sum(axis=0)
    found = overlaps.prove_multipliers(ArrayPoints(csr_array(X)), np.ones(12), Budget())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(overlaps, "lifted_weights", lambda *_: None)
        overlap = found.weights(Budget())
    assert len(overlap.rows) <= 4
    assert min(overlap.weights) > 0
    assert sum(overlap.weights) == 1
    assert not np.dot(overlap.weights, fractions(X[list(overlap.rows)])).any()


@pytest.mark.usefixtures("sparsely")
def test_a_last_row_of_zeros_is_data_unless_a_reduction_put_it_there(monkeypatch):
    offsets, rows = [], sparse_search.SparseRows
    monkeypatch.setattr(
        sparse_search, "SparseRows", lambda *given: offsets.append(given[2]) or rows(*given)
    )
    X, y = csr_array(np.vstack([np.identity(5), np.zeros(5)])), [1, 1, 1, 1, 1, 0]
    assert checked(X, y)[0].verdict == "separable"
    assert checked(X[:-1], y[1:], intercept=False)[0].verdict == "separable"
    assert offsets == [True, False]


def test_centred_points_are_within_their_error_bounds():
    numbers = [[2000 + Fraction(k, 3), Fraction(k - 2)] for k in range(5)]
    for points in (rational_points(np.array(numbers), sparse=form) for form in (True, False)):
        moved, rows = centred(points), np.arange(5)
        exact, floats = moved.exact(rows).fractions(), dense(moved.floats(rows))
        assert exact == [[a - 2000, b] for a, b in numbers]
        radii = moved.relative_error * np.abs(floats) + moved.absolute_error
        for x, v, radius in zip(np.ravel(exact), floats.flat, radii.flat, strict=True):
            assert abs(x - Fraction(v)) <= Fraction(radius)


def test_the_margin_of_text_with_near_duplicates(monkeypatch):
    monkeypatch.setattr(margin, "give_up_unless_small", lambda *_: pytest.fail("not narrow"))
    X, y = workloads.words(0, rows=600, vocabulary=2000)
    twins = X[:5].copy()
    twins.data[twins.indptr[1:] - 1] *= 1.1
    X, y = vstack([X, twins], format="csr"), [*y, *(1 - y[:5])]
    found = checked(X, y, margin=True)[0].margin
    assert found.upper - found.lower <= found.lower / 10**9


@pytest.mark.parametrize(("mean", "spread"), [(5e4, 2e4), (1.7e9, 1e7)])
def test_the_margin_of_levels_beside_large_numbers(mean, spread, monkeypatch):
    monkeypatch.setattr(margin, "give_up_unless_small", lambda *_: pytest.fail("not narrow"))
    rng = np.random.default_rng(0)
    hot = csr_array((np.ones(900), (np.arange(900), rng.integers(400, size=900))))
    numbers = rng.standard_normal(900)
    y = hot @ rng.standard_normal(hot.shape[1]) + numbers > 0
    X = hstack([csr_array(mean + spread * numbers[:, None]), hot], format="csr")
    found = checked(X, y, margin=True)[0].margin
    assert found.upper - found.lower <= found.lower / 10**9


def test_postcodes_overlap_on_the_frequent_levels():
    result, _ = checked(*workloads.postcodes(3, rows=6000, levels=3000))
    assert result.verdict == "inseparable"
    assert len(result.overlap_rows) < 40


def test_identical_sparse_rows_are_the_overlap():
    X, y = workloads.words(0, rows=1000, vocabulary=2000)
    result, _ = checked(X[[*range(1000), 17]], [*y, 1 - y[17]])
    assert result.overlap_rows == (17, 1000)


def test_an_overlap_beyond_the_limit_is_undecided_with_advice_that_a_table_can_follow(monkeypatch):
    monkeypatch.setattr(overlaps, "MAX_SPARSE_PROOF_COLUMNS", 50)
    for name in "DENSE_COLUMNS", "FEW_ROWS", "MAX_FALLBACK_COLUMNS", "MAX_FALLBACK_ENTRIES":
        monkeypatch.setattr(sparse_search, name, 0)
    result = sep.verify(*levels(0, 1))
    assert result.verdict == "undecided"
    assert "merge rare levels" in result.reason


@pytest.mark.parametrize("share", [0.01, 0.3, 1.0])
def test_the_gram_matrix_of_any_pattern(share):
    rng = np.random.default_rng(0)
    values = rng.integers(1, 9, (700, 6, 30)) * (rng.random((700, 6, 30)) < share)
    values *= rng.random((700, 6, 1)).argsort(axis=1) < 2
    values = values.reshape(700, -1).astype(float)
    assert (np.triu(upper_gram(csr_array(values), Budget())) == np.triu(values.T @ values)).all()


def proves(rows, guess, relative=0.0, absolute=0.0):
    values = csr_array(np.array(rows, float))
    errors = np.full(values.shape[1], absolute)
    return has_positive_balance(values, relative, errors, np.array(guess, float), Budget())


def separated(rows, direction):
    products = [sum(Fraction(x) * w for x, w in zip(row, direction, strict=True)) for row in rows]
    return min(products) >= 0 and max(products) > 0


def test_a_rough_guess_proves_a_balance():
    assert proves([[1, 0], [0, 1], [-1, -1]], [1, 1.1, 0.9])


def test_a_guess_with_a_large_residual_proves_nothing():
    rows = [[1, 0], [-1, 0], [0, 1]]
    assert separated(rows, [0, 1])
    assert not proves(rows, [1, 1, 1e-3])


def test_the_balance_covers_the_rounding_of_the_residual():
    assert separated(rows := [[1, 1], [0, 1], [-1, -1]], [-1, 1])
    assert not proves(rows, [1, 2.0**-60, 1])


@pytest.mark.parametrize("errors", [{"relative": 0.01}, {"absolute": 0.01}])
def test_the_balance_covers_the_whole_enclosure(errors):
    rows, guess = [[1, 1.004], [1, 0.996], [-1, -1]], [1, 1, 2]
    assert proves(rows, guess)
    assert separated([*rows[:2], [-1, -0.995]], [-Fraction(996, 1000) + Fraction(1, 9999), 1])
    assert not proves(rows, guess, **errors)


def test_the_balance_covers_the_rounding_of_the_gram_matrix():
    """The second column is three times the first but for rounding, which separates the rows."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal(4000)
    x = x[[Fraction(3 * v) > 3 * Fraction(v) for v in x]]
    for part in np.array_split(x, 40):
        rows = np.column_stack([part, 3 * part])
        guess = np.where(part > 0, -part[part < 0].sum(), part[part > 0].sum())
        assert separated(rows.tolist(), [-3, 1])
        assert not proves(rows, guess)


def test_a_wrong_factor_proves_nothing(monkeypatch):
    monkeypatch.setattr("separability.solver.prove.sparse_overlap.factorise", lambda *_: True)
    assert separated(rows := [[1, 1], [-1, -0.999]], [-1, 1])
    assert not proves(rows, [1, 1])


def test_a_dependence_must_be_exact():
    guess = {2: {0: -1.0, 1: -1.0, 2: 1.0}}
    tenths = [
        [Fraction(a, 10), Fraction(b, 10), Fraction(a + b, 10)] for a, b in [(1, 2), (1, 0), (0, 7)]
    ]
    exact = rational_points(np.array(tenths, dtype=object), sparse=True)
    assert unproved_dependences(exact, guess, Budget()) == []
    doubles = ArrayPoints(
        csr_array(np.array([[0.1, 0.2, 0.1 + 0.2], [0.1, 0, 0.1], [0, 0.7, 0.7]]))
    )
    assert unproved_dependences(doubles, guess, Budget()) == [2]


def test_two_columns_cannot_each_follow_from_the_other():
    points = ArrayPoints(csr_array(np.ones((2, 2))))
    guesses = {0: {0: 1.0, 1: -1.0}, 1: {0: -1.0, 1: 1.0}}
    assert unproved_dependences(points, guesses, Budget()) == [0, 1]


def test_lifted_weights_are_checked_exactly():
    one = Fraction(1)
    assert lifted_weights([{0: one / 3}, {0: -one}], [0], Budget()) == [3, 1]
    assert lifted_weights([{0: one}, {0: one}], [0], Budget()) is None
    assert lifted_weights([{0: one}, {0: -one, 1: one}], [0], Budget()) is None
