"""The pattern bound: a width at which the features reach rank N, and so separate any labels.

A neuron's *pattern* is the set A of points on which it is active. Given A, its outputs are a
generic member of the space V_A of affine functions that are set to zero outside A. By Rado's
theorem, n neurons and the constant miss rank N only if some subspace U that holds the constant, of
dimension m < N, contains all but at most N - 1 - m of their spaces V_A.

The chance of that is bounded from sampled *groups* of patterns. A pattern's *gain* is a certified
number of dimensions that it adds to the span of its group. The proof is in docs/proofs/widths.md.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.linalg.lapack import dpotrf, dpstrf, dtrtri
from scipy.special import gammaln, rel_entr

from theory.arrays import Floats
from theory.data import Dataset
from theory.question import Question, Width
from theory.statistics import least_width, upper_limit

MAX_GROUPS = 800
MIN_GROUPS = 40
PILOT_GROUPS = 21
MAX_PATTERNS = 256
MAX_WORK = 2.2e10
"""The budget at effort 1, in groups times N³."""
MAX_SUBSET_SIZE = 12
"""The largest size k of the subsets in Hoeffding's bound."""
BLOCK_COUNTS = 16
"""How many ways of dividing the neurons into larger blocks are tried."""
CONVOLUTION_ERROR = 1e-11
"""An allowance for the rounding error of the Fourier transforms, which is far smaller."""

MIN_SINGULAR_VALUE = 1e-5
"""Weaker directions are dropped from the affine basis, which can only lower the gains."""
MIN_PIVOT_IN_SHIFTS = 100
"""Smaller pivots are skipped, since a barely independent vector would block later ones."""


@dataclass(frozen=True)
class AffineBasis:
    """A basis of the affine functions on the points, in doubles.

    The `rows` are nearly orthonormal, and each is within `error` of an affine function of the exact
    points.
    """

    rows: Floats
    error: float

    @classmethod
    def of(cls, data: Dataset) -> "AffineBasis":
        """The basis on the distinct points."""
        columns = np.column_stack([np.ones(len(data.distinct)), data.centred[data.distinct]])
        lengths = np.linalg.norm(columns, axis=0)
        columns = columns[:, lengths > 1e-100] / lengths[lengths > 1e-100]
        _, values, directions = np.linalg.svd(columns, full_matrices=False)
        kept = values > MIN_SINGULAR_VALUE * values[0]
        mixing = directions[kept] / values[kept, None]
        error = 2.0**-52 * (columns.shape[1] + 4) * np.abs(mixing).sum(axis=1).max()
        return cls(mixing @ columns.T, float(error))

    @property
    def shift(self) -> float:
        """An upper bound on what rounding and `error` can add to an eigenvalue of a Gram matrix.

        It covers any N vectors that are rows of the basis with some entries set to zero.
        """
        count = self.rows.shape[1]
        square = max(1.0, float(np.square(self.rows).sum(axis=1).max()))
        return count * (2.0**-51 * (count + 8) * square + 2 * self.error**2)


def pattern_width(question: Question) -> Width:
    """A sufficient width for every labelling: one at which the features reach rank N.

    It rests on Rado's theorem and on sampled activation patterns, and holds with confidence 1 - α.
    It is never below N - 1, and is the tightest of our bounds in high dimension.
    """
    data = question.data
    count = len(data.distinct)
    groups = int(question.effort * min(MAX_GROUPS, MAX_WORK / count**3))
    if groups < MIN_GROUPS:
        return Width.too_costly(
            "patterns", "sufficient", f"its work grows as N³, and N = {count:,}"
        )
    basis, points = AffineBasis.of(data), data.unit[data.distinct]
    generator = question.generator("patterns")

    def sample(groups: int, size: int) -> NDArray[np.int64]:
        drawn = (question.layer.heights(points, size, generator) for _ in range(groups))
        return np.array([pattern_gains(basis, heights.T > 0) for heights in drawn])

    # A group gets two patterns more than the median pilot group needs to reach rank N.
    pilot_gains = sample(PILOT_GROUPS, MAX_PATTERNS).cumsum(axis=1)
    needed = int(np.median((pilot_gains < count - 1).sum(axis=1) + 1))
    size, width = needed + 2, None
    if needed <= MAX_PATTERNS:
        width = rado_width(sample(groups, size), count, question.eta, question.alpha)
    if width:
        note = f"{question.confidence}, from {groups} groups of {size} activation patterns"
        return Width.of("patterns", "sufficient", width, note, "sampled")
    reason = f"gives nothing: {needed - 1} activation patterns too seldom tell all the points apart"
    return Width.missing("patterns", "sufficient", reason)


