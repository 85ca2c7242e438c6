"""Activation functions. Piecewise linear ones keep the features rational; smooth ones do not.

A maths library's `tanh` has no guaranteed error bound. So smooth activations are evaluated from a
table of Taylor polynomials, whose coefficients come from Arb, a library of interval ("ball")
arithmetic. docs/proofs/networks.md proves the error bound of that table.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np
from flint import arb, arb_series, ctx

from separability.points import Floats
from separability.points.base import ROUNDING

_CELLS_PER_UNIT = 32
_TAYLOR_TERMS = 9
_TABLE_ERROR = 8 * ROUNDING


@dataclass(frozen=True)
class PiecewiseLinear:
    """z where z > 0, and `leak * z` elsewhere. A `leak` of None stands for the step function."""

    leak: Fraction | None

    def enclose(self, sums: Any) -> Any:
        """An Arb ball that contains the function's value at every point of the ball `sums`."""
        if self.leak is None:
            return arb(1) if sums > 0 else arb(0) if sums <= 0 else arb(0, 1)
        below = sums * self.leak.numerator / self.leak.denominator
        return sums if sums >= 0 else below if sums <= 0 else sums.union(below)


@dataclass(frozen=True)
class Smooth:
    """A smooth activation, in doubles and in ball arithmetic."""

    approximate: Callable[[Floats], Floats]
    """The values at finite doubles h, with an error of at most `error + growth * |h|`."""
    enclose: Callable[[Any], Any]
    """Takes an Arb ball to a ball that contains all the function's values on it."""
    slope: float
    """An upper bound on the magnitude of the derivative."""
    error: float
    growth: float = 0.0


Activation = PiecewiseLinear | Smooth
RELU = PiecewiseLinear(Fraction(0))


@cache
def _coefficients(function: Callable[[Any], Any], extent: int) -> Floats:
    """Row k holds the Taylor coefficient of order k at each grid point of [-extent, extent]."""
    grid = range(-extent * _CELLS_PER_UNIT, extent * _CELLS_PER_UNIT + 1)
    table = np.zeros((_TAYLOR_TERMS, len(grid)))
    with ctx.workprec(160):
        for cell, point in enumerate(grid):
            series = function(arb_series([point / _CELLS_PER_UNIT, 1], prec=_TAYLOR_TERMS))
            for order, coefficient in enumerate(series.coeffs()):
                table[order, cell] = float(coefficient)
                if not abs(coefficient - table[order, cell]) <= 2 * ROUNDING:
                    raise AssertionError("a Taylor coefficient lacks the digits of a double")
    return table


def _tabulated(function: Callable[[Any], Any], extent: int, sums: Floats) -> Floats:
    """The function's values at `sums`, to within `_TABLE_ERROR`, by Horner's rule.

    The bound needs a function that is at most 2 in magnitude within 1 of the real line. The
    function is taken to be constant outside [-extent, extent].
    """
    table = _coefficients(function, extent)
    offsets = np.clip(sums, -extent, extent)
    cells = np.rint(offsets * _CELLS_PER_UNIT)
    offsets -= cells / _CELLS_PER_UNIT
    places = cells.astype(np.intp) + extent * _CELLS_PER_UNIT
    values = table[-1].take(places)
    for row in table[-2::-1]:
        values *= offsets
        values += row.take(places)
    return values


def _tanh_series(x: Any) -> Any:
    return 1 - 2 / ((2 * x).exp() + 1)


def _normal_cdf(x: Any) -> Any:
    return (1 + (x / arb(2).sqrt()).erf()) / 2


def _tanh(x: Any) -> Any:
    return x.tanh()


def _sigmoid(x: Any) -> Any:
    return (1 + (x / 2).tanh()) / 2


def _gelu(x: Any) -> Any:
    return x * _normal_cdf(x)


def _cos(x: Any) -> Any:
    return x.cos()


def _float_tanh(sums: Floats) -> Floats:
    return _tabulated(_tanh_series, 20, sums)


def _float_sigmoid(sums: Floats) -> Floats:
    return (1 + _float_tanh(sums / 2)) / 2


def _float_gelu(sums: Floats) -> Floats:
    return sums * _tabulated(_normal_cdf, 9, sums)


def _float_cos(sums: Floats) -> Floats:
    return _tabulated(_cos, 4, sums - np.rint(sums / (2 * np.pi)) * (2 * np.pi))


SMOOTH = {
    "tanh": Smooth(_float_tanh, _tanh, 1.0, _TABLE_ERROR),
    "sigmoid": Smooth(_float_sigmoid, _sigmoid, 0.25, _TABLE_ERROR),
    "gelu": Smooth(_float_gelu, _gelu, 1.13, 0.0, _TABLE_ERROR + ROUNDING),
    "cos": Smooth(_float_cos, _cos, 1.0, _TABLE_ERROR, 8 * ROUNDING),
}


def named_activation(name: str, leak: float | Fraction = 0) -> Activation:
    """The activation with this name, which is one of `evidence.network.ACTIVATIONS`."""
    if name in SMOOTH:
        return SMOOTH[name]
    leaks = {"relu": Fraction(0), "leaky": Fraction(leak), "linear": Fraction(1), "step": None}
    return PiecewiseLinear(leaks[name])
