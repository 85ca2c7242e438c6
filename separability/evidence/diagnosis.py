"""The claim of complete, quasi-complete or no separation, with all that follows."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

from separability.evidence import fields as f
from separability.evidence.coefficients import CoefficientEvidence
from separability.evidence.columns import ColumnsEvidence
from separability.evidence.removal import RemovalEvidence
from separability.evidence.vectors import (
    COLUMNS,
    ROWS,
    Vector,
    read_vector,
    vector_json,
)


@dataclass(frozen=True)
class DiagnosisClaim:
    """`separator` is strict on `separated_rows` and wrong on none; `balance` covers the others.

    For any weak separator w, 0 = Σ λ_i z_i · w has no negative term, so w is strict on no other.
    """

    kind: ClassVar[str] = "diagnosis"
    format: ClassVar[int] = 1
    intercept: bool
    separated_rows: tuple[int, ...]
    separator: Vector
    balance: Vector
    coefficients: CoefficientEvidence
    removal: RemovalEvidence | None = None
    column_sets: tuple[ColumnsEvidence, ...] = ()

    @property
    def verdict(self) -> str:
        if not self.balance:
            return "complete"
        return "quasi-complete" if self.separated_rows else "none"

    def to_json(self) -> dict[str, Any]:
        return {
            "intercept": self.intercept,
            "separated_rows": list(self.separated_rows),
            "separator": vector_json(self.separator, COLUMNS),
            "balance": vector_json(self.balance, ROWS),
            "coefficients": self.coefficients.to_json(),
            "removal": self.removal and self.removal.to_json(),
            "column_sets": [each.to_json() for each in self.column_sets],
        }

    @classmethod
    def from_json(cls, fields: f.Fields) -> Self:
        removal = None
        if fields.get("removal") is not None:
            removal = RemovalEvidence.from_json(f.field(fields, "removal", dict))
        return cls(
            f.field(fields, "intercept", bool),
            f.items(fields, "separated_rows", int),
            read_vector(f.field(fields, "separator", dict), COLUMNS),
            read_vector(f.field(fields, "balance", dict), ROWS),
            CoefficientEvidence.from_json(f.field(fields, "coefficients", dict)),
            removal,
            tuple(map(ColumnsEvidence.from_json, f.items(fields, "column_sets", dict))),
        )
