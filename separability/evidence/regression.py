"""The claim of separation in a regression, whose formula is the certificate's one map.

Weights are on the family's signed rows, and vectors on their columns, both counted from 0.
"""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

from separability.errors import InvalidCertificate
from separability.evidence import fields as f
from separability.evidence.coefficients import CoefficientStatus, read_statuses
from separability.evidence.columns import ColumnsEvidence
from separability.evidence.numerals import rational_text
from separability.evidence.removal import RemovalEvidence
from separability.evidence.vectors import (
    COLUMNS,
    ROWS,
    Vector,
    read_vector,
    read_vectors,
    vector_json,
)

MODELS = {
    "binomial": "a logistic regression",
    "poisson": "a Poisson regression",
    "multinomial": "a multinomial regression",
    "ordinal": "an ordinal regression",
    "conditional": "a conditional logit",
    "cox": "a Cox regression",
}
"""Each family, and how a sentence names its model."""
SEPARATIONS = ("complete", "quasi-complete", "none")


@dataclass(frozen=True)
class RankEvidence:
    """Which columns depend on earlier ones, on some rows. There is one entry for each column."""

    combinations: tuple[Vector, ...]
    """Weights of any sign on those rows. The fixed effects cancel, and the sums are independent."""
    dependencies: tuple[Vector, ...]
    """Orthogonal to those rows. Each ends in a column that no other uses."""

    def to_json(self) -> dict[str, Any]:
        return {
            "combinations": [vector_json(each, ROWS) for each in self.combinations],
            "dependencies": [vector_json(each, COLUMNS) for each in self.dependencies],
        }

    @classmethod
    def from_json(cls, fields: f.Fields) -> Self:
        return cls(
            read_vectors(fields, "combinations", ROWS),
            read_vectors(fields, "dependencies", COLUMNS),
        )


@dataclass(frozen=True)
class EstimatesEvidence:
    """The statuses in the model without its omitted columns, which are "unidentified"."""

    statuses: tuple[CoefficientStatus, ...]
    all_rows: RankEvidence
    other_rows: RankEvidence
    """Of the signed rows that cannot be strict."""
    separators: tuple[Vector, ...]
    bounds: tuple[Vector, ...]
    """Weights, not negative on the strict rows, whose sum has one entry: it rules out a sign."""

    def to_json(self) -> dict[str, Any]:
        return {
            "statuses": list(self.statuses),
            "all_rows": self.all_rows.to_json(),
            "other_rows": self.other_rows.to_json(),
            "separators": [vector_json(each, COLUMNS) for each in self.separators],
            "bounds": [vector_json(each, ROWS) for each in self.bounds],
        }

    @classmethod
    def from_json(cls, fields: f.Fields) -> Self:
        return cls(
            read_statuses(fields, "statuses"),
            RankEvidence.from_json(f.field(fields, "all_rows", dict)),
            RankEvidence.from_json(f.field(fields, "other_rows", dict)),
            read_vectors(fields, "separators", COLUMNS),
            read_vectors(fields, "bounds", ROWS),
        )


@dataclass(frozen=True)
class RegressionClaim:
    """`separator` is wrong on no signed row, and `balance` shows that no other can be strict."""

    kind: ClassVar[str] = "regression"
    format: ClassVar[int] = 2
    family: str
    verdict: str
    names: tuple[str, ...]
    """Of the columns after the fixed effects."""
    separated_rows: tuple[int, ...]
    """As the input counts its rows."""
    separator: Vector
    balance: Vector
    usual_weight: int
    """The weight of each other inequality that is not strict."""
    estimates: EstimatesEvidence | None = None
    removal: RemovalEvidence | None = None
    column_sets: tuple[ColumnsEvidence, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return {
            "family": self.family,
            "names": list(self.names),
            "separated_rows": list(self.separated_rows),
            "separator": vector_json(self.separator, COLUMNS),
            "balance": vector_json(self.balance, ROWS),
            "usual_weight": rational_text(self.usual_weight),
            "estimates": self.estimates and self.estimates.to_json(),
            "removal": self.removal and self.removal.to_json(),
            "column_sets": [each.to_json() for each in self.column_sets],
        }

    @classmethod
    def from_json(cls, fields: f.Fields) -> Self:
        for key, known in (("family", tuple(MODELS)), ("verdict", SEPARATIONS)):
            if f.field(fields, key, str) not in known:
                raise InvalidCertificate(f"{key!r}: expected one of {known}")
        if (usual := f.number(fields, "usual_weight")).denominator != 1 or usual <= 0:
            raise InvalidCertificate("'usual_weight': expected a positive integer")
        estimates, removal = (
            None if fields.get(key) is None else f.field(fields, key, dict)
            for key in ("estimates", "removal")
        )
        return cls(
            fields["family"],
            fields["verdict"],
            f.items(fields, "names", str),
            f.items(fields, "separated_rows", int),
            read_vector(f.field(fields, "separator", dict), COLUMNS),
            read_vector(f.field(fields, "balance", dict), ROWS),
            usual.numerator,
            None if estimates is None else EstimatesEvidence.from_json(estimates),
            None if removal is None else RemovalEvidence.from_json(removal),
            tuple(map(ColumnsEvidence.from_json, f.items(fields, "column_sets", dict))),
        )
