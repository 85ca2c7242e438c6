"""Random neurons on the points `data.unit`: samples in any dimension, a quadrature in the plane.

Doubles give a sampled neuron the wrong side of a point with probability of the order of d·1e-16,
which the confidence statements neglect.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from theory.layers import RandomLayer
from theory.neighbours import Floats, Indices
from theory.question import Question

Bits = NDArray[np.uint64]

WORD = 64
BLOCK_ENTRIES = 1 << 18
MOST_ANGLES = 1 << 16
QUADRATURE_ENTRIES = 4e7
SAMPLING_WORK = 1.2e10


def affordable_draws(question: Question, points: int, most: int) -> int:
    """How many neurons to sample on so many points: whole words, and `most` at effort 1."""
    draws = question.effort * min(
        most, SAMPLING_WORK / ((points + 30) * (question.data.dimension + 30))
    )
    return WORD * max(1, int(draws) // WORD)


def heights(
    points: Floats, layer: RandomLayer, draws: int, generator: np.random.Generator
) -> Iterator[Floats]:
    """v·x + t for `draws` neurons, in blocks of shape (points, neurons)."""
    step = WORD * max(1, BLOCK_ENTRIES // (WORD * max(points.shape)))
    for start in range(0, draws, step):
        yield layer.heights(points, min(step, draws - start), generator)


def active_bits(
    points: Floats, layer: RandomLayer, draws: int, generator: np.random.Generator
) -> Bits:
    """A row of bits for each point, set where the neuron is active on it. Draw whole words."""
    blocks = heights(points, layer, draws, generator)
    return np.hstack([np.packbits(block > 0, axis=1) for block in blocks]).view(np.uint64)


def activity(question: Question, rows: Indices, draws: int, purpose: str) -> Bits:
    """The same for rows of the question's data, from the stream of this purpose."""
    return active_bits(question.data.unit[rows], question.layer, draws, question.generator(purpose))


def ones(bits: Bits) -> NDArray[np.int64]:
    """The number of bits set in each row."""
    return np.bitwise_count(bits).sum(axis=-1, dtype=np.int64)


def affordable_angles(points: int, effort: float) -> int:
    """How many directions the planar quadrature takes."""
    return max(WORD, int(effort * min(MOST_ANGLES, QUADRATURE_ENTRIES / points)))


def projections(points: Floats, angles: int) -> Iterator[Floats]:
    """u·x for evenly spaced unit vectors u of the plane, in blocks of shape (points, angles).

    Points of a line are placed on the plane's first axis, which leaves the law of v·x as it is.
    """
    step = max(8, BLOCK_ENTRIES // len(points))
    for start in range(0, angles, step):
        turn = 2 * math.pi * (np.arange(start, min(start + step, angles)) + 0.5) / angles
        yield points @ np.array([np.cos(turn), np.sin(turn)])[: points.shape[1]]
