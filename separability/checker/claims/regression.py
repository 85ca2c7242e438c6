"""The check of separation in a regression, from the table and the formula."""

import math
from collections import Counter
from collections.abc import Sequence
from copy import copy

from separability.checker.claims.diagnosis import check_columns, check_removal
from separability.checker.families import Model, build_model
from separability.checker.independence import are_independent
from separability.checker.maps.formula_table import read_frame, rule_note
from separability.checker.readers import Data
from separability.checker.readers.heading import read_heading
from separability.checker.scope import Scope
from separability.errors import InputError, InvalidCertificate
from separability.evidence.certificate import Certificate
from separability.evidence.diagnosis import (
    MODELS,
    ColumnsEvidence,
    EstimatesEvidence,
    RankEvidence,
    RegressionClaim,
)
from separability.evidence.formula import Formula
from separability.evidence.vectors import Vector, combine, dot
from separability.support.text import column_name, quoted, quoted_list

_STATUS_WORDS = {
    "+inf": "to +inf:",
    "-inf": "to -inf:",
    "either": "unbounded in either direction:",
    "finite": "finite:",
    "unidentified": "omitted:",
}
_MAX_PERCEPTRON_PASSES = 200


def check_regression(certificate: Certificate, data: Data) -> tuple[str, Scope]:
    """Build the model from the table and confirm the claim. Say what is proved, and its scope."""
    claim = certificate.claim
    formula = certificate.maps[0] if len(certificate.maps) == 1 else None
    if not isinstance(formula, Formula) or not isinstance(claim, RegressionClaim):
        raise InvalidCertificate("'maps': expected one formula")
    if data.record.label is not None or data.record.labels is not None:
        raise InvalidCertificate("a formula names its own outcome, so the reading has no label")
    frame, header = read_frame(formula, data, len(claim.names)), read_heading(data).names
    renamed = _check_names(formula, data, header)
    try:
        model = build_model(claim.family, frame, certificate.classes)
        variables = [*formula.variables, *formula.offsets_and_clusters]
    except InputError as error:
        raise InvalidCertificate(str(error)) from None
    if list(claim.names) != model.names:
        raise InvalidCertificate("'names': expected those of the formula's columns")
    proved = _check_findings(claim, model)
    used = {formula.columns.get(name) for each in variables for name in each.node.names()}
    unused = sorted(set(range(data.record.width)) - used - {data.record.counts})
    left_out = {
        "of other classes": frame.count - model.frame.count,
        "incomplete": data.tally().incomplete,
        "with a count of 0": data.tally().zero_count,
    }
    names = tuple(column_name(header, j) for j in unused)
    features = f"formula {formula.describe()}, {claim.family} family{renamed}"
    for text in frame.rule.rounded_tests:
        features += f"; in {quoted(text)}, numbers that round to the same double count as equal"
    features += rule_note(model.frame, data, claim.family, model.design.has_intercept)
    return proved, Scope(model.frame.count, left_out, formula.label, names, features)


def _check_names(formula: Formula, data: Data, header: Sequence[str]) -> str:
    """Confirm that the formula's names do not mislead about the table's columns.

    Returns a note on each column that the table calls something else, to follow the formula.
    """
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
    """Confirm every part of the claim, and say what is proved."""
    strict = _check_separation(claim, model)
    proved = [
        f"in {MODELS[claim.family]}{model.outcome}, exactly {len(claim.separated_rows):,} of the "
        f"{model.frame.count:,} rows are separated"
    ]
    if claim.estimates is not None:
        proved += check_estimates(claim.estimates, model, strict)
    if claim.removal is not None:
        inequalities = copy(model)
        inequalities.signs = {i: s for i, s in model.signs.items() if i not in model.equalities}
        removal = check_removal(claim.removal, inequalities)
        count = len(inequalities.signs)
        proved.append(f"of the {count:,} signed rows that are inequalities, {removal}")
    if claim.column_sets:
        if claim.verdict != "complete":
            raise InvalidCertificate("a set of columns cannot separate where all do not")
        proved.append(_check_term_sets(claim.column_sets, model))
    return "; ".join(proved)


def _check_term_sets(sets: Sequence[ColumnsEvidence], model: Model) -> str:
    """Confirm that each set of terms separates and needs all its terms. Say what is proved."""
    terms = [-1] * model.absorbed + model.term_of
    for each in sets:
        check_columns(each, model, terms)
    if any(len(each.groups) == 1 for each in sets):
        # The only term of a set has no overlap of its own. It is needed unless the columns that
        # are in every set separate without it.
        is_enough = _separate_alone({j for j, term in enumerate(terms) if term < 0}, model)
        if is_enough:
            raise InvalidCertificate(
                "a term can be dropped from its set, since the intercept or the fixed effects "
                "separate without it"
            )
        if is_enough is None:
            return "each set of terms separates, though the fixed effects may do so alone"
    return "each set of terms separates, and no term can be dropped from it"


