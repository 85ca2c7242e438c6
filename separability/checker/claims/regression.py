"""The check of separation in a regression, from the table and the formula."""

from collections.abc import Sequence
from copy import copy

from separability.checker.claims.columns import check_columns
from separability.checker.claims.estimates import check_estimates
from separability.checker.claims.removal import check_removal
from separability.checker.families import Model, build_model
from separability.checker.maps.formula import Frame
from separability.checker.readers import Data
from separability.checker.readers.heading import read_heading
from separability.checker.scope import Scope
from separability.errors import InputError, InvalidCertificate
from separability.evidence.certificate import Certificate
from separability.evidence.formula import Formula
from separability.evidence.regression import MODELS, RegressionClaim
from separability.support.text import column_name, quoted


def check_regression(certificate: Certificate, data: Data) -> tuple[str, Scope]:
    claim, (formula, *more) = certificate.claim, certificate.maps or [None]
    if more or not isinstance(formula, Formula) or not isinstance(claim, RegressionClaim):
        raise InvalidCertificate("'maps': expected one formula")
    if data.record.label is not None or data.record.labels is not None:
        raise InvalidCertificate("a formula names its own outcome, so the reading has no label")
    table, header = data.variables(), read_heading(data).names
    renamed = _check_names(formula, data, header)
    try:
        model = build_model(claim.family, Frame(formula, data.record, table), certificate.classes)
    except InputError as error:
        raise InvalidCertificate(str(error)) from None
    if list(claim.names) != model.names:
        raise InvalidCertificate("'names': expected those of the formula's columns")
    proved = _check_findings(claim, model)
    used = {formula.columns[name] for each in formula.variables for name in each.node.names()}
    unused = sorted(set(range(data.record.width)) - used - {data.record.counts})
    left_out = {
        "of other classes": len(table.numbers) - model.frame.count,
        "incomplete": data.tally().incomplete,
        "with a count of 0": data.tally().zero_count,
    }
    names = tuple(column_name(header, j) for j in unused)
    features = f"formula {formula.describe()}, {claim.family} family{renamed}"
    return proved, Scope(model.frame.count, left_out, formula.label, names, features)


def _check_names(formula: Formula, data: Data, header: Sequence[str]) -> str:
    """The claim is stated in the formula's names. Say where the table has other names."""
    if sorted(formula.columns.values()) != data.record.features():
        raise InvalidCertificate("the formula's columns are not those that were read")
    renamed = ""
    for name, position in formula.columns.items():
        if name != (found := column_name(header, position)):
            if name in header:
                raise InvalidCertificate(
                    f"the formula takes column {position + 1} for {quoted(name)}, but the table "
                    f"calls it {quoted(found)}"
                )
            renamed += f", {quoted(name)} standing for {quoted(found)}"
    return renamed


def _check_findings(claim: RegressionClaim, model: Model) -> str:
    strict = _check_separation(claim, model)
    proved = [
        f"in {MODELS[claim.family]}{model.outcome}, exactly {len(claim.separated_rows):,} of the "
        f"{model.frame.count:,} rows are separated"
    ]
    if claim.estimates is not None:
        proved += check_estimates(claim.estimates, model, strict)
    if claim.removal is not None:
        others = copy(model)
        others.signs = {i: s for i, s in model.signs.items() if i not in model.equalities}
        removal = check_removal(claim.removal, others)
        proved.append(f"of the {len(others.signs):,} signed rows that are inequalities, {removal}")
    for each in claim.column_sets:
        if claim.verdict != "complete":
            raise InvalidCertificate("a set of columns cannot separate where all do not")
        check_columns(each, model, [-1] * model.absorbed + model.term_of)
    if claim.column_sets:
        proved.append("each set of terms separates, and no term can be dropped from it")
    return "; ".join(proved)


def _check_separation(claim: RegressionClaim, model: Model) -> set[int]:
    """Confirm the verdict, and give the signed rows that can be strict."""
    strict = model.weakly_separated(claim.separator)
    if not strict.isdisjoint(model.equalities):
        raise InvalidCertificate("the separator is not zero on an equality")
    model.require(claim.balance)
    others = model.signs.keys() - strict - model.equalities
    weights = dict.fromkeys(others, claim.usual_weight) | claim.balance
    for number, weight in weights.items():
        if weight <= 0 and number not in model.equalities:
            raise InvalidCertificate(f"the weight of signed row {number} is not positive")
    if total := model.combination(weights):
        raise InvalidCertificate(f"the weighted rows do not cancel in column {min(total)}")
    verdict = "complete" if len(strict) == len(model.signs) else "quasi-complete"
    if claim.verdict != (verdict := verdict if strict else "none"):
        raise InvalidCertificate(f"its verdict is {claim.verdict!r}, but it proves {verdict!r}")
    if list(claim.separated_rows) != (separated := model.separated(strict)):
        raise InvalidCertificate(
            f"expected the {len(separated):,} rows that the separator is strict on, in order, "
            f"found another list of {len(claim.separated_rows):,}"
        )
    return strict
