"""Random neurons evaluated on the data: sampled in any dimension, or by quadrature in the plane.

The points are those of `Dataset.unit`. Which neurons are active on a point is stored as bits, 64
neurons to a word, so that sets of neurons combine by bitwise operations.

Rounding puts a point on the wrong side of a sampled kink with a probability of the order of
d·1e-16. The confidence statements neglect this.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from theory.arrays import Floats, Indices
from theory.layers import RandomLayer
from theory.question import Question

Bits = NDArray[np.uint64]
"""Sets of neurons, with one bit for each neuron along the last axis."""

WORD = 64
BLOCK_ENTRIES = 1 << 18
MAX_ANGLES = 1 << 16
QUADRATURE_ENTRIES = 4e7
"""The quadrature's budget at effort 1, in points times angles."""
SAMPLING_WORK = 1.2e10
"""A sample's budget at effort 1, in neurons times (points + 30) times (d + 30)."""


def affordable_draws(question: Question, points: int, max_draws: int) -> int:
    """How many neurons the question's effort allows on this many points, as a multiple of 64.

    At effort 1 it is at most `max_draws`.
    """
    draws = question.effort * min(
        max_draws, SAMPLING_WORK / ((points + 30) * (question.data.dimension + 30))
    )
    return WORD * max(1, int(draws) // WORD)


def heights(
    points: Floats, layer: RandomLayer, draws: int, generator: np.random.Generator
) -> Iterator[Floats]:
    """The pre-activations v·x + t of `draws` new neurons, in blocks of shape (points, neurons)."""
    step = WORD * max(1, BLOCK_ENTRIES // (WORD * max(points.shape)))
    for start in range(0, draws, step):
        yield layer.heights(points, min(step, draws - start), generator)


def active_bits(
    points: Floats, layer: RandomLayer, draws: int, generator: np.random.Generator
) -> Bits:
    """For each point, which of `draws` new neurons are active on it.

    `draws` must be a multiple of 64.
    """
    blocks = heights(points, layer, draws, generator)
    return np.hstack([np.packbits(block > 0, axis=1) for block in blocks]).view(np.uint64)


def activity(question: Question, rows: Indices, draws: int, purpose: str) -> Bits:
    """For each of these data rows, which of `draws` new neurons are active on it.

    The neurons come from the question's generator for `purpose`.
    """
    return active_bits(question.data.unit[rows], question.layer, draws, question.generator(purpose))


def ones(bits: Bits) -> NDArray[np.int64]:
    """The number of bits set in each row."""
    return np.bitwise_count(bits).sum(axis=-1, dtype=np.int64)


def affordable_angles(points: int, effort: float) -> int:
    """How many directions the planar quadrature can afford on this many points."""
    return max(WORD, int(effort * min(MAX_ANGLES, QUADRATURE_ENTRIES / points)))


def projections(points: Floats, angles: int) -> Iterator[Floats]:
    """u·x for evenly spaced unit vectors u of the plane, in blocks of shape (points, angles).

    Points of a line are placed on the plane's first axis, which leaves the law of v·x as it is.
    """
    step = max(8, BLOCK_ENTRIES // len(points))
    for start in range(0, angles, step):
        turn = 2 * math.pi * (np.arange(start, min(start + step, angles)) + 0.5) / angles
        yield points @ np.array([np.cos(turn), np.sin(turn)])[: points.shape[1]]
