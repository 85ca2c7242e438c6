"""Certified counts of the dimensions that activation patterns add to the features' span.

A neuron that is active on the set A of points lies in V_A, the affine functions cut off outside A.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dpotrf, dpstrf, dtrtri

from theory.data import Dataset
from theory.neighbours import Floats

LEAST_SINGULAR_VALUE = 1e-5  # weaker directions are dropped, which only lowers the gains
LEAST_PIVOT = 100  # in shifts; a vector that is barely independent would block later ones


@dataclass(frozen=True)
class AffineBasis:
    """Nearly orthonormal `rows`, each within `error` of an affine function of the exact points."""

    rows: Floats
    error: float

    @classmethod
    def of(cls, data: Dataset) -> "AffineBasis":
        """The basis on the distinct points."""
        columns = np.column_stack([np.ones(len(data.distinct)), data.centred[data.distinct]])
        lengths = np.linalg.norm(columns, axis=0)
        columns = columns[:, lengths > 1e-100] / lengths[lengths > 1e-100]
        _, values, directions = np.linalg.svd(columns, full_matrices=False)
        kept = values > LEAST_SINGULAR_VALUE * values[0]
        mixing = directions[kept] / values[kept, None]
        error = 2.0**-52 * (columns.shape[1] + 4) * np.abs(mixing).sum(axis=1).max()
        return cls(mixing @ columns.T, float(error))

    @property
    def shift(self) -> float:
        """More than rounding and `error` can add to an eigenvalue of N such rows' Gram matrix."""
        count = self.rows.shape[1]
        square = max(1.0, float(np.square(self.rows).sum(axis=1).max()))
        return count * (2.0**-51 * (count + 8) * square + 2 * self.error**2)


def pattern_gains(basis: AffineBasis, patterns: NDArray[np.bool_]) -> NDArray[np.int64]:
    """For each row of `patterns`, a number of vectors of its V_A.

    All these vectors and the constant are linearly independent, for the exact points.
    """
    vectors, owners = _choose(basis, patterns)
    proved = independent_prefix(vectors, basis.shift)
    return np.bincount(owners[1:proved], minlength=len(patterns))


def independent_prefix(vectors: Floats, shift: float) -> int:
    """How many leading rows Cholesky's method gets through, with the Gram matrix less `shift`."""
    while len(vectors):
        gram = vectors @ vectors.T
        gram[np.diag_indices(len(gram))] -= shift
        if not (failed := dpotrf(gram.T, overwrite_a=True, clean=False)[1]):
            break
        vectors = vectors[: failed - 1]
    return len(vectors)


def _choose(basis: AffineBasis, patterns: NDArray[np.bool_]) -> tuple[Floats, NDArray[np.intp]]:
    """The constant and cut-off basis rows that floats find independent, with their patterns.

    This is a block Cholesky factorisation with twice the shift, so that the proof seldom fails.
    """
    size, count = basis.rows.shape
    vectors, whitened = np.empty((2, count, count))
    vectors[0] = whitened[0] = count**-0.5
    owners, rank = np.zeros(count, dtype=np.intp), 1
    shift, least = 2 * basis.shift * np.eye(size), LEAST_PIVOT * basis.shift
    for owner in np.flatnonzero(patterns.any(axis=1)):
        block = basis.rows * patterns[owner]
        shadow = block @ whitened[:rank].T
        schur = block @ block.T - shadow @ shadow.T - shift
        if schur.diagonal().max() <= least:
            continue
        lower, order, gain, _ = dpstrf(schur, tol=least, lower=True)
        chosen = order[: min(gain, count - rank)] - 1
        new = slice(rank, rank + len(chosen))
        vectors[new], owners[new] = block[chosen], owner
        inverse = dtrtri(np.tril(lower[: len(chosen), : len(chosen)]), lower=True)[0]
        whitened[new] = inverse @ (vectors[new] - shadow[chosen] @ whitened[:rank])
        if (rank := new.stop) == count:
            break
    return vectors[:rank], owners[:rank]
