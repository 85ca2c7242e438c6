"""A network's forward pass, in three kinds of arithmetic.

`float_forward` uses doubles, and bounds their error as docs/proofs/networks.md proves.
`exact_forward` uses integers, and needs piecewise linear activations. `enclose_forward` uses Arb's
ball arithmetic, for smooth activations. A neuron's "sum" is its pre-activation, w · x + b.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Self

import numpy as np
from flint import arb, arb_mat, ctx
from numpy.typing import NDArray

from separability.errors import InputError
from separability.features.networks.activations import RELU, Activation, Smooth
from separability.points import ExactRows, Floats, Indices, Matrix, Points, dense, nearest_float
from separability.points.base import ROUNDING, UNDERFLOW, Flags
from separability.points.enclosures import Enclosure, NoExactRows
from separability.points.exact import Integers
from separability.solver.prove.integer_algebra import from_flint, to_flint
from separability.support.budget import Budget, LimitReached
from separability.support.limits import PRECISION_BITS
from separability.support.validation import require_memory

_EXACT_BATCH_ROWS = 1000
_GUARD_BITS = 32


def _rounded(number: float | Fraction) -> float:
    return number if isinstance(number, float) else nearest_float(*number.as_integer_ratio())


def _rounded_array(numbers: NDArray[Any]) -> Floats:
    if numbers.dtype != object:
        return numbers
    return np.frompyfunc(_rounded, 1, 1)(numbers).astype(np.float64)


@dataclass(frozen=True)
class LayerWeights:
    """`scale * activation(weights @ x + biases)`, in arrays of doubles or of exact objects."""

    weights: NDArray[Any]
    biases: NDArray[Any]
    scale: float | Fraction = 1.0
    activation: Activation = RELU

    @classmethod
    def from_numbers(
        cls,
        weights: Sequence[Sequence[Any]],
        biases: Sequence[Any],
        scale: Fraction,
        activation: Activation,
    ) -> Self:
        """A layer from nested sequences of int, float and Fraction."""

        def array(numbers: Any) -> NDArray[Any]:
            objects = np.array(numbers, dtype=object)
            doubles = set(map(type, objects.flat)) <= {float}
            return objects.astype(np.float64) if doubles else objects

        return cls(array(weights), array(biases), scale, activation)

    def part(self, neurons: Indices | slice, inputs: Indices | slice = slice(None)) -> Self:
        """The layer restricted to these neurons and these inputs."""
        return replace(self, weights=self.weights[neurons][:, inputs], biases=self.biases[neurons])

    def integers(self) -> tuple[Integers, int]:
        """The weights' numerators, with the biases as a last column, and their denominator."""
        terms = np.column_stack([self.weights, self.biases])
        column = ExactRows.from_numbers(terms.reshape(-1, 1))
        return column.numerators.reshape(terms.shape), column.denominators[0]


@dataclass(frozen=True)
class Stage:
    """One layer of a forward pass in doubles: its sums and its output values on all rows.

    `sum_errors` and `errors` bound their errors, with one number for each neuron. In a hidden layer
    that comes from `Widening`, the values and their errors lack the layer's scale.
    """

    layer: LayerWeights
    sums: Floats
    sum_errors: Floats
    values: Floats
    errors: Floats

    def first(self, width: int) -> "Stage":
        """This stage, restricted to its first `width` neurons."""
        return Stage(
            self.layer.part(slice(width)),
            self.sums[:, :width],
            self.sum_errors[:width],
            self.values[:, :width],
            self.errors[:width],
        )

    def on(self, rows: Indices) -> "Stage":
        """This stage, restricted to these rows."""
        return Stage(self.layer, self.sums[rows], self.sum_errors, self.values[rows], self.errors)

    def nonlinear_and_affine(self, rows: Indices) -> tuple[Flags, Flags]:
        """Two masks: the neurons that may be nonlinear on these rows, and those proved affine.

        A neuron that is in neither mask is proved to be constant on the rows.
        """
        activation, every = self.layer.activation, np.ones(len(self.errors), dtype=bool)
        if isinstance(activation, Smooth):
            return every, ~every
        if activation.leak == 1:
            return ~every, every
        sums = self.sums[rows]
        on, off = sums.min(axis=0) > self.sum_errors, sums.max(axis=0) < -self.sum_errors
        if activation.leak is None:
            return ~(on | off), np.zeros_like(on)
        return ~(on | off), on | off if activation.leak else on

    def active(self, rows: Indices) -> Indices:
        """The neurons that may be nonzero on these rows. The others are proved to be zero."""
        if isinstance(activation := self.layer.activation, Smooth) or activation.leak:
            return np.arange(len(self.errors))
        return np.flatnonzero(~(self.sums[rows].max(axis=0, initial=-np.inf) < -self.sum_errors))