def _separate_alone(columns: set[int], model: Model) -> bool | None:
    """Whether these columns of dummies separate completely, or None if a short search cannot tell.

    The perceptron adds to its vector each row on which that is not strict. If a pass adds no row,
    the vector is a separator. If the vector returns to an earlier value, the rows that were added
    in between sum to zero, and so are an overlap. That happens soonest among few rows, so the
    search begins with two, and doubles their number.
    """
    distinct = set()
    for row in model.numerators.values():
        part = {j: row[j] for j in row.keys() & columns}
        divisor = math.gcd(*part.values())
        distinct.add(tuple(sorted((j, x // divisor) for j, x in part.items())))
    rows, count = list(map(dict, sorted(distinct))), 2
    vector: Counter[int] = Counter()
    seen = set()
    for _ in range(_MAX_PERCEPTRON_PASSES):
        is_strict = True
        for row in rows[:count]:
            if dot(row, vector) <= 0:
                vector.update(row)
                is_strict = False
        state = frozenset((j, x) for j, x in vector.items() if x)
        if is_strict and count >= len(rows):
            return True
        if is_strict:
            count *= 2
        elif state in seen:
            return False
        seen.add(state)
    return None


def _check_separation(claim: RegressionClaim, model: Model) -> set[int]:
    """Confirm the verdict and the separated rows. Returns the signed rows that are separated."""
    strict = model.weakly_separated(claim.separator)
    if not strict.isdisjoint(model.equalities):
        raise InvalidCertificate("the separator is not zero on an equality")
    model.require(claim.balance)
    unlisted = model.signs.keys() - strict - model.equalities - claim.balance.keys()
    for number, weight in (dict.fromkeys(unlisted, claim.usual_weight) | claim.balance).items():
        if weight <= 0 and number not in model.equalities:
            raise InvalidCertificate(f"the weight of signed row {number} is not positive")
    usual_sum = model.combination(dict.fromkeys(unlisted, 1))
    if total := combine([(claim.usual_weight, usual_sum), (1, model.combination(claim.balance))]):
        raise InvalidCertificate(f"the weighted rows do not cancel in column {min(total)}")
    if not strict:
        verdict = "none"
    else:
        verdict = "complete" if len(strict) == len(model.signs) else "quasi-complete"
    if claim.verdict != verdict:
        raise InvalidCertificate(f"its verdict is {claim.verdict!r}, but it proves {verdict!r}")
    if list(claim.separated_rows) != (separated := model.separated(strict)):
        raise InvalidCertificate(
            f"expected the {len(separated):,} rows that the separator is strict on, in order, "
            f"found another list of {len(claim.separated_rows):,}"
        )
    return strict


def check_estimates(evidence: EstimatesEvidence, model: Model, strict: set[int]) -> list[str]:
    """Confirm the omitted columns and each coefficient's status, and say what is proved.

    `strict` holds the signed rows that are separated.
    """
    if len(evidence.statuses) != len(model.names):
        raise InvalidCertificate(f"expected {len(model.names)} statuses, one for each name")
    omitted = _dependent_columns(evidence.all_rows, model, set())
    dropped = _dependent_columns(evidence.other_rows, model, strict)
    # A coefficient can diverge only if it is in a dependency of the rows that are not separated.
    may_diverge = {j for last, vector in dropped.items() if last not in omitted for j in vector}
    # `attained` and `ruled_out` hold pairs of a column and whether its coefficient is positive.
    attained = set()
    for vector in evidence.separators:
        if model.weakly_separated(vector) - strict or not omitted.keys().isdisjoint(vector):
            raise InvalidCertificate("a separator uses an omitted column, or leaves an equality")
        attained |= {(j, x > 0) for j, x in vector.items()}
    ruled_out = set()
    for weights in evidence.bounds:
        total = [(j, x < 0) for j, x in model.combination(weights).items() if j not in omitted]
        if len(total) != 1 or any(weights[i] < 0 for i in strict.intersection(weights)):
            raise InvalidCertificate("a bound on a coefficient does not hold")
        ruled_out.add(total[0])
    for j, status in enumerate(evidence.statuses, model.absorbed):
        is_proved = {
            "undecided": True,
            "unidentified": j in omitted,
            "finite": j not in may_diverge,
            "either": {(j, True), (j, False)} <= attained,
            "+inf": (j, True) in attained and (j, False) in ruled_out,
            "-inf": (j, False) in attained and (j, True) in ruled_out,
        }
        if not is_proved[status] or (j in omitted and status != "unidentified"):
            name = quoted(model.names[j - model.absorbed])
            raise InvalidCertificate(f"nothing shows that the coefficient of {name} is {status}")
    named = list(zip(model.names, evidence.statuses, strict=True))
    said = [
        f"{words} {quoted_list(names)}"
        for status, words in _STATUS_WORDS.items()
        if (names := [name for name, each in named if each == status])
    ]
    if strict and dropped:
        names = [model.names[j - model.absorbed] for j in sorted(dropped)]
        said.append(
            f"dependent on earlier columns once the separated part is gone: {quoted_list(names)}"
        )
    return said


def _dependent_columns(
    evidence: RankEvidence, model: Model, ignored: set[int]
) -> dict[int, Vector]:
    """The columns that depend on earlier ones, each with the vector that shows this.

    The signed rows in `ignored` take no part. The evidence's combinations bound the rank of the
    other rows from below, and its dependencies bound it from above.
    """
    found = {max(vector, default=-1): vector for vector in evidence.dependencies}
    uses = Counter(j for vector in evidence.dependencies for j in vector)
    if any(last < model.absorbed or uses[last] != 1 for last in found):
        raise InvalidCertificate("each dependency must end in a named column that no other uses")
    if any(not ignored >= side for vector in found.values() for side in model.sides(vector)):
        raise InvalidCertificate("the columns of a dependency do not cancel")
    sums = list(map(model.combination, evidence.combinations))
    if not (
        len(sums) + len(found) == len(model.names)
        and all(map(ignored.isdisjoint, evidence.combinations))
        and all(j >= model.absorbed for total in sums for j in total)
        and are_independent(sums)
    ):
        raise InvalidCertificate(
            "the combinations do not show that the other columns are independent"
        )
    return found
