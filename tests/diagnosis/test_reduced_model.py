"""`reduced_model()` has a finite fit of full rank, which attains the whole model's supremum."""

import pickle

import numpy as np
import pandas as pd
import pytest

import separability as sep

sm = pytest.importorskip("statsmodels.api")
pytestmark = pytest.mark.filterwarnings("ignore")

RIGHT_SIDES = [
    "x + g",
    "x * g",
    "g * h + x",
    "x + z + I(x + z) + g + rare",
    "rare + C(g, Sum) + np.log(t)",
    "0 + h + g + x",
    "x + I(2 * x) + g:x + np.sin(z)",
]


def random_table(seed):
    """Some levels of g, perhaps the first, and the rows with `rare` have an outcome of 0."""
    rng = np.random.default_rng(seed)
    n = rng.integers(90, 160)
    table = pd.DataFrame({"x": rng.normal(size=n), "z": rng.normal(size=n).round(1)})
    table = table.assign(g=rng.choice([*"abcd"], n), h=rng.choice([*"uv"], n), s=np.arange(n) // 9)
    table = table.assign(rare=(rng.random(n) < 0.05) * 1, t=rng.integers(1, 60, n))
    is_zero = table.g.isin(rng.choice([*"abcd"], rng.integers(3))) | (table.rare > 0)
    table["k"] = np.where(is_zero, 0, rng.negative_binomial(1, 0.3, n))
    table = table.assign(y=(table.k > 0) * 1, c=table.k.clip(0, 2), m=rng.integers(1, 3, n))
    table["grade"] = pd.Categorical.from_codes(table.c, ["low", "mid", "high"], ordered=True)
    table = table.assign(shift=rng.normal(0, 0.2, n), w=rng.integers(4, size=n) * 1.0)
    return table.set_axis([f"r{i}" for i in rng.permutation(n)])


def models(table):
    """For each kind: its class, its outcome, and its further arguments."""
    from statsmodels.discrete.conditional_models import ConditionalLogit
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    families, offset = sm.families, {"offset": table["shift"]}
    counts = offset | {"exposure": table.m}
    cloglog = families.Binomial(families.links.CLogLog())
    return {
        "Logit": (sm.Logit, "y", offset),
        "Probit": (sm.Probit, "y", {}),
        "cloglog": (sm.GLM, "y", {"family": cloglog, "freq_weights": table.w}),
        "trials": (sm.GLM, "k + m", {"family": families.Binomial(), **offset}),
        "GLM": (sm.GLM, "k", {"family": families.Poisson(), "var_weights": table.m, **counts}),
        "Poisson": (sm.Poisson, "k", counts),
        "NegativeBinomial": (sm.NegativeBinomial, "k", {"loglike_method": "nb1", **counts}),
        "NegativeBinomialP": (sm.NegativeBinomialP, "k", {"p": 1, **offset}),
        "MNLogit": (sm.MNLogit, "c", {}),
        "OrderedModel": (OrderedModel, "grade", {"distr": "logit", **offset}),
        "ConditionalLogit": (ConditionalLogit, "y", {"groups": table.s, **offset}),
        "PHReg": (sm.PHReg, "t", {"status": table.y, "strata": table.h, "ties": "efron", **offset}),
    }


def random_model(kind, seed):
    """The model of a formula for an even seed, and of bare arrays for an odd one."""
    import patsy

    table, right = random_table(seed), RIGHT_SIDES[seed // 2 % len(RIGHT_SIDES)]
    make, left, arguments = models(table)[kind]
    has_intercept = kind not in ("OrderedModel", "ConditionalLogit", "PHReg")
    if not has_intercept:
        right = right.removeprefix("0 + ").replace("np.log(t)", "z")
    if seed % 2 == 0 and kind != "ConditionalLogit":  # Its formulas cannot code a factor.
        return make.from_formula(f"{left} ~ {right}", table, **arguments)
    X = np.asarray(patsy.dmatrix(right.replace("I(x + z)", "I(-z)"), table))
    y = table[["k", "m"]] if kind == "trials" else table["c" if left == "grade" else left]
    plain = {key: getattr(value, "values", value) for key, value in arguments.items()}
    return make(y.to_numpy(), X if has_intercept else X[:, 1:], **plain)


def supremum(model, start):
    """The greatest log-likelihood that a general optimiser finds."""
    from scipy.optimize import minimize

    def loss(params):
        return np.nan_to_num(-model.loglike(params), nan=1e300, posinf=1e300, neginf=1e300)

    return -minimize(loss, start, jac=lambda params: -model.score(params), tol=1e-7).fun


def check_refit(kind, seed):
    """Say whether the model had a reduced one, after testing that."""
    model = random_model(kind, seed)
    found = sep.diagnose(model)
    try:
        reduced = found.reduced_model()
    except sep.InputError as error:
        if found.family in ("binomial", "poisson") or "from only some" not in str(error):
            raise
        return False
    assert type(reduced) is type(model)
    assert np.linalg.matrix_rank(reduced.exog) == reduced.exog.shape[1]
    slow = {"method": "bfgs", "maxiter": 500}  # Their defaults stop early on ordinary data too.
    fit = reduced.fit(**(slow if kind == "OrderedModel" or "Negative" in kind else {}))
    assert getattr(fit, "converged", True)
    assert getattr(fit, "mle_retvals", {}).get("converged", True)
    assert np.isfinite(np.asarray(fit.bse)).all()
    if found.drop_columns is not None:
        assert len(reduced.exog) == len(model.exog) - len(found.separated_rows)
        assert reduced.exog.shape[1] == len(found.statuses) - len(found.drop_columns)
    if "NegativeBinomial" not in kind and kind != "OrderedModel":
        start = np.zeros(model.exog.shape[1] * (2 if kind == "MNLogit" else 1))
        assert fit.llf == pytest.approx(supremum(model, start), abs=0.02)
    return True


@pytest.mark.slow
@pytest.mark.parametrize(("place", "kind"), list(enumerate(models(random_table(0)))))
def test_the_fit_converges_to_the_supremum_of_the_whole_model(place, kind):
    assert sum(check_refit(kind, 3 * place + seed) for seed in range(2))


def test_rows_columns_and_arguments_keep_their_names_and_values():
    table = random_table(1).assign(k=lambda table: table.k.where(table.g != "a", 0))
    table.loc[table.index[:2], "x"] = np.nan
    extras = {"exposure": table.m, "offset": table["shift"], "freq_weights": table.w + 1}
    model = sm.GLM.from_formula("k ~ x + g", table, family=sm.families.Poisson(), **extras)
    found = pickle.loads(pickle.dumps(sep.diagnose(model.fit())))
    reduced, rest = found.reduced_model(), table.drop(table.index[list(found.separated_rows)])
    rest = rest.dropna()
    assert list(reduced.data.row_labels) == list(rest.index)
    names = {f"g[T.{level}]": f"g={level}" for level in "bcd"}
    assert reduced.exog_names == [
        name for name in model.exog_names if names.get(name) not in found.drop_columns
    ]
    assert reduced.endog_names == "k"
    assert np.allclose(np.exp(reduced.exposure), rest.m)
    assert np.array_equal(reduced.offset, rest["shift"])
    assert np.array_equal(reduced.freq_weights, rest.w + 1)


def test_the_columns_that_go_are_those_that_the_diagnosis_names():
    """Without the last row, x is the dummy of g, which statsmodels puts first."""
    table = pd.DataFrame({"y": [0, 1, 0, 1, 1], "x": [0, 0, 2, 2, 3], "g": [*"aabbb"]})
    found = sep.diagnose(sm.Logit.from_formula("y ~ x + g", table))
    assert (found.drop_columns, found.reduced_model().exog_names) == (("g=b",), ["Intercept", "x"])


@pytest.mark.slow
def test_a_class_that_is_separated_from_all_others_goes():
    iris = pytest.importorskip("sklearn.datasets").load_iris(as_frame=True)
    species = pd.Series(iris.target_names[iris.target])
    reduced = sep.diagnose(sm.MNLogit(species, sm.add_constant(iris.data))).reduced_model()
    assert list(reduced._ynames_map.values()) == ["versicolor", "virginica"]
    assert reduced.fit(disp=0).llf == pytest.approx(-5.9493, abs=1e-4)


def test_where_there_is_no_reduced_model_the_message_says_why():
    x = np.array([[1.0], [2.0], [3.0], [4.0], [0.0], [0.0]])
    a, b = np.random.default_rng(0).normal(size=(2, 60))
    rounded = sm.Logit(np.arange(60) % 2, np.column_stack([a, b, a + b]))
    partly = sm.MNLogit([0, 1, 2, 0, 1], sm.add_constant([0.0, 0, 0, 1, 1]))
    for model, reason in [
        (sm.Logit([0, 0, 1, 1], sm.add_constant(x[:4])), "every row is separated"),
        (sm.Logit([1, 1, 1, 1, 0, 1], x), "no column"),
        (partly, "from only some"),
        (rounded, "but for rounding"),
    ]:
        with pytest.raises(sep.InputError, match=reason):
            sep.diagnose(model).reduced_model()
    with pytest.raises(sep.InputError, match="statsmodels model"):
        sep.diagnose(x, [0, 1, 0, 1, 0, 1]).reduced_model()
    with pytest.raises(sep.LimitReached):
        sep.diagnose(partly, time_limit=0).reduced_model()
