"""Python gets what the command gets."""

import dataclasses
import inspect
import json
import warnings
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

import separability as sep
from separability.cli.options import DataOptions, NetworkOptions
from tests.cli.running import run

SQUARE, AND = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, 1]
WEIGHTS = (1, 1, 2, 2, 3, 4, 5)


def separates(plane, X, y):
    normal, offset = list(map(Fraction, plane["normal"])), Fraction(plane["offset"])
    scores = [sum(a * Fraction(x) for a, x in zip(normal, row, strict=True)) + offset for row in X]
    return all(score and (score > 0) == label for score, label in zip(scores, y, strict=True))


@pytest.mark.parametrize("function", [sep.verify, sep.max_margin])
def test_every_flag_is_a_typed_keyword(function):
    parameters = inspect.signature(function).parameters
    flags = [
        each.name for group in (DataOptions, NetworkOptions) for each in dataclasses.fields(group)
    ]
    assert set(flags) <= set(parameters)
    assert all(p.kind != p.VAR_KEYWORD and p.annotation != p.empty for p in parameters.values())
    with pytest.raises(TypeError, match="widht"):
        function(SQUARE, AND, widht=3)


@pytest.mark.parametrize(
    ("file", "flags", "keywords"),
    [
        ("parts", "", {}),
        ("parts", "--drop width --no-intercept", {"drop": ["width"], "intercept": False}),
        ("parts", "--layers 9,7 --seed 3", {"layers": [9, 7], "seed": 3}),
        ("grades", "--degree 2", {"degree": 2}),
    ],
)
def test_the_json_is_the_commands(file, flags, keywords):
    path = f"examples/{file}.csv"
    printed = run("verify", path, "--json", *flags.split()).json
    assert {"file": path, **sep.verify(path, margin=True, **keywords).to_json()} == printed


def test_a_message_names_the_callers_own_option(tmp_path):
    (path := tmp_path / "holes.csv").write_text("a,b,y\n1,2,0\n,3,1\n4,5,1\n")
    assert "--missing drop-rows" in run("verify", path).err
    with pytest.raises(sep.SeparabilityError, match="missing='drop-rows'") as refusal:
        sep.verify(path)
    assert " --" not in str(refusal.value)
    assert sep.verify(path, missing="drop-rows").rows == 2


def test_results_are_frozen_and_brief():
    X = np.random.default_rng(0).standard_normal((30, 384))
    two, three = sep.verify(X, np.arange(30) % 2, margin=True), sep.verify(X, np.arange(30) % 3)
    for each in (two, two.margin, two.hyperplane, three):
        assert len(repr(each)) < 120
        with pytest.raises(dataclasses.FrozenInstanceError):
            each.verdict = "inseparable"
    normal, offset = two.hyperplane.to_numpy()
    distances = (X @ normal + offset) / np.linalg.norm(normal)
    assert np.abs(distances).min() == pytest.approx(float(two.margin))
    assert two.table.margin_lower[0] == pytest.approx(float(two.margin))
    assert list(three.table.question) == ["all-classes", *["pair"] * 3, *["one-vs-rest"] * 3]


@pytest.mark.parametrize("flag", ["--margin", "--no-margin"])
def test_a_truth_table_gets_small_whole_weights(flag, tmp_path):
    data, proof = "tests/inputs/truth_table.csv", tmp_path / "proof.json"
    printed = run("verify", data, "--label", "f", flag, "--json", "--certificate", proof).json[
        "hyperplane"
    ]
    assert sorted(map(int, printed["normal"])) == list(WEIGHTS)
    assert json.loads(proof.read_text())["hyperplane"] == printed
    assert run("check", proof, data).status == 0
    assert f"{printed['normal'][-1]} [x7] > " in run("verify", data, "--label", "f", flag).out


@pytest.mark.parametrize("seed", range(12))
def test_short_hyperplanes_separate_and_leave_the_margin_whole(seed):
    random = np.random.default_rng(seed)
    X = np.array(list(product([0, 1], repeat=6))) if seed % 2 else random.random((40, 6))
    weights = random.integers(1, 9, 6)
    y = X @ weights > weights.sum() // 2
    for result in (plain := sep.verify(X, y), plain.with_margin()):
        plane = result.to_json()["hyperplane"]
        assert separates(plane, X.tolist(), y)
        assert max(map(len, plane["normal"])) <= 2
        sep.check(result.certificate(), X, y)


