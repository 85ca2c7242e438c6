"""The branching bound: a union bound over a fitted order of peeling, with a second in reserve.

A *plan* removes the points in rounds, each of one class, until one class is gone. A point's
*region* is the set of neurons that cut it off from what is left of the other class. A region is
*empty* if the network has no neuron in it. The features separate the classes if some plan has no
empty region.

So a failure leaves a region of the first plan empty, and also a region of a second plan, which is
fitted to the neurons outside that first region. Similar regions tend to be empty together. As in
Hunter's bound, the regions are therefore arranged in a forest, and an empty region is counted only
if its parent is not empty. The proof is in docs/proofs/widths.md.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr

from theory.arrays import Floats, Indices
from theory.neurons import WORD, Bits, activity, affordable_draws, ones
from theory.question import Question, Width
from theory.statistics import least_width, lower_limit, missed, upper_limit
from theory.union import peeling_order

ROUND_SHARE = 0.8
"""A round removes the points whose regions are at least this fraction of the largest region."""
MAX_ROUNDS = 300
MAX_HARD_REGION_RATIO = 2.0
"""Regions larger than this multiple of the smallest are empty too rarely to matter."""
MAX_PARENT_RATIO = 1.5
"""A parent helps only if its union with the child is below this multiple of the child."""
MAX_FOREST_REGIONS = 400

MAX_DRAWS = 1 << 20
PILOT_DRAWS = 1 << 15
MAX_POINTS = 1500
MAX_WORK = 5e10
"""The budget at effort 1, in second plans times points times sampled neurons."""


@dataclass(frozen=True)
class PeelingPlan:
    """An order in which to remove the points, and a forest on their regions.

    `rounds` holds the points of each round, and the regions are numbered in that order. `parents`
    holds the number of each region's parent, or -1 for a root.
    """

    rounds: list[Indices]
    parents: Indices


@dataclass(frozen=True)
class Sample:
    """Sampled neurons, given by which of them are `active` on each point.

    With `two_sided`, a neuron also cuts off the points on its inactive side. That is valid once the
    features span the affine functions, since ReLU(-h) = ReLU(h) - h.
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
        # All rivals must be on one side of the kink, and the point on the other.
        own ^= somewhere
        return np.bitwise_and(own, ~somewhere | np.bitwise_and.reduce(bits), out=own)

    def regions(self, rounds: list[Indices]) -> Bits:
        """The region of each point that a plan removes, in the order of its `rounds`."""
        # Go backwards through the rounds. For each class, `somewhere` and `everywhere` hold the
        # neurons that are active on some, or on all, of its points seen so far.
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
            if self.two_sided:
                own &= ~somewhere[-sign] | everywhere[-sign]
            else:
                own &= ~somewhere[-sign]
            end -= len(points)
        return found[: len(order)]

    def plan_in_order(self, order: Indices) -> PeelingPlan:
        """The plan that takes the points in this order."""
        rounds = np.split(order, np.flatnonzero(np.diff(self.signs[order])) + 1)[:-1]
        return PeelingPlan(rounds, _forest(self.regions(rounds)))

    def fit(self, free: Bits) -> PeelingPlan | None:
        """Greedily fit a plan whose regions hold many of the neurons in `free`.

        Returns None if peeling gets stuck or takes too many rounds.
        """
        left = {sign: np.flatnonzero(self.signs == sign) for sign in (1, -1)}
        sizes = {sign: ones(self.cuts(left[sign], left[-sign]) & free) for sign in left}
        rounds: list[Indices] = []
        while True:
            sign = max(sizes, key=lambda side: sizes[side].max())
            if sizes[sign].max() == 0 or len(rounds) == MAX_ROUNDS:
                return None
            taken = sizes[sign] >= ROUND_SHARE * sizes[sign].max()
            rounds.append(left[sign][taken])
            if taken.all():
                return PeelingPlan(rounds, _forest(self.regions(rounds) & free))
            left[sign], sizes[sign] = left[sign][~taken], sizes[sign][~taken]
            sizes[-sign] = ones(self.cuts(left[-sign], left[sign]) & free)


