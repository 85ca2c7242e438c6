"""The pattern bound: by Rado's theorem the features reach rank N, which separates any labels.

Given its pattern A, a neuron is a generic member of V_A. So n neurons and the constant miss rank N
only if some subspace U ∋ 1, of dimension m < N, has at most N - 1 - m of their spaces outside it.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.linalg.lapack import dpotrf, dpstrf, dtrtri
from scipy.special import gammaln, rel_entr

from theory.data import Dataset
from theory.neighbours import Floats
from theory.question import Question, Width
from theory.statistics import least_width, upper_limit

MOST_GROUPS = 800
LEAST_GROUPS = 40
PILOT_GROUPS = 21
MOST_PATTERNS = 256
WORK = 2.2e10  # groups times N³
MOST_SUBSET = 12  # the largest k in Hoeffding's bound
BLOCK_COUNTS = 16  # how many ways of cutting the neurons into larger blocks are tried
CONVOLUTION_ERROR = 1e-11  # far above what the Fourier transforms round away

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


def pattern_width(question: Question) -> Width:
    """The least n at which the features have rank N with probability 1 - η, by that argument."""
    data = question.data
    count = len(data.distinct)
    groups = int(question.effort * min(MOST_GROUPS, WORK / count**3))
    if groups < LEAST_GROUPS:
        return Width.too_costly(
            "patterns", "sufficient", f"its work grows as N³, and N = {count:,}"
        )
    basis, points = AffineBasis.of(data), data.unit[data.distinct]
    generator = question.generator("patterns")

    def sample(groups: int, size: int) -> NDArray[np.int64]:
        drawn = (question.layer.heights(points, size, generator) for _ in range(groups))
        return np.array([pattern_gains(basis, heights.T > 0) for heights in drawn])

    spanning = (sample(PILOT_GROUPS, MOST_PATTERNS).cumsum(axis=1) < count - 1).sum(axis=1) + 1
    size = int(np.median(spanning)) + 2
    if size <= MOST_PATTERNS + 2 and (
        width := rado_width(sample(groups, size), count, question.eta, question.alpha)
    ):
        note = f"{question.confidence}, from {groups} groups of {size} activation patterns"
        return Width.of("patterns", "sufficient", width, note, "sampled")
    reason = f"gives nothing: {size - 3} activation patterns too seldom tell all the points apart"
    return Width.missing("patterns", "sufficient", reason)


def rado_width(gains: NDArray[np.int64], count: int, eta: float, alpha: float) -> int | None:
    """The width for N = `count` points, from the gains of shape (groups, patterns).

    >>> rado_width(np.tile([2, 2, 2, 2, 1], (600, 1)), 10, 0.05, 0.05)
    14
    """
    groups, size = gains.shape
    level = alpha / ((count - 1) * size * (size + 1) / 2)
    limits = upper_limit(np.arange(groups + 1), groups, level)
    tables: dict[int, Floats] = {}

    def failure(width: int) -> float:
        blocks = np.geomspace(max(width // size, 1), max(width // MOST_SUBSET, 1), BLOCK_COUNTS)
        sizes = {*range(1, MOST_SUBSET + 1), size, *(width // blocks.astype(int)).tolist()}
        bounds = np.ones((count - 1, count - 1))
        for k in (k for k in sizes if k <= min(size, width)):
            if k not in tables:
                tables[k] = limits[_few_outside(gains[:, :k], count)]
            np.minimum(bounds, _by_convolution(tables[k], width), out=bounds)
            if k <= MOST_SUBSET:
                np.minimum(bounds, _by_subsets(tables[k][:, 0], k, width), out=bounds)
        return _union_over_dimensions(bounds)

    return least_width(failure, eta, least=count - 1, most=max(16 * count, 4096))


def _few_outside(gains: NDArray[np.int64], count: int) -> NDArray[np.int64]:
    """At [m - 1, j], the groups whose gains allow a U of dimension m with at most j outside it."""
    inside = np.sort(np.sort(gains, axis=1).cumsum(axis=1)[:, ::-1], axis=0)
    return np.column_stack([np.searchsorted(sums, range(count - 1), "right") for sums in inside.T])


def _by_convolution(distribution: Floats, width: int) -> Floats:
    """At [m - 1, t], the chance that ⌊n/k⌋ independent blocks have at most t outside in all."""
    dimensions, k = distribution.shape
    masses = np.diff(distribution, prepend=0, append=1)
    length = fft.next_fast_len(width + 1, real=True)
    sums = fft.irfft(fft.rfft(masses, length) ** (width // k), length)
    return sums[:, :dimensions].cumsum(axis=1) + CONVOLUTION_ERROR


def _by_subsets(all_inside: Floats, k: int, width: int) -> Floats:
    """The same by Hoeffding's bound on the share of k-subsets that span at most m dimensions."""
    inside = np.maximum(width - np.arange(len(all_inside)), k - 1)
    log_share = gammaln(inside + 1) - gammaln(inside - k + 1)
    share = np.minimum(np.exp(log_share - math.log(math.perm(width, k))), 1)
    chance = all_inside[:, None]
    divergence = rel_entr(share, chance) + rel_entr(1 - share, 1 - chance)
    return np.where(share > chance, np.exp(-(width // k) * divergence), 1.0)


def _union_over_dimensions(bounds: Floats) -> float:
    """The cheapest way to cover m = 1, ..., N - 1 by ranges, each charged one of `bounds`."""
    last = len(bounds)
    costs = np.zeros(last + 1)
    for start in reversed(range(last)):
        costs[start] = (bounds[start:, last - 1 - start] + costs[start + 1 :]).min()
    return float(costs[0])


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
