import json
from fractions import Fraction
from itertools import combinations_with_replacement, product
from math import prod

import numpy as np
import pytest
from scipy import sparse

import separability as sep
from separability.evidence.maps import Polynomial
from separability.features.polynomial import PolynomialPoints
from separability.points import ArrayPoints, rational_points
from separability.support import limits
from tests.cli.running import run

SQUARE, XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]


def monomials(row, degree):
    sizes = range(1, degree + 1)
    return [prod(each) for size in sizes for each in combinations_with_replacement(row, size)]


def stored(result):
    return json.loads(json.dumps(result.certificate().to_json()))


def confirmed(result, X, y):
    sep.check(sep.Certificate.from_json(stored(result)), X, y)
    return result


class Blurred(ArrayPoints):
    """Doubles that are as far from the true entries as their error allows."""

    absolute_error = 1e-6

    def exact(self, rows, columns=None):
        true = [[Fraction(x) + Fraction(1e-6) for x in row] for row in self.values]
        return rational_points(np.array(true, object)).exact(rows, columns)


def samples():
    random = np.random.default_rng(0)
    thirds = [[Fraction(int(x), 3000) for x in row] for row in random.integers(1, 9999, (60, 2))]
    yield ArrayPoints(random.standard_normal((60, 3)))
    yield rational_points(np.array(thirds, object))
    yield ArrayPoints(random.random((9, 2)) * [1e-170, 1e60])
    yield Blurred(random.random((9, 2)) * [1e-9, 5])
    yield Blurred(random.random((9, 2)) * [5, 1e-9])


@pytest.mark.parametrize("base", list(samples()))
def test_the_error_bound_covers_the_true_monomials(base):
    points, rows = PolynomialPoints(base, Polynomial(4)), np.arange(base.shape[0])
    true = [monomials(row, 4) for row in base.exact(rows).fractions()]
    assert points.exact(rows).fractions() == true
    assert points.relative_error < 1e-14
    for exact, doubles in zip(true, points.floats(rows), strict=True):
        for x, v, error in zip(exact, map(Fraction, doubles), points.absolute_error, strict=True):
            assert abs(x - v) <= Fraction(points.relative_error) * abs(v) + Fraction(error)


@pytest.mark.parametrize("count", [2, 3, 6, 13])
@pytest.mark.parametrize(
    ("start", "step"), [(0, 1), (2001, 1), (Fraction(1, 7), Fraction(1, 10**30))]
)
def test_alternating_points_need_one_degree_for_each_change(count, start, step):
    X, y = [[start + i * step] for i in range(count)], [i % 2 for i in range(count)]
    result = confirmed(sep.verify(X, y, degree="auto"), X, y)
    assert (result.verdict, result.degree) == ("separable", count - 1)
    if count > 2:
        assert confirmed(sep.verify(X, y, degree=count - 2), X, y).verdict == "inseparable"


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_parity_needs_every_variable(container):
    rows = np.array(list(product([0, 1], repeat=4)))
    X, y = container(rows), rows.sum(axis=1) % 2
    assert confirmed(sep.verify(X, y, degree="auto", margin=True), X, y).degree == 4


def test_products_are_exact_where_rounded_ones_would_separate():
    X = [[Fraction(k, 10), Fraction(k, 10) ** 2] for k in (1, 2, 3, 4, 5, 6)]  # on a parabola
    y = [0, 1, 0, 1, 0, 1]
    assert confirmed(sep.verify(X, y, degree=2), X, y).verdict == "inseparable"


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_any_question_agrees_with_its_monomials_as_data(seed):
    random = np.random.default_rng(seed)
    X, y = random.integers(-4, 5, (12, 2)).tolist(), np.arange(12) % (2 + seed % 2)
    options = {"intercept": seed % 3 > 0}
    least = confirmed(sep.verify(X, y, degree="auto", **options), X, y)
    for degree in range(1, 5):
        expected = sep.verify([monomials(row, degree) for row in X], y, **options).verdict
        assert confirmed(sep.verify(X, y, degree=degree, **options), X, y).verdict == expected
        assert (expected == "separable") == (degree >= (least.degree or 99))


@pytest.mark.parametrize("y", [[0, 1, 0, 1], [0, 1, 2, 1]])
def test_identical_rows_end_the_search(y):
    X = [[5], [1], [2], [5]]
    result = confirmed(sep.verify(X, y, degree="auto"), X, y)
    assert (result.verdict, result.degree, result.overlap_rows) == ("inseparable", None, (0, 3))
    assert "at every degree" in result.headline()


def test_a_row_of_zeros_ends_the_search_through_the_origin():
    result = confirmed(sep.verify(SQUARE, XOR, degree="auto", intercept=False), SQUARE, XOR)
    assert (result.verdict, result.overlap_rows) == ("inseparable", (0,))


def test_a_search_that_meets_the_limit_says_what_it_knows(monkeypatch):
    monkeypatch.setattr(limits, "DEGREE", 2)
    result = sep.verify([[0], [1], [2], [3]], [0, 1, 0, 1], degree="auto")
    assert (result.verdict, result.degree) == ("undecided", None)
    assert result.reason.startswith("no degree up to 2 separates")
    with pytest.raises(sep.LimitReached):
        result.certificate()


@pytest.mark.parametrize("degree", [0, -1, 101, 10**30, 2.0, True, "least"])
def test_a_bad_degree_is_refused_before_reading(degree):
    with pytest.raises(sep.InputError, match="degree is"):
        sep.verify("absent.csv", degree=degree)


def test_too_many_monomials_are_refused():
    with pytest.raises(sep.InputError, match="100,000 monomials"):
        sep.verify(np.eye(100), np.arange(100) % 2, degree=5)


def test_forged_least_degrees_are_rejected():
    X, y = [[0], [1], [2], [3]], [0, 1, 1, 0]
    honest, cubic = stored(sep.verify(X, y, degree="auto")), stored(sep.verify(X, y, degree=3))
    origin = stored(sep.verify(X, y, intercept=False))
    separator = {"hyperplane": honest["hyperplane"]}
    for change in (
        {"maps": cubic["maps"], "hyperplane": cubic["hyperplane"]},
        {"maps": [{"kind": "polynomial", "degree": 1}]},
        {"maps": [{"kind": "polynomial", "degree": 10**9}]},
        {"maps": honest["maps"] * 2},
        {"maps": []},
        {"one_degree_less": separator},
        {"one_degree_less": {"intercept": False, "overlap": origin["overlap"]}},
        {"format": 1},
    ):
        with pytest.raises(sep.InvalidCertificate):
            sep.check(sep.Certificate.from_json(honest | change), X, y)


def test_the_command_proves_the_least_degree(tmp_path):
    data, proof = tmp_path / "xor.csv", tmp_path / "proof.json"
    data.write_text("a,b,y\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n")
    assert run("verify", data, "--degree", "auto", "--json").json["degree"] == 2
    assert "[a*b]" in run("verify", data, "--degree", "auto", "--certificate", proof).out
    assert "least degree that separates is 2" in run("check", proof, data).out
    assert run("verify", data, "--degree", "two").status == 2