def smallest_regions(sizes: NDArray[np.int64], limit: int) -> Indices:
    """The indices of at most `limit` regions of nearly the least size, smallest first."""
    places = np.argsort(sizes, kind="stable")[:limit]
    return places[sizes[places] <= MAX_HARD_REGION_RATIO * sizes.min()]


def _forest(regions: Bits) -> Indices:
    """Choose each small region's parent so that their union is small, by Prim's method."""
    sizes = ones(regions)
    waiting = smallest_regions(sizes, MAX_FOREST_REGIONS)
    parents = np.full(len(regions), -1)
    unions = np.full(len(regions), np.inf)
    while len(waiting) > 1:
        place = unions[waiting].argmin()
        parent, waiting = waiting[place], np.delete(waiting, place)
        joined = ones(regions[waiting] | regions[parent])
        closer = (joined < unions[waiting]) & (joined < MAX_PARENT_RATIO * sizes[waiting])
        unions[waiting[closer]], parents[waiting[closer]] = joined[closer], parent
    return parents


@dataclass(frozen=True)
class _Events:
    """Events of the form "one region is empty, and each of some other regions holds a neuron".

    The regions of one event are disjoint. For each event, `empty` is a lower limit on the
    probability of the first region. Each array of `filled` has an upper limit on the probability of
    another region, or 1 where the event has no such region.
    """

    empty: Floats
    filled: tuple[Floats, ...]

    def chances(self, width: int) -> Floats:
        """Upper bounds on the events' probabilities, by inclusion and exclusion."""
        if width < len(self.filled) + 1:
            return missed(self.empty, width)
        terms = [(1, self.empty)]
        for region in self.filled:
            terms += [(-sign, measure + region) for sign, measure in terms]
        return np.sum([sign * missed(measure, width) for sign, measure in terms], axis=0)


def branching_width(question: Question) -> Width:
    """A sufficient width, from a union bound over orders of peeling that are fitted to the data.

    It sharpens `union_width` by choosing the order of the points, by counting neighbouring failures
    once, and by trying a second order where the first gets stuck. It holds with confidence 1 - α.
    """
    data = question.data
    count, signs = len(data.distinct), data.signs[data.distinct]
    if count > MAX_POINTS * question.effort**0.5:
        return Width.too_costly(
            "branching", "sufficient", f"its work grows as N², and N = {count:,}"
        )
    draws = affordable_draws(question, count, MAX_DRAWS)
    pilot_bits = activity(question, data.distinct, min(PILOT_DRAWS, draws), "branching pilot")
    pilots = [Sample(pilot_bits, signs, two_sided) for two_sided in (False, True)]
    all_neurons = ~np.zeros_like(pilot_bits[0])
    fitted = [(pilot, plan) for pilot in pilots if (plan := pilot.fit(all_neurons))]
    # Where few neurons cut off a point, a fitted plan overfits the pilot sample. Algorithm 1's
    # order is then better, so it is always a candidate.
    order = np.searchsorted(data.distinct, peeling_order(data))
    candidates = [(pilots[0], pilots[0].plan_in_order(order), 0)]
    if fitted:
        work_per_branch = count * (draws / question.effort + 16 * PILOT_DRAWS)
        branches = question.effort * MAX_WORK / work_per_branch
        best = min(fitted, key=lambda pair: _pilot_width(question, *pair))
        candidates.append((*best, int(branches)))
    # These are the neurons that `union_width` samples, so that luck favours neither bound.
    bits = activity(question, data.distinct, draws, "union")
    shared = question.sharing(len(candidates))
    widths = [
        _width_of_plan(shared, pilot, Sample(bits, signs, pilot.two_sided), plan, limit)
        for pilot, plan, limit in candidates
    ]
    if not any(widths):
        reason = f"gives nothing: too few of {draws:,} sampled neurons cut off some of the points"
        return Width.missing("branching", "sufficient", reason)
    note = f"{question.confidence}, from {draws:,} sampled neurons"
    return Width.of("branching", "sufficient", min(filter(None, widths)), note, "sampled")


