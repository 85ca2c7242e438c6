"""Finding the columns that, in floats, seem to be linear combinations of other columns.

These are only suggestions. A proof that uses one confirms it in exact arithmetic.
"""

import numpy as np
from scipy.linalg import lapack
from scipy.linalg.blas import dsyrk

from separability.points.base import Floats, Indices


def _tolerance(width: int) -> float:
    """The relative residual below which a column counts as dependent.

    It grows with the number of columns, because longer sums have more rounding error.
    """
    return min(max(1e-5, 1e-7 * width), 1e-3)


class Collinearity:
    """Splits the columns of an (n, d) array into `kept` and `dependent`, by pivoted Cholesky.

    `values[:, dependent]` is nearly `values[:, kept] @ coefficients[:-1] + coefficients[-1]`.
    Columns that are constant or not finite are in neither set. With too few rows any column looks
    dependent, so none is reported unless there are at least `spare_rows` more rows than the rank.
    """

    def __init__(self, values: Floats, intercept: bool = True, spare_rows: int = 2) -> None:
        count, self._intercept = len(values), intercept
        origin = values[0] if intercept else np.zeros(values.shape[1])
        scaled = values - origin
        spread = np.maximum(scaled.max(axis=0), -scaled.min(axis=0))
        usable = np.flatnonzero((spread > 1e-290) & (spread < 1e290))
        if len(usable) < len(spread):
            scaled = scaled.take(usable, axis=1)
        # An entry's rounding error is relative to its size, so a large offset adds to the scale.
        scale = spread[usable] + 0.1 * np.abs(origin[usable])
        scaled *= 1 / scale
        shift = self._mean(scaled)
        scaled -= shift
        centre = origin[usable] + shift * scale

        kept, self._factor = _spanning_columns(scaled)
        self._scaled = scaled.take(kept, axis=1)
        self._scale, self._centre = scale[kept], centre[kept]
        rest = np.delete(np.arange(len(usable)), kept)
        if count < len(kept) + spare_rows:
            rest = rest[:0]
        weights, misfit = self._refined_least_squares(scaled.take(rest, axis=1))
        noise = np.sqrt(np.einsum("ij,ij->j", misfit, misfit) / count)
        # Drop coefficients that the noise explains, so that each relation names few columns.
        weights[np.abs(weights) < 30 * noise + 1e-11] = 0
        near = noise < _tolerance(min(scaled.shape))
        rest = rest[near]
        self.kept, self.dependent = usable[kept], usable[rest]
        self.coefficients = self._in_data_units(weights[:, near] * scale[rest], centre[rest])

    def fit(self, targets: Floats) -> Floats:
        """Least-squares coefficients of (n, m) targets on the kept columns and the constant."""
        centre = self._mean(targets)
        return self._in_data_units(self._least_squares(targets - centre), centre)

    def sources(self, position: int) -> Indices:
        """The kept columns of which `dependent[position]` is a combination."""
        return self.kept[self.coefficients[:-1, position] != 0]

    def _mean(self, values: Floats) -> Floats:
        """What centring subtracts from each column: its mean, or 0 without an intercept."""
        return values.mean(axis=0) if self._intercept else np.zeros(values.shape[1:])

    def _least_squares(self, targets: Floats) -> Floats:
        """Solve the normal equations on the scaled, kept columns."""
        products = self._scaled.T @ targets
        return lapack.dpotrs(self._factor, products)[0] if products.size else products

    def _refined_least_squares(self, targets: Floats) -> tuple[Floats, Floats]:
        """The coefficients after one step of iterative refinement, and the residuals.

        The residuals overwrite `targets`.
        """
        weights = self._least_squares(targets)
        targets -= self._scaled @ weights
        step = self._least_squares(targets)
        targets -= self._scaled @ step
        return weights + step, targets

    def _in_data_units(self, weights: Floats, centre: Floats) -> Floats:
        slopes = weights / self._scale[:, None]
        return np.vstack([slopes, centre - self._centre @ slopes])


def _spanning_columns(scaled: Floats) -> tuple[Indices, Floats]:
    """Columns that span the others, and the Cholesky factor of their Gram matrix.

    Where there are many more columns than rows, only an evenly spaced sample of them is searched.
    """
    count, width = scaled.shape
    if not width:
        return np.arange(0), np.empty((0, 0))
    step = max(width // (2 * count), 1)
    gram = dsyrk(1.0, np.ascontiguousarray(scaled[:, ::step]).T)
    tolerance = count * (_tolerance(min(width, count)) / 3) ** 2
    factor, order, rank, _ = lapack.dpstrf(gram, tol=tolerance, overwrite_a=True)
    # LAPACK accepts the first pivot however small it is.
    rank = rank if factor[0, 0] ** 2 > tolerance else 0
    return step * (order[:rank].astype(np.intp) - 1), factor[:rank, :rank]
