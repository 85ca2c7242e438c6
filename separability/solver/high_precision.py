"""The search for a verdict where doubles have too few digits to find one.

Whether rows are separable does not depend on the basis, but whether doubles can see the gap does.
So a working set of rows is read exactly, multiplied in integers by a matrix that widens the gap,
and rounded for the float engine again. If no basis helps, Wolfe's method decides exactly.
"""

import numpy as np

from separability.points import ExactRows, Indices, Points, Signs
from separability.points.exact import Integers
from separability.points.rows import merge_rows, sample_rows
from separability.solver.propose.library_engines import active_set, highs
from separability.solver.propose.proposal import Engine, Proposal
from separability.solver.prove.change_of_basis import BasisChange, rebase, stretch, whiten
from separability.solver.prove.integer_algebra import (
    balancing_weights,
    bit_length,
    signed_rows,
    solve_seconds,
)
from separability.solver.prove.overlap import WEIGHT_CUTOFFS
from separability.solver.prove.proofs import Plane, exact_overlap
from separability.solver.prove.separator import all_wrong_rows
from separability.solver.prove.wolfe import Proof, solve_exactly
from separability.solver.reductions import RowSubset
from separability.solver.verdicts import Inseparable, Separable
from separability.support.budget import Budget

MAX_BASIS_CHANGES = 12
CHANGES_PER_NEW_BASIS = 4
"""One change in this many takes a new basis from the last support. The others stretch the basis.

In a basis made of the support's own rows, those rows become unit vectors, so doubles can resolve a
gap between them however thin it was. But each new basis discards the last, so new bases alone can
cycle. Stretching keeps what was gained.
"""
MIN_HIGHS_SIZE = 150
"""From this many rows and columns on, a new basis costs so much that HiGHS is tried first."""


def _attempt(
    engine: Engine, rows: Integers, basis: BasisChange, budget: Budget
) -> tuple[Proof | None, Proposal]:
    """Run an engine in this basis, and test its proposal exactly on the original signed `rows`.

    Returns the proof if there is one, and the proposed weights with the heaviest row first.
    """
    proposal = engine(basis.coordinates, None, budget)
    heavy_first = np.argsort(-proposal.weights)
    support, guess = proposal.support[heavy_first], proposal.weights[heavy_first]
    tried = Proposal(None, support, guess)
    if proposal.direction is not None and np.isfinite(proposal.direction).all():
        exact = ExactRows.from_floats(proposal.direction[:, None]).numerators[:, 0]
        direction = basis.transform.dot(exact)
        if rows.dot(direction).min() > 0:
            return Plane.from_integers(direction), tried
    elif len(support):
        large = guess > WEIGHT_CUTOFFS[0] * guess[0]
        if (weights := balancing_weights(rows[support[large]], guess[large], budget)) is not None:
            return exact_overlap(support[large], weights), tried
    return None, tried


def _in_new_bases(rows: Integers, start: Indices, budget: Budget) -> tuple[Proof | None, Indices]:
    """Try the cheap basis that whitening gives, and then bases that the last support suggests.

    Returns the proof if one was found, and the last support.
    """
    bits = bit_length(rows)
    budget.check("making the columns orthogonal")
    basis = budget.call(whiten, rows, expected_seconds=2e-6 * rows.size * (1 + bits / 200))
    for engine in (active_set, highs) if min(rows.shape) >= MIN_HIGHS_SIZE else (active_set,):
        found, tried = _attempt(engine, rows, basis, budget)
        if found:
            return found, tried.support
    order = np.arange(len(rows))
    seconds = 10 * solve_seconds(min(rows.shape), bits) + 1e-6 * rows.size
    for attempt in range(MAX_BASIS_CHANGES):
        budget.check("changing the basis in high precision")
        if attempt % CHANGES_PER_NEW_BASIS and len(start):
            basis = budget.call(
                stretch, rows, basis, start, tried.weights, expected_seconds=seconds
            )
        else:
            order = np.concatenate([start, order[~np.isin(order, start)]])
            basis = budget.call(rebase, rows, order, expected_seconds=seconds)
        found, tried = _attempt(active_set, rows, basis, budget)
        start = tried.support
        if found:
            break
    return found, start


def _solve(
    numerators: Integers, signs: Signs, start: Indices, budget: Budget
) -> tuple[Proof, Indices]:
    """Decide integer rows. Returns the proof and the support that led to it."""
    found, start = _in_new_bases(signed_rows(numerators, signs), start, budget)
    return (found, start) if found else solve_exactly(numerators, signs, start, budget)


def working_rows(points: Points, signs: Signs, support: Indices) -> tuple[Indices, int]:
    """The first working set (the support and a sample), and how many rows each pass may add."""
    batch = 2 * min(points.shape) + 150
    return merge_rows(support, sample_rows(signs, batch)), batch


def decide_in_high_precision(
    points: Points, signs: Signs, support: Indices, budget: Budget
) -> Separable | Inseparable:
    """Decide a working set exactly, and add the rows that its separator gets wrong until none are.

    `support` is a guess at the rows that matter, and may be empty.
    """
    working, batch = working_rows(points, signs, support)
    while True:
        budget.check(f"reading {len(working):,} rows exactly")
        columns = points.varying_columns(working)
        exact = points.exact(working, columns)
        start = np.searchsorted(working, support)
        found, deciding = _solve(exact.numerators, signs[working], start, budget)
        if not isinstance(found, Plane):
            return RowSubset(points, signs, working).invert(Inseparable(found))
        support, coefficients = working[deciding], found.ratio[0]
        # The plane was found for the numerators, so multiply by the columns' denominators.
        integers = np.zeros(points.shape[1] + 1, dtype=object)
        integers[columns] = coefficients[:-1] * np.array(exact.denominators, dtype=object)
        integers[-1] = coefficients[-1]
        plane = Plane.from_integers(integers)
        if not len(wrong := all_wrong_rows(points, signs, plane, budget)):
            return Separable(plane)
        working = merge_rows(working, wrong[:batch])
