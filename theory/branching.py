"""The branching bound: peeling that gets a second try around the point at which it stuck.

A failure leaves a region of the first plan empty, and then also a region of a second plan, which is
fitted to the neurons outside the first region. Neighbouring regions mostly fall empty together, so,
as in Hunter's bound, a region counts only when its parent is not empty.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr

from theory.neighbours import Floats, Indices
from theory.neurons import WORD, Bits, activity, affordable_draws, ones
from theory.question import Question, Width
from theory.statistics import least_width, lower_limit, missed, upper_limit
from theory.union import peeling_order

ROUND_SHARE = 0.8  # a round takes the points whose regions are this large beside the largest
MOST_ROUNDS = 300
HARD_FACTOR = 2.0  # regions this many times the smallest fall empty too rarely to matter
NEAR_FACTOR = 1.5  # a parent that reaches further beyond its child is no help
MOST_IN_TREE = 400

MOST_DRAWS = 1 << 20
PILOT_DRAWS = 1 << 15
MOST_POINTS = 1500
WORK = 5e10  # second plans times points times draws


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


@dataclass(frozen=True)
class _Events:
    """Events "one region is empty, and each of some others holds a neuron", all of them disjoint.

    `empty` bounds the first region's probability from below, and each of `filled` bounds another's
    from above; it is 1 where there is no such region.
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
    """The least n at which the chances of all such pairs of empty regions sum to at most η."""
    data = question.data
    count, signs = len(data.distinct), data.signs[data.distinct]
    if count > MOST_POINTS * question.effort**0.5:
        return Width.too_costly(
            "branching", "sufficient", f"its work grows as N², and N = {count:,}"
        )
    draws = affordable_draws(question, count, MOST_DRAWS)
    pilot_bits = activity(question, data.distinct, min(PILOT_DRAWS, draws), "branching pilot")
    pilots = [Sample(pilot_bits, signs, two_sided) for two_sided in (False, True)]
    fitted = [
        (pilot, plan) for pilot in pilots if (plan := pilot.fit(~np.zeros_like(pilot_bits[0])))
    ]
    # Where cuts are rare a fitted plan follows the pilot's accidents, and Algorithm 1's wins.
    order = np.searchsorted(data.distinct, peeling_order(data))
    candidates = [(pilots[0], pilots[0].following(order), 0)]
    if fitted:
        branches = question.effort * WORK / (count * (draws / question.effort + 16 * PILOT_DRAWS))
        best = min(fitted, key=lambda pair: _pilot_width(question, *pair))
        candidates.append((*best, int(branches)))
    bits = activity(question, data.distinct, draws, "union")  # so that luck favours neither bound
    each = question.sharing(len(candidates))
    widths = [
        _bound(each, pilot, Sample(bits, signs, pilot.two_sided), plan, most)
        for pilot, plan, most in candidates
    ]
    if not any(widths):
        reason = f"gives nothing: too few of {draws:,} sampled neurons cut off some of the points"
        return Width.missing("branching", "sufficient", reason)
    note = f"{question.confidence}, from {draws:,} sampled neurons"
    return Width.of("branching", "sufficient", min(filter(None, widths)), note, "sampled")


def _bound(
    question: Question, pilot: Sample, fresh: Sample, plan: PeelingPlan, branches: int
) -> int | None:
    draws = WORD * fresh.active.shape[1]
    pilot_regions, regions = pilot.regions(plan.rounds), fresh.regions(plan.rounds)
    # The first plan and the second ones each have half of α. The plans and the choice of branches
    # depend on the pilot alone.
    level = question.alpha / (2 if branches else 1) / (2 * len(regions) + 1)
    sizes, beyond = _counts(regions, plan)
    first = _Events(lower_limit(sizes, draws, level), (_filled(beyond, plan, draws, level),))
    always = float(lower_limit(ones(np.bitwise_and.reduce(fresh.active)), draws, level))
    chosen = hardest(ones(pilot_regions), branches)
    level = question.alpha / 2 / (2 * len(fresh.signs) * max(1, len(chosen)))
    second: dict[int, _Events] = {}
    for place in chosen:
        family = [place] if plan.parents[place] < 0 else [place, plan.parents[place]]
        if detour := pilot.fit(~np.bitwise_or.reduce(pilot_regions[family])):
            others = fresh.regions(detour.rounds)
            others &= ~np.bitwise_or.reduce(regions[family])
            more, beyond = _counts(others, detour)
            second[place] = _Events(
                lower_limit(sizes[place] + more, draws, level),
                (first.filled[0][[place]], _filled(beyond, detour, draws, level)),
            )

    def failure(width: int) -> float:
        chances = first.chances(width)
        for place, events in second.items():
            chances[place] = min(chances[place], events.chances(width).sum())
        return chances.sum() + _no_affine_span(question, fresh, always, width)

    return least_width(failure, question.eta)


def _pilot_width(question: Question, pilot: Sample, plan: PeelingPlan) -> float:
    """A rough width for the first plan alone, to choose between one side and two."""
    draws = WORD * pilot.active.shape[1]
    sizes = ones(pilot.regions(plan.rounds)) / draws
    always = float(ones(np.bitwise_and.reduce(pilot.active))) / draws
    width = least_width(
        lambda n: missed(sizes, n).sum() + _no_affine_span(question, pilot, always, n // 2),
        question.eta,
    )
    return np.inf if width is None else width


def _no_affine_span(question: Question, sample: Sample, always: float, width: int) -> float:
    """The chance that fewer than d neurons are active everywhere, if the plans need them."""
    dimension = question.data.dimension
    if not sample.two_sided:
        return 0.0
    return 1.0 if width < dimension else float(bdtr(dimension - 1, min(width, 2**31 - 1), always))


def _counts(regions: Bits, plan: PeelingPlan) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The neurons in each region, and those in its parent's that it lacks."""
    beyond = np.zeros(len(regions), dtype=np.int64)
    for child in np.flatnonzero(plan.parents >= 0):
        beyond[child] = ones(regions[plan.parents[child]] & ~regions[child])
    return ones(regions), beyond


def _filled(beyond: NDArray[np.int64], plan: PeelingPlan, draws: int, level: float) -> Floats:
    return np.where(plan.parents >= 0, upper_limit(beyond, draws, level), 1.0)