def exact_forward(
    inputs: ExactRows, layers: Sequence[LayerWeights], neurons: Sequence[Indices]
) -> ExactRows:
    """The exact outputs of the last layer.

    `neurons` lists the neurons to compute in each layer. A hidden neuron may be left out only if it
    is zero on all these rows.
    """
    values, denominator = inputs.common()
    previous = np.arange(values.shape[1])
    for layer, used in zip(layers, neurons, strict=True):
        if isinstance(layer.activation, Smooth):
            raise NoExactRows
        weights, unit = layer.part(used, previous).integers()
        extended = np.column_stack([values, np.full(len(values), denominator, dtype=object)])
        values = from_flint(to_flint(extended) * to_flint(weights.T))
        top, bottom = layer.scale.as_integer_ratio()
        if (leak := layer.activation.leak) is None:
            values, denominator = (values > 0).astype(int).astype(object) * top, bottom
        else:
            slopes = np.array([top * leak.numerator, top * leak.denominator], dtype=object)
            values = values * slopes[(values > 0).astype(np.intp)]
            denominator *= unit * bottom * leak.denominator
        previous = used
    return ExactRows(values, [denominator] * len(previous))


def spectral_bound(weights: Floats) -> float:
    """An upper bound on the spectral norm of the unrounded weights W.

    The fourth power of that norm is at most the largest absolute row sum of (WᵀW)².
    """
    gram = weights.T @ weights if len(weights) > weights.shape[1] else weights @ weights.T
    frobenius_squared = gram.trace() + 1e-60
    rounding = 16 * (weights.size + 4) * ROUNDING * frobenius_squared**2
    return 1.001 * (np.abs(gram @ gram).sum(axis=1).max() + rounding) ** 0.25


def error_length(errors: Floats) -> float:
    """An upper bound on the Euclidean length of this vector."""
    return 1.001 * math.hypot(*errors.tolist()) + UNDERFLOW


@dataclass(frozen=True)
class CachedProducts:
    """The start of a forward pass, which `Widening` shares between networks of several widths."""

    first: Stage
    sizes: Floats
    """The largest magnitude of each input of the second layer, with the first layer's scale."""
    errors: Floats
    """A bound on the error of each of those inputs."""
    products: Floats
    """The second layer's `inputs @ weights.T`, in an array that the forward pass may overwrite."""


def column_sizes(values: Matrix) -> Floats:
    """The largest magnitude in each column."""
    return dense(abs(values).max(axis=0)).ravel()


def require_room(rows: int, widths: Sequence[int]) -> None:
    """Refuse a forward pass whose outputs, for layers of these widths, would not fit in memory."""
    size = 8 * rows * sum(widths)
    require_memory(size, "the network's output", "use fewer rows or a narrower network")


def float_forward(
    points: Points, layers: Sequence[LayerWeights], shared: CachedProducts | None = None
) -> list[Stage]:
    """Every layer's output in doubles, with a bound on the error of each column."""
    if layers[0].weights.shape[1] != points.shape[1]:
        raise InputError(
            f"the network takes {layers[0].weights.shape[1]} columns but the data has "
            f"{points.shape[1]}; choose the columns that it was made for"
        )
    stages: list[Stage] = []
    with np.errstate(all="ignore"):
        if shared is None:
            values = points.floats(slice(None))
            sizes = column_sizes(values)
            errors = points.relative_error * sizes + points.absolute_error + UNDERFLOW
        else:
            stages, sizes, errors = [shared.first], shared.sizes, shared.errors
        # The bound for each column grows by about √width in each layer. The Euclidean length of a
        # row's error grows far less, so deep networks track that too, and use the smaller bound.
        length = error_length(errors) if len(layers) > 3 else math.inf
        for depth, layer in enumerate(layers[len(stages) :], len(stages)):
            weights, biases = _rounded_array(layer.weights), _rounded_array(layer.biases)
            if shared is not None and depth == 1:
                sums = shared.products
            else:
                sums = values @ np.ascontiguousarray(weights).T
            sums += biases
            fan_in = weights.shape[1]
            magnitudes = np.abs(weights) + 2 * UNDERFLOW / ROUNDING
            # `reach` bounds the magnitude of each sum. A sum's error has a `fresh` part from this
            # layer's rounding, and an `inherited` part from the errors of the layer's inputs.
            reach = magnitudes @ sizes + np.abs(biases)
            fresh = (fan_in + 3) * ROUNDING * (2 * reach) + 4 * (fan_in + 1) * UNDERFLOW
            inherited = magnitudes @ errors
            if length < math.inf:
                norms = np.sqrt(np.einsum("ij,ij->i", weights, weights) + fan_in * 1e-300)
                inherited = np.minimum(inherited, norms * length)
                length = spectral_bound(weights) * length + error_length(fresh)
            sum_errors = 1.001 * inherited + fresh
            if not (safe := reach < 1e300).all():
                sum_errors[~safe], length = np.inf, math.inf

            if isinstance(layer.activation, Smooth):
                values, gain, fresh = apply_smooth(layer.activation, layer.scale, sums, reach)
            elif (leak := layer.activation.leak) is not None:
                values, gain, fresh = _piecewise_linear(leak, layer.scale, sums, reach)
            else:
                values, fresh = _steps(points, layers[: depth + 1], sums, sum_errors)
                gain, length = 0.0, math.inf
            sizes = (values if layer.activation == RELU else np.abs(values)).max(axis=0)
            errors = gain * sum_errors + fresh if gain else fresh
            errors[~(sizes < np.inf)] = np.inf
            length = gain * length + error_length(fresh) if length < math.inf else length
            stages.append(Stage(layer, sums, sum_errors, values, errors))
    return stages


