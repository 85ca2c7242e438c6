"""A necessary width: every overlap of the data must be split by the kink of some neuron.

An overlap is a set of points in which the convex hulls of the two classes meet. A ReLU neuron whose
kink does not split the set is affine on it, and affine features cannot separate it. So the minimal
width is at least T, the first width at which each of some given overlaps has been split. This
module finds overlaps that are seldom split, and samples T. The proof is in docs/proofs/widths.md.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

from theory.arrays import Floats, Indices
from theory.layers import STEP_SLOPES, RandomLayer
from theory.neurons import WORD, Bits, active_bits, ones
from theory.question import Question, Width
from theory.statistics import critical_counts, upper_limit

NAME = "unsplit overlap"
NEGLIGIBLE_WIDTH = 10
"""A necessary width below this is not worth a long search."""

MAX_PILOTS = 500
MAX_NEURONS = 1 << 14
MAX_SEARCH_WORK = 6e5
"""The search's budget at effort 1. The unit is one cut of a cell by a kink."""
FEW_POINTS = 600
"""On more points the search gets a smaller budget, since the other bounds cost more there."""
OVERLAP_TEST_WORK = 25
FIRST_PILOTS = 20
MAX_OVERLAPS = 400
MAX_RUNS = 4000
MAX_WORDS = 1 << 16
SAMPLING_WORK = 6e7
"""The budget for sampling T at effort 1, in words of neurons times points times (d + 30)."""


def propose_overlaps(question: Question) -> list[list[int]]:
    """Propose sets of rows whose classes' hulls meet, and which random kinks seldom split.

    The hulls are only found to meet in floating point. Prove that they do before passing the sets
    to `necessary_width`.
    """
    data, generator = question.data, question.generator("overlaps")
    points, signs = data.unit[data.distinct], data.signs[data.distinct]
    found = lasting_overlaps(
        points, signs, question.layer, generator, question.effort, NEGLIGIBLE_WIDTH
    )
    return [data.distinct[rows].tolist() for rows in found]


def necessary_width(question: Question, overlaps: Sequence[Sequence[int]]) -> Width:
    """A width below which the layer separates the data with probability less than 1 - η.

    Each of `overlaps` must be a set of rows whose two classes' convex hulls meet. Neurons whose
    kinks do not split such a set are affine on it, and cannot separate it. With confidence 1 - α,
    the result is a lower limit on the width by which, with probability 1 - η, all the sets have
    been split.
    """
    if not overlaps:
        reason = "gives nothing: it needs rows whose hulls meet, and none are known"
        return Width.missing(NAME, "necessary", reason)
    eta, level, generator = question.eta, question.alpha / 2, question.generator("necessary")
    family = [np.asarray(rows, dtype=np.intp) for rows in overlaps]
    found = sample_splitting(
        question.data.unit, family, question.layer, eta, generator, question.effort
    )
    runs = len(found.widths)
    critical_count = critical_counts(runs, eta, level)[1]
    by_all = int(np.sort(found.widths)[-critical_count]) if critical_count <= runs else 1
    # A second bound uses only the overlap that is split least. It is estimated from single
    # neurons, so it also works where the runs are too few for this η.
    kappa = float(upper_limit(found.least_splits, found.neurons, level))
    by_hardest = math.ceil(math.log(eta) / math.log1p(-kappa)) if kappa < 1 else 1
    if max(by_all, by_hardest) == 1:
        reason = "gives nothing: almost every neuron splits each overlap that was found"
        return Width.missing(NAME, "necessary", reason)
    note = (
        f"{question.confidence} (sampled networks: {runs:,}; proved overlaps: {len(overlaps):,}); "
        f"a neuron splits the hardest overlap with probability at most {kappa:.3g}"
    )
    return Width.of(NAME, "necessary", max(by_all, by_hardest), note, "sampled")


