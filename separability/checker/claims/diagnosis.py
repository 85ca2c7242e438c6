"""The checks of a diagnosis: separated rows, coefficients, rows to remove and sets of columns.

`evidence/diagnosis.py` defines the terms, and says what each piece of evidence shows.
"""

from collections import Counter
from collections.abc import Sequence

from separability.checker.dataset import LabelledRows, SignedRows, TwoClassRows, row_name
from separability.checker.independence import are_independent
from separability.errors import InvalidCertificate
from separability.evidence.diagnosis import (
    CoefficientEvidence,
    ColumnsEvidence,
    DiagnosisClaim,
    RemovalEvidence,
    SpanEvidence,
    packing_bound,
)
from separability.evidence.vectors import Vector, combine, dot

_MAX_BRANCH_DEPTH = 2000
"""Checking a tree takes memory as the square of its depth. A real search goes a few dozen deep."""


def check_diagnosis(claim: DiagnosisClaim, data: LabelledRows) -> str:
    """Confirm complete, quasi-complete or no separation, and the rest. Say what is proved."""
    rows = TwoClassRows(data, claim.intercept)
    separated = rows.weakly_separated(claim.separator)
    if sorted(separated) != list(claim.separated_rows):
        raise InvalidCertificate(
            f"expected the {len(separated):,} rows that the separator is strict on, in order, "
            f"found another list of {len(claim.separated_rows):,}"
        )
    balance, unlisted = claim.balance, rows.signs.keys() - separated - claim.balance.keys()
    if claim.usual_weight is not None:
        balance = dict.fromkeys(unlisted, claim.usual_weight) | balance
    elif unlisted:
        raise InvalidCertificate(f"{row_name(min(unlisted))} is neither separated nor balanced")
    if claim.verdict != "complete":
        rows.check_multipliers(balance)
    check_coefficients(claim.coefficients, rows, claim.separator, separated)
    shown = sum(status != "undecided" for status in claim.coefficients.statuses)
    proved = [
        f"{'with' if claim.intercept else 'without'} an intercept, exactly {len(separated):,} "
        f"of the {len(rows.signs):,} rows are separated",
        f"the status of {shown:,} of the {rows.dimension:,} coefficients is proved",
    ]
    if claim.removal is not None:
        proved.append(check_removal(claim.removal, rows))
    for each in claim.column_sets:
        check_columns(each, rows, data.sources() if data.sources else range(data.columns))
    if claim.column_sets:
        proved.append("each set of columns separates, and no column can be dropped from it")
    return "; ".join(proved)


def check_coefficients(
    evidence: CoefficientEvidence, data: SignedRows, separator: Vector, separated: set[int]
) -> None:
    """Confirm each coefficient's status, given a weak separator and the separated rows."""
    if len(evidence.statuses) != data.dimension:
        raise InvalidCertificate(
            f"expected {data.dimension} statuses, found {len(evidence.statuses)}"
        )
    if data.weakly_separated(evidence.dependency):
        raise InvalidCertificate("the columns of the dependency do not cancel")
    if not separated.isdisjoint(evidence.other_rows.rows):
        raise InvalidCertificate("a separated row is listed among the other rows")
    all_rows, other_rows = _Span(evidence.all_rows, data), _Span(evidence.other_rows, data)
    for vector in evidence.separators:
        data.weakly_separated(vector)
    # Both sets hold pairs of a column and whether its coefficient is positive.
    attained = {
        (j, x > 0) for vector in (separator, *evidence.separators) for j, x in vector.items()
    }
    ruled_out = set()
    for bound in evidence.bounds:
        total, common = data.weighted_sum(bound.weights)
        if not other_rows.contains(combine([(1, total), (common, {bound.column: bound.entry})])):
            raise InvalidCertificate(f"the bound on coefficient {bound.column} does not hold")
        ruled_out.add((bound.column, bound.entry > 0))
    for j, status in enumerate(evidence.statuses):
        is_proved = {
            "undecided": True,
            "unidentified": j in evidence.dependency,
            "finite": j in other_rows.unit_columns,
            "either": j in all_rows.unit_columns and {(j, True), (j, False)} <= attained,
            "+inf": (j, True) in attained and (j, False) in ruled_out,
            "-inf": (j, False) in attained and (j, True) in ruled_out,
        }
        if not is_proved[status]:
            raise InvalidCertificate(
                f"nothing shows that coefficient {j} (counting from 0) is {status}"
            )


