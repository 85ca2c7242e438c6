"""What formulas mean, as people type them."""

import numpy as np
import pandas as pd
import pytest

import separability as sep
from tests.diagnosis.test_models import proved

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def table():
    """Rows 0 to 2 miss m and w. No row with k = 3 has the outcome."""
    rng, count = np.random.default_rng(0), 30
    k, x = np.arange(count) % 3 + 1, rng.integers(1, 9, count)
    frame = pd.DataFrame({"y": rng.integers(2, size=count) * (k < 3), "x": x, "k": k, "n": 4})
    frame = frame.assign(g=rng.choice([*"abc"], count), p=rng.random(count) < 0.5, z=x % 3 + 0.5)
    frame = frame.assign(
        t=rng.permutation(count), code=frame.y + 1, s=frame.y * rng.integers(5, size=count)
    )
    return frame.assign(m=frame.z.where(frame.index > 2), w=frame.g.where(frame.index > 2))


def csv_file(text, folder):
    (path := folder / "table.csv").write_text(text)
    return path


@pytest.mark.slow
@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("y ~ i(k) + x", "y ~ C(k) + x"),
        ("y ~ i(k, x, ref=2)", "y ~ I((k == 1) * x) + I((k == 3) * x)"),
        ("y ~ i(k, ref=c(1, 2))", "y ~ I(k == 3)"),
        ("y ~ i(k, g)", "y ~ C(k):g"),
        ("y ~ i(k, p)", "y ~ C(k):I(p + 0)"),
        ("y ~ relevel(factor(k), ref='3')", "y ~ C(k, ref=3)"),
        ("y ~ C(k) + relevel(g, 2)", "y ~ C(k) + C(g, ref='b')"),
        ("y ~ factor(k, levels=3:1)", "y ~ C(k, levels=[3, 2, 1])"),
        ("y ~ factor(k > 2) + (x >= 5L)", "y ~ I(k > 2) + I(x >= 5)"),
        ("y ~ poly(x, 2, raw=TRUE):C(k)", "y ~ x:C(k) + I(x^2):C(k)"),
        ("y ~ I(k > 2 & p) + I(!p | x < 3)", "y ~ I((k > 2) * p) + I(1 - p * (x >= 3))"),
        ("y ~ I(k %in% c(3, 7)) + g.isin(['a'])", "y ~ I(k == 3) + I(g == 'a')"),
        ("y ~ I(w %in% 'a') + C(k)", "y ~ I((g == 'a') * (t >= 0) * has_w) + C(k)"),
        ("y ~ x %in% C(k)", "y ~ x:C(k)"),
        ("y ~ I(p == TRUE) + abs(k - 1.5)", "y ~ p + I(k == 3)"),
        ("y ~ log1p(x) + I(k^-1)", "y ~ log(1 + x) + I(1 / k)"),
        ("y ~ C(k) + offset(log(m))", "y ~ C(k) + m - m"),
        ("y ~ C(k) + y", "y ~ C(k)"),
        ("y ~ C(k) | 0", "y ~ C(k)"),
        ("y ~ I(g) + x", "y ~ g + x"),
        ("s / n ~ C(k)", "cbind(s, n - s) ~ C(k)"),
        ("Surv(t, code) ~ C(k) + cluster(g)", "Surv(t, y) ~ C(k)"),
        ("Surv(time=t, event=y) ~ k + strata(g, p)", "Surv(t, y) ~ k + strata(g) * strata(p)"),
    ],
)
def test_spellings_of_one_model(table, typed, plain):
    table = table.assign(has_w=table.w.notna() * 1)
    ours, theirs = (proved(table, formula=text, missing="drop-rows") for text in (typed, plain))
    assert (ours.rows, ours.separated_rows) == (theirs.rows, theirs.separated_rows)
    assert sorted(ours.coefficients.values()) == sorted(theirs.coefficients.values())


@pytest.mark.parametrize("right", [". * x + C(k)", ".:x + I(k %in% 1:2)", ".^2"])
def test_a_dot_keeps_a_number_that_is_also_written_as_a_factor(table, right):
    assert {"k:x", "x:k"} & {*proved(table[[*"yxk"]], formula=f"y ~ {right}").coefficients}


def test_a_listed_number_is_found_however_the_file_spells_it(tmp_path):
    path = csv_file("y;x\n1;1,5\n1;2\n0;3\n0;2,5\n", tmp_path)
    assert proved(path, formula="y ~ I(x %in% c(1.5, 2))").separation == "complete"


