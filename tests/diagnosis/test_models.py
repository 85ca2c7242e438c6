"""Regressions: against an exact oracle, published answers, and what must not matter."""

import csv
import shlex

import numpy as np
import pandas as pd
import pytest

import separability as sep
from tests import workloads
from tests.diagnosis.model_oracle import KINDS, random_case
from tests.diagnosis.oracle import confirm, stored

GRAVITY = "y ~ treaty + embargo | exporter^year + importer^year + exporter^importer"


def proved(data, y=None, **arguments):
    found = sep.diagnose(data, y, **arguments)
    assert confirm(stored(found), data, y).verdict == found.separation
    assert found.reason is None
    return found


def agrees_with_oracle(kind, seed):
    case = random_case(kind, seed)
    arguments = {key: value for key, value in case.arguments.items() if key != "kind"}
    if not case.signed:
        with pytest.raises(sep.InputError):
            sep.diagnose(case.frame, **arguments)
        return None
    found, expected = proved(case.frame, **arguments).to_json(), case.answer()
    assert {key: found[key] for key in expected} == expected, (kind, seed)
    return found["separation"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_each_family_agrees_with_the_oracle(kind):
    assert {"none", "quasi-complete"} <= {agrees_with_oracle(kind, seed) for seed in range(16)}


@pytest.mark.slow
def test_published_answers(shared):
    with open(shared / "regression" / "TRUTH.csv") as file:
        lines = list(csv.DictReader(file))
    for line in lines:
        words = shlex.split(line["arguments"])
        arguments = {flag[2:]: value for flag, value in zip(words[::2], words[1::2], strict=True)}
        found = proved(shared / "regression" / line["file"], **arguments)
        assert found.separation == line["separation"], line
        assert line["separated"] in ("", str(len(found.separated_rows))), line
        assert line["rows"] in ("", " ".join(map(str, found.separated_rows))), line


@pytest.fixture(scope="module")
def wards():
    """In the west ward, the dose decides the outcome, but for a tie at 0.2."""
    rng = np.random.default_rng(0)
    dose, ward = rng.integers(0, 6, 60) / 10, rng.choice(["east", "north", "west"], 60)
    y = np.where((ward == "west") & (dose != 0.2), dose > 0.2, np.arange(60) % 2)
    return pd.DataFrame({"y": y.astype(int), "dose": dose, "ward": ward})


@pytest.mark.parametrize(
    "right",
    [
        "center(dose) * ward",
        "scale(dose) * C(ward, ref='west')",
        "I(3 * dose / 7 - 1e9) * C(ward, levels=['north', 'west', 'east'])",
        "ward / dose",
        "(dose + ward)**2",
        "0 + ward + ward:dose",
        "dose:ward | ward",
    ],
)
def test_recoding_and_centring_keep_the_separated_rows(wards, right):
    expected = tuple(np.flatnonzero((wards.ward == "west") & (wards.dose != 0.2)))
    assert proved(wards, formula=f"y ~ {right}").separated_rows == expected


def test_a_categorical_gives_the_reference_level_and_the_order(wards):
    frame = wards.assign(ward=pd.Categorical(wards.ward, ["west", "unused", "north", "east"]))
    assert list(proved(frame, formula="y ~ ward").coefficients) == ["ward=north", "ward=east"]
    frame["ward"] = frame.ward.cat.as_ordered()
    found = proved(frame, formula="ward ~ dose", family="ordinal")
    assert list(found.coefficients) == ["west|north", "north|east", "dose"]


def test_functions_are_rounded_alike_on_both_sides_and_said_to_be(wards):
    formula = "y ~ log(dose + 1) + sqrt(dose):ward + exp(-dose) + I(1 / (dose + 1)) + poly(dose, 2)"
    found = proved(wards, formula=formula)
    assert "rounded to 30 digits" in found.notes[0]
    assert "rounded to 30 digits" in sep.check(found.certificate(), wards).features


def test_counts_are_repeated_rows():
    frame = pd.DataFrame(
        {"t": [1, 2, 3, 4], "y": [1, 1, 0, 1], "x": [3, 2, 1, 9], "n": [1, 1, 2, 0]}
    )
    assert proved(frame, formula="Surv(t, y) ~ x", counts="n").separation == "complete"
    frame.loc[0, "n"] = 2  # the event is then tied with its own copy
    for formula in ("Surv(t, y) ~ x", "y ~ center(x)"):
        counted = proved(frame, formula=formula, counts="n")
        repeated = proved(frame.loc[frame.index.repeat(frame.n)], formula=formula)
        assert (counted.separation, counted.diverging) == (repeated.separation, repeated.diverging)


def test_rows_count_the_input_when_some_are_left_out():
    frame = pd.DataFrame({"y": [*"cabbab", None], "x": [0, 0, None, 0, 0, 1, 1]})
    found = proved(frame, formula="y ~ x", positive="b", negative="a", missing="drop-rows")
    assert (found.separated_rows, found.rows) == ((5,), 4)
    checked = sep.check(found.certificate(), frame)
    assert checked.rows_left_out == {"of other classes": 1, "incomplete": 2}
    assert (checked.label, checked.features) == ("y", "formula 'y ~ x', binomial family")


def test_large_integers_stay_exact_when_y_is_joined_to_x():
    X, y = [[2**60], [2**60 + 1], [0.5]], [1, 0, 3]
    assert proved(X, y, family="poisson").separation == "none"
    assert proved(X, [1, 0, 1], formula="y ~ .").separation == "complete"


def test_fixed_effects_of_a_panel_and_of_trade():
    table, y = workloads.panel(0, firms=150)
    constant = pd.Series(y).groupby(table.firm).transform("nunique") == 1
    for arguments in ({"formula": "y ~ x1 + x2 | firm + year"}, {"formula": "y ~ ."}):
        assert proved(table, y, **arguments).separated_rows == tuple(np.flatnonzero(constant))
    plain = proved(table, y, time_limit=2)
    assert plain.separated_rows == tuple(np.flatnonzero(constant))
    table, y = workloads.gravity(0, countries=25, years=6)
    found = proved(table, y, formula=GRAVITY, family="poisson")
    never = pd.Series(y).groupby([table.exporter, table.importer]).transform("max") == 0
    assert set(found.separated_rows) >= set(np.flatnonzero(never | (table.embargo == 1)))
    assert (found.diverging, found.drop_columns) == ({"embargo": "-inf"}, ("embargo",))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["binomial", "grouped", "poisson", "multinomial", "conditional"])
