"""Columns that seem, in floats, to be combinations of others. Nothing here is proof."""

import numpy as np
from scipy.linalg import lapack
from scipy.linalg.blas import dsyrk

from separability.points.base import Floats, Indices


def _nearness(width: int) -> float:
    """The share of a column within which the others make it dependent. Long sums round more."""
    return min(max(1e-5, 1e-7 * width), 1e-3)


class Dependence:
    """A pivoted factorisation that splits the columns of an (n, d) array.

    `values[:, dependent]` is nearly `values[:, kept] @ coefficients[:-1] + coefficients[-1]`.
    Columns that are constant, or not finite, are in neither set. Where the rows are too few to
    show a dependence, fewer than the rank plus `spare_rows`, no column is dependent.
    """

    def __init__(self, values: Floats, intercept: bool = True, spare_rows: int = 2) -> None:
        count, self._intercept = len(values), intercept
        origin = values[0] if intercept else np.zeros(values.shape[1])
        units = values - origin
        spread = np.maximum(units.max(axis=0), -units.min(axis=0))
        usable = np.flatnonzero((spread > 1e-290) & (spread < 1e290))
        if len(usable) < len(spread):
            units = units.take(usable, axis=1)
        # Rounding is relative to an entry's size, so a large offset counts too.
        scale = spread[usable] + 0.1 * np.abs(origin[usable])
        units *= 1 / scale
        shift = units.mean(axis=0) * intercept
        units -= shift
        centre = origin[usable] + shift * scale

        kept, self._factor = _independent(units)
        self._units, self._scale, self._centre = units.take(kept, axis=1), scale[kept], centre[kept]
        rest = np.delete(np.arange(len(usable)), kept)
        if count < len(kept) + spare_rows:
            rest = rest[:0]
        weights, misfit = self._solve(units.take(rest, axis=1))
        noise = np.sqrt(np.einsum("ij,ij->j", misfit, misfit) / count)
        weights[np.abs(weights) < 30 * noise + 1e-11] = 0
        near = noise < _nearness(min(units.shape))
        rest = rest[near]
        self.kept, self.dependent = usable[kept], usable[rest]
        self.coefficients = self._in_data_units(weights[:, near] * scale[rest], centre[rest])

    def fit(self, targets: Floats) -> Floats:
        """Least-squares coefficients of (n, m) targets on the kept columns and the constant."""
        centre = targets.mean(axis=0) * self._intercept
        return self._in_data_units(self._step(targets - centre), centre)

    def sources(self, position: int) -> Indices:
        """The columns that the dependent column at this position is made from."""
        return self.kept[self.coefficients[:-1, position] != 0]

    def _step(self, targets: Floats) -> Floats:
        products = self._units.T @ targets
        return lapack.dpotrs(self._factor, products)[0] if products.size else products

    def _solve(self, targets: Floats) -> tuple[Floats, Floats]:
        """Weights after one refinement, and the misfit. The targets are overwritten."""
        weights = self._step(targets)
        targets -= self._units @ weights
        step = self._step(targets)
        targets -= self._units @ step
        return weights + step, targets

    def _in_data_units(self, weights: Floats, centre: Floats) -> Floats:
        slopes = weights / self._scale[:, None]
        return np.vstack([slopes, centre - self._centre @ slopes])


def _independent(units: Floats) -> tuple[Indices, Floats]:
    """Columns that span the others, sought among a part of very many, and their Cholesky factor."""
    count, width = units.shape
    if not width:
        return np.arange(0), np.empty((0, 0))
    step = max(width // (2 * count), 1)
    gram = dsyrk(1.0, np.ascontiguousarray(units[:, ::step]).T)
    tolerance = count * (_nearness(min(width, count)) / 3) ** 2
    factor, order, rank, _ = lapack.dpstrf(gram, tol=tolerance, overwrite_a=True)
    rank = rank if factor[0, 0] ** 2 > tolerance else 0  # LAPACK takes any first pivot
    return step * (order[:rank].astype(np.intp) - 1), factor[:rank, :rank]