@pytest.mark.parametrize("outcome", ["y", "Surv(t, y)"])
def test_strata_in_the_formula_are_those_of_the_option(table, outcome):
    typed = proved(table, formula=f"{outcome} ~ C(k) + strata(g)")
    named = proved(table, formula=f"{outcome} ~ C(k)", strata="g")
    assert typed.to_json() | {"formula": ""} == named.to_json() | {"formula": ""}


def test_logarithms_to_the_bases_2_and_10_are_exact_at_their_powers():
    data = pd.DataFrame({"y": [0, 1, 0, 1], "k": [0, 1, 2, 7]})
    data = data.assign(a=2**data.k, b=10**data.k)
    assert proved(data, formula="y ~ k + log2(a) + log10(b)").omitted == ("log2(a)", "log10(b)")


def test_two_proportions_are_not_two_classes():
    data = pd.DataFrame({"share": [0, 0.25, 0.25], "x": [1, 2, 3], "n": [4, 8, 4]})
    found = proved(data, formula="share ~ x", counts="n")
    assert (found.separation, found.notes[0]) == ("none", "'share' as proportions")
    assert proved(data, formula="share ~ x", positive=0.25).separation == "complete"


@pytest.mark.parametrize(
    ("formula", "says"),
    [
        ("y ~ splines::ns(x, df=3)", "is a spline"),
        ("Surv(t, x, y) ~ k", "entry times"),
        ("Surv(t, y, type='left') ~ k", "not censored on the right"),
        ("y ~ x | g[x]", "varying slope"),
        ("y ~ (x | g)", "random effect"),
        ("y ~ x + (x || g)", "random effect"),
        ("Surv(t, y) ~ x + frailty(g)", "random effect"),
        ("y ~ (x -  1) + k", "intercept inside brackets"),
        ("y ~ (x +0) + k", "intercept inside brackets"),
        ("y ~ (1 + x):k", "different things"),
        ("y ~ x + k + -k", "removes no term"),
        ("y ~ (x + -1) + k", "intercept inside brackets"),
        ("y ~ i(k, x, ref=TRUE)", "name its reference level"),
        ("y ~ 0 + scale(x, center=1)", "TRUE or FALSE"),
        ("Surv(t, y) ~ pspline(x)", "penalized spline"),
        ("y ~ I(1 < x < 3)", "chains comparisons"),
        ("y ~ x + offset(log(k - 1))", "positive number"),
        ("y ~ x + offset(m)", "drop-rows"),
        ("Surv(t, k) ~ x", "== CODE"),
    ],
)
def test_what_is_not_covered_is_refused_by_its_name(table, formula, says):
    with pytest.raises(sep.InputError, match=says):
        sep.diagnose(table, formula=formula)


@pytest.mark.parametrize(
    ("right", "names"),
    [
        ("p * x", "p x p:x"),
        ("0 + p + g", "p g=a g=b g=c"),
        ("p:x", "p=False:x p=True:x"),
        ("p + p:g", "p p=False:g=b p=True:g=b p=False:g=c p=True:g=c"),
        ("poly(x,2) * z", "poly(x,2)1 poly(x,2)2 z poly(x,2)1:z poly(x,2)2:z"),
    ],
)
def test_an_unchanged_model_keeps_its_names_and_its_format(table, right, names):
    found = proved(table, formula=f"y ~ {right}")
    assert " ".join(found.coefficients) == names
    assert found.certificate().to_json()["format"] == (3 if "False" in names else 2)


def test_a_mean_is_over_the_rows_left_out_too_where_that_matters():
    data = pd.DataFrame({"y": [0, 0, 1, 1], "x": [1, 2, 3, 4], "z": [1, 1, 1, None]})
    found = proved(data, formula="y ~ 0 + center(x):z", missing="drop-rows")
    assert found.separation == "complete"  # about 2.5; the mean of the other rows is on a row
    found = proved(data, formula="y ~ center(x):z + z", missing="drop-rows")
    assert found.certificate().to_json()["format"] == 2


@pytest.mark.parametrize("unit", ["D", "h", "ns"])
@pytest.mark.parametrize("start", ["2024-03-29", "2024-03-30 23:00+01:00", None])
def test_dates_and_durations_are_numbers(start, unit):
    steps = pd.to_timedelta([-3, 0, 1, 5], unit)
    data = pd.DataFrame(
        {"y": [0, 1, 0, 1], "seen": pd.Timestamp(start) + steps if start else steps}
    )
    assert proved(data, formula="y ~ seen").separation == "none"
    assert proved(data.assign(y=[0, 0, 1, 1]), formula="y ~ seen").diverging["seen"] == "+inf"
    assert proved(data, formula="y ~ C(seen)").separation == "complete"


