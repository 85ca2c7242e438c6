"""Proving that a verdict on rounded features also holds for the true, irrational features."""

import math
from fractions import Fraction

import numpy as np
from flint import arb, arb_mat, ctx

from separability.evidence.geometry import HullPoints
from separability.points import Indices, Points, Signs
from separability.points.enclosures import as_symbols, rounded
from separability.points.exact import Integers
from separability.solver.prove.integer_algebra import to_flint
from separability.solver.prove.proofs import Plane
from separability.solver.prove.separator import separates
from separability.support.budget import Budget

_WEIGHT_BITS = 64


def separates_nearby(near: Points, signs: Signs, plane: Plane, bits: int, budget: Budget) -> bool:
    """Whether the plane separates all points whose entries are within 2^-bits of those of `near`.

    Such a change moves a score by at most ‖w‖₁ 2^-bits. So the plane must still separate `near`
    when its offset is moved by that much in either direction.
    """
    integers = plane.ratio[0] << bits
    slack = np.zeros_like(integers)
    slack[-1] = abs(plane.ratio[0][:-1]).sum()
    shifted = (Plane.from_integers(integers + slack), Plane.from_integers(integers - slack))
    return all(separates(near, signs, each, budget) for each in shifted)


def true_overlap(
    points: Points, signs: Signs, overlap: HullPoints, bits: int, budget: Budget
) -> HullPoints | None:
    """Prove that the rows of an overlap of the rounded points overlap in the true points too.

    Returns weights near those of the true overlap, or None if this precision does not prove one.
    """
    rows = np.array(overlap.rows, np.intp)
    common = math.lcm(*(weight.denominator for weight in overlap.weights))
    # Equal rows overlap exactly, which enclosures cannot show but their identities can.
    if len(rows) <= 3:
        weights = np.array([int(w * common) for w in overlap.weights], dtype=object)
        symbols = as_symbols(points, rows, 2 * weights.sum() + 1)
        if not (weights * signs[rows].astype(object)).dot(symbols).any():
            return overlap
    centres, radii = _enclosure(points, rows, bits, budget)
    # If nothing was rounded on these rows, the overlap is already exact.
    if not radii.any():
        return overlap
    varying = radii.any(axis=0) | (centres != centres[0]).any(axis=0)
    if np.count_nonzero(varying) + 2 != len(rows):
        return None
    found = _positive_solution(centres[:, varying], radii[:, varying], signs[rows], bits)
    return None if found is None else HullPoints(overlap.rows, found)


def _enclosure(
    points: Points, rows: Indices, bits: int, budget: Budget
) -> tuple[Integers, Integers]:
    """Integer centres and radii of these rows, over one denominator for each column."""
    near, shifted = (rounded(points, bits, budget, shifted=s).exact(rows) for s in (False, True))
    return near.numerators, abs(shifted.numerators - near.numerators)


def _positive_solution(
    centres: Integers, radii: Integers, signs: Signs, bits: int
) -> tuple[Fraction, ...] | None:
    """The weights of these d + 2 rows, if Arb proves each positive and known to within 1%."""
    size = len(signs)
    sums = np.array([signs > 0, signs < 0]).astype(int).astype(object) << bits
    system = np.vstack([centres.T * signs.astype(object), sums])
    spread = np.vstack([radii.T, 0 * sums])
    with ctx.workprec(bits + 2 * _WEIGHT_BITS):
        balls = arb_mat(to_flint(system)) + arb_mat(to_flint(spread)) * arb(0, 1)
        right = arb_mat([[0]] * (size - 2) + [[1]] * 2)
        weights = balls.solve(right, nonstop=True, algorithm="precond").entries()
        if not all(weight.is_finite() and weight > 100 * weight.rad() for weight in weights):
            return None
    truncated = np.array([_truncated(*map(int, weight.mid().man_exp())) for weight in weights])
    totals = {sign: truncated[signs == sign].sum() for sign in (1, -1)}
    return tuple(
        weight / totals[sign] for weight, sign in zip(truncated, signs.tolist(), strict=True)
    )


def _truncated(mantissa: int, exponent: int) -> Fraction:
    """`mantissa * 2**exponent`, cut to its leading `_WEIGHT_BITS` bits."""
    spare = max(mantissa.bit_length() - _WEIGHT_BITS, 0)
    return (mantissa >> spare) * Fraction(2) ** (exponent + spare)
