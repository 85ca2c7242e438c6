"""The check that a set of columns separates, and that none can be dropped."""

from collections import Counter
from collections.abc import Sequence

from separability.checker.signed import SignedRows
from separability.errors import InvalidCertificate
from separability.evidence.columns import ColumnsEvidence


def check_columns(evidence: ColumnsEvidence, data: SignedRows, sources: Sequence[int]) -> None:
    """`sources` gives the table's column behind each feature, or -1 for one that always stays."""
    own = {j for j, source in enumerate(sources) if source >= 0}
    features = [j for group in evidence.groups for j in group]
    if len(set(features)) < len(features) or not own.issuperset(features):
        raise InvalidCertificate("expected groups of different features of the data")
    sizes = Counter(sources)
    for group in evidence.groups:
        columns = {sources[j] for j in group}
        if len(columns) != 1 or len(group) != sizes[columns.pop()]:
            raise InvalidCertificate("a group is not the features of one column of the data")
    allowed = set(range(data.dimension)).difference(own).union(features)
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
        data.check_multipliers(overlap, allowed.difference(group))
