"""The claim that a set of columns separates and none can be dropped."""

from dataclasses import dataclass
from typing import Any, Self

from separability.evidence import fields as f
from separability.evidence.vectors import (
    COLUMNS,
    ROWS,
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
