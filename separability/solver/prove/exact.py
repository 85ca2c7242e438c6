"""The last rung: a verdict on integer rows that always comes, however thin the gap."""

import numpy as np

from separability.points import Indices, Signs
from separability.points.exact import Integers
from separability.solver.prove.hulls import ProvedOverlap, exact_overlap
from separability.solver.prove.nullvector import balancing_weights, signed_rows
from separability.solver.prove.plane import Plane
from separability.solver.prove.wolfe import Wolfe, with_both_classes
from separability.support.budget import Budget

Proof = Plane | ProvedOverlap


def solve_exactly(
    rows: Integers, signs: Signs, start: Indices, budget: Budget
) -> tuple[Proof, Indices]:
    """Wolfe's method from `start`, until the first separator or a distance of exactly zero.

    The rows that decided it come with the proof.
    """
    search = Wolfe(rows, signs, with_both_classes(start, signs), budget)
    for precision in search.precisions():
        budget.check(f"pivoting with {precision or 'unlimited'} bits")
        step = None
        for step in search.steps(precision):
            if step.floor > step.ceiling:
                return Plane.from_integers(step.plane(1)), step.support
            if not step.normal.any():
                return exact_overlap(step.support, step.weights), step.support
        if step is not None:
            guess = (step.weights / step.total).astype(np.float64)
            signed = signed_rows(rows[step.support], signs[step.support])
            if (weights := balancing_weights(signed, guess, budget)) is not None:
                return exact_overlap(step.support, weights), step.support
    raise AssertionError("exact pivoting ends at a separator or an overlap")
