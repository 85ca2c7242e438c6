"""A verified linear solve, which shows that positive weights exist without computing them."""

import numpy as np
from scipy.linalg.lapack import dgetrf, dgetri

from separability.points import Floats, Signs
from separability.points.base import ROUNDING, UNDERFLOW


def has_positive_solution(values: Floats, radii: Floats, signs: Signs) -> bool:
    """Whether every (k, k - 2) matrix within `radii` of `values` is proved to have an overlap.

    The weights solve A u = b: one balance for each column, and a sum of 1 in each class. With any
    R and any x > 0, `|R (b - A x)| + |I - R A| x < x` shows that A is regular and u > 0
    (Krawczyk's test; docs/trust.md has the proof).
    """
    size = len(signs)
    system = np.empty((size, size), order="F")
    with np.errstate(all="ignore"):
        np.multiply(values.T, signs, out=system[:-2])
        system[-2], system[-1] = signs > 0, signs < 0
        factors, pivots, singular = dgetrf(system)
        if singular:
            return False
        inverse, _ = dgetri(factors, pivots, lwork=32 * size, overwrite_lu=True)
        weights = inverse[:, -2] + inverse[:, -1]
        if not weights.min() > 0:
            return False
        residual = system @ weights
        residual[-2:] -= 1
        tiny = 4 * size * UNDERFLOW * (1 + weights.sum())
        # How far the true system, or a rounded product with it, can be from the computed one.
        spread = (size + 2) * ROUNDING * (np.abs(system) @ weights) + tiny
        spread[:-2] += weights @ radii
        defect = inverse @ system
        defect.flat[:: size + 1] -= 1
        bound = np.abs(inverse) @ (np.abs(residual) + 2 * spread) + np.abs(defect) @ weights
        return bool((2 * (bound + tiny) < weights).all())
