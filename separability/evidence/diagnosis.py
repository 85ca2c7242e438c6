"""The claim of complete, quasi-complete or no separation, with all that follows; and its check."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

from separability.checker.dataset import LabelledRows, row_name
from separability.errors import InvalidCertificate
from separability.evidence import fields as f
from separability.evidence.coefficients import CoefficientEvidence
from separability.evidence.columns import ColumnsEvidence
from separability.evidence.removal import RemovalEvidence
from separability.evidence.vectors import (
    COLUMNS,
    ROWS,
    SignedRows,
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

    def check(self, data: LabelledRows) -> str:
        rows = SignedRows(data, self.intercept)
        separated = rows.weakly_separated(self.separator)
        if sorted(separated) != list(self.separated_rows):
            raise InvalidCertificate(
                f"expected the {len(separated):,} rows that the separator is strict on, in order, "
                f"found another list of {len(self.separated_rows):,}"
            )
        if missing := rows.signs.keys() - separated - self.balance.keys():
            raise InvalidCertificate(f"{row_name(min(missing))} is neither separated nor balanced")
        if self.balance:
            rows.check_balance(self.balance)
        self.coefficients.check(rows, self.separator, separated)
        judged = sum(status != "undecided" for status in self.coefficients.statuses)
        proved = [
            f"{'with' if self.intercept else 'without'} an intercept, exactly {len(separated):,} "
            f"of the {len(rows.signs):,} rows are separated",
            f"{judged:,} of the {rows.dimension:,} coefficients are judged, each rightly",
        ]
        if self.removal is not None:
            proved.append(self.removal.check(rows))
        for each in self.column_sets:
            each.check(rows)
        if self.column_sets:
            proved.append("each set of columns separates, and has none to spare")
        return "; ".join(proved)
