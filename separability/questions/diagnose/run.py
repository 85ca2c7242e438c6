"""The function `diagnose`: read the input as a model, examine it, and return the result."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, Protocol, Unpack

from separability.diagnosis.findings import FewestErrors, Findings, examine, with_fewest_errors
from separability.errors import InputError, LimitReached, Option, option_name
from separability.evidence.certificate import Certificate
from separability.evidence.formula import Formula
from separability.families.regression import FAMILIES
from separability.families.signed import Problem
from separability.points import Indices
from separability.points.rows import distinct_rows
from separability.questions.chance import notable_chance
from separability.questions.diagnose import statsmodels
from separability.questions.diagnose.formula_model import FormulaModel, FormulaQuestion, with_column
from separability.questions.diagnose.refit import Refit
from separability.questions.diagnose.result import Diagnosis
from separability.questions.diagnose.rounding import rounding_warnings
from separability.questions.diagnose.summary import INTERCEPT, FewestRows, Summary
from separability.questions.diagnose.table_model import read_table_model
from separability.questions.inputs import ReadKeywords, read_options, with_read_options
from separability.support.answer import TimeLimit, as_budget, warn_caller
from separability.support.budget import Budget, enforced
from separability.support.text import did_you_mean, quoted, quoted_list
from separability.support.validation import require_bool
from separability.tables.column_names import LABEL_NAMES, plain_name
from separability.tables.options import DEFAULTS, ReadOptions

__all__ = ["Diagnosis", "diagnose", "diagnose_model", "read_model", "table_for"]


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

    Give the data and the classes as in `verify`, or give a statsmodels model as `X`. The default
    model is a logistic regression of the label on all other columns, in which each text column is
    coded against its first level.

    - `intercept`: False leaves out the model's intercept.
    - `formula`: another model, such as `"y ~ a * b + C(g)"`, `"cbind(dead, alive) ~ dose"`,
      `"Surv(time, event) ~ x"` or `"y ~ x | firm + year"`. Its products are exact.
    - `family`: `binomial` (the default), `multinomial`, `ordinal` or `poisson`.
    - `strata`: the column of a conditional logit's matched sets, or of Cox's strata.
    - `fewest_rows`: search for the fewest misclassified rows, for most of what is left of
      `time_limit`, or for 3 s if there is none. Without it, the default model still searches for
      up to 3 s.
    - `time_limit`: in seconds.

    >>> found = diagnose([[0], [0], [1], [1]], ["ill", "well", "well", "well"])
    >>> found, found.separated_rows, found.diverging
    (<Diagnosis quasi-complete: 2 of 4 rows separated>, (2, 3), {'column 1': '+inf'})
    >>> diagnose([[0], [0], [1], [1]], [3, 0, 0, 0], family="poisson").causes
    ('no row with column 1=1 has y > 0 (2 rows)',)
    """
    budget, fewest_rows = as_budget(time_limit), require_bool("fewest_rows", fewest_rows)
    model = read_model(
        X,
        y,
        positive=positive,
        negative=negative,
        intercept=require_bool("intercept", intercept),
        formula=formula,
        family=family,
        strata=strata,
        **reading,
    )
    refit = Refit.of(X) if statsmodels.is_model(X) else None
    found = diagnose_model(model, budget, fewest_rows=fewest_rows, refit=refit)
    warn_caller(found.warnings)
    return found


def read_model(
    X: Any,
    y: Any = None,
    *,
    positive: Any = None,
    negative: Any = None,
    intercept: bool,
    formula: str | None,
    family: str | None,
    strata: str | None,
    **reading: Unpack[ReadKeywords],
) -> "Model":
    """Read the data as a model. The arguments are those of `diagnose`."""
    options = read_options(DEFAULTS, dict(reading))
    _check_model_options(formula, family, strata)
    family = family or "binomial"
    is_default_model = family == "binomial" and formula is None and strata is None
    if statsmodels.is_model(X):
        has_data_options = reading or any(each is not None for each in (y, positive, negative))
        if has_data_options or not (is_default_model and intercept):
            raise InputError("X is a model, which has its own data; omit the other arguments")
        return statsmodels.read_model(X)
    y, options = _locate_outcome(X, y, options, has_formula=formula is not None)
    if is_default_model:
        return read_table_model(X, y, options, positive, negative, intercept)
    asked = FormulaQuestion(X, formula, family, strata, intercept, options, positive, negative)
    return asked.with_outcome(y).read()


