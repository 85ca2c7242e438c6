"""The check of a regression's omitted columns, and of the other coefficients' statuses."""

from collections import Counter

from separability.checker.claims.coefficients import are_independent
from separability.checker.families import Model
from separability.errors import InvalidCertificate
from separability.evidence.regression import EstimatesEvidence, RankEvidence
from separability.evidence.vectors import Vector
from separability.support.text import quoted, quoted_list


def check_estimates(evidence: EstimatesEvidence, model: Model, strict: set[int]) -> list[str]:
    """Confirm them, given the signed rows that can be strict, and say what is proved."""
    if len(evidence.statuses) != len(model.names):
        raise InvalidCertificate(f"expected {len(model.names)} statuses, one for each name")
    omitted = _dependent_columns(evidence.all_rows, model, set())
    dropped = _dependent_columns(evidence.other_rows, model, strict)
    free = {j for last, vector in dropped.items() if last not in omitted for j in vector}
    seen = set()
    for vector in evidence.separators:
        if model.weakly_separated(vector) - strict or not omitted.keys().isdisjoint(vector):
            raise InvalidCertificate("a separator uses an omitted column, or leaves an equality")
        seen |= {(j, x > 0) for j, x in vector.items()}
    barred = set()
    for weights in evidence.bounds:
        total = [(j, x < 0) for j, x in model.combination(weights).items() if j not in omitted]
        if len(total) != 1 or any(weights[i] < 0 for i in strict.intersection(weights)):
            raise InvalidCertificate("a bound on a coefficient does not hold")
        barred.add(total[0])
    for j, status in enumerate(evidence.statuses, model.absorbed):
        shown = {
            "undecided": True,
            "unidentified": j in omitted,
            "finite": j not in free,
            "either": {(j, True), (j, False)} <= seen,
            "+inf": (j, True) in seen and (j, False) in barred,
            "-inf": (j, False) in seen and (j, True) in barred,
        }
        if not shown[status] or (j in omitted and status != "unidentified"):
            name = quoted(model.names[j - model.absorbed])
            raise InvalidCertificate(f"nothing shows that the coefficient of {name} is {status}")
    named = list(zip(model.names, evidence.statuses, strict=True))
    said = [
        f"{words} {quoted_list(own)}"
        for status, words in _WORDS.items()
        if (own := [name for name, each in named if each == status])
    ]
    if strict and dropped:
        names = [model.names[j - model.absorbed] for j in sorted(dropped)]
        said.append(
            f"dependent on earlier columns once the separated part is gone: {quoted_list(names)}"
        )
    return said


_WORDS = {
    "+inf": "to +inf:",
    "-inf": "to -inf:",
    "either": "unbounded in either direction:",
    "finite": "finite:",
    "unidentified": "omitted:",
}


def _dependent_columns(evidence: RankEvidence, model: Model, but: set[int]) -> dict[int, Vector]:
    """Each column that depends on earlier ones on all signed rows but these, with its vector.

    The combinations bound the rank from below, and the dependencies from above.
    """
    found = {max(vector, default=-1): vector for vector in evidence.dependencies}
    uses = Counter(j for vector in evidence.dependencies for j in vector)
    if any(last < model.absorbed or uses[last] != 1 for last in found):
        raise InvalidCertificate("each dependency must end in a named column that no other uses")
    if any(not but >= side for vector in found.values() for side in model.sides(vector)):
        raise InvalidCertificate("the columns of a dependency do not cancel")
    sums = list(map(model.combination, evidence.combinations))
    if not (
        len(sums) + len(found) == len(model.names)
        and all(map(but.isdisjoint, evidence.combinations))
        and all(j >= model.absorbed for total in sums for j in total)
        and are_independent(sums)
    ):
        raise InvalidCertificate(
            "the combinations do not show that the other columns are independent"
        )
    return found
