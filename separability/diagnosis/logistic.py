"""A logistic fit in floats. It only proposes.

At its infimum the residuals λ give Σ λ_i z_i = 0, and those of separated rows have faded.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse, special
from scipy.sparse.linalg import LinearOperator, cg

from separability.points import Floats, Indices, Matrix, dense
from separability.support.budget import Budget

_STEPS = 80
_FACTORED_COLUMNS = 500
"""With more, and sparse rows, Newton's equations are solved by conjugate gradients."""
_RIDGE = 1e-11


@dataclass(frozen=True)
class Fit:
    kept: Indices
    """The rows that did not fade."""
    residuals: Floats
    """Of those rows."""
    coefficients: Floats


def fit_logistic(
    signed: Matrix, is_equality: NDArray[np.bool_], faded: float, budget: Budget
) -> Fit | None:
    """Newton's method, dropping each row whose residual falls below `faded`.

    An equality has the squared loss. None if doubles do not suffice.
    """
    values = sparse.csr_array(signed)
    if not values.shape[0] or not np.isfinite(values.data).all():
        return None
    scales = 1 / np.maximum(dense(abs(values).max(axis=0)), 1e-300)
    values = values @ sparse.diags_array(scales)
    if 8 * values.nnz > values.shape[0] * values.shape[1]:
        values = dense(values)
    kept, margins = np.arange(values.shape[0]), np.zeros(values.shape[0])
    coefficients = np.zeros(values.shape[1])

    def loss(at: Floats) -> float:
        return float(np.where(is_equality, at * at / 2, -special.log_expit(at)).sum())

    with np.errstate(all="ignore"):
        for _ in range(_STEPS):
            budget.check()
            if not (stays := is_equality | (special.expit(-margins) > faded)).all():
                kept, values, margins = kept[stays], values[stays], margins[stays]
                is_equality = is_equality[stays]
            if not len(kept):
                break
            wrong = np.where(is_equality, -margins, special.expit(-margins))
            curvatures = np.where(is_equality, 1, wrong * (1 - wrong))
            try:
                step = _newton_step(values, curvatures, values.T @ wrong)
            except (linalg.LinAlgError, ValueError):
                return None
            change, before = values @ step, loss(margins)
            while loss(margins + change) > before * (1 + 1e-12) + 1e-9:
                step, change = step / 2, change / 2
            margins, coefficients = margins + change, coefficients + step
            if not np.abs(change).max() > 1e-7:
                break
        residuals = np.where(is_equality, -margins, special.expit(-margins))
        return Fit(kept, residuals, coefficients * scales) if np.isfinite(margins).all() else None


def _newton_step(values: Matrix, curvatures: Floats, slope: Floats) -> Floats:
    size = values.shape[1]
    if isinstance(values, np.ndarray) or size <= _FACTORED_COLUMNS:
        hessian = dense(values.T @ (sparse.diags_array(curvatures) @ values))
        hessian[np.diag_indices(size)] += _RIDGE * (hessian.diagonal() + 1)
        return np.asarray(linalg.cho_solve(linalg.cho_factor(hessian), slope))
    transposed = values.T
    diagonal = transposed.power(2) @ curvatures + 1e-8

    def times_hessian(vector: Floats) -> Floats:
        return np.asarray(
            transposed @ (curvatures * (values @ vector)) + _RIDGE * diagonal * vector
        )

    hessian, jacobi = LinearOperator((size, size), times_hessian), sparse.diags_array(1 / diagonal)
    return np.asarray(cg(hessian, slope, rtol=1e-3, maxiter=500, M=jacobi)[0])
