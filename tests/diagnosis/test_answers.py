"""What a diagnosis says: causes, the next step, leaks, warnings, and refusals of bad input."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import separability as sep
from tests.cli.running import run

pytestmark = pytest.mark.filterwarnings("ignore:column .* (holds text|looks like)")


@pytest.fixture
def survey():
    age = ["18-25"] * 4 + ["26-34", "35-49"] * 6
    frame = pd.DataFrame({"age": age, "used": [0] * 4 + [0, 0, 1, 1] * 3, "kids": [0, 1, 2, 3] * 4})
    return frame.assign(twice=2 * frame.kids, level=["low", "mid", "high", "mid"] * 4)


@pytest.mark.parametrize(
    "arguments", [{"y": "used", "columns": ["age"]}, {"formula": "used ~ age"}]
)
def test_the_reference_level_is_named_as_the_cause(survey, arguments):
    found = sep.diagnose(survey, **arguments)
    (cause,) = found.causes
    assert cause.startswith("no row with age=18-25 has used=1 (4 rows)")
    assert "reference level" in cause
    assert found.facts()["Next"].startswith("drop the 4 separated rows and the column 'age=35-49'")
    assert found.table.loc["age=35-49"].tolist() == ["+inf", True]


def test_dependent_columns_are_omitted_and_the_rest_classified():
    frame = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 0, 2, 2], "one": 1, "y": [0, 1, 1, 1]})
    for found in (sep.diagnose(frame, "y"), sep.diagnose(frame, formula="y ~ .")):
        assert set(found.coefficients.values()) == {"unidentified"} == {found.intercept}
        assert (found.omitted, found.diverging) == (("b", "one"), {"a": "+inf"})
        assert found.drop_columns == ("a", "b", "one")
    wide = sep.diagnose(np.random.default_rng(0).integers(999, size=(3, 30)), [0, 1, 1])
    assert wide.omitted == tuple(f"column {j}" for j in range(3, 31))


def test_a_gap_that_doubles_hide_separates_alone():
    X = [[2**60, 0, 5], [2**60, 1, 5], [2**60 + 1, 2, 5], [2**60 + 1, 3, 5]]
    assert sep.diagnose(X, [0, 0, 1, 1]).separating_columns == (("column 1",), ("column 2",))


def test_leaks_stand_out_and_ids_and_dates_do_not():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=200)
    days = np.datetime64("2024-01-01") + rng.permutation(200)
    frame = pd.DataFrame({"id": [f"c{i}" for i in range(200)], "signup": days.astype(str), "y": y})
    frame = frame.assign(
        seen=(days - 300 * y).astype(str), fee=np.where(y, rng.random(200), np.nan)
    )
    frame["closed"] = y ^ (np.arange(200) < 3)
    found = sep.diagnose(frame, "y", missing="drop-columns", drop=["id"], time_limit=0)
    leaks = {
        each.column: (each.errors, each.rule) for each in found.column_errors if each.stands_out
    }
    assert leaks == {
        "seen": (0, "a threshold"),
        "fee": (0, "being missing"),
        "closed": (3, "a threshold"),
    }
    assert not sep.diagnose(frame, "y", columns=["id"], time_limit=0).column_errors[0].stands_out
    for missing in ("error", "drop-rows"):
        with pytest.raises(sep.InputError, match="'fee' is right in 200 of 200 rows by being"):
            sep.diagnose(frame, "y", missing=missing)


@pytest.mark.parametrize("form", ["%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d %H:%M"])
def test_a_date_that_leaks_stands_out_in_any_usual_form(form):
    days = pd.date_range("2023-11-01", periods=40, freq="5D").strftime(form)
    frame = pd.DataFrame({"seen": days, "y": np.arange(40) > 17})
    assert sep.diagnose(frame, "y", time_limit=0).column_errors[0].errors == 0


@pytest.mark.parametrize(
    ("file", "label"), [("silvapulle_centred.csv", "y"), ("rounded_total.csv", "GRADE")]
)
def test_an_answer_that_rests_on_rounding_gets_a_warning(shared, file, label):
    for model in ({"y": label}, {"formula": f"{label} ~ ."}):
        with pytest.warns(UserWarning, match="but for rounding, and the answer rests on that"):
            sep.diagnose(shared / "regression" / file, **model, time_limit=1)


def test_the_picture_keeps_names_as_text(survey):
    found = sep.diagnose(
        survey.rename(columns={"age": "$a^$"}), formula="used ~ `$a^$` + kids + twice"
    )
    ax = found.plot(Figure().subplots())
    ax.figure.draw_without_rendering()
    assert len(ax.get_yticklabels()) == 5
    assert [text.get_text() for text in ax.texts] == ["omitted"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"formula": "used ~ kid"}, "no column 'kid'; did you mean 'kids'"),
        ({"formula": "used ~ lg(kids)"}, "unknown function; did you mean 'log'"),
        ({"formula": "used ~ __import__('os')"}, "unknown function"),
        ({"formula": "used + kids"}, "needs one '~'"),
        ({"formula": "used ~ log(kids)"}, "needs a positive number, which row 0"),
        ({"formula": "used ~ log(age)"}, "must be numbers, but holds categories"),
        ({"formula": "used ~ exp(scale(kids))"}, "use center"),
        ({"formula": "used ~ C(age, ref='18-52')"}, "did you mean '18-25'"),
        ({"formula": "used ~ I((kids**9)**9)"}, "degree above 64"),
        ({"formula": "used ~ " + "*".join(f"I(kids+{k})" for k in range(14))}, "5,000 terms"),
        ({"formula": "used ~ 0"}, "no coefficient"),
        ({"formula": "cbind(used, kids - 1) ~ age"}, "-1 in row 0 .* a negative count of trials"),
        ({"formula": "cbind(kids / 2, used) ~ age"}, "0.5 in row 1 .* a fractional count"),
        ({"formula": "kids ~ age"}, "family='poisson' if they are counts"),
        ({"formula": "level ~ age"}, "family='multinomial'"),
        ({"formula": "level ~ age", "family": "poisson"}, "family='multinomial'"),
        ({"formula": "I(kids - 1) ~ age", "family": "poisson"}, "row 0 .* a negative outcome"),
        ({"formula": "I(kids * 0.7) ~ age", "family": "multinomial"}, "family='poisson'"),
        ({"formula": "level ~ age", "family": "ordinal"}, r"without an order.*C\(level, levels="),
        ({"formula": "Surv(twice, kids) ~ age"}, "the event 'kids' is 2"),
        ({"formula": "used ~ age", "family": "poison"}, "did you mean 'poisson'"),
        ({"formula": "used ~ age", "family": "poisson", "strata": "kids"}, "conditional logit"),
        ({"formula": "used ~ age", "strata": "used"}, "no stratum has both"),
        ({"y": "kids"}, "family='poisson' if they are counts"),
        ({"y": "level"}, "family='multinomial'"),
    ],
)
def test_bad_input_names_its_cause(survey, arguments, message):
    with pytest.raises(sep.InputError, match=message):
        sep.diagnose(survey, **arguments)


def test_the_command_takes_a_model_and_check_states_it(survey, tmp_path):
    file, proof = tmp_path / "t.csv", tmp_path / "proof.json"
    survey.to_csv(file, index=False)
    formula = "C(level, levels=['low', 'mid', 'high']) ~ age"
    model = "--formula", formula, "--family", "ordinal"
    found = run("diagnose", file, *model, "--json", "--certificate", proof).json
    assert (found["family"], found["drop_columns"], found["fewest_rows"]) == ("ordinal", None, None)
    checked = run("check", proof, file, "--json").json
    assert "'low' < 'mid' < 'high'" in checked["reason"]
    assert formula in checked["features"]
    assert (checked["rows_used"], checked["columns_left_out"]) == (16, ["used", "kids", "twice"])
    by_label = run("diagnose", file, "--label", "3", "--family", "poisson", "--columns", "age")
    assert "Model:    kids ~ ." in by_label.out
