"""The claims that `diagnose` makes: complete, quasi-complete or no separation, and what follows.

They are about signed rows z_i. A vector w is a *weak separator* if z_i · w ≥ 0 in every row, and it
is *strict* on the rows where z_i · w > 0. A row is *separated* if some weak separator is strict on
it. An *overlap* is a set of positive weights λ with Σ λ_i z_i = 0.

`DiagnosisClaim` is about a table of two classes, and `RegressionClaim` about a formula.
"""

import math
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Annotated, Any, ClassVar, Literal, Self

from separability.evidence.codec import (
    Codec,
    Placement,
    Stored,
    choice,
    long_integer,
    under_one_key,
)
from separability.evidence.vectors import (
    ColumnVector,
    NonZeroInteger,
    RowWeights,
    Vector,
    two_lists,
)

CoefficientStatus = Literal["finite", "+inf", "-inf", "either", "unidentified", "undecided"]
SEPARATIONS = ("complete", "quasi-complete", "none")
MODELS = {
    "binomial": "a logistic regression",
    "poisson": "a Poisson regression",
    "multinomial": "a multinomial regression",
    "ordinal": "an ordinal regression",
    "conditional": "a conditional logit",
    "cox": "a Cox regression",
}
"""Each family, and how a sentence names its model."""

_MAX_REPEATED_BITS = 6_000_000
"""Repeats of one weight may take about 2 MB of digits, for the sake of an earlier format."""
_Weight = Annotated[int, long_integer("a positive integer", lambda weight: weight > 0)]


@dataclass(frozen=True)
class SpanEvidence:
    """The span of some rows, given by a basis and by its orthogonal complement."""

    rows: tuple[int, ...] = ()
    """The numbers of linearly independent rows."""
    kernel: tuple[ColumnVector, ...] = ()
    """A basis of the vectors orthogonal to those rows, within the columns that the rows use."""


@dataclass(frozen=True)
class Bound:
    """Evidence that no weak separator's coefficient in `column` has the sign of `entry`.

    With the positive `weights` λ, the vector `entry` e_column + Σ λ_i z_i lies in the span of the
    rows that are not separated. Its product with any weak separator is therefore zero.
    """

    column: int
    entry: NonZeroInteger
    weights: Annotated[RowWeights, Placement(inline=True)]


@dataclass(frozen=True)
class CoefficientEvidence:
    """The status of each coefficient: the signs that it takes among the weak separators."""

    statuses: Annotated[tuple[CoefficientStatus, ...], Placement(key="fates")]
    """One for each column, with the intercept last. "undecided" claims nothing."""
    dependency: ColumnVector
    """A vector orthogonal to every row. The columns in which it is not zero are unidentified."""
    all_rows: SpanEvidence
    """A span of rows. A column whose unit vector lies in it depends on no other column."""
    other_rows: SpanEvidence
    """A span of rows that are not separated. Every weak separator is orthogonal to it."""
    separators: tuple[ColumnVector, ...]
    """Weak separators, which show the signs that a coefficient can take."""
    bounds: tuple[Bound, ...]
    """Each rules out one sign of one coefficient."""


Case = int | Vector
"""A node of the branch-and-bound tree that proves a lower bound on the rows to remove.

An inner node is the row to branch on: it is removed in the first subtree and kept in the second.
A leaf gives a positive share to some of the overlaps, by their index, for `packing_bound`.
"""

_BRANCH, _LEAF = under_one_key(row=int), two_lists("overlaps", "shares")


def _write_case(case: Case) -> Any:
    return (_BRANCH if isinstance(case, int) else _LEAF).write(case)


def _read_case(stored: Any, key: str) -> Case:
    is_branch = isinstance(stored, dict) and "row" in stored
    return (_BRANCH if is_branch else _LEAF).read(stored, key)


def packing_bound(
    shares: Vector,
    overlaps: Mapping[int, Collection[int]],
    removed: Collection[int],
    kept: Collection[int],
) -> int | float:
    """A lower bound on the rows to remove, given that `removed` go and `kept` stay.

    Every overlap must lose a row, and removing one row accounts only for the shares of the overlaps
    that hold it. So disjoint overlaps with equal shares give their number. The bound is infinite if
    all the remaining overlaps consist of kept rows.

    >>> packing_bound({0: 1, 1: 1, 2: 1}, {0: [4, 5], 1: [5, 6], 2: [4, 6]}, [], [])
    2
    """
    shares_by_row: Counter[int] = Counter()
    total = 0
    for index, share in shares.items():
        if not any(row in removed for row in overlaps[index]):
            total += share
            shares_by_row.update({row: share for row in overlaps[index] if row not in kept})
    if total and not shares_by_row:
        return math.inf
    return len(removed) + math.ceil(Fraction(total, max(shares_by_row.values(), default=1)))