def _width_of_plan(
    question: Question, pilot: Sample, fresh: Sample, plan: PeelingPlan, branches: int
) -> int | None:
    """The width that a first plan gives, if at most `branches` of its regions get a second plan.

    The second plans are fitted on `pilot`, and all probabilities are bounded on `fresh`.
    """
    draws = WORD * fresh.active.shape[1]
    pilot_regions, regions = pilot.regions(plan.rounds), fresh.regions(plan.rounds)
    # The first plan and the second ones each have half of α. The plans and the choice of branches
    # depend on the pilot alone.
    level = question.alpha / (2 if branches else 1) / (2 * len(regions) + 1)
    sizes, beyond = _counts(regions, plan)
    first = _Events(lower_limit(sizes, draws, level), (_parent_limits(beyond, plan, draws, level),))
    always = float(lower_limit(ones(np.bitwise_and.reduce(fresh.active)), draws, level))
    chosen = smallest_regions(ones(pilot_regions), branches)
    level = question.alpha / 2 / (2 * len(fresh.signs) * max(1, len(chosen)))
    second: dict[int, _Events] = {}
    for place in chosen:
        region_and_parent = [place] if plan.parents[place] < 0 else [place, plan.parents[place]]
        if second_plan := pilot.fit(~np.bitwise_or.reduce(pilot_regions[region_and_parent])):
            others = fresh.regions(second_plan.rounds)
            others &= ~np.bitwise_or.reduce(regions[region_and_parent])
            more, beyond = _counts(others, second_plan)
            second[place] = _Events(
                lower_limit(sizes[place] + more, draws, level),
                (first.filled[0][[place]], _parent_limits(beyond, second_plan, draws, level)),
            )

    def failure(width: int) -> float:
        chances = first.chances(width)
        for place, events in second.items():
            chances[place] = min(chances[place], events.chances(width).sum())
        return chances.sum() + _no_affine_span(question, fresh, always, width)

    return least_width(failure, question.eta)


def _pilot_width(question: Question, pilot: Sample, plan: PeelingPlan) -> float:
    """A rough width for the first plan alone, used to choose between one- and two-sided regions."""
    draws = WORD * pilot.active.shape[1]
    sizes = ones(pilot.regions(plan.rounds)) / draws
    always = float(ones(np.bitwise_and.reduce(pilot.active))) / draws
    width = least_width(
        lambda n: missed(sizes, n).sum() + _no_affine_span(question, pilot, always, n // 2),
        question.eta,
    )
    return np.inf if width is None else width


def _no_affine_span(question: Question, sample: Sample, always: float, width: int) -> float:
    """The chance that fewer than d neurons are active on all points, which two-sided plans need.

    `always` is the probability that one neuron is active on all points.
    """
    dimension = question.data.dimension
    if not sample.two_sided:
        return 0.0
    return 1.0 if width < dimension else float(bdtr(dimension - 1, min(width, 2**31 - 1), always))


def _counts(regions: Bits, plan: PeelingPlan) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For each region, the number of neurons in it, and the number in its parent but not in it."""
    beyond = np.zeros(len(regions), dtype=np.int64)
    for child in np.flatnonzero(plan.parents >= 0):
        beyond[child] = ones(regions[plan.parents[child]] & ~regions[child])
    return ones(regions), beyond


def _parent_limits(
    beyond: NDArray[np.int64], plan: PeelingPlan, draws: int, level: float
) -> Floats:
    """Upper limits on the probability of each region's parent minus the region; 1 for a root."""
    return np.where(plan.parents >= 0, upper_limit(beyond, draws, level), 1.0)
