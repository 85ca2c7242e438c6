"""Verdicts on sparse data that is too large to be made dense."""

import numpy as np

from separability.budget import Budget, LimitReached
from separability.decide.verdicts import Inseparable, Separable, Undecided, Verdict
from separability.points import Indices, Points, Signs, SubsetPoints
from separability.propose.active_set import lowest
from separability.propose.protocol import Engine
from separability.propose.sparse import descend
from separability.prove.plane import Plane
from separability.prove.separator import separates

DENSE_ENTRIES = 20_000_000


def is_large_sparse(points: Points) -> bool:
    return points.sparse and points.shape[0] * points.shape[1] > DENSE_ENTRIES


def decide_sparse(points: Points, signs: Signs, engine: str | Engine, budget: Budget) -> Verdict:
    for coefficients, slacks in descend(points.floats(slice(None)), signs, budget):
        if slacks.max() < 0.99 and separates(
            points, signs, p := Plane.from_floats(coefficients), budget
        ):
            return Separable(p)
    return Undecided("no separator was found")
