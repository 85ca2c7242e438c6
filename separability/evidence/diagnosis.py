"""The claim of complete, quasi-complete or no separation, with all that follows."""

import math
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, ClassVar, Literal, Self, cast, get_args

from separability.errors import InvalidCertificate
from separability.evidence import codec as f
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


SHARES = ("overlaps", "shares")

Case = int | Vector
"""A row to split on (first removed, then kept), or a positive share for each of some overlaps."""


def packing_bound(
    shares: Vector,
    overlaps: Mapping[int, Collection[int]],
    removed: Collection[int],
    kept: Collection[int],
) -> int | float:
    """How many rows must go, if these are removed and those kept. Infinite if none would do.

    Every overlap must lose a row, and one row can account only for the shares of its own overlaps.
    For disjoint overlaps with equal shares, the bound is their number.

    >>> packing_bound({0: 1, 1: 1, 2: 1}, {0: [4, 5], 1: [5, 6], 2: [4, 6]}, [], [])
    2
    """
    loads: Counter[int] = Counter()
    total = 0
    for name, share in shares.items():
        if not any(row in removed for row in overlaps[name]):
            total += share
            loads.update({row: share for row in overlaps[name] if row not in kept})
    if total and not loads:
        return math.inf
    return len(removed) + math.ceil(Fraction(total, max(loads.values(), default=1)))


@dataclass(frozen=True)
class RemovalEvidence:
    """Without `rows`, `separator` is strict. Fewer than `lower` rows never suffice."""

    rows: tuple[int, ...]
    separator: Vector
    lower: int
    overlaps: tuple[Vector, ...]
    cases: tuple[Case, ...]
    """A binary tree in preorder, whose leaves cover every choice of rows."""
    identical: tuple[tuple[int, ...], ...]
    """Groups of equal rows in which both labels occur."""

    def to_json(self) -> dict[str, Any]:
        return {
            "lower": self.lower,
            "rows": list(self.rows),
            "separator": vector_json(self.separator, COLUMNS),
            "overlaps": [vector_json(overlap, ROWS) for overlap in self.overlaps],
            "cases": [
                {"row": case} if isinstance(case, int) else vector_json(case, SHARES)
                for case in self.cases
            ],
            "identical": [{"rows": list(group)} for group in self.identical],
        }

    @classmethod
    def from_json(cls, fields: f.Fields) -> Self:
        return cls(
            f.items(fields, "rows", int),
            read_vector(f.field(fields, "separator", dict), COLUMNS),
            f.field(fields, "lower", int),
            read_vectors(fields, "overlaps", ROWS),
            tuple(
                f.field(case, "row", int) if "row" in case else read_vector(case, SHARES)
                for case in f.items(fields, "cases", dict)
            ),
            tuple(f.items(group, "rows", int) for group in f.items(fields, "identical", dict)),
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
