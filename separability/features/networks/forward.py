"""Forward passes: in floats with a proved error bound, and exactly in integers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from separability.errors import InputError
from separability.points import ExactRows, Floats, Indices, Matrix, Points, dense, nearest_float
from separability.points.base import ROUNDING, UNDERFLOW
from separability.points.exact import Integers
from separability.solver.prove.integers import from_flint, to_flint

Mask = NDArray[np.bool_]
EXACT_ROWS = 1000


def _rounded(number: float | Fraction) -> float:
    return number if isinstance(number, float) else nearest_float(*number.as_integer_ratio())


def _rounded_array(numbers: NDArray[Any]) -> Floats:
    if numbers.dtype != object:
        return numbers
    return np.frompyfunc(_rounded, 1, 1)(numbers).astype(np.float64)


def _over_one_denominator(numbers: NDArray[Any]) -> tuple[Integers, int]:
    column = ExactRows.from_numbers(numbers.reshape(-1, 1))
    return column.numerators.reshape(numbers.shape), column.denominators[0]


@dataclass(frozen=True)
class LayerWeights:
    """`scale * activation(weights @ x + biases)`, in arrays of doubles or of exact objects."""

    weights: NDArray[Any]
    biases: NDArray[Any]
    scale: float | Fraction = 1.0

    @classmethod
    def from_numbers(
        cls, weights: Sequence[Sequence[Any]], biases: Sequence[Any], scale: Fraction
    ) -> Self:
        """From nested sequences of int, float and Fraction."""

        def array(numbers: Any) -> NDArray[Any]:
            objects = np.array(numbers, dtype=object)
            doubles = set(map(type, objects.flat)) <= {float}
            return objects.astype(np.float64) if doubles else objects

        return cls(array(weights), array(biases), scale)


@dataclass(frozen=True)
class Activation:
    """The step function for a `leak` of None; else z where z > 0, and `leak * z` elsewhere."""

    leak: Fraction | None

    @classmethod
    def named(cls, name: str, leak: Fraction) -> Self:
        leaks = {"relu": Fraction(0), "leaky": leak, "linear": Fraction(1), "step": None}
        if name not in leaks:
            raise InputError(f"there is no activation {name!r}; choose one of {', '.join(leaks)}")
        return cls(leaks[name])


@dataclass(frozen=True)
class Stage:
    """A layer on all rows: its inputs to the activation and its outputs, with column errors.

    A hidden layer's outputs, and their errors, may be without the layer's scale.
    """

    layer: LayerWeights
    sums: Floats
    sum_errors: Floats
    values: Floats
    errors: Floats

    def first(self, width: int) -> "Stage":
        """The same for the first neurons alone."""
        return Stage(
            LayerWeights(self.layer.weights[:width], self.layer.biases[:width], self.layer.scale),
            self.sums[:, :width],
            self.sum_errors[:width],
            self.values[:, :width],
            self.errors[:width],
        )

    def on(self, rows: Indices) -> "Stage":
        """The same for these rows alone."""
        return Stage(self.layer, self.sums[rows], self.sum_errors, self.values[rows], self.errors)

    def shapes(self, rows: Indices, activation: Activation) -> tuple[Mask, Mask]:
        """Neurons that may have a kink among these rows, and those proved to be affine on them.

        The others are proved constant.
        """
        if activation.leak == 1:
            return np.zeros(len(self.errors), dtype=bool), np.ones(len(self.errors), dtype=bool)
        sums = self.sums[rows]
        on, off = sums.min(axis=0) > self.sum_errors, sums.max(axis=0) < -self.sum_errors
        if activation.leak is None:
            return ~(on | off), np.zeros_like(on)
        return ~(on | off), on | off if activation.leak else on

    def active(self, rows: Indices, activation: Activation) -> Indices:
        """All neurons but some that are proved to be exactly zero on these rows."""
        if activation.leak:
            return np.arange(len(self.errors))
        return np.flatnonzero(~(self.sums[rows].max(axis=0, initial=-np.inf) < -self.sum_errors))


def exact_forward(
    inputs: ExactRows,
    layers: Sequence[LayerWeights],
    neurons: Sequence[Indices],
    activation: Activation,
) -> ExactRows:
    """The outputs of the last layer's `neurons`. Hidden neurons that are left out must be zero."""
    values, denominator = inputs.common()
    before = np.arange(values.shape[1])
    for layer, used in zip(layers, neurons, strict=True):
        terms = np.column_stack([layer.weights[used][:, before], layer.biases[used]])
        weights, unit = _over_one_denominator(terms)
        extended = np.column_stack([values, np.full(len(values), denominator, dtype=object)])
        values = from_flint(to_flint(extended) * to_flint(weights.T))
        top, bottom = layer.scale.as_integer_ratio()
        if (leak := activation.leak) is None:
            values, denominator = (values > 0).astype(int).astype(object) * top, bottom
        else:
            slopes = np.array([top * leak.numerator, top * leak.denominator], dtype=object)
            values = values * slopes[(values > 0).astype(np.intp)]
            denominator *= unit * bottom * leak.denominator
        before = used
    return ExactRows(values, [denominator] * len(before))


