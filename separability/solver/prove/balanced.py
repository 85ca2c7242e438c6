"""Proof that sparse rows have positive weights that balance them, without computing those.

Weights that nearly balance can be corrected if the rows' least singular value is large beside what
is left over. docs/proofs/sparse.md has the proof.
"""

import numpy as np

from separability.points import Floats, Matrix
from separability.points.base import ROUNDING, UNDERFLOW
from separability.solver.gram import STRIPE, factorise, unit_columns, upper_gram
from separability.support.budget import Budget

TINY = 1e-100
"""Far more than all underflows together, once the columns have a length near 1."""


def _exceeds(rows: Matrix, least: float, budget: Budget) -> bool:
    """Whether every eigenvalue of `rows.T @ rows` is proved to be above `least`."""
    count, width = rows.shape
    total = float(rows.data @ rows.data)
    gram_error = 2 * (count + 2) * ROUNDING * total + TINY
    shift = 2 * (least + gram_error + 3 * (width + 3) * ROUNDING * total)
    gram = upper_gram(rows, budget)
    factor = gram.copy(order="F")
    if not factorise(factor, -shift, budget):
        return False
    # Nothing is assumed of the factor: its product is compared with the Gram matrix.
    defect = size = 0.0
    for first in range(0, width, STRIPE):
        budget.check()
        own = slice(first, first + STRIPE)
        factor[own, own] = np.triu(factor[own, own])
        above = factor[: first + STRIPE, first:]
        difference = gram[own, first:] - above[:, :STRIPE].T @ above
        difference[np.diag_indices(len(difference))] -= shift
        difference[:, :STRIPE] = np.triu(difference[:, :STRIPE])
        defect += float(np.einsum("ij,ij->", difference, difference))
        size += float(np.einsum("ij,ij->", factor[own, first:], factor[own, first:]))
    factor_error = 2 * np.sqrt(defect) + 2 * (width + 3) * ROUNDING * size + TINY
    return bool(1.001 * (least + gram_error + factor_error) < shift)


def has_positive_balance(
    values: Matrix, relative_error: float, absolute_error: Floats, guess: Floats, budget: Budget
) -> bool:
    """Whether every matrix Z within these errors of the stored entries has Zᵀu = 0 for a u > 0."""
    rows, scales = unit_columns(values)
    weights = guess / guess.max()
    if not (weights.min() > TINY and np.isfinite(rows.data).all()):
        return False
    radii = abs(rows)
    stored = np.bincount(rows.indices, minlength=rows.shape[1])
    rounding = (stored + 2) * ROUNDING * (weights @ radii)
    radii.data = relative_error * radii.data + (absolute_error * scales + UNDERFLOW)[rows.indices]
    left_over = np.abs(weights @ rows) + 2 * (rounding + weights @ radii) + TINY
    needed = np.linalg.norm(left_over) / weights.min() + np.linalg.norm(radii.data) + TINY
    return bool(needed < 1) and _exceeds(rows, 1.001 * float(needed) ** 2, budget)