def rado_width(gains: NDArray[np.int64], count: int, eta: float, alpha: float) -> int | None:
    """The pattern bound for N = `count` points, from sampled gains of shape (groups, patterns).

    Returns None if no width up to max(16N, 4096) is found to be sufficient.

    >>> rado_width(np.tile([2, 2, 2, 2, 1], (600, 1)), 10, 0.05, 0.05)
    14
    """
    groups, size = gains.shape
    level = alpha / ((count - 1) * size * (size + 1) / 2)
    limits = upper_limit(np.arange(groups + 1), groups, level)
    tables: dict[int, Floats] = {}

    def failure(width: int) -> float:
        blocks = np.geomspace(max(width // size, 1), max(width // MAX_SUBSET_SIZE, 1), BLOCK_COUNTS)
        sizes = {*range(1, MAX_SUBSET_SIZE + 1), size, *(width // blocks.astype(int)).tolist()}
        bounds = np.ones((count - 1, count - 1))
        for k in (k for k in sizes if k <= min(size, width)):
            if k not in tables:
                tables[k] = limits[_few_outside(gains[:, :k], count)]
            np.minimum(bounds, _by_convolution(tables[k], width), out=bounds)
            if k <= MAX_SUBSET_SIZE:
                np.minimum(bounds, _by_subsets(tables[k][:, 0], k, width), out=bounds)
        return _union_over_dimensions(bounds)

    return least_width(failure, eta, least=count - 1, most=max(16 * count, 4096))


def _few_outside(gains: NDArray[np.int64], count: int) -> NDArray[np.int64]:
    """Count the groups whose gains allow a subspace that holds nearly all their spaces.

    Entry [m - 1, j] is for a subspace of dimension m that leaves at most j spaces outside.
    """
    inside = np.sort(np.sort(gains, axis=1).cumsum(axis=1)[:, ::-1], axis=0)
    return np.column_stack([np.searchsorted(sums, range(count - 1), "right") for sums in inside.T])


def _by_convolution(distribution: Floats, width: int) -> Floats:
    """Bound the chance that some subspace of dimension m leaves at most t of n spaces outside.

    The bound is entry [m - 1, t], for n = `width`. `distribution` bounds that chance for one block
    of k neurons, and the counts of ⌊n/k⌋ independent blocks are added by convolution.
    """
    dimensions, k = distribution.shape
    masses = np.diff(distribution, prepend=0, append=1)
    length = fft.next_fast_len(width + 1, real=True)
    sums = fft.irfft(fft.rfft(masses, length) ** (width // k), length)
    return sums[:, :dimensions].cumsum(axis=1) + CONVOLUTION_ERROR


def _by_subsets(all_inside: Floats, k: int, width: int) -> Floats:
    """Bound the chances of `_by_convolution` in another way, by Hoeffding's U-statistic bound.

    The statistic is the share of the k-subsets of neurons that span at most m dimensions.
    `all_inside` bounds its expectation for each m.
    """
    inside = np.maximum(width - np.arange(len(all_inside)), k - 1)
    log_share = gammaln(inside + 1) - gammaln(inside - k + 1)
    share = np.minimum(np.exp(log_share - math.log(math.perm(width, k))), 1)
    chance = all_inside[:, None]
    divergence = rel_entr(share, chance) + rel_entr(1 - share, 1 - chance)
    return np.where(share > chance, np.exp(-(width // k) * divergence), 1.0)


def _union_over_dimensions(bounds: Floats) -> float:
    """Bound the chance of failure over all dimensions m = 1, ..., N - 1 of the subspace.

    One entry of `bounds` covers a whole range of m. Dynamic programming finds the division into
    ranges with the least sum.
    """
    last = len(bounds)
    costs = np.zeros(last + 1)
    for start in reversed(range(last)):
        costs[start] = (bounds[start:, last - 1 - start] + costs[start + 1 :]).min()
    return float(costs[0])


def pattern_gains(basis: AffineBasis, patterns: NDArray[np.bool_]) -> NDArray[np.int64]:
    """For each row A of `patterns`, count vectors of V_A that add to the span.

    The counted vectors of all patterns, with the constant, are proved to be linearly independent
    for the exact points.
    """
    vectors, owners = _propose_independent(basis, patterns)
    proved = independent_prefix(vectors, basis.shift)
    return np.bincount(owners[1:proved], minlength=len(patterns))


def independent_prefix(vectors: Floats, shift: float) -> int:
    """How many leading `vectors` are proved linearly independent.

    The proof is that Cholesky's method succeeds on their Gram matrix minus `shift` times the
    identity.
    """
    while len(vectors):
        gram = vectors @ vectors.T
        gram[np.diag_indices(len(gram))] -= shift
        if not (failed := dpotrf(gram.T, overwrite_a=True, clean=False)[1]):
            break
        vectors = vectors[: failed - 1]
    return len(vectors)


def _propose_independent(
    basis: AffineBasis, patterns: NDArray[np.bool_]
) -> tuple[Floats, NDArray[np.intp]]:
    """Choose vectors of the spaces V_A that appear independent in doubles.

    Returns the vectors, of which the first is the constant, and the index of each one's pattern.
    This is a block Cholesky factorisation with twice the shift of the proof, so that the proof
    seldom fails.
    """
    size, count = basis.rows.shape
    vectors, whitened = np.empty((2, count, count))
    vectors[0] = whitened[0] = count**-0.5
    owners, rank = np.zeros(count, dtype=np.intp), 1
    shift, least = 2 * basis.shift * np.eye(size), MIN_PIVOT_IN_SHIFTS * basis.shift
    for owner in np.flatnonzero(patterns.any(axis=1)):
        block = basis.rows * patterns[owner]
        projections = block @ whitened[:rank].T
        schur = block @ block.T - projections @ projections.T - shift
        if schur.diagonal().max() <= least:
            continue
        lower, order, gain, _ = dpstrf(schur, tol=least, lower=True)
        chosen = order[: min(gain, count - rank)] - 1
        new = slice(rank, rank + len(chosen))
        vectors[new], owners[new] = block[chosen], owner
        inverse = dtrtri(np.tril(lower[: len(chosen), : len(chosen)]), lower=True)[0]
        whitened[new] = inverse @ (vectors[new] - projections[chosen] @ whitened[:rank])
        if (rank := new.stop) == count:
            break
    return vectors[:rank], owners[:rank]
