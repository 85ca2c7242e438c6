"""The last rung: a verdict on integer rows that always comes, however thin the gap."""

from dataclasses import dataclass

import numpy as np

from separability.points import Indices, Signs
from separability.points.exact import Integers
from separability.solver.prove.nullvector import balancing_weights, signed_rows
from separability.solver.prove.wolfe import Wolfe, with_both_classes
from separability.support.budget import Budget


@dataclass(frozen=True)
class Direction:
    """The normal and offset of a plane that separates the rows, and the rows that decided it."""

    support: Indices
    coefficients: Integers


@dataclass(frozen=True)
class Balance:
    """An overlap: weights that are not negative, and not all zero."""

    support: Indices
    weights: Integers


def solve_exactly(
    rows: Integers, signs: Signs, start: Indices, budget: Budget
) -> Direction | Balance:
    """Wolfe's method from `start`, until the first separator or a distance of exactly zero."""
    search = Wolfe(rows, signs, with_both_classes(start, signs), budget)
    for precision in search.precisions():
        budget.check(f"pivoting with {precision or 'unlimited'} bits")
        step = None
        for step in search.steps(precision):
            if step.floor > step.ceiling:
                return Direction(step.support, step.plane(1))
            if not step.normal.any():
                return Balance(step.support, step.weights)
        if step is not None:
            guess = (step.weights / step.total).astype(np.float64)
            signed = signed_rows(rows[step.support], signs[step.support])
            if (weights := balancing_weights(signed, guess, budget)) is not None:
                return Balance(step.support, weights)
    raise AssertionError("exact pivoting ends at a separator or an overlap")