def _spectral_bound(weights: Floats) -> float:
    """At least the spectral norm of the true weights: |W|⁴ is at most any row sum of (WᵀW)²."""
    gram = weights.T @ weights if len(weights) > weights.shape[1] else weights @ weights.T
    frobenius_squared = gram.trace() + 1e-60
    rounding = 16 * (weights.size + 4) * ROUNDING * frobenius_squared**2
    return 1.001 * (np.abs(gram @ gram).sum(axis=1).max() + rounding) ** 0.25


def _length(errors: Floats) -> float:
    return 1.001 * math.hypot(*errors.tolist()) + UNDERFLOW


@dataclass(frozen=True)
class CachedProducts:
    """Work already done: the first layer, and the second's `inputs @ weights.T` in a fresh array.

    `sizes` and `errors` are those of the second layer's inputs, scale included.
    """

    first: Stage
    sizes: Floats
    errors: Floats
    products: Floats


def column_sizes(values: Matrix) -> Floats:
    """The largest magnitude in each column."""
    return dense(abs(values).max(axis=0)).ravel()


def float_forward(
    points: Points,
    layers: Sequence[LayerWeights],
    activation: Activation,
    shared: CachedProducts | None = None,
) -> list[Stage]:
    """Every layer in floats. docs/trust.md proves the error bounds."""
    stages: list[Stage] = []
    with np.errstate(all="ignore"):
        if shared is None:
            values = points.floats(slice(None))
            sizes = column_sizes(values)
            errors = points.relative_error * sizes + points.absolute_error + UNDERFLOW
        else:
            stages, sizes, errors = [shared.first], shared.sizes, shared.errors
        # Column errors grow by about √width a layer. The length of a row's error grows far less.
        length = _length(errors) if len(layers) > 3 else math.inf
        for depth, layer in enumerate(layers[len(stages) :], len(stages)):
            weights, biases = _rounded_array(layer.weights), _rounded_array(layer.biases)
            if shared is not None and depth == 1:
                sums = shared.products
            else:
                sums = values @ np.ascontiguousarray(weights).T
            sums += biases
            fan_in = weights.shape[1]
            magnitudes = np.abs(weights) + 2 * UNDERFLOW / ROUNDING
            reach = magnitudes @ sizes + np.abs(biases)
            fresh = (fan_in + 3) * ROUNDING * (2 * reach) + 4 * (fan_in + 1) * UNDERFLOW
            inherited = magnitudes @ errors
            if length < math.inf:
                norms = np.sqrt(np.einsum("ij,ij->i", weights, weights) + fan_in * 1e-300)
                inherited = np.minimum(inherited, norms * length)
                length = _spectral_bound(weights) * length + _length(fresh)
            sum_errors = 1.001 * inherited + fresh
            sum_errors[~(reach < 1e300)] = np.inf

            scale = _rounded(layer.scale)
            if activation.leak is None:
                values = _steps(points, layers[: depth + 1], sums, sum_errors) * scale
                sizes = np.full(len(biases), scale)
                errors, length = ROUNDING * sizes + UNDERFLOW, math.inf
            else:
                leak = _rounded(activation.leak)
                zeros = np.zeros(len(biases))  # twice as fast as a scalar
                values = np.where(sums > 0, sums, leak * sums) if leak else np.maximum(sums, zeros)
                values *= scale
                sizes = (np.abs(values) if leak else values).max(axis=0)
                gain = 1.001 * (scale + UNDERFLOW) * max(abs(leak), 1.0)
                fresh = 8 * ROUNDING * gain * reach + UNDERFLOW * (2 + gain) * (1 + reach)
                errors = gain * sum_errors + fresh
                errors[~(sizes < np.inf)] = np.inf
                length = gain * length + _length(fresh) if length < math.inf else length
            stages.append(Stage(layer, sums, sum_errors, values, errors))
    return stages


def _steps(points: Points, layers: Sequence[LayerWeights], sums: Floats, errors: Floats) -> Mask:
    """Whether each true sum of the last layer is positive, by an exact pass where it is near 0."""
    positive = sums > 0
    doubtful = ~(np.abs(sums) > errors)
    rows = np.flatnonzero(doubtful.any(axis=1))
    for first in range(0, len(rows), EXACT_ROWS):
        batch = rows[first : first + EXACT_ROWS]
        columns = np.flatnonzero(doubtful[batch].any(axis=0))
        neurons = [*(np.arange(len(layer.biases)) for layer in layers[:-1]), columns]
        exact = exact_forward(points.exact(batch), layers, neurons, Activation(None))
        positive[np.ix_(batch, columns)] = exact.numerators != 0
    return positive