@dataclass(frozen=True)
class RemovalEvidence:
    """Bounds on the fewest rows whose removal leaves separable data."""

    rows: tuple[int, ...]
    """Rows whose removal is enough."""
    separator: ColumnVector
    """It is strict on all the other rows."""
    lower: Annotated[int, Placement(first=True)]
    """Removing fewer rows than this is never enough, as `overlaps` and `cases` show."""
    overlaps: tuple[RowWeights, ...]
    cases: tuple[Annotated[Case, Codec(_write_case, _read_case)], ...]
    """A binary tree in preorder, whose leaves cover every choice of rows to remove."""
    identical: tuple[Annotated[tuple[int, ...], under_one_key(rows=tuple[int, ...])], ...]
    """Groups of equal rows in which both labels occur."""


@dataclass(frozen=True)
class ColumnsEvidence:
    """A set of the table's columns separates the data, and none of them can be dropped."""

    groups: tuple[Annotated[tuple[int, ...], under_one_key(columns=tuple[int, ...])], ...]
    """The features of each column in the set. A text column has several."""
    separator: ColumnVector
    """It is strict on every row, and uses only these features and the intercept."""
    overlaps: tuple[RowWeights, ...]
    """For each group, an overlap on the features of the other groups.

    A set of one group has none. An intercept alone cannot separate two classes, and whether a
    regression's fixed effects alone separate is for the checker to find out.
    """


@dataclass(frozen=True)
class DiagnosisClaim(Stored):
    """Exactly `separated_rows` are separated, in a table of two classes."""

    kind: ClassVar[str] = "diagnosis"
    intercept: bool
    separated_rows: tuple[int, ...]
    separator: ColumnVector
    """A weak separator that is strict on `separated_rows`."""
    balance: RowWeights
    """An overlap λ that holds all the other rows, but for those that have the `usual_weight`.

    For any weak separator w, the sum Σ λ_i z_i · w is zero and has no negative term. So w is strict
    on none of these rows.
    """
    coefficients: CoefficientEvidence
    removal: RemovalEvidence | None = None
    column_sets: tuple[ColumnsEvidence, ...] = ()
    usual_weight: Annotated[_Weight | None, Placement(omit_default=True)] = None
    """The weight of each row that is not separated and that `balance` does not list."""

    @property
    def format(self) -> int:
        return 1 if self.usual_weight is None else 3

    @property
    def verdict(self) -> str:
        if not self.balance and self.usual_weight is None:
            return "complete"
        return "quasi-complete" if self.separated_rows else "none"

    def shortened(self) -> Self:
        """This claim with its commonest weight stored only once, if the repeats would be long."""
        for usual, count in Counter(self.balance.values()).most_common(1):
            if (count - 1) * usual.bit_length() > _MAX_REPEATED_BITS:
                others = {row: weight for row, weight in self.balance.items() if weight != usual}
                return replace(self, balance=others, usual_weight=usual)
        return self


@dataclass(frozen=True)
class RankEvidence:
    """Which columns depend on earlier ones, on a set of signed rows.

    The two lists together have one entry for each column after the fixed effects.
    """

    combinations: tuple[RowWeights, ...]
    """Weights of any sign, whose sums of rows are independent and zero in the fixed effects."""
    dependencies: tuple[ColumnVector, ...]
    """Vectors orthogonal to the rows. The last column of each is used by none of the others."""


@dataclass(frozen=True)
class EstimatesEvidence:
    """The status of each coefficient, once the columns that depend on earlier ones are omitted."""

    statuses: tuple[CoefficientStatus, ...]
    """One for each named column. An omitted column is "unidentified"."""
    all_rows: RankEvidence
    """The dependent columns on all signed rows, which are the omitted ones."""
    other_rows: RankEvidence
    """The dependent columns on the signed rows that are not separated."""
    separators: tuple[ColumnVector, ...]
    """Weak separators, which show the signs that a coefficient can take."""
    bounds: tuple[RowWeights, ...]
    """Each rules out one sign of one coefficient.

    Its weights are not negative on the separated rows, and their sum of rows is zero in all but one
    of the columns that are not omitted.
    """


@dataclass(frozen=True)
class RegressionClaim(Stored):
    """Exactly `separated_rows` are separated, in the model of the certificate's formula.

    Weights are on the family's signed rows and vectors on their columns, both counted from 0.
    """

    kind: ClassVar[str] = "regression"
    format: ClassVar[int] = 2
    family: Annotated[str, choice(MODELS)]
    verdict: Annotated[str, choice(SEPARATIONS)]
    names: tuple[str, ...]
    """The names of the columns that follow the fixed effects."""
    separated_rows: tuple[int, ...]
    """Rows of the input, not signed rows."""
    separator: ColumnVector
    """A weak separator that is strict on every signed row that is separated."""
    balance: RowWeights
    """Weights under which the other signed rows cancel, where they differ from `usual_weight`."""
    usual_weight: _Weight
    """The weight of each inequality that is not separated and that `balance` does not list."""
    estimates: EstimatesEvidence | None = None
    removal: RemovalEvidence | None = None
    column_sets: tuple[ColumnsEvidence, ...] = ()