class Model(Protocol):
    """Signed rows to examine, and the way back from them to the user's rows and columns."""

    @property
    def is_default(self) -> bool:
        """Whether this is the logistic regression of a label on all other columns."""

    @property
    def can_drop_rows(self) -> bool:
        """Whether leaving out the separated rows is a remedy in this family."""

    @property
    def names(self) -> Mapping[int, str]:
        """The name of each column of the signed rows but the fixed effects, in R's order."""

    @property
    def terms(self) -> Sequence[int]:
        """For each feature, the number of its term; -1 for one that always stays in the model."""

    def summary(self) -> Summary:
        """What is known before the examination. Every finding is still undecided."""

    def problem(self) -> Problem:
        """The signed rows."""

    def term_name(self, column: int) -> str:
        """The name of the term that a column of the signed rows belongs to."""

    def separated_rows(self, strict: Indices) -> list[int]:
        """The input's rows that are separated, given the signed rows that can be strict."""

    def causes(self, findings: Findings) -> tuple[str, ...]:
        """Sentences that say why those rows are separated."""

    def comparisons(self, strict: Indices) -> list[str]:
        """Sentences that say what is separated from what, where rows cannot be dropped."""

    def identical_rows(self, findings: Findings) -> list[list[int]]:
        """The groups of the input's rows that have equal features, but both classes."""

    def fewest_rows(self, errors: FewestErrors) -> FewestRows:
        """Convert bounds on the fewest signed rows to remove into bounds on the input's rows."""

    def certificate(self, findings: Findings, budget: Budget) -> Certificate:
        """The exact evidence for all findings but the fewest errors. Raises `LimitReached`."""

    def numbers_in_certificate(self, signed_rows: Indices) -> list[int]:
        """The numbers by which the certificate refers to these signed rows."""


def diagnose_model(
    model: Model,
    budget: Budget,
    *,
    fewest_rows: bool,
    certify: bool = False,
    refit: Refit | None = None,
    after_ctrl_c: Callable[[Diagnosis, Certificate | None], None] | None = None,
) -> Diagnosis:
    """Examine the model. The search for the fewest rows comes last, with the time that is left.

    With `certify`, the certificate is made before that search, and is stored in the result.
    `refit` holds the statsmodels model that `model` was read from, if there is one.

    If Ctrl-C stops the certificate or the search, `after_ctrl_c` is called before the interruption
    is raised. It gets the findings so far, and their certificate if that was finished.
    """
    summary = model.summary()
    if fewest_rows and summary.family == "cox":
        raise InputError(
            "Cox's model ranks rows and classifies none",
            remedies=[f"leave out {Option('fewest_rows', True)}"],
        )
    try:
        findings = examine(
            model.problem(),
            model.terms,
            list(model.names),
            budget,
            prove_full_model=model.is_default,  # only that model's certificate stores the proof
        )
    except LimitReached as limit:
        return Diagnosis(**vars(replace(summary, reason=str(limit))))
    names = [model.names[column] for column in sorted(model.names)]
    warnings = (*summary.warnings, *rounding_warnings(findings.separation, names, budget))
    summary = _with_separation(replace(summary, warnings=warnings), model, findings)
    summary = _with_coefficients(summary, model, findings)
    certificate = None
    try:
        if certify:
            with suppress(LimitReached), enforced(budget):
                certificate = model.certificate(findings, budget)
        if fewest_rows or model.is_default:
            findings = with_fewest_errors(findings, budget, is_asked_for=fewest_rows)
        if certificate is not None:
            with suppress(LimitReached):  # The rest of the proof holds without the fewest rows.
                certificate = _with_removal(certificate, model, findings, budget)
    except KeyboardInterrupt:
        if after_ctrl_c is not None:
            after_ctrl_c(Diagnosis(**vars(_with_errors(summary, model, findings))), certificate)
        raise
    prove = partial(_certificate, model, findings)
    if certificate is not None:
        prove = partial(_stored_certificate, certificate)
    reduce = None
    if refit is not None and isinstance(model, FormulaModel):
        reduce = partial(refit.reduced, model.regression, findings)
    return Diagnosis(**vars(_with_errors(summary, model, findings)), _certify=prove, _reduce=reduce)


def _certificate(model: Model, findings: Findings, budget: Budget) -> Certificate:
    return _with_removal(model.certificate(findings, budget), model, findings, budget)


def _stored_certificate(certificate: Certificate, budget: Budget) -> Certificate:
    """Return a certificate that was already made. Unlike a lambda, this can be pickled."""
    return certificate


def _with_removal(
    certificate: Certificate, model: Model, findings: Findings, budget: Budget
) -> Certificate:
    """Add the evidence for the bracket on the fewest rows, if there is one."""
    if (errors := findings.fewest_errors) is None or errors.removal is None:
        return certificate
    removal = errors.removal.evidence(model.numbers_in_certificate(errors.inequalities), budget)
    claim: Any = certificate.claim
    return replace(certificate, claim=replace(claim, removal=removal))


