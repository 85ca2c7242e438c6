"""Multinomial and ordinal regression, whose outcome has any number of classes.

Below, x is a row of the design matrix, y its class, and e_k the k-th unit vector.
"""

from itertools import pairwise

import numpy as np

from separability.errors import InputError, Option, Remedy
from separability.evidence.formula.syntax import written
from separability.evidence.formula.terms import MAX_DESIGN_COLUMNS, check_size
from separability.families.regression.base import Regression
from separability.families.regression.outcome import outcome_classes
from separability.features.formula import Frame
from separability.points import Indices
from separability.points.integers import Entries, IntegerPoints
from separability.support.text import counted, quoted, quoted_list


class Multinomial(Regression):
    """The multinomial logit: a signed row (e_y - e_k) ⊗ x for each class k other than y.

    The first class is the reference, and has no columns. The fixed effects of all other classes
    come first, and then their terms, class by class.
    """

    name = "multinomial"

    def __init__(self, frame: Frame) -> None:
        self.classes, self.codes = outcome_classes(frame, self.name)
        super().__init__(frame)
        blocks, effects = len(self.classes) - 1, self.design.absorbed
        remedy = "merge classes, or use fewer terms"
        check_size(blocks * len(self.names), MAX_DESIGN_COLUMNS, "columns", remedy)
        self._check_size(blocks * len(self.codes), remedy)
        is_other_class = self.codes[:, None] != np.arange(len(self.classes))
        self.owners, self.alternative_of = np.nonzero(is_other_class)
        label = frame.formula.outcomes[0].node.text
        self.alternatives = [f"{label}={level}" for level in self.classes]
        self.names = [f"{level}/{name}" for level in self.classes[1:] for name in self.names]
        self.term_of *= blocks
        parts = [
            self._in_blocks(self.codes[self.owners], sign=1),
            self._in_blocks(self.alternative_of, sign=-1),
        ]
        denominators = [1] * (blocks * effects) + self.points.denominators[effects:] * blocks
        self._signed = IntegerPoints.summing(parts, len(self.owners), denominators)

    def _in_blocks(self, classes: Indices, sign: int) -> Entries:
        """For each signed row i, its owner's x times `sign`, in the columns of `classes[i]`."""
        blocks, effects = len(self.classes) - 1, self.design.absorbed
        signed_rows = np.flatnonzero(classes)  # the reference class has no columns
        rows, columns, values = self.points.take(self.owners[signed_rows]).entries
        block = classes[signed_rows][rows] - 1
        effect_shifts = block * effects
        term_shifts = (blocks - 1) * effects + block * len(self.design.names)
        shifts = np.where(columns < effects, effect_shifts, term_shifts)
        return signed_rows[rows], columns + shifts, sign * values

    def comparisons(self, signed_rows: Indices) -> list[str]:
        own_classes = self.codes[self.owners[signed_rows]]
        pairs = np.sort([own_classes, self.alternative_of[signed_rows]], axis=0)
        distinct, counts = np.unique(pairs, axis=1, return_counts=True)
        sizes = np.bincount(self.codes)
        return [
            f"{self.classes[a]} against {self.classes[b]} in {count:,} of "
            f"{counted(int(sizes[a] + sizes[b]), 'row')}"
            for (a, b), count in zip(distinct.T.tolist(), counts.tolist(), strict=True)
        ]


class Ordinal(Regression):
    """Cumulative link models, with a threshold between each class and the next.

    A row below the top class has the signed row (e_y, -x), and a row above the bottom class has
    (-e_(y-1), x). The thresholds take the place of the intercept: their columns stand between
    those of the fixed effects and those of the terms.
    """

    name = "ordinal"
    has_intercept = False

    def __init__(self, frame: Frame) -> None:
        self.classes, codes = outcome_classes(frame, self.name)
        _require_order(frame, self.classes)
        super().__init__(frame)
        thresholds, effects = len(self.classes) - 1, self.design.absorbed
        self.owners, is_above = np.nonzero(np.column_stack([codes < thresholds, codes > 0]))
        self.threshold_of = codes[self.owners] - is_above
        """For each signed row, the threshold that its owner lies just below or just above."""
        self.alternative_of = 2 * self.threshold_of + is_above
        self.alternatives = [
            f"{frame.formula.outcomes[0].node.text} {side}"
            for low, high in pairwise(self.classes)
            for side in (f"above {low}", f"below {high}")
        ]
        self.names = [f"{low}|{high}" for low, high in pairwise(self.classes)] + self.names
        self.term_of = [-1] * thresholds + self.term_of
        signs = 2 * is_above - 1
        rows, columns, values = self.points.take(self.owners, signs).entries
        parts = [
            (rows, np.where(columns < effects, columns, columns + thresholds), values),
            (np.arange(len(signs)), effects + self.threshold_of, -signs),
        ]
        denominators = [1] * (effects + thresholds) + self.points.denominators[effects:]
        self._signed = IntegerPoints.summing(parts, len(signs), denominators)

    def comparisons(self, signed_rows: Indices) -> list[str]:
        sizes = np.bincount(self.threshold_of).tolist()
        return [
            f"{self.classes[k]} against {self.classes[k + 1]} in {count:,} of "
            f"{counted(sizes[k], 'row')}"
            for k, count in enumerate(np.bincount(self.threshold_of[signed_rows]).tolist())
            if count
        ]


def _require_order(frame: Frame, classes: list[str]) -> None:
    """Refuse an outcome of words, unless the formula or the data says how they are ranked."""
    (outcome,) = frame.formula.outcomes
    if not frame.is_text(outcome.node) or outcome.order is not None:
        return
    name = outcome.node.value
    if frame.formula.columns[name] in frame.table.ordered:
        return
    remedies: list[Remedy] = [
        f"list them from low to high, as in C({written(name)}, levels=[LOWEST, ..., HIGHEST])"
    ]
    if frame.table.source.in_memory:
        remedies.append("give an ordered Categorical")
    raise InputError(
        f"the outcome {quoted(name)} holds words without an order ({quoted_list(classes)})",
        remedies=[*remedies, Option("family", "multinomial")],
    )