@pytest.mark.parametrize("right", ["x + -1", "x + (-1)"])
def test_adding_minus_one_removes_the_intercept_with_a_warning(table, right):
    found = proved(table, formula=f"y ~ {right}")
    assert (found.intercept, len(found.warnings)) == (None, 1)
    assert "patsy keeps it" in found.warnings[0]


@pytest.mark.parametrize(
    ("right", "differs"),
    [("(x + g):z", True), ("(x + p):g", True), ("(x + g):z + z", False), ("(x + p):g | g", False)],
)
def test_a_term_that_r_codes_with_fewer_columns_gets_a_warning(table, right, differs):
    found = proved(table, formula=f"y ~ {right}")
    assert any("R may leave one out" in warning for warning in found.warnings) == differs


def test_numbers_stored_as_text_or_objects_are_never_silently_numbers(table):
    data = table.assign(d=table.k.astype(str), o=table.k.astype(object))
    for right in ("I(d)", "i(p, d)"):
        found = proved(data, formula=f"y ~ {right}")
        assert len(found.separated_rows) >= 10
        assert "is a factor" in found.warnings[0]
    for right in ("d + I(d == 2):x", "d + as.numeric(d):x", "d + offset(log(d))"):
        with pytest.raises(sep.InputError, match="also computes with it"):
            sep.diagnose(data, formula=f"y ~ {right}")
    assert not proved(data, formula="y ~ C(d) + as.numeric(d):x + C(o)").warnings
    assert "alphabetical" in proved(data, formula="y ~ I(d > 1)").warnings[0]
    assert "patsy takes it as a factor" in proved(data, formula="y ~ o").warnings[0]


@pytest.mark.parametrize("codes", [[], ["-99"]])
def test_an_id_that_looks_like_a_huge_number_is_a_level(codes):
    data = pd.DataFrame({"y": [0, 1, 0, 1], "g": ["12e456789", "a ", "a", "a"]})
    assert proved(data, formula="y ~ g", na_values=codes).separated_rows == (0, 1)


def test_a_row_that_is_left_out_can_show_that_1_means_censoring():
    data = pd.DataFrame({"t": [1, 2, 3, 4], "code": [2, 1, 1, 1], "x": [None, 1, 3, 2]})
    with pytest.raises(sep.InputError, match="no event"):
        sep.diagnose(data, formula="Surv(t, code) ~ x", missing="drop-rows")
    assert proved(data.assign(code=1), formula="Surv(t, code) ~ x", missing="drop-rows").rows == 3


def test_a_column_of_floats_can_be_a_fixed_effect():
    data = pd.DataFrame({"y": [0, 0, 1, 2], "x": [1, 2, 3, 1], "f": [1, 1, 2, 2]}, dtype=float)
    for formula in ("y ~ x | f", "y ~ x + C(f)"):
        assert proved(data, formula=formula, family="poisson").separated_rows == (0, 1)


def test_numbers_in_the_names_of_subfolders_stay_numbers(table, tmp_path):
    table[[*"yk"]].to_parquet(tmp_path / "parts", partition_cols=["k"])
    found = sep.diagnose(tmp_path / "parts", formula="y ~ k")
    assert list(found.coefficients) == ["k"]
    assert "rule" not in sep.check(found.certificate(), tmp_path / "parts").features


def test_one_number_in_two_spellings_is_one_level(tmp_path):
    path = csv_file("y,k\n0,1\n1,1.0\n0,2\n1,02\n", tmp_path)
    assert proved(path, formula="y ~ C(k)").separation == "none"
    assert proved(path, formula="y ~ k", categorical=["k"]).separation == "complete"


CLOSE = "y,a,b\n0,1700000000.000000001,1700000000.000000002\n"
CLOSE += "1,1700000000.000000002,1700000000.000000001\n"
ALIKE = "y,g\n0,0.1\n1,0.1000000000000000055511151231257827021181583404541015625\n"