def _with_separation(summary: Summary, model: Model, findings: Findings) -> Summary:
    """Add the findings about rows and terms."""
    strict, problem = findings.separation.rows, findings.separation.problem
    if findings.separation.name == "complete" and notable_chance(summary.rows, len(model.names)):
        summary = replace(summary, _distinct_rows=len(distinct_rows(problem.points, strict)))
    return replace(
        summary,
        separation=findings.separation.name,
        separated_rows=tuple(model.separated_rows(strict)),
        causes=model.causes(findings) if len(strict) else (),
        comparisons=tuple(model.comparisons(strict)) if len(strict) else (),
        separating_columns=tuple(
            tuple(model.term_name(group[0]) for group in column_set.groups)
            for column_set in findings.column_sets
        ),
    )


def _with_errors(summary: Summary, model: Model, findings: Findings) -> Summary:
    """Add the findings of the last stage, and the limits that any stage has met."""
    errors = findings.fewest_errors
    return replace(
        summary,
        fewest_rows=None if errors is None else model.fewest_rows(errors),
        identical_rows=tuple(map(tuple, model.identical_rows(findings))),
        reason="; ".join(findings.limits) or None,
    )


def _with_coefficients(summary: Summary, model: Model, findings: Findings) -> Summary:
    """Add the status of each coefficient: with all columns, and without the omitted ones."""
    names, full_model = model.names, findings.statuses
    coefficients = {name: full_model[column] for column, name in names.items()}
    intercept = coefficients.pop(INTERCEPT) if summary.intercept else None
    summary = replace(summary, coefficients=coefficients, intercept=intercept)
    if (estimates := findings.estimates) is None:
        return summary
    statuses = estimates.statuses
    return replace(
        summary,
        omitted=tuple(names[column] for column in estimates.omitted),
        diverging={
            name: statuses[column]
            for column, name in names.items()
            if statuses[column] not in ("finite", "unidentified")
        },
        drop_columns=tuple(names[j] for j in estimates.dropped) if model.can_drop_rows else None,
    )


def _check_model_options(formula: Any, family: Any, strata: Any) -> None:
    for name, value in {"formula": formula, "family": family, "strata": strata}.items():
        if not isinstance(value, str | None):
            raise InputError(f"{option_name(name)} is of type {type(value).__name__}; give text")
    if family is None or family in FAMILIES:
        return
    other_models = {
        "cox": "for that model, write the outcome as Surv(time, event)",
        "conditional": f"for that model, name the matched sets with {Option('strata')}",
    }
    hint = other_models.get(family) or did_you_mean(family, FAMILIES)
    raise InputError(
        f"{option_name('family')} is {quoted(family)}, not one of {quoted_list(FAMILIES)}",
        remedies=[hint] if hint else [],
    )


def _locate_outcome(
    X: Any, y: Any, options: ReadOptions, *, has_formula: bool
) -> tuple[Any, ReadOptions]:
    """The outcome's values if they were given apart from X, and options that name its column.

    The label of a file need not be named, since it is guessed when the file is read. In data in
    memory, it is guessed only if one column has a name such as "label".
    """
    if y is not None and options.label is not None:
        raise InputError(f"the label is given both as y and with {Option('label')}; give it once")
    if isinstance(y, str | int):
        return None, replace(options, label=y)
    if isinstance(X, str | os.PathLike):
        if y is not None:
            raise InputError("X is a file, so y is the name or position of its label column")
    elif y is None and options.label is None and not has_formula:
        header = getattr(X, "column_names", getattr(X, "columns", ()))
        likely = [name for name in header if plain_name(str(name)) in LABEL_NAMES]
        if len(likely) != 1:
            raise InputError("the labels are missing; pass them as y, or name their column")
        options = replace(options, label=likely[0])
    return y, options


def table_for(certificate: Certificate, X: Any, y: Any) -> Any:
    """The table that a formula's certificate is about, which `check` must read again.

    `diagnose` makes that table from a statsmodels model, or by joining the values y to X.
    """
    formula = next((each for each in certificate.maps if isinstance(each, Formula)), None)
    if formula is None or isinstance(y, str | int):
        return X
    if statsmodels.is_model(X):
        *from_formula, from_matrix = statsmodels.questions(X)
        matching = [question for question in from_formula if question.formula == formula.text]
        return matching[0].data if matching else from_matrix.data
    last_column = max(formula.columns, key=formula.columns.__getitem__, default="y")
    return with_column(X, y, last_column)
