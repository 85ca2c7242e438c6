"""The peeling bound: each sampled network is peeled in its own order, by its sign patterns alone.

A neuron that is active on some remaining points of one class, and on none of the other, shows that
no overlap holds those points. A network whose neurons remove a whole class in this way separates.
"""

import math

import numpy as np
from numpy.typing import NDArray

from theory.neurons import WORD, Bits, active_bits, ones
from theory.overlaps import FEW_POINTS
from theory.question import Question, Width
from theory.statistics import least_width, surprising_counts

MOST_NETWORKS = 2000
PILOT_NETWORKS = 8
MOST_NEURONS = 1 << 16
WORK = 1e10  # networks times neurons times points times (d + 30)
_ALL = ~np.uint64(0)


class _Networks:
    """Sampled networks, whose neurons are drawn as they are needed."""

    def __init__(self, question: Question, count: int, purpose: str) -> None:
        data = question.data
        self._points = data.unit[np.concatenate([data.side(1), data.side(-1)])]
        self._positives = len(data.side(1))
        self._layer, self._generator = question.layer, question.generator(purpose)
        self._bits = np.empty((len(self._points), count, 0), dtype=np.uint64)
        self._left = np.ones((len(self._points), count), dtype=bool)

    def least_width(self, failures: int, most: int) -> int | None:
        """The least width at which peeling sticks in at most so many networks."""

        def stuck(width: int) -> int:
            left = peel(self._first(width), self._left, self._positives, self._points.shape[1])
            failed = left[: self._positives].any(axis=0) & left[self._positives :].any(axis=0)
            if failed.sum() > failures:  # only wider ones are tried next, and they go on from here
                self._bits, self._left = self._bits[:, failed], left[:, failed]
            return int(failed.sum())

        return least_width(stuck, failures, most=most)

    def _first(self, width: int) -> tuple[Bits, Bits]:
        """The words that hold each network's first neurons, and the bits of those in them."""
        count, networks, drawn = self._bits.shape
        words = -(-width // WORD)
        if words > drawn:
            draws = WORD * networks * (words - drawn)
            more = active_bits(self._points, self._layer, draws, self._generator)
            self._bits = np.concatenate([self._bits, more.reshape(count, networks, -1)], axis=2)
        return self._bits[:, :, :words], np.packbits(np.arange(WORD * words) < width).view(
            np.uint64
        )


def peel(
    neurons: tuple[Bits, Bits], left: NDArray[np.bool_], positives: int, dimension: int
) -> NDArray[np.bool_]:
    """What peeling leaves of `left`, of shape (points, networks), with the positive class first.

    `neurons` holds the activity, of shape (points, networks, words), and the bits that count.
    """
    (bits, counted), left = neurons, left.copy()
    rows, moving = np.arange(len(left)), np.arange(left.shape[1])
    while len(moving):
        present = (left[np.ix_(rows, moving)] * _ALL)[:, :, None]
        active = bits & present
        inactive = active ^ present
        (plus, minus), (not_plus, not_minus) = (
            [np.bitwise_or.reduce(part) for part in np.split(side, [rows.searchsorted(positives)])]
            for side in (active, inactive)
        )
        # d neurons that are active on all that is left span its affine functions, and then
        # ReLU(-h) = ReLU(h) - h cuts off the inactive side too.
        two_sided = ones(~(not_plus | not_minus) & counted) >= dimension
        active &= (plus ^ minus) & counted
        inactive &= (not_plus ^ not_minus) & counted & (two_sided * _ALL)[:, None]
        cut = (active | inactive).any(axis=2)
        left[np.ix_(rows, moving)] &= ~cut
        moved = cut.any(axis=0)
        kept = left[np.ix_(rows, moving[moved])].any(axis=1)
        rows, moving, bits = rows[kept], moving[moved], bits[np.ix_(kept, moved)]
    return left


def peeling_width(question: Question) -> Width:
    """An upper limit on the width at which peeling removes a class with probability 1 - η."""
    data = question.data
    neurons = question.effort * WORK / (len(data.distinct) * (data.dimension + 30))
    fewest = -math.log(question.alpha) / question.eta
    # On many points no other bound comes close, so the fewest networks may take more than the work.
    overdraft = min(max(len(data.distinct) / FEW_POINTS, 1), 3)
    most = int(min(MOST_NEURONS, overdraft * neurons / fewest))
    typical = _Networks(question, PILOT_NETWORKS, "peeling pilot").least_width(
        PILOT_NETWORKS // 2, most
    )
    if typical is not None:
        count = int(min(MOST_NETWORKS * question.effort, neurons / max(2 * typical, WORD)))
        count = max(count, int(min(fewest, neurons / WORD)) + 1)
        failures = surprising_counts(count, question.eta, question.alpha)[0]
        networks = _Networks(question, count, "peeling")
        if failures >= 0 and (width := networks.least_width(failures, 32 * typical)):
            note = f"{question.confidence}, from the sign patterns of {count:,} sampled networks"
            return Width.of("peeling", "sufficient", width, note, "sampled")
    reason = "the networks that peel are too wide to sample enough of them for this η"
    return Width.too_costly("peeling", "sufficient", reason)
