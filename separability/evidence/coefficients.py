"""The claim about each coefficient's signs over the cone of weak separators, and its check."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, cast, get_args

from separability.errors import InvalidCertificate
from separability.evidence import fields as f
from separability.evidence.numerals import rational_text
from separability.evidence.vectors import (
    COLUMNS,
    ROWS,
    SignedRows,
    Vector,
    combine,
    dot,
    read_vector,
    read_vectors,
    vector_json,
)

CoefficientStatus = Literal["finite", "+inf", "-inf", "either", "unidentified", "undecided"]

_PRIMES = (2**61 - 31, 2**89 - 1, 2**127 - 1)
"""Rows that are independent modulo any one prime are independent."""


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
        statuses = f.items(fields, "fates", str)
        if not set(statuses) <= set(get_args(CoefficientStatus)):
            raise InvalidCertificate(
                f"'fates': expected each to be one of {get_args(CoefficientStatus)}"
            )
        return cls(
            cast(tuple[CoefficientStatus, ...], statuses),
            read_vector(f.field(fields, "dependency", dict), COLUMNS),
            SpanEvidence.from_json(f.field(fields, "all_rows", dict)),
            SpanEvidence.from_json(f.field(fields, "other_rows", dict)),
            read_vectors(fields, "separators", COLUMNS),
            tuple(map(Bound.from_json, f.items(fields, "bounds", dict))),
        )

    def check(self, data: SignedRows, separator: Vector, separated: set[int]) -> None:
        """Confirm the statuses, given a weak separator and the rows that any can be strict on."""
        if len(self.statuses) != data.dimension:
            raise InvalidCertificate(
                f"expected {data.dimension} statuses, found {len(self.statuses)}"
            )
        if data.weakly_separated(self.dependency):
            raise InvalidCertificate("the columns of the dependency do not cancel")
        if not separated.isdisjoint(self.other_rows.rows):
            raise InvalidCertificate("a separated row is listed among the other rows")
        everything, others = _Span(self.all_rows, data), _Span(self.other_rows, data)
        for vector in self.separators:
            data.weakly_separated(vector)
        seen = {(j, x > 0) for vector in (separator, *self.separators) for j, x in vector.items()}
        barred = set()
        for bound in self.bounds:
            total, common = data.weighted_sum(bound.weights)
            if not others.holds(combine([(1, total), (common, {bound.column: bound.entry})])):
                raise InvalidCertificate(f"the bound on coefficient {bound.column} does not hold")
            barred.add((bound.column, bound.entry > 0))
        for j, status in enumerate(self.statuses):
            shown = {
                "undecided": True,
                "unidentified": j in self.dependency,
                "finite": j in others.pinned,
                "either": j in everything.pinned and {(j, True), (j, False)} <= seen,
                "+inf": (j, True) in seen and (j, False) in barred,
                "-inf": (j, False) in seen and (j, True) in barred,
            }
            if not shown[status]:
                raise InvalidCertificate(
                    f"nothing shows that coefficient {j} (counting from 0) is {status}"
                )


class _Span:
    """A span that is confirmed: its rows and its kernel are independent, and fill the space."""

    def __init__(self, evidence: SpanEvidence, data: SignedRows) -> None:
        data.require(evidence.rows)
        rows, self.kernel = [data.numerators[i] for i in evidence.rows], evidence.kernel
        self.touched: set[int] = set().union(*rows)
        uses = Counter(j for vector in self.kernel for j in vector)
        if not (
            len(rows) + len(self.kernel) == len(self.touched)
            and self.touched.issuperset(uses)
            # A column of its own makes each vector independent of the others.
            and all(any(uses[j] == 1 for j in vector) for vector in self.kernel)
            and not any(dot(row, vector) for row in rows for vector in self.kernel)
            and any(_independent(rows, sorted(self.touched), prime) for prime in _PRIMES)
        ):
            raise InvalidCertificate(
                "the rows and the kernel of a span are not complementary bases"
            )
        self.pinned = self.touched.difference(uses)

    def holds(self, vector: Vector) -> bool:
        return self.touched.issuperset(vector) and not any(dot(vector, v) for v in self.kernel)


def _independent(rows: Sequence[Vector], columns: Sequence[int], prime: int) -> bool:
    """Gaussian elimination modulo a prime."""
    matrix = [[row.get(j, 0) % prime for j in columns] for row in rows]
    while matrix:
        top = matrix.pop()
        place = next((k for k, x in enumerate(top) if x), None)
        if place is None:
            return False
        inverse = pow(top.pop(place), -1, prime)
        for i, row in enumerate(matrix):
            if factor := row.pop(place) * inverse % prime:
                matrix[i] = [(x - factor * t) % prime for x, t in zip(row, top, strict=True)]
    return True
