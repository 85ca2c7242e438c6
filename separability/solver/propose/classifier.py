"""A good linear classifier for data that may be inseparable."""

import numpy as np

from separability.points import Floats, Signs
from separability.solver.propose.conditioning import Cone
from separability.solver.propose.newton import SquaredHinge
from separability.support.budget import Budget

RIDGE = 1e-5
STEPS = 12


def fit_classifier(values: Floats, signs: Signs) -> Floats:
    """Normal and offset with the fewest errors on the way to the squared hinge's minimum."""
    with np.errstate(all="ignore"):
        cone = Cone(values, signs)
        hinge = SquaredHinge(cone.rows, None)
        best, fewest = hinge.direction, np.count_nonzero(hinge.slacks >= 1)
        for _, hope in zip(range(STEPS), hinge.steps(RIDGE, Budget()), strict=False):
            if (errors := np.count_nonzero(hinge.slacks >= 1)) < fewest:
                best, fewest = hinge.direction, errors
            if not errors or hope < 1e-3:
                break
        return np.nan_to_num(cone.coefficients(best))
