"""Random formulas against patsy. The solver and the checker share the code that reads a formula,
so only another program can show that both misread one."""

import random
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import separability as sep
from separability.evidence.formula import RULE, Formula
from separability.points import dense
from separability.questions.diagnose.formula_model import FormulaQuestion
from separability.tables.options import ReadOptions

patsy = pytest.importorskip("patsy")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROWS = 36
NUMBERS = ["a", "b", "c", "C(k)", "I(a > 0)", "I(a <= c)", "I(a * b)", "I(c / -2)", "poly(c, 2)"]
NUMBERS += ["center(a)", "C(c > 1)", "I((a > 0) & (c < 2))"]
OTHERS = ["g", "h", "p", "q", "p", "I(h == 'u')", "C(h, Treatment('v'))", "C(p)"]


def poly(x, degree):
    """A multiple of R's span, in whole numbers."""
    powers = np.column_stack([np.asarray(x) ** k for k in range(1, degree + 1)])
    return len(x) * powers - powers.sum(axis=0)


def center(x):
    return poly(x, 1)


def random_table(draw, words):
    """b, g and q miss cells. patsy takes a comparison with a missing cell for false, unlike R."""

    def column(values, missing=0):
        cells = [values[i % len(values)] for i in range(ROWS - missing)] + [None] * missing
        return draw.sample(cells, ROWS)

    columns = {"y": column([0, 1]), "a": column([-2, -0.5, 1, 3]), "b": column([-1, 0, 2, 5], 2)}
    columns |= {"c": column([0, 1, 2, 4, 7]), "k": column([1, 2, 3]), "g": column(words, 1)}
    columns |= {"h": column(["u", "v"]), "p": column([True, False]), "q": column([True, False], 1)}
    return pd.DataFrame(columns)


def random_terms(draw, atoms, depth=2):
    if not depth or draw.random() < 0.2:
        return draw.choice(atoms)
    left, right = (random_terms(draw, atoms, depth - 1) for _ in range(2))
    return f"({left} {draw.choice('++:::*/')} {right})"


def random_formula(draw, atoms):
    return f"y ~ {random_terms(draw, atoms)}{draw.choice(['', '', ' - 1', ' + 0', ' + a'])}"


def saved(write, suffix):
    def container(table, folder):
        write(table, path := folder / f"table.{suffix}")
        return path

    return container


PLAIN, ODD = ["r", "s", "t"], ["1", "01", "NA", "r", "r ", "R", ""]
DIGITS = ["1", "2", "10"]
CONTAINERS = {
    "DataFrame": (ODD, lambda table, _: table),
    "digits": (DIGITS, lambda table, _: table),
    "nullable": (ODD, lambda table, _: table.convert_dtypes()),
    "Categorical": (ODD, lambda table, _: table.astype({"g": "category", "p": "category"})),
    "floats": (None, lambda table, _: table[[*"yabck"]].astype(float)),
    "Arrow": (DIGITS, lambda table, _: pa.Table.from_pandas(table)),
    "csv": (PLAIN, saved(lambda table, path: table.to_csv(path, index=False), "csv")),
    "parquet": (ODD, saved(pd.DataFrame.to_parquet, "parquet")),
    "feather": (DIGITS, saved(pd.DataFrame.to_feather, "feather")),
    "jsonl": (PLAIN, saved(lambda t, path: t.to_json(path, orient="records", lines=True), "jsonl")),
    "xlsx": (PLAIN, saved(lambda table, path: table.to_excel(path, index=False), "xlsx")),
}


def agrees_with_patsy(container, seed, folder):
    """Compare the rows that are used, the span of the columns, and the rows that are separated."""
    draw, (words, make) = random.Random(f"{container} {seed}"), CONTAINERS[container]
    table = random_table(draw, words or PLAIN)
    formula = random_formula(draw, NUMBERS + OTHERS if words else NUMBERS)
    data = make(table, folder)
    y, theirs = patsy.dmatrices(formula, table, return_type="dataframe")
    question = FormulaQuestion(data, formula, options=ReadOptions(missing="drop-rows"))
    regression = question.read().regression
    rows = np.arange(regression.points.shape[0])
    assert regression.frame.source_rows(rows) == list(theirs.index), formula
    ours = dense(regression.points.floats(rows))
    ranks = {np.linalg.matrix_rank(each) for each in (ours, theirs, np.hstack([ours, theirs]))}
    assert len(ranks) == 1, formula

    found = sep.diagnose(data, formula=formula, missing="drop-rows")
    bare = sep.diagnose(theirs.to_numpy(), y.y.to_numpy(), formula="y ~ 0 + .")
    assert list(found.separated_rows) == list(theirs.index[list(bare.separated_rows)]), formula
    checked = sep.check(sep.Certificate.from_json(found.certificate().to_json()), data)
    assert (checked.verdict, checked.rows_used) == (found.separation, len(rows)), formula
    assert "earlier rule" not in checked.features, formula
    return found, formula, data


@pytest.mark.slow
@pytest.mark.parametrize("container", CONTAINERS)
def test_a_formula_means_what_it_does_in_patsy(container, tmp_path):
    if container == "xlsx":
        pytest.importorskip("openpyxl")
    for seed in range(14 if container == "DataFrame" else 4):
        agrees_with_patsy(container, seed, tmp_path)


@pytest.mark.slow
def test_the_formula_of_a_statsmodels_model_is_rebuilt():
    from statsmodels.api import Logit

    for seed in range(3):
        draw = random.Random(seed)
        formula = random_formula(draw, NUMBERS + OTHERS)
        model = Logit.from_formula(formula, random_table(draw, ODD if seed % 2 else DIGITS))
        found = sep.diagnose(model)
        assert found.formula == formula
        assert found.separated_rows == separated_by_matrix(model)
        assert sep.check(found.certificate(), model).rows_used == len(model.exog)


def separated_by_matrix(model):
    bare = sep.diagnose(model.exog, model.endog, formula="y ~ 0 + .")
    return tuple(model.data.row_labels[list(bare.separated_rows)])


def test_signs_and_brackets_give_the_terms_of_patsy_or_are_refused():
    draw, accepted = random.Random(0), 0
    for _ in range(400):
        atoms = ["a", "b", "c", "a", "b", "c", "1", "0", "-1", "-  1", "-(1)", "-b"]
        text = re.sub(r"\+", lambda _: draw.choice("++-"), random_formula(draw, atoms))
        try:
            terms = Formula(text, {}, rule=RULE).terms
            theirs = patsy.ModelDesc.from_formula(text).rhs_termlist
        except (sep.InputError, patsy.PatsyError):  # R accepts more than patsy
            continue
        expected = {frozenset(factor.code for factor in term.factors) for term in theirs}
        assert {frozenset(node.text for node in term) for term in terms} == expected, text
        accepted += 1
    assert accepted > 50
