"""Why a regression diverges, or why data is not separable."""

from dataclasses import replace
from typing import Any, Unpack

from separability.errors import InputError
from separability.evidence.certificate import Certificate
from separability.evidence.formula import Formula
from separability.questions.diagnose.models import diagnose_model
from separability.questions.diagnose.plain import diagnose_table
from separability.questions.diagnose.question import ModelQuestion, joined, pose
from separability.questions.diagnose.result import Diagnosis
from separability.questions.diagnose.statsmodels import is_model, pose_model, questions
from separability.questions.inputs import ReadKeywords, read_options, with_read_options
from separability.support.answer import TimeLimit, as_budget, warn_caller
from separability.support.validation import require_bool
from separability.tables.options import DEFAULTS

__all__ = ["Diagnosis", "diagnose", "table_for"]


@with_read_options
def diagnose(
    X: Any,
    y: Any = None,
    *,
    positive: Any = None,
    negative: Any = None,
    intercept: bool = True,
    formula: str | None = None,
    family: str | None = None,
    strata: str | None = None,
    fewest_rows: bool = False,
    time_limit: TimeLimit = None,
    **reading: Unpack[ReadKeywords],
) -> Diagnosis:
    """Prove complete, quasi-complete or no separation in a regression, and find what causes it.

    The data and the classes are given as in `verify`, or `X` is a model of statsmodels. The model
    is logistic, with each text column coded against its first level, unless these say otherwise:

    - `formula`: such as `"y ~ a * b + C(g)"`, `"cbind(dead, alive) ~ dose"`, `"Surv(time, event)
      ~ x"` or `"y ~ x | firm + year"`. Its products are exact.
    - `family`: `binomial`, `multinomial`, `ordinal` or `poisson`.
    - `strata`: the column of a conditional logit's matched sets, or of Cox's strata.
    - `fewest_rows`: with any of these, also search for the fewest misclassified rows.
    - `time_limit`: in seconds. That search then uses the time that is left, not 3 s.

    >>> found = diagnose([[0], [0], [1], [1]], ["ill", "well", "well", "well"])
    >>> found, found.separated_rows, found.diverging
    (<Diagnosis quasi-complete: 2 of 4 rows separated>, (2, 3), {'column 1': '+inf'})
    >>> diagnose([[0], [0], [1], [1]], [3, 0, 0, 0], family="poisson").causes
    ('no row with column 1=1 has y > 0 (2 rows)',)
    """
    budget, options = as_budget(time_limit), read_options(DEFAULTS, dict(reading))
    intercept = require_bool("intercept", intercept)
    fewest_rows = require_bool("fewest_rows", fewest_rows)
    is_plain = formula is None and family is None and strata is None
    if is_model(X):
        if not (is_plain and intercept and y is positive is negative is None and not reading):
            raise InputError("X is a model, which says all about itself; omit the other arguments")
        found = diagnose_model(pose_model(X), budget, fewest_rows)
    elif is_plain:
        options = replace(options, reference_levels=True)
        found = diagnose_table(X, y, options, (positive, negative), intercept, budget)
    else:
        family = "binomial" if family is None else family
        question = ModelQuestion(X, formula, family, strata, intercept, options, positive, negative)
        found = diagnose_model(pose(question.with_outcome(y)), budget, fewest_rows)
    warn_caller(found.warnings)
    return found


def table_for(certificate: Certificate, X: Any, y: Any) -> Any:
    """The one table that `diagnose` made of X and y, or of a model, for this certificate."""
    formula = next((each for each in certificate.maps if isinstance(each, Formula)), None)
    if formula is None or isinstance(y, str | int):
        return X
    if is_model(X):
        *others, bare = questions(X)
        return next((each for each in others if each.formula == formula.text), bare).data
    return joined(X, y, max(formula.columns, key=formula.columns.__getitem__, default="y"))
