"""Small overlaps, and how long they last: the first width T at which a kink has split them all."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

from theory.layers import RandomLayer
from theory.neighbours import Floats, Indices
from theory.neurons import WORD, Bits, active_bits, ones
from theory.question import Question, Width
from theory.statistics import surprising_counts, upper_limit

NAME = "unsplit overlap"
NEGLIGIBLE = 10  # a necessary width below this is not worth a long search

MOST_PILOTS = 500
MOST_NEURONS = 1 << 14
WORK = 6e5  # in cuts of a cell by a kink
FEW_POINTS = 600  # more get less work, since the other parts of a run cost more there
TEST_WORK = 25
FIRST_PILOTS = 20
MOST_OVERLAPS = 400
MOST_RUNS = 4000
MOST_WORDS = 1 << 16
SAMPLING_WORK = 6e7  # words times points times (d + 30)


def propose_overlaps(question: Question) -> list[list[int]]:
    """Sets of rows that kinks seldom split, and whose classes' hulls meet in floating point.

    Prove that they meet before passing them to `necessary_width`.
    """
    data, generator = question.data, question.generator("overlaps")
    points, signs = data.unit[data.distinct], data.signs[data.distinct]
    found = lasting_overlaps(points, signs, question.layer, generator, question.effort, NEGLIGIBLE)
    return [data.distinct[rows].tolist() for rows in found]


def necessary_width(question: Question, overlaps: Sequence[Sequence[int]]) -> Width:
    """A lower limit on the width by which kinks have split all `overlaps` with probability 1 - η.

    Each of `overlaps` must be rows whose two classes' hulls meet. Neurons that do not split them
    are affine on them, and cannot separate them.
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
    many = surprising_counts(runs, eta, level)[1]
    together = int(np.sort(found.widths)[-many]) if many <= runs else 1
    # One overlap needs single neurons only, so it serves where the runs are too few for this η.
    kappa = float(upper_limit(found.least_splits, found.neurons, level))
    alone = math.ceil(math.log(eta) / math.log1p(-kappa)) if kappa < 1 else 1
    if max(together, alone) == 1:
        reason = "gives nothing: almost every neuron splits each overlap that was found"
        return Width.missing(NAME, "necessary", reason)
    note = (
        f"{question.confidence}, from the sign patterns of {runs:,} sampled networks on "
        f"{len(overlaps):,} proved overlaps; a neuron splits one of them with probability at most "
        f"{kappa:.3g}"
    )
    return Width.of(NAME, "necessary", max(together, alone), note, "sampled")


