"""The check of the fewest rows whose removal leaves separable data."""

from separability.checker.dataset import row_name
from separability.checker.signed import SignedRows
from separability.errors import InvalidCertificate
from separability.evidence.removal import RemovalEvidence, packing_bound

_DEEPEST = 2000
"""Open cases take memory as the square of their depth. A search goes a few dozen deep."""


def check_removal(evidence: RemovalEvidence, data: SignedRows) -> str:
    left = data.signs.keys() - data.sides(evidence.separator)[0]
    if sorted(left) != list(evidence.rows):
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
    overlaps = dict(enumerate(evidence.overlaps))
    waiting: list[tuple[frozenset[int], frozenset[int]]] = [(frozenset(), frozenset())]
    for case in evidence.cases:
        if not waiting:
            raise InvalidCertificate("the lower bound has more cases than its splits make")
        removed, kept = waiting.pop()
        if len(removed) + len(kept) > _DEEPEST:
            raise InvalidCertificate(f"the lower bound splits more than {_DEEPEST:,} times over")
        if isinstance(case, int):
            waiting += [(removed, kept | {case}), (removed | {case}, kept)]
        elif not all(name in overlaps and share > 0 for name, share in case.items()):
            raise InvalidCertificate("expected positive shares of overlaps that are listed")
        elif (bound := packing_bound(case, overlaps, removed, kept)) < evidence.lower:
            raise InvalidCertificate(
                f"expected overlaps that take {evidence.lower} rows to break, found {bound}"
            )
    if waiting:
        raise InvalidCertificate("the lower bound leaves a case open")


def _check_identical(group: tuple[int, ...], data: SignedRows) -> None:
    data.require(group)
    if len({data.signs[i] for i in group}) < 2:
        raise InvalidCertificate("a group of identical rows lacks one of the labels")
    first = group[0]
    for i in group[1:]:
        left, right = (
            {j: x * data.signs[a] * data.denominators[b] for j, x in data.numerators[a].items()}
            for a, b in ((first, i), (i, first))
        )
        if left != right:
            raise InvalidCertificate(f"{row_name(i)} differs from row {first}")
