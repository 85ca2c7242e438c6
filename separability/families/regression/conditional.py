"""The conditional logit: within each stratum, each case's x minus each control's."""

import numpy as np

from separability.errors import InputError
from separability.families.regression.base import Regression
from separability.families.regression.binomial import Classes, is_positive
from separability.features.formula import Frame
from separability.points import Indices
from separability.points.integers import runs
from separability.support.text import counted, listing


class ConditionalLogit(Regression):
    """A stratum without a case or without a control has no signed row."""

    name = "conditional"
    has_intercept = False
    ranking = ("case", "a control of its stratum")

    def __init__(self, frame: Frame, classes: Classes) -> None:
        super().__init__(frame)
        self.levels, self.strata = frame.factor(frame.formula.stratum)
        order = np.argsort(self.strata, kind="stable")
        is_case = is_positive(frame, classes)[order]
        cases, controls = order[is_case], order[~is_case]
        sizes = np.bincount(self.strata[controls], minlength=len(self.levels))
        starts, lengths = (np.cumsum(sizes) - sizes)[self.strata[cases]], sizes[self.strata[cases]]
        if not lengths.any():
            raise InputError("no stratum has both a case and a control; check --strata")
        self._check_size(int(lengths.sum()), "put the strata after '|', which asks the same")
        self._compare(np.repeat(cases, lengths), controls[runs(starts, lengths)])

    def comparisons(self, signed_rows: Indices) -> list[str]:
        strata = [self.levels[k] for k in np.unique(self.strata[self.owners[signed_rows]])]
        return [
            f"a case against a control in {len(signed_rows):,} of "
            f"{counted(len(self.owners), 'pair')}, where {self.frame.formula.strata} is "
            f"{listing(strata)}"
        ]
