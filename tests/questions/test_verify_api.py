from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import separability as sep

SQUARE = [[0, 0], [0, 1], [1, 0], [1, 1]]
AND, XOR = [0, 0, 0, 1], [0, 1, 1, 0]
LINE, THREE = [[0], [1], [3], [4], [7], [8]], ["low", "low", "mid", "mid", "top", "top"]


def score(plane, row):
    return sum(a * Fraction(x) for a, x in zip(plane.normal, row, strict=True)) + plane.offset


def saved_and_checked(result, X, y, folder):
    result.certificate().save(folder / "proof.json")
    certificate = sep.load_certificate(folder / "proof.json")
    sep.check(certificate, X, y)
    return certificate


@pytest.mark.parametrize(
    "container",
    [
        list,
        np.array,
        lambda rows: np.array(rows, np.float32),
        lambda rows: np.array(rows, bool),
        lambda rows: pd.DataFrame(rows, columns=["a", "b"]),
        sparse.csr_matrix,
        lambda rows: [[Fraction(x, 3) for x in row] for row in rows],
        lambda rows: [[Decimal(x) / 10 for x in row] for row in rows],
        lambda rows: np.array(rows) + 2**60,
    ],
)
@pytest.mark.parametrize(("labels", "verdict"), [(AND, "separable"), (XOR, "inseparable")])
def test_every_container_gives_a_checked_verdict(container, labels, verdict, tmp_path):
    X = container(SQUARE)
    result = sep.verify(X, labels)
    assert (result.verdict, result.rows, result.columns) == (verdict, 4, 2)
    assert saved_and_checked(result, X, labels, tmp_path).verdict == verdict


@pytest.mark.parametrize("engine", ["auto", "active-set", "highs", "cvxpy"])
def test_every_engine_agrees(engine):
    assert sep.verify(SQUARE, AND, engine=engine).verdict == "separable"
    assert sep.verify(SQUARE, XOR, engine=engine).overlap_rows == (0, 1, 2, 3)


@pytest.mark.parametrize(
    ("labels", "given", "positive"),
    [
        ([9, 9, 9, 10], {}, 10),
        (["b", "b", "b", "a"], {}, "b"),
        ([False, False, False, True], {}, True),
        (AND, {"positive": 0}, 0),
        (AND, {"negative": 1}, 0),
    ],
)
def test_the_hyperplane_is_positive_on_the_positive_class(labels, given, positive):
    result = sep.verify(SQUARE, labels, **given)
    assert result.positive == positive
    assert [score(result.hyperplane, row) > 0 for row in SQUARE] == [y == positive for y in labels]


def test_rows_count_the_input_when_a_class_is_left_out(tmp_path):
    X, y = [[9], [0], [9], [1], [2]], ["c", "a", "c", "b", "a"]
    result = sep.verify(X, y, positive="b", negative="a")
    assert (result.rows, result.overlap_rows) == (3, (1, 3, 4))
    assert sorted(saved_and_checked(result, X, y, tmp_path).claim.evidence.rows) == [1, 3, 4]
    margin = sep.max_margin(X, y, positive="c", negative="b")
    assert 3 in margin.support_rows
    saved_and_checked(margin, X, y, tmp_path)


def test_the_margin_is_bracketed(tmp_path):
    margin = sep.max_margin(SQUARE, AND)
    assert margin.lower**2 <= Fraction(1, 8) <= margin.upper**2
    assert margin.upper - margin.lower <= margin.lower / 10**9
    assert margin.support_rows == (1, 2, 3)
    claim = saved_and_checked(margin, SQUARE, AND, tmp_path).claim
    assert (claim.margin.lower, claim.margin.upper) == (margin.lower, margin.upper)
    assert sep.verify(SQUARE, AND).margin is None
    assert sep.verify(SQUARE, AND, margin=True).margin.lower == margin.lower


def test_inseparable_data_has_margin_zero():
    margin = sep.max_margin(SQUARE, XOR)
    assert (margin.lower, margin.upper, margin.hyperplane) == (0, 0, None)
    assert margin.certificate().verdict == "inseparable"


