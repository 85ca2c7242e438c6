"""The pattern bound: the features' rank grows with almost every neuron, for every labelling.

A neuron that is active on the set A of points is a generic member of V_A, the affine functions cut
off outside A. So it adds to the span S of the earlier neurons unless V_A ⊂ S. If that has the
probability φ, then φ^k ≤ P(the spaces of k random patterns span at most dim S dimensions).
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dpstrf

from theory.data import Dataset
from theory.neighbours import Floats
from theory.neurons import heights
from theory.question import Question, Width
from theory.statistics import upper_limit

MOST_GROUPS = 600
LEAST_GROUPS = 20
WORK = 1.7e10  # groups times N³
# Patterns in a group, in units of N/(d + 1), the fewest that can reach rank N.
PLAIN_SIZES = (0.15, 0.33, 0.66, 1, 1.33)
AFFINE_SIZES = (1.33, 2, 2.66, 3.33, 4)
MOST_POINTS_A_DIMENSION = 50  # beyond it the rank bound is the tighter
QUANTILES = (0, 0.005, 0.02, 0.05, 0.1, 0.2, 0.35)
LEAST_SINGULAR_VALUE = 1e-5  # weaker directions are dropped, which only lowers the ranks


def pattern_width(question: Question) -> Width:
    """The least n at which the features have rank N with probability 1 - η, by that argument."""
    data = question.data
    count = len(data.distinct)
    groups = int(question.effort * min(MOST_GROUPS, WORK / count**3))
    if groups < LEAST_GROUPS:
        reason = f"too costly at this effort: its work grows as N³, and N = {count:,}"
        return Width.missing("patterns", "sufficient", reason)
    basis = _affine_basis(data)
    unit = count / basis.shape[1]
    if unit > MOST_POINTS_A_DIMENSION:
        reason = f"gives nothing of use where N is above {MOST_POINTS_A_DIMENSION}(d + 1)"
        return Width.missing("patterns", "sufficient", reason)
    plain = sorted({math.ceil(unit * size) for size in PLAIN_SIZES})
    affine = sorted({math.ceil(unit * size) for size in AFFINE_SIZES})
    kernel = basis @ basis.T
    generator, points = question.generator("patterns"), data.unit[data.distinct]
    ranks = np.empty((groups, len(plain) + len(affine)), dtype=np.int64)
    for group in range(groups):
        blocks = heights(points, question.bias_ratio, affine[-1], generator)
        active = (np.hstack(list(blocks)) > 0).astype(float)
        # The Gram matrix of the spaces V_A is the kernel times the counts of shared patterns.
        grams = {k: kernel * (active[:, :k] @ active[:, :k].T) for k in {*plain, *affine}}
        ranks[group] = [_rank(grams[k] + 1 / count) for k in plain] + [
            _rank(grams[k] + kernel) for k in affine
        ]
        if group + 1 == LEAST_GROUPS and ranks[: group + 1, -1].max() < count:
            return _nothing(affine[-1])
    level = question.alpha / (ranks.shape[1] * len(QUANTILES))
    # If S lacks some affine function, then one of a neuron and its negative adds to S.
    stalls = np.minimum(
        _stall_limits(ranks[:, : len(plain)], plain, count, level),
        np.maximum(0.5, _stall_limits(ranks[:, len(plain) :], affine, count, level)),
    )
    if stalls.max() >= 1:
        return _nothing(affine[-1])
    note = f"{question.confidence}, from {groups} groups of {affine[-1]} activation patterns"
    return Width.of("patterns", "sufficient", _steps_to_climb(stalls, question.eta), note)


def _nothing(size: int) -> Width:
    reason = f"gives nothing: {size} sampled activation patterns seldom tell all the points apart"
    return Width.missing("patterns", "sufficient", reason)


def _affine_basis(data: Dataset) -> Floats:
    """Orthonormal columns, each within about 1e-10 of an affine function of the exact points."""
    columns = np.column_stack([np.ones(len(data.distinct)), data.centred[data.distinct]])
    lengths = np.linalg.norm(columns, axis=0)
    vectors, values, _ = np.linalg.svd(
        columns[:, lengths > 0] / lengths[lengths > 0], full_matrices=False
    )
    return vectors[:, values > LEAST_SINGULAR_VALUE * values[0]]


def _rank(gram: Floats) -> int:
    """A lower bound on the rank of the exact Gram matrix, which this overwrites.

    The shift is far above the rounding of the matrix and of Cholesky's method, so the rows that the
    factorisation gets through are independent.
    """
    count = len(gram)
    gram[np.diag_indices(count)] -= 2.0**-46 * (count + 8) * np.trace(gram)
    return int(dpstrf(gram.T, tol=0.0, overwrite_a=True)[2])


def _stall_limits(ranks: NDArray[np.int64], sizes: list[int], count: int, level: float) -> Floats:
    """Upper limits on φ for dim S = 1, ..., N - 1, from `ranks` of shape (groups, sizes)."""
    places = [int(share * len(ranks)) for share in QUANTILES]
    # A rank falls below the sorted sample's entry at a place with at most this probability.
    limits = upper_limit(places, len(ranks), level)
    stalls = np.ones(count)
    for size, sample in zip(sizes, np.sort(ranks, axis=0).T, strict=True):
        for rank, limit in zip(sample[places], limits, strict=True):
            stalls[:rank] = np.minimum(stalls[:rank], limit ** (1 / size))
    return stalls[1:]


def _steps_to_climb(stalls: Floats, eta: float) -> int:
    """The least n after which a chain that stays on each level with `stalls` has left them all."""
    mass = np.zeros(len(stalls))
    mass[0], log_mass, steps = 1.0, 0.0, 0
    while log_mass > math.log(eta):
        rising = mass * (1 - stalls)
        mass -= rising
        mass[1:] += rising[:-1]
        log_mass += math.log(mass.sum())
        mass /= mass.sum()
        steps += 1
    return steps