def test_a_comparison_is_exact_or_says_that_it_rounds(tmp_path):
    path = csv_file(CLOSE, tmp_path)
    assert proved(path, formula="y ~ I(a > b)").separation == "complete"
    found = proved(path, formula="y ~ I(a > 1 * b)")
    assert "taken as equal" in found.warnings[0]
    assert "count as equal" in sep.check(found.certificate(), path).features


def test_a_constant_divides_exactly_and_levels_never_share_a_name(tmp_path):
    data = pd.DataFrame({"y": [0, 1, 0], "a": [1, 2, 3]})
    assert len(proved(data, formula="y ~ a + I(a/-3) + I(a/3^2) + I(a/(1 + 6))").omitted) == 3
    assert proved(csv_file(ALIKE, tmp_path), formula="y ~ I(0 * g) | g").separation == "complete"


def test_an_outcome_beyond_the_doubles_is_named(tmp_path):
    with pytest.raises(sep.InputError, match=r"'1e\+400'"):
        sep.diagnose(csv_file("y,x\n1e400,1\n0,2\n1,3\n", tmp_path), formula="y ~ x")


def test_levels_in_another_letter_case_stay_apart_with_a_warning():
    data = pd.DataFrame({"y": [0, 1, 1, 0, 1], "g": ["yes", "yes", "Yes", "no", "no"]})
    found = proved(data, formula="y ~ g")
    assert found.separated_rows == (2,)
    assert "letter case" in found.warnings[0]
    with pytest.raises(sep.InputError, match="spell 'Yes', 'yes' one way"):
        sep.diagnose(data, formula="g ~ y")


def test_dropping_rows_is_named_when_it_leaves_one_class():
    data = pd.DataFrame({"y": [0, 0, 1], "x": [1, 2, None]})
    with pytest.raises(
        sep.InputError, match=r"drop-rows' left out 1 row, for missing cells in 'x'"
    ):
        sep.diagnose(data, formula="y ~ x", missing="drop-rows")


@pytest.mark.parametrize(("common", "rare"), [("12", "3"), ("ab", "a "), ("ab", "NA"), ("ab", "")])
def test_a_rare_string_of_a_statsmodels_model_is_a_level(common, rare):
    smf = pytest.importorskip("statsmodels.formula.api")
    data = pd.DataFrame({"y": np.arange(2000) // 2 % 2, "g": [*common] * 1000})
    data.loc[[7, 1111], ["y", "g"]] = 1, rare
    found = sep.diagnose(model := smf.logit("y ~ g", data))
    assert (found.separated_rows, found.formula) == ((7, 1111), "y ~ g")
    assert sep.check(found.certificate(), model).verdict == "quasi-complete"


def test_a_statsmodels_matrix_is_compared_on_every_row():
    smf = pytest.importorskip("statsmodels.formula.api")
    data = pd.DataFrame({"y": np.arange(3000) // 2 % 2, "x": np.arange(3000) % 2 * 1.0})
    data.loc[0, "x"] = 1e12
    model = smf.logit("y ~ x", data)
    data.loc[1234, "x"] = 0.5
    assert "taken as it was rounded" in sep.diagnose(model).warnings[-1]


@pytest.mark.slow
@pytest.mark.parametrize(
    "right",
    [
        f"I({'+'.join('a' * 1500)}):.^12" + ":." * 50,
        f"I({'+'.join('a' * 9000)}):.^11",
        "I(" + "+".join(f"(a + {k}e999)^64" for k in range(1, 200)) + ")",
    ],
    ids=["products of terms", "long names", "long numbers"],
)
def test_a_crafted_formula_meets_a_limit(right):
    data = pd.DataFrame(np.eye(4, 12), columns=[*"abcdefghijkl"]).assign(y=[0, 1, 0, 1])
    stored = sep.diagnose(data, formula="y ~ .").certificate().to_json()
    stored["maps"][0]["text"] = f"y ~ {right}"
    with pytest.raises(sep.InvalidCertificate, match="limit"):
        sep.check(sep.Certificate.from_json(stored), data)


def test_a_certificate_cannot_change_its_rule(table):
    stored = sep.diagnose(table, formula="y ~ p:x").certificate().to_json()
    for changes in ({"rule": 3}, {"rule": 1}, {"types": {}}, {"types": {"nothing": "date"}}):
        forged = stored | {"maps": [stored["maps"][0] | changes]}
        with pytest.raises(sep.InvalidCertificate):
            sep.check(sep.Certificate.from_json(forged), table)
    with pytest.raises(sep.InvalidCertificate, match="format"):
        sep.Certificate.from_json(stored | {"format": 2})
