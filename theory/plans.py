"""Peeling plans, fitted to a sample of neurons.

A plan removes the points in rounds, each of one class, until one class is gone. A point's region is
the set of neurons that cut it from what is left of the other class. The features separate if every
region of any one plan holds a neuron.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from theory.neighbours import Indices
from theory.neurons import Bits, ones

ROUND_SHARE = 0.8  # a round takes the points whose regions are this large beside the largest
MOST_ROUNDS = 300
HARD_FACTOR = 2.0  # regions this many times the smallest fall empty too rarely to matter
NEAR_FACTOR = 1.5  # a parent that reaches further beyond its child is no help
MOST_IN_TREE = 400


@dataclass(frozen=True)
class PeelingPlan:
    """Regions come in the order of `rounds`; `parents` holds places in that order, or -1."""

    rounds: list[Indices]
    parents: Indices


@dataclass(frozen=True)
class Sample:
    """The activity of sampled neurons on the points.

    With `two_sided`, a neuron also cuts off the points on its inactive side. That serves once the
    features span the affine functions, as ReLU(-h) = ReLU(h) - h.
    """

    active: Bits
    signs: NDArray[np.int64]
    two_sided: bool

    def cuts(self, points: Indices, rivals: Indices) -> Bits:
        """For each of `points`, the neurons that cut it from all of `rivals`."""
        bits, own = self.active[rivals], self.active[points]
        somewhere = np.bitwise_or.reduce(bits)
        if not self.two_sided:
            return np.bitwise_and(own, ~somewhere, out=own)
        own ^= somewhere
        return np.bitwise_and(own, ~somewhere | np.bitwise_and.reduce(bits), out=own)

    def regions(self, rounds: list[Indices]) -> Bits:
        """The region of each point of a plan."""
        # Going backwards, each round adds to the points that the other class must be cut from.
        order = np.concatenate(rounds)
        kept = np.setdiff1d(np.arange(len(self.signs)), order)
        words = self.active.shape[1]
        somewhere = {sign: np.zeros(words, dtype=np.uint64) for sign in (1, -1)}
        everywhere = {sign: ~somewhere[sign] for sign in (1, -1)}
        found, end = self.active[np.concatenate([order, kept])], len(self.signs)
        for points in (kept, *reversed(rounds)):
            sign, own = self.signs[points[0]], found[end - len(points) : end]
            somewhere[sign] |= np.bitwise_or.reduce(own)
            everywhere[sign] &= np.bitwise_and.reduce(own)
            own ^= somewhere[-sign]
            own &= ~somewhere[-sign] | everywhere[-sign] if self.two_sided else ~somewhere[-sign]
            end -= len(points)
        return found[: len(order)]

    def following(self, order: Indices) -> PeelingPlan:
        """The plan that takes the points in this order."""
        rounds = np.split(order, np.flatnonzero(np.diff(self.signs[order])) + 1)[:-1]
        return PeelingPlan(rounds, _forest(self.regions(rounds)))

    def fit(self, free: Bits) -> PeelingPlan | None:
        """A plan whose regions hold many of the neurons in `free`; None if peeling sticks."""
        left = {sign: np.flatnonzero(self.signs == sign) for sign in (1, -1)}
        sizes = {sign: ones(self.cuts(left[sign], left[-sign]) & free) for sign in left}
        rounds: list[Indices] = []
        while True:
            sign = max(sizes, key=lambda side: sizes[side].max())
            if sizes[sign].max() == 0 or len(rounds) == MOST_ROUNDS:
                return None
            taken = sizes[sign] >= ROUND_SHARE * sizes[sign].max()
            rounds.append(left[sign][taken])
            if taken.all():
                return PeelingPlan(rounds, _forest(self.regions(rounds) & free))
            left[sign], sizes[sign] = left[sign][~taken], sizes[sign][~taken]
            sizes[-sign] = ones(self.cuts(left[-sign], left[sign]) & free)


def hardest(sizes: NDArray[np.int64], most: int) -> Indices:
    """The places of the smallest regions, smallest first."""
    places = np.argsort(sizes, kind="stable")[:most]
    return places[sizes[places] <= HARD_FACTOR * sizes.min()]


def _forest(regions: Bits) -> Indices:
    """Parents whose regions reach little beyond their children's, by Prim's method."""
    sizes = ones(regions)
    waiting = hardest(sizes, MOST_IN_TREE)
    parents = np.full(len(regions), -1)
    unions = np.full(len(regions), np.inf)
    while len(waiting) > 1:
        place = unions[waiting].argmin()
        parent, waiting = waiting[place], np.delete(waiting, place)
        joined = ones(regions[waiting] | regions[parent])
        closer = (joined < unions[waiting]) & (joined < NEAR_FACTOR * sizes[waiting])
        unions[waiting[closer]], parents[waiting[closer]] = joined[closer], parent
    return parents
