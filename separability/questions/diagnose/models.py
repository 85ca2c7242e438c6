"""The diagnosis of a model that is given by a formula, a family or strata."""

from dataclasses import replace

import numpy as np

from separability.diagnosis.models import ModelFindings, examine_model
from separability.errors import InputError, LimitReached, for_caller
from separability.evidence.certificate import Certificate
from separability.evidence.diagnosis import CoefficientStatus
from separability.families.regression.binomial import Classes, is_positive
from separability.features.formula import Frame
from separability.points.rows import identical_groups
from separability.questions.diagnose.causes import model_causes
from separability.questions.diagnose.question import Posed
from separability.questions.diagnose.result import (
    INTERCEPT,
    Diagnosis,
    FewestRows,
    distinct,
    with_estimates,
)
from separability.questions.diagnose.rounding import rounding_warnings
from separability.support.budget import Budget
from separability.support.text import counted, quoted


def diagnose_model(posed: Posed, budget: Budget, fewest_rows: bool) -> Diagnosis:
    model, frame, classes = posed.model, posed.model.frame, posed.classes
    if fewest_rows and model.name == "cox":
        raise InputError("Cox's model ranks rows and classifies none; leave out --fewest-rows")
    formula, names = frame.formula, distinct(model.names)
    notes = [formula.rounding(), formula.strata and f"strata in {quoted(formula.strata)}"]
    notes += [f"{counted(model.design.absorbed, 'fixed effect')}" * bool(model.absorbed)]
    notes += ["no intercept" * (not formula.intercept), *frame.table.notes]
    asked = Diagnosis(
        coefficients=dict.fromkeys((name for name in names if name != INTERCEPT), "undecided"),
        intercept="undecided" if INTERCEPT in names else None,
        rows=len(frame.rows),
        columns=len(names) - (INTERCEPT in names),
        family=model.name,
        formula=formula.text,
        label=formula.label,
        positive=classes and classes[1],
        negative=classes and classes[0],
        notes=tuple(filter(None, notes)),
        warnings=posed.warnings,
        _classes=_describe(frame, classes) if classes else "",
        _has_chance=model.name == "binomial" and classes is not None and not model.absorbed,
        _line_of=frame.table.line_of,
    )
    try:
        found = examine_model(model, budget, fewest_rows=fewest_rows)
    except LimitReached as limit:
        return replace(asked, reason=str(limit))
    return _adopt(asked, found, classes, budget)


def _describe(frame: Frame, classes: Classes) -> str:
    size, negative = int(is_positive(frame, classes).sum()), classes[0]
    return (
        f"{quoted(classes[1])} (positive, {counted(size, 'row')}) against "
        f"{'the rest' if negative is None else quoted(negative)} "
        f"({counted(len(frame.rows) - size, 'row')})"
    )


def _adopt(
    asked: Diagnosis, found: ModelFindings, classes: Classes | None, budget: Budget
) -> Diagnosis:
    model, frame, strict = found.model, found.model.frame, found.separation.rows
    names = dict(enumerate(distinct(model.names), model.absorbed))

    def certify(own: Budget) -> Certificate:
        table = frame.table
        certificate = Certificate(found.claim(own), table.digest(), table.record, classes or ())
        return certificate.with_maps([frame.formula])

    result = replace(
        asked,
        separation=found.separation.name,
        separated_rows=tuple(found.separated_rows),
        causes=model_causes(model, strict),
        comparisons=tuple(model.comparisons(strict)) if len(strict) else (),
        separating_columns=tuple(
            tuple(model.term_name(group[0]) for group in each.groups) for each in found.column_sets
        ),
        reason=found.limit and for_caller(found.limit),
        warnings=(*asked.warnings, *rounding_warnings(found.separation, model.names, budget)),
        _certify=certify,
    )
    if model.name == "binomial" and classes and result.separation != "complete":
        groups = identical_groups(model.points, is_positive(frame, classes).astype(int), Budget())
        identical = tuple(tuple(frame.source_rows(np.array(group))) for group in groups)
        result = replace(result, identical_rows=identical)
    if found.removal is not None:
        rows = tuple(frame.source_rows(found.removal.rows))
        result = replace(result, fewest_rows=FewestRows(found.removal.lower, len(rows), rows))
    if (estimates := found.estimates) is None:
        return result
    involved, own = set[int]().union(*estimates.omitted.values()), estimates.statuses
    statuses: dict[str, CoefficientStatus] = {
        name: "unidentified" if j in involved else own[j] for j, name in names.items()
    }
    result = replace(result, intercept=statuses.pop(INTERCEPT, None), coefficients=statuses)
    return with_estimates(result, estimates, names, model.can_drop_rows)
