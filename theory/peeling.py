"""The peeling bound: a sufficient width, from the activation patterns of sampled networks.

If a neuron is active on some of the remaining points, all of one class, then no overlap of the
features can hold those points, and they are removed. This is *peeling*. A network whose neurons
peel away a whole class separates the classes. The proof is in docs/proofs/widths.md.
"""

import math

import numpy as np
from numpy.typing import NDArray

from theory.neurons import WORD, Bits, active_bits, ones
from theory.overlaps import FEW_POINTS
from theory.question import Question, Width
from theory.statistics import critical_counts, least_width

MAX_NETWORKS = 2000
PILOT_NETWORKS = 8
MAX_NEURONS = 1 << 16
MAX_WORK = 1e10
"""The budget at effort 1, in networks times neurons times points times (d + 30)."""
_ALL_BITS = ~np.uint64(0)


class _Networks:
    """Sampled networks, whose neurons are drawn as they are needed."""

    def __init__(self, question: Question, count: int, purpose: str) -> None:
        data = question.data
        self._points = data.unit[np.concatenate([data.side(1), data.side(-1)])]
        self._positives = len(data.side(1))
        self._layer, self._generator = question.layer, question.generator(purpose)
        self._bits = np.empty((len(self._points), count, 0), dtype=np.uint64)
        self._left = np.ones((len(self._points), count), dtype=bool)

    def least_width(self, allowed_failures: int, max_width: int) -> int | None:
        """The least width at which peeling gets stuck in at most `allowed_failures` networks."""

        def stuck(width: int) -> int:
            left = peel(*self._first(width), self._left, self._positives, self._points.shape[1])
            failed = left[: self._positives].any(axis=0) & left[self._positives :].any(axis=0)
            if failed.sum() > allowed_failures:
                # The search tries only larger widths from here on. So drop the networks that
                # succeeded, and let the others go on from the points that they have left.
                self._bits, self._left = self._bits[:, failed], left[:, failed]
            return int(failed.sum())

        return least_width(stuck, allowed_failures, most=max_width)

    def _first(self, width: int) -> tuple[Bits, Bits]:
        """The words that hold each network's first `width` neurons, and a mask of their bits."""
        count, networks, drawn = self._bits.shape
        words = -(-width // WORD)
        if words > drawn:
            draws = WORD * networks * (words - drawn)
            more = active_bits(self._points, self._layer, draws, self._generator)
            self._bits = np.concatenate([self._bits, more.reshape(count, networks, -1)], axis=2)
        mask = np.packbits(np.arange(WORD * words) < width).view(np.uint64)
        return self._bits[:, :, :words], mask


def peel(
    bits: Bits, counted: Bits, left: NDArray[np.bool_], positives: int, dimension: int
) -> NDArray[np.bool_]:
    """Peel many networks at once, each until it is stuck, and return the points that remain.

    `left` has the shape (points, networks) and marks the points to start from. Its first
    `positives` rows are the positive class. `bits` has the shape (points, networks, words) and says
    which neurons are active. `counted` is a mask of the bits that belong to the networks.
    """
    left = left.copy()
    rows, moving = np.arange(len(left)), np.arange(left.shape[1])
    while len(moving):
        present = (left[np.ix_(rows, moving)] * _ALL_BITS)[:, :, None]
        active = bits & present
        inactive = active ^ present
        # The neurons that are active, or inactive, on some remaining point of each class.
        boundary = [rows.searchsorted(positives)]
        plus, minus = map(np.bitwise_or.reduce, np.split(active, boundary))
        not_plus, not_minus = map(np.bitwise_or.reduce, np.split(inactive, boundary))
        # d neurons that are active on all remaining points span the affine functions on them.
        # Then ReLU(-h) = ReLU(h) - h is in the span too, and peels a neuron's inactive side.
        two_sided = ones(~(not_plus | not_minus) & counted) >= dimension
        active &= (plus ^ minus) & counted
        inactive &= (not_plus ^ not_minus) & counted & (two_sided * _ALL_BITS)[:, None]
        cut = (active | inactive).any(axis=2)
        left[np.ix_(rows, moving)] &= ~cut
        moved = cut.any(axis=0)
        kept = left[np.ix_(rows, moving[moved])].any(axis=1)
        rows, moving, bits = rows[kept], moving[moved], bits[np.ix_(kept, moved)]
    return left


def peeling_width(question: Question) -> Width:
    """A sufficient width: one at which peeling removes a class with probability at least 1 - η.

    Peeling repeatedly removes the points on which a neuron is active, if they are all of one class.
    The width is an order statistic over sampled networks, and holds with confidence 1 - α.
    """
    data = question.data
    affordable_neurons = question.effort * MAX_WORK / (len(data.distinct) * (data.dimension + 30))
    min_networks = -math.log(question.alpha) / question.eta
    # On many points no other bound comes close to this one. There it may spend up to three times
    # its budget, in order to sample the least number of networks that gives the confidence.
    extra_work = min(max(len(data.distinct) / FEW_POINTS, 1), 3)
    max_width = int(min(MAX_NEURONS, extra_work * affordable_neurons / min_networks))
    pilots = _Networks(question, PILOT_NETWORKS, "peeling pilot")
    typical = pilots.least_width(PILOT_NETWORKS // 2, max_width)
    if typical is not None:
        affordable_networks = affordable_neurons / max(2 * typical, WORD)
        count = int(min(MAX_NETWORKS * question.effort, affordable_networks))
        count = max(count, int(min(min_networks, affordable_neurons / WORD)) + 1)
        allowed = critical_counts(count, question.eta, question.alpha)[0]
        networks = _Networks(question, count, "peeling")
        width = networks.least_width(allowed, 32 * typical) if allowed >= 0 else None
        if width:
            note = f"{question.confidence}, from the sign patterns of {count:,} sampled networks"
            return Width.of("peeling", "sufficient", width, note, "sampled")
    reason = "the networks that peel are too wide to sample enough of them for this η"
    return Width.too_costly("peeling", "sufficient", reason)