class _Span:
    """The span of some rows. Making one confirms that its kernel is their orthogonal complement.

    That is so if the rows are independent, the kernel's vectors are independent and orthogonal to
    them, and the two together are as many as the columns that the rows use.
    """

    def __init__(self, evidence: SpanEvidence, data: SignedRows) -> None:
        data.require(evidence.rows)
        rows, self.kernel = [data.numerators[i] for i in evidence.rows], evidence.kernel
        self.used_columns: set[int] = set().union(*rows)
        uses = Counter(j for vector in self.kernel for j in vector)
        if not (
            len(rows) + len(self.kernel) == len(self.used_columns)
            and self.used_columns.issuperset(uses)
            # A column of its own makes each vector independent of the others.
            and all(any(uses[j] == 1 for j in vector) for vector in self.kernel)
            and not any(dot(row, vector) for row in rows for vector in self.kernel)
            and are_independent(rows)
        ):
            raise InvalidCertificate(
                "the rows and the kernel of a span are not complementary bases"
            )
        self.unit_columns = self.used_columns.difference(uses)
        """The columns whose unit vectors lie in the span."""

    def contains(self, vector: Vector) -> bool:
        return self.used_columns.issuperset(vector) and not any(dot(vector, v) for v in self.kernel)


def check_removal(evidence: RemovalEvidence, data: SignedRows) -> str:
    """Confirm both bounds on the fewest rows to remove, and say what they are."""
    strict, _ = data.sides(evidence.separator)
    if sorted(data.signs.keys() - strict) != list(evidence.rows):
        raise InvalidCertificate("the rows to remove are not those that their separator misses")
    for overlap in evidence.overlaps:
        data.check_multipliers(overlap)
    _check_cases(evidence)
    for group in evidence.identical:
        _check_identical(group, data)
    upper = len(evidence.rows)
    ends = f"{upper:,}" if evidence.lower == upper else f"between {evidence.lower:,} and {upper:,}"
    return f"the fewest rows to remove are {ends}"


def _check_cases(evidence: RemovalEvidence) -> None:
    """Walk the branch-and-bound tree, and confirm the lower bound at each leaf."""
    overlaps = dict(enumerate(evidence.overlaps))
    # For each subtree that is still to come: the rows that it removes, and those that it keeps.
    waiting: list[tuple[frozenset[int], frozenset[int]]] = [(frozenset(), frozenset())]
    for case in evidence.cases:
        if not waiting:
            raise InvalidCertificate("the lower bound has more cases than its splits make")
        removed, kept = waiting.pop()
        if len(removed) + len(kept) > _MAX_BRANCH_DEPTH:
            raise InvalidCertificate(
                f"the lower bound's tree of cases is more than {_MAX_BRANCH_DEPTH:,} levels deep"
            )
        if isinstance(case, int):
            waiting += [(removed, kept | {case}), (removed | {case}, kept)]
        elif not all(index in overlaps and share > 0 for index, share in case.items()):
            raise InvalidCertificate("expected positive shares of overlaps that are listed")
        elif (bound := packing_bound(case, overlaps, removed, kept)) < evidence.lower:
            raise InvalidCertificate(
                f"expected overlaps that take {evidence.lower} rows to break, found {bound}"
            )
    if waiting:
        raise InvalidCertificate("the lower bound leaves a case open")


def _check_identical(group: tuple[int, ...], data: SignedRows) -> None:
    """Confirm that these rows are equal, and that both labels occur among them."""
    data.require(group)
    if len({data.signs[i] for i in group}) < 2:
        raise InvalidCertificate("a group of identical rows lacks one of the labels")
    first = group[0]
    for i in group[1:]:
        # Undo the signs, and multiply each row by the other's denominator.
        left, right = (
            {j: x * data.signs[a] * data.denominators[b] for j, x in data.numerators[a].items()}
            for a, b in ((first, i), (i, first))
        )
        if left != right:
            raise InvalidCertificate(f"{row_name(i)} differs from row {first}")


def check_columns(evidence: ColumnsEvidence, data: SignedRows, sources: Sequence[int]) -> None:
    """Confirm that a set of columns separates the data, and that none of them can be dropped.

    `sources` gives the table's column behind each feature. It has -1 for a feature that is part of
    every set, such as the intercept or a fixed effect.
    """
    droppable = {j for j, source in enumerate(sources) if source >= 0}
    features = [j for group in evidence.groups for j in group]
    if len(set(features)) < len(features) or not droppable.issuperset(features):
        raise InvalidCertificate("expected groups of different features of the data")
    sizes = Counter(sources)
    for group in evidence.groups:
        columns = {sources[j] for j in group}
        if len(columns) != 1 or len(group) != sizes[columns.pop()]:
            raise InvalidCertificate("a group is not the features of one column of the data")
    allowed = set(range(data.dimension)).difference(droppable).union(features)
    if not allowed.issuperset(evidence.separator):
        raise InvalidCertificate("the separator of a set of columns uses other columns")
    if len(data.weakly_separated(evidence.separator)) < len(data.signs):
        raise InvalidCertificate("the separator of a set of columns passes through a row")
    to_drop = evidence.groups if len(evidence.groups) > 1 else ()
    if len(evidence.overlaps) != len(to_drop):
        raise InvalidCertificate(
            f"expected {len(to_drop)} overlaps, one for each column, found {len(evidence.overlaps)}"
        )
    for group, overlap in zip(to_drop, evidence.overlaps, strict=True):
        data.check_multipliers(overlap, allowed.difference(group))
