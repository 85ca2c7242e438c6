"""The check of each coefficient's signs over the cone of weak separators."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from separability.checker.signed import SignedRows
from separability.errors import InvalidCertificate
from separability.evidence.coefficients import CoefficientEvidence, SpanEvidence
from separability.evidence.vectors import Vector, combine, dot

_PRIMES = (2**61 - 31, 2**89 - 1, 2**127 - 1)
"""Rows that are independent modulo any one prime are independent."""


def check_coefficients(
    evidence: CoefficientEvidence, data: SignedRows, separator: Vector, separated: set[int]
) -> None:
    """Confirm the statuses, given a weak separator and the rows that any can be strict on."""
    if len(evidence.statuses) != data.dimension:
        raise InvalidCertificate(
            f"expected {data.dimension} statuses, found {len(evidence.statuses)}"
        )
    if data.weakly_separated(evidence.dependency):
        raise InvalidCertificate("the columns of the dependency do not cancel")
    if not separated.isdisjoint(evidence.other_rows.rows):
        raise InvalidCertificate("a separated row is listed among the other rows")
    everything, others = _Span(evidence.all_rows, data), _Span(evidence.other_rows, data)
    for vector in evidence.separators:
        data.weakly_separated(vector)
    seen = {(j, x > 0) for vector in (separator, *evidence.separators) for j, x in vector.items()}
    barred = set()
    for bound in evidence.bounds:
        total, common = data.weighted_sum(bound.weights)
        if not others.holds(combine([(1, total), (common, {bound.column: bound.entry})])):
            raise InvalidCertificate(f"the bound on coefficient {bound.column} does not hold")
        barred.add((bound.column, bound.entry > 0))
    for j, status in enumerate(evidence.statuses):
        shown = {
            "undecided": True,
            "unidentified": j in evidence.dependency,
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
            and are_independent(rows)
        ):
            raise InvalidCertificate(
                "the rows and the kernel of a span are not complementary bases"
            )
        self.pinned = self.touched.difference(uses)

    def holds(self, vector: Vector) -> bool:
        return self.touched.issuperset(vector) and not any(dot(vector, v) for v in self.kernel)


def are_independent(rows: Sequence[Vector]) -> bool:
    return any(_independent(rows, prime) for prime in _PRIMES)


def _independent(rows: Sequence[Vector], prime: int) -> bool:
    """Gaussian elimination modulo a prime. Short rows and rare columns go first, to stay sparse."""
    matrix = [{j: x % prime for j, x in row.items() if x % prime} for row in rows]
    holders: dict[int, set[int]] = defaultdict(set)
    for i, row in enumerate(matrix):
        for j in row:
            holders[j].add(i)
    waiting = sorted((len(row), i) for i, row in enumerate(matrix))
    for _, i in waiting:
        if not (top := matrix[i]):
            return False
        for j in top:
            holders[j].discard(i)
        pivot = min(top, key=lambda j: len(holders[j]))
        inverse = pow(top[pivot], -1, prime)
        for k in list(holders[pivot]):
            row, factor = matrix[k], matrix[k][pivot] * inverse % prime
            for j in top.keys() - row.keys():
                row[j] = 0
                holders[j].add(k)
            row.update({j: (row[j] - factor * x) % prime for j, x in top.items()})
            for j in [j for j in top if not row[j]]:
                del row[j]
                holders[j].discard(k)
    return True
