"""Models of statsmodels as input, and its fits as a test of the advice."""

import warnings

import numpy as np
import pandas as pd
import pytest

import separability as sep
from tests.diagnosis.model_oracle import random_case

sm = pytest.importorskip("statsmodels.api")


@pytest.fixture(scope="module")
def frame():
    """No row of the west ward has an outcome. The first row is incomplete."""
    rng = np.random.default_rng(1)
    ward = np.tile(["east", "north", "west"], 20)
    k = np.where(ward == "west", 0, rng.integers(3, size=60))
    table = pd.DataFrame({"ward": ward, "x": rng.random(60) + 1, "k": k, "y": (k > 0) * 1})
    table = table.assign(m=2 - k, t=rng.permutation(60), s=np.arange(60) // 6)
    table.loc[0, "x"] = np.nan
    return table


def test_each_model_is_rebuilt_from_its_formula(frame):
    from statsmodels.discrete.conditional_models import ConditionalLogit
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    right, whole = "~ np.log(x) + C(ward, Treatment('north'))", frame.dropna()
    binomial, poisson = sm.families.Binomial(), sm.families.Poisson()
    models = {
        "binomial": [
            sm.Logit.from_formula(f"y {right}", frame),
            sm.Probit.from_formula(f"y {right}", frame),
            sm.GLM.from_formula(f"k + m {right}", frame, family=binomial),
        ],
        "poisson": [sm.GLM.from_formula(f"k {right}", frame, family=poisson).fit()],
        "multinomial": [sm.MNLogit.from_formula(f"k {right}", frame)],
        "ordinal": [OrderedModel.from_formula(f"k {right}", whole)],
        "conditional": [
            ConditionalLogit.from_formula("y ~ 0 + x + I(ward == 'west')", whole, groups="s")
        ],
        "cox": [sm.PHReg.from_formula(f"t {right}", whole, status="y")],
    }
    for family, own in models.items():
        for model in own:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore" if family == "conditional" else "error")
                found = sep.diagnose(model)
            assert (found.family, found.separation) == (family, "quasi-complete")
            assert set(found.diverging.values()) == {"-inf"}, family
            assert all("west" in name for name in found.diverging) or family == "conditional"
            assert sep.check(found.certificate(), model).rows_used == 59
    found = sep.diagnose(models["binomial"][0])
    assert found.separated_rows == tuple(range(2, 60, 3))
    assert sep.check(found.certificate(), frame).rows_left_out == {"incomplete": 1}


def test_a_bare_matrix_keeps_its_own_intercept():
    x, y = np.array([[1.0], [2.0], [3.0], [4.0]]), np.array([0, 0, 1, 1])
    assert sep.diagnose(sm.Logit(y, x)).separation == "none"
    found = sep.diagnose(sm.Logit(y, sm.add_constant(x)))
    assert found.diverging == {"const": "-inf", "x1": "+inf"}
    weighted = sm.GLM(
        np.array([0, 0, 1, 0]),
        sm.add_constant(x),
        sm.families.Binomial(),
        freq_weights=np.array([1, 1, 1, 0]),
    )
    assert sep.diagnose(weighted).separation == "complete"
    with pytest.raises(sep.InputError, match="statsmodels' OLS"):
        sep.diagnose(sm.OLS(y, x))


def test_a_formula_that_means_something_else_here_is_not_trusted(frame):
    def log(values):  # the formula calls it
        return values > 1.5

    for formula in ("y ~ log(x)", "y ~ np.sin(x)"):
        with pytest.warns(UserWarning, match="taken as it was rounded"):
            sep.diagnose(sm.Logit.from_formula(formula, frame))


def test_a_rounded_total_gets_a_warning_only_as_a_bare_matrix():
    table = pd.DataFrame(
        {"a": np.arange(1, 41) / 7, "b": np.arange(40) % 2 * 5, "y": np.arange(40) // 2 % 2}
    )
    table.loc[table.a + table.b - table.b > table.a, "y"] = 1
    table.loc[table.a + table.b - table.b < table.a, "y"] = 0
    model = sm.Logit.from_formula("y ~ a + b + I(a + b)", table)
    assert sep.diagnose(model).omitted == ("I(a + b)",)
    with pytest.warns(UserWarning, match="but for rounding"):
        assert sep.diagnose(sm.Logit(model.endog, model.exog)).separation != "none"


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["binomial", "poisson"])
def test_what_remains_has_a_finite_fit_of_full_rank(kind):
    fitted = 0
    for seed in range(30):
        case = random_case(kind, seed)
        if None in case.names:
            continue
        found = sep.diagnose(case.frame, formula=case.arguments["formula"], family=kind)
        y, signed = case.frame.y.to_numpy(), dict(reversed(case.signed))
        signs = 2 * y - 1 if kind == "binomial" else np.full(len(y), -1)
        X = pd.DataFrame([signed[i] for i in range(len(y))], columns=case.names).mul(signs, axis=0)
        X = X.drop(index=list(found.separated_rows), columns=list(found.drop_columns))
        if found.separated_rows and X.size:
            family = sm.families.Binomial() if kind == "binomial" else sm.families.Poisson()
            with warnings.catch_warnings(action="ignore"):  # of a saturated fit
                fit = sm.GLM(y[X.index], X, family).fit()
            assert fit.converged
            assert np.linalg.matrix_rank(X) == X.shape[1]
            assert np.abs(fit.params).max() < 12
            fitted += 1
    assert fitted >= 3


@pytest.mark.filterwarnings("ignore:Using dict data")
def test_rows_and_names_are_the_users_however_the_data_came(frame):
    table, binomial = frame.assign(ill=frame.y), sm.families.Binomial()
    weights, dummies = np.arange(60) != 1, frame[["x"]].assign(west=(frame.ward == "west") * 1.0)
    repeated = table.set_index(table.s.to_numpy())
    for model in (
        sm.Logit.from_formula("ill ~ x + ward", repeated),
        sm.Logit.from_formula("ill ~ x + ward", {name: table[name].to_numpy() for name in table}),
        sm.GLM.from_formula("ill ~ x + ward", repeated, family=binomial, freq_weights=weights * 1),
        sm.Logit(table.ill, dummies, missing="drop"),
    ):
        found = sep.diagnose(model)
        assert (found.label, found.warnings) == ("ill", ())
        assert found.separated_rows == tuple(range(2, 60, 3))
        assert sep.check(found.certificate(), model)


def test_the_outcome_is_the_models_even_if_its_data_has_changed(frame):
    model = sm.Logit.from_formula("y ~ x + ward", table := frame.copy())
    table["y"] = 1 - table.y
    assert sep.diagnose(model).diverging == {"ward=west": "-inf"}
