"""The nearest points of two hulls, in floats: a guess at the maximum margin."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr, solve_triangular

from separability.budget import Budget
from separability.points import Floats, Indices, Signs
from separability.propose.active_set import lowest, nearest_combination
from separability.propose.conditioning import Span

BALANCE = 30.0
"""How much more an imbalance between the classes costs than a distance of the data's radius."""
TOLERANCE = 1e-11
MOST_ROUNDS = 60


@dataclass(frozen=True)
class Nearest:
    """A plane that is 1 or -1 on the support, and weights that sum to 1 in each class."""

    coefficients: Floats
    support: Indices
    weights: Floats


def _on_support(values: Floats, signs: Signs) -> tuple[Floats, Floats] | None:
    """The shortest normal, with its offset, that is exactly ±1 on these rows; and their weights."""
    if signs.min() == signs.max() or len(signs) > values.shape[1] + 1:
        return None
    edges = values[1:] - values[0]
    targets = signs[1:] - float(signs[0])
    basis, triangle = qr(edges.T, mode="economic", check_finite=False)
    if not triangle.diagonal().all():
        return None
    normal, mix = np.zeros(values.shape[1]), np.zeros(len(edges))
    for _ in range(2):  # The second round refines the first.
        part = solve_triangular(triangle, targets - edges @ normal, trans=1, check_finite=False)
        normal += basis @ part
        mix += solve_triangular(triangle, part, check_finite=False)
    weights = np.append(-mix.sum(), mix) * signs
    offset = np.mean(signs - values @ normal)
    return np.append(normal, offset), weights / weights[signs > 0].sum()


def _pivot(values: Floats, signs: Signs, working: Indices, budget: Budget) -> Nearest | None:
    """Solve a working set by non-negative least squares, and grow it until no row is too near."""
    batch = min(values.shape) + 30
    best = None
    for _ in range(MOST_ROUNDS):
        columns = np.ones((len(working), values.shape[1] + 2))
        columns[:, :-2], columns[:, -2] = values[working], BALANCE
        columns[:, :-1] *= signs[working, None]
        support = working[nearest_combination(columns, budget)[0] > 0]
        if not len(support) or not (found := _on_support(values[support], signs[support])):
            break
        best = Nearest(found[0], support, found[1])
        scores = signs * (values @ found[0][:-1] + found[0][-1])
        scores[working] = np.inf
        if not scores.min() < 1 - TOLERANCE:
            break
        working = np.union1d(working, lowest(scores, batch))
    return best


def nearest_points(values: Floats, signs: Signs, start: Floats, budget: Budget) -> Nearest | None:
    """From a plane that roughly separates. Columns keep their units, which the margin is in."""
    centre = values.mean(axis=0)
    centred = values - centre
    largest = max(centred.max(), -centred.min())
    if not 0 < largest < np.inf:
        return None
    centred /= largest
    radius = np.sqrt(np.einsum("ij,ij->i", centred, centred).max())
    centred /= radius
    span = Span(centred) if values.shape[1] > 2 * len(values) + 100 else None
    scores = signs * (values @ start[:-1] + start[-1])
    batch = min(values.shape) + 30
    working = np.concatenate(
        [side[lowest(scores[side], batch)] for side in map(np.flatnonzero, (signs > 0, signs < 0))]
    )
    found = _pivot(centred if span is None else span.rows, signs, working, budget)
    if found is None:
        return None
    normal = found.coefficients[:-1] if span is None else span.lift(found.coefficients[:-1])
    normal = normal / largest / radius
    coefficients = np.append(normal, found.coefficients[-1] - normal @ centre)
    if not (np.isfinite(coefficients).all() and np.isfinite(found.weights).all()):
        return None
    return Nearest(coefficients, found.support, found.weights)
