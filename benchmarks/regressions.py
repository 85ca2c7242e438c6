"""`diagnose` with fixed effects and its certificate, beside an unproved fit and a sparse LP."""

import time
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import optimize, sparse

import separability as sep
from benchmarks.timing import SKIPPED, Contest, Timing, judge, measure
from separability.questions.diagnose.formula_model import FormulaQuestion
from tests import workloads

CAP = 60.0
TABLE, LP, FIT = "regressions", "HiGHS", "pyfixest"
TRADE = Path(__file__).parents[2] / "shared" / "regression" / "trade.csv"
GRAVITY = "y ~ treaty + embargo | exporter^year + importer^year + exporter^importer"


def _ours(table: pd.DataFrame, formula: str, family: str) -> int:
    found = sep.diagnose(table, formula=formula, family=family)
    found.certificate()
    return len(found.separated_rows)


def _linear_program(signed: sparse.csr_array, is_equality: np.ndarray) -> int | None:
    """The most inequalities that can be strict: maximise Σ t, with t <= z · b and 0 <= t <= 1."""
    rows, (count, width) = signed[~is_equality], signed[~is_equality].shape
    fixed = signed[is_equality]
    result = optimize.linprog(
        np.append(np.zeros(width), -np.ones(count)),
        A_ub=sparse.hstack([-rows, sparse.eye_array(count)]),
        b_ub=np.zeros(count),
        A_eq=sparse.hstack([fixed, sparse.csr_array((fixed.shape[0], count))]),
        b_eq=np.zeros(fixed.shape[0]),
        bounds=[(None, None)] * width + [(0, 1)] * count,
    )
    return round(-result.fun) if result.success else None


def _fit(table: pd.DataFrame, truth: int) -> Timing:
    """The second of two runs, since the first compiles. Its threads would not survive a fork."""
    if not find_spec("pyfixest"):
        return Timing(FIT, None, SKIPPED, "it is not installed")
    import pyfixest

    for _ in range(2):
        start = time.process_time()
        with warnings.catch_warnings(action="ignore"):
            fit = pyfixest.fepois(GRAVITY, table, separation_check=["fe", "ir"], fixef_rm="none")
    return Timing(FIT, time.process_time() - start, judge(len(table) - len(fit.resid()), truth))


def _proved(table: pd.DataFrame, formula: str, family: str) -> int:
    """The number of separated rows, once `check` has confirmed it."""
    found = sep.diagnose(table, formula=formula, family=family)
    sep.check(found.certificate(), table)
    return len(found.separated_rows)


def _beside_program(work: str, table: pd.DataFrame, formula: str, family: str) -> Contest:
    model, truth = (
        FormulaQuestion(table, formula, family).read().regression,
        _proved(table, formula, family),
    )
    signed = sparse.csr_array(model.signed.floats(slice(None)))
    is_equality = np.isin(np.arange(signed.shape[0]), model.equalities)
    ours = measure("separability", partial(_ours, table, formula, family), truth, CAP)
    theirs = measure(LP, partial(_linear_program, signed, is_equality), truth, CAP)
    # Under a second is fast enough, whatever the peer takes.
    return Contest(TABLE, work, ours, [theirs], {LP: 1} if (ours.seconds or CAP) >= 1 else {}, 1e9)


def _gravity(countries: int) -> pd.DataFrame:
    table, y = workloads.gravity(0, countries)
    return table.assign(y=y)


def regressions() -> Iterator[Contest]:
    table, y = workloads.panel(0)
    yield _beside_program("panel", table.assign(y=y), "y ~ x1 + x2 | firm + year", "binomial")
    if TRADE.is_file():
        formula = "trade ~ fta | isoexp^year + isoimp^year + isoexp^isoimp"
        yield _beside_program("trade.csv", pd.read_csv(TRADE), formula, "poisson")
    table = _gravity(100)
    truth = _proved(table, GRAVITY, "poisson")
    ours = measure("separability", partial(_ours, table, GRAVITY, "poisson"), truth, CAP)
    # Near-linear: at most twenty times as long. Its certificate is made, but not checked.
    work = partial(_ours, _gravity(316), GRAVITY, "poisson")
    larger = measure("separability", lambda: work() > truth, True, 2 * CAP)
    smaller = replace(ours, method="gravity")
    yield Contest(TABLE, "gravity", ours, [_fit(table, truth)], {FIT: 1 / 5}, 1e9)
    yield Contest(TABLE, "gravity, ten times the rows", larger, [smaller], {"gravity": 1 / 20})
