"""The claim about the fewest rows whose removal leaves separable data."""

import math
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from fractions import Fraction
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
