"""A diagnosis survives pickling, so that `diagnose` works in a process pool."""

import pickle
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pandas as pd
import pytest
from matplotlib.figure import Figure

import separability as sep

EXAMPLES = Path(__file__).parents[2] / "examples"
MODELS = {
    "default": ("relapse.csv", {"label": "relapsed"}),
    "fewest rows": ("relapse.csv", {"formula": "relapsed ~ ward + dose", "fewest_rows": True}),
    "fixed effects": ("clinic.csv", {"formula": "visits ~ age | ward^year", "family": "poisson"}),
    "multinomial": ("clinic.csv", {"formula": "went ~ age + ward", "family": "multinomial"}),
    "conditional": ("clinic.csv", {"formula": "case ~ age + smoker", "strata": "pair"}),
    "cox": ("clinic.csv", {"formula": "Surv(weeks, infected) ~ log(age) + vaccinated"}),
}


def assert_survives_pickling(found, *data):
    copy = pickle.loads(pickle.dumps(found))
    assert (copy.to_json(), copy.facts()) == (found.to_json(), found.facts())
    assert copy.table.equals(found.table)
    assert len(copy.plot(Figure().subplots()).get_yticklabels()) == len(found.table)
    assert sep.check(copy.certificate(), *data).verdict == found.separation


@pytest.mark.slow
@pytest.mark.parametrize("read", [str, pd.read_csv], ids=["file", "frame"])
@pytest.mark.parametrize("model", MODELS)
def test_each_model(model, read):
    file, arguments = MODELS[model]
    data = read(EXAMPLES / file)
    assert_survives_pickling(sep.diagnose(data, **arguments), data)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize("y", [[0, 0, 1, 1], [0, 1, 1, 0]])
def test_arrays(family, y):
    X = [[0, 1], [1, 0], [2, 3], [4, 3]]
    assert_survives_pickling(sep.diagnose(X, y, family=family), X, y)


def test_a_statsmodels_model():
    sm = pytest.importorskip("statsmodels.api")
    frame = pd.read_csv(EXAMPLES / "clinic.csv")
    model = sm.Poisson.from_formula("visits ~ age + isolated", frame)
    for each in (model, sm.Poisson(model.endog, model.exog)):
        assert_survives_pickling(sep.diagnose(each), each)


def test_an_undecided_diagnosis():
    copy = pickle.loads(pickle.dumps(sep.diagnose([[0], [1]], [0, 1], time_limit=0)))
    with pytest.raises(sep.LimitReached, match="time limit"):
        copy.certificate()


@pytest.mark.slow
def test_a_process_pool():
    file = EXAMPLES / "relapse.csv"
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        found = pool.submit(sep.diagnose, file, "relapsed").result()
    assert sep.check(found.certificate(), file).verdict == "quasi-complete"
