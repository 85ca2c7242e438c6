"""Cumulative links: (e_y, -x) below the top class, and (-e_(y-1), x) above the bottom one."""

from itertools import pairwise

import numpy as np

from separability.errors import InputError
from separability.evidence.formula.syntax import written
from separability.families.regression.base import Regression, outcome_classes
from separability.features.formula import Frame
from separability.points import Indices
from separability.points.integers import IntegerPoints
from separability.support.text import counted, quoted, quoted_list


class Ordinal(Regression):
    """The thresholds stand between the fixed effects and the terms, in place of an intercept."""

    name = "ordinal"
    has_intercept = False

    def __init__(self, frame: Frame) -> None:
        (outcome,) = frame.formula.outcomes
        self.classes, codes = outcome_classes(frame, outcome, self.name)
        _require_order(frame, self.classes)
        super().__init__(frame)
        cuts, effects = len(self.classes) - 1, self.design.absorbed
        self.owners, is_above = np.nonzero(np.column_stack([codes < cuts, codes > 0]))
        self.cuts, signs = codes[self.owners] - is_above, 2 * is_above - 1
        self.against = 2 * self.cuts + is_above
        self.alternatives = [
            f"{outcome.node.text} {side}"
            for low, high in pairwise(self.classes)
            for side in (f"above {low}", f"below {high}")
        ]
        self.names = [f"{low}|{high}" for low, high in pairwise(self.classes)] + self.names
        self.term_of = [-1] * cuts + self.term_of
        rows, columns, values = self.points.take(self.owners, signs).entries
        parts = [
            (rows, columns + cuts * (columns >= effects), values),
            (np.arange(len(signs)), effects + self.cuts, -signs),
        ]
        denominators = [1] * (effects + cuts) + self.points.denominators[effects:]
        self._signed = IntegerPoints.summing(parts, len(signs), denominators)

    def comparisons(self, signed_rows: Indices) -> list[str]:
        sizes = np.bincount(self.cuts).tolist()
        return [
            f"{self.classes[k]} against {self.classes[k + 1]} in {count:,} of "
            f"{counted(sizes[k], 'row')}"
            for k, count in enumerate(np.bincount(self.cuts[signed_rows]).tolist())
            if count
        ]


def _require_order(frame: Frame, classes: list[str]) -> None:
    (outcome,) = frame.formula.outcomes
    if not frame.is_text(outcome.node) or outcome.order is not None:
        return
    if frame.formula.columns[name := outcome.node.value] not in frame.table.ordered:
        listed = ", ".join(map(repr, classes[:8]))
        raise InputError(
            f"the outcome {quoted(name)} holds words without an order ({quoted_list(classes)}); "
            f'list them from low to high, as in "C({written(name)}, levels=[{listed}]) ~ ...", '
            + "give an ordered Categorical, " * frame.table.source.in_memory
            + "or pass --family multinomial"
        )
