"""The claim about each coefficient's signs over the cone of weak separators."""

from dataclasses import dataclass
from typing import Any, Literal, Self, cast, get_args

from separability.errors import InvalidCertificate
from separability.evidence import fields as f
from separability.evidence.numerals import rational_text
from separability.evidence.vectors import (
    COLUMNS,
    ROWS,
    Vector,
    read_vector,
    read_vectors,
    vector_json,
)

CoefficientStatus = Literal["finite", "+inf", "-inf", "either", "unidentified", "undecided"]


def read_statuses(fields: f.Fields, key: str) -> tuple[CoefficientStatus, ...]:
    statuses, known = f.items(fields, key, str), get_args(CoefficientStatus)
    if not set(statuses) <= set(known):
        raise InvalidCertificate(f"{key!r}: expected each to be one of {known}")
    return cast(tuple[CoefficientStatus, ...], statuses)


@dataclass(frozen=True)
class SpanEvidence:
    """Independent rows, and a basis of the vectors orthogonal to them on the columns they use."""

    rows: tuple[int, ...] = ()
    kernel: tuple[Vector, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return {"rows": list(self.rows), "kernel": [vector_json(v, COLUMNS) for v in self.kernel]}

    @classmethod
    def from_json(cls, fields: f.Fields) -> Self:
        return cls(f.items(fields, "rows", int), read_vectors(fields, "kernel", COLUMNS))


@dataclass(frozen=True)
class Bound:
    """`entry` e_column + Σ λ_i z_i is a combination of rows that are not separated.

    So no weak separator has the sign of `entry` in this column.
    """

    column: int
    entry: int
    weights: Vector

    def to_json(self) -> dict[str, Any]:
        own = {"column": self.column, "entry": rational_text(self.entry)}
        return own | vector_json(self.weights, ROWS)

    @classmethod
    def from_json(cls, fields: f.Fields) -> Self:
        if (entry := f.number(fields, "entry")).denominator != 1 or not entry:
            raise InvalidCertificate("'entry': expected an integer other than 0")
        return cls(f.field(fields, "column", int), entry.numerator, read_vector(fields, ROWS))


@dataclass(frozen=True)
class CoefficientEvidence:
    """A status for each column, the intercept last. Nothing is claimed about an `undecided` one."""

    statuses: tuple[CoefficientStatus, ...]
    dependency: Vector
    """Orthogonal to every row: the columns where it is not zero depend on each other."""
    all_rows: SpanEvidence
    """A column whose unit vector is in this span depends on no other."""
    other_rows: SpanEvidence
    """Rows that are not separated. Every weak separator is orthogonal to their span."""
    separators: tuple[Vector, ...]
    bounds: tuple[Bound, ...]

    def to_json(self) -> dict[str, Any]:
        return {
            "fates": list(self.statuses),
            "dependency": vector_json(self.dependency, COLUMNS),
            "all_rows": self.all_rows.to_json(),
            "other_rows": self.other_rows.to_json(),
            "separators": [vector_json(vector, COLUMNS) for vector in self.separators],
            "bounds": [bound.to_json() for bound in self.bounds],
        }

    @classmethod
    def from_json(cls, fields: f.Fields) -> Self:
        return cls(
            read_statuses(fields, "fates"),
            read_vector(f.field(fields, "dependency", dict), COLUMNS),
            SpanEvidence.from_json(f.field(fields, "all_rows", dict)),
            SpanEvidence.from_json(f.field(fields, "other_rows", dict)),
            read_vectors(fields, "separators", COLUMNS),
            tuple(map(Bound.from_json, f.items(fields, "bounds", dict))),
        )
