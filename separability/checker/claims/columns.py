"""The check that a set of columns separates, and that none can be dropped."""

from separability.checker.signed import SignedRows
from separability.errors import InvalidCertificate
from separability.evidence.columns import ColumnsEvidence


def check_columns(evidence: ColumnsEvidence, data: SignedRows) -> None:
    features = [j for group in evidence.groups for j in group]
    if len(set(features)) < len(features) or not all(0 <= j < data.features for j in features):
        raise InvalidCertificate("expected groups of different features of the data")
    allowed = {*features, *range(data.features, data.dimension)}
    if not allowed.issuperset(evidence.separator):
        raise InvalidCertificate("the separator of a set of columns uses other columns")
    if len(data.weakly_separated(evidence.separator)) < len(data.signs):
        raise InvalidCertificate("the separator of a set of columns passes through a row")
    needed = evidence.groups if len(evidence.groups) > 1 else ()
    if len(evidence.overlaps) != len(needed):
        raise InvalidCertificate(
            f"expected {len(needed)} overlaps, one for each column, found {len(evidence.overlaps)}"
        )
    for group, overlap in zip(needed, evidence.overlaps, strict=True):
        data.check_balance(overlap, allowed.difference(group))