def _piecewise_linear(
    leak: Fraction, scale: float | Fraction, sums: Floats, reach: Floats
) -> tuple[Floats, float, Floats]:
    """Apply the activation. Returns its outputs, its Lipschitz constant, and its rounding error."""
    rate, factor = _rounded(leak), _rounded(scale)
    zeros = np.zeros(sums.shape[1])  # np.maximum is twice as fast with this as with a scalar 0
    values = np.where(sums > 0, sums, rate * sums) if rate else np.maximum(sums, zeros)
    values *= factor
    gain = 1.001 * (factor + UNDERFLOW) * max(abs(rate), 1.0)
    return values, gain, 8 * ROUNDING * gain * reach + UNDERFLOW * (2 + gain) * (1 + reach)


def apply_smooth(
    activation: Smooth, scale: float | Fraction, sums: Floats, reach: Floats
) -> tuple[Floats, float, Floats]:
    """Apply the activation. Returns its outputs, its Lipschitz constant, and the error it adds."""
    # A sum that is not finite has an infinite error already.
    values = activation.approximate(sums if reach.max() < 1e300 else np.nan_to_num(sums))
    sizes, factor = np.abs(values).max(axis=0), _rounded(scale)
    own = activation.error + activation.growth * reach + 2 * ROUNDING * sizes + UNDERFLOW
    values *= factor
    factor = 1.001 * (factor + UNDERFLOW)
    return values, factor * activation.slope, factor * own + UNDERFLOW * (2 + sizes)


def _steps(
    points: Points, layers: Sequence[LayerWeights], sums: Floats, errors: Floats
) -> tuple[Floats, Floats]:
    """Apply the step function of the last of `layers`. Returns its outputs and their errors.

    The sign of a sum within its error of 0 is computed exactly. After a smooth layer that is not
    possible, and the whole height of the step counts as the error.
    """
    positive, scale = sums > 0, _rounded(layers[-1].scale)
    doubtful = ~(np.abs(sums) > errors)
    rounding = np.full(sums.shape[1], ROUNDING * scale + UNDERFLOW)
    if any(isinstance(layer.activation, Smooth) for layer in layers):
        return np.where(positive, scale, 0.0), rounding + 2 * scale * doubtful.any(axis=0)
    rows = np.flatnonzero(doubtful.any(axis=1))
    for first in range(0, len(rows), _EXACT_BATCH_ROWS):
        batch = rows[first : first + _EXACT_BATCH_ROWS]
        columns = np.flatnonzero(doubtful[batch].any(axis=0))
        neurons = [*(np.arange(len(layer.biases)) for layer in layers[:-1]), columns]
        exact = exact_forward(points.exact(batch), layers, neurons)
        positive[np.ix_(batch, columns)] = exact.numerators != 0
    return np.where(positive, scale, 0.0), rounding


def enclose_forward(
    inputs: ExactRows, layers: Sequence[LayerWeights], bits: int, budget: Budget
) -> Enclosure:
    """The outputs, rounded to multiples of 2^-bits. The precision is doubled until it suffices."""
    precision = bits + _GUARD_BITS
    while precision <= 4 * PRECISION_BITS:
        with ctx.workprec(precision):
            balls = _ball_forward(inputs, layers, precision, budget)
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


def _ball_forward(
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
            # Arb knows that tanh(0) is exactly 0, but the checker does not. Widen every ball a
            # little, so that no proof relies on an exact value that the checker cannot confirm.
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