class _Cells:
    """The cells into which kinks cut the data, and an unproved overlap in each.

    A set of points is a Python integer with one bit for each point. With `pairs`, which is for step
    activations, any two points of different classes count as an overlap.
    """

    def __init__(self, points: Floats, signs: NDArray[np.int64], pairs: bool) -> None:
        self.points, self.signs, self.pairs = points, signs, pairs
        self.positive, self.negative = _as_sets(np.column_stack([signs > 0, signs < 0]))
        self.work = 0.0
        self._known: dict[int, int] = {}

    def rows(self, cell: int) -> Indices:
        """The indices of the points in a set."""
        packed = np.frombuffer(cell.to_bytes(len(self.signs) // 8 + 1, "little"), dtype=np.uint8)
        return np.unpackbits(packed, bitorder="little").nonzero()[0]

    def overlap(self, cell: int) -> int:
        """A subset of the cell in which the classes' hulls meet, or 0 if none is found."""
        plus, minus = cell & self.positive, cell & self.negative
        if self.pairs:
            return (plus & -plus) | (minus & -minus)  # the lowest bit of each
        if cell not in self._known:
            self._known[cell] = self._search(self.rows(cell))
        return self._known[cell]

    def _search(self, rows: Indices) -> int:
        """Seek convex weights that give both classes one mean, by non-negative least squares."""
        count, dimension = len(rows), self.points.shape[1]
        self.work += OVERLAP_TEST_WORK + count * dimension * min(count, dimension) / 500
        offsets = self.points[rows] - self.points[rows[0]]
        system = np.ones((dimension + 2, count))
        system[2:] = offsets.T / (np.abs(offsets).max() or 1)
        system[1:] *= self.signs[rows]
        try:
            weights, distance = nnls(system, np.eye(1, dimension + 2)[0])
        except RuntimeError:  # nnls reached its limit on iterations
            return 0
        return sum(1 << row for row in rows[weights > 1e-12].tolist()) if distance < 1e-11 else 0

    def cut(self, cells: list[tuple[int, int]], side: int, test: bool) -> list[tuple[int, int]]:
        """Cut each (cell, overlap) pair by a kink whose active points are `side`.

        Returns the parts that still hold an overlap, as such pairs. If `test` is false, no new
        overlap is searched for: every part with both classes is kept, with the overlap 0 if the old
        one was split.
        """
        self.work += len(cells) * (1 + len(self.signs) / 2000) + 1
        parts, least = [], 2 if self.pairs else 3
        for cell, overlap in cells:
            inside = cell & side
            for part in (inside, cell ^ inside):
                if part & self.positive and part & self.negative and part.bit_count() >= least:
                    kept = overlap if (overlap & part) == overlap else 0
                    if test and not kept:
                        kept = self.overlap(part)
                    if kept or not test:
                        parts.append((part, kept))
        return parts


def lasting_overlaps(
    points: Floats,
    signs: NDArray[np.int64],
    layer: RandomLayer,
    generator: np.random.Generator,
    effort: float = 1.0,
    negligible: float = 0,
) -> list[Indices]:
    """Find the overlaps that pilot networks split last. They are found in doubles, and not proved.

    Each pilot network cuts the data into cells by one kink after another, until the classes' hulls
    meet in no cell. Under a step activation, any two points of different classes in one cell are an
    overlap. The search ends early if the first pilot networks all finish within `negligible`
    neurons.
    """
    cells = _Cells(points, signs, pairs=layer.slopes == STEP_SLOPES)
    everything = cells.positive | cells.negative
    if not (first := cells.overlap(everything)):
        return []
    found, pilot_widths = {first}, [0]
    most_work = MAX_SEARCH_WORK * effort * max(min(1, FEW_POINTS / len(points)), 0.25)
    while len(pilot_widths) <= MAX_PILOTS * effort and cells.work < most_work:
        # Large cells nearly always hold an overlap. So testing for one starts only at the width
        # by which a quarter of the earlier pilot networks had finished.
        untested = sorted(pilot_widths)[len(pilot_widths) // 4] - 1
        alive, width = [(everything, first)], 0
        while alive and width < MAX_NEURONS:
            for side in _as_sets(layer.heights(points, WORD, generator) > 0):
                last, alive = alive, cells.cut(alive, side, test=width >= untested)
                width += 1
                if not alive:
                    break
        found.update(overlap for _, overlap in (alive or last)[:WORD] if overlap)
        # A network that ended at its first test may have finished sooner, so it counts as one less.
        pilot_widths.append(width if width > untested + 1 else width - 1)
        if len(pilot_widths) == FIRST_PILOTS and max(pilot_widths) <= negligible:
            break
    return [cells.rows(overlap) for overlap in sorted(found)]


def split_bits(
    points: Floats,
    overlaps: Sequence[Indices],
    layer: RandomLayer,
    words: int,
    generator: np.random.Generator,
) -> Bits:
    """For each overlap, which of 64·`words` new neurons split it with their kinks."""
    rows = np.unique(np.concatenate(overlaps))
    active = active_bits(points[rows], layer, WORD * words, generator)
    members = (active[np.searchsorted(rows, overlap)] for overlap in overlaps)
    return np.array([np.bitwise_or.reduce(bits) & ~np.bitwise_and.reduce(bits) for bits in members])


@dataclass(frozen=True)
class Splitting:
    """A sample of T, the first width at which every overlap has been split.

    `widths` holds T for each run of `length` neurons, or `length` + 1 if the run was too short. Of
    all `neurons` in the runs, `least_splits` split the overlap that a pilot sample split least
    often.
    """

    widths: NDArray[np.int64]
    length: int
    least_splits: int
    neurons: int


def sample_splitting(
    points: Floats,
    overlaps: Sequence[Indices],
    layer: RandomLayer,
    eta: float,
    generator: np.random.Generator,
    effort: float = 1.0,
) -> Splitting:
    """Sample T on independent runs of neurons, each long enough to reach T's (1 - η)-quantile.

    A pilot sample chooses the overlaps that matter and the length of the runs, so the runs are
    independent of these choices.
    """
    rows = len(np.unique(np.concatenate(overlaps)))
    words = max(8, int(effort * min(MAX_WORDS, SAMPLING_WORK / (rows * (points.shape[1] + 30)))))
    splits = ones(split_bits(points, overlaps, layer, words // 8, generator))
    chosen = [overlaps[place] for place in np.argsort(splits, kind="stable")[:MAX_OVERLAPS]]
    mean_wait = WORD * (words // 8) / max(int(splits.min()), 1)
    run_words = min(words, math.ceil((24 - 2 * math.log(eta) * mean_wait) / WORD))
    runs = min(words // run_words, math.ceil(MAX_RUNS * effort))
    bits = split_bits(points, chosen, layer, runs * run_words, generator)
    widths = np.zeros(runs, dtype=np.int64)
    for row in bits:
        np.maximum(widths, _first_bits(row.reshape(runs, run_words)), out=widths)
    return Splitting(widths, WORD * run_words, int(ones(bits[0])), WORD * runs * run_words)


def _first_bits(runs: Bits) -> NDArray[np.int64]:
    """The position of each row's lowest set bit, from 1; one past the end if no bit is set."""
    first = (runs != 0).argmax(axis=1)
    word = runs[np.arange(len(runs)), first]
    places = WORD * first + np.bitwise_count(word ^ (word - np.uint64(1)))
    return np.where(word > 0, places, WORD * runs.shape[1] + 1)


def _as_sets(members: NDArray[np.bool_]) -> list[int]:
    """Convert each boolean column to an integer with one bit for each row."""
    packed = np.packbits(members.T, axis=1, bitorder="little")
    return [int.from_bytes(row.tobytes(), "little") for row in packed]
