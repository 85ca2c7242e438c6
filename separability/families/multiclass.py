"""Several classes: every pair, each against the rest, and one linear classifier for all."""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import ClassVar, Literal

import numpy as np
from scipy import sparse

from separability.evidence.geometry import Hyperplane
from separability.evidence.multiclass import KeslerMultipliers
from separability.families.signed import FarkasMultipliers, through_origin
from separability.points import ExactRows, Indices, Matrix, Points, Signs, SubsetPoints
from separability.points.derived import row_numbers, with_ones
from separability.solver import Inseparable, Separable, Undecided, Verdict, decide
from separability.support.budget import Budget, LimitReached


@dataclass(frozen=True)
class ClassComparison:
    """One class against another, or against the rest where `negative` is None.

    `verdict` is about `points` and `signs`, which are these `rows` of the whole data.
    """

    positive: int
    negative: int | None
    rows: Indices
    points: Points
    signs: Signs
    verdict: Verdict


@dataclass(frozen=True)
class JointSeparable:
    """An affine score for each class. Every row's own class scores strictly highest."""

    name: ClassVar[Literal["separable"]] = "separable"
    scores: tuple[Hyperplane, ...]


@dataclass(frozen=True)
class JointInseparable:
    """Demands of the form "row i scores higher for its class than for class c" that conflict.

    The proof calls that demand `i * classes + c`.
    """

    name: ClassVar[Literal["inseparable"]] = "inseparable"
    proof: FarkasMultipliers
    classes: int

    @property
    def rows(self) -> Indices:
        return np.unique(self.proof.rows // self.classes)

    def conflict(
        self, source_rows: Callable[[Iterable[int]], list[int]], budget: Budget
    ) -> KeslerMultipliers:
        """The exact weights, on rows as the source counts them. Raises `LimitReached`."""
        weights = self.proof.weights(budget)
        rows, rivals = zip(*(divmod(name, self.classes) for name in weights), strict=True)
        return KeslerMultipliers(
            tuple(source_rows(rows)), rivals, tuple(map(Fraction, weights.values()))
        )


@dataclass(frozen=True)
class ClassVerdicts:
    """The three answers. In each pair the positive class is the one with the larger code."""

    joint: JointSeparable | JointInseparable | Undecided
    pairs: tuple[ClassComparison, ...]
    one_vs_rest: tuple[ClassComparison, ...]


class KeslerRows(Points):
    """Kesler's construction: a row for each data row and rival class, a block of columns a class.

    It holds (x, 1) in the block of the row's own class and -(x, 1) in the rival's. The last class
    has no block, since only differences of scores matter.
    """

    def __init__(self, points: Points, codes: Indices, classes: int) -> None:
        self.base, self.codes, self.classes = with_ones(points), codes, classes
        self.names = np.flatnonzero(codes[:, None] != np.arange(classes))
        self.width = self.base.shape[1]
        self.shape, self.sparse = (len(self.names), (classes - 1) * self.width), points.sparse
        self.relative_error = points.relative_error
        self.absolute_error = np.tile(self.base.absolute_error, classes - 1)

    def _factors(self, rows: Indices) -> tuple[Indices, Matrix]:
        """The data rows behind these rows, and their factor (1, -1 or 0) in each block."""
        sources, rivals = np.divmod(self.names[rows], self.classes)
        blocks = np.arange(self.classes - 1)
        own = self.codes[sources, None] == blocks
        return sources, own.astype(np.int8) - (rivals[:, None] == blocks)

    def floats(self, rows: slice | Indices) -> Matrix:
        sources, factors = self._factors(row_numbers(rows, self.shape[0]))
        values = self.base.floats(sources)
        row, block = np.nonzero(factors)
        if not self.sparse:
            result = np.zeros((len(sources), self.classes - 1, self.width))
            result[row, block] = values[row] * factors[row, block, None]
            return result.reshape(len(sources), self.shape[1])
        copies = values[row].tocoo()
        row, block = row[copies.row], block[copies.row]
        entries = copies.data * factors[row, block], (row, block * self.width + copies.col)
        return sparse.csr_array(entries, (len(sources), self.shape[1]))

    def exact(self, rows: Indices, columns: Indices | None = None) -> ExactRows:
        sources, factors = self._factors(rows)
        blocks, features = np.divmod(
            np.arange(self.shape[1]) if columns is None else columns, self.width
        )
        distinct, places = np.unique(features, return_inverse=True)
        part = self.base.exact(sources, distinct).select(places)
        return ExactRows(part.numerators * factors[:, blocks].astype(object), part.denominators)


def decide_classes(
    points: Points, codes: Indices, engine: str = "auto", budget: Budget | None = None
) -> ClassVerdicts:
    """Decide all three questions. `codes` numbers each row's class from 0, and none is absent."""
    budget = budget or Budget()
    classes = int(codes.max()) + 1

    def compare(positive: int, negative: int | None, *known: ClassComparison) -> ClassComparison:
        rows, part = np.arange(len(codes)), points
        if negative is not None:
            rows = np.flatnonzero((codes == positive) | (codes == negative))
            part = SubsetPoints(points, rows)
        signs = np.where(codes[rows] == positive, 1, -1).astype(np.int8)
        for other in known:
            if isinstance(other.verdict, Separable):
                return ClassComparison(positive, negative, rows, part, signs, other.verdict)
        return ClassComparison(
            positive, negative, rows, part, signs, decide(part, signs, engine, budget)
        )

    one_vs_rest = tuple(compare(code, None) for code in range(classes))
    pairs = tuple(
        compare(high, low, one_vs_rest[high])
        for low, high in itertools.combinations(range(classes), 2)
    )
    joint = _implied(pairs, one_vs_rest) or decide_jointly(points, codes, engine, budget)
    return ClassVerdicts(joint, pairs, one_vs_rest)


def _implied(
    pairs: tuple[ClassComparison, ...], one_vs_rest: tuple[ClassComparison, ...]
) -> JointSeparable | JointInseparable | None:
    """One overlapping pair rules out a joint classifier; a plane for every class is one."""
    classes = len(one_vs_rest)
    for pair in pairs:
        if isinstance(pair.verdict, Inseparable) and pair.negative is not None:
            rivals = np.where(pair.signs > 0, pair.negative, pair.positive)
            return JointInseparable(
                FarkasMultipliers(pair.verdict, pair.rows * classes + rivals), classes
            )
    planes = [c.verdict.hyperplane for c in one_vs_rest if isinstance(c.verdict, Separable)]
    return JointSeparable(tuple(planes)) if len(planes) == classes else None


def decide_jointly(
    points: Points, codes: Indices, engine: str, budget: Budget
) -> JointSeparable | JointInseparable | Undecided:
    """Whether one linear classifier gets all classes right."""
    classes = int(codes.max()) + 1
    demands = KeslerRows(points, codes, classes)
    try:
        outcome = through_origin(demands, demands.names, budget, engine)
    except LimitReached as limit:
        return Undecided(str(limit))
    if isinstance(outcome, FarkasMultipliers):
        return JointInseparable(outcome, classes)
    unit = 1 << max(map(int.bit_length, outcome.vector.values()))
    blocks = [
        [
            Fraction(outcome.vector.get(code * demands.width + j, 0), unit)
            for j in range(demands.width)
        ]
        for code in range(classes)
    ]
    return JointSeparable(tuple(Hyperplane(tuple(block[:-1]), block[-1]) for block in blocks))