def test_a_thin_separator_stays_long_and_true():
    X, y = [[0, 0], [3, 1], [1, Fraction(1, 3) + Fraction(1, 10**30)]], [0, 0, 1]
    X, y = [*X, [2, Fraction(2, 3) + Fraction(1, 10**30)]], [*y, 1]
    assert separates(sep.verify(X, y).to_json()["hyperplane"], X, y)


def test_the_hyperplane_outlives_a_change_to_the_array():
    X = np.array([[0.0], [1.0]])
    result = sep.verify(X, [0, 1])
    X += 100
    assert separates(result.to_json()["hyperplane"], [[0], [1]], [0, 1])


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("margin", [False, True])
def test_a_separation_that_rests_on_rounding_names_its_columns(classes, margin):
    random = np.random.default_rng(1)
    X = random.random((4 if classes == 2 else 6, 2))
    X = np.column_stack([X, X[:, 0] + X[:, 1] / 3])
    labellings = [y for y in product(range(classes), repeat=len(X)) if len(set(y)) == classes]
    y = next(
        y
        for y in labellings
        if sep.verify(X[:, :2], y).verdict == "inseparable" and quietly(X, y).verdict == "separable"
    )
    with pytest.warns(UserWarning, match="'column 3'.*round|round.*'column 3'") as caught:
        result = sep.verify(X, y, margin=margin)
    assert [str(each.message) for each in caught] == result.to_json()["warnings"]
    assert caught[0].filename == __file__


def quietly(X, y):
    with warnings.catch_warnings(action="ignore"):
        return sep.verify(X, y)


def test_a_gap_as_thin_as_rounding_is_noticed_without_the_margin():
    X, y = [[0.1, 0.7], [0.2, 0.5], [0.3, 0.3], [5.1, 0.1], [-4.3, 0.2]], [0, 1, 0, 0, 1]
    X, y = (X, y) if quietly(X, y).verdict == "separable" else (X, [0, 1, 0, 1, 0])
    with pytest.warns(UserWarning, match="so thin that rounding 'column 1', 'column 2'"):
        sep.verify(X, y)


def test_separation_by_chance_is_pointed_out():
    X = np.random.default_rng(0).standard_normal((200, 10))
    few, many = sep.verify(X[:12], X[:12, 0] > 0), sep.verify(X, X[:, 0] > 0)
    assert (few.chance, many.chance) == ("1", None)
    assert "no surprise" in few.facts()["Few rows"]
    assert not many.facts()["Few rows"]


def test_copies_of_a_few_rows_are_still_few_rows():
    X, y = np.random.default_rng(0).normal(size=(20, 50)), np.arange(20) % 2
    copies = sep.verify(X.repeat(4, axis=0), y.repeat(4))
    assert copies.chance == "1"
    assert "only 20 of the rows are distinct" in copies.facts()["Few rows"]


def test_identical_rows_of_several_classes_are_named(tmp_path):
    (path := tmp_path / "twins.csv").write_text("x,y,label\n1,5,a\n9,2,b\n0,0,c\n1,5,c\n")
    assert "lines 2 and 5 have the same values" in run("verify", path).out
    assert sep.verify(path).identical_rows == ((0, 3),)


def test_many_classes_list_every_pair_and_keep_a_small_proof():
    X, y = np.eye(25).repeat(2, axis=0), np.arange(25).repeat(2)
    result = sep.verify(X, y)
    pairs = result.to_json()["pairs"]
    assert (len(pairs), pairs[-1]["rows"], pairs[-1]["verdict"]) == (300, 4, "separable")
    assert pairs[7].items() <= result.pairs[7].to_json().items()
    assert not result.certificate().claim.pairs
    sep.check(result.certificate(), X, y)


def test_nearly_whole_weights_do_not_take_the_margins_place():
    X, y = [[0, 0], [2, 2], [2 + Fraction(1, 10**8), 2], [-(10**4), 10**4]], [0, 1, 1, 0]
    X[3][1] += Fraction(1, 10**4)
    sep.check(sep.max_margin(X, y).certificate(), X, y)


def test_a_fitted_perceptron_is_a_network():
    from sklearn.neural_network import MLPClassifier

    model = MLPClassifier((6,), solver="lbfgs", random_state=0).fit(SQUARE, AND)
    assert sep.verify(SQUARE, AND, network=model).network == sep.Network.from_sklearn(model)
