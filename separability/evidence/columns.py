"""The claim that a set of columns separates and none can be dropped, and its check."""

from dataclasses import dataclass
from typing import Any, Self

from separability.errors import InvalidCertificate
from separability.evidence import fields as f
from separability.evidence.vectors import (
    COLUMNS,
    ROWS,
    SignedRows,
    Vector,
    read_vector,
    read_vectors,
    vector_json,
)


@dataclass(frozen=True)
class ColumnsEvidence:
    """Each of `groups` holds the features of one column: several, for a text column.

    `separator` uses only them, and `overlaps[k]` is balanced on all but group k. One group needs
    no overlap, since an intercept alone separates nothing.
    """

    groups: tuple[tuple[int, ...], ...]
    separator: Vector
    overlaps: tuple[Vector, ...]

    def to_json(self) -> dict[str, Any]:
        return {
            "groups": [{"columns": list(group)} for group in self.groups],
            "separator": vector_json(self.separator, COLUMNS),
            "overlaps": [vector_json(overlap, ROWS) for overlap in self.overlaps],
        }

    @classmethod
    def from_json(cls, fields: f.Fields) -> Self:
        return cls(
            tuple(f.items(group, "columns", int) for group in f.items(fields, "groups", dict)),
            read_vector(f.field(fields, "separator", dict), COLUMNS),
            read_vectors(fields, "overlaps", ROWS),
        )

    def check(self, data: SignedRows) -> None:
        features = [j for group in self.groups for j in group]
        if len(set(features)) < len(features) or not all(0 <= j < data.features for j in features):
            raise InvalidCertificate("expected groups of different features of the data")
        allowed = {*features, *range(data.features, data.dimension)}
        if not allowed.issuperset(self.separator):
            raise InvalidCertificate("the separator of a set of columns uses other columns")
        if len(data.weakly_separated(self.separator)) < len(data.signs):
            raise InvalidCertificate("the separator of a set of columns passes through a row")
        needed = self.groups if len(self.groups) > 1 else ()
        if len(self.overlaps) != len(needed):
            raise InvalidCertificate(
                f"expected {len(needed)} overlaps, one for each column, found {len(self.overlaps)}"
            )
        for group, overlap in zip(needed, self.overlaps, strict=True):
            data.check_balance(overlap, allowed.difference(group))
