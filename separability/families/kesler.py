"""Kesler's construction, which makes one classifier for several classes a question of one plane."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from separability.families.family import Family
from separability.families.two_class import TwoClass
from separability.points import ExactRows, Indices, Matrix, Points
from separability.points.derived import with_ones
from separability.points.views import View
from separability.solver import Inseparable, Separable, Verdict
from separability.solver.prove.plane import Plane
from separability.support.budget import Budget

SPARSE_COLUMNS = 400
"""From this many columns, the zeros of the other classes' blocks are worth leaving out."""


class KeslerRows(View):
    """A row for each of `demands`, and a block of columns for each class.

    Demand `i * classes + k` is that data row i scores more for its own class than for class k. Its
    row holds x in the block of the own class and -x in the rival's, where x ends in a 1 if there is
    an intercept. The last class has no block, since only differences of scores matter.
    """

    def __init__(
        self, points: Points, codes: Indices, classes: int, demands: Indices, intercept: bool = True
    ) -> None:
        self.base = with_ones(points) if intercept else points
        self.codes, self.classes, self.demands = codes, classes, demands
        self.width = self.base.shape[1]
        self.shape = (len(demands), (classes - 1) * self.width)
        self.sparse = points.sparse or (classes > 3 and self.shape[1] >= SPARSE_COLUMNS)
        self.relative_error = points.relative_error
        self._errors = self.base.error_by_column()
        self.absolute_error = np.tile(self._errors, classes - 1)

    def floats(self, rows: slice | Indices) -> Matrix:
        sources, rivals = np.divmod(self.demands[rows], self.classes)
        values, count = self.base.floats(sources), len(sources)
        if not self.sparse:
            result = np.zeros((count, self.classes, self.width))
            result[np.arange(count), self.codes[sources]] = values
            result[np.arange(count), rivals] = -values
            return result[:, :-1].reshape(count, self.shape[1])
        if not self.base.sparse:
            # A rounded zero is stored, as the number behind it may not be zero.
            stored = (values != 0) | (self._errors != 0)
            starts = np.append(0, np.cumsum(stored.sum(axis=1)))
            values = sparse.csr_array((values[stored], stored.nonzero()[1], starts), values.shape)
        # Each row twice, for its earlier block and then its later one.
        blocks = np.sort(np.column_stack([self.codes[sources], rivals]), axis=1).ravel()
        kept = np.flatnonzero(blocks < self.classes - 1)
        copies, blocks = values[kept // 2], blocks[kept]
        lengths = np.diff(copies.indptr)
        data = copies.data * np.repeat(np.where(blocks == rivals[kept // 2], -1.0, 1.0), lengths)
        columns = copies.indices + np.repeat(blocks * self.width, lengths)
        starts = copies.indptr[np.searchsorted(kept, 2 * np.arange(count + 1))]
        return sparse.csr_array((data, columns, starts), (count, self.shape[1]))

    def exact(self, rows: Indices, columns: Indices | None = None) -> ExactRows:
        sources, rivals = np.divmod(self.demands[rows], self.classes)
        blocks, features = np.divmod(
            np.arange(self.shape[1]) if columns is None else columns, self.width
        )
        distinct, places = np.unique(features, return_inverse=True)
        part = self.base.exact(sources, distinct).select(places)
        numerators = np.where(self.codes[sources, None] == blocks, part.numerators, 0)
        against = rivals[:, None] == blocks
        numerators[against] = -part.numerators[against]
        return ExactRows(numerators, part.denominators)


@dataclass(eq=False)
class SeveralClasses(Family):
    """A score for each class, which must meet these ascending `demands` of `KeslerRows`."""

    points: Points
    codes: Indices
    classes: int
    demands: Indices
    intercept: bool = True

    @cached_property
    def signed(self) -> KeslerRows:
        return KeslerRows(self.points, self.codes, self.classes, self.demands, self.intercept)

    def decide(self, engine: str, budget: Budget) -> Verdict:
        """A plane holds each class's normal and offset in turn; an overlap's rows are demands."""
        signs, width = np.ones(len(self.demands), np.int8), self.signed.width
        verdict = TwoClass(self.signed, signs, intercept=False).decide(engine, budget)
        if isinstance(verdict, Inseparable):
            return Inseparable(verdict.proof.among(self.demands))
        if not isinstance(verdict, Separable):
            return verdict
        scores = np.zeros((self.classes, self.points.shape[1] + 1), dtype=object)
        scores[:-1, :width] = verdict.plane.ratio[0][:-1].reshape(-1, width)
        return Separable(Plane.from_integers(scores.ravel()))
