"""The forward pass in Arb's ball arithmetic, for networks with a smooth activation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from flint import arb, arb_mat, ctx

from separability.evidence.network import PRECISION_BITS
from separability.features.networks.activations import Smooth
from separability.features.networks.forward import LayerWeights
from separability.points import ExactRows
from separability.points.irrational import Enclosure
from separability.solver.prove.integers import to_flint
from separability.support.budget import Budget, LimitReached

_GUARD_BITS = 32


def enclose_forward(
    inputs: ExactRows, layers: Sequence[LayerWeights], bits: int, budget: Budget
) -> Enclosure:
    """The outputs of these layers in units of 2^-bits, in as much precision as that takes."""
    precision = bits + _GUARD_BITS
    while precision <= 4 * PRECISION_BITS:
        with ctx.workprec(precision):
            balls = _forward(inputs, layers, precision, budget)
            half_unit = arb(0.5) ** (bits + 1)
            if all(ball.is_finite() and ball.rad() <= half_unit for ball in balls):
                pairs = np.array([_nearest(ball, bits) for ball in balls], dtype=object)
                pairs = pairs.reshape(len(inputs.numerators), -1, 2)
                return Enclosure(pairs[..., 0], pairs[..., 1].astype(bool))
        precision *= 2
    raise LimitReached(
        f"the network's features are not settled at {precision // 2:,} bits; a step may be given "
        "exactly 0, or the weights are too large"
    )


def _forward(
    inputs: ExactRows, layers: Sequence[LayerWeights], precision: int, budget: Budget
) -> list[Any]:
    numerators, denominator = inputs.common()
    values = arb_mat(to_flint(numerators)) / denominator
    count, ones = len(numerators), arb_mat([[1]] * len(numerators))
    for layer in layers:
        budget.check()
        terms, unit = layer.integers()
        weights, biases = (arb_mat(to_flint(part.T)) for part in (terms[:, :-1], terms[:, -1:]))
        sums = (values * weights + ones * biases) / unit
        outputs = list(map(layer.activation.enclose, sums.entries()))
        if isinstance(layer.activation, Smooth):
            # tanh(0) is exact for Arb, but the checker must find exact all that is called so here.
            blur = arb(0, (1, -2 * precision))
            outputs = [output + blur for output in outputs]
        top, bottom = layer.scale.as_integer_ratio()
        values = arb_mat(count, len(terms), outputs) * top / bottom
    return values.entries()


def _nearest(ball: Any, bits: int) -> tuple[int, bool]:
    """The midpoint in units of 2^-bits, and whether that may differ from the true value."""
    mantissa, exponent = map(int, ball.mid().man_exp())
    if (shift := exponent + bits) >= 0:
        return mantissa << shift, not ball.is_exact()
    return ((mantissa >> (-shift - 1)) + 1) >> 1, True
