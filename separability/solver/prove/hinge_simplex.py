"""The least hinge loss by the simplex method in integers, for data that doubles cannot resolve.

The hyperplane gives each row of a basis a score of 1. Every other row has a share of 1 if its score
is lower, and of 0 if it is higher. The basic shares then follow from the balance, and the
hyperplane is optimal once they all lie between 0 and 1. Otherwise a basic row is released, and the
hyperplane moves until its loss stops falling (Barrodale and Roberts, 1973).
"""

import random
from fractions import Fraction
from itertools import count

import numpy as np

from separability.evidence.geometry import BalancedShares
from separability.points import Indices
from separability.points.base import used_columns
from separability.points.exact import Integers
from separability.solver.prove.hinge_bounds import HingeProblem, weighed_shares
from separability.solver.prove.integer_algebra import (
    bit_length,
    nonsingular_minor,
    solve_arrays,
    solve_seconds,
)
from separability.support.budget import Budget

PERTURBATION_BITS = 64
"""Each row's target score of 1 is raised by a random amount below 2 to the minus this. That breaks
all ties, so the method does not cycle, and it raises the loss by no more than that fraction.
"""


def hinge_simplex(
    problem: HingeProblem, order: Indices, budget: Budget
) -> tuple[list[Fraction], Fraction, BalancedShares]:
    """Coefficients of nearly the least loss on the signed rows, a lower bound, and its evidence.

    `order` lists all rows. The earliest independent ones are the first basis.
    """
    used = used_columns(problem.signed, order)
    exact = problem.signed.exact(np.arange(len(order)), used)
    rows, capacities = exact.numerators, problem.capacities(np.arange(len(order)))
    one, draw = 1 << 2 * PERTURBATION_BITS, random.Random(0).getrandbits
    targets = np.array([one + draw(PERTURBATION_BITS) for _ in order], dtype=object)
    seconds = solve_seconds(min(rows.shape), bit_length(rows))

    def solve(square: Integers, right: Integers) -> tuple[Integers, int]:
        top, bottom = budget.call(solve_arrays, square, right[:, None], expected_seconds=seconds)
        return top[:, 0], bottom

    for seed in count():  # Another seed is needed only if a prime has hidden part of the rank.
        first, columns = budget.call(nonsingular_minor, rows[order], seed, expected_seconds=seconds)
        basis, part = order[first], rows[:, columns]
        while True:
            budget.check("finding the hinge loss in exact arithmetic")
            direction, scale = solve(part[basis], targets[basis])
            slacks = targets * scale - part @ direction
            whole = np.flatnonzero(slacks > 0)
            weights, unit = solve(part[basis].T, -(capacities[whole] @ part[whole]))
            excess = np.maximum(-weights, weights - unit * capacities[basis])
            if excess.max(initial=0) <= 0:
                break
            # A negative share asks for a higher score, and a share above 1 for a lower one.
            leaving, release = excess.argmax(), np.zeros(len(basis), dtype=object)
            release[leaving] = 1 if weights[leaving] < 0 else -1
            motion, speed = solve(part[basis], release)
            rates = part @ motion
            rates[basis] = 0
            basis[leaving] = _entering(slacks, rates, capacities * unit, excess[leaving] * speed)
        if not (weights @ rows[basis] + unit * (capacities[whole] @ rows[whole])).any():
            break
    coefficients = [Fraction(0)] * problem.signed.shape[1]
    for j, top in zip(columns.tolist(), direction, strict=True):
        coefficients[used[j]] = Fraction(top * exact.denominators[j], scale * one)
    by_row = dict(zip(basis.tolist(), weights, strict=True))
    return coefficients, *weighed_shares(problem, whole, by_row, unit)


def _entering(slacks: Integers, rates: Integers, capacities: Integers, descent: int) -> int:
    """The row at which the loss stops falling, when the scores change at these rates.

    The loss first falls at the rate `descent`. Each row that crosses its target slows that down.
    """
    crossing = np.flatnonzero(np.where(slacks > 0, rates > 0, rates < 0))
    # With this many binary places, unequal quotients stay unequal.
    times = (slacks[crossing] << 2 * bit_length(rates)) // rates[crossing]
    crossing = crossing[np.argsort(times)]
    slowing = np.cumsum(capacities[crossing] * np.abs(rates[crossing]))
    return int(crossing[np.searchsorted(slowing, descent)])
