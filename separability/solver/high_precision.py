"""Where doubles lack the digits: rebase and propose again, and at last pivot exactly."""

import numpy as np

from separability.points import ExactRows, Indices, Points, Signs
from separability.points.exact import Integers
from separability.points.rows import merge_rows, sample_rows
from separability.solver.propose.library_engines import active_set, highs
from separability.solver.propose.proposal import Engine, Proposal
from separability.solver.prove.change_of_basis import Rebased, rebase, stretch, whiten
from separability.solver.prove.integer_algebra import (
    balancing_weights,
    bit_length,
    signed_rows,
    solve_seconds,
)
from separability.solver.prove.overlap import NEGLIGIBLE
from separability.solver.prove.proofs import Plane, exact_overlap
from separability.solver.prove.separator import all_wrong_rows
from separability.solver.prove.wolfe import Proof, solve_exactly
from separability.solver.reductions import RowSubset
from separability.solver.verdicts import Inseparable, Separable
from separability.support.budget import Budget

ROUNDS = 12
ROUNDS_A_BASIS = 4
"""A fresh basis opens a gap of any thinness at once, but fresh bases alone can cycle."""
COSTLY_SIZE = 150
"""From this many rows and columns, high precision costs enough that HiGHS deserves a try first."""


def _attempt(
    engine: Engine, rows: Integers, rebased: Rebased, budget: Budget
) -> tuple[Proof | None, Proposal]:
    """What the engine's proposal proves, if anything; and its weights, heaviest row first."""
    proposal = engine(rebased.coordinates, None, budget)
    heavy_first = np.argsort(-proposal.weights)
    support, guess = proposal.support[heavy_first], proposal.weights[heavy_first]
    tried = Proposal(None, support, guess)
    if proposal.direction is not None and np.isfinite(proposal.direction).all():
        exact = ExactRows.from_floats(proposal.direction[:, None]).numerators[:, 0]
        direction = rebased.transform.dot(exact)
        if rows.dot(direction).min() > 0:
            return Plane.from_integers(direction), tried
    elif len(support):
        large = guess > NEGLIGIBLE[0] * guess[0]
        if (weights := balancing_weights(rows[support[large]], guess[large], budget)) is not None:
            return exact_overlap(support[large], weights), tried
    return None, tried


def _in_new_bases(rows: Integers, start: Indices, budget: Budget) -> tuple[Proof | None, Indices]:
    """Attempts in the cheap basis that floats find, then in those that each support suggests."""
    bits = bit_length(rows)
    budget.check("taking the columns apart")
    rebased = budget.call(whiten, rows, expected_seconds=2e-6 * rows.size * (1 + bits / 200))
    for engine in (active_set, highs) if min(rows.shape) >= COSTLY_SIZE else (active_set,):
        found, tried = _attempt(engine, rows, rebased, budget)
        if found:
            return found, tried.support
    order = np.arange(len(rows))
    seconds = 10 * solve_seconds(min(rows.shape), bits) + 1e-6 * rows.size
    for attempt in range(ROUNDS):
        budget.check("changing the basis in high precision")
        if attempt % ROUNDS_A_BASIS and len(start):
            rebased = budget.call(
                stretch, rows, rebased, start, tried.weights, expected_seconds=seconds
            )
        else:
            order = np.concatenate([start, order[~np.isin(order, start)]])
            rebased = budget.call(rebase, rows, order, expected_seconds=seconds)
        found, tried = _attempt(active_set, rows, rebased, budget)
        start = tried.support
        if found:
            break
    return found, start


def _solve(
    numerators: Integers, signs: Signs, start: Indices, budget: Budget
) -> tuple[Proof, Indices]:
    found, start = _in_new_bases(signed_rows(numerators, signs), start, budget)
    return (found, start) if found else solve_exactly(numerators, signs, start, budget)


def working_rows(points: Points, signs: Signs, support: Indices) -> tuple[Indices, int]:
    """The support and a sample, ascending; and how many rows to add after each pass."""
    batch = 2 * min(points.shape) + 150
    return merge_rows(support, sample_rows(signs, batch)), batch


def decide_precisely(
    points: Points, signs: Signs, support: Indices, budget: Budget
) -> Separable | Inseparable:
    """Decide a working set exactly, and grow it by the rows that its plane gets wrong."""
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
        integers = np.zeros(points.shape[1] + 1, dtype=object)
        integers[columns] = coefficients[:-1] * np.array(exact.denominators, dtype=object)
        integers[-1] = coefficients[-1]
        plane = Plane.from_integers(integers)
        if not len(wrong := all_wrong_rows(points, signs, plane, budget)):
            return Separable(plane)
        working = merge_rows(working, wrong[:batch])