def test_no_time_claims_nothing():
    result = sep.verify(SQUARE, AND, time_limit=0)
    assert (result.verdict, result.hyperplane, result.overlap_rows) == ("undecided", None, ())
    with pytest.raises(sep.LimitReached, match="time limit"):
        result.certificate()
    margin = sep.max_margin(SQUARE, AND, time_limit=0)
    assert margin.verdict == "undecided"
    assert margin.lower**2 <= Fraction(1, 8) <= margin.upper**2


def test_a_result_is_no_boolean():
    with pytest.raises(TypeError, match="three outcomes"):
        bool(sep.verify(SQUARE, XOR))


def test_several_classes(tmp_path):
    result = sep.verify(LINE, THREE, margin=True)
    assert (result.verdict, result.classes) == ("separable", ("low", "mid", "top"))
    assert [each.verdict == "separable" for each in result.one_vs_rest] == [True, False, True]
    for pair, margin in zip(result.pairs, [1, 3, 1.5], strict=True):
        assert pair.margin.lower <= margin <= pair.margin.upper
    for row, label in zip(LINE, THREE, strict=True):
        scores = [score(plane, row) for plane in result.scores]
        assert result.classes[scores.index(max(scores))] == label
    for each in (result, *result.pairs, *result.one_vs_rest):
        assert saved_and_checked(each, LINE, THREE, tmp_path).verdict == each.verdict


@pytest.mark.parametrize("activation", ["relu", "leaky", "step", "linear"])
@pytest.mark.parametrize("labels", [[*XOR, 0], [*XOR, 2]])
def test_networks_are_decided_on_their_true_features(activation, labels, tmp_path):
    network = sep.random_network(2, 30, 2, max_bias=1, activation=activation, seed=7)
    X = [*SQUARE, [2, 2]]
    result = sep.verify(X, labels, network=network, margin=True)
    assert result.verdict == ("inseparable" if activation == "linear" else "separable")
    assert saved_and_checked(result, X, labels, tmp_path).network == network


def test_a_file_keeps_its_decimals(tmp_path):
    path = tmp_path / "line.csv"
    path.write_text("kind,x,y\na,0.1,0.7\nb,0.2,0.5\na,0.3,0.3\n")
    result = sep.verify(path, "kind")
    assert result.verdict == "inseparable"
    sep.check(result.certificate(), path)
    with pytest.warns(UserWarning, match="so thin"):
        doubles = sep.max_margin([[0.1, 0.7], [0.2, 0.5], [0.3, 0.3]], ["a", "b", "a"])
    assert doubles.verdict == "separable"


@pytest.mark.parametrize(("X", "y"), [(SQUARE, XOR), ([*SQUARE[:3], [1, 2]], AND), (LINE, THREE)])
def test_a_certificate_fits_no_other_data(X, y):
    with pytest.raises(sep.InvalidCertificate):
        sep.check(sep.verify(SQUARE, AND).certificate(), X, y)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sep.verify([[0], [np.nan]], [0, 1]), "row 1"),
        (lambda: sep.verify([[0], [np.inf]], [0, 1]), "row 1"),
        (lambda: sep.verify([], []), "no rows"),
        (lambda: sep.verify(SQUARE, [1, 1, 1, 1]), "class"),
        (lambda: sep.verify([[0, 1], [2]], [0, 1]), "row 1"),
        (lambda: sep.verify(SQUARE, [0, 1]), "4 rows"),
        (lambda: sep.verify(SQUARE), "labels are missing"),
        (lambda: sep.verify(SQUARE, AND, positive=2), "label 2"),
        (lambda: sep.verify(SQUARE, AND, engine="svm"), "no engine"),
        (lambda: sep.verify(SQUARE, AND, time_limit=-1), "time limit"),
        (lambda: sep.verify(SQUARE, AND, network=[[1, 0]]), "load_network"),
        (lambda: sep.verify(LINE, THREE, network=sep.Network([([[1, 2]], [0])])), "2 columns"),
        (lambda: sep.verify(np.arange(300)[:, None], np.arange(300)), "300 values"),
        (lambda: sep.max_margin(LINE, THREE), "positive="),
        (lambda: sep.check({}, SQUARE, AND), "expected a certificate"),
        (lambda: sep.load_certificate("absent.json"), "cannot be read"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(sep.InputError, match=message):
        call()
