"""Rows on which the hulls are proved to meet, with exact weights on demand."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from separability.evidence.geometry import HullPoints
from separability.points import Indices
from separability.points.exact import Integers
from separability.solver.prove.nullvector import hull_points
from separability.support.budget import Budget


@dataclass(frozen=True)
class ProvedOverlap:
    """Ascending rows that hold an overlap, and a function that gives its exact weights.

    Some overlap has a positive weight on every one of the rows; the weights may use fewer.
    """

    rows: Indices
    weights: Callable[[Budget], HullPoints]

    def among(self, names: Indices) -> "ProvedOverlap":
        """The same proof for a larger table, in which row i is row `names[i]`; names ascend."""
        return ProvedOverlap(names[self.rows], partial(_renamed, self.weights, names))


def _renamed(weights: Callable[[Budget], HullPoints], names: Indices, budget: Budget) -> HullPoints:
    found = weights(budget)
    return HullPoints(tuple(names[list(found.rows)].tolist()), found.weights)


def _known_weights(rows: Indices, weights: Integers, budget: Budget) -> HullPoints:
    return hull_points(rows, weights)


def exact_overlap(rows: Indices, weights: Integers) -> ProvedOverlap:
    """Wrap weights that are known to balance these rows."""
    return ProvedOverlap(np.sort(rows[weights > 0]), partial(_known_weights, rows, weights))
