"""A forward pass to about 70 bits, for the few rows that are nearest to a plane.

The error bound of `float_forward` grows with the width of each layer, and soon hides the ninth
digit of a margin. Here each number is a head plus a far smaller tail. The heads are so short that
their products are exact, so only the tails are rounded. docs/proofs/networks.md proves the bound.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from separability.features.networks.activations import Smooth
from separability.features.networks.forward import (
    LayerWeights,
    apply_smooth,
    column_sizes,
    error_length,
    spectral_bound,
)
from separability.points import ExactRows, Floats, Points, dense
from separability.points.arithmetic import ieee_arithmetic
from separability.points.base import ROUNDING, UNDERFLOW

_SMALLEST, _LARGEST = 1e-30, 1e30
"""Within this range of sizes, no product of heads underflows or overflows."""
_NEURONS_AT_ONCE = 128
"""The weights of so few neurons stay in the cache while they are split into heads and tails."""


class _Unsupported(Exception):
    """Raised for a step function, and for numbers too large or small for exact products."""


@dataclass(frozen=True)
class _Numbers:
    """Each true entry of column j is within `errors[j]` of `heads + tails`, summed exactly."""

    heads: Floats
    tails: Floats
    errors: Floats


def _leading(values: Floats, bits: int) -> Floats:
    """Each row rounded to integers of at most 2**bits, times one power of two."""
    sizes = np.maximum(values.max(axis=1), -values.min(axis=1)).clip(min=_SMALLEST)
    if not (sizes < _LARGEST).all():
        raise _Unsupported
    units = np.ldexp(1.0, np.frexp(sizes)[1] - bits)[:, None]
    return np.rint(values / units) * units


def _inputs(points: Points) -> _Numbers:
    """The rows' doubles as heads, and what those lack of the exact rows as tails."""
    heads = dense(points.floats(slice(None)))
    tails = np.zeros_like(heads)
    if not np.abs(heads).max() < _LARGEST:
        raise _Unsupported
    if points.relative_error or np.any(points.absolute_error):
        true, near = points.exact(np.arange(len(heads))), ExactRows.from_floats(heads)
        own, other = (np.array(part.denominators, dtype=object) for part in (true, near))
        lacking = true.numerators * other - near.numerators * own
        tails = ExactRows(lacking, (own * other).tolist()).rounded()
    return _Numbers(heads, tails, 2 * ROUNDING * column_sizes(tails) + UNDERFLOW)


def _sums(inputs: _Numbers, layer: LayerWeights) -> _Numbers:
    """`weights @ x + biases`. The errors are only those that this step adds."""
    count, terms = len(inputs.heads), layer.weights.shape[1] + 1
    # A sum of `terms` products of two heads must stay below 2⁵³, so that it is exact in any order.
    bits = (52 - terms.bit_length()) // 2
    values = np.column_stack([inputs.heads, np.ones(count)])
    heads = _leading(values, bits)
    tails = (values - heads) + np.column_stack([inputs.tails, np.zeros(count)])
    head_sizes, tail_sizes = column_sizes(heads), column_sizes(tails)

    def of_neurons(neurons: slice) -> tuple[Floats, Floats, Floats]:
        weights = np.column_stack([layer.weights[neurons], layer.biases[neurons]])
        weight_heads = _leading(weights, bits)
        weight_tails = weights - weight_heads
        reach = np.abs(weight_tails) @ head_sizes + np.abs(weights) @ tail_sizes
        errors = 2 * (terms + 3) * ROUNDING * reach + 8 * terms * UNDERFLOW
        return heads @ weight_heads.T, heads @ weight_tails.T + tails @ weights.T, errors

    starts = range(0, len(layer.biases), _NEURONS_AT_ONCE)
    blocks = [of_neurons(slice(start, start + _NEURONS_AT_ONCE)) for start in starts]
    return _Numbers(*map(np.hstack, zip(*blocks, strict=True)))


def _piecewise_linear(sums: _Numbers, slopes: Sequence[Fraction]) -> _Numbers:
    """Each sum times `slopes[1]` if it is positive, and else times `slopes[0]`.

    The errors are only those that this step adds.
    """
    if not all(slope == 0 or _SMALLEST < abs(slope) < _LARGEST for slope in slopes):
        raise _Unsupported
    # A slope's head has 24 bits and a sum's head has 26, so that their product is exact.
    rounded = np.array([float(slope) for slope in slopes])
    slope_heads = rounded.astype(np.float32).astype(np.float64)
    slope_tails = np.array([float(slopes[i] - Fraction(slope_heads[i])) for i in (0, 1)])
    # A rounded sum of two doubles has the sign of their exact sum.
    side = (sums.heads + sums.tails > 0).astype(np.intp)
    heads = _leading(sums.heads, 26)
    rests = (sums.heads - heads) + sums.tails
    sizes = column_sizes(heads)
    reach = np.abs(slope_tails).max() * sizes + np.abs(rounded).max() * column_sizes(rests)
    return _Numbers(
        heads * slope_heads[side],
        heads * slope_tails[side] + rests * rounded[side],
        8 * ROUNDING * reach + UNDERFLOW * (4 + sizes),
    )


def _activated(sums: _Numbers, layer: LayerWeights) -> tuple[_Numbers, float]:
    """The layer's outputs, with only the errors that this step adds, and its Lipschitz constant."""
    activation, scale = layer.activation, Fraction(layer.scale)
    if isinstance(activation, Smooth):
        # These outputs have only a double's digits, but no longer the error of a long sum.
        rounded = sums.heads + sums.tails
        reach = column_sizes(rounded)
        values, gain, errors = apply_smooth(activation, layer.scale, rounded, reach)
        return _Numbers(values, np.zeros_like(values), errors + 2 * gain * ROUNDING * reach), gain
    if activation.leak is None:
        raise _Unsupported
    outputs = _piecewise_linear(sums, (scale * activation.leak, scale))
    return outputs, 1.001 * float(abs(scale) * max(abs(activation.leak), Fraction(1)))


@ieee_arithmetic()
def precise_forward(points: Points, layers: Sequence[LayerWeights]) -> tuple[Floats, Floats] | None:
    """The last layer's outputs, and a bound for each column on the error before the last rounding.

    Returns None unless the weights are doubles of ordinary size, and every activation is
    continuous.
    """
    try:
        numbers = _inputs(points)
        # As in `float_forward`, a deep network also tracks the Euclidean length of a row's error.
        length = error_length(numbers.errors) if len(layers) > 2 else math.inf
        for layer in layers:
            weights = layer.weights
            if weights.dtype != np.float64 or layer.biases.dtype != np.float64:
                return None
            sums = _sums(numbers, layer)
            outputs, gain = _activated(sums, layer)
            inherited = np.abs(weights) @ numbers.errors
            if length < math.inf:
                norms = np.sqrt(np.einsum("ij,ij->i", weights, weights) + weights.shape[1] * 1e-300)
                inherited = np.minimum(inherited, norms * length)
                length *= spectral_bound(weights)
                length = gain * (length + error_length(sums.errors)) + error_length(outputs.errors)
            errors = gain * (inherited + sums.errors) + outputs.errors
            numbers = _Numbers(outputs.heads, outputs.tails, errors)
    except _Unsupported:
        return None
    return numbers.heads + numbers.tails, numbers.errors