class _Cells:
    """Sets of points as the bits of integers, and the overlap that doubles find in each."""

    def __init__(self, points: Floats, signs: NDArray[np.int64], pairs: bool) -> None:
        self.points, self.signs, self.pairs = points, signs, pairs
        self.positive, self.negative = _as_sets(np.column_stack([signs > 0, signs < 0]))
        self.work = 0.0
        self._known: dict[int, int] = {}

    def rows(self, cell: int) -> Indices:
        packed = np.frombuffer(cell.to_bytes(len(self.signs) // 8 + 1, "little"), dtype=np.uint8)
        return np.unpackbits(packed, bitorder="little").nonzero()[0]

    def overlap(self, cell: int) -> int:
        """Points of the cell whose classes' hulls meet, or 0."""
        plus, minus = cell & self.positive, cell & self.negative
        if self.pairs:
            return (plus & -plus) | (minus & -minus)
        if cell not in self._known:
            self._known[cell] = self._search(self.rows(cell))
        return self._known[cell]

    def _search(self, rows: Indices) -> int:
        count, dimension = len(rows), self.points.shape[1]
        self.work += TEST_WORK + count * dimension * min(count, dimension) / 500
        offsets = self.points[rows] - self.points[rows[0]]
        system = np.ones((dimension + 2, count))
        system[2:] = offsets.T / (np.abs(offsets).max() or 1)
        system[1:] *= self.signs[rows]
        try:
            weights, distance = nnls(system, np.eye(1, dimension + 2)[0])
        except RuntimeError:  # the step limit
            return 0
        return sum(1 << row for row in rows[weights > 1e-12].tolist()) if distance < 1e-11 else 0

    def cut(self, cells: list[tuple[int, int]], side: int, test: bool) -> list[tuple[int, int]]:
        """The parts with both classes, each with an overlap. Without `test` that may be left 0."""
        self.work += len(cells) * (1 + len(self.signs) / 2000) + 1
        parts, least = [], 2 if self.pairs else 3
        for cell, overlap in cells:
            inside = cell & side
            for part in (inside, cell ^ inside):
                if part & self.positive and part & self.negative and part.bit_count() >= least:
                    kept = overlap if overlap & part == overlap else 0
                    if not test or (kept := kept or self.overlap(part)):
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
    """The overlaps that outlast all others in pilot networks. Doubles propose them, unproved.

    Each pilot cuts the data into cells by one kink after another, until no cell's classes meet.
    Under a step, any two points of different classes in one cell are an overlap. The search ends
    early if the first pilots all end within `negligible` neurons.
    """
    cells = _Cells(points, signs, pairs=layer.slopes == (0, 0))
    everything = cells.positive | cells.negative
    if not (first := cells.overlap(everything)):
        return []
    found, lives = {first}, [0]
    most_work = WORK * effort * max(min(1, FEW_POINTS / len(points)), 0.25)
    while len(lives) <= MOST_PILOTS * effort and cells.work < most_work:
        # Large cells nearly always overlap, so the tests start where short pilots have ended.
        untested = sorted(lives)[len(lives) // 4] - 1
        alive, width = [(everything, first)], 0
        while alive and width < MOST_NEURONS:
            for side in _as_sets(layer.heights(points, WORD, generator) > 0):
                last, alive = alive, cells.cut(alive, side, test=width >= untested)
                width += 1
                if not alive:
                    break
        found.update(overlap for _, overlap in (alive or last)[:WORD] if overlap)
        lives.append(width if width > untested + 1 else width - 1)
        if len(lives) == FIRST_PILOTS and max(lives) <= negligible:
            break
    return [cells.rows(overlap) for overlap in sorted(found)]


def split_bits(
    points: Floats,
    overlaps: Sequence[Indices],
    layer: RandomLayer,
    words: int,
    generator: np.random.Generator,
) -> Bits:
    """For each overlap, which of so many words of fresh neurons split it with their kinks."""
    rows = np.unique(np.concatenate(overlaps))
    active = active_bits(points[rows], layer, WORD * words, generator)
    members = (active[np.searchsorted(rows, overlap)] for overlap in overlaps)
    return np.array([np.bitwise_or.reduce(bits) & ~np.bitwise_and.reduce(bits) for bits in members])


@dataclass(frozen=True)
class Splitting:
    """A sample of T, capped at `length` + 1, and the splits of the overlap that is split least."""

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
    """T for independent runs of neurons, each long enough to hold T's (1 - η)-quantile.

    A pilot sample chooses the overlaps that matter and the runs' length, so the runs are fresh.
    """
    rows = len(np.unique(np.concatenate(overlaps)))
    words = max(8, int(effort * min(MOST_WORDS, SAMPLING_WORK / (rows * (points.shape[1] + 30)))))
    splits = ones(split_bits(points, overlaps, layer, words // 8, generator))
    chosen = [overlaps[place] for place in np.argsort(splits, kind="stable")[:MOST_OVERLAPS]]
    mean_wait = WORD * (words // 8) / max(int(splits.min()), 1)
    run = min(words, math.ceil((24 - 2 * math.log(eta) * mean_wait) / WORD))
    runs = min(words // run, math.ceil(MOST_RUNS * effort))
    bits = split_bits(points, chosen, layer, runs * run, generator)
    widths = np.zeros(runs, dtype=np.int64)
    for row in bits:
        np.maximum(widths, _first_bits(row.reshape(runs, run)), out=widths)
    return Splitting(widths, WORD * run, int(ones(bits[0])), WORD * runs * run)


def _first_bits(runs: Bits) -> NDArray[np.int64]:
    """The place of each row's lowest set bit, from 1; one past the end where there is none."""
    first = (runs != 0).argmax(axis=1)
    word = runs[np.arange(len(runs)), first]
    places = WORD * first + np.bitwise_count(word ^ (word - np.uint64(1)))
    return np.where(word > 0, places, WORD * runs.shape[1] + 1)


def _as_sets(members: NDArray[np.bool_]) -> list[int]:
    """Each column as the bits of an integer."""
    packed = np.packbits(members.T, axis=1, bitorder="little")
    return [int.from_bytes(row.tobytes(), "little") for row in packed]
