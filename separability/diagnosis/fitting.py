"""Farkas multipliers on many rows at once, proposed by a fit in floats.

The loss of a margin m = z · b is -log(1 + m) above 0, and quadratic below. At its infimum the
slopes λ give Σ λ_i z_i = 0, and those of separated rows have faded. Logistic slopes would also fade
on rows that are merely well predicted.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, cg

from separability.points import Floats, Indices, Matrix, dense
from separability.support.budget import Budget

_STEPS = 100
_FADED = 1e-4
"""Its square, the curvature, must stay far above the ridge."""
_FACTORED_COLUMNS = 500
"""With more, and sparse rows, Newton's equations are solved by conjugate gradients."""
_RIDGE = 1e-12


def fit_multipliers(signed: Matrix, budget: Budget) -> tuple[Indices, Floats]:
    """The rows that do not fade under Newton's method, and their slopes; none if doubles fail."""
    values, failed = sparse.csr_array(signed), (np.arange(0), np.zeros(0))
    if not values.shape[0] or not values.shape[1] or not np.isfinite(values.data).all():
        return failed
    values = values @ sparse.diags_array(1 / np.maximum(dense(abs(values).max(axis=0)), 1e-300))
    if 8 * values.nnz > values.shape[0] * values.shape[1]:
        values = dense(values)
    kept, margins = np.arange(values.shape[0]), np.zeros(values.shape[0])
    with np.errstate(all="ignore"):
        for _ in range(_STEPS):
            budget.check()
            if not (stays := margins < 1 / _FADED).all():
                kept, values, margins = kept[stays], values[stays], margins[stays]
            if not len(kept):
                return failed
            slopes = _slopes(margins)
            sizes = np.minimum(slopes, 1)
            try:
                change = values @ _newton_step(values, sizes**2, values.T @ slopes)
            except (linalg.LinAlgError, ValueError):
                return failed
            margins = margins + _step_length(margins, change) * change
            if not np.abs(change * sizes).max() > 1e-6:
                break
    return (kept, _slopes(margins)) if np.isfinite(margins).all() else failed


def _slopes(margins: Floats) -> Floats:
    return np.asarray(1 / (1 + margins.clip(0)) - margins.clip(None, 0))


def _step_length(margins: Floats, change: Floats) -> float:
    """The largest power of two up to 16 at which the loss still falls, or nearly so."""
    length, slack = 16.0, 0.1 * _slopes(margins) @ change
    while length > 1e-9 and _slopes(margins + length * change) @ change < -slack * (length <= 1):
        length /= 2
    return length


def _disjoint_columns(values: Matrix) -> NDArray[np.bool_]:
    """Columns that share no row, as a factor's levels do: each is the rarest in all its rows."""
    rank = np.argsort(np.argsort(np.bincount(values.indices, minlength=values.shape[1])))
    lengths = np.diff(values.indptr)
    rarest = np.minimum.reduceat(rank[values.indices], values.indptr[:-1][lengths > 0])
    chosen = np.ones(values.shape[1], bool)
    chosen[values.indices[rank[values.indices] != np.repeat(rarest, lengths[lengths > 0])]] = False
    return chosen


def _newton_step(values: Matrix, curvatures: Floats, slope: Floats) -> Floats:
    hessian = values.T @ (sparse.diags_array(curvatures) @ values)
    ridge = _RIDGE * hessian.diagonal() + 1e-100
    if isinstance(values, np.ndarray):
        return _factored(hessian + np.diag(ridge), slope)
    # The disjoint columns' block is diagonal, so only its Schur complement is left to solve.
    hessian, first = (
        sparse.csr_array(hessian + sparse.diags_array(ridge)),
        _disjoint_columns(values),
    )
    pivots, step = hessian.diagonal()[first], np.zeros(len(slope))
    others = hessian[~first]
    own, across = others[:, ~first], others[:, first]
    scaled = sparse.csr_array(across @ sparse.diags_array(1 / pivots))
    right = slope[~first] - scaled @ slope[first]
    if len(right) > _FACTORED_COLUMNS:
        scales = (own.diagonal() - (scaled * across).sum(axis=1)).clip(ridge[~first]) ** -0.5
        back = across.T

        def times_complement(vector: Floats) -> Floats:
            vector = scales * vector
            return np.asarray(scales * (own @ vector - scaled @ (back @ vector)))

        complement = LinearOperator(own.shape, times_complement, dtype=float)
        step[~first] = scales * cg(complement, scales * right, rtol=1e-5, maxiter=300)[0]
    elif len(right):
        step[~first] = _factored(dense(own - scaled @ across.T), right)
    step[first] = (slope[first] - across.T @ step[~first]) / pivots
    return step


def _factored(matrix: Floats, right: Floats) -> Floats:
    return np.asarray(linalg.cho_solve(linalg.cho_factor(matrix), right))