def test_removing_the_fewest_rows_leaves_complete_separation(kind):
    for seed in range(4):
        case = random_case(kind, seed)
        arguments = {key: value for key, value in case.arguments.items() if key != "kind"}
        assert sep.diagnose(case.frame, **arguments).fewest_rows is None
        if fewest := proved(case.frame, **arguments, fewest_rows=True).fewest_rows:
            case.signed = [(i, row) for i, row in case.signed if i not in fewest.rows]
            assert case.answer()["separation"] == "complete"
            assert 1 <= fewest.lower <= fewest.upper == len(fewest.rows)
            assert fewest.lower == fewest.upper or kind in ("multinomial", "conditional")


@pytest.mark.parametrize("form", ["floats", "categories", "file"])
def test_numbers_as_levels_are_decimals_in_ascending_order(form, tmp_path):
    data = pd.DataFrame({"y": [0, 1, 0, 1, 0, 0, 0, 1], "h": np.repeat([0.1, 0.5, 2, 10.5], 2)})
    two = "2.0" if form == "file" else "2"
    if form == "categories":
        data["h"] = pd.Categorical(data.h)
    elif form == "file":
        data.to_csv(data := tmp_path / "doses.csv", index=False)
    found = proved(data, formula="y ~ C(h)")
    assert list(found.coefficients) == ["h=0.5", f"h={two}", "h=10.5"]
    for spelling in ("2", "2.00", "'2'"):
        found = proved(data, formula=f"y ~ C(h, ref={spelling})")
        assert list(found.coefficients) == ["h=0.1", "h=0.5", "h=10.5"]
    assert proved(data, formula="y ~ I(h == '2.00')").separated_rows == (4, 5)


def test_a_row_without_trials_does_not_hide_the_cause():
    data = pd.DataFrame({"k": [1, 2, 0, 0], "m": [2, 1, 3, 0], "g": list("aabb")})
    assert proved(data, formula="cbind(k, m) ~ g").causes == ("no row with g=b has k > 0 (1 row)",)
    assert proved(data, formula="k > 1 ~ g").separated_rows == (2, 3)


def test_an_id_among_the_terms_gets_a_warning():
    data = pd.DataFrame({"y": [0, 1] * 6, "id": list("abcdefghijkl")})
    with pytest.warns(UserWarning, match="'id' is text with 12 levels in 12 rows"):
        sep.diagnose(data, formula="y ~ .")
    assert not sep.diagnose(data, formula="y ~ 1 | id").warnings


@pytest.mark.parametrize("test", ["dose == 0.3", "dose >= 0.3", "dose <= 0.1", "0.1 < dose"])
def test_a_double_equals_the_decimal_that_it_prints_as(test):
    data = pd.DataFrame({"dose": [0.1, 0.2, 0.3, 0.4]})
    data["y"] = data.eval(test)
    assert proved(data, formula=f"y ~ I({test})").separation == "complete"


@pytest.mark.parametrize("positive", [0, 0.0, False, "0.0", np.float32(0)])
def test_a_class_may_be_named_by_any_equal_number(positive):
    data = pd.DataFrame({"y": [0.0, 1.0], "x": [1, 2]})
    assert sep.diagnose(data, formula="y ~ x", positive=positive).diverging["x"] == "-inf"


def test_rows_without_trials_do_not_merge_the_cells_of_a_cause():
    # Three rows have trials, and the level "d" is the fourth of its factor.
    rows = [
        ("p", "d", 0, 2),
        ("q", "a", 1, 1),
        ("q", "d", 1, 1),
        ("p", "b", 0, 0),
        ("p", "c", 0, 0),
    ]
    frame = pd.DataFrame(rows, columns=["g", "h", "dead", "alive"])
    found = sep.diagnose(frame, formula="cbind(dead, alive) ~ g:h")
    assert found.causes == ("no row with g=p and h=d has dead > 0 (1 row)",)


@pytest.mark.parametrize(
    ("name", "label"), [("a.npz", None), ("a.npz", "y"), ("a.svm", None), ("a.svm", 1)]
)
def test_a_feature_never_stands_in_for_labels_that_are_stored_apart(tmp_path, name, label):
    X, y = np.column_stack([np.arange(12) / 8, np.arange(12) % 2]), np.arange(12) % 3
    np.savez(tmp_path / "a.npz", X=X, y=y)
    lines = [f"{k} 1:{a} 2:{b}\n" for k, (a, b) in zip(y, X, strict=True)]
    (tmp_path / "a.svm").write_text("".join(lines))
    with pytest.raises(sep.InputError, match="labels are stored apart"):
        sep.diagnose(tmp_path / name, label, family="multinomial")
    assert sep.diagnose(tmp_path / "a.npz", 2, family="multinomial").label == "column 2"
