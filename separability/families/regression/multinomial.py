"""The multinomial logit: (e_y - e_k) ⊗ x for each other class k. The first class has no columns."""

import numpy as np

from separability.evidence.formula.terms import MAX_DESIGN_COLUMNS, check_size
from separability.families.regression.base import Regression, outcome_classes
from separability.features.formula import Frame
from separability.points import Indices
from separability.points.integers import IntegerPoints
from separability.support.text import counted


class Multinomial(Regression):
    """The fixed effects of all classes come first, and then the terms, class by class."""

    name = "multinomial"

    def __init__(self, frame: Frame) -> None:
        (outcome,) = frame.formula.outcomes
        self.classes, self.codes = outcome_classes(frame, outcome, self.name)
        super().__init__(frame)
        blocks, effects, named = len(self.classes) - 1, self.design.absorbed, len(self.names)
        check_size(
            blocks * named, MAX_DESIGN_COLUMNS, "columns", "merge classes, or use fewer terms"
        )
        self._check_size(blocks * len(self.codes), "merge classes, or use fewer terms")
        self.owners, self.against = np.nonzero(self.codes[:, None] != np.arange(blocks + 1))
        self.alternatives = [f"{outcome.node.text}={level}" for level in self.classes]
        self.names = [f"{level}/{name}" for level in self.classes[1:] for name in self.names]
        self.term_of *= blocks
        parts = []
        for classes, sign in ((self.codes[self.owners], 1), (self.against, -1)):
            chosen = np.flatnonzero(classes)
            rows, columns, values = self.points.take(self.owners[chosen]).entries
            block = classes[chosen][rows] - 1
            shifts = np.where(
                columns < effects, block * effects, (blocks - 1) * effects + block * named
            )
            parts.append((chosen[rows], columns + shifts, sign * values))
        denominators = [1] * (blocks * effects) + self.points.denominators[effects:] * blocks
        self._signed = IntegerPoints.summing(parts, len(self.owners), denominators)

    def comparisons(self, signed_rows: Indices) -> list[str]:
        pairs = np.sort([self.codes[self.owners[signed_rows]], self.against[signed_rows]], axis=0)
        distinct, counts = np.unique(pairs, axis=1, return_counts=True)
        sizes = np.bincount(self.codes)
        return [
            f"{self.classes[a]} against {self.classes[b]} in {count:,} of "
            f"{counted(int(sizes[a] + sizes[b]), 'row')}"
            for (a, b), count in zip(distinct.T.tolist(), counts.tolist(), strict=True)
        ]
